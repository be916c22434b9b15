#include "report/html.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "report/json_report.h"

namespace assay {
namespace {

constexpr std::string_view kPage =
#include "embedded/page.html.inc"
    ;
constexpr std::string_view kStyle =
#include "embedded/style.css.inc"
    ;
/// Only the first and the last have a fixed place.
constexpr std::string_view kScript =
#include "embedded/dom.js.inc"

#include "embedded/chart.js.inc"
#include "embedded/details.js.inc"
#include "embedded/graph.js.inc"
#include "embedded/plots.js.inc"
#include "embedded/summary.js.inc"

#include "embedded/page.js.inc"
    ;

}  // namespace

std::string scriptSafeJson(const OrderedJson& data) {
  std::string text;
  for (const char c : data.dump(-1, ' ', false, OrderedJson::error_handler_t::replace)) {
    text += c == '<' ? std::string_view("\\u003c") : std::string_view(&c, 1);
  }
  return text;
}

std::string_view pageStyle() { return kStyle; }

std::string htmlReport(const Findings& findings) {
  return fmt::format(fmt::runtime(kPage), fmt::arg("verdict", nameOf(findings.verdict)),
                     fmt::arg("style", kStyle), fmt::arg("script", kScript),
                     fmt::arg("data", scriptSafeJson(findingsJson(findings, Plots::Included))));
}

}  // namespace assay

#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace assay {
namespace {

std::string withCommas(int64_t number) { return fmt::format("{}", fmt::group_digits(number)); }

}  // namespace

std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", withCommas(count), noun, count == 1 ? "" : "s");
}

std::string percent(double share) {
  if (share <= 0 || share >= 1) return share <= 0 ? "0%" : "100%";
  return fmt::format("{:.3g}%", std::min(share * 100, 99.9));
}

std::string causeLine(const CauseFinding& cause) {
  return cause.description.empty() ? cause.name : cause.name + ": " + cause.description;
}

std::string errorLine(const OriginFinding& origin) {
  const auto share =
      static_cast<double>(origin.wrong_elements) / static_cast<double>(origin.dumped_elements);
  std::string line = fmt::format("{} of {} ({})", withCommas(origin.wrong_elements),
                                 counted(origin.dumped_elements, "element"), percent(share));
  if (origin.max_error > 0) {
    const bool is_whole = origin.max_error == std::floor(origin.max_error);
    line += fmt::format(", by up to {:.{}g}", origin.max_error, is_whole ? 15 : 4);
  }
  if (origin.times_bound > 0) line += fmt::format(", {:.4g} times the bound", origin.times_bound);
  if (origin.unknown_elements > 0)
    line += fmt::format("; {} X", withCommas(origin.unknown_elements));
  return line;
}

}  // namespace assay

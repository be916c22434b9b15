#include "report/html.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/text.h"
#include "io/json.h"
#include "report/wording.h"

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

// A number that is not finite becomes null.
using Data = OrderedJson;

template <class Item>
Data listOf(const std::vector<Item>& items, Data (*convert)(const Item&)) {
  Data list = Data::array();
  for (const Item& item : items) list.push_back(convert(item));
  return list;
}

Data dataOf(const NamedText& pair) { return Data::array({pair.name, pair.text}); }
Data dataOf(const HistogramBin& bin) { return Data::array({bin.from, bin.to, bin.count}); }
Data dataOf(const BitErrors& bit) { return Data::array({bit.set, bit.cleared}); }

Data dataOf(const std::optional<Metrics>& metrics) {
  if (!metrics) return nullptr;
  return {{"compared", metrics->compared},  {"different", metrics->different},
          {"maxError", metrics->max_error}, {"maxUlp", metrics->max_ulp},
          {"cosine", metrics->cosine},      {"sqnr", metrics->sqnr}};
}

Data dataOf(const TensorFinding& tensor) {
  return {{"name", tensor.name},
          {"type", nameOf(tensor.type)},
          {"shape", tensor.shape},
          {"node", tensor.node},
          {"op", tensor.op},
          {"layer", tensor.layer},
          {"inputs", tensor.inputs},
          {"isOutput", tensor.is_output},
          {"state", nameOf(tensor.state)},
          {"note", tensor.note},
          {"coverage", tensor.coverage},
          {"accumulated", dataOf(tensor.accumulated)},
          {"local", dataOf(tensor.local)},
          {"origin", tensor.origin}};
}

Data dataOf(const Suspect& suspect) {
  return {{"node", suspect.node},
          {"op", suspect.op},
          {"tensor", suspect.tensor},
          {"layer", suspect.layer},
          {"attributes", listOf(suspect.attributes, dataOf)}};
}

Data dataOf(const WrongElement& element) {
  return {{"coordinates", element.coordinates},
          {"expected", element.expected},
          {"actual", element.actual},
          {"allowed", element.allowed},
          {"file", element.source.file},
          // As text, because JavaScript's numbers have only 53 bits.
          {"address", fmt::format("{:#x}", element.source.byte_address)},
          {"line", element.source.line}};
}

Data dataOf(const HeatMap& map) {
  return {{"title", map.title},
          {"rowLabel", map.row_label},
          {"columnLabel", map.column_label},
          {"rows", map.rows},
          {"columns", map.columns},
          {"rowStep", map.row_step},
          {"columnStep", map.column_step},
          {"cells", map.cells}};
}

Data dataOf(const CauseFinding& cause) {
  return {{"name", cause.name},
          {"description", cause.description},
          {"node", cause.node},
          {"parameters", listOf(cause.parameters, dataOf)},
          {"toTellApart", cause.to_tell_apart}};
}

Data dataOf(const OriginFinding& origin) {
  const Repeatability& runs = origin.repeatability;
  return {{"tensor", origin.tensor},
          {"suspects", listOf(origin.suspects, dataOf)},
          {"dumped", origin.dumped_elements},
          {"wrong", origin.wrong_elements},
          {"errorLine", errorLine(origin)},
          {"withinBoundsIfFused", origin.within_bounds_if_fused},
          {"firstWrong", listOf(origin.first_wrong, dataOf)},
          {"heatMaps", listOf(origin.heat_maps, dataOf)},
          {"histogram", listOf(origin.histogram, dataOf)},
          {"bits", listOf(origin.bits, dataOf)},
          {"cause", dataOf(origin.cause)},
          {"alternatives", listOf(origin.alternatives, dataOf)},
          {"observations", origin.observations},
          {"waiver", origin.waiver ? Data(*origin.waiver) : Data()},
          {"observedIn", runs.observed_in},
          {"originIn", runs.origin_in},
          {"isFlaky", runs.isFlaky()},
          {"reproducer", origin.reproducer}};
}

Data dataOf(const Bug& bug) {
  return {{"cause", bug.cause}, {"description", bug.description}, {"origins", bug.origins}};
}

Data dataOf(const DumpFinding& dump) {
  return {{"path", dump.path}, {"unmatched", dump.unmatched_files}};
}

Data dataOf(const Findings& findings) {
  return {{"version", productVersion()},
          {"verdict", nameOf(findings.verdict)},
          {"test", findings.test},
          {"dumps", listOf(findings.dumps, dataOf)},
          {"status", nameOf(findings.status)},
          {"diagnostics", describe(findings.diagnostics)},
          {"tensors", listOf(findings.tensors, dataOf)},
          {"origins", listOf(findings.origins, dataOf)},
          {"bugs", listOf(findings.bugs, dataOf)},
          {"observedShare", findings.observed_share},
          {"dumpNext", findings.dump_next},
          {"advice", findings.advice}};
}

/// JSON without a "<", so that no name can end the script element in which it stands.
std::string scriptSafeJson(const Data& data) {
  std::string text;
  for (const char c : data.dump(-1, ' ', false, Data::error_handler_t::replace)) {
    text += c == '<' ? std::string_view("\\u003c") : std::string_view(&c, 1);
  }
  return text;
}

}  // namespace

std::string_view pageStyle() { return kStyle; }

std::string htmlReport(const Findings& findings) {
  return fmt::format(fmt::runtime(kPage), fmt::arg("verdict", nameOf(findings.verdict)),
                     fmt::arg("style", kStyle), fmt::arg("script", kScript),
                     fmt::arg("data", scriptSafeJson(dataOf(findings))));
}

}  // namespace assay

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/text.h"
#include "io/json.h"
#include "prove/witness_files.h"
#include "report/html.h"
#include "report/proof_report.h"

namespace assay {
namespace {

constexpr std::string_view kPage =
#include "embedded/proof.html.inc"
    ;
constexpr std::string_view kScript =
#include "embedded/dom.js.inc"

#include "embedded/proof.js.inc"
    ;

OrderedJson endJson(const Range& range, WideInteger end) {
  if (!range.is_real) {
    const auto narrow = static_cast<int64_t>(end);
    return narrow == end ? OrderedJson(narrow) : OrderedJson(static_cast<double>(end));
  }
  const double value = realOfOrdinal(end);
  return std::isinf(value) ? OrderedJson(value < 0 ? "-inf" : "inf") : OrderedJson(value);
}

OrderedJson rangeJson(const Range& range) {
  if (range.isEmpty()) return nullptr;
  OrderedJson json{{"low", nullptr}, {"high", nullptr}, {"text", formatRange(range)}};
  if (range.hasNumbers()) {
    json["low"] = endJson(range, range.lowest);
    json["high"] = endJson(range, range.highest);
  }
  if (range.step > 1) json["step"] = range.step;
  if (range.skips_zero) json["excludes_zero"] = true;
  if (range.may_be_nan) json["nan"] = true;
  return json;
}

OrderedJson placeJson(const NodeLabel& place) {
  return {{"block", place.block},
          {"node", place.node},
          {"operator", place.op},
          {"tensor", place.tensor},
          {"location", place.location}};
}

OrderedJson inputJson(const ProofInput& input) {
  return {
      {"name", input.name},         {"type", nameOf(input.type)},
      {"shape", input.shape},       {"range", rangeJson(input.range)},
      {"is_index", input.is_index}, {"safe_range", rangeJson(input.safe_range.value_or(Range()))}};
}

OrderedJson checkJson(const ProofCheck& check) {
  OrderedJson json{{"rule", check.rule}, {"answer", nameOf(check.answer)}};
  json.update(placeJson(check.place));
  json["range"] = rangeJson(check.reached);
  json["allowed"] = rangeJson(check.allowed);
  json["detail"] = check.detail;
  json["witness"] = check.witness ? OrderedJson(*check.witness) : OrderedJson();
  return json;
}

OrderedJson layerJson(const Proof& proof, const ProofLayer& layer) {
  OrderedJson json = placeJson(layer.place);
  json["type"] = nameOf(layer.type);
  json["range"] = rangeJson(layer.range);
  json["accumulator"] = nullptr;
  if (const auto& accumulator = layer.accumulator) {
    const int bits = signedBitsFor(accumulator->reached);
    json["accumulator"] = {{"type", nameOf(accumulator->type)},
                           {"range", rangeJson(accumulator->reached)},
                           {"bits", bits},
                           {"headroom", widthFor(proof, *accumulator) - bits}};
  }
  return json;
}

OrderedJson toJson(const Proof& proof, const ProofFiles& files) {
  const auto list_of = [](const auto& items, const auto& convert) {
    OrderedJson list = OrderedJson::array();
    for (const auto& item : items) list.push_back(convert(item));
    return list;
  };
  const auto witness_json = [&](const Witness& witness) {
    const Path folder = witnessFolder(files.witnesses, &witness - proof.witnesses.data());
    return OrderedJson{
        {"status", nameOf(witness.status)},
        {"earlier_runs", witness.earlier_runs},
        {"folder", files.witnesses.empty() ? OrderedJson() : OrderedJson(folder.native())}};
  };
  return {{"verdict", nameOf(proof.verdict)},
          {"format_version", 1},
          {"version", productVersion()},
          {"graph", files.graph.native()},
          {"diagnostics", toJson(proof.diagnostics)},
          {"accumulator_bits",
           proof.accumulator_bits == 0 ? OrderedJson() : OrderedJson(proof.accumulator_bits)},
          {"inputs", list_of(proof.inputs, inputJson)},
          {"proved_in_safe_ranges", proof.is_proved_in_safe_ranges},
          {"unbounded_loops", list_of(proof.unbounded_loops, placeJson)},
          {"trials", proof.trials},
          {"witnesses", list_of(proof.witnesses, witness_json)},
          {"checks", list_of(proof.checks, checkJson)},
          {"layers",
           list_of(proof.layers, [&](const auto& layer) { return layerJson(proof, layer); })}};
}

}  // namespace

std::string proofJson(const Proof& proof, const ProofFiles& files) {
  return formatJson(toJson(proof, files));
}

std::string proofHtml(const Proof& proof, const ProofFiles& files) {
  return fmt::format(fmt::runtime(kPage), fmt::arg("verdict", nameOf(proof.verdict)),
                     fmt::arg("style", pageStyle()), fmt::arg("script", kScript),
                     fmt::arg("data", scriptSafeJson(toJson(proof, files))));
}

}  // namespace assay

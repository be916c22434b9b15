#include "report/json_report.h"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/text.h"
#include "io/json.h"
#include "report/wording.h"

namespace assay {
namespace {

/// Raised when a key changes its meaning. Adding keys leaves it alone.
constexpr int kFormatVersion = 1;

template <class Items, class Convert>
OrderedJson listOf(const Items& items, Convert convert) {
  OrderedJson list = OrderedJson::array();
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

OrderedJson objectOf(const std::vector<NamedText>& entries) {
  OrderedJson object = OrderedJson::object();
  for (const NamedText& entry : entries) object[entry.name] = entry.text;
  return object;
}

void setUnlessEmpty(OrderedJson& object, const char* key, const std::string& text) {
  if (!text.empty()) object[key] = text;
}

/// A NaN or an infinity comes out as null.
OrderedJson metricsJson(const Metrics& metrics) {
  OrderedJson json;
  json["compared"] = metrics.compared;
  json["different"] = metrics.different;
  json["max_error"] = metrics.max_error;
  json["max_ulp"] = metrics.max_ulp;
  json["cosine"] = metrics.cosine;
  json["sqnr_db"] = metrics.sqnr;
  return json;
}

OrderedJson groundsJson(const TensorFinding& tensor) {
  const Grounds& grounds = tensor.grounds;
  OrderedJson json;
  json["basis"] = nameOf(grounds.basis);
  if (grounds.band) {
    json["legal_sqnr_db"] = {grounds.band->lowest, grounds.band->highest};
    json["device_sqnr_db"] = grounds.band->device;
  }
  if (grounds.hidden_error) json["hidden_error"] = *grounds.hidden_error;
  setUnlessEmpty(json, "summary", groundsLine(tensor));
  return json;
}

OrderedJson tensorJson(const Findings& findings, const TensorFinding& tensor) {
  OrderedJson json;
  json["name"] = tensor.name;
  json["state"] = nameOf(tensor.state);
  json["type"] = nameOf(tensor.type);
  json["shape"] = tensor.shape;
  json["block"] = tensor.block;
  if (tensor.node >= 0) json["node"] = tensor.node;
  json["operator"] = tensor.op;
  setUnlessEmpty(json, "layer", tensor.layer);
  json["inputs"] = listOf(tensor.inputs, [&](int input) { return findings.tensors[input].name; });
  json["input_positions"] = tensor.inputs;
  json["is_output"] = tensor.is_output;
  json["coverage"] = tensor.coverage;
  setUnlessEmpty(json, "note", tensor.note);
  if (tensor.local) json["grounds"] = groundsJson(tensor);
  if (tensor.local) json["local"] = metricsJson(*tensor.local);
  if (tensor.accumulated) json["accumulated"] = metricsJson(*tensor.accumulated);
  return json;
}

OrderedJson suspectJson(const Suspect& suspect) {
  OrderedJson json;
  json["block"] = suspect.block;
  json["node"] = suspect.node;
  json["operator"] = suspect.op;
  json["tensor"] = suspect.tensor;
  setUnlessEmpty(json, "layer", suspect.layer);
  json["attributes"] = objectOf(suspect.attributes);
  return json;
}

OrderedJson elementJson(const WrongElement& element) {
  OrderedJson json;
  json["coordinates"] = element.coordinates;
  json["expected"] = element.expected;
  json["actual"] = element.actual;
  setUnlessEmpty(json, "allowed", element.allowed);
  if (element.source.file.empty()) return json;
  json["file"] = element.source.file;
  json["byte_address"] = element.source.byte_address;
  // As text too, because JavaScript's numbers have only 53 bits.
  json["address"] = fmt::format("{:#x}", element.source.byte_address);
  if (element.source.line > 0) json["line"] = element.source.line;
  setUnlessEmpty(json, "time", element.source.time);
  if (element.source.is_unwritten) json["unwritten"] = true;
  return json;
}

OrderedJson causeJson(const CauseFinding& cause) {
  OrderedJson json;
  json["cause"] = cause.name;
  json["description"] = cause.description;
  if (cause.node >= 0) json["node"] = cause.node;
  json["parameters"] = objectOf(cause.parameters);
  setUnlessEmpty(json, "to_tell_apart", cause.to_tell_apart);
  return json;
}

OrderedJson heatMapJson(const HeatMap& map) {
  return {{"title", map.title},
          {"row_label", map.row_label},
          {"column_label", map.column_label},
          {"rows", map.rows},
          {"columns", map.columns},
          {"row_step", map.row_step},
          {"column_step", map.column_step},
          {"cells", map.cells}};
}

OrderedJson plotsJson(const OriginFinding& origin) {
  OrderedJson json;
  json["heat_maps"] = listOf(origin.heat_maps, heatMapJson);
  json["histogram"] = listOf(origin.histogram, [](const HistogramBin& bin) {
    return OrderedJson::array({bin.from, bin.to, bin.count});
  });
  json["bits"] = listOf(origin.bits, [](const BitErrors& bit) {
    return OrderedJson::array({bit.set, bit.cleared});
  });
  return json;
}

OrderedJson originJson(const Findings& findings, const OriginFinding& origin, Plots plots) {
  const TensorFinding& tensor = findings.tensors[origin.tensor];
  OrderedJson json;
  json["tensor"] = tensor.name;
  json["cause"] = origin.cause.name;
  json["position"] = origin.tensor;
  json["operator"] = tensor.op;
  setUnlessEmpty(json, "layer", tensor.layer);
  json["waived"] = origin.waiver.has_value();
  setUnlessEmpty(json, "waiver_reason", origin.waiver.value_or(""));
  json["explanation"] = causeJson(origin.cause);
  json["alternatives"] = listOf(origin.alternatives, causeJson);
  json["observations"] = origin.observations;
  json["suspects"] = listOf(origin.suspects, suspectJson);
  if (origin.dumped_elements > 0) json["summary"] = errorLine(origin);
  json["dumped_elements"] = origin.dumped_elements;
  json["wrong_elements"] = origin.wrong_elements;
  json["unknown_elements"] = origin.unknown_elements;
  json["unwritten_elements"] = origin.unwritten_elements;
  json["max_error"] = origin.max_error;
  if (origin.times_bound > 0) json["times_bound"] = origin.times_bound;
  json["within_bounds_if_fused"] = origin.within_bounds_if_fused;
  json["first_wrong"] = listOf(origin.first_wrong, elementJson);
  json["dump"] = origin.dump;
  json["observed_in"] = origin.repeatability.observed_in;
  json["origin_in"] = origin.repeatability.origin_in;
  json["flaky"] = origin.repeatability.isFlaky();
  setUnlessEmpty(json, "reproducer", origin.reproducer);
  if (origin.backend_stderr) json["stderr"] = *origin.backend_stderr;
  if (!origin.subgraph.empty()) json["subgraph"] = origin.subgraph;
  if (plots == Plots::Included) json["plots"] = plotsJson(origin);
  return json;
}

OrderedJson bugJson(const Findings& findings, const Bug& bug) {
  OrderedJson json;
  json["cause"] = bug.cause;
  json["description"] = bug.description;
  json["origins"] = listOf(bug.origins, [&](int origin) {
    return findings.tensors[findings.origins[origin].tensor].name;
  });
  json["origin_positions"] = bug.origins;
  return json;
}

OrderedJson unjudgedJson(const Findings& findings, const Unjudged& unjudged) {
  constexpr std::array kKinds{"run", "output", "undecidable"};
  OrderedJson json;
  json["kind"] = kKinds[static_cast<size_t>(unjudged.kind)];
  if (unjudged.kind != Unjudged::Kind::Run) json["tensor"] = unjudged.tensor;
  if (unjudged.dump >= 0) json["dump"] = unjudged.dump;
  json["problem"] = problemLine(unjudged, findings);
  json["remedy"] = remedyLine(unjudged, findings);
  return json;
}

OrderedJson placementJson(const Placement& placement) {
  OrderedJson json;
  json["tensor"] = placement.tensor;
  json["basis"] = nameOf(placement.basis);
  json["evidence"] = placement.evidence;
  json["bits"] = std::llround(placement.bits);
  json["file"] = placement.file;
  if (placement.address) json["address"] = fmt::format("{:#x}", *placement.address);
  setUnlessEmpty(json, "first_time", placement.first_time);
  setUnlessEmpty(json, "last_time", placement.last_time);
  return json;
}

OrderedJson dumpJson(const DumpFinding& dump) {
  OrderedJson json;
  json["path"] = dump.path;
  json["unmatched_files"] = dump.unmatched_files;
  json["placements"] = listOf(dump.placements, placementJson);
  return json;
}

OrderedJson backendJson(const BackendFinding& backend) {
  OrderedJson json;
  json["name"] = backend.name;
  json["mode"] = backend.mode;
  json["runs"] = backend.runs;
  if (backend.seed) json["seed"] = *backend.seed;
  for (const auto& [input, range] : backend.ranges) json["ranges"][input] = range;
  return json;
}

}  // namespace

OrderedJson findingsJson(const Findings& findings, Plots plots) {
  OrderedJson json;
  json["verdict"] = nameOf(findings.verdict);
  json["origins"] = listOf(findings.origins,
                           [&](const auto& origin) { return originJson(findings, origin, plots); });
  json["bugs"] = listOf(findings.bugs, [&](const Bug& bug) { return bugJson(findings, bug); });
  json["unjudged"] = listOf(findings.unjudged, [&](const Unjudged& unjudged) {
    return unjudgedJson(findings, unjudged);
  });
  json["only_dumped"] = findings.only_dumped;
  json["format_version"] = kFormatVersion;
  json["program_version"] = productVersion();
  json["test"] = findings.test;
  json["status"] = nameOf(findings.status);
  json["diagnostics"] = toJson(findings.diagnostics);
  setUnlessEmpty(json, "diagnostics_text", describe(findings.diagnostics));
  json["dumps"] = listOf(findings.dumps, dumpJson);
  if (findings.backend) json["backend"] = backendJson(*findings.backend);
  json["observed_share"] = findings.observed_share;
  for (const TensorState state : kTensorStates) {
    json["states"][std::string(nameOf(state))] = findings.count(state);
  }
  setUnlessEmpty(json, "hidden_error_summary", hiddenErrorLine(findings));
  json["dump_next"] = findings.dump_next;
  json["advice"] = findings.advice;
  json["tensors"] =
      listOf(findings.tensors, [&](const auto& tensor) { return tensorJson(findings, tensor); });
  return json;
}

std::string jsonReport(const Findings& findings) {
  return formatJson(findingsJson(findings, Plots::LeftOut));
}

std::string explorerOverlay(const Findings& findings) {
  // By TensorState.
  constexpr std::array kColours{"#b7e1cd", "#f28b82", "#fdd663", "#d7aefb", "#e0e0e0"};
  // A node with several results or turns shows the one that matters most.
  std::map<std::pair<std::string, int>, const TensorFinding*> shown;
  for (const TensorFinding& tensor : findings.tensors) {
    if (tensor.node < 0) continue;
    const TensorFinding*& kept = shown[{tensor.block, tensor.node}];
    if (kept == nullptr || weightOf(tensor.state) > weightOf(kept->state)) kept = &tensor;
  }

  // Finding a key of an ordered object takes linear time.
  Json json = Json::object();
  for (const auto& [place, tensor] : shown) {
    std::string value(nameOf(tensor->state));
    if (tensor->origin >= 0) value += ": " + findings.origins[tensor->origin].cause.name;
    // Arm's adapter calls a graph after its region, as control flow does the other blocks.
    const std::string block =
        asInJson(tensor->block == "main" ? findings.entry_region : tensor->block);
    json[block]["name"] = "tosa_assay diff";
    Json& node = json[block]["results"][fmt::format("{}/op{}", block, tensor->node)];
    node["value"] = value;
    node["bgColor"] = kColours[static_cast<size_t>(tensor->state)];
  }
  return json.dump(2) + "\n";
}

}  // namespace assay

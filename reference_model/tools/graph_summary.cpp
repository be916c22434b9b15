#include "tools/graph_summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "core/text.h"
#include "graph/origin.h"
#include "io/json.h"
#include "runtime/constant_failures.h"
#include "runtime/model.h"

namespace assay {
namespace {

std::vector<TensorDecl> declarationsOf(const LinkedBlock& block, const std::vector<TensorId>& ids) {
  std::vector<TensorDecl> tensors;
  for (const TensorId id : ids) {
    if (id != kNone) tensors.emplace_back(block.tensor(id)).shape = originalShape(block.tensor(id));
  }
  return tensors;
}

bool keepsLimits(const std::vector<Diagnostic>& diagnostics) {
  return std::none_of(diagnostics.begin(), diagnostics.end(), [](const Diagnostic& diagnostic) {
    return diagnostic.kind == CheckKind::LevelCheck || diagnostic.rule.ends_with(".nesting");
  });
}

void addNeeds(GraphSummary& summary, Features needs) {
  if ((needs & kAnyProfile) != kAnyProfile) summary.profiles |= needs & kAnyProfile;
  summary.extensions |= needs & ~kAnyProfile;
}

void addContent(GraphSummary& summary, const Model& model) {
  const SubgraphTraverser& entry = model.traverser();
  summary.inputs = declarationsOf(entry.linked(), entry.linked().inputs);
  summary.outputs = declarationsOf(entry.linked(), entry.linked().outputs);
  for (const auto& [name, variable] : model.variables().state()) {
    summary.variables.push_back(*variable.declared);
    addNeeds(summary, TypeRow({variable.declared->type}, kExtVariable).needs);
  }
  for (const SubgraphTraverser* traverser : entry.allTraversers()) {
    // An old operator counts once, however many nodes have taken its place.
    const NodeOrigin* counted = nullptr;
    for (const Node& node : traverser->block().nodes) {
      if (!node.origin) {
        ++summary.operators[std::string(nameOf(node.op))];
      } else if (std::exchange(counted, node.origin.get()) != node.origin.get()) {
        ++summary.operators[node.origin->op];
      }
    }
    for (const NodeFacts& facts : traverser->facts()) addNeeds(summary, facts.needs);
  }
}

std::string typeNameOf(const TensorDecl& tensor) {
  return fmt::format("{}{}", isUnsigned(tensor) ? "U" : "", nameOf(tensor.type));
}

std::string formatTensors(std::string_view heading, const std::vector<TensorDecl>& tensors) {
  std::string text;
  for (const TensorDecl& tensor : tensors) {
    text += fmt::format("{:<12}{} {} {}\n", text.empty() ? heading : "", quote(tensor.name),
                        typeNameOf(tensor), formatDeclaredShape(tensor));
  }
  return text;
}

OrderedJson toJson(const std::vector<TensorDecl>& tensors) {
  OrderedJson list = OrderedJson::array();
  for (const TensorDecl& tensor : tensors) {
    list.push_back({{"name", tensor.name},
                    {"type", typeNameOf(tensor)},
                    {"shape", tensor.unranked ? OrderedJson() : OrderedJson(tensor.shape)}});
  }
  return list;
}

}  // namespace

GraphSummary summarize(const Graph& graph, const Options& options) {
  GraphSummary summary{.version = graph.version, .version_note = graph.version_note};
  for (const Level level : {Level::None, Level::EightK}) {
    Options at_level = options;
    at_level.level = level;
    const Model model(graph, at_level);
    if (keepsLimits(model.staticDiagnostics())) summary.level = limitsOf(level).name;
    if (level == Level::None) addContent(summary, model);
    if (level != effectiveLevel(options.level, graph)) continue;
    RunResult result = checkWithoutInputs(model);
    summary.status = result.status;
    summary.awaits_shapes = hasDynamicShapes(model.graph());
    summary.diagnostics = std::move(result.diagnostics);
  }
  return summary;
}

std::string formatSummary(const GraphSummary& summary) {
  std::string text = fmt::format("version     {}\n", formatVersion(summary.version));
  if (!summary.version_note.empty()) text += fmt::format("{:<12}{}\n", "", summary.version_note);
  text += formatTensors("inputs", summary.inputs) + formatTensors("outputs", summary.outputs) +
          formatTensors("variables", summary.variables);
  std::string_view heading = "operators";
  for (const auto& [name, count] : summary.operators) {
    text += fmt::format("{:<12}{} {}\n", std::exchange(heading, ""), name, count);
  }
  text += fmt::format(
      "profiles    {}\nextensions  {}\nlevel       {}\nverdict     {} (without evaluating)\n",
      summary.profiles == 0 ? describeNeeds(kAnyProfile) : join(featureNames(summary.profiles)),
      summary.extensions == 0 ? "none" : join(featureNames(summary.extensions)),
      summary.level.empty() ? "past the limits of every level" : summary.level,
      nameOf(summary.status));
  if (summary.awaits_shapes)
    text +=
        fmt::format("{:<12}dynamic shapes are checked in a run, once its inputs give them\n", "");
  return summary.diagnostics.empty() ? text : text + "\n" + describe(summary.diagnostics);
}

std::string formatSummaryJson(const GraphSummary& summary) {
  return formatJson(
      {{"status", nameOf(summary.status)},
       {"tosa_version", formatVersion(summary.version)},
       {"tosa_version_assumed", !summary.version_note.empty()},
       {"inputs", toJson(summary.inputs)},
       {"outputs", toJson(summary.outputs)},
       {"variables", toJson(summary.variables)},
       {"operators", summary.operators},
       {"profiles", featureNames(summary.profiles)},
       {"extensions", featureNames(summary.extensions)},
       {"needed_level", summary.level.empty() ? OrderedJson() : OrderedJson(summary.level)},
       {"diagnostics", toJson(summary.diagnostics)}});
}

}  // namespace assay

#include "tosa_assay/diagnostic.h"

#include <fmt/format.h>

#include <map>

#include "core/shape.h"
#include "core/text.h"

namespace assay {
namespace {

std::string describePlace(const Diagnostic& diagnostic) {
  std::string place;
  if (diagnostic.node >= 0) {
    const std::string result =
        diagnostic.outputs.empty() ? "" : " -> " + quoteList(diagnostic.outputs);
    place = fmt::format("  node {} ({}{})", diagnostic.node, diagnostic.op, result);
  }
  if (!diagnostic.block.empty() && diagnostic.block != "main") {
    place += "  in " + quote(diagnostic.block);
  }
  return place;
}

std::string describeOne(const Diagnostic& diagnostic) {
  std::string text = diagnostic.source ? formatPosition(*diagnostic.source) + ": " : "";
  text += fmt::format("{}  {}{}\n  {}\n", nameOf(diagnostic.status()), diagnostic.rule,
                      describePlace(diagnostic), diagnostic.message);
  if (diagnostic.element) {
    const int64_t count = diagnostic.failing_elements;
    text += fmt::format("  first at element {}; {} {}\n", formatShape(*diagnostic.element), count,
                        count == 1 ? "element fails" : "elements fail");
  }
  if (diagnostic.occurrences > 1) {
    text += fmt::format("  the node fails in {} of its runs\n", diagnostic.occurrences);
  }
  if (!diagnostic.inputs.empty()) text += "  operands: " + quoteList(diagnostic.inputs) + "\n";
  if (!diagnostic.location.empty()) text += "  location: " + printable(diagnostic.location) + "\n";
  if (diagnostic.source) text += formatExcerpt(*diagnostic.source) + "\n";
  return text;
}

}  // namespace

std::string_view nameOf(GraphStatus status) {
  switch (status) {
    case GraphStatus::Valid: return "VALID";
    case GraphStatus::Unpredictable: return "UNPREDICTABLE";
    default: return "ERROR";
  }
}

std::string_view nameOf(CheckKind kind) {
  switch (kind) {
    case CheckKind::SubgraphErrorIf: return "SUBGRAPH_ERROR_IF";
    case CheckKind::ErrorIf: return "ERROR_IF";
    case CheckKind::LevelCheck: return "LEVEL_CHECK";
    default: return "REQUIRE";
  }
}

GraphStatus statusOf(CheckKind kind) {
  const bool is_error = kind == CheckKind::SubgraphErrorIf || kind == CheckKind::ErrorIf;
  return is_error ? GraphStatus::Error : GraphStatus::Unpredictable;
}

GraphStatus worseOf(GraphStatus a, GraphStatus b) {
  return a == GraphStatus::Unpredictable || b == GraphStatus::Valid ? a : b;
}

GraphStatus statusOf(const std::vector<Diagnostic>& diagnostics) {
  GraphStatus status = GraphStatus::Valid;
  for (const Diagnostic& diagnostic : diagnostics) status = worseOf(status, diagnostic.status());
  return status;
}

std::string formatPosition(const SourceLine& source) {
  return fmt::format("{}:{}:{}", printable(source.file), source.line, source.column);
}

std::string formatExcerpt(const SourceLine& source) {
  const size_t indent = printable(std::string_view(source.text).substr(0, source.offset)).size();
  return fmt::format("    {}\n    {:{}}^", printable(source.text), "", indent);
}

std::string describe(const std::vector<Diagnostic>& diagnostics) {
  constexpr int64_t kShownPerRule = 10;
  std::map<std::string_view, int64_t> counts;
  std::string text;
  for (const Diagnostic& diagnostic : diagnostics) {
    if (++counts[diagnostic.rule] <= kShownPerRule) text += describeOne(diagnostic);
  }
  for (const auto& [rule, count] : counts) {
    if (count > kShownPerRule) {
      text += fmt::format("{} fails {} more times; a JSON report lists them all\n", rule,
                          count - kShownPerRule);
    }
  }
  return text;
}

}  // namespace assay

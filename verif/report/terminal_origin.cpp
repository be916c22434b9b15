#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/shape.h"
#include "core/text.h"
#include "report/terminal.h"
#include "report/wording.h"

namespace assay {
namespace {

constexpr size_t kListedSuspects = 8;

std::string field(std::string_view label, std::string_view text) {
  return fmt::format("  {:<10}{}\n", label, text);
}

std::string suspectLines(std::string_view label, const Suspect& suspect) {
  std::string line =
      fmt::format("node {} ({} -> {})", suspect.node, suspect.op, quote(suspect.tensor));
  if (!suspect.layer.empty()) line += ", layer " + printable(suspect.layer);
  std::vector<std::string> settings;
  for (const NamedText& setting : suspect.attributes) {
    settings.push_back(setting.name + "=" + printable(setting.text));
  }
  return field(label, line) + (settings.empty() ? "" : field("", "  " + join(settings, " ")));
}

std::string suspectList(const OriginFinding& origin) {
  const std::vector<Suspect>& suspects = origin.suspects;
  if (suspects.empty()) return field("operator", "none: the device holds other data than the test");
  if (suspects.size() == 1) return suspectLines("operator", suspects[0]);
  std::string text = field(
      "suspects", fmt::format("{} operators since the last fully dumped tensors", suspects.size()));
  const size_t first = suspects.size() - std::min(suspects.size(), kListedSuspects);
  size_t skipped = 0;
  for (size_t k = 0; k < suspects.size(); ++k) {
    if (k < first && suspects[k].node != origin.cause.node) {
      ++skipped;
    } else {
      text += suspectLines("", suspects[k]);
    }
  }
  return skipped == 0 ? text : text + field("", fmt::format("and {} earlier ones", skipped));
}

using Row = std::array<std::string, 8>;

/// Columns with nothing but a heading are left out.
std::string formatTable(const std::vector<Row>& rows) {
  std::vector<std::string> lines(rows.size());
  for (size_t column = 0; column < Row().size(); ++column) {
    size_t width = 0;
    for (size_t k = 1; k < rows.size(); ++k) width = std::max(width, rows[k][column].size());
    if (width == 0) continue;
    width = std::max(width, rows[0][column].size());
    for (size_t k = 0; k < rows.size(); ++k)
      lines[k] += fmt::format("  {:<{}}", rows[k][column], width);
  }
  std::string text;
  for (const std::string& line : lines) {
    text += "  " + line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

std::string timeOf(const ElementSource& source) {
  if (!source.is_unwritten) return printable(source.time);
  return source.time.empty() ? "never" : "never; its strobe was off at " + printable(source.time);
}

std::string elementTable(const OriginFinding& origin) {
  const std::vector<WrongElement>& elements = origin.first_wrong;
  if (elements.empty()) return {};
  const std::string& file = elements.front().source.file;
  const bool is_one_file = std::ranges::all_of(
      elements, [&](const WrongElement& element) { return element.source.file == file; });
  std::vector<Row> rows{
      {"element", "expected", "actual", "allowed", "address", "line", "written at", "file"}};
  for (const WrongElement& element : elements) {
    const ElementSource& source = element.source;
    rows.push_back({formatShape(element.coordinates), element.expected, element.actual,
                    element.allowed,
                    source.file.empty() ? "" : fmt::format("{:#x}", source.byte_address),
                    source.line > 0 ? std::to_string(source.line) : "", timeOf(source),
                    is_one_file ? "" : printable(source.file)});
  }
  return (is_one_file && !file.empty() ? field("file", printable(file)) : "") + formatTable(rows);
}

std::string repeatLine(const Repeatability& repeats) {
  if (repeats.observed_in == 1) return "unknown: only one dump decides this tensor";
  return fmt::format("{}: wrong in {} of {} dumps{}", repeats.isFlaky() ? "flaky" : "repeatable",
                     repeats.origin_in, repeats.observed_in,
                     repeats.same_values ? "" : ", with different values");
}

}  // namespace

std::string originDetails(const Findings& findings, const OriginFinding& origin) {
  std::string text = field("cause", printable(causeLine(origin.cause)));
  if (!origin.cause.description.empty() && !origin.backend_stderr) {
    text += field("", fmt::format("  that reproduces the dump's {}",
                                  counted(origin.dumped_elements, "element")));
  }
  for (const CauseFinding& other : origin.alternatives) {
    text += field("or", printable(causeLine(other)));
    if (!other.to_tell_apart.empty())
      text += field("", "  to tell them apart, try " + printable(other.to_tell_apart));
  }
  for (const std::string& observation : origin.observations) {
    text += field("seen", printable(observation));
  }
  if (!origin.within_bounds_if_fused.empty()) {
    text += field("fusion", fmt::format("within bounds if the device did not use the dumped {}",
                                        quoteList(origin.within_bounds_if_fused)));
  }
  if (origin.waiver)
    text += field("waived", origin.waiver->empty() ? "yes" : printable(*origin.waiver));
  if (findings.dumps.size() > 1) text += field("repeats", repeatLine(origin.repeatability));
  text += suspectList(origin);
  const double coverage = findings.tensors[origin.tensor].coverage;
  if (coverage > 0 && coverage < 1) text += field("dumped", percent(coverage) + " of the tensor");
  const std::string grounds = groundsLine(findings.tensors[origin.tensor]);
  if (!grounds.empty()) text += field("judged", grounds);
  if (origin.dumped_elements > 0) text += field("wrong", errorLine(origin)) + elementTable(origin);
  if (!origin.reproducer.empty()) text += field("test", printable(origin.reproducer));
  return text;
}

}  // namespace assay

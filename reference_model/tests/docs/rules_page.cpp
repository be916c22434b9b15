#include <fmt/core.h>

#include <algorithm>

#include "core/text.h"
#include "legacy/old_operators.h"
#include "mlir/reader.h"
#include "runtime/validation.h"
#include "tests/docs/pages.h"

namespace assay::docs {
namespace {

constexpr std::string_view kIntroduction = R"(# Rules

Every diagnostic names the rule that failed, by an id such as `conv2d.output-height`: the operator
in lower case, or `graph`, and then a name from the tables below. There are {} ids. In a message,
each word in braces stands for a value, which `--report` lists under that name. The tables
take in [the 1.1 draft](versions.md).

| Check | Finds | Verdict |
|---|---|---|
| SUBGRAPH_ERROR_IF | broken structure; nothing is evaluated | ERROR |
| ERROR_IF | illegal types, shapes, attributes or constant operands | ERROR |
| LEVEL_CHECK | a limit of the chosen level that is passed | UNPREDICTABLE |
| REQUIRE | values for which the operator has no defined result | UNPREDICTABLE |
)";

constexpr std::string_view kTableHead = "\n| Rule | Check | Message |\n|---|---|---|\n";

/// A rule, and the operators that have it.
struct Entry {
  const Rule* rule;
  std::vector<std::string> operators;
};

std::vector<Entry> operatorEntries() {
  std::vector<Entry> entries;
  for (const OpDef& def : allOperators()) {
    for (const Rule* rule : rulesOf(def)) {
      auto entry = std::ranges::find(entries, rule, &Entry::rule);
      if (entry == entries.end()) entry = entries.insert(entry, {rule, {}});
      entry->operators.emplace_back(nameOf(def.op));
    }
  }
  return entries;
}

std::string cellsOf(const Rule& rule) {
  return fmt::format("| `{}` | {} | {} |", rule.name, nameOf(rule.kind), rule.message);
}

/// The shorter way to say it: by those that are in the list, or by those that are not.
std::string describeOperators(const std::vector<std::string>& operators) {
  std::vector<std::string> others;
  for (const OpDef& def : allOperators()) {
    const std::string name(nameOf(def.op));
    if (std::ranges::count(operators, name) == 0) others.push_back(name);
  }
  if (others.empty()) return "all";
  return others.size() < operators.size() ? "all but " + join(others) : join(operators);
}

std::string sharedSection(const std::vector<Entry>& entries) {
  std::string text =
      "\n## Rules that operators share\n\n| Rule | Check | Message | Operators "
      "|\n|---|---|---|---|\n";
  for (const Entry& entry : entries) {
    if (entry.operators.size() == 1) continue;
    text += fmt::format("{} {} |\n", cellsOf(*entry.rule), describeOperators(entry.operators));
  }
  return text;
}

std::string ownSections(const std::vector<Entry>& entries) {
  std::string text = "\n## Rules of one operator\n";
  std::string current;
  for (const Entry& entry : entries) {
    if (entry.operators.size() > 1) continue;
    if (current != entry.operators[0])
      text += fmt::format("\n### {}\n{}", entry.operators[0], kTableHead);
    current = entry.operators[0];
    text += cellsOf(*entry.rule) + "\n";
  }
  return text;
}

std::string oldSection() {
  std::string text =
      "\n## Rules of files older than 1.0\n\nThese are checked before an operator is "
      "[upgraded](versions.md#022-023-and-080), and the rules above afterwards.\nThe id starts "
      "with "
      "the old operator, such as `fully_connected`, and for the last rule with `graph`.\n";
  text += kTableHead;
  for (const Rule* rule : oldRules()) text += cellsOf(*rule) + "\n";
  return text + cellsOf(kOldOperatorRule) + "\n";
}

std::string mlirSection() {
  std::string text =
      "\n## Rules of MLIR text\n\nOnly [MLIR](mlir.md) can fail these. Their ids start with "
      "`mlir`.\n";
  text += kTableHead;
  for (const Rule* rule : mlirRules()) text += cellsOf(*rule) + "\n";
  return text;
}

}  // namespace

std::string rulesPage() {
  const std::vector<Entry> entries = operatorEntries();
  size_t id_count = graphRules(Edition::Tosa10).size();
  for (const Entry& entry : entries) id_count += entry.operators.size();
  std::string text = fmt::format(kIntroduction, id_count);
  text.append("\n## Rules of the graph\n").append(kTableHead);
  for (const Rule* rule : graphRules(Edition::Tosa10)) text += cellsOf(*rule) + "\n";
  return text + sharedSection(entries) + ownSections(entries) + oldSection() + mlirSection();
}

}  // namespace assay::docs

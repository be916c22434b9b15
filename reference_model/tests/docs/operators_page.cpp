#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/text.h"
#include "ops/op_def.h"
#include "ops/type_names.h"
#include "tests/docs/pages.h"

namespace assay::docs {
namespace {

using namespace type_names;

constexpr Edition kFirst = Edition::Tosa10;
constexpr std::array kTypes{Bool,    Int4,    Int8, Int16, Int32, Int48,
                            Fp8E4M3, Fp8E5M2, Fp16, Bf16,  Fp32};

constexpr std::string_view kPage = R"(# Operators and types

The model runs all {} operators of TOSA 1.0, in all {} combinations of types. Any other combination
is an ERROR under the operator's [`types` rule](rules.md). [The 1.1 draft](#the-11-draft) adds more.

The tables say what a target must have for each combination. `--profile` and `--extensions` hold a
graph to a target, and `tosa_assay inspect` prints what a graph needs.

| In a table | The target needs |
|---|---|
| I | PRO-INT |
| F | PRO-FP |
| I/F | either profile |
| +INT16, +BF16 and so on | that extension too: EXT-INT16, EXT-BF16 |

Three extensions do not depend on types. RESCALE's rounding modes need EXT-DOUBLEROUND or
EXT-INEXACTROUND, and a zero point, table, multiplier, shift or pad value that is not a constant
needs EXT-DYNAMIC.

## By the type of the data

The type is that of the first operand that can have several. [CAST](#cast) has a grid of its own.
{}
## Operators without a choice of types

CONST_SHAPE gives a shape. The others take tensors of any types.
{}
## Operators that combine types
{}
## The 1.1 draft

A graph of [the 1.1 draft](versions.md) has {} operators, in {} combinations. These are the ones
that 1.0 lacks. Each line stands for every choice of one type from each of its groups, and
"block-scaled" for all six such types. A combination needs the extension of each type in it:
EXT-INT64, EXT-BF16, EXT-MX-FP4E2M1 and so on.

The operators on shapes need EXT-SHAPE. DIM is below, and the others take no choice of types:
{}.
{})";

std::string shortNeeds(Features needs) {
  const Features profiles = needs & kAnyProfile;
  std::string text = profiles == kAnyProfile ? "I/F" : profiles == kProInt ? "I" : "F";
  for (const std::string& name : featureNames(needs & ~kAnyProfile)) {
    text.append(" +").append(name.substr(name.find('-') + 1));
  }
  return text;
}

std::string tableRow(const std::vector<std::string>& cells) {
  return fmt::format("| {} |\n", join(cells, " | "));
}

std::string tableHead(const std::vector<std::string>& titles) {
  return "\n" + tableRow(titles) + tableRow(std::vector<std::string>(titles.size(), "---"));
}

/// A grid has a column for each type.
std::string gridHead(const std::string& title) {
  std::vector<std::string> titles{title};
  for (const DType type : kTypes) titles.emplace_back(nameOf(type));
  return tableHead(titles);
}

/// A line of a grid, from the rows that have each type in `column`.
std::string gridRow(std::string_view title, const std::vector<TypeRow>& rows, size_t column) {
  std::vector<std::string> cells{std::string(title)};
  for (const DType type : kTypes) {
    std::vector<std::string> needs;
    for (const TypeRow& row : rows) {
      const std::string text = shortNeeds(row.needs);
      if (row.types[column] == type && std::ranges::count(needs, text) == 0) needs.push_back(text);
    }
    cells.push_back(join(needs, "; "));
  }
  return tableRow(cells);
}

std::string columnTitle(const OpDef& def, int column) {
  if (column == def.accumulator_column) return "acc_type";
  std::vector<std::string> names;
  for (const auto* operands : {&def.inputs, &def.outputs}) {
    for (const Operand& operand : *operands) {
      if (operand.column == column && operand.fixed_type == DType::Unknown)
        names.emplace_back(operand.name);
    }
  }
  return join(names);
}

std::string combinationTable(const OpDef& def) {
  std::vector<std::string> titles(def.rows[0].types.size());
  for (int column = 0; column < std::ssize(titles); ++column) {
    titles[column] = columnTitle(def, column);
  }
  titles.emplace_back("Needs");
  std::string text = tableHead(titles);
  for (const TypeRow& row : def.rows) {
    std::vector<std::string> cells;
    for (const DType type : row.types) cells.emplace_back(nameOf(type));
    cells.push_back(shortNeeds(row.needs));
    text += tableRow(cells);
  }
  return text;
}

std::string castGrid() {
  std::string text = gridHead("From \\ to");
  for (const DType from : kTypes) {
    std::vector<TypeRow> rows = findOperator(Op::Cast, kFirst)->rows;
    std::erase_if(rows, [&](const TypeRow& row) { return row.types[0] != from; });
    if (!rows.empty()) text += gridRow(nameOf(from), rows, 1);
  }
  return text;
}

/// Empty unless the operator has several types to a row.
std::string combinations(const OpDef& def) {
  if (def.rows.empty() || def.rows[0].types.size() == 1) return {};
  return def.op == Op::Cast ? castGrid() : combinationTable(def);
}

/// A section for each operator that has a table. Those with equal tables share one.
std::string sections(Edition edition, std::string (*table_of)(const OpDef&)) {
  std::vector<std::string> tables;
  std::vector<std::vector<std::string>> operators;
  for (const OpDef& def : allOperators(edition)) {
    const std::string table = table_of(def);
    if (table.empty()) continue;
    if (std::ranges::count(tables, table) == 0) {
      tables.push_back(table);
      operators.emplace_back();
    }
    operators[std::ranges::find(tables, table) - tables.begin()].emplace_back(nameOf(def.op));
  }
  std::string text;
  for (size_t i = 0; i < tables.size(); ++i)
    text += fmt::format("\n### {}\n{}", join(operators[i]), tables[i]);
  return text;
}

/// For each column, the types that may stand there.
using Choices = std::vector<std::vector<DType>>;

/// Merges the lines that differ in one column only, until there are no more.
std::vector<Choices> merged(std::vector<Choices> lines) {
  for (size_t column = lines.front().size(); column-- > 0;) {
    std::vector<Choices> fewer;
    for (const Choices& line : lines) {
      const auto same = std::ranges::find_if(fewer, [&](Choices other) {
        other[column] = line[column];
        return other == line;
      });
      if (same == fewer.end()) {
        fewer.push_back(line);
      } else {
        std::ranges::copy(line[column], std::back_inserter((*same)[column]));
      }
    }
    lines = std::move(fewer);
  }
  return lines;
}

std::string describeTypes(const std::vector<DType>& types) {
  const bool has_all_scaled =
      std::ranges::count_if(types, isBlockScaled) == std::ssize(kBlockScaledTypes);
  std::vector<std::string> names;
  for (const DType type : types) {
    if (!has_all_scaled || !isBlockScaled(type)) names.emplace_back(nameOf(type));
  }
  if (has_all_scaled) names.emplace_back("block-scaled");
  return join(names);
}

/// Empty if the draft adds no row to the signature.
std::string draftTable(const OpDef& def) {
  std::vector<Choices> lines;
  for (const TypeRow& row : def.rows) {
    if (std::max(row.since, editionOf(def.op)) == kFirst) continue;
    Choices& line = lines.emplace_back();
    for (const DType type : row.types) line.push_back({type});
  }
  if (lines.empty()) return {};
  std::vector<std::string> titles{"Type"};
  titles.resize(lines.front().size());
  for (int column = 0; column < std::ssize(titles) && titles.size() > 1; ++column)
    titles[column] = columnTitle(def, column);
  std::string text = tableHead(titles);
  for (const Choices& line : merged(lines)) {
    std::vector<std::string> cells(line.size());
    std::ranges::transform(line, cells.begin(), describeTypes);
    text += tableRow(cells);
  }
  return text + (def.scaled_form ? draftTable(*def.scaled_form) : "");
}

size_t rowCount(Edition edition) {
  size_t count = 0;
  for (const OpDef& def : allOperators(edition))
    count +=
        std::max<size_t>(def.rows.size(), 1) + (def.scaled_form ? def.scaled_form->rows.size() : 0);
  return count;
}

}  // namespace

std::string operatorsPage() {
  std::string grid = gridHead("Operator");
  std::string untyped = tableHead({"Operator", "Needs"});
  for (const OpDef& def : allOperators(kFirst)) {
    if (def.rows.empty()) {
      untyped += tableRow({std::string(nameOf(def.op)), shortNeeds(def.needs)});
    } else if (def.op != Op::Cast) {
      grid += gridRow(nameOf(def.op), def.rows, 0);
    }
  }
  std::vector<std::string> on_shapes;
  for (const OpDef& def : allOperators()) {
    if ((def.needs & kExtShape) != 0) on_shapes.emplace_back(nameOf(def.op));
  }
  return fmt::format(kPage, allOperators(kFirst).size(), rowCount(kFirst), grid, untyped,
                     sections(kFirst, combinations), allOperators().size(),
                     rowCount(kNewestEdition), join(on_shapes),
                     sections(kNewestEdition, draftTable));
}

}  // namespace assay::docs

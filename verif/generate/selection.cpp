#include "generate/selection.h"

#include "core/text.h"
#include "samples/rule_case.h"

namespace assay::generate {

std::string Row::name() const {
  if (types == nullptr) return "any";
  std::vector<std::string> names;
  for (const DType type : types->types) names.emplace_back(nameOf(type));
  return join(names, "/");
}

bool Selection::has(Op op) const {
  return (operators.empty() || std::ranges::count(operators, op) > 0) && chip.has(op);
}

bool Selection::has(DType type) const {
  return types.empty() || std::ranges::count(types, type) > 0;
}

Options Selection::options() const {
  Options options = model;
  options.level = level.value_or(Level::Default);
  options.threads = 1;
  return options;
}

std::vector<Row> Selection::rows() const {
  const Features target = parseTarget(model.profiles, model.extensions);
  std::vector<Row> selected;
  for (const OpDef& def : allOperators(edition)) {
    for (const Row& row : rowsIn(def)) {
      const bool has_type =
          row.types == nullptr
              ? types.empty()
              : std::ranges::any_of(row.types->types, [&](DType type) { return has(type); });
      const Features needs = def.needs | (row.types == nullptr ? 0 : row.types->needs);
      if (has(def.op) && has_type && unmetNeeds(needs, target) == 0) selected.push_back(row);
    }
  }
  return selected;
}

std::vector<Row> rowsIn(const OpDef& def) {
  std::vector<Row> rows;
  rows.reserve(def.rows.size());
  for (const TypeRow& row : def.rows) rows.push_back({&def, &row});
  if (rows.empty()) rows.push_back({&def, nullptr});
  if (def.scaled_form) std::ranges::copy(rowsIn(*def.scaled_form), std::back_inserter(rows));
  return rows;
}

samples::NodeText sampleOf(const Row& row) {
  return row.types == nullptr ? samples::sampleOf(row.def->op)
                              : samples::sampleOfRow(*row.def, *row.types);
}

}  // namespace assay::generate

#pragma once

#include <optional>
#include <vector>

#include "generate/chip.h"
#include "ops/op_def.h"
#include "samples/node_text.h"

namespace assay::generate {

/// A type row with its operator. An operator that takes any types has one row, which is null.
struct Row {
  const OpDef* def;
  const TypeRow* types;

  /// Such as "INT8/INT8/INT32/INT32", or "any".
  std::string name() const;
};

/// The part of the specification that a suite is to cover.
struct Selection {
  Edition edition = Edition::Tosa10;
  /// Empty for all.
  std::vector<Op> operators;
  /// A row is selected if it has one of these in any column. Empty for all.
  std::vector<DType> types;
  /// Without one, a limit is tested at each level that has it, and all else at 8K.
  std::optional<Level> level;
  /// The target's profiles and extensions, and the library of CUSTOM operators.
  Options model;
  Chip chip;

  bool has(Op op) const;
  bool has(DType type) const;
  bool hasTarget() const { return !model.profiles.empty() || !model.extensions.empty(); }
  /// How to judge a positive case.
  Options options() const;
  /// The selected rows that the target has.
  std::vector<Row> rows() const;
};

/// All rows of an operator, those of its scaled form included.
std::vector<Row> rowsIn(const OpDef& def);
/// The operator's sample in the types of the row.
samples::NodeText sampleOf(const Row& row);

}  // namespace assay::generate

// A short notation for one node, in which samples and the cases of rules are written:
//
//     CLAMP int8[2,2]:-9,0,9 -> int8[2,2]:-1,0,5 min_val=-1 max_val=5
//
// A tensor is `type[dimensions]:values`, and a shape operand `shape:values`. The last value repeats
// to the end, `7*3` is 7,7,7, and without values all are 1. A leading @ makes it a variable. A
// leading ~ makes a graph input of what would be a constant, such as a zero point. A
// block-scaled type is written as `bs_fp4e2m1`, and its values are those after scaling.
//
// `key=value` sets an attribute, the shape operand of that name, `version`, `level`, `profiles` or
// `extensions`; `evaluate=0` stops after validation. An integer past 64 bits is clipped.
// `in1=` and `out0=` replace those parts of a tensor that they give: `in1=[2,3]`, `in1=:0`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"
#include "tosa_assay/options.h"

namespace assay::samples {

struct TensorText {
  DType type = DType::Unknown;
  Shape shape;
  std::vector<double> values{1};
  bool is_variable = false;
  bool is_dynamic = false;

  /// One value for each element.
  std::vector<double> elements() const;
};

struct NodeText {
  Op op;
  std::vector<TensorText> inputs;
  std::vector<TensorText> outputs;
  Attributes attributes;
  Options options;
  /// By default, the one that brought the operator.
  Edition edition = Edition::Tosa10;
  bool evaluate = true;
};

/// The letter N, as a dimension or a value, stands for `batch`.
NodeText parseNode(std::string_view text, int64_t batch = 2);
/// The node with some `key=value` words applied.
NodeText edited(NodeText node, std::string_view edits);

/// A small valid node of the operator, in which some tensor grows with `batch`.
NodeText sampleOf(Op op, int64_t batch = 2);

/// One for the block-scaled rows of an operator, or for its scaled form.
NodeText scaledSampleOf(Op op);

/// The parts between separators, less the empty ones.
std::vector<std::string> partsOf(std::string_view text, char separator = ' ');

}  // namespace assay::samples

// Short words for the graphs of the tests of `prove`.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "core/elements.h"
#include "core/shape.h"
#include "graph/builder.h"
#include "ops/range_tensor.h"
#include "tests/support/test_support.h"

namespace assay::test {

/// A block whose nodes get their types and shapes from their operands.
class QuickBlock : public BlockBuilder {
 public:
  using Name = std::string;
  using BlockBuilder::BlockBuilder;

  TensorDecl of(const Name& x) { return *std::ranges::find(block().tensors, x, &TensorDecl::name); }

  /// A constant of the type and rank of `x`.
  Name like(const Name& x, double value) {
    return constant(filled(of(x).type, Shape(of(x).shape.size(), 1), value));
  }
  Name single(DType type, double value) { return constant(filled(type, {1}, value)); }

  Name unary(Op op, const Name& x) { return add(op, {x}, of(x).type, of(x).shape); }
  Name cast(const Name& x, DType type) { return add(Op::Cast, {x}, type, of(x).shape); }
  Name clamp(const Name& x, double low, double high) {
    return add(Op::Clamp, {x}, of(x).type, of(x).shape, {.min_val = low, .max_val = high});
  }
  Name binary(Op op, const Name& a, const Name& b) {
    const bool compares = op == Op::Equal || op == Op::Greater || op == Op::GreaterEqual;
    std::vector operands{a, b};
    if (op == Op::Mul) operands.push_back(single(DType::Int8, 0));
    return add(op, operands, compares ? DType::Bool : of(a).type,
               commonGrid(of(a).shape, of(b).shape));
  }
  Name with(Op op, const Name& a, double b) { return binary(op, a, like(a, b)); }
  Name select(const Name& condition, const Name& a, const Name& b) {
    return add(Op::Select, {condition, a, b}, of(a).type, of(condition).shape);
  }
  /// Along the last axis.
  Name reduce(Op op, const Name& x) {
    Shape reduced = of(x).shape;
    reduced.back() = 1;
    return add(op, {x}, of(x).type, reduced, {.axis = std::ssize(reduced) - 1});
  }
  /// From a table of that many rows.
  Name gather(const Name& indices, int64_t rows) {
    return add(Op::Gather, {constant(filled(DType::Int8, {1, rows, 2}, 1)), indices}, DType::Int8,
               {1, of(indices).shape[1], 2});
  }
  Name rescale(const Name& x, DType type, int shift) {
    const Name multiplier = single(DType::Int32, 1 << 30);
    const Name amount = single(DType::Int8, shift);
    const Name input_zp = single(of(x).type, 0);
    return add(Op::Rescale, {x, multiplier, amount, input_zp, single(type, 0)}, type, of(x).shape,
               {.scale32 = true});
  }
  /// CONV2D of INT8, with a stride of 1 and the same padding on every side.
  Name convolve(const Name& x, const Tensor& weights, const std::vector<int64_t>& bias,
                int64_t pad = 0) {
    const Shape from = of(x).shape;
    const Name zero = single(DType::Int8, 0);
    const Name filters = constant(weights);
    return add(Op::Conv2d,
               {x, filters, constant(ints(DType::Int32, {std::ssize(bias)}, bias)), zero, zero},
               DType::Int32,
               {from[0], from[1] + 2 * pad - weights.dim(1) + 1,
                from[2] + 2 * pad - weights.dim(2) + 1, weights.dim(0)},
               {.stride = {1, 1},
                .pad = {pad, pad, pad, pad},
                .dilation = {1, 1},
                .acc_type = DType::Int32});
  }
  /// COND_IF or WHILE_LOOP, with results like the given operands.
  Name call(Op op, const std::vector<Name>& operands, const std::vector<Name>& like_these) {
    Node node{op, operands};
    for (const Name& x : like_these) node.outputs.push_back(declare(of(x).type, of(x).shape));
    node.attributes.blocks = {"first", "second"};
    add(node);
    return node.outputs.back();
  }

  Graph finish(const Name& result, const std::vector<Block>& nested = {}) {
    output(result);
    return graph(nested);
  }
  Block giving(const std::vector<Name>& results) {
    for (const Name& result : results) output(unary(Op::Identity, result));
    return block();
  }
};

}  // namespace assay::test

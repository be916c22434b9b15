// Random graphs that break no static rule, with inputs that include the extremes of each type.
#pragma once

#include "graph/builder.h"
#include "samples/random.h"

namespace assay::test {

class RandomGraph : public samples::Random {
 public:
  struct Value {
    std::string name;
    DType type;
    Shape shape;
  };

  explicit RandomGraph(uint64_t seed) : Random(seed) {}

  /// Mostly a few, sometimes several vectors' worth, and seldom more than a tile's row.
  int64_t channels();
  Shape shape();

  /// Random elements, as an input or a constant.
  Value operand(DType type, const Shape& shape);
  Value input(const Tensor& value);
  Value constant(const Tensor& value);
  Value zeroPoint(DType type);
  Value shapeOperand(const Shape& values) { return {builder_.shape(values)}; }
  Value add(Op op, const std::vector<Value>& operands, DType type, Shape shape,
            Attributes attributes = {});

  /// Each appends one operator that reads `x`.
  Value rescale(const Value& x);
  Value elementwise(const Value& x);

  /// Makes `x` an output.
  void output(const Value& x) { builder_.output(x.name); }
  /// Marks the graph as of 1.1.
  void useDraft() { edition_ = Edition::Tosa11; }
  Graph graph() const;
  const std::vector<Tensor>& inputs() const { return inputs_; }

 private:
  Tensor elements(DType type, const Shape& shape);
  Value partnerOf(const Value& x, DType type);
  Value binary(Op op, const Value& x, DType type, const Attributes& attributes = {});
  Value clamp(const Value& x);
  Value shift(const Value& x);
  Value reshape(const Value& x);
  Value floatOperator(const Value& x);
  Value integerOperator(const Value& x);
  Value booleanOperator(const Value& x);

  Edition edition_ = Edition::Tosa10;
  BlockBuilder builder_;
  std::vector<Tensor> inputs_;
  std::vector<Value> results_;
};

}  // namespace assay::test

#include "core/shape.h"
#include "fast/anchor.h"
#include "fast/matrix_product.h"

namespace assay::fast {
namespace {

class Matmul : public Anchor {
 public:
  Matmul(const ProductSum& sum, const Kernels& kernels, int64_t columns, bool is_transposed)
      : sum_(sum), format_(sum, kernels), columns_(columns), is_transposed_(is_transposed) {}

  int64_t width() const override { return columns_; }
  Value begin(EpilogueBuilder& builder) const override { return sum_.begin(builder); }

  void produce(std::span<const Tensor* const> inputs, EpilogueRun& run,
               Workspace& workspace) const override {
    const Tensor& a = *inputs[0];
    const Tensor& b = *inputs[1];
    const int64_t depth = a.shape().back();
    const MatrixProduct product{
        .input = format_.lane == DType::Int32
                     ? workspace.copyOf(a, format_.element, format_.input_offset)
                     : workspace.elementsOf(a, format_.element, format_.input_offset),
        .row_grid = {{{a.size() / depth, depth * sizeOf(format_.element)}, {1, 0}, {1, 0}, {1, 0}}},
        .segments = {0},
        .segment_length = depth,
        .weights = is_transposed_ || workspace.isPrepared()
                       ? b.data<std::byte>()
                       : workspace.vectorsOf(b, b.storage(), columns_),
        .weight_type = b.storage(),
        .has_weights_by_row = !is_transposed_,
        .batches = b.size() / (depth * columns_),
        .columns = columns_,
        .bias = sum_.bias(inputs, workspace)};
    const int64_t cycles =
        cyclesOf(saturatingMultiply(a.size(), columns_), format_, workspace.kernels);
    multiply(product, format_, run.reserveWorkers(cycles), run, workspace);
  }

 private:
  ProductSum sum_;
  GemmFormat format_;
  int64_t columns_;
  bool is_transposed_;
};

int64_t matricesIn(const Shape& shape) {
  return elementCount(std::span(shape).first(shape.size() - 2));
}

}  // namespace

std::unique_ptr<Anchor> makeMatmul(const NodeView& node, const Kernels& kernels) {
  const auto sum = ProductSum::of(node, node.input(0).shape.back());
  // Of all that can be broadcast, the kernel takes one matrix of B for the whole of A.
  const int64_t matrices = matricesIn(node.output().shape);
  const int64_t of_b = matricesIn(node.input(1).shape);
  if (!sum || matricesIn(node.input(0).shape) != matrices || (of_b != matrices && of_b != 1))
    return nullptr;
  return std::make_unique<Matmul>(*sum, kernels, node.output().shape.back(),
                                  node.op() == Op::MatmulT);
}

}  // namespace assay::fast

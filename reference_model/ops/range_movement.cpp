// RangeContext::moveElements. The operator's own kernel moves the numbers of the operands' cells,
// so no operator has to state a second time where its elements go.
#include <algorithm>

#include "core/shape.h"
#include "ops/range_context.h"

namespace assay {
namespace {

/// Past this many elements, all of them get one range.
constexpr int64_t kMaxMovedElements = 1 << 23;

Tensor cellNumbers(const RangeTensor& operand, int32_t first) {
  Tensor numbers = Tensor::zeros(DType::Int32, operand.shape);
  std::ranges::transform(broadcastCells(operand.grid, operand.shape),
                         numbers.mutableData<int32_t>(),
                         [&](int32_t cell) { return first + cell; });
  return numbers;
}

/// The shape, with 1 along each axis on which the numbers do not change.
Shape gridOf(const Tensor& numbers) {
  Shape grid = numbers.shape();
  for (int axis = 0; axis < numbers.rank(); ++axis) {
    const auto [outer, length, inner] = splitAt(numbers.shape(), axis);
    bool is_equal = true;
    for (int64_t i = 0; i < outer && is_equal; ++i) {
      const int32_t* first = numbers.data<int32_t>() + i * length * inner;
      is_equal = std::equal(first + inner, first + length * inner, first);
    }
    if (is_equal) grid[axis] = 1;
  }
  return grid;
}

std::vector<Range> cellsFrom(const Tensor& numbers, const Shape& grid,
                             const std::vector<Range>& numbered) {
  std::vector<Range> cells(elementCount(grid));
  std::vector<int32_t> last_joined(cells.size(), -1);
  const int32_t* number = numbers.data<int32_t>();
  for (const int32_t cell : broadcastCells(grid, numbers.shape())) {
    if (last_joined[cell] != *number) cells[cell] = join(cells[cell], numbered[*number]);
    last_joined[cell] = *number++;
  }
  return cells;
}

}  // namespace

std::vector<Tensor> moveNumbers(const Node& node, std::span<const Tensor> inputs,
                                std::span<const TensorDecl* const> outputs,
                                KernelEnvironment& environment) {
  std::vector<TensorDecl> results;
  results.reserve(outputs.size());
  std::vector<const TensorDecl*> declared;
  declared.reserve(outputs.size());
  for (const TensorDecl* output : outputs)
    declared.push_back(
        &results.emplace_back(TensorDecl{output->name, DType::Int32, output->shape}));
  std::vector<const Tensor*> operands;
  operands.reserve(inputs.size());
  for (const Tensor& input : inputs) operands.push_back(&input);
  OpContext kernel(node, operands, declared, environment);
  findOperator(node.op, environment.edition)->evaluate(kernel);
  return std::move(kernel.outputs());
}

void RangeContext::moveElements() {
  if (givesKnownResults()) evaluateKnown();
  if (is_evaluated_) return;

  std::vector<size_t> data;
  std::vector<Range> numbered;
  int64_t elements = elementCount(declaredOutput().shape);
  for (size_t i = 0; i < inputCount(); ++i) {
    if (inputType(i) == DType::Shape) continue;
    data.push_back(i);
    numbered.insert(numbered.end(), input(i).cells.begin(), input(i).cells.end());
    elements = saturatingAdd(elements, elementCount(inputShape(i)));
  }

  if (numbered.size() == 1 || elements > kMaxMovedElements || !areSizesKnown()) {
    Range hull;
    for (const Range& cell : numbered) hull = join(hull, cell);
    for (size_t i = 0; i < outputCount(); ++i)
      setCells(Shape(declaredOutput(i).shape.size(), 1), {hull}, i);
    // What depends on a tensor of one element does so wherever it is moved.
    if (numbered.size() > 1) return;
    for (const CaseTable& table : input(data[0]).tables) {
      if (table.first.size == 1 && table.second.size == 1) outputs_[0].tables.push_back(table);
    }
    return;
  }

  std::vector<Tensor> operands = knownInputs();
  int32_t first = 0;
  for (const size_t i : data) {
    operands[i] = cellNumbers(input(i), first);
    first += static_cast<int32_t>(input(i).cells.size());
  }
  const std::vector<Tensor> moved = moveNumbers(node_, operands, declared_outputs_, environment_);
  for (size_t i = 0; i < moved.size(); ++i) {
    const Shape grid = gridWithin(gridOf(moved[i]), precision().max_cells);
    setCells(grid, cellsFrom(moved[i], grid, numbered), i);
  }
}

void transferMovedElements(RangeContext& context) { context.moveElements(); }

}  // namespace assay

#include "tools/text_dump.h"

#include <fmt/format.h>

#include <charconv>

#include "core/elements.h"
#include "core/shape.h"
#include "core/text.h"
#include "tosa_assay/cannot_run.h"

namespace assay {
namespace {

std::string tensorLine(const TensorDecl& tensor) {
  std::string dims;
  for (const int64_t dim : tensor.shape) dims += fmt::format("{}, ", dim);
  return fmt::format("Name: {} DType={} isValid=1 Rank={} Shape=[{}]\n", printable(tensor.name),
                     nameOf(tensor.type), tensor.shape.size(), dims);
}

}  // namespace

TextDumper::TextDumper(std::FILE* log, bool with_values, const std::string& fp_format)
    : log_(log), with_values_(with_values) {
  const char* end = fp_format.data() + fp_format.size();
  const char* rest = std::from_chars(fp_format.data(), end, width_).ptr;
  if (rest != end && *rest == '.') rest = std::from_chars(rest + 1, end, precision_).ptr;
  constexpr int kMaxDigits = 99;
  if (rest != end || std::min(width_, precision_) < 0 ||
      std::max(width_, precision_) > kMaxDigits) {
    throw CannotRun(fmt::format(
        "--fp_format is {}, but must be a width and a precision such as 0.5", quote(fp_format)));
  }
}

bool TextDumper::wants(const LinkedBlock& block, TensorId tensor) const {
  return block.tensors[tensor].producer != kNone;
}

void TextDumper::observe(const Place& place, TensorId tensor, Tensor& value) {
  const LinkedBlock& block = *place.block;
  const NodeId id = block.tensors[tensor].producer;
  const LinkedNode& node = block.nodes[id];
  if (node.outputs.front() == tensor) {
    fmt::print(log_, "Node type: {} ID: {}\n", nameOf(block.node(id).op), id);
    for (size_t i = 0; i < node.inputs.size(); ++i)
      fmt::print(log_, "    Input[{}] {}", i, tensorLine(block.tensor(node.inputs[i])));
    for (size_t i = 0; i < node.outputs.size(); ++i)
      fmt::print(log_, "    Output[{}] {}", i, tensorLine(block.tensor(node.outputs[i])));
  }
  if (!with_values_) return;
  fmt::print(log_, "{}", tensorLine(block.tensor(tensor)));
  printValues(value);
}

void TextDumper::printValues(const Tensor& value) const {
  const Shape shape = value.rank() == 0 ? Shape{1} : value.shape();
  const Shape strides = stridesOf(shape);
  // The number of nested lists that start, or have just ended, at an element.
  const auto edges_at = [&](int64_t index) {
    size_t count = 0;
    for (size_t axis = 0; axis < shape.size(); ++axis)
      count += index % (strides[axis] * shape[axis]) == 0 ? 1 : 0;
    return count;
  };
  for (int64_t i = 0; i < value.size(); ++i) {
    const std::string number = isFloat(value.type())
                                   ? fmt::format("{:{}.{}f}", realAt(value, i), width_, precision_)
                                   : formatElement(value, i);
    const size_t closing = edges_at(i + 1);
    fmt::print(log_, "{} {} {}{}", std::string(edges_at(i), '['), number, std::string(closing, ']'),
               closing > 0 ? "\n" : "");
  }
  fmt::print(log_, "\n");
}

}  // namespace assay

#include "legacy/node_upgrade.h"

#include <fmt/format.h>

#include "core/arithmetic.h"
#include "core/elements.h"
#include "core/float_format.h"
#include "core/shape.h"
#include "ops/common_checks.h"

namespace assay {
namespace {

std::vector<std::string> namesOf(const std::vector<TensorDecl>& tensors) {
  std::vector<std::string> names;
  names.reserve(tensors.size());
  for (const TensorDecl& tensor : tensors) names.push_back(tensor.name);
  return names;
}

size_t lengthOf(const std::vector<std::string>& names) {
  size_t length = 0;
  for (const std::string& name : names) length += sizeof(std::string) + name.size();
  return length;
}

}  // namespace

double nearestOf(DType type, double value) {
  if (isFloat(type)) return roundTo(type, value);
  if (type == DType::Bool) return value != 0 ? 1 : 0;
  return static_cast<double>(signedRange(bitWidth(type)).clip(static_cast<int64_t>(value)));
}

TensorDecl BlockUpgrade::upgraded(TensorDecl tensor) const {
  const bool is_rigid = tensor.type == DType::Int4 || tensor.type == DType::Int48;
  if (lifts_matrices && is_rigid && tensor.shape.size() == 2)
    tensor.shape.insert(tensor.shape.begin() + 1, {1, 1});
  if (tensor.type == DType::Shape) tensor.shape = {elementCount(tensor.shape)};
  if (tensor.value) tensor.value = tensor.value.reshaped(tensor.shape);
  return tensor;
}

NodeUpgrade::NodeUpgrade(BlockUpgrade& block, const OldNode& node,
                         std::shared_ptr<NodeOrigin> origin, std::vector<const TensorDecl*> inputs,
                         std::vector<TensorDecl*> outputs)
    : block_(block),
      node_(node),
      origin_(std::move(origin)),
      inputs_(std::move(inputs)),
      outputs_(std::move(outputs)),
      first_node_(block.nodes.size()),
      first_tensor_(block.added_tensors.size()) {}

Op NodeUpgrade::op() const { return opNamed(origin_->op).value(); }

TensorDecl NodeUpgrade::operand(size_t index) const {
  TensorDecl tensor = block_.upgraded(input(index));
  if (tensor.is_variable) tensor.value = {};
  return tensor;
}

std::vector<TensorDecl> NodeUpgrade::operands() const {
  std::vector<TensorDecl> tensors;
  tensors.reserve(inputs_.size());
  for (size_t i = 0; i < inputs_.size(); ++i) {
    block_.allowance.charge(sizeof(int64_t) * input(i).shape.size());
    tensors.push_back(operand(i));
  }
  return tensors;
}

bool NodeUpgrade::hasDynamicShapes() const {
  const auto is_open = [](const TensorDecl* tensor) {
    return isUnresolved(*tensor, Edition::Tosa10);
  };
  return std::ranges::any_of(inputs_, is_open) || std::ranges::any_of(outputs_, is_open);
}

void NodeUpgrade::fail(const Rule& rule, std::vector<RuleValue> values) {
  const Diagnostic& added =
      origin_->failures.emplace_back(makeDiagnostic(origin_->op, rule, std::move(values)));
  block_.allowance.charge(added.message.size());
}

bool NodeUpgrade::checkRank(std::string_view name, const TensorDecl& tensor, size_t rank) {
  return !failIf(tensor.shape.size() != rank, old_rule::kRank, name, tensor.shape.size(), rank);
}

bool NodeUpgrade::checkLength(std::string_view name, size_t length, size_t expected) {
  return !failIf(length != expected, kLengthRule, name, length, expected);
}

bool NodeUpgrade::checkDimension(std::string_view dimension, int64_t first_size,
                                 std::string_view first, int64_t second_size,
                                 std::string_view second) {
  return !failIf(first_size != second_size, kDimensionRule, dimension, first_size, first,
                 second_size, second);
}

bool NodeUpgrade::checkOutputShape(std::string_view source, const Shape& expected) {
  return !failIf(output().shape != expected, old_rule::kOutputShape, output().shape, source,
                 expected);
}

bool NodeUpgrade::checkNotEmpty() {
  const auto is_sound = [&](const TensorDecl* tensor) {
    return !failIf(elementCount(tensor->shape) == 0, old_rule::kEmptyTensor, tensor->name,
                   tensor->shape);
  };
  return std::ranges::all_of(inputs_, is_sound) && std::ranges::all_of(outputs_, is_sound);
}

TensorDecl NodeUpgrade::constant(std::string_view role, const Tensor& value) {
  const Op op = value.type() == DType::Shape ? Op::ConstShape : Op::Const;
  add(role, op, {}, value.type(), value.shape());
  block_.added_tensors.back().value = value;
  return block_.added_tensors.back();
}

TensorDecl NodeUpgrade::list(std::string_view role, DType type,
                             const std::vector<int64_t>& values) {
  const IntegerRange range = signedRange(bitWidth(type));
  const auto outside = std::ranges::find_if(values, [&](int64_t v) { return !range.contains(v); });
  if (outside != values.end())
    failIf(true, old_rule::kRange, role, *outside, range.lowest, range.highest);
  block_.allowance.charge(values.size() * storageBytes(type));
  return constant(role, tensorOfIntegers(type, {std::ssize(values)}, values));
}

TensorDecl NodeUpgrade::shape(std::string_view role, const std::vector<int64_t>& values) {
  return list(role, DType::Shape, values);
}

TensorDecl NodeUpgrade::filled(std::string_view role, DType type, double value, const Shape& dims) {
  block_.allowance.charge(storageSize(type, dims));
  Tensor tensor = Tensor::zeros(type, dims);
  const double nearest = nearestOf(type, value);
  for (int64_t i = 0; i < tensor.size(); ++i) {
    isFloat(type) ? setReal(tensor, i, nearest)
                  : setInteger(tensor, i, static_cast<int64_t>(nearest));
  }
  return constant(role, tensor);
}

bool NodeUpgrade::checkZeroPoint(std::string_view name, DType type, int64_t value,
                                 bool is_unsigned) {
  // That of an unsigned type may be stored as its value or as its bits.
  bool is_allowed = value == 0;
  std::string_view allowed = "0";
  if (type == DType::Int8) {
    is_allowed = value >= -128 && value <= (is_unsigned ? 255 : 127);
    allowed = is_unsigned ? "0 to 255" : "-128 to 127";
  } else if (type == DType::Int16 && is_unsigned) {
    is_allowed |= std::abs(value) == 32768;
    allowed = "0 or 32768";
  }
  return is_allowed || !failIf(true, old_rule::kZeroPoint, name, value,
                               fmt::format("{}{}", is_unsigned ? "U" : "", nameOf(type)), allowed);
}

TensorDecl NodeUpgrade::zeroPoint(std::string_view role, DType type, int64_t value,
                                  bool is_unsigned) {
  checkZeroPoint(role, type, value, is_unsigned);
  return filled(role, type, static_cast<double>(signExtend(value, bitWidth(type))));
}

TensorDecl NodeUpgrade::add(std::string_view role, Op op, const std::vector<TensorDecl>& operands,
                            DType type, Shape dims, Attributes attributes) {
  const std::string name = block_.names.take(fmt::format("{}.{}", output().name, role));
  block_.allowance.charge(sizeof(TensorDecl) + 2 * name.size() + sizeof(int64_t) * dims.size());
  addNode(op, namesOf(operands), {name}, std::move(attributes));
  return block_.added_tensors.emplace_back(TensorDecl{.name = name,
                                                      .type = type,
                                                      .shape = std::move(dims),
                                                      .source = node_.source,
                                                      .may_be_dynamic = output().may_be_dynamic});
}

TensorDecl NodeUpgrade::reshape(std::string_view role, const TensorDecl& tensor,
                                const Shape& dims) {
  if (tensor.shape == dims) return tensor;
  if (tensor.value) return constant(role, tensor.value.reshaped(dims));
  return add(role, Op::Reshape, {tensor, shape(fmt::format("{}_shape", role), dims)}, tensor.type,
             dims);
}

TensorDecl NodeUpgrade::slice(std::string_view role, const TensorDecl& tensor, const Shape& start,
                              const Shape& size) {
  if (tensor.shape == size) return tensor;
  return add(role, Op::Slice,
             {tensor, shape(fmt::format("{}_start", role), start),
              shape(fmt::format("{}_size", role), size)},
             tensor.type, size);
}

TensorDecl NodeUpgrade::tile(std::string_view role, const TensorDecl& tensor,
                             const Shape& multiples) {
  Shape dims = tensor.shape;
  for (size_t axis = 0; axis < dims.size(); ++axis) dims[axis] *= multiples[axis];
  if (tensor.shape == dims) return tensor;
  return add(role, Op::Tile, {tensor, shape(fmt::format("{}_multiples", role), multiples)},
             tensor.type, dims);
}

TensorDecl NodeUpgrade::widen(std::string_view role, const TensorDecl& tensor, DType type) {
  if (tensor.type == type) return tensor;
  if (!tensor.value) return add(role, Op::Cast, {tensor}, type, tensor.shape);
  block_.allowance.charge(storageSize(type, tensor.shape));
  Tensor wide = Tensor::zeros(type, tensor.shape);
  convertElements(tensor.value, wide);
  return constant(role, wide);
}

void NodeUpgrade::addNode(Op op, std::vector<std::string> inputs, std::vector<std::string> outputs,
                          Attributes attributes) {
  block_.allowance.charge(sizeof(Node) + lengthOf(inputs) + lengthOf(outputs) +
                          node_.location.size());
  block_.nodes.push_back({.op = op,
                          .inputs = std::move(inputs),
                          .outputs = std::move(outputs),
                          .attributes = std::move(attributes),
                          .location = node_.location,
                          .origin = origin_,
                          .source = node_.source});
}

void NodeUpgrade::finish(Op op, const std::vector<TensorDecl>& operands, Attributes attributes) {
  addNode(op, namesOf(operands), node_.outputs, std::move(attributes));
  is_finished_ = true;
}

void NodeUpgrade::finishWithLast() {
  block_.added_tensors.pop_back();
  block_.nodes.back().outputs = node_.outputs;
  is_finished_ = true;
}

void NodeUpgrade::conclude() {
  if (is_finished_ && !hasFailed()) return;
  block_.nodes.resize(first_node_);
  block_.added_tensors.resize(first_tensor_);
  addNode(Op::Unknown, node_.inputs, node_.outputs, {});
}

}  // namespace assay

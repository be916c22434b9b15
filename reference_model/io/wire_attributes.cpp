#include "io/wire_attributes.h"

#include <cstring>

#include "core/arithmetic.h"
#include "core/elements.h"
#include "io/packed_data.h"

namespace assay {
namespace {

/// The attribute table that an operator has.
enum class Table : uint8_t {
  None,
  Axis,
  NanMode,
  AxisWithNanMode,
  AveragePool,
  MaxPool,
  Convolution,
  TransposedConvolution,
  Fft,
  RealFft,
  Clamp,
  RoundingShift,
  Permutation,
  Resize,
  Cast,
  Rescale,
  Custom,
  Branches,
  Loop,
  Accumulator,
  BlockScaling,
  ShapeAssertion,
};

Table tableOf(Op op) {
  switch (op) {
    case Op::ReduceAll:
    case Op::ReduceAny:
    case Op::ReduceProduct:
    case Op::ReduceSum:
    case Op::Concat:
    case Op::Dim:
    case Op::Reverse: return Table::Axis;
    case Op::MaxPool2dAdaptive:
    case Op::Maximum:
    case Op::Minimum: return Table::NanMode;
    case Op::Argmax:
    case Op::Argmin:
    case Op::ReduceMax:
    case Op::ReduceMin: return Table::AxisWithNanMode;
    case Op::AvgPool2d: return Table::AveragePool;
    case Op::MaxPool2d: return Table::MaxPool;
    case Op::Conv2d:
    case Op::Conv3d:
    case Op::DepthwiseConv2d: return Table::Convolution;
    case Op::TransposeConv2d: return Table::TransposedConvolution;
    case Op::Fft2d: return Table::Fft;
    case Op::Rfft2d: return Table::RealFft;
    case Op::Clamp: return Table::Clamp;
    case Op::ArithmeticRightShift: return Table::RoundingShift;
    case Op::Transpose: return Table::Permutation;
    case Op::Resize: return Table::Resize;
    case Op::Cast: return Table::Cast;
    case Op::Rescale: return Table::Rescale;
    case Op::Custom: return Table::Custom;
    case Op::CondIf: return Table::Branches;
    case Op::WhileLoop: return Table::Loop;
    case Op::AvgPool2dAdaptive: return Table::Accumulator;
    case Op::CastFromBlockScaled:
    case Op::CastToBlockScaled:
    case Op::Conv2dBlockScaled:
    case Op::MatmulTBlockScaled:
    case Op::ReshapeBlockScaled:
    case Op::RowGatherBlockScaled: return Table::BlockScaling;
    case Op::AssertEqualShape: return Table::ShapeAssertion;
    default: return Table::None;
  }
}

bool holdsBounds(DType type) { return type != DType::Unknown && type <= DType::Fp8E5M2; }

/// Returns false if there are too few bytes for a value of the type.
bool readBound(const flatbuffers::Vector<uint8_t>* bytes, DType type, double& bound) {
  if (!holdsBounds(type)) return true;
  if (bytes == nullptr || bytes->size() < packedSize(type, 1)) return false;
  const auto packed = std::as_bytes(std::span(bytes->data(), packedSize(type, 1)));
  bound = realAt(unpackTensor(type, {}, SharedBytes::copyOf(packed)), 0);
  return true;
}

std::string packBound(double bound, DType type) {
  if (!holdsBounds(type)) return {};
  Tensor value = Tensor::zeros(type, {});
  if (isFloat(type)) {
    setReal(value, 0, bound);
  } else {
    setInteger(value, 0, static_cast<int64_t>(bound));
  }
  std::string packed = packTensor(value);
  packed.resize(sizeof(int64_t));
  return packed;
}

/// Copies each field that the table has. The tables use the same name for the same attribute.
template <class Fields>
Attributes read(const void* table) {
  const auto& f = *static_cast<const Fields*>(table);
  Attributes a;
  // clang-format off
  if constexpr (requires { f.axis(); }) a.axis = f.axis();
  if constexpr (requires { f.nan_mode(); }) a.nan_mode = fromWire(f.nan_mode(), NanMode::Ignore);
  if constexpr (requires { f.kernel(); }) a.kernel = numbersOf(f.kernel());
  if constexpr (requires { f.stride(); }) a.stride = numbersOf(f.stride());
  if constexpr (requires { f.pad(); }) a.pad = numbersOf(f.pad());
  if constexpr (requires { f.out_pad(); }) a.pad = numbersOf(f.out_pad());
  if constexpr (requires { f.dilation(); }) a.dilation = numbersOf(f.dilation());
  if constexpr (requires { f.acc_type(); }) a.acc_type = fromWire(f.acc_type(), DType::MxInt8);
  if constexpr (requires { f.local_bound(); }) a.local_bound = f.local_bound();
  if constexpr (requires { f.inverse(); }) a.inverse = f.inverse();
  if constexpr (requires { f.round(); }) a.round = f.round();
  if constexpr (requires { f.perms(); }) a.perms = numbersOf(f.perms());
  if constexpr (requires { f.mode(); }) a.mode = fromWire(f.mode(), ResizeMode::Bilinear);
  if constexpr (requires { f.input_unsigned(); }) a.input_unsigned = f.input_unsigned();
  if constexpr (requires { f.block_size(); }) a.block_size = static_cast<uint32_t>(f.block_size());
  if constexpr (requires { f.allow_broadcast(); }) a.allow_broadcast = f.allow_broadcast();
  if constexpr (requires { f.then_graph(); }) a.blocks = {textOf(f.then_graph()), textOf(f.else_graph())};
  if constexpr (requires { f.cond_graph(); }) a.blocks = {textOf(f.cond_graph()), textOf(f.body_graph())};
  // clang-format on
  if constexpr (std::is_same_v<Fields, wire::RescaleFields>) {
    a.scale32 = f.scale32();
    a.rounding_mode = fromWire(f.rounding_mode(), RoundingMode::DoubleRound);
    a.per_channel = f.per_channel();
    a.output_unsigned = f.output_unsigned();
  }
  if constexpr (std::is_same_v<Fields, wire::CustomFields>) {
    a.operator_name = textOf(f.operator_name());
    a.domain_name = textOf(f.domain_name());
    if (const auto* bytes = f.implementation_attrs()) {
      a.implementation_attrs.assign(reinterpret_cast<const char*>(bytes->data()), bytes->size());
    }
  }
  return a;
}

Attributes readClamp(const void* table, DType type) {
  const auto& fields = *static_cast<const wire::ClampFields*>(table);
  Attributes attributes = read<wire::ClampFields>(table);
  attributes.missing = !readBound(fields.min_val(), type, attributes.min_val) ||
                       !readBound(fields.max_val(), type, attributes.max_val);
  return attributes;
}

}  // namespace

Op fromWire(wire::Op op) {
  static const std::vector<Op> kByNumber = [] {
    std::vector<Op> ops;
    for (const char* const* name = wire::EnumNamesOp(); *name != nullptr; ++name)
      ops.push_back(opNamed(*name).value_or(Op::Unknown));
    return ops;
  }();
  const auto number = static_cast<size_t>(op);
  return number < kByNumber.size() ? kByNumber[number] : Op::Unknown;
}

wire::Op toWire(Op op) {
  for (const wire::Op number : wire::EnumValuesOp()) {
    if (fromWire(number) == op) return number;
  }
  throw CannotRun("a .tosa file cannot hold the operator " + std::string(nameOf(op)));
}

std::vector<int64_t> numbersOf(const flatbuffers::Vector<int32_t>* numbers) {
  if (numbers == nullptr) return {};
  return {numbers->data(), numbers->data() + numbers->size()};
}

flatbuffers::Offset<flatbuffers::Vector<int32_t>> writeNumbers(
    flatbuffers::FlatBufferBuilder& builder, const std::vector<int64_t>& numbers) {
  std::vector<int32_t> narrow;
  for (const int64_t number : numbers) {
    if (!kInt32Range.contains(number)) {
      throw CannotRun("a .tosa file cannot hold the dimension or attribute " +
                      std::to_string(number));
    }
    narrow.push_back(static_cast<int32_t>(number));
  }
  return builder.CreateVector(narrow);
}

flatbuffers::Offset<flatbuffers::Vector<uint8_t>> writeBytes(
    flatbuffers::FlatBufferBuilder& builder, const std::string& bytes) {
  builder.ForceVectorAlignment(bytes.size(), 1, sizeof(int64_t));
  return builder.CreateVector(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
}

Attributes readAttributes(const wire::OperatorEntry& entry, DType operand_type) {
  const Table kind = tableOf(fromWire(entry.op()));
  if (kind == Table::None) return {};
  const void* table = entry.attribute();
  // The verifier has checked the table as what its tag says, so another tag must not be read.
  if (table == nullptr ||
      static_cast<uint32_t>(entry.attribute_type()) != static_cast<uint32_t>(entry.op())) {
    return {.missing = true};
  }
  switch (kind) {
    case Table::Axis: return read<wire::AxisFields>(table);
    case Table::NanMode: return read<wire::NanModeFields>(table);
    case Table::AxisWithNanMode: return read<wire::AxisWithNanModeFields>(table);
    case Table::AveragePool: return read<wire::AveragePoolFields>(table);
    case Table::MaxPool: return read<wire::MaxPoolFields>(table);
    case Table::Convolution: return read<wire::ConvolutionFields>(table);
    case Table::TransposedConvolution: return read<wire::TransposedConvolutionFields>(table);
    case Table::Fft: return read<wire::FftFields>(table);
    case Table::RealFft: return read<wire::RealFftFields>(table);
    case Table::Clamp: return readClamp(table, operand_type);
    case Table::RoundingShift: return read<wire::RoundingShiftFields>(table);
    case Table::Permutation: return read<wire::PermutationFields>(table);
    case Table::Resize: return read<wire::ResizeFields>(table);
    case Table::Cast: return read<wire::CastFields>(table);
    case Table::Rescale: return read<wire::RescaleFields>(table);
    case Table::Custom: return read<wire::CustomFields>(table);
    case Table::Branches: return read<wire::BranchesFields>(table);
    case Table::Accumulator: return read<wire::AccumulatorFields>(table);
    case Table::BlockScaling: return read<wire::BlockScalingFields>(table);
    case Table::ShapeAssertion: return read<wire::ShapeAssertionFields>(table);
    default: return read<wire::LoopFields>(table);
  }
}

flatbuffers::Offset<void> writeAttributes(flatbuffers::FlatBufferBuilder& builder, const Node& node,
                                          DType operand_type) {
  const Attributes& a = node.attributes;
  const auto axis = static_cast<int32_t>(kInt32Range.clip(a.axis));
  const auto nan_mode = static_cast<wire::NanPropagationMode>(a.nan_mode);
  const auto acc_type = static_cast<wire::DType>(a.acc_type);
  const auto list = [&](const std::vector<int64_t>& numbers) {
    return writeNumbers(builder, numbers);
  };
  const auto block = [&](size_t i) {
    return builder.CreateString(i < a.blocks.size() ? a.blocks[i] : "");
  };
  const auto bound = [&](double value) {
    return writeBytes(builder, packBound(value, operand_type));
  };
  switch (tableOf(node.op)) {
    case Table::Axis: return wire::CreateAxisFields(builder, axis).Union();
    case Table::NanMode: return wire::CreateNanModeFields(builder, nan_mode).Union();
    case Table::AxisWithNanMode:
      return wire::CreateAxisWithNanModeFields(builder, axis, nan_mode).Union();
    case Table::AveragePool:
      return wire::CreateAveragePoolFields(builder, list(a.kernel), list(a.stride), list(a.pad),
                                           acc_type)
          .Union();
    case Table::MaxPool:
      return wire::CreateMaxPoolFields(builder, list(a.kernel), list(a.stride), list(a.pad),
                                       nan_mode)
          .Union();
    case Table::Convolution:
      return wire::CreateConvolutionFields(builder, list(a.pad), list(a.stride), list(a.dilation),
                                           a.local_bound, acc_type)
          .Union();
    case Table::TransposedConvolution:
      return wire::CreateTransposedConvolutionFields(builder, list(a.pad), list(a.stride),
                                                     a.local_bound, acc_type)
          .Union();
    case Table::Fft: return wire::CreateFftFields(builder, a.inverse, a.local_bound).Union();
    case Table::RealFft: return wire::CreateRealFftFields(builder, a.local_bound).Union();
    case Table::Clamp:
      return wire::CreateClampFields(builder, bound(a.min_val), bound(a.max_val), nan_mode).Union();
    case Table::RoundingShift: return wire::CreateRoundingShiftFields(builder, a.round).Union();
    case Table::Permutation: return wire::CreatePermutationFields(builder, list(a.perms)).Union();
    case Table::Resize:
      return wire::CreateResizeFields(builder, static_cast<wire::ResizeMode>(a.mode)).Union();
    case Table::Cast: return wire::CreateCastFields(builder, a.input_unsigned).Union();
    case Table::Rescale:
      return wire::CreateRescaleFields(builder, a.scale32,
                                       static_cast<wire::RoundingMode>(a.rounding_mode),
                                       a.per_channel, a.input_unsigned, a.output_unsigned)
          .Union();
    case Table::Custom:
      return wire::CreateCustomFields(builder, builder.CreateString(a.operator_name),
                                      builder.CreateString(a.domain_name),
                                      writeBytes(builder, a.implementation_attrs))
          .Union();
    case Table::Branches: return wire::CreateBranchesFields(builder, block(0), block(1)).Union();
    case Table::Loop: return wire::CreateLoopFields(builder, block(0), block(1)).Union();
    case Table::Accumulator: return wire::CreateAccumulatorFields(builder, acc_type).Union();
    case Table::BlockScaling:
      return wire::CreateBlockScalingFields(builder, static_cast<wire::BlockSize>(a.block_size))
          .Union();
    case Table::ShapeAssertion:
      return wire::CreateShapeAssertionFields(builder, a.allow_broadcast).Union();
    default: return wire::CreateNoFields(builder).Union();
  }
}

}  // namespace assay

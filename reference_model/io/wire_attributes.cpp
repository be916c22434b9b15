#include "io/wire_attributes.h"

#include <cassert>

#include "core/arithmetic.h"
#include "core/elements.h"
#include "io/packed_data.h"

namespace assay {
namespace {

using flatbuffers::FieldIndexToOffset;

/// What the schema says of the attribute table of a known operator. Its fields have the names of
/// the attributes, so nothing here depends on the operator.
const flatbuffers::TypeTable& fieldsOf(wire::Op op) {
  const flatbuffers::TypeTable& members = *wire::AttributeTypeTable();
  assert(op != wire::Op::UNKNOWN && static_cast<size_t>(op) < members.num_elems);
  return *members.type_refs[members.type_codes[static_cast<size_t>(op)].sequence_ref]();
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

template <class Enum>
constexpr Enum kLast = {};
template <>
constexpr DType kLast<DType> = DType::MxInt8;
template <>
constexpr NanMode kLast<NanMode> = NanMode::Ignore;
template <>
constexpr ResizeMode kLast<ResizeMode> = ResizeMode::Bilinear;
template <>
constexpr RoundingMode kLast<RoundingMode> = RoundingMode::DoubleRound;

/// Returns false if the field is cut short.
template <class T>
bool readField(const flatbuffers::Table& table, flatbuffers::voffset_t field,
               flatbuffers::TypeCode code, DType operand_type, T& value) {
  using Bytes = const flatbuffers::Vector<uint8_t>*;
  if constexpr (std::is_same_v<T, double>) {
    return readBound(table.GetPointer<Bytes>(field), operand_type, value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    // A string is laid out as a list of bytes is.
    if (Bytes bytes = table.GetPointer<Bytes>(field)) value.assign(bytes->begin(), bytes->end());
  } else if constexpr (std::is_same_v<T, std::vector<int64_t>>) {
    value = numbersOf(table.GetPointer<const flatbuffers::Vector<int32_t>*>(field));
  } else if constexpr (std::is_same_v<T, bool>) {
    value = table.GetField<uint8_t>(field, 0) != 0;
  } else if constexpr (std::is_enum_v<T>) {
    value = fromWire(table.GetField<uint32_t>(field, 0), kLast<T>);
  } else {
    const auto bits = table.GetField<uint32_t>(field, 0);
    value = code.base_type == flatbuffers::ET_INT ? signExtend(bits, 32) : bits;
  }
  return true;
}

/// Gives the field's number, or the offset of the list or text that it writes.
template <class T>
uint32_t encodeField(flatbuffers::FlatBufferBuilder& builder, flatbuffers::TypeCode code,
                     DType operand_type, const T& value) {
  if constexpr (std::is_same_v<T, double>) {
    return writeBytes(builder, packBound(value, operand_type)).o;
  } else if constexpr (std::is_same_v<T, std::string>) {
    return code.base_type == flatbuffers::ET_STRING ? builder.CreateString(value).o
                                                    : writeBytes(builder, value).o;
  } else if constexpr (std::is_same_v<T, std::vector<int64_t>>) {
    return writeNumbers(builder, value).o;
  } else if constexpr (std::is_same_v<T, int64_t>) {
    return static_cast<uint32_t>(kInt32Range.clip(value));
  } else {
    return static_cast<uint32_t>(value);
  }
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
  if (fromWire(entry.op()) == Op::Unknown) return {};
  const flatbuffers::TypeTable& fields = fieldsOf(entry.op());
  if (fields.num_elems == 0) return {};
  const auto* table = static_cast<const flatbuffers::Table*>(entry.attribute());
  // The verifier has checked the table as what its tag says, so another tag must not be read.
  if (table == nullptr ||
      static_cast<uint32_t>(entry.attribute_type()) != static_cast<uint32_t>(entry.op())) {
    return {.missing = true};
  }
  Attributes attributes;
  for (flatbuffers::voffset_t i = 0; i < fields.num_elems; ++i) {
    AttributeValue value = attributeOf(attributes, fields.names[i]);
    const auto read = [&](auto& held) {
      return readField(*table, FieldIndexToOffset(i), fields.type_codes[i], operand_type, held);
    };
    attributes.missing |= !std::visit(read, value);
    setAttribute(attributes, fields.names[i], std::move(value));
  }
  return attributes;
}

flatbuffers::Offset<void> writeAttributes(flatbuffers::FlatBufferBuilder& builder, const Node& node,
                                          DType operand_type) {
  if (node.attributes.missing || node.op == Op::Unknown) return 0;
  const flatbuffers::TypeTable& fields = fieldsOf(toWire(node.op));
  const auto count = static_cast<flatbuffers::voffset_t>(fields.num_elems);
  // A flatbuffer is built from its end: first what the table points to, and its flags last.
  std::vector<uint32_t> codes(count);
  for (size_t i = count; i-- > 0;) {
    const auto encode = [&](const auto& held) {
      return encodeField(builder, fields.type_codes[i], operand_type, held);
    };
    codes[i] = std::visit(encode, attributeOf(node.attributes, fields.names[i]));
  }
  const flatbuffers::uoffset_t start = builder.StartTable();
  for (flatbuffers::voffset_t i = count; i-- > 0;) {
    const flatbuffers::TypeCode code = fields.type_codes[i];
    if (code.is_repeating || code.base_type == flatbuffers::ET_STRING) {
      builder.AddOffset(FieldIndexToOffset(i), flatbuffers::Offset<void>(codes[i]));
    } else if (code.base_type != flatbuffers::ET_BOOL) {
      builder.AddElement<uint32_t>(FieldIndexToOffset(i), codes[i], 0);
    }
  }
  for (flatbuffers::voffset_t i = count; i-- > 0;) {
    if (fields.type_codes[i].base_type == flatbuffers::ET_BOOL)
      builder.AddElement<uint8_t>(FieldIndexToOffset(i), static_cast<uint8_t>(codes[i]), 0);
  }
  return builder.EndTable(start);
}

}  // namespace assay

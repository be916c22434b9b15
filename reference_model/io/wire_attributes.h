// A node's attributes, to and from the flatbuffer.
#pragma once

#include "graph/graph.h"
#include "tosa_generated.h"

namespace assay {

/// The schema numbers the operators, under the names that op.def has.
Op fromWire(wire::Op op);
wire::Op toWire(Op op);

/// From a verified entry. `operand_type` is that of the first operand, in which CLAMP's bounds are.
Attributes readAttributes(const wire::OperatorEntry& entry, DType operand_type);

/// The table for the union member that has the node's operator as its tag.
flatbuffers::Offset<void> writeAttributes(flatbuffers::FlatBufferBuilder& builder, const Node& node,
                                          DType operand_type);

/// Numbers past `last` mean nothing to us, and become the Unknown that each enumeration starts
/// with.
template <class Enum, class WireEnum>
Enum fromWire(WireEnum value, Enum last) {
  const auto number = static_cast<uint32_t>(value);
  return static_cast<Enum>(number <= static_cast<uint32_t>(last) ? number : 0);
}

inline std::string textOf(const flatbuffers::String* text) {
  return text == nullptr ? std::string() : text->str();
}

std::vector<int64_t> numbersOf(const flatbuffers::Vector<int32_t>* numbers);
flatbuffers::Offset<flatbuffers::Vector<int32_t>> writeNumbers(
    flatbuffers::FlatBufferBuilder& builder, const std::vector<int64_t>& numbers);
flatbuffers::Offset<flatbuffers::Vector<uint8_t>> writeBytes(
    flatbuffers::FlatBufferBuilder& builder, const std::string& bytes);

}  // namespace assay

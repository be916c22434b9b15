// Numbers, and the elements of constants.
#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>

#include "mlir/program.h"

namespace assay::mlir {

/// A splat names any number of elements in a few bytes. Past this sum, it counts as elided.
inline constexpr int64_t kMaxSplatBytes = int64_t{1} << 30;

/// An integer literal, true or false, or nothing if the text is none of those or has over 64 bits.
std::optional<int64_t> integerOf(std::string_view literal);
/// The bits of a literal as an element of that type, or nothing if it is not one. An integer may be
/// written as signed or unsigned. A float is rounded, or given by its bits in hexadecimal.
std::optional<uint64_t> bitsOf(std::string_view literal, DType type);

/// Turns the text of constants into tensors, once each.
class ElementReader {
 public:
  ElementReader(Source& source, const Program& program) : source_(source), program_(program) {}

  /// The attribute's type is static and has elements that TOSA has.
  /// Returns no value if the elements are elided.
  Tensor read(const Attribute& elements);

 private:
  Tensor readValues(const Attribute& elements, DType type, Range data);
  Tensor readScales(const Type& type);
  Tensor readList(Scanner& scanner, DType type, const Shape& shape, size_t length);
  Tensor readHex(Range digits, DType type, const Shape& shape, bool may_be_packed);
  Tensor splat(const Tensor& element, const Shape& shape);

  Source& source_;
  const Program& program_;
  /// By where their text starts.
  std::unordered_map<size_t, Tensor> known_;
  int64_t splat_bytes_ = 0;
};

}  // namespace assay::mlir

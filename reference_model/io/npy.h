// NumPy's .npy format.
#pragma once

#include <optional>
#include <string>

#include "io/file.h"
#include "tosa_assay/tensor.h"

namespace assay {

/// An array as its file describes it, before it is given a TOSA type.
struct NpyArray {
  /// NumPy's letter: b (boolean), i, u, f or V (raw bytes).
  char kind = 0;
  size_t item_size = 0;
  Shape shape;
  /// The elements, made little-endian and row-major, and aligned to their size.
  SharedBytes data;

  /// Where the elements start in the file, and how they are ordered there.
  size_t data_offset = 0;
  bool fortran_order = false;
  bool big_endian = false;

  /// NumPy's name of the type, such as "int8".
  std::string typeName() const;
};

/// These three throw a CannotRun that gives the cause, but not the file: see withFileName.
NpyArray parseNpy(const SharedBytes& file);
/// The array's elements as a tensor of its own shape. Integers of another width are accepted if
/// every value fits; those of the same width are bit patterns, as they are for Bf16 and fp8.
Tensor toTensor(const NpyArray& array, DType type);
/// As above, for a tensor of known shape. The array may be flat, or differ by dimensions of 1.
/// Fp6 and fp4 may come one to a byte, or packed as Arm's tools have them.
Tensor toTensor(const NpyArray& array, DType type, const Shape& shape);

/// The shape of the bytes that fp6 or fp4 is packed into, if each row fills whole bytes.
std::optional<Shape> packedShapeOf(DType type, Shape shape);

/// The scales of a block-scaled tensor "x" go by the name "x_scale". readNpy() and addNpy() keep
/// those of x.npy in x_scale.npy.
inline constexpr std::string_view kScaleSuffix = "_scale";
Path scaleFileOf(const Path& values);

/// With a `storage` of Fp64, an array of fp64 is taken too, and keeps its precision.
Tensor readNpy(const Path& path, DType type, const Shape& shape, DType storage = DType::Unknown);

/// Such as "<i4": the one that Arm's tools expect.
std::string npyTypeMark(DType storage);
/// What precedes the data in a .npy file, given the text between the shape's parentheses.
std::string npyHeader(std::string_view type_mark, std::string_view dimensions);
/// What precedes the tensor's bytes in a .npy file, with the type marks that Arm's tools expect.
std::string npyHeader(const Tensor& tensor);
/// Packs fp6 and fp4, if their rows fill whole bytes.
void addNpy(OutputFiles& files, const Path& path, const Tensor& tensor);

}  // namespace assay

// The inner loops that each instruction set supplies. They know nothing of tensors or graphs.
//
// This header is also compiled under each set's own flags, so it must hold no inline function: the
// linker could pick that copy for a processor that lacks the set.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tosa_assay/dtype.h"

namespace assay::fast {

/// The size of the widest vector of any set.
inline constexpr int64_t kMaxVectorBytes = 64;

/// A matrix on its way from one place to another. Strides count bytes.
struct Copy {
  const std::byte* from;
  int64_t from_stride;
  std::byte* to;
  int64_t to_stride;
  int64_t rows;
  int64_t columns;
};

/// Converts the elements. `offset` is subtracted from those of 8 bits, with wrap-around.
using ConvertKernel = void (*)(const Copy&, int32_t offset);
/// `rows` and `columns` describe the source.
using TransposeKernel = void (*)(const Copy&);

struct Bounds {
  double low;
  double high;
  /// What a NaN becomes.
  double nan;
};
using ClampKernel = void (*)(const Copy&, const Bounds&);

/// What one lane of a dot product takes in one step. Fp32Blocks sums each kBlockSize steps on
/// their own, and then those sums.
enum class GemmForm : uint8_t { Int8Quads, Int16Pairs, Fp32, Fp32Blocks, Fp64 };

/// The arguments of the GEMM microkernel: the dot products of rows with the columns of a packed
/// panel. Each lane sums one of them from first to last.
struct GemmArgs {
  const std::byte* const* rows;
  int64_t row_count;
  /// A row is read in segments of equal length, which start at these byte offsets.
  const int64_t* segments;
  int64_t segment_count;
  int64_t segment_steps;
  /// `vectors` vectors for each step.
  const std::byte* panel;
  int64_t vectors;
  /// Added last.
  const std::byte* bias;
  std::byte* sums;
  int64_t sums_stride;
};
using GemmKernel = void (*)(const GemmArgs&);

/// Winograd tiles of vectors, side by side for `bytes`, that become planes `to_step` bytes apart.
struct WinogradTiles {
  const std::byte* from;
  int64_t row_step;
  int64_t column_step;
  std::byte* to;
  int64_t to_step;
  int64_t bytes;
};

enum class Reduction : uint8_t {
  WeightedSum,
  Bilinear,  ///< `weights` has a double for each row, and then one for each column.
  Sum,
  CheckedSum,
  Product,
  Max,
  Min,
  MaxIgnoringNan,
  MinIgnoringNan,
};

/// Reduces a rectangle of taps in row-major order, for each channel of a run of pixels. Whole
/// vectors are read and written, also past the last channel. Steps and strides count bytes.
struct WindowArgs {
  const std::byte* input;
  int64_t pixels;
  int64_t channels;
  int64_t rows;
  int64_t columns;
  int64_t pixel_step;
  int64_t row_step;
  int64_t column_step;
  double initial;
  std::byte* results;
  int64_t results_stride;
  // For WeightedSum, in the type of the results. Integer weights fill the low half of a lane.
  int32_t zero_point;
  const std::byte* weights;
  int64_t weight_row_step;
  int64_t weight_column_step;
  const std::byte* bias;
};
/// Returns false if a CheckedSum may have overflowed.
using ReduceKernel = bool (*)(const WindowArgs&);

enum class LaneOp : uint8_t {
  // For every type of lane. Comparisons give, and Select takes first, Int32 lanes of 0 or 1.
  Spread,  ///< Fills each row with its first element.
  Add,
  Subtract,
  Multiply,
  Maximum,
  Minimum,
  Clamp,
  Equal,
  Greater,
  GreaterEqual,
  Select,
  // For Int32 lanes. Arithmetic wraps around unless it is checked.
  CheckedAdd,
  CheckedSubtract,
  CheckBounds,
  MultiplyAdd,
  And,
  Or,
  Xor,
  ShiftLeft,
  ShiftRightLogical,
  ShiftRight,
  ShiftRightRounding,
  Lookup,
  Scale,
  ScaleDown,  ///< Scale, for single rounding, shifts above 32 and no input zero point.
  ToFp32,
  ToFp64,
  // For float lanes.
  MaximumIgnoringNan,
  MinimumIgnoringNan,
  Divide,
  Abs,
  Negate,
  Ceil,
  Floor,
  Sqrt,
  Exp,
  Log,
  Sin,
  Cos,
  Tanh,
  Erf,
  ToInt32,  ///< Rounds to nearest and clamps. Fails on a NaN.
  RoundToFp16,
  RoundToBf16,
  ToOddFp32,   ///< Rounds so that rounding again, to a narrower type, is as good as rounding once.
  ScaleInt48,  ///< Scale, for integers that are held in Fp64 lanes.
};

/// The constants of a LaneOp.
struct LaneConstants {
  Bounds bounds;
  /// Lookup's table, or a scale's multipliers. It and `shifts` are padded to whole vectors.
  const int32_t* table;
  int32_t index_mask;
  const int32_t* shifts;
  bool per_column;
  bool double_round;
  int32_t input_zero_point;
  int32_t output_zero_point;
};

/// An operand is a whole tile (mask -1), or one vector that stands for all of them (mask 0).
struct LaneOperand {
  const std::byte* data;
  int64_t mask;
};

/// One operation on tiles whose rows are `stride` elements apart, a whole number of Int32 vectors.
/// What lies between `columns` and `stride` is computed too, but never checked.
struct Lanes {
  std::byte* result;
  LaneOperand operands[3];
  int64_t rows;
  int64_t columns;
  int64_t stride;
  int64_t first_column;
  const LaneConstants* constants;
};
/// Returns false if a check failed.
using LaneKernel = bool (*)(const Lanes&);

/// Each function gives null for what it lacks. Lanes are Int32, Fp32 or Fp64.
struct Kernels {
  const char* name;
  int64_t vector_bytes;
  /// The largest tile of the GEMM microkernel that fits the registers: mr rows by so many vectors.
  int64_t mr;
  int64_t nr_vectors;
  /// What must be added to the elements of rows in the form Int8Quads.
  int32_t quad_offset;

  ConvertKernel (*convert)(DType from, DType to);
  ClampKernel (*clamp)(DType lane);
  TransposeKernel (*transpose)(size_t element_size);
  GemmKernel (*gemm)(GemmForm);
  /// Integer inputs give Int32 results, and floats their own type.
  ReduceKernel (*reduce)(Reduction, DType input);
  LaneKernel (*lanes)(LaneOp, DType lane);

  /// Winograd's transforms. The last gives the two outputs of one line of a tile.
  void (*transform_inputs)(const WinogradTiles&);
  void (*transform_weights)(const WinogradTiles&);
  void (*transform_sums)(const WinogradTiles&, bool is_lower_line, const std::byte* bias);
};

extern const Kernels kAvx2Kernels;
extern const Kernels kAvx512Kernels;
extern const Kernels kNeonKernels;

}  // namespace assay::fast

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

/// The constants of a LaneOp.
struct LaneConstants {
  Bounds bounds;
  /// A lookup's table, or a scale's multipliers. It and `shifts` are padded to whole vectors.
  const int32_t* table;
  int32_t index_mask;
  const int32_t* shifts;
  bool per_column;
  bool double_round;
  /// Whether a scale rounds once, has no input zero point, and shifts by more than 32 bits, but by
  /// so few that the output zero point can be added first. Such a scale cannot fail.
  bool is_simple;
  int32_t input_zero_point;
  int32_t output_zero_point;
};

/// Where the rows of a tile go.
struct Target {
  std::byte* data;
  int64_t stride;
  int64_t columns;
  /// Without these, the lanes are stored as they are, in whole vectors. With them, Int32 lanes are
  /// requantised to int8 and floats are clamped, and nothing is written past the columns.
  const LaneConstants* constants = nullptr;
  /// The channel of the first column.
  int64_t first_column = 0;
};
/// Stores rows of whole vectors. This and all that takes a Target returns false if a check failed.
using StoreKernel = bool (*)(const std::byte* from, int64_t stride, int64_t rows, const Target&);

/// What one lane of a dot product takes in one step. Fp32Blocks sums each kBlockSize steps on
/// their own, and then those sums. Bf16Pairs widens two elements to fp32 and takes them in turn.
/// Fp16 has fp32 lanes, and rounds each product and each sum to fp16.
enum class GemmForm : uint8_t { Int8Quads, Int16Pairs, Bf16Pairs, Fp16, Fp32, Fp32Blocks, Fp64 };

/// Memory that is needed next. A kernel fetches some while it computes, and takes that off.
struct Upcoming {
  const std::byte* data = nullptr;
  int64_t size = 0;
};

/// The arguments of the GEMM microkernel: the dot products of rows with the columns of a packed
/// panel. Each lane sums one of them from first to last.
struct GemmArgs {
  const std::byte* const* rows;
  int64_t row_count;
  /// A row is read in segments of equal length, which start at these byte offsets.
  const int64_t* segments;
  int64_t segment_count;
  int64_t segment_steps;
  /// For each step, as many vectors as the target's columns take.
  const std::byte* panel;
  /// Added last.
  const std::byte* bias;
  Target target;
};
using GemmKernel = bool (*)(const GemmArgs&, Upcoming&);

/// Runs of lanes, each of which takes one element from each of as many sources as it holds. The
/// sources have int8 elements, or for Bf16Pairs bf16. Whole vectors are read and written.
struct Interleaving {
  const std::byte* sources[4];
  /// The sources from this one on may be left out. Their elements are then any value.
  int64_t source_count;
  int64_t source_stride;
  std::byte* to;
  int64_t to_stride;
  int64_t runs;
  int64_t lanes;
  /// As for a ConvertKernel.
  int32_t offset;
};
using InterleaveKernel = void (*)(const Interleaving&);

/// For a run of pixels, the dot product of each channel's own taps and weights, in an integer form.
struct DepthwiseArgs {
  const std::byte* input;
  int64_t pixels;
  int64_t pixel_step;
  /// For each step, the byte offset of its lanes from the pixel's.
  const int64_t* steps;
  int64_t step_count;
  const std::byte* weights;
  int64_t weight_step;
  const std::byte* bias;
  Target target;
};
using DepthwiseKernel = bool (*)(const DepthwiseArgs&);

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
  /// As the sums above, for Fp32 lanes. Each product and each sum is rounded to fp16.
  Fp16WeightedSum,
  Fp16Sum,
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
  // For WeightedSum, which takes floats.
  const std::byte* weights;
  int64_t weight_row_step;
  int64_t weight_column_step;
  const std::byte* bias;
};
/// Returns false if a CheckedSum may have overflowed.
using ReduceKernel = bool (*)(const WindowArgs&);

enum class LaneOp : uint8_t {
  // For every type of lane. Comparisons give, and Select takes first, Int32 lanes of 0 or 1.
  Spread,  ///< Fills each row with one of the elements that lie side by side at the tile's start.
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
  LookupInt8,  ///< Lookup, in a table of 256 bytes.
  Scale,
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
  Sigmoid,
  Power,  ///< For Fp64 lanes. Fails on operands that a REQUIRE forbids, and on an infinite result.
  ToInt32,  ///< Rounds to nearest and clamps. Fails on a NaN.
  RoundToFp16,
  RoundToBf16,
  ToOddFp32,   ///< Rounds so that rounding again, to a narrower type, is as good as rounding once.
  ScaleInt48,  ///< Scale, for integers that are held in Fp64 lanes.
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
  StoreKernel (*store)(DType lane);
  TransposeKernel (*transpose)(size_t element_size);
  GemmKernel (*gemm)(GemmForm);
  InterleaveKernel (*interleave)(GemmForm);
  DepthwiseKernel (*depthwise)(GemmForm);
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

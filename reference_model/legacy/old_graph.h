// A graph of TOSA 0.22, 0.23 or 0.80 as its file has it. schema/tosa-0.*.fbs describe those files.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace assay {

/// 0.22 and 0.23, which differ in little.
inline bool isVersion023(const Version& version) {
  return version.major == 0 && version.minor <= 23;
}

/// Numbered as in the files.
enum class OldType : uint8_t {
  Unknown,
  Bool,
  UInt8,
  Int4,
  Int8,
  Int16,
  Int32,
  Int48,
  Fp32,
  // Not in 2021.
  UInt16,
  Fp16,
  Bf16,
  ShapeValue,
};

/// The kind of an attribute table, numbered as in the files.
enum class OldTag : uint8_t {
  None,
  Pool,
  Conv,
  TransposeConv,
  Pad,
  Axis,
  Reshape,
  Slice,
  Tile,
  Resize,
  Clamp,
  Rescale,
  Mul,
  ArithmeticRightShift,
  CondIf,
  WhileLoop,
  Transpose,
  Table,
  // Not in 2021.
  MatMul,
  FullyConnected,
  Negate,
  Custom,
  Fft,
  Rfft,
  // Only in 0.22, whose binary files give it the number of Pad.
  ReluN = 100,
};

/// The kind of the second table that operators had in 2021, for their zero points.
enum class OldQuantTag : uint8_t { None, Unary, Conv, MatMul, Pad };

/// The numbers of those operators that matter before their definition is looked up.
namespace old_op {
inline constexpr uint32_t kFullyConnected = 6;
inline constexpr uint32_t kReluN = 11;
inline constexpr uint32_t kIntdiv = 19;
inline constexpr uint32_t kTable = 30;
inline constexpr uint32_t kPad = 53;
inline constexpr uint32_t kTranspose = 58;
inline constexpr uint32_t kConst = 64;
inline constexpr uint32_t kCondIf = 67;
inline constexpr uint32_t kWhileLoop = 68;
}  // namespace old_op

/// What has no place in today's Attributes, most of it because it has become an operand.
struct OldAttributes {
  int64_t input_zp = 0;
  /// That of the weights, of MATMUL's B, or else of the output.
  int64_t other_zp = 0;

  /// TRANSPOSE_CONV2D's output_shape, RESHAPE's new_shape, SLICE's size, RESIZE's output_size.
  std::vector<int64_t> size;
  /// SLICE's start, RESIZE's offset.
  std::vector<int64_t> offset;
  /// TILE's multiples, TABLE's table, RESCALE's multiplier, RESIZE's scale.
  std::vector<int64_t> values;
  std::vector<int64_t> shifts;
  std::vector<int64_t> border;
  std::vector<double> stride_fp;
  std::vector<double> offset_fp;
  int64_t shift = 0;
  bool double_round = false;

  /// A number that is stored once for integer tensors and once for floats.
  struct Number {
    int64_t integer = 0;
    double real = 0;
    double valueFor(DType type) const {
      return isFloat(type) ? real : static_cast<double>(integer);
    }
  };
  Number min;
  Number max;
  Number pad_const;
};

struct OldNode {
  uint32_t op = 0;
  OldTag tag = OldTag::None;
  OldQuantTag quant_tag = OldQuantTag::None;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  /// Those that still exist.
  Attributes attributes;
  OldAttributes old;

  // Only MLIR has these.
  /// Set for an operator that already has today's form, and so needs no upgrade.
  std::optional<Node> current;
  std::string location;
  std::shared_ptr<const SourceLine> source;
};

/// Its tensors have today's types, and each has an origin.
struct OldBlock {
  std::string name;
  std::vector<TensorDecl> tensors;
  std::vector<OldNode> nodes;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

struct OldGraph {
  Version version;
  /// As in a Graph: the entry block comes first, and control flow calls the others by name.
  std::vector<OldBlock> blocks;
};

}  // namespace assay

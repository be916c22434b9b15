#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "tosa_assay/dtype.h"

namespace assay {

// Numbered as in a .tosa file. Unknown also stands for any number that means nothing.
enum class NanMode : uint8_t { Unknown, Propagate, Ignore };
enum class ResizeMode : uint8_t { Unknown, Nearest, Bilinear };
enum class RoundingMode : uint8_t { Unknown, SingleRound, InexactRound, DoubleRound };

std::string_view nameOf(NanMode mode);
std::string_view nameOf(ResizeMode mode);
std::string_view nameOf(RoundingMode mode);

/// The attributes of all operators, under the specification's names. Each operator uses its own.
struct Attributes {
  /// The file has no attribute table for the node, or that of another operator.
  bool missing = false;

  int64_t axis = 0;
  NanMode nan_mode = NanMode::Propagate;

  /// Windows list their axes from the outermost. `pad` has a pair (before, after) for each, and is
  /// also TRANSPOSE_CONV2D's out_pad.
  std::vector<int64_t> kernel;
  std::vector<int64_t> stride;
  std::vector<int64_t> pad;
  std::vector<int64_t> dilation;
  DType acc_type = DType::Unknown;
  bool local_bound = false;
  bool inverse = false;

  /// CLAMP's bounds. A double holds every value of every type that CLAMP takes.
  double min_val = 0;
  double max_val = 0;
  bool round = false;
  std::vector<int64_t> perms;
  ResizeMode mode = ResizeMode::Unknown;

  bool scale32 = false;
  RoundingMode rounding_mode = RoundingMode::SingleRound;
  bool per_channel = false;
  bool input_unsigned = false;
  bool output_unsigned = false;

  /// How many values share a scale.
  int64_t block_size = 0;
  bool allow_broadcast = false;

  /// COND_IF's then and else blocks, or WHILE_LOOP's condition and body.
  std::vector<std::string> blocks;

  std::string operator_name;
  std::string domain_name;
  std::string implementation_attrs;

  /// No attribute of the specification, which lets MATMUL and RESIZE keep more precision than their
  /// pseudocode has. They do, unless this asks for its rounding after every step, as old files do.
  bool rounds_each_step = false;
};

/// The alternative is the attribute's type: attributeOf({}, name) tells it.
using AttributeValue = std::variant<bool, int64_t, double, std::vector<int64_t>, std::string, DType,
                                    NanMode, ResizeMode, RoundingMode>;

/// These take a name that attributeNames() gives for some operator.
AttributeValue attributeOf(const Attributes& attributes, std::string_view name);
/// The value must be of the attribute's type.
void setAttribute(Attributes& attributes, std::string_view name, AttributeValue value);

/// Such as "true", "[1, 2]" or "PROPAGATE". A string is given as it is.
std::string formatAttribute(const AttributeValue& value);
/// Sets an attribute from what formatAttribute() gives. Names may be in any letter case, a flag may
/// be 0 or 1, and a list needs no brackets. Returns false if the text is no value of its type.
bool parseAttribute(Attributes& attributes, std::string_view name, std::string_view text);

}  // namespace assay

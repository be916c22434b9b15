// The vocabulary of causes: the ways in which a device's operator can differ from the
// specification's. An edit is plain data, so that it can be searched for, saved and applied again.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bounds/envelope.h"
#include "cause/formula.h"
#include "ops/op_def.h"

namespace assay {

/// The target of an edit is an operand, by the specification's name, or one of these.
namespace target {
inline constexpr const char* kResult = "result";
/// The sum of each `terms` neighbouring products, and the same before zero points are taken off.
inline constexpr const char* kProducts = "products";
inline constexpr const char* kRawProducts = "raw_products";
/// The running sum, after each `terms` products.
inline constexpr const char* kAccumulator = "accumulator";
/// The finished sum, before the bias.
inline constexpr const char* kSum = "sum";
/// What an average divides by.
inline constexpr const char* kCount = "count";
/// The rounded value, before the output's zero point is added.
inline constexpr const char* kScaled = "scaled";
/// The value with that zero point, before it is clipped.
inline constexpr const char* kUnclipped = "unclipped";
}  // namespace target

struct Edit {
  enum class Kind : uint8_t {
    /// The attribute `target` is `text`.
    Attribute,
    /// The operator is the one that `text` names.
    Operator,
    /// Each tap of a window reads the position that the formula gives.
    Window,
    /// Each element of the target is the one at the index that the formula gives.
    Read,
    /// Each element of the result is written to the index that the formula gives.
    Store,
    /// Each value of the target becomes what the formula gives. With no formula it is X.
    Value,
    /// The same, for the bits that store the value.
    Bits,
    /// Each sum starts from the one at the index that the formula gives, and not from zero.
    Carry,
  };

  Kind kind = Kind::Value;
  std::string target;
  Formula formula;
  std::string text;
  /// The elements of the result that the edit applies to. With no formula, all.
  Formula where;

  /// Read, Store and Window: what a place holds that has no element.
  std::optional<double> fill;
  /// Read: the operand or the tensor of the graph that is read in place of the target.
  std::string from_operand;
  std::string from_tensor;
  /// The value of `from_tensor` in the run at hand.
  Envelope source;
  /// Store: of two elements with one address, that for which this is larger stays.
  Formula order;
  /// Window: the axis of the input, or 0 for all spatial axes.
  int64_t axis = 0;
  /// Window: positions past the edge of a row lie in the next row, as in memory.
  bool is_unchecked = false;
  /// The products of a group. For Carry, the earlier sums that are added, or 0 for all.
  int64_t terms = 0;

  /// Whether it changes the result after the operator has made it.
  bool followsOperator() const { return target == target::kResult || kind == Kind::Carry; }
  /// Whether it changes a step of the operator's own arithmetic.
  bool changesStep() const;
};
using Edits = std::vector<Edit>;

Edit attributeEdit(std::string name, std::string text);
Edit operatorEdit(Op op);
Edit windowEdit(int64_t axis, std::string position);
Edit readEdit(std::string target, std::string index);
/// The target is another operand, or another tensor of the graph, element for element.
Edit operandEdit(std::string target, std::string operand);
Edit tensorEdit(std::string target, std::string tensor, Envelope value);
Edit valueEdit(std::string target, std::string formula);
Edit bitsEdit(std::string target, std::string formula);

/// The specification's name of an operand, with a number if it is one of a list.
std::string operandName(const OpDef& def, size_t index);
std::optional<size_t> operandNamed(const OpDef& def, std::string_view name);
/// Why the edit means nothing for that operator. Empty if it can be applied.
std::string whyInapplicable(const Edit& edit, const OpDef& def);

/// Thrown if edits leave a node that cannot be evaluated, as when they put it in error.
struct BadEdit {
  std::string reason;
};

}  // namespace assay

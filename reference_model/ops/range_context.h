// What an operator's transfer function works with: it is to ranges what OpContext is to values.
#pragma once

#include <cmath>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "ops/op_context.h"
#include "ops/op_def.h"
#include "ops/range_arithmetic.h"
#include "ops/range_tensor.h"

namespace assay {

/// How much time and memory one node may spend on tight ranges. No setting affects soundness.
struct Precision {
  int64_t max_cells = 1 << 14;
  /// The most terms that are added up to give each element of a sum its own range.
  int64_t max_terms = 1 << 18;
  /// The most cases of a CaseTable. With 0, tensors are not divided into cases.
  int64_t max_cases = 0;
};

/// A value of one element that may break a REQUIRE. The search for a failing input aims at it.
struct Goal {
  /// Coordinates in the checked tensor, with kAnywhere along an axis where any will do.
  Shape element;
  /// An infinity stands for "as far as possible that way", and NaN for no one value.
  double target;
  /// How far the range passes the limit, as a share of what is allowed.
  double excess;
};
inline constexpr int64_t kAnywhere = -1;

/// As an operand's position: the checked quantity rises and falls with the node's first result.
inline constexpr int kResult = -1;

/// What the ranges say about one REQUIRE of a node.
struct RequireFinding {
  const Rule* rule;
  bool holds = false;
  /// False if the rule has no bearing on this node, such as an overflow on floats.
  bool applies = true;
  /// The checked quantity and its limit, where it comes closest to failing. Both are empty if
  /// there is no such quantity.
  Range reached;
  Range allowed;
  /// As that of a Goal, and negative where there is room to spare.
  double excess = 0;
  /// The tensor that the goals refer to.
  int operand = kResult;
  /// The most promising first.
  std::vector<Goal> goals;

  /// Makes this describe the evaluations of both.
  void absorb(const RequireFinding& other);
};

/// The values that an integer accumulator holds on the way to any result, and at the end.
struct AccumulatorRange {
  DType type;
  Range reached;
};

/// No rule of the specification: it is judged only if a narrower accumulator is asked about.
inline constexpr Rule kAccumulatorBitsRule{"accumulator-bits", CheckKind::Require,
                                           "the sum {sum} does not fit {bits} bits"};

/// The transfer of one node that passed its checks.
///
/// Results must hold the values of every legal device, and also the values with which the model
/// goes on after a failed REQUIRE. So a REQUIRE that holds does so whatever fails before it.
class RangeContext {
 public:
  struct Settings {
    Precision precision;
    /// The width to judge kAccumulatorBitsRule by, or 0.
    int accumulator_bits = 0;
    /// What the graph's structure says about the first operand less the second, if anything. For
    /// floats it bounds the difference's ordinal.
    std::optional<Range> difference;
  };

  RangeContext(const Node& node, std::span<const RangeTensor* const> inputs,
               std::span<const TensorDecl* const> declared_outputs, KernelEnvironment& environment,
               const Settings& settings);

  /// Runs the operator's transfer function. A result that it does not set can be anything, and a
  /// REQUIRE that it does not judge does not hold.
  void run();
  std::vector<RangeTensor>& outputs() { return outputs_; }
  const std::vector<RequireFinding>& findings() const { return findings_; }
  const std::optional<AccumulatorRange>& accumulator() const { return accumulator_; }
  /// The number of ranges that were computed, as a measure of time.
  int64_t work() const { return work_; }

  // The rest is for transfer functions.

  Op op() const { return node_.op; }
  const Node& node() const { return node_; }
  const OpDef& def() const { return def_; }
  const Attributes& attributes() const { return node_.attributes; }
  bool ignoresNan() const { return node_.attributes.nan_mode == NanMode::Ignore; }
  const Precision& precision() const { return settings_.precision; }
  KernelEnvironment& environment() { return environment_; }

  size_t inputCount() const { return inputs_.size(); }
  /// An operand, with cells.
  const RangeTensor& input(size_t index);
  /// The same as it was given: a large known one has only its value.
  const RangeTensor& rawInput(size_t index) const { return *inputs_[index]; }
  DType inputType(size_t index = 0) const { return inputs_[index]->type; }
  const Shape& inputShape(size_t index = 0) const { return inputs_[index]->shape; }
  bool hasFloatInput() const { return isFloat(inputType()); }
  /// For each operand its value if that is known, and otherwise only its type and shape.
  std::vector<Tensor> knownInputs() const;
  bool areSizesKnown() const;

  /// A range of the first operand less the second, narrowed by what the graph's structure says.
  Range asDifference(const Range& range) const;
  bool hasEqualOperands() const { return settings_.difference == Range::integer(0); }

  size_t outputCount() const { return outputs_.size(); }
  const TensorDecl& declaredOutput(size_t index = 0) const { return *declared_outputs_[index]; }
  DType outputType() const { return declaredOutput().type; }
  /// The node's accuracy rule, for an operator whose rule does not depend on values.
  Accuracy accuracy() const;

  void setOutput(size_t index, RangeTensor value);
  void setCells(Shape grid, std::vector<Range> cells, size_t index = 0);

  /// Makes the result from a function of the ranges of the first operands, which are broadcast.
  /// They are never empty, and a subnormal float in one may have been flushed.
  using ElementFunction = std::function<Range(std::span<const Range>)>;
  void mapElements(size_t operand_count, const ElementFunction& function);
  /// The elements of the first operand along the node's axis.
  struct Row {
    /// Each stands for `times` elements. They are flushed, as those of mapElements() are.
    std::vector<Range> cells;
    int64_t times;
    /// A range in which at least one of them lies.
    std::optional<Range> member;

    int64_t length() const { return std::ssize(cells) * times; }
    Range hull() const;
  };
  /// Makes the result of a reduction from a function of each row.
  void mapRows(const std::function<Range(const Row&)>& function);
  /// For an operator that copies elements to places that its attributes and shapes decide.
  void moveElements();
  /// If every operand is known, takes the results and the REQUIREs from the plain kernel.
  void evaluateKnown();

  /// Says which cell the following REQUIREs are about. `grid` must outlive them.
  void setCell(const Shape& grid, int64_t cell) {
    grid_ = &grid;
    cell_ = cell;
  }
  /// A REQUIRE that a quantity lies in `allowed`. Returns whether it does. The quantity rises with
  /// that operand, unless a `target` is given: a value of the operand at which it may fail.
  bool require(const Rule& rule, const Range& reached, const Range& allowed, int operand = kResult,
               std::optional<double> target = {});
  /// A REQUIRE that is about no one quantity.
  void require(const Rule& rule, bool holds);
  /// A REQUIRE that this node cannot fail, or that validation has judged already.
  void exempt(const Rule& rule);
  /// Notes values that the node's integer accumulator holds.
  void accumulate(DType type, const Range& reached);

 private:
  class ElementMapper;

  RequireFinding* findingOf(const Rule& rule);
  void addGoal(RequireFinding& finding, double target, double excess) const;
  bool givesKnownResults() const;

  const Node& node_;
  const OpDef& def_;
  std::span<const RangeTensor* const> inputs_;
  std::span<const TensorDecl* const> declared_outputs_;
  KernelEnvironment& environment_;
  Settings settings_;

  std::vector<std::optional<RangeTensor>> inputs_with_cells_;
  std::vector<RangeTensor> outputs_;
  std::vector<RequireFinding> findings_;
  std::optional<AccumulatorRange> accumulator_;
  const Shape* grid_ = nullptr;
  int64_t cell_ = 0;
  int64_t work_ = 0;
  bool is_evaluated_ = false;
};

inline OpDef withTransfer(OpDef def, void (*transfer)(RangeContext&)) {
  def.transfer = transfer;
  return def;
}

/// The transfer function of an operator for which RangeContext::moveElements() says all.
void transferMovedElements(RangeContext& context);

/// Runs the kernel of such an operator on numbers in place of its data, which shows where each
/// element goes. `inputs` has an Int32 tensor for each operand that is no shape.
std::vector<Tensor> moveNumbers(const Node& node, std::span<const Tensor> inputs,
                                std::span<const TensorDecl* const> outputs,
                                KernelEnvironment& environment);

}  // namespace assay

// The integer operators that sum or scale, as steps that an edit can change one at a time. With no
// edit they give what the model's kernels give. Their operands may be of any integer type.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "cause/edit.h"
#include "cause/operation.h"
#include "core/arithmetic.h"

namespace assay {

/// The arithmetic that an operator has.
enum class Unit : uint8_t {
  Other,
  Products,
  Average,
  Sum,
  Scale,
  Multiply,
  ShiftRight,
  Negate,
  Cast
};

Unit unitOf(const OpDef& def);
/// Whether the operation has one of those units, and integer operands.
bool hasDatapath(const Operation& operation);

/// Some terms of one sum: `count` elements of the input, each with a weight if there are weights.
struct TermRun {
  int64_t input;
  int64_t weight;
  int64_t count;
  int64_t input_step = 1;
  int64_t weight_step = 1;
};

/// The terms of each sum of a convolution, matrix product, pool or reduction. Padding is skipped.
class Terms {
 public:
  explicit Terms(const Operation& operation);

  /// For an element of the operator's whole output. The next call overwrites them.
  std::span<const TermRun> of(int64_t index);

 private:
  void addMatrixRun(int64_t index);

  const Operation& operation_;
  const OpDef& def_;
  Window::Axes axes_;
  std::vector<TermRun> runs_;
};

/// The axis of the weights that runs along the input's channels.
size_t summedWeightAxis(const Operation& operation);

/// How one element is made: unscaled * multiplier / 2^shift gives `scaled`.
struct ElementSteps {
  /// The sum, or the input less its zero point.
  int64_t unscaled = 0;
  Scale scale{1, 0};
  /// What an average divides by; otherwise 0.
  int64_t count = 0;
  int64_t scaled = 0;
  /// With the output's zero point, or the bias.
  int64_t unclipped = 0;
  /// What the operator clips to.
  IntegerRange range = signedRange(64);

  int64_t result() const { return range.clip(unclipped); }
  /// Whether the value before rounding lies halfway between two whole numbers.
  bool isTie() const;
};

/// What a datapath does otherwise than the specification.
struct DatapathEdits {
  std::vector<const Edit*> edits;
  /// For an average whose padding was made part of its input: the count of each output pixel.
  std::vector<int64_t> counts;
  double uncertainty = 0;
};

/// Visits each element of the operator's whole output, in row-major order. Needs hasDatapath().
void runDatapath(const Operation& operation, const std::function<void(const ElementSteps&)>& visit,
                 const DatapathEdits& edits = {});

/// The legal results of an operation whose steps are edited, or whose operands are too wide for
/// their types. It may also be an average of floats.
Envelope evaluateEdited(const Operation& operation, const DatapathEdits& edits, Detail detail);

}  // namespace assay

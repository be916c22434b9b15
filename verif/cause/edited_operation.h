// Evaluating an operator under edits, for any part of its result.
#pragma once

#include <span>

#include "cause/operation.h"
#include "cause/view.h"

namespace assay {

struct EvaluationOptions {
  Detail detail = Detail::Intervals;
  /// If set, these stand in for the operation's own operands.
  std::span<const View> operands;
  /// If set, the cost of what is evaluated is added to it, in the unit of Operation::cost().
  int64_t* work = nullptr;
};

/// What a device with these edits may give for a box of the result. Throws a BadEdit.
Envelope evaluateWith(const Operation& whole, std::span<const Edit> edits, const Box& box,
                      const EvaluationOptions& options = {});
inline Envelope evaluateWith(const Operation& whole, std::span<const Edit> edits) {
  return evaluateWith(whole, edits, Box::whole(whole.shape()));
}

/// The plain operation that such a device does to make one element. There is none if an edit
/// changes a step of the arithmetic or the result.
std::optional<Operation> editedOperation(const Operation& whole, std::span<const Edit> edits,
                                         const Box& element);

}  // namespace assay

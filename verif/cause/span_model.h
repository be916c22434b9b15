// The operators of a span as stages, and what the span gives if faults strike some of them.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "cause/edited_operation.h"
#include "cause/fault.h"
#include "diff/span.h"

namespace assay {

/// One tensor that a span makes.
struct Stage {
  /// kNone if the span has no nodes, and only stores its result.
  NodeId node = kNone;
  TensorId tensor = kNone;
  Operation operation;
  /// For each operand: the position of the stage that makes it, or kNone.
  std::vector<int> sources;
  /// What the device is already taken to do here: errata, and faults that were assumed.
  Edits edits;
  /// The result under those edits.
  Envelope value;
  /// For an operator that only moves elements: where each comes from, counted through its operands.
  Tensor moves;
};

/// The inner tensors of a span that are held at once, unless there is a limit on memory.
inline constexpr int64_t kMaxStageBytes = int64_t{64} << 20;

class SpanModel {
 public:
  /// It holds the last stages of the span, as many as fit in `max_bytes`. The span must outlive it.
  SpanModel(const Span& span, Detail detail, int64_t max_bytes = kMaxStageBytes);

  /// In the order of evaluation. The last makes the span's result.
  const std::vector<Stage>& stages() const { return stages_; }
  size_t last() const { return stages_.size() - 1; }
  bool hasAllStages() const { return has_all_stages_; }

  /// A box of the span's result with one more fault. Only what the box depends on is evaluated, so
  /// a single element mostly costs very little. Nothing if the fault leaves a node in error.
  std::optional<Envelope> predict(const Fault& fault, const Box& box, Detail detail);
  std::optional<Envelope> predict(const Fault& fault) {
    return predict(fault, Box::whole(stages_.back().operation.shape()), detail_);
  }
  /// The model of a device that has this fault too, for which predict() must give a result.
  SpanModel assuming(const Fault& fault) const;

  /// For each element of the span's result, the one element of a stage that it depends on, or -1.
  /// Empty if a sum or a window lies between the two.
  std::vector<int64_t> trace(size_t stage) const;

  /// The cost of all predictions so far, in the unit of Operation::cost().
  int64_t work = 0;

 private:
  void evaluateStage(Stage& stage) const;

  std::vector<Stage> stages_;
  Detail detail_;
  bool has_all_stages_ = true;
};

}  // namespace assay

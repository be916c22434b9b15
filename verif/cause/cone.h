// Following a fault through the rest of a fused span, for a part of the span's result.
#pragma once

#include <optional>
#include <vector>

#include "cause/fault_model.h"

namespace assay {

/// One tensor that a span makes.
struct Stage {
  /// -1 if the span has no nodes, and only stores its result.
  NodeId node = kNone;
  TensorId tensor = kNone;
  Operation operation;
  /// For each operand: the position of the stage that makes it, or kNone.
  std::vector<int> sources;
};

/// In the order of evaluation. The last makes the span's result.
std::vector<Stage> stagesOf(const Span& span);

/// The parts of all stages that a box of the last one depends on. For a single element that is
/// mostly very little, so a fault can be refuted at next to no cost.
class Cone {
 public:
  /// The stages must outlive this.
  Cone(std::span<const Stage> stages, const Box& box);

  /// The box, if a fault strikes a stage. Adds the cost of what it evaluates to `work`.
  Envelope resultWith(size_t stage, const Fault& fault, int64_t& work);

 private:
  /// The stage, cropped to its plan.
  const Operation& part(size_t stage);

  std::span<const Stage> stages_;
  /// None for a stage that the box does not depend on.
  std::vector<std::optional<CropPlan>> plans_;
  std::vector<std::optional<Operation>> parts_;
};

}  // namespace assay

#pragma once

#include <list>
#include <optional>
#include <vector>

#include "cause/cone.h"

namespace assay {

/// Holds faults to the tensor that a device gave.
class Trial {
 public:
  /// Both must outlive this.
  Trial(const Evidence& evidence, std::span<const Stage> stages);

  /// Nothing, unless a fault in that stage reproduces every dumped element. Else its misfit.
  std::optional<double> run(size_t stage, const Fault& fault);
  /// How far the wrong elements are from what a fault gives, on average: 0 if they are equal, and
  /// at most 1. Where a float's bound is wide, it tells a fault that fits from one that just slips
  /// in.
  double misfitOf(size_t stage, const Fault& fault);

  /// The cost of all trials so far, in the unit of Operation::cost().
  int64_t work() const { return work_; }

 private:
  /// One element, on which a fault is tried before the whole tensor is.
  struct Probe {
    int64_t index;
    bool is_wrong;
    Cone cone;
  };

  Probe probeAt(int64_t index) const;
  bool passes(Probe& probe, size_t stage, const Fault& fault);
  bool isWithinReach(const Fault& fault) const;
  double misfit(const Tensor& predicted) const;

  const Evidence& evidence_;
  std::span<const Stage> stages_;
  IntervalTest test_;
  Cone whole_;
  /// The one that last refuted a fault stands first.
  std::list<Probe> probes_;
  double misfit_without_fault_;
  int64_t work_ = 0;
};

}  // namespace assay

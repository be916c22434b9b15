#pragma once

#include <cstdio>
#include <string>

#include "runtime/observer.h"

namespace assay {

/// Writes a line for each node to a log, and for --dump_intermediates its operands and results, in
/// the form that scripts written for Arm's model parse.
class TextDumper : public Observer {
 public:
  /// `fp_format` is the width and precision of floats, as in "0.5". Anything else is a CannotRun.
  TextDumper(std::FILE* log, bool with_values, const std::string& fp_format);

  bool wants(const LinkedBlock& block, TensorId tensor) const override;
  void observe(const Place& place, TensorId tensor, Tensor& value) override;

 private:
  void printValues(const Tensor& value) const;

  std::FILE* log_;
  bool with_values_;
  int width_ = 0;
  int precision_ = 6;
};

}  // namespace assay

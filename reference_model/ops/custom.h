#pragma once

#include <memory>
#include <string>

#include "tosa_assay/custom_op.h"

namespace assay {

/// A loaded library of CUSTOM operators.
class CustomLibrary {
 public:
  /// Throws a CannotRun if the file is no such library.
  explicit CustomLibrary(const std::string& path);

  const std::string& path() const { return path_; }
  int call(const tosa_assay_custom_call& call) const { return entry_(&call); }

 private:
  std::string path_;
  std::shared_ptr<void> handle_;
  decltype(&tosa_assay_custom_op_v1) entry_ = nullptr;
};

}  // namespace assay

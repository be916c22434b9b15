#pragma once

#include <cfenv>

namespace assay {

/// While it lives, this thread rounds to nearest and keeps subnormal numbers. A host program may
/// have chosen otherwise, as torch.set_flush_denormal and libraries built with -ffast-math do.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment() {
    fegetmode(&hosts_);
    fesetmode(FE_DFL_MODE);
  }
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  DefaultFloatEnvironment& operator=(const DefaultFloatEnvironment&) = delete;
  ~DefaultFloatEnvironment() { fesetmode(&hosts_); }

 private:
  femode_t hosts_{};
};

}  // namespace assay

#pragma once

#include <cfenv>

namespace assay {

/// While it lives, this thread rounds to nearest and keeps subnormal numbers. A host program may
/// have chosen otherwise, as torch.set_flush_denormal and libraries built with -ffast-math do.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment() {
    std::fegetenv(&hosts_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  DefaultFloatEnvironment& operator=(const DefaultFloatEnvironment&) = delete;
  ~DefaultFloatEnvironment() { std::fesetenv(&hosts_); }

 private:
  std::fenv_t hosts_{};
};

}  // namespace assay

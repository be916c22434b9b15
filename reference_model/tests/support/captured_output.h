#pragma once

#include <array>
#include <string>

#include "tests/support/test_support.h"

namespace assay::test {

/// While it lives, what goes to standard output and standard error is collected instead.
class CapturedOutput {
 public:
  CapturedOutput();
  CapturedOutput(const CapturedOutput&) = delete;
  CapturedOutput& operator=(const CapturedOutput&) = delete;
  ~CapturedOutput();

  std::string text() const;

 private:
  TemporaryFolder folder_;
  std::array<int, 2> usual_;
};

}  // namespace assay::test

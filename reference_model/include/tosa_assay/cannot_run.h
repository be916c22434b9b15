#pragma once

#include <stdexcept>

#pragma GCC visibility push(default)
namespace assay {

/// An error in a file or a flag, or a lack of memory. It is never a verdict on the graph.
class CannotRun : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// What both programs exit with after a CannotRun.
inline constexpr int kExitCannotRun = 3;

}  // namespace assay
#pragma GCC visibility pop

#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace assay {

/// A bar on standard error, if the work takes more than a moment. It is wiped when the object dies.
/// What is no terminal gets a line now and then instead. A total of 0 stands for an unknown one.
class ProgressBar {
 public:
  ProgressBar(std::string label, int64_t total);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { wipe(); }

  void update(int64_t done);
  /// Clears the line, so that something else can be printed.
  void wipe();

 private:
  std::string label_;
  int64_t total_;
  bool is_terminal_;
  bool is_shown_ = false;
  std::chrono::steady_clock::time_point next_draw_;
};

}  // namespace assay

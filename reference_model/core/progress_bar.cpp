#include "core/progress_bar.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

namespace assay {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

ProgressBar::ProgressBar(std::string label, int64_t total)
    : label_(std::move(label)),
      total_(total),
      is_terminal_(isatty(STDERR_FILENO) != 0),
      next_draw_(Clock::now() + (is_terminal_ ? 500ms : 10s)) {}

void ProgressBar::update(int64_t done) {
  constexpr int64_t kWidth = 30;
  if (Clock::now() < next_draw_) return;
  next_draw_ = Clock::now() + (is_terminal_ ? 100ms : 30s);
  const std::string count = total_ > 0 ? fmt::format("{}/{}", done, total_) : std::to_string(done);
  if (!is_terminal_ || total_ <= 0) {
    // A log keeps every line, so it gets few.
    fmt::print(stderr, "{}{}: {}{}", is_terminal_ ? "\r" : "", label_, count,
               is_terminal_ ? "" : "\n");
  } else {
    const std::string filled(std::clamp<int64_t>(done, 0, total_) * kWidth / total_, '#');
    fmt::print(stderr, "\r{} [{:{}}] {}", label_, filled, kWidth, count);
  }
  is_shown_ = is_terminal_;
}

void ProgressBar::wipe() {
  if (is_shown_) std::fputs("\r\033[K", stderr);
  is_shown_ = false;
}

}  // namespace assay

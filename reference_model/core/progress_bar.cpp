#include "core/progress_bar.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

namespace assay {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

ProgressBar::ProgressBar(std::string label, int64_t total)
    : label_(std::move(label)),
      total_(std::max<int64_t>(total, 1)),
      is_terminal_(isatty(STDERR_FILENO) != 0),
      next_draw_(Clock::now() + 500ms) {}

void ProgressBar::update(int64_t done) {
  constexpr int64_t kWidth = 30;
  if (!is_terminal_ || Clock::now() < next_draw_) return;
  next_draw_ = Clock::now() + 100ms;
  is_shown_ = true;
  const std::string filled(std::clamp<int64_t>(done, 0, total_) * kWidth / total_, '#');
  fmt::print(stderr, "\r{} [{:{}}] {}/{}", label_, filled, kWidth, done, total_);
}

void ProgressBar::wipe() {
  if (is_shown_) std::fputs("\r\033[K", stderr);
  is_shown_ = false;
}

}  // namespace assay

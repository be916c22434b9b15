#include "diff/near_ties.h"

#include <algorithm>
#include <deque>
#include <optional>
#include <utility>

namespace assay {

TieChoices chooseAtTies(const std::function<DryRun(const TieChoices&)>& walk) {
  constexpr int kMaxWalks = 16;
  using Faults = std::pair<int64_t, int64_t>;
  std::optional<Faults> fewest;
  TieChoices best;
  std::deque<std::vector<bool>> pending(1);
  for (int walks = 0; walks < kMaxWalks && !pending.empty(); ++walks) {
    TieChoices choices{std::move(pending.front())};
    pending.pop_front();
    const DryRun result = walk(choices);
    const Faults faults{
        std::ranges::count(result.tensors, TensorState::Origin, &TensorFinding::state),
        std::ranges::count(result.tensors, TensorState::Undecidable, &TensorFinding::state)};
    if (faults == Faults{}) return choices;
    if (!fewest || faults < *fewest) {
      fewest = faults;
      best = choices;
    }
    for (size_t tie = choices.flips.size(); tie < result.ties_met; ++tie) {
      if (pending.size() > kMaxWalks) break;
      pending.push_back(choices.flips);
      pending.back().resize(tie);
      pending.back().push_back(true);
    }
  }
  best.is_guess = !pending.empty();
  return best;
}

}  // namespace assay

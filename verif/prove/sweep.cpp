// Inputs that know nothing of the graph.
#include <algorithm>
#include <array>

#include "core/float_format.h"
#include "core/shape.h"
#include "prove/search.h"

namespace assay {
namespace {

constexpr int64_t kFirstTrials = 256;
/// How often a graph with variables is run on end in the first round.
constexpr int64_t kFirstRuns = 512;
constexpr int64_t kMaxListedValues = 1 << 16;

using Specials = std::array<WideInteger, 5>;
constexpr int64_t kSpecials = std::tuple_size_v<Specials>;

Specials specialPoints(const Range& range) {
  const WideInteger one = range.is_real ? ordinalOf(1) : 1;
  return {range.lowest, range.highest, 0, one, -one};
}

/// The points of a domain with few values, one after the other and then again.
WideInteger listedPoint(Trials& trials, const InputDomain& domain, int64_t position) {
  const DType type = domain.declared->type;
  const WideInteger count = domain.range.highest - domain.range.lowest + 1;
  if (!domain.range.is_real && count <= kMaxListedValues)
    return domain.range.lowest + position % count;
  if (!domain.range.is_real || bitWidth(type) > 16 || isBlockScaled(type))
    return trials.randomPoint(domain);
  return ordinalOf(decodeFloat(type, position % (int64_t{1} << bitWidth(type))));
}

template <class PointAt>
Tensor tensorOf(const InputDomain& domain, PointAt point_at) {
  Tensor tensor = domain.filledWith(0);
  for (int64_t i = 0; i < tensor.size(); ++i) domain.setPoint(tensor, i, point_at(i));
  return tensor;
}

enum class Pattern : uint8_t { Listed, ListedFill, Corner, Mixture, OneOdd, Random, Count };

Tensor patterned(Trials& trials, const InputDomain& domain, Pattern pattern, int64_t serial) {
  const Specials specials = specialPoints(domain.range);
  const auto special = [&](int64_t count) { return specials[trials.below(count)]; };
  switch (pattern) {
    case Pattern::Listed: {
      const int64_t first =
          serial * std::min(elementCount(domain.declared->shape), kMaxListedValues);
      return tensorOf(domain, [&](int64_t i) { return listedPoint(trials, domain, first + i); });
    }
    case Pattern::ListedFill: return domain.filledWith(listedPoint(trials, domain, serial));
    case Pattern::Corner: return tensorOf(domain, [&](int64_t) { return special(2); });
    case Pattern::Mixture: return tensorOf(domain, [&](int64_t) { return special(kSpecials); });
    case Pattern::OneOdd: {
      Tensor tensor = domain.filledWith(special(kSpecials));
      const WideInteger odd =
          trials.below(2) == 0 ? special(kSpecials) : trials.randomPoint(domain);
      if (tensor.size() > 0) domain.setPoint(tensor, trials.below(tensor.size()), odd);
      return tensor;
    }
    default: return tensorOf(domain, [&](int64_t) { return trials.randomPoint(domain); });
  }
}

/// Each input full of one special value. The digits of `combination` say which.
std::vector<Tensor> specialFills(const Trials& trials, int64_t combination) {
  std::vector<Tensor> inputs;
  int64_t choice = 0;
  for (const InputDomain& domain : trials.domains()) {
    // Each digit counts from the one before, so that the first combinations fill all alike.
    choice = (choice + combination) % kSpecials;
    combination /= kSpecials;
    inputs.push_back(domain.filledWith(specialPoints(domain.range)[choice]));
  }
  return inputs;
}

std::vector<Tensor> patternedInputs(Trials& trials, int64_t trial) {
  constexpr auto kPatterns = static_cast<int64_t>(Pattern::Count);
  std::vector<Tensor> inputs;
  // One input keeps to the trial's pattern, so that its lists are complete.
  const int64_t count = std::ssize(trials.domains());
  const int64_t serial = trial / kPatterns;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t pattern = i == serial % count ? trial % kPatterns : trials.below(kPatterns);
    inputs.push_back(patterned(trials, trials.domains()[i], static_cast<Pattern>(pattern),
                               i == serial % count ? serial / count : trials.below(1 << 16)));
  }
  return inputs;
}

}  // namespace

void sweepInputs(Trials& trials, int round, const std::function<bool()>& is_done) {
  int64_t combinations = 1;
  for (size_t i = 0; i < std::min<size_t>(trials.domains().size(), 3); ++i)
    combinations *= kSpecials;
  for (int64_t i = 0; i < combinations && !is_done(); ++i) trials.run(specialFills(trials, i));

  const int64_t effort = int64_t{1} << (2 * std::min(round, 12));
  for (int64_t i = 0; i <= combinations && trials.hasVariables() && !is_done(); ++i) {
    const std::vector<Tensor> inputs = specialFills(trials, i);
    trials.run(inputs);
    for (int64_t run = 0; run < kFirstRuns * effort && !is_done(); ++run) {
      if (i == combinations) {
        trials.runAgain(patternedInputs(trials, run));
      } else if (!trials.runAgain(inputs)) {
        break;
      }
    }
  }
  for (int64_t i = 0; i < kFirstTrials * effort && combinations > 1 && !is_done(); ++i)
    trials.run(patternedInputs(trials, i));
}

}  // namespace assay

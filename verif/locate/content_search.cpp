#include "locate/content_search.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/text.h"
#include "dump/expected_data.h"
#include "dump/transfer.h"
#include "locate/byte_search.h"
#include "locate/output_trail.h"

namespace assay {
namespace {

using enum PlacementBasis;

/// Each trial runs the graph once more.
constexpr int kMaxTrials = 1024;
constexpr size_t kMaxTensorsToGuess = 12;
constexpr int64_t kSmallRegion = 1 << 16;
constexpr size_t kMaxWeakSitesOfTensor = 4;
/// A far weaker likeness than would place a tensor is enough to cast doubt on an output.
constexpr double kBitsOfRival = 10;
constexpr double kShareOfRival = 0.25;

/// Whether the name of the site's file is such as "expected.bin" or "ofm_ref3.hex".
bool isInFileOfExpectedData(const CaptureSite& site) {
  return namesExpectedData(site.region->describe(site).file);
}

class ContentSearch {
 public:
  ContentSearch(std::span<const std::unique_ptr<CaptureRegion>> regions, const Dump& named,
                const Replay& replay, const DumpOptions& options, SearchRules rules)
      : regions_(regions),
        path_(named.path()),
        block_(replay.entryBlock()),
        replay_(replay),
        options_(options),
        rules_(rules),
        searcher_(replay, named, regions, options) {}

  Located run(const TensorNames& names) {
    pass_ = searcher_.walk(faulty_);
    if (rules_.tries_layouts) requireRightLayout();
    while (placeOneFault()) {
    }
    for (const TensorId output : std::set(block_.outputs.begin(), block_.outputs.end())) {
      const bool is_wrong =
          faulty_.contains(output) && !pass_.placed[output].candidate.similarity.agrees();
      if (pass_.missing.contains(output) && !is_wrong) checkOutput(output);
    }
    return located(names);
  }

 private:
  /// The missing tensors, nearest first, of the types that the device is seen to store.
  std::vector<TensorId> frontier() const {
    std::set<DType> stored;
    for (const auto& [tensor, placed] : pass_.placed) stored.insert(block_.tensor(tensor).type);
    for (const auto* ends : {&block_.inputs, &block_.outputs}) {
      for (const TensorId tensor : *ends) stored.insert(block_.tensor(tensor).type);
    }
    // In a small capture it costs little to try the other types too.
    const bool is_small = std::ranges::all_of(
        regions_, [](const auto& region) { return region->size() < kSmallRegion; });
    std::vector<TensorId> tensors;
    for (const auto& [tensor, value] : pass_.missing) {
      if (!pass_.placed.contains(tensor) && (is_small || stored.contains(value.type())))
        tensors.push_back(tensor);
    }
    // A device stores the last result of a layer, and not the steps to it.
    std::ranges::sort(tensors, {}, [&](TensorId tensor) {
      return std::tuple(!stored.contains(block_.tensor(tensor).type), pass_.depths[tensor],
                        -searcher_.positionOf(tensor));
    });
    tensors.resize(std::min(tensors.size(), kMaxTensorsToGuess));
    return tensors;
  }

  void requireRightLayout() const {
    for (const TensorId tensor : frontier()) {
      const Tensor& value = pass_.missing.at(tensor);
      if (value.rank() != 4 || pass_.depths[tensor] > 1) continue;
      std::vector<Layout> tried;
      for (const std::string layout : {options_.layout.c_str(), "nhwc", "nhcwb16", "nchw",
                                       "nc1hwc0:16", "nc1hwc0:8", "nvdla"}) {
        DumpOptions options = options_;
        options.layout = layout;
        const bool is_own = tried.empty();
        if (is_own && layout.find(',') != std::string::npos) return;
        const Layout form = storageOf(options, value.type(), value.shape(), 0).layout;
        if (std::ranges::count(tried, form) > 0) continue;
        tried.push_back(form);
        if (is_own) continue;
        for (const Candidate& candidate : searcher_.find(tensor, value, options)) {
          if (!candidate.similarity.agrees() || pass_.holderOf(candidate.site) != kNone) continue;
          refuseFile(
              path_,
              fmt::format(
                  "the values fit --layout={}: only with that is {} found, in {}. Add that, or "
                  "--trust-flags if the device is at fault",
                  layout, quote(block_.tensor(tensor).name),
                  describePlace(placementOf(candidate, Content, ""))));
        }
      }
    }
  }

  /// Whether `a` is the better explanation of a site that both are like.
  bool outranks(const Candidate& a, const Candidate& b) const {
    const Similarity& ours = a.similarity;
    const Similarity& theirs = b.similarity;
    // Samples cannot tell apart two tensors that are both nearly right.
    const bool are_near =
        ours.compared == theirs.compared && std::max(ours.wrong, theirs.wrong) * 8 < ours.compared;
    if (are_near && ours.wrong != theirs.wrong) return ours.wrong < theirs.wrong;
    if (ours.bits != theirs.bits || a.tensor == b.tensor) return ours.bits > theirs.bits;
    if (searcher_.positionOf(a.tensor) > searcher_.positionOf(b.tensor))
      return searcher_.standsFor(a.tensor, b.tensor);
    return !searcher_.standsFor(b.tensor, a.tensor);
  }

  bool wasTried(const Candidate& candidate) const {
    return tried_.contains({candidate.tensor, candidate.site.id()});
  }

  /// The earliest of the strong candidates that no other outranks at its site.
  std::optional<Candidate> firstStrong(const std::vector<Candidate>& candidates) const {
    const auto is_open = [&](const Candidate& candidate) {
      return candidate.isStrong() && !wasTried(candidate);
    };
    std::optional<Candidate> first;
    for (const Candidate& candidate : candidates) {
      if (!is_open(candidate)) continue;
      const auto order_of = [&](const Candidate& one) {
        return std::pair(searcher_.positionOf(one.tensor), -one.similarity.bits);
      };
      if (first && order_of(candidate) >= order_of(*first)) continue;
      const auto beats_it = [&](const Candidate& other) {
        return is_open(other) && collide(other.site, candidate.site) && outranks(other, candidate);
      };
      if (std::ranges::none_of(candidates, beats_it)) first = candidate;
    }
    return first;
  }

  /// Returns false once there is nothing left to try. A fault is blamed on the first tensor that
  /// shows it, so even weak sites for earlier tensors are tried before a strong one.
  bool placeOneFault() {
    std::vector<Candidate> candidates = pass_.partial;
    std::vector<Candidate> weak;
    const std::optional<Candidate> seeded = firstStrong(candidates);
    for (const TensorId tensor : frontier()) {
      // A site that is right in large part is that tensor's own, so only earlier ones are in doubt.
      if (seeded && searcher_.positionOf(tensor) >= searcher_.positionOf(seeded->tensor) &&
          seeded->similarity.wrong * 2 < seeded->similarity.compared)
        continue;
      const auto [known, is_new] = guesses_.try_emplace(tensor);
      if (is_new) known->second = guessesFor(tensor);
      for (const Candidate& candidate : known->second)
        (candidate.isStrong() ? candidates : weak).push_back(candidate);
    }
    const std::optional<Candidate> strong = firstStrong(candidates);
    for (const Candidate& candidate : weak) {
      if (wasTried(candidate) || block_.tensors[candidate.tensor].consumers.empty()) continue;
      const auto is_like_another = [&](const Candidate& other) {
        return other.isStrong() && !wasTried(other) && collide(other.site, candidate.site);
      };
      if (strong && (!feeds(candidate.tensor, strong->tensor) ||
                     std::ranges::any_of(candidates, is_like_another)))
        continue;
      if (tryOut(candidate) || (candidate.isSignificant() && tryAligned(candidate))) return true;
    }
    if (!strong || trials_ >= kMaxTrials) return false;
    const bool is_nearly_right = strong->similarity.wrong * 8 < strong->similarity.compared;
    if (is_nearly_right || !tryAligned(*strong)) tryOut(*strong);
    return true;
  }

  bool tryAligned(const Candidate& candidate) {
    for (CaptureSite& site : candidate.site.region->alignedNear(candidate.site)) {
      const Candidate aligned{candidate.tensor, std::move(site)};
      if (!wasTried(aligned) && pass_.holderOf(aligned.site) == kNone && tryOut(aligned))
        return true;
    }
    return false;
  }

  /// The strong ones. Without any, those that their place suggests most, and the one most like it.
  std::vector<Candidate> guessesFor(TensorId tensor) const {
    std::vector<Candidate> guesses = searcher_.guess(pass_, tensor);
    std::erase_if(guesses, [](const Candidate& guess) { return guess.similarity.agrees(); });
    if (std::ranges::any_of(guesses, &Candidate::isStrong)) {
      std::erase_if(guesses, [](const Candidate& guess) { return !guess.isStrong(); });
    } else if (guesses.size() > kMaxWeakSitesOfTensor) {
      std::ranges::stable_sort(guesses, std::greater(),
                               [](const Candidate& guess) { return guess.site.has_own_bounds; });
      const std::span<Candidate> rest = std::span(guesses).subspan(kMaxWeakSitesOfTensor - 1);
      std::iter_swap(rest.begin(), std::ranges::max_element(rest, {}, [](const Candidate& guess) {
                       return guess.similarity.bits;
                     }));
      guesses.resize(kMaxWeakSitesOfTensor);
    }
    return guesses;
  }

  /// Whether a path leads from one to the other through tensors that were not found.
  bool feeds(TensorId earlier, TensorId later) const {
    std::set<TensorId> seen;
    for (std::vector<TensorId> open{later}; !open.empty();) {
      const NodeId producer = block_.tensors[open.back()].producer;
      open.pop_back();
      if (producer == kNone) continue;
      for (const TensorId operand : block_.nodes[producer].inputs) {
        if (operand == earlier) return true;
        if (!pass_.placed.contains(operand) && seen.insert(operand).second) open.push_back(operand);
      }
    }
    return false;
  }

  /// The likeness of the partial candidate that fits best, among those that follow from `trial`.
  double bestShareAfter(const SearchPass& pass, const Candidate& trial) const {
    double best = 0;
    for (const Candidate& later : pass.partial) {
      if (later.similarity.share <= best || collide(later.site, trial.site) ||
          !feeds(trial.tensor, later.tensor))
        continue;
      best = later.similarity.share;
    }
    return best;
  }

  /// Runs the graph on what the site holds, and sees what that does to the tensors that follow.
  bool tryOut(const Candidate& trial) {
    if (++trials_ > kMaxTrials) return false;
    tried_.insert({trial.tensor, trial.site.id()});
    FaultyTensors faulty = faulty_;
    faulty[trial.tensor] = trial;
    SearchPass next = searcher_.walk(faulty);

    // The first right tensor after this one that `one` has and `other` lacks.
    const auto only_in = [&](const SearchPass& one,
                             const SearchPass& other) -> std::optional<TensorId> {
      std::optional<TensorId> first;
      for (const auto& [tensor, site] : one.right) {
        const int position = searcher_.positionOf(tensor);
        const auto has_site = [&, id = site](const auto& entry) {
          return entry.second == id && std::get<0>(id) != nullptr;
        };
        if (position <= searcher_.positionOf(trial.tensor) ||
            other.right.contains({tensor, site}) || std::ranges::any_of(other.right, has_site))
          continue;
        if (!first || position < searcher_.positionOf(*first)) first = tensor;
      }
      return first;
    };
    const std::optional<TensorId> gained = only_in(next, pass_);
    const std::optional<TensorId> lost = only_in(pass_, next);
    const double share_before = bestShareAfter(pass_, trial);
    const double share_after = bestShareAfter(next, trial);
    const auto own = pass_.placed.find(trial.tensor);

    std::pair<PlacementBasis, std::string> evidence{Part, "the likeness is beyond chance"};
    if (gained) {
      evidence = {Consumers,
                  quote(block_.tensor(*gained).name) + " was computed from just these values"};
    } else if (rules_.needs_consumers || block_.tensors[trial.tensor].is_input ||
               pass_.holderOf(trial.site) != kNone) {
      return false;
    } else if (!trial.isStrong()) {
      if (lost || share_after < 0.5 || share_after < 2 * share_before) return false;
      evidence = {Consumers, "the next tensor is found only with these values"};
    } else if (own != pass_.placed.end() && !own->second.is_taken_over) {
      return noteDoubt(trial, "this is like it too, but " + wrongCountOf(trial));
    } else if (std::ranges::any_of(doubts_, [&](const auto& doubt) {
                 return collide(doubt.first.site, trial.site);
               })) {
      return false;
    } else if (lost || share_after < share_before / 2 || looksOverwritten(trial, next)) {
      return noteDoubt(trial, wrongCountOf(trial) +
                                  ", but later tensors were not computed from those: the space was "
                                  "reused, or holds only a part");
    }
    evidence_[trial.tensor] = std::move(evidence);
    faulty_ = std::move(faulty);
    pass_ = std::move(next);
    guesses_.clear();
    return true;
  }

  /// A fault that changes no later tensor cannot be told from bytes that were stored over a dead
  /// tensor. In an image it is taken for those if it is one run at an end of the tensor.
  bool looksOverwritten(const Candidate& trial, const SearchPass& next) const {
    const auto is_later = [&](const auto& entry) {
      return searcher_.positionOf(entry.first) > searcher_.positionOf(trial.tensor);
    };
    if (trial.site.region->isTimed() || trial.site.has_own_bounds ||
        std::ranges::none_of(next.right, is_later))
      return false;
    Tensor expected;
    replay_.run([&](const Place& place, TensorId id, const std::string& /*key*/, Tensor& value) {
      if (!place.frames.empty()) return;
      if (id == trial.tensor) expected = value;
      if (const auto fault = faulty_.find(id); fault != faulty_.end())
        value = valuesToGoOnWith(value, readTensor(storedAt(fault->second.site, value.type())));
    });
    const Storage storage = requireFit(trial.site.piece, expected.type());
    const StoredBytes right(expected, trial.site.piece, storage);
    const ByteWindow found = trial.site.piece.source->read(storage.range(), storage.word);
    ByteRange wrong{right.size(), 0};
    int64_t count = 0;
    for (int64_t at = 0; at < right.size(); ++at) {
      if (right.mask[at] == 0 || found.data.bytes[at] == right.data.bytes[at]) continue;
      wrong = {std::min(wrong.begin, at), at + 1};
      ++count;
    }
    constexpr int64_t kWord = 16;
    return count >= kWord / 2 && count * 4 >= wrong.size() &&
           (wrong.begin < kWord || wrong.end > right.size() - kWord);
  }

  static std::string wrongCountOf(const Candidate& candidate) {
    const Similarity& similarity = candidate.similarity;
    return fmt::format("{}{} of {} elements differ",
                       similarity.wrong * 2 > similarity.compared ? "about " : "", similarity.wrong,
                       similarity.compared);
  }

  bool noteDoubt(const Candidate& candidate, std::string doubt) {
    doubts_.emplace_back(candidate, std::move(doubt));
    return false;
  }

  /// Right bytes somewhere in a capture may be a copy of the expected data. A match rests on the
  /// outputs, so each must be the only thing that could be it, at the end of a trail of operands.
  void checkOutput(TensorId output) {
    std::vector<Candidate> rivals = searcher_.guess(pass_, output);
    std::ranges::copy_if(pass_.partial, std::back_inserter(rivals),
                         [&](const Candidate& other) { return other.tensor == output; });
    std::erase_if(rivals, [](const Candidate& rival) {
      return !rival.site.has_own_bounds &&
             (rival.margin() < kBitsOfRival || rival.similarity.share < kShareOfRival);
    });
    const auto is_elsewhere = [&](const Candidate& other) {
      return other.site.id() != rivals[0].site.id();
    };
    if (!pass_.placed.contains(output)) {
      if (rivals.empty() || rules_.needs_consumers) return;
      if (!rivals[0].site.has_own_bounds || std::ranges::any_of(rivals, is_elsewhere) ||
          !trail().hasIntermediates()) {
        noteDoubt(rivals[0], "it could be this, but too little speaks for that");
        return;
      }
      pass_.placed[output] = {rivals[0]};
      evidence_[output] = {Order, "nothing else of its size is left"};
      rivals.clear();
    }

    const Candidate own = pass_.placed[output].candidate;
    const auto wrong = std::ranges::find_if(
        rivals, [](const Candidate& rival) { return !rival.similarity.agrees(); });
    std::string doubt;
    if (rules_.outputs_need_names) {
      doubt = "the device gives its other results their names";
    } else if (wrong != rivals.end()) {
      doubt = fmt::format("{} could be it too, and there {}",
                          describePlace(placementOf(*wrong, Ambiguous, "")), wrongCountOf(*wrong));
    } else if (liesInTestData(pass_.missing.at(output), *block_.block, replay_.inputs)) {
      doubt = "an input or a constant has the same bytes";
    } else if (liesOnlyInExpectedData(output)) {
      doubt = "the file's name says that it is expected data";
    } else if (!trail().reaches(output) && !holdsOnlyOutputs()) {
      doubt = "the tensors that it is made from were not found";
    } else if (const TensorId twice = resultWithMoreCopiesThan(copiesOf(output)); twice != kNone) {
      doubt = fmt::format(
          "the capture has more copies of {}, as it would if it held expected data and the device "
          "had stopped early",
          quote(block_.tensor(twice).name));
    } else if (const std::optional<Placement> blank = searcher_.findBlankBuffer(pass_, output);
               blank && copiesOf(output) == 1) {
      doubt =
          describePlace(*blank) + " has just its size, and nothing seems to have been stored there";
    }
    if (doubt.empty()) return;
    pass_.placed.erase(output);
    noteDoubt(own,
              fmt::format(
                  "this {}, but {}. If it is the device's output, name it so or give it in a --map",
                  own.similarity.agrees() ? "holds its right values" : "has its size", doubt));
  }

  /// The places of the output, and of the tensors that a device may store in its stead.
  size_t copiesOf(TensorId output) const {
    size_t count = 0;
    for (const auto& [tensor, placed] : pass_.placed)
      count += searcher_.standsFor(output, tensor) ? 1 + placed.copies.size() : 0;
    return count;
  }

  /// An intermediate result that lies in more places than that, or kNone.
  TensorId resultWithMoreCopiesThan(size_t count) const {
    for (const auto& [tensor, placed] : pass_.placed) {
      const LinkedTensor& linked = block_.tensors[tensor];
      if (!linked.is_input && !linked.is_output && 1 + placed.copies.size() > count) return tensor;
    }
    return kNone;
  }

  /// If all files are named so, the name tells nothing about one of them.
  bool liesOnlyInExpectedData(TensorId output) const {
    const auto is_expected = [](const auto& entry) {
      return isInFileOfExpectedData(entry.second.candidate.site) &&
             std::ranges::all_of(entry.second.copies, isInFileOfExpectedData);
    };
    return is_expected(*pass_.placed.find(output)) &&
           !std::ranges::all_of(pass_.placed, is_expected);
  }

  OutputTrail trail() const {
    std::vector<bool> is_found(block_.tensors.size());
    for (TensorId id = 0; id < std::ssize(is_found); ++id)
      is_found[id] = pass_.placed.contains(id) || searcher_.isNamed(id);
    return {block_, std::move(is_found)};
  }

  /// Such a capture is what its user says it is, and needs no trail.
  bool holdsOnlyOutputs() const {
    return !trail().hasIntermediates() &&
           std::ranges::all_of(regions_, [&](const std::unique_ptr<CaptureRegion>& region) {
             return pass_.freeIn(*region, false).empty();
           });
  }

  Placement placementOf(const Candidate& candidate, PlacementBasis basis,
                        std::string evidence) const {
    Placement placement = candidate.site.region->describe(candidate.site);
    placement.tensor = block_.tensor(candidate.tensor).name;
    placement.basis = basis;
    placement.evidence = std::move(evidence);
    placement.bits = std::max(0.0, candidate.similarity.bits);
    return placement;
  }

  Located located(const TensorNames& names) const {
    std::multimap<int, Placement> by_position;
    Located result;
    for (const auto& [tensor, placed] : pass_.placed) {
      const Candidate& candidate = placed.candidate;
      const DType type = block_.tensor(tensor).type;
      Placement placement =
          placementOf(candidate, Content,
                      fmt::format("all {} elements are {}", candidate.similarity.compared,
                                  isFloat(type) ? "close" : "right"));
      const auto found = evidence_.find(tensor);
      if (found != evidence_.end() && found->second.first == Order) {
        std::tie(placement.basis, placement.evidence) = found->second;
      } else if (found != evidence_.end() && !candidate.similarity.agrees()) {
        placement.basis = found->second.first;
        placement.evidence = wrongCountOf(candidate) + ", and " + found->second.second;
      }
      if (!placed.copies.empty()) {
        placement.evidence +=
            fmt::format("; so they are in {}",
                        describePlace(placed.copies[0].region->describe(placed.copies[0])));
      }
      // A log has the order of its writes, and a file of its own is what its user says it is.
      if (block_.tensors[tensor].is_output && candidate.similarity.agrees() &&
          !candidate.site.region->isTimed() && !candidate.site.has_own_bounds) {
        result.notes.push_back(fmt::format(
            "The output {} was found by its values, in {}. An image does not show who stored them: "
            "if that memory also held expected data, check this address or give it in a --map.",
            quote(placement.tensor), describePlace(placement)));
      }
      by_position.emplace(searcher_.positionOf(tensor), std::move(placement));
      result.tensors.push_back({names.entryTensor(tensor), storedAt(candidate.site, type)});
    }
    for (const auto& [candidate, doubt] : doubts_) {
      if (pass_.holderOf(candidate.site) != kNone) continue;
      by_position.emplace(searcher_.positionOf(candidate.tensor),
                          placementOf(candidate, Ambiguous, doubt));
    }
    for (auto& [position, placement] : by_position)
      result.placements.push_back(std::move(placement));
    return result;
  }

  std::span<const std::unique_ptr<CaptureRegion>> regions_;
  Path path_;
  const LinkedBlock& block_;
  const Replay& replay_;
  const DumpOptions& options_;
  SearchRules rules_;
  Searcher searcher_;

  FaultyTensors faulty_;
  /// The walk with just those faults, and the sites that were guessed in it.
  SearchPass pass_;
  std::map<TensorId, std::vector<Candidate>> guesses_;
  std::set<std::pair<TensorId, CaptureSite::Id>> tried_;
  int trials_ = 0;
  /// For each tensor that is placed by more than being right.
  std::map<TensorId, std::pair<PlacementBasis, std::string>> evidence_;
  std::vector<std::pair<Candidate, std::string>> doubts_;
};

}  // namespace

Located searchByContent(std::span<const std::unique_ptr<CaptureRegion>> regions, const Dump& named,
                        const TensorNames& names, const Replay& replay, const DumpOptions& options,
                        SearchRules rules) {
  return ContentSearch(regions, named, replay, options, rules).run(names);
}

}  // namespace assay

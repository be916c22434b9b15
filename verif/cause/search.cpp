#include "cause/search.h"

#include <algorithm>

#include "cause/trial.h"

namespace assay {
namespace {

/// Limits in the unit of Operation::cost(), so that the answer does not depend on the machine. The
/// first is about ten seconds. The last is what rare alternatives to a common cause are worth.
constexpr int64_t kWorkForCommon = 20'000'000'000;
constexpr int64_t kWorkForRare = 4'000'000'000;
constexpr int64_t kWorkForAlternatives = 500'000'000;
constexpr int kMostFitsPerModel = 3;

class Search {
 public:
  Search(Evidence evidence, std::span<const Stage> stages)
      : evidence_(std::move(evidence)), stages_(stages), trial_(evidence_, stages) {}

  SearchResult run() && {
    for (const Rarity rarity : {Rarity::Common, Rarity::Rare}) {
      if (rarity == Rarity::Rare) {
        work_limit_ =
            trial_.work() + (evidence_.is_explained ? kWorkForAlternatives : kWorkForRare);
      }
      std::vector<Culprit> found = findAll(rarity);
      putBestFirst(found);
      for (Culprit& culprit : found) {
        (isBelieved(culprit) ? result_.culprits : result_.guesses).push_back(std::move(culprit));
      }
    }
    return std::move(result_);
  }

 private:
  /// From the last stage to the first, as the later ones cost less to try.
  std::vector<Culprit> findAll(Rarity rarity) {
    std::vector<Culprit> found;
    for (size_t stage = stages_.size(); stage-- > 0;) {
      for (const FaultModel& model : faultModels()) {
        if (!isDetected(model, stage)) tryVariants(model, stage, rarity, found);
      }
    }
    if (rarity == Rarity::Common) detectAll();
    for (const Culprit& culprit : detected_) {
      if (culprit.fault.rarity == rarity) note(culprit, found);
    }
    return found;
  }

  void detectAll() {
    for (const FaultModel& model : faultModels()) {
      if (model.detect == nullptr) continue;
      for (Fault& fault : model.detect(evidence_)) {
        const double misfit = trial_.misfitOf(lastStage(), fault);
        detected_.push_back({&model, std::move(fault), lastStage(), misfit});
      }
    }
  }

  void tryVariants(const FaultModel& model, size_t stage, Rarity rarity,
                   std::vector<Culprit>& found) {
    const bool is_inside = model.site != FaultSite::Operator && stage != lastStage();
    if (is_inside && (model.site == FaultSite::Memory || rarity == Rarity::Common)) return;
    // These are thousands for each tensor: too many to try for an alternative.
    if (is_inside && evidence_.is_explained) return;
    if (!mayGoOn()) return;
    int fits = 0;
    for (Fault& fault : model.variants(stages_[stage].operation)) {
      if (is_inside) fault.rarity = Rarity::Rare;
      if (fault.rarity != rarity) continue;
      if (fits == kMostFitsPerModel || !mayGoOn()) return;
      const std::optional<double> misfit = trial_.run(stage, fault);
      if (!misfit) continue;
      ++fits;
      note({&model, std::move(fault), stage, *misfit}, found);
    }
  }

  void note(Culprit culprit, std::vector<Culprit>& found) {
    if (isBelieved(culprit)) evidence_.is_explained = true;
    found.push_back(std::move(culprit));
  }

  /// The order of the models decides, unless a later one comes much closer.
  static void putBestFirst(std::vector<Culprit>& found) {
    if (found.empty()) return;
    const double least = std::ranges::min(found, {}, &Culprit::misfit).misfit;
    std::ranges::stable_sort(found, {}, [&](const Culprit& culprit) {
      return std::pair(culprit.misfit > 2 * least, culprit.model);
    });
  }

  bool isBelieved(const Culprit& culprit) const {
    return culprit.fault.rarity == Rarity::Common || culprit.model->is_unmistakable ||
           std::ssize(evidence_.wrong) >= kConvincingElements;
  }

  bool mayGoOn() {
    if (trial_.work() > work_limit_) result_.is_complete = false;
    return trial_.work() <= work_limit_;
  }

  size_t lastStage() const { return stages_.size() - 1; }
  bool isDetected(const FaultModel& model, size_t stage) const {
    return model.detect != nullptr && stage == lastStage();
  }

  Evidence evidence_;
  std::span<const Stage> stages_;
  Trial trial_;
  int64_t work_limit_ = kWorkForCommon;
  std::vector<Culprit> detected_;
  SearchResult result_;
};

}  // namespace

SearchResult searchFaults(Evidence evidence, std::span<const Stage> stages) {
  if (evidence.wrong.empty()) return {};
  return Search(std::move(evidence), stages).run();
}

}  // namespace assay

#include "cause/search.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <tuple>
#include <utility>

#include "cause/fitting.h"
#include "cause/neighbours.h"
#include "cause/observations.h"
#include "cause/region.h"
#include "core/elements.h"

namespace assay {
namespace {

// Limits are in the unit of Operation::cost(), so that the answer does not depend on the machine.
// A span gets work by its size, up to about ten seconds.
constexpr int64_t kMinWork = 10'000'000;
constexpr int64_t kWorkPerElement = 400'000;
constexpr int64_t kMaxWork = 20'000'000'000;
/// What is spent on shorter causes and on alternatives, once there is a cause.
constexpr int64_t kWorkAfterCause = 400'000'000;
constexpr int64_t kWorkToList = 4'000;

/// A cause this short is named as soon as the errors are longer. A longer one must be far shorter.
constexpr double kShortBits = 12;
constexpr int64_t kMinWrongForLong = 3;
/// Alternatives may be this much longer than the cause.
constexpr double kAlternativeBits = 3;
constexpr double kRegionBits = 4;
constexpr double kSecondFaultBits = 6;
/// A fault must come four times as close to the wrong elements as the reference does.
constexpr double kMaxMisfit = 0.25;

constexpr size_t kProbes = 12;
constexpr size_t kMaxRightProbes = 8;
constexpr size_t kBatch = 10'000;
constexpr size_t kMaxRegionTrials = 40;
constexpr size_t kMaxPartials = 8;
constexpr size_t kMaxFirstFaults = 3;
constexpr int kMaxFitsPerName = 3;

/// The channel of a stage that a wrong element of the dump depends on, if there is just one.
std::optional<int64_t> wrongChannelOf(const Site& site) {
  const std::vector<int64_t> places = site.model.trace(site.position);
  if (places.empty() || places[site.evidence.wrong()[0]] < 0) return {};
  return places[site.evidence.wrong()[0]] % channelsOf(site.operation().shape());
}

void listNear(const Site& site, Faults& faults) {
  addNearFaults(site.operation(), faults);
  fitStoredResult(site, faults);
  if (site.isLast()) addMovedResults(site.operation(), faults);
}

/// A device may compute a run of FP32 operators in a narrower type. Those that end here are listed.
void listNarrowRuns(const Site& site, Faults& faults) {
  constexpr size_t kMaxRun = 12;
  std::vector<size_t> run;
  for (size_t position = site.position + 1; position-- > 0 && run.size() < kMaxRun;) {
    if (site.model.stages()[position].operation.type() != DType::Fp32) break;
    run.insert(run.begin(), position);
    for (const char* type : {"fp16", "bf16"}) {
      if (run.size() == 1) break;
      Variants(faults, "narrow-value", 7 + bitsFor(static_cast<double>(run.size())))
          .add(fmt::format("holds its result in {}", type),
               valueEdit(target::kResult, fmt::format("{}(v)", type)))
          .stages = run;
    }
  }
}

void listFar(const Site& site, Faults& faults) {
  const size_t first = faults.size();
  if (!site.isLast()) addMovedResults(site.operation(), faults);
  for (size_t k = first; k < faults.size(); ++k) faults[k].bits += 3;
  fitStores(site, faults);
  addAddressFaults(site.operation(), faults);
  addDroppedTerms(site.operation(), faults);
  addOtherTensors(site, faults);
  listNarrowRuns(site, faults);
}

void listStuckBits(const Site& site, Faults& faults) {
  const std::optional<int64_t> channel = wrongChannelOf(site);
  if (!site.isLast()) addStuckResultBits(site.operation(), channel, faults);
  addStuckSumBits(site.operation(), faults);
  addStuckOperandBits(site.operation(), channel, faults);
}

void listSolved(const Site& site, Faults& faults) {
  solveParameters(site, faults);
  solveWeights(site, faults);
  fitFactorAddresses(site, faults);
  fitMovedBlocks(site, faults);
  readFunction(site, faults);
}

/// Faults are tried in rounds, the shortest descriptions first.
struct Round {
  /// No fault of the round is shorter.
  double bits;
  void (*list)(const Site&, Faults&);
  /// Each round has its own share of the work, so that a long span leaves some for the later ones.
  int64_t percent;
  /// Whether its faults are also tried on all operators of a kind at once.
  bool is_shared = false;
};
constexpr std::array kListedRounds{Round{0, listNear, 40, true}, Round{7, listFar, 25},
                                   Round{11, listStuckBits, 10}};
constexpr Round kSolvedRound{9, listSolved, 20};
constexpr int64_t kRegionPercent = 5;

/// Looks for one fault that leaves no element wrong.
class Search {
 public:
  Search(const Evidence& evidence, SpanModel& model, std::span<const EarlierFault> earlier,
         int64_t work)
      : evidence_(evidence),
        model_(model),
        earlier_(earlier),
        work_(work),
        max_work_(model.work + work),
        probes_(evidence.probes(kProbes)),
        is_exact_(!evidence.expected().lower),
        saturation_bits_(evidence.saturationBits()) {
    for (size_t position = 0; position <= model.last(); ++position)
      kinds_[kindOf(position)].push_back(position);
  }

  SearchResult run() {
    const auto test_all = [&](Faults faults) {
      std::ranges::stable_sort(faults, {}, &Fault::bits);
      for (Fault& fault : faults) test(fault);
    };
    test_all(earlierFaults());
    for (const Round& round : kListedRounds) forEachBatch(round, test_all);
    testRegions();
    forEachBatch(kSolvedRound, test_all);
    rank(result_.causes);
    rank(result_.guesses);
    return std::move(result_);
  }

  /// The faults that remove the most error for their length, each with the evidence that is left.
  std::vector<std::pair<Fault, Evidence>> partialFaults() {
    const int64_t size = evidence_.actual().size();
    for (int64_t k = 0; k < std::min<int64_t>(size, 256) && spared_.size() < kProbes / 2; ++k) {
      const int64_t index = k * 1'000'003 % size;
      if (!std::ranges::binary_search(evidence_.wrong(), index) &&
          !evidence_.isLimit(realAt(evidence_.actual(), index)))
        spared_.push_back(index);
    }
    std::vector<std::pair<double, Fault>> scored;
    const auto score_all = [&](Faults faults) {
      for (Fault& fault : faults) {
        if (!mayGoOn() || 2 * fault.bits > evidence_.bits() || fault.is_fitted) continue;
        const double removed = errorRemovedBy(fault);
        if (removed > 0) scored.emplace_back(fault.bits / 8 - removed, std::move(fault));
      }
    };
    score_all(earlierFaults());
    for (const Round& round : kListedRounds) forEachBatch(round, score_all);
    std::ranges::stable_sort(scored, {}, &std::pair<double, Fault>::first);

    std::vector<std::pair<Fault, Evidence>> partials;
    for (size_t k = 0; k < scored.size() && k < 4 * kMaxPartials && partials.size() < kMaxPartials;
         ++k) {
      const Fault& fault = scored[k].second;
      const std::optional<Envelope> predicted = model_.predict(fault);
      if (!predicted) continue;
      const auto is_same = [&](const auto& other) {
        return identical(other.second.expected().value, predicted->value);
      };
      if (std::ranges::any_of(partials, is_same)) continue;
      Evidence left = evidence_.against(*predicted);
      const double explained = evidence_.bits() - left.bits();
      if (!left.wrong().empty() && explained > 3 * fault.bits + kShortBits &&
          explained > evidence_.bits() / 16)
        partials.emplace_back(fault, std::move(left));
    }
    std::ranges::stable_sort(partials, {}, [](const auto& partial) {
      return partial.first.bits + partial.second.bits();
    });
    return partials;
  }

 private:
  /// An operator, and whether it reads and gives floats: what one unit of a device may serve.
  using Kind = std::tuple<Op, bool, bool>;

  Kind kindOf(size_t position) const {
    const Operation& operation = model_.stages()[position].operation;
    return {operation.op(), isFloat(operation.operand(0).type()), isFloat(operation.type())};
  }

  void allow(int64_t percent) {
    max_work_ = std::min(model_.work + work_ / 100 * percent, work_after_cause_);
  }

  bool mayGoOn() {
    if (model_.work > max_work_ && result_.causes.empty()) result_.is_complete = false;
    return model_.work <= max_work_;
  }

  /// A longer fault can be neither the cause nor an alternative. For floats, one that comes closer
  /// may be a little longer still.
  double maxBits() const {
    return std::min(best_bits_ + (is_exact_ ? 1 : 2) * kAlternativeBits,
                    evidence_.bits() + kAlternativeBits);
  }

  /// Gives a fault its place, which costs bits if the span has other operators of that kind.
  void place(Fault fault, size_t position, bool is_shared, Faults& faults) const {
    const std::vector<size_t>& kind = kinds_.at(kindOf(position));
    const bool has_place = !fault.stages.empty();
    const bool is_stored = fault.is_in_memory && position == model_.last();
    if (!has_place && is_shared && !fault.is_in_memory && !fault.is_fitted && kind.size() > 1) {
      // Each operator of the kind lists the same fault, so the last does that for all of them.
      if (position == kind.back()) faults.emplace_back(fault).stages = kind;
      if (position == kind.back()) faults.back().bits += 1;
    }
    if (!has_place) fault.stages = {position};
    if (!is_stored) fault.bits += 1.01 * bitsFor(static_cast<double>(kind.size()));
    faults.push_back(std::move(fault));
  }

  Faults earlierFaults() const {
    Faults faults;
    for (const EarlierFault& earlier : earlier_) {
      for (size_t position = model_.last() + 1; position-- > 0;) {
        const OpDef& def = model_.stages()[position].operation.def();
        const bool is_same_unit =
            def.op == earlier.op || (def.sumsProducts() && defOf(earlier.op).sumsProducts());
        const auto applies = [&](const Edit& edit) { return whyInapplicable(edit, def).empty(); };
        if (!(earlier.fault.is_in_memory ? position == model_.last() : is_same_unit) ||
            !std::ranges::all_of(earlier.fault.edits, applies))
          continue;
        Fault fault = earlier.fault;
        fault.stages.clear();
        fault.is_fitted = false;
        fault.bits = bitsFor(static_cast<double>(earlier_.size()));
        place(std::move(fault), position, true, faults);
      }
    }
    return faults;
  }

  /// From the last stage to the first, as the later ones cost less to try.
  void forEachBatch(const Round& round, const std::function<void(Faults)>& take) {
    allow(round.percent);
    Faults batch;
    for (size_t position = model_.last() + 1;
         position-- > 0 && round.bits <= maxBits() && mayGoOn();) {
      Faults listed;
      round.list({evidence_, model_, position, max_work_}, listed);
      model_.work += kWorkToList * std::ssize(listed);
      for (Fault& fault : listed) place(std::move(fault), position, round.is_shared, batch);
      if (batch.size() >= kBatch || &round == &kSolvedRound) take(std::exchange(batch, {}));
    }
    take(std::move(batch));
  }

  std::optional<double> valueAt(const Fault& fault, int64_t index) {
    const std::optional<Envelope> element =
        model_.predict(fault, Box::element(index, evidence_.actual().shape()), Detail::Value);
    return element ? std::optional(realAt(element->value, 0)) : std::nullopt;
  }

  /// The share of each probe's error that a fault removes, summed. It gives up, with 0, on a fault
  /// that removes little.
  double errorRemovedBy(const Fault& fault) {
    double removed = 0;
    for (size_t k = 0; k < probes_.size(); ++k) {
      const std::optional<double> value = valueAt(fault, probes_[k]);
      if (!value) return 0;
      removed += 1 - evidence_.misfitAt(probes_[k], *value);
      if (5 * removed + 2 < static_cast<double>(k)) return 0;
    }
    // An offset that suits the wrong elements gains nothing if it spoils the right ones.
    const auto wrong = static_cast<double>(evidence_.wrong().size());
    const double weight = std::min(2.0, static_cast<double>(evidence_.actual().size()) / wrong - 1);
    for (const int64_t probe : spared_) {
      const double value = valueAt(fault, probe).value_or(0);
      if (!IntervalTest(evidence_.actual().type())
               .accepts(evidence_.expected().intervalAt(probe), value))
        removed -= 2 * weight;
    }
    return removed;
  }

  /// A legal float differs from the model's, and may so round the other way under the same fault.
  bool comesClose(const Fault& fault) {
    int64_t misses = 0;
    for (int64_t k = 0; k < std::ssize(probes_); ++k) {
      const std::optional<double> value = valueAt(fault, probes_[k]);
      if (!value) return false;
      if (evidence_.misfitAt(probes_[k], *value) > 2 * kMaxMisfit) ++misses;
      if (misses >= 3 + k / 4) return false;
    }
    return 2 * misses <= std::ssize(probes_);
  }

  bool hitsWrongProbes(const Fault& fault) {
    if (!is_exact_) return comesClose(fault);
    for (auto probe = probes_.begin(); probe != probes_.end(); ++probe) {
      if (valueAt(fault, *probe) == realAt(evidence_.actual(), *probe)) continue;
      // What refutes one fault mostly refutes its neighbours too.
      std::rotate(probes_.begin(), probe, probe + 1);
      return false;
    }
    return true;
  }

  /// Any large error reproduces a saturated channel. So a fault must be shorter than the list of
  /// those channels, unless it claims no more than that they are constant or far off.
  bool fitsByChance(const Fault& fault) const {
    constexpr std::array kModest{"unwritten-region", "constant-region", "wrong-bias",
                                 "offset-error"};
    return saturation_bits_ && fault.bits + 2 > *saturation_bits_ &&
           !(fault.is_fitted && std::ranges::count(kModest, fault.name) > 0);
  }

  void test(Fault& fault) {
    if (fault.bits > maxBits() || fitsByChance(fault) || fits_[fault.name] >= kMaxFitsPerName)
      return;
    if (fault.is_fitted ? model_.work <= max_work_ + work_ / 4
                        : mayGoOn() && hitsWrongProbes(fault)) {
      const auto spoils = [&](int64_t probe) {
        return valueAt(fault, probe) != realAt(evidence_.actual(), probe);
      };
      if (!fault.is_fitted && is_exact_ && std::ranges::any_of(right_probes_, spoils)) {
        too_wide_.push_back(std::move(fault));
      } else {
        testWhole(std::move(fault));
      }
    }
  }

  void testRegions() {
    allow(kRegionPercent);
    std::ranges::stable_sort(too_wide_, {}, &Fault::bits);
    too_wide_.resize(std::min(too_wide_.size(), kMaxRegionTrials));
    for (Fault& fault : too_wide_) {
      if (fault.bits + kRegionBits <= maxBits() && mayGoOn()) testWhole(std::move(fault));
    }
  }

  void testWhole(Fault fault, bool may_confine = true) {
    const std::optional<Envelope> predicted = model_.predict(fault);
    if (!predicted) return;
    const Evidence left = evidence_.against(*predicted);
    const double misfit = evidence_.misfitOf(predicted->value);
    if (misfit > kMaxMisfit) return;
    if (left.wrong().empty()) {
      if ((is_exact_ && !predicted->lower) ||
          (holdsWithinBounds(predicted->value) && canGiveDump(fault, predicted->value)))
        note(std::move(fault), misfit);
      return;
    }

    std::vector<int64_t> spoilt;
    std::ranges::set_difference(left.wrong(), evidence_.wrong(), std::back_inserter(spoilt));
    if (spoilt.size() < left.wrong().size()) {
      const auto is_missed = [&](int64_t index) {
        return std::ranges::binary_search(evidence_.wrong(), index);
      };
      if (is_exact_ && probes_.size() < 2 * kProbes)
        probes_.insert(probes_.begin(), *std::ranges::find_if(left.wrong(), is_missed));
      return;
    }
    if (right_probes_.size() < kMaxRightProbes && !fault.is_fitted)
      right_probes_.push_back(spoilt[spoilt.size() / 2]);
    if (may_confine && confine(fault, spoilt)) testWhole(std::move(fault), false);
  }

  /// A wide bound leaves most elements right whatever happens to them, so a fault may fit the few
  /// wrong ones by luck. The true one also accounts for the error in the others that it changes.
  bool holdsWithinBounds(const Tensor& predicted) const {
    // Across many layers, different faults lead to much the same errors, so there it must do more.
    const double max_error_left = evidence_.origin().tolerance ? 1.0 / 16 : 1.0 / 3;
    const Envelope& expected = evidence_.expected();
    double before = 0;
    double after = 0;
    for (int64_t i = 0; i < predicted.size(); ++i) {
      const double right = realAt(expected.value, i);
      const double changed = realAt(predicted, i);
      if (changed == right || !evidence_.isKnown(i) || expected.isUnconstrained(i)) continue;
      const double device = realAt(evidence_.actual(), i);
      const Interval legal = expected.intervalAt(i);
      // No element counts for more than one that is far outside its bound.
      const double unit = std::max({legal.upper - legal.lower, std::abs(device - right) / 8,
                                    std::abs(device - changed) / 8});
      if (!std::isfinite(device + right + changed) || !std::isnormal(unit)) continue;
      before += std::abs(device - right) / unit;
      after += std::abs(device - changed) / unit;
    }
    return after <= max_error_left * before;
  }

  /// Intervals cannot say that a rounded result lies on a grid. But if the last edit leaves its own
  /// results as they are, it must leave the device's so too.
  bool canGiveDump(const Fault& fault, const Tensor& predicted) const {
    const Edit& edit = fault.edits.back();
    if (fault.stages.back() != model_.last() || edit.kind != Edit::Kind::Value ||
        edit.target != target::kResult || !edit.formula || edit.where ||
        edit.formula.uses(Symbol::Uncertainty))
      return true;
    const auto stays = [&](const Tensor& tensor) {
      const Envelope given{tensor};
      const auto is_same = [](double a, double b) { return a == b || std::isnan(a); };
      return std::ranges::equal(
          realsOf(tensor), realsOf(valueView(View(given), edit, 0, false).whole().value), is_same);
    };
    return !stays(predicted) || stays(evidence_.actual());
  }

  /// Confines a fault that explains all wrong elements to a region without the others that it
  /// spoils.
  bool confine(Fault& fault, const std::vector<int64_t>& spoilt) {
    const auto has_region = [](const Edit& edit) { return bool{edit.where}; };
    if (fault.stages.size() > 1 || std::ranges::any_of(fault.edits, has_region) ||
        fault.bits + kRegionBits > maxBits())
      return false;
    const std::vector<int64_t> places = model_.trace(fault.stages[0]);
    if (places.empty()) return false;
    std::array<std::vector<int64_t>, 2> sides{evidence_.wrong(), spoilt};
    for (std::vector<int64_t>& side : sides) {
      for (int64_t& index : side) index = places[index];
      if (std::ranges::min(side) < 0) return false;
    }
    model_.work += 400 * std::ssize(places);
    const std::optional<Region> region =
        fitRegion(model_.stages()[fault.stages[0]].operation.shape(), sides[0], sides[1]);
    if (!region) return false;
    const Formula where(region->formula);
    for (Edit& edit : fault.edits) edit.where = where;
    fault.shared_effect =
        fault.sharedEffect() + (fault.shared_effect.empty() ? ", in a part of the tensor" : "");
    fault.effect += ", in " + region->words;
    // What the memory held before is all but sure to be left in only a part of the result.
    const bool is_left_over = fault.is_fitted && (fault.name == "unwritten-region" ||
                                                  !fault.edits[0].from_tensor.empty());
    fault.bits += (is_left_over ? 0 : kRegionBits) + region->bits;
    return fault.bits <= maxBits();
  }

  void note(Fault fault, double misfit) {
    if (fitsByChance(fault)) return;
    const double bits = fault.bits;
    const bool is_believed = bits <= kShortBits
                                 ? bits + 2 <= evidence_.bits()
                                 : 1.5 * bits + 4 <= evidence_.bits() &&
                                       std::ssize(evidence_.wrong()) >= kMinWrongForLong;
    if (is_exact_) ++fits_[fault.name];
    if (is_believed && result_.causes.empty()) {
      int64_t whole = 0;
      for (const Stage& stage : model_.stages()) whole += stage.operation.cost();
      work_after_cause_ = model_.work + std::max(kWorkAfterCause, (is_exact_ ? 2 : 40) * whole);
      max_work_ = std::min(max_work_, work_after_cause_);
    }
    if (is_believed) best_bits_ = std::min(best_bits_, bits);
    (is_believed ? result_.causes : result_.guesses).push_back({{std::move(fault)}, bits, misfit});
  }

  /// The shortest stands first, unless another comes much closer.
  static void rank(std::vector<Cause>& causes) {
    if (causes.empty()) return;
    const double least = std::ranges::min(causes, {}, &Cause::misfit).misfit;
    std::ranges::stable_sort(causes, {}, [&](const Cause& cause) {
      return std::pair(cause.misfit > 2 * least + 0.01, cause.bits);
    });
  }

  const Evidence& evidence_;
  SpanModel& model_;
  std::span<const EarlierFault> earlier_;
  /// What the whole search may spend, and the model's work at which the present round ends.
  int64_t work_;
  int64_t max_work_;
  int64_t work_after_cause_ = INT64_MAX;
  /// Single elements, on which a fault is tried before the whole tensor is.
  std::vector<int64_t> probes_;
  /// Right elements: some that earlier faults have spoilt, and a sample of all.
  std::vector<int64_t> right_probes_;
  std::vector<int64_t> spared_;
  bool is_exact_;
  std::optional<double> saturation_bits_;
  /// The positions of the stages of each operator.
  std::map<Kind, std::vector<size_t>> kinds_;
  /// Faults that explain the wrong probes but spoil right ones, and may hold in a region.
  Faults too_wide_;
  std::map<std::string_view, int> fits_;
  double best_bits_ = 1e9;
  SearchResult result_;
};

int64_t workFor(const SpanModel& model) {
  int64_t elements = 0;
  for (const Stage& stage : model.stages()) {
    for (const Envelope& operand : stage.operation.operands) elements += operand.value.size();
  }
  elements = std::min(elements, kMaxWork / kWorkPerElement);
  // A tiny span has few faults that its errors could bear out. The square lets a larger one try
  // all.
  return std::min(kMinWork + (kWorkPerElement + 400 * elements) * elements, kMaxWork);
}

bool movesResult(const Fault& fault) {
  return fault.is_in_memory && fault.edits[0].kind == Edit::Kind::Read;
}

}  // namespace

SearchResult searchCauses(const Evidence& evidence, SpanModel& model,
                          std::span<const EarlierFault> earlier) {
  if (evidence.wrong().empty()) return {};
  // In a span that needs trials, one element depends on most others, and few faults can be tried.
  const int64_t work = workFor(model) / (evidence.origin().tolerance ? 2 : 1);
  SearchResult result = Search(evidence, model, earlier, work / 2).run();
  // Two shifts can add up to a mirror on a short axis, but they would not be its cause.
  if (!result.causes.empty() || !mirroredAxes(evidence).empty()) return result;
  if (evidence.saturationBits()) return result;

  // A second fault is looked for in what the most promising first ones leave.
  std::vector<std::pair<Fault, Evidence>> partials =
      Search(evidence, model, earlier, work / 4).partialFaults();
  if (!partials.empty() && 2 * partials[0].second.bits() < evidence.bits())
    result.partial = partials[0].first;
  for (size_t k = 0; k < std::min(partials.size(), kMaxFirstFaults) && result.causes.empty(); ++k) {
    const auto& [first, left] = partials[k];
    SpanModel changed = model.assuming(first);
    for (Cause& cause : Search(left, changed, earlier, work / 6).run().causes) {
      // Two moves that add up to a third say nothing about the device.
      if (movesResult(first) && movesResult(cause.faults[0])) continue;
      cause.bits += first.bits + kSecondFaultBits;
      cause.faults.insert(cause.faults.begin(), first);
      if (2 * cause.bits <= evidence.bits()) result.causes.push_back(std::move(cause));
    }
  }
  return result;
}

}  // namespace assay

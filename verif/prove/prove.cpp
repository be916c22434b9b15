#include "prove/prove.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <set>
#include <utility>

#include "core/float_environment.h"
#include "core/shape.h"
#include "core/text.h"
#include "graph/elided.h"
#include "prove/check_list.h"
#include "prove/safe_range.h"
#include "prove/search.h"

namespace assay {
namespace {

// The analyses, from the one that every graph gets to those that only open checks do. Each is sound
// alone, so a check holds if any proves it.
constexpr Precision kByChannel;
constexpr Precision kByCoarseCases{.max_cells = 1 << 12, .max_cases = 1 << 10};
constexpr Precision kByEveryValue{.max_cells = 1 << 18, .max_terms = 1 << 27, .max_cases = 1 << 16};
constexpr Precision kByElement{.max_cells = 1 << 21, .max_terms = int64_t{1} << 32};
constexpr Precision kForBisection{.max_cells = 1 << 16, .max_terms = 1 << 24};
constexpr int64_t kLoopWork = 1 << 22;
constexpr int kMaxPassesOfFinerCases = 6;

/// The first analysis gets this long even under a shorter timeout: without it there is no report.
constexpr double kMinSecondsOfFirstAnalysis = 20;
constexpr double kSecondsOfSafeRanges = 10;
/// The time for one way of searching, on one check, in the first round.
constexpr double kFirstSlice = 0.25;
/// Once the verdict is known, other open checks get this much more time.
constexpr double kSecondsAfterFailure = 3;
constexpr size_t kMaxWitnesses = 16;
/// A small file can declare inputs that would fill the memory and the disk. No inputs are made that
/// together are larger than this.
constexpr int64_t kMaxBytesOfInputs = int64_t{1} << 28;
constexpr int64_t kFirstLoopIterations = 1 << 10;

/// Thrown from a checkpoint.
struct TimeIsUp {};

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

void requireSensible(const Graph& graph, const ProofRequest& request) {
  if (!(request.timeout >= 0) || std::isinf(request.timeout))
    throw CannotRun(fmt::format("the timeout is {}, but must be 0 or more", request.timeout));
  if (request.accumulator_bits < 0 || request.accumulator_bits > 64) {
    throw CannotRun(
        fmt::format("an accumulator of {} bits was asked about, but it must have 1 to 64",
                    request.accumulator_bits));
  }
  if (!graph.blocks.empty()) requireKnownInputs(graph.blocks.front(), request.ranges);
}

void requireStaticShapes(const SubgraphTraverser& graph) {
  for (const SubgraphTraverser* traverser : graph.allTraversers()) {
    for (const TensorDecl& tensor : traverser->block().tensors) {
      if (!isDynamic(tensor)) continue;
      throw CannotRun(fmt::format(
          "tensor {} has the dynamic shape {}, but a proof is for one shape: fill the shapes in "
          "with tosa_assay infer-shapes",
          quote(tensor.name), formatDeclaredShape(tensor)));
    }
  }
}

bool canMakeInputs(const LinkedBlock& block) {
  int64_t bytes = 0;
  for (const TensorId id : block.inputs) {
    if (id == kNone || block.tensor(id).type == DType::Unknown || isDynamic(block.tensor(id)))
      return false;
    bytes = saturatingAdd(bytes, storageSize(block.tensor(id).type, block.tensor(id).shape));
  }
  return bytes <= kMaxBytesOfInputs;
}

class Prover {
 public:
  Prover(const Graph& graph, const ProofRequest& request)
      : request_(request), model_(graph, searchOptions(graph)), timeout_(request.timeout) {}

  Proof run() {
    proof_.accumulator_bits = request_.accumulator_bits;
    if (model_.status() != GraphStatus::Valid) return withStaticVerdict();
    requireStaticShapes(graph());
    requireWeights(model_.graph());
    domains_ = inputDomains(graph().linked(), request_.ranges);

    within(std::max(timeout_, kMinSecondsOfFirstAnalysis),
           [&] { analysis_ = analyse(domains_, settingsOf(kByChannel)); });
    checks_ = CheckList(graph(), analysis_ ? &*analysis_ : nullptr);
    if (analysis_ && checks_.hasOpen()) settleOpenChecks();

    proof_.checks = checks_.describe(graph(), analysis_ && analysis_->has_widened);
    putWorstWitnessFirst();
    proof_.verdict = verdict();
    describeInputs();
    if (analysis_) describeLayers();
    return std::move(proof_);
  }

 private:
  const SubgraphTraverser& graph() const { return model_.traverser(); }

  Options searchOptions(const Graph& whole) {
    Options options = request_.model;
    options.level = effectiveLevel(options.level, whole);
    options.mode = Mode::Normal;
    options.terminate_early = false;
    options.checkpoint = [this] { checkpoint(); };
    return options;
  }

  void checkpoint() const {
    if (request_.model.checkpoint) request_.model.checkpoint();
    const double now = stopwatch_.seconds();
    if (request_.on_progress && analysis_) request_.on_progress(now);
    if (now > deadline_) throw TimeIsUp();
  }

  /// Does the work, or as much of it as fits before the deadline.
  template <class Work>
  void within(double deadline, Work work) {
    deadline_ = deadline;
    try {
      checkpoint();
      work();
    } catch (const TimeIsUp&) {
      // What the work had found by then is recorded.
    }
    deadline_ = HUGE_VAL;
  }

  AnalysisSettings settingsOf(const Precision& precision, int64_t loop_work = kLoopWork) {
    return {.precision = precision,
            .max_loop_work = loop_work,
            .accumulator_bits = request_.accumulator_bits,
            .checkpoint = [this] { checkpoint(); }};
  }

  GraphAnalysis analyse(std::span<const InputDomain> domains,
                        const AnalysisSettings& settings) const {
    return analyseRanges(graph(), model_.options(), rangesOf(domains), settings);
  }

  bool isOver() const {
    return !checks_.hasOpen() || stopwatch_.seconds() > timeout_ ||
           proof_.witnesses.size() >= kMaxWitnesses;
  }

  /// Proofs and searches take turns, the cheap ones first.
  void settleOpenChecks() {
    refine(settingsOf(kByCoarseCases));
    const bool can_search = canMakeInputs(graph().linked());
    const bool has_one_run = domains_.empty() && model_.variables().state().empty();
    for (int round = 0; !isOver(); ++round) {
      if (can_search) search(round);
      if (round == 0 && analysis_->has_widened) refine(settingsOf(kByChannel, INT64_MAX / 4));
      if (round == 0) refine(settingsOf(kByEveryValue, 8 * kLoopWork));
      if (round == 1 && !proof_.witnesses.empty()) break;

      if (round == 2) refine(settingsOf(kByElement));
      if (round > 2 && (!can_search || has_one_run)) break;
    }
  }

  /// Analyses again what the open checks depend on, and then with ever finer cases where those
  /// checks may fail. It leaves time for what comes after it.
  void refine(AnalysisSettings settings) {
    within((stopwatch_.seconds() + timeout_) / 2, [&] {
      int passes = 0;
      while (!isOver() && refineOnce(settings) && ++passes < kMaxPassesOfFinerCases) continue;
    });
  }

  /// Returns whether it has added cuts to the settings.
  bool refineOnce(AnalysisSettings& settings) {
    std::vector<NodePlace> places;
    for (const Check& check : checks_.all()) {
      if (check.isOpen()) places.push_back(check.place);
    }
    settings.nodes = NodeSelection(graph(), places);
    const GraphAnalysis finer = analyse(domains_, settings);
    checks_.refine(finer, settings.nodes);
    narrowAnalysis(finer, settings.nodes);

    bool has_new_cuts = false;
    for (const NodePlace place : std::set(places.begin(), places.end())) {
      for (const auto& [tensor, suspects] : finer.at(place).suspect_cases) {
        Cuts& all = settings.cuts[{place.block, tensor}];
        if (std::ssize(all) > 2 * kMaxPassesOfFinerCases * settings.precision.max_cases) continue;
        const Cuts cuts = cutsWithin(suspects, 2 * settings.precision.max_cases);
        all.insert(all.end(), cuts.begin(), cuts.end());
        has_new_cuts = has_new_cuts || !cuts.empty();
      }
    }
    return has_new_cuts;
  }

  void narrowAnalysis(const GraphAnalysis& finer, const NodeSelection& nodes) {
    analysis_->has_widened = analysis_->has_widened && finer.has_widened;
    forEachNode([&](NodePlace place, const LinkedBlock& block) {
      if (!nodes.covers(place)) return;
      NodeAnalysis& node = analysis_->at(place);
      const NodeAnalysis& other = finer.at(place);
      node.is_reached = node.is_reached && other.is_reached;
      node.may_not_end = node.may_not_end && other.may_not_end;
      if (!other.suspect_cases.empty()) node.suspect_cases = other.suspect_cases;
      if (node.accumulator && other.accumulator)
        node.accumulator->reached = meet(node.accumulator->reached, other.accumulator->reached);
      for (const TensorId id : block.nodes[place.node].outputs) {
        Range& range = analysis_->blocks[place.block].tensors[id];
        range = meet(range, finer.blocks[place.block].tensors[id]);
      }
    });
  }

  template <class Visit>
  void forEachNode(Visit visit) const {
    for (size_t index = 0; index < graph().allTraversers().size(); ++index) {
      const LinkedBlock& block = graph().allTraversers()[index]->linked();
      for (const NodeId id : block.order) visit(NodePlace{index, id}, block);
    }
  }

  void search(int round) {
    // One input on which a loop hardly ends must not keep all others from being tried.
    Options options = model_.options();
    options.max_loop_iterations =
        std::min(options.max_loop_iterations, kFirstLoopIterations << std::min(4 * round, 40));
    Trials trials(model_.withOptions(options), domains_, round,
                  [&](const Witness& witness, const std::vector<Diagnostic>& diagnostics) {
                    judgeRun(trials, witness, diagnostics);
                  });
    const auto for_a_slice = [&](const auto& work) {
      if (!isOver())
        within(std::min(stopwatch_.seconds() + std::ldexp(kFirstSlice, round), timeout_), work);
    };
    for_a_slice([&] {
      trials.watch(sumsOfOpenWidth());
      sweepInputs(trials, round, [&] { return isOver(); });
    });
    // The list may grow on the way, so a check is held by its position.
    for (size_t i = 0; i < checks_.all().size() && !isOver(); ++i) {
      const Target target{checks_.all()[i].place, checks_.all()[i].finding,
                          [&, i] { return !checks_.all()[i].isOpen() || isOver(); }};
      if (!checks_.all()[i].isOpen()) continue;
      for_a_slice([&] { climbTowards(trials, target, *analysis_, round); });
      if (checks_.all()[i].isOpen())
        for_a_slice([&] { bisectTowards(trials, target, settingsOf(kForBisection), round); });
    }
    proof_.trials += trials.count();
  }

  /// The result of a node whose sums are asked about, if that result is the sum itself.
  std::optional<TensorPlace> sumOf(const Check& check) const {
    if (!check.isAboutWidth() || !check.isOpen()) return std::nullopt;
    const LinkedBlock& block = graph().allTraversers()[check.place.block]->linked();
    const TensorId result = block.nodes[check.place.node].outputs[0];
    if (block.tensor(result).type != analysis_->at(check.place).accumulator->type)
      return std::nullopt;
    return TensorPlace{check.place.block, result};
  }

  std::vector<TensorPlace> sumsOfOpenWidth() const {
    std::vector<TensorPlace> sums;
    for (const Check& check : checks_.all()) {
      if (const auto sum = sumOf(check)) sums.push_back(*sum);
    }
    return sums;
  }

  /// Only here does a check come to fail, and only by what the model has computed.
  void judgeRun(const Trials& trials, const Witness& witness,
                const std::vector<Diagnostic>& diagnostics) {
    if (diagnostics.empty() && request_.accumulator_bits == 0) return;
    for (size_t i = 0; i < domains_.size(); ++i) {
      if (!domains_[i].contains(witness.inputs[i])) return;
    }
    bool is_new = false;
    const auto fail = [&](size_t position, const Diagnostic& diagnostic) {
      checks_.fail(position, diagnostic, proof_.witnesses.size());
      is_new = true;
    };
    for (const Diagnostic& diagnostic : diagnostics) {
      const size_t position = checks_.find(diagnostic);
      const Check& check = checks_.all()[position];
      // A check that stands for several may fail as an ERROR first, and as something worse later.
      const GraphStatus before = check.diagnostic.status();
      if (!check.witness || worseOf(before, diagnostic.status()) != before)
        fail(position, diagnostic);
    }
    for (size_t position = 0; position < checks_.all().size() && diagnostics.empty(); ++position) {
      const Check& check = checks_.all()[position];
      const auto watched = sumOf(check);
      const Tensor sums = watched ? trials.valueOf(*watched) : Tensor();
      const Range found = sums ? RangeTensor::known(sums).hull() : Range();
      if (check.finding.allowed.contains(found)) continue;
      const WideInteger worst = -found.lowest > found.highest ? found.lowest : found.highest;
      Diagnostic diagnostic = check.diagnostic;
      diagnostic.message =
          makeDiagnostic("", kAccumulatorBitsRule,
                         {toRuleValue(worst), toRuleValue(request_.accumulator_bits)})
              .message;
      fail(position, diagnostic);
    }
    if (!is_new) return;
    if (witness.status == GraphStatus::Unpredictable)
      timeout_ = std::min(timeout_, stopwatch_.seconds() + kSecondsAfterFailure);
    proof_.witnesses.push_back(witness);
  }

  void putWorstWitnessFirst() {
    std::vector<Witness>& all = proof_.witnesses;
    for (size_t i = 1; i < all.size(); ++i) {
      if (worseOf(all[0].status, all[i].status) == all[0].status) continue;
      std::swap(all[0], all[i]);
      for (ProofCheck& check : proof_.checks) {
        if (check.witness == 0U || check.witness == i) check.witness = i - *check.witness;
      }
    }
  }

  ProofVerdict verdict() const {
    if (!proof_.witnesses.empty()) {
      return proof_.witnesses[0].status == GraphStatus::Error ? ProofVerdict::Error
                                                              : ProofVerdict::Refuted;
    }
    return analysis_ && !checks_.hasOpen() ? ProofVerdict::Proved : ProofVerdict::Inconclusive;
  }

  /// What validation finds holds for any input, so any input is a witness.
  Proof withStaticVerdict() {
    proof_.diagnostics = graph().diagnostics();
    const bool is_error = model_.status() == GraphStatus::Error;
    proof_.verdict = is_error ? ProofVerdict::Error : ProofVerdict::Refuted;
    if (is_error || !canMakeInputs(graph().linked())) return std::move(proof_);
    Witness witness{.status = model_.status()};
    for (const TensorId id : graph().linked().inputs) {
      const TensorDecl& input = graph().linked().tensor(id);

      witness.inputs.push_back(
          InputDomain{&input, rangeOfInput(input, request_.ranges)}.filledWith(0));
    }
    proof_.witnesses.push_back(std::move(witness));
    return std::move(proof_);
  }

  void describeInputs() {
    std::vector<InputDomain> safe_domains = domains_;
    const std::vector<bool> is_index = findIndexInputs(graph().linked());
    bool is_narrowed = false;
    const double deadline = stopwatch_.seconds() + kSecondsOfSafeRanges;
    for (size_t i = 0; i < domains_.size(); ++i) {
      const TensorDecl& declared = *domains_[i].declared;
      ProofInput& input = proof_.inputs.emplace_back(
          ProofInput{declared.name, declared.type, declared.shape, domains_[i].range, is_index[i]});
      if (!input.is_index) continue;
      within(deadline, [&] {
        input.safe_range =
            safeRangeOf(graph(), model_.options(), safe_domains, i, settingsOf(kByCoarseCases));
      });
      if (input.safe_range) safe_domains[i].range = *input.safe_range;
      is_narrowed = is_narrowed || input.safe_range;
    }
    if (is_narrowed)
      within(deadline, [&] { proof_.is_proved_in_safe_ranges = isProved(safe_domains); });
  }

  bool isProved(std::span<const InputDomain> domains) {
    const GraphAnalysis first = analyse(domains, settingsOf(kByChannel));
    CheckList checks(graph(), &first);
    if (checks.hasOpen()) checks.refine(analyse(domains, settingsOf(kByCoarseCases)), {});
    return !checks.hasOpen();
  }

  void describeLayers() {
    forEachNode([&](NodePlace place, const LinkedBlock& block) {
      const NodeAnalysis& node = analysis_->at(place);
      if (node.may_not_end) proof_.unbounded_loops.push_back(labelOf(graph(), place));
      const std::vector<TensorId>& outputs = block.nodes[place.node].outputs;
      if (!node.is_reached || outputs.empty() || block.nodes[place.node].inputs.empty()) return;
      const DType type = block.tensor(outputs[0]).type;
      if (type == DType::Shape) return;
      proof_.layers.push_back({labelOf(graph(), place), type,
                               analysis_->blocks[place.block].tensors[outputs[0]],
                               node.accumulator});
    });
  }

  const ProofRequest& request_;
  Stopwatch stopwatch_;
  double deadline_ = HUGE_VAL;
  std::optional<GraphAnalysis> analysis_;
  Model model_;
  double timeout_;
  std::vector<InputDomain> domains_;
  CheckList checks_;
  Proof proof_;
};

}  // namespace

Proof prove(const Graph& graph, const ProofRequest& request) {
  requireSensible(graph, request);
  const DefaultFloatEnvironment exact;
  return Prover(graph, request).run();
}

}  // namespace assay

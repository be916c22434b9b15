#include "compare/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "compare/graph_search.h"
#include "core/text.h"
#include "tosa_assay/cannot_run.h"

namespace assay {
namespace {

constexpr std::array<std::string_view, 3> kModeNames{"recursive", "intermediate", "graph"};

class Comparer {
 public:
  Comparer(Bench& bench, CompareMode mode)
      : bench_(bench), cutter_(bench.cutter()), block_(cutter_.block()), mode_(mode) {}

  Comparison compare() {
    const Observation in_graph = mode_ == CompareMode::Recursive
                                     ? runPrefixes()
                                     : bench_.run(cutter_.exposed(cutter_.operators()));
    if (!in_graph.failure) result_.overview.push_back(in_graph);
    const std::vector<TensorId> wrong = bench_.originsOf(in_graph);
    const bool differs = in_graph.failure || !wrong.empty();
    if (differs || mode_ == CompareMode::Graph) isolate(cutter_.operators(), bench_.reference());
    if (!wrong.empty()) isolateOnOwnOperands(in_graph, wrong);
    searchGraph(in_graph, differs, wrong);
    keepUnexplained(in_graph, wrong);
    if (result_.faults.empty() && failure_of_all_) add(traceFailure(bench_, *failure_of_all_));
    if (result_.faults.empty()) add(findDrift(bench_, in_graph));
    return std::move(result_);
  }

 private:
  /// Stops at the first failure, since each longer prefix would only fail or time out again.
  Observation runPrefixes() {
    const Operators& operators = cutter_.operators();
    std::vector<Cut> cuts;
    for (const NodeId id : operators) cuts.push_back(cutter_.upTo(id));
    const std::vector<Observation> prefixes = bench_.run(cuts, {}, Bench::OnFailure::Stop);
    for (const Observation& prefix : prefixes) {
      if (prefix.failure) return prefix;
    }
    return bench_.join(cutter_.exposed(operators), prefixes);
  }

  /// Those that fail are left out of what is returned.
  std::vector<Observation> runEachAlone(const Operators& operators,
                                        const std::shared_ptr<const TensorValues>& feed) {
    std::vector<Cut> cuts;
    for (const NodeId id : operators) cuts.push_back(cutter_.isolated({id}));
    std::vector<Observation> finished;
    for (Observation& alone : bench_.run(cuts, feed)) {
      if (alone.failure) {
        add(faultIn(alone, alone.cut.outputs.front(), BackendFault::Evidence::Alone));
      } else {
        finished.push_back(std::move(alone));
      }
    }
    return finished;
  }

  Observation runIsolated(const Operators& operators,
                          const std::shared_ptr<const TensorValues>& feed) {
    const Cut all = cutter_.isolated(operators);
    Observation together;
    if (mode_ == CompareMode::Graph) {
      together = std::move(bench_.run({&all, 1}, feed).front());
      if (!together.failure) return together;
    }
    const std::vector<Observation> finished = runEachAlone(operators, feed);
    if (together.failure && finished.size() == operators.size()) noteFailureOfAll(together);
    Operators ran;
    for (const Observation& alone : finished) ran.push_back(alone.cut.operators.front());
    return bench_.join(cutter_.isolated(ran), finished);
  }

  /// A backend may refuse a graph of so many inputs, or be slow on it, but not crash.
  void noteFailureOfAll(const Observation& together) {
    using Kind = BackendFailure::Kind;
    const BackendFailure& failure = *together.failure;
    result_.advice.push_back(fmt::format(
        "Each operator was run alone, because with all in one graph {}.", failure.message));
    if (failure.kind == Kind::Crash || failure.kind == Kind::BadOutput) failure_of_all_ = together;
  }

  void isolate(const Operators& operators, const std::shared_ptr<const TensorValues>& feed) {
    Observation isolated = runIsolated(cutter_.separable(operators), feed);
    const std::vector<TensorId> origins = bench_.originsOf(isolated);
    // The report takes its details from the broken operators alone.
    Observation broken = isolated;
    broken.cut = cutter_.isolated(producersOf(origins));
    std::erase_if(broken.results, [&](const auto& result) {
      return std::ranges::count(broken.cut.outputs, result.first) == 0;
    });
    const auto shared = std::make_shared<const Observation>(std::move(broken));
    for (const TensorId origin : origins)
      add(BackendFault{origin, BackendFault::Evidence::Alone, shared});
    if (feed == bench_.reference()) result_.overview.push_back(std::move(isolated));
  }

  /// A fault may need values that only an earlier fault brings about.
  void isolateOnOwnOperands(const Observation& in_graph, std::vector<TensorId> wrong) {
    std::erase_if(wrong, [&](TensorId id) { return blamed_.contains(id); });
    if (wrong.empty()) return;
    TensorValues own = in_graph.results;
    own.insert(bench_.reference()->begin(), bench_.reference()->end());
    isolate(producersOf(wrong), std::make_shared<const TensorValues>(std::move(own)));
  }

  /// Each fault that is found is cut out of the graph, so that it hides no other.
  void searchGraph(const Observation& in_graph, bool differs, const std::vector<TensorId>& wrong) {
    const bool is_recursive = mode_ == CompareMode::Recursive;
    Operators operators = soundOperators();
    // Prefixes that pass vouch for every tensor, as the exposed graph does.
    bool can_reuse = result_.faults.empty() && !(is_recursive && differs);
    for (;; can_reuse = false) {
      const Observation exposed = can_reuse ? in_graph : bench_.run(cutter_.exposed(operators));
      if (!can_reuse && !exposed.failure && in_graph.failure) result_.overview.push_back(exposed);
      const bool is_suspect = is_recursive && !unexplained(wrong).empty();
      std::optional<BackendFault> fault = findFaultInGraph(bench_, exposed, is_suspect);
      if (!fault && result_.faults.empty() && in_graph.failure) {
        fault = findFaultInGraph(bench_, in_graph, false);
      }
      if (!add(std::move(fault))) return;
      const size_t count_before = operators.size();
      operators = soundOperators();
      if (operators.size() == count_before) return;
    }
  }

  /// A tensor after a wrong one may look wrong only because the backend gave out one value and used
  /// another. Any other that has no fault yet is unexplained.
  std::vector<TensorId> unexplained(std::vector<TensorId> wrong) const {
    std::set<TensorId> all(wrong.begin(), wrong.end());
    // What is written to a variable reaches its readers unseen.
    for (const NodeId id : cutter_.operators()) {
      const LinkedNode& node = block_.nodes[id];
      if (std::ranges::none_of(node.inputs, [&](TensorId input) { return all.contains(input); }))
        continue;
      std::ranges::copy_if(node.outputs, std::inserter(all, all.end()),
                           [&](TensorId output) { return block_.tensor(output).is_variable; });
    }
    std::erase_if(wrong, [&](TensorId id) {
      return blamed_.contains(id) ||
             hasOperand(id, [&](TensorId operand) { return all.contains(operand); });
    });
    return wrong;
  }

  /// What was wrong once never passes, even if no later run shows it. But two prefixes may round a
  /// float operand differently, and then the one proves nothing about the other.
  void keepUnexplained(const Observation& in_graph, const std::vector<TensorId>& wrong) {
    const auto shared = std::make_shared<const Observation>(in_graph);
    for (const TensorId id : unexplained(wrong)) {
      const bool may_be_rounding =
          mode_ == CompareMode::Recursive && hasOperand(id, [&](TensorId operand) {
            return isFloat(block_.tensor(operand).type) && in_graph.results.contains(operand);
          });
      if (!may_be_rounding) add(BackendFault{id, BackendFault::Evidence::Graph, shared});
    }
  }

  bool hasOperand(TensorId id, const std::function<bool(TensorId)>& fits) const {
    const NodeId producer = block_.tensors[id].producer;
    return producer != kNone && std::ranges::any_of(block_.nodes[producer].inputs, fits);
  }

  Operators producersOf(const std::vector<TensorId>& tensors) const {
    std::set<NodeId> producers;
    for (const TensorId id : tensors) producers.insert(block_.tensors[id].producer);
    Operators ordered = cutter_.operators();
    std::erase_if(ordered, [&](NodeId id) { return !producers.contains(id); });
    return ordered;
  }

  Operators soundOperators() const {
    if (blamed_.empty()) return cutter_.operators();
    Operators sound = cutter_.separable(cutter_.operators());
    std::erase_if(sound, [&](NodeId id) {
      return std::ranges::any_of(block_.nodes[id].outputs,
                                 [&](TensorId result) { return blamed_.contains(result); });
    });
    return sound;
  }

  /// Returns whether there is a fault, and it is new.
  bool add(std::optional<BackendFault> fault) {
    if (!fault || !blamed_.insert(fault->tensor).second) return false;
    result_.faults.push_back(std::move(*fault));
    return true;
  }

  Bench& bench_;
  const Cutter& cutter_;
  const LinkedBlock& block_;
  CompareMode mode_;
  Comparison result_;
  std::set<TensorId> blamed_;
  /// The run of all isolated operators, if it broke down although none does alone.
  std::optional<Observation> failure_of_all_;
};

}  // namespace

std::string_view nameOf(CompareMode mode) { return kModeNames[static_cast<size_t>(mode)]; }

CompareMode compareModeNamed(std::string_view name) {
  const auto* const found = std::ranges::find(kModeNames, toLower(name));
  if (found != kModeNames.end()) return static_cast<CompareMode>(found - kModeNames.begin());
  throw CannotRun(
      fmt::format("the mode is {}, but can be recursive, intermediate or graph", quote(name)));
}

Comparison compareBackend(Bench& bench, CompareMode mode) {
  return Comparer(bench, mode).compare();
}

}  // namespace assay

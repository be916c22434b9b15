#include "compare/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <unordered_map>

#include "compare/graph_search.h"
#include "core/text.h"
#include "tosa_assay/cannot_run.h"

namespace assay {
namespace {

constexpr std::array<std::string_view, 3> kModeNames{"recursive", "intermediate", "graph"};

class Comparer {
 public:
  Comparer(BackendRunner& runner, CompareMode mode)
      : runner_(runner), extractor_(runner.extractor()), block_(extractor_.block()), mode_(mode) {}

  Comparison compare() {
    // This comes first, so that a limit that names no tensor is refused before any run.
    result_.tensors = runner_.judge({.feed = runner_.reference()}, {});
    const CutRun in_graph = mode_ == CompareMode::Recursive
                                ? runPrefixes()
                                : runner_.run(extractor_.exposed(extractor_.operators()));
    if (!in_graph.failure) overview_.push_back(in_graph);
    const std::vector<TensorId> wrong = runner_.originsOf(in_graph);
    const bool differs = in_graph.failure || !wrong.empty();
    if (differs || mode_ == CompareMode::Graph)
      isolate(extractor_.operators(), runner_.reference());
    if (!wrong.empty()) isolateOnOwnOperands(in_graph, wrong);
    searchGraph(in_graph, differs, wrong);
    keepUnexplained(in_graph, wrong);
    if (failure_of_all_) add(traceFailure(runner_, *failure_of_all_));
    if (result_.faults.empty()) add(findDrift(runner_, in_graph));
    addStates();
    return std::move(result_);
  }

 private:
  /// Stops at the first failure, since each longer prefix would only fail or time out again.
  CutRun runPrefixes() {
    const Operators& operators = extractor_.operators();
    std::vector<Cut> cuts;
    for (const NodeId id : operators) cuts.push_back(extractor_.upTo(id));
    // An input or a constant may be an output too, and ends no prefix.
    Cut others{operators, block_.outputs};
    std::erase_if(others.outputs, [&](TensorId id) {
      return block_.tensors[id].producer != kNone && !block_.isConstant(id);
    });
    cuts.push_back(others);
    const std::vector<CutRun> prefixes = runner_.run(cuts, {}, BackendRunner::OnFailure::Stop);
    for (const CutRun& prefix : prefixes) {
      if (prefix.failure) return prefix;
    }
    return runner_.join(extractor_.exposed(operators), prefixes);
  }

  /// Those that fail are left out of what is returned.
  std::vector<CutRun> runEachAlone(const Operators& operators,
                                   const std::shared_ptr<const TensorValues>& feed) {
    std::vector<Cut> cuts;
    for (const NodeId id : operators) cuts.push_back(extractor_.isolated({id}));
    std::vector<CutRun> finished;
    for (CutRun& alone : runner_.run(cuts, feed)) {
      if (alone.failure) {
        add(faultIn(alone, alone.cut.outputs.front(), BackendFault::Scope::Alone));
      } else {
        finished.push_back(std::move(alone));
      }
    }
    return finished;
  }

  CutRun runIsolated(const Operators& operators, const std::shared_ptr<const TensorValues>& feed) {
    const Cut all = extractor_.isolated(operators);
    CutRun together;
    if (mode_ == CompareMode::Graph) {
      together = std::move(runner_.run({&all, 1}, feed).front());
      if (!together.failure) return together;
    }
    const std::vector<CutRun> finished = runEachAlone(operators, feed);
    if (together.failure && finished.size() == operators.size()) noteFailureOfAll(together);
    Operators ran;
    for (const CutRun& alone : finished) ran.push_back(alone.cut.operators.front());
    return runner_.join(extractor_.isolated(ran), finished);
  }

  /// A backend may refuse a graph of so many inputs, or be slow on it, but not crash.
  void noteFailureOfAll(const CutRun& together) {
    using Kind = BackendFailure::Kind;
    const BackendFailure& failure = *together.failure;
    result_.advice.push_back(fmt::format(
        "Each operator was run alone, because with all in one graph {}.", failure.message));
    if (failure.kind == Kind::Crash || failure.kind == Kind::BadOutput) failure_of_all_ = together;
  }

  void isolate(const Operators& operators, const std::shared_ptr<const TensorValues>& feed) {
    CutRun isolated = runIsolated(extractor_.separable(operators), feed);
    const std::vector<TensorId> origins = runner_.originsOf(isolated);
    // The report takes its details from the broken operators alone.
    CutRun broken = isolated;
    broken.cut = extractor_.isolated(producersOf(origins));
    std::erase_if(broken.results, [&](const auto& result) {
      return std::ranges::count(broken.cut.outputs, result.first) == 0;
    });
    const auto shared = std::make_shared<const CutRun>(std::move(broken));
    for (const TensorId origin : origins)
      add(BackendFault{origin, BackendFault::Scope::Alone, shared});
    if (feed == runner_.reference()) overview_.push_back(std::move(isolated));
  }

  /// A fault may need values that only an earlier fault brings about.
  void isolateOnOwnOperands(const CutRun& in_graph, std::vector<TensorId> wrong) {
    std::erase_if(wrong, [&](TensorId id) { return blamed_.contains(id); });
    if (wrong.empty()) return;
    TensorValues own = in_graph.results;
    own.insert(runner_.reference()->begin(), runner_.reference()->end());
    isolate(producersOf(wrong), std::make_shared<const TensorValues>(std::move(own)));
  }

  /// Each fault that is found is cut out of the graph, so that it hides no other.
  void searchGraph(const CutRun& in_graph, bool differs, const std::vector<TensorId>& wrong) {
    const bool is_recursive = mode_ == CompareMode::Recursive;
    Operators operators = soundOperators();
    // Prefixes that pass vouch for every tensor, as the exposed graph does.
    bool can_reuse = result_.faults.empty() && !(is_recursive && differs);
    for (;; can_reuse = false) {
      const CutRun exposed = can_reuse ? in_graph : runner_.run(extractor_.exposed(operators));
      if (!can_reuse && !exposed.failure && in_graph.failure) overview_.push_back(exposed);
      const bool is_suspect = is_recursive && !unexplained(wrong).empty();
      std::optional<BackendFault> fault =
          findFaultInGraph(runner_, exposed, is_suspect, fused_runs_);
      if (!fault && result_.faults.empty() && in_graph.failure) {
        fault = findFaultInGraph(runner_, in_graph, false, fused_runs_);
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
    for (const NodeId id : extractor_.operators()) {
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
  /// float operand differently, so there the longer one is judged by itself.
  void keepUnexplained(const CutRun& in_graph, const std::vector<TensorId>& wrong) {
    const auto shared = std::make_shared<const CutRun>(in_graph);
    for (const TensorId id : unexplained(wrong)) {
      const bool may_be_rounding =
          mode_ == CompareMode::Recursive && hasOperand(id, [&](TensorId operand) {
            return isFloat(block_.tensor(operand).type) && in_graph.results.contains(operand);
          });
      if (!may_be_rounding) {
        add(BackendFault{id, BackendFault::Scope::Graph, shared});
        continue;
      }
      // An earlier fault would reach the prefix unseen, and be blamed a second time.
      const auto is_blamed = [&](TensorId result) { return blamed_.contains(result); };
      if (std::ranges::any_of(extractor_.resultsOf(extractor_.coneOf(id)), is_blamed)) continue;
      const CutRun only{.feed = in_graph.feed, .results = {{id, in_graph.results.at(id)}}};
      CutRun prefix = runner_.join(extractor_.upTo(block_.tensors[id].producer), {&only, 1});
      if (runner_.originsOf(prefix).empty()) {
        fused_runs_.push_back(std::move(prefix));
      } else {
        add(faultIn(std::move(prefix), id, BackendFault::Scope::Graph));
      }
    }
  }

  void addStates() {
    // Constants are listed only by a run that gives them out, as the first does.
    if (!overview_.empty()) result_.tensors = runner_.judge(overview_.front(), blamed_);
    std::unordered_map<std::string_view, TensorFinding*> by_name;
    for (TensorFinding& tensor : result_.tensors) {
      if (block_.find(tensor.name) != kNone)
        by_name[block_.tensor(block_.find(tensor.name)).name] = &tensor;
    }
    const auto take = [&](const CutRun& cut_run, const auto& says_more) {
      for (TensorFinding& tensor : runner_.judge(cut_run, blamed_)) {
        const auto kept = by_name.find(tensor.name);
        if (kept == by_name.end() || !says_more(tensor, *kept->second)) continue;
        tensor.inputs = kept->second->inputs;
        *kept->second = std::move(tensor);
      }
    };
    const auto is_heavier = [](const TensorFinding& tensor, const TensorFinding& kept) {
      return weightOf(tensor.state) > weightOf(kept.state);
    };
    for (size_t k = 1; k < overview_.size(); ++k) take(overview_[k], is_heavier);
    for (const CutRun& fused : fused_runs_) {
      take(fused, [](const TensorFinding& tensor, const TensorFinding& kept) {
        return kept.hasPassed() && tensor.state == TensorState::Undecidable;
      });
    }
    // A fault may show in none of those runs, but only in a run of its own.
    for (const BackendFault& fault : result_.faults) {
      const auto kept = by_name.find(block_.tensor(fault.tensor).name);
      if (kept != by_name.end() && kept->second->state != TensorState::Origin &&
          !fault.cut_run->failure) {
        take(*fault.cut_run, [&](const TensorFinding& tensor, const TensorFinding& other) {
          return tensor.state == TensorState::Origin && is_heavier(tensor, other);
        });
      }
    }
  }

  bool hasOperand(TensorId id, const std::function<bool(TensorId)>& fits) const {
    const NodeId producer = block_.tensors[id].producer;
    return producer != kNone && std::ranges::any_of(block_.nodes[producer].inputs, fits);
  }

  Operators producersOf(const std::vector<TensorId>& tensors) const {
    std::set<NodeId> producers;
    for (const TensorId id : tensors) producers.insert(block_.tensors[id].producer);
    Operators ordered = extractor_.operators();
    std::erase_if(ordered, [&](NodeId id) { return !producers.contains(id); });
    return ordered;
  }

  Operators soundOperators() const {
    if (blamed_.empty()) return extractor_.operators();
    Operators sound = extractor_.separable(extractor_.operators());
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

  BackendRunner& runner_;
  const SubgraphExtractor& extractor_;
  const LinkedBlock& block_;
  CompareMode mode_;
  Comparison result_;
  std::set<TensorId> blamed_;
  /// Runs that show each operator on its own operands. One that passes a tensor is enough.
  std::vector<CutRun> overview_;
  /// Runs in which the backend was free to fuse, and gave other results. Each must pass by itself.
  std::vector<CutRun> fused_runs_;
  /// The run of all isolated operators, if it broke down although none does alone.
  std::optional<CutRun> failure_of_all_;
};

}  // namespace

std::string_view nameOf(CompareMode mode) { return kModeNames[static_cast<size_t>(mode)]; }

CompareMode compareModeNamed(std::string_view name) {
  const auto* const found = std::ranges::find(kModeNames, toLower(name));
  if (found != kModeNames.end()) return static_cast<CompareMode>(found - kModeNames.begin());
  throw CannotRun(
      fmt::format("the mode is {}, but can be recursive, intermediate or graph", quote(name)));
}

Comparison compareBackend(BackendRunner& runner, CompareMode mode) {
  return Comparer(runner, mode).compare();
}

}  // namespace assay

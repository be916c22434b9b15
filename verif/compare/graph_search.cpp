#include "compare/graph_search.h"

#include <algorithm>
#include <array>

#include "compare/shrink.h"

namespace assay {
namespace {

using Scope = BackendFault::Scope;

/// The legal error of a deep float graph could hide a small fault, so fusion is also tried a few
/// levels at a time.
constexpr std::array kLayerDepths{2, 4, 8};

bool isExposed(const SubgraphExtractor& extractor, const Cut& cut) {
  return cut == extractor.exposed(cut.operators);
}

/// The same kind of cut as `like`, of other operators.
std::function<Cut(const Operators&)> cutsLike(const SubgraphExtractor& extractor, const Cut& like) {
  if (like.is_isolated)
    return [&extractor](const Operators& some) { return extractor.isolated(some); };
  return [&extractor, exposes = isExposed(extractor, like)](const Operators& operators) {
    return exposes ? extractor.exposed(operators) : extractor.hidden(operators);
  };
}

/// A failure is laid at the last result of the operators that it takes.
TensorId lastResultOf(const SubgraphExtractor& extractor, const Cut& cut) {
  const std::vector<TensorId> results = extractor.resultsOf(cut.operators);
  return results.empty() ? cut.outputs.back() : results.back();
}

BackendFault traceOrigin(BackendRunner& runner, const CutRun& wrong, TensorId origin) {
  const SubgraphExtractor& extractor = runner.extractor();
  // Where tensors are hidden, the fault may lie well before the one that shows it.
  const bool is_located = isExposed(extractor, wrong.cut);
  const Probe probe{cutsLike(extractor, wrong.cut), [&](const CutRun& tried) {
                      if (is_located && !tried.results.contains(origin)) return false;
                      const std::vector<TensorId> origins = runner.originsOf(tried);
                      return is_located ? std::ranges::count(origins, origin) > 0
                                        : !origins.empty();
                    }};

  std::optional<CutRun> smallest;
  if (!is_located) {
    Operators span = extractor.coneOf(origin, wrong.results);
    std::erase_if(span,
                  [&](NodeId id) { return std::ranges::count(wrong.cut.operators, id) == 0; });
    if (span != wrong.cut.operators) smallest = shrink(runner, span, probe);
  }
  if (!smallest) smallest = shrink(runner, wrong.cut.operators, probe);
  if (!smallest) return faultIn(wrong, origin, Scope::Graph);
  const TensorId tensor = is_located ? origin : runner.originsOf(*smallest).front();
  return faultIn(std::move(*smallest), tensor, Scope::Subgraph);
}

std::optional<BackendFault> traceFault(BackendRunner& runner, const CutRun& cut_run) {
  if (cut_run.failure) return traceFailure(runner, cut_run);
  const std::vector<TensorId> origins = runner.originsOf(cut_run);
  if (origins.empty()) return std::nullopt;
  return traceOrigin(runner, cut_run, origins.front());
}

}  // namespace

BackendFault traceFailure(BackendRunner& runner, const CutRun& failed) {
  const SubgraphExtractor& extractor = runner.extractor();
  const Probe probe{cutsLike(extractor, failed.cut), [&](const CutRun& tried) {
                      return tried.failure && tried.failure->kind == failed.failure->kind;
                    }};
  const std::optional<CutRun> smallest = shrink(runner, failed.cut.operators, probe);
  const CutRun shown = smallest ? *smallest : shortestPrefix(runner, failed, probe);
  return faultIn(shown, lastResultOf(extractor, shown.cut),
                 smallest ? Scope::Subgraph : Scope::Graph);
}

std::optional<BackendFault> findFaultInGraph(BackendRunner& runner, const CutRun& exposed,
                                             bool is_suspect, std::vector<CutRun>& fused_runs) {
  if (auto fault = traceFault(runner, exposed)) return fault;
  const Operators& operators = exposed.cut.operators;
  const Cut untouched = runner.extractor().hidden(operators);
  if (untouched == exposed.cut) return std::nullopt;

  const CutRun hidden = runner.run(untouched);
  const bool differs = hidden.failure || !agreesWith(hidden.results, exposed.results);
  if (!differs && !is_suspect) return std::nullopt;
  if (auto fault = differs ? traceFault(runner, hidden) : std::nullopt) return fault;
  for (const int depth : kLayerDepths) {
    for (const CutRun& layered : runner.run(runner.extractor().staggered(operators, depth))) {
      if (!layered.failure && agreesWith(layered.results, exposed.results)) continue;
      if (auto fault = traceFault(runner, layered)) return fault;
    }
  }
  if (differs) fused_runs.push_back(hidden);
  return std::nullopt;
}

std::optional<BackendFault> findDrift(BackendRunner& runner, const CutRun& in_graph) {
  if (!runner.options().uses_bit_rule && !runner.options().threshold) return std::nullopt;
  CutRun against_whole = in_graph;
  against_whole.expected = *runner.reference();
  const std::vector<TensorId> beyond = runner.originsOf(against_whole);
  if (beyond.empty()) return std::nullopt;
  const TensorId first = beyond.front();
  CutRun shown = in_graph;
  shown.expected[first] = runner.reference()->at(first);
  if (std::ranges::count(runner.originsOf(shown), first) == 0) return std::nullopt;
  return faultIn(std::move(shown), first, Scope::Drift);
}

}  // namespace assay

#include "compare/graph_search.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "compare/shrink.h"
#include "core/elements.h"

namespace assay {
namespace {

using Evidence = BackendFault::Evidence;

/// A float bound soon grows too wide to tell anything, so fusion is tried a few levels at a time.
constexpr std::array kLayerDepths{2, 4, 8};

bool isExposed(const Cutter& cutter, const Cut& cut) {
  return cut == cutter.exposed(cut.operators);
}

/// The same kind of cut as `like`, of other operators.
std::function<Cut(const Operators&)> cutsLike(const Cutter& cutter, const Cut& like) {
  if (like.is_isolated) return [&cutter](const Operators& some) { return cutter.isolated(some); };
  return [&cutter, exposes = isExposed(cutter, like)](const Operators& operators) {
    return exposes ? cutter.exposed(operators) : cutter.hidden(operators);
  };
}

/// A failure is laid at the last result of the operators that it takes.
TensorId lastResultOf(const Cutter& cutter, const Cut& cut) {
  const std::vector<TensorId> results = cutter.resultsOf(cut.operators);
  return results.empty() ? cut.outputs.back() : results.back();
}

BackendFault traceOrigin(Bench& bench, const Observation& wrong, TensorId origin) {
  const Cutter& cutter = bench.cutter();
  // Where tensors are hidden, the fault may lie well before the one that shows it.
  const bool is_located = isExposed(cutter, wrong.cut);
  const Probe probe{cutsLike(cutter, wrong.cut), [&](const Observation& tried) {
                      if (is_located && !tried.results.contains(origin)) return false;
                      const std::vector<TensorId> origins = bench.originsOf(tried);
                      return is_located ? std::ranges::count(origins, origin) > 0
                                        : !origins.empty();
                    }};

  std::optional<Observation> smallest;
  if (!is_located) {
    Operators span = cutter.coneOf(origin, wrong.results);
    std::erase_if(span,
                  [&](NodeId id) { return std::ranges::count(wrong.cut.operators, id) == 0; });
    if (span != wrong.cut.operators) smallest = shrink(bench, span, probe);
  }
  if (!smallest) smallest = shrink(bench, wrong.cut.operators, probe);
  if (!smallest) return faultIn(wrong, origin, Evidence::Graph);
  const TensorId tensor = is_located ? origin : bench.originsOf(*smallest).front();
  return faultIn(std::move(*smallest), tensor, Evidence::Subgraph);
}

std::optional<BackendFault> traceFault(Bench& bench, const Observation& observation) {
  if (observation.failure) return traceFailure(bench, observation);
  const std::vector<TensorId> origins = bench.originsOf(observation);
  if (origins.empty()) return std::nullopt;
  return traceOrigin(bench, observation, origins.front());
}

/// Holds one result to a value of our choice. Gives a fault if it is out of bounds then.
std::optional<BackendFault> holdTo(Bench& bench, Observation observation, TensorId id,
                                   const Tensor& value, Evidence evidence) {
  observation.expected[id] = value;
  if (std::ranges::count(bench.originsOf(observation), id) == 0) return std::nullopt;
  return faultIn(std::move(observation), id, evidence);
}

/// Where the specification's bound decides nothing, hiding tensors may still not move an output by
/// more than nGraph allows for its largest element.
std::optional<BackendFault> findGrossChange(Bench& bench, Observation hidden,
                                            const Observation& exposed) {
  for (const TensorId id : bench.tensorsIn(TensorState::Undecidable, hidden)) {
    if (!exposed.results.contains(id)) continue;
    const Tensor& vouched = exposed.results.at(id);
    if (!isFloat(vouched.type())) continue;
    double largest = 0;
    for (const double value : realsOf(vouched)) {
      if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
    }
    const FloatFormat format = formatOf(vouched.type());
    hidden.tolerances.push_back(
        {.absolute =
             std::ldexp(largest, bitsAllowed(BitRule::InGraph, format) - format.fraction_bits - 1),
         .target = bench.cutter().block().tensor(id).name});
    if (auto fault = holdTo(bench, hidden, id, vouched, Evidence::Graph)) return fault;
  }
  return std::nullopt;
}

}  // namespace

BackendFault traceFailure(Bench& bench, const Observation& failed) {
  const Cutter& cutter = bench.cutter();
  const Probe probe{cutsLike(cutter, failed.cut), [&](const Observation& tried) {
                      return tried.failure && tried.failure->kind == failed.failure->kind;
                    }};
  const std::optional<Observation> smallest = shrink(bench, failed.cut.operators, probe);
  const Observation shown = smallest ? *smallest : shortestPrefix(bench, failed, probe);
  return faultIn(shown, lastResultOf(cutter, shown.cut),
                 smallest ? Evidence::Subgraph : Evidence::Graph);
}

std::optional<BackendFault> findFaultInGraph(Bench& bench, const Observation& exposed,
                                             bool is_suspect) {
  if (auto fault = traceFault(bench, exposed)) return fault;
  const Operators& operators = exposed.cut.operators;
  const Cut untouched = bench.cutter().hidden(operators);
  if (untouched == exposed.cut) return std::nullopt;

  const Observation hidden = bench.run(untouched);
  const bool differs = hidden.failure || !agreesWith(hidden.results, exposed.results);
  if (!differs && !is_suspect) return std::nullopt;
  if (auto fault = differs ? traceFault(bench, hidden) : std::nullopt) return fault;
  for (const int depth : kLayerDepths) {
    for (const Observation& layered : bench.run(bench.cutter().staggered(operators, depth))) {
      if (!layered.failure && agreesWith(layered.results, exposed.results)) continue;
      if (auto fault = traceFault(bench, layered)) return fault;
    }
  }
  return differs ? findGrossChange(bench, hidden, exposed) : std::nullopt;
}

std::optional<BackendFault> findDrift(Bench& bench, const Observation& in_graph) {
  if (!bench.options().uses_bit_rule && !bench.options().threshold) return std::nullopt;
  Observation against_whole = in_graph;
  against_whole.expected = *bench.reference();
  const std::vector<TensorId> beyond = bench.originsOf(against_whole);
  if (beyond.empty()) return std::nullopt;
  const TensorId first = beyond.front();
  return holdTo(bench, in_graph, first, bench.reference()->at(first), Evidence::Drift);
}

}  // namespace assay

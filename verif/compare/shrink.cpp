#include "compare/shrink.h"

#include <algorithm>

namespace assay {
namespace {

/// Leaves out each run of that length that the fault does not need. Returns whether there was one.
/// Several jobs try runs ahead of their turn, which never changes the outcome.
bool leaveOutRuns(BackendRunner& runner, const Probe& probe, std::ptrdiff_t length,
                  CutRun& smallest) {
  const Operators& kept = smallest.cut.operators;
  const size_t size_before = kept.size();
  for (std::ptrdiff_t first = 0; first < std::ssize(kept) && length < std::ssize(kept);) {
    std::vector<Cut> cuts;
    for (auto from = first; from < std::ssize(kept) && std::ssize(cuts) < runner.options().jobs;
         from += length) {
      Operators rest = kept;
      rest.erase(rest.begin() + from, rest.begin() + std::min(from + length, std::ssize(rest)));
      cuts.push_back(probe.cut(rest));
    }
    std::vector<CutRun> tried = runner.run(cuts);
    const auto failing = std::ranges::find_if(tried, probe.shows_fault);
    first += (failing - tried.begin()) * length;
    if (failing != tried.end()) smallest = std::move(*failing);
  }
  return kept.size() < size_before;
}

}  // namespace

std::optional<CutRun> shrink(BackendRunner& runner, const Operators& operators,
                             const Probe& probe) {
  CutRun smallest = runner.run(probe.cut(runner.extractor().separable(operators)));
  if (!probe.shows_fault(smallest)) return std::nullopt;
  for (auto length = (std::ssize(operators) + 1) / 2; length > 1; length = (length + 1) / 2) {
    leaveOutRuns(runner, probe, length, smallest);
  }
  while (leaveOutRuns(runner, probe, 1, smallest)) continue;
  return smallest;
}

CutRun shortestPrefix(BackendRunner& runner, CutRun failing, const Probe& probe) {
  for (std::ptrdiff_t passing = 0; passing + 1 < std::ssize(failing.cut.operators);) {
    const Operators& operators = failing.cut.operators;
    const std::ptrdiff_t middle = (passing + std::ssize(operators)) / 2;
    CutRun tried = runner.run(probe.cut({operators.begin(), operators.begin() + middle}));
    if (probe.shows_fault(tried)) {
      failing = std::move(tried);
    } else {
      passing = middle;
    }
  }
  return failing;
}

}  // namespace assay

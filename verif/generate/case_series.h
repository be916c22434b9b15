// Where cases come from. Each case depends only on the seed and on its own name.
#pragma once

#include <functional>
#include <optional>

#include "generate/generated_case.h"
#include "generate/selection.h"

namespace assay::generate {

/// A numbered series of cases, of which any first part is spread over the operators.
struct CaseSeries {
  /// How many it takes to cover what the series is for.
  int64_t usual_count = 0;
  /// Whether it goes on after that, with other shapes and values.
  bool is_endless = false;
  /// The case has its expected results. There is none if it cannot keep to the chip's limits.
  std::function<std::optional<GeneratedCase>(int64_t number)> make;
};

/// Positive tests of one operator each: for every row, one for each stimulus that suits it.
CaseSeries cornerSeries(const Selection& selection, uint64_t seed, bool only_portable);
/// Thin tests of one operator each, which reach the ends of tiles, counters and buffers.
CaseSeries edgeSeries(const Selection& selection, uint64_t seed);
/// For each rule, cases that trip it and cases just inside it.
CaseSeries ruleSeries(const Selection& selection, uint64_t seed, bool only_portable);
/// Random graphs of several operators.
CaseSeries graphSeries(const Selection& selection, uint64_t seed);
/// Graphs that are hard on a compiler's plan of memory.
CaseSeries stressSeries(const Selection& selection, uint64_t seed);
/// The layers of a network, which is given as a graph file, a desc.json or its folder.
CaseSeries layerSeries(const Selection& selection, uint64_t seed, const Path& network);

}  // namespace assay::generate

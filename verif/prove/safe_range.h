// The values of an index input, such as token ids, for which no index is out of range.
#pragma once

#include <optional>
#include <vector>

#include "prove/input_space.h"
#include "prove/range_analysis.h"

namespace assay {

/// By input of the block: whether it is an integer that becomes the indices of a node, directly or
/// by way of operators that compute or move single elements.
std::vector<bool> findIndexInputs(const LinkedBlock& block);

/// For such an input: a range for which the checks of those nodes are proved, and every check on
/// the way to them. One more value at either end would not be. The other inputs keep to their
/// domains. Nothing if no value was found to start from.
std::optional<Range> safeRangeOf(const SubgraphTraverser& graph, const Options& options,
                                 std::vector<InputDomain> domains, size_t input,
                                 AnalysisSettings settings);

}  // namespace assay

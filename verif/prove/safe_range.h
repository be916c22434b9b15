// The values of an index input, such as token ids, for which no index is out of range.
#pragma once

#include <optional>
#include <vector>

#include "prove/input_space.h"
#include "prove/range_analysis.h"

namespace assay {

/// The nodes of the entry block that take their indices from the input at that position, directly
/// or by way of operators that compute or move single elements.
std::vector<NodePlace> nodesIndexedBy(const LinkedBlock& block, size_t input);

/// A range of that input for which the ranges of those nodes' indices are proved, and every check
/// on the way to them. It cannot be extended by one value at either end. The other inputs keep to
/// their domains. Nothing if no value was found to start from.
std::optional<Range> safeRangeOf(const SubgraphTraverser& graph, const Options& options,
                                 std::vector<InputDomain> domains, size_t input,
                                 AnalysisSettings settings);

}  // namespace assay

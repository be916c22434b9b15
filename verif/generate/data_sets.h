// The test data for dot products that Appendix A of the specification defines.
#pragma once

#include "samples/node_text.h"

namespace assay::generate {

inline constexpr int kDataSetCount = 6;

/// Whether the specification has data sets for the operator.
bool hasDataSets(Op op);

/// Raises a node's batch until it has the results that the sets need, and fills its operands.
void fillWithDataSet(samples::NodeText& node, int set);

}  // namespace assay::generate

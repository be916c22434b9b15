#pragma once

#include "fast/context.h"
#include "fast/node_view.h"

namespace assay::fast {

/// A kernel for TRANSPOSE, or null if it keeps rows whole, which the plain kernel copies as fast.
std::unique_ptr<TunedKernel> makeTransposition(const NodeView& node, const Kernels& kernels);

}  // namespace assay::fast

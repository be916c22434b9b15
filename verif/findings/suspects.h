// From a dumped tensor back to the operators that no dumped tensor vouches for.
#pragma once

#include <string>
#include <vector>

#include "findings/findings.h"
#include "runtime/subgraph_traverser.h"

namespace assay {

/// The node that makes a tensor; null for an input.
const Node* producerOf(const TensorFinding& tensor, const SubgraphTraverser& model);

/// The operators between the tensor at that position and the fully dumped ones before it.
std::vector<Suspect> suspectsOf(std::span<const TensorFinding> tensors, int position,
                                const SubgraphTraverser& model);

/// A few tensors that split the spans of origins and undecidable tensors into even parts.
/// For a match, they split the span in which the trials could have missed the largest error.
std::vector<std::string> tensorsToDumpNext(const Findings& findings);

}  // namespace assay

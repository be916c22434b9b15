// The checks that span nodes and blocks, and the loop over each node's own.
#pragma once

#include <span>
#include <vector>

#include "core/rule.h"
#include "runtime/graph_state.h"

namespace assay {

/// The entry block and all that it can call, in the order found. Reports those that are missing.
std::vector<const Block*> findReachableBlocks(GraphState& state);

/// By traverser: how many control flow operators can be open while its block runs, counted no
/// further than the level's limit, which a block that calls itself reaches too.
std::vector<int64_t> nestingDepths(const GraphState& state);

/// Returns what is known about each node.
std::vector<NodeFacts> validateBlock(GraphState& state, const LinkedBlock& block, int64_t depth);

inline constexpr Rule kUnwrittenVariableRule{
    "unwritten-variable", CheckKind::Require,
    "variable \"{variable}\" is read before anything is written to it"};

/// Ends the message of a failure that the node would not have in a file marked 1.1.
inline constexpr std::string_view kDraftAllows = "; the 1.1 draft allows this (see --tosa_version)";

/// Every rule of the scope "graph".
std::vector<const Rule*> graphRules(Edition edition = kNewestEdition);

}  // namespace assay

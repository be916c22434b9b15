// The static checks of one node: its signature first, then the operator's own.
#pragma once

#include <vector>

#include "ops/op_check.h"
#include "ops/op_def.h"

namespace assay {

/// What the checks found out about a node.
struct NodeFacts {
  /// False if the node is in error or past the limit on size, and so is never evaluated.
  bool can_run = false;
  /// A check needs an operand that is known only at run time.
  bool needs_recheck = false;
  /// An operand or result has a dimension below 1, so that evaluating the node fails a REQUIRE.
  bool has_empty_tensor = false;
  /// The node is legal only from 1.1 on.
  bool is_draft = false;
  /// One of its tensors has a dynamic shape, so that it was checked in part and cannot run.
  bool is_unresolved = false;
  Features needs = 0;
  /// For an unresolved node: the shapes that its operands give its results, if they can be told.
  std::vector<Shape> shapes;
};

/// Appends to the check's diagnostics everything that the node fails, at the given target.
NodeFacts validateNode(const OpDef& any_form, OpCheck& check, Features target);

/// What the node would fail by the rules of another edition that has its operator.
std::vector<Diagnostic> failuresIn(Edition edition, const OpCheck& check);

/// Fails the REQUIRE of a node with has_empty_tensor.
void reportEmptyTensor(OpCheck& check);

/// Every rule that a node of this operator can fail.
std::vector<const Rule*> rulesOf(const OpDef& def);

}  // namespace assay

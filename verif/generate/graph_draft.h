// A graph in the making. Each node is evaluated as it is added, so that the next can be fitted to
// the values that it will really get.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bounds/envelope_evaluator.h"
#include "generate/generated_case.h"
#include "generate/node_draft.h"
#include "generate/selection.h"
#include "graph/builder.h"

namespace assay::generate {

/// The samples of the selected rows, by the type of their first operand and by operator.
using Menu = std::map<DType, std::map<Op, std::vector<NodeText>>>;
Menu menuOf(const Selection& selection);

/// Whether the operator's first operand may have the rank of that shape.
bool takesRank(Op op, const Shape& shape);

struct Value {
  std::string name;
  Envelope legal;
  /// Null for an input.
  const OpDef* producer = nullptr;
  bool is_read = false;
  /// A result that no node reads is an output in any case.
  bool is_output = false;

  DType type() const { return legal.value.type(); }
  const Shape& shape() const { return legal.value.shape(); }
};

class GraphDraft {
 public:
  GraphDraft(const Selection& selection, EnvelopeEvaluator& evaluator, Random& random)
      : selection_(selection), evaluator_(evaluator), random_(random) {}

  /// They stay where they are as the graph grows.
  std::deque<Value>& values() { return values_; }

  Value& addInput(DType type, const Shape& shape);
  /// A node from the sample's recipe, whose first operand is `x`. It is not added yet.
  NodeText drawNode(const NodeText& sample, const Value& x, int64_t channels);
  /// Adds the node, with the sources that are not null in place of its own operands. Returns null,
  /// and adds nothing, unless it is VALID, suits the chip, and has a result that shows mistakes.
  Value* tryAdd(NodeText text, std::vector<Value*> sources);
  /// The case with its expected results. There is none if the graph has no node.
  std::optional<GeneratedCase> finish(const std::string& name, const std::string& tag);

 private:
  const Selection& selection_;
  EnvelopeEvaluator& evaluator_;
  Random& random_;
  BlockBuilder builder_;
  std::vector<Tensor> inputs_;
  std::deque<Value> values_;
};

}  // namespace assay::generate

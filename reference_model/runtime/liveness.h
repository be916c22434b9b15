// Where the values of a running block are kept, and for how long.
#pragma once

#include <span>
#include <vector>

#include "graph/linked_block.h"
#include "runtime/variable_store.h"

namespace assay {

/// By tensor: the last position at which a node reads or writes it. That is kNone if there is no
/// such node, and for an output of the block, which outlives them all. `positions` is by node, with
/// kNone for a node that does not run.
std::vector<int> lastUses(const LinkedBlock& block, std::span<const int> positions);

/// Whether the node only declares a variable. That exists from the start, so running the node must
/// not count as a write.
bool onlyDeclares(const Node& node);

/// The values of a block's tensors. That of a variable lies in `variables`, which all blocks share.
template <class Value>
class BlockValues {
 public:
  BlockValues(const LinkedBlock& block, VariablesOf<Value>& variables)
      : values_(block.tensors.size()), variables_(block.tensors.size()) {
    for (TensorId id = 0; id < std::ssize(block.tensors); ++id) {
      const TensorDecl& tensor = block.tensor(id);
      if (!tensor.is_variable) continue;
      const VariableOf<Value> unwritten{&tensor, {}, false};
      variables_[id] = &variables.try_emplace(variableNameOf(tensor), unwritten).first->second;
    }
  }

  /// Null for a variable that nothing has been written to.
  const Value* read(TensorId id) const {
    const VariableOf<Value>* variable = variables_[id];
    if (variable == nullptr) return &values_[id];
    return variable->is_written ? &variable->value : nullptr;
  }

  void write(TensorId id, Value value) {
    VariableOf<Value>* variable = variables_[id];
    (variable != nullptr ? variable->value : values_[id]) = std::move(value);
    if (variable != nullptr) variable->is_written = true;
  }

  /// The block's own slot, which a write to a variable does not use.
  Value& local(TensorId id) { return values_[id]; }
  /// A variable keeps its value.
  void release(TensorId id) { values_[id] = {}; }

 private:
  std::vector<Value> values_;
  std::vector<VariableOf<Value>*> variables_;
};

}  // namespace assay

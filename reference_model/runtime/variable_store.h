#pragma once

#include <map>
#include <string>

#include "graph/graph.h"

namespace assay {

/// The model's values are tensors. The harness follows variables with values of its own.
template <class Value>
struct VariableOf {
  /// The first declaration that was met.
  const TensorDecl* declared;
  /// Empty before the first write, and after one that a node in error should have made.
  Value value;
  bool is_written;
};
/// By variable name.
template <class Value>
using VariablesOf = std::map<std::string, VariableOf<Value>>;
using Variable = VariableOf<Tensor>;

/// The variables of a graph, which all its blocks and all its evaluations share.
class VariableStore {
 public:
  /// The variable that a declaration stands for. A new one starts with the declaration's value.
  Variable& declare(const TensorDecl& tensor);
  /// By its variable name or by the name of a tensor that declares it. Null if there is none.
  Variable* find(const std::string& name);

  using State = VariablesOf<Tensor>;
  State& state() { return variables_; }
  const State& state() const { return variables_; }
  /// Goes back to an earlier state of this store, or of one for the same graph in other shapes.
  void restore(const State& earlier);

 private:
  State variables_;
  std::map<std::string, Variable*> by_tensor_name_;
};

}  // namespace assay

#include "runtime/variable_store.h"

namespace assay {

Variable& VariableStore::declare(const TensorDecl& tensor) {
  // The file's data is not read for an unknown type. That is an error, not an early read.
  const bool is_unreadable = tensor.type == DType::Unknown;
  const Variable initial{&tensor, tensor.value, tensor.value || is_unreadable};
  Variable& variable = variables_.try_emplace(variableNameOf(tensor), initial).first->second;
  if (!variable.is_written && initial.is_written)
    variable = {variable.declared, tensor.value, true};
  by_tensor_name_.try_emplace(tensor.name, &variable);
  return variable;
}

Variable* VariableStore::find(const std::string& name) {
  if (const auto found = by_tensor_name_.find(name); found != by_tensor_name_.end())
    return found->second;
  const auto found = variables_.find(name);
  return found == variables_.end() ? nullptr : &found->second;
}

void VariableStore::restore(const State& earlier) {
  for (const auto& [name, variable] : earlier) {
    Variable& own = variables_.at(name);
    own = {own.declared, variable.value, variable.is_written};
  }
}

}  // namespace assay

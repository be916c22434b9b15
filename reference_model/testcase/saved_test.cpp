#include "testcase/saved_test.h"

#include "core/elements.h"
#include "testcase/test_case.h"

namespace assay {

Graph withVariableValues(Graph graph, const std::map<std::string, Tensor>& values) {
  for (Block& block : graph.blocks) {
    for (TensorDecl& tensor : block.tensors) {
      const auto found = values.find(variableNameOf(tensor));
      if (tensor.is_variable && found != values.end() && found->second)
        tensor.value = withStorage(found->second, tensor.type);
    }
  }
  return graph;
}

Graph withVariableValues(const Model& model) {
  std::map<std::string, Tensor> values;
  for (const auto& [name, variable] : model.variables().state()) values[name] = variable.value;
  return withVariableValues(model.graph(), values);
}

void saveTest(const Path& folder, const Model& model, std::span<const Tensor> inputs) {
  OutputFiles files("saved test");
  files.replaceFolder(folder);
  addTestCase(files, folder, withVariableValues(model), inputs);
  files.commit();
}

}  // namespace assay

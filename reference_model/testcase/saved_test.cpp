#include "testcase/saved_test.h"

#include "core/elements.h"
#include "testcase/test_case.h"

namespace assay {

Graph withVariableValues(const Model& model) {
  Graph graph = model.graph();
  const VariableStore::State& variables = model.variables().state();
  for (Block& block : graph.blocks) {
    for (TensorDecl& tensor : block.tensors) {
      const auto found = variables.find(variableNameOf(tensor));
      if (tensor.is_variable && found != variables.end() && found->second.value)
        tensor.value = withStorage(found->second.value, tensor.type);
    }
  }
  return graph;
}

void saveTest(const Path& folder, const Model& model, std::span<const Tensor> inputs) {
  OutputFiles files("saved test");
  files.replaceFolder(folder);
  addTestCase(files, folder, withVariableValues(model), inputs);
  files.commit();
}

}  // namespace assay

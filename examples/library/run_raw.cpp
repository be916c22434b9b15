// Runs a graph on files of raw elements, and writes its outputs' elements to standard output.
// Usage: run_raw GRAPH [INPUT...]
#include <tosa_assay/model.h>

#include <fstream>
#include <iostream>

namespace {

assay::Tensor readRaw(const std::string& path, const assay::TensorInfo& input) {
  assay::Tensor tensor = assay::Tensor::zeros(input.type, input.shape);
  std::ifstream file(path, std::ios::binary);
  if (!file.read(tensor.mutableData<char>(), std::ssize(tensor.bytes())) || file.peek() != EOF) {
    throw assay::CannotRun(path + ": " + input.name + " takes exactly " +
                           std::to_string(tensor.bytes().size()) + " bytes");
  }
  return tensor;
}

assay::GraphStatus run(const std::vector<std::string>& files) {
  if (files.empty()) throw assay::CannotRun("usage: run_raw GRAPH [INPUT...]");
  assay::Model model(files.front());
  if (files.size() != 1 + model.inputs().size()) {
    throw assay::CannotRun("the graph has " + std::to_string(model.inputs().size()) + " inputs");
  }
  std::vector<assay::Tensor> inputs;
  for (const assay::TensorInfo& input : model.inputs()) {
    inputs.push_back(readRaw(files[1 + inputs.size()], input));
  }

  const assay::RunResult result = model.run(inputs);
  std::cerr << assay::describe(result.diagnostics);
  if (result.status != assay::GraphStatus::Valid) return result.status;
  for (const assay::Tensor& output : result.outputs) {
    std::cout.write(output.data<char>(), std::ssize(output.bytes()));
  }
  return result.status;
}

}  // namespace

int main(int count, char** words) {
  try {
    return static_cast<int>(run({words + 1, words + count}));
  } catch (const assay::CannotRun& trouble) {
    std::cerr << "run_raw: " << trouble.what() << '\n';
    return assay::kExitCannotRun;
  }
}

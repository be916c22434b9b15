#include "prove/witness_files.h"

#include <fmt/format.h>

#include <map>

#include "io/graph_file.h"
#include "testcase/saved_test.h"
#include "testcase/test_case.h"

namespace assay {

Path witnessFolder(const Path& folder, size_t index) {
  return index == 0 ? folder : folder / fmt::format("witness-{}", index);
}

void addWitnesses(OutputFiles& files, const Path& folder, const Proof& proof, const Graph& graph,
                  ByteSpan source, const std::string& extension) {
  if (proof.witnesses.empty() && !std::filesystem::exists(folder)) return;
  files.replaceFolder(folder);
  for (size_t index = 0; index < proof.witnesses.size(); ++index) {
    const Witness& witness = proof.witnesses[index];
    const Path test = witnessFolder(folder, index);
    const bool is_written_anew = witness.earlier_runs > 0 || source.empty();
    const Block& block = graph.blocks.front();
    std::map<std::string_view, const TensorDecl*> declared;
    for (const TensorDecl& tensor : block.tensors) declared.emplace(tensor.name, &tensor);
    const TestDescriptor descriptor{.tosa_file = "model" + (is_written_anew ? ".tosa" : extension),
                                    .inputs = numberedFiles(block.inputs, "input"),
                                    .outputs = numberedFiles(block.outputs, "output"),
                                    .terminate_early = witness.is_cut_short};
    files.add(test / "desc.json", {bytesOf(formatDescriptor(descriptor))});
    if (is_written_anew) {
      files.add(test / descriptor.tosa_file,
                {bytesOf(serializeGraph(withVariableValues(graph, witness.variables)))});
    } else {
      files.add(test / descriptor.tosa_file, {source});
    }
    for (size_t i = 0; i < witness.inputs.size(); ++i) {
      // An input follows the conventions of the graph's file, which one written anew has lost.
      addTensorFile(files, test / descriptor.inputs.files[i], witness.inputs[i],
                    is_written_anew ? TensorDecl() : *declared.at(block.inputs[i]));
    }
  }
}

}  // namespace assay

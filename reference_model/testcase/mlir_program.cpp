#include "testcase/mlir_program.h"

#include "mlir/writer.h"

namespace assay {

void addMlirProgram(OutputFiles& files, const Path& folder, const Graph& graph,
                    std::span<const Tensor> inputs) {
  try {
    requireExpressibleInMlir(graph);
  } catch (const CannotRun&) {
    // The test beside it reproduces the fault all the same, and must not be lost.
    return;
  }
  files.addInPieces(folder / "program.mlir", [&](const OutputFiles::Sink& sink) {
    writeMlirWithInputs(graph, inputs, [&](std::string_view text) { sink(bytesOf(text)); });
  });
}

}  // namespace assay

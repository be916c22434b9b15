// Reads a desc.json, writes it again, and matches its lists to a graph. It opens no file.
#include <cstdlib>

#include "io/descriptor.h"
#include "testcase/test_case.h"
#include "tests/fuzz/fuzz_target.h"

namespace assay {
namespace {

void exercise(const SharedBytes& file) {
  const TestDescriptor descriptor = parseDescriptor(file.bytes);
  const TestDescriptor again = parseDescriptor(bytesOf(formatDescriptor(descriptor)));
  if (again.tosa_file != descriptor.tosa_file || again.inputs.names != descriptor.inputs.names ||
      again.outputs.files != descriptor.outputs.files) {
    std::abort();
  }
  // The graph with the listed outputs gets past the first checks; the other one does not.
  for (const std::vector<std::string>& outputs : {descriptor.outputs.names, {"a", "b", "a"}}) {
    const Graph graph{.blocks = {{.name = "main", .outputs = outputs}}};
    if (outputFileNames(descriptor, graph).size() != outputs.size()) std::abort();
  }
}

}  // namespace
}  // namespace assay

ASSAY_FUZZ(assay::exercise)

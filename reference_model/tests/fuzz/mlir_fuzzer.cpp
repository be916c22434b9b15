// Reads and validates MLIR text. What can be written must read back with the same verdict.
#include <cstdio>
#include <cstdlib>

#include "mlir/reader.h"
#include "mlir/writer.h"
#include "runtime/dynamic_shapes.h"
#include "runtime/subgraph_traverser.h"
#include "tests/fuzz/fuzz_target.h"

namespace assay {
namespace {

GraphStatus verdictOf(const Graph& graph) {
  const Graph resolved = resolveShapes(graph);
  SubgraphTraverser traverser(resolved, {.level = Level::None, .threads = 1});
  traverser.validateGraph();
  describe(traverser.diagnostics());
  return traverser.status();
}

/// A few bytes can describe a splat that is slow to check, which is no fault.
bool isSmall(const Graph& graph) {
  constexpr int64_t kMaxElements = 1 << 16;
  for (const Block& block : graph.blocks) {
    for (const TensorDecl& tensor : block.tensors) {
      if (tensor.value.size() > kMaxElements) return false;
    }
  }
  return true;
}

void exercise(const SharedBytes& file) {
  const Graph graph = resolveStaticSizes(readMlir(file, "fuzzed"));
  if (!isSmall(graph)) return;
  const GraphStatus verdict = verdictOf(graph);
  const std::string text = formatMlir(graph);
  // An older graph is written as one of 1.0, which has other rules.
  if (isBefore10(graph.version) || hasDynamicShapes(graph)) return;
  try {
    if (verdictOf(readMlir(SharedBytes::copyOf(bytesOf(text)), "written")) == verdict) return;
  } catch (const CannotRun& error) {
    std::fputs(error.what(), stderr);
  }
  std::fputs(text.c_str(), stderr);
  std::abort();
}

}  // namespace
}  // namespace assay

ASSAY_FUZZ(assay::exercise)

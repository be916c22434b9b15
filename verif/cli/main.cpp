#include <filesystem>

#include "cli/commands.h"
#include "cli/heap.h"

int main(int argc, char** argv) {
  assay::prepareHeap();
  // A link under the name of Arm's program stands in for that.
  const bool infers_shapes = std::filesystem::path(argv[0]).filename() == "infer_shapes";
  const auto run = infers_shapes ? assay::inferShapesCommand : assay::runAssay;
  return assay::runGuarded("tosa_assay", [&] { return run({argv + 1, argv + argc}); });
}

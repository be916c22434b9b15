#include <filesystem>

#include "cli/commands.h"

int main(int argc, char** argv) {
  // A link under the name of Arm's program stands in for that.
  assay::Arguments arguments(argv + 1, argv + argc);
  if (std::filesystem::path(argv[0]).filename() == "infer_shapes")
    arguments.insert(arguments.begin(), "infer-shapes");
  return assay::runProgram("tosa_assay", [&] { return assay::runAssay(arguments); });
}

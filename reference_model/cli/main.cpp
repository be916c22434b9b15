#include "cli/heap.h"
#include "cli/model_command.h"

int main(int argc, char** argv) {
  assay::prepareHeap();
  const char* program = "tosa_reference_model";
  return assay::runGuarded(program, [&] {
    return assay::runModelCommand(program, {argv + 1, argv + argc});
  });
}

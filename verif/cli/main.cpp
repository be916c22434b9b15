#include "cli/commands.h"
#include "cli/heap.h"

int main(int argc, char** argv) {
  assay::prepareHeap();
  return assay::runGuarded("tosa_assay", [&] { return assay::runAssay({argv + 1, argv + argc}); });
}

#include "cli/commands.h"

int main(int argc, char** argv) {
  return assay::runGuarded("tosa_assay", [&] { return assay::runAssay({argv + 1, argv + argc}); });
}

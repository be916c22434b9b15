#include <cstdlib>

#include "cli/model_command.h"
#include "io/leased_file.h"

int main(int argc, char** argv) {
  const char* program = "tosa_reference_model";
  assay::allowLeases();
  // Unlike a return, exit() leaves this to the system, which frees it all at once.
  std::shared_ptr<void> remains;
  std::exit(assay::runProgram(program, [&] {
    return assay::runModelCommand(program, {argv + 1, argv + argc}, &remains);
  }));
}

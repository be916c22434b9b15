#include "cli/model_command.h"

int main(int argc, char** argv) {
  const char* program = "tosa_reference_model";
  return assay::runProgram(program, [&] {
    return assay::runModelCommand(program, {argv + 1, argv + argc});
  });
}

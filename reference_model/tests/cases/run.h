#pragma once

#include "samples/rule_case.h"
#include "tests/support/test_support.h"

namespace assay::test {

using namespace samples;

/// Judges the trial with those kernels, and with the example library of CUSTOM operators.
inline Outcome run(Trial trial, KernelSet kernels = KernelSet::Plain) {
  trial.options.kernels = kernels;
  trial.options.custom_op_library = exampleCustomLibrary();
  return judge(trial);
}

}  // namespace assay::test

#pragma once

#include "samples/rule_case.h"
#include "tests/support/test_support.h"

namespace assay::test {

using namespace samples;

/// Judges the example with those kernels, and with the example library of CUSTOM operators.
inline SampleResult run(SampleGraph example, KernelSet kernels = KernelSet::Plain) {
  example.options.kernels = kernels;
  example.options.custom_op_library = exampleCustomLibrary();
  return judge(example);
}

}  // namespace assay::test

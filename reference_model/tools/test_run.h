// What tosa_reference_model does: from a descriptor's files to a verdict and output files.
#pragma once

#include <cstdio>
#include <memory>

#include "testcase/random_inputs.h"

namespace assay {

/// Has the outputs of an earlier run named, if this one does not get to replace them.
void expectOutputsOf(const TestSettings& settings);

/// Runs the test and writes its files, all of them or none. Diagnostics and text dumps go to `log`,
/// and timings to standard output. `remains` is given what the run has loaded, so that a program
/// that is about to end can save the time of freeing it.
GraphStatus runTest(const TestSettings& settings, std::FILE* log, const RandomSettings& random = {},
                    std::shared_ptr<void>* remains = nullptr);

}  // namespace assay

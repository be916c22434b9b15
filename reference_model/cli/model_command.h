#pragma once

#include "cli/command_line.h"
#include "tools/test_run.h"

namespace assay {

/// The whole of tosa_reference_model, and of `tosa_assay run`. Returns the exit code of a verdict.
/// `remains` is as for runTest.
int runModelCommand(const std::string& program, const Arguments& arguments,
                    std::shared_ptr<void>* remains = nullptr);

/// --random_inputs, and the flags that go with it.
void addRandomFlags(CLI::App& app, RandomSettings& random);

/// What the program makes of a descriptor and further arguments, which outrank `options`.
TestSettings testSettingsOf(const Path& test_desc, const Arguments& arguments,
                            const Options& options);

}  // namespace assay

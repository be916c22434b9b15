// What tosa_reference_model does: from a descriptor's files to a verdict and output files.
#pragma once

#include <cstdio>
#include <string>
#include <vector>

#include "io/descriptor.h"
#include "tosa_assay/diagnostic.h"
#include "tosa_assay/options.h"

namespace assay {

struct TestSettings {
  TestDescriptor descriptor;
  Options options;
  Path output_dir;

  /// Stop before the inputs are read.
  bool validate_only = false;
  bool evaluate = true;
  bool write_outputs = true;
  bool variables_from_files = false;
  int64_t repeat = 1;
  /// A folder with many sets of inputs, which take the place of the descriptor's.
  Path input_sets;

  Path report;
  Path dump_tensors;
  bool dump_intermediates = false;
  bool trace_nodes = false;
  bool timing = false;
  std::string fp_format = "0.5";
};

/// Runs the test and writes its files, all of them or none. Diagnostics and text dumps go to `log`,
/// and timings to standard output.
GraphStatus runTest(const TestSettings& settings, std::FILE* log);

}  // namespace assay

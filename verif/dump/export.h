// `tosa_assay export`: a test's golden tensors, in a device's format and layout.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "dump/dump_options.h"
#include "runtime/observer.h"
#include "testcase/random_inputs.h"
#include "tosa_assay/diagnostic.h"
#include "tosa_assay/options.h"

namespace assay {

struct ExportOptions {
  Path test;
  Path output;
  DumpOptions storage;
  bool as_image = false;
  Options model;
  bool variables_from_files = false;
  RandomSettings random;

  /// Names of the tensors to write. Without any, and without the flags below, all are written but
  /// the constants.
  std::vector<std::string> tensors;
  bool inputs = false;
  bool outputs = false;
  bool constants = false;
  bool intermediates = false;

  /// If set, it gives an observer that changes the tensors before it hands them to the writer.
  std::function<std::unique_ptr<Observer>(const Graph&, Observer& writer)> steer;
  /// If set, it is called after a VALID run, while that observer still lives.
  std::function<void(const Model&)> after_run;
};

struct ExportResult {
  GraphStatus status = GraphStatus::Valid;
  std::vector<Diagnostic> diagnostics;
  /// 0 unless the test is VALID.
  int64_t tensors_written = 0;
  /// The graph's.
  std::string version_note;
};

ExportResult exportTensors(const ExportOptions& options);

}  // namespace assay

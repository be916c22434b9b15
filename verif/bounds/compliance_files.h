// A conformance test's meta.compliance, and the files that are judged by it.
#pragma once

#include <optional>
#include <string>

#include "bounds/compliance.h"
#include "io/file.h"
#include "io/json.h"

namespace assay {

/// One entry of meta.compliance.tensors.
struct ComplianceEntry {
  Accuracy accuracy;
  DType type = DType::Unknown;
  std::optional<Shape> shape;
  /// For block-scaled values, whose `type` is that of the values alone: the entry of their scales.
  std::string scale_tensor_name;
};

/// Throws a CannotRun, without a file's name, if the entry is malformed or its mode is unknown.
ComplianceEntry parseComplianceEntry(const Json& entry);
/// The reverse: adds the output of that name to meta.compliance.tensors, with its scales if it has
/// any.
void addComplianceEntry(OrderedJson& tensors, const std::string& name,
                        const ComplianceEntry& entry);

struct ResultFiles {
  Path test_desc;
  /// The output to judge; by default the first.
  std::string output_name;
  /// For block-scaled values, this and the next may each be "values,scales".
  Path result;
  Path reference;
  /// Empty if there is none.
  Path bounds;
};

/// Throws a CannotRun if a file cannot be read, or the descriptor has no rule for the output. A
/// file of the wrong type or shape is a failure to comply.
Compliance checkResultFiles(const ResultFiles& files);

}  // namespace assay

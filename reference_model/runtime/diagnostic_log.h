#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "graph/linked_block.h"

namespace assay {

/// The diagnostics of validation, followed by those of one evaluation.
class DiagnosticLog {
 public:
  /// Locates a diagnostic and adds it. While evaluating, a rule that the node has failed before is
  /// only counted, so that a loop cannot flood the log.
  void add(const LinkedBlock& block, NodeId node, Diagnostic diagnostic);
  /// For a diagnostic of validation that is already located.
  void add(Diagnostic diagnostic);
  /// Forgets the last evaluation's diagnostics.
  void startEvaluation();

  /// Sorts the evaluation's diagnostics by block and node, since fusion decides their arrival.
  void finishEvaluation();

  const std::vector<Diagnostic>& diagnostics() const { return diagnostics_; }
  /// How often a node has reported, repeats included.
  int64_t reportCount() const { return report_count_; }
  GraphStatus status() const { return statusOf(diagnostics_); }

 private:
  using Key = std::tuple<const LinkedBlock*, NodeId, std::string>;

  std::vector<Diagnostic> diagnostics_;
  std::map<Key, size_t> positions_;
  size_t validation_count_ = 0;
  int64_t report_count_ = 0;
  bool is_evaluating_ = false;
};

}  // namespace assay

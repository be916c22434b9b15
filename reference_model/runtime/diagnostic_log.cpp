#include "runtime/diagnostic_log.h"

#include <algorithm>

namespace assay {

void DiagnosticLog::add(const LinkedBlock& block, NodeId node, Diagnostic diagnostic) {
  ++report_count_;
  const auto [entry, is_new] =
      positions_.try_emplace({&block, node, diagnostic.rule}, diagnostics_.size());
  if (is_new || !is_evaluating_) {
    block.locate(diagnostic, node);
    diagnostics_.push_back(std::move(diagnostic));
  } else if (entry->second >= validation_count_) {
    ++diagnostics_[entry->second].occurrences;
  }
}

void DiagnosticLog::add(Diagnostic diagnostic) { diagnostics_.push_back(std::move(diagnostic)); }

void DiagnosticLog::finishEvaluation() {
  const auto place = [](const Diagnostic& diagnostic) {
    return std::tie(diagnostic.block, diagnostic.node);
  };
  std::ranges::stable_sort(std::span(diagnostics_).subspan(validation_count_), {}, place);
}

void DiagnosticLog::startEvaluation() {
  if (!is_evaluating_) validation_count_ = diagnostics_.size();
  is_evaluating_ = true;
  diagnostics_.resize(validation_count_);
  std::erase_if(positions_, [&](const auto& entry) { return entry.second >= validation_count_; });
}

}  // namespace assay

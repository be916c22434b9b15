#include "ops/op_check.h"

namespace assay {

void OpCheck::forgetTensorValues() {
  for (Input& input : inputs_) {
    if (input.declared->type != DType::Shape) input.value = nullptr;
  }
}

void OpCheck::fail(const Rule& rule, std::vector<RuleValue> values) {
  diagnostics_.push_back(makeDiagnostic(nameOf(node_.op), rule, std::move(values)));
  in_error_ = in_error_ || statusOf(rule.kind) == GraphStatus::Error;
}

}  // namespace assay

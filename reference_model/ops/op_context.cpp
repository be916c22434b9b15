#include "ops/op_context.h"

#include <algorithm>

#include "core/shape.h"

namespace assay {

DType storageIn(Mode mode, DType type) {
  if (mode == Mode::Normal || !isFloat(type)) return type;
  return isBlockScaled(type) ? DType::ScaledFp64 : DType::Fp64;
}

void OpContext::replaceInput(size_t index, Tensor value) {
  if (replaced_inputs_.empty()) {
    for (const Tensor* input : inputs_) replaced_inputs_.push_back(*input);
  }
  replaced_inputs_[index] = std::move(value);
}

Tensor& OpContext::output(size_t index) {
  if (!outputs_[index]) {
    const TensorDecl& declared = declaredOutput(index);
    outputs_[index] = environment_.buffers.allocate(declared.type, storageIn(mode(), declared.type),
                                                    declared.shape, declared.name);
  }
  return outputs_[index];
}

Tensor OpContext::scratch(DType type, Shape shape) {
  return environment_.buffers.allocate(type, type, std::move(shape), resultName());
}

std::string_view OpContext::resultName() const {
  return declared_outputs_.empty() ? nameOf(op()) : std::string_view(declaredOutput().name);
}

bool OpContext::countFailure(const Rule& rule, int64_t element) {
  for (Failure& failure : failures_) {
    if (failure.rule != &rule) continue;
    ++failure.count;
    if (element >= failure.first_element) return false;
    failure.first_element = element;
    return true;
  }
  failures_.push_back({&rule, element, 1});
  return true;
}

void OpContext::describeFailure(const Rule& rule, int64_t element, std::vector<RuleValue> values) {
  Diagnostic& diagnostic = std::find_if(failures_.begin(), failures_.end(), [&](const Failure& f) {
                             return f.rule == &rule;
                           })->diagnostic;
  diagnostic = makeDiagnostic(nameOf(op()), rule, std::move(values));
  if (element != kWholeNode) {
    diagnostic.element = coordinatesOf(
        element, element_shape_ != nullptr ? *element_shape_ : declaredOutput().shape);
  }
}

std::vector<Diagnostic> OpContext::takeDiagnostics() {
  std::vector<Diagnostic> diagnostics;
  for (Failure& failure : failures_) {
    if (failure.diagnostic.element) failure.diagnostic.failing_elements = failure.count;
    diagnostics.push_back(std::move(failure.diagnostic));
  }
  failures_.clear();
  return diagnostics;
}

}  // namespace assay

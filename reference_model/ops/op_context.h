#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "core/buffer_pool.h"
#include "core/rule.h"
#include "graph/graph.h"
#include "tosa_assay/options.h"

namespace assay {

class CustomLibrary;

/// The storage type of a declared type in that mode.
DType storageIn(Mode mode, DType type);

/// What kernels share during an evaluation.
struct KernelEnvironment {
  Mode mode = Mode::Normal;
  BufferPool buffers;
  /// Null if no library of CUSTOM operators was given.
  const CustomLibrary* custom_library = nullptr;
  /// See Options::checkpoint.
  std::function<void()> on_checkpoint;
  Edition edition = Edition::Tosa10;
  Level level = Level::EightK;

  /// A point at which the run may be cancelled.
  void checkpoint() const {
    if (on_checkpoint) on_checkpoint();
  }
};

/// One evaluation of one node by its plain kernel.
class OpContext {
 public:
  OpContext(const Node& node, std::span<const Tensor* const> inputs,
            std::span<const TensorDecl* const> declared_outputs, KernelEnvironment& environment)
      : node_(node),
        inputs_(inputs),
        declared_outputs_(declared_outputs),
        environment_(environment),
        outputs_(declared_outputs.size()) {}

  Op op() const { return node_.op; }
  const Attributes& attributes() const { return node_.attributes; }
  const KernelEnvironment& environment() const { return environment_; }
  Mode mode() const { return environment_.mode; }
  Edition edition() const { return environment_.edition; }
  bool ignoresNan() const { return node_.attributes.nan_mode == NanMode::Ignore; }

  size_t inputCount() const { return inputs_.size(); }
  const Tensor& input(size_t index) const {
    return replaced_inputs_.empty() ? *inputs_[index] : replaced_inputs_[index];
  }
  /// Lets an error bound be computed by running the kernel on other values.
  void replaceInput(size_t index, Tensor value);
  size_t outputCount() const { return outputs_.size(); }
  const TensorDecl& declaredOutput(size_t index = 0) const { return *declared_outputs_[index]; }

  /// An output of the declared type and shape, allocated on first use and not initialised.
  Tensor& output(size_t index = 0);
  /// For a result that shares its elements with something else.
  void setOutput(size_t index, Tensor value) { outputs_[index] = std::move(value); }
  /// Working memory, which counts towards the memory limit. It is not initialised.
  Tensor scratch(DType type, Shape shape);

  /// A REQUIRE on the element at a row-major index of the first output. Returns `holds`.
  template <class... Values>
  bool require(bool holds, const Rule& rule, int64_t element, const Values&... values) {
    if (!holds) [[unlikely]] {
      if (countFailure(rule, element)) describeFailure(rule, element, {toRuleValue(values)...});
    }
    return holds;
  }
  /// As the element of a REQUIRE that concerns the node as a whole.
  static constexpr int64_t kWholeNode = -1;
  /// Makes the elements of later REQUIREs refer to an operand in place of the output.
  void countElementsOfInput(size_t index) { element_shape_ = &input(index).shape(); }

  std::vector<Tensor>& outputs() { return outputs_; }
  /// One diagnostic for each rule that failed, not yet located.
  std::vector<Diagnostic> takeDiagnostics();

 private:
  struct Failure {
    const Rule* rule;
    int64_t first_element;
    int64_t count;
    Diagnostic diagnostic;
  };

  /// Returns whether this is the lowest element so far.
  bool countFailure(const Rule& rule, int64_t element);
  void describeFailure(const Rule& rule, int64_t element, std::vector<RuleValue> values);
  std::string_view resultName() const;

  const Node& node_;
  std::span<const Tensor* const> inputs_;
  std::span<const TensorDecl* const> declared_outputs_;
  KernelEnvironment& environment_;
  std::vector<Tensor> replaced_inputs_;
  std::vector<Tensor> outputs_;
  const Shape* element_shape_ = nullptr;
  std::vector<Failure> failures_;
};

}  // namespace assay

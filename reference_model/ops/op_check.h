#pragma once

#include <span>
#include <utility>
#include <vector>

#include "core/rule.h"
#include "graph/graph.h"
#include "ops/features.h"
#include "ops/level.h"

namespace assay {

/// One node as its checks see it: what is declared, and the values of operands that are known.
class OpCheck {
 public:
  struct Input {
    const TensorDecl* declared;
    /// Null if the value is known only at run time.
    const Tensor* value;
  };

  OpCheck(const Node& node, std::vector<Input> inputs, std::vector<const TensorDecl*> outputs,
          Level level, Edition edition, std::vector<Diagnostic>& diagnostics)
      : node_(node),
        inputs_(std::move(inputs)),
        outputs_(std::move(outputs)),
        limits_(limitsOf(level)),
        edition_(edition),
        diagnostics_(diagnostics) {}
  /// The same node with no check made yet, by the rules of an edition and with a list of its own.
  OpCheck(const OpCheck& other, Edition edition, std::vector<Diagnostic>& diagnostics)
      : node_(other.node_),
        inputs_(other.inputs_),
        outputs_(other.outputs_),
        limits_(other.limits_),
        edition_(edition),
        diagnostics_(diagnostics) {}

  Op op() const { return node_.op; }
  const Attributes& attributes() const { return node_.attributes; }
  const LevelLimits& limits() const { return limits_; }
  Edition edition() const { return edition_; }
  size_t inputCount() const { return inputs_.size(); }
  size_t outputCount() const { return outputs_.size(); }
  const TensorDecl& input(size_t index) const { return *inputs_[index].declared; }
  const TensorDecl& output(size_t index = 0) const { return *outputs_[index]; }
  bool isKnown(size_t index) const { return inputs_[index].value != nullptr; }

  /// Whether the tensor's shape is still to be resolved. An operator's own checks meet that only in
  /// a result, which then has at least its operand's lowest rank.
  bool isUnresolved(const TensorDecl& tensor) const {
    return assay::isUnresolved(tensor, edition_);
  }
  /// Puts another declaration in the place of a result's, and returns the one before.
  const TensorDecl* exchangeOutput(size_t index, const TensorDecl* declared) {
    return std::exchange(outputs_[index], declared);
  }

  /// An operand's value. If that is not known yet, this is null and the checks run again when it
  /// is.
  const Tensor* value(size_t index) {
    needs_recheck_ = needs_recheck_ || !isKnown(index);
    return inputs_[index].value;
  }

  /// Makes all values but shapes unknown, for a node whose types cannot be trusted.
  void forgetTensorValues();

  /// Reports the rule if `failed`, and returns that. The values fill the rule's placeholders.
  template <class... Values>
  bool failIf(bool failed, const Rule& rule, const Values&... values) {
    if (failed) [[unlikely]] {
      fail(rule, {toRuleValue(values)...});
    }
    return failed;
  }

  /// Notes an extension that the node's attributes call for.
  void need(Features features) { needs_ |= features; }
  /// Notes that of the two profiles, only this one will do.
  void needProfile(Features profile) { needs_ = (needs_ & ~kAnyProfile) | profile; }

  /// Whether an ERROR_IF has failed.
  bool inError() const { return in_error_; }
  bool needsRecheck() const { return needs_recheck_; }
  Features needs() const { return needs_; }

 private:
  void fail(const Rule& rule, std::vector<RuleValue> values);

  const Node& node_;
  std::vector<Input> inputs_;
  std::vector<const TensorDecl*> outputs_;
  LevelLimits limits_;
  Edition edition_;
  std::vector<Diagnostic>& diagnostics_;
  Features needs_ = 0;
  bool in_error_ = false;
  bool needs_recheck_ = false;
};

}  // namespace assay

// What the upgrade of one old operator works with, and the rules that several operators share.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/rule.h"
#include "graph/origin.h"
#include "io/allowance.h"
#include "legacy/fresh_names.h"
#include "legacy/old_graph.h"

namespace assay {

/// What the upgrades of one block's operators add to.
struct BlockUpgrade {
  Version version;
  /// TOSA 1.0 cannot reshape Int4 or Int48. So in a graph with a FULLY_CONNECTED, which becomes a
  /// CONV2D, their matrices [A, B] are declared as [A, 1, 1, B] from the start.
  bool lifts_matrices = false;
  Allowance& allowance;
  FreshNames names;
  std::vector<Node> nodes;
  std::vector<TensorDecl> added_tensors;

  /// A tensor of the old file as today's graph declares it.
  TensorDecl upgraded(TensorDecl tensor) const;
};

/// Checks an old operator, and puts today's nodes in its place. It checks only what today's rules
/// would judge otherwise or could not see; those rules do the rest, on the new nodes.
///
/// A TensorDecl stands for an operand here. Only that of a constant has a value.
class NodeUpgrade {
 public:
  NodeUpgrade(BlockUpgrade& block, const OldNode& node, std::shared_ptr<NodeOrigin> origin,
              std::vector<const TensorDecl*> inputs, std::vector<TensorDecl*> outputs);

  const Version& version() const { return block_.version; }
  bool isVersion023() const { return assay::isVersion023(version()); }
  /// Today's operator of the same name.
  Op op() const;
  const OldNode& node() const { return node_; }
  const OldAttributes& old() const { return node_.old; }

  /// As the old file declares them.
  std::span<const TensorDecl* const> inputs() const { return inputs_; }
  std::span<TensorDecl* const> outputs() const { return outputs_; }
  const TensorDecl& input(size_t index = 0) const { return *inputs_[index]; }
  TensorDecl& output() const { return *outputs_.front(); }
  /// As today's graph declares them.
  TensorDecl operand(size_t index = 0) const;
  std::vector<TensorDecl> operands() const;
  /// Only MLIR has them. Today's rules check such a node, once the inputs have given it shapes.
  bool hasDynamicShapes() const;

  /// Reports the rule if `failed`, and returns that. The values fill the rule's placeholders.
  template <class... Values>
  bool failIf(bool failed, const Rule& rule, const Values&... values) {
    if (failed) fail(rule, {toRuleValue(values)...});
    return failed;
  }
  bool hasFailed() const { return !origin_->failures.empty(); }

  // Each of these checks a rule below, and returns whether it holds.
  bool checkRank(std::string_view name, const TensorDecl& tensor, size_t rank);
  bool checkLength(std::string_view name, size_t length, size_t expected);
  bool checkDimension(std::string_view dimension, int64_t first_size, std::string_view first,
                      int64_t second_size, std::string_view second);
  bool checkOutputShape(std::string_view source, const Shape& expected);
  bool checkZeroPoint(std::string_view name, DType type, int64_t value, bool is_unsigned = false);
  /// For an upgrade that cannot leave this REQUIRE to the nodes that it makes.
  bool checkNotEmpty();

  /// To be called before taking memory that the size of the old node does not bound.
  void charge(size_t bytes) { block_.allowance.charge(bytes); }

  // Each of these adds a node, and returns its result, which is named for the role.
  TensorDecl constant(std::string_view role, const Tensor& value);
  /// Integers that must fit the type.
  TensorDecl list(std::string_view role, DType type, const std::vector<int64_t>& values);
  TensorDecl shape(std::string_view role, const std::vector<int64_t>& values);
  /// A constant with `value` in each element, saturated or rounded to the type.
  TensorDecl filled(std::string_view role, DType type, double value, const Shape& dims = {1});
  TensorDecl zeroPoint(std::string_view role, DType type, int64_t value, bool is_unsigned = false);
  TensorDecl add(std::string_view role, Op op, const std::vector<TensorDecl>& operands, DType type,
                 Shape dims, Attributes attributes = {});

  // These add nothing if nothing would change. A constant is changed at once, where that is cheap.
  TensorDecl reshape(std::string_view role, const TensorDecl& tensor, const Shape& dims);
  TensorDecl slice(std::string_view role, const TensorDecl& tensor, const Shape& start,
                   const Shape& size);
  TensorDecl tile(std::string_view role, const TensorDecl& tensor, const Shape& multiples);
  TensorDecl widen(std::string_view role, const TensorDecl& tensor, DType type);

  /// Adds the node that gives the old operator's results.
  void finish(Op op, const std::vector<TensorDecl>& operands, Attributes attributes = {});
  /// Makes the node added last give the old operator's result, in place of its own.
  void finishWithLast();
  /// Leaves a stand-in in place of the added nodes, unless all went well. Call it last.
  void conclude();

 private:
  void fail(const Rule& rule, std::vector<RuleValue> values);
  void addNode(Op op, std::vector<std::string> inputs, std::vector<std::string> outputs,
               Attributes attributes);

  BlockUpgrade& block_;
  const OldNode& node_;
  std::shared_ptr<NodeOrigin> origin_;
  std::vector<const TensorDecl*> inputs_;
  std::vector<TensorDecl*> outputs_;
  size_t first_node_;
  size_t first_tensor_;
  bool is_finished_ = false;
};

/// The value of that type that is nearest to `value`.
double nearestOf(DType type, double value);

namespace old_rule {
using enum CheckKind;
inline constexpr Rule kRank{"rank", ErrorIf,
                            "{operand} has rank {found}, but needs rank {expected}"};
inline constexpr Rule kOutputShape{"output-shape", ErrorIf,
                                   "the output has shape {found}, but {source} gives {expected}"};
inline constexpr Rule kZeroPoint{"zero-point", ErrorIf,
                                 "{operand} is {found}, but {type} allows only {allowed}"};
inline constexpr Rule kRange{
    "attribute-range", ErrorIf,
    "{attribute} has the value {found}, but must be {lowest} to {highest}"};
inline constexpr Rule kEmptyTensor{
    "empty-tensor", Require,
    "tensor \"{tensor}\" has shape {shape}, but no dimension may be below 1"};
}  // namespace old_rule

}  // namespace assay

#pragma once

#include <cassert>
#include <optional>
#include <vector>

#include "ops/control_flow.h"
#include "runtime/subgraph_traverser.h"

namespace assay {

/// One run of a valid COND_IF or WHILE_LOOP, on values of any kind:
///
///     while (auto condition = flow.nextCondition(call)) flow.follow(holds(*condition), call);
///
/// `call(frame, block, inputs)` runs a block and returns its outputs. A copy goes on from the same
/// point, so that a caller can follow both ways of a condition.
template <class Value>
class ControlFlow {
 public:
  using Values = std::vector<Value>;

  ControlFlow(const SubgraphTraverser& traverser, const LinkedBlock& block, NodeId id,
              Values operands)
      : traverser_(&traverser), block_(&block), id_(id), values_(std::move(operands)) {
    assert(isControlFlow(node().op));
  }

  /// The condition that decides the next step, or nothing once the results are there.
  template <class Call>
  std::optional<Value> nextCondition(Call&& call) {
    if (is_done_) return std::nullopt;
    if (isLoop()) return std::move(callBlock(0, values_, call).front());
    Value condition = std::move(values_.front());
    values_.erase(values_.begin());
    return condition;
  }

  /// Runs the chosen branch, or the loop's body, or ends the loop.
  template <class Call>
  void follow(bool holds, Call&& call) {
    assert(!is_done_);
    is_done_ = !isLoop() || !holds;
    if (isLoop() && !holds) return;
    values_ = callBlock(isLoop() || !holds ? 1 : 0, std::move(values_), call);
    ++iteration_;
  }

  bool isLoop() const { return node().op == Op::WhileLoop; }
  /// How often the body has run.
  int64_t iteration() const { return iteration_; }
  /// What the next block will be given.
  const Values& values() const { return values_; }
  Values takeResults() { return std::move(values_); }

 private:
  const Node& node() const { return block_->node(id_); }

  template <class Call>
  Values callBlock(size_t index, Values inputs, Call& call) const {
    const SubgraphTraverser* called = traverser_->traverserOf(node().attributes.blocks[index]);
    return call(Frame{block_, id_, roleOfBlock(node().op, index), iteration_}, called->linked(),
                std::move(inputs));
  }

  const SubgraphTraverser* traverser_;
  const LinkedBlock* block_;
  NodeId id_;
  Values values_;
  int64_t iteration_ = 0;
  bool is_done_ = false;
};

}  // namespace assay

#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "graph/linked_block.h"

namespace assay {

/// One level of control flow around a block.
struct Frame {
  /// The COND_IF or WHILE_LOOP, and the block in which it stands.
  const LinkedBlock* caller;
  NodeId node;
  /// Which of its blocks runs: "then", "else", "cond" or "body".
  std::string_view role;
  /// That of a loop, from 0. An iteration tests the condition and then runs the body.
  int64_t iteration;
};

/// One run of one block.
struct Place {
  const LinkedBlock* block;
  /// Outermost first; empty for the entry block.
  std::span<const Frame> frames;
};

/// Watches an evaluation, and may steer it.
class Observer {
 public:
  virtual ~Observer() = default;

  /// Asked for each tensor before evaluation. A tensor that is not wanted may be fused away, and a
  /// constant that is wanted is no longer treated as one.
  virtual bool wants(const LinkedBlock& block, TensorId tensor) const = 0;

  /// Called when a wanted tensor gets its value, before anything reads it: for a block's inputs
  /// first, then in the order of evaluation. Assigning to `value` replaces it for all readers; the
  /// new value must have the same type and shape. Its elements must not be changed in place.
  virtual void observe(const Place& place, TensorId tensor, Tensor& value) = 0;
};

}  // namespace assay

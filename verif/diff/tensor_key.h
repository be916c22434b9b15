// Which tensor, in which run of its block.
#pragma once

#include <compare>
#include <string>
#include <tuple>
#include <vector>

#include "tools/tensor_dump.h"

namespace assay {

/// One level of control flow around a block. See Frame.
struct BlockCall {
  NodeId node;
  std::string role;
  int64_t iteration;

  auto operator<=>(const BlockCall&) const = default;
};

struct TensorKey {
  /// Outermost first; empty for the entry block.
  std::vector<BlockCall> calls;
  TensorId tensor = kNone;
  /// Its name in a dump and in messages, such as "conv_1" or "sum.body.3/acc". It follows from the
  /// other two.
  std::string path;

  bool isNested() const { return !calls.empty(); }
  bool operator==(const TensorKey& other) const {
    return tensor == other.tensor && calls == other.calls;
  }
  auto operator<=>(const TensorKey& other) const {
    return std::tie(calls, tensor) <=> std::tie(other.calls, other.tensor);
  }
};

/// Makes the keys of one graph's tensors.
class TensorKeys {
 public:
  TensorKey of(const Place& place, TensorId tensor) {
    TensorKey key{.tensor = tensor, .path = names_.pathOf(place, tensor)};
    for (const Frame& frame : place.frames) {
      key.calls.push_back({frame.node, std::string(frame.role), frame.iteration});
    }
    return key;
  }

 private:
  DumpNames names_;
};

}  // namespace assay

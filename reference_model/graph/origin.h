// What a graph remembers of the file, older than TOSA 1.0, that it was upgraded from.
#pragma once

#include <string>
#include <vector>

#include "graph/graph.h"
#include "tosa_assay/diagnostic.h"

namespace assay {

/// A tensor as the old file declares it.
struct TensorOrigin {
  /// Decides the conventions of the tensor's .npy files.
  Version version;
  /// UINT8 or UINT16, whose bits are now held by Int8 or Int16.
  bool is_unsigned = false;
  /// Has as many elements as today's shape, and is nearly always that.
  Shape shape;
};

/// An operator of the old file. All the nodes that take its place share it.
struct NodeOrigin {
  /// Among the operators of its block in the file.
  int position = 0;
  std::string op;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  /// The rules of its own version that it fails. An operator that could not be upgraded, for these
  /// or for a failure elsewhere, is left as one node of Op::Unknown.
  std::vector<Diagnostic> failures;
};

/// The shape by which the graph's user knows the tensor.
inline const Shape& originalShape(const TensorDecl& tensor) {
  return tensor.origin ? tensor.origin->shape : tensor.shape;
}

inline bool isUnsigned(const TensorDecl& tensor) {
  return tensor.origin && tensor.origin->is_unsigned;
}

}  // namespace assay

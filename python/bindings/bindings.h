// The extension module tosa_assay._core. tosa_assay/_core.pyi describes it, and the rest of that
// package turns it into something to use.
#pragma once

#include <memory>
#include <vector>

#include "bindings/interpreter.h"
#include "graph/graph.h"
#include "tosa_assay/model.h"

namespace assay::python {

/// A tensor that Python holds. It either owns its elements alone, or borrows those of an array.
struct HeldTensor {
  Tensor tensor;
  /// The array's buffer. The tensor and its copies do not keep it alive: nothing else does either,
  /// once the call that was given this has returned.
  std::shared_ptr<Py_buffer> loan;
};

/// A small tensor would keep all of its model's working memory from being freed.
inline constexpr size_t kLeastBytesToShare = 64 << 10;

/// Copies the elements unless Python can have them for itself. Needs no lock.
HeldTensor forPython(Tensor tensor);
using HeldInputs = std::vector<const HeldTensor*>;
std::vector<Tensor> tensorsOf(const HeldInputs& held);

/// The name, the type's name and the shape.
nb::tuple describeTensor(const TensorInfo& tensor);
nb::tuple describeTensor(const TensorDecl& tensor);

/// A graph that lies in a bytes object.
struct HeldGraph {
  nb::bytes content;
  std::shared_ptr<const Graph> graph;
  Options options;

  /// For one thread, which Ctrl-C then interrupts.
  Options interruptibleOptions() const {
    Options copy = options;
    copy.checkpoint = SignalCheck();
    return copy;
  }
};

void bindDlpack(nb::module_& module);
void bindModel(nb::module_& module);
void bindAnalysis(nb::module_& module);
void bindProve(nb::module_& module);

}  // namespace assay::python

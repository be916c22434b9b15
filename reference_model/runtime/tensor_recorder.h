#pragma once

#include "runtime/subgraph_traverser.h"

namespace assay {

/// Evaluates a linked graph, and returns every tensor of its entry block by id. One that got no
/// value is empty.
inline std::vector<Tensor> recordTensors(SubgraphTraverser& model, std::span<const Tensor> inputs) {
  struct Recorder : Observer {
    explicit Recorder(SubgraphTraverser& of) : traverser(of), values(of.linked().tensors.size()) {
      traverser.setObserver(this);
    }
    ~Recorder() override { traverser.setObserver(nullptr); }
    bool wants(const LinkedBlock& block, TensorId /*tensor*/) const override {
      return &block == &traverser.linked();
    }
    void observe(const Place& /*place*/, TensorId tensor, Tensor& value) override {
      values[tensor] = value;
    }

    SubgraphTraverser& traverser;
    std::vector<Tensor> values;
  } recorder(model);
  model.evaluateAll(inputs);
  return std::move(recorder.values);
}

}  // namespace assay

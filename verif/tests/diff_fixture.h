// A simulated device for the tests of diff: the model itself, with faults planted by tensor.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "core/elements.h"
#include "findings/analysis.h"
#include "graph/builder.h"
#include "tests/support/test_support.h"
#include "tools/tensor_dump.h"

namespace assay::test {

using Fault = std::function<void(Tensor&)>;

/// Adds to one element.
inline Fault offBy(double error, int64_t index = 0) {
  return [=](Tensor& tensor) {
    if (isFloat(tensor.type())) return setReal(tensor, index, realAt(tensor, index) + error);
    setInteger(tensor, index, integerAt(tensor, index) + static_cast<int64_t>(error));
  };
}

struct SimulatedRun : DeviceRun, Observer {
  std::map<std::string, Fault> faults;
  std::map<std::string, DeviceTensor> tensors;

  /// Dumps every tensor but the constants.
  SimulatedRun(const Graph& graph, const std::vector<Tensor>& inputs,
               std::map<std::string, Fault> planted = {})
      : faults(std::move(planted)) {
    Model device(graph, {.threads = 1});
    device.setObserver(this);
    device.evaluate(inputs);
  }

  SimulatedRun& keepOnly(const std::set<std::string>& keys) {
    std::erase_if(tensors, [&](const auto& entry) { return !keys.contains(entry.first); });
    return *this;
  }

  const Tensor& valueOf(const std::string& key) const { return tensors.at(key).values; }

  /// Takes a tensor's elements from that index on out of the dump.
  void hide(const std::string& key, int64_t first) {
    DeviceTensor& tensor = tensors.at(key);
    tensor.states.assign(first, ElementState::Known);
    tensor.states.resize(tensor.values.size(), ElementState::NotDumped);
  }

  bool has(const TensorKey& key) const override { return tensors.contains(key.path); }
  DeviceTensor load(const TensorKey& key) const override { return tensors.at(key.path); }
  bool wants(const LinkedBlock& block, TensorId id) const override { return !block.isConstant(id); }
  void observe(const Place& place, TensorId id, Tensor& value) override {
    const std::string key = DumpNames().pathOf(place, id);
    value = value.clone();
    if (faults.contains(key)) faults[key](value);
    tensors[key] = {value.clone()};
  }
};

struct Network {
  Graph graph;
  std::vector<Tensor> inputs;

  SimulatedRun run(std::map<std::string, Fault> faults = {}) const {
    return {graph, inputs, std::move(faults)};
  }

  Findings analyse(const std::vector<SimulatedRun>& runs, AnalysisOptions options = {}) const {
    options.diff.model.threads = 1;
    Model model(graph, options.diff.model);
    Analysis analysis(model, options);
    for (const SimulatedRun& device : runs) analysis.add(inputs, device, {"dump"});
    return analysis.finish();
  }
};

/// INT32 tensors a, b, c and d in a chain after x, each 10 above the one before.
inline Network chainOfSums(const Shape& shape = {4}) {
  BlockBuilder builder;
  std::string last = builder.input(DType::Int32, shape, "x");
  const std::string ten = builder.constant(filled(DType::Int32, shape, 10), "ten");
  for (const char* name : {"a", "b", "c", "d"}) {
    last = builder.add(Op::Add, {last, ten}, DType::Int32, shape, {}, name);
  }
  builder.output(last);
  Tensor x = Tensor::zeros(DType::Int32, shape);
  for (int64_t i = 0; i < x.size(); ++i) setInteger(x, i, i);
  return {builder.graph(), {x}};
}

inline const TensorFinding& tensorNamed(const Findings& findings, const std::string& name) {
  const auto found = std::ranges::find(findings.tensors, name, &TensorFinding::name);
  REQUIRE_MESSAGE(found != findings.tensors.end(), name);
  return *found;
}

/// Such as "a:origin b:inherited", for the tensors that are neither clean nor unobserved.
inline std::string statesOf(const Findings& findings) {
  std::string text;
  for (const TensorFinding& tensor : findings.tensors) {
    if (tensor.state == TensorState::Clean || tensor.state == TensorState::Unobserved) continue;
    text.append(text.empty() ? "" : " ")
        .append(tensor.name)
        .append(":")
        .append(nameOf(tensor.state));
  }
  return text;
}

}  // namespace assay::test

// Small float graphs and devices for the tests of bounds and of sampled rounding.
#pragma once

#include <cmath>

#include "diff_fixture.h"
#include "ops/type_names.h"
#include "samples/random.h"

namespace assay::test {

/// Uniform from -limit to limit.
inline Tensor randomReals(DType type, const Shape& shape, uint64_t seed, double limit = 1) {
  samples::Random random(seed);
  Tensor tensor = Tensor::zeros(type, shape);
  std::vector<double> values(tensor.size());
  for (double& value : values) value = (2 * random.fraction() - 1) * limit;
  return tensorOfReals(type, shape, values);
}

inline Fault times(double gain) {
  return [=](Tensor& tensor) {
    std::vector<double> values = realsOf(tensor);
    for (double& value : values) value *= gain;
    tensor = tensorOfReals(tensor.type(), tensor.shape(), values);
  };
}

inline Fault becomes(const Tensor& value) {
  return [=](Tensor& tensor) { tensor = value; };
}

/// The findings for a dump that holds one tensor.
inline Findings judgeOnly(const Network& net, const std::string& name,
                          std::map<std::string, Fault> faults, std::vector<Tolerance> limits = {}) {
  return net.analyse({net.run(std::move(faults)).keepOnly({name})},
                     {.diff = {.tolerances = std::move(limits)}, .find_causes = false});
}

/// The state of "y", in a dump of "y" alone.
inline std::string stateOfOutput(const Network& net, std::map<std::string, Fault> faults,
                                 std::vector<Tolerance> limits = {}) {
  const Findings findings = judgeOnly(net, "y", std::move(faults), std::move(limits));
  return std::string(nameOf(tensorNamed(findings, "y").state));
}

inline std::string stateOfOutput(const Network& net, const Tensor& given) {
  return stateOfOutput(net, {{"y", becomes(given)}});
}

/// "y" is the operator's result on the inputs.
inline Network oneOperator(Op op, const std::vector<Tensor>& inputs, DType type, const Shape& shape,
                           const Attributes& attributes = {}, Edition edition = Edition::Tosa10) {
  BlockBuilder main;
  std::vector<std::string> operands;
  std::vector<Tensor> given;
  for (const Tensor& input : inputs) {
    const bool is_constant = !isData(defOf(op).input(operands.size()).role);
    operands.push_back(is_constant ? main.constant(input)
                                   : main.input(input.type(), input.shape()));
    if (!is_constant) given.push_back(input);
  }
  main.output(main.add(op, operands, type, shape, attributes, "y"));
  Network net{main.graph(), given};
  net.graph.version = versionOf(edition);
  return net;
}

}  // namespace assay::test

// `prove`, with its reports and its first witness.
#include "prove/prove.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings/bindings.h"
#include "report/proof_report.h"

namespace assay::python {
namespace {

/// The input's name, and the two ends as text.
using NamedRange = std::tuple<nb::bytes, std::string, std::string>;

Proof proveOutside(const Graph& graph, const ProofRequest& request) {
  const OutsidePython outside;
  return prove(graph, request);
}

nb::tuple proveModel(const HeldGraph& model, const Path& name,
                     const std::vector<NamedRange>& ranges, double timeout, int accumulator_bits) {
  ProofRequest request{model.interruptibleOptions(), {}, timeout, accumulator_bits};
  for (const auto& [input, low, high] : ranges)
    request.ranges.push_back({std::string(viewOf(input)), low, high});
  const Proof proof = proveOutside(*model.graph, request);

  const ProofFiles files{name};
  nb::dict reports;
  reports["text"] = asText(proofText(proof, files));
  reports["json"] = asText(proofJson(proof, files));
  reports["html"] = asText(proofHtml(proof, files));
  if (proof.witnesses.empty()) return nb::make_tuple(reports, nb::none(), nb::dict());

  const Witness& witness = proof.witnesses.front();
  nb::list inputs;
  for (const Tensor& input : witness.inputs) inputs.append(forPython(input));
  nb::dict variables;
  for (const auto& [variable, value] : witness.variables)
    variables[asName(variable)] = forPython(value);
  return nb::make_tuple(reports, inputs, variables);
}

}  // namespace

void bindProve(nb::module_& module) { module.def("prove", proveModel); }

}  // namespace assay::python

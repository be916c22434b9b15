// What each operator computes. The nodes and their expected results are in cases/.
#include <cmath>
#include <set>

#include "core/elements.h"
#include "ops/op_def.h"
#include "tests/cases/run.h"
#include "tests/cases/value_cases.h"
#include "tests/support/test_support.h"

namespace assay::test {
namespace {

bool matches(double found, double expected, double tolerance) {
  if (std::isnan(expected)) return std::isnan(found);
  if (tolerance > 0) return std::abs(found - expected) <= tolerance * std::abs(expected);
  return found == expected && std::signbit(found) == std::signbit(expected);
}

/// Describes the first element that is wrong, if there is one.
std::string firstMismatch(const Tensor& found, const TensorText& expected, double tolerance) {
  const std::vector<double> values = expected.elements();
  if (values.size() < expected.values.size()) return "the case lists too many values";
  if (!found || found.shape() != expected.shape) return "there is no result of that shape";
  for (int64_t i = 0; i < found.size(); ++i) {
    if (matches(realAt(found, i), values[i], tolerance)) continue;
    return "element " + std::to_string(i) + " is " + formatElement(found, i);
  }
  return "";
}

TEST_CASE("every operator gives the values that the specification does") {
  std::set<Op> covered;
  for (const auto cases :
       {elementwiseValueCases, tensorValueCases, draftValueCases, blockScaledValueCases}) {
    for (const ValueCase& c : cases()) {
      CAPTURE(c.node);
      const NodeText node = parseNode(c.node);
      covered.insert(node.op);
      for (const KernelSet kernels : {KernelSet::Plain, KernelSet::Auto}) {
        const SampleResult outcome = run(node, kernels);
        CHECK(describe(outcome.diagnostics) == "");
        for (size_t i = 0; i < node.outputs.size(); ++i) {
          CHECK(firstMismatch(outcome.outputs.at(i), node.outputs[i], c.tolerance) == "");
        }
      }
    }
  }
  CHECK(covered.size() == allOperators().size());
}

}  // namespace
}  // namespace assay::test

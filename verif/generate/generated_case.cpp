#include "generate/generated_case.h"

#include <algorithm>
#include <cmath>

#include "bounds/accuracy_rule.h"
#include "bounds/compliance.h"
#include "bounds/envelope_evaluator.h"
#include "core/elements.h"
#include "core/text.h"
#include "graph/builder.h"
#include "ops/op_def.h"

namespace assay::generate {
namespace {

using Kind = Accuracy::Kind;

/// The rule of the node that gives each output, if that reads only inputs and constants.
std::vector<Accuracy> nodeAccuracies(const GeneratedCase& test) {
  std::vector<Diagnostic> none;
  const LinkedBlock block = linkBlock(test.graph.blocks.front(), none);
  std::vector<Tensor> values;
  for (const TensorDecl& tensor : block.block->tensors) values.push_back(tensor.value);
  for (size_t i = 0; i < block.inputs.size(); ++i) values[block.inputs[i]] = test.inputs[i];

  NodeEvaluator evaluator({.threads = 1}, editionOf(test.graph.version));
  std::vector<Accuracy> accuracies(block.outputs.size());
  for (size_t i = 0; i < accuracies.size(); ++i) {
    const NodeId producer = block.tensors[block.outputs[i]].producer;
    if (producer == kNone) continue;
    std::vector<Tensor> operands;
    for (const TensorId id : block.nodes[producer].inputs) operands.push_back(values[id]);
    if (std::ranges::all_of(operands, [](const Tensor& operand) { return bool{operand}; }))
      accuracies[i] = evaluator.accuracy(block, producer, operands);
  }
  return accuracies;
}

/// The specification has no rule for a chain of float operators, only for each. So this is the one
/// absolute error that covers every result of a compliant device.
Accuracy accuracyOver(const Envelope& legal, const Tensor& reference) {
  double widest = formatOf(legal.value.type()).normal_min;
  for (int64_t i = 0; i < reference.size(); ++i) {
    const Interval interval = legal.intervalAt(i);
    widest = std::max(
        {widest, interval.upper - realAt(reference, i), realAt(reference, i) - interval.lower});
  }
  return {.kind = Kind::MaxRelative, .max = widest, .scale = 1};
}

std::vector<Tensor> outputsIn(samples::SampleGraph example, Mode mode) {
  example.options.mode = mode;
  return samples::judge(example).outputs;
}

bool addReferences(GeneratedCase& test) {
  const auto is_approximate = [](const ExpectedOutput& output) {
    return isFloat(output.value.type()) || output.accuracy.kind != Kind::Exact;
  };
  const auto has_bounds = [](const ExpectedOutput& output) { return needsBounds(output.accuracy); };
  if (std::ranges::none_of(test.expected, is_approximate)) return true;
  const std::vector<Tensor> references = outputsIn(test, Mode::Precise);
  const std::vector<Tensor> bounds = std::ranges::any_of(test.expected, has_bounds)
                                         ? outputsIn(test, Mode::Bounds)
                                         : std::vector<Tensor>(references.size());
  bool complies = true;
  for (size_t i = 0; complies && i < test.expected.size(); ++i) {
    ExpectedOutput& output = test.expected[i];
    output.reference = references.at(i);
    output.bounds = bounds.at(i);
    if (!output.reference) return false;
    Accuracy& rule = output.accuracy;
    if (!test.envelopes.empty() && isFloat(output.value.type()))
      rule = accuracyOver(test.envelopes[i], output.reference);
    rule.s = test.data_set;
    // The limit on variance is for the specification's data. This one follows from abs_bound.
    if (rule.s < 0) rule.variance_error_bound = rule.abs_bound * rule.abs_bound;
    // JSON has no infinity.
    complies = std::isfinite(rule.max) &&
               checkCompliance(rule, output.value, output.reference, output.bounds).compliant;
  }
  return complies;
}

}  // namespace

void GeneratedCase::makeConstant(size_t operand) {
  Block& block = main();
  const std::string tensor = block.nodes.back().inputs[operand];
  const auto place = std::ranges::find(block.inputs, tensor) - block.inputs.begin();
  if (place == std::ssize(block.inputs)) return;
  bindInput(block, place, inputs[place]);
  inputs.erase(inputs.begin() + place);
}

bool GeneratedCase::computeExpected() {
  samples::SampleResult outcome = samples::judge(*this);
  status = outcome.status;
  diagnostics = std::move(outcome.diagnostics);
  expected.clear();
  if (status != GraphStatus::Valid) return false;
  if (!evaluate) return true;
  const std::vector<Accuracy> accuracies =
      envelopes.empty() ? nodeAccuracies(*this) : std::vector<Accuracy>(envelopes.size());
  for (size_t i = 0; i < accuracies.size(); ++i)
    expected.push_back({outcome.outputs[i], accuracies[i]});
  return addReferences(*this);
}

std::vector<std::string> GeneratedCase::flags() const {
  std::vector<std::string> words;
  if (options.level == Level::None) words.emplace_back("--tosa_level=NONE");
  if (!evaluate) words.emplace_back("--validate_only=1");
  const auto is_about_target = [](const Diagnostic& found) {
    return found.rule.ends_with("target");
  };
  if (std::ranges::any_of(diagnostics, is_about_target)) {
    const Features target = parseTarget(options.profiles, options.extensions);
    words.push_back("--profile=" + join(featureNames(target & kAnyProfile), ","));
    if ((target & ~kAnyProfile) != 0)
      words.push_back("--extensions=" + join(featureNames(target & ~kAnyProfile), ","));
  }
  if (op && isOf(Family::Custom, *op) && !options.custom_op_library.empty())
    words.push_back("--custom_op_lib_path=" + options.custom_op_library);
  return words;
}

bool GeneratedCase::isPortable() const {
  // Arm's schema of descriptors asks for an output.
  return status != GraphStatus::Unpredictable && flags().empty() && !graph.blocks.empty() &&
         !graph.blocks.front().outputs.empty();
}

}  // namespace assay::generate

#include "cause/minimal_case.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "cause/arithmetic_trace.h"
#include "cause/shrink.h"
#include "core/elements.h"
#include "core/shape.h"
#include "core/text.h"
#include "graph/builder.h"
#include "io/npy.h"
#include "testcase/mlir_program.h"
#include "testcase/test_case.h"

namespace assay {
namespace {

constexpr const char* kResultName = "result";

/// One element a line, under a comment that says what they are. What is not known is X.
std::string vectorFile(std::string_view what, const DeviceTensor& tensor) {
  const Tensor& values = tensor.values;
  const int digits = (bitWidth(values.type()) + 3) / 4;
  std::string text = fmt::format("// {}: {} {}, row-major\n", what, nameOf(values.type()),
                                 formatShape(values.shape()));
  for (int64_t i = 0; i < values.size(); ++i) {
    text += tensor.stateAt(i) == ElementState::Known
                ? fmt::format("{:0{}x}\n", bitsAt(values, i), digits)
                : std::string(digits, 'x') + '\n';
  }
  return text;
}

/// The shrunken origin as a graph, and a vector file for each of its operands.
class CaseWriter {
 public:
  CaseWriter(const LinkedBlock& block, Path folder, OutputFiles& files)
      : block_(block), folder_(std::move(folder)), files_(files) {}

  void write(const ShrunkenOrigin& shrunken) {
    for (size_t i = 0; i < shrunken.links.size(); ++i) {
      const Link& link = shrunken.links[i];
      addLink(link, fmt::format("{}_{}", i + 1, toLower(nameOf(link.reference.op()))),
              i + 1 == shrunken.links.size());
    }
    builder_.output(kResultName);
    Graph graph = builder_.graph();
    graph.version = versionOf(shrunken.links.back().reference.evaluator->kernels().edition());
    addTestCase(files_, folder_, graph, inputs_);
    addMlirProgram(files_, folder_, graph, inputs_);

    Operation last = shrunken.links.back().reference;
    last.kept = Box::whole(last.outputs[last.slot].shape);
    const Tensor expected = last.evaluate().value;
    addNpy(files_, folder_ / "expected" / "output-0.npy", expected);
    addVector(Path("vectors") / "expected", "the reference's result", {expected});
    addVector(Path("dump") / kResultName,
              shrunken.is_dumped ? "the device's result" : "the result with the named fault",
              shrunken.device);
  }

 private:
  void addVector(const Path& stem, std::string_view what, const DeviceTensor& tensor) {
    if (isBlockScaled(tensor.values.type())) {
      addVector(stem, what, {tensor.values.values(), tensor.states});
      return addVector(stem.native() + std::string(kScaleSuffix), fmt::format("{}, scales", what),
                       {tensor.values.scales()});
    }
    files_.add(folder_ / (stem.native() + ".hex"), {bytesOf(vectorFile(what, tensor))});
  }

  std::string addOperand(const Link& link, size_t index, const std::string& prefix) {
    const Operation& operation = link.reference;
    const Tensor& value = operation.operand(index);
    const std::string name = fmt::format("{}_{}", prefix, operandName(operation.def(), index));
    addVector(Path("vectors") / name, name, {value});
    if (block_.isConstant(block_.nodes[link.node].inputs[index]) ||
        !isData(operation.roleOf(index))) {
      return builder_.constant(value, name);
    }
    inputs_.push_back(value);
    return builder_.input(value.type(), value.shape(), name);
  }

  void addLink(const Link& link, const std::string& prefix, bool is_last) {
    const Operation& operation = link.reference;
    Node node{.op = operation.op(), .attributes = operation.node.attributes};
    for (size_t i = 0; i < operation.operands.size(); ++i) {
      node.inputs.push_back(static_cast<int>(i) == link.fed_operand ? previous_
                                                                    : addOperand(link, i, prefix));
    }
    for (size_t slot = 0; slot < operation.outputs.size(); ++slot) {
      const TensorDecl& output = operation.outputs[slot];
      const bool is_result = is_last && slot == operation.slot;
      node.outputs.push_back(builder_.declare(
          output.type, output.shape, is_result ? kResultName : fmt::format("{}_{}", prefix, slot)));
    }
    previous_ = node.outputs[operation.slot];
    builder_.add(std::move(node));
  }

  const LinkedBlock& block_;
  Path folder_;
  OutputFiles& files_;
  BlockBuilder builder_;
  std::vector<Tensor> inputs_;
  std::string previous_;
};

/// A link's trace in three columns. A star marks each row in which the two sides differ.
std::string tableOf(const Link& link, const std::string& device_result) {
  std::vector<NamedText> reference = traceArithmetic(link.reference);
  std::unordered_map<std::string, std::string> device{{kResultName, device_result}};
  if (link.faulty) {
    for (NamedText& step : traceArithmetic(*link.faulty)) device[step.name] = std::move(step.text);
  }
  const Envelope& result = link.reference.result;
  reference.push_back({kResultName, formatElement(result.value, 0)});
  if (result.lower && !result.isUnconstrained(0)) {
    const Interval legal = result.intervalAt(0);
    reference.push_back({"allowed", fmt::format("{:.9g} to {:.9g}", legal.lower, legal.upper)});
  }
  reference.insert(reference.begin(), {"", "reference"});

  size_t name_width = 0;
  size_t text_width = 0;
  for (const NamedText& step : reference) {
    name_width = std::max(name_width, step.name.size());
    text_width = std::max(text_width, step.text.size());
  }
  std::string table;
  for (const NamedText& step : reference) {
    const std::string other = step.name.empty() ? "device" : device[step.name];
    const bool differs = !step.name.empty() && !other.empty() && other != step.text;
    table += fmt::format("{} {:{}}  {:{}}  {}", differs ? '*' : ' ', step.name, name_width,
                         step.text, text_width, other);
    table.erase(table.find_last_not_of(' ') + 1).push_back('\n');
  }
  return table;
}

std::string deviceResultOf(const ShrunkenOrigin& shrunken, const Link& link) {
  if (&link != &shrunken.links.back())
    return link.predicted ? formatElement(link.predicted, 0) : "";
  const int64_t index = indexOf(link.reference.kept.start, shrunken.device.values.shape());
  if (shrunken.device.stateAt(index) != ElementState::Known) return "X";
  return formatElement(shrunken.device.values, index);
}

bool dependsOnPlace(const Erratum& erratum) {
  return std::ranges::any_of(erratum.edits, [](const Edit& edit) {
    const bool uses_place =
        edit.formula.uses(Symbol::Channel) || edit.formula.uses(Symbol::Index) ||
        edit.formula.uses(Symbol::Coordinates) || edit.formula.uses(Symbol::Outer);
    return edit.where || uses_place;
  });
}

std::string stepsFile(const Origin& origin, const Explanation& explanation,
                      const ShrunkenOrigin& shrunken) {
  const CauseFinding& cause = explanation.cause;
  std::string text =
      fmt::format("Origin: {}\nCause:  {}{}{}\n\n", printable(origin.key.path), cause.name,
                  cause.description.empty() ? "" : ": ", cause.description);
  text += shrunken.is_dumped ? "The device's last result is from the dump."
                             : "The faulty operator's result was not dumped.";
  if (!explanation.errata.empty())
    text += " Its other values are those that the named fault gives.";
  text += '\n';
  if (std::ranges::any_of(explanation.errata, dependsOnPlace)) {
    text +=
        "This fault may depend on the element's place: if so, use the test in the folder above.\n";
  }
  const LinkedBlock& block = origin.span.block();
  for (const Link& link : shrunken.links) {
    text += fmt::format("\n{} (node {}), element {} of {}\n", nameOf(link.reference.op()),
                        link.node, formatShape(link.coordinates),
                        quote(block.node(link.node).outputs[link.reference.slot]));
    text += tableOf(link, deviceResultOf(shrunken, link));
  }
  return text;
}

}  // namespace

void addMinimalCase(const Origin& origin, const Explanation& explanation, const Path& folder,
                    OutputFiles& files) {
  if (origin.span.nodes().empty()) return;
  const ShrunkenOrigin shrunken = shrink(origin, explanation.errata);
  CaseWriter(origin.span.block(), folder, files).write(shrunken);
  files.add(folder / "steps.txt", {bytesOf(stepsFile(origin, explanation, shrunken))});
}

}  // namespace assay

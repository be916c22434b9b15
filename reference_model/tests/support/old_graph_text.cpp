#include "tests/support/old_graph_text.h"

#include <fmt/format.h>

#include <sstream>

#include "core/elements.h"
#include "core/text.h"
#include "io/packed_data.h"

namespace assay::test {
namespace {

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream{std::string(text)};
  for (std::string part; std::getline(stream, part, separator);) {
    if (!part.empty()) parts.push_back(part);
  }
  return parts;
}

Tensor valueOf(const std::string& type_name, const std::string& dims, const std::string& numbers) {
  const std::string name = type_name == "FLOAT" ? "FP32" : type_name.substr(type_name[0] == 'U');
  Shape shape;
  for (const std::string& dim : split(dims, ',')) shape.push_back(std::stoll(dim));
  Tensor value = Tensor::zeros(dtypeNamed(name).value(), shape);
  const std::vector<std::string> values = split(numbers.empty() ? "1" : numbers, ',');
  for (int64_t i = 0; i < value.size(); ++i) {
    const std::string& text = values[std::min<size_t>(i, values.size() - 1)];
    isFloat(value.type()) ? setReal(value, i, std::stod(text))
                          : setInteger(value, i, std::stoll(text));
  }
  return value;
}

std::string dataOf(Tensor value) {
  if (value.type() == DType::Bf16)
    value = tensorOfReals(DType::Fp32, value.shape(), realsOf(value));
  if (value.type() == DType::Shape)
    value = tensorOfIntegers(DType::Int48, value.shape(), integersOf(value));
  std::vector<std::string> bytes;
  for (const char byte : packTensor(value)) bytes.push_back(std::to_string(byte & 255));
  return join(bytes);
}

std::string unionField(std::string_view field, std::string_view suffix, const std::string& text) {
  const std::vector<std::string> words = split(text, ' ');
  if (words.empty()) return {};
  return fmt::format(", {0}_type: \"{1}{2}\", {0}: {{{3}}}", field, words[0], suffix,
                     join(std::span(words).subspan(1), " "));
}

}  // namespace

std::string oldFile(int minor, std::string_view blocks) {
  if (minor != 80) return fmt::format("{{version: {{}}, blocks: [{}]}}", blocks);
  return fmt::format(
      "{{version: {{_major: 0, _minor: 80, _patch: 1, _draft: false}}, regions: [{{name: "
      "\"main\", blocks: [{}]}}]}}",
      blocks);
}

OldGraphText oldGraph(int minor, std::string_view node) {
  std::vector<std::string> parts = split(node, '|');
  parts.resize(3);
  const std::vector<std::string> words = split(parts[0], ' ');
  OldGraphText graph;
  std::vector<std::string> tensors, operators, operands, inputs, results;
  bool is_result = false;
  for (const std::string& word : std::span(words).subspan(1)) {
    is_result |= word == "->";
    if (word == "->") continue;
    const bool is_constant = word[0] == '#';
    const size_t open = word.find('[');
    const size_t close = word.find(']');
    const std::string type = word.substr(is_constant, open - is_constant);
    const std::string dims = word.substr(open + 1, close - open - 1);
    const Tensor value = valueOf(type, dims, word.substr(std::min(close + 2, word.size())));
    std::vector<std::string>& names = is_result ? results : operands;
    const std::string name = fmt::format("\"{}{}\"", is_result ? "out" : "in", names.size());
    names.push_back(name);
    tensors.push_back(fmt::format("{{name: {}, type: \"{}\", shape: [{}], data: [{}]}}", name, type,
                                  dims, is_constant ? dataOf(value) : ""));
    if (is_constant) {
      operators.push_back(fmt::format("{{op: \"CONST\", outputs: [{}]}}", name));
    } else if (is_result) {
      graph.outputs.push_back(value);
    } else {
      inputs.push_back(name);
      graph.inputs.push_back(value);
    }
  }
  operators.push_back(fmt::format("{{op: \"{}\", inputs: [{}], outputs: [{}]{}{}}}", words[0],
                                  join(operands), join(results),
                                  unionField("attribute", "Attribute", parts[1]),
                                  unionField("quant_info", "QuantInfo", parts[2])));
  graph.json = oldFile(
      minor,
      fmt::format("{{name: \"main\", operators: [{}], tensors: [{}], inputs: [{}], outputs: [{}]}}",
                  join(operators), join(tensors), join(inputs), join(results)));
  return graph;
}

}  // namespace assay::test

#include "samples/node_text.h"

#include <algorithm>
#include <stdexcept>

#include "core/shape.h"
#include "core/text.h"
#include "ops/op_def.h"

namespace assay::samples {
namespace {

template <class Number>
std::vector<Number> parseList(std::string_view text, int64_t batch = 0) {
  std::vector<Number> numbers;
  for (const std::string& part : partsOf(text, ',')) {
    const std::vector<std::string> factors = partsOf(part, '*');
    const double value = part == "N" ? static_cast<double>(batch) : std::stod(factors.at(0));
    numbers.insert(numbers.end(), factors.size() > 1 ? std::stoul(factors[1]) : 1,
                   static_cast<Number>(value));
  }
  return numbers;
}

void editTensor(TensorText& tensor, std::string_view text, int64_t batch) {
  if (text.starts_with('@') || text.starts_with('~')) {
    (text.front() == '@' ? tensor.is_variable : tensor.is_dynamic) = true;
    text.remove_prefix(1);
  }
  const std::string_view type = text.substr(0, text.find_first_of("[:"));
  if (type.starts_with("bs_")) {
    tensor.type = blockScaledOf(dtypeNamed(type.substr(3)).value());
  } else if (!type.empty()) {
    tensor.type = dtypeNamed(type).value();
  }
  if (const size_t colon = text.find(':'); colon != std::string_view::npos) {
    tensor.values = parseList<double>(text.substr(colon + 1), batch);
    if (tensor.type == DType::Shape) tensor.shape = {std::ssize(tensor.values)};
  }
  if (const size_t open = text.find('['); open != std::string_view::npos) {
    tensor.shape = parseList<int64_t>(text.substr(open + 1, text.find(']') - open - 1), batch);
  }
}

void setFromText(Attributes& attributes, const std::string& name, const std::string& value) {
  if (std::holds_alternative<Shape>(attributeOf(attributes, name))) {
    setAttribute(attributes, name, parseList<int64_t>(value));
  } else if (!parseAttribute(attributes, name, value)) {
    throw std::invalid_argument("no such value: " + value);
  }
}

void setKey(NodeText& node, const std::string& key, const std::string& value) {
  Attributes& a = node.attributes;
  const std::vector<Operand>& operands = findOperator(node.op)->inputs;
  const auto operand = std::ranges::find(operands, key, &Operand::name);
  // clang-format off
  if (operand != operands.end()) editTensor(node.inputs.at(operand - operands.begin()), ":" + value, 0);
  else if (key == "pad" && hasAttribute(node.op, "out_pad")) setFromText(a, "out_pad", value);
  else if (hasAttribute(node.op, key)) setFromText(a, key, value);
  else if (key == "blocks") a.blocks = partsOf(value, ',');
  else if (key == "version") node.edition = value == "1.0" ? Edition::Tosa10 : Edition::Tosa11;
  else if (key == "profiles") node.options.profiles = partsOf(value, ',');
  else if (key == "level") node.options.level = value == "none" ? Level::None : Level::EightK;
  else if (key == "extensions") node.options.extensions = partsOf(value, ',');
  else if (key == "evaluate") node.evaluate = value == "1";
  else if (key.starts_with("in")) editTensor(node.inputs.at(std::stoul(key.substr(2))), value, 0);
  else if (key.starts_with("out")) editTensor(node.outputs.at(std::stoul(key.substr(3))), value, 0);
  else throw std::invalid_argument("no such key: " + key);
  // clang-format on
}

}  // namespace

std::vector<double> TensorText::elements() const {
  const auto count = static_cast<size_t>(elementCount(shape));
  std::vector<double> all = values;
  all.resize(count, values.empty() ? 0 : values.back());
  return all;
}

NodeText parseNode(std::string_view text, int64_t batch) {
  const std::vector<std::string> words = partsOf(text);
  NodeText node{.op = opNamed(words.at(0)).value()};
  node.edition = editionOf(node.op);
  std::vector<TensorText>* tensors = &node.inputs;
  for (const std::string& word : std::span(words).subspan(1)) {
    if (word == "->") {
      tensors = &node.outputs;
    } else if (word.find('=') != std::string::npos) {
      node = edited(std::move(node), word);
    } else {
      editTensor(tensors->emplace_back(), word, batch);
    }
  }
  return node;
}

NodeText edited(NodeText node, std::string_view edits) {
  for (const std::string& word : partsOf(edits)) {
    const size_t equals = word.find('=');
    setKey(node, word.substr(0, equals), word.substr(equals + 1));
  }
  return node;
}

std::vector<std::string> partsOf(std::string_view text, char separator) {
  std::vector<std::string> parts;
  while (!text.empty()) {
    const size_t end = std::min(text.find(separator), text.size());
    if (end > 0) parts.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

}  // namespace assay::samples

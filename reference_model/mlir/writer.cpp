#include "mlir/writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <unordered_set>

#include "core/float_environment.h"
#include "core/float_format.h"
#include "core/text.h"
#include "mlir/elements.h"
#include "mlir/expressible.h"
#include "mlir/literals.h"
#include "mlir/target.h"
#include "mlir/type_names.h"
#include "ops/op_def.h"

namespace assay {
namespace mlir {
namespace {

/// Values, or their types.
using Names = std::vector<std::string>;

/// An attribute of the node, as the dialect types it. `operand_type` is that of the first operand.
std::string formatValue(std::string_view name, const AttributeValue& value, DType operand_type) {
  const auto format = [&]<class T>(const T& held) -> std::string {
    if constexpr (std::is_same_v<T, bool>) {
      return held ? "true" : "false";
    } else if constexpr (std::is_same_v<T, int64_t>) {
      return name == "block_size" ? fmt::format("#tosa.block_size<BLOCK_SIZE_{}>", held)
                                  : fmt::format("{} : i32", held);
    } else if constexpr (std::is_same_v<T, double>) {
      const DType type = operand_type == DType::Unknown ? DType::Fp32 : valueTypeOf(operand_type);
      const uint64_t bits = isFloat(type) ? encodeFloat(type, held)
                                          : static_cast<uint64_t>(static_cast<int64_t>(held));
      const std::string literal = formatLiteral(type, bits);
      return type == DType::Bool ? literal
                                 : fmt::format("{} : {}", literal, formatElementType(type));
    } else if constexpr (std::is_same_v<T, std::vector<int64_t>>) {
      return fmt::format("array<{}{}{}>", name == "perms" ? "i32" : "i64", held.empty() ? "" : ": ",
                         fmt::join(held, ", "));
    } else if constexpr (std::is_same_v<T, std::string>) {
      return formatString(held);
    } else if constexpr (std::is_same_v<T, DType>) {
      return formatElementType(held);
    } else if constexpr (std::is_same_v<T, ResizeMode>) {
      return fmt::format("#tosa.resize_mode<{}>",
                         held == ResizeMode::Nearest ? "NEAREST_NEIGHBOR" : nameOf(held));
    } else {
      return fmt::format("#tosa.{}<{}>", name, nameOf(held));
    }
  };
  return std::visit(format, value);
}

std::string formatProperties(const Node& node, DType operand_type) {
  Names entries;
  const std::vector<std::string_view> since_start = attributeNames(node.op, editionOf(node.op));
  for (const std::string_view name : attributeNames(node.op)) {
    const AttributeValue value = attributeOf(node.attributes, name);
    // An older reader does not know an attribute that came later.
    if (std::ranges::count(since_start, name) == 0 && value == attributeOf({}, name)) continue;
    entries.push_back(fmt::format("{} = {}", name, formatValue(name, value, operand_type)));
  }
  return entries.empty() ? "" : " <{" + join(entries) + "}>";
}

std::string formatResultTypes(const Names& types) {
  return types.size() == 1 ? types.front() : "(" + join(types) + ")";
}

class Writer {
 public:
  Writer(const Graph& graph, const TextSink& sink)
      : graph_(graph), linked_(linkExpressible(graph)), output_(sink) {}

  void write(const std::span<const Tensor>* inputs) {
    const std::string attributes = formatModuleAttributes(graph_);
    sink_(attributes.empty() ? "module {\n" : "module attributes {" + attributes + "} {\n");
    ++depth_;
    for (const TensorDecl* variable : linked_.variables) writeVariable(*variable);
    const LinkedBlock& entry = linked_.blocks.at(graph_.blocks.front().name);
    writeFunction(entry, inputs != nullptr ? "graph" : "main");
    if (inputs != nullptr) writeCaller(entry, *inputs);
    sink_("}\n");
    output_(pending_);
  }

 private:
  /// One copy of a block, with the value of each of its tensors.
  struct Scope {
    const LinkedBlock& block;
    Names values = Names(block.tensors.size());
  };

  void startLine(std::string_view text) { sink_(fmt::format("{:{}}{}", "", 2 * depth_, text)); }
  void line(std::string_view text) { startLine(fmt::format("{}\n", text)); }

  /// As near to the tensor's name as the syntax allows, and new in the function.
  std::string newValue(std::string_view tensor) {
    std::string stem(tensor.substr(tensor.starts_with('%') ? 1 : 0));
    std::ranges::replace_if(
        stem, [](char c) { return !isLetter(c) && !isDigit(c) && c != '.' && c != '-'; }, '_');
    const bool is_number = !stem.empty() && std::ranges::all_of(stem, isDigit);
    if (is_number && taken_.insert(stem).second) return "%" + stem;
    if (stem.empty() || isDigit(stem.front())) stem.insert(0, "t");
    std::string name = stem;
    while (!taken_.insert(name).second) name = fmt::format("{}_{}", stem, ++clashes_);
    return "%" + name;
  }

  static Names typesOf(const LinkedBlock& block, const std::vector<TensorId>& ids) {
    Names types;
    types.reserve(ids.size());
    for (const TensorId id : ids) types.push_back(formatType(block.tensor(id)));
    return types;
  }

  static std::string namedTypes(const LinkedBlock& block, const std::vector<TensorId>& ids,
                                Names entries) {
    for (size_t i = 0; i < ids.size(); ++i)
      entries[i] +=
          fmt::format(" {{tosa.tensor_name = {}}}", formatString(block.tensor(ids[i]).name));
    return join(entries);
  }

  /// "%name: type" for each input.
  Names declareInputs(Scope& scope) {
    Names arguments;
    for (const TensorId id : scope.block.inputs) {
      scope.values[id] = newValue(scope.block.tensor(id).name);
      arguments.push_back(scope.values[id] + ": " + formatType(scope.block.tensor(id)));
    }
    return arguments;
  }

  void writeVariable(const TensorDecl& variable) {
    startLine("tosa.variable " + formatSymbol(variableNameOf(variable)));
    if (!variable.value && !variable.is_elided) return sink_(" : " + formatType(variable) + "\n");
    sink_(" = ");
    writeElements(variable, splat_allowance_, sink_);
    sink_("\n");
  }

  void writeFunction(const LinkedBlock& block, std::string_view name) {
    Scope scope{block};
    line(fmt::format("func.func @{}({}) -> ({}) {{", name,
                     namedTypes(block, block.inputs, declareInputs(scope)),
                     namedTypes(block, block.outputs, typesOf(block, block.outputs))));
    writeBody(scope, "return");
    line("}");
  }

  void writeCaller(const LinkedBlock& block, std::span<const Tensor> inputs) {
    assert(inputs.size() == block.inputs.size());
    taken_.clear();
    const Names result_types = typesOf(block, block.outputs);
    line(fmt::format("func.func @main() -> ({}) {{",
                     namedTypes(block, block.outputs, result_types)));
    ++depth_;
    Names operands;
    for (size_t i = 0; i < inputs.size(); ++i) {
      TensorDecl input = block.tensor(block.inputs[i]);
      input.value = inputs[i].reshaped(input.shape);
      startLine(operands.emplace_back(newValue(input.name)) + " = \"tosa.const\"()");
      writeValues(input);
      sink_(" : () -> " + formatType(input) + "\n");
    }
    Names results;
    for (const TensorId id : block.outputs) results.push_back(newValue(block.tensor(id).name));
    line(fmt::format("{}{}func.call @graph({}) : ({}) -> {}", join(results),
                     results.empty() ? "" : " = ", join(operands),
                     join(typesOf(block, block.inputs)), formatResultTypes(result_types)));
    writeTerminator("return", results, result_types);
    --depth_;
    line("}");
  }

  void writeValues(const TensorDecl& constant) {
    sink_(" <{values = ");
    writeElements(constant, splat_allowance_, sink_);
    sink_("}>");
  }

  void writeTerminator(std::string_view name, const Names& values, const Names& types) {
    line(values.empty() ? std::string(name)
                        : fmt::format("{} {} : {}", name, join(values), join(types)));
  }

  void writeBody(Scope& scope, std::string_view terminator) {
    ++depth_;
    const LinkedBlock& block = scope.block;
    for (const NodeId id : block.order) writeNode(scope, id);
    writeTerminator(terminator, operandsOf(scope, block.outputs), typesOf(block, block.outputs));
    --depth_;
  }

  void writeRegion(const LinkedBlock& block) {
    Scope scope{block};
    if (!block.inputs.empty()) line("^bb0(" + join(declareInputs(scope)) + "):");
    writeBody(scope, "tosa.yield");
  }

  /// A node may use a variable as any other tensor, where the dialect needs a read or a write.
  Names operandsOf(const Scope& scope, const std::vector<TensorId>& ids) {
    Names values;
    values.reserve(ids.size());
    for (const TensorId id : ids) {
      const TensorDecl& tensor = scope.block.tensor(id);
      values.push_back(tensor.is_variable ? newValue(tensor.name) : scope.values[id]);
      if (tensor.is_variable) writeRead(values.back(), tensor, tensor);
    }
    return values;
  }

  void writeRead(const std::string& value, const TensorDecl& variable, const TensorDecl& result) {
    line(fmt::format("{} = tosa.variable_read {} : {}", value,
                     formatSymbol(variableNameOf(variable)), formatType(result)));
  }

  void writeWrite(const std::string& value, const TensorDecl& variable, const TensorDecl& operand) {
    line(fmt::format("tosa.variable_write {}, {} : {}", formatSymbol(variableNameOf(variable)),
                     value, formatType(operand)));
  }

  void writeNode(Scope& scope, NodeId id) {
    const LinkedBlock& block = scope.block;
    const Node& node = block.node(id);
    const LinkedNode& links = block.nodes[id];
    if (node.op == Op::Variable) return;
    if (node.op == Op::VariableWrite) {
      return writeWrite(operandsOf(scope, links.inputs).front(),
                        block.tensor(links.outputs.front()), block.tensor(links.inputs.front()));
    }
    Names results;
    for (const TensorId output : links.outputs)
      results.push_back(scope.values[output] = newValue(block.tensor(output).name));
    if (node.op == Op::VariableRead) {
      writeRead(results.front(), block.tensor(links.inputs.front()),
                block.tensor(links.outputs.front()));
    } else {
      writeOperator(scope, id, results);
    }
    for (const TensorId output : links.outputs) {
      const TensorDecl& tensor = block.tensor(output);
      if (tensor.is_variable) writeWrite(scope.values[output], tensor, tensor);
    }
  }

  void writeOperator(const Scope& scope, NodeId id, const Names& results) {
    const LinkedBlock& block = scope.block;
    const Node& node = block.node(id);
    const LinkedNode& links = block.nodes[id];
    const Names operands = operandsOf(scope, links.inputs);
    startLine(fmt::format("{}{}\"tosa.{}\"({})", join(results), results.empty() ? "" : " = ",
                          toLower(nameOf(node.op)), join(operands)));
    if (isOf(Family::ControlFlow, node.op)) {
      sink_(" ({\n");
      writeRegion(linked_.blocks.at(node.attributes.blocks[0]));
      line("}, {");
      writeRegion(linked_.blocks.at(node.attributes.blocks[1]));
      startLine("})");
    } else if (isOf(Family::Constant, node.op) && !links.outputs.empty()) {
      const TensorDecl& constant = block.tensor(links.outputs.front());
      if (constant.value || constant.is_elided) writeValues(constant);
    } else {
      sink_(formatProperties(
          node, links.inputs.empty() ? DType::Unknown : block.tensor(links.inputs.front()).type));
    }
    sink_(fmt::format(" : ({}) -> {}", join(typesOf(block, links.inputs)),
                      formatResultTypes(typesOf(block, links.outputs))));
    sink_(node.location.empty() ? "\n" : " loc(" + formatString(node.location) + ")\n");
  }

  const DefaultFloatEnvironment exact_;
  const Graph& graph_;
  const LinkedGraph linked_;
  const TextSink& output_;
  /// Collects short pieces, since each may cost the output a system call.
  std::string pending_;
  const TextSink sink_ = [this](std::string_view text) {
    constexpr size_t kMaxPending = size_t{1} << 16;
    if ((pending_ += text).size() < kMaxPending) return;
    output_(pending_);
    pending_.clear();
  };
  int depth_ = 0;
  std::unordered_set<std::string> taken_;
  int64_t clashes_ = 0;
  int64_t splat_allowance_ = kMaxSplatBytes;
};

}  // namespace
}  // namespace mlir

void writeMlir(const Graph& graph, const TextSink& sink) {
  mlir::Writer(graph, sink).write(nullptr);
}

std::string formatMlir(const Graph& graph) {
  std::string text;
  writeMlir(graph, [&](std::string_view piece) { text += piece; });
  return text;
}

void requireExpressibleInMlir(const Graph& graph) { mlir::linkExpressible(graph); }

void writeMlirWithInputs(const Graph& graph, std::span<const Tensor> inputs, const TextSink& sink) {
  mlir::Writer(graph, sink).write(&inputs);
}

}  // namespace assay

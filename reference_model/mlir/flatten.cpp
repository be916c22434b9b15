#include "mlir/flatten.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <unordered_set>
#include <utility>

#include "core/elements.h"
#include "core/text.h"
#include "legacy/fresh_names.h"
#include "mlir/elements.h"
#include "mlir/old_forms.h"
#include "mlir/operation_parser.h"
#include "ops/op_def.h"

namespace assay::mlir {
namespace {

struct OpenBlock;

/// A tensor of a block.
struct TensorRef {
  OpenBlock* owner = nullptr;
  size_t index = 0;
  auto operator<=>(const TensorRef&) const = default;
};

/// An operation of control flow. Its regions must all take the same tensors.
struct Captures {
  OpenBlock* outer;
  /// Tensors of the outer block, in the order of their first use.
  std::vector<size_t> tensors;
  std::unordered_map<size_t, size_t> positions;
};

struct OpenBlock : FlatBlock {
  Captures* captures = nullptr;
  FreshNames names;
  /// For each tensor that a constant gives, that operation.
  std::unordered_map<size_t, const Operation*> constants;
  /// The tensors that stand for those of the outer block, and for variables.
  std::unordered_map<size_t, size_t> imported;
  std::unordered_map<std::string, size_t> variables;
};

/// The values that a region, or one call of a function, defines.
struct Scope {
  struct Definition {
    TensorRef tensor;
    const Type* type;
  };

  OpenBlock& block;
  const Function& function;
  /// Null at the top of a function.
  const Scope* outer;
  /// Goes before the names of an inlined function's values.
  std::string prefix;
  std::unordered_map<std::string_view, Definition> values;
};

/// A type that the syntax leaves out, or that of a buffer, agrees with any.
bool agree(const Type& a, const Type& b) {
  return a.kind == Type::Kind::Other || b.kind == Type::Kind::Other ||
         (a.kind == b.kind && a.element == b.element && a.is_unsigned == b.is_unsigned &&
          a.unranked == b.unranked && a.shape == b.shape);
}

bool holdsTensor(const Type& type) {
  return type.kind == Type::Kind::Tensor || type.kind == Type::Kind::Shape;
}

TensorDecl declarationOf(const Type& type) {
  const bool is_index = type.kind == Type::Kind::Tensor && type.element == DType::Shape;
  return {.type = holdsTensor(type) && !is_index ? type.element : DType::Unknown,
          .shape = type.shape,
          .unranked = type.unranked};
}

std::string symbolOf(const Operation& op, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (const Attribute* found = find(op.attributes, name)) return found->text;
  }
  return {};
}

/// About what reading the operation takes. Calls and aliases can repeat that any number of times.
size_t costOf(const Operation& op) {
  size_t bytes = 0;
  for (const auto* values : {&op.operands, &op.results}) {
    for (const Value& value : *values) bytes += sizeof(size_t) + value.name.size();
  }
  for (const Attribute& attribute : op.attributes) {
    const size_t entries = 1 + (attribute.items ? attribute.items->size() : 0);
    bytes += attribute.text.size() + sizeof(int64_t) * entries;
  }
  return bytes;
}

class Flattener {
 public:
  Flattener(Source& source, const Program& program) : source_(source), program_(program) {}

  FlatGraph run(const Function& entry) && {
    OpenBlock& main = open("main", nullptr);
    for (const auto* names : {&entry.argument_names, &entry.result_names}) {
      for (const std::string& name : *names) main.names.reserve(name);
    }
    for (const Module* module = entry.module; module != nullptr; module = module->outer) {
      for (const Operation& variable : module->variables) declareVariable(variable);
    }
    const Region& body = bodyOf(entry);
    Scope scope{main, entry, nullptr};
    declareInputs(scope, body);
    std::vector<size_t> outputs = flattenFunction(scope, body);
    outputs.insert(outputs.end(), printed_.begin(), printed_.end());
    nameOutputs(entry, outputs);
    for (OpenBlock& block : blocks_) graph_.blocks.push_back(std::move(block));
    return std::move(graph_);
  }

 private:
  OpenBlock& open(const std::string& name, Captures* captures) {
    OpenBlock& block = blocks_.emplace_back();
    block.name = name;
    block.captures = captures;
    return block;
  }

  const Region& bodyOf(const Function& function) {
    const auto [entry, is_new] = graph_.bodies.try_emplace(&function);
    if (is_new) entry->second = parseBody(source_, program_, function);
    return entry->second;
  }

  size_t addTensor(OpenBlock& block, TensorDecl tensor, const std::string& wanted, size_t offset) {
    source_.charge(offset,
                   sizeof(TensorDecl) + 3 * wanted.size() + sizeof(int64_t) * tensor.shape.size());
    if (std::ranges::any_of(tensor.shape, [](int64_t dim) { return dim > INT32_MAX; }))
      source_.fail(offset, fmt::format("a dimension may be at most {}", INT32_MAX));
    tensor.name = block.names.take(wanted);
    block.tensors.push_back(std::move(tensor));
    return block.tensors.size() - 1;
  }

  Node& addNode(OpenBlock& block, Op op, const Operation* from, const std::vector<size_t>& inputs,
                const std::vector<size_t>& outputs, size_t offset) {
    Node node{.op = op, .source = source_.lineAt(offset)};
    if (from != nullptr) node.location = from->location;
    size_t bytes = sizeof(Node) + node.location.size();
    for (const size_t id : inputs) bytes += node.inputs.emplace_back(block.tensors[id].name).size();
    for (const size_t id : outputs) {
      node.outputs.push_back(block.tensors[id].name);
      if (!block.tensors[id].source) block.tensors[id].source = node.source;
    }
    source_.charge(offset, bytes + sizeof(std::string) * inputs.size());
    block.operations.push_back(from);
    return block.nodes.emplace_back(std::move(node));
  }

  void bind(Scope& scope, const Value& value, size_t tensor) {
    if (value.name.empty()) return;
    if (!scope.values.emplace(value.name, Scope::Definition{{&scope.block, tensor}, &value.type})
             .second)
      source_.fail(value.offset, fmt::format("{} is defined twice", quote(value.name)));
  }

  size_t define(Scope& scope, const Value& value) {
    const size_t id =
        addTensor(scope.block, declarationOf(value.type),
                  scope.prefix + (value.name.empty() ? "%unnamed" : value.name), value.offset);
    bind(scope, value, id);
    return id;
  }

  size_t defineInput(Scope& scope, const Value& argument) {
    const size_t id = define(scope, argument);
    scope.block.tensors[id].source = source_.lineAt(argument.offset);
    return id;
  }

  void declareInputs(Scope& scope, const Region& body) {
    const std::vector<std::string>& names = scope.function.argument_names;
    for (size_t i = 0; i < body.arguments.size(); ++i) {
      const Value& argument = body.arguments[i];
      TensorDecl& input = scope.block.tensors[defineInput(scope, argument)];
      if (i < names.size() && !names[i].empty()) input.name = names[i];
      // No file could give a value to an index or the like. An operator that uses it is in error.
      if (holdsTensor(argument.type)) scope.block.inputs.push_back(input.name);
    }
  }

  /// The tensor as `block` knows it. A constant is copied, so that it stays one.
  size_t import(OpenBlock& block, TensorRef tensor, size_t offset) {
    if (tensor.owner == &block) return tensor.index;
    Captures& captures = *block.captures;
    OpenBlock& outer = *captures.outer;
    const size_t outer_id = import(outer, tensor, offset);
    const auto [entry, is_new] = block.imported.try_emplace(outer_id);
    if (!is_new) return entry->second;
    const TensorDecl& original = outer.tensors[outer_id];
    const size_t id = entry->second = addTensor(block, original, original.name, offset);
    if (const auto constant = outer.constants.find(outer_id); constant != outer.constants.end()) {
      const Operation& op = *constant->second;
      addNode(block, *operatorNamed(op.name), &op, {}, {id}, op.offset);
      block.constants.emplace(id, &op);
    } else if (captures.positions.emplace(outer_id, captures.tensors.size()).second) {
      captures.tensors.push_back(outer_id);
    }
    return id;
  }

  size_t resolve(const Scope& scope, const Value& use) {
    std::string other = use.name + "#0";
    if (use.name.ends_with("#0")) other = use.name.substr(0, use.name.size() - 2);
    for (const Scope* around = &scope; around != nullptr; around = around->outer) {
      auto found = around->values.find(use.name);
      if (found == around->values.end()) found = around->values.find(other);
      if (found == around->values.end()) continue;
      requireType(use, *found->second.type, "is defined as");
      return import(scope.block, found->second.tensor, use.offset);
    }
    source_.fail(use.offset, fmt::format("{} is not defined before this use", quote(use.name)));
  }

  std::vector<size_t> resolveOperands(const Scope& scope, const Operation& op) {
    std::vector<size_t> ids;
    ids.reserve(op.operands.size());
    for (const Value& operand : op.operands) ids.push_back(resolve(scope, operand));
    return ids;
  }

  void requireType(const Value& value, const Type& due, std::string_view relation) const {
    if (agree(value.type, due)) return;
    source_.fail(value.offset,
                 fmt::format("{} has the type {} here, but {} {}", quote(value.name),
                             printable(value.type.text), relation, printable(due.text)));
  }

  void requireTypes(size_t offset, const std::vector<Value>& values, const std::vector<Type>& due,
                    std::string_view role) const {
    if (values.size() != due.size()) {
      source_.fail(offset, fmt::format("there are {} values here, but the function {} {}",
                                       values.size(), role, due.size()));
    }
    for (size_t i = 0; i < due.size(); ++i)
      requireType(values[i], due[i], fmt::format("the function {}", role));
  }

  /// Returns what the function returns.
  std::vector<size_t> flattenFunction(Scope& scope, const Region& body) {
    const Function& function = scope.function;
    requireTypes(function.offset, body.arguments, function.type.inputs, "takes");
    if (body.operations.empty() || !isReturn(body.operations.back().name))
      source_.fail(function.offset, "the function does not end with a return");
    const Operation& last = body.operations.back();
    requireTypes(last.offset, last.operands, function.type.results, "returns");
    return flattenRegion(scope, body, &last);
  }

  std::vector<size_t> flattenRegion(Scope& scope, const Region& region,
                                    const Operation* terminator) {
    for (const Operation& op : region.operations) {
      source_.charge(op.offset, costOf(op));
      if (&op == terminator) return resolveOperands(scope, op);
      if (++operation_count_ > kMaxOperations)
        source_.fail(op.offset,
                     fmt::format("a graph may have at most {} operations", kMaxOperations));
      if (isCall(op.name)) {
        flattenCall(scope, op);
      } else if (isCast(op.name)) {
        flattenCast(scope, op);
      } else {
        flattenOperator(scope, op);
      }
    }
    return {};
  }

  void flattenCall(Scope& scope, const Operation& call) {
    const std::string name = symbolOf(call, {"callee"});
    const auto& functions = scope.function.module->functions;
    const auto found = functions.find(name);
    const std::vector<size_t> operands = resolveOperands(scope, call);
    if (found == functions.end() || found->second->body.size() == 0) {
      const bool prints = toLower(name).find("print") != std::string::npos && call.results.empty();
      if (!prints || scope.block.captures != nullptr) {
        source_.fail(call.offset, prints ? "a print call cannot stand inside control flow"
                                         : fmt::format("the file has no body for the function {}",
                                                       quote("@" + name)));
      }
      printed_.insert(printed_.end(), operands.begin(), operands.end());
      return;
    }
    const Function& callee = *found->second;
    const Nesting nesting(depth_, source_, call.offset);
    requireTypes(call.offset, call.operands, callee.type.inputs, "takes");
    requireTypes(call.offset, call.results, callee.type.results, "returns");
    const Region& body = bodyOf(callee);
    Scope inner{scope.block, callee, nullptr, name + "/"};
    for (size_t i = 0; i < std::min(operands.size(), body.arguments.size()); ++i)
      bind(inner, body.arguments[i], operands[i]);
    const std::vector<size_t> results = flattenFunction(inner, body);
    for (size_t i = 0; i < results.size(); ++i) bind(scope, call.results[i], results[i]);
  }

  /// A cast that only forgets dimensions names the same tensor. Any other must hold at run time.
  void flattenCast(Scope& scope, const Operation& cast) {
    if (cast.operands.size() != 1 || cast.results.size() != 1)
      source_.fail(cast.offset, "a cast has one operand and one result");
    const size_t operand = resolve(scope, cast.operands.front());
    const Value& result = cast.results.front();
    const TensorDecl& from = scope.block.tensors[operand];
    const TensorDecl to = declarationOf(result.type);
    const bool forgets = from.type == to.type &&
                         (to.unranked || (!from.unranked && fitsDeclaration(from.shape, to)));
    if (forgets || !holdsTensor(result.type)) return bind(scope, result, operand);
    addNode(scope.block, Op::Identity, nullptr, {operand}, {define(scope, result)}, cast.offset);
  }

  void declareVariable(const Operation& declaration) {
    const std::string name = symbolOf(declaration, {"sym_name", "name"});
    const auto [entry, is_new] = variables_.try_emplace(name, &declaration);
    if (!is_new && entry->second == &declaration) return;
    OpenBlock& main = blocks_.front();
    TensorDecl tensor = declarationOf(variableType(source_, program_, declaration));
    tensor.is_variable = true;
    tensor.variable_name = name;
    const size_t id = addTensor(main, std::move(tensor), name, declaration.offset);
    main.variables.emplace(name, id);
    addNode(main, Op::Variable, &declaration, {}, {id}, declaration.offset);
  }

  /// Nothing if the variable is not declared.
  std::vector<size_t> variableOf(OpenBlock& block, const Operation& access) {
    const std::string name = symbolOf(access, {"name"});
    const OpenBlock& main = blocks_.front();
    const auto declared = main.variables.find(name);
    if (declared == main.variables.end()) return {};
    const auto [entry, is_new] = block.variables.try_emplace(name);
    if (is_new)
      entry->second = addTensor(block, main.tensors[declared->second], name, access.offset);
    return {entry->second};
  }

  /// Anyone may add names to an operator's dictionary, but MLIR's parser refuses an unknown
  /// keyword.
  void checkKeywords(const Operation& op, Op known) const {
    for (const Attribute& given : op.attributes) {
      if (!given.is_keyword) continue;
      if (!hasAttribute(known, given.name) &&
          !(isOf(Family::Constant, known) && given.name == "values"))
        source_.fail(given.offset,
                     fmt::format("{} has no attribute {}", op.name, quote(given.name)));
      if (std::ranges::count(op.attributes, given.name, &Attribute::name) > 1)
        source_.fail(given.offset,
                     fmt::format("the attribute {} is given twice", quote(given.name)));
    }
  }

  void flattenOperator(Scope& scope, const Operation& op) {
    const std::optional<Op> known = operatorNamed(op.name);
    if (!known) {
      const bool is_terminator = isReturn(op.name) || op.name == "tosa.yield";
      source_.fail(op.offset, fmt::format("{} {}", quote(op.name),
                                          is_terminator ? "cannot stand here"
                                                        : "is no operator of TOSA 1.1 or before"));
    }
    checkKeywords(op, *known);
    if (op.regions.size() != (isOf(Family::ControlFlow, *known) ? 2 : 0))
      source_.fail(op.offset,
                   fmt::format("the operator cannot have {} regions", op.regions.size()));
    if (isOf(Family::Resize, *known) && find(op.attributes, "output_size") != nullptr)
      source_.fail(op.offset, "this form of the operator, from before August 2022, is not read");
    if (*known == Op::Variable) return declareVariable(op);

    OpenBlock& block = scope.block;
    std::vector<size_t> inputs = resolveOperands(scope, op);
    std::vector<size_t> outputs;
    std::vector<std::string> called;
    if (!op.regions.empty()) called = flattenRegions(scope, op, *known, inputs, outputs);
    std::vector<size_t> results;
    results.reserve(op.results.size());
    for (const Value& result : op.results) results.push_back(define(scope, result));
    outputs.insert(outputs.begin(), results.begin(), results.end());
    if (isOf(Family::Variable, *known)) {
      std::ranges::copy(variableOf(block, op),
                        std::back_inserter(*known == Op::VariableRead ? inputs : outputs));
    }
    if (isOf(Family::Constant, *known) && inputs.empty() && outputs.size() == 1)
      block.constants.emplace(outputs.front(), &op);
    addNode(block, *known, &op, inputs, outputs, op.offset).attributes.blocks = std::move(called);
  }

  /// Returns the names of the blocks. What they capture is added to the `inputs`, and in a loop,
  /// which must give back all that it takes, to the `outputs` too.
  std::vector<std::string> flattenRegions(const Scope& scope, const Operation& op, Op kind,
                                          std::vector<size_t>& inputs,
                                          std::vector<size_t>& outputs) {
    const Nesting nesting(depth_, source_, op.offset);
    Captures captures{&scope.block};
    const size_t number = blocks_.size() / 2;
    const std::vector<std::string_view> roles = attributeNames(kind);
    const std::array blocks{&open(fmt::format("{}_{}", roles[0], number), &captures),
                            &open(fmt::format("{}_{}", roles[1], number), &captures)};
    for (size_t i = 0; i < blocks.size(); ++i) {
      OpenBlock& block = *blocks[i];
      const Region& region = op.regions[i];
      Scope inner{block, scope.function, &scope, scope.prefix};
      for (const Value& argument : region.arguments)
        block.inputs.push_back(block.tensors[defineInput(inner, argument)].name);
      const bool yields =
          !region.operations.empty() && region.operations.back().name == "tosa.yield";
      for (const size_t id :
           flattenRegion(inner, region, yields ? &region.operations.back() : nullptr))
        block.outputs.push_back(block.tensors[id].name);
    }

    for (const size_t id : captures.tensors) {
      inputs.push_back(id);
      for (OpenBlock* block : blocks) {
        const size_t imported = import(*block, {&scope.block, id}, op.offset);
        block->inputs.push_back(block->tensors[imported].name);
      }
      if (kind != Op::WhileLoop) continue;
      blocks[1]->outputs.push_back(blocks[1]->inputs.back());
      const TensorDecl& carried = scope.block.tensors[id];
      outputs.push_back(addTensor(scope.block, carried, carried.name + ".carried", op.offset));
    }
    return {blocks[0]->name, blocks[1]->name};
  }

  /// A tensor that has a name of the user's already gets its second one through an IDENTITY.
  void nameOutputs(const Function& entry, const std::vector<size_t>& outputs) {
    OpenBlock& main = blocks_.front();
    std::unordered_set<std::string> fixed(main.inputs.begin(), main.inputs.end());
    std::unordered_map<std::string, std::string> renamed;
    for (size_t i = 0; i < outputs.size(); ++i) {
      TensorDecl& tensor = main.tensors[outputs[i]];
      const std::string wanted = i < entry.result_names.size() ? entry.result_names[i] : "";
      if (wanted.empty() || wanted == tensor.name) continue;
      if (fixed.contains(tensor.name)) continue;
      renamed.emplace(std::exchange(tensor.name, wanted), wanted);
      fixed.insert(wanted);
    }
    for (Node& node : main.nodes) {
      for (auto* names : {&node.inputs, &node.outputs}) {
        for (std::string& name : *names) {
          if (const auto found = renamed.find(name); found != renamed.end()) name = found->second;
        }
      }
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      const std::string wanted = i < entry.result_names.size() ? entry.result_names[i] : "";
      size_t id = outputs[i];
      if (!wanted.empty() && wanted != main.tensors[id].name) {
        id = addTensor(main, main.tensors[id], wanted, entry.offset);
        main.tensors[id].name = wanted;
        addNode(main, Op::Identity, nullptr, {outputs[i]}, {id}, entry.offset);
      }
      main.outputs.push_back(main.tensors[id].name);
    }
  }

  Source& source_;
  const Program& program_;
  FlatGraph graph_;
  std::deque<OpenBlock> blocks_;
  std::unordered_map<std::string, const Operation*> variables_;
  /// Tensors of the entry block.
  std::vector<size_t> printed_;
  int64_t operation_count_ = 0;
  int depth_ = 0;
};

}  // namespace

FlatGraph flatten(Source& source, const Program& program, const Function& entry) {
  return Flattener(source, program).run(entry);
}

std::optional<Op> operatorNamed(std::string_view name) {
  constexpr std::string_view kDialect = "tosa.";
  if (name == "arith.constant") return Op::Const;
  if (const std::optional<Op> renamed = operatorOfOldName(name)) return renamed;
  return name.starts_with(kDialect) ? opNamed(name.substr(kDialect.size())) : std::nullopt;
}

/// The generic form has had the shape apart from the type since 2025.
Type variableType(Source& source, const Program& program, const Operation& declaration) {
  const Attribute* type = find(declaration.attributes, "type");
  if (type == nullptr) source.fail(declaration.offset, "the variable has no type");
  const Attribute* shape = find(declaration.attributes, "var_shape");
  if (shape == nullptr) return type->type;
  const Shape& length = shape->type.shape;
  if (shape->kind != Attribute::Kind::Dense || shape->type.element != DType::Shape ||
      length.size() != 1 || length[0] < 0 || length[0] > static_cast<int64_t>(kMaxDimensions))
    source.fail(shape->offset, "this is no list of dimensions");
  Type tensor = type->type;
  tensor.kind = Type::Kind::Tensor;
  tensor.shape = integersOf(ElementReader(source, program).read(*shape));
  return tensor;
}

}  // namespace assay::mlir

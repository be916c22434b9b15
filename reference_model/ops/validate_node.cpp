#include "ops/validate_node.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/arithmetic.h"
#include "core/shape.h"
#include "core/text.h"
#include "ops/block_scales.h"

namespace assay {
namespace {

using enum CheckKind;

constexpr Rule kInputCount{"operand-count", ErrorIf,
                           "the node has {found} operands, but needs {expected}"};
constexpr Rule kOutputCount{"result-count", ErrorIf,
                            "the node has {found} results, but needs {expected}"};
constexpr Rule kAttributes{"attributes", ErrorIf,
                           "the node's attributes ({attributes}) are missing or cut short"};
constexpr Rule kNanMode{"nan-mode", ErrorIf,
                        "nan_mode is {found}, but must be PROPAGATE or IGNORE"};
constexpr Rule kTypes{"types", ErrorIf, "the types are {found}, but the operator takes {expected}"};
constexpr Rule kRank{"rank", ErrorIf, "{operand} has rank {found}, but needs rank {expected}"};
constexpr Rule kSingle{"single-element", ErrorIf, "{operand} has shape {found}, but needs [1]"};
constexpr Rule kOutputShape{"output-shape", ErrorIf,
                            "{result} has shape {found}, but the operands give {expected}"};
constexpr Rule kRankLimit{"rank-limit", LevelCheck,
                          "{operand} has rank {found}, but level {level} allows {limit}"};
constexpr Rule kListLimit{"list-limit", LevelCheck,
                          "{operand} lists {found} tensors, but level {level} allows {limit}"};
constexpr Rule kSizeLimit{
    "size-limit", LevelCheck,
    "tensor \"{tensor}\" takes {found} bytes, but level {level} allows {limit}"};
constexpr Rule kEmptyTensor{
    "empty-tensor", Require,
    "tensor \"{tensor}\" has shape {shape}, but no dimension may be below 1"};
constexpr Rule kNotConstant{
    "constant-operand", ErrorIf,
    "{operand} is \"{tensor}\", but must be the result of a CONST, even with EXT-DYNAMIC"};
constexpr Rule kTarget{"target", ErrorIf, "the node needs {needs}, which the target lacks"};

bool hasList(const std::vector<Operand>& operands) {
  return !operands.empty() && operands.back().is_list;
}

template <class Predicate>
bool anyOperand(const OpDef& def, Predicate predicate) {
  return std::ranges::any_of(def.inputs, predicate) ||
         std::ranges::any_of(def.outputs, predicate) ||
         (def.scaled_form && anyOperand(*def.scaled_form, predicate));
}

/// Calls `visit` with each of the node's tensors, and the operand that describes it.
template <class Visit>
void forEachTensor(const OpDef& def, const OpCheck& check, Visit visit) {
  for (size_t i = 0; i < check.inputCount(); ++i) visit(def.input(i), check.input(i));
  for (size_t i = 0; i < check.outputCount(); ++i) visit(def.output(i), check.output(i));
}

bool checkCount(OpCheck& check, const Rule& rule, const std::vector<Operand>& operands,
                size_t count) {
  if (!hasList(operands))
    return !check.failIf(count != operands.size(), rule, count, operands.size());
  const size_t least = operands.size() - 1;
  if (check.failIf(count < least, rule, count, least)) return false;
  const LevelLimits& limits = check.limits();
  const auto listed = static_cast<int64_t>(count - least);
  check.failIf(listed > limits.max_tensor_list_size, kListLimit, operands.back().name, listed,
               limits.name, limits.max_tensor_list_size);
  return true;
}

/// `row` is null for an operator without rows.
bool fitsRow(const OpDef& def, const OpCheck& check, const TypeRow* row) {
  bool fits = def.accumulator_column == kAnyType ||
              row->types[def.accumulator_column] == check.attributes().acc_type;
  forEachTensor(def, check, [&](const Operand& operand, const TensorDecl& tensor) {
    if (operand.fixed_type != DType::Unknown) {
      fits = fits && tensor.type == operand.fixed_type;
    } else if (operand.column == kAnyType) {
      fits = fits && tensor.type != DType::Unknown && tensor.type != DType::Shape &&
             editionOf(tensor.type) <= check.edition();
    } else {
      fits = fits && tensor.type == operand.typeIn(*row);
    }
  });
  return fits;
}

std::string describeFoundTypes(const OpDef& def, const OpCheck& check) {
  std::vector<std::string> parts;
  forEachTensor(def, check, [&](const Operand& operand, const TensorDecl& tensor) {
    const std::string part = fmt::format("{} {}", operand.name, nameOf(tensor.type));
    if (std::find(parts.begin(), parts.end(), part) == parts.end()) parts.push_back(part);
  });
  if (def.accumulator_column != kAnyType) {
    parts.push_back(fmt::format("acc_type {}", nameOf(check.attributes().acc_type)));
  }
  return join(parts);
}

/// Lists the rows for the first operand's type if there are any, since a long list helps nobody.
std::string describeRows(const OpDef& def, const OpCheck& check) {
  const DType first_type = check.inputCount() > 0 ? check.input(0).type : DType::Unknown;
  const auto starts_alike = [&](const TypeRow& row) { return row.types.front() == first_type; };
  const bool narrow_down = std::any_of(def.rows.begin(), def.rows.end(), starts_alike);
  std::vector<std::string> rows;
  for (const TypeRow& row : def.rows) {
    if (narrow_down && !starts_alike(row)) continue;
    std::vector<std::string> names;
    for (const DType type : row.types) names.emplace_back(nameOf(type));
    rows.push_back(join(names, "/"));
  }
  constexpr size_t kMaxListed = 24;
  if (rows.size() > kMaxListed) {
    rows[kMaxListed - 1] = fmt::format("{} more", rows.size() - kMaxListed + 1);
    rows.resize(kMaxListed);
  }
  const bool takes_any = anyOperand(def, [](const Operand& o) { return o.column == kAnyType; });
  if (rows.empty() && takes_any) rows.emplace_back("any tensor types");
  std::string text = join(rows, " or ");
  for (const auto* operands : {&def.inputs, &def.outputs}) {
    for (const Operand& operand : *operands) {
      if (operand.fixed_type == DType::Unknown) continue;
      text += fmt::format("{}{} {}", text.empty() ? "" : ", ", operand.name,
                          nameOf(operand.fixed_type));
    }
  }
  return text;
}

void checkTypes(const OpDef& def, OpCheck& check) {
  if (def.rows.empty() && fitsRow(def, check, nullptr)) return;
  for (const TypeRow& row : def.rows) {
    if (fitsRow(def, check, &row)) return check.need(row.needs);
  }
  check.failIf(true, kTypes, describeFoundTypes(def, check), describeRows(def, check));
  check.forgetTensorValues();
}

/// Returns whether the operator's own checks can rely on the ranks and on the shape operands.
bool checkRanks(const OpDef& def, OpCheck& check) {
  bool reliable = true;
  forEachTensor(def, check, [&](const Operand& operand, const TensorDecl& tensor) {
    if (tensor.unranked && check.isUnresolved(tensor)) return;
    const int64_t rank = std::ssize(tensor.shape);
    const bool is_open = operand.max_rank == kMaxRank;
    if (rank < operand.min_rank || (!is_open && rank > operand.max_rank)) {
      check.failIf(true, kRank, operand.name, rank,
                   fmt::format("{}{}", operand.min_rank, is_open ? " or more" : ""));
      reliable = false;
    } else if (operand.is_single && !check.isUnresolved(tensor)) {
      reliable &= !check.failIf(tensor.shape[0] != 1, kSingle, operand.name, tensor.shape);
    }
  });
  return reliable;
}

/// A size that is a tensor, and no shape_t. EXT-DYNAMIC lifts the other compile-time constants.
bool isAlwaysConstant(const Operand& operand) {
  return operand.role == Role::Size && operand.fixed_type != DType::Shape;
}

/// A CONST that gives no value, as its data is left out or of the wrong length, still counts.
bool isConstantInput(const OpCheck& check, size_t index) {
  return check.isKnown(index) || check.input(index).is_elided ||
         check.input(index).misfit_bytes > 0;
}

void checkConstantOperands(const OpDef& def, OpCheck& check) {
  for (size_t i = 0; i < check.inputCount() && !check.inError(); ++i) {
    check.failIf(isAlwaysConstant(def.input(i)) && !isConstantInput(check, i), kNotConstant,
                 def.input(i).name, check.input(i).name);
  }
}

bool hasBlockScaledRow(const OpDef& def) {
  return std::ranges::any_of(
      def.rows, [](const TypeRow& row) { return std::ranges::any_of(row.types, isBlockScaled); });
}

void checkBlocks(const OpDef& def, OpCheck& check) {
  bool holds = !check.inError();
  forEachTensor(def, check, [&](const Operand& operand, const TensorDecl& tensor) {
    if (operand.column == kAnyType || !isBlockScaled(tensor.type) || check.isUnresolved(tensor))
      return;
    holds = holds && checkWholeBlocks(check, operand.name, tensor.shape);
  });
}

bool hasLimitedRank(const Operand& operand) {
  return operand.max_rank == kMaxRank && operand.column != kAnyType;
}

void checkRankLimit(const OpDef& def, OpCheck& check) {
  const auto exceeds = [&](const Operand& operand, const TensorDecl& tensor) {
    const LevelLimits& limits = check.limits();
    const int64_t rank = std::ssize(tensor.shape);
    return check.failIf(hasLimitedRank(operand) && rank > limits.max_rank, kRankLimit, operand.name,
                        rank, limits.name, limits.max_rank);
  };
  if (def.limits_operand_rank && exceeds(def.input(0), check.input(0))) return;
  if (check.outputCount() > 0) exceeds(def.output(0), check.output());
}

void checkOutputShapes(const OpDef& def, OpCheck& check, const std::vector<Shape>& inferred) {
  for (size_t i = 0; i < inferred.size(); ++i) {
    const TensorDecl& result = check.output(i);
    const bool fits = check.isUnresolved(result) ? fitsDeclaration(inferred[i], result)
                                                 : inferred[i] == result.shape;
    check.failIf(!fits, kOutputShape, def.output(i).name, result.shape, inferred[i]);
  }
}

bool isEmpty(const OpCheck& check, const TensorDecl& tensor) {
  if (check.isUnresolved(tensor)) return std::ranges::count(tensor.shape, 0) > 0;
  return tensor.type != DType::Shape && elementCount(tensor.shape) == 0;
}

bool hasEmptyTensor(const OpDef& def, const OpCheck& check) {
  bool found = false;
  forEachTensor(def, check, [&](auto&, auto& tensor) { found |= isEmpty(check, tensor); });
  return found;
}

/// Returns whether all tensors are within the limit.
bool checkSizes(const OpDef& def, OpCheck& check) {
  bool fits = true;
  forEachTensor(def, check, [&](const Operand&, const TensorDecl& tensor) {
    if (tensor.type == DType::Shape) return;
    const LevelLimits& limits = check.limits();
    const int64_t bytes = saturatingMultiply(elementCount(tensor.shape),
                                             ceilDivide(bitWidth(valueTypeOf(tensor.type)), 8));
    fits = fits && !check.failIf(bytes > limits.max_size || bytes == INT64_MAX, kSizeLimit,
                                 tensor.name, bytes, limits.name, limits.max_size);
  });
  return fits;
}

void checkTarget(const OpDef& def, OpCheck& check, Features target) {
  check.need(def.needs);
  for (size_t i = 0; i < check.inputCount(); ++i) {
    // The shape operators' results count as constants, even while a dynamic shape hides them.
    const bool is_computed_shape =
        check.edition() != Edition::Tosa10 && check.input(i).type == DType::Shape;
    if (def.input(i).is_compile_time_constant && !isConstantInput(check, i) && !is_computed_shape)
      check.need(kExtDynamic);
  }
  const Features unmet = unmetNeeds(check.needs(), target);
  if (unmet != 0) check.failIf(true, kTarget, describeNeeds(unmet));
}

/// False for an operator that both profiles have whole, without any extension.
bool canExceedTarget(const OpDef& def) {
  const auto is_special = [](const TypeRow& row) { return row.needs != kAnyProfile; };
  return (def.needs & ~kAnyProfile) != 0 ||
         std::any_of(def.rows.begin(), def.rows.end(), is_special);
}

/// Runs the operator's own checks, for static operands and dynamic results.
std::vector<Shape> inferShapes(const OpDef& def, OpCheck& check) {
  std::vector<TensorDecl> stand_ins(check.outputCount());
  std::vector<const TensorDecl*> originals;
  for (size_t i = 0; i < stand_ins.size(); ++i) {
    stand_ins[i] = check.output(i);
    if (stand_ins[i].unranked) stand_ins[i].shape.assign(def.output(i).min_rank, kDynamicDim);
    originals.push_back(check.exchangeOutput(i, &stand_ins[i]));
  }
  std::vector<Shape> shapes = def.check(check);
  checkOutputShapes(def, check, shapes);
  if (check.inError()) shapes.clear();
  // No file can declare a result that is far past the limit, so this is its only check.
  for (size_t i = 0; i < shapes.size(); ++i) stand_ins[i].shape = shapes[i];
  if (!shapes.empty()) checkSizes(def, check);
  for (size_t i = 0; i < originals.size(); ++i) check.exchangeOutput(i, originals[i]);
  return shapes;
}

NodeFacts validateUnresolved(const OpDef& def, OpCheck& check, Features target) {
  bool has_static_operands = true;
  for (size_t i = 0; i < check.inputCount(); ++i)
    has_static_operands &= !check.isUnresolved(check.input(i));
  NodeFacts facts{.is_unresolved = true};
  facts.has_empty_tensor = hasEmptyTensor(def, check);
  if (checkRanks(def, check) && has_static_operands) facts.shapes = inferShapes(def, check);
  if (check.inError()) return {};
  checkTarget(def, check, target);
  facts.needs = check.needs();
  return facts;
}

bool needsDraft(const OpCheck& check) {
  if (check.edition() == Edition::Tosa10) return false;
  const auto is_error = [](const Diagnostic& d) { return d.status() == GraphStatus::Error; };
  return editionOf(check.op()) != Edition::Tosa10 ||
         std::ranges::any_of(failuresIn(Edition::Tosa10, check), is_error);
}

}  // namespace

NodeFacts validateNode(const OpDef& any_form, OpCheck& check, Features target) {
  const OpDef& def = any_form.formFor(check.outputCount());
  const bool inputs_fit = checkCount(check, kInputCount, def.inputs, check.inputCount());
  const bool outputs_fit = checkCount(check, kOutputCount, def.outputs, check.outputCount());
  if (!inputs_fit || !outputs_fit) return {};
  checkRankLimit(def, check);
  if (check.attributes().missing && !def.attributes.empty()) {
    const std::vector<std::string> names(def.attributes.begin(), def.attributes.end());
    check.failIf(true, kAttributes, join(names));
    return {};
  }

  const NanMode nan_mode = check.attributes().nan_mode;
  check.failIf(nan_mode == NanMode::Unknown && hasAttribute(def.op, "nan_mode"), kNanMode,
               nameOf(nan_mode));
  checkTypes(def, check);
  checkBlocks(def, check);
  checkConstantOperands(def, check);
  if (def.check_level != nullptr) def.check_level(check);
  bool is_unresolved = false;
  forEachTensor(def, check,
                [&](auto&, auto& tensor) { is_unresolved |= check.isUnresolved(tensor); });
  if (is_unresolved) return validateUnresolved(def, check, target);
  if (checkRanks(def, check)) checkOutputShapes(def, check, def.check(check));
  if (check.inError()) return {};

  // A node outside the target is an ERROR, yet has a meaning: what follows it is still evaluated.
  NodeFacts facts{
      .can_run = true, .needs_recheck = check.needsRecheck(), .is_draft = needsDraft(check)};
  checkTarget(def, check, target);
  facts.needs = check.needs();
  // The specification checks a size where elements are read or written, which a constant never
  // does.
  if (def.family != Family::Constant) {
    facts.can_run = checkSizes(def, check);
    facts.has_empty_tensor = hasEmptyTensor(def, check);
  }
  return facts;
}

std::vector<Diagnostic> failuresIn(Edition edition, const OpCheck& check) {
  std::vector<Diagnostic> failures;
  OpCheck other(check, edition, failures);
  validateNode(*findOperator(check.op(), edition), other, kAllFeatures);
  return failures;
}

void reportEmptyTensor(OpCheck& check) {
  bool reported = false;
  forEachTensor(findOperator(check.op(), check.edition())->formFor(check.outputCount()), check,
                [&](const Operand&, const TensorDecl& tensor) {
                  reported = reported || check.failIf(isEmpty(check, tensor), kEmptyTensor,
                                                      tensor.name, tensor.shape);
                });
}

std::vector<const Rule*> rulesOf(const OpDef& def) {
  const auto any = [&](auto predicate) { return anyOperand(def, predicate); };
  const bool touches_elements = def.family != Family::Constant && any([](const Operand& o) {
                                  return o.fixed_type != DType::Shape && !o.is_single;
                                });
  const auto is_open_list = [](const std::vector<Operand>& operands) {
    return operands.size() == 1 && hasList(operands);
  };
  const bool infers_shapes = !def.inputs.empty() && !def.outputs.empty() &&
                             def.family != Family::Variable && !hasList(def.outputs);
  const std::initializer_list<std::pair<const Rule*, bool>> signature_rules = {
      {&kInputCount, !is_open_list(def.inputs)},
      {&kOutputCount, !is_open_list(def.outputs)},
      {&kAttributes, !def.attributes.empty()},
      {&kNanMode, hasAttribute(def.op, "nan_mode")},
      {&kTypes, true},
      {&kRank, any([](const Operand& o) { return o.min_rank > 0 || o.max_rank != kMaxRank; })},
      {&kSingle, any([](const Operand& o) { return o.is_single; })},
      {&kNotConstant, any(isAlwaysConstant)},
      {&kWholeBlocksRule, hasBlockScaledRow(def)},
      {&kOutputShape, infers_shapes},
      {&kRankLimit, any(hasLimitedRank)},
      {&kListLimit, any([](const Operand& o) { return o.is_list; })},
      {&kSizeLimit, touches_elements},
      // A SLICE of nothing, or from nothing, fails an ERROR_IF first.
      {&kEmptyTensor, touches_elements && def.op != Op::Slice},
      {&kTarget, canExceedTarget(def)},
  };
  std::vector<const Rule*> rules;
  for (const auto& [rule, applies] : signature_rules) {
    if (applies) rules.push_back(rule);
  }
  rules.insert(rules.end(), def.rules.begin(), def.rules.end());
  return rules;
}

}  // namespace assay

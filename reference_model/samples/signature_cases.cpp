#include <algorithm>
#include <set>

#include "core/shape.h"
#include "ops/op_def.h"
#include "ops/validate_node.h"
#include "samples/rule_case.h"

namespace assay::samples {
namespace {

using enum CheckKind;

/// The figures of the specification's table of levels.
struct LevelFigures {
  Level level;
  size_t max_rank;
  size_t max_list_size;
};
constexpr LevelFigures kLevels[] = {{Level::EightK, 6, 64}, {Level::None, 32, 256}};
constexpr int64_t kMaxBytesAt8K = 2147483647;

/// Operands and results are counted through together.
size_t tensorCount(const NodeText& node) { return node.inputs.size() + node.outputs.size(); }

TensorText& tensorAt(NodeText& node, size_t index) {
  return index < node.inputs.size() ? node.inputs[index] : node.outputs[index - node.inputs.size()];
}

const Operand& operandAt(const NodeText& node, size_t index) {
  const OpDef& def = findOperator(node.op, node.edition)->formFor(node.outputs.size());
  return index < node.inputs.size() ? def.input(index) : def.output(index - node.inputs.size());
}

NodeText sampleIn(Edition edition, Op op, int64_t batch = 2) {
  NodeText node = sampleOf(op, batch);
  node.edition = edition;
  return node;
}

/// Adds a dimension of 1 to the tensors of open rank, and to what describes them.
void addDimension(NodeText& node) {
  const bool keeps_last_axis =
      isOf(Family::MatrixProduct, node.op) || node.attributes.block_size > 1;
  for (size_t i = 0; i < tensorCount(node); ++i) {
    const Operand& operand = operandAt(node, i);
    TensorText& tensor = tensorAt(node, i);
    if (tensor.type == DType::Shape && i < node.inputs.size()) {
      const bool is_padding = operand.name == "padding";
      tensor.values.insert(tensor.values.end(), is_padding ? 2 : 1,
                           is_padding || operand.name == "start" ? 0 : 1);
      tensor.shape = {std::ssize(tensor.values)};
    } else if (operand.max_rank == kMaxRank && !(operand.is_list && operand.column == kAnyType)) {
      tensor.shape.insert(keeps_last_axis ? tensor.shape.begin() : tensor.shape.end(), 1);
    }
  }
  node.attributes.perms.push_back(std::ssize(node.attributes.perms));
}

/// The sample with its highest limited rank raised to `rank`.
NodeText sampleOfRank(NodeText node, size_t rank, Level level) {
  node.options.level = level;
  const size_t widest =
      node.op == Op::Reshape || node.op == Op::ReshapeBlockScaled ? tensorCount(node) - 1 : 0;
  while (tensorAt(node, widest).shape.size() < rank) addDimension(node);
  return node;
}

NodeText sampleWithLists(NodeText node, size_t length, Level level) {
  const OpDef& def = *findOperator(node.op);
  node.evaluate = def.family != Family::Custom;
  node.options.level = level;
  node.inputs.resize(def.inputs.size() - 1 + length, TensorText(node.inputs.back()));
  if (def.op == Op::Concat) {
    node.outputs[0].shape[1] = node.inputs[0].shape[1] * static_cast<int64_t>(length);
  } else if (def.op == Op::ConcatShape) {
    node.outputs[0].shape = {static_cast<int64_t>(length)};
  } else {
    node.outputs.resize(length, TensorText(node.outputs.back()));
  }
  return node;
}

/// The largest batch whose tensors all fit level 8K.
int64_t largestBatch(Op op) {
  NodeText one = sampleOf(op, 1);
  NodeText two = sampleOf(op, 2);
  int64_t bytes = 1;
  for (size_t i = 0; i < tensorCount(one); ++i) {
    const TensorText& tensor = tensorAt(one, i);
    if (tensor.shape == tensorAt(two, i).shape) continue;
    bytes = std::max(bytes, storageSize(tensor.type, tensor.shape));
  }
  return kMaxBytesAt8K / bytes;
}

NodeText forTarget(NodeText node, Features target) {
  node.options.profiles = featureNames(target & kAnyProfile);
  node.options.extensions = featureNames(target & ~kAnyProfile);
  return node;
}

bool isBlockScaledRow(const TypeRow& row) { return std::ranges::any_of(row.types, isBlockScaled); }

class CaseMaker {
 public:
  CaseMaker(const OpDef& def, Edition edition, std::vector<RuleCase>& cases)
      : def_(def), sample_(sampleIn(edition, def.op)), cases_(cases) {}

  void addAll() {
    addCounts();
    addMissingRow();
    for (size_t i = 0; i < tensorCount(sample_); ++i) addChangedTensor(i);
    if (has("attributes")) {
      NodeText bare = sample_;
      bare.attributes.missing = true;
      add("attributes", ErrorIf, bare, sample_);
    }
    if (has("nan-mode")) {
      add("nan-mode", ErrorIf, edited(sample_, "nan_mode=unknown"),
          edited(sample_, "nan_mode=ignore"));
    }
    if (has("empty-tensor")) {
      add("empty-tensor", Require, withBatch(0), withBatch(1));
      // From 1.1 on, -1 stands for a dynamic dimension.
      add("empty-tensor", Require, withBatch(isOf10() ? -1 : -2), withBatch(1));
    }
    addLimits();
    if (has("target")) addTargetsOfRows(def_);
    addDynamicOperands();
    if (def_.scaled_form) addTargetsOfRows(*def_.scaled_form);
    addPartialBlocks();
  }

 private:
  bool isOf10() const { return sample_.edition == Edition::Tosa10; }
  NodeText withBatch(int64_t batch) const { return sampleIn(sample_.edition, def_.op, batch); }

  /// A type that the operand cannot have beside the sample's other tensors.
  DType wrongTypeOf(const Operand& operand) const {
    if (isOf10()) return DType::Int64;
    const bool takes_all = operand.column == kAnyType || def_.op == Op::Const;
    return takes_all ? DType::Unknown : DType::Int48;
  }

  bool has(std::string_view name) const {
    return std::ranges::count(rulesOf(def_), name, &Rule::name) > 0;
  }

  void add(std::string_view name, CheckKind kind, const NodeText& trip, const NodeText& inside) {
    cases_.push_back({idOf(def_.op, name), kind, trip, inside});
  }

  void addCounts() {
    for (const bool of_results : {false, true}) {
      const std::string_view name = of_results ? "result-count" : "operand-count";
      const std::vector<Operand>& operands = of_results ? def_.outputs : def_.inputs;
      const bool is_list = !operands.empty() && operands.back().is_list;
      const size_t least = operands.size() - (is_list ? 1 : 0);
      const auto add_count = [&](size_t count) {
        NodeText node = sample_;
        (of_results ? node.outputs : node.inputs).resize(count, {.type = DType::Int8});
        add(name, ErrorIf, node, sample_);
      };
      if (least > 0) add_count(least - 1);
      if (!is_list) add_count(least + (of_results && def_.scaled_form ? 2 : 1));
    }
  }

  /// Types that agree among themselves, but that the operator does not have.
  void addMissingRow() {
    if (def_.rows.empty()) return;
    TypeRow row = def_.rows.front();
    for (const DType type : {DType::Int48, DType::Bool}) {
      row.types.front() = type;
      const auto starts_alike = [&](const TypeRow& other) { return other.types.front() == type; };
      if (std::ranges::any_of(def_.rows, starts_alike)) continue;
      NodeText node = sampleOfRow(def_, row);
      node.edition = sample_.edition;
      return add("types", ErrorIf, node, sample_);
    }
  }

  void addChangedTensor(size_t index) {
    const Operand& operand = operandAt(sample_, index);
    const auto add_with = [&](std::string_view name, DType type, const Shape& shape) {
      NodeText node = sample_;
      tensorAt(node, index).type = type;
      tensorAt(node, index).shape = shape;
      node.evaluate = type != DType::Unknown;
      add(name, ErrorIf, node, sample_);
    };
    const DType type = tensorAt(sample_, index).type;
    const Shape& shape = tensorAt(sample_, index).shape;
    add_with("types", wrongTypeOf(operand), shape);
    if (operand.min_rank > 0) add_with("rank", type, Shape(operand.min_rank - 1, 1));
    if (operand.max_rank != kMaxRank) add_with("rank", type, Shape(operand.max_rank + 1, 1));
    if (operand.is_single) add_with("single-element", type, {2});
    if (index >= sample_.inputs.size() && has("output-shape")) {
      for (const size_t axis : {size_t{0}, shape.size() - 1}) {
        Shape longer = shape;
        ++longer[axis];
        add_with("output-shape", type, longer);
      }
    }
  }

  void addLimits() {
    for (const auto& [level, rank, length] : kLevels) {
      if (has("rank-limit")) {
        add("rank-limit", LevelCheck, sampleOfRank(sample_, rank + 1, level),
            sampleOfRank(sample_, rank, level));
      }
      if (has("list-limit")) {
        // MAX_SHAPE_LEN is a quarter of the limit on lists.
        const size_t longest = def_.op == Op::ConcatShape ? length / 4 : length;
        add("list-limit", LevelCheck, sampleWithLists(sample_, length + 1, level),
            sampleWithLists(sample_, longest, level));
      }
    }
    if (has("size-limit")) {
      const int64_t batch = largestBatch(def_.op);
      const NodeText too_large = edited(withBatch(batch + 1), "evaluate=0");
      add("size-limit", LevelCheck, too_large, edited(withBatch(batch), "evaluate=0"));
      add("size-limit", LevelCheck, too_large, edited(too_large, "level=none"));
    }
  }

  void addPartialBlocks() {
    const auto row = std::ranges::find_if(def_.rows.rbegin(), def_.rows.rend(), isBlockScaledRow);
    if (row == def_.rows.rend()) return;
    const NodeText whole = sampleOfRow(def_, *row);
    for (size_t i = 0; i < tensorCount(whole); ++i) {
      NodeText node = whole;
      if (!isBlockScaled(tensorAt(node, i).type)) continue;
      tensorAt(node, i).shape.back() += kBlockSize / 2;
      add("whole-blocks", ErrorIf, node, whole);
    }
  }

  /// One row for each set of needs: on a target with just those, and on those that lack one part.
  void addTargetsOfRows(const OpDef& form) {
    std::set<Features> seen;
    for (size_t i = 0; i < std::max<size_t>(form.rows.size(), 1); ++i) {
      const Features needs = form.needs | (form.rows.empty() ? 0 : form.rows[i].needs);
      if (!seen.insert(needs).second) continue;
      NodeText node = form.rows.empty() ? sample_ : sampleOfRow(form, form.rows[i]);
      node.edition = sample_.edition;
      const bool takes_any_profile = (needs & kAnyProfile) == kAnyProfile;
      for (Features part = 1; part <= needs; part <<= 1) {
        if ((needs & part) == 0 || (takes_any_profile && (part & kAnyProfile) != 0)) continue;
        add("target", ErrorIf, forTarget(node, kAllFeatures & ~part), forTarget(node, needs));
      }
    }
  }

  void addDynamicOperands() {
    for (size_t i = 0; i < def_.inputs.size(); ++i) {
      if (!def_.inputs[i].is_compile_time_constant || sample_.inputs[i].type == DType::Shape)
        continue;
      NodeText node = sample_;
      node.inputs[i].is_dynamic = true;
      if (def_.inputs[i].role == Role::Size) {
        add("constant-operand", ErrorIf, node, sample_);
        continue;
      }
      add("target", ErrorIf, forTarget(node, kAllFeatures & ~kExtDynamic),
          forTarget(node, kAllFeatures));
    }
  }

  const OpDef& def_;
  NodeText sample_;
  std::vector<RuleCase>& cases_;
};

}  // namespace

NodeText sampleOfRow(const OpDef& def, const TypeRow& row) {
  const bool has_scales = isBlockScaledRow(row) || &def == findOperator(def.op)->scaled_form.get();
  NodeText node = has_scales ? scaledSampleOf(def.op)
                             : sampleIn(std::max(row.since, editionOf(def.op)), def.op);
  for (size_t i = 0; i < tensorCount(node); ++i) {
    const Operand& operand = operandAt(node, i);
    TensorText& tensor = tensorAt(node, i);
    if (tensor.is_variable) {
      tensor.type = row.types[0];
    } else if (operand.fixed_type == DType::Unknown && operand.column != kAnyType) {
      tensor.type = operand.typeIn(row);
    }
  }
  if (def.accumulator_column != kAnyType)
    node.attributes.acc_type = row.types[def.accumulator_column];
  if (def.op == Op::Table && row.types[0] == DType::Int16) return edited(node, "in1=[513]");
  if (def.op == Op::Resize && row.types[0] != row.types[1]) return edited(node, "mode=bilinear");
  return node;
}

std::string idOf(Op op, std::string_view rule) { return ruleId(nameOf(op), {.name = rule}); }

std::vector<RuleCase> signatureCases(Edition edition) {
  std::vector<RuleCase> cases;
  for (const OpDef& def : allOperators(edition)) CaseMaker(def, edition, cases).addAll();
  return cases;
}

std::vector<RuleCase> allRuleCases(Edition edition) {
  std::vector<RuleCase> all = signatureCases(edition);
  for (const auto make : {operatorCases, graphCases})
    std::ranges::move(make(edition), std::back_inserter(all));
  return all;
}

}  // namespace assay::samples

#include "ops/range_context.h"

#include <algorithm>
#include <cassert>

#include "core/shape.h"

namespace assay {
namespace {

/// Several channels may pass a limit, and the one that passes it furthest may be out of reach.
constexpr size_t kMaxGoals = 8;
/// A known result with more elements is left as ranges.
constexpr int64_t kMaxKnownElements = 1 << 26;

std::vector<const Tensor*> pointersTo(const std::vector<Tensor>& tensors) {
  std::vector<const Tensor*> pointers;
  pointers.reserve(tensors.size());
  for (const Tensor& tensor : tensors) pointers.push_back(&tensor);
  return pointers;
}

void insertGoal(std::vector<Goal>& goals, Goal goal) {
  const auto same = std::ranges::find_if(goals, [&](const Goal& other) {
    return other.element == goal.element && ordinalOf(other.target) == ordinalOf(goal.target);
  });
  if (same != goals.end()) {
    if (same->excess >= goal.excess) return;
    goals.erase(same);
  }
  const auto place = std::ranges::upper_bound(goals, goal.excess, std::greater(), &Goal::excess);
  goals.insert(place, std::move(goal));
  if (goals.size() > kMaxGoals) goals.pop_back();
}

void absorbRange(RequireFinding& finding, bool holds, const Range& reached, const Range& allowed,
                 double excess) {
  if (allowed == finding.allowed) {
    finding.reached = join(finding.reached, reached);
    finding.excess = std::max(finding.excess, excess);
  } else if (holds == finding.holds ? excess > finding.excess : !holds) {
    finding.reached = reached;
    finding.allowed = allowed;
    finding.excess = excess;
  }
  finding.holds = finding.holds && holds;
}

}  // namespace

void RequireFinding::absorb(const RequireFinding& other) {
  if (!other.applies) return;
  if (!applies) {
    *this = other;
    return;
  }
  absorbRange(*this, other.holds, other.reached, other.allowed, other.excess);
  if (goals.empty()) operand = other.operand;
  for (size_t i = 0; i < other.goals.size() && operand == other.operand; ++i)
    insertGoal(goals, other.goals[i]);
}

RangeContext::RangeContext(const Node& node, std::span<const RangeTensor* const> inputs,
                           std::span<const TensorDecl* const> declared_outputs,
                           KernelEnvironment& environment, const Settings& settings)
    : node_(node),
      def_(findOperator(node.op, environment.edition)->formFor(declared_outputs.size())),
      inputs_(inputs),
      declared_outputs_(declared_outputs),
      environment_(environment),
      settings_(settings),
      inputs_with_cells_(inputs.size()),
      outputs_(declared_outputs.size()) {}

void RangeContext::run() {
  if (def_.transfer != nullptr) def_.transfer(*this);
  grid_ = nullptr;
  if (def_.transfer != nullptr && givesKnownResults()) evaluateKnown();
  for (const Rule* rule : def_.rules) {
    if (rule->kind == CheckKind::Require && findingOf(*rule) == nullptr) require(*rule, false);
  }
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const TensorDecl& declared = declaredOutput(i);
    if (outputs_[i].type == DType::Unknown)
      outputs_[i] = RangeTensor::uniform(declared.type, declared.shape, anyValue(declared.type));
  }
}

bool RangeContext::givesKnownResults() const {
  if (inputs_.empty() || outputs_.empty() || outputs_[0].value) return false;
  if (!std::ranges::all_of(inputs_, [](const RangeTensor* input) { return !!input->value; }))
    return false;
  // Devices differ in how they round floats, and in whether they flush them.
  if (def_.onlyMoves()) return true;
  return !hasFloatInput() && !isFloat(outputType()) && accuracy().kind == Accuracy::Kind::Exact;
}

void RangeContext::evaluateKnown() {
  const std::vector<Tensor> values = knownInputs();
  const auto is_small = [](const TensorDecl* output) {
    return elementCount(output->shape) <= kMaxKnownElements;
  };
  if (is_evaluated_ || !std::ranges::all_of(values, &Tensor::operator bool) ||
      !std::ranges::all_of(declared_outputs_, is_small)) {
    return;
  }
  is_evaluated_ = true;
  const std::vector<const Tensor*> operands = pointersTo(values);
  OpContext kernel(node_, operands, declared_outputs_, environment_);
  if (def_.evaluate != nullptr) def_.evaluate(kernel);
  for (size_t i = 0; i < outputs_.size(); ++i)
    outputs_[i] = RangeTensor::known(kernel.outputs()[i]);

  const std::vector<Diagnostic> failures = kernel.takeDiagnostics();
  for (const Rule* rule : def_.rules) {
    if (rule->kind != CheckKind::Require) continue;
    const bool holds = failures.empty() || std::ranges::count(failures, ruleId(nameOf(op()), *rule),
                                                              &Diagnostic::rule) == 0;
    RequireFinding* finding = findingOf(*rule);
    if (finding == nullptr) {
      require(*rule, holds);
    } else if (finding->holds != holds) {
      *finding = {.rule = rule, .holds = holds};
    }
  }
}

const RangeTensor& RangeContext::input(size_t index) {
  if (!inputs_[index]->cells.empty()) return *inputs_[index];
  std::optional<RangeTensor>& made = inputs_with_cells_[index];
  if (!made) made = withCells(*inputs_[index], precision().max_cells);
  return *made;
}

std::vector<Tensor> RangeContext::knownInputs() const {
  std::vector<Tensor> values;
  values.reserve(inputs_.size());
  for (const RangeTensor* operand : inputs_) {
    values.push_back(operand->value
                         ? operand->value
                         : Tensor(operand->type, operand->type, operand->shape, nullptr));
  }
  return values;
}

bool RangeContext::areSizesKnown() const {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (def_.input(i).role == Role::Size && !inputs_[i]->value) return false;
  }
  return true;
}

Range RangeContext::asDifference(const Range& range) const {
  if (!settings_.difference) return range;
  Range narrowed = between(range, settings_.difference->lowest, settings_.difference->highest);
  narrowed.may_be_nan = range.may_be_nan;
  return narrowed;
}

Accuracy RangeContext::accuracy() const {
  if (def_.accuracy == nullptr) return {};
  const std::vector<Tensor> values = knownInputs();
  const std::vector<const Tensor*> operands = pointersTo(values);
  return def_.accuracy(OpContext(node_, operands, declared_outputs_, environment_));
}

void RangeContext::setOutput(size_t index, RangeTensor value) {
  assert(value.type == declaredOutput(index).type && value.shape == declaredOutput(index).shape);
  outputs_[index] = std::move(value);
}

void RangeContext::setCells(Shape grid, std::vector<Range> cells, size_t index) {
  assert(std::ssize(cells) == elementCount(grid));
  work_ += std::ssize(cells);
  grid_ = nullptr;
  const TensorDecl& declared = declaredOutput(index);
  RangeTensor result{declared.type, declared.shape, std::move(grid), std::move(cells)};
  mergeEqualCells(result);
  if (std::ssize(result.cells) > precision().max_cells)
    result = coarsened(result, gridWithin(result.grid, precision().max_cells));
  outputs_[index] = std::move(result);
}

Range RangeContext::Row::hull() const {
  Range all;
  for (const Range& cell : cells) all = join(all, cell);
  return all;
}

void RangeContext::mapRows(const std::function<Range(const Row&)>& function) {
  const RangeTensor& operand = input(0);
  const auto axis = static_cast<int>(attributes().axis);
  const auto [outer, length, inner] = splitAt(operand.grid, axis);
  Shape grid = operand.grid;
  grid[axis] = 1;
  if (declaredOutput().shape.size() < grid.size()) grid.erase(grid.begin() + axis);

  Row row{std::vector<Range>(length), operand.shape[axis] / length};
  if (operand.member && operand.member->axis == axis)
    row.member = flushed(operand.type, operand.member->range);
  std::vector<Range> cells(outer * inner);
  for (int64_t cell = 0; cell < outer * inner; ++cell) {
    for (int64_t i = 0; i < length; ++i) {
      row.cells[i] =
          flushed(operand.type, operand.cells[(cell / inner * length + i) * inner + cell % inner]);
    }
    setCell(grid, cell);
    cells[cell] = function(row);
  }
  setCells(std::move(grid), std::move(cells));
}

RequireFinding* RangeContext::findingOf(const Rule& rule) {
  const auto found = std::ranges::find(findings_, &rule, &RequireFinding::rule);
  return found == findings_.end() ? nullptr : &*found;
}

bool RangeContext::require(const Rule& rule, const Range& reached, const Range& allowed,
                           int operand, std::optional<double> target) {
  const bool holds = allowed.contains(reached);
  const auto width =
      static_cast<double>(std::max<WideInteger>(allowed.highest - allowed.lowest, 1));
  const auto share = [&](WideInteger distance) {
    return reached.hasNumbers() ? static_cast<double>(distance) / width : -1;
  };
  const double above = share(reached.highest - allowed.highest);
  const double below = share(allowed.lowest - reached.lowest);
  const bool hits_zero = allowed.skips_zero && reached.has(0);
  const bool hits_nan = reached.may_be_nan && !allowed.may_be_nan;
  const double excess = hits_zero || hits_nan ? 1 : std::max(above, below);

  RequireFinding* finding = findingOf(rule);
  if (finding == nullptr) {
    finding = &findings_.emplace_back(
        RequireFinding{&rule, holds, true, reached, allowed, excess, operand});
  } else {
    absorbRange(*finding, holds, reached, allowed, excess);
  }
  if (holds) return true;
  if (finding->goals.empty()) finding->operand = operand;
  if (finding->operand != operand) return false;
  if (target || hits_zero || hits_nan) {
    addGoal(*finding, target.value_or(hits_zero ? 0 : NAN), excess);
  } else {
    if (above > 0) addGoal(*finding, HUGE_VAL, above);
    if (below > 0) addGoal(*finding, -HUGE_VAL, below);
  }
  return false;
}

void RangeContext::addGoal(RequireFinding& finding, double target, double excess) const {
  if (finding.goals.size() == kMaxGoals && finding.goals.back().excess >= excess) return;
  const Shape& shape =
      finding.operand == kResult ? declaredOutput().shape : inputShape(finding.operand);
  Shape element(shape.size(), kAnywhere);
  const Shape position = grid_ == nullptr ? Shape() : coordinatesOf(cell_, *grid_);
  for (size_t back = 1; back <= std::min(shape.size(), position.size()); ++back) {
    if (grid_->end()[-static_cast<int64_t>(back)] == shape[shape.size() - back])
      element[shape.size() - back] = position[position.size() - back];
  }
  insertGoal(finding.goals, {std::move(element), target, excess});
}

void RangeContext::require(const Rule& rule, bool holds) {
  const RequireFinding verdict{.rule = &rule, .holds = holds, .excess = holds ? 0.0 : 1.0};
  if (RequireFinding* finding = findingOf(rule)) {
    finding->absorb(verdict);
  } else {
    findings_.push_back(verdict);
  }
}

void RangeContext::exempt(const Rule& rule) {
  assert(findingOf(rule) == nullptr);
  findings_.push_back({.rule = &rule, .holds = true, .applies = false});
}

void RangeContext::accumulate(DType type, const Range& reached) {
  accumulator_ = {type, accumulator_ ? join(accumulator_->reached, reached) : reached};
  if (settings_.accumulator_bits > 0)
    require(kAccumulatorBitsRule, reached,
            Range::integers(signedRange(settings_.accumulator_bits)));
}

}  // namespace assay

#include "cause/edited_operation.h"

#include <fmt/format.h>

#include <algorithm>

#include "cause/crop.h"
#include "cause/datapath.h"
#include "cause/unfolded_window.h"
#include "core/elements.h"
#include "core/shape.h"
#include "core/text.h"

namespace assay {
namespace {

using EditList = std::vector<const Edit*>;

/// The cost of an edit for each element that it touches.
constexpr int64_t kFormulaCost = 60;
/// An unfolded input with more elements than this is made in parts.
constexpr int64_t kMaxUnfolded = int64_t{1} << 20;

bool placesWindow(const Edit& edit) {
  if (edit.kind != Edit::Kind::Attribute) return edit.kind == Edit::Kind::Window;
  return edit.target == "kernel" || edit.target == "stride" || edit.target == "dilation" ||
         edit.target.ends_with("pad");
}

/// The output's size is fixed, so RESIZE's border follows from its other operands.
void fitBorder(Operation& resize) {
  const std::vector<int64_t> scale = integersOf(resize.operand(1));
  std::vector<int64_t> border = integersOf(resize.operand(2));
  for (size_t k = 0; k < 2; ++k) {
    border[k] = wrappingAdd(border[k],
                            wrappingMultiply(resize.outputs[0].shape[k + 1] - 1, scale[2 * k + 1]));
    border[k] = wrappingAdd(border[k],
                            wrappingMultiply(1 - resize.operand(0).shape()[k + 1], scale[2 * k]));
  }
  resize.operands[3] = {tensorOfIntegers(DType::Shape, {2}, border)};
}

/// An operation under edits, with one value for their uncertainty.
class EditedOperation {
 public:
  EditedOperation(const Operation& whole, const EvaluationOptions& options, double uncertainty)
      : whole_(whole), def_(whole.def()), options_(options), uncertainty_(uncertainty) {}

  View result(std::span<const Edit> edits) const {
    EditList inner;
    for (const Edit& edit : edits) {
      if (!edit.followsOperator()) inner.push_back(&edit);
    }
    View view = operatorView(inner);
    for (const Edit& edit : edits) {
      if (!edit.followsOperator()) continue;
      View edited = resultView(view, edit);
      view = edit.where ? blendView(std::move(edited), std::move(view), edit.where)
                        : std::move(edited);
    }
    return view;
  }

  /// The operation that makes a box, with the edits of its operands and attributes.
  Operation part(const EditList& edits, const Box& box, DatapathEdits& steps) const {
    Operation changed = whole_;
    bool can_crop = true;
    for (const Edit* edit : edits) {
      if (edit->kind == Edit::Kind::Operator) changed.node.op = opNamed(edit->text).value();
      if (edit->kind == Edit::Kind::Attribute)
        parseAttribute(changed.node.attributes, edit->target, edit->text);
      if (edit->changesStep()) steps.edits.push_back(edit);
      // These decide which elements are read, and nothing has checked their new values.
      can_crop = can_crop && edit->target != "axis" && edit->target != "perms";
    }
    std::vector<View> operands;
    for (size_t k = 0; k < whole_.operands.size(); ++k) {
      operands.push_back(operandView(k, edits));
      can_crop = can_crop && (operands[k].isAtHand() || whole_.roleOf(k) != Role::Size);
    }
    const CropPlan plan = can_crop ? planCrop(whole_, box) : planNoCrop(whole_, box);
    const bool unfolds =
        std::ranges::any_of(edits, [](const Edit* edit) { return placesWindow(*edit); });
    for (size_t k = 0; k < operands.size(); ++k) {
      if (unfolds && k == 0) continue;
      const bool is_spread = operands[k].shape() != whole_.operand(k).shape();
      changed.operands[k] = operands[k][is_spread ? plan.computed : plan.operands[k]];
      if (options_.detail == Detail::Value) changed.operands[k] = {changed.operands[k].value};
      if (!operands[k].isAtHand()) charge(kFormulaCost * changed.operands[k].value.size());
    }
    if (unfolds) {
      unfoldWindow(changed, whole_, plan, operands[0], edits, steps.counts);
      charge(kFormulaCost / 4 * changed.operand(0).size());
    } else {
      applyPlan(changed, plan);
    }
    if (def_.family == Family::Resize && !can_crop) fitBorder(changed);
    return changed;
  }

 private:
  void charge(int64_t work) const {
    if (options_.work != nullptr) *options_.work += work;
  }

  View givenOperand(size_t index) const {
    if (index >= whole_.operands.size())
      throw BadEdit{fmt::format("it has only {} operands", whole_.operands.size())};
    return options_.operands.empty() ? View(whole_.operands[index]) : options_.operands[index];
  }

  View sourceOf(const Edit& edit, const View& own) const {
    if (!edit.from_operand.empty())
      return givenOperand(operandNamed(def_, edit.from_operand).value());
    if (edit.from_tensor.empty()) return own;
    if (!edit.source.value) throw BadEdit{quote(edit.from_tensor) + " is not made before it"};
    return View(edit.source);
  }

  View operandView(size_t index, const EditList& edits) const {
    View view = givenOperand(index);
    const Tensor& given = whole_.operand(index);
    for (const Edit* edit : edits) {
      if (edit->kind == Edit::Kind::Attribute || operandNamed(def_, edit->target) != index)
        continue;
      if (edit->kind != Edit::Kind::Read) {
        const bool may_widen = hasDatapath(whole_);
        view = valueView(std::move(view), *edit, uncertainty_, may_widen);
        continue;
      }
      // An elementwise operator reads its operands once for each element of its result.
      const bool is_spread = whole_.isElementwise() && isData(whole_.roleOf(index));
      view = readView(sourceOf(*edit, view), is_spread ? whole_.shape() : given.shape(),
                      given.type(), *edit);
    }
    return view;
  }

  View resultView(const View& view, const Edit& edit) const {
    if (edit.kind == Edit::Kind::Read)
      return readView(sourceOf(edit, view), whole_.shape(), whole_.type(), edit);
    if (edit.kind == Edit::Kind::Store) return storeView(view, edit);
    if (edit.kind != Edit::Kind::Carry) return valueView(view, edit, uncertainty_, false);
    const std::optional<size_t> bias = def_.findInput(Role::Bias);
    return carryView(
        view, edit,
        bias && edit.target == target::kSum ? givenOperand(*bias).whole().value : Tensor());
  }

  /// The operator is evaluated with and without the edits of each region.
  View operatorView(const EditList& edits, std::vector<std::string_view> inside = {}) const {
    if (edits.empty() && options_.operands.empty()) return View(whole_.result);
    const auto is_undecided = [&](const Edit* edit) {
      return edit->where && std::ranges::count(inside, edit->where.text()) == 0;
    };
    const auto regional = std::ranges::find_if(edits, is_undecided);
    if (regional == edits.end())
      return {whole_.shape(), [this, edits](const Box& box) { return compute(edits, box); }};
    const Formula& where = (*regional)->where;
    EditList others = edits;
    std::erase_if(others, [&](const Edit* edit) { return edit->where.text() == where.text(); });
    View outside = operatorView(others, inside);
    inside.push_back(where.text());
    return blendView(operatorView(edits, inside), std::move(outside), where);
  }

  Envelope compute(const EditList& edits, const Box& box) const {
    const bool unfolds =
        std::ranges::any_of(edits, [](const Edit* edit) { return placesWindow(*edit); });
    if (unfolds && unfoldedSize(whole_, box) > kMaxUnfolded &&
        elementCount(box.size) > box.size.back()) {
      const auto [first, second] = halvesOf(box);
      return concatenate(compute(edits, first), compute(edits, second), box.size);
    }
    DatapathEdits steps{.uncertainty = uncertainty_};
    const Operation changed = part(edits, box, steps);
    const bool has_intervals = options_.detail == Detail::Intervals && isFloat(changed.type());
    charge((has_intervals ? 4 : 1) * changed.cost());
    if (steps.edits.empty() && steps.counts.empty() && !isWidened(changed)) {
      if (Envelope result = changed.evaluate(options_.detail); result.value) return result;
      // The specification forbids most zero points in wide types, but a device may still use one.
      const auto is_attribute = [](const Edit* edit) {
        return edit->kind == Edit::Kind::Attribute || edit->kind == Edit::Kind::Operator;
      };
      if (!hasDatapath(changed) || std::ranges::any_of(edits, is_attribute))
        throw BadEdit{"the edits put it in error"};
    }
    if (std::ranges::any_of(edits, [](const Edit* edit) { return edit->target == "axis"; }))
      throw BadEdit{"its axis and its arithmetic cannot both be edited"};
    charge(kFormulaCost * elementCount(box.size));
    return evaluateEdited(changed, steps, options_.detail);
  }

  bool isWidened(const Operation& changed) const {
    const auto type_of = [](const Envelope& operand) { return operand.value.type(); };
    return !std::ranges::equal(changed.operands, whole_.operands, {}, type_of, type_of);
  }

  const Operation& whole_;
  const OpDef& def_;
  const EvaluationOptions& options_;
  double uncertainty_;
};

}  // namespace

Envelope evaluateWith(const Operation& whole, std::span<const Edit> edits, const Box& box,
                      const EvaluationOptions& options) {
  const auto result_with = [&](double uncertainty) {
    if (options.work != nullptr)
      *options.work += kFormulaCost * std::ssize(edits) * elementCount(box.size);
    return EditedOperation(whole, options, uncertainty).result(edits)[box];
  };
  const auto is_uncertain = [](const Edit& edit) { return edit.formula.uses(Symbol::Uncertainty); };
  if (options.detail == Detail::Value || std::ranges::none_of(edits, is_uncertain))
    return result_with(0);
  return hull(hull(result_with(0), result_with(-1)), result_with(1));
}

std::optional<Operation> editedOperation(const Operation& whole, std::span<const Edit> edits,
                                         const Box& element) {
  EditList applied;
  for (const Edit& edit : edits) {
    if (edit.where && evaluateOver(edit.where, element, whole.shape())[0] == 0) continue;
    if (edit.followsOperator() || edit.changesStep()) return {};
    applied.push_back(&edit);
  }
  DatapathEdits steps;
  Operation part = EditedOperation(whole, {}, 0).part(applied, element, steps);
  if (!steps.counts.empty()) return {};
  return part;
}

}  // namespace assay

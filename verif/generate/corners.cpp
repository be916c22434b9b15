#include "generate/corners.h"

#include <cmath>
#include <set>

#include "cause/datapath.h"
#include "core/elements.h"
#include "core/text.h"
#include "ops/level.h"
#include "ops/op_def.h"

namespace assay::generate {
namespace {

bool isZeroPoint(Role role) {
  return role == Role::InputZeroPoint || role == Role::WeightZeroPoint ||
         role == Role::OutputZeroPoint;
}

class CornerFinder {
 public:
  explicit CornerFinder(const Operation& operation)
      : operation_(operation), def_(*findOperator(operation.op())) {
    addShapes();
    addAttributes();
    for (size_t i = 0; i < operation.operands.size(); ++i) {
      if (isZeroPoint(def_.input(i).role)) addValues("zero-point", operation.operand(i));
      if (isData(def_.input(i).role)) addValues("operand", operation.operand(i));
    }
    addValues("result", operation.result.value);
    if (!isFloat(operation.type())) addArithmetic();
  }

  std::vector<std::string> names() const { return {names_.begin(), names_.end()}; }

 private:
  void note(bool is_reached, std::string name) {
    if (is_reached) names_.insert(std::move(name));
  }

  void addShapes() {
    for (const Shape& shape : {operation_.operand(0).shape(), operation_.shape()}) {
      for (const int64_t width : {8, 16, 32})
        note(std::abs(channelsOf(shape) - width) <= 1,
             "channels-" + std::to_string(channelsOf(shape)));
      note(std::ssize(shape) >= limitsOf(Level::EightK).max_rank, "high-rank");
    }
    note(operation_.result.value.size() == 1, "one-element");
    for (size_t i = 0; operation_.isElementwise() && i < operation_.operands.size(); ++i)
      note(isData(def_.input(i).role) && operation_.operand(i).shape() != operation_.shape(),
           "broadcast");
  }

  void addAttributes() {
    const Attributes& a = operation_.node.attributes;
    const auto any_but = [](const std::vector<int64_t>& list, int64_t usual) {
      return std::ranges::count(list, usual) != std::ssize(list);
    };
    const std::initializer_list<std::pair<std::string_view, bool>> settings = {
        {"pad", any_but(a.pad, 0)},
        {"out_pad", any_but(a.pad, 0)},
        {"stride", any_but(a.stride, 1)},
        {"dilation", any_but(a.dilation, 1)},
        {"local_bound", a.local_bound && isFloat(operation_.type())},
        {"inverse", a.inverse},
        {"round", a.round},
        {"per_channel", a.per_channel},
        {"input_unsigned", a.input_unsigned},
        {"output_unsigned", a.output_unsigned}};
    const auto has = [&](std::string_view attribute) {
      return std::ranges::count(def_.attributes, attribute) > 0;
    };
    for (const auto& [attribute, is_set] : settings)
      note(is_set && has(attribute), std::string(attribute));
    note(has("scale32"), a.scale32 ? "scale32" : "scale16");
    note(has("rounding_mode"), toLower(nameOf(a.rounding_mode)));
    note(has("mode"), toLower(nameOf(a.mode)));
    note(has("nan_mode") && isFloat(operation_.operand(0).type()),
         "nan-" + toLower(nameOf(a.nan_mode)));
  }

  void addValues(const std::string& role, const Tensor& tensor) {
    const DType type = tensor.type();
    if (type == DType::Bool || type == DType::Shape) return;
    if (!isFloat(type)) {
      const auto [lowest, highest] = std::ranges::minmax(integersOf(tensor));
      note(lowest == signedRange(bitWidth(type)).lowest, role + "-lowest");
      return note(highest == signedRange(bitWidth(type)).highest, role + "-highest");
    }
    const FloatFormat format = formatOf(type);
    const std::vector<double> values = realsOf(tensor);
    const auto note_any = [&](const char* name, const std::function<bool(double)>& is_such) {
      note(std::ranges::any_of(values, is_such), role + name);
    };
    note_any("-nan", [](double x) { return std::isnan(x); });
    note_any("-infinite", [](double x) { return std::isinf(x); });
    note_any("-negative-zero", [](double x) { return x == 0 && std::signbit(x); });
    note_any("-subnormal", [&](double x) { return x != 0 && std::abs(x) < format.normal_min; });
    note_any("-largest", [&](double x) { return std::abs(x) == format.normal_max; });
  }

  void addSteps(const ElementSteps& steps, Unit unit) {
    const bool rounds = unit != Unit::ShiftRight || operation_.node.attributes.round;
    const bool is_negative = (steps.unscaled < 0) != (steps.scale.multiplier < 0);
    if (rounds && steps.isTie()) note(true, is_negative ? "negative-tie" : "positive-tie");
    const bool sums = unit == Unit::Products || unit == Unit::Average || unit == Unit::Sum;
    if (sums && std::abs(steps.unscaled) >= 1 << 30) note(true, "sum-over-30-bits");
    if (steps.unclipped < steps.range.lowest) note(true, "saturates-low");
    if (steps.unclipped > steps.range.highest) note(true, "saturates-high");
  }

  void addArithmetic() {
    const Unit unit = unitOf(def_);
    if (hasDatapath(operation_) && unit != Unit::Negate)
      runDatapath(operation_, [&](const ElementSteps& steps) { addSteps(steps, unit); });
    if (unit != Unit::Cast || !isFloat(operation_.operand(0).type())) return;
    const IntegerRange range = signedRange(bitWidth(operation_.type()));
    for (const double value : realsOf(operation_.operand(0))) {
      if (value - std::floor(value) == 0.5) note(true, value < 0 ? "negative-tie" : "positive-tie");
      if (value < static_cast<double>(range.lowest)) note(true, "saturates-low");
      if (value > static_cast<double>(range.highest)) note(true, "saturates-high");
    }
  }

  const Operation& operation_;
  const OpDef& def_;
  std::set<std::string> names_;
};

}  // namespace

std::vector<std::string> cornersOf(const Operation& operation) {
  return CornerFinder(operation).names();
}

}  // namespace assay::generate

#include "generate/corners.h"

#include <cmath>
#include <set>

#include "bounds/node_intervals.h"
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

  void noteRounding(int64_t value, int64_t divisor) {
    if (divisor % 2 == 0 && std::abs(value % divisor) == divisor / 2)
      note(true, value < 0 ? "negative-tie" : "positive-tie");
  }

  void noteSum(int64_t sum) {
    if (std::abs(sum) >= 1 << 30) note(true, "sum-over-30-bits");
  }

  void addDatapath() {
    Datapath path(operation_);
    const auto note_clipping = [&](int64_t scaled) {
      if (scaled + path.output_zp < path.output_range.lowest) note(true, "saturates-low");
      if (scaled + path.output_zp > path.output_range.highest) note(true, "saturates-high");
      return scaled;
    };
    path.scale = [&, scale = path.scale](int64_t value, Scale by) {
      noteRounding(value * by.multiplier, int64_t{1} << by.shift);
      return note_clipping(scale(value, by));
    };
    path.divide = [&](int64_t sum, int64_t count) {
      noteRounding(sum, count);
      noteSum(sum);
      return note_clipping(averageOf(sum, count));
    };
    path.run();
  }

  void addShift() {
    const auto spread = [&](size_t index) {
      return integersOf(broadcastTo(operation_.operand(index), operation_.shape()));
    };
    const std::vector<int64_t> a = spread(0);
    const std::vector<int64_t> b = spread(1);
    const bool is_mul = operation_.op() == Op::Mul;
    for (size_t i = 0; i < a.size(); ++i) {
      const int64_t shift = is_mul ? integerAt(operation_.operand(2), 0) : b[i];
      if (shift > 0 && shift < 63) noteRounding(is_mul ? a[i] * b[i] : a[i], int64_t{1} << shift);
    }
  }

  void addArithmetic() {
    const Op op = operation_.op();
    if (Datapath::appliesTo(operation_) && op != Op::Negate) addDatapath();
    if (op == Op::Mul || (op == Op::ArithmeticRightShift && operation_.node.attributes.round))
      addShift();
    if (operation_.sumsProducts() || op == Op::ReduceSum) {
      for (const int64_t sum : sumsOf(operation_)) noteSum(sum);
    }
    if (op != Op::Cast || !isFloat(operation_.operand(0).type())) return;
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

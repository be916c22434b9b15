#include "cause/datapath.h"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>

#include "bounds/node_intervals.h"
#include "core/elements.h"
#include "core/shape.h"

namespace assay {
namespace {

/// Operands of this type hold edited values, which stand for themselves.
constexpr DType kWide = DType::Int64;

bool sums(Unit unit) {
  return unit == Unit::Products || unit == Unit::Average || unit == Unit::Sum;
}

/// The edits of one step, in their order.
class Step {
 public:
  Step(const DatapathEdits& all, std::string_view name) {
    for (const Edit* edit : all.edits) {
      if (edit->target == name) edits_.push_back(edit);
    }
  }

  explicit operator bool() const { return !edits_.empty(); }
  /// Whether a group of products ends after that many.
  bool endsGroupAt(int64_t terms) const { return *this && terms % edits_[0]->terms == 0; }

  int64_t operator()(int64_t value, Bindings& bindings) const {
    for (const Edit* edit : edits_) {
      bindings[Symbol::Value] = value;
      value = edit->formula(bindings).whole();
    }
    return value;
  }

 private:
  std::vector<const Edit*> edits_;
};

class Datapath {
 public:
  Datapath(const Operation& operation, const DatapathEdits& edits)
      : operation_(operation),
        def_(operation.def()),
        unit_(unitOf(def_)),
        shape_(operation.outputs[0].shape),
        counts_(edits.counts),
        products_(edits, target::kProducts),
        raw_products_(edits, target::kRawProducts),
        accumulator_(edits, target::kAccumulator),
        sum_(edits, target::kSum),
        count_(edits, target::kCount),
        scaled_(edits, target::kScaled),
        unclipped_(edits, target::kUnclipped) {
    const Attributes& attributes = operation.node.attributes;
    const bool is_binary = unit_ == Unit::Multiply || unit_ == Unit::ShiftRight;
    inputs_ = is_binary ? spread(0) : valuesOf(0, attributes.input_unsigned);
    seconds_ = is_binary ? spread(1) : valuesOf(Role::Weight);
    input_zp_ = valuesOf(Role::InputZeroPoint, attributes.input_unsigned)[0];
    weight_zp_ = valuesOf(Role::WeightZeroPoint)[0];
    offsets_ = def_.hasInput(Role::Bias)
                   ? valuesOf(Role::Bias)
                   : valuesOf(Role::OutputZeroPoint, attributes.output_unsigned);
    multipliers_ = valuesOf(Role::Multiplier);
    shifts_ = valuesOf(Role::Shift);
    if (def_.hasInput(Role::OutputZeroPoint)) {
      const int bits = bitWidth(operation.type());
      range_ = attributes.output_unsigned ? unsignedRange(bits) : signedRange(bits);
    }
    bindings_[Symbol::Uncertainty] = edits.uncertainty;
    bindings_[Symbol::Area] = elementCount(attributes.kernel);
  }

  void run(const std::function<void(const ElementSteps&)>& visit) {
    std::optional<Terms> terms;
    if (sums(unit_)) terms.emplace(operation_);
    const std::vector<int64_t> known_sums = sumsFromKernel();
    const int64_t size = elementCount(shape_);
    for (int64_t i = 0; i < size; ++i) {
      ElementSteps steps{.range = range_};
      // These are known only once the element is scaled.
      for (const Symbol symbol :
           {Symbol::Unscaled, Symbol::Multiplier, Symbol::Shift, Symbol::Count})
        bindings_[symbol] = int64_t{0};
      if (!terms) {
        steps.unscaled = wrappingAdd(inputs_[i], wrappingMultiply(-1, input_zp_));
      } else if (known_sums.empty()) {
        steps.unscaled = sum_(accumulate(terms->of(i), steps.count), bindings_);
      } else {
        steps.unscaled = sum_(wrappingAdd(known_sums[i], -channelOf(offsets_, i)), bindings_);
      }
      scale(i, steps);
      steps.unclipped = wrappingAdd(steps.scaled, channelOf(offsets_, i));
      steps.unclipped = unclipped_(steps.unclipped, bindings_);
      visit(steps);
    }
  }

 private:
  std::vector<int64_t> valuesOf(size_t index, bool is_unsigned) const {
    const Tensor& operand = operation_.operand(index);
    std::vector<int64_t> values = integersOf(operand);
    if (!is_unsigned || operand.type() == kWide) return values;
    for (int64_t& value : values) value = zeroExtend(value, bitWidth(operand.type()));
    return values;
  }

  /// An operand that the operator lacks is one zero.
  std::vector<int64_t> valuesOf(Role role, bool is_unsigned = false) const {
    const std::optional<size_t> index = def_.findInput(role);
    return index ? valuesOf(*index, is_unsigned) : std::vector<int64_t>{0};
  }

  std::vector<int64_t> spread(size_t index) const {
    return integersOf(broadcastTo(operation_.operand(index), shape_));
  }

  static int64_t channelOf(const std::vector<int64_t>& values, int64_t index) {
    return values[values.size() == 1 ? 0 : index % std::ssize(values)];
  }

  /// The model's kernel is much faster, and serves if no edit reaches inside the sums.
  std::vector<int64_t> sumsFromKernel() const {
    const auto is_wide = [](const Envelope& operand) { return operand.value.type() == kWide; };
    if (unit_ != Unit::Products || products_ || raw_products_ || accumulator_ ||
        std::ranges::any_of(operation_.operands, is_wide)) {
      return {};
    }
    Operation whole = operation_;
    whole.kept = Box::whole(shape_);
    const Tensor result = whole.evaluate(Detail::Value).value;
    return result ? integersOf(result) : std::vector<int64_t>();
  }

  /// Unsigned numbers wrap, where edited operands would overflow signed ones.
  int64_t accumulate(std::span<const TermRun> runs, int64_t& count) {
    const bool has_groups = products_ || raw_products_ || accumulator_;
    const bool has_weights = unit_ == Unit::Products;
    uint64_t total = 0;
    uint64_t group = 0;
    uint64_t raw = 0;
    const auto end_group = [&](bool is_last) {
      if (is_last || raw_products_.endsGroupAt(count)) {
        group += raw_products_(static_cast<int64_t>(raw), bindings_) - raw;
        raw = 0;
      }
      if (is_last || !products_ || products_.endsGroupAt(count)) {
        total += products_(static_cast<int64_t>(group), bindings_);
        group = 0;
      }
      if (is_last || accumulator_.endsGroupAt(count))
        total = accumulator_(static_cast<int64_t>(total), bindings_);
    };
    for (const TermRun& run : runs) {
      for (int64_t k = 0; k < run.count; ++k) {
        if (has_groups && count > 0) end_group(false);
        const uint64_t input = inputs_[run.input + k * run.input_step];
        const uint64_t weight = has_weights ? seconds_[run.weight + k * run.weight_step] : 1;
        group += (input - input_zp_) * (weight - weight_zp_);
        raw += input * weight;
        ++count;
      }
    }
    end_group(true);
    return static_cast<int64_t>(total);
  }

  void scale(int64_t i, ElementSteps& steps) {
    const Attributes& attributes = operation_.node.attributes;
    const auto shift_of = [](int64_t shift) {
      return static_cast<int>(IntegerRange{0, 62}.clip(shift));
    };
    if (unit_ == Unit::Average) {
      if (!counts_.empty()) steps.count = counts_[i / shape_.back()];
      steps.count = IntegerRange{1, INT32_MAX}.clip(count_(steps.count, bindings_));
      steps.scale = reciprocalScale(steps.count);
    } else {
      steps.count = 0;
    }
    if (unit_ == Unit::Scale)
      steps.scale = {channelOf(multipliers_, i), shift_of(channelOf(shifts_, i))};
    if (unit_ == Unit::Multiply) steps.scale = {seconds_[i], shift_of(shifts_[0])};
    if (unit_ == Unit::ShiftRight) steps.scale.shift = shift_of(seconds_[i]);
    if (unit_ == Unit::Negate) steps.scale.multiplier = -1;

    int64_t product = wrappingMultiply(steps.unscaled, steps.scale.multiplier);
    const int shift = steps.scale.shift;
    if (unit_ == Unit::Scale && attributes.rounding_mode == RoundingMode::DoubleRound && shift > 31)
      product = wrappingAdd(product, steps.unscaled >= 0 ? 1 << 30 : -(1 << 30));
    const bool rounds = shift > 0 && (unit_ != Unit::ShiftRight || attributes.round);
    bindings_[Symbol::Unscaled] = steps.unscaled;
    bindings_[Symbol::Multiplier] = steps.scale.multiplier;
    bindings_[Symbol::Shift] = int64_t{shift};
    bindings_[Symbol::Count] = steps.count;
    steps.scaled = scaled_(rounds ? roundingShift(product, shift) : product >> shift, bindings_);
  }

  const Operation& operation_;
  const OpDef& def_;
  Unit unit_;
  const Shape& shape_;
  const std::vector<int64_t>& counts_;
  Step products_;
  Step raw_products_;
  Step accumulator_;
  Step sum_;
  Step count_;
  Step scaled_;
  Step unclipped_;
  std::vector<int64_t> inputs_;
  /// The weights, or the second operand of an elementwise operator.
  std::vector<int64_t> seconds_;
  /// The bias, or the output's zero point.
  std::vector<int64_t> offsets_;
  std::vector<int64_t> multipliers_;
  std::vector<int64_t> shifts_;
  int64_t input_zp_ = 0;
  int64_t weight_zp_ = 0;
  IntegerRange range_ = signedRange(64);
  Bindings bindings_;
};

Envelope resultOfDatapath(const Operation& operation, const DatapathEdits& edits) {
  std::vector<int64_t> values;
  runDatapath(
      operation, [&](const ElementSteps& steps) { values.push_back(steps.result()); }, edits);
  return {slice(tensorOfIntegers(operation.type(), operation.outputs[0].shape, values),
                operation.kept)};
}

/// The kernel divides by the number of elements that it finds, so its result is scaled afterwards.
Envelope averageOfFloats(const Operation& operation, const DatapathEdits& edits, Detail detail) {
  const Envelope means = operation.evaluate(detail);
  if (!means.value) throw BadEdit{"the node is in error"};
  const Step count(edits, target::kCount);
  const Window::Axes axes = operation.windowAxes();
  Bindings bindings;
  bindings[Symbol::Area] = elementCount(operation.node.attributes.kernel);
  bindings[Symbol::Uncertainty] = edits.uncertainty;
  const Shape& shape = operation.outputs[0].shape;
  const std::vector<int64_t> indices = indicesOf(operation.kept, shape);
  return mapReals(means, [&](int64_t i, double mean) {
    const int64_t pixel = indices[i] / shape.back();
    const int64_t found = Window(axes, pixel).tapCount();
    const int64_t taken = count(edits.counts.empty() ? found : edits.counts[pixel], bindings);
    return mean * static_cast<double>(found) / static_cast<double>(std::max<int64_t>(taken, 1));
  });
}

/// The operation on one end of each operand's intervals.
Operation atEnd(Operation operation, Tensor Envelope::*end) {
  for (Envelope& operand : operation.operands) {
    if (!(operand.*end)) continue;
    const std::span<const double> reals = viewReals(operand.*end);
    std::vector<int64_t> values;
    for (const double real : reals) values.push_back(Number(real).whole());
    operand.value = tensorOfIntegers(operand.value.type(), operand.value.shape(), values);
  }
  return operation;
}

}  // namespace

Unit unitOf(const OpDef& def) {
  if (def.sumsProducts()) return Unit::Products;
  if (def.window.is_in_operands) return Unit::Other;
  if (def.hasInput(Role::Multiplier)) return Unit::Scale;
  if (def.hasInput(Role::Shift)) return Unit::Multiply;
  if (def.hasInput(Role::OutputZeroPoint)) return def.window ? Unit::Average : Unit::Negate;
  if (def.op == Op::ArithmeticRightShift) return Unit::ShiftRight;
  if (def.op == Op::ReduceSum) return Unit::Sum;
  return def.op == Op::Cast ? Unit::Cast : Unit::Other;
}

bool hasDatapath(const Operation& operation) {
  return unitOf(operation.def()) != Unit::Other && !isFloat(operation.operand(0).type()) &&
         operation.type() != DType::Bool && operation.type() != DType::Int64;
}

bool ElementSteps::isTie() const {
  if (count > 0) return 2 * std::abs(unscaled % count) == count;
  return scale.shift > 0 && zeroExtend(wrappingMultiply(unscaled, scale.multiplier), scale.shift) ==
                                int64_t{1} << (scale.shift - 1);
}

Terms::Terms(const Operation& operation) : operation_(operation), def_(operation.def()) {
  if (operation.hasWindow()) axes_ = operation.windowAxes();
}

std::span<const TermRun> Terms::of(int64_t index) {
  runs_.clear();
  const Shape& input = operation_.operand(0).shape();
  if (def_.family == Family::MatrixProduct) {
    addMatrixRun(index);
  } else if (!def_.window) {
    const AxisSplit split = splitAt(input, static_cast<int>(operation_.node.attributes.axis));
    const int64_t first = index / split.inner * split.length * split.inner + index % split.inner;
    runs_.push_back({first, 0, split.length, split.inner});
  } else {
    const int64_t channels = operation_.outputs[0].shape.back();
    const int64_t channel = index % channels;
    const int64_t depth = input.back();
    const bool is_dense = def_.window.kind == WindowDef::Kind::Dense ||
                          def_.window.kind == WindowDef::Kind::Transposed;
    const int64_t filter = is_dense ? channel * (operation_.operand(1).size() / channels) : 0;
    Window(axes_, index / channels).forEachTap([&](int64_t pixel, int64_t tap) {
      runs_.push_back(is_dense ? TermRun{pixel * depth, filter + tap * depth, depth}
                               : TermRun{pixel * depth + channel / (channels / depth),
                                         tap * channels + channel, 1});
    });
  }
  return runs_;
}

void Terms::addMatrixRun(int64_t index) {
  const Shape at = coordinatesOf(index, operation_.outputs[0].shape);
  // The axes are aligned at the last, and those of length 1 are broadcast.
  const auto matrix_of = [&](const Shape& shape) {
    int64_t matrix = 0;
    for (size_t axis = 0; axis + 2 < shape.size(); ++axis)
      matrix = matrix * shape[axis] + at[axis + at.size() - shape.size()] % shape[axis];
    return matrix * shape[shape.size() - 2] * shape.back();
  };
  const Shape& a = operation_.operand(0).shape();
  const Shape& b = operation_.operand(1).shape();
  const int64_t depth = a.back();
  const bool is_transposed = summedWeightAxis(operation_) + 1 == b.size();
  runs_.push_back({matrix_of(a) + at[at.size() - 2] * depth,
                   matrix_of(b) + at.back() * (is_transposed ? depth : 1), depth, 1,
                   is_transposed ? 1 : b.back()});
}

size_t summedWeightAxis(const Operation& operation) {
  assert(operation.def().sumsProducts());
  const bool is_last_but_one =
      operation.op() == Op::Matmul || operation.def().window.kind == WindowDef::Kind::Depthwise;
  return operation.operand(1).shape().size() - (is_last_but_one ? 2 : 1);
}

void runDatapath(const Operation& operation, const std::function<void(const ElementSteps&)>& visit,
                 const DatapathEdits& edits) {
  assert(hasDatapath(operation));
  Datapath(operation, edits).run(visit);
}

Envelope evaluateEdited(const Operation& operation, const DatapathEdits& edits, Detail detail) {
  if (!hasDatapath(operation)) {
    const auto is_count = [](const Edit* edit) { return edit->target == target::kCount; };
    if (unitOf(operation.def()) == Unit::Average && std::ranges::all_of(edits.edits, is_count))
      return averageOfFloats(operation, edits, detail);
    throw BadEdit{
        fmt::format("with {} operands it has no such step", nameOf(operation.operand(0).type()))};
  }
  Envelope result = resultOfDatapath(operation, edits);
  if (detail == Detail::Value || std::ranges::all_of(operation.operands, &Envelope::isExact))
    return result;
  // Only where a result moves one way with its operands do the ends of their intervals bound it.
  const Unit unit = unitOf(operation.def());
  const auto has_free_elements = [](const Envelope& operand) {
    return bool{operand.unconstrained};
  };
  if (unit == Unit::Products || unit == Unit::Multiply || unit == Unit::ShiftRight ||
      std::ranges::any_of(operation.operands, has_free_elements)) {
    return unconstrainedEnvelope(result.value);
  }
  for (const auto end : {&Envelope::lower, &Envelope::upper})
    result = hull(result, resultOfDatapath(atEnd(operation, end), edits));
  return result;
}

}  // namespace assay

#include "ops/resize.h"

#include <cmath>

#include "core/elements.h"
#include "core/float_format.h"
#include "ops/accumulator.h"
#include "ops/block_scales.h"
#include "ops/common_checks.h"
#include "ops/op_def.h"
#include "ops/range_context.h"
#include "ops/type_names.h"

namespace assay {
namespace {

using enum CheckKind;
using namespace type_names;

enum Input : uint8_t { kInput, kScale, kOffset, kBorder };

constexpr Rule kScaleLimit{
    "scale-limit", LevelCheck,
    "the {axis} is scaled by {numerator}/{denominator}, but level {level} allows {limit}"};
constexpr Rule kMode{"mode", ErrorIf, "mode {mode} cannot take {input_type} to {output_type}"};
constexpr Rule kImageSize{"image-size", ErrorIf,
                          "the {axis} goes from {input} to {output}, but both must be below 16384"};
constexpr Rule kScaleSign{
    "scale-sign", ErrorIf,
    "the {axis} is scaled by {numerator}/{denominator}, but both must be positive"};
constexpr Rule kNumerator{
    "scale-numerator", ErrorIf,
    "the {axis} is scaled by {numerator}/{denominator}, but the numerator may be at most 2048"};
constexpr Rule kDownscale{
    "downscale", ErrorIf,
    "the {axis} is scaled by {numerator}/{denominator}, but that must be more than 1/16"};
constexpr Rule kOffsetRange{
    "offset", ErrorIf,
    "the offset along the {axis} is {offset}, but must be {lowest} to {highest}"};
constexpr Rule kBorderRange{
    "border", ErrorIf,
    "the border along the {axis} is {border}, but must be {lowest} to {highest}"};
constexpr Rule kRemainder{"scale-remainder", ErrorIf,
                          "along the {axis} the samples span {span}, which is no multiple of the "
                          "denominator {denominator}"};

constexpr std::array<std::string_view, 2> kAxisNames{"height", "width"};

void checkLevel(OpCheck& check) {
  const TensorDecl& declared = check.input(kScale);
  const Tensor* value =
      declared.type == DType::Shape && declared.shape == Shape{4} ? check.value(kScale) : nullptr;
  for (int64_t axis = 0; value != nullptr && axis < 2; ++axis) {
    const int64_t numerator = integerAt(*value, 2 * axis);
    const int64_t denominator = integerAt(*value, 2 * axis + 1);
    const LevelLimits& limits = check.limits();
    check.failIf(denominator > 0 && numerator / denominator > limits.max_scale, kScaleLimit,
                 kAxisNames[axis], numerator, denominator, limits.name, limits.max_scale);
  }
}

/// Returns the output's size along the axis, if the operands give one.
std::optional<int64_t> checkResizeAxis(OpCheck& check, const ResizeAxis& a) {
  const auto fails = [&](bool failed, const Rule& rule) {
    return check.failIf(failed, rule, a.name, a.numerator, a.denominator);
  };
  if (fails(a.numerator < 1 || a.denominator < 1, kScaleSign) ||
      fails(a.numerator > 2048, kNumerator))
    return std::nullopt;
  const IntegerRange offsets{-a.numerator, 16 * a.numerator - 1};
  const IntegerRange borders{-16 * a.numerator, a.numerator - 1};
  bool failed = fails(a.denominator >= 16 * a.numerator, kDownscale);
  failed |= check.failIf(!offsets.contains(a.offset), kOffsetRange, a.name, a.offset,
                         offsets.lowest, offsets.highest);
  failed |= check.failIf(!borders.contains(a.border), kBorderRange, a.name, a.border,
                         borders.lowest, borders.highest);
  if (failed) return std::nullopt;
  const int64_t span = (a.input - 1) * a.numerator - a.offset + a.border;
  if (check.failIf(span % a.denominator != 0, kRemainder, a.name, span, a.denominator))
    return std::nullopt;
  return span / a.denominator + 1;
}

std::vector<Shape> check(OpCheck& check) {
  const TensorDecl& input = check.input(kInput);
  const TensorDecl& output = check.output();
  // Integers widen when they are interpolated, and only then. Block-scaled types never are.
  const ResizeMode mode = check.attributes().mode;
  const bool takes_any_mode = isFloat(input.type) && !isBlockScaled(input.type);
  const ResizeMode integer_mode =
      input.type == output.type ? ResizeMode::Nearest : ResizeMode::Bilinear;
  check.failIf(takes_any_mode ? mode == ResizeMode::Unknown : mode != integer_mode, kMode,
               nameOf(mode), input.type, output.type);
  for (const size_t axis : {1U, 2U}) {
    check.failIf(std::max(input.shape[axis], output.shape[axis]) >= 16384, kImageSize,
                 kAxisNames[axis - 1], input.shape[axis], output.shape[axis]);
  }

  const auto scale = checkedShapeOperand(check, kScale, 4);
  const auto offset = checkedShapeOperand(check, kOffset, 2);
  const auto border = checkedShapeOperand(check, kBorder, 2);
  if (!scale || !offset || !border) return {};
  const auto height = checkResizeAxis(check, {0, input.shape, *scale, *offset, *border});
  const auto width = checkResizeAxis(check, {1, input.shape, *scale, *offset, *border});
  if (!height || !width) return {};
  return {{input.shape[0], *height, *width, input.shape[3]}};
}

/// Keeps the scales, which storing the elements as reals would choose anew.
void copyPixel(const Tensor& from, int64_t from_pixel, Tensor& to, int64_t to_pixel) {
  const size_t size = from.dim(3) * storageBytes(from.storage());
  std::ranges::copy(from.bytes().subspan(from_pixel * size, size),
                    to.mutableData<std::byte>() + to_pixel * size);
}

std::vector<TypeRow> scaledRows() {
  std::vector<TypeRow> rows = blockScaledRows();
  for (TypeRow& row : rows) row.types.push_back(row.types[0]);
  return rows;
}

/// Adds one corner of an interpolation, with every weight, product and sum rounded to the type.
void addRoundedCorner(DType type, const ResizeSample& y, const ResizeSample& x, int corner,
                      const Reals& values, Accumulator& acc) {
  const auto weight = [&](const ResizeSample& sample, int side) {
    const double distance = roundTo(type, sample.weights[1]);
    return side == 1 ? distance : roundTo(type, 1 - distance);
  };
  const double y_weight = weight(y, corner / 2);
  const double x_weight = weight(x, corner % 2);
  for (Eigen::Index i = 0; i < acc.values().size(); ++i) {
    const double term = roundTo(type, roundTo(type, values[i] * y_weight) * x_weight);
    acc.values()[i] = roundTo(type, acc.values()[i] + term);
  }
}

/// Floats are interpolated as doubles and rounded once, which is well within their bound.
void evaluate(OpContext& context) {
  const Tensor& input = context.input(kInput);
  const Shape& shape = context.declaredOutput().shape;
  const auto axis = [&](size_t index) {
    return ResizeAxis(index, input.shape(), integersOf(context.input(kScale)),
                      integersOf(context.input(kOffset)), integersOf(context.input(kBorder)));
  };
  const ResizeAxis y_axis = axis(0);
  const ResizeAxis x_axis = axis(1);
  const int64_t channels = shape[3];
  const bool is_float = isFloat(input.type());
  const bool is_stepwise = context.attributes().rounds_each_step && context.mode() == Mode::Normal;
  RowReader rows(context, input, channels);
  Accumulator result(context, context.declaredOutput().type, channels);

  for (int64_t pixel = 0; pixel < shape[0] * shape[1] * shape[2]; ++pixel) {
    const int64_t batch = pixel / (shape[1] * shape[2]);
    const ResizeSample y = sampleAt(y_axis, pixel / shape[2] % shape[1], is_float);
    const ResizeSample x = sampleAt(x_axis, pixel % shape[2], is_float);
    if (isBlockScaled(input.type())) {
      copyPixel(input, (batch * y_axis.input + y.nearest) * x_axis.input + x.nearest,
                context.output(), pixel);
      continue;
    }
    const auto read = [&](int64_t iy, int64_t ix) {
      return rows.read((batch * y_axis.input + iy) * x_axis.input + ix);
    };
    // Starting from -0 keeps the sign of a sum of negative zeros.
    result.start(-0.0);
    if (context.attributes().mode == ResizeMode::Nearest) {
      result.values() = read(y.nearest, x.nearest);
    } else {
      for (const int corner : {0, 1, 2, 3}) {
        const auto values = read(y.positions[corner / 2], x.positions[corner % 2]);
        if (is_stepwise) {
          addRoundedCorner(input.type(), y, x, corner, values, result);
        } else {
          result.values() += values * y.weights[corner / 2] * x.weights[corner % 2];
        }
      }
    }
    result.writeNext();
  }
}

/// A float may err by the larger of these two, at the size of the largest input.
constexpr double kRelativeError = 0.006;
constexpr double kErrorInUlps = 20;

Accuracy accuracy(const OpContext& context) {
  if (!isFloat(context.input(kInput).type())) return {};
  if (isBlockScaled(context.input(kInput).type())) return accuracyToBlocks(context);
  if (context.edition() != Edition::Tosa10 && context.attributes().mode == ResizeMode::Nearest)
    return {};
  double largest = 0;
  for (const double value : realsOf(context.input(kInput)))
    largest = maximumOf(largest, std::abs(value), true);
  return {.kind = Accuracy::Kind::MaxRelative,
          .max = largest,
          .scale = kRelativeError,
          .ulp_bound = kErrorInUlps};
}

/// A result is a weighted sum of values of its channel, with weights that add up to the same.
void transfer(RangeContext& context) {
  const DType type = context.outputType();
  if (!context.areSizesKnown() || isBlockScaled(type)) return;
  const bool is_nearest = context.attributes().mode == ResizeMode::Nearest;
  const Shape scale = integersOf(context.rawInput(kScale).value);
  RangeTensor channels = coarsened(context.input(kInput), channelGrid(context.inputShape()));
  const Range hull = channels.hull();
  if (isFloat(type) && !hull.isFinite()) return;
  const double error = isFloat(type)
                           ? std::max(hull.magnitude() * kRelativeError,
                                      absoluteErrorBound(type, hull.magnitude(), kErrorInUlps, 0))
                           : 0;
  for (Range& cell : channels.cells) {
    if (isFloat(type)) {
      const Range read = flushed(type, cell);
      const double low = read.lowest >= 0 ? std::max(read.low() - error, 0.0) : read.low() - error;
      cell = flushed(type, representable(type, Range::reals(low, read.high() + error)));
    } else if (!is_nearest) {
      const WideInteger weights = WideInteger{scale[0]} * scale[2];
      cell = wrappedTo(type, Range::integers(cell.lowest * weights, cell.highest * weights));
    }
  }
  context.setCells(channels.grid, std::move(channels.cells));
}

}  // namespace

ResizeAxis::ResizeAxis(size_t axis, const Shape& input_shape, const Shape& scale,
                       const Shape& offsets, const Shape& borders)
    : name(kAxisNames[axis]),
      input(input_shape[axis + 1]),
      numerator(scale[2 * axis]),
      denominator(scale[2 * axis + 1]),
      offset(offsets[axis]),
      border(borders[axis]) {}

ResizeSample sampleAt(const ResizeAxis& axis, int64_t output_position, bool is_float) {
  const int64_t scaled = output_position * axis.denominator + axis.offset;
  const int64_t below = floorDivide(scaled, axis.numerator);
  const int64_t remainder = scaled - below * axis.numerator;
  const std::array positions{std::max<int64_t>(below, 0), std::min(below + 1, axis.input - 1)};
  const auto unit = static_cast<double>(axis.numerator);
  const double distance = static_cast<double>(remainder) / (is_float ? unit : 1);
  return {positions,
          {(is_float ? 1 : unit) - distance, distance},
          positions[2 * remainder >= axis.numerator ? 1 : 0]};
}

std::vector<OpDef> defineResize() {
  return {{
      .op = Op::Resize,
      .family = Family::Resize,
      .window = kNoWindow,
      .variation = Variation::Increasing,
      .inputs = {ofRank(Role::Data, "input", 0, 4), shapeOperand("scale"), shapeOperand("offset"),
                 shapeOperand("border")},
      .outputs = {ofRank(Role::Data, "output", 1, 4)},
      .rows = std::vector<TypeRow>{{{Int8, Int32}},
                                   {{Int8, Int8}},
                                   {{Int16, Int48}},
                                   {{Int16, Int16}, kExtInt16},
                                   {{Fp16, Fp16}},
                                   {{Bf16, Bf16}},
                                   {{Fp32, Fp32}}} +
              draftRows({{{Fp8E4M3, Fp8E4M3}}, {{Fp8E5M2, Fp8E5M2}}}) + scaledRows(),
      .rules = {&kScaleLimit, &kMode, &kImageSize, &kLengthRule, &kScaleSign, &kNumerator,
                &kDownscale, &kOffsetRange, &kBorderRange, &kRemainder},
      .check_level = checkLevel,
      .check = check,
      .evaluate = evaluate,
      .accuracy = accuracy,
      .transfer = transfer,
  }};
}

}  // namespace assay

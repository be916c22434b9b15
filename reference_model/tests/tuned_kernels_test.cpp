// Property tests: tuned kernels give the bits and the status of plain ones.
#include <algorithm>

#include "core/arithmetic.h"
#include "core/block_scaled.h"
#include "core/elements.h"
#include "core/shape.h"
#include "fast/plan.h"
#include "ops/op_def.h"
#include "tests/support/kernel_comparison.h"
#include "tests/support/random_graph.h"
#include "tests/support/test_support.h"

namespace assay::test {
namespace {

using DType::Bool, DType::Int4, DType::Int8, DType::Int16, DType::Int32, DType::Int48;
using DType::Fp16, DType::Bf16, DType::Fp32;
using Value = RandomGraph::Value;

/// Compares `count` graphs, each of what `build` makes and some elementwise operators after it.
KernelComparison compareRandom(int count, const std::function<Value(RandomGraph&)>& build,
                               int longest_tail = 3) {
  KernelComparison comparison;
  for (int seed = 0; seed < count; ++seed) {
    CAPTURE(seed);
    RandomGraph random(seed);
    Value x = build(random);
    for (int64_t tail = random.between(0, longest_tail); tail > 0; --tail) {
      if (random.oneIn(8)) random.output(x);
      x = x.type == Int32 && random.oneIn(3) ? random.rescale(x) : random.elementwise(x);
    }
    random.output(x);
    comparison.compare(random.graph(), random.inputs(),
                       random.oneIn(4) ? random.pick({Mode::Precise, Mode::Bounds}) : Mode::Normal);
  }
  return comparison;
}

struct Types {
  DType input;
  DType weight;
  DType output;
  DType accumulator;
};

Types productTypes(RandomGraph& random) {
  if (random.oneIn(2))
    return random.oneIn(2) ? Types{Int8, Int8, Int32, Int32} : Types{Fp32, Fp32, Fp32, Fp32};
  return random.pick<Types>({{Int8, Int8, Int32, Int32},
                             {Int8, Int4, Int32, Int32},
                             {Int16, Int8, Int48, Int48},
                             {Fp16, Fp16, Fp16, Fp32},
                             {Fp16, Fp16, Fp16, Fp16},
                             {Bf16, Bf16, Bf16, Fp32}});
}

/// A window's attributes, and shapes that have yet to get their channels.
struct Geometry {
  Attributes attributes;
  Shape input;
  Shape output;
};

Geometry geometryOf(RandomGraph& random, Op op) {
  const bool is_pool = op == Op::AvgPool2d || op == Op::MaxPool2d;
  const int64_t batch = random.pick({1, 1, 2});
  Geometry g{{.local_bound = random.oneIn(2)}, {batch}, {batch}};
  while (g.input.size() < (op == Op::Conv3d ? 4 : 3)) {
    const int64_t kernel = random.between(1, op == Op::Conv3d ? 2 : 4);
    const int64_t stride = random.pick({1, 1, 2, 3});
    const int64_t dilation = is_pool ? 1 : random.pick({1, 1, 2, 3});
    const int64_t least_pad = op == Op::TransposeConv2d ? 1 - kernel : 0;
    const int64_t most_pad = is_pool ? kernel - 1 : random.pick({0, 1, 4});
    const int64_t before = random.between(least_pad, most_pad);
    const int64_t after = random.between(least_pad, most_pad);
    const int64_t steps = random.between(0, op == Op::Conv3d ? 3 : 8);
    int64_t input = steps * stride + (kernel - 1) * dilation + 1 - before - after;
    int64_t output = steps + 1;
    if (op == Op::TransposeConv2d) {
      input = steps / 2 + 1;
      output = (input - 1) * stride + before + after + kernel;
    }
    if (input < 1 || output < 1) continue;
    g.input.push_back(input);
    g.output.push_back(output);
    g.attributes.kernel.push_back(kernel);
    g.attributes.stride.push_back(stride);
    g.attributes.dilation.push_back(dilation);
    g.attributes.pad.insert(g.attributes.pad.end(), {before, after});
  }
  return g;
}

Value addConvolution(RandomGraph& random, Op op, Geometry g, const Types& types, int64_t depth,
                     int64_t channels) {
  Shape weights = g.attributes.kernel;
  weights.push_back(depth);
  weights.insert(op == Op::DepthwiseConv2d ? weights.end() : weights.begin(), channels);
  g.input.push_back(depth);
  g.output.push_back(op == Op::DepthwiseConv2d ? depth * channels : channels);
  g.attributes.acc_type = types.accumulator;
  return random.add(op,
                    {random.operand(types.input, g.input), random.operand(types.weight, weights),
                     random.operand(types.output, {random.oneIn(4) ? 1 : g.output.back()}),
                     random.zeroPoint(types.input), random.zeroPoint(types.weight)},
                    types.output, g.output, g.attributes);
}

Value randomConvolution(RandomGraph& random, Op op) {
  const Geometry geometry = geometryOf(random, op);
  const Types types = productTypes(random);
  const int64_t many = random.channels();
  if (op == Op::DepthwiseConv2d)
    return addConvolution(random, op, geometry, types, many, random.pick({1, 1, 1, 2, 3}));
  return addConvolution(random, op, geometry, types, random.between(1, many > 70 ? 4 : 20), many);
}

Value addMatmul(RandomGraph& random, const Value& a, const Value& b, DType type) {
  return random.add(Op::Matmul, {a, b, random.zeroPoint(a.type), random.zeroPoint(a.type)}, type,
                    {a.shape[0], a.shape[1], b.shape[2]});
}

/// A RESCALE to int8 with shifts that keep most results from saturating.
Value addRequantisation(RandomGraph& random, const Value& sums) {
  const Attributes attributes{
      .scale32 = true,
      .rounding_mode = random.pick({RoundingMode::SingleRound, RoundingMode::DoubleRound}),
      .per_channel = random.oneIn(2)};
  const int64_t count = attributes.per_channel ? sums.shape.back() : 1;
  const int64_t least_shift = random.pick({15, 31, 33, 38, 38, 52});
  std::vector<int64_t> multipliers(count);
  std::vector<int64_t> shifts(count);
  for (int64_t i = 0; i < count; ++i) {
    shifts[i] = random.between(least_shift, least_shift + 3);
    multipliers[i] = random.between(0, INT32_MAX >> std::max<int64_t>(38 - shifts[i], 0));
  }
  return random.add(Op::Rescale,
                    {sums, random.constant(ints(Int32, {count}, multipliers)),
                     random.constant(ints(Int8, {count}, shifts)), random.zeroPoint(Int32),
                     random.zeroPoint(Int8)},
                    Int8, sums.shape, attributes);
}

DType mixedFloat(RandomGraph& random) {
  const std::vector<DType> types = mixedFloats();
  return types[random.between(0, std::ssize(types) - 1)];
}

/// Values and scales as two operands. The scales differ enough for the order of a sum to matter.
std::vector<Value> valuesAndScales(RandomGraph& random, DType type, const Shape& shape) {
  Tensor scales = Tensor::zeros(DType::Fp8UE8M0, scaleShapeOf(shape));
  const bool has_extremes = random.oneIn(6);
  for (int64_t i = 0; i < scales.size(); ++i) {
    setBits(scales, i,
            has_extremes && random.oneIn(8) ? random.pick({0, 60, 190, 254, 255})
                                            : random.between(115, 139));
  }
  return {random.operand(type, shape),
          random.oneIn(2) ? random.input(scales) : random.constant(scales)};
}

Value randomBlockScaledProduct(RandomGraph& random, Op op) {
  const bool is_convolution = op == Op::Conv2dBlockScaled;
  const DType type = valueTypeOf(kBlockScaledTypes[random.between(0, is_convolution ? 4 : 5)]);
  const int64_t depth = kBlockSize * random.between(1, is_convolution ? 2 : 4);
  const int64_t channels = random.between(1, is_convolution ? 20 : 70);
  Geometry g = geometryOf(random, Op::Conv2d);
  Shape weights{channels, g.attributes.kernel[0], g.attributes.kernel[1], depth};
  if (!is_convolution) {
    g.input = g.output = {random.between(1, 3), random.between(1, 14)};
    weights = {random.pick<int64_t>({1, g.input[0]}), channels, depth};
  }
  g.input.push_back(depth);
  g.output.push_back(channels);
  std::vector<Value> operands = valuesAndScales(random, type, g.input);
  std::ranges::copy(valuesAndScales(random, type, weights), std::back_inserter(operands));
  if (is_convolution) {
    operands.insert(
        operands.end(),
        {random.operand(Fp32, {channels}), random.shapeOperand(g.attributes.pad),
         random.shapeOperand(g.attributes.stride), random.shapeOperand(g.attributes.dilation)});
  }
  return random.add(op, operands, Fp32, g.output, {.block_size = kBlockSize});
}

bool hasTunedKernels() { return availableKernelSets().size() > 1; }

TEST_SUITE("tuned kernels" * doctest::skip(!hasTunedKernels())) {
  TEST_CASE("convolutions") {
    for (const Op op : {Op::Conv2d, Op::DepthwiseConv2d, Op::Conv3d, Op::TransposeConv2d}) {
      compareRandom(op == Op::Conv3d ? 60 : 200, [&](RandomGraph& random) {
        return randomConvolution(random, op);
      }).checkUseOf({op}, 0.4);
    }
  }

  TEST_CASE("convolutions of mixed and block-scaled floats") {
    for (const Op op : {Op::Conv2d, Op::Conv3d, Op::TransposeConv2d}) {
      compareRandom(op == Op::Conv2d ? 30 : 12, [&](RandomGraph& random) {
        random.useDraft();
        Types types{mixedFloat(random), mixedFloat(random), Fp32, Fp32};
        const auto suits_fp16 = [](DType type) { return type != Fp32 && type != Bf16; };
        if (suits_fp16(types.input) && suits_fp16(types.weight) && random.oneIn(3))
          types.output = Fp16;
        const Geometry geometry = geometryOf(random, op);
        return addConvolution(random, op, geometry, types, kBlockSize, random.between(1, 20));
      }).checkUseOf({op}, 0.1);
    }
  }

  TEST_CASE("MATMUL_T, with batches that broadcast") {
    compareRandom(100, [](RandomGraph& random) {
      random.useDraft();
      Types types{mixedFloat(random), mixedFloat(random), Fp32};
      if (random.oneIn(5)) types = random.pick<Types>({{Int8, Int8, Int32}, {Int16, Int16, Int48}});
      const int64_t depth = kBlockSize * random.between(1, 3);
      const Value a =
          random.operand(types.input, {2, random.pick({1, 3, 3}), random.between(1, 7), depth});
      const Shape batch = random.pick<Shape>({{}, {1}, {2, 3}, {2, 3}, {3}});
      Shape shape = batch;
      shape.insert(shape.end(), {random.between(1, 40), depth});
      const Value b = random.operand(types.weight, shape);
      return random.add(Op::MatmulT, {a, b, random.zeroPoint(a.type), random.zeroPoint(b.type)},
                        types.output,
                        {2, std::max(a.shape[1], batch.empty() ? 1 : batch.back()), a.shape[2],
                         shape[batch.size()]});
    }).checkUseOf({Op::MatmulT}, 0.3);
  }

  TEST_CASE("products with separate scales, which sum each block on its own") {
    for (const Op op : {Op::MatmulTBlockScaled, Op::Conv2dBlockScaled}) {
      compareRandom(op == Op::Conv2dBlockScaled ? 25 : 60, [&](RandomGraph& random) {
        random.useDraft();
        return randomBlockScaledProduct(random, op);
      }).checkUseOf({op}, 0.3);
    }
  }

  TEST_CASE("3x3 convolutions that are wide enough for Winograd's method") {
    compareRandom(40, [](RandomGraph& random) {
      const int64_t batch = random.between(1, 2);
      const int64_t height = random.between(6, 9);
      const int64_t length = random.between(6, 15);
      const int64_t pad = random.between(0, 2);
      const Geometry geometry{
          {.kernel = {3, 3}, .stride = {1, 1}, .pad = {pad, 0, 1, pad}, .dilation = {1, 1}},
          {batch, height + 2 - pad, length + 1 - pad},
          {batch, height, length}};
      return addConvolution(random, Op::Conv2d, geometry, {Int8, Int8, Int32, Int32},
                            random.between(32, 50), 31 + random.channels());
    }).checkUseOf({Op::Conv2d});
  }

  TEST_CASE("the largest sums that Winograd's method may take, and the next") {
    // 4 * 9 * 255 * 255 * 917 is the last such number below 2^31.
    for (const int64_t depth : {917, 918}) {
      RandomGraph graph(0);
      const Value lowest = graph.constant(ints(Int8, {1}, {-128}));
      graph.output(graph.add(
          Op::Conv2d,
          {graph.input(filled(Int8, {1, 8, 8, depth}, 127)),
           graph.input(filled(Int8, {32, 3, 3, depth}, 127)), graph.constant(ints(Int32, {1}, {7})),
           lowest, lowest},
          Int32, {1, 6, 6, 32},
          {.stride = {1, 1}, .pad = {0, 0, 0, 0}, .dilation = {1, 1}, .acc_type = Int32}));
      KernelComparison comparison;
      comparison.compare(graph.graph(), graph.inputs());
      comparison.checkUseOf({Op::Conv2d});
    }
  }

  TEST_CASE("sums that are requantised as they are stored") {
    compareRandom(
        300,
        [](RandomGraph& random) {
          const Op op = random.pick({Op::Conv2d, Op::DepthwiseConv2d, Op::TransposeConv2d});
          const int64_t many = random.channels();
          const Value sums = addConvolution(
              random, op, geometryOf(random, op), {Int8, Int8, Int32, Int32},
              op == Op::DepthwiseConv2d ? many : 5, op == Op::DepthwiseConv2d ? 1 : many);
          return addRequantisation(random, sums);
        },
        0)
        .checkUseOf({Op::Conv2d, Op::DepthwiseConv2d, Op::Rescale}, 0.4);
  }

  TEST_CASE("depthwise windows of many lines, on long lines") {
    compareRandom(
        40,
        [](RandomGraph& random) {
          const int64_t side = random.between(3, 9);
          const int64_t stride = random.pick({1, 2, 11});
          const int64_t dilation = random.pick({1, 1, 2, 13});
          const int64_t reach = (side - 1) * dilation;
          const int64_t length = random.between(1, 150 / stride);
          const Geometry geometry{{.kernel = {side, side},
                                   .stride = {1, stride},
                                   .pad = {side / 2, (side - 1) / 2, reach / 2, reach - reach / 2},
                                   .dilation = {1, dilation}},
                                  {1, 2, (length - 1) * stride + 1},
                                  {1, 2, length}};
          return addConvolution(random, Op::DepthwiseConv2d, geometry, {Int8, Int8, Int32, Int32},
                                random.pick({3, 16, 48}), 1);
        },
        1)
        .checkUseOf({Op::DepthwiseConv2d}, 0.4);
  }

  TEST_CASE("convolutions with an fp16 accumulator") {
    for (const Op op : {Op::Conv2d, Op::DepthwiseConv2d, Op::TransposeConv2d}) {
      compareRandom(60, [&](RandomGraph& random) {
        const DType type = random.pick({Fp16, Fp16, DType::Fp8E4M3, DType::Fp8E5M2});
        return addConvolution(random, op, geometryOf(random, op), {type, type, Fp16, Fp16},
                              random.between(1, 20), random.between(1, 5));
      }).checkUseOf({op}, 0.2);
    }
  }

  TEST_CASE("bf16 products of a few rows") {
    compareRandom(100, [](RandomGraph& random) {
      const int64_t rows = random.between(1, 5);
      const int64_t depth = random.between(1, 40);
      if (random.oneIn(2))
        return addMatmul(random, random.operand(Bf16, {2, rows, depth}),
                         random.operand(Bf16, {2, depth, random.channels()}), Fp32);
      const Geometry geometry{
          {.kernel = {1, 3}, .stride = {1, 1}, .pad = {0, 0, 1, 1}, .dilation = {1, 1}},
          {1, 1, rows},
          {1, 1, rows}};
      return addConvolution(random, Op::Conv2d, geometry, {Bf16, Bf16, Bf16, Fp32}, depth,
                            random.channels());
    }).checkUseOf({Op::Conv2d, Op::Matmul}, 0.4);
  }

  TEST_CASE("POW") {
    compareRandom(150, [](RandomGraph& random) {
      const DType type = random.pick({Fp32, Fp16, Bf16});
      const Shape shape = random.shape();
      const auto operand = [&](double low, double high) {
        Value any = random.operand(type, shape);
        if (random.oneIn(6)) return any;
        return random.add(Op::Clamp, {any}, type, shape,
                          {.nan_mode = NanMode::Ignore, .min_val = low, .max_val = high});
      };
      const Value base = operand(random.pick({0.0, 0.125, 0.125}), 1024);
      return random.add(Op::Pow, {base, operand(random.pick({-64.0, 0.5}), 64)}, type, shape);
    }).checkUseOf({Op::Pow});
  }

  TEST_CASE("RESIZE") {
    compareRandom(200, [](RandomGraph& random) {
      const DType type = random.pick({Int8, Int16, Fp32, Fp16, Bf16});
      const Value x = random.operand(type, {random.between(1, 2), random.between(2, 5),
                                            random.between(2, 5), random.channels()});
      Shape shape = x.shape;
      Shape scale;
      Shape offset;
      Shape border;
      for (const size_t axis : {1U, 2U}) {
        const int64_t numerator = random.pick({1, 2, 3, 7, 2048});
        const int64_t denominator = random.between(ceilDivide(numerator, 3), 2 * numerator);
        offset.push_back(random.between(-numerator, 0));
        const int64_t span = (x.shape[axis] - 1) * numerator - offset.back();
        shape[axis] = (span + numerator - 1) / denominator + 1;
        border.push_back((shape[axis] - 1) * denominator - span);
        scale.insert(scale.end(), {numerator, denominator});
      }
      const ResizeMode mode = random.pick({ResizeMode::Nearest, ResizeMode::Bilinear});
      const DType wide = type == Int8 ? Int32 : Int48;
      return random.add(
          Op::Resize,
          {x, random.shapeOperand(scale), random.shapeOperand(offset), random.shapeOperand(border)},
          isFloat(type) || mode == ResizeMode::Nearest ? type : wide, shape, {.mode = mode});
    }).checkUseOf({Op::Resize}, 0.9);
  }

  TEST_CASE("MATMUL") {
    compareRandom(200, [](RandomGraph& random) {
      const auto [type, result] = random.pick<std::pair<DType, DType>>(
          {{Int8, Int32}, {Int8, Int32}, {Int16, Int48}, {Fp32, Fp32}, {Fp16, Fp32}, {Bf16, Fp32}});
      const int64_t batch = random.between(1, 3);
      const int64_t depth = random.between(1, 70);
      const Value a = random.operand(type, {batch, random.between(1, 20), depth});
      return addMatmul(random, a, random.operand(type, {batch, depth, random.channels()}), result);
    }).checkUseOf({Op::Matmul});
  }

  TEST_CASE("pools") {
    compareRandom(300, [](RandomGraph& random) {
      const Op op = random.pick({Op::AvgPool2d, Op::MaxPool2d});
      const DType type = random.pick({Int8, Int8, Int16, Fp32, Fp16, Bf16});
      Geometry g = geometryOf(random, op);
      g.input.push_back(random.channels());
      g.output.push_back(g.input.back());
      g.attributes.acc_type = isFloat(type) ? Fp32 : Int32;
      if (type == Fp16 && random.oneIn(2)) g.attributes.acc_type = Fp16;
      std::vector<Value> operands{random.operand(type, g.input)};
      if (op == Op::AvgPool2d)
        operands.insert(operands.end(), {random.zeroPoint(type), random.zeroPoint(type)});
      return random.add(op, operands, type, g.output, g.attributes);
    }).checkUseOf({Op::AvgPool2d, Op::MaxPool2d});
  }

  TEST_CASE("reductions") {
    static constexpr std::initializer_list<Op> kOps{Op::ReduceAll,     Op::ReduceAny,
                                                    Op::ReduceMax,     Op::ReduceMin,
                                                    Op::ReduceProduct, Op::ReduceSum};
    compareRandom(400, [](RandomGraph& random) {
      const Op op = random.pick(kOps);
      DType type = random.pick({Fp32, Fp32, Fp32, Fp16, Bf16});
      if (op != Op::ReduceProduct && random.oneIn(2))
        type = op == Op::ReduceSum ? Int32 : random.pick({Int8, Int16, Int32});
      if (op == Op::ReduceAll || op == Op::ReduceAny) type = Bool;
      const Value x =
          random.operand(type, {random.between(1, 70), random.between(1, 3), random.channels()});
      const int64_t axis = random.between(0, 2);
      Shape shape = x.shape;
      shape[axis] = 1;
      return random.add(op, {x}, type, shape, {.axis = axis});
    }).checkUseOf(kOps, 0.4);
  }

  TEST_CASE("TRANSPOSE") {
    compareRandom(
        200,
        [](RandomGraph& random) {
          const Value x = random.operand(random.pick({Int8, Int16, Fp32}),
                                         {random.between(1, 3), random.between(1, 80),
                                          random.between(1, 2), random.channels()});
          std::vector<int64_t> perms{0, 1, 2, 3};
          for (int64_t turns = random.between(1, 23); turns > 0; --turns)
            std::ranges::next_permutation(perms);
          Shape shape;
          for (const int64_t axis : perms) shape.push_back(x.shape[axis]);
          return random.add(Op::Transpose, {x}, x.type, shape, {.perms = perms});
        },
        0)
        .checkUseOf({Op::Transpose}, 0.3);
  }

  TEST_CASE("RESCALE") {
    compareRandom(
        1000,
        [](RandomGraph& random) {
          return random.rescale(
              random.operand(random.pick({Int8, Int16, Int32, Int32, Int48}), random.shape()));
        },
        0)
        .checkUseOf({Op::Rescale}, 0.9);
  }

  TEST_CASE("chains of elementwise operators") {
    const KernelComparison comparison = compareRandom(
        2000,
        [](RandomGraph& random) {
          return random.elementwise(random.operand(
              random.pick({Int8, Int8, Int16, Int32, Fp32, Fp32, Fp16, Bf16}), random.shape()));
        },
        6);
    comparison.checkUseOf({Op::Abs,
                           Op::Add,
                           Op::ArithmeticRightShift,
                           Op::BitwiseAnd,
                           Op::BitwiseNot,
                           Op::BitwiseOr,
                           Op::BitwiseXor,
                           Op::Cast,
                           Op::Ceil,
                           Op::Clamp,
                           Op::Cos,
                           Op::Equal,
                           Op::Erf,
                           Op::Exp,
                           Op::Floor,
                           Op::Greater,
                           Op::GreaterEqual,
                           Op::Log,
                           Op::LogicalAnd,
                           Op::LogicalLeftShift,
                           Op::LogicalNot,
                           Op::LogicalOr,
                           Op::LogicalRightShift,
                           Op::LogicalXor,
                           Op::Maximum,
                           Op::Minimum,
                           Op::Mul,
                           Op::Negate,
                           Op::Reciprocal,
                           Op::Rescale,
                           Op::Rsqrt,
                           Op::Select,
                           Op::Sigmoid,
                           Op::Sin,
                           Op::Sub,
                           Op::Table,
                           Op::Tanh});
    CHECK(comparison.longestFusion() >= 7);
  }

  TEST_CASE("functions of every 16-bit float") {
    for (const DType type : {Fp16, Bf16}) {
      Tensor all = Tensor::zeros(type, {1 << 16});
      for (int64_t bits = 0; bits < all.size(); ++bits) setBits(all, bits, bits);
      for (const Op op : {Op::Cos, Op::Erf, Op::Exp, Op::Log, Op::Reciprocal, Op::Rsqrt,
                          Op::Sigmoid, Op::Sin, Op::Tanh}) {
        RandomGraph graph(0);
        graph.output(graph.add(op, {graph.input(all)}, type, all.shape()));
        KernelComparison comparison;
        comparison.compare(graph.graph(), graph.inputs());
        comparison.checkUseOf({op});
      }
    }
  }

  TEST_CASE("functions of fp32 numbers of every size") {
    Tensor spread = Tensor::zeros(Fp32, {1 << 16});
    for (int64_t i = 0; i < spread.size(); ++i) setBits(spread, i, i * 65521);
    for (const Op op : {Op::Cos, Op::Erf, Op::Exp, Op::Log, Op::Sigmoid, Op::Sin, Op::Tanh}) {
      for (const Mode mode : {Mode::Normal, Mode::Precise}) {
        RandomGraph graph(0);
        graph.output(graph.add(op, {graph.input(spread)}, Fp32, spread.shape()));
        KernelComparison comparison;
        comparison.compare(graph.graph(), graph.inputs(), mode);
        comparison.checkUseOf({op});
      }
    }
  }

  TEST_CASE("work that is split into chunks and among threads") {
    const auto square = [](int64_t side) {
      return Geometry{{.kernel = {3, 3}, .stride = {1, 1}, .pad = {1, 1, 1, 1}, .dilation = {1, 1}},
                      {1, side, side},
                      {1, side, side}};
    };
    const KernelComparison comparison = compareRandom(24, [&](RandomGraph& random) {
      const Types types =
          random.oneIn(2) ? Types{Int8, Int8, Int32, Int32} : Types{Fp32, Fp32, Fp32, Fp32};
      switch (random.between(0, 3)) {
        case 0: return addConvolution(random, Op::Conv2d, square(5), types, 400, 150);
        case 1: return addConvolution(random, Op::Conv2d, square(50), types, 13, 40);
        case 2: return addConvolution(random, Op::DepthwiseConv2d, square(22), types, 270, 1);
        default:
          return addMatmul(random, random.operand(types.input, {5, 70, 150}),
                           random.operand(types.input, {5, 150, 200}), types.output);
      }
    });
    comparison.checkUseOf({Op::Conv2d, Op::DepthwiseConv2d, Op::Matmul}, 0);
  }

  TEST_CASE("the first sum that overflows is found") {
    // 255 * 255 * 33025 is the last such sum below 2^31.
    for (const int64_t terms : {33025, 33026}) {
      const Tensor a = filled(Int8, {1, 1, terms}, 127);
      const Tensor b = filled(Int8, {1, terms, 1}, 127);
      RandomGraph graph(0);
      const Value lowest = graph.constant(ints(Int8, {1}, {-128}));
      graph.output(graph.add(Op::Matmul, {graph.input(a), graph.input(b), lowest, lowest}, Int32,
                             {1, 1, 1}));
      CHECK(KernelComparison().compare(graph.graph(), graph.inputs()) ==
            (terms == 33025 ? GraphStatus::Valid : GraphStatus::Unpredictable));
    }
    // The whole sum would fit.
    RandomGraph graph(0);
    graph.output(
        graph.add(Op::ReduceSum, {graph.input(ints(Int32, {3}, {INT32_MAX, 1, -5}))}, Int32, {1}));
    CHECK(KernelComparison().compare(graph.graph(), graph.inputs()) == GraphStatus::Unpredictable);
  }

  TEST_CASE("padding, strides and dilations near 2^31 take no memory") {
    constexpr int64_t kHuge = INT32_MAX / 2;
    for (const Op op : {Op::Conv2d, Op::DepthwiseConv2d}) {
      compareRandom(10, [&](RandomGraph& random) {
        const Attributes window{.kernel = {2, 1},
                                .stride = {kHuge, kHuge},
                                .pad = {kHuge, kHuge, 0, kHuge},
                                .dilation = {kHuge, kHuge}};
        return addConvolution(random, op, {window, {1, 1, 1}, {1, 2, 2}}, productTypes(random), 3,
                              2);
      });
    }
  }
}

}  // namespace
}  // namespace assay::test

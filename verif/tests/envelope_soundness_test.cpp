// Whatever legal operands a device has, and however it rounds, its result lies in the envelope.
#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "bounds/accuracy_rule.h"
#include "bounds/envelope_evaluator.h"
#include "bounds/judgement.h"
#include "bounds/sampler.h"
#include "bounds/tolerance.h"
#include "core/arithmetic.h"
#include "core/elements.h"
#include "ops/op_def.h"
#include "ops/type_names.h"
#include "tests/support/random_graph.h"
#include "tests/support/test_support.h"

namespace assay::test {
namespace {

using namespace type_names;

/// An operand with `fixed` set is a parameter; the others are drawn.
struct Slot {
  DType type;
  Shape shape;
  Tensor fixed;
};

struct Case {
  Op op;
  std::vector<Slot> operands;
  Slot result;
  Attributes attributes;
};

Slot fixed(const Tensor& value) { return {value.type(), value.shape(), value}; }
Slot single(DType type, double value) { return fixed(filled(type, {1}, value)); }
Slot shapeOf(const std::vector<int64_t>& v) {
  return fixed(ints(DType::Shape, {std::ssize(v)}, v));
}

void addMovementCases(std::vector<Case>& cases, DType t) {
  const Slot x{t, {2, 6}};
  const Slot image{t, {1, 3, 3, 2}};
  const Slot indices = fixed(ints(Int32, {1, 2}, {2, 0}));
  const Attributes pool{.kernel = {2, 2},
                        .stride = {1, 1},
                        .pad = {1, 0, 1, 0},
                        .acc_type = isFloat(t) ? Fp32 : Int32};
  const Slot zp = single(t, isFloat(t) ? 0 : 3);
  cases.insert(cases.end(),
               {
                   {Op::Identity, {x}, x},
                   {Op::Concat, {x, x}, {t, {4, 6}}},
                   {Op::Pad, {x, shapeOf({0, 1, 0, 0}), {t, {1}}}, {t, {3, 6}}},
                   {Op::Reshape, {x, shapeOf({12})}, {t, {12}}},
                   {Op::Reverse, {x}, x},
                   {Op::Slice, {x, shapeOf({0, 1}), shapeOf({2, 4})}, {t, {2, 4}}},
                   {Op::Tile, {x, shapeOf({2, 1})}, {t, {4, 6}}},
                   {Op::Transpose, {x}, {t, {6, 2}}, {.perms = {1, 0}}},
                   {Op::Gather, {{t, {1, 3, 2}}, indices}, {t, {1, 2, 2}}},
                   {Op::Scatter, {{t, {1, 3, 2}}, indices, {t, {1, 2, 2}}}, {t, {1, 3, 2}}},
                   {Op::Select, {{Bool, {2, 6}}, x, x}, x},
                   {Op::Clamp, {x}, x, {.min_val = 0, .max_val = 2}},
                   {Op::Negate, {x, zp, zp}, x},
                   {Op::MaxPool2d, {image}, image, pool},
                   {Op::AvgPool2d, {image, zp, zp}, image, pool},
                   {Op::ReduceMax, {x}, {t, {1, 6}}},
                   {Op::ReduceMin, {x}, {t, {1, 6}}, {.nan_mode = NanMode::Ignore}},
                   {Op::Argmax, {x}, {Int32, {2}}, {.axis = 1}},
                   {Op::Resize,
                    {image, shapeOf({2, 1, 2, 1}), shapeOf({0, 0}), shapeOf({0, 0})},
                    {isFloat(t) ? t : Int32, {1, 5, 5, 2}},
                    {.mode = ResizeMode::Bilinear}},
               });
}

void addProductCases(std::vector<Case>& cases, DType t, DType accumulator) {
  const DType out = isFloat(t) ? t : accumulator;
  const Slot zp = single(t, isFloat(t) ? 0 : -5);
  const Slot image{t, {1, 3, 3, 2}};
  const Slot bias{out, {2}};
  const Attributes flat{.stride = {1, 1},
                        .pad = {1, 0, 1, 0},
                        .dilation = {1, 1},
                        .acc_type = accumulator,
                        .local_bound = true};
  Attributes global = flat;
  global.local_bound = false;
  const Attributes deep{.stride = {1, 1, 1},
                        .pad = {0, 0, 0, 0, 0, 0},
                        .dilation = {1, 1, 1},
                        .acc_type = accumulator};
  cases.insert(
      cases.end(),
      {
          {Op::Conv2d, {image, {t, {2, 2, 2, 2}}, bias, zp, zp}, {out, image.shape}, global},
          {Op::DepthwiseConv2d, {image, {t, {2, 2, 2, 1}}, bias, zp, zp}, {out, image.shape}, flat},
          {Op::TransposeConv2d,
           {image, {t, {2, 2, 2, 2}}, bias, zp, zp},
           {out, {1, 5, 5, 2}},
           flat},
          {Op::Conv3d,
           {{t, {1, 2, 2, 2, 1}}, {t, {2, 2, 1, 1, 1}}, bias, zp, zp},
           {out, {1, 1, 2, 2, 2}},
           deep},
          {Op::Matmul, {{t, {1, 3, 3}}, {t, {1, 3, 2}}, zp, zp}, {accumulator, {1, 3, 2}}},
      });
}

void addArithmeticCases(std::vector<Case>& cases, DType t) {
  const Slot x{t, {2, 6}};
  const Slot row{t, {1, 6}};
  for (const Op op : {Op::Add, Op::Sub, Op::Maximum, Op::Minimum})
    cases.push_back({op, {x, row}, x});
  for (const Op op : {Op::Equal, Op::Greater, Op::GreaterEqual}) {
    cases.push_back({op, {x, row}, {Bool, x.shape}});
  }
  cases.insert(cases.end(), {{Op::Mul, {x, row, single(Int8, 0)}, x},
                             {Op::Abs, {x}, x},
                             {Op::ReduceSum, {x}, {t, {2, 1}}, {.axis = 1}}});
}

void addFloatCases(std::vector<Case>& cases, DType t) {
  const Slot x{t, {2, 6}};
  for (const Op op : {Op::Ceil, Op::Floor, Op::Cos, Op::Sin, Op::Exp, Op::Log, Op::Reciprocal,
                      Op::Rsqrt, Op::Erf, Op::Sigmoid, Op::Tanh}) {
    cases.push_back({op, {x}, x});
  }
  cases.insert(cases.end(), {{Op::Pow, {{t, {1}}, {t, {2}}}, {t, {2}}},
                             {Op::ReduceProduct, {x}, {t, {1, 6}}},
                             {Op::Cast, {x}, {Int8, x.shape}},
                             {Op::Cast, {x}, {Fp8E4M3, x.shape}},
                             {Op::Cast, {{Int32, x.shape}}, x}});
  addMovementCases(cases, t);
  addArithmeticCases(cases, t);
  addProductCases(cases, t, t == Fp16 ? Fp16 : Fp32);
}

void addIntegerCases(std::vector<Case>& cases) {
  const Slot x{Int32, {2, 6}};
  const Slot bytes{Int8, x.shape};
  const Slot flags{Bool, x.shape};
  for (const Op op : {Op::BitwiseAnd, Op::BitwiseOr, Op::BitwiseXor})
    cases.push_back({op, {x, x}, x});
  for (const Op op :
       {Op::ArithmeticRightShift, Op::LogicalLeftShift, Op::LogicalRightShift, Op::Intdiv}) {
    cases.push_back({op, {x, fixed(filled(Int32, x.shape, 2))}, x});
  }
  for (const Op op : {Op::LogicalAnd, Op::LogicalOr, Op::LogicalXor})
    cases.push_back({op, {flags, flags}, flags});
  std::vector<int64_t> table(256);
  for (int64_t i = 0; i < 256; ++i) table[i] = i * 73 % 256 - 128;
  const auto rescale = [&](RoundingMode mode, bool is_unsigned) {
    return Case{Op::Rescale,
                {bytes, single(Int32, 1 << 30), single(Int8, 31), single(Int8, 1), single(Int8, 2)},
                bytes,
                {.scale32 = true, .rounding_mode = mode, .input_unsigned = is_unsigned}};
  };
  cases.insert(cases.end(), {{Op::BitwiseNot, {x}, x},
                             {Op::Clz, {x}, x},
                             {Op::LogicalNot, {flags}, flags},
                             {Op::ReduceAll, {flags}, {Bool, {1, 6}}},
                             {Op::ReduceAny, {flags}, {Bool, {1, 6}}},
                             {Op::Table, {bytes, fixed(ints(Int8, {256}, table))}, bytes},
                             {Op::Cast, {x}, bytes},
                             {Op::Cast, {bytes}, flags},
                             rescale(RoundingMode::InexactRound, false),
                             rescale(RoundingMode::SingleRound, true)});
  addMovementCases(cases, Int8);
  addArithmeticCases(cases, Int32);
  addProductCases(cases, Int8, Int32);
}

void addDraftCases(std::vector<Case>& cases) {
  for (const DType t : {Int8, Fp16}) {
    const DType wide = isFloat(t) ? Fp32 : Int32;
    const Slot image{t, {1, 3, 3, 2}};
    const Slot zp = single(t, isFloat(t) ? 0 : 3);
    const Slot kernel = shapeOf({2, 2});
    const Slot stride = shapeOf({1, 1});
    const Slot pad = shapeOf({1, 0, 1, 0});
    const Slot indices = fixed(ints(Int64, {1, 2}, {1, 0}));
    cases.insert(
        cases.end(),
        {{Op::Argmin, {{t, {2, 6}}}, {Int64, {2}}, {.axis = 1}},
         {Op::MaxPool2dAdaptive, {image, kernel, stride, pad}, image},
         {Op::AvgPool2dAdaptive, {image, zp, zp, kernel, stride, pad}, image, {.acc_type = wide}},
         {Op::RowGather, {{t, {1, 3, 2}}, indices, single(Int32, 2)}, {t, {1, 4, 2}}},
         {Op::Matmul, {{t, {2, 2, 3}}, {t, {3, 2}}, zp, zp}, {wide, {2, 2, 2}}},
         {Op::MatmulT, {{t, {2, 3}}, {t, {2, 2, 3}}, zp, zp}, {wide, {2, 2, 2}}}});
  }
  const Slot x{Bf16, {2, 6}};
  cases.insert(
      cases.end(),
      {{Op::Add, {x, x}, x},
       {Op::MatmulT, {x, {Fp16, {2, 6}}, single(Bf16, 0), single(Fp16, 0)}, {Bf16, {2, 2}}}});
  addArithmeticCases(cases, Int64);
}

std::vector<Case> allCases(Edition edition) {
  std::vector<Case> cases;
  if (edition != Edition::Tosa10) {
    addDraftCases(cases);
    return cases;
  }
  for (const DType type : {Fp32, Fp16, Bf16}) addFloatCases(cases, type);
  addIntegerCases(cases);
  const Slot plane{Fp32, {2, 2, 2}};
  cases.insert(cases.end(), {{Op::Fft2d, {plane, plane}, plane},
                             {Op::Rfft2d, {plane}, plane},
                             {Op::Cast, {{Fp32, {12}}}, {Fp16, {12}}},
                             {Op::Cast, {{Fp8E4M3, {12}}}, {Fp32, {12}}}});
  return cases;
}

/// Draws envelopes, and plays a device that uses all the freedom that the specification leaves.
class Adversary {
 public:
  explicit Adversary(uint64_t seed)
      : random_(seed), flushes_(random_.oneIn(2)), is_wild_(random_.oneIn(3)) {}

  /// An envelope, and the device's operand within it.
  std::pair<Envelope, Tensor> operand(const Slot& slot) {
    if (slot.fixed) return {{slot.fixed}, slot.fixed};
    Tensor actual = Tensor::zeros(slot.type, slot.shape);
    Envelope envelope = copyWithIntervals({actual.clone()});
    const bool is_exact = random_.oneIn(4);
    for (int64_t i = 0; i < actual.size(); ++i) {
      std::array<double, 3> three{};
      const double first = number(slot.type);
      for (double& value : three) value = is_exact ? first : near(slot.type, first);
      set(envelope.value, i, three[0]);
      set(actual, i, three[1]);
      mutableReals(envelope.lower)[i] = std::ranges::min(three);
      mutableReals(envelope.upper)[i] = std::ranges::max(three);
      if (is_wild_ && random_.oneIn(20)) {
        envelope.setUnconstrained(i);
        set(actual, i, number(slot.type));
      }
      if (flushes_ && std::abs(realAt(actual, i)) < IntervalTest(slot.type).flushLimit()) {
        setReal(actual, i, std::copysign(0.0, realAt(actual, i)));
      }
    }
    if (is_exact) envelope.lower = envelope.upper = {};
    return {envelope, actual};
  }

  /// Moves each element of the model's result to one end of what the rule allows.
  Tensor result(const Accuracy& accuracy, const Tensor& operand, const Tensor& own,
                const Tensor& precise, const Tensor& bounds) {
    const AccuracyRule rule(accuracy, own.type());
    const IntervalTest test(own.type());
    Tensor moved = own.clone();
    for (int64_t i = 0; i < own.size(); ++i) {
      // The functions with this rule have a table of special values.
      const double x = accuracy.kind == Accuracy::Kind::AbsError ? realAt(operand, i) : 1;
      if (x == 0 || std::isinf(x)) continue;
      Interval legal{};
      if (!rule.allowed(realAt(precise, i), realAt(bounds, i), legal)) {
        set(moved, i, number(own.type()));
        continue;
      }
      const double end = random_.oneIn(2) ? legal.lower : legal.upper;
      for (const double share : {1.0, 0.9, 0.5, 0.0}) {
        set(moved, i, share == 1 ? end : share * end + (1 - share) * realAt(precise, i));
        if (test.accepts(legal, realAt(moved, i))) break;
        setBits(moved, i, bitsAt(own, i));
      }
    }
    return moved;
  }

 private:
  static void set(Tensor& tensor, int64_t index, double value) {
    if (isFloat(tensor.type())) return setReal(tensor, index, value);
    setInteger(tensor, index, static_cast<int64_t>(value));
  }

  double between(int64_t low, int64_t high) {
    return static_cast<double>(random_.between(low, high));
  }

  double number(DType type) {
    if (type == Bool) return between(0, 1);
    if (!isFloat(type))
      return random_.oneIn(2) ? between(-3, 3) : between(-120, 120) * (type == Int8 ? 1 : 2);
    const FloatFormat format = formatOf(type);
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    if (is_wild_ && random_.oneIn(10)) {
      return roundTo(type, random_.pick({kInfinity, -kInfinity, std::nan(""), format.normal_max}));
    }
    if (random_.oneIn(8)) return roundTo(type, between(-4, 4) / 4 * format.normal_min);
    return roundTo(type, random_.oneIn(4) ? between(-2, 4) : between(-3000, 4000) / 1000);
  }

  double near(DType type, double value) {
    if (type == Bool) return random_.oneIn(4) ? 1 - value : value;
    if (!isFloat(type)) return value + between(-2, 2);
    if (std::abs(value) > 100) return value;
    const double step = random_.pick({0.0, 0.5, 0.01, 1e-5, ulpAt(formatOf(type), value)});
    return roundTo(type, value + between(-2, 2) * step);
  }

  RandomGraph random_;
  bool flushes_;
  bool is_wild_;
};

/// Returns how many elements were decided.
int64_t runTrial(const Case& test, uint64_t seed, EnvelopeEvaluator& evaluator) {
  const Node node{.op = test.op, .attributes = test.attributes};
  const std::vector<TensorDecl> outputs(findOperator(test.op)->outputs.size(),
                                        {"result", test.result.type, test.result.shape});
  Adversary adversary(seed);
  std::vector<Envelope> envelopes;
  std::vector<Tensor> actuals;
  for (const Slot& slot : test.operands) {
    auto [envelope, actual] = adversary.operand(slot);
    envelopes.push_back(envelope);
    actuals.push_back(actual);
  }

  NodeEvaluator& model = evaluator.kernels();
  const NodeResult own = model.evaluate(node, actuals, outputs);
  REQUIRE_MESSAGE(own.status != GraphStatus::Error, describe(own.diagnostics));
  const std::vector<Envelope> legal = evaluator.evaluate({node, outputs}, envelopes);
  if (own.status != GraphStatus::Valid) return 0;
  const NodeResult precise = model.evaluate(node, actuals, outputs, Mode::Precise);
  const NodeResult bounds = model.evaluate(node, actuals, outputs, Mode::Bounds);

  int64_t decided = 0;
  for (size_t k = 0; k < outputs.size(); ++k) {
    const DeviceTensor device{adversary.result(model.accuracy(node, actuals, outputs), actuals[0],
                                               own.outputs[k], precise.outputs[k],
                                               bounds.outputs[k])};
    for (const int64_t index : wrongElements(legal[k], device, 1)) {
      const Interval interval = legal[k].intervalAt(index);
      FAIL_CHECK("seed " << seed << ", element " << index << ": " << realAt(device.values, index)
                         << " is outside " << interval.lower << " to " << interval.upper);
    }
    decided += device.values.size() - judge(legal[k], device).undecided;
  }
  return decided;
}

void runTrials(Edition edition) {
  constexpr uint64_t kTrials = 100;
  EnvelopeEvaluator evaluator({.threads = 1}, edition);
  for (const Case& test : allCases(edition)) {
    INFO(nameOf(test.op), " from ", nameOf(test.operands[0].type), " to ",
         nameOf(test.result.type));
    int64_t decided = 0;
    for (uint64_t seed = 0; seed < kTrials; ++seed) decided += runTrial(test, seed, evaluator);
    // These once found POW's error beside 0 and 1, and bounds that depend on an open element.
    for (const uint64_t seed : {268, 574, 631, 645, 1978}) runTrial(test, seed, evaluator);
    // An envelope that is open everywhere would be sound too.
    const int64_t elements = Tensor::zeros(Int8, test.result.shape).size() * kTrials;
    CHECK(decided > elements / 4);
  }
}

TEST_CASE("no legal result of any operator lies outside its envelope") {
  for (const Edition edition : kEditions) runTrials(edition);
}

TEST_CASE("the trials of every operator that rounds make errors, and only legal ones") {
  for (const Edition edition : kEditions) {
    EnvelopeEvaluator evaluator({.threads = 1}, edition);
    Sampler sampler(evaluator, 8);
    RandomGraph random(1);
    for (const Case& test : allCases(edition)) {
      INFO(nameOf(test.op), " to ", nameOf(test.result.type));
      const Node node{.op = test.op, .attributes = test.attributes};
      const std::vector<TensorDecl> outputs(findOperator(test.op)->outputs.size(),
                                            {"result", test.result.type, test.result.shape});
      if (!isFloat(test.result.type) || !isFloat(test.operands[0].type)) continue;
      std::vector<Envelope> envelopes;
      std::vector<SampledOperand> operands;
      for (const Slot& slot : test.operands) {
        Tensor value = slot.fixed ? slot.fixed : Tensor::zeros(slot.type, slot.shape);
        for (int64_t i = 0; !slot.fixed && i < value.size(); ++i) {
          setReal(value, i, static_cast<double>(random.between(500, 3000)) / 1000);
        }
        envelopes.push_back({value});
        operands.push_back({value});
      }
      const Envelope legal = evaluator.evaluate({node, outputs}, envelopes)[0];
      if (legal.isExact()) continue;
      const std::vector<Tensor> results(outputs.size(), legal.value);
      const Samples samples = sampler.evaluate({{node, outputs}, results}, operands)[0];
      // A trial's result is not rounded to its type.
      const Envelope unrounded = widen(legal, {.ulp = 0.5});
      for (const Tensor& trial : samples.trials) CHECK(judge(unrounded, {trial}).wrong == 0);
      const bool is_representable = identical(samples.precise, copyAsReals(legal.value));
      CHECK((is_representable || !identical(samples.trials[0], samples.precise)));
    }
  }
}

TEST_CASE("an interval is not carried through INT64 values that a double would round") {
  EnvelopeEvaluator evaluator({.threads = 1}, Edition::Tosa11);
  Envelope index = copyWithIntervals({ints(Int64, {1}, {0})});
  mutableReals(index.upper)[0] = 1;
  const std::vector<TensorDecl> outputs{{"sum", Int64, {1}}};
  const auto sum_with = [&](int64_t offset) {
    const std::vector<Envelope> operands{index, {ints(Int64, {1}, {offset})}};
    return evaluator.evaluate({{.op = Op::Add}, outputs}, operands)[0];
  };
  CHECK(sum_with(1000).intervalAt(0).upper == 1001);
  CHECK(sum_with((int64_t{1} << 60) + 1).isUnconstrained(0));
}

TEST_CASE("every operator that intervals are carried through is among those cases") {
  std::set<Op> covered{Op::VariableRead, Op::VariableWrite};
  for (const Edition edition : kEditions) {
    for (const Case& test : allCases(edition)) covered.insert(test.op);
  }
  for (const OpDef& def : allOperators()) {
    INFO(nameOf(def.op));
    const bool is_carried = def.variation != Variation::Unknown &&
                            def.variation != Variation::None &&
                            def.variation != Variation::BlockQuantised;
    CHECK(covered.contains(def.op) == is_carried);
  }
}

}  // namespace
}  // namespace assay::test

// Floats that the specification's bound cannot decide, and the integers and booleans after them.
#include <numeric>

#include "findings/request.h"
#include "float_graphs.h"
#include "report/json_report.h"
#include "report/terminal.h"

namespace assay::test {
namespace {

using namespace type_names;

constexpr int64_t kWidth = 16;
constexpr int kLayers = 6;
constexpr int64_t kRows = 4;

/// Adds layers "product0", "layer0" and so on, of a MATMUL and a TANH each. Returns the last.
std::string addLayers(BlockBuilder& block, std::string last, DType type, int count = kLayers) {
  const Shape shape{1, kRows, kWidth};
  const std::string zero = block.constant(filled(type, {1}, 0));
  for (int layer = 0; layer < count; ++layer) {
    const std::string weights = block.constant(randomReals(type, {1, kWidth, kWidth}, layer, 0.5));
    last = block.add(Op::Matmul, {last, weights, zero, zero}, type, shape, {},
                     "product" + std::to_string(layer));
    last = block.add(Op::Tanh, {last}, type, shape, {}, "layer" + std::to_string(layer));
  }
  return last;
}

/// Those layers, and then whatever `finish` adds, whose result must be "y".
Network layersThen(DType type, const std::function<void(BlockBuilder&, const std::string&)>& finish,
                   const std::vector<Block>& nested = {}, uint64_t seed = 100) {
  BlockBuilder main;
  finish(main, addLayers(main, main.input(type, {1, kRows, kWidth}), type));
  main.output("y");
  return {main.graph(nested), {randomReals(type, {1, kRows, kWidth}, seed)}};
}

Network perceptron(DType type, uint64_t seed = 100) {
  const auto finish = [&](BlockBuilder& main, const std::string& last) {
    main.add(Op::Identity, {last}, type, {1, kRows, kWidth}, {}, "y");
  };
  return layersThen(type, finish, {}, seed);
}

double truncatedTo(DType type, double value) {
  const int bits = formatOf(type).fraction_bits - std::ilogb(value);
  return value == 0 ? 0 : std::ldexp(std::trunc(std::ldexp(value, bits)), -bits);
}

/// The perceptron on a device that shares no code with the model. It sums backwards, and rounds
/// each sum and each function as `round` does.
Tensor otherDevice(const Network& net, const std::function<double(double)>& round) {
  const DType type = net.inputs[0].type();
  std::vector<double> values = realsOf(net.inputs[0]);
  for (int layer = 0; layer < kLayers; ++layer) {
    const std::vector<double> weights = realsOf(randomReals(type, {1, kWidth, kWidth}, layer, 0.5));
    std::vector<double> next(values.size());
    for (int64_t i = 0; i < std::ssize(next); ++i) {
      for (int64_t k = kWidth; k-- > 0;) {
        next[i] =
            round(next[i] + values[i / kWidth * kWidth + k] * weights[k * kWidth + i % kWidth]);
      }
      next[i] = round(std::tanh(next[i]));
    }
    values = next;
  }
  return tensorOfReals(type, {1, kRows, kWidth}, values);
}

TEST_CASE("from the output alone, legal devices match and a faulty operator does not") {
  for (uint64_t seed = 0; seed < 6; ++seed) {
    const DType type = seed % 2 == 0 ? Fp32 : Fp16;
    INFO(nameOf(type), ", seed ", seed);
    const Network net = perceptron(type, seed + 100);
    const auto nearest = [&](double value) { return roundTo(type, value); };
    const auto truncated = [&](double value) { return truncatedTo(type, value); };
    CHECK(stateOfOutput(net, otherDevice(net, nearest)) == "clean");
    CHECK(stateOfOutput(net, otherDevice(net, truncated)) == "clean");
    CHECK(stateOfOutput(net, otherDevice(net, std::identity())) == "clean");
    CHECK(stateOfOutput(net, {{"product2", times(type == Fp32 ? 1.001 : 4)}}) == "origin");
    CHECK(stateOfOutput(net, {{"y", offBy(NAN)}}) == "origin");
  }
  const Network net = perceptron(Fp32);
  CHECK(stateOfOutput(net, otherDevice(net, [](double x) { return roundTo(Fp16, x); })) ==
        "origin");
}

TEST_CASE("a finding gives the legal band, what could have hidden, and what to dump") {
  const Network net = perceptron(Fp32);
  const Findings wrong = judgeOnly(net, "y", {{"y", times(1.01)}});
  const Grounds& grounds = tensorNamed(wrong, "y").grounds;
  CHECK(grounds.basis == Basis::Trials);
  REQUIRE(grounds.band);
  CHECK(grounds.band->device == doctest::Approx(40).epsilon(0.001));
  // No fp32 result is better than its 24 bits, which are about 152 dB.
  CHECK(grounds.band->lowest > 90);
  CHECK(grounds.band->lowest < grounds.band->highest);
  CHECK(grounds.band->highest < 155);
  CHECK(wrong.origins.at(0).wrong_elements > kWidth);

  const Findings right = judgeOnly(net, "y", {{"y", times(1 + 0x1p-22)}});
  CHECK(right.verdict == Verdict::Match);
  CHECK_FALSE(right.dump_next.empty());
  const double hidden = tensorNamed(right, "y").grounds.hidden_error.value();
  CHECK(stateOfOutput(net, {{"y", times(1 + 1.1 * hidden)}}) == "origin");
  CHECK(stateOfOutput(net, {{"y", times(1 + 0.5 * hidden)}}) == "clean");
  CHECK(stateOfOutput(net, {{"y", times(1 + 0.85 * hidden)}}) == "undecidable");

  CHECK(contains(terminalReport(wrong), "dB here, and this one has 40.0 dB"));
  CHECK(contains(terminalReport(right), "could have hidden in \"y\""));
  CHECK(contains(jsonReport(right), "legal_sqnr_db"));

  const Findings whole = net.analyse({net.run({{"product1", times(1 + 0x1p-22)}})});
  CHECK(tensorNamed(whole, "product1").grounds.basis == Basis::Bound);
  CHECK(tensorNamed(whole, "layer1").grounds.basis == Basis::Exact);
}

TEST_CASE("the figures are the same for any number of threads and any kernels") {
  const Network net = perceptron(Fp16);
  const SimulatedRun run = net.run({{"y", times(1.002)}}).keepOnly({"y"});
  const auto band_with = [&](const Options& options) {
    Model model(net.graph, options);
    const LegalBand band =
        diffRun(model, net.inputs, run, {.model = options}).tensors.back().grounds.band.value();
    return std::vector{band.lowest, band.highest, band.device};
  };
  CHECK(band_with({.threads = 3}) == band_with({.kernels = KernelSet::Plain, .threads = 1}));
}

TEST_CASE("the trials count against the limit on memory") {
  const Shape shape{1 << 14};
  BlockBuilder main;
  main.add(Op::Exp, {main.input(Fp32, shape)}, Fp32, shape, {}, "e");
  main.output(main.add(Op::ReduceSum, {"e"}, Fp32, {1}, {}, "y"));
  const Network net{main.graph(), {randomReals(Fp32, shape, 1)}};
  const SimulatedRun run = net.run({{"y", times(1.1)}}).keepOnly({"y"});
  const auto refusal = [&](int64_t limit) {
    return refusalOf([&] { net.analyse({run}, {.diff = {.model = {.max_memory = limit}}}); });
  };
  // The model itself needs 64 KiB.
  CHECK(contains(refusal(512 << 10), "--max_memory"));
  CHECK(refusal(16 << 20) == "no refusal");
}

TEST_CASE("the rounding of a large mask hides no fault in the values beside it") {
  const Shape shape{1, kRows, kWidth};
  const Network net = layersThen(Fp32, [&](BlockBuilder& main, const std::string& last) {
    const std::string mask = main.constant(reals(Fp32, {1, kRows, 1}, {0, -1e9, 0, -1e9}));
    main.add(Op::Add, {last, mask}, Fp32, shape, {}, "y");
  });
  CHECK(stateOfOutput(net, {{"layer3", times(1 + 1e-6)}}) == "clean");
  CHECK(stateOfOutput(net, {{"layer3", times(1.01)}}) == "origin");
}

TEST_CASE("nor does it hide one in a few values, or beside a second mask") {
  const Shape row{1, 1, 4};
  for (const double second : {0.0, -1e30}) {
    const Network net = layersThen(Fp32, [&](BlockBuilder& main, const std::string& last) {
      main.add(Op::Slice, {last, main.shape({0, 0, 0}), main.shape(row)}, Fp32, row, {}, "few");
      main.add(Op::Add, {"few", main.constant(reals(Fp32, row, {0, 0, -1e9, second}))}, Fp32, row,
               {}, "y");
    });
    CHECK(stateOfOutput(net, {{"layer3", times(1 + 1e-6)}}) == "clean");
    CHECK(stateOfOutput(net, {{"few", times(1.01)}}) == "origin");
  }
}

/// Adds "scaled": the layers' result as rows of very different scales, through one more MATMUL.
void addScaledRows(BlockBuilder& main, const std::string& last) {
  const Shape shape{1, kRows, kWidth};
  const std::string scales = main.constant(reals(Fp32, {1, kRows, 1}, {1, 1e2, 1e4, 1e6}));
  const std::string rows =
      main.add(Op::Mul, {last, scales, main.constant(filled(Int8, {1}, 0))}, Fp32, shape);
  const std::string zero = main.constant(filled(Fp32, {1}, 0));
  main.add(Op::Matmul, {rows, main.constant(randomReals(Fp32, {1, kWidth, kWidth}, 7)), zero, zero},
           Fp32, shape, {}, "scaled");
}

TEST_CASE("a large row's rounding does not excuse a wrong small row, or its class") {
  const Fault negated_row = [](Tensor& rows) {
    for (int64_t i = 0; i < kWidth; ++i) setReal(rows, i, -realAt(rows, i));
  };
  const Network floats = layersThen(Fp32, [](BlockBuilder& main, const std::string& last) {
    addScaledRows(main, last);
    main.add(Op::Identity, {"scaled"}, Fp32, {1, kRows, kWidth}, {}, "y");
  });
  CHECK(stateOfOutput(floats, {{"layer3", times(1 + 1e-6)}}) == "clean");
  CHECK(stateOfOutput(floats, {{"scaled", negated_row}}) != "clean");

  const Network classes = layersThen(Fp32, [](BlockBuilder& main, const std::string& last) {
    addScaledRows(main, last);
    main.add(Op::Argmax, {"scaled"}, Int32, {1, kRows}, {.axis = 2}, "y");
  });
  CHECK(stateOfOutput(classes, {{"scaled", negated_row}}) == "origin");
}

TEST_CASE("a truncating accumulator may sum a wave, whose partial sums are far above the result") {
  constexpr int64_t kTerms = 1024;
  std::vector<double> wave(kTerms);
  for (int64_t i = 0; i < kTerms; ++i) wave[i] = std::sin(6.283 * static_cast<double>(i) / kTerms);
  const Tensor terms = tensorOfReals(Fp32, {kTerms}, wave);
  double sum = 0;
  for (const double term : realsOf(terms)) sum = truncatedTo(Fp32, sum + term);
  CHECK(stateOfOutput(oneOperator(Op::ReduceSum, {terms}, Fp32, {1}), filled(Fp32, {1}, sum)) !=
        "origin");
}

TEST_CASE("so it may in a matrix product, a convolution and an average") {
  constexpr int64_t kTerms = 1024;
  std::vector<double> wave(kTerms);
  for (int64_t i = 0; i < kTerms; ++i)
    wave[i] = 0.001 + std::sin(6.283 * static_cast<double>(i) / kTerms);
  double sum = 0;
  for (const double term : wave) sum = truncatedTo(Fp32, sum + roundTo(Fp32, term));

  const Shape row{1, 1, kTerms};
  const Shape image{1, 1, kTerms, 1};
  const Tensor waves = tensorOfReals(Fp32, image, wave);
  const Tensor zero = filled(Fp32, {1}, 0);
  const Attributes window{.kernel = {1, kTerms},
                          .stride = {1, 1},
                          .pad = {0, 0, 0, 0},
                          .dilation = {1, 1},
                          .acc_type = Fp32};
  const auto check = [](const Network& net, const Shape& shape, double truncated) {
    CAPTURE(nameOf(net.graph.blocks[0].nodes.back().op));
    CHECK(stateOfOutput(net, filled(Fp32, shape, truncated)) == "clean");
    CHECK(stateOfOutput(net, filled(Fp32, shape, 1.1 * truncated)) == "origin");
  };
  check(oneOperator(Op::Matmul, {waves.reshaped(row), filled(Fp32, {1, kTerms, 1}, 1), zero, zero},
                    Fp32, {1, 1, 1}),
        {1, 1, 1}, sum);
  const Shape pixel{1, 1, 1, 1};
  for (const Op op : {Op::Conv2d, Op::DepthwiseConv2d}) {
    const Tensor ones = filled(Fp32, op == Op::Conv2d ? image : Shape{1, kTerms, 1, 1}, 1);
    check(oneOperator(op, {waves, ones, zero, zero, zero}, Fp32, pixel, window), pixel, sum);
  }
  check(oneOperator(Op::AvgPool2d, {waves, zero, zero}, Fp32, pixel, window), pixel, sum / kTerms);
}

TEST_CASE("a legal NaN excuses other NaNs only if a convolution may have spread it") {
  Network rows = perceptron(Fp32);
  setReal(rows.inputs[0], 0, NAN);
  const Fault next_row = offBy(NAN, kWidth);
  CHECK(stateOfOutput(rows, {{"layer3", times(1 + 1e-6)}}) == "clean");
  CHECK(stateOfOutput(rows, {{"y", next_row}}) == "origin");

  BlockBuilder main;
  const Shape image{1, 1, kRows, kWidth};
  const std::string zero = main.constant(filled(Fp32, {1}, 0));
  const std::string weights = main.constant(randomReals(Fp32, {kWidth, 1, 1, kWidth}, 1));
  main.add(Op::Conv2d, {main.input(Fp32, image), weights, zero, zero, zero}, Fp32, image,
           {.stride = {1, 1}, .pad = {0, 0, 0, 0}, .dilation = {1, 1}, .acc_type = Fp32}, "conv");
  const Shape shape{1, kRows, kWidth};
  main.add(Op::Reshape, {"conv", main.shape(shape)}, Fp32, shape, {}, "rows");
  main.output(main.add(Op::Identity, {addLayers(main, "rows", Fp32)}, Fp32, shape, {}, "y"));
  const Network convolved{main.graph(), {rows.inputs[0].reshaped(image)}};
  CHECK(stateOfOutput(convolved, {{"conv", next_row}}) == "undecidable");
}

TEST_CASE("limits on the SQNR and the cosine all hold when they are given apart") {
  const Network net = perceptron(Fp32);
  const auto state = [&](const std::vector<std::string>& limits) {
    AnalysisRequest request;
    request.limits = limits;
    return stateOfOutput(net, {{"y", times(1.1)}}, optionsFor(request, {}).diff.tolerances);
  };
  CHECK(state({"sqnr=40", "cosine=0.999"}) == "origin");
  CHECK(state({"rel=0.01", "cosine=0.999"}) == "origin");
  CHECK(state({"sqnr=40", "rel=0.5"}) == "origin");
  CHECK(state({"sqnr=40", "sqnr=10"}) == "clean");
}

Network longSum(int64_t terms) {
  const Tensor zero = filled(Fp16, {1}, 0);
  return oneOperator(
      Op::Matmul,
      {randomReals(Fp16, {1, 2, terms}, 1), randomReals(Fp16, {1, terms, 8}, 2, 0.25), zero, zero},
      Fp16, {1, 2, 8});
}

TEST_CASE("one long 16-bit sum is held to the trials, until its noise is as large as the signal") {
  CHECK(stateOfOutput(longSum(400), {{"y", times(0)}}) == "origin");
  CHECK(stateOfOutput(longSum(400), {{"y", times(0.97)}}) == "clean");
  const Findings noisy = judgeOnly(longSum(6000), "y", {{"y", times(0)}});
  CHECK(noisy.verdict == Verdict::Inconclusive);
  CHECK(contains(tensorNamed(noisy, "y").note, "as large as its values"));
  CHECK(stateOfOutput(longSum(6000), {{"y", times(0.97)}}) == "undecidable");
}

TEST_CASE("a wrong class is an origin, and a near tie is not") {
  // The logits are the layers' result, scaled down, plus these. The first and the last are a tie.
  const auto classifier = [](double scale) {
    return layersThen(Fp32, [&](BlockBuilder& main, const std::string& last) {
      const Shape one{1, 1, 1};
      main.add(Op::Slice, {last, main.shape({0, 0, 0}), main.shape(one)}, Fp32, one, {}, "one");
      const std::string weights = main.constant(reals(Fp32, {1, 1, 4}, {scale, 0, 0, 0}));
      main.add(Op::Mul, {"one", weights, main.constant(filled(Int8, {1}, 0))}, Fp32, {1, 1, 4}, {},
               "part");
      main.add(Op::Add, {"part", main.constant(reals(Fp32, {1, 1, 4}, {2, 0.1, 1.9, 2}))}, Fp32,
               {1, 1, 4}, {}, "logits");
      main.add(Op::Argmax, {"logits"}, Int32, {1, 1}, {.axis = 2}, "class");
      main.add(Op::Reshape, {"class", main.shape({1})}, Int32, {1}, {}, "y");
    });
  };
  const auto states = [](const Network& net) {
    std::string text;
    for (int64_t answer = 0; answer < 4; ++answer) {
      text += stateOfOutput(net, ints(Int32, {1}, {answer})).front();
    }
    return text;
  };
  CHECK(states(classifier(1e-8)) == "cooc");
  const std::string clear = states(classifier(0.01));
  CHECK(std::ranges::count(clear, 'c') == 1);
  CHECK(std::ranges::count(clear, 'o') == 3);
}

TEST_CASE("a class is undecidable if legal noise could make it any") {
  Network net = longSum(6000);
  BlockBuilder main;
  main.block() = net.graph.blocks[0];
  main.block().outputs = {main.add(Op::Argmax, {"y"}, Int32, {1, 2}, {.axis = 2}, "class")};
  net.graph = main.graph();
  const Fault next = [](Tensor& tensor) { setInteger(tensor, 0, (integerAt(tensor, 0) + 1) % 8); };
  CHECK(statesOf(judgeOnly(net, "class", {{"class", next}})) == "class:undecidable");
}

TEST_CASE("a mask of clamped values may differ only near its threshold") {
  const Shape shape{1, kRows, kWidth};
  const Network net = layersThen(Fp32, [&](BlockBuilder& main, const std::string& last) {
    main.add(Op::Clamp, {last}, Fp32, shape, {.max_val = 6}, "relu");
    main.add(Op::Greater, {"relu", main.constant(filled(Fp32, {1, 1, 1}, 0))}, Bool, shape, {},
             "y");
  });
  CHECK(stateOfOutput(net, {{"layer3", times(1 + 1e-6)}}) == "clean");
  CHECK(stateOfOutput(net, filled(Bool, shape, 1)) == "origin");
}

TEST_CASE("a near tie that is rounded the other way is legal after later floats too") {
  // 7.5 / 3 is a tie, which the least rounding error breaks either way.
  BlockBuilder main;
  const Shape shape{1, kRows, kWidth};
  main.add(Op::Reciprocal, {main.input(Fp32, {1, 1, 1})}, Fp32, {1, 1, 1}, {}, "inverse");
  main.add(Op::Mul, {main.input(Fp32, shape), "inverse", main.constant(filled(Int8, {1}, 0))}, Fp32,
           shape, {}, "quotient");
  main.add(Op::Cast, {"quotient"}, Int32, shape, {}, "whole");
  main.add(Op::Cast, {"whole"}, Fp32, shape, {}, "again");
  main.output(main.add(Op::Identity, {addLayers(main, "again", Fp32)}, Fp32, shape, {}, "y"));
  Network net{main.graph(), {filled(Fp32, {1, 1, 1}, 3), randomReals(Fp32, shape, 1, 3)}};
  const Fault flipped = [](Tensor& whole) { setInteger(whole, 0, 5 - integerAt(whole, 0)); };
  setReal(net.inputs[1], 0, 7.5);
  CHECK(stateOfOutput(net, {{"whole", flipped}}) == "clean");
  setReal(net.inputs[1], 0, 7.4);
  CHECK(stateOfOutput(net, {{"whole", flipped}}) == "origin");
}

/// y is the layers' result, doubled if its first element is above the threshold and else squared.
Network branching(double threshold) {
  const Shape shape{1, kRows, kWidth};
  BlockBuilder yes("yes");
  yes.output(yes.add(Op::Add, {yes.input(Fp32, shape, "v"), "v"}, Fp32, shape, {}, "r"));
  BlockBuilder no("no");
  no.output(no.add(Op::Mul, {no.input(Fp32, shape, "v"), "v", no.constant(filled(Int8, {1}, 0))},
                   Fp32, shape, {}, "r"));
  const auto finish = [&](BlockBuilder& main, const std::string& last) {
    const Shape one{1, 1, 1};
    main.add(Op::Slice, {last, main.shape({0, 0, 0}), main.shape(one)}, Fp32, one, {}, "one");
    main.add(Op::Greater, {"one", main.constant(filled(Fp32, one, threshold))}, Bool, one, {},
             "test");
    main.add(Op::CondIf, {"test", last}, Fp32, shape, {.blocks = {"yes", "no"}}, "y");
  };
  return layersThen(Fp32, finish, {yes.block(), no.block()});
}

TEST_CASE("either branch is legal at a near tie, and only one otherwise") {
  const Fault other_way = [](Tensor& test) { setInteger(test, 0, 1 - integerAt(test, 0)); };
  CHECK(stateOfOutput(branching(5), {{"layer3", times(1 + 1e-6)}}) == "clean");
  CHECK(stateOfOutput(branching(5), {{"test", other_way}}) == "origin");

  const Network tie = branching(realAt(branching(0).run().valueOf("one"), 0));
  CHECK(stateOfOutput(tie, {{"test", other_way}, {"layer3", times(1 + 1e-6)}}) == "clean");
  CHECK(stateOfOutput(tie, {{"test", other_way}, {"layer3", times(1.01)}}) == "origin");
}

TEST_CASE("trials go through loops and variables") {
  const Shape shape{1, kRows, kWidth};
  BlockBuilder cond("cond");
  cond.output(cond.add(Op::Greater, {cond.constant(filled(Int32, {}, 6)), cond.input(Int32, {})},
                       Bool, {}));
  BlockBuilder body("body");
  body.variable(Fp32, shape, {}, "state");
  body.output(
      body.add(Op::Add, {body.input(Int32, {}), body.constant(filled(Int32, {}, 1))}, Int32, {}));
  body.add({Op::Identity, {addLayers(body, "state", Fp32, 1)}, {"state"}});
  BlockBuilder main;
  main.variable(Fp32, shape, {}, "state");
  main.add({Op::Identity, {main.input(Fp32, shape)}, {"state"}});
  main.add(Op::WhileLoop, {main.constant(filled(Int32, {}, 0))}, Int32, {},
           {.blocks = {"cond", "body"}}, "count");
  main.output(main.add(Op::Identity, {"state"}, Fp32, shape, {}, "y"));
  const Network net{main.graph({cond.block(), body.block()}), {randomReals(Fp32, shape, 9)}};
  CHECK(stateOfOutput(net, {{"count.body.1/product0", times(1 + 1e-6)}}) == "clean");
  CHECK(stateOfOutput(net, {{"count.body.1/product0", times(1.001)}}) == "origin");
}

TEST_CASE("trials go through FFT, RESIZE, fp8 and block scales") {
  const Shape shape{1, kRows, kWidth};
  const auto check = [](const Network& net, double legal_gain, double faulty_gain) {
    CHECK(stateOfOutput(net, {{"inner", times(legal_gain)}}) == "clean");
    CHECK(stateOfOutput(net, {{"inner", times(faulty_gain)}}) == "origin");
  };
  check(layersThen(Fp32,
                   [&](BlockBuilder& main, const std::string& last) {
                     main.add(
                         {Op::Fft2d,
                          {last, last},
                          {main.declare(Fp32, shape, "inner"), main.declare(Fp32, shape, "im")}});
                     main.add(Op::Add, {"inner", "im"}, Fp32, shape, {}, "y");
                   }),
        1 + 1e-6, 1.001);
  check(layersThen(Fp32,
                   [&](BlockBuilder& main, const std::string& last) {
                     main.add(Op::Reshape, {last, main.shape({1, 8, 8, 1})}, Fp32, {1, 8, 8, 1}, {},
                              "image");
                     main.add(Op::Resize,
                              {"image", main.shape({2, 1, 2, 1}), main.shape({0, 0}),
                               main.shape({0, 0})},
                              Fp32, {1, 15, 15, 1}, {.mode = ResizeMode::Bilinear}, "inner");
                     main.add(Op::Identity, {"inner"}, Fp32, {1, 15, 15, 1}, {}, "y");
                   }),
        1.004, 1.2);
  for (const DType narrow : {Fp8E4M3, DType::Bs32MxInt8}) {
    CAPTURE(nameOf(narrow));
    Network net = layersThen(Fp32, [&](BlockBuilder& main, const std::string& last) {
      main.add(Op::Reshape, {last, main.shape({2, kBlockSize})}, Fp32, {2, kBlockSize}, {},
               "inner");
      main.add(Op::Cast, {"inner"}, narrow, {2, kBlockSize}, {}, "narrow");
      const std::string zero = main.constant(filled(narrow == Fp8E4M3 ? narrow : Fp32, {1}, 0));
      main.add(Op::MatmulT, {"narrow", "narrow", zero, zero}, Fp32, {2, 2}, {}, "y");
    });
    net.graph.version = versionOf(Edition::Tosa11);
    check(net, 0.995, 2);
  }
}

TEST_CASE("of a float that is dumped in part, the rest still carries its errors on") {
  const Network net = perceptron(Fp32);
  const auto states = [&](double gain) {
    SimulatedRun run = net.run({{"product1", times(1 + 1e-6)}, {"product4", times(gain)}});
    run.keepOnly({"layer2", "y"}).hide("layer2", kWidth);
    return statesOf(net.analyse({run}, {.find_causes = false}));
  };
  CHECK(states(1).empty());
  CHECK(states(1.001) == "y:origin");
}

}  // namespace
}  // namespace assay::test

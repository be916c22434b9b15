// The bound of one operator is neither looser nor tighter than the specification's.
#include "bounds/compliance.h"
#include "float_graphs.h"

namespace assay::test {
namespace {

using namespace type_names;

constexpr double kSubnormal = 0x1p-16;

TEST_CASE("a subnormal is kept or flushed, and nothing in between") {
  const Tensor x = reals(Fp16, {2}, {kSubnormal, 1});
  const Network cast = oneOperator(Op::Cast, {x}, Fp32, {2});
  CHECK(stateOfOutput(cast, reals(Fp32, {2}, {0, 1})) == "clean");
  CHECK(stateOfOutput(cast, reals(Fp32, {2}, {kSubnormal / 2, 1})) == "origin");

  const Network root = oneOperator(Op::Rsqrt, {x}, Fp16, {2});
  CHECK(stateOfOutput(root, reals(Fp16, {2}, {HUGE_VAL, 1})) == "clean");
  for (const double wrong : {-5.0, 1000.0, -HUGE_VAL}) {
    CHECK(stateOfOutput(root, reals(Fp16, {2}, {wrong, 1})) == "origin");
  }

  const Tensor zero = filled(Fp16, {1}, 0);
  const Network product = oneOperator(
      Op::Matmul, {filled(Fp16, {1, 1, 1}, kSubnormal), filled(Fp16, {1, 1, 1}, 1024), zero, zero},
      Fp32, {1, 1, 1});
  CHECK(stateOfOutput(product, filled(Fp32, {1, 1, 1}, 0)) == "clean");
  CHECK(stateOfOutput(product, filled(Fp32, {1, 1, 1}, 512 * kSubnormal)) == "origin");
}

TEST_CASE("the two results of a subnormal stay apart through later operators") {
  BlockBuilder main;
  main.add(Op::Cast, {main.input(Fp16, {1})}, Fp32, {1}, {}, "wide");
  main.add(Op::Reshape, {"wide", main.shape({1, 1})}, Fp32, {1, 1}, {}, "moved");
  main.output(main.add(Op::Add, {"moved", "moved"}, Fp32, {1, 1}, {}, "y"));
  const Network net{main.graph(), {filled(Fp16, {1}, kSubnormal)}};
  CHECK(stateOfOutput(net, filled(Fp32, {1, 1}, 0)) == "clean");
  CHECK(stateOfOutput(net, filled(Fp32, {1, 1}, kSubnormal / 2)) == "origin");
}

TEST_CASE("one element's freedom is not another's") {
  const Network inverse =
      oneOperator(Op::Reciprocal, {reals(Fp16, {2}, {kSubnormal, 0})}, Fp16, {2});
  CHECK(stateOfOutput(inverse, reals(Fp16, {2}, {HUGE_VAL, 3})) == "origin");
  // A flushed base would make its own element UNPREDICTABLE, and no other.
  const Network power =
      oneOperator(Op::Pow, {reals(Fp16, {2}, {kSubnormal, 4}), filled(Fp16, {2}, -0.5)}, Fp16, {2});
  CHECK(stateOfOutput(power, reals(Fp16, {2}, {256, 0.75})) == "origin");
}

TEST_CASE("the tables of special values hold") {
  struct Row {
    Op op;
    double input;
    double output;
  };
  for (const auto [op, input, output] :
       {Row{Op::Tanh, HUGE_VAL, 1}, Row{Op::Tanh, -HUGE_VAL, -1}, Row{Op::Tanh, 0, 0},
        Row{Op::Sigmoid, HUGE_VAL, 1}, Row{Op::Sigmoid, -HUGE_VAL, 0}, Row{Op::Sigmoid, 0, 0.5},
        Row{Op::Exp, HUGE_VAL, HUGE_VAL}, Row{Op::Exp, 0, 1}, Row{Op::Log, 0, -HUGE_VAL},
        Row{Op::Log, HUGE_VAL, HUGE_VAL}, Row{Op::Cos, 0, 1}}) {
    const std::string call = std::string(nameOf(op)) + " of " + std::to_string(input);
    INFO(call);
    const Network net = oneOperator(op, {filled(Fp16, {1}, input)}, Fp16, {1});
    const double next = std::isinf(output) ? 1 : output + std::max(std::abs(output), 0.25) / 1024;
    CHECK(stateOfOutput(net, filled(Fp16, {1}, output)) == "clean");
    CHECK(stateOfOutput(net, filled(Fp16, {1}, next)) == "origin");
    CHECK(stateOfOutput(net, filled(Fp16, {1}, NAN)) == "origin");
  }
  const Accuracy of_tanh{.kind = Accuracy::Kind::AbsError, .lower_bound = 0.5, .base_bound = 12};
  const auto complies = [&](double result) {
    return checkCompliance(of_tanh, filled(Fp32, {1}, result), filled(Fp32, {1}, 1),
                           filled(Fp32, {1}, HUGE_VAL))
        .compliant;
  };
  CHECK(complies(1));
  CHECK_FALSE(complies(0));
}

TEST_CASE("only 1.1 lets a comparison heed the sign of a zero") {
  const std::vector<Tensor> operands{reals(Fp32, {2}, {0.0, -0.0}), reals(Fp32, {2}, {-0.0, 0.0})};
  const Network draft = oneOperator(Op::Greater, operands, Bool, {2}, {}, Edition::Tosa11);
  CHECK(stateOfOutput(draft, ints(Bool, {2}, {1, 0})) == "clean");
  CHECK(stateOfOutput(draft, ints(Bool, {2}, {0, 1})) == "origin");
  CHECK(stateOfOutput(oneOperator(Op::Greater, operands, Bool, {2}), ints(Bool, {2}, {1, 0})) ==
        "origin");

  const Network position =
      oneOperator(Op::Argmax, {reals(Fp32, {3}, {-0.0, -1, 0.0})}, Int32, {}, {}, Edition::Tosa11);
  CHECK(stateOfOutput(position, ints(Int32, {}, {2})) == "clean");
  CHECK(stateOfOutput(position, ints(Int32, {}, {1})) == "origin");
}

TEST_CASE("a block-scaled RESIZE may round its result to blocks again") {
  const DType type = DType::Bs32Fp8E4M3;
  const Shape shape{1, 1, 1, kBlockSize};
  const Network net =
      oneOperator(Op::Resize,
                  {filled(type, shape, 128), ints(DType::Shape, {4}, {1, 1, 1, 1}),
                   ints(DType::Shape, {2}, {0, 0}), ints(DType::Shape, {2}, {0, 0})},
                  type, shape, {.mode = ResizeMode::Nearest}, Edition::Tosa11);
  CHECK(stateOfOutput(net, filled(type, shape, 160)) == "clean");
  CHECK(stateOfOutput(net, filled(type, shape, 176)) == "origin");
}

TEST_CASE("values whose scales are another result are judged under the device's scales") {
  BlockBuilder main;
  main.add({Op::CastToBlockScaled,
            {main.input(Fp32, {kBlockSize})},
            {main.declare(Fp8E4M3, {kBlockSize}, "y"), main.declare(DType::Fp8UE8M0, {1}, "scale")},
            {.block_size = kBlockSize}});
  main.output("y");
  main.output("scale");
  Network net{main.graph(), {randomReals(Fp32, {kBlockSize}, 1)}};
  net.graph.version = versionOf(Edition::Tosa11);
  const SimulatedRun coarser = net.run({{"y", times(0.5)}, {"scale", times(2)}});
  CHECK(statesOf(net.analyse({coarser})).empty());
  CHECK(statesOf(net.analyse({net.run({{"scale", times(2)}})})) == "y:origin");
  CHECK(stateOfOutput(net, {{"y", times(0.5)}}) == "undecidable");
}

TEST_CASE("an element's state does not depend on whether the others equal the model's") {
  // The model's first product overflows on the way, though the whole is 300.
  const Network product =
      oneOperator(Op::ReduceProduct, {reals(Fp16, {2, 3}, {300, 300, 1.0 / 300, 1.1, 1.2, 1.3})},
                  Fp16, {2, 1}, {.axis = 1});
  CHECK(stateOfOutput(product, {{"y", offBy(0x1p-10, 1)}}) == "clean");

  // The first sum may overflow, so the specification leaves it free.
  const Network sum = oneOperator(Op::ReduceSum, {reals(Fp16, {2, 2}, {60000, -60000, 1, 0.3})},
                                  Fp16, {2, 1}, {.axis = 1});
  CHECK(stateOfOutput(sum, {{"y", offBy(0x1p-10, 1)}}) == "clean");
  CHECK(stateOfOutput(sum, {{"y", offBy(5, 0)}}) == "clean");
  CHECK(stateOfOutput(sum, {{"y", offBy(0.1, 1)}}) == "origin");
}

TEST_CASE("a long sum whose legal noise hides any error is clean only near its exact value") {
  std::vector<double> terms(4 * 1000);
  for (size_t i = 0; i < terms.size(); ++i) terms[i] = static_cast<double>(i * 37 % 101) / 101;
  const Network net =
      oneOperator(Op::ReduceSum, {reals(Fp16, {4, 1000}, terms)}, Fp16, {4, 1}, {.axis = 1});
  CHECK(stateOfOutput(net, {{"y", times(1.3)}}) == "undecidable");
}

TEST_CASE("a function whose bound is as large as its values is clean only near the model") {
  const Network net = oneOperator(Op::Sin, {randomReals(Fp32, {16}, 1, 1e6)}, Fp32, {16});
  CHECK(stateOfOutput(net, {{"y", times(1.001)}}) == "clean");
  CHECK(stateOfOutput(net, {{"y", times(0)}}) == "undecidable");
}

TEST_CASE("elements that a fault has freed of the rule are undecidable") {
  BlockBuilder main;
  main.add(Op::Abs, {main.input(Fp16, {2})}, Fp16, {2}, {}, "a");
  main.output(main.add(Op::ReduceSum, {"a"}, Fp16, {1}, {}, "y"));
  const Network net{main.graph(), {reals(Fp16, {2}, {1, 2})}};
  const SimulatedRun run = net.run({{"a", times(30000)}, {"y", becomes(filled(Fp16, {1}, 0))}});
  CHECK(statesOf(net.analyse({run})) == "a:origin y:undecidable");
}

TEST_CASE("limits on the SQNR and the cosine hold for a tensor as a whole") {
  const Network net = oneOperator(Op::Exp, {randomReals(Fp32, {64}, 1)}, Fp32, {64});
  const auto state = [&](const Fault& fault, const char* limit) {
    return stateOfOutput(net, {{"y", fault}}, {parseTolerance(limit)});
  };
  // A gain of 1.01 is an error of 40 dB, and leaves the cosine 1.
  CHECK(state(times(1.01), "sqnr=39.9") == "clean");
  CHECK(state(times(1.01), "sqnr=40.1") == "origin");
  CHECK(state(times(1.01), "sqnr=30,rel=0.001") == "origin");
  CHECK(state(times(3), "cosine=0.9999") == "clean");
  CHECK(state(offBy(5), "cosine=0.99@EXP") == "origin");
  CHECK(state(offBy(NAN), "cosine=0.1") == "origin");
  CHECK(state(offBy(HUGE_VAL), "sqnr=1") == "origin");
  for (const char* text : {"cosine=1.5", "cosine=0", "sqnr=0", "sqnr=-3"}) {
    CHECK(contains(refusalOf([&] { parseTolerance(text); }), "is no limit"));
  }
}

}  // namespace
}  // namespace assay::test

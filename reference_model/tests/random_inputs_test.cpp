#include "testcase/random_inputs.h"

#include "cli/model_command.h"
#include "core/elements.h"
#include "graph/builder.h"
#include "io/graph_file.h"
#include "io/npy.h"
#include "tests/support/test_support.h"

namespace assay::test {
namespace {

using Texts = std::vector<std::string>;

/// The ranges of ten sets of inputs, each of which must make the graph VALID.
Texts rangesFor(const Graph& graph, const RandomSettings& settings = {}) {
  Model model(graph, {.threads = 1});
  REQUIRE(describe(model.staticDiagnostics()) == "");
  InputGenerator random(model, settings);
  for (int set = 0; set < 10; ++set)
    CHECK(model.evaluate(random.draw()).status == GraphStatus::Valid);
  Texts texts;
  for (const DrawnRange& range : random.ranges()) texts.push_back(formatEnds(range));
  return texts;
}

/// Adds a table of that many rows, and the indices into it.
void addGather(BlockBuilder& builder, int64_t rows) {
  builder.input(DType::Int8, {1, rows, 4}, "table");
  builder.input(DType::Int32, {1, 8}, "ids");
  builder.output(builder.add(Op::Gather, {"table", "ids"}, DType::Int8, {1, 8, 4}));
}

Graph gather(int64_t rows) {
  BlockBuilder builder;
  addGather(builder, rows);
  return builder.graph();
}

TEST_CASE("random inputs: only an index is narrowed, and to the rows of its table") {
  CHECK(rangesFor(gather(50)) == Texts{"-128:127", "0:49"});
  CHECK(rangesFor(gather(1000)) == Texts{"-128:127", "0:999"});
  CHECK(rangesFor(gather(50), {.ranges = {"table=-3:3", "ids=7:9"}}) == Texts{"-3:3", "7:9"});
}

TEST_CASE("random inputs: shifts, sums and the indices of SCATTER get ranges that suit them") {
  const Shape shape{64};
  const auto binary = [&](Op op) {
    BlockBuilder builder;
    builder.input(DType::Int32, shape, "a");
    builder.output(builder.add(op, {"a", op == Op::Add ? "a" : builder.input(DType::Int32, shape)},
                               DType::Int32, shape));
    return builder.graph();
  };
  CHECK(rangesFor(binary(Op::LogicalLeftShift)) == Texts{"-2147483648:2147483647", "0:31"});
  CHECK(rangesFor(binary(Op::Add)) == Texts{"-1073741824:1073741823"});

  BlockBuilder builder;
  const Texts operands{builder.input(DType::Int8, {2, 21, 3}), builder.input(DType::Int32, {2, 19}),
                       builder.input(DType::Int8, {2, 19, 3})};
  builder.output(builder.add(Op::Scatter, operands, DType::Int8, {2, 21, 3}));
  CHECK(rangesFor(builder.graph()) == Texts{"-128:127", "0:20", "-128:127"});
}

TEST_CASE("random inputs: inputs that no one range suits") {
  BlockBuilder builder;
  addGather(builder, 1);
  // Every negative value gives a divisor of 0.
  builder.input(DType::Int32, {64}, "d");
  const std::string divisor = builder.add(
      Op::Maximum, {"d", builder.constant(ints(DType::Int32, {1}, {0}))}, DType::Int32, {64});
  builder.output(builder.add(Op::Intdiv, {"d", divisor}, DType::Int32, {64}));
  CHECK(rangesFor(builder.graph()) == Texts{"-128:127", "0:0", "1:2147483647"});
}

TEST_CASE("random inputs: the command line draws them by seed, and keeps them as a test") {
  const TemporaryFolder folder;
  BlockBuilder builder;
  const Shape shape{kDynamicDim, kDynamicDim};
  builder.output(
      builder.add(Op::Abs, {builder.input(DType::Fp32, shape, "x")}, DType::Fp32, shape));
  Graph graph = builder.graph();
  graph.version = versionOf(Edition::Tosa11);
  writeFile(folder / "model.tosa", serializeGraph(graph));
  const auto run = [&](Arguments flags) {
    flags.insert(flags.begin(), {folder / "model.tosa", "--threads=1"});
    return runModelCommand("model", flags);
  };
  const auto drawn = [&](const std::string& seed) {
    const Path saved = folder / "saved";
    REQUIRE(run({"--random_inputs", "--seed", seed, "--shape", "x=3,50", "--range", "x=-8:-4",
                 "--save_test", saved}) == 0);
    const Tensor output = readNpy(folder / "output-0.npy", DType::Fp32, {3, 50});
    CHECK(std::ranges::all_of(realsOf(output), [](double y) { return y >= 4 && y <= 8; }));
    CHECK(identical(
        TestCase({.descriptor = readDescriptor(saved / "desc.json")}).evaluate().outputs[0],
        output));
    return realsOf(output);
  };
  const std::vector<double> first = drawn("5");
  CHECK(first != drawn("6"));
  CHECK(first == drawn("5"));

  for (const auto& [flag, cause] : {std::pair{"--seed=1", "--shape"},
                                    {"--shape=y=3,4", "one of the inputs"},
                                    {"--shape=x=3", "declares"},
                                    {"--shape=x=3,,4", "must be like"},
                                    {"--ifm_file=x.npy", "cannot go with"}}) {
    CHECK(contains(refusalOf([&, flag = flag] { run({"--random_inputs", flag}); }), cause));
  }
  CHECK(contains(refusalOf([&] { run({"--range=x=0:1"}); }), "need --random_inputs"));
}

}  // namespace
}  // namespace assay::test

// Writing MLIR text. `scripts/check mlir` holds the same text to LLVM's and Arm's tools.
#include <fmt/format.h>

#include <random>

#include "core/block_scaled.h"
#include "core/elements.h"
#include "graph/builder.h"
#include "io/graph_file.h"
#include "mlir/writer.h"
#include "runtime/graph_loader.h"
#include "tests/cases/run.h"
#include "tosa_assay/model.h"

namespace assay::test {
namespace {

Graph parse(std::string_view text) { return parseGraph(SharedBytes::copyOf(bytesOf(text))); }

bool areSame(const Tensor& a, const Tensor& b) { return a && b ? identical(a, b) : !a && !b; }

/// Returns whether MLIR can express the graph.
bool checkRoundTrip(SampleGraph example) {
  // Some cases rest on how a .tosa file pads its data.
  if (fitsFile(example.graph)) example.graph = parse(serializeGraph(example.graph));
  std::string text;
  const std::string refusal = refusalOf([&] { text = formatMlir(example.graph); });
  const SampleResult before = run(example);
  if (refusal != "no refusal") {
    CHECK_MESSAGE(before.status != GraphStatus::Valid, refusal);
    return false;
  }
  INFO(text.substr(0, 2000));
  example.graph = parse(text);
  const SampleResult after = run(example);
  CHECK(after.status == before.status);
  if (before.status != GraphStatus::Valid) return true;
  CHECK(std::ranges::equal(after.outputs, before.outputs, areSame));
  // That run went through a .tosa file, which has no target.
  example.options.custom_op_library = exampleCustomLibrary();
  example.options.threads = 1;
  CHECK(describe(Model(example.graph, example.options).staticDiagnostics()) == "");
  return true;
}

TEST_CASE("MLIR: both sides of the rules keep their verdict and bits, or cannot be written") {
  int written = 0;
  int refused = 0;
  const std::vector<RuleCase> cases = allRuleCases(kNewestEdition);
  // Neighbours are much alike, and all of them take long under the sanitizers.
  for (size_t i = 0; i < cases.size(); i += 5) {
    const RuleCase& c = cases[i];
    CAPTURE(c.rule);
    for (const SampleGraph* example : {&c.trip, &c.inside})
      ++(checkRoundTrip(*example) ? written : refused);
  }
  CHECK(written > 10 * refused);
}

TEST_CASE("MLIR: constants of every type keep their bits, as a list, a splat or hexadecimal") {
  std::mt19937_64 random(1);
  for (const TypeRow& row : findOperator(Op::Const)->rows) {
    for (const Shape& shape : {Shape{1, 32}, Shape{2, 3, 64}}) {
      for (const bool is_splat : {false, true}) {
        const auto draw = [&](DType type, const Shape& dims) {
          Tensor drawn = Tensor::zeros(type, dims);
          const uint64_t first = random();
          for (int64_t i = 0; i < drawn.size(); ++i) setBits(drawn, i, is_splat ? first : random());
          return drawn;
        };
        Tensor value = draw(valueTypeOf(row.types[0]), shape);
        if (isBlockScaled(row.types[0]))
          value = Tensor::blockScaled(value, draw(DType::Fp8UE8M0, scaleShapeOf(shape)));
        BlockBuilder builder;
        builder.output(builder.constant(value));
        const std::string text = formatMlir(builder.graph());
        CHECK_MESSAGE(identical(parse(text).blocks[0].tensors[0].value, value), text);
      }
    }
  }
}

TEST_CASE("MLIR: the text of a small graph, with names that MLIR could not spell") {
  BlockBuilder builder;
  const std::string input = builder.input(DType::Fp32, {2}, "in \"1\"");
  const std::string lower = builder.add(Op::Clamp, {input}, DType::Fp32, {2},
                                        {.min_val = -INFINITY, .max_val = 1e20}, "1/x");
  builder.block().nodes.back().location = "layer\n1";
  builder.output(builder.add(Op::Abs, {lower}, DType::Fp32, {2}, {}, "1:x"));
  const std::string text = formatMlir(builder.graph());
  CHECK(contains(text, R"(@main(%in__1_: tensor<2xf32> {tosa.tensor_name = "in \221\22"}))"));
  CHECK(contains(
      text,
      "%t1_x = \"tosa.clamp\"(%in__1_) <{min_val = 0xFF800000 : f32, max_val = 1.0e+20 : f32, "
      "nan_mode = #tosa.nan_mode<PROPAGATE>}>"));
  CHECK(contains(
      text,
      R"(#tosa.target_env<specification_version = "1.0", level = "8k", profiles = [pro_int, pro_fp])"));
  const Block read = parse(text).blocks[0];
  CHECK(read.inputs == builder.block().inputs);
  CHECK(read.outputs == builder.block().outputs);
  CHECK(read.nodes[0].location == "layer\n1");
}

TEST_CASE("MLIR: a program with its inputs runs without any") {
  BlockBuilder builder;
  const std::string input = builder.input(DType::Int32, {2});
  builder.output(builder.add(Op::Abs, {input}, DType::Int32, {2}));
  std::string text;
  writeMlirWithInputs(builder.graph(), {{ints(DType::Int32, {2}, {-4, 9})}},
                      [&](std::string_view piece) { text += piece; });
  CHECK(integersOf(Model(bytesOf(text)).run({}).outputs.at(0)) == std::vector<int64_t>{4, 9});
}

TEST_CASE("MLIR: writing never makes an illegal graph legal, and passes no limit of the reader") {
  BlockBuilder open;
  open.output(
      open.add(Op::Reshape, {open.input(DType::Int8, {4}), open.shape({-1})}, DType::Int8, {4}));
  CHECK(contains(refusalOf([&] { formatMlir(open.graph()); }), "a size of -1"));

  // Each block calls the next one twice.
  Graph doubling;
  for (int i = 0; i <= 40; ++i) {
    BlockBuilder builder(i == 0 ? "main" : std::to_string(i));
    const std::string next = std::to_string(i + 1);
    const std::string flag = builder.constant(filled(DType::Bool, {}, 1));
    if (i < 40) builder.add({Op::CondIf, {flag}, {}, {.blocks = {next, next}}});
    doubling.blocks.push_back(builder.block());
  }
  CHECK(contains(refusalOf([&] { formatMlir(doubling); }), "more than 1000000 operations"));
}

}  // namespace
}  // namespace assay::test

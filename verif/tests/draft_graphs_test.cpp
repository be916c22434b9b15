// diff, compare and check on what the 1.1 draft adds.
#include "bounds/compliance.h"
#include "compare/program_backend.h"
#include "core/elements.h"
#include "findings/backend_analysis.h"
#include "testcase/test_case.h"
#include "tests/diff_fixture.h"
#include "tests/support/random_graph.h"
#include "tosa_assay/model.h"

namespace assay::test {
namespace {

Graph draftGraph(const BlockBuilder& builder) {
  Graph graph = builder.graph();
  graph.version = versionOf(Edition::Tosa11);
  return graph;
}

Tensor someBytes(const Shape& shape, RandomGraph& random) {
  Tensor tensor = Tensor::zeros(DType::Int8, shape);
  for (int64_t i = 0; i < tensor.size(); ++i) setInteger(tensor, i, random.between(-100, 100));
  return tensor;
}

/// A product that broadcasts both ways, with that zero point for A.
Network broadcastProduct(Op op, int64_t zero_point) {
  RandomGraph random(1);
  BlockBuilder b;
  const Tensor a = someBytes({2, 1, 3, 4}, random);
  const Tensor weights = someBytes(op == Op::Matmul ? Shape{3, 4, 5} : Shape{3, 5, 4}, random);
  b.output(b.add(
      op,
      {b.input(a.type(), a.shape(), "a"), b.constant(weights),
       b.constant(ints(DType::Int8, {1}, {zero_point})), b.constant(ints(DType::Int8, {1}, {0}))},
      DType::Int32, {2, 3, 3, 5}, {}, "product"));
  return {draftGraph(b), {a}};
}

TEST_CASE("1.1: a fault in a broadcast product is named, and its reproducers are VALID") {
  for (const Op op : {Op::Matmul, Op::MatmulT}) {
    CAPTURE(nameOf(op));
    const TemporaryFolder folder;
    const Findings findings = broadcastProduct(op, 7).analyse({broadcastProduct(op, 0).run()},
                                                              {.reproducers = folder.path()});
    REQUIRE(findings.origins.size() == 1);
    CHECK(findings.origins[0].cause.name == "zero-point-ignored");
    int graphs = 0;
    for (const auto& file : std::filesystem::recursive_directory_iterator(folder.path())) {
      if (file.path().extension() != ".tosa") continue;
      ++graphs;
      CHECK(describe(Model(file.path()).staticDiagnostics()) == "");
    }
    CHECK(graphs == 2);
  }
}

TEST_CASE("1.1: an INT64 that is off by one is found, however large it is") {
  BlockBuilder b;
  b.output(b.add(Op::Abs, {b.input(DType::Int64, {2})}, DType::Int64, {2}, {}, "y"));
  const Network network{draftGraph(b), {ints(DType::Int64, {2}, {INT64_MIN + 8, 5})}};
  const Findings findings = network.analyse({network.run({{"y", offBy(1)}})});
  REQUIRE(findings.origins.size() == 1);
  CHECK(findings.origins[0].wrong_elements == 1);
  CHECK(findings.origins[0].max_error == 1);
}

TEST_CASE("1.1: compare cuts up a graph whose shapes are dynamic and computed") {
  BlockBuilder b;
  const auto x = b.input(DType::Int32, {kDynamicDim}, "x");
  const auto sum = b.add(Op::Add, {x, x}, DType::Int32, {kDynamicDim}, {}, "sum");
  const auto length = b.add(Op::Dim, {sum}, DType::Shape, {1}, {}, "length");
  b.add({Op::AssertEqualShape, {length, length}, {}});
  const auto tiled = b.add(Op::Tile, {sum, length}, DType::Int32, {kDynamicDim}, {}, "tiled");
  b.output(b.add(Op::Abs, {tiled}, DType::Int32, {kDynamicDim}, {}, "y"));
  const TemporaryFolder folder;
  OutputFiles files;
  addTestCase(files, folder.path(), draftGraph(b),
              std::vector{ints(DType::Int32, {3}, {1, -2, 3})});
  files.commit();

  CompareRequest request;
  request.test = folder / "desc.json";
  request.model.threads = 1;
  for (const CompareMode mode :
       {CompareMode::Recursive, CompareMode::Intermediate, CompareMode::Graph}) {
    request.mode = mode;
    const Findings findings =
        analyseBackend(request, ProgramBackend("'" ASSAY_TEST_BACKEND "' --bump=tiled:100", 60));
    REQUIRE(findings.origins.size() == 1);
    CHECK(findings.tensors[findings.origins[0].tensor].name == "tiled");
  }
}

// The verdicts are those of tosa_verify.
TEST_CASE("1.1: a RESIZE of fp8 may be off by the relative bound and one rounding") {
  const auto passes = [](double result) {
    return checkCompliance(
               {.kind = Accuracy::Kind::MaxRelative, .max = 4, .scale = 0.006, .ulp_bound = 20},
               filled(DType::Fp8E5M2, {1}, result), filled(DType::Fp64, {1}, 2.5), {})
        .compliant;
  };
  // tosa_verify gives the range as 1.845 to 3.155.
  CHECK_FALSE(passes(1.75));
  CHECK(passes(2));
  CHECK(passes(3));
  CHECK_FALSE(passes(3.5));
}

TEST_CASE("1.1: with bounds, a product may overflow or underflow where a partial one could") {
  const auto passes = [](double result, double reference, double bound) {
    return checkCompliance({.kind = Accuracy::Kind::ReduceProduct, .n = 3},
                           filled(DType::Fp16, {1}, result), filled(DType::Fp64, {1}, reference),
                           filled(DType::Fp64, {1}, bound))
        .compliant;
  };
  CHECK(passes(HUGE_VAL, 2, 65450));
  CHECK_FALSE(passes(HUGE_VAL, 2, 65425));
  CHECK_FALSE(passes(-HUGE_VAL, 2, 1e6));
  CHECK_FALSE(passes(7, 2, 1e6));
  CHECK_FALSE(passes(0, 2, 1e6));
  CHECK(passes(0, 2, 1e12));
  // tosa_verify allows 1.5 ((1 + 2^-25 * 2^17 / 1.5)^3 - 1), which is 12.03 steps of 2^-10.
  for (const double step : {0x1p-10, -0x1p-10}) {
    CHECK(passes(1.5 + 12 * step, 1.5, 0x1p17));
    CHECK_FALSE(passes(1.5 + 13 * step, 1.5, 0x1p17));
  }
  CHECK_FALSE(passes(NAN, 2, 1e6));
  CHECK(passes(NAN, 2, 1e12));
  CHECK(passes(2, NAN, 2));
  CHECK_FALSE(passes(2, NAN, NAN));
}

}  // namespace
}  // namespace assay::test

#include "tosa_assay/cosim.h"

#include <memory>

#include "graph/builder.h"
#include "testcase/test_case.h"
#include "tests/support/test_support.h"

namespace assay {
namespace {

using namespace test;

/// "sum" = x + 10, and "out/0" is that in reverse.
struct Bench {
  explicit Bench(const std::vector<int64_t>& x = {1, 2, 3}) {
    BlockBuilder b;
    b.add(Op::Add,
          {b.input(DType::Int32, {3}, "x"), b.constant(ints(DType::Int32, {1}, {10}), "ten")},
          DType::Int32, {3}, {}, "sum");
    b.output(b.add(Op::Reverse, {"sum"}, DType::Int32, {3}, {}, "out/0"));
    const Tensor input = ints(DType::Int32, {3}, x);
    OutputFiles files;
    addTestCase(files, folder.path(), b.graph(), {&input, 1});
    files.commit();
    owner.reset(tosa_assay_open(folder.path().c_str()), tosa_assay_close);
  }

  void* handle() const { return owner.get(); }
  int submit(const char* tensor, const std::vector<int64_t>& values) const {
    for (int64_t i = 0; i < std::ssize(values); ++i)
      tosa_assay_put(handle(), tensor, i, values[i], 1);
    return tosa_assay_submit(handle(), tensor);
  }

  TemporaryFolder folder;
  std::shared_ptr<void> owner;
};

}  // namespace

TEST_CASE("cosim: a testbench can look up operands and expected values") {
  const Bench bench;
  void* handle = bench.handle();
  CHECK(std::string(tosa_assay_operator(handle, "sum")) == "ADD");
  CHECK(std::string(tosa_assay_operand(handle, "sum", 1)) == "ten");
  CHECK(std::string(tosa_assay_type(handle, "x")) == "INT32");
  CHECK(tosa_assay_dim(handle, "sum", 0) == 3);
  CHECK(tosa_assay_attribute(handle, "out/0", "axis", 0) == 0);
  CHECK(tosa_assay_expected(handle, "ten", 0) == 10);
  CHECK(tosa_assay_expected(handle, "out/0", 0) == 13);
}

TEST_CASE("cosim: each tensor is judged on the device's own earlier ones") {
  const Bench bench;
  CHECK(bench.submit("sum", {11, 12}) == TOSA_ASSAY_CLEAN);
  CHECK(contains(tosa_assay_message(bench.handle()), "66.7%"));
  CHECK(bench.submit("sum", {11, 12, 777}) == TOSA_ASSAY_ORIGIN);
  CHECK(contains(tosa_assay_message(bench.handle()), "expected 13, got 777"));
  CHECK(bench.submit("out/0", {777, 12, 11}) == TOSA_ASSAY_INHERITED);
  CHECK(tosa_assay_finish(bench.handle(), (bench.folder / "report.json").c_str()) == 1);
  CHECK(contains(mapFile(bench.folder / "report.json").text(), R"("verdict": "mismatch")"));
}

TEST_CASE("cosim: an X is a fault") {
  const Bench bench;
  tosa_assay_put(bench.handle(), "sum", 0, 11, 0);
  CHECK(tosa_assay_submit(bench.handle(), "sum") == TOSA_ASSAY_ORIGIN);
}

TEST_CASE("cosim: no earlier report outlasts a simulation with a mistake") {
  const Bench sound;
  const Path report = sound.folder / "report.json";
  sound.submit("out/0", {13, 12, 11});
  REQUIRE(tosa_assay_finish(sound.handle(), report.c_str()) == 0);
  const Bench misspelt;
  misspelt.submit("out_0", {13, 12, 11});
  CHECK(tosa_assay_finish(misspelt.handle(), report.c_str()) == -1);
  CHECK(contains(tosa_assay_error(misspelt.handle()), "out_0"));
  CHECK_FALSE(std::filesystem::exists(report));
}

TEST_CASE("cosim: after a mistake nothing passes") {
  const Bench bench;
  tosa_assay_put(bench.handle(), "sum", 3, 0, 1);
  CHECK(bench.submit("sum", {11, 12, 13}) == -1);
  CHECK(contains(tosa_assay_error(bench.handle()), "no element 3"));
  CHECK(tosa_assay_finish(Bench().handle(), "") == -1);
  const Bench only_input;
  CHECK(only_input.submit("x", {1, 2, 3}) == TOSA_ASSAY_CLEAN);
  CHECK(tosa_assay_finish(only_input.handle(), "") == -1);
  CHECK(tosa_assay_submit(Bench().handle(), "sum") == -1);
  CHECK(tosa_assay_size(Bench().handle(), "Sum") == -1);
  CHECK(contains(tosa_assay_error(Bench({INT32_MAX, 0, 0}).handle()), "the test is UNPREDICTABLE"));
}

}  // namespace assay

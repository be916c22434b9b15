#include "cli/model_command.h"

#include "core/elements.h"
#include "graph/builder.h"
#include "io/npy.h"
#include "testcase/test_case.h"
#include "tests/support/test_support.h"
#include "tools/graph_summary.h"

namespace assay {
namespace {

using namespace test;
namespace fs = std::filesystem;

/// "../up" = x + x, and the output is its absolute value.
Graph sumGraph(const Shape& output_shape = {2}) {
  BlockBuilder b;
  const auto x = b.input(DType::Int32, {2}, "x");
  const auto sum = b.add(Op::Add, {x, x}, DType::Int32, {2}, {}, "../up");
  b.output(b.add(Op::Abs, {sum}, DType::Int32, output_shape, {}, "y"));
  return b.graph();
}

struct Case {
  explicit Case(const Graph& graph = sumGraph(),
                const Tensor& input = ints(DType::Int32, {2}, {3, -4})) {
    OutputFiles files;
    addTestCase(files, folder.path(), graph, {&input, 1});
    files.commit();
  }

  std::string at(const std::string& name) const { return folder / name; }
  int run(Arguments arguments) const {
    arguments.push_back("--logfile=" + at("log"));
    return runModelCommand("model", arguments);
  }
  int runWith(Arguments arguments = {}) const {
    arguments.push_back("--test_desc=" + at("desc.json"));
    return run(arguments);
  }
  std::string refusal(const Arguments& arguments) const {
    return refusalOf([&] { runWith(arguments); });
  }
  std::string text(const std::string& name) const { return std::string(mapFile(at(name)).text()); }
  bool holds(const std::string& name, const std::vector<int64_t>& values) const {
    return integersOf(readNpy(at(name), DType::Int32, {2})) == values;
  }

  TemporaryFolder folder;
};

}  // namespace

TEST_CASE("command: every way to name a test gives its outputs") {
  const Case c;
  writeFile(c.at("settings"), "# 2021\r\n  test_desc=" + c.at("desc.json") + "\r\n");
  const std::vector<Arguments> ways{
      {"-Ctest_desc=" + c.at("desc.json"), "-Ctosa_file=", "-Ceval=0x1"},
      {"-C", "test_desc=" + c.at("desc.json")},
      {"--test_desc", c.at("desc.json"), "--tosa_level", "NONE", "-p0", "-dALL", "-lhigh"},
      {"-F", c.at("settings")},
      {c.at("desc.json")},
      {c.at("model.tosa")},
      {c.at("")}};
  for (const Arguments& arguments : ways) {
    CHECK(c.run(arguments) == 0);
    CHECK(c.holds("output-0.npy", {6, 8}));
    fs::remove(c.at("output-0.npy"));
  }
}

TEST_CASE("command: a graph without a descriptor is run if it gets inputs, and else only checked") {
  const Case c;
  fs::remove(c.at("desc.json"));
  CHECK(c.run({c.at("model.tosa")}) == 0);
  CHECK(contains(c.text("log"), "not evaluated"));
  CHECK(c.run({c.at("model.tosa"), "--ifm_file=" + c.at("input-0.npy")}) == 0);
  CHECK(c.holds("output-0.npy", {6, 8}));
}

TEST_CASE("command: beside the path of a graph, files are named from the working folder") {
  const Case c;
  OutputFiles files;
  addNpy(files, c.at("work/input-0.npy"), ints(DType::Int32, {2}, {1, -1}));
  files.commit();
  const Path usual = fs::current_path();
  fs::current_path(c.at("work"));
  CHECK_NOTHROW(c.run({"../model.tosa", "--ifm_file=input-0.npy", "--ofm_file=y.npy"}));
  fs::current_path(usual);
  CHECK(c.holds("work/y.npy", {2, 2}));
}

TEST_CASE("command: a run that cannot give what was asked for never passes as VALID") {
  const Case c;
  const auto refusal = [&](const Arguments& words) { return refusalOf([&] { c.run(words); }); };
  CHECK(contains(refusal({"--test_desc=" + c.at("typo.json"), "--tosa_file=model.tosa"}), "typo"));
  CHECK(contains(refusal({c.at("desc.json"), "second.json"}), "second.json"));

  writeFile(c.at("desc.json"), R"({"tosa_file": "model.tosa", "ofm_name": ["y"],
      "ofm_file": ["y.npy"], "ifm_names": ["x"], "ifm_file": ["input-0.npy"]})");
  CHECK(contains(c.refusal({}), "ifm_name has 0 entries"));

  fs::remove(c.at("desc.json"));
  CHECK(contains(refusal({c.at("model.tosa"), "--ofm_file=y.npy"}), "inputs are \"x\""));
  CHECK(contains(refusal({c.at("model.tosa"), "--dump_tensors=" + c.at("dump")}), "ifm_file"));
  CHECK(c.runWith({"--tosa_file=model.tosa", "--ifm_file=input-0.npy", "--ofm_file=y.npy"}) == 0);
  CHECK(c.holds("y.npy", {6, 8}));
}

TEST_CASE("command: nothing is written over the graph, the descriptor or another result") {
  const Case c;
  CHECK(contains(c.refusal({"--ofm_file=./model.tosa"}), "will not replace a file that is read"));
  CHECK(contains(c.refusal({"--report=" + c.at("desc.json")}), "will not replace a file of"));
  CHECK(contains(c.refusal({"--report=" + c.at("output-0.npy")}), "two different results"));
  CHECK(contains(c.refusal({"--input_sets=" + c.at(""), "--ifm_file=a/x.npy,b/x.npy"}),
                 "would be one file"));
  CHECK(c.runWith({"--ofm_file=input-0.npy"}) == 0);
  CHECK(c.holds("input-0.npy", {6, 8}));
}

TEST_CASE("command: a dump that cannot be written is trouble, whatever the verdict") {
  const Case misshapen(sumGraph({3}));
  fs::create_directories(misshapen.at("dump/_._up~1.npy"));
  CHECK(contains(misshapen.refusal({"--dump_tensors=" + misshapen.at("dump")}), "cannot write"));
  CHECK_FALSE(fs::exists(misshapen.at("dump/x.npy")));
}

TEST_CASE("command: only a VALID graph gets outputs, and every verdict gets a report") {
  const Case overflowing(sumGraph(), ints(DType::Int32, {2}, {1, INT32_MAX}));
  CHECK(overflowing.runWith({"--report", overflowing.at("report.json")}) == 1);
  CHECK(contains(overflowing.text("report.json"), R"("rule": "add.overflow")"));
  CHECK(contains(overflowing.text("report.json"), R"("result": 4294967294)"));
  CHECK(contains(overflowing.text("log"), "first at element [1]; 1 element fails"));
  CHECK_FALSE(fs::exists(overflowing.at("output-0.npy")));
  CHECK(overflowing.runWith({"--validate_only=1"}) == 0);

  const Case misshapen(sumGraph({3}));
  fs::remove(misshapen.at("input-0.npy"));
  CHECK(misshapen.runWith() == 2);
}

TEST_CASE("command: bad flags, names and files are refused, and leave no output") {
  const Case c;
  CHECK(contains(c.refusal({"--precise=1"}), "--precise"));
  CHECK(contains(c.refusal({"-Ctest_dsc=x"}), "test_dsc"));
  writeFile(c.at("settings"), "output_dir=my results\n");
  CHECK(contains(c.refusal({"-F", c.at("settings")}), "cannot hold a space"));
  CHECK(contains(c.refusal({"--tosa_level=9K"}), "EIGHTK"));
  CHECK(contains(c.refusal({"--eval=maybe"}), "0 or 1"));
  CHECK(contains(c.refusal({"--extensions=int17"}), "EXT-INT16"));
  CHECK(contains(c.refusal({"--ifm_name=X"}), "inputs are \"x\""));
  CHECK(contains(c.refusal({"--ofm_name=z"}), "outputs are \"y\""));
  CHECK(contains(c.refusal({"--ifm_file=absent.npy"}), "absent.npy"));
  CHECK(contains(c.refusal({"--dump_intermediates=1", "--fp_format=%n"}), "--fp_format"));
  CHECK(contains(c.refusal({"--report=" + c.at("desc.json/report")}), "desc.json/report"));
  CHECK_FALSE(fs::exists(c.at("output-0.npy")));
}

TEST_CASE("command: dumps hold every tensor, and a name cannot leave the folder") {
  const Case c;
  CHECK(c.runWith({"--dump_tensors=" + c.at("dump"), "--dump_intermediates=1"}) == 0);
  CHECK(c.holds("dump/x.npy", {3, -4}));
  CHECK(c.holds("dump/_._up~1.npy", {6, -8}));
  CHECK(contains(c.text("log"), "Name: y DType=INT32 isValid=1 Rank=1 Shape=[2, ]\n[ 6  8 ]"));
}

TEST_CASE("command: input sets get a folder of outputs each, and the worst verdict") {
  const Case c;
  OutputFiles files;
  addNpy(files, c.at("sets/a.npy"), ints(DType::Int32, {2}, {INT32_MIN, 0}));
  addNpy(files, c.at("sets/b/input-0.npy"), ints(DType::Int32, {2}, {1, -2}));
  files.commit();
  CHECK(c.runWith({"--input_sets=" + c.at("sets"), "--output_dir=" + c.at("out")}) == 1);
  CHECK(c.holds("out/b/output-0.npy", {2, 4}));
  CHECK_FALSE(fs::exists(c.at("out/a")));
}

TEST_CASE("command: precise mode writes fp64 results, and bounds if the descriptor asks") {
  BlockBuilder b;
  b.output(b.add(Op::ReduceSum, {b.input(DType::Fp16, {3}, "x")}, DType::Fp16, {1}, {}, "y"));
  const Case c(b.graph(), reals(DType::Fp16, {3}, {4096, 1, -2}));
  TestDescriptor descriptor = readDescriptor(c.at("desc.json"));
  descriptor.bounds_file_required = true;
  writeFile(c.at("desc.json"), formatDescriptor(descriptor));
  CHECK(c.runWith({"--precise_mode=1"}) == 0);
  CHECK(realAt(readNpy(c.at("output-0.npy"), DType::Fp64, {1}), 0) == 4095);
  CHECK(realAt(readNpy(c.at("bounds_output-0.npy"), DType::Fp64, {1}), 0) == 4099);
}

TEST_CASE("command: a variable's file gets its final value, however often the run is repeated") {
  BlockBuilder b;
  const auto state = b.variable(DType::Fp32, {1}, reals(DType::Fp32, {1}, {10}), "state");
  b.output(b.add(Op::Add, {state, b.input(DType::Fp32, {1}, "x")}, DType::Fp32, {1}, {}, "y"));
  b.add({Op::Identity, {"y"}, {state}});
  const Case c(b.graph(), reals(DType::Fp32, {1}, {1}));
  const auto value = [&] { return realAt(readNpy(c.at("state.npy"), DType::Fp32, {1}), 0); };
  CHECK(c.runWith({"--variable_name=state", "--variable_file=state.npy", "--repeat=3"}) == 0);
  CHECK(value() == 11);
  CHECK(c.runWith({"--variable_name=state", "--variable_file=state.npy",
                   "--initialize_variable_tensor_from_numpy=1"}) == 0);
  CHECK(value() == 12);

  b.add({Op::Abs, {"x"}, {state}});
  const Case twice(b.graph(), reals(DType::Fp32, {1}, {-5}));
  CHECK(twice.runWith({"--dump_tensors=" + twice.at("dump"), "--repeat=2"}) == 0);
  CHECK(realAt(readNpy(twice.at("dump/state.npy"), DType::Fp32, {1}), 0) == 5);

  const Arguments precise{"--variable_name=state", "--variable_file=state.npy", "-p1",
                          "--initialize_variable_tensor_from_numpy=1"};
  CHECK(c.runWith(precise) == 0);
  CHECK(value() == 12);
  CHECK(realAt(readNpy(c.at("precise_state.npy"), DType::Fp64, {1}), 0) == 13);
  Arguments elsewhere = precise;
  elsewhere.push_back("--output_dir=" + c.at("ref"));
  CHECK(c.runWith(elsewhere) == 0);
  CHECK(value() == 12);
  CHECK(realAt(readNpy(c.at("ref/state.npy"), DType::Fp64, {1}), 0) == 13);

  CHECK(c.runWith({"--initialize_variable_tensor_from_numpy=1"}) == 0);
  CHECK(contains(c.text("log"), "variable_name lacks \"state\""));
}

TEST_CASE("command: a variable that starts from its file is not unwritten in a graph in error") {
  BlockBuilder b;
  const auto state = b.variable(DType::Fp32, {1}, {}, "state");
  const auto sum = b.add(Op::Add, {state, b.input(DType::Fp32, {1}, "x")}, DType::Fp32, {1});
  b.output(b.add(Op::Abs, {sum}, DType::Fp32, {2}));
  const Case c(b.graph(), reals(DType::Fp32, {1}, {1}));
  CHECK(c.runWith() == 1);
  for (const std::string file : {"input-0.npy", "absent.npy"}) {
    CHECK(c.runWith({"--variable_name=state", "--variable_file=" + file,
                     "--initialize_variable_tensor_from_numpy=1"}) == 2);
  }
}

TEST_CASE("a summary gives the profiles, extensions and level that a graph needs") {
  BlockBuilder b;
  const Shape rank7(7, 1);
  b.output(b.add(Op::Cast, {b.input(DType::Bf16, rank7)}, DType::Fp8E4M3, rank7));
  const GraphSummary summary = summarize(b.graph(), {});
  CHECK(summary.profiles == kProFp);
  CHECK(summary.extensions == (kExtBf16 | kExtFp8E4M3));
  CHECK(summary.level == "NONE");
  CHECK(summary.status == GraphStatus::Unpredictable);
  const GraphSummary on_target =
      summarize(b.graph(), {.level = Level::None, .profiles = {"fp"}, .extensions = {"bf16"}});
  CHECK(contains(formatSummary(on_target), "needs EXT-FP8E4M3, which the target lacks"));
  CHECK(contains(formatSummaryJson(on_target), R"("status": "ERROR")"));
}

}  // namespace assay

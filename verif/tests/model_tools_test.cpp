// The commands around the model, as a user calls them: inspect, infer-shapes and --timing.
#include <regex>

#include "cli/commands.h"
#include "graph/builder.h"
#include "io/graph_file.h"
#include "testcase/test_case.h"
#include "tests/support/captured_output.h"

namespace assay {
namespace {

using namespace test;

struct Printed {
  int exit_code;
  std::string text;
};

Printed run(const Arguments& arguments) {
  const CapturedOutput output;
  const int exit_code = runGuarded("tosa_assay", [&] { return runAssay(arguments); });
  return {exit_code, output.text()};
}

/// y = |x + z|
Graph sumOf(const Shape& x, const Shape& z, const Shape& y) {
  BlockBuilder b;
  const std::vector operands{b.input(DType::Int32, x, "x"), b.input(DType::Int32, z, "z")};
  const auto sum = b.add(Op::Add, operands, DType::Int32, y, {}, "sum");
  b.output(b.add(Op::Abs, {sum}, DType::Int32, y, {}, "y"));
  return b.graph();
}

}  // namespace

TEST_CASE("inspect lists what a graph holds, and exits with its verdict") {
  const TemporaryFolder folder;
  writeFile(folder / "good.tosa", serializeGraph(sumOf({2, 3}, {1, 3}, {2, 3})));
  const Printed good = run({"inspect", folder / "good.tosa", "--json", folder / "r.json"});
  CHECK(good.exit_code == 0);
  for (const char* part : {"\"z\" INT32 [1, 3]", "\"y\" INT32 [2, 3]", "ABS 1", "ADD 1", "VALID"})
    CHECK(contains(good.text, part));
  CHECK(contains(readFile(folder / "r.json").text(), R"("status": "VALID")"));

  writeFile(folder / "bad.tosa", serializeGraph(sumOf({2, 3}, {3, 3}, {2, 3})));
  const Printed bad = run({"inspect", folder / "bad.tosa", "--json", folder / "r.json"});
  CHECK(bad.exit_code == 2);
  CHECK(contains(bad.text, "ADD -> \"sum\""));
  CHECK(contains(readFile(folder / "r.json").text(), R"("status": "ERROR")"));
  CHECK(run({"inspect", folder / "absent.tosa"}).exit_code == kExitCannotRun);
}

TEST_CASE("infer-shapes writes the static graph, or gives the verdict of those shapes") {
  const TemporaryFolder folder;
  Graph graph = sumOf({kDynamicDim, 3}, {kDynamicDim, 3}, {kDynamicDim, 3});
  graph.version = versionOf(kNewestEdition);
  writeFile(folder / "g.tosa", serializeGraph(graph));
  const auto infer = [&](const std::string& shapes) {
    writeFile(folder / "r.json", R"({"tosa_file": "g.tosa", "shapes": )" + shapes + "}");
    return run({"infer-shapes", folder / "r.json"});
  };
  const auto shape = [&] { return Model(folder / "resolved_g.tosa").outputs().at(0).shape; };
  CHECK(infer(R"({"x": [1, 3], "z": [5, 3]})").exit_code == 0);
  CHECK(shape() == Shape{5, 3});
  CHECK(infer(R"({"x": [7, 3], "z": [7, 3]})").exit_code == 0);
  CHECK(shape() == Shape{7, 3});

  const Printed clash = infer(R"({"x": [4, 3], "z": [5, 3]})");
  CHECK(clash.exit_code == 2);
  CHECK(contains(clash.text, "not written by this run"));
  CHECK(shape() == Shape{7, 3});
}

TEST_CASE("--timing gives each step with its number of runs, and their total") {
  const TemporaryFolder folder;
  OutputFiles files;
  addTestCase(files, folder.path(), sumOf({3}, {3}, {3}),
              std::vector(2, filled(DType::Int32, {3}, 1)));
  files.commit();
  const Printed timed = run({"run", folder.path(), "--timing", "--repeat=4", "--kernels=plain"});
  CHECK(timed.exit_code == 0);
  for (const char* line :
       {R"(\d +4  ADD +plain +"sum"\n)", R"(\d +4  ABS +plain +"y"\n)", R"(100\.0%  total\n)"})
    CHECK(std::regex_search(timed.text, std::regex(line)));
  CHECK(run({"run", folder.path()}).text.empty());
}

}  // namespace assay

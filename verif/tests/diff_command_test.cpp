// diff from files to reports.
#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "diff_fixture.h"
#include "dump/dump_writer.h"
#include "findings/dump_analysis.h"
#include "findings/heat_maps.h"
#include "io/json.h"
#include "report/json_report.h"
#include "report/junit.h"
#include "report/terminal.h"
#include "testcase/test_case.h"

namespace assay::test {
namespace {

/// A test and one dump of it, on disk.
struct Bench {
  Network net;
  TemporaryFolder folder;

  explicit Bench(Network network, const std::map<std::string, Fault>& faults = {},
                 const DumpOptions& stored = {},
                 const std::set<std::string>& keys = {"a", "b", "c", "d"})
      : net(std::move(network)) {
    OutputFiles files;
    addTestCase(files, folder.path(), net.graph, net.inputs);
    files.commit();
    const SimulatedRun run = net.run(faults);
    DumpWriter writer(folder / "dump", net.graph, stored);
    for (const TensorDecl& tensor : net.graph.blocks[0].tensors) {
      if (keys.contains(tensor.name)) writer.add(tensor.name, run.valueOf(tensor.name));
    }
    writer.commit();
  }

  Findings diff(DiffRequest request = {}) const {
    request.test = folder / "desc.json";
    request.dumps = {folder / "dump"};
    request.model.threads = 1;
    return analyseDumps(request);
  }

  Findings diffWaiving(const std::string& waivers) const {
    writeFile(folder / "waivers.json", "{\"waivers\": [" + waivers + "]}");
    return diff({{.waivers = folder / "waivers.json"}});
  }
};

TEST_CASE("the command writes its reports and exits with the verdict") {
  const Bench bench(chainOfSums(), {{"b", offBy(3, 2)}}, {.format = "hex"});
  const Path json = bench.folder / "out.json";
  CHECK(diffCommand({"--dump", bench.folder / "dump", "--allow", "abs=3@b", bench.folder.path()}) ==
        0);
  CHECK(
      diffCommand({bench.folder.path(), "--dump", bench.folder / "dump", "--json", json, "--junit",
                   bench.folder / "out.xml", "--overlay", bench.folder / "overlay.json"}) == 1);

  const Json report = readJsonFile(json);
  CHECK(report["verdict"] == "mismatch");
  CHECK(report["origins"][0]["tensor"] == "b");
  const Json& element = report["origins"][0]["first_wrong"][0];
  CHECK(element["byte_address"] == 8);
  CHECK(element["line"].get<int>() >= 3);
  CHECK(contains(mapFile(bench.folder / "out.xml").text(), R"(tests="4" failures="1")"));
  const Json nodes = readJsonFile(bench.folder / "overlay.json")["main"]["results"];
  CHECK(nodes["main/op1"]["value"] == "clean");
  CHECK(nodes["main/op3"]["value"] == "inherited");
}

TEST_CASE("an invalid test gets its verdict, and no reproducers") {
  Network net = chainOfSums();
  net.inputs = {filled(DType::Int32, {4}, INT32_MAX - 25)};
  const Bench bench(net, {{"a", offBy(1)}});
  const Findings findings = bench.diff({{.reproducers = bench.folder / "cases"}});
  CHECK(findings.verdict == Verdict::InvalidTest);
  CHECK(terminalReport(findings).starts_with("INVALID TEST  the test is UNPREDICTABLE"));
  CHECK(contains(junitReport(findings), "errors=\"1\""));
  CHECK_FALSE(std::filesystem::exists(bench.folder / "cases/1-a/desc.json"));
}

TEST_CASE("a report replaces neither another nor the test") {
  const Bench bench(chainOfSums());
  const std::string test = bench.folder / "desc.json";
  const std::string report = bench.folder / "report";
  const auto refusal = [&](const std::string& html, const std::string& json) {
    return refusalOf([&] {
      runAssay({"diff", test, "--dump", bench.folder / "dump", "--html", html, "--json", json});
    });
  };
  CHECK(contains(refusal(report, report), "two reports would go here"));
  CHECK(contains(refusal(report, test), "will not replace a file of the test"));
  CHECK_FALSE(std::filesystem::exists(report));
}

TEST_CASE("outputs may have the descriptor's file names, whatever else is dumped") {
  const Bench bench(chainOfSums(), {{"d", offBy(1)}}, {}, {"c", "d"});
  TestDescriptor descriptor = readDescriptor(bench.folder / "desc.json");
  descriptor.outputs.files = {"result.npy"};
  writeFile(descriptor.source, formatDescriptor(descriptor));
  std::filesystem::rename(bench.folder / "dump/d.npy", bench.folder / "dump/result.npy");
  CHECK(tensorNamed(bench.diff(), "d").state == TensorState::Origin);
  std::filesystem::remove(bench.folder / "dump/c.npy");
  CHECK(tensorNamed(bench.diff(), "d").state == TensorState::Origin);
}

TEST_CASE("a dump of the inputs alone is no pass") {
  const Bench bench(chainOfSums(), {}, {}, {"x"});
  CHECK(contains(refusalOf([&] { bench.diff(); }), "nothing to judge"));
}

TEST_CASE("values that fit another layout or byte order name the flag") {
  const Bench planar(chainOfSums({1, 2, 3, 4}), {{"c", offBy(1)}},
                     {.format = "raw", .layout = "nchw"});
  CHECK(contains(refusalOf([&] { planar.diff(); }), "--layout=nchw"));
  const Bench swapped(chainOfSums(), {}, {.format = "raw", .byte_order = "big"});
  CHECK(contains(refusalOf([&] { swapped.diff(); }), "--byte-order=big"));
  CHECK(swapped.diff({.trust_flags = true}).verdict == Verdict::Mismatch);

  const Fault swaps_bytes = [](Tensor& tensor) {
    for (int64_t i = 0; i < tensor.size(); ++i) setInteger(tensor, i, integerAt(tensor, i) << 24);
  };
  CHECK(Bench(chainOfSums(), {{"d", swaps_bytes}}, {.format = "raw"}).diff().origins.size() == 1);
}

TEST_CASE("waived origins are shown, and only new ones fail") {
  const Bench bench(chainOfSums(), {{"a", offBy(1)}, {"c", offBy(5)}});
  const Findings one =
      bench.diffWaiving(R"({"operator": "add", "max_error": 1, "reason": "known"}, "z*")");
  CHECK(one.verdict == Verdict::Mismatch);
  CHECK(one.origins.at(0).waiver == "known");
  CHECK_FALSE(one.origins.at(1).waiver);
  CHECK(one.advice == std::vector<std::string>{"Waiver 2 accepts no origin."});

  const Findings both = bench.diffWaiving(R"("a", {"tensor": "?"})");
  CHECK(both.verdict == Verdict::Match);
  CHECK(terminalReport(both).starts_with("MATCH  2 origins"));
  CHECK(bench.diffWaiving(R"({"tensor": "*", "cause": "pool-divisor"})").verdict ==
        Verdict::Mismatch);
  for (const char* bad : {R"({"tensor": "a", "max_eror": 1})", R"({"reason": "all"})", "3",
                          R"({"operator": "CONV"})"}) {
    CHECK(contains(refusalOf([&] { bench.diffWaiving(bad); }), "waivers.json: waiver 1"));
  }
}

TEST_CASE("a waiver must accept an origin in every dump") {
  const Network net = chainOfSums();
  const AnalysisOptions options{.waivers = {{.tensor = "b", .max_error = 1}}};
  const SimulatedRun small = net.run({{"b", offBy(1)}});
  CHECK(net.analyse({small, net.run({{"b", offBy(-1)}})}, options).verdict == Verdict::Match);
  const Findings findings = net.analyse({small, net.run({{"b", offBy(50)}}), small}, options);
  CHECK(findings.verdict == Verdict::Mismatch);
  CHECK(findings.origins.at(0).dump == 1);
  CHECK(findings.origins.at(0).max_error == 50);
  CHECK(findings.origins.at(0).repeatability.origin_in == 3);
}

TEST_CASE("a float far from the reference does not pass for want of a bound") {
  // Each product may overflow within its bound, and so the specification allows anything.
  BlockBuilder main;
  const Shape shape{1, 1, 2};
  const std::string zero = main.constant(filled(DType::Fp16, {1}, 0));
  const std::string w = main.constant(reals(DType::Fp16, {1, 2, 2}, {1, 1, -1, -1}));
  main.add(Op::Matmul, {main.input(DType::Fp16, shape, "x"), w, zero, zero}, DType::Fp16, shape, {},
           "a");
  main.output(main.add(Op::Abs, {"a"}, DType::Fp16, shape, {}, "b"));
  const Network net{main.graph(), {reals(DType::Fp16, shape, {60000, 30000})}};
  const Bench wrong(net, {{"b", offBy(-90000)}}, {}, {"b"});
  // Whatever the sum was, its ABS cannot be negative.
  CHECK(wrong.diff().verdict == Verdict::Mismatch);
  CHECK(wrong.diff({{.limits = {"rel=0.01"}}}).verdict == Verdict::Mismatch);
}

TEST_CASE("a reproducer is a test that shows the same fault") {
  const Bench bench(chainOfSums(), {{"a", offBy(100)}, {"c", offBy(5, 1)}}, {}, {"a", "d"});
  const Findings whole = bench.diff({{.reproducers = bench.folder / "cases"}});
  const Path folder = whole.origins.at(1).reproducer;
  const Findings alone = analyseDumps({{.test = folder}, {folder / "dump"}});
  CHECK(statesOf(alone) == "d:origin");
  CHECK(alone.origins.at(0).suspects.size() == 3);
  CHECK(alone.origins.at(0).wrong_elements == 1);
  CHECK(alone.origins.at(0).first_wrong.at(0).actual == "46");
}

TEST_CASE("a reproducer keeps X, and stands in for an operator where there is none") {
  const Network net = chainOfSums();
  SimulatedRun run = net.run().keepOnly({"x"});
  using enum ElementState;
  run.tensors["x"].states = {Known, Unknown, NotDumped, Known};
  const TemporaryFolder cases;
  const Path folder = net.analyse({run}, {.reproducers = cases.path()}).origins.at(0).reproducer;
  const OriginFinding alone = analyseDumps({{.test = folder}, {folder / "dump"}}).origins.at(0);
  CHECK(alone.wrong_elements == 1);
  CHECK(alone.unknown_elements == 1);
}

TEST_CASE("layers are named from locations and from debug.json") {
  const std::string stack =
      R"({"nn_module_stack": {"z": ["", "Net"], "a": ["block.fc", "torch.nn.Linear"]}})";
  Network net = chainOfSums();
  std::vector<Node>& nodes = net.graph.blocks[0].nodes;
  nodes[1].location = "loc(\"dense/BiasAdd\")";
  nodes[2].location = "loc(unknown)";
  nodes[3].location = "{\"torch_info\": " + stack + "}";
  const Bench bench(net);
  writeFile(bench.folder / "debug.json",
            R"([{"tosa_info": {"node_name": "d"}, "torch_info": )" + stack + "}, 1]");
  const Findings findings = bench.diff();
  CHECK(tensorNamed(findings, "a").layer == "dense/BiasAdd");
  CHECK(tensorNamed(findings, "b").layer.empty());
  CHECK(tensorNamed(findings, "c").layer == "block.fc (Linear)");
  CHECK(tensorNamed(findings, "d").layer == "block.fc (Linear)");
}

TEST_CASE("names stay text in every report") {
  const Network net = chainOfSums();
  Findings findings = net.analyse({net.run({{"a", offBy(1)}})});
  findings.tensors[1].name = "<a \"&\x1b[2J\xff>";
  const std::string plain = terminalReport(findings, {.everything = true});
  CHECK_FALSE(contains(plain, "\x1b"));
  CHECK(contains(terminalReport(findings, {.colour = true}), "\x1b[1;31mMISMATCH"));
  CHECK(contains(junitReport(findings), "name=\"&lt;a &quot;&amp;\\x1b[2J\xEF\xBF\xBD&gt;\""));
  CHECK(parseJson(bytesOf(jsonReport(findings)))["origins"][0]["tensor"] ==
        "<a \"&\x1b[2J\xEF\xBF\xBD>");
}

TEST_CASE("an origin's errors are counted by place, size and bit") {
  const Network net = chainOfSums();
  const Fault fault = [](Tensor& a) { a = ints(DType::Int32, {4}, {11, 11, 13, 12}); };
  const OriginFinding origin = net.analyse({net.run({{"a", fault}})}).origins.at(0);
  REQUIRE(origin.histogram.size() == 3);
  CHECK(origin.histogram[0].count == 1);
  CHECK(origin.histogram[2].count == 2);
  CHECK(origin.bits.at(0).set == 2);
  CHECK(origin.bits.at(0).cleared == 1);

  // 65 columns make cells of two, and a last cell of one.
  const std::vector<int64_t> wrong{0, (65 + 64) * 2 + 1};
  const HeatMap map = heatMapsOf({1, 2, 65, 2}, wrong).at(0);
  CHECK(map.columns == 33);
  CHECK(map.cells.front() == 0.25);
  CHECK(map.cells.back() == 0.5);
}

}  // namespace
}  // namespace assay::test

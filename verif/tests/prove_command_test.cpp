#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "io/graph_file.h"
#include "io/json.h"
#include "prove/prove.h"
#include "report/proof_report.h"
#include "tests/prove_fixture.h"

namespace assay {
namespace {

using namespace test;

/// A convolution beside a lookup of 100 rows.
Graph lookupGraph(const std::string& indices = "input:0") {
  QuickBlock b;
  b.output(b.convolve(b.input(DType::Int8, {1, 1, 1, 4}, "image"),
                      filled(DType::Int8, {1, 1, 1, 4}, 64), {0}));
  return b.finish(b.gather(b.input(DType::Int32, {1, 4}, indices), 100));
}

struct ProveFolder : TemporaryFolder {
  explicit ProveFolder(const Graph& graph) {
    writeFile(*this / "model.tosa", serializeGraph(graph));
  }

  int prove(Arguments flags) const {
    flags.insert(flags.begin(), {"prove", *this / "model.tosa"});
    return runAssay(flags);
  }
};

TEST_CASE("prove command: a witness replays, and goes once the graph is proved") {
  const ProveFolder folder(lookupGraph());
  const Path witness = folder / "witness";
  CHECK(folder.prove({"--witness", witness, "--json", folder / "proof.json"}) == 1);
  CHECK(runAssay({"run", "--test_desc=" + (witness / "desc.json").native()}) == 1);
  const Json report = readJsonFile(folder / "proof.json");
  CHECK(report["verdict"] == "refuted");
  CHECK(report["inputs"][1]["safe_range"]["high"] == 99);
  CHECK(report["layers"][0]["accumulator"]["bits"] == 16);
  CHECK(report["layers"][0]["accumulator"]["headroom"] == 16);

  CHECK(folder.prove({"--witness", witness, "--range", "input:0=0:99"}) == 0);
  CHECK(!std::filesystem::exists(witness / "desc.json"));
  CHECK(folder.prove({"--timeout", "0"}) == 4);
}

TEST_CASE("prove command: the witness of one function of several replays by itself") {
  const TemporaryFolder folder;
  writeFile(folder / "two.mlir", R"(!t = tensor<2xi32>
    func.func @main(%x: !t) -> !t { return %x : !t }
    func.func @twice(%x: !t) -> !t {
      %y = tosa.add %x, %x : (!t, !t) -> !t
      return %y : !t
    })");
  CHECK(runAssay({"prove", folder / "two.mlir", "--function=twice", "--witness", folder / "w"}) ==
        1);
  CHECK(runAssay({"run", folder / "w"}) == 1);
}

TEST_CASE("prove command: a witness of several runs starts from their variables") {
  QuickBlock b;
  const std::string count = b.variable(DType::Int8, {1, 1}, filled(DType::Int8, {1, 1}, 0));
  const std::string index = b.cast(count, DType::Int32);
  const std::string row = b.gather(index, 5);
  b.add({Op::Cast, {b.with(Op::Add, index, 1)}, {count}});
  const ProveFolder folder(b.finish(row));
  CHECK(folder.prove({"--witness", folder / "witness", "--json", folder / "proof.json"}) == 1);
  CHECK(readJsonFile(folder / "proof.json")["witnesses"][0]["earlier_runs"] == 5);
  CHECK(runAssay({"run", "--test_desc=" + (folder / "witness/desc.json").native()}) == 1);
}

TEST_CASE("prove command: a witness of several runs stops before a loop that never ends") {
  QuickBlock b;
  const std::string count = b.variable(DType::Int8, {1, 1}, filled(DType::Int8, {1, 1}, 0));
  const std::string index = b.cast(count, DType::Int32);
  const std::string row = b.gather(index, 2);
  b.add({Op::Cast, {b.with(Op::Add, index, 1)}, {count}});
  // The loop goes on for ever in the run whose GATHER fails.
  QuickBlock condition("first");
  const std::string tested = condition.input(DType::Int32, {1, 1});
  condition.input(DType::Int8, {1, 1, 2});
  QuickBlock body("second");
  const std::vector carried{body.input(DType::Int32, {1, 1}), body.input(DType::Int8, {1, 1, 2})};
  const ProveFolder folder(
      b.finish(b.call(Op::WhileLoop, {index, row}, {index, row}),
               {condition.giving({condition.with(Op::Equal, tested, 2)}), body.giving(carried)}));
  CHECK(folder.prove({"--witness", folder / "witness"}) == 1);
  const Path descriptor = folder / "witness/desc.json";
  REQUIRE(readJsonFile(descriptor).contains("terminate_early"));
  CHECK(runAssay({"run", "--test_desc=" + descriptor.native()}) == 1);
}

TEST_CASE("prove command: validation gives its own verdict") {
  QuickBlock broken;
  const std::string x = broken.input(DType::Int32, {2});
  CHECK(ProveFolder(broken.finish(broken.add(Op::Abs, {x}, DType::Int32, {3}))).prove({}) == 2);

  QuickBlock always;
  const ProveFolder folder(
      always.finish(always.with(Op::LogicalLeftShift, always.input(DType::Int32, {2}), 70)));
  CHECK(folder.prove({"--witness", folder / "witness"}) == 1);
  CHECK(runAssay({"run", "--test_desc=" + (folder / "witness/desc.json").native()}) == 1);
}

TEST_CASE("prove command: a bad range is refused with its cause") {
  const ProveFolder folder(lookupGraph("ids"));
  const auto refusal = [&](const std::string& range) {
    return refusalOf([&] { folder.prove({"--range", range}); });
  };
  CHECK(contains(refusal("ids"), "NAME=LOW:HIGH"));
  CHECK(contains(refusal("idz=0:1"), "\"image\", \"ids\""));
  CHECK(contains(refusal("ids=5:4"), "above"));
  CHECK(contains(refusal("ids=0:1.5"), "no value of INT32"));
  CHECK(contains(refusal("image=0:128"), "-128 to 127"));
  CHECK(contains(refusalOf([&] {
                   folder.prove({"--range", "ids=0:1", "--range", "ids=0:2"});
                 }),
                 "twice"));
  CHECK(folder.prove({"--range", "ids= +0 : 9.9e1"}) == 0);
}

TEST_CASE("prove command: the reports give the evidence, and keep names as text") {
  const Proof proof = prove(lookupGraph("</script>\x1b"), {.timeout = 0});
  const std::string text = proofText(proof, {});
  CHECK(contains(text, "OPEN  gather.index-range"));
  CHECK(contains(text, "range -2147483648 to 2147483647; allowed 0 to 99"));
  CHECK(contains(text, "-32768 to 32512  16 of 32  16"));
  CHECK(!contains(text, "\x1b"));
  CHECK(contains(proofHtml(proof, {}), "\"name\":\"\\u003c/script>"));
}

}  // namespace
}  // namespace assay

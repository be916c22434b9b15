#include "cli/commands.h"
#include "dump_fixture.h"
#include "testcase/test_case.h"

namespace assay::test {
namespace {

using Names = std::vector<std::string>;

/// out = |in + k|, with k = 1, 2.
class ExportFixture : public DumpFixture {
 public:
  explicit ExportFixture(const Integers& input) : DumpFixture(makeGraph()) {
    OutputFiles files;
    addTestCase(files, folder.path(), graph, std::vector{ints(DType::Int32, {2}, input)});
    files.commit();
  }

  int run(const std::string& out, Arguments flags) const {
    flags.insert(flags.end(), {folder / "desc.json", "--out", folder / out});
    return exportCommand(flags);
  }

  Names keysIn(const std::string& out) const {
    Names keys;
    const Dump dump(folder / out, graph);
    for (const DumpedTensor& tensor : dump.tensors()) keys.push_back(tensor.key);
    return keys;
  }

 private:
  static Graph makeGraph() {
    BlockBuilder block;
    const Names operands{block.input(DType::Int32, {2}, "in"),
                         block.constant(ints(DType::Int32, {2}, {1, 2}), "k")};
    const std::string sum = block.add(Op::Add, operands, DType::Int32, {2}, {}, "sum");
    block.output(block.add(Op::Abs, {sum}, DType::Int32, {2}, {}, "out"));
    return block.graph();
  }
};

}  // namespace

TEST_CASE("export writes the chosen tensors in the chosen form") {
  ExportFixture test({-3, 4});
  CHECK(test.run("all", {"--format=hex", "--word-bits=64"}) == 0);
  CHECK(test.keysIn("all") == Names{"in", "out", "sum"});
  CHECK(mapFile(test.folder / "all/sum.hex").text() == "00000006fffffffe\n");

  test.run("ends.npz", {"--outputs", "--constants"});
  CHECK(test.keysIn("ends.npz") == Names{"k", "out"});
  test.run("some", {"--format=safetensors", "--intermediates", "--tensor", "in"});
  CHECK(test.keysIn("some") == Names{"in", "sum"});

  test.map(R"({"tensors": [{"name": "k", "offset": 8}, {"name": "out", "offset": 0}]})");
  test.run("sram.hex", {"--map", test.options.map});
  CHECK(mapFile(test.folder / "sram.hex").text() == "00000002\n00000006\n00000001\n00000002\n");
}

TEST_CASE("export writes nothing for a test that is not VALID, or after a mistake") {
  const ExportFixture test({INT32_MAX, 0});
  CHECK(test.run("golden", {"--image", "--format=raw"}) == 2);
  CHECK_SAYS(refusalOf([&] { test.run("golden", {"--tensor", "nope"}); }), "no tensor \"nope\"");
  CHECK_SAYS(refusalOf([&] { test.run("golden", {"--layout=hwcn"}); }), "not \"hwcn\"");
  CHECK_SAYS(refusalOf([&] { test.run("golden", {"--byte-order=big"}); }), "needs --format=raw");
  CHECK(!std::filesystem::exists(test.folder / "golden"));
}

}  // namespace assay::test

// Files of 0.22, 0.23 and 0.80 as wholes: their versions, .npy files, structure and conversion.
#include <fmt/format.h>

#include "cli/model_command.h"
#include "core/elements.h"
#include "io/command_files.h"
#include "io/graph_file.h"
#include "io/npy.h"
#include "legacy/upgrade.h"
#include "runtime/graph_loader.h"
#include "testcase/test_case.h"
#include "tests/support/old_graph_text.h"
#include "tests/support/test_support.h"
#include "tools/conversion.h"
#include "tools/graph_summary.h"
#include "tosa_assay/model.h"

namespace assay::test {
namespace {

Graph parse(std::string_view content, const std::string& version = {}) {
  return parseGraph(SharedBytes::copyOf(bytesOf(content)), {.tosa_version = version});
}
std::string refusal(std::string_view content, const std::string& version = {}) {
  return refusalOf([&] { parse(content, version); });
}
std::string textOf(const Path& path) { return std::string(mapFile(path).text()); }
Path example(int minor) {
  return projectFile(fmt::format("examples/old_versions/graph-0.{}.json", minor));
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  return text.replace(text.find(from), from.size(), to);
}

std::string binaryOf(const std::string& json, int minor) {
  return std::string(flatbufferOfJson(json, oldSchemaOf({0, minor})).text());
}
std::string withoutIdentifier(std::string file) { return file.replace(4, 4, 4, '\0'); }

/// A file of 2021's layout, with an operator whose attributes are those of 0.80.
std::string unmarkedWithBlocks(std::string_view node) {
  const std::string json = oldGraph(23, node).json;
  const std::string schema =
      replaced(oldSchemaOf({0, 80}), "regions: [Region]", "blocks: [BlockEntry]");
  return std::string(flatbufferOfJson(json, schema.c_str()).text());
}

TEST_CASE("old files: the version of a file without a mark is told from its layout") {
  const std::string plain = binaryOf(oldGraph(23, "ABS INT32[1] -> INT32[1]").json, 23);
  CHECK(parse(plain).version.minor == 23);
  CHECK(
      contains(parse(plain).version_note, "0.23 is assumed, as it has no regions and nothing of"));
  CHECK(
      contains(parse(withoutIdentifier(plain)).version_note, "neither regions nor the identifier"));
  CHECK(contains(readGraph(example(22)).version_note, "0.22 is assumed"));
  CHECK(contains(readGraph(example(23)).version_note, "zero points are in tables of their own"));
  CHECK(readGraph(example(80)).version_note.empty());

  for (const std::string_view node : {
           "ABS FP16[1] -> FP16[1]",
           "NEGATE INT8[1] -> INT8[1] | Negate",
           "AVG_POOL2D INT8[1] -> INT8[1] | Pool input_zp: 1",
           "TRANSPOSE_CONV2D INT8[1] -> INT8[1] | TransposeConv out_pad: [0,0,0,0]",
           "RESIZE INT8[1] -> INT8[1] | Resize scale: [1,1,1,1]",
           "TABLE INT8[1] -> INT8[1] | Table table: [1,2,3,4]",
       }) {
    CHECK_MESSAGE(contains(refusal(unmarkedWithBlocks(node)), "0.30 to 0.50"), node);
  }
  CHECK(contains(refusal(oldGraph(23, "ABS #INT8[5]:119,46,110,112,121 -> INT8[5]").json), "0.21"));
}

TEST_CASE("old files: zero points in the places of 0.30 are never read as absent") {
  for (const std::string_view node : {"NEGATE INT8[1] -> INT8[1] | Negate output_zp: 1",
                                      "AVG_POOL2D INT8[1] -> INT8[1] | Pool input_zp: 1"}) {
    const std::string file = unmarkedWithBlocks(node);
    CHECK(contains(refusal(withoutIdentifier(file)), "0.30 to 0.50"));
    CHECK(contains(refusal(file, "0.23"), "as --tosa_version says: its zero points"));
  }
}

TEST_CASE("old files: a tensor's name in JSON is not taken for a key") {
  std::string json = oldGraph(23, "ABS INT32[1] -> INT32[1]").json;
  while (contains(json, "out0")) json = replaced(json, "out0", "regions:0");
  CHECK(parse(json).blocks[0].outputs[0] == "regions:0");
}

TEST_CASE("old files: other versions are refused, unless --tosa_version says how to read them") {
  const std::string json = oldGraph(80, "ABS INT32[1] -> INT32[1]").json;
  for (const std::string minor : {"70", "90", "100"}) {
    const std::string other = replaced(json, "_minor: 80", "_minor: " + minor);
    for (const std::string& file : {other, binaryOf(other, 80)}) {
      CHECK(contains(refusal(file),
                     "is of TOSA 0." + minor + ".1; this program reads 0.22, 0.23, 0.80, 1.0"));
      CHECK(parse(file, "0.80").blocks[0].nodes[0].op == Op::Abs);
    }
  }
  CHECK(contains(refusal(binaryOf(replaced(json, "_minor: 80,", ""), 80)), "0.60"));
  CHECK(parse(withoutIdentifier(binaryOf(json, 80))).version.minor == 80);
  CHECK(contains(refusal(binaryOf(json, 80), "0.23"), "cannot be of TOSA 0.23"));
  CHECK(contains(refusal(binaryOf(textOf(example(23)), 23), "1.0"), "it has no regions"));
  CHECK(contains(refusal(json, "0.8"), "can be 0.22, 0.23, 0.80, 1.0 or 1.1"));

  const Graph chosen = readGraph(example(22), Options{.tosa_version = "0.23"});
  CHECK(chosen.version_note.empty());
  CHECK(summarize(chosen, {}).diagnostics.at(0).rule == "graph.unknown-operator");
}

TEST_CASE("old files: damage is refused or judged, and nothing worse") {
  for (const int minor : {23, 80}) {
    const std::string file = binaryOf(textOf(example(minor)), minor);
    int refusals = 0;
    for (size_t at = 0; at < file.size(); at += 7) {
      std::string damaged = file;
      damaged[at] = static_cast<char>(damaged[at] ^ 0xC5);
      refusals += refusalOf([&] { Model(bytesOf(damaged), {.threads = 1}); }) != "no refusal";
    }
    CHECK(refusals > 0);
    CHECK(contains(refusal(file.substr(0, file.size() / 2)), "cut short"));
  }
  const std::string wide = oldGraph(80, "ABS #FP32[1]:1.001 -> BF16[1]").json;
  CHECK(contains(refusal(replaced(wide, "FP32", "BF16")), "no BF16 value"));
}

TEST_CASE("old files: a block may use the tensors and variables around it") {
  Model model(example(80));
  const std::vector inputs{ints(DType::Int32, {}, {1}), ints(DType::Int32, {}, {4})};
  // 1 + 5 + 9, and as much again in the second run.
  for (const int64_t total : {15, 30}) {
    const RunResult result = model.run(inputs);
    REQUIRE(describe(result.diagnostics) == "");
    CHECK(integerAt(result.outputs[0], 0) == 13);
    CHECK(integerAt(result.outputs[1], 0) == total);
  }
}

TEST_CASE("old files: an outer tensor whose shape is still open gets no verdict") {
  CHECK(contains(refusal(oldFile(80, R"(
      {name: "main", inputs: ["c", "x"], outputs: ["y"],
       tensors: [{name: "c", type: "BOOL"}, {name: "x", type: "INT8", shape: [2]},
                 {name: "open", type: "INT8", shape: [-1]}, {name: "y", type: "INT8", shape: [2]}],
       operators: [{op: "RESHAPE", inputs: ["x"], outputs: ["open"],
                    attribute_type: "ReshapeAttribute", attribute: {new_shape: [-1]}},
                   {op: "COND_IF", inputs: ["c"], outputs: ["y"], attribute_type: "CondIfAttribute",
                    attribute: {then_branch: "branch", else_branch: "branch"}}]},
      {name: "branch", outputs: ["open"]})")),
                 "\"open\" cannot be passed into a block"));
}

TEST_CASE("old files: broken structure is an ERROR, though the upgrade would drop the operand") {
  const std::string json = oldGraph(80, "DIM INT8[2] -> SHAPE[] | Axis").json;
  const GraphSummary summary =
      summarize(parse(replaced(json, "}], inputs: [\"in0\"]", "}], inputs: []")), {});
  REQUIRE(summary.diagnostics.size() == 1);
  CHECK(summary.diagnostics[0].rule == "graph.no-producer");
  CHECK(summary.diagnostics[0].op == "DIM");
}

TEST_CASE("old files: the default level is NONE") {
  const Graph graph = parse(oldGraph(80, "ABS INT32[1,1,1,1,1,1,1] -> INT32[1,1,1,1,1,1,1]").json);
  CHECK(summarize(graph, {}).status == GraphStatus::Valid);
  CHECK(summarize(graph, {.level = Level::EightK}).status == GraphStatus::Unpredictable);
  const Conversion conversion = convertTo10(graph);
  CHECK(summarize(conversion.graph, {}).status == GraphStatus::Unpredictable);
  CHECK(contains(conversion.notes.at(0), "--tosa_level=NONE"));
}

TEST_CASE("old files: .npy files follow the version") {
  struct Case {
    int minor;
    std::string version;
    std::string_view node;
    std::string_view header;
    std::string data;
  };
  using namespace std::string_literals;
  constexpr std::string_view kUnsigned = "RESCALE INT8[] -> UINT8[]:200 | Rescale";
  const Case cases[] = {
      {23, "", "IDENTITY INT8[1,1] -> INT8[1,1]:-2",
       "'<i4', 'fortran_order': False, 'shape': (1, 1,), }", "\xFE\xFF\xFF\xFF"},
      {23, "", kUnsigned, "'<i4', 'fortran_order': False, 'shape': (1,), }", "\xC8\0\0\0"s},
      {80, "0.80.0", kUnsigned, "'<i4', 'fortran_order': False, 'shape': (1,), }", "\xC8\0\0\0"s},
      {80, "", kUnsigned, "'|u1', 'fortran_order': False, 'shape': (), }", "\xC8"},
      {80, "", "IDENTITY BF16[1] -> BF16[1]:1", "'<f4', 'fortran_order': False, 'shape': ( 1,), }",
       "\0\0\x80\x3F"s},
  };
  const TemporaryFolder folder;
  for (const Case& c : cases) {
    CAPTURE(c.header);
    const OldGraphText text = oldGraph(c.minor, c.node);
    const TensorDecl tensor = parse(text.json, c.version).blocks[0].tensors[1];
    OutputFiles files;
    addTensorFile(files, folder / "y.npy", text.outputs[0], tensor);
    files.commit();
    CHECK(contains(textOf(folder / "y.npy"), c.header));
    CHECK(textOf(folder / "y.npy").substr(128) == c.data);
    CHECK(identical(loadTensor(folder / "y.npy", tensor), text.outputs[0]));
  }
}

/// The example of 0.23 as a test, whose input is an int32 array.
struct OldTest {
  explicit OldTest(int64_t first_input = 132) {
    OutputFiles files;
    addNpy(files, folder / "x.npy", ints(DType::Int32, {1, 2}, {first_input, 134}));
    files.commit();
    writeFile(folder / "test.tosa", withoutIdentifier(binaryOf(textOf(example(23)), 23)));
    writeFile(folder / "desc.json", R"({"tosa_file": "test.tosa", "expected_failure": false,
        "ifm_name": ["x"], "ifm_file": ["x.npy"], "ofm_name": ["y"], "ofm_file": ["y.npy"]})");
  }
  int run(const Path& test) const {
    return runModelCommand("model",
                           {"-Ctest_desc=" + (test / "desc.json").native(), "-o", folder / "log"});
  }

  TemporaryFolder folder;
};

TEST_CASE("old files: a test of 2021 runs, and so does its conversion") {
  // The inputs less both zero points are 2 and 4, so the sums are 20 and 42.
  const std::vector<int64_t> expected{10, 21};
  const OldTest test;
  const TemporaryFolder& folder = test.folder;
  CHECK(test.run(folder.path()) == 0);
  CHECK(contains(textOf(folder / "log"), "TOSA 0.23 is assumed"));
  CHECK(parseNpy(mapFile(folder / "y.npy")).typeName() == "int32");
  CHECK(integersOf(readNpy(folder / "y.npy", DType::Int8, {1, 2})) == expected);

  const GraphSummary summary = summarize(readGraph(folder / "test.tosa"), {});
  CHECK(summary.operators ==
        std::map<std::string, int64_t>{{"CONST", 2}, {"FULLY_CONNECTED", 1}, {"RESCALE", 2}});
  CHECK(contains(formatSummary(summary), "\"x\" UINT8 [1, 2]"));

  CHECK(contains(convertFiles({folder.path(), folder / "new"}).back(),
                 "\"x\" is INT8 with the same bits"));
  CHECK(test.run(folder / "new") == 0);
  CHECK(textOf(folder / "log").empty());
  CHECK(parseNpy(mapFile(folder / "new/y.npy")).typeName() == "int8");
  CHECK(integersOf(readNpy(folder / "new/y.npy", DType::Int8, {1, 2})) == expected);

  convertFiles({folder / "test.tosa", folder / "new.JSON"});
  CHECK(serializeGraph(readGraph(folder / "new.JSON")) ==
        serializeGraph(readGraph(folder / "new/model.tosa")));
  const auto refusal = [&](const Path& output) {
    CommandFiles command;
    const CommandFiles::Scope scope(&command);
    return refusalOf([&] { convertFiles({folder.path(), output}); });
  };
  CHECK(contains(refusal(folder / "test.tosa"), "a file that is read"));
  CHECK(contains(refusal(folder / "desc.json"), "a file that is read"));
  CHECK(contains(refusal(folder.path()), "to be converted"));

  const OldTest too_large(256);
  CHECK(contains(refusalOf([&] { too_large.run(too_large.folder.path()); }), "does not fit UINT8"));
}

TEST_CASE("old files: in precise mode, the accuracy rule of a 0.80 descriptor asks for bounds") {
  const TemporaryFolder folder;
  writeFile(folder / "test.json",
            oldGraph(80, "MATMUL #FP32[1,1,1]:-3 #FP32[1,1,1]:2 -> FP32[1,1,1] | MatMul").json);
  for (const std::string mode : {"ULP", "DOT_PRODUCT"}) {
    writeFile(folder / "desc.json",
              R"({"tosa_file": "test.json", "ofm_name": ["out0"], "ofm_file": ["y.npy"],
        "meta": {"compliance": {"tensors": {"out0": {"mode": ")" +
                  mode + R"("}}}}})");
    CHECK(runModelCommand("model", {folder.path(), "--precise_mode=1"}) == 0);
    CHECK(realAt(readNpy(folder / "y.npy", DType::Fp32, {1}, DType::Fp64), 0) == -6);
    CHECK(std::filesystem::exists(folder / "bounds_y.npy") == (mode == "DOT_PRODUCT"));
  }
  CHECK(realAt(readNpy(folder / "bounds_y.npy", DType::Fp32, {1}, DType::Fp64), 0) == 6);
}

}  // namespace
}  // namespace assay::test

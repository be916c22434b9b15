#include "io/graph_file.h"
#include "runtime/graph_loader.h"

#include "core/elements.h"
#include "graph/builder.h"
#include "runtime/subgraph_traverser.h"
#include "tests/support/test_support.h"

namespace assay {
namespace {

using namespace test;
using Integers = std::vector<int64_t>;

Graph parse(const std::string& content, const std::string& version = {}) {
  return parseGraph(SharedBytes::copyOf(bytesOf(content)), {.tosa_version = version});
}

std::string jsonGraph(const std::string& tensor, const std::string& op = "CONST",
                      const std::string& version = R"("_major": 1, "_minor": 0)") {
  return R"({"version": {)" + version +
         R"(}, "regions": [{"name": "main", "blocks": [{"name": "main", "outputs": ["c"],)" +
         R"("operators": [{"op": ")" + op + R"(", "outputs": ["c"]}], "tensors": [{"name": "c", )" +
         tensor + "}]}]}]}";
}

Tensor constantOf(const std::string& tensor) {
  return parse(jsonGraph(tensor)).blocks[0].tensors[0].value;
}

std::string smallFile() {
  BlockBuilder builder;
  const auto weights = builder.constant(ints(DType::Int48, {2}, {-2, 1LL << 46}), "weights");
  const auto x = builder.input(DType::Bf16, {2}, "x");
  builder.output(builder.add(Op::Clamp, {x}, DType::Bf16, {2},
                             {.nan_mode = NanMode::Ignore, .min_val = -1.5, .max_val = 6}));
  builder.output(weights);
  builder.block().nodes.back().location = "layer1.py:7";
  return serializeGraph(builder.graph());
}

}  // namespace

TEST_CASE("graph file: constants are unpacked as the format lays them out") {
  CHECK(integersOf(constantOf(R"("type": "INT4", "shape": [3], "data": [249, 7])")) ==
        Integers{-7, -1, 7});
  CHECK(integersOf(constantOf(
            R"("type": "INT48", "data": [254, 255, 255, 255, 255, 255, 0, 0])")) == Integers{-2});
  CHECK(integersOf(constantOf(R"("type": "BOOL", "shape": [2], "data": [0, 5])")) ==
        Integers{0, 1});
}

TEST_CASE("graph file: a zero point stored once for each channel is taken if all copies agree") {
  CHECK(integersOf(constantOf(
            R"("type": "INT8", "shape": [1], "data": [3,3,3,3,3,3,3,3,3,3,0,0,0,0,0,0])")) ==
        Integers{3});
  CHECK_FALSE(constantOf(R"("type": "INT8", "shape": [1], "data": [3,3,3,3,3,3,3,3,3,4])"));
}

TEST_CASE("graph file: the shape of a scalar may have the 8 bytes that Arm's writer gives it") {
  const auto empty_shape = [](const std::string& data) {
    return parse(R"({"version": {"_major": 1, "_minor": 0}, "regions": [{"name": "main", "blocks": [
        {"name": "main", "operators": [{"op": "CONST_SHAPE", "outputs": ["s"]}],
         "shapes": [{"name": "s", "rank": 0, "data": [)" +
                 data + "]}]}]}]}")
        .blocks[0]
        .tensors[0]
        .value;
  };
  CHECK(empty_shape(""));
  CHECK(empty_shape("0,0,0,0,0,0,0,0"));
  CHECK_FALSE(empty_shape("0,0,0,0,0,0,0,0,0"));
}

TEST_CASE("graph file: a constant whose size overflows 64 bits gets no value") {
  CHECK_FALSE(
      constantOf(R"("type": "FP32", "shape": [2147483647, 2147483647, 2147483647], "data": [1])"));
}

TEST_CASE("graph file: what is written is read back") {
  const Block block = parse(smallFile()).blocks.at(0);
  CHECK(integersOf(block.tensors[0].value) == Integers{-2, 1LL << 46});
  CHECK(block.nodes[1].attributes.min_val == -1.5);
  CHECK(block.nodes[1].attributes.nan_mode == NanMode::Ignore);
  CHECK(block.nodes[1].location == "layer1.py:7");
}

TEST_CASE(
    "graph file: constants stay in the file's memory, also when stored after the flatbuffer") {
  const std::string flatbuffer = serializeGraph([] {
    BlockBuilder builder;
    builder.output(builder.constant(filled(DType::Int32, {100}, 7)));
    return builder.graph();
  }());
  const SharedBytes file = SharedBytes::copyOf(bytesOf(flatbuffer));
  const std::byte* elements = parseGraph(file).blocks[0].tensors[0].value.bytes().data();
  CHECK((elements > file.bytes.data() && elements < file.bytes.data() + file.bytes.size()));

  const auto stored_at = [](const std::string& offset) {
    // With a copy of the schema, the JSON is only a way to write the binary file.
    const std::string schema = currentSchema();
    const std::string json = jsonGraph(R"("type": "INT8", "shape": [2], "size": 2, )" + offset);
    return parseGraph(flatbufferOfJson(json, schema.c_str())).blocks[0].tensors[0].value;
  };
  // Bytes 4 to 7 of every graph are "TOSA".
  CHECK(integersOf(stored_at(R"("offset": 4)")) == Integers{'T', 'O'});
  CHECK(contains(refusalOf([&] { stored_at(R"("offset": 4000)"); }), "past the file"));
}

TEST_CASE("graph file: JSON cannot have its data at an offset") {
  const auto refusal = [](const std::string& fields) {
    return refusalOf([&] { constantOf(R"("type": "INT8", "shape": [2], )" + fields); });
  };
  CHECK(contains(refusal(R"("offset": 4, "size": 2)"), R"(tensor "c" has "offset")"));
  CHECK(contains(refusal(R"("scale_offset": 4, "scale_size": 1)"), R"(has "scale_offset")"));
  CHECK(refusal(R"("offset": 1, "size": 1, "data": [1, 2])") == "no refusal");
}

TEST_CASE("graph file: a cut or damaged file is refused, or else read safely") {
  const std::string whole = smallFile();
  for (size_t size = 0; size + 8 < whole.size(); ++size) {
    CHECK_THROWS_AS(parse(whole.substr(0, size)), CannotRun);
  }
  int refused = 0;
  for (size_t at = 0; at < whole.size(); ++at) {
    std::string damaged = whole;
    damaged[at] = static_cast<char>(~damaged[at]);
    refused +=
        refusalOf([&] { SubgraphTraverser(parse(damaged)).validateGraph(); }) != "no refusal";
  }
  CHECK(refused > 50);
}

TEST_CASE("graph file: an offset to a misaligned entry is refused before the entry is touched") {
  // The lowest bit of each word makes every offset odd in turn. UBSan sees what goes wrong.
  const std::string whole = smallFile();
  int refused = 0;
  for (size_t at = 0; at < whole.size(); at += 4) {
    std::string damaged = whole;
    damaged[at] = static_cast<char>(damaged[at] ^ 1);
    refused += contains(refusalOf([&] { parse(damaged); }), "does not verify");
  }
  CHECK(refused > 30);
}

TEST_CASE("graph file: one that asks for a newer reader is refused") {
  const auto refusal = [](const std::string& needs) {
    const std::string graph = jsonGraph(R"("type": "INT8", "data": [1])");
    return refusalOf([&] { parse(R"({"compatibility": {)" + needs + "}, " + graph.substr(1)); });
  };
  CHECK(refusal(R"("min_reader_version": {"_major": 2026, "_minor": 11})") == "no refusal");
  CHECK(contains(refusal(R"("min_reader_version": {"_major": 2027, "_minor": 2})"), "not know"));
  CHECK(contains(refusal(R"("features": 8)"), "not know"));
}

TEST_CASE("graph file: foreign files and other versions are named") {
  const std::string tensor = R"("type": "INT8", "data": [1])";
  const std::string future = jsonGraph(tensor, "CONST", R"("_major": 2, "_minor": 0, "_patch": 0)");
  CHECK(contains(refusalOf([] { parse("abcdTFL3abcd"); }), "TensorFlow Lite"));
  CHECK(contains(refusalOf([] { parse("{\"version\": [}"); }), "JSON"));
  CHECK(contains(refusalOf([&] { parse(future); }), "TOSA 2.0.0"));
  CHECK(parse(future, "1.0").version.major == 1);
  CHECK(parse("\xEF\xBB\xBF\r\n" + jsonGraph(tensor)).blocks.size() == 1);
}

TEST_CASE("graph file: the mark, or the version that is asked for, decides what is legal") {
  const std::string file = jsonGraph(R"("type": "INT64", "data": [1, 0, 0, 0, 0, 0, 0, 0])");
  const Graph as_1_0 = parse(file);
  SubgraphTraverser traverser(as_1_0);
  CHECK(traverser.validateGraph() == GraphStatus::Error);
  CHECK(contains(describe(traverser.diagnostics()), "1.1 draft allows"));
  CHECK(SubgraphTraverser(parse(file, "1.1")).validateGraph() == GraphStatus::Valid);
}

}  // namespace assay

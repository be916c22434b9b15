#include <fmt/format.h>

#include <numeric>

#include "dump/dump_writer.h"
#include "dump_fixture.h"

namespace assay::test {
namespace {

using enum DType;
using Names = std::vector<std::string>;

Names keysOf(const Dump& dump) {
  Names keys;
  for (const DumpedTensor& tensor : dump.tensors()) keys.push_back(tensor.key);
  return keys;
}

Graph graphWithLoop() {
  BlockBuilder body("step");
  body.output(body.add(Op::Identity, {body.input(Int8, {1}, "i")}, Int8, {1}, {}, "acc"));
  BlockBuilder condition("test");
  condition.output(condition.add(Op::Cast, {condition.input(Int8, {1}, "i")}, Bool, {1}, {}, "go"));
  BlockBuilder main;
  main.output(main.add(Op::WhileLoop, {main.input(Int8, {1}, "in")}, Int8, {1},
                       {.blocks = {"test", "step"}}, "sum"));
  return main.graph({condition.block(), body.block()});
}

}  // namespace

TEST_CASE("files are matched by whole names only") {
  DumpFixture dump(chainOf({"in", "/net/conv.1:0", "conv1", "Pool", "a/b", "last"}, Int8, {1}));
  for (const char* name : {"_net_conv.1_0.bin", "conv10.bin", "conv1.dat", "pool.bin", "a/b.bin",
                           "out-0.bin", "out-1.bin", "._conv1.bin", "old/all.npz"}) {
    dump.file(name, "7");
  }
  CHECK(keysOf(dump.open()) == Names{"Pool", "_net_conv.1_0", "a_b", "last"});
  CHECK(dump.open().unmatchedFiles() ==
        Names{"._conv1.bin", "conv1.dat", "conv10.bin", "old/all.npz", "out-1.bin"});
  dump.options.format = "hex";
  CHECK(dump.integers("conv1") == Integers{7});
}

TEST_CASE("an ambiguous match, and no match, are refused") {
  DumpFixture dump(Int8, {1});
  CHECK_SAYS(dump.refusal(), "the dump is empty");
  CHECK_SAYS(dump.file("other.bin", "1").refusal(),
             "matches no tensor of the graph: it holds \"other.bin\"");
  CHECK_SAYS(refusalOf([&] { Dump(dump.folder / "nowhere", dump.graph); }), "nowhere: cannot read");

  DumpFixture twins(chainOf({"a/b", "a:b"}, Int8, {1}));
  CHECK_SAYS(twins.file("a_b.bin", "1").refusal(), R"(could stand for "a/b", "a:b")");
  twins.map(R"({"tensors": [{"name": "a:b", "file": "a_b.bin"}]})");
  CHECK(keysOf(twins.open()) == Names{"a_b~1"});

  DumpFixture rivals(chainOf({"a/b", "a_b"}, Int8, {1}));
  CHECK_SAYS(rivals.file("a_b.bin", "1").refusal(), R"(Rename it "a_b~1" for tensor "a_b")");
  CHECK(keysOf(rivals.file("a_b~0.bin", "2").open()) == Names{"a_b", "a_b~0"});
  CHECK(keysOf(DumpFixture(rivals.graph).file("a_b~1.bin", "1").open()) == Names{"a_b"});
}

TEST_CASE("every naming rule applies to each tensor, whatever else is dumped") {
  DumpFixture dump(chainOf({"in", "a", "t"}, Int8, {1}));
  dump.aliases = {{"result", "t"}};
  CHECK(keysOf(dump.file("result.bin", "1").open()) == Names{"t"});
  CHECK(keysOf(dump.file("a.bin", "2").open()) == Names{"a", "t"});
  CHECK(dump.file("t.bin", "1").file("out-0.bin", "1").integers() == Integers{'1'});
  CHECK_SAYS(dump.file("result.bin", "3").refusal(), "holds other values");
}

TEST_CASE("the descriptor's file name outranks another tensor's unless the output has its own") {
  DumpFixture dump(chainOf({"in", "a", "t"}, Int8, {1}));
  dump.aliases = {{"a", "t"}};
  CHECK(keysOf(dump.file("a.bin", "1").open()) == Names{"t"});
  CHECK(keysOf(dump.file("t.bin", "2").open()) == Names{"a", "t"});
}

TEST_CASE("a layer's name in the locations stands for the result of its last operator") {
  DumpFixture dump(chainOf({"in", "a", "b", "c", "t"}, Int8, {1}));
  std::vector<Node>& nodes = dump.graph.blocks[0].nodes;
  nodes[0].location = nodes[1].location = R"(loc("net/conv;net/relu"("m.tflite":0:0)))";
  nodes[2].location = R"(loc(fused["pool", "flat"]))";
  nodes[3].location = "dense";
  dump.file("net_conv_net_relu.bin", "1").file("flat.bin", "2").file("m.tflite.bin", "3");
  CHECK(keysOf(dump.file("dense.bin", "too long").open()) == Names{"b", "c"});
  CHECK(keysOf(dump.file("dense.bin", "4").open()) == Names{"b", "c", "t"});
}

TEST_CASE("what is written is read back, whatever the names hold") {
  const Names names{"a.b", "a-b", "a/b",   "a_b",          "g_x", "x",    "out-0",
                    "",    ".",   "\xff!", "__metadata__", "A_B", "last", "result"};
  const Graph graph = chainOf(names, Int8, {1});
  const FileAliases aliases{{"last", "result"}};
  const TensorNames known(graph);
  for (const std::string format : {"npy", "npz", "safetensors", "raw", "hex", "c"}) {
    for (const TensorDecl& tensor : graph.blocks[0].tensors) {
      CAPTURE(format);
      CAPTURE(tensor.name);
      const std::string key = known.match(tensor.name, NameStyle::Exact)->key;
      const TemporaryFolder folder;
      DumpWriter writer(folder.path(), graph, {.format = format}, false, aliases);
      writer.add(key, ints(Int8, {1}, {7}));
      writer.commit();
      CHECK(keysOf(Dump(folder.path(), graph, {}, nullptr, aliases)) == Names{key});
      const std::string identifier = "g_" + known.nameToWrite(key, NameStyle::Identifier);
      CHECK(known.match(identifier, NameStyle::Identifier)->key == key);
    }
  }
}

TEST_CASE("a loop's tensors are matched turn by turn") {
  DumpFixture dump(graphWithLoop());
  dump.file("sum.body.0/acc.bin", "a")
      .file("sum.body.12/acc.bin", "b")
      .file("sum.cond.1/go.bin", "c");
  dump.file("sum.body/acc.bin", "d")
      .file("sum.body.01/acc.bin", "e")
      .file("sum.body.2/go.bin", "f");
  const Dump opened = dump.open();
  CHECK(keysOf(opened) == Names{"sum.body.0/acc", "sum.body.12/acc", "sum.cond.1/go"});
  CHECK(opened.unmatchedFiles().size() == 3);
  CHECK(dump.integers("sum.body.12/acc") == Integers{'b'});
  CHECK(opened.hasInAnyRun(dump.graph.blocks[2], 1));
  CHECK(!opened.hasInAnyRun(dump.graph.blocks[2], 0));
}

TEST_CASE("a map sets each tensor's file and form, and names match the rest") {
  DumpFixture dump(chainOf({"in", "a", "b", "c"}, Int16, {2, 2}));
  dump.file("layer7.dump", "1 2 3 4\n").file("b.bin", bytes({0, 1, 0, 3, 0, 2, 0, 4}));
  dump.file("c.bin", bytes({0, 1, 0, 2, 0, 3, 0, 4})).file("a.bin", "stale");
  dump.map(R"({"byte_order": "big", "tensors": [
    {"name": "a", "file": "layer7.dump", "format": "hex", "byte_order": "little"},
    {"name": "b", "shape": [1, 1, 2, 2], "layout": "nchw"}]})");
  for (const char* key : {"a", "b", "c"}) CHECK(dump.integers(key) == Integers{1, 2, 3, 4});
  CHECK(dump.load("b").values.shape() == Integers{2, 2});
  CHECK(dump.open().unmatchedFiles() == Names{"a.bin"});
}

TEST_CASE("a tensor may be dumped in stripes and tiles") {
  DumpFixture dump(Int8, {1, 3, 2, 1});
  dump.file("top.bin", bytes({1, 2})).file("sram.hex", "@10 xx06 0400\n");
  dump.map(R"({"tensors": [{"name": "t", "parts": [
    {"shape": [1, 1, 2, 1], "file": "top.bin"},
    {"start": [0, 1, 1, 0], "shape": [1, 1, 1, 1], "file": "sram.hex", "offset": "0x23"},
    {"start": [0, 2, 0, 0], "shape": [1, 1, 2, 1], "file": "sram.hex", "base": 256, "address": "0x120"}]}]})");
  CHECK(dump.integers() == Integers{1, 2, 0, 4, 6, 0});
  CHECK(statesOf(dump.load()) == "kk-kkx");
  const auto sources = dump.open().locate("t", {2, 5});
  CHECK(sources[0].file.empty());
  CHECK(sources[1].byte_address == 0x121);
  CHECK(sources[1].line == 1);
}

TEST_CASE("in a memory image, the last tensor written owns the space") {
  DumpFixture dump(chainOf({"in", "a", "b", "t"}, Int8, {4}));
  dump.file("sram.bin", bytes({1, 2, 3, 4, 5, 6}));
  const std::string tensors = R"("tensors": [{"name": "t", "offset": 0}, {"name": "a", "offset": 1},
                                             {"name": "b", "offset": 2}]})";
  dump.map("{" + tensors);
  const Dump image(dump.folder / "sram.bin", dump.graph, dump.options);
  CHECK(keysOf(image) == Names{"b", "t"});
  CHECK(statesOf(image.load("t")) == "kkkk");
  CHECK(statesOf(image.load("b")) == "--kk");
  CHECK(integersOf(image.load("b").values) == Integers{0, 0, 5, 6});
  REQUIRE(image.reusedTensors().size() == 1);
  CHECK(image.reusedTensors()[0].key == "a");
  CHECK(image.reusedTensors()[0].reused_by == "t");

  dump.map(R"({"file": "sram.bin", "order": "listed", )" + tensors);
  CHECK(statesOf(dump.load("t")) == "k---");
  CHECK(statesOf(dump.load("b")) == "kkkk");
}

TEST_CASE("foreign bytes overwrite the tensors before them") {
  DumpFixture dump(chainOf({"in", "a", "t"}, Int8, {4}));
  dump.file("m.bin", "123456")
      .map(R"({"file": "m.bin", "tensors": [{"name": "in", "offset": 0}, {"name": "t", "offset": 2},
      {"foreign": "weights", "offset": 1, "size": 3, "after": "a"}, {"foreign": "stack", "offset": 5, "size": 99}]})");
  CHECK(statesOf(dump.load("in")) == "k---");
  CHECK(statesOf(dump.load("t")) == "kkk-");
}

TEST_CASE("a rolling buffer holds the last rows, each at its index modulo the height") {
  DumpFixture dump(Int8, {1, 5, 1, 2});
  dump.file("m.bin", bytes({7, 8, 9, 10, 5, 6}))
      .map(R"({"file": "m.bin", "tensors": [{"name": "t", "offset": 0, "rolling": 3}]})");
  CHECK(dump.integers() == Integers{0, 0, 0, 0, 5, 6, 7, 8, 9, 10});
  CHECK(statesOf(dump.load()) == "----kkkkkk");
}

TEST_CASE("Vela's table gives places, shapes, rolling buffers and the order of writing") {
  DumpFixture dump(chainOf({"in", "rolls", "a", "b", "t"}, Int8, {4, 16}));
  dump.options.map = dump.folder / "model_debug.xml";
  // "b" works in place on "a", and is listed before it. The weights come to lie on half of "in".
  dump.file("model_debug.xml", R"(<?xml version='1.0' encoding='UTF-8'?><debug>
<table name="perf"><![CDATA[
"id","name"
1,"rolls"
2,"a"
3,"b"
]]></table><table name="perf_debug"><![CDATA[
"id","ofm_shape_n","ofm_shape_h","ofm_shape_w","ofm_shape_c"
1,1,4,1,16
2,1,1,2,32
3,1,1,2,32
]]></table><table name="tensors"><![CDATA[
"id","data_type","memory","usage","start_time","end_time","start_address","end_address","size","format","name"
1,"Int8","Sram","OpLocal",0,1,"0x0","0x40","0x40","NHWC","in"
2,"Int8","Sram","OpCascade",0,1,"0x40","0x60","0x20","NHCWB16","rolls"
4,"Int8","Sram","OpLocal",2,5,"0x60","0xa0","0x40","NHCWB16","b"
3,"Int8","Sram","OpLocal",2,5,"0x60","0xa0","0x40","NHCWB16","a"
5,"UInt8","Sram","OpBuffering",3,5,"0x20","0x40","0x20","Unknown","WB_single_32,op2"
6,"Int8","Dram","OpLocal",4,7,"0x0","0x40","0x40","NHWC","t"
]]></table></debug>)");
  std::string sram(0xa0, 0);
  std::iota(sram.begin(), sram.end(), 0);
  CHECK(keysOf(dump.file("sram.bin", sram).open()) == Names{"b", "in", "rolls"});
  CHECK(statesOf(dump.load("in")) == std::string(32, 'k') + std::string(32, '-'));
  CHECK(statesOf(dump.load("rolls")) == std::string(32, '-') + std::string(32, 'k'));
  CHECK(dump.integers("rolls")[32] == 0x40);
  CHECK(dump.open().locate("b", {16})[0].byte_address == 0x80);
  CHECK(dump.file("npu_dram.bin", sram).open().has("t"));
  CHECK_SAYS(dump.file("model_debug.xml", "<debug>").refusal(), "model_debug.xml: this is no XML");
}

TEST_CASE("interleaved tensors share no space, but a block's spare lanes overwrite") {
  DumpFixture dump(chainOf({"a", "t"}, Int8, {1, 1, 2, 2}));
  dump.file("m.bin", bytes({1, 2, 3, 4, 5, 6, 7, 8}));
  dump.map(R"({"file": "m.bin", "layout": "strides:8,8,4,1",
               "tensors": [{"name": "a", "offset": 2}, {"name": "t", "offset": 0}]})");
  CHECK(dump.integers("a") == Integers{3, 4, 7, 8});
  CHECK(dump.load("a").states.empty());
  dump.map(R"({"file": "m.bin", "tensors": [{"name": "a", "offset": 2, "layout": "strides:8,8,4,1"},
                                            {"name": "t", "offset": 0, "layout": "nc1hwc0:4"}]})");
  CHECK(keysOf(dump.open()) == Names{"t"});
}

TEST_CASE("a later turn of a loop overwrites an earlier one") {
  DumpFixture dump(graphWithLoop());
  dump.file("m.bin", "7")
      .map(R"({"file": "m.bin", "tensors": [{"name": "sum.body.10/acc", "offset": 0},
    {"name": "sum.body.9/acc", "offset": 0}, {"name": "in", "offset": 0}]})");
  CHECK(keysOf(dump.open()) == Names{"sum.body.10/acc"});
}

TEST_CASE("a tensor is found far into a long hex image") {
  std::string text;
  for (int word = 0; word < 200'000; ++word) text += fmt::format("{:08x}\n", word);
  DumpFixture dump(Int32, {3});
  dump.file("m.hex", text)
      .map(R"({"tensors": [{"name": "t", "file": "m.hex", "offset": 655356.0}]})");
  CHECK(dump.integers() == Integers{163839, 163840, 163841});
  CHECK(dump.open().locate("t", {1})[0].line == 163841);
}

TEST_CASE("a tensor is found far into a long C array") {
  std::string text = "uint16_t sram[2][5000] = {{";
  for (int word = 0; word < 10'000; ++word)
    text += fmt::format("{}{}\n", word, word == 4999 ? "},{" : ",");
  DumpFixture dump(Int16, {3});
  dump.file("m.c", text + "}};")
      .map(R"({"tensors": [{"name": "t", "file": "m.c", "offset": 16382}]})");
  CHECK(dump.integers() == Integers{8191, 8192, 8193});
  CHECK(dump.open().locate("t", {2})[0].line == 8194);
}

TEST_CASE("a wrong map is refused, with the tensor and the key") {
  DumpFixture dump(Int8, {4});
  dump.file("m.bin", "12345");
  const auto refusal = [&](std::string_view keys) {
    return dump.map(fmt::format(R"({{"file": "m.bin", "tensors": [{{"name": "t", {}}}]}})", keys))
        .refusal();
  };
  CHECK_SAYS(refusal(R"("ofset": 1)"), R"(map.json: tensor "t": the key "ofset" is unknown)");
  CHECK_SAYS(refusal(R"("offset": -1)"), "whole number");
  CHECK_SAYS(refusal(R"("offset": 1e30)"), "whole number");
  CHECK_SAYS(refusal(R"("offset": 2)"), "has 5 bytes, but INT8 [4] at offset 0x2 needs 6");
  CHECK_SAYS(refusal(R"("base": 8, "address": 2)"), "at least the base");
  CHECK_SAYS(refusal(R"("layout": "nchw")"), "does not apply");
  CHECK_SAYS(refusal(R"("word_bits": 12)"), "multiple of 8");
  CHECK_SAYS(refusal(R"("shape": [5])"), "same size");
  CHECK_SAYS(refusal(R"("file": "none.bin")"), "none.bin: cannot read");
  CHECK_SAYS(refusal(R"("parts": [{"start": [3], "shape": [2]}])"), "does not lie inside");
  CHECK_SAYS(refusal(R"("parts": [{"shape": [2]}, {"start": [1], "shape": [2]}])"), "overlap");
  CHECK_SAYS(refusal(R"("offset": 0}, {"name": "t")"), "listed twice");
  CHECK_SAYS(refusal(R"("offset": 0}, {"name": "u")"), "no such tensor");
  CHECK_SAYS(dump.map("[1]").refusal(), "JSON object");
}

TEST_CASE("an image is written with its own map, or where a map says") {
  DumpFixture dump(chainOf({"a/0", "t"}, Int16, {3}));
  const auto write = [&](const Path& path, bool as_image) {
    DumpWriter writer(path, dump.graph, dump.options, as_image);
    writer.add("a_0", ints(Int16, {3}, {1, 2, 3}));
    writer.add("t", ints(Int16, {3}, {4, 5, 6}));
    return writer.commit();
  };
  dump.options.lane_order = "high-first";
  CHECK(write(dump.folder / "m.hex", true) == 2);
  CHECK(mapFile(dump.folder / "m.hex").text().starts_with("00010002\n00030000\n"));
  const Dump image(dump.folder / "m.hex", dump.graph, {.map = dump.folder / "m.hex.json"});
  CHECK(integersOf(image.load("a_0").values) == Integers{1, 2, 3});
  CHECK(integersOf(image.load("t").values) == Integers{4, 5, 6});

  dump.map(
      R"({"layout": "strides:4", "tensors": [{"name": "a/0", "offset": 2}, {"name": "t", "offset": 0}]})");
  write(dump.folder / "m.bin", false);
  CHECK(mapFile(dump.folder / "m.bin").text() == bytes({4, 0, 1, 0, 5, 0, 2, 0, 6, 0, 3, 0}));

  dump.map(R"({"tensors": [{"name": "t", "file": "../t.bin"}]})");
  CHECK_SAYS(refusalOf([&] { write(dump.folder / "out", false); }), "inside the output folder");
  dump.map(R"({"tensors": [{"name": "t", "file": "m.bin", "offset": "0xffffffffffff"}]})");
  CHECK_SAYS(refusalOf([&] { write(dump.folder / "out", false); }), "does not fit in memory");
  CHECK(!std::filesystem::exists(dump.folder / "out"));
}

}  // namespace assay::test

#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "core/text.h"
#include "dump/dump_writer.h"
#include "dump/readings.h"
#include "dump/zip_archive.h"
#include "dump_fixture.h"
#include "io/npy.h"

namespace assay::test {
namespace {

using enum DType;

std::string npy(std::string_view type, std::string_view shape, const std::string& data,
                std::string_view fortran = "False") {
  const std::string header = fmt::format(
      "{:117}\n",
      fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}), }}", type, fortran, shape));
  return "\x93NUMPY" + bytes({1, 0, 118, 0}) + header + data;
}

std::string safetensors(const std::string& header, const std::string& data) {
  return bytes({std::ssize(header), std::ssize(header) >> 8, 0, 0, 0, 0, 0, 0}) + header + data;
}

/// The other readings of the dump's tensor, each between bars.
std::string readingsOf(const DumpFixture& dump) {
  return "|" + join(otherReadingsOf(dump.open().storedAs("t")), "|") + "|";
}

std::string written(DumpFixture& dump, const Tensor& tensor, const std::string& file) {
  DumpWriter writer(dump.folder.path(), dump.graph, dump.options);
  writer.add("t", tensor);
  writer.commit();
  return std::string(mapFile(dump.folder / file).text());
}

}  // namespace

TEST_CASE("hex: comments, underscores, case, short words and blocks in any order") {
  DumpFixture dump(Int16, {6});
  dump.file("t.hex",
            "// 0x00000010\r\n@4 FF_fe/* a\r\n b */7\r\n# note\r\n@0\t1 2//c\r\n0003 8000");
  CHECK(dump.integers() == Integers{1, 2, 3, -32768, -2, 7});
  const auto sources = dump.open().locate("t", {5, 2});
  CHECK(sources[0].line == 3);
  CHECK(sources[0].byte_address == 10);
  CHECK(sources[1].line == 6);
  CHECK_SAYS(sources[1].file, "t.hex");
}

TEST_CASE("hex: text as editors and other tools save it") {
  DumpFixture dump(Int8, {2});
  for (const std::string& text :
       {std::string("\xEF\xBB\xBF"
                    "01\n02\n"),
        std::string("01\r02\r"), std::string("0x01 0X02"), std::string("@8000 01 02"),
        std::string("01 ff @1 02"), bytes({0xff, 0xfe, '1', 0, '\r', 0, '\n', 0, '2', 0})}) {
    CHECK(dump.file("t.hex", text).integers() == Integers{1, 2});
  }
}

TEST_CASE("hex: packed words in either lane order and byte order") {
  DumpFixture narrow(Int8, {5});
  narrow.options.word_bits = 32;
  CHECK(narrow.file("t.hex", "04030201 xxxxxx05\n").integers() == Integers{1, 2, 3, 4, 5});
  CHECK(narrow.load().states.empty());
  narrow.options.lane_order = "high-first";
  CHECK(narrow.file("t.hex", "01020304 05aabbcc\n").integers() == Integers{1, 2, 3, 4, 5});

  DumpFixture wide(Int16, {2});
  wide.options.word_bits = 32;
  wide.file("t.hex", "01020304\n");
  CHECK(wide.integers() == Integers{0x0304, 0x0102});
  wide.options.lane_order = "high-first";
  CHECK(wide.integers() == Integers{0x0102, 0x0304});
  // What objcopy makes of the little-endian bytes 01 02 03 04.
  wide.options.byte_order = "big";
  CHECK(wide.integers() == Integers{0x0201, 0x0403});
  wide.options = {.word_bits = 8};
  CHECK(wide.file("t.hex", "01 02 03 04\n").integers() == Integers{0x0201, 0x0403});
}

TEST_CASE("hex: X and Z make only their own element unknown") {
  DumpFixture dump(Int16, {6});
  dump.options.word_bits = 32;
  CHECK(statesOf(dump.file("t.hex", "00010X02 Z0000005 x\n").load()) == "xkkxxx");
  CHECK(dump.integers() == Integers{0, 1, 5, 0, 0, 0});
  DumpFixture nibbles(Int4, {4});
  nibbles.options.word_bits = 16;
  CHECK(statesOf(nibbles.file("t.hex", "f2x1\n").load()) == "kxkk");
  CHECK(nibbles.integers() == Integers{1, 0, 2, -1});
}

TEST_CASE("hex: a broken file is refused with its line") {
  DumpFixture dump(Int8, {3});
  const auto refusal = [&](std::string_view text) { return dump.file("t.hex", text).refusal(); };
  CHECK_SAYS(refusal("01\n0g\n03\n"), "t.hex: line 2: \"0g\" is not a hex word");
  CHECK_SAYS(refusal("01\n02\n"), "2 words and ends at line 2");
  CHECK_SAYS(refusal("01\n02\n3"), "line 3: the file is cut short");
  CHECK_SAYS(refusal("01 02 03 04\n"), "needs 3");
  CHECK_SAYS(refusal("01 02 03 /* open\n"), "inside a /* comment");
  CHECK_SAYS(refusal("@0 01 @2 03\n"), "no word at @1");
  CHECK_SAYS(refusal("01 @ 02\n"), "@ has no address");
  CHECK_SAYS(refusal("01 @1x 02\n"), "no usable address");
  CHECK_SAYS(refusal("01 @ffffffffffffffffff 02\n"), "no usable address");
  CHECK_SAYS(refusal("01 @ffffffffff 02\n"), "needs 3");
  CHECK_SAYS(refusal(":0300000001020300\n"), "Intel HEX");
  CHECK_SAYS(refusal("// nothing\n"), "has 0 words");
}

TEST_CASE("hex: what printf, objcopy and a deeper memory leave") {
  DumpFixture dump(Int16, {3});
  CHECK(dump.file("t.hex", "0xfffe\n0\n0x1a\n").integers() == Integers{-2, 0, 26});
  CHECK(dump.file("t.hex", "0001 0002 0003 xxxx xxxx\n").integers() == Integers{1, 2, 3});
  CHECK(statesOf(dump.file("t.hex", "0001 0002 xxxx xxxx\n").load()) == "kkx");
  dump.options = {.word_bits = 32, .lane_order = "high-first", .byte_order = "big"};
  CHECK(dump.file("t.hex", "@0\r\n01000200 0300\r\n").integers() == Integers{1, 2, 3});
  dump.options = {.offset = 2};
  CHECK(dump.file("t.hex", "0009 0001 0002 0003 0009\n").integers() == Integers{1, 2, 3});
}

TEST_CASE("signed words may be narrower than their elements") {
  DumpFixture dump(Int32, {3});
  dump.file("t.hex", "3fffe\n1ffff\n20000\n");
  CHECK_SAYS(readingsOf(dump), "|--signed-bits=18|");
  dump.options.signed_bits = 18;
  CHECK(dump.integers() == Integers{-2, 131071, -131072});
}

TEST_CASE("binary words, and a radix that the header states") {
  CHECK(statesOf(DumpFixture(Int8, {2}).file("t.memb", "1111_1110\n0x\n").load()) == "kx");
  for (const auto& [radix, words] : {std::pair{"b", "1111111111111110 11"},
                                     {"d", "-2 3"},
                                     {"unsigned", "65534 3"},
                                     {"o", "177776 3"},
                                     {"h", "fffe 3"}}) {
    const std::string text = fmt::format(
        "// format=mti addressradix=d dataradix={} version=1.0\n 10: {}\n 12: 1\n", radix, words);
    CAPTURE(text);
    CHECK(DumpFixture(Int16, {3}).file("t.mem", text).integers() == Integers{-2, 3, 1});
  }
}

TEST_CASE("decimal text, as programs and spreadsheets write it") {
  DumpFixture dump(Int8, {4});
  for (const std::string_view text :
       {"  1\n -2\n  3\n100\n", "1,-2\r\n3,100,\r\n", "[[1, -2],\n [+3, 100]]",
        "Layer 1\n\"a\";\"b\"\n\"1\";\"-2\"\n;\n3;100\n", "1 254 3 0x64",
        "1.000e+00 -2.000e+00 3.0 1e2"}) {
    CAPTURE(text);
    CHECK(dump.file("t.csv", text).integers() == Integers{1, -2, 3, 100});
  }
  CHECK(statesOf(dump.file("t.csv", "x 2.5 -1 200").load()) == "xxkx");
  CHECK_SAYS(dump.file("t.csv", "1\n2\nthree\n4").refusal(),
             "line 3: \"three\" is not a decimal number");
  CHECK(realsOf(DumpFixture(Fp16, {3}).file("t.txt", "0.5 -3 -inf").load().values) ==
        std::vector<double>{0.5, -3, -INFINITY});
}

TEST_CASE("decimal and binary text are written as they are read") {
  DumpFixture dump(Int8, {2});
  dump.options.format = "decimal";
  CHECK(written(dump, ints(Int8, {2}, {-2, 5}), "t.txt") == "-2\n5\n");
  dump.options.format = "memb";
  CHECK(written(dump, ints(Int8, {2}, {-2, 5}), "t.memb") == "11111110\n00000101\n");
}

TEST_CASE("--any-rank puts ones before a shape") {
  DumpFixture dump(Int8, {2, 3});
  dump.options = {.layout = "nc1hwc0:2", .any_rank = true};
  CHECK(dump.file("t.bin", bytes({1, 2, 4, 5, 3, 9, 6, 9})).integers() ==
        Integers{1, 2, 3, 4, 5, 6});
  CHECK(dump.open().locate("t", {5})[0].byte_address == 6);
}

TEST_CASE("--partial compares what a short file or one with gaps has") {
  DumpFixture hex(Int8, {5});
  hex.options.partial = true;
  CHECK(statesOf(hex.file("t.hex", "@1 07 @3 xx\n").load()) == "-k-x-");
  DumpFixture raw(Int16, {3});
  raw.options.partial = true;
  CHECK(statesOf(raw.file("t.bin", bytes({1, 0, 2})).load()) == "k--");
}

TEST_CASE("hex is written as $readmemh wants it") {
  DumpFixture dump(Int4, {3});
  dump.options.format = "hex";
  const Tensor tensor = ints(Int4, {3}, {1, -2, 3});
  CHECK(written(dump, tensor, "t.hex") == "1\ne\n3\n");
  dump.options = {.format = "hex", .word_bits = 16, .packed = true};
  CHECK(written(dump, tensor, "t.hex") == "03e1\n");
  dump.options.lane_order = "high-first";
  CHECK(written(dump, tensor, "t.hex") == "1e30\n");
  DumpFixture wide(Int48, {1});
  wide.options.format = "hex";
  CHECK(written(wide, ints(Int48, {1}, {-2}), "t.hex") == "fffffffffffe\n");
}

TEST_CASE("raw: byte order, packing and wider slots") {
  DumpFixture big(Fp32, {1});
  big.options.byte_order = "BIG";
  CHECK(realAt(big.file("t.BIN", bytes({0xbf, 0xc0, 0, 0})).load().values, 0) == -1.5);

  DumpFixture nibbles(Int4, {3});
  CHECK(nibbles.file("t.bin", bytes({0xe1, 0xa3})).integers() == Integers{1, -2, 3});
  CHECK(nibbles.file("t.bin", bytes({1, 0xfe, 0xfd})).integers() == Integers{1, -2, -3});
  CHECK(nibbles.file("t.bin", bytes({1, 0x0e, 0x0d})).integers() == Integers{1, -2, -3});
  CHECK(DumpFixture(Int48, {1}).file("t.bin", bytes({0xfe, -1, -1, -1, -1, -1})).integers() ==
        Integers{-2});
  CHECK(DumpFixture(Bool, {2}).file("t.bin", bytes({0, 0xff})).integers() == Integers{0, 1});

  DumpFixture slots(Int8, {3});
  slots.options.stored_as = "int16";
  CHECK(slots.file("t.bin", bytes({0xfe, 0, 0x2c, 1, 0x80, 0})).integers() ==
        Integers{-2, 0, -128});
  CHECK(statesOf(slots.load()) == "kxk");
  // Beside a -2 with its sign extended, 128 is an overflow.
  CHECK(statesOf(slots.file("t.bin", bytes({0xfe, 0xff, 1, 0, 0x80, 0})).load()) == "kkx");
}

TEST_CASE("a file of another size has the readings under which it fits") {
  DumpFixture dump(Int8, {1, 2, 3, 20});
  CHECK_SAYS(dump.file("t.bin", std::string(192, 0)).refusal(),
             "t.bin: the file has 192 bytes, but INT8 [1, 2, 3, 20] needs 120");
  CHECK_SAYS(readingsOf(dump), "|--layout=nhcwb16|--layout=nc1hwc0:16|");
  CHECK_SAYS(readingsOf(dump), "|--offset=0|");
  CHECK_SAYS(readingsOf(dump.file("t.bin", std::string(480, 0))), "|--stored-as=int32|");
  CHECK_SAYS(readingsOf(dump.file("t.bin", std::string(119, 0))), "|--partial|");

  DumpFixture hex(Int8, {1, 1, 2, 3});
  CHECK_SAYS(readingsOf(hex.file("t.hex", "04030201\n00000605\n")), "|--word-bits=32|");
  const std::string word = std::string(32, '0') + "\n";
  CHECK_SAYS(readingsOf(hex.file("t.hex", word + word)), "|--word-bits=128 --layout=nhcwb16|");

  DumpFixture array(Int8, {1, 2, 2, 3});
  CHECK_SAYS(readingsOf(array.file("t.npy", npy("|i1", "1, 3, 2, 2", std::string(12, 0)))),
             "|--layout=nchw|");
}

TEST_CASE("other readings are those of the same size that differ") {
  DumpFixture dump(Int16, {1, 1, 2, 2});
  dump.file("t.bin", bytes({0, 1, 0, 2, 0, 3, 0, 4}));
  const Dump opened = dump.open();
  CHECK(readingsOf(dump) == "|--layout=nchw|--byte-order=big|--layout=nchw --byte-order=big|");
  CHECK(integersOf(opened.loadWith("t", "--layout=nchw --byte-order=big")->values) ==
        Integers{1, 3, 2, 4});
  CHECK(!opened.loadWith("t", "--layout=nhcwb16"));
  CHECK(readingsOf(DumpFixture(Int8, {4}).file("t.bin", "abcd")) == "||");
}

TEST_CASE("npy: its own order and type are honoured") {
  DumpFixture dump(Int16, {2, 3});
  dump.file("t.npy", npy(">i2", "2, 3", bytes({0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 0, 6}), "True"));
  CHECK(dump.integers() == Integers{1, 2, 3, 4, 5, 6});
  CHECK(dump.open().locate("t", {1})[0].byte_address == 128 + 4);
  CHECK_SAYS(dump.file("t.npy", npy("<f2", "2, 3", std::string(12, 0))).refusal(), "holds float16");
  CHECK_SAYS(dump.file("t.npy", npy("<i2", "3, 2", std::string(12, 0))).refusal(),
             "has shape [3, 2]");
  CHECK_SAYS(dump.file("t.npy", npy("<i2", "2, 3", std::string(11, 0))).refusal(), "cut short");
  CHECK_SAYS(dump.file("t.npy", npy("<i2", "99999999999, 99999999", "")).refusal(), "has shape");

  DumpFixture half(Bf16, {1});
  CHECK(realAt(half.file("t.npy", npy("<V2", "1,", bytes({0xc0, 0x3f}))).load().values, 0) == 1.5);
  CHECK(realAt(half.file("t.npy", npy("<f4", "", bytes({0, 0, 0xc0, 0x3f}))).load().values, 0) ==
        1.5);
  CHECK_SAYS(half.file("t.npy", npy("<i2", "1,", bytes({1, 0}))).refusal(), "holds int16");
}

TEST_CASE("npz: members are matched, and damage is found") {
  DumpFixture dump(Int8, {2});
  const std::string archive =
      formatZip({{"t.npy", npy("|i1", "2,", "PQ")}, {"notes.txt", "hello"}});
  CHECK(dump.file("all.npz", archive).integers() == Integers{'P', 'Q'});
  CHECK(dump.open().unmatchedFiles() == std::vector<std::string>{"all.npz:notes.txt"});
  CHECK(Dump(dump.folder / "all.npz", dump.graph).has("t"));

  std::string damaged = archive;
  damaged[damaged.find("\nPQ") + 1] = 'R';
  CHECK_SAYS(dump.file("all.npz", damaged).refusal(),
             "all.npz:t.npy: cannot read the zip archive: CRC");
  CHECK_SAYS(dump.file("all.npz", archive.substr(0, 200)).refusal(),
             "all.npz: the zip archive is cut short");
  CHECK_SAYS(dump.file("all.npz", "").refusal(), "all.npz: ");
}

TEST_CASE("safetensors: entries are checked against the file") {
  DumpFixture dump(Int16, {2});
  const auto with = [&](std::string_view entry) -> DumpFixture& {
    return dump.file("a.safetensors",
                     safetensors(fmt::format(R"({{"__metadata__":{{"a":"b"}},"t":{}}})", entry),
                                 bytes({9, 1, 0, 2, 0})));
  };
  CHECK(with(R"({"dtype":"I16","shape":[2],"data_offsets":[1,5]})").integers() == Integers{1, 2});
  CHECK(dump.open().unmatchedFiles().empty());
  CHECK_SAYS(with(R"({"dtype":"I16","shape":[2],"data_offsets":[2,6]})").refusal(), "cut short");
  CHECK_SAYS(with(R"({"dtype":"I16","shape":[2],"data_offsets":[0,2]})").refusal(),
             "takes 4 bytes");
  CHECK_SAYS(with(R"({"dtype":"C64","shape":[2],"data_offsets":[0,4]})").refusal(), "C64");
  CHECK_SAYS(with(R"({"dtype":"I16","shape":[-2],"data_offsets":[0,4]})").refusal(), "proper");
  CHECK_SAYS(with("7").refusal(), "proper");
  CHECK_SAYS(dump.file("a.safetensors", std::string(16, '\xff')).refusal(), "inside its header");
}

TEST_CASE("C arrays: the forms that generators write") {
  DumpFixture dump(Int8, {4});
  dump.file("t.h", "extern const int8_t g_t[];\n");
  dump.file("t.cc",
            "#include \"t.h\"\nconst char* s = \"a[] = {\";\nalignas(16) const int8_t g_t[] = "
            "{0x5,0xfe,\n-3, (int8_t)010, /* 9 */};");
  CHECK(dump.integers() == Integers{5, -2, -3, 8});
  CHECK(dump.open().unmatchedFiles() == std::vector<std::string>{"t.h"});
  CHECK(dump.open().locate("t", {2})[0].line == 4);

  DumpFixture several(chainOf({"a.0", "b/1"}, Fp32, {2, 2}));
  several.file("all.c",
               "static float g_a_0_data[2][2] __attribute__((aligned(4))) = {{1, -2.5e-1f}, "
               "{0x1.8p1, -INFINITY}};\n"
               "unsigned char b_1_bin[] = {0,0,0x80,0x3f, 0,0,0,0, 0,0,0,0, 0,0,0,0x40};\n"
               "struct S table[] = {{\"x\", f}};");
  CHECK(realsOf(several.load("a.0").values) == std::vector<double>{1, -0.25, 3, -INFINITY});
  CHECK(realsOf(several.load("b_1").values) == std::vector<double>{1, 0, 0, 2});
  CHECK(several.open().unmatchedFiles() == std::vector<std::string>{"all.c:table"});
}

TEST_CASE("C arrays: std::array, and negative elements that printf has widened") {
  DumpFixture dump(Int8, {2});
  for (const std::string_view text :
       {"constexpr std::array<std::int8_t, 2> t = {1, -2};", "std::vector<int8_t> const t{1, -2};",
        "std::array<int8_t, 2> f() { return {}; }\nint8_t t[] = {0x1, 0xfffffffe};"}) {
    CHECK(dump.file("t.hpp", text).integers() == Integers{1, -2});
  }
}

TEST_CASE("an archive of one array is matched by its own name, and F4 is packed") {
  CHECK(DumpFixture(Int8, {2})
            .file("t.npz", formatZip({{"arr_0.npy", npy("|i1", "2,", "PQ")}}))
            .integers() == Integers{'P', 'Q'});
  DumpFixture dump(Fp4E2M1, {4});
  dump.file("a.safetensors", safetensors(R"({"t":{"dtype":"F4","shape":[4],"data_offsets":[0,2]}})",
                                         bytes({0x21, 0xf4})));
  CHECK(realsOf(dump.load().values) == std::vector<double>{0.5, 1, 2, -6});
}

TEST_CASE("C arrays: a broken one is refused with its line") {
  DumpFixture dump(Int8, {2});
  const auto refusal = [&](std::string_view text) { return dump.file("t.c", text).refusal(); };
  CHECK_SAYS(refusal("int8_t t[] = {1,\n2"), "line 2: the file is cut short");
  CHECK_SAYS(refusal("int8_t t[] = {1,\n\n256};"), "line 3: \"256\" is no number");
  CHECK_SAYS(refusal("int8_t t[] = {1, -129};"), "\"-129\" is no number");
  CHECK_SAYS(refusal("int8_t t[] = {1, 2 - 1};"), "comma is missing");
  CHECK_SAYS(refusal("int8_t t[] = {1, 2.5};"), "\"2.5\" is no number");
  CHECK_SAYS(refusal("int8_t t[] = {1,, 2};"), "number is missing");
  CHECK_SAYS(refusal("long t[] = {1, 2};"), "type is not known");
}

TEST_CASE("C arrays keep every float's value") {
  DumpFixture dump(Fp32, {6});
  dump.options.format = "c";
  const Tensor tensor =
      reals(Fp32, {6}, {-0.0, 1e-45, std::numeric_limits<float>::max(), NAN, -INFINITY, 2});
  CHECK_SAYS(written(dump, tensor, "t.h"),
             "static const float g_t[6] = {\n    -0.0f, 1e-45f, 3.4028235e+38f, NAN, -INFINITY, "
             "2.0f,\n};");
  CHECK(identical(dump.load().values, tensor));
}

}  // namespace assay::test

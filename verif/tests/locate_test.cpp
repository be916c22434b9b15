// Finding tensors in captures that do not name them, from the files to the verdict.
#include <fmt/format.h>

#include <random>

#include "cli/commands.h"
#include "diff_fixture.h"
#include "dump/dump_writer.h"
#include "findings/dump_analysis.h"
#include "report/terminal.h"
#include "testcase/test_case.h"

namespace assay::test {
namespace {

using DType::Fp32;
using DType::Int32;
using DType::Int8;
using Faults = std::map<std::string, Fault>;
using Layers = std::vector<std::string>;

constexpr int64_t kChannels = 32;
constexpr int64_t kLayerBytes = 4 * 4 * kChannels;

std::string noise(size_t size, uint32_t seed) {
  std::mt19937 random(seed);
  std::string bytes(size, 0);
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

Tensor noiseTensor(const Shape& shape, uint32_t seed) {
  Tensor tensor = Tensor::zeros(Int8, shape);
  std::ranges::copy(bytesOf(noise(tensor.size(), seed)), tensor.mutableBytes().begin());
  return tensor;
}

/// Four layers of a convolution, a rescale and a ReLU, with the results l1 to l4. The output y is
/// l4 in another shape.
Network convolutions(uint32_t input_seed = 1) {
  const Shape shape{1, 4, 4, kChannels};
  BlockBuilder block;
  std::string last = block.input(Int8, shape, "x");
  const std::string zero8 = block.constant(filled(Int8, {1}, 0));
  const std::string zero32 = block.constant(filled(Int32, {1}, 0));
  const std::string multiplier = block.constant(filled(Int32, {1}, 1 << 30));
  const std::string shift = block.constant(filled(Int8, {1}, 38));
  for (uint32_t layer = 1; layer <= 4; ++layer) {
    const std::string weights =
        block.constant(noiseTensor({kChannels, 1, 1, kChannels}, 100 + layer));
    Attributes window;
    window.pad = {0, 0, 0, 0};
    window.stride = window.dilation = {1, 1};
    window.acc_type = Int32;
    last = block.add(Op::Conv2d, {last, weights, zero32, zero8, zero8}, Int32, shape, window);
    Attributes scaling;
    scaling.scale32 = true;
    last = block.add(Op::Rescale, {last, multiplier, shift, zero32, zero8}, Int8, shape, scaling,
                     fmt::format("scaled{}", layer));
    last = block.add(Op::Clamp, {last}, Int8, shape, {.min_val = -20, .max_val = 127},
                     fmt::format("l{}", layer));
  }
  block.output(
      block.add(Op::Reshape, {last, block.shape({kLayerBytes})}, Int8, {kLayerBytes}, {}, "y"));
  return {block.graph(), {noiseTensor(shape, input_seed)}};
}

/// The bytes of the four layers, as a device with those faults stores them.
Layers layersOf(const Network& net, const Faults& faults = {}) {
  const SimulatedRun run = net.run(faults);
  Layers layers;
  for (const char* name : {"l1", "l2", "l3", "y"})
    layers.emplace_back(SharedBytes{.bytes = run.tensors.at(name).values.bytes()}.text());
  return layers;
}

const Fault kGarbage = [](Tensor& tensor) { tensor = noiseTensor(tensor.shape(), 77); };
const Fault kAllOffByOne = [](Tensor& tensor) {
  for (int64_t i = 0; i < tensor.size(); ++i) setInteger(tensor, i, integerAt(tensor, i) ^ 1);
};

std::string imageOf(const Layers& layers) {
  std::string image = noise(333, 5);
  // The last layer comes first, and none is aligned.
  for (size_t k = layers.size(); k-- > 0;) image += layers[k] + noise(101 + k, 6 + k);
  return image;
}

/// Bus writes of 16 bytes.
struct Writes {
  std::string text = "time,addr,data,strb\n";
  int time = 0;

  Writes& word(int64_t address, std::string_view bytes, int strobe = 0xffff) {
    text += fmt::format("{},{:#x},0x", time += 10, address);
    for (size_t lane = 16; lane-- > 0;)
      text += fmt::format("{:02x}", static_cast<uint8_t>(bytes[lane]));
    text += fmt::format(",{:#x}\n", strobe);
    return *this;
  }
  Writes& buffer(int64_t address, std::string_view bytes) {
    for (size_t at = 0; at < bytes.size(); at += 16)
      word(address + static_cast<int64_t>(at), bytes.substr(at));
    return *this;
  }
  /// Two buffers take turns. Each layer is stored half of its channels at a time, with weights
  /// between.
  Writes& layers(const Layers& all) {
    for (size_t k = 0; k < all.size(); ++k) {
      for (const size_t half : {0, 16}) {
        buffer(0x40, noise(96, time));
        for (size_t at = half; at < all[k].size(); at += kChannels)
          word(addressOf(k) + static_cast<int64_t>(at), all[k].substr(at, 16));
      }
    }
    return *this;
  }
  static int64_t addressOf(size_t layer) {
    return 0x1000 + static_cast<int64_t>(layer % 2) * kLayerBytes;
  }
};

struct Capture {
  Network net = convolutions();
  TemporaryFolder folder;
  DiffRequest request;

  explicit Capture(Network network = convolutions()) : net(std::move(network)) {
    OutputFiles files;
    addTestCase(files, folder.path(), net.graph, net.inputs);
    files.commit();
    request.test = folder / "desc.json";
    request.model.threads = 1;
    request.find_causes = false;
  }

  Findings ofFile(const std::string& name, std::string_view content) {
    writeFile(folder / name, content);
    request.dumps = {folder / name};
    return analyseDumps(request);
  }
  Findings ofImage(std::string_view image) { return ofFile("sram.bin", image); }
  Findings ofWrites(const Writes& writes) { return ofFile("writes.csv", writes.text); }
  Findings ofFiles(const Layers& layers, const std::map<std::string, std::string>& others = {}) {
    std::filesystem::remove_all(folder / "dump");
    for (size_t k = 0; k < layers.size(); ++k)
      writeFile(folder / fmt::format("dump/ofm{}.bin", k + 8), layers[k]);
    for (const auto& [name, content] : others) writeFile(folder / "dump" / name, content);
    request.dumps = {folder / "dump"};
    return analyseDumps(request);
  }
  /// The same layers as unnamed files, in an image, and as writes.
  Findings of(int kind, const Layers& layers) {
    return kind == 0   ? ofFiles(layers)
           : kind == 1 ? ofImage(imageOf(layers))
                       : ofWrites(Writes().layers(layers));
  }
};

std::string originsOf(const Findings& findings) {
  std::string names;
  for (const OriginFinding& origin : findings.origins)
    names += findings.tensors[origin.tensor].name + " ";
  return names;
}

std::string placementsOf(const Findings& findings) {
  std::string text;
  for (const Placement& placement : findings.dumps.at(0).placements)
    text += fmt::format("{}:{} ", placement.tensor, nameOf(placement.basis));
  return text;
}

/// Being refused is no match either.
bool matches(const std::function<Findings()>& diff) {
  try {
    return diff().verdict == Verdict::Match;
  } catch (const CannotRun&) {
    return false;
  }
}

TEST_CASE("right and wrong layers are found in unnamed files, an image, and bus writes") {
  Capture capture;
  for (int kind = 0; kind < 3; ++kind) {
    CAPTURE(kind);
    const Findings sound = capture.of(kind, layersOf(capture.net));
    CHECK(sound.verdict == Verdict::Match);
    CHECK(placementsOf(sound) == "l1:content l2:content l3:content y:content ");
    const Findings two =
        capture.of(kind, layersOf(capture.net, {{"l1", offBy(60, 3)}, {"l3", kAllOffByOne}}));
    CHECK(originsOf(two) == "l1 l3 ");
    CHECK(tensorNamed(two, "y").state == TensorState::Inherited);
    CHECK(originsOf(capture.of(
              kind, layersOf(capture.net, {{"l2", kAllOffByOne}, {"l3", offBy(9)}}))) == "l2 l3 ");
    CHECK(originsOf(capture.of(kind, layersOf(capture.net, {{"y", offBy(1, 500)}}))) == "y ");
  }
}

TEST_CASE("a layer of which nothing is right is found by what follows from it, or by being left") {
  Capture capture;
  const Layers layers = layersOf(capture.net, {{"l2", kGarbage}});
  for (const Findings& findings :
       {capture.of(0, layers), capture.of(2, layers),
        capture.ofImage(layers[0] + layers[1] + layers[2] + layers[3])}) {
    CHECK(placementsOf(findings) == "l1:content l2:consumers l3:content y:content ");
    CHECK(originsOf(findings) == "l2 ");
  }
  const Findings last = capture.ofFiles(layersOf(capture.net, {{"y", kGarbage}}));
  CHECK(placementsOf(last) == "l1:content l2:content l3:content y:order ");
  CHECK(originsOf(last) == "y ");
}

TEST_CASE("two tensors with the same bytes each get a place if both are stored") {
  Capture capture;
  Layers layers = layersOf(capture.net);
  layers.push_back(layers.back());
  CHECK(placementsOf(capture.ofFiles(layers)) ==
        "l1:content l2:content l3:content l4:content y:content ");
}

TEST_CASE("a dead layer that something else has overwritten in part is not blamed") {
  Capture capture;
  Layers layers = layersOf(capture.net);
  layers[1].replace(64, 100, noise(100, 3));
  const Findings findings = capture.ofImage(imageOf(layers));
  CHECK(findings.verdict == Verdict::Match);
  CHECK(placementsOf(findings) == "l1:content l2:ambiguous l3:content y:content ");
}

TEST_CASE("a copy of the expected output hides neither a wrong output nor a device that hung") {
  Capture capture;
  const Layers right = layersOf(capture.net);
  const std::string& golden = right.back();
  const auto weights = [] { return Writes().buffer(0x40, noise(96, 1)); };
  for (const Layers& layers :
       {layersOf(capture.net, {{"y", offBy(1)}}), layersOf(capture.net, {{"l2", offBy(60)}}),
        Layers(right.begin(), right.begin() + 2), Layers()}) {
    CAPTURE(layers.size());
    CHECK_FALSE(matches([&] { return capture.ofImage(golden + imageOf(layers)); }));
    CHECK_FALSE(matches([&] {
      return capture.ofFiles(layers, {{"a.bin", golden}, {"weights.bin", noise(99, 1)}});
    }));
    CHECK_FALSE(
        matches([&] { return capture.ofWrites(weights().buffer(0x8000, golden).layers(layers)); }));
    CHECK_FALSE(
        matches([&] { return capture.ofWrites(weights().layers(layers).buffer(0x8000, golden)); }));
  }
  CHECK_FALSE(matches([&] {
    return capture.ofFiles(layersOf(capture.net, {{"y", kGarbage}}), {{"a.bin", golden}});
  }));
  CHECK_FALSE(matches([&] {
    return capture.ofFiles({}, {{"l3.bin", right[2]}, {"expected.bin", golden}});
  }));
  CHECK_FALSE(matches([&] {
    return capture.ofWrites(Writes().layers(right).word(Writes::addressOf(3), noise(16, 1)));
  }));
  CHECK(matches([&] { return capture.ofFiles({golden}); }));
  CHECK_FALSE(matches([&] {
    return capture.ofFiles({right[0], right[1], right[2]}, {{"expected_ofm.bin", golden}});
  }));
}

TEST_CASE("expected data does not pass for the output where the capture shows that it may be") {
  Capture capture;
  const Layers right = layersOf(capture.net);
  const auto doubt_in = [](const Findings& findings) {
    CHECK(findings.verdict == Verdict::Inconclusive);
    return findings.dumps.at(0).placements.back().evidence;
  };
  // The testbench has loaded every expected layer, and the device stops after two.
  const Layers stored(right.begin(), right.begin() + 2);
  CHECK(contains(doubt_in(capture.ofImage(imageOf(right) + imageOf(stored))), "more copies"));
  CHECK(capture.ofImage(imageOf(right) + imageOf(right)).verdict == Verdict::Match);

  Layers unwritten = right;
  unwritten.back().assign(kLayerBytes, '\xCD');
  CHECK(
      contains(doubt_in(capture.ofImage(right.back() + imageOf(unwritten))), "has just its size"));
  CHECK(contains(terminalReport(capture.ofImage(imageOf(right))), "does not show who stored them"));
}

TEST_CASE("a copy of the expected output does not hide a hang among elementwise operators") {
  Network net = chainOfSums({64});
  Capture capture(net);
  const SimulatedRun run = net.run();
  Layers layers;
  for (const auto& [name, tensor] : run.tensors) {
    if (name != "x") layers.emplace_back(SharedBytes{.bytes = tensor.values.bytes()}.text());
  }
  CHECK(matches([&] { return capture.ofFiles(layers); }));
  CHECK_FALSE(matches([&] { return capture.ofFiles({layers[0], layers[3]}); }));
}

TEST_CASE(
    "a layer with swapped lanes, a skipped ReLU or a stale buffer is the one that is blamed") {
  Capture capture;
  const SimulatedRun sound = capture.net.run();
  const Fault swaps_pairs = [](Tensor& tensor) {
    for (int64_t i = 0; i < tensor.size(); i += 2)
      std::swap(tensor.mutableBytes()[i], tensor.mutableBytes()[i + 1]);
  };
  const Fault skips_relu = [&](Tensor& tensor) { tensor = sound.tensors.at("scaled2").values; };
  const Fault is_stale = [&](Tensor& tensor) { tensor = sound.tensors.at("l1").values; };
  for (const Fault& fault : {swaps_pairs, skips_relu, is_stale}) {
    const Layers layers = layersOf(capture.net, {{"l2", fault}});
    CHECK(originsOf(capture.ofFiles(layers)) == "l2 ");
    const Findings findings = capture.ofWrites(Writes().layers(layers));
    CHECK_MESSAGE(originsOf(findings) == "l2 ", terminalReport(findings));
  }
  const Layers swapped = layersOf(capture.net, {{"l2", swaps_pairs}});
  CHECK(originsOf(capture.ofImage(swapped[3] + noise(48, 1) + swapped[1] + noise(96, 2) +
                                  swapped[0] + swapped[2])) == "l2 ");
}

TEST_CASE("an output is not found in an input that has the same bytes") {
  BlockBuilder block;
  block.output(block.add(Op::Identity, {block.input(Int8, {64}, "x")}, Int8, {64}, {}, "y"));
  Capture capture({block.graph(), {noiseTensor({64}, 1)}});
  CHECK_FALSE(matches([&] { return capture.ofFiles({noise(64, 1), noise(64, 1)}); }));
}

TEST_CASE("random bytes, and the dump of another input, never give a match") {
  Capture capture;
  for (uint32_t seed = 2; seed < 10; ++seed) {
    Layers random;
    for (uint32_t k = 0; k < 4; ++k) random.push_back(noise(kLayerBytes, 1000 * seed + k));
    // The closest input of all differs in a single element.
    Network near = capture.net;
    near.inputs[0] = near.inputs[0].clone();
    setInteger(near.inputs[0], seed, integerAt(near.inputs[0], seed) ^ -128);
    for (const Layers& layers : {random, layersOf(convolutions(seed)), layersOf(near)}) {
      for (int kind = 0; kind < 3; ++kind) {
        CAPTURE(seed);
        CAPTURE(kind);
        CHECK_FALSE(matches([&] { return capture.of(kind, layers); }));
      }
    }
  }
}

TEST_CASE("floats are found although their last bits differ, and are then judged strictly") {
  BlockBuilder block;
  const Shape shape{256};
  const std::string a = block.add(Op::Exp, {block.input(Fp32, shape, "x")}, Fp32, shape, {}, "a");
  block.output(block.add(Op::Rsqrt, {a}, Fp32, shape, {}, "y"));
  Tensor x = Tensor::zeros(Fp32, shape);
  for (int64_t i = 0; i < x.size(); ++i) setReal(x, i, static_cast<double>(i * i % 251) / 100 - 1);
  Capture capture({block.graph(), {x}});
  const auto image = [&](uint64_t ulps) {
    const Fault nudges = [=](Tensor& tensor) {
      for (int64_t i = 0; i < tensor.size(); ++i) setBits(tensor, i, bitsAt(tensor, i) + ulps);
    };
    const SimulatedRun run = capture.net.run({{"y", nudges}});
    std::string bytes = noise(40, 1);
    for (const char* name : {"y", "a"})
      bytes += SharedBytes{.bytes = run.tensors.at(name).values.bytes()}.text();
    return bytes;
  };
  CHECK(capture.ofImage(image(1)).verdict == Verdict::Match);
  CHECK(originsOf(capture.ofImage(image(200))) == "y ");
}

TEST_CASE("a wrong element has the time of its write, and one that was left out is told apart") {
  Capture capture;
  const Layers right = layersOf(capture.net);
  // Layer 3 keeps the byte that layer 1 left in lane 15 of its first word.
  const Layers layers = layersOf(capture.net, {{"l3", [&](Tensor& tensor) {
                                                  setInteger(tensor, 15, right[0][15]);
                                                  offBy(1, 16)(tensor);
                                                }}});
  REQUIRE(right[0][15] != right[2][15]);
  Writes writes;
  writes.buffer(0x1000, layers[0]).buffer(0x2000, layers[1]).word(0x1000, layers[2], 0x7fff);
  writes.buffer(0x1010, layers[2].substr(16)).buffer(0x2000, layers[3]);
  const Findings findings = capture.ofWrites(writes);
  REQUIRE(originsOf(findings) == "l3 ");
  const OriginFinding& origin = findings.origins[0];
  CHECK(origin.unwritten_elements == 1);
  CHECK(origin.first_wrong.at(0).source.is_unwritten);
  CHECK_FALSE(origin.first_wrong.at(1).source.is_unwritten);
  CHECK(origin.first_wrong.at(1).source.time == "660");
  CHECK(contains(terminalReport(findings), "never; its strobe was off at 650"));
}

TEST_CASE("a saved map finds the tensors of the next run, even those that content could not") {
  for (int kind = 0; kind < 3; ++kind) {
    CAPTURE(kind);
    Capture capture;
    capture.request.save_map = capture.folder / "map.json";
    capture.of(kind, layersOf(capture.net));
    capture.request.dump_options.map = std::exchange(capture.request.save_map, {});
    CHECK(capture.of(kind, layersOf(capture.net)).verdict == Verdict::Match);
    CHECK(originsOf(capture.of(
              kind, layersOf(capture.net, {{"l2", kGarbage}, {"l3", kGarbage}}))) == "l2 l3 ");
  }
}

TEST_CASE("a capture whose tensors are found only in another layout names it") {
  Capture capture;
  Layers planar;
  for (const std::string& layer : layersOf(capture.net, {{"l3", offBy(50)}})) {
    std::string& stored = planar.emplace_back(layer);
    for (size_t i = 0; i < layer.size(); ++i) stored[i % kChannels * 16 + i / kChannels] = layer[i];
  }
  CHECK(contains(refusalOf([&] { capture.ofImage(imageOf(planar)); }),
                 "the values fit --layout=nchw"));
}

TEST_CASE("advice on flags has been tried on the values") {
  Capture capture;
  const std::string y = layersOf(capture.net).back();
  const auto refusal = [&](const std::string& name, const std::string& content) {
    return refusalOf([&] { capture.ofFile(name, content); });
  };
  // Both have the size of INT32 elements.
  CHECK(contains(refusal("y.bin", y + noise(3 * y.size(), 1)), "the values fit --offset=0"));
  CHECK_FALSE(contains(refusal("y.bin", noise(4 * y.size(), 1)), "--"));
  std::string binary;
  std::string decimal;
  for (const char value : y) {
    binary += fmt::format("{:08b}\n", static_cast<uint8_t>(value));
    decimal += fmt::format("{}\n", static_cast<int8_t>(value));
  }
  CHECK(contains(refusal("y.mem", binary), "the values fit --format=memb"));
  CHECK(contains(refusal("y.mem", decimal), "the values fit --format=decimal"));
}

TEST_CASE("floats with too few digits are no mismatch") {
  BlockBuilder block;
  block.output(block.add(Op::Abs, {block.input(Fp32, {2}, "x")}, Fp32, {2}, {}, "y"));
  Capture capture({block.graph(), {reals(Fp32, {2}, {1.0 / 3, 1.0 / 7})}});
  CHECK(
      contains(refusalOf([&] { capture.ofFile("y.txt", "0.333333 0.142857"); }), "too few digits"));
  CHECK(capture.ofFile("y.txt", "0.333333343 0.142857149").verdict == Verdict::Match);
  CHECK(capture.ofFile("y.txt", "0.333333 0.242857").verdict == Verdict::Mismatch);
}

TEST_CASE("of two files for one tensor, the wrong one is judged") {
  Capture capture;
  const std::string right = layersOf(capture.net).back();
  const std::string wrong = layersOf(capture.net, {{"y", offBy(1)}}).back();
  CHECK(originsOf(capture.ofFiles({}, {{"y.bin", right}, {"out-0.bin", wrong}})) == "y ");
  CHECK(originsOf(capture.ofFiles({}, {{"y.bin", wrong}, {"out-0.bin", right}})) == "y ");
  CHECK(capture.ofFiles({}, {{"y.bin", right}, {"out-0.bin", right}, {"y.txt", "Run 7: good"}})
            .verdict == Verdict::Match);
}

TEST_CASE("a checksum is zlib's CRC-32, and export writes those that diff reads") {
  BlockBuilder block;
  block.output(block.add(Op::Identity, {block.input(Int8, {9}, "x")}, Int8, {9}, {}, "a/y:0"));
  Capture capture(
      {block.graph(), {ints(Int8, {9}, {'1', '2', '3', '4', '5', '6', '7', '8', '9'})}});
  capture.request.dump_options.checksum = "crc32";
  // This is the check value in the catalogue of CRCs.
  for (const char* line :
       {"a/y:0: 0xCBF43926", "[7] a/y:0 at 0x20001000\r\n[9] (a_y_0) CRC=cbf43926, 9 bytes",
        "Output CRC32: 0xCBF43926", "\x1b[32ma/y:0 crc=cbf43926\x1b[0m"}) {
    CAPTURE(line);
    CHECK(capture.ofFile("uart.log", fmt::format("boot\n{}\ndone", line)).verdict ==
          Verdict::Match);
  }
  for (const char* line : {"a/y:0 0x12345678 0xcbf43926", "a/y:0 crc32 (9 bytes): 0xcbf43926"})
    CHECK(contains(refusalOf([&] { capture.ofFile("uart.log", line); }), "several checksums"));
  for (const char* line :
       {"a/y:0 got 0x12345678, expected crc 0xcbf43926", "a/y:0 crc_ref=cbf43926 dut=12345678",
        "a/y:0 expected crc=cbf43926\na/y:0 got 0x12345678"}) {
    CAPTURE(line);
    CHECK(capture.ofFile("uart.log", line).verdict == Verdict::Mismatch);
  }
  CHECK_FALSE(matches([&] { return capture.ofFile("uart.log", "a/y:0 golden crc=cbf43926"); }));
  CHECK(exportCommand({capture.request.test, "--checksum=crc32", "--outputs", "--out",
                       capture.folder / "golden.txt"}) == 0);
  CHECK(readFile(capture.folder / "golden.txt").text() == "a_y_0 crc32=cbf43926\n");
}

TEST_CASE("checksums blame the first wrong layer alone, and tell nothing of its elements") {
  Capture capture;
  const auto log = [&](const Faults& faults) {
    DumpWriter writer(capture.folder / "written.log", capture.net.graph, {.checksum = "crc32"});
    const SimulatedRun run = capture.net.run(faults);
    for (const char* name : {"l1", "l2", "l3", "y"}) writer.add(name, run.tensors.at(name).values);
    writer.commit();
    return std::string(readFile(capture.folder / "written.log").text());
  };
  capture.request.dump_options.checksum = "crc32";
  capture.request.find_causes = true;
  const Findings findings = capture.ofFile("uart.log", log({{"l2", offBy(60)}}));
  CHECK(placementsOf(findings) == "l1:checksum l2:checksum l3:ambiguous y:ambiguous ");
  REQUIRE(originsOf(findings) == "l2 ");
  CHECK(findings.origins[0].cause.name == "unknown");
  CHECK(findings.origins[0].first_wrong.empty());
  CHECK(capture.ofFile("uart.log", log({}) + log({{"y", offBy(1)}})).verdict == Verdict::Mismatch);
}

}  // namespace
}  // namespace assay::test

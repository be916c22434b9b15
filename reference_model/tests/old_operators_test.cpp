// The operators of 0.22, 0.23 and 0.80. Expected values follow the specification of each version.
#include "legacy/old_operators.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <random>
#include <set>

#include "core/elements.h"
#include "io/graph_file.h"
#include "runtime/graph_loader.h"
#include "tests/support/old_graph_text.h"
#include "tests/support/test_support.h"
#include "tools/conversion.h"
#include "tosa_assay/model.h"

namespace assay::test {
namespace {

RunResult run(const OldGraphText& graph) {
  return Model(bytesOf(graph.json), {.threads = 1}).run(graph.inputs);
}

/// The graph gives its results, and so does the file of 1.0 that it is converted to.
void checkResults(int minor, const std::string& node) {
  INFO("0.", minor, ": ", node);
  const OldGraphText graph = oldGraph(minor, node);
  const RunResult result = run(graph);
  REQUIRE(describe(result.diagnostics) == "");
  CHECK(result.outputs[0].shape() == graph.outputs[0].shape());
  CHECK(realsOf(result.outputs[0]) == realsOf(graph.outputs[0]));

  const Graph old = parseGraph(SharedBytes::copyOf(bytesOf(graph.json)));
  Model converted(bytesOf(serializeGraph(convertTo10(old).graph)), {.threads = 1});
  std::vector<Tensor> inputs;
  for (const Tensor& input : graph.inputs)
    inputs.push_back(input.reshaped(converted.inputs()[inputs.size()].shape));
  CHECK(realsOf(converted.run(inputs).outputs[0]) == realsOf(graph.outputs[0]));
}

TEST_CASE("old operators: each upgrade gives the old results") {
  // clang-format off
  const std::pair<int, std::string> cases[] = {
      {22, "RELUN INT32[3]:-5,3,70000 -> INT32[3]:0,3,40000 | ReluN max_int: 40000"},
      {22, "RELUN FLOAT[3]:-5,3,7 -> FLOAT[3]:0,3,6 | ReluN max_fp: 6"},
      {22, "DIV INT32[2]:-7,7 INT32[1]:2 -> INT32[2]:-3,3"},
      {22, "PAD INT8[2]:1,2 #INT32[1,2]:1,0 -> INT8[3]:-4,1,2 | | Pad input_zp: -4"},
      {22, "TRANSPOSE INT8[2,3]:1,2,3,4,5,6 #INT32[2]:1,0 -> INT8[3,2]:1,4,2,5,3,6"},
      {22, "TABLE INT8[2]:-128,-127 INT8[256]:9,8 -> INT8[2]:9,8"},
      {23, "PAD INT8[1]:1 -> INT8[2]:1,10 | Pad padding: [0, 1], pad_const_int: 7 | Pad input_zp: 3"},
      {23, "PAD INT8[1]:1 -> INT8[2]:1,127 | Pad padding: [0, 1], pad_const_int: 100 | Pad input_zp: 100"},
      {23, "ADD INT32[1,2]:1,2 INT32[1,1]:10 -> INT32[2,2]:11,12,11,12"},
      {23, "SELECT BOOL[1]:0 INT8[1]:1 INT8[1]:2 -> INT8[3]:2"},
      {23, "LOGICAL_XOR BOOL[2]:1,0 BOOL[1]:1 -> BOOL[2]:0,1"},
      {23, "MUL INT8[1]:100 INT8[1]:3 -> INT32[1]:300 | Mul shift: 4"},
      {23, "MUL INT32[1]:100 INT32[1]:3 -> INT32[1]:19 | Mul shift: 4"},
      {23, "CLAMP INT8[2]:-128,127 -> INT8[2]:-128,5 | Clamp min_int: -1000, max_int: 5"},
      {23, "NEGATE INT8[1]:5 -> INT8[1]:7 | | Unary input_zp: 2, output_zp: 10"},
      {23, "MATMUL INT8[1,1,2]:3,4 INT8[1,2,1]:5,6 -> INT32[1,1,1]:18 | | MatMul a_zp: 1, b_zp: 2"},
      {23, "RESHAPE INT8[4]:1,2,3,4 -> INT8[2,2]:1,2,3,4 | Reshape shape: [-1, 2]"},
      {23, "SLICE INT8[3]:1,2,3 -> INT8[2]:2,3 | Slice begin: [1], size: [2]"},
      {23, "TILE INT8[2]:1,2 -> INT8[4]:1,2,1,2 | Tile multiples: [2]"},
      {23, "RESCALE UINT8[2]:0,255 -> INT8[2]:-100,28 | Rescale input_zp: 200, multiplier: [16384], shift: [15]"},
      {23, "AVG_POOL2D INT8[1,1,5,1]:2,4,6,8,99 -> INT8[1,1,2,1]:3,7 | Pool padding: [0,0,0,0], kernel: [1,2], stride: [1,2]"},
      {23, "MAX_POOL2D FLOAT[1,1,4,1]:1,2,3,4 -> FLOAT[1,1,2,1]:2,4 | Pool padding: [0,0,0,1], kernel: [1,2], stride: [1,2]"},
      {23, "DEPTHWISE_CONV2D INT8[1,1,1,1] #INT8[1,1,1,2] #INT32[2]:5,6 -> INT32[1,1,1,2]:5,6 | Conv padding: [2,0,0,0], stride: [5,1], dilation: [1,1]"},
      {23, "FULLY_CONNECTED INT8[1,2]:3,4 #INT4[2,2]:1,-1,2,7 #INT32[2]:10,20 -> INT32[1,2]:9,45 | | Conv input_zp: 1"},
      {23, "TRANSPOSE_CONV2D INT8[1,1,1,1]:2 #INT4[1,1,2,1]:3,-4 #INT32[1]:1 -> INT32[1,1,3,1]:7,1,-7 | TransposeConv outpad: [0,0], stride: [1,1], dilation: [1,2], output_shape: [1,1,3,1]"},
      {80, "FULLY_CONNECTED INT16[1,2]:300,4 INT8[2,2]:100,1,0,-1 #INT48[1]:5 -> INT48[1,2]:30009,1 | FullyConnected"},
      {80, "FULLY_CONNECTED INT8[1,2]:3,4 INT4[1,2]:2,-1 #INT32[1]:0 -> INT32[1,1]:2 | FullyConnected"},
      {80, "CONV2D FP16[1,1,1,1]:2048 #FP16[1,1,1,1]:2048 #FP32[1]:1 -> FP32[1,1,1,1]:4194305 | Conv pad: [0,0,0,0], stride: [1,1], dilation: [1,1]"},
      {80, "ADD #BF16[1]:1.5 BF16[1]:0.25 -> BF16[1]:1.75"},
      {80, "CLAMP FP16[2]:-3,3 -> FP16[2]:-2,1 | Clamp min_fp: [0,0,0,192], max_fp: [0,0,128,63]"},
      {80, "PAD FP16[1]:3 -> FP16[2]:1,3 | Pad padding: [1,0], pad_const_fp: [0,0,128,63,0,0,0,0]"},
      {80, "RESCALE UINT16[2]:0,65535 -> INT16[2]:-32768,32767 | Rescale input_zp: 32768, multiplier: [16384], shift: [14], input_unsigned: true"},
      {80, "RESCALE INT8[1]:-1 -> INT32[1]:1020 | Rescale multiplier: [16384], shift: [12], input_unsigned: true"},
      {80, "RESCALE INT32[3]:-999999,8,999999 -> INT8[3]:0,-52,-1 | Rescale output_zp: 200, multiplier: [16384], shift: [15], output_unsigned: true"},
      {80, "RESCALE INT16[3]:3,-32768,-25536 -> INT16[3]:5,-16384,-5536 | Rescale multiplier: [24576], shift: [14], input_unsigned: true, output_unsigned: true"},
      {80, "RESCALE INT16[3]:0,-32767,-1 -> INT16[3]:0,-32766,-1 | Rescale input_zp: 32768, output_zp: 32768, multiplier: [16384], shift: [13], input_unsigned: true, output_unsigned: true"},
      {80, "RESCALE INT48[3]:-8,80000,9000000 -> INT16[3]:0,-25536,-1 | Rescale multiplier: [16384], shift: [15], output_unsigned: true"},
      {80, "CONCAT INT8[]:7 #INT8[]:2 -> INT8[2]:7,2 | Axis"},
      {80, "RESIZE INT8[1,1,2,1]:0,8 -> INT32[1,1,3,1]:0,8,16 | Resize scale: [1,1,2,1], offset: [0,0], border: [0,0], mode: \"BILINEAR\""},
      {80, "DIM INT8[2,5] -> SHAPE[]:5 | Axis axis: 1"},
      {80, "INTDIV #SHAPE[]:7 #SHAPE[]:-2 -> SHAPE[]:-3"},
      {80, "CONCAT #SHAPE[]:7 #SHAPE[]:2 -> SHAPE[2]:7,2 | Axis"},
      {80, "REVERSE #SHAPE[2]:7,2 -> SHAPE[2]:2,7 | Axis"},
  };
  // clang-format on
  for (const auto& [minor, node] : cases) checkResults(minor, node);
}

TEST_CASE("old operators: floats get the results of the old models, where 1.0 allows those") {
  const auto result = [](std::string_view node) {
    return realsOf(run(oldGraph(80, node)).outputs[0]);
  };
  // 63 * 65 = 4095 is rounded to 4096 before it is added.
  CHECK(result("MATMUL FP16[1,1,2]:-64,63 FP16[1,2,1]:64,65 -> FP16[1,1,1] | MatMul")[0] == 0);
  // In bf16 the weights are 170/256 and 171/512, so the terms cancel. The exact sum is 2.67.
  CHECK(result("RESIZE BF16[1,1,2,1]:768,-1528 -> BF16[1,1,4,1] | Resize scale: [1,1,3,1], "
               "offset: [0,0], border: [0,0], mode: \"BILINEAR\"")[1] == 0);
  CHECK(
      std::isnan(result("CONV2D FP32[1,1,1,1] #FP32[1,1,2,1]:inf,1 #FP32[1] -> FP32[1,1,1,1] | "
                        "Conv pad: [0,0,1,0], stride: [1,1], dilation: [1,1]")[0]));
}

TEST_CASE("old operators: each rule is tripped by one graph, and just kept by another") {
  struct Case {
    int minor;
    std::string_view rule;
    /// Its @ stands for one of the two texts that follow.
    std::string_view node;
    std::string_view tripping;
    std::string_view inside;
  };
  // clang-format off
  const Case cases[] = {
      {23, "abs.operand-count", "ABS INT32[1] @ -> INT32[1]", "INT32[1]", ""},
      {80, "abs.result-count", "ABS INT32[1] -> INT32[1] @", "INT32[1]", ""},
      {80, "negate.attributes", "NEGATE INT8[1] -> INT8[1] | @", "MatMul", "Negate"},
      {23, "negate.attributes", "NEGATE INT8[1] -> INT8[1] | | @", "Conv", "Unary"},
      {80, "identity.types", "IDENTITY @[1] -> @[1]", "INT48", "INT32"},
      {80, "identity.types", "IDENTITY @[1] -> @[1]", "UINT8", "INT8"},
      {80, "concat.types", "CONCAT INT8[1] INT8[1] @[1] -> INT8[3] | Axis", "INT16", "INT8"},
      {80, "conv2d.types", "CONV2D BF16[1,1,1,1] BF16[1,1,1,1] @[1] -> @[1,1,1,1] | Conv pad: [0,0,0,0], stride: [1,1], dilation: [1,1]", "BF16", "FP32"},
      {23, "rescale.types", "RESCALE UINT8[1] -> @[1] | Rescale multiplier: [1], shift: [2]", "INT16", "INT8"},
      {23, "fully_connected.rank", "FULLY_CONNECTED FLOAT[@] FLOAT[1,2] FLOAT[1] -> FLOAT[1,1]", "1,1,2", "1,2"},
      {23, "fully_connected.dimension", "FULLY_CONNECTED FLOAT[1,@] FLOAT[1,2] FLOAT[1] -> FLOAT[1,1]", "3", "2"},
      {23, "fully_connected.bias-length", "FULLY_CONNECTED FLOAT[1,2] FLOAT[3,2] FLOAT[@] -> FLOAT[1,3]", "1", "3"},
      {23, "max_pool2d.length", "MAX_POOL2D INT8[1,1,1,1] -> INT8[1,1,1,1] | Pool padding: [0,0,0,0], kernel: [1,1], stride: [@]", "1", "1,1"},
      {23, "max_pool2d.pad-over-kernel", "MAX_POOL2D INT8[1,1,2,1] -> INT8[1,1,1,1] | Pool padding: [0,0,0,@], kernel: [1,2], stride: [1,3]", "2", "1"},
      {23, "conv2d.output-shape", "CONV2D FLOAT[1,1,4,1] FLOAT[1,1,1,1] FLOAT[1] -> FLOAT[1,1,@,1] | Conv padding: [0,0,0,0], stride: [1,2], dilation: [1,1]", "3", "2"},
      {80, "conv2d.stride-remainder", "CONV2D FP32[1,1,@,1] FP32[1,1,1,1] FP32[1] -> FP32[1,1,2,1] | Conv pad: [0,0,0,0], stride: [1,2], dilation: [1,1]", "4", "3"},
      {80, "transpose_conv2d.output-shape", "TRANSPOSE_CONV2D FP32[1,1,1,1] FP32[1,1,1,1] FP32[1] -> FP32[1,1,1,1] | TransposeConv out_pad: [0,0,0,0], stride: [1,1], output_shape: [1,1,@,1]", "2", "1"},
      {23, "transpose_conv2d.attribute-range", "TRANSPOSE_CONV2D FLOAT[1,1,1,1] FLOAT[1,1,1,1] FLOAT[1] -> FLOAT[1,1,1,1] | TransposeConv outpad: [0,@], stride: [1,1], output_shape: [1,1,1,1]", "-1", "0"},
      {80, "negate.zero-point", "NEGATE INT8[1] -> INT8[1] | Negate output_zp: @", "128", "127"},
      {80, "negate.zero-point", "NEGATE INT16[1] -> INT16[1] | Negate input1_zp: @", "65536", "0"},
      {80, "rescale.attribute-range", "RESCALE INT8[1] -> INT8[1] | Rescale multiplier: [@], shift: [20]", "32768", "32767"},
      {80, "rescale.shift-range", "RESCALE INT8[1] -> INT8[1] | Rescale multiplier: [1], shift: [@]", "276", "20"},
      {80, "rescale.unsigned-width", "RESCALE @[1] -> INT16[1] | Rescale multiplier: [1], shift: [20], output_unsigned: true", "INT32", "INT48"},
      {80, "rescale.zero-point", "RESCALE INT48[1] -> INT16[1] | Rescale output_zp: @, multiplier: [1], shift: [20], output_unsigned: true", "1", "32768"},
      {23, "concat.rank", "CONCAT INT8[@] -> INT8[1] | Axis", "", "1"},
      {23, "clamp.bounds-order", "CLAMP INT8[1] -> INT8[1] | Clamp min_int: 300, max_int: @", "299", "300"},
      {22, "transpose.constant-operand", "TRANSPOSE INT8[1] @INT32[1]:0 -> INT8[1]", "", "#"},
      {80, "reshape.open-dimension", "RESHAPE INT8[6] -> INT8[-1,@] | Reshape new_shape: [-1,@]", "4", "3"},
      {80, "reshape.open-dimension", "RESHAPE INT8[6] -> INT8[6,1] | Reshape new_shape: [-1,@]", "-1", "1"},
      {80, "add.output-shape", "ADD INT32[1] INT32[1] -> INT32[@]", "2", "1"},
      {80, "resize.attribute-range", "RESIZE INT8[1,1,1,1] -> INT8[1,1,1,1] | Resize scale: [@,1,1,1], offset: [0,0], border: [0,0], mode: \"NEAREST\"", "2049", "2048"},
      {23, "resize.attribute-range", "RESIZE INT8[1,1,1,1] -> INT8[1,1,1,1] | Resize output_size: [1,1], stride: [1,1], offset: [0,0], shift: @, mode: \"NEAREST\"", "12", "11"},
      {23, "resize.mode", "RESIZE INT8[1,1,1,1] -> INT8[1,1,1,1] | Resize output_size: [1,1], stride: [1,1], offset: [0,0], shift: 1, mode: \"@\"", "BILINEAR", "NEAREST"},
      {23, "resize.image-size", "RESIZE INT8[1,@,1,1] -> INT8[1,1,1,1] | Resize output_size: [1,1], stride: [1,1], offset: [0,0], shift: 1, mode: \"NEAREST\"", "16384", "16383"},
      {23, "resize.sample-position", "RESIZE INT8[1,1,1,1] -> INT8[1,1,1,1] | Resize output_size: [1,1], stride: [1,1], offset: [0,@], shift: 1, mode: \"NEAREST\"", "-3", "-2"},
      {23, "resize.sample-position", "RESIZE INT8[1,1,1,1] -> INT8[1,1,1,1] | Resize output_size: [1,1], stride: [1,1], offset: [0,@], shift: 1, mode: \"NEAREST\"", "2", "1"},
      {23, "resize.float-stride", "RESIZE FLOAT[1,2,1,1] -> FLOAT[1,1,1,1] | Resize output_size: [1,1], stride_fp: [@,1], offset_fp: [0,0], mode: \"NEAREST\"", "2.01", "2"},
      {80, "dim.axis", "DIM INT8[2,3] -> SHAPE[] | Axis axis: @", "2", "1"},
      {80, "dim.empty-tensor", "DIM INT8[@] -> SHAPE[] | Axis", "0", "1"},
      {80, "intdiv.shape-value", "INTDIV #SHAPE[] #SHAPE[]:@ -> SHAPE[]", "0", "1"},
      {80, "graph.unknown-operator", "@ FP32[1] -> FP32[1]", "RESERVED", "ERF"},
  };
  // clang-format on
  std::set<std::string_view> covered;
  for (const Case& c : cases) {
    INFO(c.rule, ": ", c.node);
    const auto with = [&](std::string_view text) {
      std::string node;
      for (const char letter : c.node) letter == '@' ? node += text : node += letter;
      return run(oldGraph(c.minor, node)).diagnostics;
    };
    const std::vector<Diagnostic> tripped = with(c.tripping);
    REQUIRE(!tripped.empty());
    CHECK(tripped.front().rule == c.rule);
    CHECK(describe(with(c.inside)) == "");
    covered.insert(c.rule.substr(c.rule.find('.') + 1));
  }
  for (const Rule* rule : oldRules()) CHECK_MESSAGE(covered.contains(rule->name), rule->name);
}

TEST_CASE("old operators: a diagnostic speaks of the file's operator, not of those in its place") {
  const RunResult result =
      run(oldGraph(23, "FULLY_CONNECTED INT8[1,1] #INT8[1,1] #INT32[1]:2147483647 -> INT32[1,1]"));
  REQUIRE(result.diagnostics.size() == 1);
  const Diagnostic& found = result.diagnostics[0];
  CHECK(result.status == GraphStatus::Unpredictable);
  CHECK(found.op == "FULLY_CONNECTED");
  CHECK(found.node == 2);
  CHECK(found.inputs == std::vector<std::string>{"in0", "in1", "in2"});
  CHECK(found.outputs == std::vector<std::string>{"out0"});
}

/// Small operands for the windows of 2021, which are tried along one axis at a time.
struct Draw {
  int between(int lowest, int highest) {
    return lowest + static_cast<int>(random() % (highest - lowest + 1));
  }
  std::vector<int> values(int count) {
    std::vector<int> drawn(count);
    for (int& value : drawn) value = between(-9, 9);
    return drawn;
  }
  /// The two entries of a pair, in the order of the axes.
  template <class T>
  std::string pair(T along, T across) const {
    return is_height ? fmt::format("{},{}", along, across) : fmt::format("{},{}", across, along);
  }
  template <class T>
  std::string image(std::string_view type, const std::vector<T>& elements) const {
    return fmt::format("{}[1,{},1]:{}", type, pair<size_t>(elements.size(), 1),
                       fmt::join(elements, ","));
  }

  std::minstd_rand random{2021};
  bool is_height = false;
};

TEST_CASE("old operators: the convolutions of 2021 take any stride, crop and dilation") {
  Draw draw;
  for (int round = 0; round < 40; ++round) {
    draw.is_height = round % 2 == 0;
    const std::vector<int> input = draw.values(draw.between(1, 6));
    const std::vector<int> weight = draw.values(draw.between(1, 3));
    const int length = static_cast<int>(input.size());
    const int taps = static_cast<int>(weight.size());
    const int stride = draw.between(1, 4);
    const int dilation = draw.between(1, 3);
    const int before = draw.between(0, 7);
    const int after = draw.between(0, 2);
    const auto product = [&](int i, int k) { return (input[i] - 2) * (weight[k] + 3); };
    const std::string operands =
        fmt::format("{} {} #INT32[1]:100", draw.image("INT8", input), draw.image("#INT8", weight));
    const std::string rest =
        fmt::format("stride: [{}], dilation: [{}] | Conv input_zp: 2, weight_zp: -3",
                    draw.pair(stride, 1), draw.pair(dilation, 1));

    std::vector<int> spread(draw.between(1, 9), 100);
    for (int i = 0; i < length * taps; ++i) {
      const int at = i / taps * stride - before + i % taps * dilation;
      if (at >= 0 && at < std::ssize(spread)) spread[at] += product(i / taps, i % taps);
    }
    checkResults(23, fmt::format("TRANSPOSE_CONV2D {} -> {} | TransposeConv outpad: [{}], "
                                 "output_shape: [1,{},1], {}",
                                 operands, draw.image("INT32", spread), draw.pair(before, 0),
                                 draw.pair<size_t>(spread.size(), 1), rest));

    std::vector<int> sums;
    for (int start = -before; start + (taps - 1) * dilation < length + after; start += stride) {
      int& sum = sums.emplace_back(100);
      for (int k = 0, i = start; k < taps; ++k, i += dilation)
        sum += i >= 0 && i < length ? product(i, k) : 0;
    }
    if (sums.empty()) continue;
    checkResults(
        23,
        fmt::format("CONV2D {} -> {} | Conv padding: [{}], {}", operands, draw.image("INT32", sums),
                    draw.pair<std::string>(fmt::format("{},{}", before, after), "0,0"), rest));
  }
}

TEST_CASE("old operators: RESIZE of 2021 samples at any stride and offset") {
  Draw draw;
  for (int round = 0; round < 24; ++round) {
    draw.is_height = round % 2 == 0;
    const bool is_bilinear = round / 2 % 2 == 0;
    const std::vector<int> input = draw.values(draw.between(4, 30));
    const int stride = draw.between(1, 8);
    const int offset = draw.between(-8, 7);
    // Eighths suit today's RESIZE, and a stride that is a little more does not.
    const float stride_fp = static_cast<float>(stride) / 8 + (round % 3 == 0 ? 0 : 0x1p-13F);
    const float offset_fp = static_cast<float>(offset) / 8;
    const auto sample = [&](double position) {
      const int below = static_cast<int>(std::floor(position));
      const double distance = position - below;
      const int first = input[std::max(below, 0)];
      const int second = input[std::min<int>(below + 1, std::ssize(input) - 1)];
      return is_bilinear       ? first * (1 - distance) + second * distance
             : distance >= 0.5 ? second
                               : first;
    };
    std::vector<double> integers;
    std::vector<double> floats;
    for (int o = 0; o < 4; ++o) {
      integers.push_back(sample((o * stride + offset) / 8.0) * (is_bilinear ? 64 : 1));
      floats.push_back(sample(o * double{stride_fp} + offset_fp));
    }
    const std::string common = fmt::format("Resize output_size: [{}], mode: \"{}\"",
                                           draw.pair(4, 1), is_bilinear ? "BILINEAR" : "NEAREST");
    checkResults(23, fmt::format("RESIZE {} -> {} | {}, shift: 3, stride: [{}], offset: [{}]",
                                 draw.image("INT16", input),
                                 draw.image(is_bilinear ? "INT48" : "INT16", integers), common,
                                 draw.pair(stride, 8), draw.pair(offset, 0)));
    if (stride_fp > 1) continue;
    checkResults(23, fmt::format("RESIZE {} -> {} | {}, stride_fp: [{}], offset_fp: [{}]",
                                 draw.image("FLOAT", input), draw.image("FLOAT", floats), common,
                                 draw.pair<double>(stride_fp, 1), draw.pair<double>(offset_fp, 0)));
  }
}

}  // namespace
}  // namespace assay::test

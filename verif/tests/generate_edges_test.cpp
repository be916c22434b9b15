// Edge cases, the description of a chip, graphs that stress a compiler, and coverage of errata.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "cause/box.h"
#include "cli/model_command.h"
#include "core/elements.h"
#include "core/shape.h"
#include "generate/case_series.h"
#include "generate/generate.h"
#include "tests/support/test_support.h"

namespace assay::generate {
namespace {

using namespace test;
using samples::NodeText;
using Kind = Point::Kind;

const Options kInteger{.profiles = {"PRO-INT"}};

Chip chipOf(std::string_view json) {
  const TemporaryFolder folder;
  writeFile(folder / "chip.json", json);
  return readChip(folder / "chip.json");
}

std::vector<GeneratedCase> casesOf(const CaseSeries& series) {
  std::vector<GeneratedCase> cases;
  for (int64_t i = 0; i < series.usual_count; ++i) {
    if (std::optional<GeneratedCase> test = series.make(i)) cases.push_back(std::move(*test));
  }
  return cases;
}

std::vector<NodeText> outlinesFor(const Selection& selection) {
  std::vector<NodeText> nodes;
  for (const Edge& edge : edgesOf(selection)) nodes.push_back(edge.outline.value());
  return nodes;
}

bool hasAll(const std::set<int64_t>& found, std::initializer_list<int64_t> wanted) {
  return std::ranges::all_of(wanted, [&](int64_t length) { return found.contains(length); });
}

TEST_CASE("edges: each axis of a convolution is at and past each power of two") {
  std::map<std::string, std::set<int64_t>> lengths;
  for (const NodeText& node : outlinesFor({.operators = {Op::Conv2d}, .model = kInteger})) {
    const Shape& result = node.outputs[0].shape;
    const Shape& weights = node.inputs[1].shape;
    for (size_t axis = 0; axis < 4; ++axis)
      lengths[fmt::format("result {}", axis)].insert(result[axis]);
    lengths["input channels"].insert(weights[3]);
    lengths["kernel rows"].insert(weights[1]);
    lengths["kernel columns"].insert(weights[2]);
  }
  for (const auto& named : lengths) {
    CAPTURE(named.first);
    for (int64_t power = 4; power < 8192; power *= 2)
      CHECK(hasAll(named.second, {power, power + 1}));
    CHECK(named.second.contains(8192));
    // That is MAX_KERNEL of level 8K.
    CHECK(named.second.contains(8193) != named.first.starts_with("kernel"));
  }
}

TEST_CASE("edges: each operator has an input and a result of over 2^20 elements") {
  std::map<Op, std::pair<int64_t, int64_t>> largest;
  for (const NodeText& node : outlinesFor({.model = kInteger})) {
    auto& [input, result] = largest[node.op];
    input = std::max(input, elementCount(node.inputs[0].shape));
    result = std::max(result, elementCount(node.outputs[0].shape));
  }
  // PRO-INT has 55 operators, of which CONST, CONST_SHAPE and CUSTOM walk no tensor.
  CHECK(largest.size() == 52);
  for (const auto& entry : largest)
    CHECK_MESSAGE(std::min(entry.second.first, entry.second.second) > 1 << 20, nameOf(entry.first));
}

TEST_CASE("edges: each operator's cases are VALID, and their values show a counter that wraps") {
  // The limits keep the test quick.
  const Selection selection{.model = kInteger, .chip = chipOf(R"({"limits": {"batch": 2, "depth": 5,
    "rows": 5, "columns": 5, "channels": 5, "kernel": 5, "stride": 2, "pad": 2, "dilation": 2}})")};
  const Goals goals(selection, {});
  Points points;
  for (const GeneratedCase& test : casesOf(edgeSeries(selection, 3)))
    points.merge(measure(test, {{test.tag}}, goals, {}).points);
  CHECK(goals.edges.size() == 52);
  for (const auto& of_operator : goals.edges) {
    for (const Edge& edge : of_operator.second) {
      const Point point = pointOf(edge);
      CHECK_MESSAGE(points.contains(point), point.subject, " ", point.detail);
    }
  }
}

TEST_CASE("edges: a length counts only if a misplaced element would show") {
  const Goals goals({.operators = {Op::Identity, Op::ReduceMax}, .types = {DType::Int8}}, {});
  const auto has = [&](std::string_view node, const Point& point) {
    return measure(samples::parseNode(node), {}, goals, {}).points.contains(point);
  };
  const Point copied{Kind::Edge, "IDENTITY", "INT8 channels>4"};
  CHECK(has("IDENTITY int8[6]:1,2,3,4,1,7 -> int8[6]", copied));
  CHECK_FALSE(has("IDENTITY int8[6]:1,2,3,4,1,2 -> int8[6]", copied));
  CHECK_FALSE(has("IDENTITY int8[4]:1,2,3,4 -> int8[4]", copied));
  const Point reduced{Kind::Edge, "REDUCE_MAX", "INT8 reduced>4"};
  CHECK(has("REDUCE_MAX int8[5]:1,2,3,4,5 -> int8[1] axis=0", reduced));
  CHECK_FALSE(has("REDUCE_MAX int8[5]:1,9,3,4,5 -> int8[1] axis=0", reduced));
}

TEST_CASE("edges: they catch the planted bugs, also when minimized, and corners catch none") {
  const TemporaryFolder folder;
  Request request{
      .selection = {.operators = {Op::Conv2d},
                    .model = kInteger,
                    .chip = chipOf(R"({"limits": {"batch": 1, "rows": 300, "columns": 300,
                                  "channels": 70, "kernel": 3, "tensor_bytes": 300000}})")},
      .out = folder.path(),
      .minimize = true,
      .rules = false,
      .graphs = false};
  request.corners = false;
  generateSuite(request);
  request.minimize = false;
  request.out.clear();
  request.errata = {projectFile("scripts/tooling/generator/planted_bugs.json")};
  request.parse_flags = testSettingsOf;
  CHECK(measureSuite(folder.path(), request).catchers.size() == 5);

  request.out = folder.path();
  request.corners = true;
  request.edges = false;
  request.count = 4;
  CHECK(contains(formatCoverage(generateSuite(request)), "errata          0 of 5"));
}

TEST_CASE("edges: they catch short step registers, full last tiles and a multiplier's tiles") {
  const TemporaryFolder folder;
  writeFile(folder / "errata.json", R"json({"errata": [
    {"operator": "DEPTHWISE_CONV2D", "edits": [{"edit": "read", "of": "input", "index": "i - at[0] * (step[0] / 65536 * 65536)"}]},
    {"operator": "DEPTHWISE_CONV2D", "edits": [{"edit": "read", "of": "input", "index": "i - at[1] * (step[1] / 65536 * 65536)"}]},
    {"operator": "DEPTHWISE_CONV2D", "edits": [{"edit": "read", "of": "weight", "index": "shape[3] > 1 && at[2] >= 64 ? i - 64 * step[2] : i"}]},
    {"operator": "DEPTHWISE_CONV2D", "edits": [{"edit": "value", "of": "result", "to": "0", "where": "shape[1] % 512 == 511 && at[1] == shape[1] - 1"}]}]})json");
  const Selection selection{.operators = {Op::DepthwiseConv2d},
                            .model = kInteger,
                            .chip = chipOf(R"({"limits": {"batch": 2, "rows": 9000, "columns": 260,
    "channels": 270, "kernel": 1, "stride": 1, "dilation": 1, "pad": 0, "tensor_bytes": 600000}})")};
  const Request request{.selection = selection,
                        .out = folder / "suite",
                        .corners = false,
                        .rules = false,
                        .graphs = false,
                        .errata = {folder / "errata.json"}};
  CHECK(generateSuite(request).catchers.size() == 4);
}

TEST_CASE("coverage: an erratum counts for its whole kind, if it reaches an output") {
  const TemporaryFolder folder;
  writeFile(folder / "errata.json", R"({"errata": [
    {"operator": "ABS", "tensor": "elsewhere", "edits": [{"edit": "value", "of": "result", "to": "v + 1", "where": "i == 0"}]},
    {"operator": "ABS", "edits": [{"edit": "value", "of": "result", "to": "v + 1", "where": "i == 1"}]},
    {"operator": "ABS", "edits": [{"edit": "read", "of": "result", "tensor": "elsewhere"}]}]})");
  CoverageReport report{.selection = {.operators = {Op::Abs}}};
  report.goals = Goals(report.selection, {folder / "errata.json"});
  // Only the first element of the ABS reaches the output.
  samples::SampleGraph example(samples::parseNode("ABS int32[2]:9,3 -> int32[2]"));
  Block& block = example.main();
  block.tensors.push_back({.name = "top", .type = DType::Int32, .shape = {1}});
  block.nodes.push_back({.op = Op::ReduceMax, .inputs = {"out0"}, .outputs = {"top"}});
  block.outputs = {"top"};
  report.addCase("pair", measure(example, {}, report.goals, {}));
  CHECK(report.catchers ==
        std::map<std::string, std::string>{{report.goals.errata[0].name, "pair"}});
  const std::string text = formatCoverage(report);
  CHECK(contains(text, "erratum 2: ABS\n"));
  CHECK(contains(text, "erratum 3: ABS (it applies to no case)\n"));
}

TEST_CASE("coverage: the work counts each product once") {
  const auto products = [](Op op) { return workOf(samples::sampleOf(op)).multiply_accumulates; };
  // The samples have a batch of 2, a kernel of 2 x 3, and 2 channels in and out.
  CHECK(products(Op::Conv2d) == (2 * 3 * 3 * 2) * (2 * 3 * 2));
  CHECK(products(Op::DepthwiseConv2d) == (2 * 3 * 3 * 2) * (2 * 3));
  CHECK(products(Op::TransposeConv2d) == (2 * 4 * 5 * 2) * (2 * 3 * 2));
  CHECK(products(Op::Matmul) == (2 * 2 * 4) * 3);
  CHECK(products(Op::Add) == 0);
}

TEST_CASE("target: cases lie just below, at and above each tile and buffer, and up to each limit") {
  const Chip chip = chipOf(R"({"tiles": {"rows": [24, 50], "channels": 20},
    "buffers": {"weights": 3000, "output": 4800}, "limits": {"columns": 700, "kernel_rows": 11}})");
  std::map<std::string, std::set<int64_t>> found;
  for (const NodeText& node :
       outlinesFor({.operators = {Op::Conv2d}, .model = kInteger, .chip = chip})) {
    const Shape& result = node.outputs[0].shape;
    const Shape& weights = node.inputs[1].shape;
    found["rows"].insert(result[1]);
    found["columns"].insert({result[2], node.inputs[0].shape[2]});
    found["channels"].insert(result[3]);
    found["input channels"].insert(weights[3]);
    found["kernel rows"].insert(weights[1]);
    found["weight bytes"].insert(elementCount(weights));
    found["result bytes"].insert(4 * elementCount(result));
  }
  CHECK(hasAll(found["rows"], {23, 24, 25, 48, 49, 50, 51, 100, 101}));
  CHECK(hasAll(found["channels"], {19, 20, 21}));
  CHECK(hasAll(found["input channels"], {19, 20, 21}));
  CHECK(hasAll(found["weight bytes"], {2999, 3000, 3001}));
  CHECK(hasAll(found["result bytes"], {4796, 4800, 4804}));
  CHECK(hasAll(found["columns"], {699, 700}));
  CHECK(hasAll(found["kernel rows"], {10, 11}));
  CHECK(*found["columns"].rbegin() == 700);
  CHECK(*found["kernel rows"].rbegin() == 11);
}

TEST_CASE("target: no case of any kind passes a limit or has another operator") {
  const Selection selection{
      .model = kInteger,
      .chip = chipOf(R"({"operators": ["CONV2D", "RESCALE", "ADD", "SLICE", "CONCAT"], "limits":
        {"batch": 1, "rows": 12, "channels": 10, "kernel": 2, "stride": 1, "dilation": 1, "pad": 0,
         "rank": 4, "tensor_bytes": 4000}})")};
  CaseSeries graphs = graphSeries(selection, 1);
  graphs.usual_count = 5;
  const std::set<Op> allowed{Op::Conv2d, Op::Rescale, Op::Add,       Op::Slice,
                             Op::Concat, Op::Const,   Op::ConstShape};
  for (const CaseSeries& series :
       {cornerSeries(selection, 1, false), edgeSeries(selection, 1),
        ruleSeries(selection, 1, false), stressSeries(selection, 1), graphs}) {
    const std::vector<GeneratedCase> cases = casesOf(series);
    CHECK(cases.size() >= 5);
    for (const GeneratedCase& test : cases) {
      CAPTURE(test.name);
      bool fits = true;
      for (const NodeText& node : outlinesOf(test.graph)) {
        fits = fits && allowed.contains(node.op);
        if (test.status != GraphStatus::Valid || node.inputs.empty()) continue;
        const Shape& input = node.inputs[0].shape;
        const Shape& result = node.outputs[0].shape;
        fits = fits && result.size() <= 4 && storageSize(node.outputs[0].type, result) <= 4000 &&
               channelsOf(result) <= 10 && channelsOf(input) <= 10;
        if (result.size() == 4)
          fits = fits && result[0] == 1 && std::max(input[1], result[1]) <= 12;
        if (node.op != Op::Conv2d) continue;
        const Attributes& a = node.attributes;
        fits = fits && node.inputs[1].shape[1] <= 2 && node.inputs[1].shape[2] <= 2 &&
               a.stride == Shape{1, 1} && a.dilation == Shape{1, 1} && a.pad == Shape(4, 0);
      }
      CHECK(fits);
    }
  }
}

TEST_CASE("target: a chip of a low rank still gets its tiles") {
  const std::vector<Op> operators{Op::Add,     Op::ReduceMax, Op::Argmax, Op::Concat,
                                  Op::Pad,     Op::Slice,     Op::Tile,   Op::Transpose,
                                  Op::Reshape, Op::Reverse,   Op::Rescale};
  for (const size_t rank : {1U, 2U, 3U}) {
    const Selection selection{
        .operators = operators,
        .types = {DType::Int8, DType::Int32},
        .model = kInteger,
        .chip = chipOf(fmt::format(R"({{"tiles": {{"channels": 3}}, "limits": {{"rank": {},
          "rows": 3, "columns": 3, "channels": 4, "reduced": 4, "offset": 2}}}})",
                                   rank))};
    std::map<Op, std::set<int64_t>> channels;
    size_t highest = 0;
    for (const GeneratedCase& test : casesOf(edgeSeries(selection, 1))) {
      const NodeText node = outlinesOf(test.graph).back();
      highest = std::max({highest, node.inputs[0].shape.size(), node.outputs[0].shape.size()});
      channels[node.op].insert(
          {channelsOf(node.inputs[0].shape), channelsOf(node.outputs[0].shape)});
    }
    CHECK(highest == rank);
    for (const Op op : operators) CHECK_MESSAGE(hasAll(channels[op], {2, 3, 4}), nameOf(op));
  }
}

TEST_CASE("target: a buffer is crossed with elements of each width") {
  std::set<std::pair<DType, int64_t>> inputs;
  for (const NodeText& node : outlinesFor({.operators = {Op::Identity},
                              .model = kInteger,
                              .chip = chipOf(R"({"buffers": {"input": 3000}})")}))
    inputs.emplace(node.inputs[0].type, elementCount(node.inputs[0].shape));
  CHECK(inputs.contains({DType::Int8, 3001}));
  CHECK(inputs.contains({DType::Int16, 1501}));
  CHECK(inputs.contains({DType::Int32, 751}));
}

TEST_CASE("target: no oversized graph is tried that passes the limit on a tensor") {
  const CaseSeries series = stressSeries(
      {.model = kInteger, .chip = chipOf(R"({"limits": {"tensor_bytes": 100000}})")}, 1);
  // The five patterns take turns.
  for (const int64_t number : {4, 9, 14}) CHECK_FALSE(series.make(number));
}

TEST_CASE("target: a key for one direction outranks that for all") {
  const Chip chip =
      chipOf(R"({"limits": {"kernel_rows": 5, "kernel": 3, "channels": 8, "input_channels": 64}})");
  CHECK(chip.limits[Dimension::KernelRows] == 5);
  CHECK(chip.limits[Dimension::KernelColumns] == 3);
  CHECK(chip.limits[Dimension::InputChannels] == 64);
}

TEST_CASE("target: mistakes in the file are named") {
  const std::pair<std::string_view, std::string_view> mistakes[] = {
      {R"({"tile": {}})", R"("tile" is none of)"},
      {R"({"limits": {"colums": 4}})", R"("limits": "colums" is none of)"},
      {R"({"limits": {"rows": 4, "rows": 5}})", R"(the key "rows" twice)"},
      {R"({"limits": {"rows": [4]}})", R"("rows": [4] is no whole number)"},
      {R"({"tiles": {"rows": 0}})", "0 is no whole number from 1"},
      {R"({"tiles": {"rows": 2.5}})", "2.5 is no whole number"},
      {R"({"tiles": {"stride": 2}})", R"("stride" is none of)"},
      {R"({"buffers": {"input": "64K"}})", R"("buffers": "input": "64K" is no whole number)"},
      {R"({"buffers": 4096})", "must be an object"},
      {R"({"operators": ["CONV"]})", R"("CONV" is no operator)"},
      {R"({"profiles": "PRO-INT"})", "must be a list"},
      {R"({"extensions": ["INT61"]})", "INT61"},
      {"[]", "must be an object"}};
  for (const auto& mistake : mistakes) {
    const std::string message = refusalOf([&] { chipOf(mistake.first); });
    CHECK_MESSAGE((contains(message, mistake.second) && contains(message, "chip.json")), message);
  }
}

TEST_CASE("stress graphs: each pattern has the structure that it is named for") {
  const Selection selection{.model = kInteger, .chip = chipOf(R"({"buffers": {"input": 3000}})")};
  const CaseSeries series = stressSeries(selection, 1);
  std::map<std::string, int64_t> found;
  for (int64_t number = 0; number < 5; ++number) {
    const GeneratedCase test = series.make(number).value();
    const Block& block = test.graph.blocks.front();
    const auto shape_of = [&](const std::string& name) {
      return std::ranges::find(block.tensors, name, &TensorDecl::name)->shape;
    };
    // How many layers lie between each tensor and the inputs.
    std::map<std::string, int64_t> depths;
    std::map<std::string, int64_t> readers;
    const auto note = [&](const char* name, int64_t value) {
      int64_t& most = found[test.tag + " " + name];
      most = std::max(most, value);
    };
    for (const Node& node : block.nodes) {
      if (node.inputs.empty()) continue;
      int64_t depth = 0;
      for (const std::string& input : node.inputs) depth = std::max(depth, depths[input]);
      depths[node.outputs[0]] = depth + 1;
      note("readers", ++readers[node.inputs[0]]);
      note("elements", elementCount(shape_of(node.outputs[0])));
      if (node.op == Op::Add)
        note("skip", std::abs(depths[node.inputs[0]] - depths[node.inputs[1]]));
      if (node.op == Op::Concat) note("odd", shape_of(node.inputs[0])[node.attributes.axis] % 2);
    }
    for (const Node& node : block.nodes) {
      if (node.op == Op::Reshape) note("shared", readers[node.inputs[0]]);
    }
  }
  CHECK(found["graph:long-skips skip"] >= 8);
  CHECK(found["graph:shared-input readers"] >= 5);
  CHECK(found["graph:aliases shared"] >= 2);
  CHECK(found["graph:odd-offsets odd"] == 1);
  CHECK(found["graph:oversized elements"] > 3000);
}

}  // namespace
}  // namespace assay::generate

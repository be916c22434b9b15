// Formulas, errata files, and the commands that compute with them.
#include <nlohmann/json.hpp>

#include "cause/errata_evaluator.h"
#include "cli/commands.h"
#include "core/elements.h"
#include "dump/export.h"
#include "findings/dump_analysis.h"
#include "graph/builder.h"
#include "io/json.h"
#include "io/npy.h"
#include "ops/type_names.h"
#include "testcase/test_case.h"
#include "tests/support/captured_output.h"

namespace assay::test {
namespace {

using namespace type_names;

double valueOf(const std::string& text) {
  Bindings bindings;
  bindings[Symbol::Value] = int64_t{-7};
  return Formula(text)(bindings).real();
}

TEST_CASE("errata: formulas have C's precedence, and are defined for all values") {
  const std::vector<std::pair<std::string, double>> cases{
      {"1 + 2 * 3 << 1", 14},
      {"1 | 6 ^ 3 & 2", 5},
      {"1 < 2 == 1 && !0 || 0", 1},
      {"0 ? 1 : 0 ? 2 : 3", 3},
      {"10 - 3 - 2", 5},
      {"v / 2", -4},
      {"v % 4", 1},
      {"v / 2.0", -3.5},
      {"v / 0 + v % 0", 0},
      {"- -v + ~0", -8},
      {"0xff + 1e2", 355},
      {"[3, -1, 4.5][1] + [3, 4][-1] + [3][9]", 3},
      {"wrap(200, 8)", -56},
      {"unsigned(v, 8)", 249},
      {"saturate(200, 8)", 127},
      {"clip(v, -3, 3) + abs(v)", 4},
      {"half_even(v, 2)", -4},
      {"half_up(v, 2)", -3},
      {"toward_zero(-2.7)", -2},
      {"fp16(2049)", 2048},
      {"fp16(65520) == inf", 1},
      {"bf16(257)", 256},
      {"ulp(12.0, 2)", 2},
      {"(1 << 63) - 1 > 0", 1},
      {"1 << 1000 < 0", 1}};
  for (const auto& each : cases) CHECK_MESSAGE(valueOf(each.first) == each.second, each.first);

  const auto refusal = [](const std::string& text) { return refusalOf([&] { valueOf(text); }); };
  CHECK(contains(refusal("v +"), "at character 4: a number or a name is due"));
  CHECK(contains(refusal("v 1"), "an operator is due"));
  CHECK(contains(refusal("min(1)"), "\",\" is due"));
  CHECK(contains(refusal("value"), "\"value\" is no variable"));
  CHECK(contains(refusal(std::string(100'000, '(')), "nested more than 200"));
  CHECK(contains(refusal(std::string(100'000, '-') + "1"), "nested more than 200"));
}

/// x -> MAX_POOL2D "pool" -> RESCALE "half" -> RESCALE "quarter", where each RESCALE halves.
struct ErrataCase {
  explicit ErrataCase(const std::vector<int64_t>& input = {-9, 3, 14, -20, 27, 6}) {
    BlockBuilder block;
    std::string last = block.input(Int8, {1, 1, std::ssize(input), 1}, "x");
    const Shape shape{1, 1, std::ssize(input), 1};
    const auto add = [&](Op op, std::vector<std::string> inputs, const Attributes& attributes,
                         const std::string& name) {
      block.add({op, std::move(inputs), {block.declare(Int8, shape, name)}, attributes});
      last = name;
    };
    add(Op::MaxPool2d, {last}, {.kernel = {1, 2}, .stride = {1, 1}, .pad = {0, 0, 1, 0}}, "pool");
    const std::string zero = block.constant(filled(Int8, {1}, 0), "zero");
    const std::string multiplier = block.constant(filled(Int32, {1}, 1 << 30), "multiplier");
    const std::string shift = block.constant(filled(Int8, {1}, 31), "shift");
    for (const char* name : {"half", "quarter"})
      add(Op::Rescale, {last, multiplier, shift, zero, zero}, {.scale32 = true}, name);
    block.output(last);
    OutputFiles files;
    addTestCase(files, folder.path(), block.graph(), std::vector{ints(Int8, shape, input)});
    files.commit();
  }

  /// A BITWISE_NOT with that input, in place of the usual graph.
  explicit ErrataCase(const Tensor& input) {
    BlockBuilder block;
    const std::string x = block.input(Int8, input.shape(), "x");
    block.add({Op::BitwiseNot, {x}, {block.declare(Int8, input.shape(), "out")}, {}});
    block.output("out");
    OutputFiles files;
    addTestCase(files, folder.path(), block.graph(), std::vector{input});
    files.commit();
  }

  Path write(const std::string& errata) {
    Path path = folder / ("errata-" + std::to_string(++files_written) + ".json");
    writeFile(path, "{\"errata\": [" + errata + "]}");
    return path;
  }

  /// The dump of a device with these errata.
  Path dump(const Path& errata) {
    ExportOptions options{.test = folder.path(),
                          .output = folder / ("dump-" + std::to_string(++files_written))};
    options.steer = [&](const Graph& graph, Observer& writer) {
      return std::make_unique<ErrataObserver>(readErrataFor(errata, graph),
                                              editionOf(graph.version), options.model, &writer);
    };
    const ExportResult result = exportTensors(options);
    REQUIRE(result.status == GraphStatus::Valid);
    return options.output;
  }

  std::vector<int64_t> tensorWith(const std::string& name, const std::string& op,
                                  const std::string& edits) {
    const Path errata = write("{\"operator\": \"" + op + "\", \"tensor\": \"" + name +
                              "\", \"edits\": [" + edits + "]}");
    return integersOf(loadTensor(dump(errata) / (name + ".npy"),
                                 {.name = name, .type = Int8, .shape = {1, 1, 6, 1}}));
  }

  Findings diff(const Path& dumped, const Path& errata, const Path& saved = {}) const {
    DiffRequest request;
    request.test = folder.path();
    request.dumps = {dumped};
    request.errata = errata;
    request.save_errata = saved;
    return analyseDumps(request);
  }

  TemporaryFolder folder;
  int files_written = 0;
};

const std::string kRoundsDown =
    R"j({"operator": "RESCALE", "edits": [{"edit": "value", "of": "scaled", "to": "down(x * multiplier, 1 << shift)"}]})j";

TEST_CASE("errata: each kind of edit, written by hand") {
  ErrataCase test;
  using Values = std::vector<int64_t>;
  // Without errata, "pool" is -9 3 14 14 27 27, and "half" is -4 2 7 7 14 14.
  const auto pool = [&](const char* edits) { return test.tensorWith("pool", "MAX_POOL2D", edits); };
  const auto half = [&](const char* edits) { return test.tensorWith("half", "rescale", edits); };
  CHECK(pool(R"({"edit": "attribute", "of": "pad", "to": [0, 0, 0, 1]})") ==
        Values{3, 14, 14, 27, 27, 6});
  CHECK(pool(R"({"edit": "window", "fill": 0})") == Values{0, 3, 14, 14, 27, 27});
  CHECK(pool(R"({"edit": "window", "axis": 2, "position": "p < o / 3 * 3 ? -1 : p"})") ==
        Values{-9, 3, 14, -20, 27, 27});
  CHECK(pool(R"({"edit": "read", "of": "input", "index": "i + 2", "fill": 5})") ==
        Values{14, 14, 27, 27, 6, 5});
  CHECK(pool(R"({"edit": "bits", "of": "result", "to": "v & 0x7e", "where": "at[2] < 2"})") ==
        Values{118, 2, 14, 14, 27, 27});
  CHECK(pool(R"({"edit": "store", "index": "i / 2", "order": "-i", "fill": 1})") ==
        Values{-9, 14, 27, 1, 1, 1});
  CHECK(pool(R"({"edit": "carry", "of": "result", "index": "i - 2"})") ==
        Values{-9, 3, 5, 17, 32, 44});
  CHECK(half(R"({"edit": "value", "of": "output_zp", "to": 200, "where": "i == 0"})") ==
        Values{127, 2, 7, 7, 14, 14});
  CHECK(half(R"({"edit": "read", "of": "input", "tensor": "x"})") == Values{-4, 2, 7, -10, 14, 3});
  CHECK(
      half(
          R"({"edit": "read", "of": "result", "operand": "input"}, {"edit": "value", "of": "result", "to": "5 * v"})") ==
      Values{-45, 15, 70, 70, -121, -121});
}

TEST_CASE("errata: diff holds a device to them, and still finds the next bug in that layer") {
  ErrataCase test;
  const Path errata = test.write(kRoundsDown);
  CHECK(test.diff(test.dump(errata), errata).verdict == Verdict::Match);
  const Findings of_sound = test.diff(test.dump(test.write("")), errata);
  CHECK(of_sound.verdict == Verdict::Mismatch);
  CHECK(of_sound.origins.at(0).cause.name == "erratum-absent");
  const Path worse = test.write(
      kRoundsDown +
      R"(, {"operator": "RESCALE", "tensor": "half", "edits": [{"edit": "bits", "of": "result", "to": "v | 64"}]})");
  const Findings findings = test.diff(test.dump(worse), errata, test.folder / "more.json");
  REQUIRE(findings.origins.size() == 1);
  CHECK(findings.origins[0].cause.description == "The device has bit 6 stuck at 1");
  CHECK(test.diff(test.dump(worse), test.folder / "more.json").verdict == Verdict::Match);
}

TEST_CASE("errata: one that applies to no node, or changes nothing, is named") {
  ErrataCase test;
  const std::string edits =
      R"("edits": [{"edit": "value", "of": "result", "to": "v < -99 ? 0 : v"}]})";
  const Path errata = test.write(kRoundsDown + R"(, {"operator": "RESCALE", )" + edits +
                                 R"(, {"operator": "RESCALE", "type": "INT16", )" + edits);
  const std::string idle = "Erratum 2 changes no result on these inputs.";
  const std::string unused = "Erratum 3 applies to no node: the graph has no RESCALE of INT16.";
  CHECK(test.diff(test.dump(errata), errata).advice == std::vector{idle, unused});

  const CapturedOutput output;
  exportCommand({test.folder.path(), "--errata", errata, "--out", test.folder / "golden"});
  CHECK(contains(output.text(), idle));
}

TEST_CASE("errata: a number that is only bounded allows its whole range, and no more") {
  ErrataCase test;
  const auto adding = [&](const std::string& number) {
    return test.write(
        R"({"operator": "MAX_POOL2D", "edits": [{"edit": "value", "of": "result", "to": "v + )" +
        number + "\"}]}");
  };
  const Path bounded = adding("10 + u * 2");
  CHECK(test.diff(test.dump(adding("12")), bounded).verdict == Verdict::Match);
  CHECK(test.diff(test.dump(adding("13")), bounded).verdict == Verdict::Mismatch);
}

TEST_CASE("errata: a channel that was saturated throughout does not accept any later error") {
  std::vector<int64_t> input;
  for (int64_t i = 0; i < 256; ++i) input.push_back(i * 37 % 101 - 80);
  ErrataCase second(ints(Int8, {64, 4}, input));
  for (size_t i = 3; i < input.size(); i += 4) input[i] = -128;
  ErrataCase first(ints(Int8, {64, 4}, input));
  const auto adding = [](ErrataCase& test, const std::string& last) {
    return test.dump(test.write(
        R"({"operator": "BITWISE_NOT", "edits": [{"edit": "value", "of": "result", "to": "saturate(v + [5, -9, 7, )" +
        last + "][c], 8)\"}]}"));
  };
  const Path saved = first.folder / "saved.json";
  CHECK(first.diff(adding(first, "4"), {}, saved).origins.at(0).cause.name == "offset-error");
  CHECK(second.diff(adding(second, "4"), saved).verdict == Verdict::Match);
  CHECK(second.diff(adding(second, "40"), saved).verdict == Verdict::Mismatch);
}

TEST_CASE("errata: an element that they leave open cannot pass") {
  ErrataCase test;
  const Path sound = test.dump(test.write(""));
  for (const std::string value : {"X", "u * 127.5 - 0.5"}) {
    const Path errata = test.write(
        R"({"operator": "MAX_POOL2D", "edits": [{"edit": "value", "of": "result", "where": "i == 2", "to": ")" +
        value + "\"}]}");
    CHECK(test.diff(sound, errata).verdict == Verdict::Inconclusive);
  }
}

TEST_CASE("errata: a fault in every node of a kind is saved for the whole kind") {
  std::vector<int64_t> input;
  for (int64_t i = 0; i < 100; ++i) input.push_back(i * 37 % 201 - 100);
  ErrataCase test(input);
  const Path saved = test.folder / "saved.json";
  CHECK(test.diff(test.dump(test.write(kRoundsDown)), {}, saved).bugs.size() == 1);
  const Json file = readJsonFile(saved);
  REQUIRE(file["errata"].size() == 1);
  CHECK(!file["errata"][0].contains("tensor"));
  CHECK(file["errata"][0]["cause"] == "rounding-mode");

  const Json schema = readJsonFile(projectFile("schema/errata.schema.json"))["$defs"];
  for (const auto& entry : file["errata"][0].items())
    CHECK(schema["erratum"]["properties"].contains(entry.key()));
  for (const auto& entry : file["errata"][0]["edits"][0].items())
    CHECK(schema["edit"]["properties"].contains(entry.key()));
}

TEST_CASE("errata: a mistake in the file is refused, with its place") {
  ErrataCase test;
  const Path sound = test.dump(test.write(""));
  const auto refusal = [&](const std::string& erratum) {
    const Path errata = test.write(erratum);
    std::string message = refusalOf([&] { test.diff(sound, errata); });
    CHECK(refusalOf([&] { test.dump(errata); }) == message);
    return message;
  };
  const auto of_edit = [&](const std::string& edit) {
    return refusal(R"({"operator": "MAX_POOL2D", "edits": [)" + edit + "]}");
  };
  CHECK(contains(refusal(R"({"operator": "RESCALE", "tensr": "half", "edits": []})"),
                 ".json: erratum 1: \"tensr\" is none of"));
  CHECK(contains(refusal(R"({"operator": "RELU", "edits": []})"), "\"RELU\" is no operator"));
  CHECK(contains(
      refusal(
          R"({"operator": "RESCALE", "tensor": "pool", "edits": [{"edit": "value", "of": "result", "to": 0}]})"),
      "no RESCALE that makes \"pool\""));
  CHECK(contains(of_edit(R"({"edit": "value", "of": "bias", "to": 0})"),
                 "edit 1: MAX_POOL2D has no operand \"bias\""));
  CHECK(contains(of_edit(R"({"edit": "value", "of": "sum", "to": 0})"), "has no step \"sum\""));
  CHECK(contains(
      refusal(
          R"({"operator": "RESCALE", "tensor": "half", "type": "INT32", "edits": [{"edit": "value", "of": "result", "to": 0}]})"),
      "is INT8, and not INT32"));
  CHECK(contains(
      refusal(
          R"({"operator": "RESCALE", "edits": [{"edit": "value", "of": "scaled", "to": "x / count"}]})"),
      "\"count\" has no value"));
  CHECK(
      contains(of_edit(R"({"edit": "value", "of": "result", "to": 0, "to": 1})"), "\"to\" twice"));
  CHECK(contains(of_edit(R"({"edit": "value", "of": "result", "to": 0, "terms": 2})"),
                 "has no \"terms\""));
  CHECK(contains(of_edit(R"({"edit": "value", "of": "input"})"), "it needs \"to\""));
  CHECK(
      contains(of_edit(R"({"edit": "read", "of": "input", "index": "v"})"), "\"v\" has no value"));
  CHECK(contains(of_edit(R"({"edit": "read", "of": "input", "tensor": "half"})"),
                 "\"half\" is not made before it"));
  CHECK(contains(of_edit(R"({"edit": "attribute", "of": "stride", "to": [0]})"),
                 "the MAX_POOL2D that makes \"pool\""));
  CHECK(contains(of_edit(R"({"edit": "attribute", "of": "kernel", "to": [1000000, 1000000]})"),
                 "too large"));
}

}  // namespace
}  // namespace assay::test

#include "generate/generate.h"

#include <map>

#include "cli/commands.h"
#include "cli/model_command.h"
#include "core/elements.h"
#include "generate/case_series.h"
#include "generate/data_sets.h"
#include "generate/node_draft.h"
#include "generate/values.h"
#include "io/npy.h"
#include "runtime/model.h"
#include "suite/case_folder.h"
#include "system/shell_words.h"
#include "tests/support/test_support.h"

namespace assay::generate {
namespace {

using namespace test;
using Kind = Point::Kind;

std::map<std::string, std::string> filesUnder(const Path& folder) {
  std::map<std::string, std::string> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file())
      files[entry.path().lexically_relative(folder)] = mapFile(entry.path()).text();
  }
  return files;
}

Points pointsOf(std::string_view node) {
  return measure(samples::parseNode(node), {}, {}, {}).points;
}

/// Runs a case from its files as the model's program does, and holds it to its expected/.
void checkFolder(const Path& folder) {
  CAPTURE(folder);
  const TemporaryFolder out;
  CaseFolder test = readCase(folder, testSettingsOf, {.threads = 1});
  test.settings.output_dir = out.path();
  std::FILE* log = std::tmpfile();
  const GraphStatus status = runTest(test.settings, log);
  std::fclose(log);
  REQUIRE(caseStatusOf(status) == readExpectations(folder).status);
  if (status != GraphStatus::Valid || test.settings.validate_only) return;
  const TensorFiles& outputs = test.descriptor().outputs;
  for (size_t i = 0; i < outputs.files.size(); ++i) {
    const std::string& file = outputs.files[i];
    CHECK(mapFile(out / file).text() == mapFile(folder / "expected" / file).text());
    const Path precise = folder / "expected/precise";
    if (!isFloat(test.compliance.at(outputs.names[i]).type)) continue;
    const Path bounds = test.descriptor().bounds_file_required ? precise / ("bounds_" + file) : "";
    CHECK(checkResultFiles(
              {folder / "desc.json", outputs.names[i], out / file, precise / file, bounds})
              .reason == "");
  }
}

TEST_CASE("generate: the first cases cover every type row, each from its operator's recipe") {
  const Selection all;
  const CaseSeries source = cornerSeries(all, 1, false);
  Points rows;
  for (size_t i = 0; i < all.rows().size(); ++i) {
    const GeneratedCase test = source.make(static_cast<int64_t>(i)).value();
    CAPTURE(test.name);
    CHECK(test.status == GraphStatus::Valid);
    CHECK((test.tag != "corner:sample" || recipeOf(*test.op).make == nullptr));
    rows.merge(rowsAndRulesOf(test.graph, test.diagnostics));
  }
  CHECK(rows.size() == 389);
}

TEST_CASE("generate: the data sets are those of the specification's Appendix A") {
  // Its formulas in Python, at input[6, 10, 27], weight[12, 18, 21] and bias[1].
  const double expected[kDataSetCount][7] = {
      {0.118602887, -0.347332388, 0, -0.39318043, -0.52980125, 0, 0},
      {-60.8044579, 50.6259379, -45.0983306, -65.727035, 64.1281163, 35.6085919, 4518.84818},
      {1, 0.268694451, -0.280778095, 1, 0.061382793, 0.231943381, 0},
      {16, -0.0573331674, -2.82058143, 16, -0.0949510023, -0.443037465, 0},
      {-64.0500928, -0.5, 64.6450713, 0, 0.5, 13.424871, 0},
      {6.04354753, 43.0411362, -32.126832, 18.7885761, -15.1278152, 7.56732299, 0}};
  const std::pair<size_t, size_t> places[] = {{0, 6},  {0, 10}, {0, 27}, {1, 12},
                                              {1, 18}, {1, 21}, {2, 1}};
  for (int set = 0; set < kDataSetCount; ++set) {
    samples::NodeText node =
        edited(samples::sampleOf(Op::Conv2d), "in0=fp16 in1=fp16 in2=fp16 out0=fp16");
    fillWithDataSet(node, set);
    CHECK(node.outputs[0].shape == Shape{56, 3, 3, 2});
    for (size_t i = 0; i < std::size(places); ++i) {
      const auto [operand, index] = places[i];
      CHECK(node.inputs[operand].values[index] == doctest::Approx(expected[set][i]).epsilon(1e-8));
    }
  }
}

TEST_CASE("generate: cases run from their files, and cover the rules of their operators") {
  const TemporaryFolder folder;
  const CoverageReport report = generateSuite({.selection = {.operators = {Op::Exp, Op::Table}},
                                               .out = folder.path(),
                                               .edges = false,
                                               .graphs = false});
  const std::vector<std::string> names = findCases(folder.path());
  CHECK(std::ssize(names) == report.cases);
  for (const std::string& name : names) checkFolder(folder / name);
  CHECK(contains(formatCoverage(report), "type rows       5 of 5"));
  CHECK_FALSE(contains(formatCoverage(report), "missed"));
  CHECK(report.points.contains({Kind::SoleRule, "table.slope"}));
}

TEST_CASE("generate: a case depends on the seed and its name, and on no filter") {
  const TemporaryFolder folder;
  const auto make = [&](const std::string& out, Arguments flags) {
    flags.insert(flags.end(), {"--out", folder / out, "--kind=corners"});
    REQUIRE(generateCommand(flags) == 0);
    return filesUnder(folder / out / "mul/mul_int8_int32_limits_0");
  };
  const auto first = make("a", {"--operator=mul", "--count=3", "--seed=5"});
  CHECK(findCases(folder / "a").size() == 3);
  CHECK(make("b", {"--operator=MUL,ABS", "--type=int8", "--profile=PRO-INT", "--count=1",
                   "--seed=5"}) == first);
  CHECK(make("c", {"--operator=mul", "--count=1", "--seed=6"}) != first);
  // A case that is written over keeps nothing of the one before.
  CHECK(make("c", {"--operator=mul", "--count=1", "--tosa_level=none"}).at("flags") ==
        "--tosa_level=NONE\n");
  CHECK(make("c", {"--operator=mul", "--count=1", "--seed=5"}) == first);
}

TEST_CASE("generate: INT4 keeps to the specification's -7 to 7") {
  Random random(1);
  for (const Style style : {Style::Spread, Style::Limits, Style::Ladder}) {
    const auto [lowest, highest] = std::ranges::minmax(drawValues(random, DType::Int4, style, 300));
    CHECK((lowest == -7 && highest == 7));
  }
}

TEST_CASE("generate: nothing positive lies outside the target") {
  const Selection target{
      .operators = {Op::Rescale}, .types = {DType::Int32}, .model = {.profiles = {"PRO-INT"}}};
  CHECK(target.rows().size() == 5);
  const CaseSeries source = cornerSeries(target, 1, false);
  for (int64_t i = 0; i < 20; ++i) {
    const GeneratedCase test = source.make(i).value();
    CHECK(test.tag != "corner:sample");
    CHECK(test.graph.blocks[0].nodes.back().attributes.rounding_mode == RoundingMode::SingleRound);
  }
}

TEST_CASE("generate: random graphs are VALID, and no tensor in them is stuck at one value") {
  const TemporaryFolder folder;
  const CaseSeries source = graphSeries({}, 1);
  size_t results = 0;
  for (int64_t i = 0; i < 8; ++i) {
    const GeneratedCase test = source.make(i).value();
    OutputFiles files;
    addCase(files, folder.path(), test);
    files.commit();
    checkFolder(folder / test.name);
    Model model(test.graph, {.threads = 1});
    std::vector<Tensor> values;
    recordTensors(model, test.inputs, values);
    for (const LinkedNode& node : model.traverser().linked().nodes) {
      if (node.inputs.empty()) continue;
      const auto [lowest, highest] = std::ranges::minmax(realsOf(values[node.outputs[0]]));
      CHECK(lowest < highest);
      ++results;
    }
  }
  CHECK(results >= 8 * 4);
}

TEST_CASE("generate: a network's layers keep its weights and its results") {
  const TemporaryFolder folder;
  generateSuite({.selection = {.operators = {Op::Conv2d}},
                 .out = folder.path(),
                 .count = 2,
                 .from = projectFile("examples/resnet8")});
  const std::vector<std::string> names = findCases(folder.path());
  REQUIRE(names.size() == 2);
  for (const std::string& name : names) checkFolder(folder / name);
  // The example's dump is right up to the first layer.
  const auto elements = [](const Path& file) {
    return std::string(parseNpy(mapFile(file)).data.text());
  };
  CHECK(contains(names[0], "fused_own"));
  CHECK(elements(folder / names[0] / "expected/output-0.npy") ==
        elements(projectFile("examples/resnet8/dump/tosa_rescale_default.npy")));
}

TEST_CASE("coverage: a fault counts only where it changes the result") {
  const Point tie{Kind::Corner, "RESCALE", "positive-tie"};
  const Point half_even{Kind::Variant, "RESCALE", "rounding-mode: rounds half to even"};
  const Point wraps{Kind::Caught, "RESCALE", "wrap-for-saturate"};
  const std::string halve = " int16[1]:16384 int8[1]:15 int16[1]:0 int8[1]:0 -> int8[2]";
  const Points tame = pointsOf("RESCALE int16[2]:2,254" + halve);
  CHECK(tame.contains({Kind::Row, "RESCALE", "INT16/INT8"}));
  CHECK(tame.contains({Kind::Applies, "RESCALE", "wrap-for-saturate"}));
  CHECK_FALSE((tame.contains(tie) || tame.contains(half_even) || tame.contains(wraps)));
  // 1.5 is a tie that both roundings take to 2.
  const Points odd = pointsOf("RESCALE int16[2]:3,256" + halve);
  CHECK((odd.contains(tie) && odd.contains(wraps) && !odd.contains(half_even)));
  CHECK(pointsOf("RESCALE int16[2]:5" + halve).contains(half_even));
  CHECK(pointsOf("INTDIV int32[1] int32[1]:0 -> int32[1]") ==
        Points{{Kind::Rule, "intdiv.zero-divisor"}, {Kind::SoleRule, "intdiv.zero-divisor"}});
}

TEST_CASE("coverage: a case that later ones make redundant is dropped") {
  const auto with = [](std::string_view letters) {
    Points points;
    for (const char letter : letters) points.insert({Kind::Corner, std::string(1, letter)});
    return points;
  };
  CHECK(fewestWithAllPoints({with("bcde"), with("abc"), with(""), with("def"), with("a")}) ==
        std::vector<size_t>{1, 3});
}

TEST_CASE("coverage: a minimized copy of a suite covers as much, and a bad case stops nothing") {
  const TemporaryFolder folder;
  const Selection selection{.operators = {Op::Negate}, .types = {DType::Int8}};
  const CoverageReport whole = generateSuite({.selection = selection,
                                              .out = folder / "all",
                                              .count = 12,
                                              .edges = false,
                                              .rules = false,
                                              .graphs = false,
                                              .measures_all = true});
  writeFile(folder / "all/broken/desc.json", "{");
  const CoverageReport chosen = measureSuite(folder / "all", {.selection = selection,
                                                              .out = folder / "few",
                                                              .minimize = true,
                                                              .parse_flags = testSettingsOf});
  CHECK(chosen.skipped.size() == 1);
  CHECK(chosen.cases < 12);
  CHECK(measureSuite(folder / "few", {.selection = selection, .parse_flags = testSettingsOf})
            .points == whole.points);
  const Request in_place{.selection = selection, .out = folder / "all/", .minimize = true};
  CHECK(contains(refusalOf([&] { measureSuite(folder / "all", in_place); }), "another --out"));
}

TEST_CASE("generate: mistakes in the flags are named") {
  const TemporaryFolder folder;
  const std::string out = "--out=" + (folder / "out").native();
  const std::pair<Arguments, std::string_view> mistakes[] = {
      {{}, "--out is needed"},
      {{out, "--operator=matmul_t"}, "TOSA 1.0 has no operator"},
      {{out, "--type=i8"}, "is no type"},
      {{out, "--kind=all"}, "corners, edges, rules or graphs"},
      {{out, "--count=0"}, "--count"},
      {{out, "--kind=corners", "--operator=exp", "--profile=int"}, "nothing matches"},
      {{out, "--from", folder / "absent.tosa"}, "absent.tosa"},
      {{"--coverage", folder.path()}, "no test case"}};
  for (const auto& mistake : mistakes)
    CHECK_MESSAGE(contains(refusalOf([&] { generateCommand(mistake.first); }), mistake.second),
                  mistake.second);
  CHECK_FALSE(std::filesystem::exists(folder / "out"));
}

TEST_CASE("generate: a flag with a user's path stays one word") {
  const std::string flag = "--custom_op_lib_path=/it's a \"$path\\";
  CHECK(splitCommand(shellWord(flag) + " " + shellWord("")) == std::vector<std::string>{flag, ""});
}

}  // namespace
}  // namespace assay::generate

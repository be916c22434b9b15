#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "cli/commands.h"
#include "core/text.h"
#include "suite/groups.h"
#include "suite/summary.h"
#include "suite_fixture.h"

namespace assay::test::suites {
namespace {

constexpr int64_t kLength = 64;

/// Small positive numbers, of which about half have each of the low bits set.
std::vector<int64_t> scattered() {
  std::vector<int64_t> values(kLength);
  for (int64_t i = 0; i < kLength; ++i) values[i] = 1 + (i * i * 37 + i * 11) % 997;
  return values;
}

/// Cases with the dumps of a device.
struct DumpedSuite : Suite {
  DumpedSuite() { fs::create_directory(request.dumps = folder / "dumps"); }

  /// The operator must leave positive numbers as they are. The device sets `stuck_bits` in each.
  void addDumped(const std::string& name, Op op, int64_t stuck_bits = 0) const {
    BlockBuilder builder;
    builder.input(DType::Int32, {kLength}, "x");
    builder.output(builder.add(op, {"x"}, DType::Int32, {kLength}, {}, "y"));
    std::vector<int64_t> values = scattered();
    const Tensor x = ints(DType::Int32, {kLength}, values);
    addCase(name, builder.graph(), x, "VALID", x);
    for (int64_t& value : values) value |= stuck_bits;
    save(request.dumps / name / "y.npy", ints(DType::Int32, {kLength}, values));
  }

  /// a = x + x and y = a + x, for x = [1, 2].
  void addChain(const std::string& name) const {
    BlockBuilder builder;
    builder.input(DType::Int32, {2}, "x");
    builder.add(Op::Add, {"x", "x"}, DType::Int32, {2}, {}, "a");
    builder.output(builder.add(Op::Add, {"a", "x"}, DType::Int32, {2}, {}, "y"));
    describe(
        addCase(name, builder.graph(), int32s({1, 2}), "VALID", int32s({3, 6})),
        R"("meta": {"compliance": {"tensors": {"y": {"mode": "EXACT", "data_type": "INT32"}}}})");
  }
};

void waive(Suite& suite, const std::string& waivers) {
  suite.request.waivers = suite.folder / "waivers.json";
  writeFile(suite.request.waivers, R"({"waivers": [)" + waivers + "]}");
}

/// The outcome of the first case.
CaseOutcome outcomeWith(Suite& suite, const std::string& waivers, const std::string& backend = {}) {
  waive(suite, waivers);
  suite.run(backend);
  return suite.last.cases.front().outcome;
}

/// Writes the summaries of the last run, and returns the path of its JSON.
Path saveSummaries(const Suite& suite, const std::string& stem) {
  const std::string path = suite.folder / stem;
  OutputFiles files;
  addSummaries(files, {.html = path + ".html", .json = path + ".json", .junit = path + ".xml"},
               suite.last);
  files.commit();
  return path + ".json";
}

std::string textOf(const Path& path) { return std::string(readFile(path).text()); }

Causes changesOf(const SuiteResults& results) {
  Causes changes;
  for (const Change change : kChanges) {
    for (const std::string& name : results.namesWith(change)) changes[name] = nameOf(change);
  }
  return changes;
}

TEST_CASE("suite triage: failures with one cause are one row, across operators") {
  DumpedSuite suite;
  suite.addDumped("abs", Op::Abs, 8);
  suite.addDumped("identity", Op::Identity, 8);
  suite.addDumped("sound", Op::Abs);
  suite.run();
  const std::vector<CaseGroup> groups = groupByCause(suite.last.cases);
  REQUIRE(groups.size() == 1);
  CHECK(groups[0].cause == "stuck-bit");
  CHECK(groups[0].members.size() == 2);
  saveSummaries(suite, "out");
  CHECK(contains(textOf(suite.folder / "out.json"), R"("operator": "several")"));
  CHECK(contains(textOf(suite.folder / "out.xml"), R"(type="stuck-bit")"));
  for (const char* file : {"out.xml", "out.html"}) {
    CHECK(contains(textOf(suite.folder / file), "ABS, IDENTITY"));
    CHECK(contains(textOf(suite.folder / file), "bit 3 stuck at 1 (2 cases)"));
  }

  // Nothing says that failures of unknown cause belong together.
  suite.request.find_causes = false;
  suite.run();
  CHECK(groupByCause(suite.last.cases).size() == 2);
}

TEST_CASE("suite triage: a case is in the row of each cause, and ties go to the commoner cause") {
  const auto failed = [](const std::vector<CaseFailure>& failures) {
    return CaseResult{.outcome = CaseOutcome::Failed, .failures = failures};
  };
  const std::vector results{failed({{"stuck-bit"}, {"stuck-bit"}}),
                            failed({{"stuck-bit"}, {"tie-break"}}),
                            failed({{.cause = "offset-error", .alternatives = {"stuck-bit"}}})};
  std::map<std::string, size_t> sizes;
  for (const CaseGroup& group : groupByCause(results)) sizes[group.cause] = group.members.size();
  CHECK(sizes == std::map<std::string, size_t>{{"stuck-bit", 3}, {"tie-break", 1}});
}

TEST_CASE("suite triage: a waiver accepts what meets all that it states") {
  DumpedSuite suite;
  suite.addDumped("abs/a", Op::Abs, 8);
  for (const char* waiver : {R"("y")", R"({"operator": "abs"})",
                             R"({"cause": "stuck-bit", "max_error": 8})", R"({"case": "abs/*"})"}) {
    CAPTURE(waiver);
    CHECK(outcomeWith(suite, waiver) == CaseOutcome::Waived);
    CHECK(suite.last.verdict() == Verdict::Match);
  }
  CHECK(outcomeWith(suite, R"("x", {"operator": "ADD"}, {"cause": "stuck-bit", "max_error": 7},
      {"case": "add/*", "tensor": "y", "reason": "<old>"})") == CaseOutcome::Failed);
  CHECK(suite.last.verdict() == Verdict::Mismatch);
  CHECK(contains(terminalSummary(suite.last), "Waiver 4 (<old>) accepts no failure."));
  saveSummaries(suite, "out");
  CHECK(contains(textOf(suite.folder / "out.html"), "Waiver 4 (&lt;old&gt;)"));

  waive(suite, R"({"cases": "abs/*"})");
  CHECK(contains(refusalOf([&] { suite.run(); }), "waivers.json"));
  // To `diff`, no test is a case of a suite.
  waive(suite, R"({"case": "*"})");
  CHECK(diffCommand({suite.request.root / "abs/a", "--dump", suite.request.dumps / "abs/a",
                     "--waivers", suite.request.waivers}) == 1);
}

TEST_CASE("suite triage: a waiver covers neither a second fault nor what was not judged") {
  DumpedSuite suite;
  suite.addChain("case");
  const Path dump = suite.request.dumps / "case";
  save(dump / "a.npy", int32s({2, 5}));
  CHECK(outcomeWith(suite, R"("a")") == CaseOutcome::Inconclusive);
  CHECK(suite.last.verdict() == Verdict::Inconclusive);
  // The output breaks the case's own rule, but only through the waived fault.
  save(dump / "y.npy", int32s({3, 7}));
  CHECK(outcomeWith(suite, R"("a")") == CaseOutcome::Waived);
  save(dump / "y.npy", int32s({3, 9}));
  CHECK(outcomeWith(suite, R"("a")") == CaseOutcome::Failed);
  CHECK(contains(suite.last.cases[0].message, R"("y" is wrong)"));
  fs::remove_all(dump);
  CHECK(outcomeWith(suite, R"({"case": "*"})") == CaseOutcome::Inconclusive);
}

TEST_CASE("suite triage: a failure of a whole case is waived only by its cause or its case") {
  Suite suite;
  suite.add("valid", int32s({1, 2}), "VALID");
  CHECK(outcomeWith(suite, R"("*", {"operator": "ADD"})", "false") == CaseOutcome::Failed);
  CHECK(outcomeWith(suite, R"({"cause": "backend-rejected"})", "false") ==
        CaseOutcome::Inconclusive);

  suite.add("error", int32s({1, 2}), "ERROR", {}, 3);
  const std::string never_rejects = R"(sh -c '"$0" "$@"; true' ')" ASSAY_TEST_BACKEND "'";
  const std::string waiver = R"({"cause": "not-rejected", "operator": "ADD"})";
  CHECK(outcomeWith(suite, R"({"operator": "ADD"})", never_rejects) == CaseOutcome::Failed);
  CHECK(outcomeWith(suite, waiver, never_rejects) == CaseOutcome::Waived);
  CHECK(suite.last.verdict() == Verdict::Match);
  // By itself, that case shows nothing that the device does right.
  suite.request.filters = {"error"};
  CHECK(outcomeWith(suite, waiver, "true") == CaseOutcome::Waived);
  CHECK(suite.last.verdict() == Verdict::Inconclusive);
  saveSummaries(suite, "out");
  CHECK(contains(textOf(suite.folder / "out.xml"), R"(errors="1")"));
}

TEST_CASE("suite triage: a shard of rejections passes on a backend whose ADD has a known fault") {
  Suite suite;
  suite.add("error", int32s({1, 2}), "ERROR", {}, 3);
  const std::string backend = "'" ASSAY_TEST_BACKEND "' --bump=y:1";
  CHECK(outcomeWith(suite, "", backend) == CaseOutcome::Inconclusive);
  CHECK(outcomeWith(suite, R"({"operator": "ADD"})", backend) == CaseOutcome::Passed);
  suite.request.errata = suite.folder / "errata.json";
  writeFile(suite.request.errata, R"({"errata": [
      {"operator": "ADD", "edits": [{"edit": "value", "of": "result", "to": "v + 1"}]}]})");
  CHECK(outcomeWith(suite, "", backend) == CaseOutcome::Passed);
}

TEST_CASE("suite triage: a resumed run takes today's waivers, and runs nothing again") {
  Suite suite;
  suite.add("case", int32s({1, 2}), "VALID");
  const Path waivers = suite.folder / "waivers.json";
  const std::string backend = "'" ASSAY_TEST_BACKEND "' --bump=y:1";
  const auto run = [&](const std::string& waiver) {
    writeFile(waivers, R"({"waivers": [)" + waiver + "]}");
    return suiteCommand({suite.request.root, "--backend", backend, "--journal",
                         suite.request.journal, "--resume", "--waivers", waivers});
  };
  CHECK(run(R"("y")") == 0);
  const std::string journal = textOf(suite.request.journal);
  CHECK(run("") == 1);
  CHECK(run(R"({"operator": "ADD", "max_error": 1})") == 0);
  CHECK(run(R"({"operator": "ADD", "max_error": 0.5})") == 1);
  CHECK(textOf(suite.request.journal) == journal);
}

TEST_CASE("suite triage: each change against the baseline is told, and none makes a failure pass") {
  DumpedSuite suite;
  for (const char* name : {"known \xFF", "changed", "fixed", "unwaived"})
    suite.addDumped(name, Op::Abs, 8);
  for (const char* name : {"new", "missing", "same", "unjudged"}) suite.addDumped(name, Op::Abs);
  waive(suite, R"({"case": "unwaived"})");
  suite.run();
  CHECK(changesOf(suite.last).empty());
  suite.request.baselines = {saveSummaries(suite, "last")};

  waive(suite, "");
  suite.addDumped("changed", Op::Abs, 16);
  suite.addDumped("fixed", Op::Abs);
  suite.addDumped("new", Op::Abs, 8);
  suite.addDumped("added", Op::Abs, 8);
  fs::remove_all(suite.request.root / "missing");
  writeFile(suite.request.root / "unjudged/flags", "--validate_only=1");
  suite.run();
  CHECK(changesOf(suite.last) == Causes{{"added", "new"},
                                        {"changed", "changed"},
                                        {"fixed", "fixed"},
                                        {"known \xFF", "known"},
                                        {"missing", "missing"},
                                        {"new", "new"},
                                        {"unjudged", "unjudged"},
                                        {"unwaived", "new"}});
  saveSummaries(suite, "out");
  for (const char* file : {"out.xml", "out.html"}) {
    CHECK(contains(textOf(suite.folder / file),
                   "3 new, 1 changed, 1 known, 1 fixed, 1 unjudged, 1 missing"));
  }

  // A case that the filter or the shard leaves out is not missing.
  suite.request.filters = {"known*", "same"};
  suite.request.shards = 2;
  suite.run();
  CHECK(changesOf(suite.last) == Causes{{"known \xFF", "known"}});
  CHECK(suite.last.verdict() == Verdict::Mismatch);
}

TEST_CASE("suite triage: a failure without a cause is not known once its error has grown") {
  DumpedSuite suite;
  suite.request.find_causes = false;
  for (const char* name : {"larger", "same", "smaller"}) suite.addDumped(name, Op::Abs, 8);
  suite.run();
  suite.request.baselines = {saveSummaries(suite, "last")};
  suite.addDumped("larger", Op::Abs, 8 + 4096);
  suite.addDumped("smaller", Op::Abs, 2);
  suite.run();
  CHECK(changesOf(suite.last) ==
        Causes{{"larger", "changed"}, {"same", "known"}, {"smaller", "known"}});
}

TEST_CASE("suite triage: the summary says if no device was tested") {
  DumpedSuite suite;
  suite.addDumped("a", Op::Abs);
  suite.run();
  CHECK_FALSE(contains(terminalSummary(suite.last), "The model itself"));
  suite.request.dumps.clear();
  suite.run();
  CHECK(contains(terminalSummary(suite.last), "The model itself"));
}

TEST_CASE("suite triage: a baseline may be a journal, or a report of the first release") {
  DumpedSuite suite;
  suite.addDumped("a", Op::Abs, 8);
  suite.addDumped("b", Op::Abs, 8);
  const Path report = suite.folder / "report.json";
  const Path journal = suite.folder / "old.jsonl";
  writeFile(report, R"({"verdict": "fail", "cases": [
      {"case": "a", "outcome": "failed", "operator": "ABS", "seconds": 1, "cause": "stuck-bit"}]})");
  writeFile(journal, R"({"case":"b","outcome":"failed","cause":"backend-crash","id":"1"})"
                     "\n{\"case\":\"c\",\"outc");
  suite.request.baselines = {report, journal};
  suite.run();
  CHECK(changesOf(suite.last) == Causes{{"a", "known"}, {"b", "changed"}});
  CHECK(contains(caseLine(suite.last.cases[1]), "in the baseline: backend-crash"));

  const std::string before = textOf(report);
  const auto replace_baseline = [&] {
    runWithFiles([&] {
      return suiteCommand({suite.request.root, "--json", report, "--baseline", report});
    });
  };
  CHECK(contains(refusalOf(replace_baseline), "is read"));
  CHECK(textOf(report) == before);
  for (const char* text : {"", "[]", R"({"verdict": "match"})", R"({"cases": [1]})",
                           R"({"cases": [{"case": "a", "outcome": "good"}]})"}) {
    writeFile(report, text);
    CHECK(contains(refusalOf([&] { suite.run(); }), "report.json"));
  }
}

TEST_CASE("suite triage: reproducers show the fault again, and go once it is fixed") {
  DumpedSuite suite;
  for (const char* name : {"abs/a", "abs/b", "gone/c"}) suite.addDumped(name, Op::Abs, 8);
  suite.request.restart = false;
  suite.run();
  // The journal has these failures, but without reproducers.
  const Path out = suite.request.reproducers = suite.folder / "out";
  suite.run();
  const Path test = out / "abs/a/1-y";
  CHECK(suite.last.cases[0].failures.at(0).reproducer == test);
  CHECK(diffCommand({test, "--dump", test / "dump", "--reproducer", out / "of-diff"}) == 1);

  writeFile(out / "abs/a/notes.txt", "mine");
  suite.addDumped("abs/a", Op::Abs);
  suite.addDumped("abs/b", Op::Abs);
  fs::remove_all(suite.request.root / "gone");
  suite.request.shards = 2;
  suite.run();
  CHECK_FALSE(fs::exists(test));
  CHECK_FALSE(fs::exists(out / "gone"));
  CHECK(isFile(out / "abs/a/notes.txt"));
  CHECK(isFile(out / "abs/b/1-y/desc.json"));
  CHECK(isFile(out / "of-diff/1-y/desc.json"));

  for (const Path& place : {suite.request.root / "out", suite.request.dumps}) {
    suite.request.reproducers = place;
    CHECK(contains(refusalOf([&] { suite.run(); }), "a later run would read them"));
  }
  suite.request.reproducers = out / "abs/a/notes.txt";
  CHECK(contains(refusalOf([&] { suite.run(); }), "cannot write"));
}

TEST_CASE("suite triage: the reproducer of a failure with no origin is the whole case") {
  Suite suite;
  describe(suite.add("error", int32s({1, 2}), "", {}, 3), R"("expected_failure": true)");
  writeFile(suite.add("refused", int32s({1, 2}), "REFUSED") / "desc.json", "{");
  writeFile(suite.add("valid", int32s({1, 2}), "VALID", int32s({2, 4})) / "flags", "--threads=1");
  const Path out = suite.request.reproducers = suite.folder / "out";
  suite.run("sh -c 'echo gave up >&2'");
  CHECK(contains(textOf(out / "valid/case/failure.txt"), "gave up"));
  CHECK(isFile(out / "valid/case/flags"));

  suite.request.root = out;
  suite.request.reproducers.clear();
  CHECK(suite.run("true") == Causes{{"error/case", "not-rejected"},
                                    {"refused/case", "not-rejected"},
                                    {"valid/case", "backend-bad-output"}});
  suite.run();
  CHECK(suite.last.count(CaseOutcome::Passed) == 3);
}

TEST_CASE("suite: in a generated float graph, a small element counts beside a large one") {
  DumpedSuite suite;
  BlockBuilder builder;
  builder.input(DType::Fp32, {2}, "x");
  builder.add(Op::Add, {"x", "x"}, DType::Fp32, {2}, {}, "a");
  builder.output(builder.add(Op::Add, {"a", "x"}, DType::Fp32, {2}, {}, "y"));
  const auto add = [&](const char* name, const char* tested, double small) {
    const Path folder = suite.addCase(name, builder.graph(), floats({4096, 0x1p-14}), "VALID",
                                      floats({12288, 0x3p-14}));
    describe(folder, fmt::format(R"("test_details": {{"operator": "{}"}})", tested));
    describe(folder, R"("meta": {"compliance": {"tensors": {"y": {"mode": "MAX_RELATIVE",
        "data_type": "FP32", "max_relative_info": {"max": 0.001, "scale": 1, "ulp_bound": 0}}}}})");
    writeFile(folder / "expected/tolerance", "0.002");
    save(suite.request.dumps / name / "y.npy", floats({12288, small}));
  };
  add("generated-right", "GRAPH", 0x3p-14);
  add("generated-wrong", "GRAPH", -0x3p-14);
  add("own-limit", "ADD", -0x3p-14);
  suite.run();
  CHECK(suite.last.cases[0].outcome == CaseOutcome::Passed);
  CHECK(suite.last.cases[1].outcome == CaseOutcome::Failed);
  CHECK(suite.last.cases[2].outcome == CaseOutcome::Passed);
}

}  // namespace
}  // namespace assay::test::suites

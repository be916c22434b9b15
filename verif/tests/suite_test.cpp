#include "suite/suite.h"

#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>
#include <algorithm>

#include <csignal>
#include <fstream>
#include <map>

#include "cli/commands.h"
#include "cli/model_command.h"
#include "core/elements.h"
#include "graph/builder.h"
#include "io/npy.h"
#include "suite/case_folder.h"
#include "suite_fixture.h"
#include "tests/support/test_support.h"
#include "tools/conversion.h"

namespace assay::test::suites {
namespace {

Causes ofEachStatus(const char* error, const char* unpredictable, const char* valid) {
  return {{"error", error}, {"unpredictable", unpredictable}, {"valid", valid}};
}

TEST_CASE("suite: cases are found at any depth, through links, and in order") {
  const TemporaryFolder folder;
  for (const char* file : {"b/desc.json", "a/x/desc.json", "a/x/minimal/desc.json",
                           "c/expected/status", ".git/desc.json", "d/notes.txt"}) {
    writeFile(folder / file, "");
  }
  fs::create_directory_symlink("b", folder / "link");
  fs::create_directory_symlink("..", folder / "a/loop");
  CHECK(findCases(folder.path()) == Names{"a/x", "a/x/minimal", "b", "c", "link"});
  CHECK(findCases(folder / "b") == Names{"."});
}

TEST_CASE("suite: ERROR must be rejected, and UNPREDICTABLE may do anything") {
  Suite suite;
  suite.addOneOfEachStatus();
  CHECK(suite.run() == ofEachStatus("passed", "passed", "passed"));
  CHECK(suite.last.verdict() == Verdict::Match);
  CHECK(suite.runFaulty("") == ofEachStatus("passed", "passed", "passed"));
  CHECK(suite.run("true") == ofEachStatus("not-rejected", kUnprovenDevice, "backend-bad-output"));
  CHECK(suite.last.verdict() == Verdict::Mismatch);
  CHECK(suite.run("false") == ofEachStatus(kUnprovenDevice, kUnprovenDevice, "backend-rejected"));
  CHECK(suite.run("sh -c 'kill -9 $$'") ==
        ofEachStatus("backend-crash", kUnprovenDevice, "backend-crash"));
  CHECK(suite.run("sh -c 'exit 127'")["error"] == "backend-rejected");
  suite.request.is_strict = true;
  CHECK(suite.run("false") == ofEachStatus("wrong-status", kUnprovenDevice, "backend-rejected"));
  CHECK(suite.run("true")["unpredictable"] == "not-rejected");
  suite.request.is_strict = false;
  suite.request.timeout = 0.05;
  suite.request.jobs = 3;
  CHECK(suite.run("sh -c 'sleep 60'") ==
        ofEachStatus("backend-timeout", kUnprovenDevice, "backend-timeout"));
}

TEST_CASE("suite: rejections count once the backend has run a VALID graph") {
  Suite suite;
  suite.add("error", int32s({1, 2}), "ERROR", {}, 3);
  CHECK(suite.runFaulty("")["error"] == "passed");
  CHECK(suite.run("false")["error"] == kUnprovenDevice);
  CHECK(suite.last.verdict() == Verdict::Inconclusive);
  CHECK(suite.runFaulty("--bump=y:1")["error"] == kUnprovenDevice);

  writeFile(suite.add("validated", int32s({1, 2}), "VALID") / "flags", "--validate_only=1");
  CHECK(suite.run("true")["validated"] == kUnprovenDevice);
}

TEST_CASE("suite: a case whose status is wrong or accidental does not pass on any device") {
  Suite suite;
  const Tensor overflows = int32s({1 << 30, 0});
  suite.add("marked-error", int32s({1, 2}), "ERROR");
  suite.add("marked-unpredictable", int32s({1, 2}), "UNPREDICTABLE");
  suite.add("marked-valid", overflows, "VALID", int32s({INT32_MIN, 0}));
  suite.add("unmarked", overflows, "");
  suite.add("with-results", overflows, "", int32s({INT32_MIN, 0}));
  const Causes due{{"marked-error", kDisputedCase},
                   {"marked-unpredictable", kDisputedCase},
                   {"marked-valid", kDisputedCase},
                   {"unmarked", "invalid-test"},
                   {"with-results", kDisputedCase}};
  CHECK(suite.run("false") == due);
  writeFile(suite.folder / "wrap.sh", R"(cp "$1/marked-valid/expected/output-0.npy" "${3#*=}")");
  CHECK(suite.run(fmt::format("sh '{}' '{}'", (suite.folder / "wrap.sh").native(),
                              suite.request.root.native())) == due);
}

TEST_CASE("suite: a backend sees only what it needs, and cannot change the case") {
  Suite suite;
  const Path folder = suite.add("case", int32s({1, 2}), "VALID", int32s({2, 4}));
  describe(folder, R"("expected_failure": false)");
  save(folder / "output-0.npy", int32s({2, 4}));
  suite.run(R"(sh -c 'd=${0#*=}; d=${d%/*}; ls -R "$d/.." >&2; cat "$d/desc.json" >&2
                      rm "$d/input-0.npy"')");
  const std::string& seen = suite.last.cases[0].details;
  CHECK(contains(seen, "case:\ndesc.json\ninput-0.npy\nmodel.tosa\n"));
  CHECK_FALSE(contains(seen, "expected"));
  CHECK(isFile(folder / "input-0.npy"));
}

TEST_CASE("suite: a device that flushes subnormal operands passes the case's rule") {
  Suite suite;
  // Each operand is subnormal, and their sum is not.
  describe(suite.add("case", floats({0x1.8p-127, 1}), "VALID"), R"("meta": {"compliance":
      {"tensors": {"y": {"mode": "ULP", "data_type": "FP32", "ulp_info": {"ulp": 0.5}}}}})");
  suite.request.dumps = suite.folder / "dumps";
  save(suite.request.dumps / "case/y.npy", floats({0, 2}));
  CHECK(suite.run()["case"] == "passed");
  save(suite.request.dumps / "case/y.npy", floats({0, 2.001}));
  CHECK(suite.run()["case"] != "passed");
}

TEST_CASE("suite: a device is held to its errata, and not to the expected files") {
  Suite suite;
  suite.add("chip", int32s({3, -7}), "VALID", int32s({6, -14}));
  suite.add("sound", int32s({3, -7}), "VALID", int32s({6, -14}));
  suite.request.dumps = suite.folder / "dumps";
  save(suite.request.dumps / "chip/y.npy", int32s({7, -13}));
  save(suite.request.dumps / "sound/y.npy", int32s({6, -14}));
  suite.request.errata = suite.folder / "errata.json";
  writeFile(suite.request.errata, R"({"errata": [
      {"operator": "ADD", "edits": [{"edit": "bits", "of": "result", "to": "v | 1"}]},
      {"operator": "SUB", "tensor": "elsewhere", "edits": [{"edit": "operator", "to": "ADD"}]}]})");
  Causes causes = suite.run();
  CHECK(causes["chip"] == "passed");
  CHECK(causes["sound"] != "passed");
}

TEST_CASE("suite: an element that the specification leaves free keeps no case from passing") {
  Suite suite;
  BlockBuilder builder;
  builder.input(DType::Fp32, {2}, "x");
  builder.output(builder.add(Op::Sin, {"x"}, DType::Fp32, {2}, {}, "y"));
  describe(suite.addCase("case", builder.graph(), floats({0, 1e30}), "VALID", {}),
           R"("meta": {"compliance": {"tensors": {"y": {"mode": "ABS_ERROR", "data_type": "FP32",
              "abs_error_info": {"base_bound": 2, "bound_as_magnitude": true, "normal_divisor": 2}}}}})");
  suite.request.dumps = suite.folder / "dumps";
  save(suite.request.dumps / "case/y.npy", floats({0, 0.5}));
  CHECK(suite.run()["case"] == "passed");
  save(suite.request.dumps / "case/y.npy", floats({0.1, 0.5}));
  CHECK(suite.run()["case"] != "passed");
}

TEST_CASE("suite: a dump that stops early is inconclusive, and not green in any summary") {
  Suite suite;
  BlockBuilder builder;
  builder.input(DType::Int32, {2}, "x");
  builder.add(Op::Add, {"x", "x"}, DType::Int32, {2}, {}, "a");
  builder.output(builder.add(Op::Add, {"a", "x"}, DType::Int32, {2}, {}, "y"));
  suite.addCase("case", builder.graph(), int32s({1, 2}), "VALID", int32s({3, 6}));
  const Path dumps = suite.folder / "dumps";
  save(dumps / "case/a.npy", int32s({2, 4}));
  const Path report = suite.folder / "report";
  const auto run = [&](const char* flag) {
    return suiteCommand({suite.request.root, "--dumps", dumps, "--journal", suite.request.journal,
                         flag + report.native()});
  };
  CHECK(run("--json=") == 4);
  CHECK(contains(mapFile(report).text(), R"("verdict": "inconclusive")"));
  CHECK(run("--junit=") == 4);
  CHECK(contains(mapFile(report).text(), R"(errors="1")"));
  CHECK(run("--html=") == 4);
  CHECK(contains(mapFile(report).text(), "badge inconclusive"));
  CHECK(suiteCommand({suite.request.root, "--dumps", dumps, "--journal", suite.request.journal,
                      "--only-dumped"}) == 0);

  // The case's own folder is no dump, although expected/ holds the right output.
  suite.request.dumps = suite.request.root;
  CHECK(suite.run()["case"] != "passed");
}

TEST_CASE("suite: a wrong result fails, and a case that the model disputes is no backend's fault") {
  Suite suite;
  suite.add("right", int32s({3, -7}), "VALID", int32s({6, -14}));
  suite.add("status", int32s({3, -7}), "ERROR");
  suite.add("value", int32s({3, -7}), "VALID", int32s({6, -15}));
  suite.add("value-float", floats({1.5, 2}), "VALID", floats({3, 4.001}));
  const Causes due{{"right", "passed"},
                   {"status", kDisputedCase},
                   {"value", kDisputedCase},
                   {"value-float", kDisputedCase}};
  CHECK(suite.run() == due);
  CHECK(suite.runFaulty("") == due);
  suite.runFaulty("--bump=y:1000");
  CHECK(suite.last.cases[0].outcome == CaseOutcome::Failed);
  CHECK(suite.last.cases[0].cause != kDisputedCase);
  CHECK(suite.last.cases[0].op == "ADD");
}

TEST_CASE("suite: floats are held to the case's own rule, or else to the operator's") {
  Suite suite;
  const Tensor x = floats({1.5, 2.5});
  suite.add("bare", x, "");
  describe(suite.add("compliance", x, ""), R"("expected_failure": false, "meta": {"compliance":
      {"tensors": {"y": {"mode": "ULP", "data_type": "FP32", "ulp_info": {"ulp": 4}}}})"
                                           "}");
  // The unit in the last place of 5 is 2^-21.
  writeFile(suite.add("tolerance", x, "VALID", floats({3, 5})) / "expected/tolerance", "5e-6\n");
  const auto passes = [&](const char* fault) {
    suite.runFaulty(fault);
    return suite.last.count(CaseOutcome::Passed);
  };
  CHECK(passes("") == 3);
  CHECK(passes("--bump=y:4") == 2);
  CHECK(passes("--bump=y:10") == 1);
  CHECK(passes("--bump=y:11") == 0);
  suite.request.limits = {"ulp=11"};
  CHECK(passes("--bump=y:11") == 3);
}

TEST_CASE("suite: the tolerance of all outputs does not loosen the rule of one") {
  Suite suite;
  const Path folder = suite.add("both", floats({1.5, 2.5}), "VALID", floats({3, 5}));
  describe(folder, R"("meta": {"compliance": {"tensors": {"y":
      {"mode": "ULP", "data_type": "FP32", "ulp_info": {"ulp": 4}}}}})");
  writeFile(folder / "expected/tolerance", "100");
  CHECK(suite.runFaulty("--bump=y:4")["both"] == "passed");
  CHECK(suite.runFaulty("--bump=y:5")["both"] != "passed");
}

TEST_CASE("suite: a converted test still expects its failure") {
  Suite suite;
  const Path old = suite.add("old", int32s({1, 2}), "", {}, 3);
  describe(old, R"("expected_failure": true)");
  convertFiles({old, suite.request.root / "new"});
  CHECK(suite.run() == Causes{{"new", "passed"}, {"old", "passed"}});
}

TEST_CASE("suite: a rule of 0.80 that lacks its limits is not applied") {
  const Suite suite;
  const Path folder = suite.add("old", floats({1, 2}), "");
  describe(folder, R"("meta": {"compliance": {"tensors": {"y": {"mode": "DOT_PRODUCT",
      "data_type": "FP32", "dot_product_info": {"s": 0, "ks": 4}}}}})");
  CHECK(readCase(folder, testSettingsOf).compliance.empty());
}

TEST_CASE("suite: Arm's descriptors say what is expected, and cannot say UNPREDICTABLE") {
  Suite suite;
  describe(suite.add("error", int32s({1, 2}), "", {}, 3), R"("expected_failure": true)");
  describe(suite.add("unpredictable", int32s({INT32_MAX, 0}), ""), R"("expected_failure": false)");
  describe(suite.add("valid", int32s({1, 2}), ""), R"("expected_failure": false)");
  CHECK(suite.run() == ofEachStatus("passed", kDisputedCase, "passed"));
  CHECK(suite.run("true") == ofEachStatus("not-rejected", kDisputedCase, "backend-bad-output"));
}

TEST_CASE("suite: a bad case stops no other") {
  Suite suite;
  const Tensor x = int32s({1, 2});
  writeFile(suite.add("descriptor", x, "VALID") / "desc.json", "{");
  writeFile(suite.add("flags", x, "VALID") / "flags", "--help");
  writeFile(suite.add("graph", x, "ERROR") / "model.tosa", "no graph");
  fs::remove(suite.add("input", x, "VALID") / "input-0.npy");
  const Path lazy = suite.add("lazy", x, "VALID");
  describe(lazy, R"("meta": {"data_gen": {"tensors": {}}})");
  fs::remove(lazy / "input-0.npy");
  writeFile(suite.add("refused", x, "REFUSED") / "model.tosa", "");
  suite.add("sound", x, "VALID", int32s({2, 4}));
  suite.add("status", x, "MAYBE");
  const Causes due{{"descriptor", "bad-case"}, {"flags", "bad-case"},  {"graph", "bad-case"},
                   {"input", "bad-case"},      {"lazy", kNoGenerator}, {"refused", "passed"},
                   {"sound", "passed"},        {"status", "bad-case"}};
  CHECK(suite.run() == due);
  CHECK(contains(suite.last.cases[4].message, "tosa-tools"));
  CHECK(suite.run("sh -c 'exit 2'")["input"] == "bad-case");
  CHECK(contains(refusalOf([&] {
                   suite.request.filters = {"sound"};
                   suite.run(suite.folder / "no-such-program");
                 }),
                 "cannot start"));
}

TEST_CASE("suite: a worker that dies or hangs costs one case") {
  const std::vector<PendingCase> cases{{"a"}, {"dies"}, {"b"}, {"hangs"}};
  const auto run = [](const PendingCase& test) {
    if (test.name == "dies") std::raise(SIGKILL);
    if (test.name == "hangs") sleep(60);
    return CaseResult{.cause = "ran"};
  };
  Causes causes;
  const auto keep = [&](const CaseResult& result) { causes[result.name] += result.cause; };
  runInWorkers(std::span(cases).first(3), 1, 0, run, keep);
  runInWorkers(std::span(cases).last(1), 2, 0.05, run, keep);
  CHECK(causes ==
        Causes{{"a", "ran"}, {"b", "ran"}, {"dies", "model-crash"}, {"hangs", kModelTimeout}});
}

TEST_CASE("suite: variables are judged, and the case's own files stay as they are") {
  Suite suite;
  BlockBuilder builder;
  builder.input(DType::Fp32, {2}, "x");
  builder.variable(DType::Fp32, {2}, floats({0, 0}), "state");
  builder.output(builder.add(Op::Add, {"x", "state"}, DType::Fp32, {2}, {}, "y"));
  builder.add({Op::Identity, {"y"}, {"state"}});
  const Path folder = suite.addCase("case", builder.graph(), floats({1, 2}), "VALID", {});
  describe(folder, R"("variable_name": ["state"], "variable_file": ["state.npy"])");
  writeFile(folder / "flags", "--initialize_variable_tensor_from_numpy 1");
  save(folder / "state.npy", floats({10, 20}));
  CHECK(suite.run()["case"] == "passed");
  save(folder / "expected/state.npy", floats({11, 22}));
  CHECK(suite.run()["case"] == "passed");
  save(folder / "expected/state.npy", floats({11, 23}));
  CHECK(suite.run()["case"] == kDisputedCase);
  CHECK(identical(readNpy(folder / "state.npy", DType::Fp32, {2}), floats({10, 20})));

  // An earlier run has left the right value, and the device writes none.
  fs::remove(folder / "flags");
  for (const char* file : {"state.npy", "expected/state.npy", "expected/output-0.npy"})
    save(folder / file, floats({1, 2}));
  writeFile(suite.folder / "backend.sh", R"(cp "$1/expected/output-0.npy" "${3#*=}")");
  CHECK(suite.run()["case"] == "passed");
  CHECK(suite.run("sh '" + (suite.folder / "backend.sh").native() + "' '" + folder.native() +
                  "'")["case"] == "backend-bad-output");
}

TEST_CASE("suite: dumps, by the descriptor's files or by the tensors' names") {
  Suite suite;
  suite.addOneOfEachStatus();
  const Path dumps = suite.request.dumps = suite.folder / "dumps";
  fs::create_directory(dumps);
  CHECK(suite.run() == ofEachStatus("no-dump", "no-dump", kNoOutput));
  writeFile(dumps / "error/log.txt", "refused");
  fs::create_directory(dumps / "unpredictable");
  CHECK(suite.run() == ofEachStatus(kUnprovenDevice, kUnprovenDevice, kNoOutput));
  save(dumps / "valid/output-0.npy", int32s({6, -14}));
  CHECK(suite.run() == ofEachStatus("passed", "passed", "passed"));
  writeFile(dumps / "error/misnamed.txt", "0 0 0");
  CHECK(suite.run()["error"] == "bad-case");
  fs::remove(dumps / "error/misnamed.txt");
  for (const char* text : {"# tensor y\n2 4 0\n", "values\n2\n4\n0 // last\n// the end\n"}) {
    writeFile(dumps / "error/y.txt", text);
    CHECK(suite.run()["error"] == "not-rejected");
  }
  fs::remove(dumps / "error/y.txt");
  writeFile(dumps / "error/y.hex", "0 0 0");
  writeFile(dumps / "valid/dump/y.hex", "00000006 fffffff2");
  CHECK(suite.run() == ofEachStatus("not-rejected", "passed", "passed"));
  for (const char* wrong : {"00000006 fffffff3", "00000006 xxxxxxxx", "00000006"}) {
    writeFile(dumps / "valid/dump/y.hex", wrong);
    CHECK(suite.run()["valid"] != "passed");
  }
}

TEST_CASE("suite: a dump that cannot be read is no pass") {
  Suite suite;
  suite.addOneOfEachStatus();
  const Path dumps = suite.request.dumps = suite.folder / "dumps";
  save(dumps / "valid/output-0.npy", int32s({6, -14}));
  for (const char* name : {"error", "valid"}) {
    writeFile(dumps / name / "y.hex", "0 0");
    save(dumps / name / "y.npy", int32s({0, 0}));
  }
  save(dumps / "valid/y.npy", int32s({6, -14}));
  CHECK(suite.run()["error"] != "passed");
  CHECK(suite.run()["valid"] != "passed");
  fs::remove_all(dumps / "error");
  writeFile(dumps / "error.npz", "cut short");
  CHECK(suite.run()["error"] == "bad-case");

  suite.request.dump_options.map = suite.folder / "missing.json";
  CHECK(contains(refusalOf([&] { suite.run(); }), "missing.json"));
}

TEST_CASE("suite: files outside a case's folder") {
  Suite suite;
  const Path folder = suite.add("case", int32s({1, 2}), "VALID", int32s({2, 4}));
  const auto list = [&](const std::string& output) {
    writeFile(folder / "desc.json", R"({"tosa_file": "model.tosa", "ifm_name": ["x"],
        "ifm_file": ["../x.npy"], "ofm_name": ["y"], "ofm_file": [")" +
                                        output + "\"]}");
  };
  list("output-0.npy");
  suite.request.restart = false;
  save(folder / "../x.npy", int32s({1, 2}));
  CHECK(suite.run()["case"] == "passed");
  CHECK(suite.runFaulty("")["case"] == "passed");
  // The journal must notice new content of the old size and time.
  const auto time = fs::last_write_time(folder / "../x.npy");
  save(folder / "../x.npy", int32s({1, 3}));
  fs::last_write_time(folder / "../x.npy", time);
  CHECK(suite.run()["case"] == kDisputedCase);

  list(folder / "expected/output-0.npy");
  save(folder / "../x.npy", int32s({1, 2}));
  CHECK(suite.run("true")["case"] == "bad-case");
  suite.request.dumps = suite.folder / "dumps";
  fs::create_directories(suite.request.dumps / "case");
  CHECK(suite.run()["case"] == kNoOutput);
}

TEST_CASE("suite: a JSON file is not taken for a journal") {
  Suite suite;
  suite.add("case", int32s({1, 2}), "VALID");
  const std::string json = "{\n  \"mine\": 1\n}\n";
  writeFile(suite.request.journal, json);
  CHECK(contains(refusalOf([&] { suite.run(); }), "no journal"));
  CHECK(mapFile(suite.request.journal).text() == json);
}

TEST_CASE("suite: a result is not taken over once a file of the case's settings has changed") {
  Suite suite;
  suite.request.restart = false;
  const Path settings = suite.folder / "settings";
  writeFile(suite.add("case", int32s({1, 2}), "VALID") / "flags", "-F '" + settings.native() + "'");
  writeFile(settings, "profile=PRO-INT");
  CHECK(suite.run()["case"] == "passed");
  writeFile(settings, "max_memory=1");
  CHECK(suite.run()["case"] == "bad-case");
}

TEST_CASE("suite: cases outside the target are skipped") {
  Suite suite;
  suite.add("float", floats({1, 2}), "VALID");
  suite.add("integer", int32s({1, 2}), "VALID");
  suite.request.model.profiles = {"PRO-INT"};
  CHECK(suite.run() == Causes{{"float", kOffTarget}, {"integer", "passed"}});
  CHECK(suite.last.verdict() == Verdict::Match);
  suite.request.model.profiles = {"PRO-WRONG"};
  CHECK(contains(refusalOf([&] { suite.run(); }), "PRO-WRONG"));
}

TEST_CASE("suite: a case that needs level NONE is skipped if it lies outside the target") {
  Suite suite;
  const Tensor x = reals(DType::Fp32, Shape(7, 1), {2});
  BlockBuilder builder;
  builder.output(
      builder.add(Op::Abs, {builder.input(x.type(), x.shape(), "x")}, x.type(), x.shape()));
  writeFile(suite.addCase("rank-7", builder.graph(), x, "VALID", x) / "flags", "--tosa_level=NONE");
  suite.add("integer", int32s({1, 2}), "VALID");
  suite.request.model.profiles = {"PRO-INT"};
  CHECK(suite.run() == Causes{{"integer", "passed"}, {"rank-7", kOffTarget}});
}

TEST_CASE("suite: a backend's run is resumed on request, and loses and repeats no result") {
  Suite suite;
  for (const char* name : {"a", "b", "c", "d"}) suite.add(name, int32s({1, 2}), "VALID");
  suite.request.restart = false;
  suite.request.resume = true;
  const Path log = suite.folder / "log";
  const Path script = suite.folder / "backend.sh";
  const Path settings = suite.folder / "settings";
  writeFile(settings, "1");
  writeFile(script,
            R"sh(shift; name=$(basename "$(dirname "${1#*=}")"); printf $name >>"${0%/*}/log"
                         if [ $name = c -a -n "$VICTIM" ]; then kill -9 $VICTIM; sleep 60; fi
                         [ $name != a ] && exec ')sh" ASSAY_TEST_BACKEND R"(' "$@")");
  const std::string backend = "sh '" + script.native() + "' '--config=" + settings.native() + "'";
  const auto run_until_killed = [&] {
    const pid_t victim = fork();
    if (victim == 0) {
      setenv("VICTIM", std::to_string(getpid()).c_str(), 1);
      refusalOf([&] { suite.run(backend); });
      _exit(0);
    }
    int status = 0;
    waitpid(victim, &status, 0);
    REQUIRE(WIFSIGNALED(status));
  };
  const Causes due{{"a", "backend-rejected"}, {"b", "passed"}, {"c", "passed"}, {"d", "passed"}};
  const auto cases_run = [&] {
    writeFile(log, "");
    CHECK(suite.run(backend) == due);
    return std::string(mapFile(log).text());
  };
  run_until_killed();
  std::ofstream(suite.request.journal, std::ios::app) << R"({"case":"c","outc)";
  CHECK(cases_run() == "cd");
  CHECK(cases_run() == "");
  writeFile(suite.request.root / "b/expected/status", "valid");
  CHECK(cases_run() == "b");
  writeFile(settings, "2");
  CHECK(cases_run() == "abcd");

  suite.request.resume = false;
  CHECK(cases_run() == "abcd");
  // The results of the run before must not fill the gaps of one that started afresh.
  run_until_killed();
  suite.request.resume = true;
  CHECK(cases_run() == "cd");

  suite.request.journal = log;
  CHECK(contains(refusalOf([&] { suite.run(backend); }), "no journal"));
}

TEST_CASE("suite: shards, joined journals and the summaries") {
  const Suite suite;
  suite.addOneOfEachStatus();
  suite.add("<wrong> & \xFF", int32s({1, 2}), "VALID", int32s({0, 0}));
  const auto run = [&](const std::string& journal, const Names& flags) {
    Arguments arguments{suite.request.root, "--threads=1", "--journal", suite.folder / journal};
    arguments.insert(arguments.end(), flags.begin(), flags.end());
    return suiteCommand(arguments);
  };
  const auto text = [&](const char* file) {
    return std::string(mapFile(suite.folder / file).text());
  };
  CHECK(run("1", {"--shard=1/2"}) == 1);
  CHECK(run("2", {"--shard=2/2"}) == 0);
  const std::string joined = text("1") + text("2");
  CHECK(std::ranges::count(joined, '\n') == 4);
  writeFile(suite.folder / "all", joined);
  CHECK(run("all", {"--junit", suite.folder / "xml", "--html", suite.folder / "html", "--json",
                    suite.folder / "json"}) == 1);
  CHECK(text("all") == joined);
  CHECK(contains(text("xml"), R"(tests="4" failures="1" errors="0")"));
  CHECK(contains(text("json"), R"("cause": "disputed-case")"));
  CHECK(contains(text("html"), "&lt;wrong&gt; &amp;"));
  CHECK_FALSE(contains(text("html"), "<wrong>"));
  for (const char* flag : {"--shard=3/2", "--shard=1", "--shard=1/0", "--jobs=0", "--timeout=-1",
                           "--filter=none", "--shard=5/5", "--backend=' '", "--allow=some"}) {
    CAPTURE(flag);
    CHECK(refusalOf([&] { run("other", {flag}); }) != "no refusal");
  }
}

}  // namespace
}  // namespace assay::test::suites

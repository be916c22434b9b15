#include <sys/xattr.h>

#include <csignal>
#include <fstream>

#include "cli/commands.h"
#include "compare/program_backend.h"
#include "core/elements.h"
#include "findings/backend_analysis.h"
#include "graph/builder.h"
#include "io/graph_file.h"
#include "report/terminal.h"
#include "system/shell_words.h"
#include "testcase/test_case.h"
#include "tests/support/test_support.h"

namespace assay::test {
namespace {

using Names = std::vector<std::string>;

constexpr std::array kModes{CompareMode::Recursive, CompareMode::Intermediate, CompareMode::Graph};

std::string faulty(const std::string& faults) { return "'" ASSAY_TEST_BACKEND "' " + faults; }

/// t1 = x + x, t2 = t1 + x, and so on. The last is the output.
Graph chain(DType type, int length = 8) {
  BlockBuilder builder;
  std::string last = builder.input(type, {2, 3}, "x");
  for (int k = 1; k <= length; ++k) {
    last = builder.add(Op::Add, {last, "x"}, type, {2, 3}, {}, "t" + std::to_string(k));
  }
  builder.output(last);
  return builder.graph();
}

Tensor smallValues(DType type) {
  return isFloat(type) ? reals(type, {2, 3}, {0.3, 0.7, 1.1, 1.9, 2.3, 0.99999})
                       : ints(type, {2, 3}, {3, -7, 11, 19, 23, 0});
}

struct Fixture {
  explicit Fixture(DType type = DType::Int32) : Fixture(chain(type), {smallValues(type)}) {}
  Fixture(const Graph& graph, const std::vector<Tensor>& inputs) {
    OutputFiles files;
    addTestCase(files, folder.path(), graph, inputs);
    files.commit();
    request.test = folder / "desc.json";
    request.model.threads = 1;
  }

  Findings compare(const std::string& faults, double timeout = 60) const {
    return analyseBackend(request, ProgramBackend(faulty(faults), timeout));
  }
  /// The origins, which all modes must agree on.
  Names originsInAllModes(const std::string& faults) {
    std::vector<Names> found;
    for (const CompareMode mode : kModes) {
      request.mode = mode;
      last = compare(faults);
      Names& names = found.emplace_back();
      for (const OriginFinding& origin : last.origins)
        names.push_back(last.tensors[origin.tensor].name);
      CHECK((last.verdict == Verdict::Match) == names.empty());
      CHECK(names == found.front());
    }
    return found.front();
  }

  TemporaryFolder folder;
  CompareRequest request;
  Findings last;
};

TensorState stateOf(const Findings& findings, const std::string& name) {
  return std::ranges::find(findings.tensors, name, &TensorFinding::name)->state;
}

TEST_CASE("compare: a sound backend matches, in as few runs as each mode needs") {
  Fixture fixture;
  for (const auto& [mode, runs] : {std::pair{CompareMode::Recursive, 8 + 1},
                                   {CompareMode::Intermediate, 2},
                                   {CompareMode::Graph, 3}}) {
    fixture.request.mode = mode;
    const Findings findings = fixture.compare("");
    CHECK(findings.verdict == Verdict::Match);
    CHECK(findings.count(TensorState::Clean) == 8);
    CHECK(findings.backend->runs == runs);
  }
  CHECK(analyseBackend(fixture.request, ModelBackend()).verdict == Verdict::Match);
}

TEST_CASE("compare: two faults in series are exactly the origins") {
  for (const DType type : {DType::Int32, DType::Fp32}) {
    Fixture fixture(type);
    CHECK(fixture.originsInAllModes("--bump=t2:1000 --bump=t5:1000") == Names{"t2", "t5"});
    CHECK(stateOf(fixture.last, "t1") == TensorState::Clean);
    CHECK(stateOf(fixture.last, "t3") == TensorState::Inherited);
    CHECK(fixture.originsInAllModes("--bump=t2:1000 --bump=t3:-1000") == Names{"t2", "t3"});
  }
}

TEST_CASE("compare: the reader of a tensor that is only reported wrongly is not blamed") {
  Fixture fixture;
  CHECK(fixture.originsInAllModes("--misreport=t2 --misreport=t6") == Names{"t2", "t6"});
  CHECK(fixture.originsInAllModes("--misreport=t2 --bump=t3:5") == Names{"t2", "t3"});
}

TEST_CASE("compare: a fault of fusion is cut down to its operators") {
  for (const DType type : {DType::Int32, DType::Fp32}) {
    Fixture fixture(type);
    fixture.request.runner.jobs = type == DType::Int32 ? 1 : 3;
    REQUIRE(fixture.originsInAllModes("--fuse=t3:t4") == Names{"t4"});
    CHECK(fixture.last.origins[0].subgraph == Names{"t3", "t4"});
    CHECK(fixture.last.origins[0].suspects.size() == 2);
    CHECK(fixture.originsInAllModes("--fuse=t1:t2 --bump=t4:99 --fuse=t6:t7") ==
          Names{"t2", "t4", "t7"});
  }
}

TEST_CASE("compare: a waived fault hides no other that needs its operator in the graph") {
  Fixture fixture(chain(DType::Int32, 5), {smallValues(DType::Int32)});
  fixture.request.find_causes = false;
  fixture.request.waivers = fixture.folder / "waivers.json";
  const auto verdict = [&](const std::string& waiver, const std::string& faults) {
    writeFile(fixture.request.waivers, R"({"waivers": [)" + waiver + "]}");
    return fixture.compare(faults).verdict;
  };
  const std::string off_by_one = R"({"tensor": "t2", "max_error": 1})";
  CHECK(verdict(off_by_one, "--bump=t2:1") == Verdict::Match);
  CHECK(verdict(off_by_one, "--misreport=t2") == Verdict::Match);
  CHECK(verdict(off_by_one, "--fuse=t1:t2") == Verdict::Match);
  CHECK(verdict(off_by_one, "--bump=t2:1 --fuse=t2:t3") == Verdict::Mismatch);
  CHECK(verdict(off_by_one, "--bump=t2:1 --crash-fused=t1:t2") == Verdict::Mismatch);
  CHECK(verdict(off_by_one, "--bump=t2:1 --whole=t5") == Verdict::Mismatch);

  CHECK(verdict(R"({"operator": "ADD"})", "--crash=t2") == Verdict::Match);
  CHECK(verdict(R"({"operator": "ADD"})", "--crash-fused=t2:t3") == Verdict::Mismatch);
}

TEST_CASE("compare: each copy of an output that is listed twice must be right") {
  struct WrongSecondCopy : ModelBackend {
    BackendResult run(const Graph& graph, std::span<const Tensor> inputs) const override {
      BackendResult result = ModelBackend::run(graph, inputs);
      if (result.outputs.size() == 2) result.outputs[1] = Tensor::zeros(DType::Int32, {2, 3});
      return result;
    }
  };
  Graph graph = chain(DType::Int32, 1);
  graph.blocks.front().outputs.emplace_back("t1");
  const Fixture fixture(graph, {smallValues(DType::Int32)});
  CHECK(analyseBackend(fixture.request, ModelBackend()).verdict == Verdict::Match);
  CHECK(analyseBackend(fixture.request, WrongSecondCopy()).verdict == Verdict::Mismatch);
}

TEST_CASE("compare: no set of inputs from an earlier comparison stays among the saved ones") {
  Fixture fixture(chain(DType::Fp32, 1), {smallValues(DType::Fp32)});
  if (setxattr(fixture.folder.path().c_str(), "user.probe", "", 0, 0) != 0) {
    MESSAGE("skipped, as this file system has no extended attributes");
    return;
  }
  const Path saved = fixture.request.random.saved_test = fixture.folder / "saved";
  fixture.request.random.ranges = {"x=1:2"};
  fixture.request.runs = 4;
  analyseBackend(fixture.request, ModelBackend());
  writeFile(saved / "run-4/notes.txt", "mine");
  fixture.request.runs = 2;
  analyseBackend(fixture.request, ModelBackend());
  CHECK(std::filesystem::exists(saved / "run-2/desc.json"));
  CHECK_FALSE(std::filesystem::exists(saved / "run-3"));
  CHECK_FALSE(std::filesystem::exists(saved / "run-4/desc.json"));
  CHECK(std::filesystem::exists(saved / "run-4/notes.txt"));
}

/// Sums that cancel, so that the specification's bound for the output is soon wider than its
/// values.
Graph cancellingChain() {
  BlockBuilder builder;
  const auto add = [&](Op op, const std::string& a, const std::string& b, const std::string& name) {
    return builder.add(op, {a, b}, DType::Fp32, {2, 3}, {}, name);
  };
  std::string last = builder.input(DType::Fp32, {2, 3}, "x");
  for (int k = 1; k <= 16; ++k) {
    const std::string number = std::to_string(k);
    last = add(Op::Sub, add(Op::Add, last, last, "twice" + number), last, "same" + number);
  }
  builder.output(last);
  return builder.graph();
}

TEST_CASE("compare: a float fault is found where the whole graph's bound tells nothing") {
  Fixture fixture(cancellingChain(), {smallValues(DType::Fp32)});
  const Findings fused = fixture.compare("--fuse=twice9:same9");
  REQUIRE(fused.origins.size() == 1);
  CHECK(fused.origins[0].subgraph == Names{"twice9", "same9"});
  CHECK(fixture.compare("--whole=same16").verdict == Verdict::Mismatch);
}

TEST_CASE("compare: a backend's failure is a finding about the operator, and the rest goes on") {
  Fixture fixture;
  for (const auto& [flag, cause] : {std::pair{"--crash", "backend-crash"},
                                    {"--reject", "backend-rejected"},
                                    {"--flatten", "backend-bad-output"},
                                    {"--widen", "backend-bad-output"},
                                    {"--omit", "backend-bad-output"}}) {
    const std::string faults = std::string(flag) + "=t2 --bump=t6:1";
    CAPTURE(faults);
    REQUIRE(fixture.originsInAllModes(faults) == Names{"t2", "t6"});
    CHECK(fixture.last.origins[0].cause.name == cause);
    CHECK(contains(*fixture.last.origins[0].backend_stderr, std::string(flag) + " meets t2"));
    CHECK(fixture.last.count(TensorState::Clean) == 6);
  }
  REQUIRE(fixture.originsInAllModes("--crash-fused=t4:t5") == Names{"t5"});
  CHECK(fixture.last.origins[0].subgraph == Names{"t4", "t5"});
}

TEST_CASE("compare: a hang is ended, and no process is left behind") {
  const Fixture fixture(chain(DType::Int32, 2), {smallValues(DType::Int32)});
  const Path list = fixture.folder / "orphans";
  const Findings findings = fixture.compare("--hang=t2 '--orphan=" + list.native() + "'", 1.5);
  REQUIRE_FALSE(findings.origins.empty());
  CHECK(findings.tensors[findings.origins.back().tensor].name == "t2");
  CHECK(findings.origins.back().cause.name == "backend-timeout");

  const ScratchFolder scratch;
  ChildProcess({"sh", "-c", "setsid sleep 60 & echo $! >>\"$0\"; sleep 60", list},
               ChildProcess::Streams::Logged, scratch, 0.5)
      .wait();
  std::ifstream orphans(list);
  int count = 0;
  for (pid_t orphan = 0; orphans >> orphan; ++count) CHECK(kill(orphan, 0) != 0);
  CHECK(count > 0);
}

TEST_CASE("compare: a reproducer shows its fault again") {
  Fixture fixture;
  fixture.request.reproducers = fixture.folder / "cases";
  const std::string faults = "--crash=t1 --fuse=t3:t4 --bump=t7:1";
  const Findings findings = fixture.compare(faults);
  REQUIRE(findings.origins.size() == 3);
  for (const OriginFinding& origin : findings.origins) {
    CompareRequest again;
    again.test = origin.reproducer;
    const Findings replayed = analyseBackend(again, ProgramBackend(faulty(faults)));
    REQUIRE(replayed.origins.size() == 1);
    CHECK(replayed.tensors[replayed.origins[0].tensor].name ==
          findings.tensors[origin.tensor].name);
  }
}

TEST_CASE("compare: nGraph's and Glow's rules") {
  Fixture fixture(DType::Fp32);
  fixture.request.mode = CompareMode::Graph;
  CHECK(fixture.compare("--bump=t7:256").verdict == Verdict::Mismatch);
  fixture.request.runner.uses_bit_rule = true;
  // t7 holds 7.99992, so these steps cross a power of two.
  CHECK(fixture.compare("--bump=t7:256").verdict == Verdict::Match);
  CHECK(fixture.compare("--bump=t7:-256").verdict == Verdict::Match);
  CHECK(fixture.compare("--bump=t7:257").verdict == Verdict::Mismatch);
  fixture.request.mode = CompareMode::Intermediate;
  CHECK(fixture.compare("--bump=t8:65536").verdict == Verdict::Match);
  CHECK(fixture.compare("--bump=t8:65537").verdict == Verdict::Mismatch);

  Fixture integers;
  integers.request.runner.threshold = 3;
  CHECK(integers.originsInAllModes("--bump=t2:3").empty());
  CHECK(integers.originsInAllModes("--bump=t2:4") == Names{"t2"});
  CHECK(integers.originsInAllModes("--bump=t2:2 --bump=t5:2") == Names{"t5"});
}

TEST_CASE("compare: another backend as the reference") {
  for (const DType type : {DType::Int32, DType::Fp32}) {
    Fixture fixture(type);
    const ProgramBackend reference(faulty("--bump=t3:1000"));
    fixture.request.runner.reference = &reference;
    CHECK(fixture.originsInAllModes("--bump=t3:1000").empty());
    CHECK(fixture.originsInAllModes("") == Names{"t3"});
    CHECK(fixture.originsInAllModes("--bump=t3:1000 --bump=t6:1000") == Names{"t6"});
    const ProgramBackend broken(faulty("--crash=t1"));
    fixture.request.runner.reference = &broken;
    CHECK(contains(refusalOf([&] { fixture.compare(""); }), "cannot run the graph"));
  }
}

TEST_CASE("compare: a bare graph gets random inputs that keep it VALID") {
  Fixture fixture;
  fixture.request.test = fixture.folder / "model.tosa";
  fixture.request.runs = 2;
  CHECK(fixture.originsInAllModes("--bump=t4:1") == Names{"t4"});
  CHECK(fixture.last.backend->seed == 0);
}

TEST_CASE("compare: runs for which no VALID inputs are found do not pass") {
  Fixture fixture;
  fixture.request.runs = 2;
  fixture.request.random.ranges = {"x=-9:9"};
  const Findings findings = fixture.compare("");
  CHECK(findings.verdict == Verdict::Match);
  CHECK(findings.backend->ranges == decltype(findings.backend->ranges){{"x", "-9:9"}});
  fixture.request.random.ranges = {"x=2000000000:2100000000"};
  CHECK(fixture.compare("").verdict == Verdict::Inconclusive);
}

TEST_CASE("compare: export draws the inputs of a bare graph, and diff takes them as files") {
  const TemporaryFolder folder;
  const Path graph = folder / "model.tosa";
  writeFile(graph, serializeGraph(chain(DType::Int32)));
  for (const char* seed : {"1", "2"})
    REQUIRE(exportCommand({graph, "--random_inputs", "--seed", seed, "--out", folder / seed}) == 0);
  const auto diff = [&](const char* input) {
    return diffCommand(
        {graph, "--ifm_file", folder / input, "--dump", folder / "1", "--no-causes"});
  };
  CHECK(diff("1/x.npy") == 0);
  CHECK(diff("2/x.npy") == 1);
  CHECK(compareCommand({graph, "--ifm_file", folder / "1/x.npy", "--graph", graph}) == 0);
}

TEST_CASE("compare: an UNPREDICTABLE test is never the backend's fault") {
  BlockBuilder builder;
  builder.input(DType::Int32, {1}, "x");
  const std::string zero = builder.constant(ints(DType::Int32, {1}, {0}));
  builder.output(builder.add(Op::Intdiv, {"x", zero}, DType::Int32, {1}, {}, "y"));
  Fixture fixture(builder.graph(), {ints(DType::Int32, {1}, {1})});
  for (const char* file : {"desc.json", "model.tosa"}) {
    fixture.request.test = fixture.folder / file;
    const Findings findings = fixture.compare("--crash=y");
    CHECK(findings.verdict == Verdict::InvalidTest);
    CHECK(findings.backend->runs == 0);
  }
}

TEST_CASE("compare: control flow, variables and several outputs") {
  const auto branch = [](const char* name, Op op) {
    BlockBuilder builder(name);
    builder.output(builder.add(op, {builder.input(DType::Fp32, {2, 3})}, DType::Fp32, {2, 3}));
    return builder.block();
  };
  BlockBuilder builder;
  const auto add = [&](Op op, Names operands, const char* name, Attributes attributes = {}) {
    return builder.add(op, std::move(operands), DType::Fp32, {2, 3}, std::move(attributes), name);
  };
  builder.input(DType::Fp32, {2, 3}, "x");
  builder.input(DType::Bool, {}, "flag");
  builder.variable(DType::Fp32, {2, 3}, filled(DType::Fp32, {2, 3}, 5), "state");
  add(Op::Identity, {"state"}, "old");
  add(Op::Add, {"old", "x"}, "sum");
  builder.add({Op::Identity, {"sum"}, {"state"}});
  add(Op::CondIf, {"flag", "sum"}, "chosen", {.blocks = {"then", "else"}});
  add(Op::Identity, {"state"}, "new");
  for (const char* output : {"chosen", "new", "sum", "x"}) builder.output(output);
  Fixture fixture(builder.graph({branch("then", Op::Abs), branch("else", Op::Floor)}),
                  {smallValues(DType::Fp32), ints(DType::Bool, {}, {1})});

  REQUIRE(describe(fixture.compare("").diagnostics) == "");
  CHECK(fixture.originsInAllModes("").empty());
  for (const std::string& name : Names{"old", "sum", "chosen", "new"}) {
    CHECK(fixture.originsInAllModes("--bump=" + name + ":1000") == Names{name});
  }
  CHECK(fixture.originsInAllModes("--crash=chosen") == Names{"chosen"});
  CHECK(fixture.originsInAllModes("--reject=old") == Names{"old"});
  CHECK(fixture.originsInAllModes("--negate=sum") == Names{"sum"});
}

TEST_CASE("compare: a write that nothing in the graph reads is judged too") {
  for (const char* output : {"y", "state"}) {
    BlockBuilder builder;
    builder.input(DType::Fp32, {2, 3}, "x");
    builder.variable(DType::Fp32, {2, 3}, filled(DType::Fp32, {2, 3}, 5), "state");
    builder.add(Op::Add, {"x", "state"}, DType::Fp32, {2, 3}, {}, "y");
    builder.add({Op::Identity, {"x"}, {"state"}});
    builder.output(output);
    Fixture fixture(builder.graph(), {smallValues(DType::Fp32)});
    CHECK(fixture.originsInAllModes("").empty());
    CHECK(fixture.originsInAllModes("--bump-write=state") == Names{"state.final"});
  }
}

TEST_CASE("compare: a branch's result that is far off does not pass for want of a bound") {
  Block branch = cancellingChain().blocks.front();
  branch.name = "branch";
  BlockBuilder builder;
  const Names operands{builder.input(DType::Bool, {}), builder.input(DType::Fp32, {2, 3})};
  builder.output(builder.add(Op::CondIf, operands, DType::Fp32, {2, 3},
                             {.blocks = {"branch", "branch"}}, "chosen"));
  const Fixture fixture(builder.graph({branch}),
                        {ints(DType::Bool, {}, {1}), smallValues(DType::Fp32)});
  CHECK(fixture.compare("").verdict == Verdict::Match);
  CHECK(fixture.compare("--negate=chosen").verdict == Verdict::Mismatch);
}

TEST_CASE("compare: a failure on a graph of constants is a finding") {
  BlockBuilder builder;
  builder.output(builder.constant(smallValues(DType::Int32), "c"));
  Fixture fixture(builder.graph(), {});
  CHECK(fixture.originsInAllModes("--crash=c") == Names{"c"});
  CHECK_FALSE(contains(terminalReport(fixture.last), "reproduces"));
}

TEST_CASE("compare: a crash on the graph of all isolated operators does not pass") {
  Fixture fixture;
  fixture.request.mode = CompareMode::Graph;
  const Findings findings = fixture.compare("--crash-fed=t3:t4");
  REQUIRE(findings.origins.size() == 1);
  CHECK(findings.origins[0].subgraph == Names{"t3", "t4"});
}

TEST_CASE("compare: a command is split as a shell would, and nothing is expanded") {
  CHECK(splitCommand(R"( a  'b "c' "d\"\e"f\ g '' $HOME;* )") ==
        Names{"a", "b \"c", R"(d"\ef g)", "", "$HOME;*"});
  CHECK(contains(refusalOf([] { splitCommand("a 'b"); }), "not closed"));
  CHECK(contains(refusalOf([] { splitCommand("  "); }), "empty"));
}

TEST_CASE("compare: the command line") {
  const Fixture fixture;
  const Path json = fixture.folder / "findings.json";
  const auto run = [&](const std::string& backend, const std::string& flag) {
    return compareCommand({fixture.request.test, "--backend", backend, "--json", json, flag});
  };
  CHECK(run(faulty(""), "--mode=graph") == 0);
  CHECK(run(faulty("--reject=t3"), "--jobs=2") == 1);
  CHECK(contains(mapFile(json).text(), R"("stderr": "--reject meets t3\n")"));
  const Path missing = fixture.folder / "no-such-program";
  CHECK(contains(refusalOf([&] { run(missing, "--jobs=2"); }), "cannot start"));
  for (const char* flag : {"--mode=fast", "--timeout=-1", "--threshold=nan", "--runs=0"}) {
    CHECK(refusalOf([&] { run(faulty(""), flag); }) != "no refusal");
  }
}

}  // namespace
}  // namespace assay::test

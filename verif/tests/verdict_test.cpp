// No front end passes a device that it has not judged.
#include "findings/verdict.h"

#include <filesystem>
#include <random>

#include "cli/commands.h"
#include "diff_fixture.h"
#include "io/npy.h"
#include "report/html.h"
#include "report/junit.h"
#include "report/terminal.h"
#include "testcase/test_case.h"
#include "tosa_assay/cosim.h"

namespace assay::test {
namespace {

enum class Damage : uint8_t { None, Wrong, Missing, Empty, Misnamed, Dead };

/// A random test, and a device that gets all of it right but for the damage to its output "d".
class DamagedRun {
 public:
  DamagedRun(unsigned seed, Damage damage) : damage_(damage) {
    std::mt19937 random(seed);
    const auto size = static_cast<int64_t>(1 + random() % 40);
    const Network net = chainOfSums({size});
    const Fault fault =
        offBy(static_cast<double>(1 + random() % 9), static_cast<int64_t>(random() % size));
    const SimulatedRun run = damage == Damage::Wrong ? net.run({{"d", fault}}) : net.run();
    earlier_name_ = std::string(1, static_cast<char>('a' + random() % 3));
    earlier_ = run.tensors.at(earlier_name_).values;
    output_ = run.tensors.at("d").values;

    const auto add = [&](OutputFiles& files, const Path& path, const Tensor& value) {
      addTensorFile(files, path, value, net.graph.blocks[0].tensors.back());
    };
    OutputFiles files;
    addTestCase(files, test(), net.graph, net.inputs);
    add(files, folder_ / "good/d.npy", net.run().tensors.at("d").values);
    add(files, dump() / (earlier_name_ + ".npy"), earlier_);
    if (damage == Damage::None || damage == Damage::Wrong) add(files, dump() / "d.npy", output_);
    if (damage == Damage::Empty) files.add(dump() / "d.npy", {});
    // Right values under another name would be found by their content.
    if (damage == Damage::Misnamed)
      add(files, dump() / "d_0.npy", filled(DType::Int32, {size}, 999));
    files.add(folder_ / "backend.sh", {bytesOf(backendScript())});
    files.commit();
  }

  bool passesDiff() const { return passes({"diff", test(), "--dump", dump(), "--no-causes"}); }
  bool passesDiffBesideGoodDump() const {
    return passes({"diff", test(), "--dump", folder_ / "good", "--dump", dump(), "--no-causes"}) ||
           passes({"diff", test(), "--dump", dump(), "--dump", folder_ / "good", "--no-causes"});
  }
  bool passesCompare() const {
    return passes({"compare", test(), "--backend", backend(), "--mode=graph", "--no-causes"});
  }
  bool passesSuiteOnDumps() const {
    return passes({"suite", folder_ / "cases", "--dumps", folder_ / "dumps"});
  }
  bool passesSuiteOnBackend() const {
    return passes({"suite", folder_ / "cases", "--backend", backend()});
  }

  bool passesCosimulation() const {
    const std::shared_ptr<void> handle(tosa_assay_open(test().c_str()), tosa_assay_close);
    const auto put = [&](const std::string& name, const Tensor& value, int64_t count) {
      for (int64_t i = 0; i < count; ++i) {
        tosa_assay_put(handle.get(), name.c_str(), i, integerAt(value, i), 1);
      }
    };
    put(earlier_name_, earlier_, earlier_.size());
    if (damage_ == Damage::None || damage_ == Damage::Wrong) put("d", output_, output_.size());
    if (damage_ == Damage::Empty) put("d", output_, output_.size() - 1);
    if (damage_ == Damage::Misnamed) put("d_0", output_, output_.size());
    return tosa_assay_finish(handle.get(), "") == 0;
  }

 private:
  Path test() const { return folder_ / "cases/t"; }
  Path dump() const { return folder_ / "dumps/t"; }
  std::string backend() const { return "sh '" + (folder_ / "backend.sh").native() + "'"; }

  /// The backend computes what it is given, and then does the damage to its files.
  std::string backendScript() const {
    std::string run = "'" ASSAY_TEST_BACKEND "' \"$@\"";
    const std::string for_each_file = run + "; for file in \"${2#*=}\"/*.npy; do ";
    switch (damage_) {
      case Damage::None: return run;
      case Damage::Wrong: return run + " --misreport=d";
      case Damage::Missing: return run + " --omit=d";
      case Damage::Empty: return for_each_file + ": >\"$file\"; done";
      case Damage::Misnamed: return for_each_file + "mv \"$file\" \"$file.0\"; done";
      default: return "exit 139";
    }
  }

  static bool passes(const Arguments& arguments) {
    try {
      return runAssay(arguments) == 0;
    } catch (const CannotRun&) {
      return false;
    }
  }

  Damage damage_;
  TemporaryFolder folder_;
  std::string earlier_name_;
  Tensor earlier_;
  Tensor output_;
};

TEST_CASE("every front end passes a sound run, and none passes it once it is damaged") {
  using enum Damage;
  unsigned seed = 0;
  for (int round = 0; round < 3; ++round) {
    for (const Damage damage : {None, Wrong, Missing, Empty, Misnamed, Dead}) {
      CAPTURE(++seed);
      CAPTURE(damage);
      const DamagedRun run(seed, damage);
      const bool is_sound = damage == None;
      CHECK(run.passesDiff() == is_sound);
      CHECK(run.passesDiffBesideGoodDump() == is_sound);
      CHECK(run.passesCompare() == is_sound);
      CHECK(run.passesSuiteOnDumps() == is_sound);
      CHECK(run.passesSuiteOnBackend() == is_sound);
      CHECK(run.passesCosimulation() == is_sound);
    }
  }
}

TEST_CASE("a run that is cut short is inconclusive in every report, unless that is meant") {
  const Network net = chainOfSums();
  const SimulatedRun hung = net.run().keepOnly({"a", "b"});
  const Findings findings = net.analyse({hung});
  CHECK(findings.verdict == Verdict::Inconclusive);
  CHECK(terminalReport(findings).starts_with("INCONCLUSIVE"));
  CHECK(contains(terminalReport(findings), "The output \"d\" was not observed"));
  CHECK(contains(terminalReport(findings), "--only-dumped"));
  CHECK(contains(junitReport(findings), "errors=\"1\""));
  CHECK(contains(htmlReport(findings), "<title>tosa-assay: inconclusive</title>"));

  const Findings meant = net.analyse({hung}, {.only_dumped = true});
  CHECK(meant.verdict == Verdict::Match);
  CHECK(contains(terminalReport(meant), "The output \"d\" was not observed"));
  CHECK(contains(junitReport(meant), "errors=\"0\""));
  const SimulatedRun idle = net.run().keepOnly({"x"});
  CHECK(net.analyse({idle}, {.only_dumped = true}).verdict == Verdict::Inconclusive);
  CHECK(net.analyse({}).verdict == Verdict::Inconclusive);
}

TEST_CASE("the worst verdict counts") {
  using enum Verdict;
  CHECK(worseOf(Match, Inconclusive) == Inconclusive);
  CHECK(worseOf(Mismatch, Inconclusive) == Mismatch);
  CHECK(worseOf(Mismatch, InvalidTest) == InvalidTest);
}

TEST_CASE("a waived origin does not stand in for the output") {
  const Network net = chainOfSums();
  const SimulatedRun run = net.run({{"a", offBy(1)}}).keepOnly({"a"});
  CHECK(net.analyse({run}, {.waivers = {{.tensor = "a"}}}).verdict == Verdict::Inconclusive);
}

TEST_CASE("an operator's waiver accepts a fault only if it is known to lie in that operator") {
  const TensorFinding tensor{.name = "y", .block = "main", .op = "RESCALE"};
  OriginFinding origin{.suspects = {{.node = 3, .op = "CONV2D", .block = "main"},
                                    {.node = 4, .op = "RESCALE", .block = "main"}}};
  const auto accepts = [&](const char* op) { return isWaived({{.op = op}}, origin, tensor); };
  CHECK_FALSE(accepts("RESCALE"));
  CHECK_FALSE(accepts("CONV2D"));
  origin.cause = {.name = "bias-dropped", .node = 3};
  CHECK_FALSE(accepts("RESCALE"));
  CHECK(accepts("CONV2D"));
  origin.alternatives = {{.name = "zero-point-sign", .node = 4}};
  CHECK_FALSE(accepts("CONV2D"));
  origin = {.suspects = {origin.suspects.back()}};
  CHECK(accepts("RESCALE"));
}

TEST_CASE("a waiver with max_error accepts no origin that has no values") {
  const OriginFinding crash{.cause = {.name = "backend-crash"}, .backend_stderr = ""};
  CHECK_FALSE(isWaived({{.tensor = "*", .max_error = 1}}, crash, {.name = "y"}));
  CHECK(isWaived({{.cause = "backend-crash"}}, crash, {.name = "y"}));
}

}  // namespace
}  // namespace assay::test

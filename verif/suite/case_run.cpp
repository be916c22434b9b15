#include "suite/case_run.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/elements.h"
#include "core/text.h"
#include "graph/builder.h"
#include "ops/control_flow.h"
#include "runtime/graph_loader.h"
#include "suite/fingerprint.h"
#include "suite/output_judge.h"
#include "suite/reproducers.h"
#include "suite/staging.h"
#include "testcase/test_case.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

/// From this exit code on, a shell says that it could not start a program, or that one crashed.
constexpr int kFirstCodeOfShell = 126;

/// The backend could not be started, which says nothing about the case.
struct NotRun : CannotRun {
  using CannotRun::CannotRun;
};

/// The one operator beside constants and copies, or the control flow around several.
std::string operatorOf(const Graph& graph) {
  if (graph.blocks.empty()) return {};
  std::set<Op> ops;
  for (const Node& node : graph.blocks.front().nodes) ops.insert(node.op);
  for (const Op helper : {Op::ConstShape, Op::Const, Op::Variable, Op::Identity}) {
    if (ops.size() > 1) ops.erase(helper);
  }
  for (const Op op : ops) {
    if (ops.size() == 1 || isControlFlow(op)) return std::string(nameOf(op));
  }
  return ops.empty() ? "" : "several";
}

/// Writes a case that any device of either profile can run.
void writeProbe(const Path& folder) {
  BlockBuilder builder;
  const Tensor x = tensorOfIntegers(DType::Int32, {2}, std::array<int64_t, 2>{3, -7});
  builder.input(x.type(), x.shape(), "x");
  builder.output(builder.add(Op::Add, {"x", "x"}, x.type(), x.shape(), {}, "y"));
  OutputFiles files;
  addTestCase(files, folder, builder.graph(), {&x, 1});
  files.commit();
}

/// Does what tosa_reference_model does, in this process. Throws a CannotRun where that exits
/// with 3.
ProcessEnd runModel(const TestSettings& settings) {
  char* text = nullptr;
  size_t length = 0;
  std::FILE* log = open_memstream(&text, &length);
  if (log == nullptr) throw std::bad_alloc();
  const auto close = [&text](std::FILE* file) {
    std::fclose(file);
    std::free(text);
  };
  const std::unique_ptr<std::FILE, decltype(close)> owner(log, close);
  const GraphStatus status = runTest(settings, log);
  std::fflush(log);
  return {.code = static_cast<int>(status), .log = {text, length}};
}

class CaseRun {
 public:
  CaseRun(const SuiteRequest& request, Path folder, Path dump = {},
          ReproducerFolder reproducers = {})
      : request_(request),
        folder_(std::move(folder)),
        dump_(std::move(dump)),
        reproducers_(std::move(reproducers)) {}

  CaseResult run() {
    CaseResult result;
    try {
      result = judge();
      if (result.outcome == CaseOutcome::Failed) completeFailures(result);
    } catch (const NotRun& error) {
      result = {CaseOutcome::Errored, kNotRun, error.what()};
    } catch (const std::bad_alloc&) {
      result = {CaseOutcome::Errored, "bad-case", "not enough memory"};
    } catch (const std::exception& error) {
      result = {CaseOutcome::Errored, "bad-case", error.what()};
    }
    if (result.op.empty()) result.op = op_;
    if (expected_.status) result.expected = nameOf(*expected_.status);
    return result;
  }

 private:
  bool isOnModel() const { return request_.backend.empty() && request_.dumps.empty(); }
  CaseStatus dueStatus() const { return expected_.status.value_or(CaseStatus::Valid); }

  JudgedCase judged() const { return {request_, test_, expected_, reproducers_}; }

  void completeFailures(CaseResult& result) const {
    if (result.failures.empty()) {
      result.failures.push_back({result.cause, result.message});
      if (result.cause == kDisputedCase || dueStatus() == CaseStatus::Valid)
        result.unjudged = "the device's outputs were not judged";
    }
    const std::optional<Op> tested = opNamed(op_);
    for (CaseFailure& failure : result.failures) {
      if (!failure.op.empty()) continue;
      failure.op = op_;
      // A wrong value may come from any operator in the blocks of control flow.
      failure.is_op_certain = tested && (failure.tensor.empty() || !isControlFlow(*tested));
    }
    const auto lacks_one = [](const CaseFailure& failure) { return failure.reproducer.empty(); };
    if (reproducers_.path.empty() || !std::ranges::all_of(result.failures, lacks_one)) return;
    const ScratchFolder scratch;
    const Path staged = dueStatus() == CaseStatus::Refused
                            ? stageBrokenCase(folder_, scratch.path())
                            : stageCase(test_, scratch.path(), {}).descriptor().folder;
    const Path copy = writeCaseCopy(reproducers_, folder_, staged, dueStatus(), result);
    for (CaseFailure& failure : result.failures) failure.reproducer = copy;
  }

  CaseResult judge() {
    expected_ = readExpectations(folder_);
    if (expected_.status == CaseStatus::Refused) return judgeBrokenCase();
    test_ = readCase(folder_, request_.parse_flags, request_.model);
    if (std::optional<CaseResult> left_out = readGraphUnlessLeftOut()) return *left_out;
    if (!test_.data_gen.empty())
      test_ = stageCase(test_, generated_.emplace().path(), request_.generator_library);

    // Our model is not taken as the judge of itself.
    const bool is_unmarked = !expected_.status && !isOnModel();
    if (is_unmarked && modelStatus() == CaseStatus::Unpredictable) {
      return {CaseOutcome::Inconclusive, "invalid-test",
              "the case is UNPREDICTABLE, so any result would do, and it does not say that this "
              "is meant",
              model_end_->log};
    }
    const bool is_unpredictable =
        expected_.is_any_failure && modelStatus() == CaseStatus::Unpredictable;
    expected_.status = is_unmarked || is_unpredictable ? modelStatus() : dueStatus();

    CaseResult result = request_.dumps.empty() ? judgeRun() : judgeDump();
    // To pass, outputs have been through our model. Otherwise the case itself may be at fault.
    if ((result.outcome == CaseOutcome::Passed && hasOutputs()) || modelStatus() == dueStatus())
      return result;
    return {CaseOutcome::Failed, kDisputedCase,
            fmt::format("the case is marked {}, but the model calls it {}", nameOf(dueStatus()),
                        nameOf(modelStatus())),
            model_end_->log};
  }

  std::optional<CaseResult> readGraphUnlessLeftOut() {
    Options options = test_.settings.options;
    const Graph graph = readGraph(test_.descriptor().graphPath(), options);
    op_ = operatorOf(graph);
    if (!request_.model.profiles.empty() || !request_.model.extensions.empty()) {
      // The case's own level still holds.
      options.profiles = request_.model.profiles;
      options.extensions = request_.model.extensions;
      const Model on_target(graph, options);
      options.profiles = options.extensions = {};
      if (on_target.status() != Model(graph, options).status()) {
        return {{CaseOutcome::Skipped, kOffTarget,
                 "the graph lies outside the profiles and extensions",
                 describe(on_target.staticDiagnostics())}};
      }
    }
    if (test_.data_gen.empty() || !request_.generator_library.empty()) return std::nullopt;
    return {{CaseOutcome::Inconclusive, kNoGenerator,
             "its inputs come from meta.data_gen, which needs Arm's generator library: install "
             "tosa-tools, or give --generator-library"}};
  }

  CaseStatus modelStatus() {
    if (!model_end_) {
      TestSettings settings = test_.settings;
      settings.write_outputs = false;
      model_end_ = runModel(settings);
    }
    return static_cast<CaseStatus>(model_end_->code);
  }

  ProgramBackend backend() const {
    return ProgramBackend(isOnModel() ? "model" : request_.backend, request_.timeout);
  }

  ProcessEnd runBackend(const Path& descriptor, const ScratchFolder& scratch,
                        const Path& outputs) const {
    const std::vector<std::string> flags = readFlagsFile(folder_);
    try {
      return backend().runTest(descriptor, outputs, scratch, flags);
    } catch (const CannotRun& error) {
      throw NotRun(error.what());
    }
  }

  CaseResult judgeRun() {
    const ScratchFolder scratch;
    const Path outputs = scratch.path() / "outputs";
    fs::create_directory(outputs);
    for (const std::string& file : test_.descriptor().outputs.files)
      fs::create_directories(placeInside(outputs, outputs, file).parent_path());
    const bool runs_in_place = isOnModel() && test_.descriptor().variables.files.empty();
    TestSettings settings = (runs_in_place ? test_ : stageCase(test_, scratch.path(), {})).settings;
    settings.output_dir = outputs;

    const ProcessEnd end = isOnModel() ? model_end_.emplace(runModel(settings))
                                       : runBackend(settings.descriptor.source, scratch, outputs);
    if (std::optional<CaseResult> failure = findWrongEnd(end)) return *failure;
    if (!hasOutputs()) return passWithoutOutputs();
    CaseResult result = judgeWrittenFiles(judged(), settings, isOnModel());
    if (result.outcome != CaseOutcome::Passed && !end.log.empty()) result.details += "\n" + end.log;
    return result;
  }

  bool hasOutputs() const {
    const TestSettings& settings = test_.settings;
    return dueStatus() == CaseStatus::Valid && !settings.validate_only && settings.evaluate &&
           settings.write_outputs;
  }

  CaseResult passWithoutOutputs() const {
    if (isOnModel()) return {};
    return {CaseOutcome::Inconclusive, kUnprovenDevice,
            "a dead device would pass this case too, and this one has passed no VALID case"};
  }

  std::optional<CaseResult> findWrongEnd(const ProcessEnd& end) const {
    const auto failed = [&](std::string_view cause, std::string message) {
      return CaseResult{CaseOutcome::Failed, std::string(cause), std::move(message), end.log};
    };
    const CaseStatus due = dueStatus();
    if (due == CaseStatus::Unpredictable && !request_.is_strict) return std::nullopt;
    const std::optional<BackendFailure> failure = backend().failureOf(end);
    const bool is_rejected =
        failure && failure->kind == BackendFailure::Kind::Rejected && end.code < kFirstCodeOfShell;
    if (failure && (due == CaseStatus::Valid || !is_rejected))
      return failed(nameOf(failure->kind), failure->message);
    const std::string wrong_code =
        fmt::format("the case is {}, but the exit code is {}", nameOf(due), end.code);
    if (!failure && due != CaseStatus::Valid) return failed("not-rejected", wrong_code);
    if (!request_.is_strict) return std::nullopt;
    if (end.code != static_cast<int>(due)) return failed("wrong-status", wrong_code);
    for (const std::string& mention : expected_.mentions) {
      if (toLower(end.log).find(toLower(mention)) != std::string::npos) continue;
      return failed("wrong-message", "the messages do not mention " + quote(mention));
    }
    return std::nullopt;
  }

  /// Runs a case whose files are broken on purpose.
  ProcessEnd runBrokenCase() const {
    const ScratchFolder scratch;
    const Path outputs = scratch.path() / "outputs";
    fs::create_directory(outputs);
    if (!isOnModel())
      return runBackend(stageBrokenCase(folder_, scratch.path()) / "desc.json", scratch, outputs);
    try {
      CaseFolder test = readCase(folder_, request_.parse_flags, request_.model);
      if (!test.descriptor().variables.files.empty()) test = stageCase(test, scratch.path(), {});
      test.settings.output_dir = outputs;
      return runModel(test.settings);
    } catch (const CannotRun& error) {
      return {.code = kExitCannotRun, .log = error.what()};
    }
  }

  CaseResult judgeBrokenCase() const {
    if (request_.dumps.empty()) return findWrongEnd(runBrokenCase()).value_or(passWithoutOutputs());
    return {CaseOutcome::Skipped, "needs-run", "a dump cannot show that a broken file is refused"};
  }

  CaseResult judgeDump() const {
    const CaseStatus due = dueStatus();
    if (due == CaseStatus::Valid && !hasOutputs())
      return {CaseOutcome::Skipped, "needs-run", "the case's flags ask for no outputs"};
    if (dump_.empty()) {
      // A device may crash on an UNPREDICTABLE case, and so need not leave anything.
      constexpr std::array kOutcomes{CaseOutcome::Failed, CaseOutcome::Skipped,
                                     CaseOutcome::Inconclusive};
      return {kOutcomes.at(static_cast<size_t>(due)), hasOutputs() ? kNoOutput : "no-dump",
              "there is no dump, so nothing shows that the device was given the case"};
    }
    if (hasOutputs()) return assay::judgeDump(judged(), dump_);
    if (due == CaseStatus::Error && holdsAnOutput(judged(), dump_))
      return {CaseOutcome::Failed, "not-rejected",
              "the case is ERROR, but the dump holds an output"};
    return passWithoutOutputs();
  }

  const SuiteRequest& request_;
  Path folder_;
  Path dump_;
  ReproducerFolder reproducers_;
  Expectations expected_;
  /// It holds the case if its inputs had to be generated.
  std::optional<ScratchFolder> generated_;
  CaseFolder test_;
  std::string op_;
  std::optional<ProcessEnd> model_end_;
};

}  // namespace

Path dumpOf(const Path& dumps, const std::string& name) {
  for (const char* ending : {"/dump", "", ".npz", ".zip", ".safetensors"}) {
    Path path = dumps / (name + ending);
    std::error_code error;
    if (fs::exists(path, error)) return path;
  }
  return {};
}

CaseResult runCase(const SuiteRequest& request, const std::string& name) {
  if (name == kProbeCase) {
    const ScratchFolder scratch;
    writeProbe(scratch.path() / "probe");
    // The limits and the target of the request are meant for the suite's own cases.
    const SuiteRequest plain{.backend = request.backend,
                             .errata = request.errata,
                             .timeout = request.timeout,
                             .parse_flags = request.parse_flags};
    return CaseRun(plain, scratch.path() / "probe").run();
  }
  const std::vector<Path> files = filesOfCase(request, name);
  const std::string fingerprint = hashOfFiles(files);
  const Path dump = request.dumps.empty() ? "" : dumpOf(request.dumps, name);
  CaseResult result =
      CaseRun(request, request.root / name, dump, reproducersOf(request, name)).run();
  if (hashOfFiles(files) == fingerprint) result.fingerprint = fingerprint;
  return result;
}

}  // namespace assay

#include "suite/case_run.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/text.h"
#include "corpus/staging.h"
#include "ops/control_flow.h"
#include "runtime/subgraph_traverser.h"
#include "suite/output_judge.h"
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
  CaseRun(const SuiteRequest& request, const std::string& name)
      : request_(request), name_(name), folder_(request.root / name) {}

  CaseResult run() {
    CaseResult result;
    try {
      result = judge();
    } catch (const NotRun& trouble) {
      result = {Outcome::Errored, kNotRun, trouble.what()};
    } catch (const std::bad_alloc&) {
      result = {Outcome::Errored, "bad-case", "not enough memory"};
    } catch (const std::exception& trouble) {
      result = {Outcome::Errored, "bad-case", trouble.what()};
    }
    if (result.op.empty()) result.op = op_;
    if (expected_) result.expected = nameOf(*expected_);
    return result;
  }

 private:
  bool isOnModel() const { return request_.backend.empty() && request_.dumps.empty(); }

  CaseResult judge() {
    expected_ = readStatusFile(folder_);
    if (expected_ == CaseStatus::Refused) return judgeBrokenCase();
    test_ = readCase(folder_, request_.model);
    if (std::optional<CaseResult> skipped = readGraphUnlessSkipped()) return *skipped;
    if (needsStaging(test_))
      test_ = stageCase(test_, stage_.emplace().path(), request_.generator_library);
    if (!expected_) expected_ = deduceStatus();
    // The device will overwrite the files that the variables start from.
    if (test_.settings.variables_from_files) verdict();

    CaseResult result = request_.dumps.empty() ? judgeRun() : judgeDump();
    // A device is not blamed for a case that is broken, or that states the wrong status.
    if (result.outcome == Outcome::Passed && expected_ == CaseStatus::Valid) return result;
    const bool is_disputed = verdict() != expected_;
    if (is_disputed && result.outcome == Outcome::Failed) {
      return {Outcome::Failed, kDisputedCase,
              fmt::format("the case is marked {}, but the model calls it {}", nameOf(*expected_),
                          nameOf(verdict())),
              verdict_->log};
    }
    return result;
  }

  std::optional<CaseResult> readGraphUnlessSkipped() {
    Options options = test_.settings.options;
    const Graph graph = readTestGraph(test_.descriptor(), options);
    op_ = operatorOf(graph);
    if (!request_.model.profiles.empty() || !request_.model.extensions.empty()) {
      // The case's own level still holds.
      options.profiles = request_.model.profiles;
      options.extensions = request_.model.extensions;
      SubgraphTraverser on_target(graph, options);
      options.profiles = options.extensions = {};
      if (on_target.validateGraph() != SubgraphTraverser(graph, options).validateGraph()) {
        return {{Outcome::Skipped, kOffTarget, "the graph lies outside the profiles and extensions",
                 describe(on_target.diagnostics())}};
      }
    }
    if (test_.data_gen.empty() || !request_.generator_library.empty()) return std::nullopt;
    return {{Outcome::Skipped, kNoGenerator,
             "its inputs come from meta.data_gen, which needs Arm's generator library: install "
             "tosa-tools, or give --generator-library"}};
  }

  /// What our model says.
  CaseStatus verdict() {
    if (!verdict_) {
      TestSettings settings = test_.settings;
      settings.write_outputs = false;
      verdict_ = runModel(settings);
    }
    return static_cast<CaseStatus>(verdict_->code);
  }

  /// For a case without expected/status. Our model is not taken as the judge of itself.
  CaseStatus deduceStatus() {
    if (isOnModel()) return test_.described_status.value_or(CaseStatus::Valid);
    if (verdict() == CaseStatus::Unpredictable) return CaseStatus::Unpredictable;
    return test_.described_status.value_or(verdict());
  }

  ProcessEnd runBackend(const Path& descriptor, const ScratchFolder& outputs) const {
    const std::vector<std::string> flags = readFlagsFile(folder_);
    try {
      return backend().runTest(fs::absolute(descriptor).lexically_normal(), outputs, flags);
    } catch (const CannotRun& trouble) {
      throw NotRun(trouble.what());
    }
  }

  ProgramBackend backend() const {
    return ProgramBackend(isOnModel() ? "model" : request_.backend, request_.timeout);
  }

  CaseResult judgeRun() {
    const ScratchFolder outputs;
    for (const std::string& file : test_.descriptor().outputs.files) {
      fs::create_directories(placeInside(outputs.path(), outputs.path(), file).parent_path());
    }
    TestSettings settings = test_.settings;
    settings.output_dir = outputs.path();
    const ProcessEnd end = isOnModel() ? verdict_.emplace(runModel(settings))
                                       : runBackend(test_.descriptor().source, outputs);
    CaseResult result = judgeEnd(end);
    if (result.outcome != Outcome::Passed || !hasOutputs()) return result;
    result = judgeOutputs(request_, test_, {outputs.path(), test_.descriptor().folder});
    if (result.outcome == Outcome::Failed && !end.log.empty()) result.details += "\n" + end.log;
    return result;
  }

  bool hasOutputs() const {
    const TestSettings& settings = test_.settings;
    return expected_ == CaseStatus::Valid && !settings.validate_only && settings.evaluate &&
           settings.write_outputs;
  }

  CaseResult judgeEnd(const ProcessEnd& end) const {
    const auto failed = [&](std::string_view cause, std::string message) {
      return CaseResult{Outcome::Failed, std::string(cause), std::move(message), end.log};
    };
    if (expected_ == CaseStatus::Unpredictable && !request_.is_strict) return {};
    const std::optional<BackendFailure> failure = backend().failureOf(end);
    const bool is_rejected =
        failure && failure->kind == BackendFailure::Kind::Rejected && end.code < kFirstCodeOfShell;
    if (failure && (expected_ == CaseStatus::Valid || !is_rejected))
      return failed(nameOf(failure->kind), failure->message);
    if (!failure && expected_ != CaseStatus::Valid) {
      return failed("not-rejected",
                    fmt::format("the case is {}, but the exit code is 0", nameOf(*expected_)));
    }
    if (!request_.is_strict) return {};
    if (end.code != static_cast<int>(*expected_)) {
      return failed("wrong-status", fmt::format("the case is {}, but the exit code is {}",
                                                nameOf(*expected_), end.code));
    }
    for (const std::string& mention : readMentionsFile(folder_)) {
      if (toLower(end.log).find(toLower(mention)) != std::string::npos) continue;
      return failed("wrong-message", "the messages do not mention " + quote(mention));
    }
    return {};
  }

  /// A case whose files are broken on purpose.
  CaseResult judgeBrokenCase() {
    if (!request_.dumps.empty())
      return {Outcome::Skipped, "needs-run", "a dump cannot show that a broken file is refused"};
    const ScratchFolder outputs;
    if (!isOnModel()) return judgeEnd(runBackend(folder_ / "desc.json", outputs));
    try {
      test_ = stageCase(readCase(folder_, request_.model), stage_.emplace().path(), {});
      test_.settings.output_dir = outputs.path();
      return judgeEnd(runModel(test_.settings));
    } catch (const CannotRun& trouble) {
      return judgeEnd({.code = kExitCannotRun, .log = trouble.what()});
    }
  }

  bool holdsAnOutput(const Path& path) const {
    const auto is_there = [&](const Path& file) { return isFile(path / file); };
    if (std::ranges::any_of(test_.descriptor().outputs.files, is_there)) return true;
    const Graph graph = readTestGraph(test_.descriptor(), test_.settings.options);
    try {
      const Dump dump(path, graph, request_.dump_options);
      const Block& block = graph.blocks.front();
      return std::ranges::any_of(dump.tensors(), [&](const DumpedTensor& tensor) {
        return tensor.block == 0 &&
               std::ranges::count(block.outputs, block.tensors[tensor.tensor].name) > 0;
      });
    } catch (const CannotRun&) {
      if (mayHoldTensors(path, test_, graph, request_.dump_options)) throw;
      // It is empty, or holds only such things as a log.
      return false;
    }
  }

  CaseResult judgeDump() {
    const Path dump = dumpOf(request_.dumps, name_);
    // A file that lies elsewhere is not this device's.
    for (const std::string& file : test_.descriptor().outputs.files) {
      if (!dump.empty()) placeInside(dump, dump, file);
    }
    if (expected_ == CaseStatus::Error && !dump.empty() && holdsAnOutput(dump))
      return {Outcome::Failed, "not-rejected", "the case is ERROR, but the dump holds an output"};
    if (!hasOutputs()) return {};
    if (dump.empty()) {
      return {Outcome::Failed, "no-output",
              fmt::format("there is no dump {}", quote((request_.dumps / name_).native()))};
    }
    return judgeOutputs(request_, test_, {dump, dump, &request_.dump_options});
  }

  const SuiteRequest& request_;
  const std::string& name_;
  Path folder_;
  std::optional<ScratchFolder> stage_;
  CaseFolder test_;
  std::string op_;
  std::optional<CaseStatus> expected_;
  std::optional<ProcessEnd> verdict_;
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
  return CaseRun(request, name).run();
}

}  // namespace assay

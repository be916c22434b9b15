#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <mutex>
#include <optional>

#include "cli/commands.h"
#include "cli/findings_flags.h"
#include "cli/model_command.h"
#include "compare/program_backend.h"
#include "core/progress_bar.h"
#include "core/text.h"
#include "findings/backend_analysis.h"
#include "findings/fault_details.h"
#include "findings/second_graph.h"

namespace assay {
namespace {

struct DeviceFlags {
  std::optional<std::string> backend;
  std::optional<Path> second_graph;
  std::optional<std::string> reference;
  double timeout = ProgramBackend::kDefaultTimeout;
};

/// Counts a backend's runs on standard error, and prints its first failure there at once. The
/// search for the operator behind a failure can take many more runs.
class WatchedBackend : public Backend {
 public:
  explicit WatchedBackend(const Backend& backend) : backend_(backend) {}

  std::string name() const override { return backend_.name(); }

  BackendResult run(const Graph& graph, std::span<const Tensor> inputs) const override {
    BackendResult result = backend_.run(graph, inputs);
    const std::scoped_lock lock(mutex_);
    progress_.update(++runs_);
    if (!result.failure || std::exchange(has_failed_, true)) return result;
    progress_.wipe();
    fmt::print(stderr, "note: {}; looking for the operators behind that\n",
               result.failure->message);
    for (const std::string& line : describeFailure(*result.failure).observations)
      fmt::print(stderr, "  {}\n", printable(line));
    return result;
  }

 private:
  const Backend& backend_;
  mutable std::mutex mutex_;
  mutable ProgressBar progress_{"backend runs", 0};
  mutable int64_t runs_ = 0;
  mutable bool has_failed_ = false;
};

void addDeviceFlags(CLI::App& app, DeviceFlags& flags, int& jobs) {
  CLI::Option* graph = app.add_option_function<std::string>(
      "--graph", [&flags](const std::string& path) { flags.second_graph = path; },
      "A second graph that should compute the same, in place of a backend");
  app.add_option("--backend", flags.backend,
                 "A program with the reference model's command line, and its arguments")
      ->excludes(graph);
  app.add_option("--reference", flags.reference, "Another such program, in place of our model")
      ->excludes(graph);
  app.add_option("--timeout", flags.timeout, "Seconds that one run may take; 0 for no limit")
      ->capture_default_str();
  app.add_option("--jobs", jobs, "How many runs may go on at once")
      ->check(CLI::Range(1, kMostJobs))
      ->capture_default_str();
}

void addComparisonFlags(CLI::App& app, CompareRequest& request) {
  app.add_option_function<std::string>(
      "--mode", [&request](const std::string& name) { request.mode = compareModeNamed(name); },
      "recursive, intermediate (default) or graph");
  app.add_option_function<std::string>(
         "--tolerance",
         [&request](const std::string& name) {
           request.runner.uses_bit_rule = toLower(name) == "bits";
         },
         "spec (default), or bits for nGraph's rule")
      ->check(CLI::IsMember({"spec", "bits"}, CLI::ignore_case));
  app.add_option("--threshold", request.runner.threshold,
                 "Glow's rule: the largest absolute difference allowed");
  app.add_option(
         "--runs", request.runs,
         "Sets of inputs, the test's own first; with random ones come a few of other magnitudes")
      ->check(CLI::Range(1, INT32_MAX).description(""))
      ->capture_default_str();
  addRandomFlags(app, request.random);
}

Findings analyse(CompareRequest request, const DeviceFlags& flags) {
  requireFromZero("--timeout", flags.timeout);
  requireFromZero("--threshold", request.runner.threshold.value_or(0));
  if (request.runner.threshold && request.runner.uses_bit_rule) {
    throw CannotRun("--threshold and --tolerance=bits are two rules: choose one");
  }
  if (flags.second_graph) return analyseSecondGraph(request, *flags.second_graph);
  if (!flags.backend) throw CannotRun("--backend or --graph is required (--help lists the flags)");
  std::optional<ProgramBackend> reference;
  if (flags.reference)
    request.runner.reference = &reference.emplace(*flags.reference, flags.timeout);
  const ProgramBackend backend(*flags.backend, flags.timeout);
  return analyseBackend(request, WatchedBackend(backend));
}

}  // namespace

void requireFromZero(const std::string& flag, double value) {
  if (!std::isfinite(value) || value < 0) throw CannotRun(flag + " must be a number from 0 up");
}

int compareCommand(const Arguments& arguments) {
  CLI::App app(
      "Runs a backend on parts of a graph, and finds every operator at which it goes wrong; or "
      "finds "
      "where a second graph departs from it. Exit code: 0 match, 1 mismatch, 2 the test is not "
      "VALID, "
      "3 could not run, 4 inconclusive.",
      "tosa_assay compare");
  CompareRequest request;
  DeviceFlags flags;
  ReportFiles reports;
  TerminalStyle style{.colour = outputWantsColour()};
  app.add_option("test", request.test, "A desc.json, its folder, or a graph for random inputs")
      ->required();
  addDeviceFlags(app, flags, request.runner.jobs);
  addComparisonFlags(app, request);
  addJudgingFlags(app, request);
  addReportFlags(app, reports, style);
  const char* example = "desc.json --backend 'simulator --quiet' --html report.html";
  if (!parseArguments(app, arguments, example)) return 0;
  return report(analyse(std::move(request), flags), reports, style);
}

}  // namespace assay

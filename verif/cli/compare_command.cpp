#include <CLI/CLI.hpp>
#include <optional>

#include "cli/commands.h"
#include "cli/findings_flags.h"
#include "compare/program_backend.h"
#include "core/progress_bar.h"
#include "core/text.h"
#include "findings/backend_analysis.h"

namespace assay {
namespace {

struct BackendFlags {
  std::string backend;
  std::optional<std::string> reference;
  double timeout = ProgramBackend::kDefaultTimeout;
};

void addBackendFlags(CLI::App& app, BackendFlags& flags, int& jobs) {
  app.add_option("--backend", flags.backend,
                 "A program with the reference model's command line, and its arguments")
      ->required();
  app.add_option("--reference", flags.reference, "Another such program, in place of our model");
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
           request.bench.uses_bit_rule = toLower(name) == "bits";
         },
         "spec (default), or bits for nGraph's rule")
      ->check(CLI::IsMember({"spec", "bits"}, CLI::ignore_case));
  app.add_option("--threshold", request.bench.threshold,
                 "Glow's rule: the largest absolute difference allowed");
  app.add_option("--runs", request.runs, "Sets of inputs; all but the test's own are random")
      ->check(CLI::Range(1, INT32_MAX).description(""))
      ->capture_default_str();
  app.add_option("--seed", request.seed, "The seed of random inputs")->capture_default_str();
}

Findings analyseWithProgress(CompareRequest request, const BackendFlags& flags) {
  requireFromZero("--timeout", flags.timeout);
  requireFromZero("--threshold", request.bench.threshold.value_or(0));
  if (request.bench.threshold && request.bench.uses_bit_rule) {
    throw CannotRun("--threshold and --tolerance=bits are two rules: choose one");
  }
  std::optional<ProgramBackend> reference;
  if (flags.reference)
    request.bench.reference = &reference.emplace(*flags.reference, flags.timeout);
  std::optional<ProgressBar> bar;
  int64_t bar_total = 0;
  request.on_progress = [&](int64_t done, int64_t total) {
    if (std::exchange(bar_total, total) != total) bar.emplace("backend runs", total);
    bar->update(done);
  };
  return analyseBackend(request, ProgramBackend(flags.backend, flags.timeout));
}

}  // namespace

void requireFromZero(const std::string& flag, double value) {
  if (!std::isfinite(value) || value < 0) throw CannotRun(flag + " must be a number from 0 up");
}

int compareCommand(const Arguments& arguments) {
  CLI::App app(
      "Runs a backend on parts of a graph, and finds every operator at which it goes wrong. Exit "
      "code: 0 match, 1 mismatch, 2 the test is not VALID, 3 could not run.",
      "tosa_assay compare");
  CompareRequest request;
  BackendFlags flags;
  ReportFiles reports;
  TerminalStyle style{.colour = outputWantsColour()};
  app.add_option("test", request.test, "A desc.json, its folder, or a graph for random inputs")
      ->required();
  addBackendFlags(app, flags, request.bench.jobs);
  addComparisonFlags(app, request);
  addJudgingFlags(app, request);
  addReportFlags(app, reports, style);
  if (!parseArguments(app, arguments)) return 0;
  return report(analyseWithProgress(std::move(request), flags), reports, style);
}

}  // namespace assay

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <iostream>
#include <optional>
#include <set>
#include <sstream>
#include <thread>

#include "cause/errata.h"
#include "cli/commands.h"
#include "cli/dump_flags.h"
#include "cli/findings_flags.h"
#include "cli/model_command.h"
#include "core/progress_bar.h"
#include "core/text.h"
#include "io/command_files.h"
#include "suite/staging.h"
#include "suite/summary.h"

namespace assay {
namespace {

struct SuiteFlags {
  SuiteRequest request;
  ReportFiles reports;
  std::optional<int> jobs;
  std::string scheduler;
  bool serves = false;
};

/// Shards may be counted from 1 or from 0, as N/N and 0/N are the same one.
void setShard(SuiteRequest& request, const std::string& text) {
  std::istringstream words(text);
  int index = -1;
  char slash = 0;
  const bool is_read = words >> index >> slash >> request.shards && words.eof() && slash == '/';
  if (!is_read || request.shards < 1 || index < 0 || index > request.shards) {
    throw CannotRun(fmt::format("--shard is {}, but must be I/N with I from 1 to N", quote(text)));
  }
  request.shard = (index == 0 ? request.shards : index) - 1;
}

CLI::Validator notEmpty() {
  return {[](const std::string& text) { return text.empty() ? "it is empty" : ""; }, ""};
}

void addDeviceFlags(CLI::App& app, SuiteRequest& request) {
  CLI::Option* backend =
      app.add_option("--backend", request.backend,
                     "A program with the reference model's command line, in place of our model")
          ->check(notEmpty());
  app.add_option("--dumps", request.dumps, "A folder with a dump for each case, in its place")
      ->check(notEmpty())
      ->each(noteRead)
      ->excludes(backend);
  app.add_flag("--strict", request.is_strict,
               "Demand the exit code of each status and the case's mentions, and allow no skip");
  app.add_option("--allow", request.limits, "Limits in place of the specification's, as for diff")
      ->allow_extra_args(false);
  app.add_option("--errata", request.errata, "What the device is known to compute, as for diff");
  app.add_flag_callback(
      "--no-causes", [&request] { request.find_causes = false; },
      "Find the failures, but not their causes");
  app.add_flag("--only-dumped", request.only_dumped,
               "Judge what the dumps hold, even if they lack outputs");
  app.add_flag("--trust-flags", request.trust_flags,
               "Judge the dumps as they are read, even if other flags would fit");
  app.add_option("--generator-library", request.generator_library,
                 "Arm's library for meta.data_gen (default: that of an installed tosa-tools)")
      ->check(CLI::ExistingFile.description(""));
}

void addTriageFlags(CLI::App& app, SuiteRequest& request) {
  app.add_option("--baseline", request.baselines,
                 "An earlier run's JSON, to tell new failures from known and fixed ones; repeat it "
                 "for shards")
      ->each(noteRead)
      ->check(notEmpty())
      ->allow_extra_args(false);
  app.add_option("--waivers", request.waivers,
                 "A JSON file of failures that do not fail the run, as for diff")
      ->each(noteRead);
  app.add_option("--reproducer", request.reproducers, "Write each failure as a test in this folder")
      ->type_name(kOutput);
}

void addRunFlags(CLI::App& app, SuiteFlags& flags) {
  SuiteRequest& request = flags.request;
  app.add_option("--jobs", flags.jobs, "Cases at once (default: the cores, or 1 for a backend)")
      ->check(CLI::Range(1, kMostJobs));
  app.add_option("--timeout", request.timeout, "Seconds that one case may take; 0 for no limit")
      ->capture_default_str();
  app.add_option("--filter", request.filters, "Run the cases whose path fits, such as 'conv2d/*'")
      ->allow_extra_args(false);
  app.add_option_function<std::string>(
         "--shard", [&request](const std::string& text) { setShard(request, text); },
         "Run the I-th of N equal parts")
      ->type_name("I/N");
  app.add_option("--journal", request.journal,
                 "Keep each result in this file, and run only the cases that it lacks");
  CLI::Option* restart =
      app.add_flag("--restart", request.restart, "Forget the results of an earlier run");
  app.add_flag("--resume", request.resume,
               "Take over a backend's results from the journal, as it has not changed")
      ->excludes(restart);
  app.add_option("--scheduler", flags.scheduler,
                 "Run the cases on the Dask cluster at this address");
  // How a cluster's worker is started. An empty group keeps it out of the help.
  app.add_flag("--serve", flags.serves)->group("");
  app.add_option("--html", flags.reports.html, "Write one self-contained HTML page")
      ->type_name(kReport);
  app.add_option("--json", flags.reports.json, "Write the results as JSON")->type_name(kReport);
  app.add_option("--junit", flags.reports.junit, "Write JUnit XML")->type_name(kReport);
}

/// The options that were given, each as --name=value. Those that only the first process of a run
/// needs are left out, and so are `others`.
Arguments givenOptions(const CLI::App& app, std::set<std::string> others = {}) {
  others.insert({"folder", "--jobs", "--filter", "--shard", "--journal", "--restart", "--resume",
                 "--scheduler", "--waivers", "--baseline", "--html", "--json", "--junit"});
  Arguments arguments;
  for (const CLI::Option* option : app.get_options()) {
    if (others.contains(option->get_name())) continue;
    for (const std::string& value : option->results()) {
      if (!value.empty()) arguments.push_back(option->get_name() + "=" + value);
    }
  }
  return arguments;
}

void completeRequest(SuiteFlags& flags, const CLI::App& app) {
  SuiteRequest& request = flags.request;
  requireFromZero("--timeout", request.timeout);
  request.parse_flags = testSettingsOf;
  if (!request.errata.empty()) {
    if (request.backend.empty() && request.dumps.empty())
      throw CannotRun("--errata describes a device, so it needs --backend or --dumps");
    // A mistake in the file is no failure of each case.
    readErrata(request.errata);
  }
  // An option that is added later keeps a journal's results from being taken over, as is safe.
  request.judging_arguments =
      givenOptions(app, {"--backend", "--dumps", "--timeout", "--threads", "--reproducer"});
  const int cores = std::max(static_cast<int>(std::thread::hardware_concurrency()), 1);
  request.jobs = flags.jobs.value_or(request.backend.empty() ? cores : 1);
  if (request.generator_library.empty()) request.generator_library = findGeneratorLibrary();
  if (flags.scheduler.empty()) return;
  // A backend's run may take hours, and so is a task of its own.
  request.delegate = {pythonProgram(), "-m", "tosa_assay.cluster", flags.scheduler,
                      request.backend.empty() ? "32" : "1"};
  std::ranges::copy(givenOptions(app), std::back_inserter(request.delegate));
  request.delegate.push_back(std::filesystem::absolute(request.root));
}

/// Runs the cases that standard input lists, and prints a line for each.
void serve(SuiteRequest request) {
  endWithParent();
  request.jobs = 1;
  request.model.threads = std::max(request.model.threads, 1);
  std::ostringstream list;
  list << std::cin.rdbuf();
  serveCases(request, parseCaseList(list.str()),
             [](const CaseResult& result) { fmt::print("{}", formatResultLine(result)); });
}

int runAndReport(const SuiteRequest& request, const ReportFiles& reports) {
  std::optional<ProgressBar> bar;
  const SuiteListener listener{
      .on_note = [](const std::string& sentence) { fmt::print(stderr, "note: {}\n", sentence); },
      .on_result =
          [&bar](const CaseResult& result, int64_t done, int64_t total) {
            if (!bar) bar.emplace("cases", total);
            if (isPrintedAtOnce(result)) {
              bar->wipe();
              fmt::print("{}", caseLine(result));
              std::fflush(stdout);
            }
            bar->update(done);
          }};
  Verdict verdict = Verdict::Inconclusive;
  runSuite(request, listener, [&](const SuiteResults& results) {
    bar.reset();
    fmt::print("{}", terminalSummary(results));
    OutputFiles files;
    addSummaries(files, reports, results);
    files.commit();
    verdict = results.verdict();
  });
  return static_cast<int>(verdict);
}

}  // namespace

int suiteCommand(const Arguments& arguments) {
  CLI::App app(
      "Runs a folder of cases on our model, on a backend or against dumps. Exit code: 0 all "
      "pass, 1 some fail, 3 could not run, 4 one is inconclusive or none passed.",
      "tosa_assay suite");
  SuiteFlags flags;
  app.add_option("folder", flags.request.root, "Each desc.json in or under it is a case")
      ->required();
  // The baseline is known to be read before any other flag can be refused, so no report replaces
  // it.
  addTriageFlags(app, flags.request);
  addDeviceFlags(app, flags.request);
  addRunFlags(app, flags);
  addModelFlags(app, flags.request.model);
  addDumpFlags(app, flags.request.dump_options);
  const char* example = "tests --backend 'simulator --quiet' --junit results.xml";
  if (!parseArguments(app, arguments, example)) return 0;
  completeRequest(flags, app);
  if (!flags.serves) return runAndReport(flags.request, flags.reports);
  serve(flags.request);
  return 0;
}

}  // namespace assay

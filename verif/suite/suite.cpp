#include "suite/suite.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/text.h"
#include "io/command_files.h"
#include "report/wording.h"
#include "runtime/model.h"
#include "suite/case_run.h"
#include "suite/fingerprint.h"
#include "suite/journal.h"
#include "suite/reproducers.h"
#include "system/shell_words.h"

namespace assay {
namespace {

std::vector<PendingCase> chooseCases(const SuiteRequest& request, std::vector<std::string> names) {
  if (names.empty()) refuseFile(request.root, "there is no desc.json in or under this folder");
  std::erase_if(names, [&](const std::string& name) { return !request.passesFilters(name); });
  if (names.empty())
    refuseFile(request.root, "no case's name matches " + quoteList(request.filters));
  if (request.shard >= std::ssize(names)) {
    refuseFile(request.root,
               fmt::format("shard {}/{} is empty, as the suite has {}", request.shard + 1,
                           request.shards, counted(std::ssize(names), "case")));
  }
  const std::string device = fingerprintOfDevice(request);
  std::vector<PendingCase> cases;
  for (size_t k = request.shard; k < names.size(); k += request.shards)
    cases.push_back({names[k], hashOfText(device + names[k])});
  return cases;
}

/// A mistake in these would otherwise fail each case by itself.
void checkRequest(const SuiteRequest& request) {
  checkDumpOptions(request.dump_options);
  if (!request.dump_options.map.empty()) readFile(request.dump_options.map);
  for (const std::string& limit : request.limits) parseTolerance(limit);
  std::error_code error;
  if (!request.dumps.empty() && !std::filesystem::is_directory(request.dumps, error)) {
    refuseFile(request.dumps, "the dumps must lie in a folder");
  }
  if (!request.backend.empty() && request.delegate.empty()) {
    const std::vector<std::string> words = splitCommand(request.backend);
    for (const std::string& word : words) noteRead(word);
    const std::string& program = words.front();
    if (findProgram(program).empty())
      throw CannotRun(fmt::format("cannot start {}: there is no such program", quote(program)));
  }
  // A model refuses options that mean nothing.
  const Model unused(Graph(), request.model);
}

std::string deviceOf(const SuiteRequest& request) {
  if (!request.backend.empty()) return request.backend;
  return request.dumps.empty() ? ModelBackend().name() : request.dumps.native();
}

class SuiteRun {
 public:
  SuiteRun(const SuiteRequest& request, const SuiteListener& listener)
      : request_(request),
        listener_(listener),
        triage_(request),
        names_(findCases(request.root)),
        chosen_(chooseCases(request, names_)) {
    prepareReproducers(request, names_);
    for (size_t k = 0; k < chosen_.size(); ++k) {
      open_.emplace(chosen_[k].id, k);
      results_.push_back({.outcome = CaseOutcome::Errored,
                          .cause = kNotRun,
                          .message = "no result came back from the cluster",
                          .name = chosen_[k].name});
    }
    openJournal();
  }

  SuiteResults run() {
    dispatch(resume(), [this](CaseResult result) { record(std::move(result)); });
    settleUnprovenResults();
    if (std::ranges::all_of(results_, wasNotTried)) {
      discardOwnJournal();
      throw CannotRun("no case could be run: " + results_.front().message);
    }
    removeStaleReproducers(request_, names_, results_);
    SuiteResults results{.root = request_.root,
                         .device = deviceOf(request_),
                         .is_strict = request_.is_strict,
                         .is_partial = chosen_.size() < names_.size(),
                         .waivers = triage_.useOfWaivers(results_),
                         .has_baseline = !request_.baselines.empty(),
                         .missing = triage_.missingFrom(names_)};
    for (const CaseResult& result : results_) results.cases.push_back(triage_.apply(result));
    return results;
  }

  /// It is kept while the machine, and not the device, has left a case without a result.
  void finish() {
    if (std::ranges::count(results_, kNotRun, &CaseResult::cause) == 0) discardOwnJournal();
  }

 private:
  static bool wasNotTried(const CaseResult& result) {
    return result.cause == kNotRun || result.cause == kNoGenerator || result.cause == kOffTarget;
  }

  void dispatch(std::span<const PendingCase> cases, const ResultSink& sink) const {
    if (request_.delegate.empty()) {
      serveCases(request_, cases, sink);
    } else if (!cases.empty()) {
      runInDelegate(request_.delegate, cases, sink);
    }
  }

  static void turnIntoPass(CaseResult& result) {
    result.outcome = CaseOutcome::Passed;
    result.cause = result.message = "";
  }

  /// If no VALID case has passed, as in a shard of rejections, a backend is given one of our own.
  void settleUnprovenResults() {
    if (std::ranges::count(results_, kUnprovenDevice, &CaseResult::cause) == 0) return;
    CaseResult probe{CaseOutcome::Skipped};
    if (!is_device_proven_ && !request_.backend.empty()) {
      const PendingCase test{std::string(kProbeCase), "probe"};
      dispatch({&test, 1}, [&](CaseResult result) { probe = std::move(result); });
    }
    is_device_proven_ = is_device_proven_ || triage_.apply(probe).provesDevice();
    for (CaseResult& result : results_) {
      if (result.cause != kUnprovenDevice) continue;
      if (is_device_proven_) {
        turnIntoPass(result);
        if (journal_) journal_->add(result);
      } else if (!probe.message.empty()) {
        result.message += ", nor an ADD of int32: " + probe.message;
        result.details = probe.details;
      }
    }
  }

  void note(const std::string& sentence) const {
    if (listener_.on_note) listener_.on_note(sentence);
  }

  void openJournal() {
    if (!request_.journal.empty()) {
      journal_.emplace(request_.journal, request_.restart);
      return;
    }
    try {
      journal_.emplace(defaultJournalOf(request_), request_.restart);
    } catch (const CannotRun& error) {
      note(fmt::format("without --journal this run cannot be resumed: {}", error.what()));
    }
  }

  void discardOwnJournal() {
    std::error_code ignored;
    if (journal_ && request_.journal.empty()) std::filesystem::remove(journal_->path(), ignored);
  }

  /// A case that ran out of time is tried again if it now has more. So is a failed one whose
  /// reproducer is wanted and is not there.
  bool stillHolds(const CaseResult& result, const std::string& name) const {
    const bool has_more_time = request_.timeout == 0 || request_.timeout > result.seconds;
    if (result.cause == nameOf(BackendFailure::Kind::Timeout) && has_more_time) return false;
    if (lacksReproducers(request_, name, result)) return false;
    return !wasNotTried(result) && result.fingerprint == hashOfFiles(filesOfCase(request_, name));
  }

  /// Takes what the journal has, and returns the other cases.
  std::vector<PendingCase> resume() {
    // What a backend depends on cannot be known: it may start other programs, or drive a board.
    const bool may_resume = request_.backend.empty() || request_.resume;
    std::vector<PendingCase> pending;
    for (const PendingCase& test : chosen_) {
      const CaseResult* earlier = journal_ ? journal_->find(test.id) : nullptr;
      if (earlier != nullptr && may_resume && stillHolds(*earlier, test.name)) {
        place(*earlier);
        continue;
      }
      pending.push_back(test);
      if (earlier != nullptr && !may_resume && !wasNotTried(*earlier)) superseded_.push_back(test);
    }
    const std::string journal = journal_ ? printable(journal_->path().native()) : "";
    if (pending.size() < chosen_.size()) {
      note(fmt::format("{} of {} are taken from {}; --restart runs them again",
                       chosen_.size() - pending.size(), counted(std::ssize(chosen_), "result"),
                       journal));
    } else if (!superseded_.empty()) {
      note(fmt::format("{} holds {} of this backend; only --resume takes them over", journal,
                       counted(std::ssize(superseded_), "earlier result")));
    } else if (request_.resume && journal_) {
      note(journal + " holds no result for these cases, flags and files, so all cases are run");
    }
    return pending;
  }

  /// Null if no case is waiting for that result.
  const CaseResult* place(CaseResult result) {
    const auto waiting = open_.extract(result.id);
    if (waiting.empty()) return nullptr;
    result.name = chosen_[waiting.mapped()].name;
    if (result.cause == kUnprovenDevice && is_device_proven_) turnIntoPass(result);
    is_device_proven_ = is_device_proven_ || triage_.apply(result).provesDevice();
    return &(results_[waiting.mapped()] = std::move(result));
  }

  void record(CaseResult result) {
    const CaseResult* placed = place(std::move(result));
    if (placed == nullptr) return;
    if (journal_ && placed->cause != kNotRun) {
      // If this run is killed and resumed, the results of an older one must not fill its gaps.
      for (const PendingCase& test : std::exchange(superseded_, {})) {
        journal_->add(
            {.outcome = CaseOutcome::Errored, .cause = kNotRun, .name = test.name, .id = test.id});
      }
      journal_->add(*placed);
    }
    const int64_t total = std::ssize(chosen_);
    if (listener_.on_result)
      listener_.on_result(triage_.apply(*placed), total - std::ssize(open_), total);
  }

  const SuiteRequest& request_;
  const SuiteListener& listener_;
  Triage triage_;
  /// Of all cases in the folder.
  std::vector<std::string> names_;
  std::vector<PendingCase> chosen_;
  /// As the journal has them: without waivers, which may differ when the run is resumed.
  std::vector<CaseResult> results_;
  /// By their ids, the positions of the cases that have no result yet.
  std::unordered_map<std::string, size_t> open_;
  std::optional<Journal> journal_;
  /// Results in the journal that could have been resumed, and that this run replaces.
  std::vector<PendingCase> superseded_;
  /// Whether the device has given the right outputs for a VALID case.
  bool is_device_proven_ = false;
};

}  // namespace

int64_t SuiteResults::count(CaseOutcome outcome) const {
  return std::ranges::count(cases, outcome, &CaseResult::outcome);
}

std::vector<std::string> SuiteResults::namesWith(Change change) const {
  if (change == Change::Missing) return missing;
  std::vector<std::string> names;
  for (const CaseResult& result : cases) {
    if (result.change == change) names.push_back(result.name);
  }
  return names;
}

Verdict SuiteResults::verdict() const {
  const bool has_pass =
      count(CaseOutcome::Passed) > 0 || std::ranges::any_of(cases, &CaseResult::provesDevice);
  Verdict worst = has_pass ? Verdict::Match : Verdict::Inconclusive;
  for (const CaseResult& result : cases) {
    if (result.outcome == CaseOutcome::Passed || result.outcome == CaseOutcome::Waived) continue;
    if (result.outcome == CaseOutcome::Skipped && !is_strict) continue;
    const bool is_open = result.outcome == CaseOutcome::Inconclusive;
    worst = worseOf(worst, is_open ? Verdict::Inconclusive : Verdict::Mismatch);
  }
  return worst;
}

void serveCases(const SuiteRequest& request, std::span<const PendingCase> cases,
                const ResultSink& sink) {
  SuiteRequest of_worker = request;
  if (request.model.threads == 0 && request.jobs > 1) of_worker.model.threads = 1;
  // A backend is timed by itself, and our model needs time of its own to judge it.
  const bool has_two_parts = !request.backend.empty() && request.timeout > 0;
  runInWorkers(
      cases, request.jobs, request.timeout + (has_two_parts ? ProgramBackend::kDefaultTimeout : 0),
      [&](const PendingCase& test) { return runCase(of_worker, test.name); }, sink);
}

void runSuite(const SuiteRequest& request, const SuiteListener& listener,
              const std::function<void(const SuiteResults&)>& report) {
  checkRequest(request);
  SuiteRun run(request, listener);
  report(run.run());
  run.finish();
}

}  // namespace assay

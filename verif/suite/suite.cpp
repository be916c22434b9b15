#include "suite/suite.h"

#include <fmt/format.h>

#include <algorithm>

#include "compare/command_words.h"
#include "core/text.h"
#include "corpus/staging.h"
#include "report/wording.h"
#include "runtime/subgraph_traverser.h"
#include "suite/case_run.h"
#include "suite/journal.h"

namespace assay {
namespace {

std::vector<PendingCase> chooseCases(const SuiteRequest& request) {
  std::vector<std::string> names = findCases(request.root);
  if (names.empty()) refuseFile(request.root, "there is no desc.json in or under this folder");
  std::erase_if(names, [&](const std::string& name) {
    const auto fits = [&](const std::string& pattern) { return matchesPattern(pattern, name); };
    return !request.filters.empty() && std::ranges::none_of(request.filters, fits);
  });
  if (names.empty())
    refuseFile(request.root, "no case's name matches " + quoteList(request.filters));
  std::vector<PendingCase> cases;
  for (size_t k = request.shard; k < names.size(); k += request.shards) cases.push_back({names[k]});
  stampCases(request, cases);
  return cases;
}

/// A mistake in these would otherwise fail each case by itself.
void checkRequest(const SuiteRequest& request) {
  checkDumpOptions(request.dump_options);
  if (!request.dump_options.map.empty()) mapFile(request.dump_options.map);
  for (const std::string& limit : request.limits) parseTolerance(limit);
  std::error_code error;
  if (!request.dumps.empty() && !std::filesystem::is_directory(request.dumps, error)) {
    refuseFile(request.dumps, "the dumps must lie in a folder");
  }
  if (!request.backend.empty() && request.delegate.empty()) {
    const std::string program = splitCommand(request.backend).front();
    if (findProgram(program).empty())
      throw CannotRun(fmt::format("cannot start {}: there is no such program", quote(program)));
  }
  const Graph none;
  SubgraphTraverser(none, request.model).validateGraph();
}

std::string deviceOf(const SuiteRequest& request) {
  if (!request.backend.empty()) return request.backend;
  return request.dumps.empty() ? ModelBackend().name() : request.dumps.native();
}

class SuiteRun {
 public:
  SuiteRun(const SuiteRequest& request, const SuiteListener& listener)
      : request_(request), listener_(listener), chosen_(chooseCases(request)) {
    for (size_t k = 0; k < chosen_.size(); ++k) {
      open_.emplace(chosen_[k].stamp, k);
      results_.push_back({.outcome = Outcome::Errored,
                          .cause = kNotRun,
                          .message = "no result came back from the cluster",
                          .name = chosen_[k].name});
    }
    openJournal();
  }

  SuiteResults run() {
    const std::vector<PendingCase> pending = resume();
    const ResultSink sink = [this](CaseResult result) { record(std::move(result)); };
    if (request_.delegate.empty()) {
      serveCases(request_, pending, sink);
    } else if (!pending.empty()) {
      runInDelegate(request_.delegate, pending, sink);
    }
    if (!results_.empty() && std::ranges::all_of(results_, wasNotTried)) {
      discardOwnJournal();
      throw CannotRun("no case could be run: " + results_.front().message);
    }
    return {request_.root, deviceOf(request_), results_, request_.is_strict};
  }

  /// It is kept while the machine, and not the device, has left a case without a result.
  void finish() {
    if (std::ranges::count(results_, kNotRun, &CaseResult::cause) == 0) discardOwnJournal();
  }

 private:
  static bool wasNotTried(const CaseResult& result) {
    return result.cause == kNotRun || result.cause == kNoGenerator || result.cause == kOffTarget;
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
    } catch (const CannotRun& trouble) {
      note(fmt::format("without --journal this run cannot be resumed: {}", trouble.what()));
    }
  }

  void discardOwnJournal() {
    std::error_code ignored;
    if (journal_ && request_.journal.empty()) std::filesystem::remove(journal_->path(), ignored);
  }

  /// A case that ran out of time is tried again if it now has more.
  bool stillHolds(const CaseResult& result) const {
    const bool timed_out =
        result.cause == kModelTimeout || result.cause == nameOf(BackendFailure::Kind::Timeout);
    return !timed_out || (request_.timeout > 0 && request_.timeout <= result.seconds);
  }

  /// Takes what the journal has, and returns the other cases.
  std::vector<PendingCase> resume() {
    std::vector<PendingCase> pending;
    for (const PendingCase& test : chosen_) {
      const CaseResult* earlier = journal_ ? journal_->find(test.stamp) : nullptr;
      if (earlier != nullptr && stillHolds(*earlier)) {
        place(*earlier);
      } else {
        pending.push_back(test);
      }
    }
    if (pending.size() < chosen_.size()) {
      note(fmt::format("{} of {} are taken from {}; --restart runs them again",
                       chosen_.size() - pending.size(), counted(std::ssize(chosen_), "result"),
                       printable(journal_->path().native())));
    }
    return pending;
  }

  /// Null if no case is waiting for that result.
  const CaseResult* place(CaseResult result) {
    const auto waiting = open_.extract(result.stamp);
    if (waiting.empty()) return nullptr;
    result.name = chosen_[waiting.mapped()].name;
    return &(results_[waiting.mapped()] = std::move(result));
  }

  void record(CaseResult result) {
    const CaseResult* placed = place(std::move(result));
    if (placed == nullptr) return;
    if (journal_ && placed->cause != kNotRun) journal_->add(*placed);
    const int64_t total = std::ssize(chosen_);
    if (listener_.on_result) listener_.on_result(*placed, total - std::ssize(open_), total);
  }

  const SuiteRequest& request_;
  const SuiteListener& listener_;
  std::vector<PendingCase> chosen_;
  std::vector<CaseResult> results_;
  /// By their stamps, the positions of the cases that have no result yet.
  std::unordered_map<std::string, size_t> open_;
  std::optional<Journal> journal_;
};

}  // namespace

int64_t SuiteResults::count(Outcome outcome) const {
  return std::ranges::count(cases, outcome, &CaseResult::outcome);
}

bool SuiteResults::isPass() const {
  return count(Outcome::Passed) + (is_strict ? 0 : count(Outcome::Skipped)) == std::ssize(cases);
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

#include "suite/workers.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>

#include <chrono>
#include <csignal>
#include <cstring>
#include <list>
#include <sstream>

#include "core/text.h"
#include "io/command_files.h"
#include "system/child_process.h"

namespace assay {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kTickMilliseconds = 50;

/// A fork that is sent positions in `cases`, and answers each with the line of a result.
class Worker {
 public:
  Worker(std::span<const PendingCase> cases,
         const std::function<CaseResult(const PendingCase&)>& run)
      : cases_(cases),
        process_(
            [&](Connection parent) {
              // Its files are temporary, and a list of them all would only grow.
              const CommandFiles::Scope no_command(nullptr);
              for (std::vector<std::string> lines; parent.readLines(lines); lines.clear()) {
                if (!lines.empty()) parent.send(formatResultLine(run(cases[std::stoul(lines[0])])));
              }
            },
            folder_) {}

  int socket() { return process_.connection().socket(); }
  /// Whether it can take another case.
  bool isSound() const { return is_sound_; }

  void start(size_t position) {
    current_ = &cases_[position];
    start_ = Clock::now();
    process_.connection().send(fmt::format("{}\n", position));
  }

  /// The result of its case, if that is over.
  std::optional<CaseResult> collect(bool is_readable, double timeout) {
    std::vector<std::string> lines;
    const std::chrono::duration<double> spent = Clock::now() - start_;
    std::optional<CaseResult> result;
    if (is_readable && !process_.connection().readLines(lines)) {
      result = {CaseOutcome::Errored, "model-crash", "the worker " + describe(process_.wait())};
    } else if (!is_readable && timeout > 0 && spent.count() > timeout) {
      result = {CaseOutcome::Errored, kModelTimeout,
                fmt::format("the model did not finish in {} s", timeout)};
    }
    is_sound_ = !result;
    if (!lines.empty()) result = parseResultLine(lines.front());
    if (!result) return result;
    result->name = current_->name;
    result->id = current_->id;
    result->seconds = spent.count();
    return result;
  }

 private:
  std::span<const PendingCase> cases_;
  ScratchFolder folder_;
  ChildProcess process_;
  const PendingCase* current_ = nullptr;
  Clock::time_point start_;
  bool is_sound_ = true;
};

}  // namespace

void runInWorkers(std::span<const PendingCase> cases, int jobs, double timeout,
                  const std::function<CaseResult(const PendingCase&)>& run,
                  const ResultSink& sink) {
  std::list<Worker> busy;
  for (size_t next = 0; next < cases.size() || !busy.empty();) {
    while (next < cases.size() && std::ssize(busy) < jobs)
      busy.emplace_back(cases, run).start(next++);
    std::vector<pollfd> awaited;
    for (Worker& worker : busy) awaited.push_back({worker.socket(), POLLIN, 0});
    if (poll(awaited.data(), awaited.size(), kTickMilliseconds) < 0) {
      if (errno == EINTR) continue;
      throw CannotRun(fmt::format("cannot wait for the workers: {}", std::strerror(errno)));
    }

    auto next_worker = busy.begin();
    for (const pollfd& answer : awaited) {
      const auto worker = next_worker++;
      std::optional<CaseResult> result = worker->collect(answer.revents != 0, timeout);
      if (!result) continue;
      // The result is recorded first: a worker that has gone on has left nothing to be repeated.
      sink(std::move(*result));
      if (worker->isSound() && next < cases.size()) {
        worker->start(next++);
      } else {
        busy.erase(worker);
      }
    }
  }
}

void runInDelegate(const std::vector<std::string>& words, std::span<const PendingCase> cases,
                   const ResultSink& sink) {
  const ScratchFolder folder;
  ChildProcess delegate(words, ChildProcess::Streams::Connected, folder);
  Connection& connection = delegate.connection();
  for (const PendingCase& test : cases) connection.send(test.id + ' ' + test.name + '\0');
  connection.finishSending();
  for (std::vector<std::string> lines; connection.readLines(lines); lines.clear()) {
    for (const std::string& line : lines) {
      if (std::optional<CaseResult> result = parseResultLine(line)) sink(std::move(*result));
    }
  }
  if (const ProcessEnd end = delegate.wait(); end.code != 0) {
    throw CannotRun(fmt::format("{}, which hands the cases to the cluster, {}",
                                quote(words.front()), describe(end)));
  }
}

void endWithParent() { prctl(PR_SET_PDEATHSIG, SIGTERM); }

std::vector<PendingCase> parseCaseList(const std::string& text) {
  std::vector<PendingCase> cases;
  std::istringstream list(text);
  for (PendingCase test; std::getline(list, test.id, ' ') && std::getline(list, test.name, '\0');)
    cases.push_back(test);
  return cases;
}

}  // namespace assay

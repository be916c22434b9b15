#include "suite/journal.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstring>
#include <sstream>

#include "core/text.h"
#include "io/command_files.h"
#include "suite/fingerprint.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuseJournal(const Path& path) {
  refuseFile(path, fmt::format("cannot write the journal: {}", std::strerror(errno)));
}

}  // namespace

Path defaultJournalOf(const SuiteRequest& request) {
  const auto folder_in = [](const char* variable) {
    const char* value = std::getenv(variable);
    return Path(value == nullptr ? "" : value);
  };
  const Path cache = folder_in("XDG_CACHE_HOME");
  const Path home = folder_in("HOME");
  if (cache.empty() && home.empty()) throw CannotRun("HOME is not set");
  const std::string run =
      fmt::format("{}\n{}\n{}\n{}\n{} {}/{}", fs::absolute(request.root).native(), request.backend,
                  request.dumps.native(), join(request.judging_arguments), join(request.filters),
                  request.shard, request.shards);
  return (cache.empty() ? home / ".cache" : cache) /
         fmt::format("tosa-assay/suite-{:.16}.jsonl", hashOfText(run));
}

std::vector<CaseResult> parseJournal(std::string_view text) {
  std::vector<CaseResult> results;
  std::istringstream lines{std::string(text)};
  for (std::string line; std::getline(lines, line);) {
    if (std::optional<CaseResult> result = parseResultLine(line))
      results.push_back(std::move(*result));
  }
  return results;
}

Journal::Journal(const Path& path, bool restart) : path_(path), file_(nullptr, std::fclose) {
  claimGrowingFile(path);
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  // It is read first, as closing any descriptor of a file gives up the lock on it.
  const std::string text(fs::exists(path, error) ? readFile(path).text() : "");
  // A kill may have cut even the first line short.
  const bool is_blank = kResultLineStart.starts_with(text);
  if (!is_blank && !text.starts_with(kResultLineStart)) {
    refuseFile(path, "this file is no journal of a suite, and is left as it is");
  }
  file_.reset(std::fopen(path.c_str(), "ae"));
  if (!file_) refuseJournal(path);
  std::setbuf(file_.get(), nullptr);
  // Some network file systems have no locks, which is no reason to stop.
  if (lockf(fileno(file_.get()), F_TLOCK, 0) != 0 && (errno == EACCES || errno == EAGAIN)) {
    refuseFile(path, "another run is writing to this journal");
  }
  if (restart || is_blank) {
    if (ftruncate(fileno(file_.get()), 0) != 0) refuseJournal(path);
    return;
  }

  for (const CaseResult& result : parseJournal(text)) earlier_[result.id] = result;
  if (text.back() != '\n') append("\n");
}

const CaseResult* Journal::find(const std::string& id) const {
  const auto found = earlier_.find(id);
  return found == earlier_.end() ? nullptr : &found->second;
}

void Journal::add(const CaseResult& result) { append(formatResultLine(result)); }

void Journal::append(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), file_.get()) != text.size()) refuseJournal(path_);
}

}  // namespace assay

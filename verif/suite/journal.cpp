#include "suite/journal.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <sstream>

#include "compare/command_words.h"
#include "core/text.h"
#include "corpus/case_folder.h"
#include "corpus/staging.h"
#include "suite/case_run.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

size_t hashOf(const std::string& text) { return std::hash<std::string>()(text); }

/// Of a regular file's name, size and time; 0 for anything else. Those of several files are added
/// up, as folders list them in any order.
size_t markOf(const Path& path) {
  struct stat file {};
  if (stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) return 0;
  return hashOf(fmt::format("{} {} {}.{}", path.filename().native(), file.st_size,
                            file.st_mtim.tv_sec, file.st_mtim.tv_nsec));
}

size_t markOfTree(const Path& path) {
  size_t mark = markOf(path);
  std::error_code error;
  for (fs::recursive_directory_iterator entry(path, error), end; entry != end;
       entry.increment(error)) {
    mark += markOf(entry->path());
  }
  return mark;
}

/// The graph and the inputs may lie elsewhere, as when cases share them.
size_t markOfListedFiles(const Path& folder) try {
  const TestDescriptor descriptor = readDescriptor(folder / "desc.json");
  size_t mark = markOf(descriptor.graphPath());
  for (const TensorFiles* listed : {&descriptor.inputs, &descriptor.variables}) {
    for (const std::string& file : listed->files) mark += markOf(descriptor.folder / file);
  }
  return mark;
} catch (const CannotRun&) {
  // Running the case will say what is wrong with it.
  return 0;
}

/// A log that a backend leaves in the folder is no change to the case.
size_t markOfCase(const Path& folder) {
  size_t mark =
      markOf(folder / "flags") + markOfTree(folder / "expected") + markOfListedFiles(folder);
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    const Path kind = entry->path().extension();
    if (kind == ".json" || kind == ".tosa" || kind == ".npy") mark += markOf(entry->path());
  }
  return mark;
}

/// The programs and scripts among its words. Another file that it names may be its log.
size_t markOfBackend(const std::string& command) {
  if (command.empty()) return 0;
  const std::vector<std::string> words = splitCommand(command);
  size_t mark = markOf(findProgram(words.front()));
  for (const Path word : words) {
    const bool is_script = word.extension() == ".py" || word.extension() == ".sh";
    if (is_script || access(word.c_str(), X_OK) == 0) mark += markOf(word);
  }
  return mark;
}

/// All that a case's result depends on, but for the content of files.
std::string settingsOf(const SuiteRequest& request) {
  const auto full = [](const Path& path) {
    std::error_code error;
    return path.empty() ? "" : fs::weakly_canonical(fs::absolute(path), error).native();
  };
  const Options& model = request.model;
  const DumpOptions& dump = request.dump_options;
  const auto lines = [](const auto&... values) { return (fmt::format("{}\n", values) + ...); };
  return lines(full(request.root), request.backend, full(request.dumps), join(request.limits),
               request.find_causes, request.is_strict, request.generator_library.empty()) +
         lines(static_cast<int>(model.level), static_cast<int>(model.kernels), join(model.profiles),
               join(model.extensions), model.tosa_version, model.custom_op_library,
               model.max_memory, model.max_loop_iterations) +
         lines(dump.format, dump.layout, dump.word_bits, dump.lane_order, dump.byte_order,
               dump.stored_as, dump.packed, dump.partial, full(dump.map));
}

[[noreturn]] void refuseJournal(const Path& path) {
  refuseFile(path, fmt::format("cannot write the journal: {}", std::strerror(errno)));
}

}  // namespace

void stampCases(const SuiteRequest& request, std::vector<PendingCase>& cases) {
  const size_t common = hashOf(settingsOf(request)) + markOf("/proc/self/exe") +
                        markOfBackend(request.backend) + markOf(request.dump_options.map) +
                        markOf(request.model.custom_op_library);
  for (PendingCase& test : cases) {
    size_t mark = common + markOfCase(request.root / test.name);
    if (!request.dumps.empty()) mark += markOfTree(dumpOf(request.dumps, test.name));
    test.stamp = fmt::format("{:016x}{:016x}", hashOf(test.name), mark);
  }
}

Path defaultJournalOf(const SuiteRequest& request) {
  const std::vector<Path> cache = foldersIn("XDG_CACHE_HOME");
  const std::vector<Path> home = foldersIn("HOME");
  if (cache.empty() && home.empty()) throw CannotRun("HOME is not set");
  const size_t name = hashOf(fmt::format("{}{} {}/{}", settingsOf(request), join(request.filters),
                                         request.shard, request.shards));
  return (cache.empty() ? home.front() / ".cache" : cache.front()) /
         fmt::format("tosa-assay/suite-{:016x}.jsonl", name);
}

Journal::Journal(const Path& path, bool restart) : path_(path), file_(nullptr, std::fclose) {
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  // It is read first, as closing any descriptor of a file gives up the lock on it.
  const std::string text(fs::exists(path, error) ? mapFile(path).text() : "");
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

  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (const std::optional<CaseResult> result = parseResultLine(line))
      earlier_[result->stamp] = *result;
  }
  if (text.back() != '\n') append("\n");
}

const CaseResult* Journal::find(const std::string& stamp) const {
  const auto found = earlier_.find(stamp);
  return found == earlier_.end() ? nullptr : &found->second;
}

void Journal::add(const CaseResult& result) { append(formatResultLine(result)); }

void Journal::append(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), file_.get()) != text.size()) refuseJournal(path_);
}

}  // namespace assay

// What OutputFiles and CommandFiles protect. file_test.cpp has the plain reading and writing.
#include <fcntl.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "io/command_files.h"
#include "io/leased_file.h"
#include "tests/support/test_support.h"

namespace assay {
namespace {

using namespace test;
namespace fs = std::filesystem;
using Names = std::set<std::string>;
using Leftover = OutputFiles::Leftover;

struct Folder : TemporaryFolder {
  /// Writes as another program would.
  Path put(const Path& name, const std::string& text) const {
    fs::create_directories((path() / name).parent_path());
    std::ofstream(path() / name) << text;
    return path() / name;
  }
  std::string text(const Path& name) const {
    const CommandFiles::Scope unrecorded(nullptr);
    return std::string(readFile(path() / name).text());
  }
  Names names() const {
    Names found;
    for (const Path& entry : fs::recursive_directory_iterator(path()))
      found.insert(entry.lexically_relative(path()));
    return found;
  }
  std::string refusal(const Path& name) const {
    return refusalOf([&] { writeFile(path() / name, "new"); });
  }
  void replace(const Path& folder, const Names& written, OutputFiles::LeftoverRule rule = {},
               const std::string& writer = "dump") const {
    OutputFiles files(writer);
    files.replaceFolder(path() / folder, std::move(rule));
    for (const std::string& name : written) files.add(path() / folder / name, {bytesOf(name)});
    files.commit();
  }
};

/// Runs `action` in a child process, and returns its wait status.
int statusOfChild(const std::function<void()>& action) {
  const pid_t child = fork();
  if (child == 0) {
    const bool is_refused = refusalOf(action) != "no refusal";
    _exit(is_refused ? kExitCannotRun : 0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return status;
}

void handleSignalsAsMainDoes() {
  // A shell starts a background job with SIGINT ignored.
  std::signal(SIGINT, SIG_DFL);
  handleInterrupts();
}

}  // namespace

TEST_CASE("outputs: a file that was read is not replaced, by whatever path") {
  const Folder folder;
  folder.put("in/map", "old");
  fs::create_symlink("in/map", folder / "link");
  fs::create_directory_symlink("in", folder / "door");
  fs::create_hard_link(folder / "in/map", folder / "twin");
  CommandFiles command;
  const CommandFiles::Scope scope(&command);
  readFile(folder / "in/map");
  for (const char* name : {"in/map", "link", "door/map", "twin", "absent/../in/map"}) {
    CAPTURE(name);
    CHECK(contains(folder.refusal(name), "a file that is read"));
  }
  CHECK_NOTHROW(writeFile(folder / "in/map", "old"));
  CHECK(folder.text("in/map") == "old");
}

TEST_CASE("outputs: no file of a test is replaced, though nobody has read it") {
  const Folder folder;
  CommandFiles command;
  const CommandFiles::Scope scope(&command);
  folder.put("t/desc.json", R"({"tosa_file": "g", "ifm_file": ["in/x"], "variable_file": ["v"]})");
  for (const char* name : {"t/g", "t/in/x", "t/v", "t/flags", "t/expected/precise/y"}) {
    CAPTURE(name);
    folder.put(name, "old");
    CHECK(contains(folder.refusal(name), "a file of the test"));
  }
  CHECK(contains(folder.refusal("t/desc.json"), "a file of the test"));
  folder.put("t/notes", "old");
  CHECK(folder.refusal("t/notes") == "no refusal");

  folder.put("graph.json", R"({"version": {}, "regions": []})");
  folder.put("case.json", R"({"tosa_file": "graph.json"})");
  folder.put("x.npy", "\x93NUMPY");
  CHECK(contains(folder.refusal("graph.json"), "a graph"));
  CHECK(contains(folder.refusal("case.json"), "descriptor"));
  CHECK(contains(folder.refusal("x.npy"), "a .npy file"));
  const Path program = folder.put("model.mlir", "func.func @main() {}");
  CHECK(contains(refusalOf([&] { command.expectReport(program); }), "a graph"));
}

TEST_CASE("outputs: two results of a command cannot share a file") {
  const Folder folder;
  fs::create_symlink("a", folder / "link");
  CommandFiles command;
  const CommandFiles::Scope scope(&command);
  OutputFiles files;
  files.add(folder / "a", {bytesOf("one")});
  CHECK(
      contains(refusalOf([&] { files.add(folder / "link", {bytesOf("two")}); }), "two different"));
  files.commit();
  CHECK(contains(folder.refusal("a"), "two different"));
  CHECK(folder.text("a") == "one");

  command.expectReport(folder / "r");
  CHECK(contains(refusalOf([&] { command.expectReport(folder / "./r"); }), "two reports"));
  CHECK(contains(refusalOf([&] { openLog(folder / "r"); }), "a report would go here"));
}

TEST_CASE("outputs: modes, links that lead nowhere yet, and write protection are kept") {
  const Folder folder;
  const auto mode = fs::perms::owner_all | fs::perms::group_read;
  fs::permissions(folder.put("private", "old"), mode);
  writeFile(folder / "private", "new");
  CHECK(fs::status(folder / "private").permissions() == mode);

  fs::create_symlink("far/result", folder / "link");
  writeFile(folder / "link", "new");
  CHECK(fs::is_symlink(folder / "link"));
  CHECK(folder.text("far/result") == "new");

  fs::permissions(folder.path(), fs::perms::all);
  fs::permissions(folder.put("golden", "old"), fs::perms::owner_read | fs::perms::others_read);
  const int status = statusOfChild([&] {
    // Nothing is protected from the superuser.
    constexpr uid_t kNobody = 65534;
    if (geteuid() == 0 && setuid(kNobody) != 0) _exit(1);
    writeFile(folder / "golden", "new");
  });
  CHECK(WEXITSTATUS(status) == kExitCannotRun);
  CHECK(folder.text("golden") == "old");
}

TEST_CASE("outputs: a folder that is written again loses what we left, and nothing else") {
  const Folder folder;
  if (setxattr(folder.path().c_str(), "user.probe", "", 0, 0) != 0) {
    MESSAGE("this file system has no extended attributes");
    return;
  }
  folder.replace("d", {"a", "b", "edited", "moved", "loop/c"});
  folder.replace("d/inner", {"x"});
  folder.replace("d", {"other"}, {}, "reproducer");
  folder.put("d/notes", "mine");
  fs::last_write_time(folder / "d/edited",
                      fs::file_time_type::clock::now() + std::chrono::hours(1));
  fs::rename(folder / "d/moved", folder / "d/golden");
  folder.replace("d", {"a"});
  CHECK(folder.names() ==
        Names{"d", "d/a", "d/edited", "d/golden", "d/inner", "d/inner/x", "d/notes", "d/other"});
}

TEST_CASE("outputs: a rule decides on leftovers of unknown origin, and a refusal changes nothing") {
  const Folder folder;
  for (const char* name : {"d/a", "d/old", "d/mine"}) folder.put(name, "old");
  const auto only_old = [](Leftover fate) {
    return [fate](const Path& path) { return path == "old" ? fate : Leftover::Keep; };
  };
  CHECK(contains(refusalOf([&] {
                   folder.replace("d", {"a", "e/f"}, only_old(Leftover::Refuse));
                 }),
                 "d/old: "));
  CHECK(folder.names() == Names{"d", "d/a", "d/mine", "d/old"});
  CHECK(folder.text("d/a") == "old");
  folder.replace("d", {"a"}, only_old(Leftover::Remove));
  CHECK(folder.names() == Names{"d", "d/a", "d/mine"});
}

TEST_CASE("outputs: an earlier report goes at once and keeps its mode, and other text stays") {
  const Folder folder;
  const auto mode = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(folder.put("r.json", R"({"verdict": "match"})"), mode);
  folder.put("waivers.json", R"({"waivers": []})");
  CommandFiles command;
  const CommandFiles::Scope scope(&command);
  command.expectReport(folder / "r.json");
  command.expectReport(folder / "waivers.json");
  CHECK(folder.names() == Names{"waivers.json"});
  writeFile(folder / "r.json", "new");
  CHECK(fs::status(folder / "r.json").permissions() == mode);
}

TEST_CASE("outputs: those that a command has not got to write are named") {
  const Folder folder;
  CommandFiles command;
  const CommandFiles::Scope scope(&command);
  folder.put("dump/x", "old");
  expectOutputs(std::vector{folder.put("y", "old"), folder / "dump", folder / "absent"});
  writeFile(folder / "dump/x", "new");
  CHECK(command.noteOnEarlierOutputs().ends_with(": \"" + (folder / "y").native() + "\"\n"));
  writeFile(folder / "y", "new");
  CHECK(command.noteOnEarlierOutputs().empty());
}

TEST_CASE("outputs: a signal leaves no temporary file, and never half of a commit") {
  for (const int signal : {SIGINT, SIGTERM}) {
    for (const bool commits : {false, true}) {
      const Folder folder;
      const int status = statusOfChild([&] {
        handleSignalsAsMainDoes();
        const TemporaryPath scratch(folder / "scratch");
        folder.put("scratch/deep/file", "");
        OutputFiles files("dump");
        files.replaceFolder(folder / "d");
        for (const char* name : {"d/a", "d/loop/b"}) files.add(folder / name, {bytesOf("new")});
        const InterruptsDeferred deferred;
        std::raise(signal);
        if (commits) files.commit();
      });
      CHECK((WIFSIGNALED(status) && WTERMSIG(status) == signal));
      CHECK(folder.names() == (commits ? Names{"d", "d/a", "d/loop", "d/loop/b"} : Names{}));
    }
  }
}

TEST_CASE("inputs: a leased file keeps its content, however it is rewritten") {
  const Folder folder;
  const std::string content(2 << 20, 'a');
  CommandFiles command;
  const CommandFiles::Scope scope(&command);
  for (const bool is_open_before : {false, true}) {
    const Path path = folder.put("large", content);
    const int status = statusOfChild([&] {
      handleSignalsAsMainDoes();
      allowLeases();
      int writer = is_open_before ? open(path.c_str(), O_WRONLY) : -1;
      const SharedBytes read = readFile(path);
      if (!is_open_before) writer = open(path.c_str(), O_WRONLY);
      const bool is_rewritten = write(writer, "b", 1) == 1 && ftruncate(writer, 1) == 0;
      _exit(is_rewritten && read.text() == content ? 0 : 1);
    });
    CHECK(status == 0);
  }
}

TEST_CASE("inputs: rewriting a file changes nothing, or is refused if the file is mapped") {
  const Folder folder;
  const std::string content(1 << 20, 'a');
  const Path path = folder.put("large", content);
  CommandFiles command;
  const CommandFiles::Scope scope(&command);
  const SharedBytes copy = readFile(path);
  folder.put("large", "b");
  CHECK((copy.text() == content));
  CHECK_NOTHROW(command.requireUnchanged());

  const SharedBytes mapped = mapFile(folder.put("large", content));
  folder.put("large", content + "b");
  CHECK(contains(folder.refusal("report"), "large: the file changed"));

  const int status = statusOfChild([&] {
    handleSignalsAsMainDoes();
    close(STDERR_FILENO);
    const SharedBytes cut_short = mapFile(path);
    fs::resize_file(path, 0);
    _exit(cut_short.text().back() == 'b' ? 0 : 1);
  });
  CHECK((WIFEXITED(status) && WEXITSTATUS(status) == kExitCannotRun));
}

}  // namespace assay

#include "io/file.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "io/descriptor.h"
#include "tests/support/test_support.h"

namespace assay {

using namespace test;
using namespace std::string_literals;
namespace fs = std::filesystem;

TEST_CASE("files: outputs appear together or not at all") {
  const TemporaryFolder folder;
  writeFile(folder / "first", "old");
  fs::create_directory(folder / "second");
  {
    OutputFiles files;
    files.add(folder / "first", {bytesOf("new")});
    CHECK(contains(refusalOf([&] { files.add(folder / "second", {bytesOf("x")}); }),
                   "second: cannot write"));
  }
  CHECK(mapFile(folder / "first").text() == "old");
  CHECK(std::distance(fs::directory_iterator(folder.path()), {}) == 2);
}

TEST_CASE("files: a full disk is trouble, and a link is written through") {
  const TemporaryFolder folder;
  if (fs::is_character_file("/dev/full"))
    CHECK(contains(refusalOf([] { writeFile("/dev/full", "x"); }), "No space"));
  writeFile(folder / "far", "old");
  fs::create_symlink(folder / "far", folder / "link");
  writeFile(folder / "link", "new");
  CHECK(mapFile(folder / "far").text() == "new");
}

TEST_CASE("files: writing to a redirected standard stream keeps what its file already holds") {
  const TemporaryFolder folder;
  writeFile(folder / "log", "earlier ");
  const int usual = dup(STDERR_FILENO);
  const int log = open((folder / "log").c_str(), O_WRONLY | O_APPEND);
  dup2(log, STDERR_FILENO);
  const std::string refusal = refusalOf([] { writeFile("/dev/stderr", "report"); });
  dup2(usual, STDERR_FILENO);
  close(log);
  close(usual);
  CHECK(refusal == "no refusal");
  CHECK(mapFile(folder / "log").text() == "earlier report");
}

TEST_CASE("files: a write that fails halfway leaves nothing, even if the rest is committed") {
  const TemporaryFolder folder;
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tiny{4, usual.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  OutputFiles files;
  setrlimit(RLIMIT_FSIZE, &tiny);
  const std::string refusal = refusalOf([&] { files.add(folder / "long", {bytesOf("too long")}); });
  setrlimit(RLIMIT_FSIZE, &usual);
  files.commit();
  CHECK(contains(refusal, "long: cannot write"));
  CHECK(fs::is_empty(folder.path()));
}

TEST_CASE("files: a pipe or a folder is refused without waiting") {
  const TemporaryFolder folder;
  REQUIRE(mkfifo((folder / "pipe").c_str(), S_IRWXU) == 0);
  CHECK(contains(refusalOf([&] { mapFile(folder / "pipe"); }), "not a file"));
  CHECK(contains(refusalOf([&] { writeFile(folder / "pipe", "x"); }), "cannot write"));
  CHECK(contains(refusalOf([&] { mapFile(folder.path()); }), "a folder"));
}

TEST_CASE("descriptor: byte order marks and line ends do not matter") {
  const std::string text = "{\r\n\"tosa_file\": \"g.tosa\", \"ifm_name\": [\"a\"], \"tag\": 1}";
  std::string utf16 = "\xFF\xFE";
  for (const char c : text) utf16 += {c, '\0'};
  for (const std::string& file : {text, "\xEF\xBB\xBF" + text, utf16}) {
    const TestDescriptor descriptor = parseDescriptor(bytesOf(file));
    CHECK(descriptor.tosa_file == "g.tosa");
    CHECK(descriptor.inputs.names == std::vector{"a"s});
  }
}

TEST_CASE("descriptor: mistakes are named") {
  const auto refusal = [](const std::string& text) {
    return refusalOf([&] { parseDescriptor(bytesOf(text)); });
  };
  CHECK(contains(refusal("{\n\"a\": 1\n\"b\": 2}"), "line 3"));
  CHECK(contains(refusal(R"({"ifm_file": [1]})"), "\"ifm_file\" needs text"));
  CHECK(contains(refusal("[]"), "JSON object"));
  CHECK(contains(refusal(std::string(100000, '[')), "nested"));
}

}  // namespace assay

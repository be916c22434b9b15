// Every command, and every flag that names a result: no file is lost, and nothing stale remains.
#include <set>

#include "cli/commands.h"
#include "graph/builder.h"
#include "io/npy.h"
#include "testcase/test_case.h"
#include "tests/support/captured_output.h"

namespace assay {
namespace {

using namespace test;
namespace fs = std::filesystem;

Graph chainOf(const std::string& first, const std::string& last) {
  BlockBuilder b;
  const auto x = b.input(DType::Int32, {2}, "x");
  const auto sum = b.add(Op::Add, {x, x}, DType::Int32, {2}, {}, first);
  b.output(b.add(Op::Abs, {sum}, DType::Int32, {2}, {}, last));
  return b.graph();
}

/// The working folder for a test. It has the tests "t" and "other", and t's right dump in "d".
class Workplace {
 public:
  Workplace() {
    fs::current_path(folder_.path());
    addTest("t", chainOf("a", "y"));
    addTest("other", chainOf("b", "z"));
    writeFile("shapes.json", R"({"tosa_file": "t/model.tosa", "shapes": {"x": [2]}})");
    writeFile("waivers.json", R"({"waivers": []})");
    REQUIRE(run({"export", "t", "--out", "d"}) == 0);
  }
  ~Workplace() { fs::current_path(usual_); }

  static void addTest(const Path& folder, const Graph& graph) {
    OutputFiles files;
    addTestCase(files, folder, graph, std::vector{ints(DType::Int32, {2}, {3, -4})});
    files.commit();
  }

  static int run(const Arguments& arguments) {
    const CapturedOutput quiet;
    return runGuarded("tosa_assay", [&] { return runAssay(arguments); });
  }

 private:
  Path usual_ = fs::current_path();
  TemporaryFolder folder_;
};

std::string textOf(const Path& path) { return std::string(readFile(path).text()); }

std::set<std::string> namesIn(const Path& folder) {
  std::set<std::string> names;
  for (const Path& entry : fs::recursive_directory_iterator(folder))
    names.insert(entry.lexically_relative(folder));
  return names;
}

Arguments with(Arguments arguments, const Arguments& more) {
  arguments.insert(arguments.end(), more.begin(), more.end());
  return arguments;
}

/// Commands that pass, each ending in a flag that takes the path of a report.
std::vector<Arguments> reportingCommands() {
  std::vector<Arguments> commands{
      {"run", "t", "--report"},
      {"inspect", "t", "--json"},
      {"generate", "--coverage", "t", "--json"},
  };
  for (const char* flag : {"--json", "--junit", "--html", "--overlay"})
    commands.push_back({"diff", "t", "--dump", "d", "--waivers", "waivers.json", flag});
  return commands;
}

}  // namespace

TEST_CASE("no result replaces a file of the command's test, or of another") {
  const Workplace place;
  std::vector<Arguments> commands = reportingCommands();
  commands.insert(commands.end(), {{"run", "t", "--logfile"},
                                   {"suite", "t", "--json"},
                                   {"suite", "t", "--journal"},
                                   {"compare", "t", "--backend", "true", "--json"},
                                   {"infer-shapes", "shapes.json", "-o"},
                                   {"export", "t", "--image", "--format=raw", "--out"}});
  fs::create_directory_symlink("t", "link");
  for (const Arguments& command : commands) {
    for (const char* file : {"t/desc.json", "link/input-0.npy", "other/model.tosa"}) {
      CAPTURE(command.front() + " " + command.back() + " " + file);
      const std::string before = textOf(file);
      CHECK(place.run(with(command, {file})) == kExitCannotRun);
      CHECK(textOf(file) == before);
    }
  }
  for (const char* file : {"waivers.json", "d/a.npy"})
    CHECK(place.run(with(reportingCommands().back(), {file})) == kExitCannotRun);
  CHECK(place.run({"diff", "t", "--dump", "d", "--json", "r", "--html", "./r"}) == kExitCannotRun);
  CHECK(place.run({"export", "t", "--out", ""}) == kExitCannotRun);
  writeFile("backend", "exit 1");
  for (const char* command : {"compare", "suite"}) {
    CHECK(place.run({command, "t", "--backend=sh backend", "--json=backend"}) == kExitCannotRun);
    CHECK(textOf("backend") == "exit 1");
  }
}

TEST_CASE("no earlier report outlasts a run that fails, even on a bad flag") {
  const Workplace place;
  std::vector<Arguments> commands = reportingCommands();
  for (const char* flag : {"--json", "--junit", "--html"}) {
    commands.push_back({"suite", "s", "--jobs=1", "--journal=j", flag});
  }
  REQUIRE(place.run({"generate", "--out", "s", "--operator=ABS", "--count=1"}) == 0);
  for (const Arguments& command : commands) {
    for (const char* mistake : {"--no-such-flag", "--kernels=none", "-Cnonsense"}) {
      CAPTURE(command.front() + " " + command.back() + " " + mistake);
      REQUIRE(place.run(with(command, {"report"})) == 0);
      CHECK(place.run(with(command, {"report", mistake})) == kExitCannotRun);
      CHECK_FALSE(fs::exists("report"));
    }
  }
}

TEST_CASE("nor does one outlast a misspelt command, which still replaces no test") {
  const Workplace place;
  for (Arguments command : reportingCommands()) {
    CAPTURE(command.front() + " " + command.back());
    REQUIRE(place.run(with(command, {"report"})) == 0);
    command.front() += "x";
    CHECK(place.run(with(command, {"report"})) == kExitCannotRun);
    CHECK_FALSE(fs::exists("report"));
    CHECK(place.run(with(command, {"t/model.tosa"})) == kExitCannotRun);
    CHECK(fs::exists("t/model.tosa"));
  }
}

TEST_CASE("earlier outputs are named by a run that fails") {
  const Workplace place;
  REQUIRE(place.run({"run", "t"}) == 0);
  REQUIRE(place.run({"convert", "t", "c.json"}) == 0);
  const auto names = [](const Arguments& arguments, const std::string& output) {
    const CapturedOutput printed;
    return runGuarded("tosa_assay", [&] { return runAssay(arguments); }) != 0 &&
           contains(printed.text(), "not written by this run: \"" + output + "\"");
  };
  CHECK(names({"run", "t", "--no-such-flag"}, "t/output-0.npy"));
  CHECK(names({"run", "t", "--profile=PRO-INT", "--max_memory=1"}, "t/output-0.npy"));
  fs::remove("t/model.tosa");
  CHECK(names({"run", "t"}, "t/output-0.npy"));
  CHECK(names({"export", "t", "--out", "d"}, "d"));
  CHECK(names({"convert", "t", "c.json"}, "c.json"));
}

TEST_CASE("a folder that is written again holds no earlier result, and keeps other files") {
  const Workplace place;
  using Names = std::set<std::string>;
  writeFile("d/notes.txt", "mine");
  CHECK(place.run({"export", "t", "--out", "d", "--outputs", "--format=hex"}) == 0);
  CHECK(namesIn("d") == Names{"notes.txt", "y.hex"});
  CHECK(place.run({"run", "other", "--dump_tensors", "d"}) == 0);
  CHECK(namesIn("d") == Names{"b.npy", "notes.txt", "x.npy", "z.npy"});

  // The device has written this one.
  fs::remove("d/b.npy");
  writeFile("d/b.npy", textOf("d/x.npy"));
  CHECK(place.run({"export", "other", "--out", "d", "--inputs"}) == kExitCannotRun);
  CHECK(place.run({"diff", "other", "--dump", "d", "--reproducer", "r"}) == 1);
  CHECK_FALSE(fs::is_empty("r"));
  CHECK(place.run({"export", "other", "--out", "d"}) == 0);
  CHECK(place.run({"diff", "other", "--dump", "d", "--reproducer", "r"}) == 0);
  CHECK(fs::is_empty("r"));
}

TEST_CASE("generate replaces its own suite whole, also in a copy, and no other test") {
  const Workplace place;
  const auto generate = [&](const std::string& out, const std::string& op) {
    return place.run({"generate", "--out", out, "--operator", op, "--kind=corners", "--count=2"});
  };
  REQUIRE(generate("fresh", "CLZ") == 0);
  REQUIRE(generate("s", "ABS") == 0);
  fs::copy("s", "copy", fs::copy_options::recursive);
  for (const char* suite : {"s", "copy"}) {
    CHECK(generate(suite, "CLZ") == 0);
    CHECK(namesIn(suite) == namesIn("fresh"));
  }

  const Path name = fs::directory_iterator("fresh/clz")->path().filename();
  place.addTest("mine/clz" / name, chainOf("a", "y"));
  const std::set<std::string> before = namesIn("mine");
  CHECK(generate("mine", "CLZ") == kExitCannotRun);
  CHECK(namesIn("mine") == before);
}

TEST_CASE("convert replaces its own result, and no other test") {
  const Workplace place;
  CHECK(place.run({"convert", "t", "c"}) == 0);
  CHECK(place.run({"convert", "other", "c"}) == kExitCannotRun);
  CHECK(place.run({"convert", "t", "other"}) == kExitCannotRun);
  CHECK(place.run({"convert", "t", "other/model.tosa"}) == kExitCannotRun);
  CHECK(place.run({"convert", "t", "c"}) == 0);
}

TEST_CASE("what convert writes can be read back, whatever the names hold") {
  const Workplace place;
  using namespace std::string_literals;
  int number = 0;
  for (const std::string& name : {"a\x1b\"\\\n\x7f"s, "nul\0here"s, "\xc3\xa9, /.."s, "\xff"s}) {
    CAPTURE(number);
    const std::string test = "named" + std::to_string(number++);
    place.addTest(test, chainOf("a", name));
    CHECK(place.run({"run", test}) == 0);
    CHECK(place.run({"convert", test, test + "-new"}) == 0);
    CHECK(place.run({"run", test + "-new"}) == 0);
    const bool is_utf8 = name != "\xff";
    CHECK(place.run({"convert", test, test + ".json"}) == (is_utf8 ? 0 : kExitCannotRun));
    if (is_utf8) CHECK(Model(Path(test + ".json")).outputs().at(0).name == name);
  }
}

TEST_CASE("the graph that is named is the one that runs, or the command is refused") {
  const Workplace place;
  fs::remove("other/desc.json");
  fs::remove("other/input-0.npy");
  CHECK(place.run({"run", "other/model.tosa", "--flatbuffer_dir=t", "--ifm_file=input-0.npy",
                   "--dump_tensors=all"}) == 0);
  CHECK(fs::exists("all/z.npy"));
  CHECK(place.run({"run", "other/model.tosa", "--test_desc=t/desc.json"}) == kExitCannotRun);
  CHECK(place.run({"run", "other/model.tosa", "--tosa_file=../t/model.tosa"}) == kExitCannotRun);
  CHECK(place.run({"run", "t/model.tosa", "--test_desc=t/desc.json"}) == 0);
}

}  // namespace assay

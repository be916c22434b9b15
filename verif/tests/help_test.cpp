// Every command's --help ends with an example that the command accepts.
#include <regex>

#include "cli/commands.h"
#include "cli/model_command.h"
#include "system/shell_words.h"
#include "tests/support/captured_output.h"

namespace assay {
namespace {

using namespace test;

/// What either program prints, given its name and its arguments.
std::string printedBy(const Arguments& words) {
  const CapturedOutput output;
  const Arguments arguments(words.begin() + 1, words.end());
  runGuarded(words[0], [&] {
    return words[0] == "tosa_assay" ? runAssay(arguments) : runModelCommand(words[0], arguments);
  });
  return output.text();
}

std::vector<std::string> allCommands() {
  std::vector<std::string> commands{"tosa_reference_model", "tosa_assay"};
  const std::string usage = printedBy({"tosa_assay", "--help"});
  const std::regex row("\n  ([a-z-]+)  ");
  for (std::sregex_iterator match(usage.begin(), usage.end(), row), end; match != end; ++match)
    commands.push_back("tosa_assay " + match->str(1));
  return commands;
}

}  // namespace

TEST_CASE("the help of every command ends with an example, whose flags the command accepts") {
  const std::vector<std::string> commands = allCommands();
  REQUIRE(commands.size() >= 13);
  for (const std::string& command : commands) {
    CAPTURE(command);
    const std::string help = printedBy(splitCommand(command + " --help"));
    const size_t start = help.rfind("\nExample:\n  " + command + " ");
    REQUIRE(start != std::string::npos);

    // The examples name files in the working folder. In an empty one, each gets as far as that.
    const TemporaryFolder folder;
    const Path usual = std::filesystem::current_path();
    std::filesystem::current_path(folder.path());
    const std::string printed = printedBy(splitCommand(help.substr(help.find(command, start))));
    std::filesystem::current_path(usual);
    CAPTURE(printed);
    CHECK(printed.find("--help") == std::string::npos);
  }
}

}  // namespace assay

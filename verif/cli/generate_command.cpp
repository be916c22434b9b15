#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <map>

#include "cli/commands.h"
#include "cli/model_command.h"
#include "core/text.h"
#include "generate/generate.h"

namespace assay {
namespace {

using Words = std::vector<std::string>;

/// The flags as they were given.
struct Flags {
  generate::Request request;
  Words operators;
  Words types;
  Words kinds;
  std::string out;
  std::string from;
  std::string suite;
  std::string json;
  std::string target;
  Words errata;
};

CLI::Option* addList(CLI::App& app, const std::string& flag, Words& words,
                     const std::string& help) {
  return app.add_option(flag, words, help)->delimiter(',')->allow_extra_args(false)->take_all();
}

void addFlags(CLI::App& app, Flags& flags) {
  constexpr int64_t kMostCases = 10'000'000;
  generate::Request& request = flags.request;
  app.add_option("--out", flags.out, "The folder to write the cases to")->type_name(kOutput);
  CLI::Option* suite =
      app.add_option("--coverage", flags.suite, "Measure this suite, in place of making one")
          ->type_name("DIR");
  app.add_option("--seed", request.seed, "The same seed gives the same files")
      ->capture_default_str()
      ->excludes(suite);
  app.add_option_function<int64_t>(
         "--count", [&request](int64_t count) { request.count = count; },
         "How many cases (default: enough for every row, corner, edge and rule)")
      ->check(CLI::Range(int64_t{1}, kMostCases).description(""))
      ->excludes(suite);
  addList(app, "--operator", flags.operators, "Only these operators, such as CONV2D,RESCALE");
  addList(app, "--type", flags.types, "Only the rows that have one of these types, such as INT8");
  CLI::Option* kinds =
      addList(app, "--kind", flags.kinds,
              "Any of corners, edges, rules and graphs (default: all; with --operator, no graphs)")
          ->excludes(suite);
  app.add_option("--from", flags.from,
                 "Make the cases from the layers of this network: a .tosa file or a desc.json")
      ->type_name("FILE")
      ->excludes(suite, kinds);
  app.add_option("--target", flags.target,
                 "A chip's tiles, buffers and limits, which the cases aim at and keep to")
      ->type_name("FILE");
  app.add_option("--errata", flags.errata,
                 "Report which of these errata the cases catch; may be given several times")
      ->type_name("FILE")
      ->allow_extra_args(false)
      ->take_all();
  app.add_flag("--portable", request.only_portable,
               "Only cases that Arm's runner can express: none is UNPREDICTABLE or needs flags")
      ->excludes(suite);
  app.add_flag("--minimize", request.minimize,
               "Write only the fewest cases with the same coverage");
  app.add_option("--json", flags.json, "Write the full coverage report to this file")
      ->type_name(kReport);
  addModelFlags(app, request.selection.model);
  app.get_option("--tosa_version")->description("The version to write: 1.0 (default) or 1.1");
}

Edition editionNamed(const std::string& version) {
  for (const Edition edition : kEditions) {
    if ((version + ".").starts_with(std::string(nameOf(edition)) + ".")) return edition;
  }
  throw CannotRun(fmt::format("--tosa_version is {}, but can be 1.0 or 1.1", quote(version)));
}

/// Flags for profiles and extensions outrank the file.
void readTarget(const Path& file, generate::Selection& selection) {
  selection.chip = generate::readChip(file);
  Options& model = selection.model;
  if (model.profiles.empty()) model.profiles = selection.chip.profiles;
  if (model.extensions.empty()) model.extensions = selection.chip.extensions;
}

generate::Selection& select(Flags& flags) {
  generate::Selection& selection = flags.request.selection;
  const std::string version = std::exchange(selection.model.tosa_version, {});
  if (!version.empty()) selection.edition = editionNamed(version);
  for (const std::string& name : flags.operators) {
    const std::optional<Op> op = opNamed(name);
    if (!op || findOperator(*op, selection.edition) == nullptr)
      throw CannotRun(fmt::format("--operator: TOSA {} has no operator {}",
                                  nameOf(selection.edition), quote(name)));
    selection.operators.push_back(*op);
  }
  for (const std::string& name : flags.types) {
    const std::optional<DType> type = dtypeNamed(name);
    if (!type)
      throw CannotRun(
          fmt::format("--type: {} is no type, as INT8, FP16 and BF16 are", quote(name)));
    selection.types.push_back(*type);
  }
  // The cases' flags name it, and they are run from elsewhere.
  std::string& library = selection.model.custom_op_library;
  if (!library.empty()) library = std::filesystem::absolute(library);
  return selection;
}

void chooseKinds(Flags& flags) {
  generate::Request& request = flags.request;
  request.corners = request.edges = request.rules = flags.kinds.empty();
  request.graphs = flags.kinds.empty() && flags.operators.empty();
  const std::map<std::string, bool*> kinds{{"corners", &request.corners},
                                           {"edges", &request.edges},
                                           {"rules", &request.rules},
                                           {"graphs", &request.graphs}};
  for (const std::string& word : flags.kinds) {
    const auto kind = kinds.find(toLower(word));
    if (kind == kinds.end())
      throw CannotRun(
          fmt::format("--kind is {}, but can be corners, edges, rules or graphs", quote(word)));
    *kind->second = true;
  }
}

}  // namespace

int generateCommand(const Arguments& arguments) {
  CLI::App app(
      "Writes conformance tests, or measures what a suite covers. Exit code: 0 done, 3 could not "
      "run.",
      "tosa_assay generate");
  Flags flags;
  addFlags(app, flags);
  const char* example = "--out tests --operator RESCALE --seed 1";
  if (!parseArguments(app, arguments, example)) return 0;
  generate::Request& request = flags.request;
  generate::Selection& selection = select(flags);
  if (app.count("--tosa_level") > 0) selection.level = selection.model.level;
  if (app.count("--target") > 0) readTarget(flags.target, selection);
  chooseKinds(flags);
  request.errata.assign(flags.errata.begin(), flags.errata.end());
  request.parse_flags = testSettingsOf;
  request.out = flags.out;
  request.from = flags.from;
  request.measures_all = !flags.json.empty();
  const bool makes_cases = app.count("--coverage") == 0;
  if (flags.out.empty() == (makes_cases || request.minimize))
    throw CannotRun(flags.out.empty() ? "--out is needed: the folder to write the cases to"
                                      : "with --coverage, only --minimize writes cases to --out");
  if (request.only_portable && selection.level == Level::None)
    throw CannotRun("--portable cannot go with level NONE, which every case would need as a flag");

  const generate::CoverageReport report =
      makes_cases ? generateSuite(request) : measureSuite(flags.suite, request);
  if (!flags.json.empty()) writeFile(flags.json, formatCoverageJson(report));
  fmt::print("{}", formatCoverage(report));
  if (!flags.out.empty())
    fmt::print("Wrote {} case{} to {}\n", report.cases, report.cases == 1 ? "" : "s",
               printable(flags.out));
  return 0;
}

}  // namespace assay

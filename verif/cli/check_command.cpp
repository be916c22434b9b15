#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "bounds/compliance_files.h"
#include "cli/commands.h"

namespace assay {
namespace {

// The exit codes of tosa_verify, which gives its help with the second too.
constexpr int kCompliant = 0;
constexpr int kNotChecked = 1;
constexpr int kNotCompliant = 2;

int check(const Arguments& arguments) {
  CLI::App app(
      "Judges a test's result by its meta.compliance, as tosa_verify does. Exit code: 0 compliant, "
      "2 not compliant, 1 could not run.",
      "tosa_assay check");
  ResultFiles files;
  app.add_option("--test_desc", files.test_desc, "A desc.json with meta.compliance")->required();
  app.add_option("--ofm_name", files.output_name, "The output to judge; by default the first");
  app.add_option("--imp_result_file", files.result, "The result to judge")->required();
  app.add_option("--ref_result_file", files.reference, "The model's result in precise mode")
      ->required();
  app.add_option("--bnd_result_file", files.bounds, "The bounds, for the modes that have them");
  const char* example =
      "--test_desc=desc.json --imp_result_file=device.npy --ref_result_file=precise.npy";
  if (!parseArguments(app, arguments, example)) return kNotChecked;

  const Compliance verdict = checkResultFiles(files);
  if (!verdict.compliant) fmt::print(stderr, "tosa_assay check: {}\n", verdict.reason);
  fmt::print("Test results: {}\n",
             verdict.compliant ? "Pass - compliant" : "Failure - non-compliant");
  return verdict.compliant ? kCompliant : kNotCompliant;
}

}  // namespace

int checkCommand(const Arguments& arguments) {
  const int code = runGuarded("tosa_assay check", [&] { return check(arguments); });
  return code == kExitCannotRun ? kNotChecked : code;
}

}  // namespace assay

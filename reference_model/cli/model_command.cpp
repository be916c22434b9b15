#include "cli/model_command.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "cli/legacy_flags.h"
#include "core/text.h"
#include "io/command_files.h"
#include "ops/features.h"
#include "testcase/test_locator.h"
#include "tools/test_run.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

struct Flags {
  TestSettings settings;
  RandomSettings random;
  Arguments positional;
  std::string test_desc;
  std::string flatbuffer_dir;
  std::string output_dir;
  std::string tosa_file;
  TensorFiles inputs;
  TensorFiles outputs;
  TensorFiles variables;
  bool precise = false;
  int64_t legacy_profile = 1;
  std::string log_level = "NONE";
  std::vector<std::string> debug_masks;
  std::string log_file;
  bool version = false;
};

std::vector<std::string> splitAtCommas(const std::string& list) {
  return list.empty() ? std::vector<std::string>() : CLI::detail::split(list, ',');
}

/// Arm's switches take a number, of which any but 0 means on.
bool parseSwitch(const std::string& flag, const std::string& word) {
  const std::string lower = toLower(word);
  if (lower == "true" || lower == "false") return lower == "true";
  char* end = nullptr;
  const int64_t number = std::strtoll(word.c_str(), &end, 0);
  if (word.empty() || *end != '\0')
    throw CannotRun(fmt::format("{} is {}, but must be 0 or 1", flag, quote(word)));
  return number != 0;
}

class FlagAdder {
 public:
  explicit FlagAdder(CLI::App& app) : app_(app) {}

  CLI::Option* parsed(const std::string& flag, const std::function<void(const std::string&)>& parse,
                      const std::string& help) {
    return app_.add_option_function<std::string>(flag, parse, help);
  }
  template <class Text>
  CLI::Option* text(const std::string& flag, Text& target, const std::string& help) {
    return parsed(
        flag, [&target](const std::string& word) { target = word; }, help);
  }
  void list(const std::string& flag, std::vector<std::string>& target, const std::string& help) {
    parsed(
        flag, [&target](const std::string& word) { target = splitAtCommas(word); }, help)
        ->type_name("LIST");
  }
  void onOff(const std::string& flag, bool& target, const std::string& help) {
    parsed(
        flag, [flag, &target](const std::string& word) { target = parseSwitch(flag, word); }, help)
        ->type_name("0|1");
  }

 private:
  CLI::App& app_;
};

void addFileFlags(CLI::App& app, Flags& flags) {
  FlagAdder add(app);
  app.add_option("test", flags.positional, "A desc.json, its folder, or a graph")->take_all();
  add.text("--test_desc", flags.test_desc, "The test's descriptor (default: desc.json)");
  add.text("--flatbuffer_dir", flags.flatbuffer_dir,
           "The folder of the graph and the inputs (default: the descriptor's)");
  add.text("--output_dir", flags.output_dir,
           "The folder for the outputs (default: the descriptor's)");
  add.text("--tosa_file", flags.tosa_file,
           "The graph, as .tosa or JSON, in place of the descriptor's");
  add.list("--ifm_name", flags.inputs.names, "The input tensors, separated by commas");
  add.list("--ifm_file", flags.inputs.files, "Their .npy files");
  add.list("--ofm_name", flags.outputs.names, "The output tensors");
  add.list("--ofm_file", flags.outputs.files, "Their .npy files");
  add.list("--variable_name", flags.variables.names, "The variables");
  add.list("--variable_file", flags.variables.files,
           "Their .npy files, which get the final values");
  add.text("--input_sets", flags.settings.input_sets,
           "A folder with many sets of inputs, to run one after another");
  add.parsed(
      "--operator_fbs", [](const std::string&) {}, "Ignored: the schema is built in");
}

void addRunFlags(CLI::App& app, Flags& flags) {
  TestSettings& settings = flags.settings;
  FlagAdder add(app);
  add.onOff("--validate_only", settings.validate_only, "Make only the checks that need no inputs");
  add.onOff("--eval", settings.evaluate, "0 reads the inputs but evaluates nothing");
  add.onOff("--output_tensors", settings.write_outputs, "0 writes no outputs");
  add.onOff("-p,--precise_mode", flags.precise, "Compute and write floats as fp64");
  add.onOff("--initialize_variable_tensor_from_numpy", settings.variables_from_files,
            "Start variables from their files");
  app.add_flag("--terminate_early", settings.options.terminate_early,
               "Stop at the first operator that fails a REQUIRE");
  app.add_option("--repeat", settings.repeat, "Evaluate this many times, for timing")
      ->check(CLI::Range(int64_t{1}, INT64_MAX).description(""));
  app.add_option("--tosa_profile", flags.legacy_profile,
                 "From 2021: 0 is PRO-INT with its extensions; 1 and 2 allow all")
      ->check(CLI::Range(0, 2).description(""));
  addModelFlags(app, settings.options);
}

void addLogFlags(CLI::App& app, Flags& flags) {
  TestSettings& settings = flags.settings;
  FlagAdder add(app);
  add.text("--report", settings.report, "Write the verdict and the diagnostics to this JSON file")
      ->type_name(kReport);
  add.text("--dump_tensors", settings.dump_tensors,
           "Write every intermediate tensor to this folder, as .npy")
      ->type_name(kOutput);
  add.onOff("--dump_intermediates", settings.dump_intermediates,
            "Write every result to the log, as text");
  add.text("--fp_format", settings.fp_format,
           "Width and precision of floats in that text (default: 0.5)");
  app.add_flag("--timing", settings.timing, "Print each operator's time and kernel");
  app.add_option("-d,--debugmask", flags.debug_masks,
                 "GT, OP or ALL log each operator; CONFIG logs the settings")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->take_all()
      ->transform(CLI::IsMember({"CONFIG", "GT", "OP", "ALL"}, CLI::ignore_case).description(""));
  app.add_option("-l,--loglevel", flags.log_level,
                 "Accepted for Arm's model; -d alone decides what is logged")
      ->transform(
          CLI::IsMember({"NONE", "RESET", "INFO", "IFACE", "LOW", "MED", "HIGH"}, CLI::ignore_case)
              .description(""));
  add.text("-o,--logfile", flags.log_file, "Write the log here in place of standard error");
  app.add_flag("-v,--version", flags.version, "Print the version");
}

bool isSamePath(const Path& one, const Path& other) {
  std::error_code error;
  return fs::equivalent(one, other, error);
}

bool namesOtherTest(const Path& word, const TestDescriptor& descriptor) {
  for (const Path& own : {descriptor.source, descriptor.graphPath(), descriptor.folder / "."}) {
    if (isSamePath(word, own)) return false;
  }
  // A backend starts in another folder, where a relative path leads nowhere.
  const std::string extension = toLower(word.extension().native());
  return statusOf(word) || word.has_parent_path() || extension == ".tosa" || extension == ".json" ||
         extension == ".mlir" || extension == ".pte";
}

void checkStrayWords(const Flags& flags, const TestDescriptor& descriptor) {
  const size_t used_words = flags.test_desc.empty() ? 1 : 0;
  for (size_t i = used_words; i < flags.positional.size(); ++i) {
    const std::string word = quote(flags.positional[i]);
    // Arm's model ignores stray words. These two would pass for a setting made, or a test run.
    if (word.find('=') != std::string::npos) throw CannotRun(word + " needs -- or -C before it");
    if (used_words > 0) {
      throw CannotRun(
          fmt::format("a run takes one test, but {} follows {}; inputs go in --ifm_file", word,
                      quote(flags.positional.front())));
    }
    if (namesOtherTest(flags.positional[i], descriptor)) {
      throw CannotRun(fmt::format("{} is named, but --test_desc would run {}", word,
                                  quote(descriptor.graphPath().native())));
    }
    fmt::print(stderr, "warning: the argument {} is ignored\n", word);
  }
}

TestDescriptor findDescriptor(const Flags& flags) {
  if (flags.test_desc.empty() && !flags.positional.empty())
    return locateTest(flags.positional.front());
  const Path named = flags.test_desc.empty() ? "desc.json" : flags.test_desc;
  std::error_code error;
  if (fs::exists(named, error)) return readDescriptor(named);
  if (flags.test_desc.empty()) {
    if (!flags.tosa_file.empty()) return {};
    throw CannotRun("no test is named, and there is no desc.json here (--help lists the flags)");
  }
  if (flags.tosa_file.empty() || flags.outputs.files.empty()) return readDescriptor(named);
  fmt::print(stderr, "warning: {} does not exist, so the flags alone describe the test\n",
             quote(named.native()));
  return {.folder = named.parent_path()};
}

TensorFiles fromWorkingFolder(TensorFiles lists) {
  for (std::string& file : lists.files) {
    if (!file.empty()) file = fs::absolute(file);
  }
  return lists;
}

/// Beside a graph that is named by its path, files are named in the same way: as the shell does.
void overrideFiles(TestDescriptor& descriptor, const Flags& flags, bool names_graph) {
  const auto placed = [&](const TensorFiles& lists, const std::string& chosen_folder) {
    return names_graph && chosen_folder.empty() ? fromWorkingFolder(lists) : lists;
  };
  overrideLists(descriptor.inputs, placed(flags.inputs, flags.flatbuffer_dir));
  overrideLists(descriptor.outputs, placed(flags.outputs, flags.output_dir));
  overrideLists(descriptor.variables, placed(flags.variables, flags.flatbuffer_dir));
}

TestSettings settingsOf(const Flags& flags) {
  TestSettings settings = flags.settings;
  TestDescriptor& descriptor = settings.descriptor = findDescriptor(flags);
  const bool names_graph = flags.test_desc.empty() && !flags.positional.empty() &&
                           isSamePath(flags.positional.front(), descriptor.graphPath());
  overrideFiles(descriptor, flags, names_graph);
  settings.output_dir = flags.output_dir.empty() ? descriptor.folder : Path(flags.output_dir);
  if (!flags.flatbuffer_dir.empty()) descriptor.folder = flags.flatbuffer_dir;
  if (!flags.tosa_file.empty()) descriptor.tosa_file = flags.tosa_file;
  if (names_graph && !isSamePath(flags.positional.front(), descriptor.graphPath())) {
    if (!flags.tosa_file.empty()) {
      throw CannotRun(fmt::format("two graphs are named: {}, and {} by --tosa_file",
                                  quote(flags.positional.front()), quote(flags.tosa_file)));
    }
    descriptor.tosa_file = fs::absolute(flags.positional.front());
  }
  if (descriptor.tosa_file.empty())
    refuseFile(descriptor.source, "the descriptor has no \"tosa_file\"");

  Options& options = settings.options;
  options.mode = flags.precise ? Mode::Precise : Mode::Normal;
  options.terminate_early = options.terminate_early || descriptor.terminate_early;
  if (flags.legacy_profile == 0 && options.profiles.empty()) {
    options.profiles = featureNames(kProInt);
    options.extensions = featureNames(kAllFeatures & ~kAnyProfile);
  }
  for (const std::string& mask : flags.debug_masks) settings.trace_nodes |= mask != "CONFIG";
  return settings;
}

/// After a mistake in one flag, the others mostly still tell where the outputs would have gone.
void expectOutputsDespiteMistake(const Flags& flags) {
  try {
    expectOutputsOf(settingsOf(flags));
  } catch (const CannotRun&) {
    return;
  }
}

int runAndLog(const Flags& flags, std::shared_ptr<void>* remains) {
  const TestSettings settings = settingsOf(flags);
  expectOutputsOf(settings);
  checkStrayWords(flags, settings.descriptor);
  if (!settings.input_sets.empty() && !settings.dump_tensors.empty())
    throw CannotRun("--dump_tensors takes one set of inputs, and so cannot go with --input_sets");
  if (flags.random.is_wanted && !(flags.inputs.files.empty() && settings.input_sets.empty()))
    throw CannotRun("--random_inputs cannot go with --ifm_file or --input_sets");
  LogFile log_file(nullptr, std::fclose);
  if (!flags.log_file.empty()) {
    // The log is emptied before the graph is read, which may be text of any kind.
    noteRead(settings.descriptor.graphPath());
    log_file = openLog(flags.log_file);
  }
  std::FILE* log = log_file ? log_file.get() : stderr;
  if (!flags.debug_masks.empty()) {
    fmt::print(log, "graph {}, outputs to {}\n", quote(settings.descriptor.graphPath().native()),
               quote(settings.output_dir.native()));
  }
  const GraphStatus status = runTest(settings, log, flags.random, remains);
  if (status != GraphStatus::Valid) fmt::print(stderr, "Graph result: {}.\n", nameOf(status));
  return static_cast<int>(status);
}

/// Returns false if the help was printed.
bool parseFlags(CLI::App& app, const Arguments& arguments, Flags& flags) {
  app.option_defaults()->take_last();
  addFileFlags(app, flags);
  addRunFlags(app, flags);
  addRandomFlags(app, flags.random);
  addLogFlags(app, flags);
  std::optional<CannotRun> mistake;
  try {
    const char* example = "--test_desc=desc.json --output_dir=out";
    if (!parseArguments(app, modernizeFlags(arguments, mistake), example)) return false;
  } catch (const CannotRun& error) {
    if (!mistake) mistake = error;
  }
  if (mistake) throw CannotRun(*mistake);
  return true;
}

}  // namespace

void addRandomFlags(CLI::App& app, RandomSettings& random) {
  const std::string group = "Random inputs";
  app.add_flag("--random_inputs,--random-inputs", random.is_wanted, "Draw the inputs at random")
      ->group(group);
  app.add_option("--seed", random.seed, "Their seed")->capture_default_str()->group(group);
  const auto add_list = [&](const char* flag, Arguments& target, const char* form,
                            const char* help) {
    app.add_option(flag, target, help)
        ->type_name(form)
        ->allow_extra_args(false)
        ->take_all()
        ->group(group);
  };
  add_list("--range", random.ranges, "NAME=LOW:HIGH",
           "The values of an input (default: -1:1, or all integers of its type)");
  add_list("--shape", random.shapes, "NAME=A,B,...", "The shape of an input that is dynamic");
  app.add_option("--save_test,--save-test", random.saved_test,
                 "Keep the graph and those inputs as a test in this folder")
      ->type_name(kOutput)
      ->group(group);
}

TestSettings testSettingsOf(const Path& test_desc, const Arguments& arguments,
                            const Options& options) {
  Flags flags{.settings = {.options = options}, .test_desc = test_desc};
  if (!arguments.empty()) {
    CLI::App app;
    app.set_help_flag();
    parseFlags(app, arguments, flags);
  }
  TestSettings settings = settingsOf(flags);
  checkStrayWords(flags, settings.descriptor);
  return settings;
}

int runModelCommand(const std::string& program, const Arguments& arguments,
                    std::shared_ptr<void>* remains) {
  CLI::App app(
      "Validates and evaluates a TOSA graph. Exit code: 0 VALID, 1 UNPREDICTABLE, 2 ERROR, 3 could "
      "not run.\nEach --key=value can also be written -Ckey=value.",
      program);
  return runWithFiles([&] {
    Flags flags;
    try {
      if (!parseFlags(app, arguments, flags)) return 0;
    } catch (const CannotRun&) {
      expectOutputsDespiteMistake(flags);
      throw;
    }
    if (flags.version) {
      fmt::print("Model version 1.0.2 (tosa-assay {})\n", productVersion());
      if (arguments.size() == 1) return 0;
    }
    return runAndLog(flags, remains);
  });
}

}  // namespace assay

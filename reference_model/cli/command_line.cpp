#include "cli/command_line.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <map>

#include "cli/heap.h"
#include "core/text.h"
#include "io/command_files.h"

namespace assay {
namespace {

template <class Choice>
void addChoice(CLI::App& app, const std::string& flag, Choice& target,
               const std::map<std::string, Choice>& choices, const std::string& help) {
  const auto choose = [flag, &target, choices](const std::string& word) {
    std::vector<std::string> names;
    for (const auto& [name, choice] : choices) {
      if (toLower(name) == toLower(word)) return void(target = choice);
      names.push_back(name);
    }
    throw CannotRun(fmt::format("{} is {}, but can be {}", flag, quote(word), join(names)));
  };
  app.add_option_function<std::string>(flag, choose, help)->take_last();
}

/// The flag's last value. After a mistake, another flag may have taken this one for its own value,
/// or parsing may have stopped before it.
std::optional<std::string> valueOf(const CLI::Option& flag, const Arguments& arguments) {
  if (!flag.results().empty()) return flag.results().back();
  for (size_t i = arguments.size(); i-- > 0;) {
    const size_t equals = arguments[i].find('=');
    if (!arguments[i].starts_with("--") || !flag.check_name(arguments[i].substr(0, equals)))
      continue;
    if (equals != std::string::npos) return arguments[i].substr(equals + 1);
    if (i + 1 < arguments.size()) return arguments[i + 1];
  }
  return std::nullopt;
}

/// Goes through all flags even if one is refused, and returns the first refusal.
std::optional<CannotRun> expectResults(const CLI::App& app, const Arguments& arguments,
                                       CommandFiles& files) {
  std::optional<CannotRun> refusal;
  for (const CLI::Option* flag : app.get_options()) {
    const std::string type = flag->get_type_name();
    const auto path = type == kReport || type == kOutput ? valueOf(*flag, arguments) : std::nullopt;
    if (!path) continue;
    try {
      if (type == kReport) files.expectReport(*path);
      if (type != kOutput) continue;
      // An unset shell variable must not stand for the working folder.
      if (path->empty() && flag->get_required()) throw CannotRun(flag->get_name() + " is empty");
      expectOutputs(std::array{Path(*path)});
    } catch (const CannotRun& error) {
      if (!refusal) refusal = error;
    }
  }
  return refusal;
}

}  // namespace

bool parseArguments(CLI::App& app, const Arguments& arguments, std::string_view example) {
  std::optional<CannotRun> mistake;
  try {
    app.parse(Arguments(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::CallForHelp&) {
    // Newer releases of CLI11 wrap a footer, and a wrapped example could not be pasted.
    fmt::print("{}Example:\n  {} {}\n", app.help(), app.get_name(), example);
    return false;
  } catch (const CLI::ParseError& error) {
    mistake.emplace(printable(error.what()) + " (--help lists the flags)");
  } catch (const CannotRun& error) {
    mistake = error;
  }
  if (CommandFiles* files = CommandFiles::current()) {
    if (const auto refusal = expectResults(app, arguments, *files); !mistake) mistake = refusal;
  }
  if (mistake) throw CannotRun(*mistake);
  return true;
}

void addModelFlags(CLI::App& app, Options& options) {
  constexpr int kMaxThreads = 1024;
  addChoice(app, "--tosa_level", options.level,
            {{"EIGHTK", Level::EightK}, {"8K", Level::EightK}, {"NONE", Level::None}},
            "The level whose limits apply: EIGHTK (default) or NONE (default before TOSA 1.0)");
  app.add_option("--tosa_version", options.tosa_version,
                 "Read and judge the graph as 0.22, 0.23, 0.80, 1.0 or 1.1, whatever the file says")
      ->take_last();
  app.add_option("--function", options.function,
                 "Which function of an MLIR file, or delegate of a .pte file: its name or number")
      ->take_last();
  app.add_option("--profile", options.profiles,
                 "The target's profiles, such as PRO-INT; what lies outside is an ERROR")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->take_all();
  app.add_option("--extensions", options.extensions,
                 "The target's extensions, such as EXT-INT16,EXT-INT4")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->take_all();
  app.add_option("--custom_op_lib_path", options.custom_op_library,
                 "A shared library with CUSTOM operators")
      ->each(noteRead)
      ->take_last();
  addChoice(app, "--kernels", options.kernels,
            {{"auto", KernelSet::Auto},
             {"plain", KernelSet::Plain},
             {"avx2", KernelSet::Avx2},
             {"avx512", KernelSet::Avx512},
             {"neon", KernelSet::Neon}},
            "auto (default), plain, avx2, avx512 or neon; all give the same bits");
  app.add_option("--threads", options.threads, "Threads to use (default: one for each usable core)")
      ->check(CLI::Range(0, kMaxThreads))
      ->take_last();
  app.add_option("--max_memory", options.max_memory,
                 "The most memory for tensors, such as 4GiB (default: 90% of what there is)")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->check(CLI::Range(int64_t{1}, INT64_MAX).description(""))
      ->take_last();
  app.add_option("--max_loop_iterations", options.max_loop_iterations,
                 "The most loop iterations and branches in one run")
      ->check(CLI::Range(int64_t{0}, INT64_MAX).description(""))
      ->capture_default_str()
      ->take_last();
}

int runWithFiles(const std::function<int()>& command) {
  CommandFiles files;
  const CommandFiles::Scope scope(&files);
  const auto name_earlier_outputs = [&] {
    std::fputs(files.noteOnEarlierOutputs().c_str(), stderr);
  };
  try {
    const int exit_code = command();
    files.requireUnchanged();
    name_earlier_outputs();
    return exit_code;
  } catch (...) {
    name_earlier_outputs();
    throw;
  }
}

int runProgram(std::string_view program, const std::function<int()>& command) {
  prepareHeap();
  // The first file opened would take the place of a closed standard stream, and get its text.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
  // A closed pipe or a limit on file size is then an error to report, and not a sudden end.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  handleInterrupts();
  return runGuarded(program, command);
}

int runGuarded(std::string_view program, const std::function<int()>& command) {
  std::string message;
  try {
    const int exit_code = command();
    if (std::fflush(stdout) == 0) return exit_code;
    message = "cannot write to standard output";
  } catch (const std::bad_alloc&) {
    message = "not enough memory";
  } catch (const std::logic_error& error) {
    message = fmt::format("internal error, please report it: {}", error.what());
  } catch (const std::exception& error) {
    message = error.what();
  }
  std::fputs(fmt::format("{}: {}\n", program, message).c_str(), stderr);
  return kExitCannotRun;
}

}  // namespace assay

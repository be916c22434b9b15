#include "suite/fingerprint.h"

#include <fmt/format.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <fstream>

#include "core/text.h"
#include "io/command_files.h"
#include "io/npy.h"
#include "suite/case_run.h"
#include "system/child_process.h"
#include "system/shell_words.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

std::string toHex(XXH128_hash_t hash) {
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string hashOfFile(const Path& path) {
  // To open a named pipe would block.
  std::ifstream file(isFile(path) ? path : "", std::ios::binary);
  if (!file) return "absent";
  XXH3_state_t state;
  XXH3_INITSTATE(&state);
  XXH3_128bits_reset(&state);
  std::array<char, 1 << 16> buffer;  // NOLINT(*-member-init): it is written before it is read
  while (file.read(buffer.data(), buffer.size()).gcount() > 0)
    XXH3_128bits_update(&state, buffer.data(), file.gcount());
  return toHex(XXH3_128bits_digest(&state));
}

/// Adds a file, or all that lie under a folder.
void addTree(const Path& path, std::vector<Path>& files) {
  const auto first = std::ssize(files);
  files.push_back(path);
  std::error_code error;
  for (fs::recursive_directory_iterator
           entry(path, fs::directory_options::follow_directory_symlink, error),
       end;
       entry != end; entry.increment(error)) {
    files.push_back(entry->path());
  }
  std::sort(files.begin() + first, files.end());
}

/// Any word may be a file or a program, and so may a part of one, as in --config=FILE or in the
/// script of `sh -c`.
void addNamedFiles(const std::string& word, std::vector<Path>& files) {
  files.insert(files.end(), {word, findProgram(word)});
  if (const size_t equals = word.find('='); equals != std::string::npos)
    files.emplace_back(word.substr(equals + 1));
  constexpr std::string_view kSeparators = " \t\n=,;'\"";
  for (size_t start = 0; start < word.size();) {
    const size_t end = std::min(word.find_first_of(kSeparators, start), word.size());
    const std::string part = word.substr(start, end - start);
    if (!part.empty() && part != word) files.insert(files.end(), {part, findProgram(part)});
    start = end + 1;
  }
}

std::vector<Path> withFilesRead(std::vector<Path> files, const CommandFiles& command) {
  std::vector<Path> read = command.pathsRead();
  std::ranges::sort(read);
  for (const Path& path : read) {
    noteRead(path);
    files.push_back(path);
  }
  return files;
}

}  // namespace

std::string hashOfText(std::string_view text) {
  return toHex(XXH3_128bits(text.data(), text.size()));
}

std::string hashOfFiles(std::span<const Path> files) {
  std::string listing;
  // A dump's files are known by their names, and by those of their folders.
  for (const Path& file : files) listing += file.filename().native() + '/' + hashOfFile(file) + '/';
  return hashOfText(listing);
}

std::string fingerprintOfDevice(const SuiteRequest& request) {
  std::vector<std::string> words = request.judging_arguments;
  if (!request.backend.empty())
    std::ranges::copy(splitCommand(request.backend), std::back_inserter(words));
  std::vector<Path> files{"/proc/self/exe", request.generator_library};
  for (const std::string& word : words) addNamedFiles(word, files);
  std::erase_if(files, [](const Path& file) { return !isFile(file); });
  return hashOfText(fmt::format("{} {} {}", request.dumps.empty(), hashOfFiles(files),
                                join(words, std::string(1, '\0'))));
}

std::vector<Path> filesOfCase(const SuiteRequest& request, const std::string& name) {
  const Path folder = request.root / name;
  std::vector<Path> files{folder / "desc.json", folder / "flags"};
  addTree(folder / "expected", files);
  if (!request.dumps.empty()) addTree(dumpOf(request.dumps, name), files);
  // The flags may read further files of settings.
  CommandFiles parsed;
  try {
    const CommandFiles::Scope scope(&parsed);
    const TestSettings settings =
        request.parse_flags(folder / "desc.json", readFlagsFile(folder), {});
    const TestDescriptor& descriptor = settings.descriptor;
    files.insert(files.end(), {descriptor.graphPath(), settings.options.custom_op_library});
    addTree(settings.input_sets, files);
    for (const TensorFiles* listed : {&descriptor.inputs, &descriptor.variables}) {
      for (const std::string& file : listed->files)
        files.insert(files.end(),
                     {descriptor.folder / file, scaleFileOf(descriptor.folder / file)});
    }
  } catch (const CannotRun&) {
    // Nothing but the descriptor and the flags is read of such a case.
    return withFilesRead(std::move(files), parsed);
  }
  return withFilesRead(std::move(files), parsed);
}

}  // namespace assay

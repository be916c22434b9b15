// Files in and out. Every failure is a CannotRun that names the file.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tosa_assay/cannot_run.h"

namespace assay {

using Path = std::filesystem::path;
using ByteSpan = std::span<const std::byte>;

/// Read-only bytes, aligned to 16, and what keeps them alive.
struct SharedBytes {
  std::shared_ptr<void> owner;
  ByteSpan bytes;
  bool is_mapped = false;

  std::string_view text() const {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }
  static SharedBytes copyOf(ByteSpan bytes);
  /// Lets go of the memory that a part of a mapped file takes. The part can still be read.
  void release(ByteSpan part) const;
};

inline ByteSpan bytesOf(std::string_view text) { return std::as_bytes(std::span(text)); }

/// The content of a regular file, which stays as it is if the file is rewritten. Only our programs
/// map a very large file instead, since they notice a change and end with exit code 3. Both this
/// function and the next tell the command's CommandFiles that the file must not be replaced.
SharedBytes readFile(const Path& path);
/// For a file of which only parts may be needed, such as a memory image.
SharedBytes mapFile(const Path& path);
/// A text file as UTF-8, without the byte order mark that it may have. UTF-16 is converted.
std::string decodeText(ByteSpan bytes);

/// Throws a CannotRun that says "<path>: <cause>".
[[noreturn]] void refuseFile(const Path& path, std::string_view cause);

/// Runs `read`, and puts the file's name before the message of any CannotRun that it throws.
template <class Read>
auto withFileName(const Path& path, Read read) {
  try {
    return read();
  } catch (const CannotRun& error) {
    refuseFile(path, error.what());
  }
}

/// The one way to write: files that appear together or not at all. Each is written under a
/// temporary name beside its place, and commit() renames them. Without a commit, and at SIGINT or
/// SIGTERM, they are removed and older files stay.
///
/// A file that is replaced keeps its mode and owner, and a symbolic link is written through. These
/// are never replaced: a write-protected file, a file that the command has read or written, and a
/// file of a test.
class OutputFiles {
 public:
  /// What to do with a file in a replaced folder that the same `writer` is not known to have left.
  enum class Leftover : uint8_t { Keep, Remove, Refuse };
  /// Is given paths relative to that folder. Only a subfolder that it does not keep is searched.
  using LeftoverRule = std::function<Leftover(const Path&)>;
  using Sink = std::function<void(ByteSpan)>;

  /// A `writer`, such as "dump", is noted in an extended attribute of each file. The same writer
  /// may later replace or remove the files that nobody has changed, even if they make up a test.
  explicit OutputFiles(std::string writer = {});
  OutputFiles(const OutputFiles&) = delete;
  OutputFiles& operator=(const OutputFiles&) = delete;
  ~OutputFiles();

  /// Makes commit() remove what the same writer left in the folder before. Other files stay, unless
  /// there is a rule. Tests in subfolders may be replaced: with a rule, only those that it removes.
  /// To be called at most once, before any add().
  void replaceFolder(const Path& folder, LeftoverRule rule = {});
  /// For an output or a variable file that a descriptor names: it may replace any .npy file.
  void allowReplacing(const Path& path);

  /// Writes the concatenated parts, making missing folders.
  void add(const Path& path, std::initializer_list<ByteSpan> parts);
  /// For content that is too large to hold: `write` hands it to the sink piece by piece.
  void addInPieces(const Path& path, const std::function<void(const Sink&)>& write);
  void commit();

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// Writes one file, whole or not at all.
void writeFile(const Path& path, std::string_view content);

}  // namespace assay

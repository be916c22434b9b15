// Files in and out. Every failure is a CannotRun that names the file.
#pragma once

#include <cstddef>
#include <filesystem>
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

  std::string_view text() const {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }
  static SharedBytes copyOf(ByteSpan bytes);
};

inline ByteSpan bytesOf(std::string_view text) { return std::as_bytes(std::span(text)); }

/// Maps a regular file into memory.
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
  } catch (const CannotRun& trouble) {
    refuseFile(path, trouble.what());
  }
}

/// Files that appear together or not at all. Each is written under a temporary name beside its
/// place, and commit() renames them. Without a commit they are removed, and older files stay.
class OutputFiles {
 public:
  OutputFiles() = default;
  OutputFiles(const OutputFiles&) = delete;
  OutputFiles& operator=(const OutputFiles&) = delete;
  ~OutputFiles();

  /// Writes the concatenated parts, making missing folders.
  void add(const Path& path, std::initializer_list<ByteSpan> parts);
  void commit();

 private:
  struct Pending {
    Path temporary;
    Path target;
  };
  std::vector<Pending> pending_;
};

/// Writes one file, whole or not at all.
void writeFile(const Path& path, std::string_view content);

}  // namespace assay

// What a file that is about to be replaced holds, and whose it is.
#pragma once

#include <cstdio>
#include <map>
#include <set>

#include "io/file.h"

namespace assay {

enum class FileKind : uint8_t { Other, Report, Graph, Descriptor, Npy };

/// By the file's first bytes. A report is one that any of our commands writes.
FileKind kindOfFile(const Path& path);
/// Such as "a graph".
std::string_view nameOf(FileKind kind);

bool haveSameContent(const Path& one, const Path& other);

/// Standard output or standard error, if the path leads to what that is connected to, or else null.
std::FILE* standardStreamAt(const Path& path);
/// Whether the path leads to a standard stream, a device or a pipe. Those are written to and not
/// replaced, and can take any number of things.
bool isStream(const Path& path);

/// Refuses a folder, and a file that we have no permission to write.
void requireWritable(const Path& path);

/// Finds the test that a file is part of, as its descriptor, graph, input, variable, flags or
/// expected result.
class TestFinder {
 public:
  /// The folder of that test, or an empty path. `file` must come from resolvePath().
  Path testOf(const Path& file);

 private:
  /// By folder. Empty if that has no desc.json.
  std::map<Path, std::set<Path>> files_of_tests_;
};

}  // namespace assay

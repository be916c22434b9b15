// The one way to read what a device left: by a map, by names, and then by content.
#pragma once

#include <string>
#include <vector>

#include "dump/dump.h"
#include "locate/checksums.h"
#include "locate/placement.h"
#include "locate/reading_check.h"

namespace assay {

struct DumpRequest {
  /// A folder, an archive, one tensor's file, a memory image, or a log. "-" is standard input.
  Path path;
  DumpOptions options;
  /// If not null, the dump is an archive of these, and `path` only its name.
  const std::vector<Member>* arrays = nullptr;
  FileAliases aliases;
  ReadingTrust trust;
};

struct OpenedDump {
  Dump dump;
  /// For the tensors that no file's name gave.
  std::vector<Placement> placements;
  /// A map that gives those without a search, on top of the request's own.
  std::string map;
  std::vector<WrongChecksum> wrong_checksums;
  /// Sentences for the user.
  std::vector<std::string> notes;
};

/// Throws a CannotRun if the dump cannot be read, seems misread, or holds no tensor of the graph.
/// `graph` is the model's, and must outlive the dump.
OpenedDump openDump(const DumpRequest& request, const Graph& graph, const Replay& replay);

}  // namespace assay

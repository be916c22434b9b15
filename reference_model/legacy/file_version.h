// Telling which version of TOSA a graph file is of. Up to 0.60, files do not say.
#pragma once

#include <optional>
#include <string>

#include "graph/graph.h"
#include "io/file.h"

namespace assay {

struct FileVersion {
  Version version;
  /// For the user, if the version is an assumption: what was assumed, and why.
  std::string note;
};

/// The value of --tosa_version; nothing for an empty one. A patch that it leaves out is -1.
std::optional<Version> parseVersion(const std::string& text);

/// Throws a CannotRun unless we read files of that version.
void requireReadable(const Version& version);

/// Whether bytes without the identifier "TOSA" begin as a graph that may lack it.
bool isUnidentifiedGraph(const SharedBytes& file);

/// The version by which to read a flatbuffer: the chosen one, or that of its mark, or the one that
/// its layout points to. Throws a CannotRun if that is none that we read, or is unlike the layout.
FileVersion versionOfFlatbuffer(const SharedBytes& file, const std::optional<Version>& chosen);

/// Parses a graph in JSON by the schema of the chosen version, or else by that of its own.
SharedBytes flatbufferOfJsonGraph(const std::string& text, const std::optional<Version>& chosen);

}  // namespace assay

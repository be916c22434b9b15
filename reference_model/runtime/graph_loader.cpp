#include "runtime/graph_loader.h"

#include "io/graph_file.h"
#include "io/graph_reader.h"
#include "legacy/file_version.h"
#include "legacy/upgrade.h"

namespace assay {
namespace {

SharedBytes flatbufferOf(const SharedBytes& file, const std::optional<Version>& chosen) {
  if (hasTosaIdentifier(file)) return file;
  if (startsAsJson(file)) {
    const std::string text = graphText(file);
    const Version version = chosen ? *chosen : versionOfJson(text);
    requireReadable(version);
    return flatbufferOfJson(text, isBefore10(version) ? oldSchemaOf(version) : currentSchema());
  }
  if (isUnidentifiedGraph(file)) return file;
  throw CannotRun("not a TOSA graph: " + whatItIsInstead(file));
}

}  // namespace

Graph parseGraph(const SharedBytes& file, const Options& options) {
  const std::optional<Version> chosen = parseVersion(options.tosa_version);
  const SharedBytes flatbuffer = flatbufferOf(file, chosen);
  FileVersion found = versionOfFlatbuffer(flatbuffer, chosen);
  Graph graph = isBefore10(found.version) ? readOldGraph(flatbuffer, found.version)
                                          : readFlatbuffer(flatbuffer, found.version);
  graph.version_note = std::move(found.note);
  return graph;
}

Graph readGraph(const Path& path, const Options& options) {
  const SharedBytes file = readFile(path);
  return withFileName(path, [&] { return parseGraph(file, options); });
}

}  // namespace assay

#include "runtime/graph_loader.h"

#include "core/text.h"
#include "io/graph_file.h"
#include "io/graph_reader.h"
#include "io/pte_file.h"
#include "legacy/file_version.h"
#include "legacy/upgrade.h"
#include "mlir/reader.h"
#include "runtime/dynamic_shapes.h"

namespace assay {
namespace {

SharedBytes flatbufferOf(const SharedBytes& file, const std::optional<Version>& chosen) {
  if (hasTosaIdentifier(file)) return file;
  if (startsAsJson(file)) return flatbufferOfJsonGraph(graphText(file), chosen);
  if (isUnidentifiedGraph(file)) return file;
  throw CannotRun("not a TOSA graph: " + whatItIsInstead(file));
}

bool hasExtension(const Path& path, std::string_view extension) {
  return toLower(path.extension().native()) == extension;
}

Graph parseSerialized(const SharedBytes& file, const Options& options) {
  const std::optional<Version> chosen = parseVersion(options.tosa_version);
  const bool is_program = isExecuTorchProgram(file);
  const SharedBytes flatbuffer =
      flatbufferOf(is_program ? tosaDelegateOf(file, options.function) : file, chosen);
  FileVersion found = versionOfFlatbuffer(flatbuffer, chosen);
  Graph graph = isBefore10(found.version) ? readOldGraph(flatbuffer, found.version)
                                          : readFlatbuffer(flatbuffer, found.version);
  graph.version_note = std::move(found.note);
  return graph;
}

}  // namespace

Graph parseGraph(const SharedBytes& file, const Options& options, const std::string& name) {
  // Text that is named as MLIR is read as that, so that the error shows where it goes wrong.
  const bool is_named =
      hasExtension(name, ".mlir") && !openingText(file.bytes).empty() && !startsAsJson(file);
  if (!hasTosaIdentifier(file) && (is_named || startsAsMlir(file))) {
    // No other tool would read it, so a step that should have serialized it has been left out.
    if (hasExtension(name, ".tosa"))
      refuseFile(name, "this is MLIR text, and no .tosa file; give it a name that ends in .mlir");
    return resolveStaticSizes(readMlir(file, name.empty() ? "<text>" : name, options));
  }
  if (name.empty()) return parseSerialized(file, options);
  return withFileName(name, [&] { return parseSerialized(file, options); });
}

Graph readGraph(const Path& path, const Options& options) {
  // Text is twice the size of its weights, and is not needed once they are decoded.
  return parseGraph(hasExtension(path, ".mlir") ? mapFile(path) : readFile(path), options,
                    path.native());
}

}  // namespace assay

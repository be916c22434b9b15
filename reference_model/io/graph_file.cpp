#include "io/graph_file.h"

#include <flatbuffers/idl.h>
#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "core/text.h"
#include "io/graph_reader.h"

namespace assay {
namespace {

constexpr const char* kSchema =
#include "embedded/tosa.fbs.inc"
    ;

constexpr size_t kMostJsonBytes = size_t{1} << 30;

std::optional<Version> parseVersion(const std::string& text) {
  if (text.empty()) return std::nullopt;
  if (text == "1.0" || text.starts_with("1.0.")) return Version{1, 0, 0, false};
  if (text == "1.1" || text.starts_with("1.1.")) return Version{1, 1, 0, true};
  throw CannotRun(fmt::format("--tosa_version is {}, but can be 1.0 or 1.1", quote(text)));
}

/// The first characters of a file, if it is text.
std::string openingText(ByteSpan bytes) {
  constexpr size_t kOpening = 4096;
  std::string text = decodeText(bytes.first(std::min(bytes.size(), kOpening) / 2 * 2));
  if (text.find('\0') != std::string::npos) return {};
  return text.erase(0, text.find_first_not_of(" \t\r\n"));
}

SharedBytes flatbufferOfJson(ByteSpan bytes) {
  if (bytes.size() > kMostJsonBytes) {
    throw CannotRun("a graph as JSON may have at most " + formatBytes(kMostJsonBytes));
  }
  flatbuffers::Parser parser;
  if (!parser.Parse(kSchema)) throw std::logic_error("schema/tosa.fbs: " + parser.error_);
  if (!parser.ParseJson(decodeText(bytes).c_str())) {
    throw CannotRun("not a TOSA graph in JSON: line " + printable(parser.error_));
  }
  const flatbuffers::FlatBufferBuilder& built = parser.builder_;
  return SharedBytes::copyOf(std::as_bytes(std::span(built.GetBufferPointer(), built.GetSize())));
}

std::string_view identifierOf(std::string_view file) {
  return file.size() < 8 ? std::string_view() : file.substr(4, 4);
}

std::string whatItIsInstead(std::string_view file, std::string_view text) {
  if (file.empty()) return "the file is empty";
  if (identifierOf(file) == "TFL3")
    return "it is a TensorFlow Lite model; convert it to TOSA first";
  if (identifierOf(file).starts_with("ET")) return "it is an ExecuTorch program";
  if (file.starts_with("\x93NUMPY")) return "it is a .npy file";
  if (file.starts_with("ML\xEFR") || text.find("func.func") != std::string_view::npos) {
    return "it is MLIR; serialize it to a .tosa file first";
  }
  return "it has neither the identifier \"TOSA\" nor the form of JSON";
}

}  // namespace

Graph parseGraph(const SharedBytes& file, const std::string& version) {
  const std::optional<Version> chosen = parseVersion(version);
  if (identifierOf(file.text()) == "TOSA") return readFlatbuffer(file, chosen);
  const std::string text = openingText(file.bytes);
  if (text.starts_with('{')) return readFlatbuffer(flatbufferOfJson(file.bytes), chosen);
  throw CannotRun("not a TOSA graph: " + whatItIsInstead(file.text(), text));
}

Graph readGraph(const Path& path, const std::string& version) {
  const SharedBytes file = mapFile(path);
  return withFileName(path, [&] { return parseGraph(file, version); });
}

}  // namespace assay

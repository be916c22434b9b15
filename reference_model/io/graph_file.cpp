#include "io/graph_file.h"

#include <flatbuffers/idl.h>

#include <algorithm>
#include <stdexcept>

#include "core/text.h"
#include "tosa_generated.h"

namespace assay {
namespace {

constexpr const char* kSchema =
#include "embedded/tosa.fbs.inc"
    ;

constexpr size_t kMostJsonBytes = size_t{1} << 30;

/// The first characters of a file, if it is text.
std::string openingText(ByteSpan bytes) {
  constexpr size_t kOpening = 4096;
  std::string text = decodeText(bytes.first(std::min(bytes.size(), kOpening) / 2 * 2));
  if (text.find('\0') != std::string::npos) return {};
  return text.erase(0, text.find_first_not_of(" \t\r\n"));
}

std::string_view identifierOf(const SharedBytes& file) {
  return file.bytes.size() < 8 ? std::string_view() : file.text().substr(4, 4);
}

void parseSchema(flatbuffers::Parser& parser, const char* schema) {
  if (!parser.Parse(schema)) throw std::logic_error("a built-in schema: " + parser.error_);
}

template <class Entry, class Visit>
void forEachIn(const flatbuffers::Vector<flatbuffers::Offset<Entry>>* list, Visit visit) {
  if (list == nullptr) return;
  for (const Entry* entry : *list) visit(*entry);
}

/// An offset counts from the start of a .tosa file, so it means nothing in the flatbuffer that was
/// made from JSON.
void requireDataInside(const wire::TensorEntry& tensor) {
  if (tensor.offset() <= 1 && tensor.scale_offset() <= 1) return;
  const std::string prefix = tensor.offset() > 1 ? "" : "scale_";
  throw CannotRun("tensor " + quote(flatbuffers::GetString(tensor.name())) + " has " +
                  quote(prefix + "offset") + ", which points into a .tosa file; run that file, " +
                  "or put the bytes in " + quote(prefix + "data"));
}

void requireDataInside(const wire::GraphFile& file) {
  forEachIn(file.regions(), [](const wire::Region& region) {
    forEachIn(region.blocks(), [](const wire::BlockEntry& block) {
      forEachIn(block.tensors(), [](const auto& tensor) { requireDataInside(tensor); });
    });
  });
}

}  // namespace

bool hasTosaIdentifier(const SharedBytes& file) { return identifierOf(file) == "TOSA"; }

bool startsAsJson(const SharedBytes& file) { return openingText(file.bytes).starts_with('{'); }

std::string whatItIsInstead(const SharedBytes& file) {
  if (file.bytes.empty()) return "the file is empty";
  if (identifierOf(file) == "TFL3")
    return "it is a TensorFlow Lite model; convert it to TOSA first";
  if (identifierOf(file).starts_with("ET")) return "it is an ExecuTorch program";
  if (file.text().starts_with("\x93NUMPY")) return "it is a .npy file";
  if (file.text().starts_with("ML\xEFR") ||
      openingText(file.bytes).find("func.func") != std::string::npos) {
    return "it is MLIR; serialize it to a .tosa file first";
  }
  return "it has neither the identifier \"TOSA\" nor the form of JSON, and is no whole graph of "
         "2021, when files had no identifier";
}

std::string graphText(const SharedBytes& file) {
  if (file.bytes.size() > kMostJsonBytes) {
    throw CannotRun("a graph as JSON may have at most " + formatBytes(kMostJsonBytes));
  }
  return decodeText(file.bytes);
}

const char* currentSchema() { return kSchema; }

SharedBytes flatbufferOfJson(const std::string& text, const char* schema) {
  flatbuffers::Parser parser;
  parseSchema(parser, schema);
  if (!parser.ParseJson(text.c_str())) {
    throw CannotRun("not a TOSA graph in JSON: line " + printable(parser.error_));
  }
  const flatbuffers::FlatBufferBuilder& built = parser.builder_;
  // The older schemas have no offsets.
  if (schema == currentSchema())
    requireDataInside(*flatbuffers::GetRoot<wire::GraphFile>(built.GetBufferPointer()));
  return SharedBytes::copyOf(std::as_bytes(std::span(built.GetBufferPointer(), built.GetSize())));
}

std::string serializeGraphAsJson(const Graph& graph) {
  flatbuffers::Parser parser;
  parser.opts.strict_json = true;
  parser.opts.natural_utf8 = true;
  parseSchema(parser, kSchema);
  std::string text;
  // Releases of flatbuffers differ in what this returns, but all stop short when they fail.
  flatbuffers::GenerateText(parser, serializeGraph(graph).data(), &text);
  if (!text.ends_with("\n}\n")) throw CannotRun("JSON cannot hold a name that is not UTF-8");
  if (text.size() > kMostJsonBytes) {
    throw CannotRun("a graph as JSON may have at most " + formatBytes(kMostJsonBytes));
  }
  return text;
}

}  // namespace assay

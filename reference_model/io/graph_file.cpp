#include "io/graph_file.h"

#include <flatbuffers/idl.h>
#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "core/arithmetic.h"
#include "core/text.h"
#include "io/packed_data.h"
#include "tosa_generated.h"

namespace assay {
namespace {

constexpr const char* kSchema =
#include "embedded/tosa.fbs.inc"
    ;

constexpr size_t kMaxJsonBytes = size_t{1} << 30;

std::string_view identifierOf(const SharedBytes& file) {
  return file.bytes.size() < 8 ? std::string_view() : file.text().substr(4, 4);
}

/// A protobuf message has no identifier. A model's first field is the small number of its IR's
/// version, and the next is another of its fields 2 to 8.
bool startsAsOnnx(std::string_view bytes) {
  constexpr std::string_view kNextTags = "\x12\x1A\x22\x28\x32\x3A\x42";
  return bytes.size() > 3 && bytes[0] == '\x08' && bytes[1] >= 1 && bytes[1] < 32 &&
         kNextTags.find(bytes[2]) != std::string_view::npos;
}

void requireJsonSize(int64_t bytes) {
  if (bytes <= static_cast<int64_t>(kMaxJsonBytes)) return;
  throw CannotRun("a graph as JSON may have at most " + formatBytes(kMaxJsonBytes) +
                  "; a .tosa or .mlir file holds more");
}

/// Each byte of a constant gets a line of its own. This refuses before any of them is printed.
void requireConstantsFitJson(const Graph& graph) {
  constexpr int64_t kShortestLine = 19;
  int64_t total = saturatingMultiply(packedConstantsSize(graph), kShortestLine);
  requireJsonSize(total);
  for (const Block& block : graph.blocks) {
    for (const TensorDecl& tensor : block.tensors) {
      if (!tensor.value) continue;
      for (const unsigned char byte : packTensor(tensor.value.values()))
        total += (byte >= 10 ? 1 : 0) + (byte >= 100 ? 1 : 0);
    }
  }
  requireJsonSize(total);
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

std::string openingText(ByteSpan bytes) {
  constexpr size_t kOpening = 4096;
  std::string text = decodeText(bytes.first(std::min(bytes.size(), kOpening) / 2 * 2));
  if (text.find('\0') != std::string::npos) return {};
  return text.erase(0, text.find_first_not_of(" \t\r\n"));
}

bool hasTosaIdentifier(const SharedBytes& file) { return identifierOf(file) == "TOSA"; }

bool startsAsJson(const SharedBytes& file) { return openingText(file.bytes).starts_with('{'); }

std::string whatItIsInstead(const SharedBytes& file) {
  if (file.bytes.empty()) return "the file is empty";
  if (file.text().starts_with("\x93NUMPY")) return "it is a .npy file";
  if (identifierOf(file) == "TFL3") {
    return "it is a TensorFlow Lite model. Convert it with the PyPI package of this name:\n"
           "  tosa-converter-for-tflite model.tflite --text -o model.mlir";
  }
  if (file.text().starts_with("ML\xEFR")) {
    return "it is MLIR bytecode. Print it as text, with the tool that wrote it or with LLVM's:\n"
           "  mlir-opt model.mlirbc -o model.mlir";
  }
  if (file.text().starts_with("VGF1")) {
    return "it is a VGF file, which holds SPIR-V. Give the MLIR that it was made from, or make the "
           "same graph from that:\n"
           "  model-converter -i model.mlir --tosa-flatbuffer -o model.tosa";
  }
  if (startsAsOnnx(file.text())) {
    return "it is an ONNX model. Convert it with the PyPI packages torch-mlir and onnx:\n"
           "  torch-mlir-import-onnx model.onnx -o torch.mlir\n"
           "  torch-mlir-opt torch.mlir --torch-onnx-to-torch-backend-pipeline "
           "--torch-backend-to-tosa-backend-pipeline -o model.mlir";
  }
  return "it has neither the identifier \"TOSA\" nor the form of JSON or MLIR, and is no whole "
         "graph of 2021, when files had no identifier";
}

std::string graphText(const SharedBytes& file) {
  requireJsonSize(std::ssize(file.bytes));
  return decodeText(file.bytes);
}

const char* currentSchema() { return kSchema; }

SharedBytes flatbufferOfJson(const std::string& text, const char* schema, bool skips_unknown) {
  flatbuffers::Parser parser;
  parser.opts.skip_unexpected_fields_in_json = skips_unknown;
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
  requireConstantsFitJson(graph);
  flatbuffers::Parser parser;
  parser.opts.strict_json = true;
  parser.opts.natural_utf8 = true;
  parseSchema(parser, kSchema);
  std::string text;
  // Releases of flatbuffers differ in what this returns, but all stop short when they fail.
  flatbuffers::GenerateText(parser, serializeGraph(graph).data(), &text);
  if (!text.ends_with("\n}\n")) throw CannotRun("JSON cannot hold a name that is not UTF-8");
  // flatbuffers leaves most control characters of a name as they are, which JSON forbids.
  const auto is_control = [](unsigned char c) { return c < ' ' && c != '\n'; };
  if (std::ranges::any_of(text, is_control)) {
    std::string escaped;
    for (const char c : text)
      escaped += is_control(c) ? fmt::format("\\u{:04x}", int{c}) : std::string(1, c);
    text = std::move(escaped);
  }
  requireJsonSize(std::ssize(text));
  return text;
}

}  // namespace assay

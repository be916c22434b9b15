#include "io/graph_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "core/arithmetic.h"
#include "core/block_scaled.h"
#include "core/shape.h"
#include "core/text.h"
#include "io/packed_data.h"
#include "io/wire_attributes.h"
#include "io/wire_walker.h"

namespace assay {
namespace {

bool needsNewerReader(const wire::Compatibility& needs) {
  constexpr uint64_t kKnownFeatures = 0b111;
  // The year and month of the release of Arm's writer whose files schema/tosa.fbs describes.
  constexpr std::pair kKnownRelease{2026, 11};
  const wire::ToolVersion* reader = needs.min_reader_version();
  return needs.features() > kKnownFeatures ||
         (reader != nullptr && std::pair(reader->_major(), reader->_minor()) > kKnownRelease);
}

class Reader : WireWalker {
 public:
  Reader(const SharedBytes& file, const Version& version)
      : WireWalker(file), graph_{.version = version} {}

  Graph read() && {
    const auto& root = *rootAs<wire::GraphFile>();
    openTable(&root, {wire::GraphFile::VT_REGIONS, wire::GraphFile::VT_COMPATIBILITY});
    verify(verifier_.VerifyTable(root.compatibility()));
    if (root.compatibility() != nullptr && needsNewerReader(*root.compatibility())) {
      throw CannotRun(
          "the graph uses additions to the file format that this program does not know");
    }
    forEach(root.regions(), [&](const wire::Region& region) { readRegion(region); });
    putEntryFirst();
    return std::move(graph_);
  }

 private:
  /// Control flow names a region, which stands for its block of the same name or else its first.
  void readRegion(const wire::Region& region) {
    openTable(&region, {wire::Region::VT_NAME, wire::Region::VT_BLOCKS});
    const std::string name = readText(region.name());
    const auto first = std::ssize(graph_.blocks);
    forEach(region.blocks(), [&](const wire::BlockEntry& entry) { readBlock(entry); });
    const auto blocks = std::span(graph_.blocks).subspan(first);
    const auto has = [&](std::string_view wanted) {
      return std::any_of(blocks.begin(), blocks.end(), [&](auto& b) { return b.name == wanted; });
    };
    const bool is_entry = first == 0 && has("main");
    if (is_entry) graph_.entry_region = name;
    if (!blocks.empty() && !is_entry && !has(name)) blocks.front().name = name;
  }

  void putEntryFirst() {
    std::vector<Block>& blocks = graph_.blocks;
    const auto entry = std::find_if(blocks.begin(), blocks.end(),
                                    [](auto& block) { return block.name == "main"; });
    if (entry == blocks.end()) return blocks.clear();
    std::rotate(blocks.begin(), entry, entry + 1);
  }

  void readBlock(const wire::BlockEntry& entry) {
    using Entry = wire::BlockEntry;
    openTable(&entry, {Entry::VT_NAME, Entry::VT_OPERATORS, Entry::VT_TENSORS, Entry::VT_INPUTS,
                       Entry::VT_OUTPUTS, Entry::VT_SHAPES});
    charge(sizeof(Block));
    Block block{.name = readText(entry.name()),
                .inputs = readNames(entry.inputs()),
                .outputs = readNames(entry.outputs())};
    block.tensors.reserve(countOf(entry.tensors()) + countOf(entry.shapes()));
    block.nodes.reserve(countOf(entry.operators()));
    forEach(entry.tensors(), [&](auto& tensor) { block.tensors.push_back(readTensor(tensor)); });
    forEach(entry.shapes(), [&](auto& shape) { block.tensors.push_back(readShape(shape)); });
    TypeIndex types;
    forEach(entry.operators(),
            [&](auto& op) { block.nodes.push_back(readNode(op, block, types)); });
    graph_.blocks.push_back(std::move(block));
  }

  /// How many entries to make room for, before they have been verified and charged.
  template <class Entries>
  size_t countOf(const Entries* entries) {
    constexpr size_t kMostAtOnce = 1 << 14;
    verify(verifier_.VerifyVector(entries));
    return entries == nullptr || !graph_.blocks.empty()
               ? 0
               : std::min<size_t>(entries->size(), kMostAtOnce);
  }

  TensorDecl readTensor(const wire::TensorEntry& entry) {
    verify(entry.Verify(verifier_));
    TensorDecl tensor{.name = readText(entry.name()),
                      .type = fromWire(entry.type(), DType::MxInt8),
                      .shape = numbersOf(entry.shape()),
                      .unranked = entry.is_unranked(),
                      .is_variable = entry.variable(),
                      .variable_name = readText(entry.variable_name())};
    requireFewDimensions(tensor.name, tensor.shape.size());
    charge(sizeof(TensorDecl) + 2 * sizeof(int64_t) * tensor.shape.size());
    // Arm's infer_shapes leaves the flag on when it fills in the shape.
    if (editionOf(graph_.version) != Edition::Tosa10 && !tensor.shape.empty())
      tensor.unranked = false;
    setValue(tensor, dataOf(entry.data(), entry.offset(), entry.size(), tensor.name));
    if (entry.block_shape() != wire::BlockShape::UNKNOWN ||
        entry.scale_type() != wire::DType::UNKNOWN) {
      addScales(entry, tensor);
    }
    return tensor;
  }

  /// Makes the tensor block-scaled, or of unknown type if the specification has no such scaling.
  void addScales(const wire::TensorEntry& entry, TensorDecl& tensor) {
    const bool is_defined = entry.block_shape() == wire::BlockShape::BLOCK_SHAPE_32 &&
                            entry.scale_type() == wire::DType::FP8UE8M0;
    tensor.type = is_defined ? blockScaledOf(tensor.type) : DType::Unknown;
    const Tensor values = std::exchange(tensor.value, {});
    if (!values || tensor.type == DType::Unknown || !hasWholeBlocks(tensor.shape)) return;
    TensorDecl scales{.type = DType::Fp8UE8M0, .shape = scaleShapeOf(tensor.shape)};
    setValue(scales,
             dataOf(entry.scale_data(), entry.scale_offset(), entry.scale_size(), tensor.name));
    if (scales.value) {
      charge(storageSize(tensor.type, tensor.shape));
      tensor.value = Tensor::blockScaled(values, scales.value);
    } else {
      tensor.misfit_bytes = packedSize(values.type(), values.size()) + scales.misfit_bytes;
    }
  }

  TensorDecl readShape(const wire::ShapeEntry& entry) {
    verify(entry.Verify(verifier_));
    charge(sizeof(TensorDecl));
    TensorDecl shape{.name = readText(entry.name()), .type = DType::Shape, .shape = {entry.rank()}};
    setValue(shape, bytesIn(entry.data()));
    return shape;
  }

  static ByteSpan bytesIn(const flatbuffers::Vector<uint8_t>* data) {
    return data == nullptr ? ByteSpan() : std::as_bytes(std::span(data->data(), data->size()));
  }

  /// An offset above 1 says that the data lies outside the flatbuffer.
  ByteSpan dataOf(const flatbuffers::Vector<uint8_t>* inside, uint64_t offset, uint64_t size,
                  const std::string& name) const {
    if (offset <= 1) return bytesIn(inside);
    if (offset > file_.bytes.size() || size > file_.bytes.size() - offset) {
      throw CannotRun(fmt::format(
          "the graph is cut short: the data of tensor {} ends past the file", quote(name)));
    }
    return file_.bytes.subspan(offset, size);
  }

  /// ExecuTorch declares a weight zero point as one element, but stores it once for each channel.
  /// As long as all copies agree, that has only one meaning.
  bool repeatsOneElement(const TensorDecl& tensor, ByteSpan data) {
    if (elementCount(tensor.shape) != 1) return false;
    charge(data.size());
    constexpr size_t kMaxPadding = 7;
    const size_t width = packedSize(tensor.type, 1);
    size_t end = width;
    while (end < data.size() && data[end] == data[end - width]) ++end;
    return data.size() - end <= kMaxPadding &&
           std::all_of(data.begin() + static_cast<ptrdiff_t>(end), data.end(),
                       [](std::byte b) { return b == std::byte{0}; });
  }

  void setValue(TensorDecl& tensor, ByteSpan data) {
    if (tensor.type == DType::Unknown) return;
    const int64_t needed = packedSize(tensor.type, elementCount(tensor.shape));
    const int64_t size = std::ssize(data);
    // Arm's writer pads to a multiple of 8 bytes, and gives even an empty shape 8.
    const int64_t padded = saturatingMultiply(std::max<int64_t>(ceilDivide(needed, 8), 1), 8);
    if (size < needed || (size > padded && !repeatsOneElement(tensor, data))) {
      tensor.misfit_bytes = size;
      return;
    }
    tensor.value = unpackTensor(tensor.type, tensor.shape, {file_.owner, data, file_.is_mapped});
    if (tensor.value.bytes().data() != data.data()) charge(tensor.value.bytes().size());
  }

  using TypeIndex = std::unordered_map<std::string_view, DType>;

  /// Only CLAMP needs a type to be read, so the index is filled when the first one is met.
  static DType clampedType(const Node& node, const Block& block, TypeIndex& types) {
    if (!hasAttribute(node.op, "min_val") || node.inputs.empty()) return DType::Unknown;
    if (types.empty()) {
      for (const TensorDecl& tensor : block.tensors) types.emplace(tensor.name, tensor.type);
    }
    const auto found = types.find(node.inputs.front());
    return found == types.end() ? DType::Unknown : found->second;
  }

  Node readNode(const wire::OperatorEntry& entry, const Block& block, TypeIndex& types) {
    verify(entry.Verify(verifier_));
    Node node{.op = fromWire(entry.op()),
              .inputs = readNames(entry.inputs()),
              .outputs = readNames(entry.outputs())};
    node.attributes = readAttributes(entry, clampedType(node, block, types));
    if (entry.location() != nullptr) node.location = readText(entry.location()->text());
    const Attributes& a = node.attributes;
    charge(sizeof(Node) + a.operator_name.size() + a.domain_name.size() +
           a.implementation_attrs.size());
    for (const auto* list : {&a.kernel, &a.stride, &a.pad, &a.dilation, &a.perms}) {
      charge(list->size() * sizeof(int64_t));
    }
    for (const std::string& name : a.blocks) charge(name.size());
    return node;
  }

  Graph graph_;
};

}  // namespace

Graph readFlatbuffer(const SharedBytes& file, const Version& version) {
  return Reader(file, version).read();
}

}  // namespace assay

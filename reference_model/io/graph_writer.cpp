#include <unordered_map>

#include "core/shape.h"
#include "graph/elided.h"
#include "io/graph_file.h"
#include "io/packed_data.h"
#include "io/wire_attributes.h"

namespace assay {
namespace {

using Builder = flatbuffers::FlatBufferBuilder;
template <class T>
using Offset = flatbuffers::Offset<T>;

Offset<flatbuffers::Vector<uint8_t>> writeValue(Builder& builder, const Tensor& value,
                                                int64_t misfit_bytes = 0) {
  const std::string packed = value ? packTensor(value) : std::string(misfit_bytes, '\0');
  if (packed.empty()) return 0;
  return writeBytes(builder, packed);
}

Offset<wire::TensorEntry> writeTensor(Builder& builder, const TensorDecl& tensor) {
  const auto name = builder.CreateString(tensor.name);
  const auto shape = writeNumbers(builder, tensor.shape);
  const auto data = writeValue(builder, tensor.value.values(), tensor.misfit_bytes);
  const auto scales = writeValue(builder, tensor.value.scales());
  const auto variable_name = tensor.is_variable ? builder.CreateString(variableNameOf(tensor)) : 0;
  const bool is_scaled = isBlockScaled(tensor.type);
  return wire::CreateTensorEntry(
      builder, name, shape, static_cast<wire::DType>(valueTypeOf(tensor.type)), data,
      tensor.is_variable, tensor.unranked, variable_name, 0, 0,
      is_scaled ? wire::DType::FP8UE8M0 : wire::DType::UNKNOWN, scales,
      is_scaled ? wire::BlockShape::BLOCK_SHAPE_32 : wire::BlockShape::UNKNOWN);
}

Offset<wire::ShapeEntry> writeShape(Builder& builder, const TensorDecl& shape) {
  const auto name = builder.CreateString(shape.name);
  const auto data = writeValue(builder, shape.value, shape.misfit_bytes);
  return wire::CreateShapeEntry(builder, name, elementCount(shape.shape), data);
}

Offset<wire::OperatorEntry> writeNode(Builder& builder, const Node& node, DType operand_type) {
  const wire::Op op = toWire(node.op);
  const auto table = writeAttributes(builder, node, operand_type);
  const auto tag = table.IsNull() ? wire::Attribute::NONE : static_cast<wire::Attribute>(op);
  const auto inputs = builder.CreateVectorOfStrings(node.inputs);
  const auto outputs = builder.CreateVectorOfStrings(node.outputs);
  const auto location = node.location.empty()
                            ? 0
                            : wire::CreateLocation(builder, builder.CreateString(node.location));
  return wire::CreateOperatorEntry(builder, op, tag, table, inputs, outputs, location);
}

Offset<wire::Region> writeRegion(Builder& builder, const Block& block, const std::string& name) {
  std::vector<Offset<wire::TensorEntry>> tensors;
  std::vector<Offset<wire::ShapeEntry>> shapes;
  std::unordered_map<std::string_view, DType> types;
  for (const TensorDecl& tensor : block.tensors) {
    types.emplace(tensor.name, tensor.type);
    if (tensor.type == DType::Shape) {
      shapes.push_back(writeShape(builder, tensor));
    } else {
      tensors.push_back(writeTensor(builder, tensor));
    }
  }
  std::vector<Offset<wire::OperatorEntry>> nodes;
  nodes.reserve(block.nodes.size());
  for (const Node& node : block.nodes) {
    const DType operand_type = node.inputs.empty() ? DType::Unknown : types[node.inputs.front()];
    nodes.push_back(writeNode(builder, node, operand_type));
  }
  const auto shared_name = builder.CreateString(name);
  const auto entry = wire::CreateBlockEntry(
      builder, shared_name, builder.CreateVector(nodes), builder.CreateVector(tensors),
      builder.CreateVectorOfStrings(block.inputs), builder.CreateVectorOfStrings(block.outputs),
      builder.CreateVector(shapes));
  return wire::CreateRegion(builder, shared_name, builder.CreateVector(&entry, 1));
}

}  // namespace

int64_t packedConstantsSize(const Graph& graph) {
  int64_t total = 0;
  for (const Block& block : graph.blocks) {
    for (const TensorDecl& tensor : block.tensors) {
      if (tensor.is_elided) throw CannotRun(describeElided(tensor));
      const int64_t count = tensor.value.size();
      const int64_t scales = isBlockScaled(tensor.type) ? count / kBlockSize : 0;
      total +=
          tensor.value ? packedSize(valueTypeOf(tensor.type), count) + scales : tensor.misfit_bytes;
    }
  }
  return total;
}

std::string serializeGraph(const Graph& graph) {
  // The rest is left for names and operators.
  constexpr int64_t kMaxData = int64_t{15} << 27;
  if (packedConstantsSize(graph) > kMaxData) {
    throw CannotRun(
        "the graph's constants do not fit the 2 GiB of a .tosa file; a .mlir file holds more");
  }
  Builder builder;
  std::vector<Offset<wire::Region>> regions;
  regions.reserve(graph.blocks.size());
  for (const Block& block : graph.blocks) {
    regions.push_back(writeRegion(builder, block, regions.empty() ? "main" : block.name));
  }
  const Version v = isBefore10(graph.version) ? Version{} : graph.version;
  const auto version = wire::CreateSpecVersion(builder, v.major, v.minor, v.patch, v.draft);
  wire::FinishGraphFileBuffer(
      builder, wire::CreateGraphFile(builder, version, builder.CreateVector(regions)));
  return {reinterpret_cast<const char*>(builder.GetBufferPointer()), builder.GetSize()};
}

}  // namespace assay

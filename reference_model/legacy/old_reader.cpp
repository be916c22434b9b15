#include "legacy/old_reader.h"

#include <array>
#include <cstring>
#include <unordered_map>

#include "core/elements.h"
#include "core/shape.h"
#include "graph/origin.h"
#include "io/packed_data.h"
#include "io/wire_table.h"
#include "legacy/fresh_names.h"
#include "legacy/old_npy.h"
#include "legacy/old_slots.h"

namespace assay {
namespace {

DType typeNumbered(uint32_t number, const Version& version) {
  constexpr std::array kTypes{DType::Unknown, DType::Bool,  DType::Int8,  DType::Int4, DType::Int8,
                              DType::Int16,   DType::Int32, DType::Int48, DType::Fp32, DType::Int16,
                              DType::Fp16,    DType::Bf16,  DType::Shape};
  const OldType last = isVersion023(version) ? OldType::Fp32 : OldType::ShapeValue;
  return kTypes[number <= static_cast<uint32_t>(last) ? number : 0];
}

// A field is read as the type of the variable that takes it says, or as one of these does.
struct Int16List {
  std::vector<int64_t>& values;
};
struct FloatInBytes {
  double& value;
};
struct Bytes {
  std::string& text;
};

void readField(const WireTable& t, int slot, bool& to) { to = t.flag(slot); }
void readField(const WireTable& t, int slot, int64_t& to) { to = t.scalar<int32_t>(slot); }
void readField(const WireTable& t, int slot, double& to) { to = t.scalar<float>(slot); }
void readField(const WireTable& t, int slot, std::string& to) { to = t.text(slot); }
void readField(const WireTable& t, int slot, Int16List to) { to.values = t.numbers<int16_t>(slot); }
void readField(const WireTable& t, int slot, std::vector<int64_t>& to) {
  to = t.numbers<int32_t>(slot);
}
void readField(const WireTable& t, int slot, std::vector<double>& to) {
  to = t.numbers<float, double>(slot);
}
void readField(const WireTable& t, int slot, Bytes to) {
  const std::vector<char> bytes = t.numbers<uint8_t, char>(slot);
  to.text.assign(bytes.begin(), bytes.end());
}
void readField(const WireTable& t, int slot, DType& to) {
  to = typeNumbered(t.scalar<uint32_t>(slot), {.major = 0, .minor = 80});
}
void readField(const WireTable& t, int slot, ResizeMode& to) {
  const auto number = t.scalar<uint32_t>(slot);
  to = static_cast<ResizeMode>(number <= static_cast<uint32_t>(ResizeMode::Bilinear) ? number : 0);
}
void readField(const WireTable& t, int slot, FloatInBytes to) {
  const std::span<const uint8_t> bytes = t.elements<uint8_t>(slot);
  float value = 0;
  WireWalker::verify(bytes.empty() || bytes.size() >= sizeof(value));
  if (!bytes.empty()) std::memcpy(&value, bytes.data(), sizeof(value));
  to.value = value;
}

/// Takes the fields in the schema's order.
template <class... Fields>
void readFields(const WireTable& table, Fields&&... fields) {
  int slot = 0;
  (readField(table, slot++, fields), ...);
}

void readSharedTable(const WireTable& t, OldNode& node) {
  Attributes& a = node.attributes;
  OldAttributes& o = node.old;
  switch (node.tag) {
    case OldTag::Axis: return readFields(t, a.axis);
    case OldTag::Reshape: return readFields(t, o.size);
    case OldTag::Slice: return readFields(t, o.offset, o.size);
    case OldTag::Tile: return readFields(t, o.values);
    case OldTag::Mul: return readFields(t, o.shift);
    case OldTag::ArithmeticRightShift: return readFields(t, a.round);
    case OldTag::Transpose: return readFields(t, a.perms);
    case OldTag::CondIf:
    case OldTag::WhileLoop: a.blocks.resize(2); return readFields(t, a.blocks[0], a.blocks[1]);
    default: node.tag = OldTag::None;
  }
}

void readTableOf023(const WireTable& t, OldNode& node) {
  Attributes& a = node.attributes;
  OldAttributes& o = node.old;
  switch (node.tag) {
    case OldTag::Pool: return readFields(t, a.pad, a.kernel, a.stride);
    case OldTag::Conv: return readFields(t, a.pad, a.stride, a.dilation);
    case OldTag::TransposeConv: return readFields(t, a.pad, a.stride, a.dilation, o.size);
    case OldTag::Pad: return readFields(t, a.pad, o.pad_const.integer, o.pad_const.real);
    case OldTag::Clamp: return readFields(t, o.min.integer, o.max.integer, o.min.real, o.max.real);
    case OldTag::ReluN: return readFields(t, o.max.integer, o.max.real);
    case OldTag::Table: return readFields(t, o.values);
    case OldTag::Resize:
      return readFields(t, o.size, a.stride, o.offset, o.shift, o.stride_fp, o.offset_fp, a.mode);
    case OldTag::Rescale:
      return readFields(t, o.input_zp, o.other_zp, o.values, o.shifts, a.scale32, o.double_round,
                        a.per_channel);
    default: return readSharedTable(t, node);
  }
}

void readTableOf080(const WireTable& t, OldNode& node) {
  Attributes& a = node.attributes;
  OldAttributes& o = node.old;
  switch (node.tag) {
    case OldTag::Pool:
      return readFields(t, a.pad, a.kernel, a.stride, o.input_zp, o.other_zp, a.acc_type);
    case OldTag::Conv:
      return readFields(t, a.pad, a.stride, a.dilation, o.input_zp, o.other_zp, a.local_bound);
    case OldTag::TransposeConv:
      return readFields(t, a.pad, a.stride, o.size, o.input_zp, o.other_zp, a.local_bound);
    case OldTag::Pad:
      return readFields(t, a.pad, o.pad_const.integer, FloatInBytes{o.pad_const.real});
    case OldTag::Clamp:
      return readFields(t, o.min.integer, o.max.integer, FloatInBytes{o.min.real},
                        FloatInBytes{o.max.real});
    case OldTag::Table: return readFields(t, Int16List{o.values});
    case OldTag::Resize:
      return readFields(t, Int16List{o.values}, Int16List{o.offset}, Int16List{o.border}, a.mode);
    case OldTag::Rescale:
      return readFields(t, o.input_zp, o.other_zp, o.values, o.shifts, a.scale32, o.double_round,
                        a.per_channel, a.input_unsigned, a.output_unsigned);
    case OldTag::MatMul:
    case OldTag::FullyConnected:
    case OldTag::Negate: return readFields(t, o.input_zp, o.other_zp);
    case OldTag::Custom:
      readFields(t, a.operator_name, a.domain_name, Bytes{a.implementation_attrs});
      if (t.has(3)) a.operator_name = t.text(3);
      if (t.has(4)) a.domain_name = t.text(4);
      return;
    case OldTag::Fft: return readFields(t, a.inverse, a.local_bound);
    case OldTag::Rfft: return readFields(t, a.local_bound);
    default: return readSharedTable(t, node);
  }
}

/// Old files store Bf16 as Fp32, and the entries of a shape as Int48.
DType storedType(DType type) {
  if (type == DType::Bf16) return DType::Fp32;
  return type == DType::Shape ? DType::Int48 : type;
}

struct OldRegion {
  std::string name;
  std::vector<OldBlock> blocks;
};

/// Gives the blocks of all regions names that tell them apart, and makes control flow use those.
std::vector<OldBlock> joinRegions(std::vector<OldRegion> regions) {
  using Renaming = std::unordered_map<std::string, std::string>;
  if (regions.empty()) return {};
  std::vector<OldBlock>& first = regions.front().blocks;
  const auto entry = std::ranges::find(first, "main", &OldBlock::name);
  if (entry == first.end()) return {};
  std::rotate(first.begin(), entry, entry + 1);

  FreshNames names;
  Renaming by_region;
  std::vector<Renaming> by_block(regions.size());
  for (size_t r = 0; r < regions.size(); ++r) {
    for (OldBlock& block : regions[r].blocks) {
      const bool stands_for_region = r > 0 && by_block[r].empty();
      std::string& name = by_block[r][block.name];
      // Blocks of one name in one region stay alike, which is an error if they are called.
      if (name.empty()) name = names.take(stands_for_region ? regions[r].name : block.name);
      block.name = name;
      if (stands_for_region) by_region.emplace(regions[r].name, name);
    }
  }

  std::vector<OldBlock> blocks;
  for (size_t r = 0; r < regions.size(); ++r) {
    for (OldBlock& block : regions[r].blocks) {
      for (OldNode& node : block.nodes) {
        std::vector<std::string>& called = node.attributes.blocks;
        const bool names_regions =
            std::ranges::all_of(called, [&](auto& name) { return by_region.contains(name); });
        const Renaming& renaming = names_regions ? by_region : by_block[r];
        for (std::string& name : called) {
          if (renaming.contains(name)) name = renaming.at(name);
        }
      }
      blocks.push_back(std::move(block));
    }
  }
  return blocks;
}

class OldReader : WireWalker {
 public:
  OldReader(const SharedBytes& file, const Version& version)
      : WireWalker(file), version_(version) {}

  OldGraph read() {
    const WireTable root = WireTable::rootOf(*this);
    std::vector<OldRegion> regions;
    if (isVersion023(version_)) {
      regions.push_back({.blocks = readBlocks(root, slot::kParts)});
    } else {
      root.forEachTable(slot::kParts, [&](const WireTable& region) {
        charge(sizeof(OldRegion));
        regions.push_back({region.text(slot::kName), readBlocks(region, slot::kRegionBlocks)});
      });
    }
    return {version_, joinRegions(std::move(regions))};
  }

 private:
  std::vector<OldBlock> readBlocks(const WireTable& owner, int list) {
    std::vector<OldBlock> blocks;
    owner.forEachTable(list, [&](const WireTable& entry) {
      charge(sizeof(OldBlock));
      OldBlock block{.name = entry.text(slot::kName),
                     .inputs = entry.names(slot::kBlockInputs),
                     .outputs = entry.names(slot::kBlockOutputs)};
      entry.forEachTable(slot::kTensors, [&](auto t) { block.tensors.push_back(readTensor(t)); });
      entry.forEachTable(slot::kOperators, [&](auto t) { block.nodes.push_back(readNode(t)); });
      blocks.push_back(std::move(block));
    });
    return blocks;
  }

  TensorDecl readTensor(const WireTable& entry) {
    const auto number = entry.scalar<uint32_t>(slot::kType);
    TensorDecl tensor{.name = entry.text(slot::kName),
                      .type = typeNumbered(number, version_),
                      .shape = entry.numbers<int32_t>(slot::kShape)};
    requireFewDimensions(tensor.name, tensor.shape.size());
    charge(sizeof(TensorDecl) + sizeof(TensorOrigin) + sizeof(int64_t) * tensor.shape.size());
    if (!isVersion023(version_)) {
      tensor.is_variable = entry.flag(slot::kVariable);
      tensor.unranked = entry.flag(slot::kUnranked);
      tensor.variable_name = entry.text(slot::kVariableName);
    }
    const bool is_unsigned =
        tensor.type != DType::Unknown && (number == static_cast<uint32_t>(OldType::UInt8) ||
                                          number == static_cast<uint32_t>(OldType::UInt16));
    tensor.origin =
        std::make_shared<TensorOrigin>(TensorOrigin{version_, is_unsigned, tensor.shape});
    setValue(tensor, std::as_bytes(entry.elements<uint8_t>(slot::kData)));
    return tensor;
  }

  /// Writers pad the data in several ways, so only too little is wrong.
  void setValue(TensorDecl& tensor, ByteSpan data) {
    if (tensor.type == DType::Unknown) return;
    const DType stored_type = storedType(tensor.type);
    if (std::ssize(data) < packedSize(stored_type, elementCount(tensor.shape))) {
      tensor.misfit_bytes = std::ssize(data);
      return;
    }
    tensor.value = unpackTensor(stored_type, tensor.shape, {file_.owner, data});
    if (tensor.value.bytes().data() != data.data() || stored_type != tensor.type)
      charge(tensor.value.bytes().size());
    if (tensor.type == DType::Shape)
      tensor.value = tensorOfIntegers(DType::Shape, tensor.shape, integersOf(tensor.value));
    if (tensor.type != DType::Bf16) return;
    try {
      tensor.value = narrowToBf16(tensor.value);
    } catch (const CannotRun& error) {
      throw CannotRun("in the data of tensor " + quote(tensor.name) + ", " + error.what());
    }
  }

  OldNode readNode(const WireTable& entry) {
    charge(sizeof(OldNode));
    const WireTable table = entry.table(slot::kAttributes);
    OldNode node{.op = entry.scalar<uint32_t>(slot::kOp),
                 .tag = OldTag{table.exists() ? entry.scalar<uint8_t>(slot::kTag) : uint8_t{0}},
                 .inputs = entry.names(slot::kInputs),
                 .outputs = entry.names(slot::kOutputs)};
    if (!isVersion023(version_)) {
      readTableOf080(table, node);
      return node;
    }
    // The schema has this number so that JSON may use the operator's first name.
    constexpr uint32_t kDiv = 119;
    if (node.op == kDiv) node.op = old_op::kIntdiv;
    if (node.op == old_op::kReluN && node.tag == OldTag::Pad) node.tag = OldTag::ReluN;
    readTableOf023(table, node);

    node.quant_tag = OldQuantTag{entry.scalar<uint8_t>(slot::kQuantTag)};
    if (node.quant_tag != OldQuantTag::None && node.quant_tag <= OldQuantTag::Pad &&
        node.tag != OldTag::Rescale) {
      readFields(entry.table(slot::kQuantInfo), node.old.input_zp, node.old.other_zp);
    }
    return node;
  }

  Version version_;
};

}  // namespace

OldGraph readOldFlatbuffer(const SharedBytes& file, const Version& version) {
  return OldReader(file, version).read();
}

}  // namespace assay

#include "dump/safetensors.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <nlohmann/json.hpp>

#include "core/arithmetic.h"
#include "core/shape.h"
#include "core/text.h"
#include "dump/dump_options.h"
#include "io/json.h"

namespace assay {
namespace {

struct TypeName {
  std::string_view name;
  DType type;
  bool may_be_bits = false;
  /// The shape counts elements, which take just their own bits.
  bool is_packed = false;
};

constexpr auto kTypes = std::to_array<TypeName>({
    {"I8", DType::Int8},
    {"I16", DType::Int16},
    {"I32", DType::Int32},
    {"I64", DType::Int64},
    {"U8", DType::Int8, true},
    {"U16", DType::Int16, true},
    {"U32", DType::Int32, true},
    {"U64", DType::Int64, true},
    {"BOOL", DType::Bool, true},
    {"F16", DType::Fp16},
    {"BF16", DType::Bf16},
    {"F32", DType::Fp32},
    {"F64", DType::Fp64},
    {"F8_E4M3", DType::Fp8E4M3},
    {"F8_E5M2", DType::Fp8E5M2},
    {"F8_E8M0", DType::Fp8UE8M0},
    {"F4", DType::Fp4E2M1, true, true},
    {"F6_E2M3", DType::Fp6E2M3, true, true},
    {"F6_E3M2", DType::Fp6E3M2, true, true},
});

/// The file starts with the length of its JSON header.
constexpr size_t kLengthBytes = sizeof(uint64_t);

struct Entry {
  std::string type_name;
  Shape shape;
  /// In the file.
  ByteRange range;
};

class SafetensorsSource : public Source {
 public:
  SafetensorsSource(const Path& path, const std::string& key, Entry entry)
      : Source(path.native() + ":" + key), path_(path), entry_(std::move(entry)) {}

  ByteWindow read(ByteRange range, WordFormat /*word*/) const override {
    const ByteWindow array = windowOf(mapFile(path_), entry_.range);
    if (!array.flags.empty()) throw CannotRun("the file has shrunk since it was opened");
    return windowOf(array.data, range);
  }
  std::vector<Spot> locate(const std::vector<int64_t>& addresses,
                           WordFormat /*word*/) const override {
    return spotsFrom(entry_.range.begin, addresses);
  }

 private:
  Outline scan() override {
    const auto* const known = std::ranges::find(kTypes, entry_.type_name, &TypeName::name);
    if (known == kTypes.end()) {
      throw CannotRun(fmt::format("no tensor has the type {}", quote(entry_.type_name)));
    }
    const int64_t size =
        known->is_packed
            ? ceilDivide(std::min(elementCount(entry_.shape), kMaxAddress) * bitWidth(known->type),
                         8)
            : storageSize(known->type, entry_.shape);
    if (size != entry_.range.size()) {
      throw CannotRun(fmt::format("{} {} takes {} bytes, but its data_offsets span {}",
                                  entry_.type_name, formatShape(entry_.shape), size,
                                  entry_.range.size()));
    }
    if (known->is_packed) {
      return {.end_word = size, .array = {{DType::Int8, true, {size}, entry_.type_name}}};
    }
    const DType type = known->type == DType::Bool ? DType::Int8 : known->type;
    return {.end_word = size,
            .array = {{type, known->may_be_bits, entry_.shape, entry_.type_name}}};
  }

  Path path_;
  Entry entry_;
};

std::optional<Shape> sizesAt(const Json& entry, const char* key) {
  const auto list = entry.find(key);
  if (list == entry.end() || !list->is_array()) return std::nullopt;
  Shape sizes;
  for (const Json& size : *list) {
    if (!size.is_number_unsigned() || size.get<uint64_t>() > kMaxAddress) return std::nullopt;
    sizes.push_back(size.get<int64_t>());
  }
  return sizes;
}

Entry parseEntry(const std::string& key, const Json& entry, ByteRange data) {
  const std::optional<Shape> shape = sizesAt(entry, "shape");
  const Shape offsets = sizesAt(entry, "data_offsets").value_or(Shape{});
  const auto type = entry.find("dtype");
  if (!shape || offsets.size() != 2 || offsets[0] > offsets[1] || type == entry.end() ||
      !type->is_string()) {
    throw CannotRun(fmt::format("{} lacks a proper dtype, shape or data_offsets", quote(key)));
  }
  if (offsets[1] > data.size()) {
    throw CannotRun(fmt::format("the file is cut short: it ends at byte {}, but {} reaches to {}",
                                data.end, quote(key), data.begin + offsets[1]));
  }
  return {type->get<std::string>(), *shape, {data.begin + offsets[0], data.begin + offsets[1]}};
}

std::string_view typeNameOf(DType type) {
  const auto* found = std::ranges::find(kTypes, type, &TypeName::type);
  if (found != kTypes.end() && !found->is_packed) return found->name;
  return typeNameOf(integerTypeOfSize(storageBytes(type)));
}

}  // namespace

std::vector<Member> listSafetensors(const Path& path) {
  const SharedBytes file = mapFile(path);
  uint64_t length = 0;
  if (file.bytes.size() >= kLengthBytes) std::memcpy(&length, file.bytes.data(), kLengthBytes);
  if (file.bytes.size() < kLengthBytes || length > file.bytes.size() - kLengthBytes) {
    throw CannotRun(fmt::format(
        "this is no safetensors file, or it is cut short: it ends at byte {}, inside its header",
        file.bytes.size()));
  }
  const Json header = parseJson(file.bytes.subspan(kLengthBytes, length));
  if (!header.is_object()) throw CannotRun("the header is not a JSON object");

  const ByteRange data{static_cast<int64_t>(kLengthBytes + length), std::ssize(file.bytes)};
  std::vector<Member> members;
  for (const auto& item : header.items()) {
    const std::string& key = item.key();
    if (key == "__metadata__") continue;
    members.push_back(
        {key, std::make_shared<SafetensorsSource>(path, key, parseEntry(key, item.value(), data))});
  }
  return members;
}

void addSafetensors(OutputFiles& files, const Path& path, std::span<const NamedArray> arrays) {
  // The format allows no holes, so only this order keeps every array aligned.
  std::vector<NamedArray> widest_first(arrays.begin(), arrays.end());
  std::ranges::stable_sort(widest_first, std::greater(), [](const NamedArray& named) {
    return storageBytes(named.array.type());
  });
  Json header = Json::object();
  std::string data;
  for (const auto& [name, array] : widest_first) {
    header[name] = {{"dtype", typeNameOf(array.type())},
                    {"shape", array.shape()},
                    {"data_offsets", {data.size(), data.size() + array.bytes().size()}}};
    data += SharedBytes{.bytes = array.bytes()}.text();
  }
  std::string text = header.dump(-1, ' ', false, Json::error_handler_t::replace);
  text.append((kLengthBytes - text.size() % kLengthBytes) % kLengthBytes, ' ');
  const uint64_t length = text.size();
  files.add(path, {std::as_bytes(std::span(&length, 1)), bytesOf(text), bytesOf(data)});
}

}  // namespace assay

#include "generate/chip.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/arithmetic.h"
#include "core/shape.h"
#include "core/text.h"
#include "io/strict_json.h"

namespace assay::generate {
namespace {

using enum Dimension;

/// No level allows a larger tensor, and products of such numbers still fit 64 bits.
constexpr int64_t kMaxNumber = int64_t{1} << 40;
constexpr size_t kMaxSizes = 16;

/// A key, and the dimensions that it sets.
struct Key {
  std::string name;
  std::vector<Dimension> dimensions;
};

/// A key for several dimensions comes before the keys for each, which outrank it.
std::vector<Key> keysUpTo(Dimension last) {
  std::vector<Key> keys;
  for (auto dimension = Batch; dimension <= last; dimension = along(dimension, 1)) {
    const std::string name(nameOf(dimension));
    if (name.ends_with("_depth"))
      keys.push_back(
          {name.substr(0, name.find('_')), {dimension, along(dimension, 1), along(dimension, 2)}});
    keys.push_back({name, {dimension}});
    if (dimension == Channels) keys.back().dimensions.push_back(InputChannels);
  }
  return keys;
}

/// Calls `read` with the value of a key, if the object has it, and names the key in a message.
template <class Read>
void readKey(const Json& object, const std::string& key, Read read) {
  if (!object.contains(key)) return;
  try {
    read(object[key]);
  } catch (const CannotRun& error) {
    throw CannotRun(fmt::format("\"{}\": {}", key, error.what()));
  }
}

template <class Set>
void readDimensions(const Json& object, const std::vector<Key>& keys,
                    std::vector<std::string> other_keys, Set set) {
  for (const Key& key : keys) other_keys.push_back(key.name);
  checkKeys(object, other_keys);
  for (const Key& key : keys) {
    readKey(object, key.name, [&](const Json& value) {
      for (const Dimension dimension : key.dimensions) set(dimension, value);
    });
  }
}

int64_t numberOf(const Json& value, int64_t least = 1) {
  const double number = value.is_number() ? value.get<double>() : -1;
  if (number < static_cast<double>(least) || number > kMaxNumber || number != std::floor(number))
    throw CannotRun(
        fmt::format("{} is no whole number from {} to 2^40", printable(value.dump()), least));
  return static_cast<int64_t>(number);
}

std::vector<int64_t> sizesOf(const Json& value) {
  if (!value.is_array()) return {numberOf(value)};
  if (value.size() > kMaxSizes) throw CannotRun(fmt::format("it has over {} sizes", kMaxSizes));
  std::vector<int64_t> sizes;
  for (const Json& item : value) sizes.push_back(numberOf(item));
  return sizes;
}

std::vector<std::string> namesOf(const Json& list) {
  if (!list.is_array() || !std::ranges::all_of(list, &Json::is_string))
    throw CannotRun("it must be a list of names");
  return list.get<std::vector<std::string>>();
}

std::vector<Op> operatorsOf(const Json& list) {
  std::vector<Op> operators;
  for (const std::string& name : namesOf(list)) {
    const std::optional<Op> op = opNamed(name);
    if (!op) throw CannotRun(quote(name) + " is no operator");
    operators.push_back(*op);
  }
  if (operators.empty()) throw CannotRun("the list is empty: leave it out to allow all operators");
  return operators;
}

void readLimits(const Json& object, Chip& chip) {
  readDimensions(object, keysUpTo(Offset), {"rank", "tensor_bytes"},
                 [&](Dimension dimension, const Json& value) {
                   const bool may_be_zero =
                       dimension == Offset || (dimension >= PadDepth && dimension <= PadColumns);
                   chip.limits[dimension] = numberOf(value, may_be_zero ? 0 : 1);
                 });
  readKey(object, "rank", [&](const Json& value) { chip.max_rank = numberOf(value); });
  readKey(object, "tensor_bytes",
          [&](const Json& value) { chip.max_tensor_bytes = numberOf(value); });
}

Chip chipOf(const Json& json) {
  checkKeys(json, {"description", "profiles", "extensions", "operators", "tiles", "buffers",
                   "limits", "$schema"});
  Chip chip;
  readKey(json, "profiles", [&](const Json& list) {
    chip.profiles = namesOf(list);
    parseTarget(chip.profiles, {});
  });
  readKey(json, "extensions", [&](const Json& list) {
    chip.extensions = namesOf(list);
    parseTarget({}, chip.extensions);
  });
  readKey(json, "operators", [&](const Json& list) { chip.operators = operatorsOf(list); });
  const auto set_sizes = [&](Dimension dimension, const Json& value) {
    chip.sizes[dimension] = sizesOf(value);
  };
  readKey(json, "tiles",
          [&](const Json& object) { readDimensions(object, keysUpTo(Reduced), {}, set_sizes); });
  readKey(json, "buffers", [&](const Json& object) {
    const std::vector<Key> keys{
        {"input", {InputElements}}, {"weights", {WeightElements}}, {"output", {OutputElements}}};
    readDimensions(object, keys, {}, set_sizes);
  });
  readKey(json, "limits", [&](const Json& object) { readLimits(object, chip); });
  return chip;
}

}  // namespace

bool Chip::has(Op op) const {
  return operators.empty() || isOf(Family::Constant, op) || std::ranges::count(operators, op) > 0;
}

bool Chip::admits(const samples::TensorText& tensor) const {
  if (tensor.type == DType::Shape || tensor.type == DType::Unknown) return true;
  const int64_t bits = saturatingMultiply(elementCount(tensor.shape), storedBits(tensor.type));
  return std::ssize(tensor.shape) <= max_rank && ceilDivide(bits, 8) <= max_tensor_bytes;
}

bool Chip::admits(const samples::NodeText& node) const {
  const auto fits = [&](const samples::TensorText& tensor) { return admits(tensor); };
  if (!has(node.op) || !std::ranges::all_of(node.inputs, fits) ||
      !std::ranges::all_of(node.outputs, fits))
    return false;
  // The axes of weights and tables have the meaning that their reader gives them.
  return isOf(Family::Constant, node.op) ||
         std::ranges::all_of(extentsOf(node), [&](const Extent& extent) {
           return extent.length <= limits[extent.dimension];
         });
}

bool Chip::admits(const Graph& graph) const {
  return std::ranges::all_of(outlinesOf(graph),
                             [&](const samples::NodeText& node) { return admits(node); });
}

Chip readChip(const Path& path) {
  const SharedBytes file = readFile(path);
  return withFileName(path, [&] { return chipOf(parseStrictJson(file.bytes)); });
}

}  // namespace assay::generate

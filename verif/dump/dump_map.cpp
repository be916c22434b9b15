#include "dump/dump_map.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "core/shape.h"
#include "core/text.h"
#include "dump/layout.h"
#include "io/json.h"

namespace assay {
namespace {

/// Parts are checked for overlap pair by pair.
constexpr size_t kMostParts = 16384;

[[noreturn]] void refuseValue(std::string_view key, std::string_view expected) {
  throw CannotRun(fmt::format("{} must be {}", quote(key), expected));
}

std::string textOf(const Json& value, std::string_view key) {
  if (!value.is_string()) refuseValue(key, "a string");
  return value.get<std::string>();
}

/// A string as it stands, and anything else as JSON, with 64.0 as 64.
std::string wordsOf(const Json& value) {
  if (value.is_number_float()) return fmt::format("{}", value.get<double>());
  return value.is_string() ? value.get<std::string>() : value.dump();
}

int64_t addressOf(const Json& value, std::string_view key) {
  const std::optional<int64_t> address = parseAddress(wordsOf(value));
  if (!address) refuseValue(key, R"(a whole number from 0 to 2^56, or a string such as "0x40")");
  return *address;
}

Shape shapeOf(const Json& value, std::string_view key) {
  if (!value.is_array()) refuseValue(key, "a list of numbers");
  Shape shape;
  for (const Json& size : value) shape.push_back(addressOf(size, key));
  return shape;
}

const Json& listAt(const Json& object, const char* key) {
  const auto list = object.find(key);
  if (list == object.end() || !list->is_array() || list->empty()) {
    refuseValue(key, "a list of one or more objects");
  }
  return *list;
}

/// Applies the keys that the map, a tensor and a part have in common.
void applyKeys(MappedPiece& place, const Json& object, const std::set<std::string>& own_keys) {
  if (!object.is_object()) throw CannotRun("a JSON object is needed here");
  for (const auto& item : object.items()) {
    const std::string& key = item.key();
    if (key == "file") {
      place.file = textOf(item.value(), key);
    } else if (key == "member") {
      place.member = textOf(item.value(), key);
    } else if (key == "base") {
      place.piece.base = addressOf(item.value(), key);
    } else if (key != "comment" && !own_keys.contains(key) &&
               !setDumpOption(place.piece.options, key, wordsOf(item.value()))) {
      throw CannotRun(fmt::format("the key {} is unknown", quote(key)));
    }
  }
}

void applyOffset(Piece& piece, const Json& object) {
  if (object.contains("offset")) piece.offset = addressOf(object["offset"], "offset");
  if (!object.contains("address")) return;
  if (object.contains("offset")) throw CannotRun(R"(give "offset" or "address", not both)");
  piece.offset = addressOf(object["address"], "address") - piece.base;
  if (*piece.offset < 0)
    refuseValue("address", fmt::format("at least the base, {:#x}", piece.base));
}

/// A layout that is given for one tensor is meant for it, whatever its rank.
void requireLayoutApplies(const Piece& piece, const Json& object) {
  if (!object.contains("layout") || parseLayout(piece.options.layout).appliesTo(piece.shape))
    return;
  throw CannotRun(
      fmt::format(R"(layout {} does not apply to shape {}; "shape" can give the tensor another)",
                  quote(piece.options.layout), formatShape(piece.shape)));
}

MappedPiece parsePart(const Json& object, MappedPiece part) {
  const Shape view = part.piece.shape;
  Piece& piece = part.piece;
  applyKeys(part, object, {"start", "shape", "offset", "address"});
  applyOffset(piece, object);
  if (object.contains("start")) piece.start = shapeOf(object["start"], "start");
  piece.shape = shapeOf(object.value("shape", Json()), "shape");
  bool is_inside = piece.start.size() == view.size() && piece.shape.size() == view.size();
  for (size_t axis = 0; is_inside && axis < view.size(); ++axis) {
    is_inside = piece.shape[axis] > 0 && piece.start[axis] + piece.shape[axis] <= view[axis];
  }
  if (!is_inside) {
    throw CannotRun(fmt::format("a part of shape {} at {} does not lie inside {}",
                                formatShape(piece.shape), formatShape(piece.start),
                                formatShape(view)));
  }
  requireLayoutApplies(piece, object);
  return part;
}

bool overlap(const Piece& a, const Piece& b) {
  for (size_t axis = 0; axis < a.shape.size(); ++axis) {
    if (a.start[axis] >= b.start[axis] + b.shape[axis]) return false;
    if (b.start[axis] >= a.start[axis] + a.shape[axis]) return false;
  }
  return true;
}

std::vector<MappedPiece> parseParts(const Json& list, const MappedPiece& whole) {
  if (list.size() > kMostParts) refuseValue("parts", fmt::format("at most {} long", kMostParts));
  std::vector<MappedPiece> parts;
  for (const Json& object : list) {
    MappedPiece part = parsePart(object, whole);
    for (const MappedPiece& earlier : parts) {
      if (!overlap(earlier.piece, part.piece)) continue;
      throw CannotRun(fmt::format("the parts at {} and {} overlap",
                                  formatShape(earlier.piece.start), formatShape(part.piece.start)));
    }
    parts.push_back(std::move(part));
  }
  return parts;
}

MappedTensor parseTensor(const Json& object, MappedPiece whole, const TensorNames& names) {
  applyKeys(whole, object, {"name", "shape", "offset", "address", "parts"});
  const std::string name = textOf(object.value("name", Json()), "name");
  const std::optional<NamedTensor> tensor = names.match(name, NameStyle::Exact);
  if (!tensor) throw CannotRun("the graph has no such tensor");

  const Shape declared = names.declarationOf(*tensor).shape;
  const Shape view = object.contains("shape") ? shapeOf(object["shape"], "shape") : declared;
  if (elementCount(view) != elementCount(declared)) {
    refuseValue("shape", "of the same size as the tensor's, " + formatShape(declared));
  }
  whole.piece.start = Shape(view.size());
  whole.piece.shape = view;
  applyOffset(whole.piece, object);
  requireLayoutApplies(whole.piece, object);
  if (!object.contains("parts")) return {*tensor, view, {whole}};
  if (whole.piece.offset) throw CannotRun("a tensor with parts has its offsets in the parts");
  return {*tensor, view, parseParts(listAt(object, "parts"), whole)};
}

std::string labelOf(const Json& tensor, size_t position) {
  const bool has_name = tensor.contains("name") && tensor["name"].is_string();
  return has_name ? "tensor " + quote(wordsOf(tensor["name"]))
                  : fmt::format("tensors[{}]", position);
}

DumpMap parseMap(const Json& json, const DumpOptions& flags, const TensorNames& names) {
  MappedPiece defaults;
  applyKeys(defaults, json, {"order", "tensors"});
  defaults.piece.options = overlay(defaults.piece.options, flags);
  const std::string order = textOf(json.value("order", Json("graph")), "order");
  if (order != "graph" && order != "listed") refuseValue("order", R"("graph" or "listed")");

  DumpMap map{defaults.piece.options, order == "listed"};
  if (!json.contains("tensors")) return map;
  std::set<std::string> keys;
  for (const Json& object : listAt(json, "tensors")) {
    withFileName(labelOf(object, map.tensors.size()), [&] {
      map.tensors.push_back(parseTensor(object, defaults, names));
      if (!keys.insert(map.tensors.back().tensor.key).second) throw CannotRun("it is listed twice");
    });
  }
  return map;
}

}  // namespace

DumpMap readDumpMap(const DumpOptions& options, const TensorNames& names) {
  checkDumpOptions(options);
  if (options.map.empty()) return {options};
  const Json json = readJsonFile(options.map);
  return withFileName(options.map, [&] { return parseMap(json, options, names); });
}

std::string formatDumpMap(const DumpOptions& options, const std::vector<ImagePlace>& places) {
  OrderedJson json;
  for (const auto& [key, value] :
       {std::pair{"format", options.format}, std::pair{"layout", options.layout},
        std::pair{"lane_order", options.lane_order}, std::pair{"byte_order", options.byte_order},
        std::pair{"stored_as", options.stored_as}}) {
    if (!value.empty()) json[key] = value;
  }
  if (options.word_bits > 0) json["word_bits"] = options.word_bits;
  if (options.packed) json["packed"] = true;
  for (const auto& [name, offset] : places) {
    json["tensors"].push_back({{"name", name}, {"offset", fmt::format("{:#x}", offset)}});
  }
  return formatJson(json);
}

Piece wholePiece(const Shape& shape, const DumpOptions& options) {
  return {.options = options, .start = Shape(shape.size()), .shape = shape};
}

}  // namespace assay

#include "dump/dump_map.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "core/arithmetic.h"
#include "core/shape.h"
#include "core/text.h"
#include "dump/layout.h"
#include "dump/vela_table.h"

namespace assay {
namespace {

/// Parts are checked for overlap pair by pair.
constexpr size_t kMaxParts = 16384;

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
void applyKeys(Piece& place, const Json& object, const std::set<std::string>& own_keys) {
  if (!object.is_object()) throw CannotRun("a JSON object is needed here");
  for (const auto& item : object.items()) {
    const std::string& key = item.key();
    if (key == "file") {
      place.file = textOf(item.value(), key);
    } else if (key == "member") {
      place.member = textOf(item.value(), key);
    } else if (key == "base") {
      place.base = addressOf(item.value(), key);
    } else if (key != "comment" && !own_keys.contains(key) &&
               !setDumpOption(place.options, key, wordsOf(item.value()))) {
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
  if (!object.contains("layout") || layoutOf(piece.options).appliesTo(piece.shape)) return;
  throw CannotRun(
      fmt::format(R"(layout {} does not apply to shape {}; "shape" can give the tensor another)",
                  quote(piece.options.layout), formatShape(piece.shape)));
}

Piece parsePart(const Json& object, Piece piece) {
  const Shape view = piece.shape;
  applyKeys(piece, object, {"start", "shape", "offset", "address"});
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
  return piece;
}

bool overlap(const Piece& a, const Piece& b) {
  for (size_t axis = 0; axis < a.shape.size(); ++axis) {
    if (a.start[axis] >= b.start[axis] + b.shape[axis]) return false;
    if (b.start[axis] >= a.start[axis] + a.shape[axis]) return false;
  }
  return true;
}

std::vector<Piece> parseParts(const Json& list, const Piece& whole) {
  if (list.size() > kMaxParts) refuseValue("parts", fmt::format("at most {} long", kMaxParts));
  std::vector<Piece> parts;
  for (const Json& object : list) {
    Piece part = parsePart(object, whole);
    for (const Piece& earlier : parts) {
      if (!overlap(earlier, part)) continue;
      throw CannotRun(fmt::format("the parts at {} and {} overlap", formatShape(earlier.start),
                                  formatShape(part.start)));
    }
    parts.push_back(std::move(part));
  }
  return parts;
}

/// A rolling buffer keeps row y at y modulo its height. So each lap is a part at the same offset,
/// which overwrites the lap before it.
std::vector<Piece> lapsOf(const Piece& whole, int64_t rows) {
  const LayoutName::Family family = layoutOf(whole.options).family;
  const bool keeps_rows_whole =
      family == LayoutName::Family::Nhwc || family == LayoutName::Family::Nhcwb16;
  if (!whole.offset || whole.shape.size() != 4 || whole.shape[0] != 1 || !keeps_rows_whole) {
    throw CannotRun(
        "a rolling buffer needs an offset, a shape [1, H, W, C], and the layout nhwc or nhcwb16");
  }
  const int64_t height = whole.shape[1];
  if (rows == 0 || ceilDivide(height, rows) > static_cast<int64_t>(kMaxParts)) {
    refuseValue("rolling", fmt::format("a number of rows that gives at most {} laps", kMaxParts));
  }
  std::vector<Piece> laps{whole};
  laps[0].shape[1] = std::min(rows, height);
  for (int64_t row = rows; row < height; row += rows) {
    Piece& lap = laps.emplace_back(whole);
    lap.start[1] = row;
    lap.shape[1] = std::min(rows, height - row);
  }
  return laps;
}

NamedTensor tensorAt(const Json& object, const char* key, const TensorNames& names) {
  const std::optional<NamedTensor> tensor =
      names.match(textOf(object.value(key, Json()), key), NameStyle::Exact);
  if (!tensor) throw CannotRun("the graph has no such tensor");
  return *tensor;
}

MappedTensor parseTensor(const Json& object, Piece whole, const TensorNames& names) {
  applyKeys(whole, object, {"name", "shape", "offset", "address", "parts", "rolling"});
  const NamedTensor tensor = tensorAt(object, "name", names);
  const Shape declared = names.declarationOf(tensor).shape;
  const Shape view = object.contains("shape") ? shapeOf(object["shape"], "shape") : declared;
  if (elementCount(view) != elementCount(declared)) {
    refuseValue("shape", "of the same size as the tensor's, " + formatShape(declared));
  }
  whole.start = Shape(view.size());
  whole.shape = view;
  applyOffset(whole, object);
  requireLayoutApplies(whole, object);
  if (object.contains("parts")) {
    if (whole.offset) throw CannotRun("a tensor with parts has its offsets in the parts");
    if (object.contains("rolling")) throw CannotRun(R"(give "parts" or "rolling", not both)");
    return {tensor, view, parseParts(listAt(object, "parts"), whole)};
  }
  if (!whole.offset) whole.offset = whole.options.offset;
  if (!object.contains("rolling")) return {tensor, view, {whole}};
  return {tensor, view, lapsOf(whole, addressOf(object["rolling"], "rolling"))};
}

/// Unless the map says after which tensor, they were written last.
ForeignBytes parseForeign(const Json& object, Piece piece, const TensorNames& names) {
  applyKeys(piece, object, {"foreign", "offset", "address", "size", "after"});
  applyOffset(piece, object);
  if (!piece.offset) throw CannotRun(R"(foreign bytes need an "offset" or an "address")");
  piece.start = {0};
  piece.shape = {addressOf(object.value("size", Json()), "size")};
  ForeignBytes foreign{textOf(object["foreign"], "foreign"), piece, {INT64_MAX}};
  if (object.contains("after")) foreign.time = tensorAt(object, "after", names).time;
  foreign.time.push_back(INT64_MAX);
  return foreign;
}

std::string labelOf(const Json& tensor, int64_t position) {
  const bool has_name = tensor.contains("name") && tensor["name"].is_string();
  return has_name ? "tensor " + quote(wordsOf(tensor["name"]))
                  : fmt::format("tensors[{}]", position);
}

DumpMap parseMap(const Json& json, const DumpOptions& flags, const TensorNames& names) {
  Piece defaults;
  applyKeys(defaults, json, {"order", "tensors"});
  defaults.options = overlay(defaults.options, flags);
  const std::string order = textOf(json.value("order", Json("graph")), "order");
  if (order != "graph" && order != "listed") refuseValue("order", R"("graph" or "listed")");

  DumpMap map{defaults.options};
  if (!json.contains("tensors")) return map;
  std::set<std::string> keys;
  for (int64_t position = 0; const Json& object : listAt(json, "tensors")) {
    withFileName(labelOf(object, position), [&] {
      const bool is_foreign = object.contains("foreign");
      if (is_foreign) {
        map.foreign.push_back(parseForeign(object, defaults, names));
      } else {
        map.tensors.push_back(parseTensor(object, defaults, names));
        if (!keys.insert(map.tensors.back().tensor.key).second)
          throw CannotRun("it is listed twice");
      }
      if (order == "graph") return;
      (is_foreign ? map.foreign.back().time : map.tensors.back().tensor.time) = {position};
    });
    ++position;
  }
  return map;
}

}  // namespace

DumpMap readDumpMap(const DumpOptions& options, const TensorNames& names,
                    std::span<const Path> files) {
  checkDumpOptions(options);
  if (options.map.empty()) return {options};
  const bool is_velas = toLower(options.map.extension().native()) == ".xml";
  const auto json = std::make_shared<const Json>(is_velas ? readVelaTable(options.map, names, files)
                                                          : readJsonFile(options.map));
  DumpMap map = withFileName(options.map, [&] { return parseMap(*json, options, names); });
  map.json = json;
  return map;
}

std::string formatDumpMap(const DumpMap& map, const std::vector<MapEntry>& entries) {
  OrderedJson json = map.json ? OrderedJson(*map.json) : OrderedJson::object();
  for (const auto& [key, value] : settingsOf(map.options)) {
    const bool is_literal = value == "true" || parseAddress(value);
    json[key] = is_literal ? OrderedJson::parse(value) : OrderedJson(value);
  }
  for (const MapEntry& entry : entries) {
    OrderedJson& listed = json["tensors"].emplace_back(OrderedJson{{"name", entry.name}});
    if (!entry.file.empty()) listed["file"] = entry.file.generic_string();
    if (!entry.member.empty()) listed["member"] = entry.member;
    if (entry.offset) listed["offset"] = fmt::format("{:#x}", *entry.offset);
    if (!entry.comment.empty()) listed["comment"] = entry.comment;
  }
  return formatJson(json);
}

Piece wholePiece(const Shape& shape, const DumpOptions& options) {
  return {
      .options = options, .start = Shape(shape.size()), .shape = shape, .offset = options.offset};
}

}  // namespace assay

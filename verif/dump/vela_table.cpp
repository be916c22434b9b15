#include "dump/vela_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <pugixml.hpp>
#include <set>

#include "core/shape.h"
#include "core/text.h"
#include "dump/file_format.h"
#include "dump/line_reader.h"
#include "dump/storage.h"

namespace assay {
namespace {

constexpr size_t kMaxTableBytes = size_t{1} << 28;
/// Vela rounds the size of each allocation up to this.
constexpr int64_t kAlignment = 16;

/// One of the CSV tables. It points into the document.
class Table {
 public:
  Table(const pugi::xml_document& document, const char* name) : name_(name) {
    std::string_view text =
        document.child("debug").find_child_by_attribute("table", "name", name).text().get();
    while (!text.empty()) {
      const std::string_view line = text.substr(0, text.find('\n'));
      text.remove_prefix(std::min(line.size() + 1, text.size()));
      if (trimmed(line).empty()) continue;
      (columns_.empty() ? columns_ : rows_.emplace_back()) = splitFields(line, ',');
    }
  }

  size_t size() const { return rows_.size(); }

  std::string text(size_t row, std::string_view column) const {
    const size_t at = std::ranges::find(columns_, column) - columns_.begin();
    if (at == columns_.size() || at >= rows_[row].size()) refuse(row, column);
    return std::string(rows_[row][at]);
  }

  int64_t number(size_t row, std::string_view column) const {
    const std::optional<int64_t> number = parseAddress(text(row, column));
    if (!number) refuse(row, column);
    return *number;
  }

 private:
  [[noreturn]] void refuse(size_t row, std::string_view column) const {
    throw CannotRun(fmt::format("row {} of the table {} has no proper {}", row + 1, quote(name_),
                                quote(column)));
  }

  std::string name_;
  std::vector<std::string_view> columns_;
  std::vector<std::vector<std::string_view>> rows_;
};

/// The last operator that writes a tensor.
struct Writer {
  /// In the order of execution.
  int64_t position = 0;
  /// Of rank 4, and of Vela's own choosing.
  Shape shape;
};

std::map<std::string, Writer> writersIn(const pugi::xml_document& document) {
  const Table operators(document, "perf");
  const Table details(document, "perf_debug");
  std::map<std::string, size_t> detail_rows;
  for (size_t row = 0; row < details.size(); ++row) detail_rows[details.text(row, "id")] = row;
  std::map<std::string, Writer> writers;
  for (size_t row = 0; row < operators.size(); ++row) {
    Writer& writer = writers[operators.text(row, "name")] = {static_cast<int64_t>(row)};
    const auto detail = detail_rows.find(operators.text(row, "id"));
    if (detail == detail_rows.end()) continue;
    for (const char axis : std::string_view("nhwc")) {
      writer.shape.push_back(details.number(detail->second, fmt::format("ofm_shape_{}", axis)));
    }
  }
  return writers;
}

struct Allocation {
  std::string name;
  std::string memory;
  std::string format;
  int64_t element_bits = 0;
  ByteRange range;
  bool is_rolling = false;
  int64_t start_time = 0;
  Writer writer;
};

std::vector<Allocation> allocationsIn(const pugi::xml_document& document) {
  const Table table(document, "tensors");
  const std::map<std::string, Writer> writers = writersIn(document);
  std::vector<Allocation> allocations;
  for (size_t row = 0; row < table.size(); ++row) {
    const std::string name = table.text(row, "name");
    const std::string type = table.text(row, "data_type");
    const auto writer = writers.find(name);
    allocations.push_back({
        .name = name,
        .memory = toLower(table.text(row, "memory")),
        .format = toLower(table.text(row, "format")),
        .element_bits =
            parseAddress(type.substr(type.find_last_not_of("0123456789") + 1)).value_or(0),
        .range = {table.number(row, "start_address"), table.number(row, "end_address")},
        .is_rolling = table.text(row, "usage") == "OpCascade",
        .start_time = table.number(row, "start_time"),
        .writer = writer == writers.end() ? Writer{-1} : writer->second,
    });
  }
  // Operators that work in place have one lifetime, so only their own order tells which was last.
  std::ranges::stable_sort(allocations, {}, [](const Allocation& allocation) {
    return std::pair(allocation.start_time, allocation.writer.position);
  });
  return allocations;
}

/// Nothing unless the allocation holds that tensor of the graph, in a form that the table explains.
std::optional<Json> entryOf(const Allocation& allocation, const TensorNames& names) {
  const std::optional<NamedTensor> tensor = names.matchGraphName(allocation.name);
  if (!tensor || (allocation.format != "nhwc" && allocation.format != "nhcwb16"))
    return std::nullopt;
  const TensorDecl declared = names.declarationOf(*tensor);
  if (allocation.element_bits != static_cast<int64_t>(8 * storageBytes(declared.type)))
    return std::nullopt;

  Shape shape = allocation.writer.shape;
  if (shape.empty() || elementCount(shape) != elementCount(declared.shape)) {
    shape = declared.shape;
    if (shape.size() > 4)
      shape = {elementCount(shape) / std::max<int64_t>(1, shape.back()), shape.back()};
    shape.insert(shape.begin(), 4 - shape.size(), 1);
  }
  const int64_t bytes =
      storageOf({.layout = allocation.format}, declared.type, shape, 0).range().size();
  Json entry{{"name", allocation.name}, {"shape", shape}, {"layout", allocation.format}};
  const auto fills = [&](int64_t size) {
    return size > 0 && size <= allocation.range.size() &&
           allocation.range.size() - size < kAlignment;
  };
  if (fills(bytes)) return entry;
  if (!allocation.is_rolling || bytes == 0 || shape[0] != 1) return std::nullopt;
  const int64_t row_bytes = bytes / shape[1];
  const int64_t rows = allocation.range.size() / row_bytes;
  if (!fills(rows * row_bytes)) return std::nullopt;
  entry["rolling"] = rows;
  return entry;
}

/// By memory. One that the dump lacks is left out.
std::map<std::string, Path> imagesOf(const std::vector<Allocation>& allocations,
                                     std::span<const Path> files) {
  std::set<std::string> memories;
  for (const Allocation& allocation : allocations) memories.insert(allocation.memory);
  std::map<std::string, Path> images;
  for (const std::string& memory : memories) {
    if (files.empty()) images[memory] = memory + ".bin";
    for (const Path& file : files) {
      if (toLower(file.stem().native()).find(memory) == std::string::npos) continue;
      if (files.size() > 1 && !formatByExtension(file)) continue;
      if (images.emplace(memory, file).second) continue;
      throw CannotRun(fmt::format("both {} and {} could be the image of {}",
                                  quote(images[memory].native()), quote(file.native()),
                                  quote(memory)));
    }
  }
  if (images.empty() && files.size() == 1) {
    images[memories.contains("sram") ? "sram" : *memories.begin()] = files[0];
  }
  if (!images.empty()) return images;
  const std::vector<std::string> listed(memories.begin(), memories.end());
  throw CannotRun(
      fmt::format("no file of the dump is named after one of its memories, {}", quoteList(listed)));
}

Json mapOf(std::string_view text, const TensorNames& names, std::span<const Path> files) {
  if (text.size() > kMaxTableBytes)
    throw CannotRun("Vela's table has at most " + formatBytes(kMaxTableBytes));
  pugi::xml_document document;
  if (const pugi::xml_parse_result parsed = document.load_buffer(text.data(), text.size());
      !parsed) {
    throw CannotRun(
        fmt::format("this is no XML: at byte {}: {}", parsed.offset, parsed.description()));
  }
  const std::vector<Allocation> allocations = allocationsIn(document);
  if (allocations.empty()) {
    throw CannotRun(R"(it has no table of "tensors", which Vela 5 writes with --enable-debug-db)");
  }
  const std::map<std::string, Path> images = imagesOf(allocations, files);

  // Backwards, since of several allocations with one name the last is the likeliest to survive.
  std::vector<Json> entries;
  std::set<std::string> listed;
  // NOLINTNEXTLINE(modernize-loop-convert): Clang 14 cannot compile the reverse view.
  for (auto allocation = allocations.rbegin(); allocation != allocations.rend(); ++allocation) {
    const auto image = images.find(allocation->memory);
    if (image == images.end() || allocation->range.size() <= 0) continue;
    std::optional<Json> entry = entryOf(*allocation, names);
    if (!entry || !listed.insert(allocation->name).second) {
      entry = Json{{"foreign", allocation->name}, {"size", allocation->range.size()}};
    }
    (*entry)["file"] = image->second.generic_string();
    (*entry)["offset"] = fmt::format("{:#x}", allocation->range.begin);
    entries.push_back(std::move(*entry));
  }
  if (listed.empty()) throw CannotRun("it puts no tensor of this graph into the dump's memory");
  std::ranges::reverse(entries);
  return {{"order", "listed"}, {"tensors", entries}};
}

}  // namespace

Json readVelaTable(const Path& path, const TensorNames& names, std::span<const Path> files) {
  const SharedBytes text = readFile(path);
  return withFileName(path, [&] { return mapOf(text.text(), names, files); });
}

}  // namespace assay

#include "dump/dump_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "core/arithmetic.h"
#include "core/buffer_pool.h"
#include "core/text.h"
#include "dump/c_array.h"
#include "dump/hex.h"
#include "dump/numpy.h"
#include "dump/reuse.h"
#include "dump/safetensors.h"
#include "dump/transfer.h"
#include "io/npy.h"

namespace assay {
namespace {

constexpr int64_t kImageAlignment = 64;
constexpr int kImageWordBits = 32;

FileFormat formatToWrite(const Path& file, const DumpOptions& options) {
  const std::optional<FileFormat> format = formatOfFile(file, options.format);
  if (!format) refuseFile(file, "its extension tells no format; give --format");
  return *format;
}

/// An array in the stored shape, or flat bytes if the elements are packed.
Tensor arrayOf(const Tensor& value, const Piece& piece) {
  const Storage storage = storageOf(piece.options, value.type(), piece.shape, false);
  const DType type = storage.encoding.type;
  const bool is_packed = static_cast<size_t>(storage.encoding.bits) != 8 * storageBytes(type);
  if (!is_packed && isBigEndian(piece.options)) {
    throw CannotRun("--byte-order=big needs --format=raw or --format=hex");
  }
  const SharedBytes data = storePiece(value, piece, storage);
  const std::shared_ptr<void> elements(data.owner, const_cast<std::byte*>(data.bytes.data()));
  if (is_packed) return {DType::Int8, DType::Int8, {std::ssize(data.bytes)}, elements};
  return {type, type, storage.layout.storedShape(), elements};
}

std::string hexOf(const Tensor& value, const Piece& piece) {
  const Storage storage = storageOf(piece.options, value.type(), piece.shape, true);
  const bool is_one_a_word =
      piece.options.word_bits == 0 && storage.encoding.bits >= 8 && !storage.encoding.high_first;
  const int64_t digits = is_one_a_word ? ceilDivide(bitWidth(storage.encoding.type), 4) : 0;
  return formatHex(storePiece(value, piece, storage).bytes, storage.word, static_cast<int>(digits));
}

/// An image's words must have one width, whatever the types in it.
DumpOptions imageOptions(DumpOptions options, const Path& file) {
  const FileFormat format = formatToWrite(file, options);
  if (format != FileFormat::Raw && format != FileFormat::Hex) {
    refuseFile(file, "a memory image is written as raw or hex");
  }
  options.format = format == FileFormat::Hex ? "hex" : "raw";
  if (format == FileFormat::Hex && options.word_bits == 0) options.word_bits = kImageWordBits;
  return options;
}

WordFormat wordOf(const DumpOptions& options) {
  return storageOf(options, DType::Int8, {}, options.format == "hex").word;
}

}  // namespace

DumpWriter::DumpWriter(Path path, const Graph& graph, const DumpOptions& options, bool as_image,
                       const FileAliases& aliases)
    : path_(std::move(path)),
      names_(graph, aliases),
      map_(readDumpMap(options, names_)),
      as_image_(as_image) {
  if (as_image && !options.map.empty()) throw CannotRun("give --image or --map, not both");
  if (as_image) map_.options = imageOptions(map_.options, path_);
  std::set<Path> extensions;
  for (const FileFormat format : {FileFormat::Npy, FileFormat::Raw, FileFormat::Hex, FileFormat::C})
    extensions.emplace(extensionOf(format));
  replaceDumpFolder(files_, path_, graph, std::move(extensions));
  for (size_t i = 0; i < map_.tensors.size(); ++i) mapped_[map_.tensors[i].tensor.key] = i;
}

void DumpWriter::add(const std::string& key, const Tensor& value) {
  addTensor(key, "", value.values());
  if (isBlockScaled(value.type())) addTensor(key, std::string(kScaleSuffix), value.scales());
}

void DumpWriter::addTensor(const std::string& key, const std::string& suffix, const Tensor& value) {
  if (!map_.tensors.empty()) {
    const auto found = mapped_.find(key + suffix);
    if (found == mapped_.end()) return;
    const MappedTensor& mapped = map_.tensors[found->second];
    for (const MappedPiece& place : mapped.pieces) {
      addPiece(place, key, suffix, value.reshaped(mapped.view));
    }
  } else {
    MappedPiece place{wholePiece(value.shape(), map_.options)};
    if (as_image_) {
      const int64_t alignment = std::lcm(kImageAlignment, wordOf(map_.options).bytes);
      const int64_t used = images_.empty() ? 0 : std::ssize(images_.begin()->second.bytes);
      place.piece.offset = ceilDivide(used, alignment) * alignment;
      image_places_.push_back(
          {names_.nameToWrite(key, NameStyle::Exact) + suffix, *place.piece.offset});
    }
    addPiece(place, key, suffix, value);
  }
  ++count_;
}

Path DumpWriter::fileOf(const MappedPiece& place, const std::string& name) const {
  if (!place.file.empty()) {
    const Path file = place.file.lexically_normal();
    if (file.is_absolute() || *file.begin() == "..") {
      refuseFile(place.file, "the map's files must lie inside the output folder");
    }
    return path_ / file;
  }
  if (place.piece.offset) return path_;
  const std::optional<FileFormat> own = formatByExtension(path_);
  if (own && isArchive(*own)) return path_;
  if (own && !std::filesystem::is_directory(path_)) {
    refuseFile(path_,
               "one file for several tensors is an archive or, with --image, a memory image");
  }
  const FileFormat format = formatNamed(place.piece.options.format).value_or(FileFormat::Npy);
  return path_ / ((isArchive(format) ? "tensors" : name) + std::string(extensionOf(format)));
}

void DumpWriter::addPiece(const MappedPiece& place, const std::string& key,
                          const std::string& suffix, const Tensor& value) {
  const Piece& piece = place.piece;
  const auto name_in = [&](NameStyle style) { return names_.nameToWrite(key, style) + suffix; };
  const Path file = fileOf(place, name_in(NameStyle::File));
  if (piece.offset) return addToImage(file, piece, value);

  const FileFormat format = formatToWrite(file, piece.options);
  std::string member = place.member;
  if (member.empty() && format == FileFormat::C) {
    member = name_in(NameStyle::Identifier);
    while (!identifiers_.insert(member).second) member += '_';
  } else if (member.empty()) {
    member = name_in(format == FileFormat::Safetensors ? NameStyle::Exact : NameStyle::File);
  }
  if (!written_.emplace(file, isArchive(format) ? member : "").second) {
    refuseFile(file, R"(the map puts two things here; give each a "file", "member" or "offset")");
  }
  switch (format) {
    case FileFormat::Npy: return addNpy(files_, file, arrayOf(value, piece));
    case FileFormat::Hex: return files_.add(file, {bytesOf(hexOf(value, piece))});
    case FileFormat::C:
      return files_.add(file, {bytesOf(formatCArray({member, arrayOf(value, piece)}))});
    case FileFormat::Raw: {
      const Storage storage = storageOf(piece.options, value.type(), piece.shape, false);
      return files_.add(file, {storePiece(value, piece, storage).bytes});
    }
    default:
      archives_[file].format = format;
      archives_[file].arrays.push_back({member, arrayOf(value, piece)});
  }
}

void DumpWriter::addToImage(const Path& file, const Piece& piece, const Tensor& value) {
  const DumpOptions options = imageOptions(piece.options, file);
  Image& image = images_.try_emplace(file, Image{options}).first->second;
  if (options.format != image.options.format || wordOf(options) != wordOf(image.options)) {
    refuseFile(file, "the map gives this image more than one format, word width or lane order");
  }
  Storage storage = storageOf(options, value.type(), piece.shape, options.format == "hex");
  storage.begin = *piece.offset;
  const int64_t end = storage.range().end;
  if (end > std::ssize(image.bytes)) {
    // Hex text takes up to three bytes for each.
    if (end > usableMemory() / 4) {
      refuseFile(file, fmt::format(R"(an image of {} does not fit in memory; is "base" missing?)",
                                   formatBytes(end)));
    }
    image.bytes.resize(end);
  }
  const SharedBytes stored = storePiece(value, piece, storage);
  for (const ByteRange range : footprintOf(storage)) {
    std::ranges::copy(stored.bytes.subspan(range.begin - storage.begin, range.size()),
                      image.bytes.begin() + range.begin);
  }
}

int64_t DumpWriter::commit() {
  if (count_ == 0) refuseFile(path_, "there is no tensor to write");
  for (const auto& [file, archive] : archives_) {
    (archive.format == FileFormat::Npz ? addNpz : addSafetensors)(files_, file, archive.arrays);
  }
  for (const auto& [file, image] : images_) {
    if (image.options.format == "hex") {
      files_.add(file, {bytesOf(formatHex(image.bytes, wordOf(image.options)))});
    } else {
      files_.add(file, {image.bytes});
    }
  }
  if (as_image_) {
    files_.add(path_.native() + ".json", {bytesOf(formatDumpMap(map_.options, image_places_))});
  }
  files_.commit();
  return count_;
}

}  // namespace assay

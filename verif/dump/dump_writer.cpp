#include "dump/dump_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "core/arithmetic.h"
#include "core/buffer_pool.h"
#include "core/text.h"
#include "dump/c_array.h"
#include "dump/checksum_log.h"
#include "dump/numpy.h"
#include "dump/reuse.h"
#include "dump/safetensors.h"
#include "dump/transfer.h"
#include "dump/word_file.h"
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
  const Storage storage = storageOf(piece.options, value.type(), piece.shape, 0);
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

std::string wordsOf(const Tensor& value, const Piece& piece, int radix) {
  if (radix == 10) {
    if (piece.options.word_bits != 0)
      throw CannotRun("decimal text is written with one element a word");
    return formatDecimals(arrayOf(value, piece));
  }
  const Storage storage = storageOf(piece.options, value.type(), piece.shape, radix);
  const bool is_one_a_word =
      piece.options.word_bits == 0 && storage.encoding.bits >= 8 && !storage.encoding.high_first;
  return formatWords(storePiece(value, piece, storage).bytes, storage.word, radix,
                     is_one_a_word ? bitWidth(storage.encoding.type) : 0);
}

int imageRadixOf(const DumpOptions& options) { return radixOf(*formatNamed(options.format)); }

/// An image's words must have one width, whatever the types in it.
DumpOptions imageOptions(DumpOptions options, const Path& file) {
  const FileFormat format = formatToWrite(file, options);
  if (format != FileFormat::Raw && format != FileFormat::Hex && format != FileFormat::Memb) {
    refuseFile(file, "a memory image is written as raw, hex or memb");
  }
  options.format = format == FileFormat::Raw ? "raw" : format == FileFormat::Hex ? "hex" : "memb";
  if (format != FileFormat::Raw && options.word_bits == 0) options.word_bits = kImageWordBits;
  return options;
}

WordFormat wordOf(const DumpOptions& options) {
  return storageOf(options, DType::Int8, {}, imageRadixOf(options)).word;
}

}  // namespace

DumpWriter::DumpWriter(Path path, const Graph& graph, const DumpOptions& options, bool as_image,
                       const FileAliases& aliases)
    : path_(std::move(path)),
      names_(graph, aliases),
      map_(readDumpMap(options, names_)),
      as_image_(as_image) {
  if (as_image && !options.map.empty()) throw CannotRun("give --image or --map, not both");
  if (as_image && !options.checksum.empty())
    throw CannotRun("give --image or --checksum, not both");
  if (map_.options.signed_bits != 0 || map_.options.offset) {
    throw CannotRun("--signed-bits and --offset apply only to files that are read");
  }
  if (as_image) map_.options = imageOptions(map_.options, path_);
  std::set<Path> extensions;
  for (const FileFormat format : {FileFormat::Npy, FileFormat::Raw, FileFormat::Hex,
                                  FileFormat::Memb, FileFormat::Decimal, FileFormat::C})
    extensions.emplace(extensionOf(format));
  replaceDumpFolder(files_, path_, graph, std::move(extensions));
  for (size_t i = 0; i < map_.tensors.size(); ++i) mapped_[map_.tensors[i].tensor.key] = i;
}

void DumpWriter::add(const std::string& key, const Tensor& value) {
  addTensor(key, "", value.values());
  if (isBlockScaled(value.type())) addTensor(key, std::string(kScaleSuffix), value.scales());
}

void DumpWriter::addTensor(const std::string& key, const std::string& suffix, const Tensor& value) {
  if (!map_.options.checksum.empty()) {
    checksums_ += formatChecksum(names_.nameToWrite(key, NameStyle::File) + suffix,
                                 checksumOf(value, map_.options));
  } else if (!map_.tensors.empty()) {
    const auto found = mapped_.find(key + suffix);
    if (found == mapped_.end()) return;
    waiting_.push_back({&map_.tensors[found->second], key, suffix, value});
  } else {
    Piece piece = wholePiece(value.shape(), map_.options);
    if (as_image_) {
      const int64_t alignment = std::lcm(kImageAlignment, wordOf(map_.options).bytes);
      const int64_t used = images_.empty() ? 0 : std::ssize(images_.begin()->second.bytes);
      piece.offset = ceilDivide(used, alignment) * alignment;
      image_places_.push_back({names_.nameToWrite(key, NameStyle::Exact) + suffix, piece.offset});
    }
    addPiece(piece, key, suffix, value);
  }
  ++count_;
}

Path DumpWriter::fileOf(const Piece& place, const std::string& name) const {
  if (!place.file.empty()) {
    const Path file = place.file.lexically_normal();
    if (file.is_absolute() || *file.begin() == "..") {
      refuseFile(place.file, "the map's files must lie inside the output folder");
    }
    return path_ / file;
  }
  if (place.offset) return path_;
  const std::optional<FileFormat> own = formatByExtension(path_);
  if (own && isArchive(*own)) return path_;
  if (own && !std::filesystem::is_directory(path_)) {
    refuseFile(path_,
               "one file for several tensors is an archive or, with --image, a memory image");
  }
  const FileFormat format = formatNamed(place.options.format).value_or(FileFormat::Npy);
  return path_ / ((isArchive(format) ? "tensors" : name) + std::string(extensionOf(format)));
}

void DumpWriter::addPiece(const Piece& piece, const std::string& key, const std::string& suffix,
                          const Tensor& value) {
  const auto name_in = [&](NameStyle style) { return names_.nameToWrite(key, style) + suffix; };
  const Path file = fileOf(piece, name_in(NameStyle::File));
  if (piece.offset) return addToImage(file, piece, value);

  const FileFormat format = formatToWrite(file, piece.options);
  std::string member = piece.member;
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
    case FileFormat::Hex:
    case FileFormat::Memb:
    case FileFormat::Decimal:
      return files_.add(file, {bytesOf(wordsOf(value, piece, radixOf(format)))});
    case FileFormat::Writes: refuseFile(file, "bus writes can be read, but not written");
    case FileFormat::C:
      return files_.add(file, {bytesOf(formatCArray({member, arrayOf(value, piece)}))});
    case FileFormat::Raw: {
      const Storage storage = storageOf(piece.options, value.type(), piece.shape, 0);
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
  Storage storage = storageOf(options, value.type(), piece.shape, imageRadixOf(options));
  storage.begin = *piece.offset;
  const int64_t end = storage.range().end;
  if (end > std::ssize(image.bytes)) {
    // Binary text takes up to nine bytes for each.
    if (end > usableMemory() / (imageRadixOf(options) == 2 ? 10 : 4)) {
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
  std::ranges::stable_sort(
      waiting_, {}, [](const Waiting& tensor) -> auto& { return tensor.mapped->tensor.time; });
  for (const auto& [mapped, key, suffix, value] : waiting_) {
    for (const Piece& piece : mapped->pieces)
      addPiece(piece, key, suffix, value.reshaped(mapped->view));
  }
  if (!checksums_.empty()) files_.add(path_, {bytesOf(checksums_)});
  for (const auto& [file, archive] : archives_) {
    (archive.format == FileFormat::Npz ? addNpz : addSafetensors)(files_, file, archive.arrays);
  }
  for (const auto& [file, image] : images_) {
    if (const int radix = imageRadixOf(image.options); radix != 0) {
      files_.add(file, {bytesOf(formatWords(image.bytes, wordOf(image.options), radix))});
    } else {
      files_.add(file, {image.bytes});
    }
  }
  if (as_image_) {
    files_.add(path_.native() + ".json", {bytesOf(formatDumpMap(map_, image_places_))});
  }
  files_.commit();
  return count_;
}

}  // namespace assay

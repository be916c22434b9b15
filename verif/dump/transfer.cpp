#include "dump/transfer.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "core/buffer_pool.h"
#include "core/shape.h"
#include "core/strided_copy.h"
#include "core/text.h"

namespace assay {
namespace {

/// Values, states and the window's bytes and flags are all in memory at once.
void requireRoom(int64_t count, DType type) {
  // Asking for the limit takes longer than reading a small tensor.
  constexpr int64_t kSurelyFits = int64_t{1} << 22;
  const auto bytes_each = static_cast<int64_t>(3 * storageBytes(type) + 1);
  if (count <= kSurelyFits || count <= usableMemory() / bytes_each) return;
  throw CannotRun(fmt::format("{} elements do not fit in memory", count));
}

int64_t indexOf(const Shape& coordinates, const Shape& shape) {
  return std::inner_product(coordinates.begin(), coordinates.end(), stridesOf(shape).begin(),
                            int64_t{0});
}

/// Copies elements of `size` bytes from where a layout has them to their box in a tensor.
void gather(const Layout& layout, const void* stored, const Shape& start, const Shape& shape,
            void* tensor, size_t size) {
  for (const Slab& slab : layout.slabs(stridesOf(shape))) {
    const int64_t first = indexOf(start, shape) + slab.tensor_offset;
    stridedCopy(
        slab.box, size,
        {static_cast<const std::byte*>(stored) + slab.stored_offset * size, slab.stored_strides},
        {static_cast<std::byte*>(tensor) + first * size, slab.tensor_strides});
  }
}

/// Only the elements count: padding may be missing.
void requireNoGap(const DeviceTensor& stored, const Piece& piece, const Storage& storage) {
  constexpr auto kGap = ElementState::NotDumped;
  if (piece.options.partial || std::ranges::count(stored.states, kGap) == 0) return;
  std::vector<ElementState> states(elementCount(piece.shape));
  gather(storage.layout, stored.states.data(), Shape(piece.shape.size()), piece.shape,
         states.data(), 1);
  const auto gap = std::ranges::find(states, kGap);
  if (gap == states.end()) return;
  const int64_t offset = storage.layout.offsetOf(coordinatesOf(gap - states.begin(), piece.shape));
  throw CannotRun(fmt::format(
      "the file has no word at @{:x} and ends at line {}; it seems cut short (--partial compares "
      "what is there)",
      (storage.begin + offset * storage.encoding.bits / 8) / storage.word.bytes,
      piece.source->outline().text.value_or(TextOutline{}).last_line));
}

/// The piece's elements in storage order, padding included.
DeviceTensor readStored(const Piece& piece, const Storage& storage, DType type) {
  const ByteRange range = storage.range();
  const int64_t count = storage.layout.leastSize();
  requireRoom(count, storage.encoding.type);
  ByteWindow window = piece.source->read(range, storage.word);
  DeviceTensor stored = decodeElements(window, count, storage.encoding, type);
  requireNoGap(stored, piece, storage);
  if (piece.overwritten.empty()) return stored;

  window.flags.resize(range.size());
  for (const ByteRange lost : piece.overwritten) {
    const int64_t end = std::min(lost.end, range.end);
    for (int64_t at = std::max(lost.begin, range.begin); at < end; ++at) {
      window.flags[at - range.begin] = ByteWindow::kMissing;
    }
  }
  return decodeElements(window, count, storage.encoding, type);
}

void addPiece(DeviceTensor& result, const Piece& piece, const StoredTensor& tensor) {
  const Storage storage = requireFit(piece, tensor.type);
  DeviceTensor stored = readStored(piece, storage, tensor.type);
  const bool is_whole = piece.shape == tensor.view;
  if (is_whole && storage.layout.isRowMajor()) {
    result = {stored.values.reshaped(tensor.shape), std::move(stored.states)};
    return;
  }
  if (!result.values) {
    requireRoom(elementCount(tensor.shape), tensor.type);
    result.values = Tensor::zeros(tensor.type, tensor.shape);
  }
  gather(storage.layout, stored.values.data<void>(), piece.start, tensor.view,
         result.values.mutableData<void>(), storageBytes(tensor.type));
  if (is_whole && stored.states.empty()) return;
  stored.states.resize(stored.values.size(), ElementState::Known);
  result.states.resize(result.values.size(), ElementState::NotDumped);
  gather(storage.layout, stored.states.data(), piece.start, tensor.view, result.states.data(), 1);
}

/// The element's coordinates in the piece, if it lies there.
std::optional<Shape> coordinatesIn(const Piece& piece, Shape coordinates) {
  for (size_t axis = 0; axis < coordinates.size(); ++axis) {
    coordinates[axis] -= piece.start[axis];
    if (coordinates[axis] < 0 || coordinates[axis] >= piece.shape[axis]) return std::nullopt;
  }
  return coordinates;
}

void locateIn(const Piece& piece, const StoredTensor& tensor, const std::vector<int64_t>& indices,
              std::vector<ElementSource>& sources) {
  const Storage storage = requireFit(piece, tensor.type);
  const int64_t size = storage.encoding.bytesFor(1);
  std::vector<ElementSource*> inside;
  std::vector<int64_t> addresses;
  for (size_t i = 0; i < indices.size(); ++i) {
    const auto coordinates = coordinatesIn(piece, coordinatesOf(indices[i], tensor.view));
    if (!coordinates) continue;
    inside.push_back(&sources[i]);
    const int64_t first =
        storage.begin + storage.layout.offsetOf(*coordinates) * storage.encoding.bits / 8;
    for (int64_t byte = 0; byte < size; ++byte) addresses.push_back(first + byte);
  }
  if (inside.empty()) return;
  const std::vector<Spot> spots = piece.source->locate(addresses, storage.word);
  for (size_t i = 0; i < inside.size(); ++i) {
    const std::span<const Spot> bytes = std::span(spots).subspan(i * size, size);
    const auto unwritten = std::ranges::find_if(bytes, &Spot::is_unwritten);
    const Spot& told = unwritten == bytes.end() ? bytes[0] : *unwritten;
    *inside[i] = {piece.source->name(), piece.base + bytes[0].byte_address, told.line, told.time,
                  told.is_unwritten};
  }
}

}  // namespace

DeviceTensor readTensor(const StoredTensor& tensor) {
  DeviceTensor result;
  for (const Piece& piece : tensor.pieces) {
    withSourceName(piece.source->name(), [&] { addPiece(result, piece, tensor); });
  }
  if (std::ranges::count(result.states, ElementState::Known) == std::ssize(result.states)) {
    result.states = std::vector<ElementState>();
  }
  return result;
}

std::vector<ElementSource> locateElements(const StoredTensor& tensor,
                                          const std::vector<int64_t>& indices) {
  std::vector<ElementSource> sources(indices.size());
  for (const Piece& piece : tensor.pieces) {
    withSourceName(piece.source->name(), [&] { locateIn(piece, tensor, indices, sources); });
  }
  return sources;
}

SharedBytes storePiece(const Tensor& tensor, const Piece& piece, const Storage& storage) {
  const Layout& layout = storage.layout;
  requireRoom(layout.size(), storage.encoding.type);
  Tensor stored = Tensor::zeros(tensor.type(), {layout.size()});
  const size_t size = storageBytes(tensor.type());
  for (const Slab& slab : layout.slabs(stridesOf(tensor.shape()))) {
    const int64_t first = indexOf(piece.start, tensor.shape()) + slab.tensor_offset;
    stridedCopy(slab.box, size, {tensor.data<std::byte>() + first * size, slab.tensor_strides},
                {stored.mutableData<std::byte>() + slab.stored_offset * size, slab.stored_strides});
  }
  return encodeElements(stored, storage.encoding);
}

}  // namespace assay

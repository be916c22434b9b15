#include "locate/mapped_writes.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "core/text.h"
#include "dump/transfer.h"
#include "locate/pattern.h"
#include "locate/write_window.h"

namespace assay {
namespace {

constexpr int kMaxUsesToCompare = 256;
/// Below this share, a likeness is no reason to prefer a later use of the buffer to the first.
constexpr double kMinShare = 0.3;

/// One use of a buffer.
struct Use {
  Piece piece;
  std::vector<ByteRange> window;
  Similarity similarity;
};

class WriteCutter {
 public:
  WriteCutter(const WriteLog& log, const DumpMap& map, const TensorNames& names)
      : log_(log), names_(names) {
    for (const MappedTensor& mapped : map.tensors) {
      const auto has_address = [](const Piece& piece) { return piece.offset.has_value(); };
      if (!std::ranges::all_of(mapped.pieces, has_address) || names.isBlockScaled(mapped.tensor)) {
        throw CannotRun(fmt::format(
            R"(among bus writes, tensor {} needs an "address", and cannot be block-scaled)",
            quote(names.declarationOf(mapped.tensor).name)));
      }
      mapped_[mapped.tensor.key] = &mapped;
    }
  }

  Located run(const Replay& replay) {
    operands_start_.assign(replay.entryBlock().tensors.size(), 0);
    replay.run([this](const Place& place, TensorId id, const std::string& key,
                      Tensor& value) { visit(place, id, key, value); },
               true);
    return std::move(located_);
  }

 private:
  void visit(const Place& place, TensorId id, const std::string& key, Tensor& value) {
    const LinkedBlock& block = *place.block;
    const NodeId producer = block.tensors[id].producer;
    const bool is_entry = place.frames.empty();
    int64_t from = 0;
    if (is_entry && producer != kNone) {
      for (const TensorId operand : block.nodes[producer].inputs)
        from = std::max(from, operands_start_[operand]);
      operands_start_[id] = from;
    }
    const auto found = mapped_.find(key);
    if (found == mapped_.end() || !Pattern::suits(value)) return;
    const MappedTensor& mapped = *found->second;
    // A variable is visited at each write, and the dump is to hold the last.
    std::erase_if(located_.tensors,
                  [&](const MatchedTensor& earlier) { return earlier.tensor.key == key; });

    const bool is_computed = producer != kNone && !block.isConstant(id);
    const Pattern pattern(value);
    StoredTensor stored{value.type(), value.shape(), mapped.view};
    std::vector<ByteRange> windows;
    for (const Piece& piece : mapped.pieces) {
      std::optional<Use> use =
          bestUse(piece, stored, pattern, from, is_entry && block.tensors[id].is_output);
      // An input may have been loaded by other means, and its place then shows only later tensors.
      if (!use || (!is_computed && !use->similarity.agrees() && use->similarity.share < kMinShare))
        continue;
      taken_.insert(use->window.back().end);
      windows.insert(windows.end(), {use->window.front(), use->window.back()});
      stored.pieces.push_back(std::move(use->piece));
    }
    if (stored.pieces.empty()) return;

    std::ranges::sort(windows, {}, &ByteRange::begin);
    if (is_entry && is_computed) operands_start_[id] = windows.front().begin;
    const DeviceTensor device = readTensor(stored);
    Placement placement = describeWindow(log_, *stored.pieces[0].offset, windows);
    placement.tensor = is_entry ? names_.declarationOf(mapped.tensor).name : key;
    placement.basis = PlacementBasis::Address;
    placement.evidence = "the map gives its address";
    placement.bits = std::max(0.0, pattern.compare(device).bits);
    located_.placements.push_back(std::move(placement));
    located_.tensors.push_back({mapped.tensor, std::move(stored)});
    value = valuesToGoOnWith(value, device);
  }

  std::optional<Use> bestUse(Piece piece, const StoredTensor& tensor, const Pattern& pattern,
                             int64_t from, bool is_output) const {
    piece.offset = *piece.offset + std::exchange(piece.base, 0);
    const StoredBytes bytes(pattern.expected().reshaped(tensor.view), piece,
                            storageOf(piece.options, tensor.type, piece.shape, 0));
    const ByteRange addresses{*piece.offset, *piece.offset + bytes.size()};
    std::optional<Use> best;
    int compared = 0;
    while (const std::optional<WriteRun> run = log_.nextRun(addresses, from)) {
      Use use{piece, windowAround(log_, run->positions.begin, addresses.begin, bytes)};
      from = use.window.back().end;
      if (taken_.contains(from)) continue;
      readFromWindow(log_, use.window, use.piece);
      use.similarity =
          pattern.compare(readTensor({tensor.type, tensor.shape, tensor.view, {use.piece}}));
      if (use.similarity.agrees()) {
        best = std::move(use);
        break;
      }
      const bool is_better =
          use.similarity.share >= kMinShare && best && use.similarity.bits > best->similarity.bits;
      if (!best || is_better) best = std::move(use);
      if (++compared == kMaxUsesToCompare) break;
    }
    if (best && is_output) {
      // An output must still be there when the log ends.
      extendToEnd(log_, addresses, best->window);
      readFromWindow(log_, best->window, best->piece);
    }
    return best;
  }

  const WriteLog& log_;
  const TensorNames& names_;
  std::map<std::string, const MappedTensor*> mapped_;
  /// By tensor of the entry block: the position before which nothing made from it can be written.
  std::vector<int64_t> operands_start_;
  /// The ends of the windows that tensors have got.
  std::set<int64_t> taken_;
  Located located_;
};

}  // namespace

Located cutWritesByMap(const WriteLog& log, const DumpMap& map, const TensorNames& names,
                       const Replay& replay) {
  return WriteCutter(log, map, names).run(replay);
}

}  // namespace assay

#include "locate/write_window.h"

#include <algorithm>
#include <cassert>
#include <tuple>

namespace assay {
namespace {

/// The next run of writes on one side of the window.
struct Neighbour {
  WriteRun run;
  /// The bytes written elsewhere between it and the window.
  int64_t gap = 0;
  /// The share of its bytes that are the tensor's.
  double right_share = 0;

  /// Both sides may offer the same bytes. Right ones are the tensor's own, and else the nearer.
  auto rank() const { return std::tuple(right_share > 0.9, -gap, right_share); }
};

class Window {
 public:
  Window(const WriteLog& log, int64_t address, const StoredBytes& tensor)
      : log_(log),
        tensor_(tensor),
        addresses_{address, address + tensor.size()},
        is_written_(tensor.size()) {}

  std::vector<ByteRange> growFrom(int64_t position) {
    const std::optional<WriteRun> start = log_.previousRun(addresses_, position + 1);
    assert(start);
    const WriteRun first = *log_.nextRun(addresses_, start->positions.begin);
    take(first);
    std::optional<Neighbour> before = neighbourBefore(first);
    std::optional<Neighbour> after = neighbourAfter(first);
    while (before || after) {
      const bool goes_back = before && (!after || before->rank() > after->rank());
      std::optional<Neighbour>& side = goes_back ? before : after;
      const WriteRun run = side->run;
      // A stalled bus repeats a write, and a tile may be stored twice. That does no harm.
      const bool is_repeat = side->right_share == 1 && side->gap <= addresses_.size();
      if (!is_repeat && std::ranges::count(flagsOf(run), 1) > 0) {
        side.reset();
        continue;
      }
      take(run);
      side = goes_back ? neighbourBefore(run) : neighbourAfter(run);
    }
    std::ranges::sort(positions_, {}, &ByteRange::begin);
    return std::move(positions_);
  }

 private:
  std::span<uint8_t> flagsOf(const WriteRun& run) {
    return std::span(is_written_).subspan(run.address - addresses_.begin, run.positions.size());
  }

  void take(const WriteRun& run) {
    std::ranges::fill(flagsOf(run), 1);
    positions_.push_back(run.positions);
  }

  std::optional<Neighbour> neighbourBefore(const WriteRun& edge) const {
    const std::optional<WriteRun> run = log_.previousRun(addresses_, edge.positions.begin);
    if (!run) return std::nullopt;
    return Neighbour{*run, edge.positions.begin - run->positions.end, rightShareOf(*run)};
  }

  std::optional<Neighbour> neighbourAfter(const WriteRun& edge) const {
    const std::optional<WriteRun> run = log_.nextRun(addresses_, edge.positions.end);
    if (!run) return std::nullopt;
    return Neighbour{*run, run->positions.begin - edge.positions.end, rightShareOf(*run)};
  }

  double rightShareOf(const WriteRun& run) const {
    const int64_t offset = run.address - addresses_.begin;
    int64_t counted = 0;
    int64_t right = 0;
    for (int64_t i = 0; i < run.positions.size(); ++i) {
      if (tensor_.mask[offset + i] == 0) continue;
      ++counted;
      right += log_.bytes()[run.positions.begin + i] == tensor_.data.bytes[offset + i] ? 1 : 0;
    }
    return counted > 0 ? static_cast<double>(right) / static_cast<double>(counted) : 0;
  }

  const WriteLog& log_;
  const StoredBytes& tensor_;
  ByteRange addresses_;
  std::vector<uint8_t> is_written_;
  std::vector<ByteRange> positions_;
};

}  // namespace

std::vector<ByteRange> windowAround(const WriteLog& log, int64_t position, int64_t address,
                                    const StoredBytes& tensor) {
  return Window(log, address, tensor).growFrom(position);
}

void extendToEnd(const WriteLog& log, ByteRange addresses, std::vector<ByteRange>& window) {
  while (const std::optional<WriteRun> run = log.nextRun(addresses, window.back().end)) {
    window.push_back(run->positions);
  }
}

void readFromWindow(const WriteLog& log, const std::vector<ByteRange>& window, Piece& piece) {
  piece.source = log.memoryAt({window.front().begin, window.back().end});
}

Placement describeWindow(const WriteLog& log, int64_t address,
                         const std::vector<ByteRange>& window) {
  return {.file = Path(log.name()).filename(),
          .address = address,
          .first_time = log.timeAt(window.front().begin),
          .last_time = log.timeAt(window.back().end - 1)};
}

}  // namespace assay

#include "dump/write_log.h"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <map>

#include "core/text.h"

namespace assay {
namespace {

constexpr uint8_t kUnknown = ByteWindow::kLowHalfUnknown | ByteWindow::kHighHalfUnknown;

}  // namespace

class MemoryAtMoment : public Source {
 public:
  MemoryAtMoment(std::shared_ptr<const WriteLog> log, ByteRange window)
      : Source(log->name()), log_(std::move(log)), window_(window) {}

  /// Goes back in time, so the first value that it meets for a byte is the one that counts.
  ByteWindow read(ByteRange range, WordFormat /*word*/) const override {
    auto [window, content] = emptyWindow(range.size());
    std::vector<uint8_t>& flags = window.flags;
    int64_t open = range.size();
    for (auto run = log_->previousRun(range, window_.end); run && open > 0;
         run = log_->previousRun(range, run->positions.begin)) {
      const int64_t shift = run->address - range.begin - run->positions.begin;
      auto unknown =
          std::ranges::upper_bound(log_->unknown_, run->positions.begin, {}, &ByteRange::end);
      for (int64_t position = run->positions.begin; position < run->positions.end; ++position) {
        if (flags[position + shift] != ByteWindow::kMissing) continue;
        while (unknown != log_->unknown_.end() && unknown->end <= position) ++unknown;
        const bool is_unknown = unknown != log_->unknown_.end() && unknown->begin <= position;
        content[position + shift] = log_->bytes_[position];
        flags[position + shift] = is_unknown ? kUnknown : 0;
        --open;
      }
    }
    std::ranges::replace(flags, ByteWindow::kMissing, kUnknown);
    if (std::ranges::count(flags, 0) == range.size()) flags = {};
    return std::move(window);
  }

  std::vector<Spot> locate(const std::vector<int64_t>& addresses,
                           WordFormat /*word*/) const override {
    std::vector<Spot> spots = spotsFrom(0, addresses);
    std::multimap<int64_t, Spot*> open;
    for (Spot& spot : spots) {
      spot.is_unwritten = true;
      open.emplace(spot.byte_address, &spot);
    }
    // A byte that no write stores keeps the time of one that stored the rest of its word.
    const int64_t word = log_->word_bytes_;
    const auto word_start = [word](int64_t address) { return address - address % word; };
    for (int64_t before = window_.end; !open.empty();) {
      const ByteRange words{word_start(open.begin()->first),
                            word_start(open.rbegin()->first) + word};
      const auto run = log_->previousRun(words, before);
      if (!run || run->positions.end <= window_.begin) break;
      before = run->positions.begin;
      const int64_t shift = run->positions.begin - run->address;
      const ByteRange stored{std::max(before, window_.begin) - shift, run->positions.end - shift};
      auto entry = open.lower_bound(word_start(stored.begin));
      while (entry != open.end() && word_start(entry->first) < stored.end) {
        const int64_t nearest = std::clamp(entry->first, stored.begin, stored.end - 1);
        const bool is_stored = nearest == entry->first;
        *entry->second = {entry->first, log_->beatAt(nearest + shift).line,
                          log_->timeAt(nearest + shift), !is_stored};
        entry = is_stored ? open.erase(entry) : std::next(entry);
      }
    }
    return spots;
  }

 private:
  Outline scan() override { return {.end_word = 2 * kMaxAddress}; }

  std::shared_ptr<const WriteLog> log_;
  ByteRange window_;
};

WriteLog::WriteLog(std::string name, const DumpOptions& options)
    : name_(std::move(name)),
      counts_words_(countsWords(options)),
      is_unit_given_(!options.address_unit.empty()),
      is_high_first_(isHighLaneFirst(options)) {}

int64_t WriteLog::firstByteOf(const BusWrite& write) {
  const uint64_t lanes = write.lanes.size();
  const uint64_t address = *write.address;
  if (address > kMaxAddress / (counts_words_ ? lanes : 1)) {
    throw CannotRun(
        fmt::format("line {}: the address {:#x} lies beyond 2^56 bytes", write.line, address));
  }
  if (counts_words_) return static_cast<int64_t>(address * lanes);
  // On AXI an address may point into the word. The lanes before it are then off.
  const uint64_t skew = address % lanes;
  const std::span<const LaneState> all(write.lanes);
  const auto is_off = [](LaneState lane) { return lane == LaneState::Off; };
  if (std::ranges::all_of(is_high_first_ ? all.last(skew) : all.first(skew), is_off)) {
    return static_cast<int64_t>(address - skew);
  }
  if (address == last_bus_address_ + 1 && !is_off(all.front()) && !is_off(all.back()))
    ++steps_of_one_;
  return static_cast<int64_t>(address);
}

void WriteLog::add(const BusWrite& write) {
  assert(!write.lanes.empty() && write.data.size() == write.lanes.size());
  if (!write.address) {
    if (lost_++ == 0) first_lost_time_ = write.time;
    return;
  }
  const int64_t address = firstByteOf(write);
  last_bus_address_ = *write.address;
  const Beat beat{byte_spool_.size(), write.line, time_spool_.size()};
  const int64_t size = word_bytes_ = std::ssize(write.lanes);
  for (int64_t at = 0; at < size;) {
    const int64_t lane = is_high_first_ ? size - 1 - at : at;
    const LaneState state = write.lanes[lane];
    int64_t count = 1;
    while (!is_high_first_ && lane + count < size && write.lanes[lane + count] == state) ++count;
    if (state != LaneState::Off) {
      append(address + at, std::span(write.data).subspan(lane, count), state == LaneState::Unknown);
    }
    at += count;
  }
  if (byte_spool_.size() == beat.position) return;
  ++count_;
  beat_spool_.appendRecord(beat);
  time_spool_.append(bytesOf(write.time));
}

void WriteLog::append(int64_t address, ByteSpan bytes, bool is_unknown) {
  const int64_t position = byte_spool_.size();
  if (address != next_address_) {
    if (burst_spool_.size() % (kBurstsPerGroup * sizeof(Burst)) == 0)
      groups_.push_back({address, address});
    burst_spool_.appendRecord(Burst{position, address});
  }
  next_address_ = address + std::ssize(bytes);
  ByteRange& group = groups_.back();
  group = {std::min(group.begin, address), std::max(group.end, next_address_)};
  if (is_unknown) {
    unknown_spool_.appendRecord(ByteRange{position, position + std::ssize(bytes)});
    byte_spool_.append(std::vector<std::byte>(bytes.size()));
  } else {
    byte_spool_.append(bytes);
  }
}

void WriteLog::finish(std::string time_unit) {
  time_unit_ = std::move(time_unit);
  if (count_ == 0) throw CannotRun("there is no write in it. " + noteOnLostWrites());
  if (!is_unit_given_ && steps_of_one_ * 4 > count_) {
    throw CannotRun(fmt::format(
        "{} of its {} writes store a whole word one address above the write before, so the "
        "addresses seem to count words. Give --address-unit=word, or --address-unit=byte",
        steps_of_one_, count_));
  }
  bytes_ = byte_spool_.finish<std::byte>();
  bursts_ = burst_spool_.finish<Burst>();
  beats_ = beat_spool_.finish<Beat>();
  times_ = time_spool_.finish<char>();
  unknown_ = unknown_spool_.finish<ByteRange>();
}

std::string WriteLog::noteOnLostWrites() const {
  if (lost_ == 0) return {};
  return fmt::format("Writes with an X in their address were left out: {}, the first at time {}{}.",
                     lost_, printable(first_lost_time_), time_unit_);
}

size_t WriteLog::burstAt(int64_t position) const {
  assert(position >= 0 && position < std::ssize(bytes_));
  return std::ranges::upper_bound(bursts_, position, {}, &Burst::position) - bursts_.begin() - 1;
}

const WriteLog::Beat& WriteLog::beatAt(int64_t position) const {
  return *(std::ranges::upper_bound(beats_, position, {}, &Beat::position) - 1);
}

int64_t WriteLog::addressAt(int64_t position) const {
  const Burst& burst = bursts_[burstAt(position)];
  return burst.address + position - burst.position;
}

std::string WriteLog::timeAt(int64_t position) const {
  const Beat& beat = beatAt(position);
  const int64_t end = &beat == &beats_.back() ? std::ssize(times_) : (&beat + 1)->time_offset;
  if (end == beat.time_offset) return {};
  return std::string(&times_[beat.time_offset], end - beat.time_offset) + time_unit_;
}

std::optional<WriteRun> WriteLog::clip(size_t burst, ByteRange addresses,
                                       ByteRange positions) const {
  const int64_t shift = bursts_[burst].address - bursts_[burst].position;
  const int64_t last =
      burst + 1 < bursts_.size() ? bursts_[burst + 1].position : std::ssize(bytes_);
  const int64_t begin =
      std::max({bursts_[burst].position, positions.begin, addresses.begin - shift});
  const int64_t end = std::min({last, positions.end, addresses.end - shift});
  if (begin >= end) return std::nullopt;
  return WriteRun{begin + shift, {begin, end}};
}

std::optional<WriteRun> WriteLog::nextRun(ByteRange addresses, int64_t position) const {
  if (position >= std::ssize(bytes_)) return std::nullopt;
  for (size_t burst = burstAt(position); burst < bursts_.size(); ++burst) {
    if (!overlap(groups_[burst / kBurstsPerGroup], addresses)) {
      burst += kBurstsPerGroup - 1 - burst % kBurstsPerGroup;
    } else if (auto run = clip(burst, addresses, {position, INT64_MAX})) {
      return run;
    }
  }
  return std::nullopt;
}

std::optional<WriteRun> WriteLog::previousRun(ByteRange addresses, int64_t position) const {
  if (position <= 0) return std::nullopt;
  for (size_t burst = burstAt(position - 1) + 1; burst-- > 0;) {
    if (!overlap(groups_[burst / kBurstsPerGroup], addresses)) {
      burst -= burst % kBurstsPerGroup;
    } else if (auto run = clip(burst, addresses, {0, position})) {
      return run;
    }
  }
  return std::nullopt;
}

std::shared_ptr<Source> WriteLog::memoryAt(ByteRange window) const {
  return std::make_shared<MemoryAtMoment>(shared_from_this(), window);
}

}  // namespace assay

// The writes that a bus carried to a memory, in their order.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dump/dump_options.h"
#include "dump/source.h"
#include "dump/spool.h"

namespace assay {

enum class LaneState : uint8_t { Written, Unknown, Off };

/// One beat of the bus, as its log gives it.
struct BusWrite {
  /// In the bus's own unit. Nothing if it has an X.
  std::optional<uint64_t> address;
  /// Both by byte lane, the least significant first.
  std::vector<std::byte> data;
  std::vector<LaneState> lanes;
  std::string time;
  int64_t line = 0;
};

/// Bytes that were written one after another to rising addresses.
struct WriteRun {
  int64_t address = 0;
  ByteRange positions;
};

/// The written bytes form one stream, so a *position* in it names a byte and a moment alike.
class WriteLog : public std::enable_shared_from_this<WriteLog> {
 public:
  /// The options say what an address counts, and which lane has the lowest address.
  WriteLog(std::string name, const DumpOptions& options);

  void add(const BusWrite& write);
  /// To be called once, after the last add() and before anything below. `time_unit` follows every
  /// time. Refuses a log without a write, and one whose addresses plainly count words.
  void finish(std::string time_unit);

  const std::string& name() const { return name_; }
  /// A byte with an X or Z is 0.
  ByteSpan bytes() const { return bytes_; }
  int64_t addressAt(int64_t position) const;
  std::string timeAt(int64_t position) const;
  /// A sentence on the writes whose address was unknown, if there were any.
  std::string noteOnLostWrites() const;

  /// The first run of writes into the addresses from that position on, and the last one before it.
  std::optional<WriteRun> nextRun(ByteRange addresses, int64_t position) const;
  std::optional<WriteRun> previousRun(ByteRange addresses, int64_t position) const;

  /// The memory as it was at the end of a window of positions. A byte that was not written within
  /// the window is told to be unwritten. It holds its earlier value, or X if it has none.
  std::shared_ptr<Source> memoryAt(ByteRange window) const;

 private:
  friend class MemoryAtMoment;

  /// It reaches to the position of the next.
  struct Burst {
    int64_t position;
    int64_t address;
  };
  struct Beat {
    int64_t position;
    int64_t line;
    int64_t time_offset;
  };
  static constexpr size_t kBurstsPerGroup = 256;

  int64_t firstByteOf(const BusWrite& write);
  void append(int64_t address, ByteSpan bytes, bool is_unknown);
  size_t burstAt(int64_t position) const;
  const Beat& beatAt(int64_t position) const;
  std::optional<WriteRun> clip(size_t burst, ByteRange addresses, ByteRange positions) const;

  std::string name_;
  bool counts_words_;
  bool is_unit_given_;
  bool is_high_first_;
  std::string time_unit_;
  int64_t word_bytes_ = 1;

  Spool byte_spool_;
  Spool burst_spool_;
  Spool beat_spool_;
  Spool time_spool_;
  Spool unknown_spool_;
  ByteSpan bytes_;
  std::span<const Burst> bursts_;
  std::span<const Beat> beats_;
  std::span<const char> times_;
  /// The positions of X and Z, rising.
  std::span<const ByteRange> unknown_;
  /// The addresses that each group of bursts spans, so that a search can pass over it.
  std::vector<ByteRange> groups_;

  int64_t next_address_ = -1;
  uint64_t last_bus_address_ = 0;
  int64_t count_ = 0;
  /// Writes of whole words, each one address above the write before.
  int64_t steps_of_one_ = 0;
  int64_t lost_ = 0;
  std::string first_lost_time_;
};

}  // namespace assay

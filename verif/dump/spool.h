// Records that may be too many for the memory.
#pragma once

#include <cstdio>
#include <memory>
#include <span>
#include <vector>

#include "io/file.h"

namespace assay {

/// Bytes that are appended one after another and then read in any order. Beyond the first megabyte
/// they lie in a temporary file without a name, and take memory only where they are read.
class Spool {
 public:
  void append(ByteSpan bytes) {
    buffer_.insert(buffer_.end(), bytes.begin(), bytes.end());
    size_ += std::ssize(bytes);
    if (buffer_.size() >= kBufferBytes) flush();
  }
  template <class Record>
  void appendRecord(const Record& record) {
    append(std::as_bytes(std::span(&record, 1)));
  }
  int64_t size() const { return size_; }

  /// Ends the appending. The records stay valid for as long as the spool lives.
  template <class Record>
  std::span<const Record> finish() {
    const ByteSpan bytes = finishBytes();
    return {reinterpret_cast<const Record*>(bytes.data()), bytes.size() / sizeof(Record)};
  }

 private:
  static constexpr size_t kBufferBytes = size_t{1} << 20;

  void flush();
  ByteSpan finishBytes();

  std::vector<std::byte> buffer_;
  int64_t size_ = 0;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
  std::shared_ptr<void> mapping_;
};

}  // namespace assay

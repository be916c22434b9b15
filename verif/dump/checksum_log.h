// Logs in which a device gives a checksum of each tensor, in place of its bytes.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "dump/dump_options.h"
#include "dump/tensor_names.h"

namespace assay {

struct LoggedChecksum {
  NamedTensor tensor;
  uint32_t value = 0;
  int64_t line = 0;
};

/// The lines that have a tensor's name and a checksum in hex. All others are passed over. If some
/// of them have the word "crc" or "checksum", only those count.
std::vector<LoggedChecksum> readChecksumLog(const Path& path, const TensorNames& names);

/// The CRC-32 of zlib, Ethernet and TensorFlow Lite Micro, over the tensor's bytes as the options
/// store them. Padding is zero.
uint32_t checksumOf(const Tensor& tensor, const DumpOptions& options);
/// A line that readChecksumLog reads.
std::string formatChecksum(const std::string& name, uint32_t value);

}  // namespace assay

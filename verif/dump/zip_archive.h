// Zip files, through libzip.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "io/file.h"

struct zip;

namespace assay {

/// Its CannotRuns give the cause, but not the file.
class ZipReader {
 public:
  explicit ZipReader(const Path& path);

  std::vector<std::string> names() const;
  /// The member's first `limit` bytes, or all if it has fewer. Read to its end, it is checked
  /// against its CRC.
  SharedBytes read(size_t member, int64_t limit) const;

 private:
  std::unique_ptr<zip, void (*)(zip*)> archive_;
  mutable std::mutex reading_;
};

struct ZipMember {
  std::string name;
  std::string content;
};

/// An archive of uncompressed members, the same bytes on every run.
std::string formatZip(const std::vector<ZipMember>& members);

}  // namespace assay

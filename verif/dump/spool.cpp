#include "dump/spool.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

namespace assay {
namespace {

[[noreturn]] void refuseTemporaryFile() {
  throw CannotRun("cannot keep the writes in a temporary file under $TMPDIR: " +
                  std::generic_category().message(errno));
}

}  // namespace

void Spool::flush() {
  if (!file_) {
    std::error_code error;
    std::string name = std::filesystem::temp_directory_path(error) / "tosa-assay-XXXXXX";
    errno = error.value();
    const int descriptor = error ? -1 : mkstemp(name.data());
    if (descriptor < 0) refuseTemporaryFile();
    unlink(name.c_str());
    file_.reset(fdopen(descriptor, "w+b"));
  }
  if (!file_ || std::fwrite(buffer_.data(), 1, buffer_.size(), file_.get()) != buffer_.size()) {
    refuseTemporaryFile();
  }
  buffer_.clear();
}

ByteSpan Spool::finishBytes() {
  if (!file_) return buffer_;
  flush();
  buffer_.shrink_to_fit();
  if (std::fflush(file_.get()) != 0) refuseTemporaryFile();
  const auto size = static_cast<size_t>(size_);
  void* start = mmap(nullptr, size, PROT_READ, MAP_SHARED, fileno(file_.get()), 0);
  if (start == MAP_FAILED) refuseTemporaryFile();
  mapping_ = std::shared_ptr<void>(start, [size](void* mapped) { munmap(mapped, size); });
  return {static_cast<const std::byte*>(start), size};
}

}  // namespace assay

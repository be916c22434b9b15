#include "io/file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <iconv.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "core/buffer_pool.h"
#include "core/text.h"
#include "io/command_files.h"
#include "io/interrupts.h"
#include "io/leased_file.h"
#include "io/open_file.h"

namespace assay {
namespace {

/// A process may hold only some 65,000 mappings, and small files are read faster than mapped.
constexpr int64_t kMaxSmallFile = int64_t{64} << 10;
/// Past this, a copy costs noticeable time.
constexpr int64_t kMaxQuickCopy = int64_t{1} << 20;
/// Past this, a copy also costs noticeable memory.
constexpr int64_t kMaxCopiedFile = int64_t{64} << 20;

/// Touching fresh memory costs more than copying to it, and huge pages halve that.
std::shared_ptr<void> allocateBytes(size_t size) {
  constexpr size_t kHugePage = size_t{2} << 20;
  if (size >= kHugePage) size = (size + kHugePage - 1) / kHugePage * kHugePage;
  const auto alignment = static_cast<std::align_val_t>(size >= kHugePage ? kHugePage : 16);
  std::shared_ptr<void> buffer(operator new(size, alignment),
                               [alignment](void* data) { operator delete(data, alignment); });
  if (size >= kHugePage) madvise(buffer.get(), size, MADV_HUGEPAGE);
  return buffer;
}

SharedBytes copyContent(const OpenFile& file, int64_t size) {
  if (size > kMaxCopiedFile && size > usableMemory())
    refuseFile(file.path(), "not enough memory to read " + formatBytes(size));
  std::shared_ptr<void> buffer = allocateBytes(size);
  auto* bytes = static_cast<std::byte*>(buffer.get());
  for (int64_t done = 0; done < size;) {
    const ssize_t count = read(file.number(), bytes + done, size - done);
    if (count < 0 && errno != EINTR) refuseWithErrno(file.path(), "read");
    if (count == 0) refuseFile(file.path(), kChangedFile);
    done += std::max<ssize_t>(count, 0);
  }
  return {std::move(buffer), {bytes, static_cast<size_t>(size)}};
}

/// While it lives, reading a part of the mapping that the file has lost ends with exit code 3.
std::shared_ptr<OnInterrupt> guardOf(const OpenFile& file, ByteSpan mapping) {
  return std::make_shared<OnInterrupt>(
      OnInterrupt::Action::PrintIfFaultIn,
      fmt::format("{}: {}\n", printable(file.path().native()), kChangedFile), mapping);
}

SharedBytes mapContent(const OpenFile& file, size_t size) {
  void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number(), 0);
  if (data == MAP_FAILED) refuseWithErrno(file.path(), "map into memory");
  const ByteSpan bytes(static_cast<const std::byte*>(data), size);
  const auto unmap = [size, guard = guardOf(file, bytes)](void* mapped) { munmap(mapped, size); };
  return {std::shared_ptr<void>(data, unmap), bytes, true};
}

SharedBytes readWhole(const OpenFile& file, const FileStatus& status) {
  const int64_t size = status.st_size;
  const bool notices_changes = areInterruptsHandled() && CommandFiles::current() != nullptr;
  if (!notices_changes || size <= kMaxQuickCopy) return copyContent(file, size);
  if (size > kMaxCopiedFile) return mapContent(file, size);
  const std::shared_ptr<void> leased = mapUnderLease(file, size);
  if (!leased) return copyContent(file, size);
  // A lease runs out if this process is stopped for long, so changes are still looked for.
  CommandFiles::current()->noteRead(file.path(), status, true);
  const ByteSpan bytes(static_cast<const std::byte*>(leased.get()), size);
  return {std::shared_ptr<void>(leased.get(), [leased, guard = guardOf(file, bytes)](void*) {}),
          bytes};
}

SharedBytes readOnDemand(const OpenFile& file, const FileStatus& status) {
  const int64_t size = status.st_size;
  return size <= kMaxSmallFile ? copyContent(file, size) : mapContent(file, size);
}

SharedBytes load(const Path& path, SharedBytes (*read)(const OpenFile&, const FileStatus&)) {
  // O_NONBLOCK, because opening a named pipe would otherwise wait for a writer.
  const OpenFile file(path, O_RDONLY | O_NONBLOCK, "read");
  const FileStatus before = file.status();
  if (S_ISDIR(before.st_mode)) refuseFile(path, "this is a folder, not a file");
  if (!S_ISREG(before.st_mode)) refuseFile(path, "this is a device or a pipe, not a file");
  SharedBytes content = read(file, before);
  if (hasChanged(before, file.status())) refuseFile(path, kChangedFile);
  if (CommandFiles* files = CommandFiles::current())
    files->noteRead(path, before, content.is_mapped);
  return content;
}

std::string fromUtf16(ByteSpan bytes) {
  std::string text(bytes.size() * 2, '\0');
  char* in = const_cast<char*>(reinterpret_cast<const char*>(bytes.data()));
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<intptr_t>(converter) == -1) throw CannotRun("save this text as UTF-8");
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  if (in_left != 0) throw CannotRun("the text is marked as UTF-16, but is not");
  text.resize(text.size() - out_left);
  return text;
}

}  // namespace

SharedBytes SharedBytes::copyOf(ByteSpan bytes) {
  const std::shared_ptr<void> buffer = allocateBytes(bytes.size());
  auto* copy = static_cast<std::byte*>(buffer.get());
  std::ranges::copy(bytes, copy);
  return {buffer, {copy, bytes.size()}};
}

void SharedBytes::release(ByteSpan part) const {
  if (!is_mapped) return;
  const size_t before = reinterpret_cast<uintptr_t>(part.data()) % sysconf(_SC_PAGESIZE);
  madvise(const_cast<std::byte*>(part.data() - before), before + part.size(), MADV_DONTNEED);
}

void refuseFile(const Path& path, std::string_view cause) {
  throw CannotRun(fmt::format("{}: {}", printable(path.native()), cause));
}

SharedBytes readFile(const Path& path) { return load(path, readWhole); }

SharedBytes mapFile(const Path& path) { return load(path, readOnDemand); }

std::string decodeText(ByteSpan bytes) {
  std::string_view text = SharedBytes{.bytes = bytes}.text();
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) return fromUtf16(bytes);
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  return std::string(text);
}

}  // namespace assay

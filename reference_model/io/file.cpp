#include "io/file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <iconv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <system_error>
#include <utility>

#include "core/text.h"
#include "tosa_assay/tensor.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuseWithErrno(const Path& path, std::string_view action) {
  refuseFile(path, fmt::format("cannot {}: {}", action, std::generic_category().message(errno)));
}

void requireUsableName(const Path& path) {
  if (path.native().find('\0') != std::string::npos) refuseFile(path, "the name holds a NUL");
}

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(); }

  int get() const { return number_; }
  bool close() { return number_ < 0 || ::close(std::exchange(number_, -1)) == 0; }

 private:
  int number_;
};

void writeParts(Descriptor& file, const Path& path, std::initializer_list<ByteSpan> parts) {
  if (file.get() < 0) refuseWithErrno(path, "write");
  for (ByteSpan part : parts) {
    while (!part.empty()) {
      const ssize_t written = write(file.get(), part.data(), part.size());
      if (written < 0 && errno != EINTR) refuseWithErrno(path, "write");
      if (written > 0) part = part.subspan(written);
    }
  }
  // A network file system may report a full disk only here.
  if (!file.close()) refuseWithErrno(path, "write");
}

/// Standard output or standard error, if the path leads to what that is connected to, or else null.
std::FILE* standardStreamAt(const Path& path) {
  struct stat file {};
  if (stat(path.c_str(), &file) != 0) return nullptr;
  for (std::FILE* stream : {stdout, stderr}) {
    struct stat open_file {};
    if (fstat(fileno(stream), &open_file) == 0 && open_file.st_dev == file.st_dev &&
        open_file.st_ino == file.st_ino)
      return stream;
  }
  return nullptr;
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
  const auto buffer = std::make_shared<Tensor>(Tensor::zeros(DType::Int8, {std::ssize(bytes)}));
  if (!bytes.empty()) std::memcpy(buffer->mutableData<std::byte>(), bytes.data(), bytes.size());
  return {buffer, buffer->bytes()};
}

void refuseFile(const Path& path, std::string_view cause) {
  throw CannotRun(fmt::format("{}: {}", printable(path.native()), cause));
}

SharedBytes mapFile(const Path& path) {
  requireUsableName(path);
  // O_NONBLOCK, because opening a named pipe would otherwise wait for a writer.
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status {};
  if (file.get() < 0 || fstat(file.get(), &status) != 0) refuseWithErrno(path, "read");
  if (S_ISDIR(status.st_mode)) refuseFile(path, "this is a folder, not a file");
  if (!S_ISREG(status.st_mode)) refuseFile(path, "this is a device or a pipe, not a file");

  // A process may hold only some 65,000 mappings, and small files are read faster than mapped.
  constexpr size_t kSmallFile = size_t{64} << 10;
  const auto size = static_cast<size_t>(status.st_size);
  if (size <= kSmallFile) {
    std::string content(size, '\0');
    if (read(file.get(), content.data(), size) != status.st_size) refuseWithErrno(path, "read");
    return SharedBytes::copyOf(bytesOf(content));
  }
  void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (data == MAP_FAILED) refuseWithErrno(path, "map into memory");
  return {std::shared_ptr<void>(data, [size](void* mapped) { munmap(mapped, size); }),
          {static_cast<const std::byte*>(data), size}};
}

std::string decodeText(ByteSpan bytes) {
  std::string_view text = SharedBytes{.bytes = bytes}.text();
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) return fromUtf16(bytes);
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  return std::string(text);
}

OutputFiles::~OutputFiles() {
  for (const Pending& file : pending_) unlink(file.temporary.c_str());
}

void OutputFiles::add(const Path& path, std::initializer_list<ByteSpan> parts) {
  requireUsableName(path);
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (fs::is_directory(status) || !path.has_filename()) {
    refuseFile(path, "cannot write: this is a folder");
  }
  if (status.type() == fs::file_type::none) refuseFile(path, "cannot write: " + error.message());
  if (std::FILE* stream = fs::exists(status) ? standardStreamAt(path) : nullptr) {
    // /dev/stdout may lead to a file that already holds a log, which replacing it would lose.
    std::fflush(stream);
    Descriptor copy(fcntl(fileno(stream), F_DUPFD_CLOEXEC, 0));
    return writeParts(copy, path, parts);
  }
  if (fs::is_other(status)) {
    // A device or a pipe is written to and not replaced. O_NONBLOCK makes a pipe that nobody reads
    // an error, where it would be a wait without end.
    Descriptor device(open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NONBLOCK));
    if (device.get() >= 0) fcntl(device.get(), F_SETFL, O_WRONLY);
    return writeParts(device, path, parts);
  }

  // Through a symbolic link, it is the file at the far end that is replaced.
  const Path target = fs::exists(status) ? fs::canonical(path, error) : path;
  const Path folder = target.parent_path();
  if (!folder.empty() && !fs::create_directories(folder, error) && error) {
    refuseFile(path, "cannot make its folder: " + error.message());
  }
  const Path temporary = folder / fmt::format(".tosa-assay-{}-{}-{}.part", getpid(),
                                              static_cast<const void*>(this), pending_.size());
  constexpr mode_t kReadWrite = 0666;
  Descriptor file(open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kReadWrite));
  const bool is_made = file.get() >= 0;
  try {
    writeParts(file, path, parts);
  } catch (const CannotRun&) {
    if (is_made) unlink(temporary.c_str());
    throw;
  }
  pending_.push_back({temporary, target});
}

void OutputFiles::commit() {
  for (const Pending& file : pending_) {
    if (rename(file.temporary.c_str(), file.target.c_str()) != 0) {
      refuseWithErrno(file.target, "write");
    }
  }
  pending_.clear();
}

void writeFile(const Path& path, std::string_view content) {
  OutputFiles files;
  files.add(path, {bytesOf(content)});
  files.commit();
}

}  // namespace assay

#include "io/open_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

namespace assay {
namespace {

void requireUsableName(const Path& path) {
  if (path.native().find('\0') != std::string::npos) refuseFile(path, "the name holds a NUL");
}

}  // namespace

void refuseWithErrno(const Path& path, std::string_view action) {
  refuseFile(path, fmt::format("cannot {}: {}", action, std::generic_category().message(errno)));
}

std::optional<FileStatus> statusOf(const Path& path) {
  FileStatus status{};
  return stat(path.c_str(), &status) == 0 ? std::optional(status) : std::nullopt;
}

bool isSameFile(const FileStatus& one, const FileStatus& other) {
  return one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

bool hasChanged(const FileStatus& before, const FileStatus& after) {
  return before.st_size != after.st_size || before.st_mtim.tv_sec != after.st_mtim.tv_sec ||
         before.st_mtim.tv_nsec != after.st_mtim.tv_nsec;
}

Path resolvePath(const Path& path) {
  namespace fs = std::filesystem;
  requireUsableName(path);
  std::error_code error;
  Path resolved = fs::absolute(path.empty() ? "." : path, error);
  // weakly_canonical leaves a link that leads nowhere, and the links after a missing "folder/..".
  constexpr int kMaxLinks = 40;
  for (int links = 0; links < kMaxLinks && !error; ++links) {
    Path next = fs::weakly_canonical(resolved, error);
    if (!next.has_filename()) next = next.parent_path();
    std::error_code no_link;
    if (const Path far = fs::read_symlink(next, no_link); !no_link) next = next.parent_path() / far;
    if (!error && no_link && next == resolved) return resolved;
    resolved = std::move(next);
  }
  refuseFile(path, "cannot write: " + (error ? error.message() : "too many symbolic links"));
}

OpenFile::OpenFile(const Path& path, int flags, std::string_view action) : path_(path) {
  requireUsableName(path);
  number_ = open(path.c_str(), flags | O_CLOEXEC);
  if (number_ < 0) refuseWithErrno(path, action);
}

OpenFile::OpenFile(int number, Path path) : path_(std::move(path)), number_(number) {
  if (number_ < 0) refuseWithErrno(path_, "write");
}

OpenFile::~OpenFile() {
  if (number_ >= 0) ::close(number_);
}

FileStatus OpenFile::status() const {
  FileStatus status{};
  if (fstat(number_, &status) != 0) refuseWithErrno(path_, "read");
  return status;
}

void OpenFile::write(ByteSpan bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = ::write(number_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) refuseWithErrno(path_, "write");
    if (written > 0) bytes = bytes.subspan(written);
  }
}

void OpenFile::close() {
  if (::close(std::exchange(number_, -1)) != 0) refuseWithErrno(path_, "write");
}

}  // namespace assay

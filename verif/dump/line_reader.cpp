#include "dump/line_reader.h"

#include <fmt/format.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "core/text.h"
#include "io/command_files.h"

namespace assay {
namespace {

constexpr size_t kBufferBytes = size_t{1} << 18;

gzFile openStream(const Path& path) {
  if (path == "-") return gzdopen(dup(STDIN_FILENO), "rb");
  noteRead(path);
  return gzopen(path.c_str(), "rbe");
}

}  // namespace

LineReader::LineReader(const Path& path)
    : file_(openStream(path), gzclose), buffer_(kBufferBytes, 0) {
  if (!file_) throw CannotRun("cannot read: " + std::generic_category().message(errno));
  readMore();
  // Only a byte order mark calls for decoding, and that needs the whole text.
  if (ahead().starts_with("\xFF\xFE") || ahead().starts_with("\xFE\xFF")) {
    while (readMore()) {
    }
    buffer_ = decodeText(bytesOf(ahead()));
    end_ = buffer_.size();
  }
  if (ahead().starts_with("\xEF\xBB\xBF")) start_ += 3;
  const auto has = [&](char c) { return ahead().find(c) != std::string_view::npos; };
  if (has('\r') && !has('\n')) line_end_ = '\r';
}

bool LineReader::readMore() {
  if (gzeof(file_.get()) != 0) return false;
  std::memmove(buffer_.data(), buffer_.data() + start_, end_ - start_);
  end_ -= start_;
  start_ = 0;
  if (end_ >= kMaxLineBytes) {
    throw CannotRun(fmt::format("line {}: a line, or a log in UTF-16, has at most {}", number_ + 1,
                                formatBytes(kMaxLineBytes)));
  }
  if (end_ == buffer_.size()) buffer_.resize(std::max(2 * end_, kBufferBytes));
  const int count =
      gzread(file_.get(), &buffer_[end_], static_cast<unsigned>(buffer_.size() - end_));
  int error = Z_OK;
  gzerror(file_.get(), &error);
  if (error == Z_ERRNO) throw CannotRun("cannot read: " + std::generic_category().message(errno));
  if (error != Z_OK) throw CannotRun("the compressed data is damaged or cut short");
  end_ += count;
  return count > 0;
}

bool LineReader::next() {
  size_t length = ahead().find(line_end_);
  while (length == std::string_view::npos && readMore()) length = ahead().find(line_end_);
  if (start_ == end_) return false;
  is_unfinished_ = length == std::string_view::npos;
  line_ = ahead().substr(0, length);
  start_ += line_.size() + (is_unfinished_ ? 0 : 1);
  if (line_.ends_with('\r')) line_.remove_suffix(1);
  ++number_;
  return true;
}

void LineReader::refuse(std::string_view cause) const {
  throw CannotRun(fmt::format("line {}: {}", number_, cause));
}

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && isBlank(text.front())) text.remove_prefix(1);
  while (!text.empty() && isBlank(text.back())) text.remove_suffix(1);
  return text;
}

std::vector<std::string_view> splitFields(std::string_view line, char separator) {
  std::vector<std::string_view> fields;
  bool is_quoted = false;
  size_t start = 0;
  for (size_t at = 0; at <= line.size(); ++at) {
    if (at < line.size()) {
      is_quoted = is_quoted != (line[at] == '"');
      if (is_quoted || !(separator == ' ' ? isBlank(line[at]) : line[at] == separator)) continue;
    }
    std::string_view field = trimmed(line.substr(start, at - start));
    start = at + 1;
    if (field.empty() && separator == ' ') continue;
    if (field.size() >= 2 && field.front() == '"' && field.back() == '"') {
      field = field.substr(1, field.size() - 2);
    }
    fields.push_back(field);
  }
  return fields;
}

}  // namespace assay

#include "dump/text_cursor.h"

#include <fmt/format.h>

#include <algorithm>

#include "dump/line_reader.h"

namespace assay {
namespace {

/// Pages that were read stay in memory while their mapping lives, so a long walk maps anew.
constexpr size_t kBytesPerMapping = size_t{1} << 20;

}  // namespace

TextCursor::TextCursor(Path path) : path_(std::move(path)) { open(); }

void TextCursor::open() {
  text_ = mapFile(path_);
  touched_ = 0;
  // A memory image can be too large to copy, and only a byte order mark calls for decoding.
  is_mapped_ = text_.bytes.empty() || text_.bytes[0] < std::byte{0x80};
  if (!is_mapped_) text_ = SharedBytes::copyOf(bytesOf(decodeText(text_.bytes)));
  if (position_.offset > text_.bytes.size()) refuse("the file has shrunk since it was opened");
}

std::string_view TextCursor::take(size_t count) {
  const std::string_view taken = rest().substr(0, count);
  position_.offset += taken.size();
  touched_ += taken.size();
  return taken;
}

void TextCursor::skipCharacter() {
  const std::string_view text = rest();
  if (text[0] == '\n' || (text[0] == '\r' && !text.starts_with("\r\n"))) ++position_.line;
  ++position_.offset;
  ++touched_;
}

bool TextCursor::skipBlanks() {
  if (touched_ > kBytesPerMapping && is_mapped_) open();
  for (std::string_view text = rest(); !text.empty(); text = rest()) {
    if (isBlank(text[0])) {
      skipCharacter();
    } else if (text[0] != '/' && text[0] != '#') {
      return true;
    } else if (text[0] == '#' || text.starts_with("//")) {
      take(text.find_first_of("\r\n"));
    } else if (text.starts_with("/*")) {
      const size_t close = text.find("*/", 2);
      ended_in_comment_ = close == std::string_view::npos;
      for (size_t left = ended_in_comment_ ? text.size() : close + 2; left > 0; --left) {
        skipCharacter();
      }
    } else {
      return true;
    }
  }
  return false;
}

void TextCursor::refuse(std::string_view cause) const {
  throw CannotRun(fmt::format("line {}: {}", position_.line, cause));
}

}  // namespace assay

#pragma once

#include <cstdint>
#include <string_view>

#include "io/file.h"

namespace assay {

struct TextPosition {
  size_t offset = 0;
  int64_t line = 1;
};

/// Walks a text file that has the comments of C and Verilog, and counts its lines.
class TextCursor {
 public:
  explicit TextCursor(Path path);

  TextPosition position() const { return position_; }
  void moveTo(TextPosition position) { position_ = position; }
  std::string_view rest() const { return text_.text().substr(position_.offset); }
  /// Moves on within the line, and returns what was passed.
  std::string_view take(size_t count);

  /// Skips white space, comments, and lines from a "#" on. Returns whether any text is left. What
  /// take() and rest() gave before is invalid afterwards.
  bool skipBlanks();
  /// Whether the text ended inside a /* comment.
  bool endedInComment() const { return ended_in_comment_; }

  /// Throws a CannotRun that says "line <number>: <cause>".
  [[noreturn]] void refuse(std::string_view cause) const;

 private:
  void open();
  void skipCharacter();

  Path path_;
  SharedBytes text_;
  bool is_mapped_ = false;
  /// How far the cursor has moved on this mapping.
  size_t touched_ = 0;
  TextPosition position_;
  bool ended_in_comment_ = false;
};

}  // namespace assay

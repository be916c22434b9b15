// The tokens of MLIR. What a character means depends on where it stands ("1x2xf32", "0x7F"), so
// the parser asks for the token that it expects. White space and comments are passed over.
#pragma once

#include <string>
#include <string_view>

#include "mlir/source.h"

namespace assay::mlir {

class Scanner {
 public:
  Scanner(Source& source, Range range)
      : source_(source),
        text_(source.text().substr(0, range.end)),
        at_(range.begin),
        released_(range.begin) {}

  Source& source() const { return source_; }
  /// Where the next token starts.
  size_t offset();
  /// The text from an earlier offset to the end of the last token.
  std::string_view textFrom(size_t begin) const;
  bool atEnd() { return offset() == text_.size(); }
  /// The first character of the next token, or NUL at the end.
  char peek() { return atEnd() ? '\0' : text_[at_]; }

  /// Punctuation.
  bool startsWith(std::string_view token) { return text_.substr(offset()).starts_with(token); }
  bool take(std::string_view token);
  void expect(std::string_view token);

  /// A bare identifier, such as "tosa.add". It is empty if something else comes next.
  std::string_view peekWord();
  std::string_view word();
  bool takeKeyword(std::string_view keyword);
  void expectKeyword(std::string_view keyword);
  /// An identifier with its sigil, such as "%arg0", "^bb0", "#loc3" or "!tosa.shape".
  std::string_view prefixedName(char sigil);

  /// The digits of a count, a dimension or a line.
  int64_t decimal();
  /// An integer or a float, with its sign, as it is spelled.
  std::string_view number();
  /// A string literal with its escapes resolved.
  std::string string();
  /// What stands between a string's quotes, which may be any length.
  Range skipString();
  /// From an opening bracket of any kind to just after its partner.
  void skipBracketed();

  /// Calls `item` for each entry of a list with commas, up to and with the `closing` token.
  template <class Item>
  void list(std::string_view closing, Item item) {
    if (take(closing)) return;
    do {
      item();
    } while (take(","));
    expect(closing);
  }

  [[noreturn]] void fail(std::string_view cause) { source_.fail(offset(), cause); }
  /// Says what came in its place.
  [[noreturn]] void failExpecting(std::string_view what);

 private:
  void advance(size_t length);
  void skipLine();
  /// Keeps a long constant from staying in memory as text.
  void releaseBehind();

  Source& source_;
  std::string_view text_;
  size_t at_;
  size_t token_end_ = 0;
  size_t released_;
};

/// Refuses input that is nested too deeply for the stack. One lives for each level.
class Nesting {
 public:
  Nesting(int& depth, const Source& source, size_t offset);
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  ~Nesting() { --depth_; }

 private:
  int& depth_;
};

inline bool isDigit(char c) { return c >= '0' && c <= '9'; }
inline bool isLetter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
/// 0 to 15, or -1 for a character that is no hexadecimal digit.
constexpr int hexDigitOf(char c) {
  if (c >= '0' && c <= '9') return c - '0';
  if (c >= 'A' && c <= 'F') return c - 'A' + 10;
  return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

}  // namespace assay::mlir

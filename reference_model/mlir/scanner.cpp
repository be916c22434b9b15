#include "mlir/scanner.h"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <charconv>

#include "core/text.h"

namespace assay::mlir {
namespace {

constexpr size_t kNotFound = std::string_view::npos;
constexpr size_t kStride = size_t{1} << 20;

bool continuesWord(char c) { return isLetter(c) || isDigit(c) || c == '_' || c == '$' || c == '.'; }

template <class Predicate>
size_t skipWhile(std::string_view text, size_t at, Predicate predicate) {
  while (at < text.size() && predicate(text[at])) ++at;
  return at;
}

}  // namespace

size_t Scanner::offset() {
  while (at_ < text_.size()) {
    const char c = text_[at_];
    if (c == ' ' || c == '\n' || c == '\t' || c == '\r') {
      ++at_;
    } else if (c == '/' && text_.substr(at_).starts_with("//")) {
      skipLine();
    } else {
      break;
    }
  }
  return at_;
}

void Scanner::skipLine() {
  at_ = skipWhile(text_, at_, [](char c) { return c != '\n' && c != '\r'; });
}

void Scanner::advance(size_t length) {
  token_end_ = at_ += length;
  releaseBehind();
}

void Scanner::releaseBehind() {
  if (at_ - released_ < kStride) return;
  source_.release({released_, at_});
  released_ = at_;
}

std::string_view Scanner::textFrom(size_t begin) const {
  assert(begin <= token_end_);
  return text_.substr(begin, token_end_ - begin);
}

bool Scanner::take(std::string_view token) {
  if (peek() != token.front() || !text_.substr(at_).starts_with(token)) return false;
  advance(token.size());
  return true;
}

void Scanner::expect(std::string_view token) {
  if (!take(token)) failExpecting(quote(token));
}

std::string_view Scanner::peekWord() {
  if (!isLetter(peek()) && peek() != '_') return {};
  return text_.substr(at_, skipWhile(text_, at_, continuesWord) - at_);
}

std::string_view Scanner::word() {
  const std::string_view found = peekWord();
  advance(found.size());
  return found;
}

bool Scanner::takeKeyword(std::string_view keyword) {
  if (peekWord() != keyword) return false;
  advance(keyword.size());
  return true;
}

void Scanner::expectKeyword(std::string_view keyword) {
  if (!takeKeyword(keyword)) failExpecting(quote(keyword));
}

std::string_view Scanner::prefixedName(char sigil) {
  const size_t begin = offset();
  const size_t end =
      skipWhile(text_, begin + 1, [](char c) { return continuesWord(c) || c == '-'; });
  if (peek() != sigil || end == begin + 1)
    failExpecting(fmt::format("a name that starts with {}", sigil));
  advance(end - begin);
  return textFrom(begin);
}

int64_t Scanner::decimal() {
  if (!isDigit(peek())) failExpecting("a number");
  int64_t value = 0;
  const char* first = text_.data() + at_;
  const auto [end, error] = std::from_chars(first, text_.data() + text_.size(), value);
  if (error != std::errc()) fail("the number has more than 63 bits");
  advance(end - first);
  return value;
}

std::string_view Scanner::number() {
  const size_t begin = offset();
  size_t end = begin + (peek() == '-' ? 1 : 0);
  const auto has = [&](size_t at, std::string_view choices) {
    return at < text_.size() && std::ranges::find(choices, text_[at]) != choices.end();
  };
  if (end == text_.size() || !isDigit(text_[end])) failExpecting("a number");
  if (text_.substr(end).starts_with("0x")) {
    end = skipWhile(text_, end + 2, [](char c) { return hexDigitOf(c) >= 0; });
  } else {
    end = skipWhile(text_, end, isDigit);
    if (has(end, ".")) end = skipWhile(text_, end + 1, isDigit);
    if (has(end, "eE")) end = skipWhile(text_, end + (has(end + 1, "+-") ? 2 : 1), isDigit);
  }
  advance(end - begin);
  return textFrom(begin);
}

Range Scanner::skipString() {
  if (peek() != '"') failExpecting("a string");
  const size_t begin = ++at_;
  while (at_ < text_.size()) {
    std::string_view piece = text_.substr(at_, kStride);
    const size_t quote_at = piece.find('"');
    piece = piece.substr(0, quote_at);
    if (piece.find('\n') != kNotFound) break;
    advance(piece.size());
    if (quote_at == kNotFound) continue;
    size_t backslashes = 0;
    while (text_[at_ - backslashes - 1] == '\\') ++backslashes;
    advance(1);
    if (backslashes % 2 == 0) return {begin, at_ - 1};
  }
  source_.fail(begin - 1, "the string does not end on its line");
}

std::string Scanner::string() {
  const Range range = skipString();
  std::string value;
  for (size_t at = range.begin; at < range.end; ++at) {
    if (text_[at] != '\\') {
      value += text_[at];
      continue;
    }
    const char code = text_[++at];
    if (code == 'n' || code == 't') {
      value += code == 'n' ? '\n' : '\t';
    } else if (code == '"' || code == '\\') {
      value += code;
    } else if (hexDigitOf(code) >= 0 && hexDigitOf(text_[at + 1]) >= 0) {
      value += static_cast<char>(16 * hexDigitOf(code) + hexDigitOf(text_[++at]));
    } else {
      source_.fail(at - 1, "the string has an unknown escape");
    }
  }
  return value;
}

void Scanner::skipBracketed() {
  constexpr std::string_view kOpening = "([{<";
  const size_t begin = offset();
  const size_t kind = kOpening.find(peek());
  if (kind == kNotFound) failExpecting("an opening bracket");
  const char opening = kOpening[kind];
  const char closing = ")]}>"[kind];
  for (int64_t depth = 0; at_ < text_.size();) {
    const char c = text_[at_];
    if (c == '"') {
      skipString();
    } else if (c == '/' && text_.substr(at_).starts_with("//")) {
      skipLine();
    } else if (c == opening) {
      ++depth;
      ++at_;
    } else if (c == closing && (c != '>' || text_[at_ - 1] != '-') && --depth == 0) {
      return advance(1);
    } else if (++at_ % kStride == 0) {
      releaseBehind();
    }
  }
  source_.fail(begin, fmt::format("this \"{}\" is never closed; is the file cut short?", opening));
}

void Scanner::failExpecting(std::string_view what) {
  std::string found = quote(peekWord().empty() ? text_.substr(at_, 1) : peekWord());
  if (atEnd()) found = "nothing more";
  if (const auto byte = static_cast<unsigned char>(peek()); byte >= 0x80)
    found = fmt::format("a character that is not ASCII (byte 0x{:02X})", byte);
  fail(fmt::format("expected {}, but found {}", what, found));
}

Nesting::Nesting(int& depth, const Source& source, size_t offset) : depth_(depth) {
  if (depth >= kMaxNesting)
    source.fail(offset, fmt::format("this is nested more than {} deep", kMaxNesting));
  ++depth_;
}

}  // namespace assay::mlir

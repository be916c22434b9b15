#include "dump/word_scanner.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/text.h"

namespace assay {
namespace {

/// Even with the widest words, a byte address stays far from overflowing.
constexpr int64_t kMaxWordAddress = int64_t{1} << 48;

bool endsWord(std::string_view rest) {
  const char c = rest[0];
  return c == ' ' || (c >= '\t' && c <= '\r') || c == '#' || rest.starts_with("//") ||
         rest.starts_with("/*");
}

/// What CSV files and printed lists have between their numbers, beside blanks.
bool isPunctuation(char c) {
  return std::string_view(",;\"'[]()").find(c) != std::string_view::npos;
}

std::string_view decimalWordAt(std::string_view text) {
  size_t length = 0;
  while (length < text.size() && !isPunctuation(text[length]) && !endsWord(text.substr(length))) {
    ++length;
  }
  return text.substr(0, length);
}

std::string describeStray(std::string_view text, int radix) {
  if (text.starts_with(':')) return "this is Intel HEX, not the text of $writememh";
  constexpr size_t kShown = 40;
  const std::string_view token = text.substr(0, std::min(text.find_first_of(" \t\r\n"), kShown));
  return fmt::format("{} is not {} word", quote(token),
                     radix == 16  ? "a hex"
                     : radix == 8 ? "an octal"
                                  : "a binary");
}

/// The radix that follows a key such as "dataradix=", or 0.
int radixAfter(std::string_view header, std::string_view key) {
  const size_t at = header.find(key);
  if (at == std::string_view::npos || at + key.size() == header.size()) return 0;
  switch (header[at + key.size()]) {
    case 'h': return 16;
    case 'o': return 8;
    // Questa calls the digits 0, 1, X and Z symbolic.
    case 'b':
    case 's': return 2;
    case 'd':
    case 'u': return 10;
    default: throw CannotRun(fmt::format("the header's {} names no known radix", quote(key)));
  }
}

template <class Number, class Style>
bool parseWhole(std::string_view text, Number& number, Style style) {
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number, style);
  return error == std::errc() && stop == text.data() + text.size();
}

void countDigits(std::string_view word, DecimalNumber& number) {
  const size_t mark = word.find_first_of("eE");
  bool is_fraction = false;
  for (const char c : word.substr(0, mark)) {
    is_fraction = is_fraction || c == '.';
    if (c < '0' || c > '9') continue;
    number.digits += c != '0' || number.digits > 0 ? 1 : 0;
    number.last_place -= is_fraction ? 1 : 0;
  }
  if (mark == std::string_view::npos) return;
  int exponent = 0;
  const std::string_view power = word.substr(mark + 1);
  parseWhole(power.substr(power.starts_with('+') ? 1 : 0), exponent, 10);
  number.last_place += exponent;
}

}  // namespace

std::optional<DecimalNumber> parseDecimal(std::string_view word) {
  const bool is_negative = word.starts_with('-');
  if (is_negative || word.starts_with('+')) word.remove_prefix(1);
  if (word == "True" || word == "true") word = "1";
  if (word == "False" || word == "false") word = "0";
  const bool is_hex = word.starts_with("0x") || word.starts_with("0X");
  DecimalNumber number;
  uint64_t magnitude = 0;
  bool is_whole = parseWhole(word.substr(is_hex ? 2 : 0), magnitude, is_hex ? 16 : 10);
  if (is_whole) {
    number.real = static_cast<double>(magnitude);
  } else if (!word.starts_with('-') && parseWhole(word, number.real, std::chars_format::general)) {
    // numpy.savetxt writes 3 as 3.000000000000000000e+00.
    is_whole = number.real < 0x1p63 && number.real == std::floor(number.real);
    if (is_whole) magnitude = static_cast<uint64_t>(number.real);
  } else {
    return std::nullopt;
  }
  if (!is_hex) countDigits(word, number);
  if (is_whole && (!is_negative || magnitude <= uint64_t{1} << 63)) {
    number.integer = is_negative ? 0 - magnitude : magnitude;
  }
  if (is_negative) number.real = -number.real;
  return number;
}

WordSyntax syntaxOf(const Path& path, int radix) {
  TextCursor cursor(path);
  cursor.skipBlanks();
  const size_t length = cursor.position().offset;
  cursor.moveTo({});
  const std::string header = toLower(cursor.rest().substr(0, length));
  const int stated = radixAfter(header, "dataradix=");
  if (stated == 0) return {radix};
  return {stated, true, radixAfter(header, "addressradix=")};
}

WordScanner::WordScanner(const Path& path, WordSyntax syntax) : cursor_(path), syntax_(syntax) {
  if (syntax.radix == 10 && !syntax.is_stated) skipHeadings();
}

void WordScanner::skipHeadings() {
  constexpr int kMaxHeadings = 16;
  for (int count = 0; count < kMaxHeadings && cursor_.skipBlanks(); ++count) {
    const std::string_view rest = cursor_.rest();
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    const size_t start = std::ranges::find_if_not(line, isPunctuation) - line.begin();
    const std::string_view first = decimalWordAt(line.substr(start));
    // A lone "x" is a value that was never written, and not the name of a column.
    if (isAllUnknown(first) || first.starts_with('@') || parseDecimal(first)) return;
    cursor_.take(line.size());
  }
}

void WordScanner::resume(const Bookmark& bookmark) {
  cursor_.moveTo(bookmark.position);
  next_address_ = bookmark.next_address;
}

bool WordScanner::next() {
  while (cursor_.skipBlanks()) {
    const char first = cursor_.rest()[0];
    if (first == '@') {
      takeAddress();
    } else if (syntax_.radix == 10 && isPunctuation(first)) {
      cursor_.take(1);
    } else if (syntax_.label_radix == 0 || !takeLabel()) {
      syntax_.radix == 10 ? takeDecimal() : takeWord(syntax_.radix);
      ++next_address_;
      return true;
    }
  }
  if (cursor_.endedInComment()) cursor_.refuse("the file ends inside a /* comment");
  return false;
}

bool WordScanner::takeLabel() {
  const std::string_view label = decimalWordAt(cursor_.rest());
  if (!label.ends_with(':')) return false;
  if (!parseWhole(label.substr(0, label.size() - 1), next_address_, syntax_.label_radix) ||
      next_address_ < 0 || next_address_ > kMaxWordAddress) {
    cursor_.refuse(fmt::format("{} is no usable address", quote(label)));
  }
  cursor_.take(label.size());
  return true;
}

void WordScanner::takeWord(int radix) {
  const std::string_view text = cursor_.rest();
  size_t length = 0;
  digits_ = 0;
  for (; length < text.size(); ++length) {
    const uint8_t digit = hexDigitOf(text[length]);
    if (digit == kNoDigit || (digit >= radix && digit < kUnknownDigit)) break;
    digits_ += digit == kDigitSeparator ? 0 : 1;
  }
  if (digits_ == 0 || (length < text.size() && !endsWord(text.substr(length)))) {
    cursor_.refuse(describeStray(text, radix));
  }
  word_ = cursor_.take(length);
}

void WordScanner::takeDecimal() {
  word_ = cursor_.take(decimalWordAt(cursor_.rest()).size());
  number_ = parseDecimal(word_);
  if (!number_ && !isAllUnknown(word_)) {
    cursor_.refuse(fmt::format("{} is not a decimal number", quote(word_)));
  }
}

void WordScanner::takeAddress() {
  cursor_.take(1);
  if (cursor_.rest().starts_with("0x") || cursor_.rest().starts_with("0X")) cursor_.take(2);
  if (cursor_.rest().empty() || endsWord(cursor_.rest())) cursor_.refuse("@ has no address");
  takeWord(16);
  next_address_ = 0;
  for (const char c : word_) {
    const uint8_t digit = hexDigitOf(c);
    if (digit == kDigitSeparator) continue;
    next_address_ = next_address_ * 16 + digit;
    if (digit == kUnknownDigit || next_address_ > kMaxWordAddress) {
      cursor_.refuse(fmt::format("@{} is no usable address", printable(word_)));
    }
  }
}

}  // namespace assay

#include "dump/hex_scanner.h"

#include <fmt/format.h>

#include "core/text.h"

namespace assay {
namespace {

/// Even with the widest words, a byte address stays far from overflowing.
constexpr int64_t kLargestWordAddress = int64_t{1} << 48;

bool endsWord(std::string_view rest) {
  const char c = rest[0];
  return c == ' ' || (c >= '\t' && c <= '\r') || c == '#' || rest.starts_with("//") ||
         rest.starts_with("/*");
}

std::string describeStray(std::string_view text) {
  if (text.starts_with(':')) return "this is Intel HEX, not the text of $writememh";
  constexpr size_t kShown = 40;
  const std::string_view token = text.substr(0, std::min(text.find_first_of(" \t\r\n"), kShown));
  return fmt::format("{} is not a hex word", quote(token));
}

}  // namespace

void HexScanner::resume(const Bookmark& bookmark) {
  cursor_.moveTo(bookmark.position);
  next_address_ = bookmark.next_address;
}

bool HexScanner::next() {
  while (cursor_.skipBlanks()) {
    if (cursor_.rest()[0] == '@') {
      takeAddress();
      continue;
    }
    takeWord();
    ++next_address_;
    return true;
  }
  if (cursor_.endedInComment()) cursor_.refuse("the file ends inside a /* comment");
  return false;
}

void HexScanner::takeWord() {
  const std::string_view text = cursor_.rest();
  size_t length = 0;
  digits_ = 0;
  for (; length < text.size() && hexDigitOf(text[length]) != kNoDigit; ++length) {
    digits_ += text[length] == '_' ? 0 : 1;
  }
  if (digits_ == 0 || (length < text.size() && !endsWord(text.substr(length)))) {
    cursor_.refuse(describeStray(text));
  }
  word_ = cursor_.take(length);
}

void HexScanner::takeAddress() {
  cursor_.take(1);
  if (cursor_.rest().starts_with("0x") || cursor_.rest().starts_with("0X")) cursor_.take(2);
  if (cursor_.rest().empty() || endsWord(cursor_.rest())) cursor_.refuse("@ has no address");
  takeWord();
  next_address_ = 0;
  for (const char c : word_) {
    const uint8_t digit = hexDigitOf(c);
    if (digit == kDigitSeparator) continue;
    next_address_ = next_address_ * 16 + digit;
    if (digit == kUnknownDigit || next_address_ > kLargestWordAddress) {
      cursor_.refuse(fmt::format("@{} is no usable address", printable(word_)));
    }
  }
}

}  // namespace assay

#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "dump/text_cursor.h"

namespace assay {

/// What a character means in a hex word: its value, or one of these.
inline constexpr uint8_t kUnknownDigit = 16;
inline constexpr uint8_t kDigitSeparator = 17;
inline constexpr uint8_t kNoDigit = 18;

inline constexpr std::array<uint8_t, 256> kHexDigits = [] {
  std::array<uint8_t, 256> digits{};
  digits.fill(kNoDigit);
  for (uint8_t value = 0; value < 16; ++value) {
    digits["0123456789abcdef"[value]] = digits["0123456789ABCDEF"[value]] = value;
  }
  for (const char c : {'x', 'X', 'z', 'Z'}) digits[c] = kUnknownDigit;
  digits['_'] = kDigitSeparator;
  return digits;
}();

inline uint8_t hexDigitOf(char c) { return kHexDigits[static_cast<unsigned char>(c)]; }

/// Splits a hex file into words, and follows its addresses.
class HexScanner {
 public:
  /// All that is needed to take up the scan again.
  struct Bookmark {
    TextPosition position;
    int64_t next_address = 0;
  };

  explicit HexScanner(const Path& path) : cursor_(path) {}

  Bookmark bookmark() const { return {cursor_.position(), next_address_}; }
  void resume(const Bookmark& bookmark);

  /// Moves to the next word, and returns false if there is none. Anything else is refused.
  bool next();
  /// The word's characters, underscores included.
  std::string_view word() const { return word_; }
  int64_t digits() const { return digits_; }
  int64_t address() const { return next_address_ - 1; }
  int64_t line() const { return cursor_.position().line; }
  bool wordEndsFile() const { return cursor_.rest().empty(); }

 private:
  void takeWord();
  void takeAddress();

  TextCursor cursor_;
  int64_t next_address_ = 0;
  std::string_view word_;
  int64_t digits_ = 0;
};

}  // namespace assay

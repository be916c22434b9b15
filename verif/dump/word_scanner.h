#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "dump/text_cursor.h"

namespace assay {

/// What a character means in a word: its value as a hex digit, or one of these.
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
/// Whether the word has no digit but X and Z.
inline bool isAllUnknown(std::string_view word) {
  return word.find_first_not_of("xXzZ_") == std::string_view::npos;
}

struct DecimalNumber {
  double real = 0;
  /// In two's complement. Nothing for a fraction, or beyond 64 bits.
  std::optional<uint64_t> integer;
  /// How many digits are significant, and the power of ten of the last.
  int64_t digits = 0;
  int64_t last_place = 0;
};

/// Takes "-12", "1.5e-3", "nan" and "inf", and "0x1f" as an integer.
std::optional<DecimalNumber> parseDecimal(std::string_view word);

/// How the numbers of a text are written.
struct WordSyntax {
  int radix = 16;
  /// Whether the file's header gives the radix.
  bool is_stated = false;
  /// If not 0, a line may start with an address of this radix and a colon.
  int label_radix = 0;
};

/// What the comments at the start of a file state, as Questa's do, or else the given radix.
WordSyntax syntaxOf(const Path& path, int radix);

/// Splits a text into words, and follows its addresses.
class WordScanner {
 public:
  /// All that is needed to take up the scan again.
  struct Bookmark {
    TextPosition position;
    int64_t next_address = 0;
  };

  /// Starts after the title and the names of columns that decimal numbers may have above them.
  WordScanner(const Path& path, WordSyntax syntax);

  Bookmark bookmark() const { return {cursor_.position(), next_address_}; }
  void resume(const Bookmark& bookmark);

  /// Moves to the next word, and returns false if there is none. Anything else is refused.
  bool next();
  /// The word's characters, underscores included.
  std::string_view word() const { return word_; }
  /// Unless the radix is 10.
  int64_t digits() const { return digits_; }
  /// If the radix is 10. Nothing for X or Z.
  const std::optional<DecimalNumber>& number() const { return number_; }
  int64_t address() const { return next_address_ - 1; }
  int64_t line() const { return cursor_.position().line; }
  bool wordEndsFile() const { return cursor_.rest().empty(); }

 private:
  void skipHeadings();
  bool takeLabel();
  void takeWord(int radix);
  void takeDecimal();
  void takeAddress();

  TextCursor cursor_;
  WordSyntax syntax_;
  int64_t next_address_ = 0;
  std::string_view word_;
  int64_t digits_ = 0;
  std::optional<DecimalNumber> number_;
};

}  // namespace assay

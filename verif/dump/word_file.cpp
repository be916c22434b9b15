#include "dump/word_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>

#include "core/arithmetic.h"
#include "core/elements.h"
#include "core/float_format.h"
#include "dump/word_scanner.h"

namespace assay {
namespace {

constexpr uint8_t kUnknown = ByteWindow::kLowHalfUnknown | ByteWindow::kHighHalfUnknown;

/// A stretch of the file's words. Reading one tensor of a memory image parses only the chunks
/// whose addresses reach into it.
struct Chunk {
  static constexpr int64_t kWords = 4096;

  WordScanner::Bookmark start;
  int64_t lowest = INT64_MAX;
  int64_t highest = -1;
};

int bitsPerDigit(int radix) { return std::countr_zero(static_cast<unsigned>(radix)); }

bool hasPrefix(std::string_view word) {
  return word.size() > 2 && word[0] == '0' && (word[1] == 'x' || word[1] == 'X') &&
         word.find_first_of("xXzZ", 2) == std::string_view::npos;
}

/// Gathers the outline word by word.
class Survey {
 public:
  explicit Survey(int radix) : text_{.radix = radix} {}

  void add(const WordScanner& word) {
    text_.radix == 10 ? addDecimal(word) : addDigits(word);
    ++count_;
    lowest_ = std::min(lowest_, word.address());
    highest_ = std::max(highest_, word.address());
    text_.last_line = word.line();
    if (word.address() >= text_.end_of_known && !isAllUnknown(word.word())) {
      text_.end_of_known = word.address() + 1;
    }
  }

  int64_t count() const { return count_; }
  /// To Verilog, the x of "0x1f" is an unknown digit. It is a prefix only if every word has it,
  /// other than zero, to which printf gives none.
  bool isPrefixed() const { return may_be_prefixed_ && widest_after_prefix_ > 0; }
  bool hasNegative() const { return has_negative_; }

  Outline outline() const {
    TextOutline text = text_;
    if (isPrefixed()) text.digits = widest_after_prefix_;
    if (text.radix != 10) text.bits = text.digits * bitsPerDigit(text.radix);
    if (is_last_alone_short_) text.short_end_bits = narrowest_ * bitsPerDigit(text.radix);
    return {.first_word = count_ > 0 ? lowest_ : 0, .end_word = highest_ + 1, .text = text};
  }

 private:
  void addDigits(const WordScanner& word) {
    is_last_alone_short_ = word.digits() < narrowest_ && narrowest_ == text_.digits;
    const bool is_zero = word.word().find_first_not_of('0') == std::string_view::npos;
    // A cut through the last word would otherwise pass for a word without its leading zeros.
    if (word.wordEndsFile() && is_last_alone_short_) {
      throw CannotRun(
          fmt::format("line {}: the file is cut short: its last word has {} of {} digits",
                      word.line(), word.digits(), text_.digits));
    }
    narrowest_ = std::min(narrowest_, word.digits());
    noteWidth(word.digits(), word.line());
    if (!may_be_prefixed_ || is_zero) return;
    may_be_prefixed_ = text_.radix == 16 && hasPrefix(word.word());
    widest_after_prefix_ = std::max(widest_after_prefix_, word.digits() - 2);
  }

  void addDecimal(const WordScanner& word) {
    if (!word.number()) return;
    noteWidth(word.number()->digits, word.line());
    text_.finest_place = std::min(text_.finest_place, word.number()->last_place);
    has_negative_ = has_negative_ || word.number()->real < 0;
  }

  void noteWidth(int64_t digits, int64_t line) {
    if (digits <= text_.digits) return;
    text_.digits = digits;
    text_.widest_line = line;
  }

  TextOutline text_;
  int64_t count_ = 0;
  int64_t lowest_ = INT64_MAX;
  int64_t highest_ = -1;
  int64_t narrowest_ = INT64_MAX;
  int64_t widest_after_prefix_ = 0;
  bool may_be_prefixed_ = true;
  bool is_last_alone_short_ = false;
  bool has_negative_ = false;
};

/// The bytes of one word, and their flags.
struct WordBytes {
  WordFormat format;
  std::byte* bytes;
  uint8_t* flags;

  /// Counts from the least significant byte.
  void set(int64_t index, uint64_t value, uint8_t unknown) const {
    const int64_t at = format.high_first ? format.bytes - 1 - index : index;
    bytes[at] = static_cast<std::byte>(value);
    flags[at] = unknown;
  }
};

/// As in Verilog, a short word is filled up with zeros, or with X if that is its first digit.
void storeDigits(std::string_view word, int radix, const WordBytes& target) {
  const uint8_t fill = hexDigitOf(word[0]) == kUnknownDigit ? kUnknownDigit : 0;
  const int digit_bits = bitsPerDigit(radix);
  size_t left = word.size();
  unsigned value = 0;
  unsigned unknown = 0;
  int held = 0;
  for (int64_t i = 0; i < target.format.bytes; ++i, value >>= 8, unknown >>= 8, held -= 8) {
    for (; held < 8; held += digit_bits) {
      while (left > 0 && word[left - 1] == '_') --left;
      const unsigned digit = left > 0 ? hexDigitOf(word[--left]) : fill;
      if (digit == kUnknownDigit) {
        unknown |= static_cast<unsigned>(radix - 1) << held;
      } else {
        value |= digit << held;
      }
    }
    target.set(i, value,
               ((unknown & 0x0f) != 0 ? ByteWindow::kLowHalfUnknown : 0) |
                   ((unknown & 0xf0) != 0 ? ByteWindow::kHighHalfUnknown : 0));
  }
}

/// Nothing if the word cannot hold the number. Only a file with no negative number is unsigned.
std::optional<uint64_t> bitsOf(const DecimalNumber& number, WordFormat format, bool is_signed) {
  if (format.real_type != DType::Unknown) return encodeFloat(format.real_type, number.real);
  if (!number.integer || format.bytes >= 8) return number.integer;
  const auto width = static_cast<int>(8 * format.bytes);
  const bool fits = is_signed ? signedRange(width).contains(static_cast<int64_t>(*number.integer))
                              : *number.integer >> width == 0;
  return fits ? number.integer : std::nullopt;
}

void storeDecimal(const std::optional<DecimalNumber>& number, bool is_signed,
                  const WordBytes& target) {
  const auto bits = number ? bitsOf(*number, target.format, is_signed) : std::nullopt;
  const uint64_t fill = number && number->real < 0 ? 0xff : 0;
  for (int64_t i = 0; i < target.format.bytes; ++i) {
    target.set(i, i < 8 ? bits.value_or(0) >> 8 * i : fill, bits ? 0 : kUnknown);
  }
}

class WordSource : public Source {
 public:
  WordSource(const Path& path, int radix) : Source(path.native()), syntax_{radix} {}

  ByteWindow read(ByteRange range, WordFormat format) const override {
    const int64_t first = range.begin / format.bytes;
    const int64_t end = ceilDivide(range.end, format.bytes);
    auto words = emptyWindow((end - first) * format.bytes);
    ByteWindow& window = words.first;
    forEachWord(first, end, [&](const WordScanner& word) {
      const int64_t at = (word.address() - first) * format.bytes;
      WordBytes target{format, &words.second[at], &window.flags[at]};
      if (syntax_.radix == 10) return storeDecimal(word.number(), is_signed_, target);
      if (format.has_short_end && word.address() == end - 1) {
        target.format.bytes = range.end - word.address() * format.bytes;
      }
      const bool is_prefixed = is_prefixed_ && hasPrefix(word.word());
      storeDigits(word.word().substr(is_prefixed ? 2 : 0), syntax_.radix, target);
    });

    const int64_t skipped = range.begin - first * format.bytes;
    window.data.bytes = window.data.bytes.subspan(skipped, range.size());
    window.flags.erase(window.flags.begin(), window.flags.begin() + skipped);
    window.flags.resize(range.size());
    if (std::ranges::count(window.flags, 0) == range.size()) window.flags = {};
    return std::move(window);
  }

  std::vector<Spot> locate(const std::vector<int64_t>& addresses,
                           WordFormat format) const override {
    if (addresses.empty()) return {};
    std::map<int64_t, int64_t> lines;
    for (const int64_t address : addresses) lines[address / format.bytes] = 0;
    forEachWord(lines.begin()->first, lines.rbegin()->first + 1, [&](const WordScanner& word) {
      if (const auto found = lines.find(word.address()); found != lines.end()) {
        found->second = word.line();
      }
    });
    std::vector<Spot> spots = spotsFrom(0, addresses);
    for (Spot& spot : spots) spot.line = lines[spot.byte_address / format.bytes];
    return spots;
  }

  std::shared_ptr<Source> inRadix(int radix) override {
    const std::scoped_lock lock(opening_);
    if (syntax_.is_stated || radix == syntax_.radix) return nullptr;
    std::shared_ptr<Source>& other = in_other_radix_[radix];
    if (!other) other = openWordFile(name(), radix);
    return other;
  }

 private:
  Outline scan() override {
    chunks_.clear();
    syntax_ = syntaxOf(name(), syntax_.radix);
    Survey survey(syntax_.radix);
    WordScanner scanner(name(), syntax_);
    for (auto before = scanner.bookmark(); scanner.next(); before = scanner.bookmark()) {
      if (survey.count() % Chunk::kWords == 0) chunks_.push_back({before});
      Chunk& chunk = chunks_.back();
      chunk.lowest = std::min(chunk.lowest, scanner.address());
      chunk.highest = std::max(chunk.highest, scanner.address());
      survey.add(scanner);
    }
    is_prefixed_ = survey.isPrefixed();
    is_signed_ = survey.hasNegative();
    return survey.outline();
  }

  /// In the order of the file, so that the last word at an address wins, as in a simulator.
  template <class Visit>
  void forEachWord(int64_t first, int64_t end, const Visit& visit) const {
    WordScanner scanner(name(), syntax_);
    for (const Chunk& chunk : chunks_) {
      if (chunk.highest < first || chunk.lowest >= end) continue;
      scanner.resume(chunk.start);
      for (int64_t i = 0; i < Chunk::kWords && scanner.next(); ++i) {
        if (scanner.address() >= first && scanner.address() < end) visit(scanner);
      }
    }
  }

  WordSyntax syntax_;
  std::vector<Chunk> chunks_;
  bool is_prefixed_ = false;
  bool is_signed_ = false;
  std::mutex opening_;
  std::map<int, std::shared_ptr<Source>> in_other_radix_;
};

}  // namespace

std::shared_ptr<Source> openWordFile(const Path& path, int radix) {
  return std::make_shared<WordSource>(path, radix);
}

std::string formatWords(ByteSpan bytes, WordFormat word, int radix, int bits) {
  const int digit_bits = bitsPerDigit(radix);
  const int64_t width = ceilDivide(bits > 0 ? bits : 8 * word.bytes, digit_bits);
  std::string text;
  text.reserve(ceilDivide(std::ssize(bytes), word.bytes) * (width + 1));
  for (int64_t start = 0; start < std::ssize(bytes); start += word.bytes) {
    for (int64_t bit = (width - 1) * digit_bits; bit >= 0; bit -= digit_bits) {
      const int64_t at = start + (word.high_first ? word.bytes - 1 - bit / 8 : bit / 8);
      const int byte = at < std::ssize(bytes) ? std::to_integer<int>(bytes[at]) : 0;
      text += "0123456789abcdef"[byte >> bit % 8 & (radix - 1)];
    }
    text += '\n';
  }
  return text;
}

std::string formatDecimals(const Tensor& tensor) {
  std::string text;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    text += isFloat(tensor.type()) ? fmt::format("{}\n", realAt(tensor, i))
                                   : fmt::format("{}\n", integerAt(tensor, i));
  }
  return text;
}

}  // namespace assay

#include "dump/hex.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/arithmetic.h"
#include "dump/hex_scanner.h"

namespace assay {
namespace {

/// A stretch of the file's words. Reading one tensor of a memory image parses only the chunks
/// whose addresses reach into it.
struct Chunk {
  static constexpr int64_t kWords = 4096;

  HexScanner::Bookmark start;
  int64_t lowest = INT64_MAX;
  int64_t highest = -1;
};

/// To Verilog, the x of "0x1f" is an unknown digit. It is a prefix only if every word has it.
bool looksPrefixed(std::string_view word) {
  return word.size() > 2 && word[0] == '0' && hexDigitOf(word[1]) == kUnknownDigit &&
         word.find_first_of("zZ") == std::string_view::npos &&
         word.find_first_of("xX", 2) == std::string_view::npos;
}

/// Gathers the outline word by word.
class Survey {
 public:
  void add(const HexScanner& word) {
    // A cut through the last word would otherwise pass for a word without its leading zeros.
    if (word.wordEndsFile() && word.digits() < narrowest_ && narrowest_ == hex_.digits) {
      throw CannotRun(
          fmt::format("line {}: the file is cut short: its last word has {} of {} digits",
                      word.line(), word.digits(), hex_.digits));
    }
    ++count_;
    lowest_ = std::min(lowest_, word.address());
    highest_ = std::max(highest_, word.address());
    narrowest_ = std::min(narrowest_, word.digits());
    if (word.digits() > hex_.digits) {
      hex_.digits = word.digits();
      hex_.widest_line = word.line();
    }
    hex_.last_line = word.line();
    is_prefixed_ = is_prefixed_ && looksPrefixed(word.word());
  }

  int64_t count() const { return count_; }
  bool isPrefixed() const { return is_prefixed_; }

  Outline outline() const {
    if (count_ == 0) throw CannotRun("the file holds no hex word");
    HexOutline hex = hex_;
    hex.digits -= is_prefixed_ ? 2 : 0;
    return {.first_word = lowest_, .end_word = highest_ + 1, .hex = hex};
  }

 private:
  HexOutline hex_;
  int64_t count_ = 0;
  int64_t lowest_ = INT64_MAX;
  int64_t highest_ = -1;
  int64_t narrowest_ = INT64_MAX;
  bool is_prefixed_ = true;
};

/// Spreads a word over its bytes. As in Verilog, a short word is filled up with zeros, or with X if
/// that is its first digit.
void storeWord(std::string_view word, WordFormat format, std::byte* bytes, uint8_t* flags) {
  const uint8_t fill = hexDigitOf(word[0]) == kUnknownDigit ? kUnknownDigit : 0;
  size_t left = word.size();
  const auto next_digit = [&] {
    while (left > 0 && word[left - 1] == '_') --left;
    return left > 0 ? hexDigitOf(word[--left]) : fill;
  };
  for (int64_t i = 0; i < format.bytes; ++i) {
    const uint8_t low = next_digit();
    const uint8_t high = next_digit();
    const int64_t at = format.high_first ? format.bytes - 1 - i : i;
    bytes[at] = static_cast<std::byte>((high & 15) << 4 | (low & 15));
    flags[at] = (low == kUnknownDigit ? ByteWindow::kLowHalfUnknown : 0) |
                (high == kUnknownDigit ? ByteWindow::kHighHalfUnknown : 0);
  }
}

class HexSource : public Source {
 public:
  explicit HexSource(const Path& path) : Source(path.native()) {}

  ByteWindow read(ByteRange range, WordFormat format) const override {
    const int64_t first = range.begin / format.bytes;
    const int64_t end = ceilDivide(range.end, format.bytes);
    auto words = emptyWindow((end - first) * format.bytes);
    ByteWindow& window = words.first;
    forEachWord(first, end, [&](const HexScanner& word) {
      const int64_t at = (word.address() - first) * format.bytes;
      storeWord(word.word().substr(is_prefixed_ ? 2 : 0), format, &words.second[at],
                &window.flags[at]);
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
    forEachWord(lines.begin()->first, lines.rbegin()->first + 1, [&](const HexScanner& word) {
      if (const auto found = lines.find(word.address()); found != lines.end()) {
        found->second = word.line();
      }
    });
    std::vector<Spot> spots = spotsFrom(0, addresses);
    for (Spot& spot : spots) spot.line = lines[spot.byte_address / format.bytes];
    return spots;
  }

 private:
  Outline scan() override {
    chunks_.clear();
    Survey survey;
    HexScanner scanner(name());
    for (auto before = scanner.bookmark(); scanner.next(); before = scanner.bookmark()) {
      if (survey.count() % Chunk::kWords == 0) chunks_.push_back({before});
      Chunk& chunk = chunks_.back();
      chunk.lowest = std::min(chunk.lowest, scanner.address());
      chunk.highest = std::max(chunk.highest, scanner.address());
      survey.add(scanner);
    }
    is_prefixed_ = survey.isPrefixed();
    return survey.outline();
  }

  /// In the order of the file, so that the last word at an address wins, as in a simulator.
  template <class Visit>
  void forEachWord(int64_t first, int64_t end, const Visit& visit) const {
    HexScanner scanner(name());
    for (const Chunk& chunk : chunks_) {
      if (chunk.highest < first || chunk.lowest >= end) continue;
      scanner.resume(chunk.start);
      for (int64_t i = 0; i < Chunk::kWords && scanner.next(); ++i) {
        if (scanner.address() >= first && scanner.address() < end) visit(scanner);
      }
    }
  }

  std::vector<Chunk> chunks_;
  bool is_prefixed_ = false;
};

}  // namespace

std::shared_ptr<Source> openHex(const Path& path) { return std::make_shared<HexSource>(path); }

std::string formatHex(ByteSpan bytes, WordFormat word, int digits) {
  const int64_t width = digits > 0 ? digits : 2 * word.bytes;
  std::string text;
  text.reserve(ceilDivide(std::ssize(bytes), word.bytes) * (width + 1));
  for (int64_t start = 0; start < std::ssize(bytes); start += word.bytes) {
    for (int64_t digit = width; digit-- > 0;) {
      const int64_t at = start + (word.high_first ? word.bytes - 1 - digit / 2 : digit / 2);
      const int byte = at < std::ssize(bytes) ? std::to_integer<int>(bytes[at]) : 0;
      text += "0123456789abcdef"[digit % 2 == 0 ? byte & 15 : byte >> 4];
    }
    text += '\n';
  }
  return text;
}

}  // namespace assay

#include "dump/checksum_log.h"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "core/text.h"
#include "dump/dump_map.h"
#include "dump/expected_data.h"
#include "dump/line_reader.h"
#include "dump/transfer.h"

namespace assay {
namespace {

constexpr std::string_view kPunctuation = ":=,;()[]<>'\"";
/// A longer line is none that firmware prints for a checksum.
constexpr size_t kMaxLineBytes = 4096;

std::vector<std::string_view> splitAtAny(std::string_view text, std::string_view breaks) {
  std::vector<std::string_view> words;
  for (size_t at = text.find_first_not_of(breaks); at != std::string_view::npos;) {
    const size_t end = text.find_first_of(breaks, at);
    words.push_back(text.substr(at, end - at));
    at = text.find_first_not_of(breaks, end);
  }
  return words;
}

/// A console's colours, and the noise of a UART's start, become blanks.
std::string withoutControls(std::string_view line) {
  std::string text(line);
  bool is_in_escape = false;
  for (char& c : text) {
    const bool is_blanked = is_in_escape || static_cast<unsigned char>(c) < ' ';
    const bool is_letter = (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z');
    is_in_escape = c == '\x1b' || (is_in_escape && !is_letter);
    if (is_blanked) c = ' ';
  }
  return text;
}

bool announcesChecksum(std::string_view word) {
  const std::string lower = toLower(word);
  return lower.starts_with("crc") || lower == "checksum";
}

bool announcesAddress(std::string_view word) {
  const std::string lower = toLower(word);
  return lower == "at" || lower == "@" || lower == "addr" || lower == "address";
}

/// Without "0x" or a word that announces it, a checksum must have all its digits.
std::optional<uint32_t> parseChecksum(std::string_view word, bool is_announced) {
  const bool has_prefix = word.starts_with("0x") || word.starts_with("0X");
  word.remove_prefix(has_prefix ? 2 : 0);
  uint32_t value = 0;
  const auto [stop, error] = std::from_chars(word.data(), word.data() + word.size(), value, 16);
  if (error != std::errc() || stop != word.data() + word.size()) return std::nullopt;
  return has_prefix || is_announced || word.size() == 8 ? std::optional(value) : std::nullopt;
}

std::optional<NamedTensor> matchName(std::string_view word, const TensorNames& names) {
  const std::string name(word);
  if (auto tensor = names.match(name, NameStyle::Exact)) return tensor;
  if (auto tensor = names.matchAlias(name)) return tensor;
  return names.matchLocation(name);
}

/// A name may hold punctuation itself, so the longest part of the word that is a name counts. The
/// word is left with what follows that.
std::optional<NamedTensor> takeName(std::string_view& word, const TensorNames& names) {
  constexpr int kMaxTries = 4;
  size_t begin = 0;
  for (int starts = 0; starts < kMaxTries && begin < word.size(); ++starts) {
    size_t end = word.size();
    for (int ends = 0; ends < kMaxTries && end > begin && end != std::string_view::npos; ++ends) {
      if (auto tensor = matchName(word.substr(begin, end - begin), names)) {
        word.remove_prefix(end);
        return tensor;
      }
      end = word.find_last_of(kPunctuation, end - 1);
    }
    begin = std::min(word.find_first_of(kPunctuation, begin), word.size()) + 1;
  }
  return std::nullopt;
}

struct ChecksumLine {
  std::vector<NamedTensor> tensors;
  /// The numbers that follow a word such as "crc32", and the others that could be checksums.
  std::vector<uint32_t> announced;
  std::vector<uint32_t> bare;
  bool mentions_checksum = false;
  int64_t number = 0;
};

ChecksumLine parseLine(std::string_view text, const TensorNames& names) {
  ChecksumLine line;
  std::vector<NamedTensor> by_number;
  bool is_announced = false;
  bool is_address = false;
  // This lasts from a word such as "expected" to the first other word after its numbers.
  bool is_expected = false;
  bool follows_number = false;
  // In "crc32 (512 bytes): 0x1c291ca3", the number after "crc32" is not the checksum.
  bool may_be_count = false;
  for (std::string_view word : splitFields(text, ' ')) {
    // A tensor may be called "12", but such a word is more often a count or the checksum.
    const bool is_number = word.find_first_not_of("0123456789:[],") == std::string_view::npos;
    std::string_view rest = word;
    if (auto tensor = takeName(rest, names)) {
      (is_number ? by_number : line.tensors).push_back(std::move(*tensor));
      is_announced = is_announced && is_number;
      if (!is_number) word = rest;
    }
    for (const std::string_view part : splitAtAny(word, kPunctuation)) {
      const std::optional<uint32_t> value = parseChecksum(part, is_announced || is_expected);
      if (value && !is_expected && !is_address) {
        (is_announced || may_be_count ? line.announced : line.bare).push_back(*value);
        may_be_count = part.size() < 8 && part.find_first_not_of("0123456789") == part.npos;
      }
      is_expected = namesExpectedData(part) || (is_expected && (value || !follows_number));
      follows_number = value.has_value();
      is_address = announcesAddress(part);
      is_announced = announcesChecksum(part);
      line.mentions_checksum = line.mentions_checksum || is_announced;
    }
  }
  if (line.tensors.empty()) line.tensors = std::move(by_number);
  // TensorFlow Lite Micro's benchmark prints this for a model's only output.
  if (line.tensors.empty() && text.find("Output CRC32") != std::string_view::npos &&
      !names.match("output-1", NameStyle::File)) {
    if (auto output = names.match("output-0", NameStyle::File)) line.tensors.push_back(*output);
  }
  return line;
}

}  // namespace

std::vector<LoggedChecksum> readChecksumLog(const Path& path, const TensorNames& names) {
  std::vector<ChecksumLine> found;
  withSourceName(path.native(), [&] {
    for (LineReader lines(path); lines.next();) {
      if (lines.line().size() > kMaxLineBytes) continue;
      ChecksumLine line = withFileName(fmt::format("line {}", lines.number()), [&] {
        return parseLine(withoutControls(lines.line()), names);
      });
      line.number = lines.number();
      if (line.tensors.empty() || (line.announced.empty() && line.bare.empty())) continue;
      found.push_back(std::move(line));
    }
  });
  if (std::ranges::any_of(found, &ChecksumLine::mentions_checksum)) {
    std::erase_if(found, [](const ChecksumLine& line) { return !line.mentions_checksum; });
  }
  if (found.empty()) refuseFile(path, "no line has both a tensor's name and a CRC-32 in hex");

  std::vector<LoggedChecksum> checksums;
  for (const ChecksumLine& line : found) {
    const std::vector<uint32_t>& values = line.announced.empty() ? line.bare : line.announced;
    const auto is_other = [&](const NamedTensor& tensor) {
      return tensor.key != line.tensors[0].key;
    };
    if (values.size() > 1 || std::ranges::any_of(line.tensors, is_other)) {
      refuseFile(path, fmt::format("line {}: it has several {}, and so is ambiguous. Print one "
                                   "tensor a line, as in \"conv1 crc32=1c291ca3\"",
                                   line.number, values.size() > 1 ? "checksums" : "tensors"));
    }
    checksums.push_back({line.tensors[0], values[0], line.number});
  }
  return checksums;
}

uint32_t checksumOf(const Tensor& tensor, const DumpOptions& options) {
  const SharedBytes stored = storePiece(tensor, wholePiece(tensor.shape(), options),
                                        storageOf(options, tensor.type(), tensor.shape(), 0));
  return static_cast<uint32_t>(
      crc32_z(0, reinterpret_cast<const Bytef*>(stored.bytes.data()), stored.bytes.size()));
}

std::string formatChecksum(const std::string& name, uint32_t value) {
  return fmt::format("{} crc32={:08x}\n", name, value);
}

}  // namespace assay

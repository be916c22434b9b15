#include "dump/dump_options.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "core/text.h"
#include "dump/file_format.h"
#include "dump/layout.h"
#include "dump/port.h"

namespace assay {
namespace {

/// Whether `value` is the second of two choices. The first is the default.
bool isSecondChoice(std::string_view what, std::string_view value, std::string_view first,
                    std::string_view second) {
  const std::string lower = toLower(value);
  if (lower.empty() || lower == first || lower == second) return lower == second;
  throw CannotRun(fmt::format("the {} is {} or {}, not {}", what, first, second, quote(value)));
}

int wordBitsOf(std::string_view value) {
  const int64_t bits = parseAddress(value).value_or(-1);
  if (bits < 0 || bits > kMaxWordBits || bits % 8 != 0) {
    throw CannotRun(fmt::format("the word bits are a multiple of 8 up to {}, not {}", kMaxWordBits,
                                quote(value)));
  }
  return static_cast<int>(bits);
}

int signedBitsOf(std::string_view value) {
  const int64_t bits = parseAddress(value).value_or(-1);
  if (bits < 0 || bits > 64) {
    throw CannotRun("the signed bits are a number up to 64, not " + quote(value));
  }
  return static_cast<int>(bits);
}

template <class Value>
using Option = std::pair<std::string_view, Value DumpOptions::*>;

constexpr auto kTextOptions = std::to_array<Option<std::string>>({
    {"format", &DumpOptions::format},
    {"layout", &DumpOptions::layout},
    {"lane_order", &DumpOptions::lane_order},
    {"byte_order", &DumpOptions::byte_order},
    {"stored_as", &DumpOptions::stored_as},
    {"port", &DumpOptions::port},
    {"address_unit", &DumpOptions::address_unit},
    {"checksum", &DumpOptions::checksum},
});

constexpr auto kSwitches = std::to_array<Option<bool>>({
    {"packed", &DumpOptions::packed},
    {"partial", &DumpOptions::partial},
    {"any_rank", &DumpOptions::any_rank},
});

}  // namespace

bool setDumpOption(DumpOptions& options, std::string_view flag, std::string_view value) {
  std::string name(flag);
  std::ranges::replace(name, '-', '_');
  const auto* const text = std::ranges::find(kTextOptions, name, &Option<std::string>::first);
  const auto* const toggle = std::ranges::find(kSwitches, name, &Option<bool>::first);
  if (text != kTextOptions.end()) {
    options.*text->second = value;
  } else if (toggle != kSwitches.end()) {
    options.*toggle->second = !isSecondChoice("value of " + name, value, "true", "false");
  } else if (name == "word_bits") {
    options.word_bits = wordBitsOf(value);
  } else if (name == "signed_bits") {
    options.signed_bits = signedBitsOf(value);
  } else if (name == "offset") {
    options.offset = parseAddress(value);
    if (!options.offset) throw CannotRun("the offset is a number of bytes, not " + quote(value));
  } else {
    return false;
  }
  checkDumpOptions(options);
  return true;
}

std::vector<std::pair<std::string, std::string>> settingsOf(const DumpOptions& options) {
  std::vector<std::pair<std::string, std::string>> settings;
  for (const auto& [name, option] : kTextOptions) {
    if (!(options.*option).empty()) settings.emplace_back(name, options.*option);
  }
  for (const auto& [name, option] : kSwitches) {
    if (options.*option) settings.emplace_back(name, "true");
  }
  if (options.word_bits != 0) settings.emplace_back("word_bits", std::to_string(options.word_bits));
  if (options.signed_bits != 0) {
    settings.emplace_back("signed_bits", std::to_string(options.signed_bits));
  }
  if (options.offset) settings.emplace_back("offset", std::to_string(*options.offset));
  return settings;
}

DumpOptions overlay(DumpOptions below, const DumpOptions& above) {
  for (const auto& [name, value] : settingsOf(above)) setDumpOption(below, name, value);
  return below;
}

void checkDumpOptions(const DumpOptions& options) {
  formatNamed(options.format);
  parseLayout(options.layout);
  wordBitsOf(std::to_string(options.word_bits));
  isBigEndian(options);
  isHighLaneFirst(options);
  storedTypeOf(options);
  countsWords(options);
  parsePort(options.port);
  if (!options.checksum.empty() && toLower(options.checksum) != "crc32") {
    throw CannotRun("the checksum is crc32, not " + quote(options.checksum));
  }
}

bool countsWords(const DumpOptions& options) {
  return isSecondChoice("address unit", options.address_unit, "byte", "word");
}

bool isBigEndian(const DumpOptions& options) {
  return isSecondChoice("byte order", options.byte_order, "little", "big");
}

bool isHighLaneFirst(const DumpOptions& options) {
  return isSecondChoice("lane order", options.lane_order, "low-first", "high-first");
}

DType storedTypeOf(const DumpOptions& options) {
  using enum DType;
  if (options.stored_as.empty() || toLower(options.stored_as) == "own") return Unknown;
  for (const DType type : {Int8, Int16, Int32, Int64, Fp16, Bf16, Fp32, Fp64}) {
    if (dtypeNamed(options.stored_as) == type) return type;
  }
  throw CannotRun(fmt::format(
      "the stored type is int8, int16, int32, int64, fp16, bf16, fp32, fp64 or own, not {}",
      quote(options.stored_as)));
}

std::optional<int64_t> parseAddress(std::string_view text) {
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  if (is_hex) text.remove_prefix(2);
  uint64_t value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value, is_hex ? 16 : 10);
  if (error != std::errc() || stop != end || value > kMaxAddress) return std::nullopt;
  return static_cast<int64_t>(value);
}

}  // namespace assay

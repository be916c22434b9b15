#include "dump/dump_options.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "core/text.h"
#include "dump/file_format.h"
#include "dump/layout.h"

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
  if (bits < 0 || bits > kWidestWord || bits % 8 != 0) {
    throw CannotRun(fmt::format("the word bits are a multiple of 8 up to {}, not {}", kWidestWord,
                                quote(value)));
  }
  return static_cast<int>(bits);
}

}  // namespace

bool setDumpOption(DumpOptions& options, std::string_view flag, std::string_view value) {
  std::string name(flag);
  std::ranges::replace(name, '_', '-');
  if (name == "format") {
    options.format = value;
  } else if (name == "layout") {
    options.layout = value;
  } else if (name == "word-bits") {
    options.word_bits = wordBitsOf(value);
  } else if (name == "lane-order") {
    options.lane_order = value;
  } else if (name == "byte-order") {
    options.byte_order = value;
  } else if (name == "stored-as") {
    options.stored_as = value;
  } else if (name == "packed" || name == "partial") {
    (name == "packed" ? options.packed : options.partial) =
        !isSecondChoice("value of " + name, value, "true", "false");
  } else {
    return false;
  }
  checkDumpOptions(options);
  return true;
}

DumpOptions overlay(DumpOptions below, const DumpOptions& above) {
  for (const auto option : {&DumpOptions::format, &DumpOptions::layout, &DumpOptions::lane_order,
                            &DumpOptions::byte_order, &DumpOptions::stored_as}) {
    if (!(above.*option).empty()) below.*option = above.*option;
  }
  if (above.word_bits != 0) below.word_bits = above.word_bits;
  below.packed |= above.packed;
  below.partial |= above.partial;
  return below;
}

void checkDumpOptions(const DumpOptions& options) {
  formatNamed(options.format);
  parseLayout(options.layout);
  wordBitsOf(std::to_string(options.word_bits));
  isBigEndian(options);
  isHighLaneFirst(options);
  storedTypeOf(options);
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
  if (error != std::errc() || stop != end || value > kLargestAddress) return std::nullopt;
  return static_cast<int64_t>(value);
}

}  // namespace assay

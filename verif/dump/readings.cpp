#include "dump/readings.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/arithmetic.h"
#include "core/text.h"
#include "dump/file_format.h"

namespace assay {
namespace {

/// No more flags are tried together, and no more readings are offered.
constexpr int kMaxFlags = 3;
constexpr size_t kMaxReadings = 96;

using Values = std::vector<std::string>;

/// What the values to try depend on.
struct Circumstances {
  /// The bits of the widest word of a text; 0 if that says nothing.
  int64_t word_bits = 0;
  bool fits = false;
};

struct Choice {
  std::string_view flag;
  /// Those worth trying. An empty one stands for a flag that takes no value.
  Values (*values)(const Circumstances&);
};

Values wordWidths(const Circumstances& file) {
  const int64_t bits = ceilDivide(file.word_bits, 8) * 8;
  return bits > 0 && bits <= kMaxWordBits ? Values{std::to_string(bits), "0"} : Values{};
}

/// The first hex digit of a word may hold fewer than four bits.
Values signedWidths(const Circumstances& file) {
  Values widths;
  for (int64_t bits = file.word_bits; bits > std::max<int64_t>(1, file.word_bits - 4); --bits) {
    if (bits < 64) widths.push_back(std::to_string(bits));
  }
  return widths;
}

/// Every way in which a file is read otherwise. A flag comes after those that can make it matter:
/// the order of lanes, for one, changes nothing until a word has several.
constexpr auto kChoices = std::to_array<Choice>({
    {"word-bits", wordWidths},
    {"layout",
     [](const Circumstances&) {
       return Values{"nhwc",      "nchw",       "nhcwb16",   "nc1hwc0:16",
                     "nc1hwc0:8", "nc1hwc0:32", "nc1hwc0:4", "nvdla"};
     }},
    {"any-rank", [](const Circumstances&) { return Values{""}; }},
    {"stored-as",
     [](const Circumstances&) {
       return Values{"own", "int16", "int32", "int64", "fp16", "bf16", "fp32", "fp64"};
     }},
    {"packed", [](const Circumstances&) { return Values{""}; }},
    {"lane-order",
     [](const Circumstances&) {
       return Values{"low-first", "high-first"};
     }},
    {"byte-order",
     [](const Circumstances&) {
       return Values{"little", "big"};
     }},
    {"signed-bits", signedWidths},
    {"offset", [](const Circumstances& file) { return file.fits ? Values{} : Values{"0"}; }},
    {"partial", [](const Circumstances& file) { return file.fits ? Values{} : Values{""}; }},
});

constexpr auto kMeanings = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"--format=decimal", "the words are decimal numbers"},
    {"--format=memb", "the words are binary, as $writememb writes them"},
    {"--any-rank", "the layout applies to a tensor of a lower rank, with ones before its shape"},
    {"--signed-bits", "the words are signed, and narrower than the elements"},
    {"--offset", "the file goes on after the tensor"},
    {"--partial", "the file is cut short, and what is there is compared"},
});

struct Reading {
  std::string flags;
  /// By piece; empty if the flags make no sense for this tensor.
  std::vector<Storage> storages;
  bool fits = true;
};

int flagCount(const std::string& flags) {
  return flags.empty() ? 0 : 1 + static_cast<int>(std::ranges::count(flags, ' '));
}

Reading tryReading(const StoredTensor& tensor, const std::string& flags) {
  Reading reading{flags};
  try {
    for (const Piece& piece : withFlags(tensor, flags).pieces) {
      const Fit fit = fitOf(piece, tensor.type);
      reading.storages.push_back(fit.storage);
      reading.fits = reading.fits && fit.misfit.empty();
    }
  } catch (const CannotRun&) {
    return {flags, {}, false};
  }
  return reading;
}

/// The reading with the given flags, and then all that differ from it and from each other.
std::vector<Reading> readingsFrom(const StoredTensor& tensor, const std::string& flags) {
  std::vector<Reading> readings{tryReading(tensor, flags)};
  if (readings[0].storages.empty()) return {};
  const Outline outline = withFlags(tensor, flags).pieces.front().source->outline();
  const Circumstances file{outline.text ? outline.text->bits : 0, readings[0].fits};
  for (const Choice& choice : kChoices) {
    const size_t earlier = readings.size();
    for (size_t i = 0; i < earlier; ++i) {
      if (flagCount(readings[i].flags) == kMaxFlags) continue;
      for (const std::string& value : choice.values(file)) {
        const std::string& before = readings[i].flags;
        Reading reading =
            tryReading(tensor, fmt::format("{}{}--{}{}{}", before, before.empty() ? "" : " ",
                                           choice.flag, value.empty() ? "" : "=", value));
        const bool is_known = std::ranges::any_of(readings, [&](const Reading& other) {
          return other.fits == reading.fits && other.storages == reading.storages;
        });
        if (!is_known && !reading.storages.empty()) readings.push_back(std::move(reading));
      }
    }
  }
  return readings;
}

}  // namespace

std::vector<std::string> otherReadingsOf(const StoredTensor& tensor) {
  std::vector<std::string> all;
  for (const std::string format : {"", "hex", "decimal", "memb"}) {
    if (!format.empty() && !tensor.pieces.front().source->inRadix(radixOf(*formatNamed(format)))) {
      continue;
    }
    for (const Reading& reading :
         readingsFrom(tensor, format.empty() ? "" : "--format=" + format)) {
      if (reading.fits && !reading.flags.empty()) all.push_back(reading.flags);
    }
  }
  std::ranges::stable_sort(all, {}, flagCount);
  all.resize(std::min(all.size(), kMaxReadings));
  return all;
}

StoredTensor withFlags(StoredTensor tensor, std::string_view flags) {
  while (flags.starts_with("--")) {
    const std::string_view flag = flags.substr(2, flags.find(' ') - 2);
    const size_t equals = flag.find('=');
    const std::string_view name = flag.substr(0, equals);
    const std::string_view value =
        equals == std::string_view::npos ? "true" : flag.substr(equals + 1);
    for (Piece& piece : tensor.pieces) {
      setDumpOption(piece.options, name, value);
      if (!piece.offset) piece.offset = piece.options.offset;
      if (name != "format") continue;
      if (auto other = piece.source->inRadix(radixOf(*formatNamed(value)))) piece.source = other;
    }
    flags.remove_prefix(std::min(flags.size(), flag.size() + 3));
  }
  return tensor;
}

std::string describeReading(const std::string& flags) {
  std::vector<std::string> meanings;
  for (const auto& [flag, meaning] : kMeanings) {
    if (flags.find(flag) != std::string::npos) meanings.emplace_back(meaning);
  }
  return meanings.empty() ? flags : fmt::format("{} ({})", flags, join(meanings, "; "));
}

}  // namespace assay

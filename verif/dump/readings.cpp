#include "dump/readings.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/arithmetic.h"
#include "core/text.h"

namespace assay {
namespace {

/// The values worth trying for one flag.
using Choices = std::vector<std::string>;

Choices choices(std::string_view flag, std::initializer_list<std::string_view> values) {
  Choices flags;
  for (const std::string_view value : values) flags.push_back(fmt::format("--{}={}", flag, value));
  return flags;
}

std::vector<Choices> choicesFor(const Outline& outline) {
  std::vector<Choices> all{
      choices("layout", {"nhwc", "nchw", "nhcwb16", "nc1hwc0:16", "nc1hwc0:8", "nc1hwc0:32",
                         "nc1hwc0:4", "nvdla"}),
      choices("stored-as", {"own", "int16", "int32", "int64", "fp16", "bf16", "fp32", "fp64"}),
      {"--packed"},
      choices("lane-order", {"low-first", "high-first"}),
      choices("byte-order", {"little", "big"})};
  const int64_t word_bits = outline.hex ? ceilDivide(outline.hex->digits, 2) * 8 : 0;
  if (word_bits > 0 && word_bits <= kWidestWord) {
    all.insert(all.begin(), choices("word-bits", {std::to_string(word_bits), "0"}));
  }
  return all;
}

struct Reading {
  std::string flags;
  /// By piece; empty if the flags make no sense for this tensor.
  std::vector<Storage> storages;
  bool fits = true;
};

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

std::string adviceOn(const Piece& piece, DType type, const Fit& fit) {
  std::vector<std::string> flags = otherReadingsOf({type, piece.shape, piece.shape, {piece}});
  const auto is_pair = [](const std::string& flag) { return flag.find(' ') != std::string::npos; };
  if (!flags.empty() && !is_pair(flags.front())) std::erase_if(flags, is_pair);
  constexpr size_t kShown = 4;
  flags.resize(std::min(flags.size(), kShown));
  if (!flags.empty()) return "; it would fit " + join(flags, " or ");
  return fit.is_too_short ? "; it seems cut short (--partial compares what is there)" : "";
}

}  // namespace

Storage requireFit(const Piece& piece, DType type) {
  const Fit fit = fitOf(piece, type);
  if (!fit.misfit.empty()) throw CannotRun(fit.misfit + adviceOn(piece, type, fit));
  return fit.storage;
}

std::vector<std::string> otherReadingsOf(const StoredTensor& tensor) {
  const Reading current = tryReading(tensor, "");
  if (current.storages.empty()) return {};

  std::vector<std::string> singles;
  std::vector<std::string> pairs;
  std::vector<Reading> of_earlier_flags;
  for (const Choices& flag : choicesFor(tensor.pieces.front().source->outline())) {
    std::vector<Reading> of_this_flag;
    for (const std::string& choice : flag) {
      const Reading single = tryReading(tensor, choice);
      const bool differs = single.storages != current.storages;
      if (differs && single.fits) singles.push_back(choice);
      if (differs) of_this_flag.push_back(single);
      // An order that changes nothing alone may do so once words or elements are wider.
      if (!differs && !choice.ends_with("high-first") && !choice.ends_with("big")) continue;
      for (const Reading& other : of_earlier_flags) {
        const Reading pair = tryReading(tensor, other.flags + " " + choice);
        const bool needs_both = pair.storages != other.storages && pair.storages != single.storages;
        if (needs_both && pair.fits) pairs.push_back(pair.flags);
      }
    }
    of_earlier_flags.insert(of_earlier_flags.end(), of_this_flag.begin(), of_this_flag.end());
  }
  singles.insert(singles.end(), pairs.begin(), pairs.end());
  return singles;
}

StoredTensor withFlags(StoredTensor tensor, std::string_view flags) {
  while (flags.starts_with("--")) {
    const std::string_view flag = flags.substr(2, flags.find(' ') - 2);
    const size_t equals = flag.find('=');
    const std::string_view value =
        equals == std::string_view::npos ? "true" : flag.substr(equals + 1);
    for (Piece& piece : tensor.pieces) setDumpOption(piece.options, flag.substr(0, equals), value);
    flags.remove_prefix(std::min(flags.size(), flag.size() + 3));
  }
  return tensor;
}

}  // namespace assay

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "io/file.h"
#include "tosa_assay/dtype.h"

namespace assay {

/// How tensors are stored, in the words of the command line. An empty string is the default, and
/// a value that means nothing is a CannotRun when it is used. docs/dump-formats.md has the details.
struct DumpOptions {
  /// --format: npy, npz, safetensors, raw, hex or c. By default the file's extension decides.
  std::string format;
  /// --layout: nhwc, nchw, nhcwb16, nc1hwc0:B, nvdla[:ATOM] or strides:A,B,...
  std::string layout;
  /// --word-bits: the width of a hex word. 0 stands for one element a word.
  int word_bits = 0;
  /// --lane-order: low-first or high-first, the end of a word at which its first element lies.
  std::string lane_order;
  /// --byte-order: little or big.
  std::string byte_order;
  /// --stored-as: a wider type in which the device keeps the elements, such as int32.
  std::string stored_as;
  /// --packed: int4, fp4, fp6 and int48 take just their own bits, instead of one or eight bytes.
  bool packed = false;
  /// --partial: a file may end early or have gaps. What it lacks is then not compared.
  bool partial = false;
  /// --map: a JSON file that says where each tensor lies.
  Path map;
};

/// Sets the option of that flag, given without its dashes, from the text of its value. "_" may
/// stand for "-", as in a map. Returns false if there is no such option, and refuses a bad value.
bool setDumpOption(DumpOptions& options, std::string_view flag, std::string_view value);
/// `below`, with each option that `above` sets replaced.
DumpOptions overlay(DumpOptions below, const DumpOptions& above);
/// Refuses a value that means nothing, before any file is read.
void checkDumpOptions(const DumpOptions& options);

bool isBigEndian(const DumpOptions& options);
bool isHighLaneFirst(const DumpOptions& options);
/// Unknown if --stored-as is not given.
DType storedTypeOf(const DumpOptions& options);

inline constexpr int kWidestWord = 65536;
/// No address, size or stride is larger, so that sums of a few and sizes in bits cannot overflow.
inline constexpr int64_t kLargestAddress = int64_t{1} << 56;
/// A decimal number, or a hexadecimal one after "0x", from 0 to kLargestAddress.
std::optional<int64_t> parseAddress(std::string_view text);

}  // namespace assay

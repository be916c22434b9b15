#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "io/file.h"
#include "tosa_assay/dtype.h"

namespace assay {

/// How tensors are stored, in the words of the command line. An empty string is the default, and
/// a value that means nothing is a CannotRun when it is used. docs/dump-formats.md has the details.
struct DumpOptions {
  /// --format: npy, npz, safetensors, raw, hex, memb, decimal, c or writes. By default the file's
  /// extension decides.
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
  /// --map: a JSON file, or Vela's table, that says where each tensor lies.
  Path map;
  /// --any-rank: the layout applies to tensors of a lower rank too, with ones before their shapes.
  bool any_rank = false;
  /// --signed-bits: integers are two's complement numbers of this width, in a wider slot.
  int signed_bits = 0;
  /// --offset: the byte of each file at which its tensor starts. The file may go on after it.
  std::optional<int64_t> offset;
  /// --port: the signals of a waveform, or the columns of a log, that make up a write.
  std::string port;
  /// --address-unit: byte or word, what the address of a write counts.
  std::string address_unit;
  /// --checksum: crc32, if the dump is a log of checksums.
  std::string checksum;
};

/// Sets the option of that flag, given without its dashes, from the text of its value. "_" may
/// stand for "-", as in a map. Returns false if there is no such option, and refuses a bad value.
bool setDumpOption(DumpOptions& options, std::string_view flag, std::string_view value);
/// The options that are set, other than the map, as a map's keys and their values.
std::vector<std::pair<std::string, std::string>> settingsOf(const DumpOptions& options);
/// `below`, with each option that `above` sets replaced.
DumpOptions overlay(DumpOptions below, const DumpOptions& above);
/// Refuses a value that means nothing, before any file is read.
void checkDumpOptions(const DumpOptions& options);

bool isBigEndian(const DumpOptions& options);
bool isHighLaneFirst(const DumpOptions& options);
bool countsWords(const DumpOptions& options);
/// Unknown if --stored-as is not given.
DType storedTypeOf(const DumpOptions& options);

inline constexpr int kMaxWordBits = 65536;
/// No address, size or stride is larger, so that sums of a few and sizes in bits cannot overflow.
inline constexpr int64_t kMaxAddress = int64_t{1} << 56;
/// A decimal number, or a hexadecimal one after "0x", from 0 to kMaxAddress.
std::optional<int64_t> parseAddress(std::string_view text);

}  // namespace assay

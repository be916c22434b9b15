#pragma once

#include <string>

#include "io/file.h"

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
  /// --packed: int4 takes half a byte and int48 six, instead of one and eight.
  bool packed = false;
  /// --map: a JSON file that says where each tensor lies.
  Path map;
};

}  // namespace assay

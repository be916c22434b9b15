// A short notation for a graph of one old operator, which becomes a file in JSON:
//
//     PAD INT8[2]:1,2 -> INT8[3]:7,1,2 | Pad padding: [1, 0], pad_const_int: 7 | Pad input_zp: 0
//
// The last value repeats to the end, and without values all are 1. An operand with a leading # is a
// constant. After the first bar comes the attribute table, and after the second the zero points of
// 2021, each named without its "Attribute" or "QuantInfo".
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tosa_assay/tensor.h"

namespace assay::test {

struct OldGraphText {
  /// Its operands are named in0, in1 and so on, and its results out0 and on.
  std::string json;
  /// With today's types, and with the shapes of the file.
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
};

/// `minor` is 22, 23 or 80. Like the files of the time, only 0.80 gets a version mark.
OldGraphText oldGraph(int minor, std::string_view node);

/// A file in JSON, given its blocks with commas between them.
std::string oldFile(int minor, std::string_view blocks);

}  // namespace assay::test

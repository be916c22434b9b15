// The values that a user allows an input: --range NAME=LOW:HIGH.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "graph/graph.h"
#include "ops/range.h"

namespace assay {

/// The ends stay text until the input's type says whether they are integers or reals.
struct InputRange {
  std::string name;
  std::string low;
  std::string high;
};

/// Throws a CannotRun unless the text has the form NAME=LOW:HIGH.
InputRange parseInputRange(std::string_view text);

/// Throws a CannotRun if a range names no input of the block, or two name the same.
void requireKnownInputs(const Block& block, std::span<const InputRange> ranges);

/// The range that names the input, or else every finite value of its type. The ends of a float are
/// rounded to its type. An unsigned input of an old file has unsigned numbers, not its stored ones.
/// Throws a CannotRun if an end is no value of the type, or the range is empty.
Range rangeOfInput(const TensorDecl& input, std::span<const InputRange> ranges);

}  // namespace assay

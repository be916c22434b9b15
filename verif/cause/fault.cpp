#include "cause/fault.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>

namespace assay {
namespace {

constexpr auto kNames = std::to_array<CauseName>({
    {"accumulator-carry", "one input pixel that is not zero, followed by zeros"},
    {"bias-dropped", "weights of zero, and a different large bias in each channel", true},
    {"constant-region",
     "results far from the limits of their type, in a buffer that was first filled with a pattern"},
    {"dropped-block", "sizes of 63, 64 and 65, with the result in a buffer that held a pattern",
     true},
    {"dropped-terms", "inputs and weights of 1, so that each result counts its terms"},
    {"flush-to-zero", "results at every power of two down to the smallest normal number", true},
    {"gain-error", "results of all sizes and both signs, none of which saturates"},
    {"kernel-order", "a single input pixel that is not zero, under weights that are all different",
     true},
    {"low-precision", "values that use every fraction bit, each multiplied by 1 or added to 0",
     true},
    {"missing-halo", "a constant input that differs from the padding, on a tall and wide image"},
    {"nan-handling", "scattered NaNs in each operand in turn, among positive and negative numbers",
     true},
    {"narrow-accumulator",
     "sums of both signs that grow by powers of two, scaled so as not to saturate", true},
    {"narrow-value", "values of both signs that grow by powers of two"},
    {"offset-error", "an input that makes every result zero"},
    {"other-tensor", "a run in which every tensor has a buffer and values of its own"},
    {"output-shift", "a ramp in which no two results are equal, passed through IDENTITY", true},
    {"padding-value", "a padded window over a negative ramp, with an input zero point other than 0",
     true},
    {"per-tensor-scale", "the same value in all channels, with scales that differ widely", true},
    {"pool-divisor", "a large constant input under a padded 3x3 window", true},
    {"read-address", "an operand in which no two elements are equal"},
    {"rounding-mode", "results on and next to a half, of both signs, above odd and even numbers",
     true},
    {"sampling-position", "a ramp, resized by a factor that is no whole number"},
    {"shift-off-by-one", "results of all sizes up to half the output's range", true},
    {"signed-as-unsigned", "the same test with and without negative operands", true},
    {"skipped-clamp", "values past both limits, with the result in a buffer that was cleared",
     true},
    {"skipped-step", "a dump of the operand and the result of that operator"},
    {"stale-buffer", "a run in which every tensor has a buffer of its own, cleared beforehand",
     true},
    {"stuck-bit", "results with all bits 0 and then all bits 1, passed through IDENTITY", true},
    {"swapped-lanes", "32 or more channels, each with a result of its own", true},
    {"swapped-operands", "two operands that differ in every element", true},
    {"table-index", "every input value, on a table whose entries are all different and unordered",
     true},
    {"tie-break", "several equal extremes along the axis"},
    {"truncated-multiplier",
     "a multiplier with all bits set, on large inputs, with an INT32 result", true},
    {"unwritten-region", "a run in which the result's buffer is first filled with another byte",
     true},
    {"window-geometry", "a single input pixel that is not zero, with other sizes along each axis"},
    {"window-shift", "a single input pixel that is not zero, with a stride of 2", true},
    {"wrap-for-saturate", "results that pass both ends of the output's range, by various amounts",
     true},
    {"write-address", "a ramp in which no two results are equal, passed through IDENTITY"},
    {"wrong-attribute", "the same operator with other attributes"},
    {"wrong-bias", "weights of zero, and a different large bias in each channel"},
    {"wrong-broadcast", "a broadcast ramp against a constant, with axes of different lengths",
     true},
    {"wrong-constant", "the same operator with other constants"},
    {"wrong-encoding", "every value of the type, passed through that operator alone"},
    {"wrong-function", "every input value, in a test of that operator alone"},
    {"wrong-limits", "values past both limits, and just inside them"},
    {"wrong-operator", "operands of both signs, in a test of that operator alone"},
    {"wrong-scale", "the same value in all channels, with scales that differ widely"},
    {"wrong-weights", "inputs that hold a single 1, so that each result is one weight"},
    {"wrong-zero-point", "one small zero point at a time, with results that do not saturate"},
    {"zero-point-ignored", "one small zero point at a time, with results that do not saturate",
     true},
    {"zero-point-sign", "a zero point of -3 and then of 3, with results that do not saturate",
     true},
});

}  // namespace

Fault& Variants::add(std::string effect, Edits edits) {
  return faults_.emplace_back(Fault{.name = name_,
                                    .effect = std::move(effect),
                                    .edits = std::move(edits),
                                    .bits = bits_ + bitsFor(++count_),
                                    .is_in_memory = is_in_memory_});
}

double bitsFor(double choices) {
  if (!(choices > 1)) return 0;
  if (std::isinf(choices)) return 1024;
  // A parabola through the powers of two, which is within 0.01 of the logarithm.
  int exponent = 0;
  const double fraction = 2 * std::frexp(choices, &exponent) - 1;
  return exponent - 1 + fraction + 0.3466 * fraction * (1 - fraction);
}

const CauseName& causeNamed(std::string_view name) {
  const auto* found = std::ranges::find(kNames, name, &CauseName::name);
  assert(found != kNames.end());
  return *found;
}

}  // namespace assay

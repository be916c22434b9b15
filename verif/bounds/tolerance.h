// Limits that a user sets in place of the specification's.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "bounds/envelope.h"

namespace assay {

/// nGraph's limits on how many floats of a type may lie between two results.
enum class BitRule : uint8_t { None, InGraph, Isolated };

/// The rule allows a distance of 2 to this power: for fp32, 16 in the graph and 8 isolated.
int bitsAllowed(BitRule rule, FloatFormat format);

/// An element may be off by the sum of the limits.
struct Tolerance {
  double absolute = 0;
  /// A share of the expected value's magnitude.
  double relative = 0;
  /// Units in the last place; for integers, plain units.
  double ulp = 0;
  /// An operator's name or a pattern of tensor names. Empty stands for all dumped float tensors.
  std::string target;
  /// With no target, it stands for the dumped integer tensors as well.
  bool covers_integers = false;
  BitRule bits = BitRule::None;
  /// The least signal to noise ratio in decibels, and the least cosine, of the tensor as a whole.
  std::optional<double> sqnr;
  std::optional<double> cosine;
  /// False if those two are the only limits, so that one element may be off by any amount.
  bool limits_elements = true;
};

/// Reads "abs=1e-3,rel=0.01,ulp=4,sqnr=60,cosine=0.999@TARGET", of which one limit is enough.
/// Throws a CannotRun.
Tolerance parseTolerance(std::string_view text);

/// Moves both ends of each interval outwards.
Envelope widen(const Envelope& envelope, const Tolerance& tolerance);

/// The envelope around another reference's value. Either of the two may lie at an end of the old
/// interval, so each side gets its whole width.
Envelope recentred(const Envelope& envelope, const Tensor& value);

/// Whether the name is the pattern, or matches it with * for any text and ? for one character.
bool matchesPattern(const std::string& pattern, const std::string& name);

}  // namespace assay

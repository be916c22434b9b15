// Solving for the numbers in a fault. Each number moves its own elements of the result one way, so
// every dumped element bounds it, and bisection finds the range that all of them leave.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cause/fitting.h"

namespace assay {

/// A number that is known to lie within `radius` of `value`.
struct Estimate {
  double value = 0;
  double radius = 0;

  /// A formula that runs through that range as `u` does from -1 to 1.
  std::string formula() const;
  /// Such as "0.9", or "412 (give or take 3)".
  std::string words() const;
};
using Estimates = std::vector<Estimate>;

/// A formula that gives the estimate at the position `index`, itself a formula.
std::string listFormula(const Estimates& estimates, std::string_view index);

struct Unknowns {
  size_t count = 1;
  /// For each element of the span's result, the unknown that it depends on, or -1. If this is
  /// empty, all depend on the first.
  std::vector<int64_t> owners;
  Interval range;
  bool is_whole = false;
  std::function<Edits(const Estimates&)> edits;
  /// The fault may hold only in a region that is yet to be fitted, so right elements say nothing.
  bool is_regional = false;
};

/// Nothing if no values reproduce the elements that are not held out.
std::optional<Estimates> solve(const Site& site, const Unknowns& unknowns);

}  // namespace assay

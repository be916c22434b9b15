// What a tensor's state rests on, in figures for the reports.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace assay {

enum class Basis : uint8_t {
  Exact,   ///< It has the model's own values, or only those are legal.
  Bound,   ///< The specification's accuracy rules: a proof.
  Trials,  ///< The spread of sampled roundings: evidence.
  Limit,   ///< A limit that the user set.
};

constexpr std::string_view nameOf(Basis basis) {
  constexpr std::array kNames{"exact", "bound", "trials", "limit"};
  return kNames[static_cast<size_t>(basis)];
}

/// Signal to noise ratios in decibels, against the result without rounding errors.
struct LegalBand {
  /// Those of the furthest and of the nearest trial.
  double lowest = 0;
  double highest = 0;
  /// The device's, over its finite elements.
  double device = 0;
};

struct Grounds {
  Basis basis = Basis::Exact;
  /// If trials were made, and the tensor holds quantities, as opposed to choices.
  std::optional<LegalBand> band;
  /// The largest error that would not have been blamed, as a share of the values. Nothing for
  /// integers or booleans that were made from floats, which hide any error that leaves them alone.
  std::optional<double> hidden_error;
};

}  // namespace assay

// Origins that a team knows of and accepts.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "findings/findings.h"
#include "io/file.h"

namespace assay {

/// Accepts the origins that meet all that it states.
struct Waiver {
  /// A name, or a pattern with * and ?.
  std::optional<std::string> tensor;
  /// The operator in which the fault is known to lie.
  std::optional<std::string> op;
  std::optional<std::string> cause;
  /// An origin with a larger error, with a NaN, an infinity or X, or with no values at all, is not
  /// accepted.
  std::optional<double> max_error;
  std::string reason;
};

/// Reads {"waivers": [{"tensor", "operator", "cause", "max_error", "reason"}]}. A key that means
/// nothing is refused: left out silently, it would make the waiver accept more than was meant.
std::vector<Waiver> readWaivers(const Path& path);

/// Whether any waiver accepts an origin.
bool isWaived(const std::vector<Waiver>& waivers, const OriginFinding& origin,
              const TensorFinding& tensor);

/// Marks the origins that are accepted, and adds advice on each waiver that accepts none.
void applyWaivers(const std::vector<Waiver>& waivers, Findings& findings);

}  // namespace assay

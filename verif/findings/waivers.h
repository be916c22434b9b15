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
  /// A pattern for the path of a case in a suite. Such a waiver accepts nothing elsewhere.
  std::optional<std::string> test_case;
};

/// All that a waiver can ask about a failure.
struct WaiverSubject {
  /// Empty for a failure of a whole case, such as a graph that is not rejected.
  std::string tensor;
  /// Empty unless the fault is known to lie in this kind of operator.
  std::string op;
  std::string cause;
  /// Nothing if an error is not finite, or if there are no values.
  std::optional<double> max_error;
  /// Nothing outside a suite.
  std::optional<std::string> test_case;
};

WaiverSubject waiverSubjectOf(const OriginFinding& origin, const TensorFinding& tensor);

/// A failure of a whole case is accepted only by a waiver that names its cause or its case.
bool accepts(const Waiver& waiver, const WaiverSubject& subject);

/// Reads a file of schema/waivers.schema.json. A key that means nothing is refused: left out
/// silently, it would make the waiver accept more than was meant.
std::vector<Waiver> readWaivers(const Path& path);

/// Whether any waiver accepts an origin.
bool isWaived(const std::vector<Waiver>& waivers, const OriginFinding& origin,
              const TensorFinding& tensor);

/// Marks the origins that are accepted, and adds advice on each waiver that accepts none.
void applyWaivers(const std::vector<Waiver>& waivers, Findings& findings);

}  // namespace assay

// Errata: what a device is known to compute in place of the specification's operators.
#pragma once

#include <string>
#include <vector>

#include "cause/edit.h"
#include "cause/finding.h"
#include "io/file.h"

namespace assay {

struct Erratum {
  /// These two are for people.
  std::string cause;
  std::string description;
  Op op = Op::Unknown;
  /// The result of the one node that it applies to. If empty, it applies to every such operator.
  std::string tensor;
  /// If set, it applies only where the first operand has this type.
  DType type = DType::Unknown;
  Edits edits;
};
using Errata = std::vector<Erratum>;

/// Reads a file of schema/errata.schema.json. A key that means nothing is refused, since a
/// misspelt one could widen an erratum.
Errata readErrata(const Path& path);
std::string formatErrata(const Errata& errata);
/// The keys and values that such a file has for some edits. Long values are cut.
std::vector<NamedText> parametersOf(const Edits& edits);

}  // namespace assay

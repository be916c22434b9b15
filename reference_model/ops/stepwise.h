// The specification lets MATMUL and RESIZE keep more precision than their pseudocode has, and by
// default they do. A node can ask for the pseudocode's own rounding, after every step.
#pragma once

#include "graph/attributes.h"

namespace assay {

/// No file has `round` for these two operators, so only a graph made in memory can ask.
inline bool roundsEachStep(const Attributes& attributes) { return attributes.round; }

inline Attributes withEachStepRounded(Attributes attributes = {}) {
  attributes.round = true;
  return attributes;
}

}  // namespace assay

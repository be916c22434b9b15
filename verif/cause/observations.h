// What can be seen of an origin's wrong elements, whether or not a fault explains them.
#pragma once

#include <string>
#include <vector>

#include "cause/evidence.h"
#include "cause/span_model.h"

namespace assay {

/// The axes along which every wrong element holds the value of the opposite one.
std::vector<size_t> mirroredAxes(const Evidence& evidence);

/// Phrases such as "only on borders". A pattern that chance would often give is left out.
std::vector<std::string> observe(const Evidence& evidence, const SpanModel& model);

}  // namespace assay

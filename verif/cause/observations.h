// What can be seen of an origin's wrong elements, whether or not a fault explains them.
#pragma once

#include <string>
#include <vector>

#include "cause/evidence.h"
#include "cause/span_model.h"

namespace assay {

/// Phrases such as "only on borders". A pattern that chance would often give is left out.
std::vector<std::string> observe(const Evidence& evidence, const SpanModel& model);

}  // namespace assay

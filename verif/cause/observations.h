// What can be seen of an origin's wrong elements, whether or not a fault explains them.
#pragma once

#include <string>
#include <vector>

#include "cause/cone.h"

namespace assay {

/// Phrases such as "only on borders". A pattern that chance would often give is left out.
std::vector<std::string> observe(const Evidence& evidence, std::span<const Stage> stages);

}  // namespace assay

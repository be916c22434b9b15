#pragma once

#include <string>
#include <vector>

#include "cause/operation.h"

namespace assay::generate {

/// The corners that an evaluated node reaches, such as "broadcast" or "negative-tie".
std::vector<std::string> cornersOf(const Operation& operation);

}  // namespace assay::generate

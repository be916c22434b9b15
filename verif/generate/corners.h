#pragma once

#include <string>
#include <vector>

#include "cause/operation.h"

namespace assay::generate {

/// The corners that an evaluated node reaches, by the names that docs/generate.md explains.
std::vector<std::string> cornersOf(const Operation& operation);

}  // namespace assay::generate

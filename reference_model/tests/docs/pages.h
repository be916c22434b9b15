// The pages under docs/ that are generated from the operators' definitions.
#pragma once

#include <string>

namespace assay::docs {

std::string operatorsPage();
std::string rulesPage();

}  // namespace assay::docs

#pragma once

#include <string>
#include <string_view>

namespace assay {

/// A tensor's name as the stem of a file name: each character outside [A-Za-z0-9._-] becomes "_".
std::string sanitizedName(std::string_view tensor_name);

}  // namespace assay

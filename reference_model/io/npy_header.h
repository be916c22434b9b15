#pragma once

#include <string_view>

#include "io/npy.h"

namespace assay {

/// Everything about the array in a .npy file but its data. Throws a CannotRun with the cause.
NpyArray parseNpyHeader(std::string_view file);

}  // namespace assay

#pragma once

#include <string_view>

namespace assay {

/// Whether a name such as "exp_data", "golden" or "ofm_ref3.hex" has a word that says that its
/// values are the testbench's and not the device's.
bool namesExpectedData(std::string_view name);

}  // namespace assay

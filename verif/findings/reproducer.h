#pragma once

#include "diff/origin.h"
#include "io/file.h"

namespace assay {

/// Adds an origin as a test of its own: desc.json, model.tosa and the device's inputs, the legal
/// result in expected/, and the device's in dump/, so that `diff` on the folder finds it again.
void addReproducer(OutputFiles& files, const Path& folder, const Origin& origin);

}  // namespace assay

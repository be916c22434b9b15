// The smallest test that shows an origin's fault, for a hardware test bench.
#pragma once

#include <filesystem>

#include "cause/explain.h"
#include "io/file.h"

namespace assay {

/// Adds, under `folder`, one operator cropped to one wrong element: its graph, its operands and
/// results as $readmemh vectors, and its arithmetic step by step. Adds nothing for an origin that
/// no operator makes.
void addMinimalCase(const Origin& origin, const Explanation& explanation,
                    const std::filesystem::path& folder, OutputFiles& files);

}  // namespace assay

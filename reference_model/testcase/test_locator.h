// Finding a test from what a command line says about it.
#pragma once

#include "io/descriptor.h"

namespace assay {

/// The descriptor that a path stands for: a descriptor itself, a folder with a desc.json, or a
/// graph. For a graph that is the desc.json beside it, if that names it, and otherwise one with no
/// lists.
TestDescriptor locateTest(const Path& path);

/// The graph that such a path stands for.
Path locateGraph(const Path& path);

/// Replaces each list of `lists` of which `replacement` has any entries.
void overrideLists(TensorFiles& lists, const TensorFiles& replacement);

}  // namespace assay

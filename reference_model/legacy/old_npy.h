// The .npy files of tensors that have an origin, in the conventions of its version.
#pragma once

#include "graph/graph.h"
#include "io/file.h"

namespace assay {

/// Takes what readNpy() does, and also Bf16 as float32 and unsigned values in a wider type.
Tensor readOldNpy(const Path& path, const TensorDecl& tensor, DType storage);
/// Byte for byte as Arm's model of that version writes it.
void addOldNpy(OutputFiles& files, const Path& path, const Tensor& value,
               const TensorOrigin& origin);

/// Throws a CannotRun unless each Fp32 element is exactly a Bf16 value.
Tensor narrowToBf16(const Tensor& wide);

}  // namespace assay

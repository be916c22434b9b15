// The table of allocations that Arm's Vela compiler writes with --enable-debug-db.
#pragma once

#include <span>

#include "dump/tensor_names.h"
#include "io/json.h"

namespace assay {

/// The table as a map of our own. Each memory is in the file whose name holds the memory's, such as
/// "sram.bin". A single file with another name is the SRAM. With no files, as for writing, each
/// memory gets a raw file of its name.
Json readVelaTable(const Path& path, const TensorNames& names, std::span<const Path> files);

}  // namespace assay

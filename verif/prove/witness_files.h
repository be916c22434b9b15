// Witnesses as tests that `tosa_assay run` replays.
#pragma once

#include "graph/graph.h"
#include "io/file.h"
#include "prove/proof.h"

namespace assay {

/// The name under which OutputFiles knows the files that an earlier proof left.
inline constexpr const char* kWitnessWriter = "witness";

/// The first witness lies in the folder itself, and the others in witness-1 and so on.
Path witnessFolder(const Path& folder, size_t index);

/// Adds a test for each witness, in place of those of an earlier proof. `source` is the graph's
/// file, which the tests copy under that `extension`. If it is empty, the graph is written anew.
/// So it is for a witness that takes earlier runs, with its variables as those runs left them.
void addWitnesses(OutputFiles& files, const Path& folder, const Proof& proof, const Graph& graph,
                  ByteSpan source, const std::string& extension);

}  // namespace assay

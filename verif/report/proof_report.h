// The reports of `prove`.
#pragma once

#include <string>
#include <string_view>

#include "io/file.h"
#include "prove/proof.h"

namespace assay {

/// What a report says beside the proof.
struct ProofFiles {
  Path graph;
  /// The folder that the witnesses are written to, if any.
  Path witnesses;
};

std::string_view nameOf(ProofVerdict verdict);
std::string_view nameOf(Answer answer);

/// The verdict, the inputs, the checks that do not hold and the accumulators. With `everything`,
/// every check and every layer.
std::string proofText(const Proof& proof, const ProofFiles& files, bool everything = false);
/// As schema/proof.schema.json describes it.
std::string proofJson(const Proof& proof, const ProofFiles& files);
/// One self-contained page, which holds that JSON and shows it.
std::string proofHtml(const Proof& proof, const ProofFiles& files);

}  // namespace assay

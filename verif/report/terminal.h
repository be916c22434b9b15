#pragma once

#include <string>

#include "findings/findings.h"

namespace assay {

struct TerminalStyle {
  bool colour = false;
  /// List every tensor, and give the details of every origin.
  bool everything = false;
};

/// The verdict and the bugs, then each origin in detail, then what was not judged.
std::string terminalReport(const Findings& findings, TerminalStyle style = {});
/// The details of one origin, without a heading and without colour.
std::string originDetails(const Findings& findings, const OriginFinding& origin);

/// Whether standard output is a terminal that wants colour.
bool outputWantsColour();

}  // namespace assay

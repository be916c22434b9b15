#pragma once

#include <string>
#include <string_view>

#include "findings/findings.h"
#include "io/json.h"

namespace assay {

/// An origin's heat maps have thousands of cells, which only the HTML page needs.
enum class Plots : uint8_t { LeftOut, Included };

/// As schema/findings.schema.json describes it. The HTML page reads the same.
OrderedJson findingsJson(const Findings& findings, Plots plots);
std::string jsonReport(const Findings& findings);

/// Node data for Model Explorer, keyed as Arm's TOSA adapter names the nodes.
std::string explorerOverlay(const Findings& findings);

}  // namespace assay

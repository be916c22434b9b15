#pragma once

#include <string>

#include "findings/findings.h"

namespace assay {

/// One page that needs no other file and no network. It is made of the files in report/html/.
std::string htmlReport(const Findings& findings);

/// Its style sheet, which other pages share.
std::string_view pageStyle();

}  // namespace assay

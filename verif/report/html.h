#pragma once

#include <string>

#include "findings/findings.h"
#include "io/json.h"

namespace assay {

/// One page that needs no other file and no network. It is made of the files in report/html/.
std::string htmlReport(const Findings& findings);

/// Its style sheet, which other pages share.
std::string_view pageStyle();
/// JSON without a "<", so that no name can end the script element in which it stands.
std::string scriptSafeJson(const OrderedJson& data);

}  // namespace assay

#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace assay {

/// Splits a command at white space, with a POSIX shell's quotes and backslashes. Nothing is
/// expanded. Throws a CannotRun if a quote stays open or there is no word.
std::vector<std::string> splitCommand(std::string_view command);

}  // namespace assay

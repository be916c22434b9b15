#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace assay {

/// Splits a command at white space, with a POSIX shell's quotes and backslashes. Nothing is
/// expanded. Throws a CannotRun if a quote stays open or there is no word.
std::vector<std::string> splitCommand(std::string_view command);
/// A word as splitCommand and a shell read it back, in quotes only if it needs them.
std::string shellWord(std::string_view word);

}  // namespace assay

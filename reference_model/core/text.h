#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace assay {

/// This release, such as "0.1.0".
std::string_view productVersion();

std::string toUpper(std::string_view text);
std::string toLower(std::string_view text);
std::string join(std::span<const std::string> items, std::string_view separator = ", ");

/// A user's text made safe for a terminal: control characters are escaped and a long text is cut.
std::string printable(std::string_view text);
/// printable(), in double quotes.
std::string quote(std::string_view text);
/// The first few of a list of names, quoted.
std::string quoteList(std::span<const std::string> names);
/// Such as "3.5 GiB".
std::string formatBytes(int64_t bytes);

}  // namespace assay

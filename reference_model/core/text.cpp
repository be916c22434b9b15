#include "core/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

namespace assay {

std::string_view productVersion() { return ASSAY_VERSION; }

std::string toUpper(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'a' && c <= 'z') c = static_cast<char>(c - 'a' + 'A');
  }
  return result;
}

std::string toLower(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

std::string join(std::span<const std::string> items, std::string_view separator) {
  std::string result;
  for (size_t i = 0; i < items.size(); ++i) {
    if (i > 0) result += separator;
    result += items[i];
  }
  return result;
}

std::string printable(std::string_view text) {
  constexpr size_t kLongest = 400;
  std::string result;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool continues_character = (byte & 0xC0) == 0x80;
    if (result.size() >= kLongest + (continues_character ? 3 : 0)) return result + "...";
    if (byte < 0x20 || byte == 0x7F) {
      result += fmt::format("\\x{:02x}", byte);
    } else {
      result += c;
    }
  }
  return result;
}

std::string quote(std::string_view text) { return '"' + printable(text) + '"'; }

std::string quoteList(std::span<const std::string> names) {
  constexpr size_t kShown = 8;
  if (names.empty()) return "none";
  std::vector<std::string> quoted;
  for (const std::string& name : names.first(std::min(names.size(), kShown))) {
    quoted.push_back(quote(name));
  }
  if (names.size() <= kShown) return join(quoted);
  return fmt::format("{} and {} more", join(quoted), names.size() - kShown);
}

std::string formatBytes(int64_t bytes) {
  constexpr std::array kUnits{"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto amount = static_cast<double>(bytes);
  size_t unit = 0;
  for (; amount >= 1024; ++unit) amount /= 1024;
  return fmt::format("{:.4g} {}", amount, kUnits[unit]);
}

}  // namespace assay

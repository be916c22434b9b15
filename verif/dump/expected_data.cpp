#include "dump/expected_data.h"

#include <algorithm>
#include <array>
#include <string>

#include "core/text.h"

namespace assay {

bool namesExpectedData(std::string_view name) {
  constexpr auto kWords = std::to_array<std::string_view>(
      {" exp ", " expect ", " expected ", " gold ", " golden ", " ref ", " reference ", " want "});
  std::string words = " " + toLower(name) + " ";
  const auto is_no_letter = [](char c) { return c < 'a' || c > 'z'; };
  std::ranges::replace_if(words, is_no_letter, ' ');
  return std::ranges::any_of(
      kWords, [&](std::string_view word) { return words.find(word) != std::string::npos; });
}

}  // namespace assay

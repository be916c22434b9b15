#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace assay {

/// The text of the specification by which a graph is judged.
enum class Edition : uint8_t { Tosa10, Tosa11 };

inline constexpr std::array kEditions{Edition::Tosa10, Edition::Tosa11};
inline constexpr Edition kNewestEdition = kEditions.back();

constexpr std::string_view nameOf(Edition edition) {
  return edition == Edition::Tosa10 ? "1.0" : "1.1";
}

}  // namespace assay

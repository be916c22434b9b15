#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace assay {

enum class TensorState : uint8_t {
  Clean,        ///< Agrees with the reference.
  Origin,       ///< Wrong, given the device's inputs: a fault starts here.
  Inherited,    ///< Right, given the device's inputs, which were already wrong.
  Undecidable,  ///< Not shown to be wrong, but the device's inputs or a wide bound leave it open.
  Unobserved,   ///< Not in the dump.
};

inline constexpr std::array kTensorStates{TensorState::Clean, TensorState::Origin,
                                          TensorState::Inherited, TensorState::Undecidable,
                                          TensorState::Unobserved};

constexpr std::string_view nameOf(TensorState state) {
  constexpr std::array kNames{"clean", "origin", "inherited", "undecidable", "unobserved"};
  return kNames[static_cast<size_t>(state)];
}

}  // namespace assay

// Where a tensor was found when no name said so, and why that is believed.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace assay {

enum class PlacementBasis : uint8_t {
  Content,    ///< All of it is what the device's own earlier tensors give.
  Part,       ///< It is wrong, but far more like that than chance allows.
  Consumers,  ///< It is wrong, and a later tensor is right only if it was computed from this.
  Order,      ///< Nothing else of its size is left after the tensors that it is made from.
  Address,    ///< A map gives its address, and the log its time.
  Checksum,   ///< A log gives only its checksum.
  Ambiguous,  ///< It may lie there, but was not judged.
};

constexpr std::string_view nameOf(PlacementBasis basis) {
  constexpr std::array kNames{"content", "part",     "consumers", "order",
                              "address", "checksum", "ambiguous"};
  return kNames[static_cast<size_t>(basis)];
}

struct Placement {
  /// The graph's name.
  std::string tensor;
  PlacementBasis basis = PlacementBasis::Content;
  /// The evidence, or the doubt, in words.
  std::string evidence;
  /// Chance gives such a likeness at one place once in 2^bits tries.
  double bits = 0;

  std::string file;
  /// That of its first byte, in an image or on a bus.
  std::optional<int64_t> address;
  /// The times of its first and last write, if the capture has times.
  std::string first_time;
  std::string last_time;
};

/// Such as "wave.vcd at 0x1000, from 35 ns to 900 ns".
std::string describePlace(const Placement& placement);

}  // namespace assay

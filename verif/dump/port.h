// The signals of a bus's write port, as --port names them.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace assay {

enum class PortRole : uint8_t { Clock, Valid, Ready, Address, Data, Strobe, Time };

inline constexpr std::array<std::string_view, 7> kPortRoles{"clock", "valid",  "ready", "address",
                                                            "data",  "strobe", "time"};

struct PortSignal {
  /// Empty if the port has no such signal.
  std::string name;
  /// Active low, or for the clock the falling edge.
  bool is_inverted = false;
};

/// One thing for each role.
template <class T>
struct ByRole : std::array<T, kPortRoles.size()> {
  T& of(PortRole role) { return (*this)[static_cast<size_t>(role)]; }
  const T& of(PortRole role) const { return (*this)[static_cast<size_t>(role)]; }
};

struct Port : ByRole<PortSignal> {
  /// The fields of a log that are known to have no role.
  std::vector<std::string> ignored;
};

/// Reads "clock=tb.clk,valid=!tb.wen,ignore=bank,...", and refuses anything else.
Port parsePort(std::string_view text);

}  // namespace assay

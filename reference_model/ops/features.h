// Profiles and extensions: the parts into which the specification divides what a target supports.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace assay {

/// A set of the bits below.
using Features = uint32_t;

inline constexpr Features kProInt = 1U << 0;
inline constexpr Features kProFp = 1U << 1;
inline constexpr Features kExtInt16 = 1U << 2;
inline constexpr Features kExtInt4 = 1U << 3;
inline constexpr Features kExtBf16 = 1U << 4;
inline constexpr Features kExtFp8E4M3 = 1U << 5;
inline constexpr Features kExtFp8E5M2 = 1U << 6;
inline constexpr Features kExtFft = 1U << 7;
inline constexpr Features kExtVariable = 1U << 8;
inline constexpr Features kExtControlFlow = 1U << 9;
inline constexpr Features kExtDynamic = 1U << 10;
inline constexpr Features kExtDoubleRound = 1U << 11;
inline constexpr Features kExtInexactRound = 1U << 12;
// Added by the 1.1 draft.
inline constexpr Features kExtInt64 = 1U << 13;
inline constexpr Features kExtShape = 1U << 14;
inline constexpr Features kExtMxCommon = 1U << 15;
inline constexpr Features kExtMxFp4E2M1 = 1U << 16;
inline constexpr Features kExtMxFp6E2M3 = 1U << 17;
inline constexpr Features kExtMxFp6E3M2 = 1U << 18;
inline constexpr Features kExtMxFp8E4M3 = 1U << 19;
inline constexpr Features kExtMxFp8E5M2 = 1U << 20;
inline constexpr Features kExtMxInt8 = 1U << 21;
inline constexpr Features kExtMxfpConv = 1U << 22;
inline constexpr Features kExtArgmin = 1U << 23;

/// As something that an operator needs, both profiles together mean either one.
inline constexpr Features kAnyProfile = kProInt | kProFp;
inline constexpr Features kAllFeatures = (kExtArgmin << 1) - 1;

/// Such as {"PRO-INT", "EXT-INT16"}.
std::vector<std::string> featureNames(Features features);
/// Such as "PRO-INT or PRO-FP, with EXT-VARIABLE".
std::string describeNeeds(Features needs);
/// The part of `needs` that the target lacks.
Features unmetNeeds(Features needs, Features target);

/// A target from its names, in any letter case and with or without "PRO-" and "EXT-". No names at
/// all give every feature; extensions alone go with both profiles. An unknown name is a CannotRun.
Features parseTarget(const std::vector<std::string>& profiles,
                     const std::vector<std::string>& extensions);

}  // namespace assay

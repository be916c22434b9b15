#include "ops/features.h"

#include <fmt/format.h>

#include <array>
#include <string_view>

#include "core/text.h"
#include "tosa_assay/cannot_run.h"

namespace assay {
namespace {

/// By bit.
constexpr auto kNames = std::to_array<std::string_view>(
    {"PRO-INT",        "PRO-FP",          "EXT-INT16",        "EXT-INT4",       "EXT-BF16",
     "EXT-FP8E4M3",    "EXT-FP8E5M2",     "EXT-FFT",          "EXT-VARIABLE",   "EXT-CONTROLFLOW",
     "EXT-DYNAMIC",    "EXT-DOUBLEROUND", "EXT-INEXACTROUND", "EXT-INT64",      "EXT-SHAPE",
     "EXT-MX-COMMON",  "EXT-MX-FP4E2M1",  "EXT-MX-FP6E2M3",   "EXT-MX-FP6E3M2", "EXT-MX-FP8E4M3",
     "EXT-MX-FP8E5M2", "EXT-MX-INT8",     "EXT-MXFP-CONV",    "EXT-ARGMIN"});

/// In upper case, without separators and without the prefix.
std::string bareName(std::string_view name) {
  std::string bare = toUpper(name);
  std::erase_if(bare, [](char c) { return c == '-' || c == '_' || c == ' '; });
  for (const std::string_view prefix : {"TOSA", "PRO", "EXT"}) {
    if (bare.starts_with(prefix)) bare.erase(0, prefix.size());
  }
  // ExecuTorch's spellings.
  return bare == "CF" ? "CONTROLFLOW" : bare == "VAR" ? "VARIABLE" : bare;
}

Features parseNames(const std::vector<std::string>& names, Features choices,
                    std::string_view kind) {
  Features features = 0;
  for (const std::string& name : names) {
    Features found = 0;
    for (size_t bit = 0; bit < kNames.size(); ++bit) {
      if (bareName(kNames[bit]) == bareName(name)) found = choices & (1U << bit);
    }
    if (found == 0 && bareName(name) != "NONE") {
      throw CannotRun(fmt::format("{} is no {} of TOSA, which has {}", quote(name), kind,
                                  join(featureNames(choices))));
    }
    features |= found;
  }
  return features;
}

}  // namespace

std::vector<std::string> featureNames(Features features) {
  std::vector<std::string> names;
  for (size_t bit = 0; bit < kNames.size(); ++bit) {
    if ((features >> bit & 1U) != 0) names.emplace_back(kNames[bit]);
  }
  return names;
}

std::string describeNeeds(Features needs) {
  const std::string profiles = join(featureNames(needs & kAnyProfile), " or ");
  const std::string extensions = join(featureNames(needs & ~kAnyProfile), " and ");
  return profiles + (profiles.empty() || extensions.empty() ? "" : ", with ") + extensions;
}

Features unmetNeeds(Features needs, Features target) {
  const bool has_profile = (needs & target & kAnyProfile) != 0;
  return needs & ~target & (has_profile ? ~kAnyProfile : kAllFeatures);
}

Features parseTarget(const std::vector<std::string>& profiles,
                     const std::vector<std::string>& extensions) {
  if (profiles.empty() && extensions.empty()) return kAllFeatures;
  return (profiles.empty() ? kAnyProfile : parseNames(profiles, kAnyProfile, "profile")) |
         parseNames(extensions, kAllFeatures & ~kAnyProfile, "extension");
}

}  // namespace assay

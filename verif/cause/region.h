// The shortest description of the part of a tensor that a fault strikes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tosa_assay/tensor.h"

namespace assay {

struct Region {
  /// A formula of an element's place.
  std::string formula;
  /// Such as "channels 16 to 31 of row 2".
  std::string words;
  double bits = 0;
};

/// A region that holds all of `inside` and none of `outside`, which are row-major indices. It is an
/// intersection of up to three ranges and periodic sets, or what is left around such a one.
std::optional<Region> fitRegion(const Shape& shape, const std::vector<int64_t>& inside,
                                const std::vector<int64_t>& outside);

/// Such as "4, 8 and 12" or "0 to 3 and 9", for ascending numbers.
std::string listNumbers(const std::vector<int64_t>& numbers);
/// How many positions of a map are not their own source, and the first few in words. A negative
/// source is called `none`.
std::pair<int64_t, std::string> describeMap(const std::vector<int64_t>& sources,
                                            std::string_view name, std::string_view none);
/// "rows" for "row".
std::string pluralOf(const std::string& name);

}  // namespace assay

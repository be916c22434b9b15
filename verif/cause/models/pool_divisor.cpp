#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <bit>
#include "cause/datapath.h"
#include "cause/models.h"
#include "core/shape.h"

namespace assay {
namespace {

struct Divisor {
  std::string_view name;
  uint64_t (*of)(uint64_t count, uint64_t area);
};

// The last two differ from the two before them only where the count is a power of two.
constexpr std::array<Divisor, 7> kDivisors{{
    {"the kernel's area, padding included", [](uint64_t, uint64_t area) { return area; }},
    {"the count plus 1", [](uint64_t count, uint64_t) { return count + 1; }},
    {"the count less 1", [](uint64_t count, uint64_t) { return std::max<uint64_t>(count - 1, 1); }},
    {"the count rounded up to a power of two",
     [](uint64_t count, uint64_t) { return std::bit_ceil(count); }},
    {"the count rounded down to a power of two",
     [](uint64_t count, uint64_t) { return std::bit_floor(count); }},
    {"the next power of two above the count",
     [](uint64_t count, uint64_t) { return std::bit_ceil(count + 1); }},
    {"the next power of two below the count",
     [](uint64_t count, uint64_t) { return std::bit_floor(std::max<uint64_t>(count - 1, 1)); }},
}};

Envelope divideBy(const Operation& part, const Divisor& divisor) {
  const int64_t area = elementCount(part.node.attributes.kernel);
  const auto taken = [&](int64_t count) { return static_cast<int64_t>(divisor.of(count, area)); };
  if (!isFloat(part.type())) {
    Datapath path(part);
    path.divide = [&](int64_t sum, int64_t count) { return averageOf(sum, taken(count)); };
    return path.run();
  }
  const std::vector<int64_t> counts = windowCounts(part);
  return mapMonotone(part.result, [&](int64_t index, double mean) {
    const int64_t count = counts[index / part.shape().back()];
    return mean * static_cast<double>(count) / static_cast<double>(taken(count));
  });
}

Faults variants(const Operation& operation) {
  Faults faults;
  if (operation.op() != Op::AvgPool2d) return faults;
  const int64_t area = elementCount(operation.node.attributes.kernel);
  const std::vector<int64_t> counts = windowCounts(operation);
  // Of the rules that agree on every window here, the first stands for all.
  std::vector<std::vector<int64_t>> seen{counts};
  for (const Divisor& divisor : kDivisors) {
    std::vector<int64_t> taken = counts;
    for (int64_t& count : taken) count = static_cast<int64_t>(divisor.of(count, area));
    if (std::ranges::find(seen, taken) != seen.end()) continue;
    seen.push_back(std::move(taken));
    faults.push_back(Fault::computingPart(
        fmt::format("divides by {}", divisor.name), {parameter("divisor", divisor.name)},
        [&divisor](const Operation& part) { return divideBy(part, divisor); }));
  }
  return faults;
}

}  // namespace

FaultModel poolDivisorModel() {
  return {.name = "pool-divisor",
          .shown_by = "a large constant input under a padded 3x3 window",
          .variants = variants};
}

}  // namespace assay

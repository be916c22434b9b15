#include "prove/cases.h"

#include <algorithm>
#include <cmath>

#include "core/float_format.h"
#include "core/shape.h"
#include "ops/op_def.h"
#include "ops/range_arithmetic.h"

namespace assay {
namespace {

constexpr size_t kMaxThresholds = 128;

/// Cuts at the multiples of the least power of two, from `width` on, that gives few enough cases.
void cutEvenly(Cuts& cuts, const Range& range, int64_t max_cases, WideInteger width) {
  if (!range.hasNumbers()) return;
  while ((range.highest - range.lowest) / width >= max_cases) width *= 2;
  for (WideInteger cut = range.lowest / width * width; cut <= range.highest; cut += width)
    cuts.push_back(cut);
}

void cutIntegers(Cuts& cuts, const Range& range, int64_t max_cases) {
  cutEvenly(cuts, range, max_cases, 1);
  for (WideInteger power = 1; power <= INT64_MAX; power *= 2)
    cuts.insert(cuts.end(), {power, -power});
}

/// Even steps of ordinals divide each binade alike. Below the normal numbers of the type lie many
/// binades of doubles, which would use up the cases.
void cutReals(Cuts& cuts, DType type, const Range& range, int64_t max_cases) {
  const FloatFormat format = formatOf(type);
  const int64_t least = ordinalOf(format.normal_min);
  const int64_t most = ordinalOf(format.normal_max);
  const WideInteger spacing = WideInteger{1}
                              << (formatOf(DType::Fp64).fraction_bits - format.fraction_bits);
  cutEvenly(cuts, between(range, least, most), max_cases / 2, spacing);
  cutEvenly(cuts, between(range, -most, -least), max_cases / 2, spacing);
  cuts.insert(cuts.end(), {-most, 1 - least, 1, least, most + 1});
}

WideInteger countOf(const Range& integers) {
  return (integers.highest - integers.lowest) / std::max(integers.step, 1U) + 1;
}

WideInteger widthOf(const Range& range) {
  return range.hasNumbers() ? range.highest - range.lowest : 0;
}

}  // namespace

void addThresholds(std::vector<Range>& thresholds, const LinkedBlock& block) {
  for (const NodeId id : block.order) {
    const LinkedNode& node = block.nodes[id];
    if (!isOf(Family::Elementwise, block.node(id).op) ||
        block.tensor(node.outputs[0]).type != DType::Bool) {
      continue;
    }
    for (const TensorId operand : node.inputs) {
      const Tensor& value = block.tensor(operand).value;
      if (!block.isConstant(operand) || !value || value.size() == 0) continue;
      const Range first = rangeAt(value, 0);
      if (thresholds.size() < kMaxThresholds && first.hasNumbers()) thresholds.push_back(first);
    }
  }
}

std::vector<Range> casesOf(DType type, const Range& range, int64_t max_cases,
                           std::span<const Range> thresholds, Cuts cuts) {
  std::vector<Range> cases;
  if (!range.is_real && countOf(range) <= max_cases) {
    for (WideInteger value = range.lowest; value <= range.highest;
         value += std::max(range.step, 1U))
      if (range.has(value)) cases.push_back(Range::integer(value));
    return cases;
  }

  cuts.insert(cuts.end(), {range.lowest, range.lowest + 1, 0, range.highest, range.highest + 1});
  if (range.is_real) {
    cutReals(cuts, type, range, max_cases);
  } else {
    cutIntegers(cuts, range, max_cases);
  }
  for (const Range& threshold : thresholds) {
    if (threshold.is_real == range.is_real)
      cuts.insert(cuts.end(), {threshold.lowest, threshold.lowest + 1});
  }
  std::ranges::sort(cuts);
  for (size_t i = 1; i < cuts.size(); ++i) {
    Range part = between(range, cuts[i - 1], cuts[i] - 1);
    // Past the largest finite value there is only the infinity.
    if (range.is_real && std::isfinite(part.magnitude())) part = representable(type, part);
    if (part.hasNumbers()) cases.push_back(meet(part, range));
  }
  if (range.may_be_nan) cases.push_back(Range::real(NAN));
  return cases;
}

Cuts cutsWithin(std::span<const Range> cases, int64_t max_cases) {
  const int64_t count = std::ranges::count_if(cases, [](const Range& x) { return widthOf(x) > 0; });
  Cuts cuts;
  if (count == 0 || 2 * count > max_cases) return cuts;
  for (const Range& range : cases) {
    if (widthOf(range) > 0) cutEvenly(cuts, range, max_cases / count, 1);
  }
  return cuts;
}

std::vector<int64_t> casesWhere(const CaseTable& table,
                                const std::function<bool(const Range&)>& condition) {
  std::vector<int64_t> positions;
  for (int64_t index = 0; index < table.cases(); ++index) {
    int64_t row = 0;
    while (row < table.rows() && !condition(table.at(row, index))) ++row;
    if (row < table.rows()) positions.push_back(index);
  }
  return positions;
}

bool gainsFromCases(const RangeTensor& tensor, bool has_several_readers, int64_t max_cases) {
  // The values of these types do not lie on one grid of floats.
  if (tensor.value || isBlockScaled(tensor.type) || saturates(tensor.type) ||
      tensor.type == DType::Fp8UE8M0) {
    return false;
  }
  const Range hull = tensor.hull();
  if (widthOf(hull) == 0) return false;
  if (tensor.tables.empty()) return true;

  WideInteger finest = widthOf(hull);
  for (const CaseTable& table : tensor.tables) {
    WideInteger widest = 0;
    for (const Range& range : *table.ranges) widest = std::max(widest, widthOf(range));
    finest = std::min(finest, widest);
  }
  const bool can_list_values = !hull.is_real && countOf(hull) <= max_cases;
  return (can_list_values && finest > 0) || (has_several_readers && finest * 16 > widthOf(hull));
}

void addOwnCases(RangeTensor& tensor, int64_t partition_id, std::vector<Range> cases) {
  const Partition partition{partition_id, std::ssize(cases), elementCount(tensor.shape),
                            tensor.shape.empty() ? 1 : tensor.shape.back()};
  tensor.tables.push_back(
      {partition, {}, std::make_shared<const std::vector<Range>>(std::move(cases))});
}

}  // namespace assay

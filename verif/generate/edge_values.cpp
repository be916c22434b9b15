// Values with which a misplaced, missing or stale element shows in the result.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/shape.h"
#include "generate/data_sets.h"
#include "generate/edges.h"
#include "generate/node_draft.h"

namespace assay::generate {
namespace {

/// The elements of an operand that one result of a reduction is made of.
class Line {
 public:
  Line(std::vector<double>& values, const AxisSplit& split, int64_t number)
      : first_(&values[number / split.inner * split.length * split.inner + number % split.inner]),
        step_(split.inner),
        length_(split.length) {}

  int64_t length() const { return length_; }
  double& operator[](int64_t position) const { return first_[position * step_]; }

 private:
  double* first_;
  int64_t step_;
  int64_t length_;
};

/// The lines are numbered from the last, which holds the element that is past an edge.
template <class Fit>
void forEachLine(TensorText& operand, int64_t axis, Fit fit) {
  const AxisSplit split = splitAt(operand.shape, static_cast<int>(axis));
  const int64_t count = split.outer * split.inner;
  for (int64_t number = 0; number < count; ++number)
    fit(Line(operand.values, split, count - 1 - number), number);
}

/// The extremes of a long random line are the ends of its type, wherever a device looks. So each
/// line gets one largest and one smallest element. The first two have them at their ends.
void placeExtremes(NodeDraft& d, int64_t axis) {
  const DType type = d.in(0).type;
  const double top = isFloat(type) ? 16 : static_cast<double>(rangeOf(type).highest);
  const auto extreme = [&] {
    const double value = top * (0.6 + 0.4 * d.random.fraction());
    return isFloat(type) ? value : std::floor(value);
  };
  const double sign = d.random.pick({-1, 1});
  forEachLine(d.in(0), axis, [&](const Line& line, int64_t number) {
    const int64_t last = line.length() - 1;
    for (int64_t i = 0; !isFloat(type) && i <= last; ++i) line[i] = std::trunc(line[i] / 2);
    line[number < 2 ? last * (1 - number) : d.random.between(0, last)] = sign * extreme();
    line[number < 2 ? last * number : d.random.between(0, last)] = -sign * extreme();
  });
}

/// A line is all of one value, but for one element at most. In the first four it is at an end.
void placeExceptions(NodeDraft& d, int64_t axis) {
  const int64_t parity = d.random.between(0, 1);
  forEachLine(d.in(0), axis, [&](const Line& line, int64_t number) {
    const int64_t last = line.length() - 1;
    const bool usual = number < 4 ? number % 2 == parity : d.random.oneIn(2);
    for (int64_t i = 0; i <= last; ++i) line[i] = usual ? 1 : 0;
    if (number >= 4 && d.random.oneIn(2)) return;
    line[number < 4 ? last * (1 - number / 2) : d.random.between(0, last)] = usual ? 0 : 1;
  });
}

/// The mean of a long random line hardly moves with any part of it. So each line has another sign
/// from `period` on, and a sum that is just enough to round up: then even one element counts.
void balanceAverages(NodeDraft& d, int64_t axis, int64_t period) {
  forEachLine(d.in(0), axis, [&](const Line& line, int64_t number) {
    int64_t sum = 0;
    for (int64_t i = 0; i < line.length(); ++i) {
      const int64_t magnitude = d.random.between(8, 60);
      const int64_t value = (i >= period) == (number % 2 == 0) ? magnitude : -magnitude;
      line[i] = static_cast<double>(value);
      sum += value;
    }
    const int64_t wanted = line.length() / 2 + 1 - sum;
    const int64_t missing = wanted - floorDivide(wanted, line.length()) * line.length();
    for (int64_t i = 0; i < missing; ++i) ++line[i];
  });
}

/// Each factor leads the product back towards 1.
void balanceProducts(NodeDraft& d, int64_t axis) {
  forEachLine(d.in(0), axis, [&](const Line& line, int64_t) {
    double product = 1;
    for (int64_t i = 0; i < line.length(); ++i) {
      const double factor = 1.25 + d.random.fraction() / 2;
      line[i] = nearestOf(d.in(0).type, std::copysign(product > 1 ? 1 / factor : factor, line[i]));
      product *= std::abs(line[i]);
    }
  });
}

/// The bound of a long float sum would hide its last terms, unless the earlier ones are smaller.
void shrinkEarlyTerms(TensorText& operand, int64_t axis, int64_t period) {
  const double scale = bitWidth(operand.type) > 8 ? 1.0 / 256 : 1.0 / 8;
  forEachLine(operand, axis, [&](const Line& line, int64_t) {
    for (int64_t i = 0; i < std::min(period, line.length()); ++i) line[i] *= scale;
  });
}

void fitReduction(NodeDraft& d) {
  const DType type = d.in(0).type;
  const int64_t axis = d.node.attributes.axis;
  if (type == DType::Bool) return placeExceptions(d, axis);
  if (defOf(d.node.op).variation == Variation::Multilinear) return balanceProducts(d, axis);
  if (!hasDataSets(d.node.op)) {
    if (d.in(0).shape[axis] > 3) placeExtremes(d, axis);
  } else if (!isFloat(type)) {
    // Sums of random signs grow with the root of their length.
    for (double& value : d.in(0).values) value = std::floor(value / 4096);
  }
}

/// Each row is used once at most, as SCATTER demands.
void fillIndices(NodeDraft& d, TensorText& indices) {
  std::vector<double> rows(d.in(0).shape[1]);
  std::iota(rows.begin(), rows.end(), 0);
  indices.values.clear();
  for (int64_t batch = 0; batch < indices.shape[0]; ++batch) {
    d.random.shuffle(rows);
    indices.values.insert(indices.values.end(), rows.begin(), rows.begin() + indices.shape[1]);
  }
}

void fillOperands(NodeDraft& d) {
  const OpDef& def = defOf(d.node.op);
  for (size_t i = 0; i < d.node.inputs.size(); ++i) {
    const Role role = def.input(i).role;
    if (isData(role)) d.fill(i, d.in(i).shape);
    if (role == Role::Indices) fillIndices(d, d.in(i));
    if (role == Role::OutputZeroPoint) d.drawZeroPoint(i);
    if (role == Role::Bias && !isFloat(d.in(i).type)) {
      for (double& bias : d.in(i).values) bias = std::floor(bias / 4);
    }
    const std::optional<size_t> zero_point = def.zeroPointOf(i);
    if (!zero_point) continue;
    d.drawZeroPoint(*zero_point);
    // A factor of zero would hide the other one.
    const double zero = d.in(*zero_point).values.front();
    std::ranges::replace(d.in(i).values, zero, zero + 1);
  }
}

}  // namespace

void fillEdge(NodeDraft& d, const Edge& edge) {
  const OpDef& def = defOf(d.node.op);
  if (def.family == Family::Elementwise) return recipeOf(def.op).make(d);
  fillOperands(d);
  if (def.family == Family::Reduction || def.family == Family::IndexReduction) fitReduction(d);
  const EdgeLength& wanted = edge.lengths.front();
  const bool is_combined =
      wanted.dimension >= Dimension::InputChannels && wanted.dimension <= Dimension::Reduced;
  if (!is_combined) return;
  const Extent::Place place = extentOf(d.node, wanted.dimension).value().place.value();
  const bool sums = hasDataSets(def.op) || def.accumulator_column != kAnyType;
  if (sums && isFloat(d.in(0).type)) {
    shrinkEarlyTerms(d.in(place.tensor), place.axis, wanted.period);
  } else if (def.family == Family::Pool) {
    sums ? balanceAverages(d, place.axis, wanted.period) : placeExtremes(d, place.axis);
  }
}

}  // namespace assay::generate

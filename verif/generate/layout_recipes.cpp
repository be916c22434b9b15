// The recipes of the operators that move elements.
#include <numeric>

#include "core/shape.h"
#include "generate/node_draft.h"

namespace assay::generate {
namespace {

int64_t drawAxis(NodeDraft& d, const Shape& shape) {
  return d.node.attributes.axis = d.random.between(0, std::ssize(shape) - 1);
}

/// One axis of a RESIZE.
struct Sampling {
  int64_t numerator;
  int64_t denominator;
  int64_t offset = 0;
  int64_t border = 0;
  int64_t output = 0;
};

Sampling drawSampling(NodeDraft& d, int64_t input) {
  Random& random = d.random;
  Sampling axis{random.between(1, 6), random.between(1, 4)};
  // Every other sample is halfway between two pixels.
  if (d.stimulus == Stimulus::Ties) axis = {4, 2};
  if (d.stimulus == Stimulus::Limits) axis = {2048, random.between(700, 3000)};
  if (d.stimulus == Stimulus::Borders) {
    axis.offset = -axis.numerator;
    axis.border = axis.numerator - 1;
  } else if (d.stimulus != Stimulus::Ties && input > 2) {
    axis.offset = random.between(-axis.numerator, axis.numerator);
    axis.border = random.between(0, axis.numerator - 1);
  }
  const int64_t span = (input - 1) * axis.numerator - axis.offset + axis.border;
  axis.border -= span % axis.denominator;
  axis.output = span / axis.denominator + 1;
  return axis;
}

}  // namespace

void makeCopy(NodeDraft& d) {
  const bool has_axis = hasAttribute(d.node.op, "axis");
  d.out().shape = d.first(d.drawShape(has_axis ? 1 : 0));
  if (has_axis) drawAxis(d, d.out().shape);
}

void makeConcat(NodeDraft& d) {
  Shape shape = d.first(d.drawShape(1));
  const int64_t axis = drawAxis(d, shape);
  d.out().shape = shape;
  d.node.inputs.resize(d.is_in_graph ? 2 : d.drawLength(2, 4), {.type = d.in(0).type});
  for (size_t i = 1; i < d.node.inputs.size(); ++i) {
    if (!d.is_in_graph) shape[axis] = d.random.between(1, d.in(0).shape[axis]);
    d.fillLikeFirst(i, shape);
    d.out().shape[axis] += shape[axis];
  }
}

void makePad(NodeDraft& d) {
  Shape shape = d.first(d.drawShape(1));
  Shape padding(2 * shape.size());
  for (int64_t count = d.random.between(2, 4); count > 0; --count) {
    const int64_t side = d.random.between(0, std::ssize(padding) - 1);
    const int64_t amount = d.random.between(1, 2);
    padding[side] += amount;
    shape[side / 2] += amount;
  }
  d.setList(1, padding);
  d.fillLikeFirst(2, {1});
  d.out().shape = shape;
}

void makeReshape(NodeDraft& d) {
  int64_t rest = elementCount(d.first(d.drawShape()));
  Shape shape(d.stimulus == Stimulus::HighRank ? d.in(0).shape.size()
              : d.is_in_graph                  ? d.random.between(3, 4)
                                               : d.random.between(1, 4),
              1);
  for (int64_t factor = 2; rest > 1; ++factor) {
    for (; rest % factor == 0; rest /= factor)
      shape[d.random.between(0, std::ssize(shape) - 1)] *= factor;
  }
  d.setList(1, shape);
  d.out().shape = shape;
}

void makeSlice(NodeDraft& d) {
  Shape size = d.first(d.drawShape(1));
  Shape start;
  for (int64_t& length : size) {
    const int64_t cut = d.random.between(length > 2 ? 1 : 0, length / 3);
    start.push_back(d.random.between(0, cut));
    length -= cut;
  }
  d.setList(1, start);
  d.setList(2, size);
  d.out().shape = size;
}

void makeTile(NodeDraft& d) {
  Shape shape = d.first(d.drawShape(1));
  Shape multiples(shape.size(), 1);
  for (int count = 0; count < 2; ++count) ++multiples[d.random.between(0, std::ssize(shape) - 1)];
  for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] *= multiples[axis];
  d.setList(1, multiples);
  d.out().shape = shape;
}

void makeTranspose(NodeDraft& d) {
  const Shape shape = d.first(d.drawShape(1));
  Shape& perms = d.node.attributes.perms;
  perms.resize(shape.size());
  std::iota(perms.begin(), perms.end(), 0);
  while (perms.size() > 1 && std::ranges::is_sorted(perms)) d.random.shuffle(perms);
  d.out().shape.clear();
  for (const int64_t axis : perms) d.out().shape.push_back(shape[axis]);
}

void makeIndexed(NodeDraft& d) {
  const Shape shape =
      d.first({d.drawLength(1, 3), d.drawLength(5, 9), d.drawLength(d.channels, d.channels)});
  const bool scatters = isData(defOf(d.node.op).inputs.back().role);
  const int64_t count = d.drawLength(ceilDivide(shape[1], 2), scatters ? shape[1] : 2 * shape[1]);
  TensorText& indices = d.in(1);
  indices.shape = {shape[0], count};
  indices.values.clear();
  for (int64_t batch = 0; batch < shape[0]; ++batch) {
    // SCATTER may use an index only once.
    std::vector<double> rows(shape[1]);
    std::iota(rows.begin(), rows.end(), 0);
    d.random.shuffle(rows);
    for (size_t i = 0; i < static_cast<size_t>(count); ++i)
      indices.values.push_back(rows[i % rows.size()]);
  }
  const Shape picked{shape[0], count, shape[2]};
  if (scatters) d.fillLikeFirst(2, picked);
  d.out().shape = scatters ? shape : picked;
}

void makeResize(NodeDraft& d) {
  const Shape shape = d.first({d.drawLength(1, 2), d.drawLength(3, 4), d.drawLength(3, 4),
                               d.drawLength(d.channels, d.channels)},
                              20);
  const Sampling y = drawSampling(d, shape[1]);
  const Sampling x = drawSampling(d, shape[2]);
  d.setList(1, {y.numerator, y.denominator, x.numerator, x.denominator});
  d.setList(2, {y.offset, x.offset});
  d.setList(3, {y.border, x.border});
  if (isFloat(d.in(0).type))
    d.node.attributes.mode = d.random.pick({ResizeMode::Nearest, ResizeMode::Bilinear});
  d.out().shape = {shape[0], y.output, x.output, shape[3]};
}

}  // namespace assay::generate

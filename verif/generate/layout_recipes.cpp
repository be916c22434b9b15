// The recipes of the operators that move elements.
#include <numeric>

#include "core/shape.h"
#include "generate/sketch.h"

namespace assay::generate {
namespace {

int64_t drawAxis(Sketch& s, const Shape& shape) {
  return s.node.attributes.axis = s.random.between(0, std::ssize(shape) - 1);
}

/// One axis of a RESIZE.
struct Sampling {
  int64_t numerator;
  int64_t denominator;
  int64_t offset = 0;
  int64_t border = 0;
  int64_t output = 0;
};

Sampling drawSampling(Sketch& s, int64_t input) {
  Random& random = s.random;
  Sampling axis{random.between(1, 6), random.between(1, 4)};
  // Every other sample is halfway between two pixels.
  if (s.aim == Aim::Ties) axis = {4, 2};
  if (s.aim == Aim::Limits) axis = {2048, random.between(700, 3000)};
  if (s.aim == Aim::Borders) {
    axis.offset = -axis.numerator;
    axis.border = axis.numerator - 1;
  } else if (s.aim != Aim::Ties && input > 2) {
    axis.offset = random.between(-axis.numerator, axis.numerator);
    axis.border = random.between(0, axis.numerator - 1);
  }
  const int64_t span = (input - 1) * axis.numerator - axis.offset + axis.border;
  axis.border -= span % axis.denominator;
  axis.output = span / axis.denominator + 1;
  return axis;
}

}  // namespace

void makeCopy(Sketch& s) {
  const bool has_axis = hasAttribute(s.node.op, "axis");
  s.out().shape = s.first(s.drawShape(has_axis ? 1 : 0));
  if (has_axis) drawAxis(s, s.out().shape);
}

void makeConcat(Sketch& s) {
  Shape shape = s.first(s.drawShape(1));
  const int64_t axis = drawAxis(s, shape);
  s.out().shape = shape;
  s.node.inputs.resize(s.is_in_graph ? 2 : s.drawLength(2, 4), {.type = s.in(0).type});
  for (size_t i = 1; i < s.node.inputs.size(); ++i) {
    if (!s.is_in_graph) shape[axis] = s.random.between(1, s.in(0).shape[axis]);
    s.fillLikeFirst(i, shape);
    s.out().shape[axis] += shape[axis];
  }
}

void makePad(Sketch& s) {
  Shape shape = s.first(s.drawShape(1));
  Shape padding(2 * shape.size());
  for (int64_t count = s.random.between(2, 4); count > 0; --count) {
    const int64_t side = s.random.between(0, std::ssize(padding) - 1);
    const int64_t amount = s.random.between(1, 2);
    padding[side] += amount;
    shape[side / 2] += amount;
  }
  s.setList(1, padding);
  s.fillLikeFirst(2, {1});
  s.out().shape = shape;
}

void makeReshape(Sketch& s) {
  int64_t rest = elementCount(s.first(s.drawShape()));
  Shape shape(s.aim == Aim::HighRank ? s.in(0).shape.size()
              : s.is_in_graph        ? s.random.between(3, 4)
                                     : s.random.between(1, 4),
              1);
  for (int64_t factor = 2; rest > 1; ++factor) {
    for (; rest % factor == 0; rest /= factor)
      shape[s.random.between(0, std::ssize(shape) - 1)] *= factor;
  }
  s.setList(1, shape);
  s.out().shape = shape;
}

void makeSlice(Sketch& s) {
  Shape size = s.first(s.drawShape(1));
  Shape start;
  for (int64_t& length : size) {
    const int64_t cut = s.random.between(length > 2 ? 1 : 0, length / 3);
    start.push_back(s.random.between(0, cut));
    length -= cut;
  }
  s.setList(1, start);
  s.setList(2, size);
  s.out().shape = size;
}

void makeTile(Sketch& s) {
  Shape shape = s.first(s.drawShape(1));
  Shape multiples(shape.size(), 1);
  for (int count = 0; count < 2; ++count) ++multiples[s.random.between(0, std::ssize(shape) - 1)];
  for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] *= multiples[axis];
  s.setList(1, multiples);
  s.out().shape = shape;
}

void makeTranspose(Sketch& s) {
  const Shape shape = s.first(s.drawShape(1));
  Shape& perms = s.node.attributes.perms;
  perms.resize(shape.size());
  std::iota(perms.begin(), perms.end(), 0);
  while (perms.size() > 1 && std::ranges::is_sorted(perms)) s.random.shuffle(perms);
  s.out().shape.clear();
  for (const int64_t axis : perms) s.out().shape.push_back(shape[axis]);
}

void makeIndexed(Sketch& s) {
  const Shape shape =
      s.first({s.drawLength(1, 3), s.drawLength(5, 9), s.drawLength(s.channels, s.channels)});
  const bool scatters = isData(defOf(s.node.op).inputs.back().role);
  const int64_t count = s.drawLength(ceilDivide(shape[1], 2), scatters ? shape[1] : 2 * shape[1]);
  TensorText& indices = s.in(1);
  indices.shape = {shape[0], count};
  indices.values.clear();
  for (int64_t batch = 0; batch < shape[0]; ++batch) {
    // SCATTER may use an index only once.
    std::vector<double> rows(shape[1]);
    std::iota(rows.begin(), rows.end(), 0);
    s.random.shuffle(rows);
    for (size_t i = 0; i < static_cast<size_t>(count); ++i)
      indices.values.push_back(rows[i % rows.size()]);
  }
  const Shape picked{shape[0], count, shape[2]};
  if (scatters) s.fillLikeFirst(2, picked);
  s.out().shape = scatters ? shape : picked;
}

void makeResize(Sketch& s) {
  const Shape shape = s.first({s.drawLength(1, 2), s.drawLength(3, 4), s.drawLength(3, 4),
                               s.drawLength(s.channels, s.channels)},
                              20);
  const Sampling y = drawSampling(s, shape[1]);
  const Sampling x = drawSampling(s, shape[2]);
  s.setList(1, {y.numerator, y.denominator, x.numerator, x.denominator});
  s.setList(2, {y.offset, x.offset});
  s.setList(3, {y.border, x.border});
  if (isFloat(s.in(0).type))
    s.node.attributes.mode = s.random.pick({ResizeMode::Nearest, ResizeMode::Bilinear});
  s.out().shape = {shape[0], y.output, x.output, shape[3]};
}

}  // namespace assay::generate

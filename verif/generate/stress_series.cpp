// Graphs that are hard on a compiler's plan of memory: a buffer that is freed too early, shared
// wrongly or split wrongly gives a wrong output.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "core/shape.h"
#include "core/text.h"
#include "generate/case_series.h"
#include "generate/graph_draft.h"

namespace assay::generate {
namespace {

/// Thrown if a pattern cannot go on with the values that it has drawn.
struct DeadEnd {};

/// Builds the patterns from layers that keep the shape and type of their input.
class PatternBuilder {
 public:
  PatternBuilder(const Menu& menu, const Chip& chip, GraphDraft& graph, Random& random, DType type,
                 int64_t round)
      : menu_(menu), chip_(chip), graph_(graph), random_(random), type_(type), round_(round) {}

  /// Early tensors are read again after many layers, as in a U-Net.
  void longSkips() {
    Value* x = &addImage();
    std::vector<Value*> skips;
    for (int64_t level = random_.between(2, 4); level > 0; --level) {
      skips.push_back(x);
      x = &layers(*x, random_.between(2, isFloat(type_) ? 2 : 5));
    }
    // In the order of their making, the lifetimes overlap and do not nest.
    if (round_ % 2 == 0) std::ranges::reverse(skips);
    for (Value* skip : skips) x = &layer(sum(*x, *skip));
  }

  /// One tensor has many readers. The first ones could work in place, and one reads it twice.
  void sharedInput() {
    Value& x = round_ % 2 == 0 ? addImage() : layer(addImage());
    std::vector<Value*> branches{&layer(x, Family::Elementwise), &sum(x, x)};
    for (int64_t count = random_.between(3, 6); count > 0; --count) branches.push_back(&layer(x));
    Value* joined = &x;
    for (Value* branch : branches) {
      branch->is_output = random_.oneIn(3);
      joined = &sum(*joined, *branch);
    }
  }

  /// A RESHAPE may share its input's buffer, and the layer after it may then not work in place.
  void aliases() {
    Value& input = addImage();
    Value& x = round_ % 2 == 0 ? input : layer(input);
    const Shape shape = x.shape();
    Value& view = reshape(x, {shape[0], shape[2], shape[1], shape[3]});
    Value& view_of_view = reshape(view, {shape[0], shape[3], shape[1], shape[2]});
    Value& changed = layer(view_of_view, Family::Elementwise);
    Value& late_reader = layer(x);
    Value& joined = sum(reshape(changed, shape), late_reader);
    sum(joined, reshape(layer(view), shape));
    // Two outputs then have the same elements, or an output has those of the input.
    view.is_output = random_.oneIn(2);
    x.is_output = random_.oneIn(2);
  }

  /// A compiler makes the parts of a CONCAT write into its result, and those of a SLICE read from
  /// its input. Here no part starts on a word's boundary, and one tensor is two parts.
  void oddOffsets() {
    Value& x = layer(addImage());
    const size_t axis = 3 - round_ % 3;
    const int64_t length = x.shape()[axis];
    if (length < 5) throw DeadEnd();
    Value& head = slice(x, axis, 1, 3);
    Value& tail = layer(slice(x, axis, 3, length - 3));
    Value& joined = concat({&head, &tail, &layer(head), &x, &head}, axis);
    Value& across_seams = slice(layer(joined), axis, 1, length + 4);
    const size_t other_axis = axis % 3 + 1;
    Value& rest = slice(across_seams, other_axis, 1, across_seams.shape()[other_axis] - 1);
    layer(concat({&layer(rest), &across_seams}, other_axis));
    layer(tail);
  }

  /// No buffer holds a whole tensor, so layers have to run in stripes while a skip is kept.
  void oversized() {
    int64_t bytes = 0;
    for (const Dimension buffer : {Dimension::InputElements, Dimension::OutputElements}) {
      for (const int64_t size : chip_.sizes[buffer]) bytes = std::max(bytes, size);
    }
    constexpr std::array<int64_t, 3> kUsualBytes{1 << 16, 1 << 17, 1 << 20};
    bytes = bytes > 0 ? (round_ + 1) * bytes : kUsualBytes[round_ % kUsualBytes.size()];
    const Shape shape = imageOver(8 * bytes / storedBits(type_));
    // It would take minutes to find out by drawing layers that the chip has no such tensor.
    if (!chip_.admits(TensorText{sumType(), shape})) throw DeadEnd();
    Value& x = graph_.addInput(type_, shape);
    // Products are what costs time in a simulation, and a pool has the same need of stripes.
    max_products_ = 4 * x.legal.value.size();
    Value& window = layer(x, round_ == 2 ? Family::Pool : Family::Convolution);
    layer(sum(layer(window, Family::Elementwise), x), Family::Pool);
  }

 private:
  static constexpr int kMaxDraws = 60;

  int64_t drawOdd(int64_t most, Dimension dimension) {
    return std::min(2 * random_.between(2, most / 2) + 1, chip_.limits[dimension]);
  }

  Value& addImage() {
    return graph_.addInput(type_, {1, drawOdd(9, Dimension::Rows), drawOdd(9, Dimension::Columns),
                                   drawOdd(19, Dimension::Channels)});
  }

  Shape imageOver(int64_t count) const {
    constexpr int64_t kMaxElements = 1 << 23;
    constexpr std::array kAxes{Dimension::Rows, Dimension::Columns, Dimension::Channels};
    Shape shape{1, 1, 1, 1};
    // The axes grow in turn, and the channels more slowly.
    for (int64_t length = 3; elementCount(shape) <= count; length += 2) {
      if (count > kMaxElements || length > count + 2) throw DeadEnd();
      for (size_t i = 0; i < kAxes.size(); ++i)
        shape[i + 1] = std::min(i < 2 ? length + 2 * static_cast<int64_t>(i) : length / 16 * 2 + 3,
                                chip_.limits[kAxes[i]]);
    }
    return shape;
  }

  /// The selected sample of an operator from one type to another.
  const NodeText& sampleOf(Op op, DType from, DType to) const {
    if (menu_.contains(from) && menu_.at(from).contains(op)) {
      for (const NodeText& sample : menu_.at(from).at(op)) {
        if (sample.outputs.front().type == to) return sample;
      }
    }
    throw DeadEnd();
  }

  Value& add(NodeText node, const std::vector<Value*>& sources, const Shape& shape,
             const std::vector<Shape>& lists = {}) {
    node.inputs.resize(sources.size());
    for (const Shape& list : lists)
      node.inputs.push_back({DType::Shape, {std::ssize(list)}, {list.begin(), list.end()}});
    node.outputs.front().shape = shape;
    Value* result = graph_.tryAdd(std::move(node), sources);
    if (result == nullptr) throw DeadEnd();
    return *result;
  }

  Value& reshape(Value& x, const Shape& shape) {
    return add(sampleOf(Op::Reshape, type_, type_), {&x}, shape, {shape});
  }

  Value& slice(Value& x, size_t axis, int64_t first, int64_t count) {
    Shape start(x.shape().size());
    Shape size = x.shape();
    start[axis] = first;
    size[axis] = count;
    if (count < 1) throw DeadEnd();
    return add(sampleOf(Op::Slice, type_, type_), {&x}, size, {start, size});
  }

  Value& concat(const std::vector<Value*>& parts, size_t axis) {
    NodeText node = sampleOf(Op::Concat, type_, type_);
    node.attributes.axis = static_cast<int64_t>(axis);
    Shape shape = parts.front()->shape();
    shape[axis] = 0;
    for (const Value* part : parts) shape[axis] += part->shape()[axis];
    return add(std::move(node), parts, shape);
  }

  Value& rescaled(Value& x, DType type) {
    if (x.type() == type) return x;
    const NodeText& sample = sampleOf(Op::Rescale, x.type(), type);
    for (int draw = 0; draw < kMaxDraws; ++draw) {
      if (Value* result = graph_.tryAdd(graph_.drawNode(sample, x, 1), {&x})) return *result;
    }
    throw DeadEnd();
  }

  /// Integers are added in 32 bits, as in a quantised network.
  DType sumType() const { return isFloat(type_) ? type_ : DType::Int32; }

  Value& sum(Value& a, Value& b) {
    const DType wide = sumType();
    Value& first = rescaled(a, wide);
    Value& second = &a == &b ? first : rescaled(b, wide);
    return rescaled(add(sampleOf(Op::Add, wide, wide), {&first, &second}, a.shape()), type_);
  }

  /// A convolution with its RESCALE, a pool or an elementwise operator. It is of the preferred
  /// family if that can be had.
  Value& layer(Value& x, std::optional<Family> preferred = {}) {
    std::vector<const NodeText*> choices;
    for (const auto& [op, samples] : menu_.at(type_)) {
      const Family family = defOf(op).family;
      if (!takesRank(op, x.shape()) || (family != Family::Elementwise && !windowOf(op))) continue;
      for (const NodeText& sample : samples) {
        const DType result = sample.outputs.front().type;
        if (result == type_ || (family == Family::Convolution && !isFloat(result)))
          choices.insert(choices.end(), recipeOf(op).weight, &sample);
      }
    }
    for (int draw = 0; !choices.empty() && draw < 4 * kMaxDraws; ++draw) {
      const NodeText& sample = *random_.pick(choices);
      if (preferred && draw < 3 * kMaxDraws && !isOf(*preferred, sample.op)) continue;
      NodeText node = graph_.drawNode(sample, x, x.shape().back());
      if (node.outputs.front().shape != x.shape() ||
          workOf(node).multiply_accumulates > max_products_)
        continue;
      if (Value* result = graph_.tryAdd(std::move(node), {&x})) return rescaled(*result, type_);
    }
    throw DeadEnd();
  }

  Value& layers(Value& x, int64_t count) { return count == 0 ? x : layers(layer(x), count - 1); }

  const Menu& menu_;
  const Chip& chip_;
  GraphDraft& graph_;
  Random& random_;
  DType type_;
  /// How many graphs of the pattern came before this one.
  int64_t round_;
  int64_t max_products_ = 20'000;
};

struct Pattern {
  std::string_view name;
  void (PatternBuilder::*build)();
  int64_t rounds;
  /// The operators that it needs in the type of its input, besides those of a layer.
  std::vector<Op> needs;
  bool has_sums = true;
};

struct Plan {
  Pattern pattern;
  int64_t round;
  DType type;
};

std::vector<Plan> plansOf(const Menu& menu) {
  const auto has = [&](DType type, Op op) {
    return menu.contains(type) && menu.at(type).contains(op);
  };
  const std::vector<Pattern> patterns{
      {"long-skips", &PatternBuilder::longSkips, 8, {}},
      {"shared-input", &PatternBuilder::sharedInput, 6, {}},
      {"aliases", &PatternBuilder::aliases, 8, {Op::Reshape}},
      {"odd-offsets", &PatternBuilder::oddOffsets, 9, {Op::Slice, Op::Concat}, false},
      {"oversized", &PatternBuilder::oversized, 3, {}}};
  std::vector<Plan> plans;
  for (const Pattern& pattern : patterns) {
    bool has_integers = false;
    bool has_floats = false;
    for (const DType type : {DType::Int8, DType::Int16, DType::Fp32, DType::Fp16, DType::Bf16}) {
      const bool can_sum =
          isFloat(type) ? has(type, Op::Add) : has(type, Op::Rescale) && has(DType::Int32, Op::Add);
      const bool can_build =
          (can_sum || !pattern.has_sums) &&
          std::ranges::all_of(pattern.needs, [&](Op op) { return has(type, op); });
      // Memory is planned alike for all types, so one integer and one float type will do.
      if (!can_build || std::exchange(isFloat(type) ? has_floats : has_integers, true)) continue;
      for (int64_t round = 0; round < pattern.rounds; ++round)
        plans.push_back({pattern, round, type});
    }
  }
  std::ranges::stable_sort(plans, {}, &Plan::round);
  return plans;
}

class StressMaker {
 public:
  StressMaker(const Selection& selection, uint64_t seed)
      : selection_(selection),
        seed_(seed),
        evaluator_(selection.options(), selection.edition),
        menu_(menuOf(selection)),
        plans_(plansOf(menu_)) {}

  int64_t count() const { return std::ssize(plans_); }

  std::optional<GeneratedCase> make(int64_t number) {
    constexpr int kMaxDraws = 40;
    const Plan& plan = plans_[number];
    const std::string name =
        toLower(fmt::format("graphs/{}_{}_{}", plan.pattern.name, nameOf(plan.type), plan.round));
    Random random(seed_, name);
    for (int draw = 0; draw < kMaxDraws; ++draw) {
      GraphDraft graph(selection_, evaluator_, random);
      PatternBuilder builder(menu_, selection_.chip, graph, random, plan.type, plan.round);
      try {
        (builder.*plan.pattern.build)();
      } catch (const DeadEnd&) {
        continue;
      }
      const std::string tag = std::string(kPatternTag).append(plan.pattern.name);
      if (std::optional<GeneratedCase> test = graph.finish(name, tag)) return test;
    }
    return {};
  }

 private:
  Selection selection_;
  uint64_t seed_;
  EnvelopeEvaluator evaluator_;
  Menu menu_;
  std::vector<Plan> plans_;
};

}  // namespace

CaseSeries stressSeries(const Selection& selection, uint64_t seed) {
  const auto maker = std::make_shared<StressMaker>(selection, seed);
  return {maker->count(), false, [maker](int64_t number) { return maker->make(number); }};
}

}  // namespace assay::generate

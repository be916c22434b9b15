#include "testcase/random_inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <charconv>
#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "core/arithmetic.h"
#include "core/elements.h"
#include "core/shape.h"
#include "core/text.h"
#include "ops/op_def.h"
#include "runtime/graph_loader.h"
#include "testcase/input_range.h"
#include "testcase/saved_test.h"

namespace assay {
namespace {

/// The ranges of integers that are tried when the whole type fails. The later ones suit indices,
/// divisors and shifts. After them comes one of distinct indices.
constexpr auto kFallbacks = std::to_array<std::pair<int64_t, int64_t>>({{-(1 << 30), (1 << 30) - 1},
                                                                        {-(1 << 23), (1 << 23) - 1},
                                                                        {-(1 << 15), (1 << 15) - 1},
                                                                        {-127, 127},
                                                                        {0, 127},
                                                                        {1, 127},
                                                                        {0, 7},
                                                                        {2, 7},
                                                                        {0, 1},
                                                                        {1, 1},
                                                                        {0, 0}});
constexpr int kDrawsPerRange = 4;
/// Up to here the highest value of a range from 0 is found exactly, as it may index a table.
constexpr int64_t kMaxExactEnd = 1 << 20;
constexpr double kMaxLoopLength = 127;
/// Those of the extra sets. The first shows a lost epsilon, and the others a lost limit.
constexpr std::array kMagnitudes{0x1p-8, 0x1p4, 0x1p8, 0x1p16};
/// Converters write the largest float for "no limit".
constexpr double kMaxThreshold = 0x1p62;

/// The last of `good` to `bad` - 1 that holds, if all those before some point do. `good` does.
template <class Holds>
int64_t bisect(int64_t good, int64_t bad, Holds holds) {
  while (bad - good > 1) {
    const int64_t middle = good + (bad - good) / 2;
    (holds(middle) ? good : bad) = middle;
  }
  return good;
}

/// Reads "1,224,224,3" or "1x224x224x3", with or without brackets.
Shape parseShape(const std::string& flag, std::string_view text) {
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  Shape shape;
  for (size_t start = 0; !text.empty() && start <= text.size();) {
    const size_t end = std::min(text.find_first_of(",x", start), text.size());
    start = std::min(text.find_first_not_of(' ', start), end);
    int32_t dim = 0;
    const auto [rest, error] = std::from_chars(text.data() + start, text.data() + end, dim);
    if (error != std::errc() || rest != text.data() + end || dim < 1)
      throw CannotRun(fmt::format("--shape is {}, but must be like x=1,224,224,3", quote(flag)));
    shape.push_back(dim);
    start = end + 1;
  }
  return shape;
}

InputShapes randomShapesOf(const Graph& graph, const RandomSettings& settings) {
  if (graph.blocks.empty()) return {};
  const Block& block = graph.blocks.front();
  InputShapes shapes(block.inputs.size());
  for (const std::string& flag : settings.shapes) {
    const size_t equals = flag.rfind('=');
    const auto input = std::ranges::find(block.inputs, flag.substr(0, equals));
    if (equals == std::string::npos || input == block.inputs.end()) {
      throw CannotRun(fmt::format("--shape is {}, but must be NAME=SHAPE for one of the inputs {}",
                                  quote(flag), quoteList(block.inputs)));
    }
    shapes[input - block.inputs.begin()] = parseShape(flag, flag.substr(equals + 1));
  }
  for (const TensorDecl& tensor : block.tensors) {
    const auto input = std::ranges::find(block.inputs, tensor.name);
    if (input == block.inputs.end()) continue;
    std::optional<Shape>& shape = shapes[input - block.inputs.begin()];
    if (shape && !fitsDeclaration(*shape, tensor)) {
      throw CannotRun(fmt::format("--shape gives {} the shape {}, but the graph declares {}",
                                  quote(tensor.name), formatShape(*shape),
                                  formatDeclaredShape(tensor)));
    }
    if (shape || !isUnresolved(tensor, editionOf(graph.version))) continue;
    if (tensor.unranked ||
        std::count(tensor.shape.begin() + 1, tensor.shape.end(), kDynamicDim) > 0) {
      throw CannotRun(
          fmt::format("input {} has the dynamic shape {}: give it with --shape NAME=...",
                      quote(tensor.name), formatDeclaredShape(tensor)));
    }
    shape = tensor.shape;
    shape->front() = 1;
  }
  return shapes;
}

}  // namespace

TestCase withRandomShapes(TestSettings test, const Graph& graph, const RandomSettings& settings) {
  const InputShapes shapes = randomShapesOf(graph, settings);
  return TestCase(
      std::move(test),
      std::make_shared<const Graph>(hasDynamicShapes(graph) ? resolveShapes(graph, shapes) : graph),
      std::vector<Tensor>(shapes.size()));
}

TestCase openTest(const TestSettings& test, const RandomSettings& settings, std::FILE* log) {
  if (!settings.is_wanted) {
    if (settings.ranges.empty() && settings.shapes.empty() && settings.saved_test.empty())
      return TestCase(test);
    throw CannotRun("--range, --shape and --save_test need --random_inputs");
  }
  TestCase drawn =
      withRandomShapes(test, readGraph(test.descriptor.graphPath(), test.options), settings);
  if (drawn.model().status() != GraphStatus::Valid || test.validate_only) return drawn;
  InputGenerator random(drawn.model(), settings);
  drawn.setInputs(random.draw());
  fmt::print(log, "note: random inputs from {}\n", describeDraw(settings.seed, random.ranges()));
  if (!settings.saved_test.empty()) saveTest(settings.saved_test, drawn.model(), drawn.inputs());
  return drawn;
}

std::string formatEnds(const DrawnRange& range) {
  const auto text = [](long double end) {
    const bool is_integer = end == std::trunc(end) && end >= INT64_MIN && end <= INT64_MAX;
    return is_integer ? fmt::format("{}", static_cast<int64_t>(end))
                      : fmt::format("{:.9g}", static_cast<double>(end));
  };
  return text(range.low) + ":" + text(range.high);
}

std::string describeDraw(uint64_t seed, std::span<const DrawnRange> ranges) {
  std::vector<std::string> parts;
  for (const DrawnRange& range : ranges) {
    parts.push_back(fmt::format("{} {}{}", quote(range.input), formatEnds(range),
                                range.is_narrowed ? " (narrowed to keep the graph VALID)" : ""));
  }
  return fmt::format("seed {}: {}", seed, parts.empty() ? "the graph has none" : join(parts));
}

std::set<double> thresholdsOf(const Graph& graph) {
  constexpr int64_t kMaxOfOneConstant = 16;
  std::set<double> thresholds;
  const auto add = [&](double value) {
    if (std::abs(value) < kMaxThreshold) thresholds.insert(value);
  };
  for (const Block& block : graph.blocks) {
    std::unordered_map<std::string_view, const TensorDecl*> tensors;
    for (const TensorDecl& tensor : block.tensors) tensors.emplace(tensor.name, &tensor);
    for (const Node& node : block.nodes) {
      if (!isOf(Family::Elementwise, node.op)) continue;
      if (hasAttribute(node.op, "max_val")) {
        add(node.attributes.min_val);
        add(node.attributes.max_val);
      }
      const bool compares =
          hasAttribute(node.op, "nan_mode") || tensors.at(node.outputs[0])->type == DType::Bool;
      for (size_t k = 0; compares && k < node.inputs.size(); ++k) {
        const Tensor& value = tensors.at(node.inputs[k])->value;
        for (int64_t i = 0; value && i < std::min(value.size(), kMaxOfOneConstant); ++i)
          add(realAt(value, i));
      }
    }
  }
  return thresholds;
}

InputGenerator::InputGenerator(Model& model, const RandomSettings& settings)
    : model_(model), random_(settings.seed) {
  assert(model.status() == GraphStatus::Valid);
  const Block& block = model.graph().blocks.front();
  std::vector<InputRange> given;
  std::ranges::transform(settings.ranges, std::back_inserter(given), parseInputRange);
  requireKnownInputs(block, given);
  for (size_t input = 0; input < block.inputs.size(); ++input) {
    const TensorDecl& tensor = declared(input);
    if (isDynamic(tensor)) {
      throw CannotRun(
          fmt::format("input {} has the dynamic shape {}, so no values can be drawn for it",
                      quote(tensor.name), formatDeclaredShape(tensor)));
    }
    const Range whole = rangeOfInput(tensor, given);
    Interval range{static_cast<long double>(whole.lowest), static_cast<long double>(whole.highest)};
    if (whole.is_real) range = {whole.low(), whole.high()};
    is_given_.push_back(std::ranges::count(given, tensor.name, &InputRange::name) > 0);
    if (!whole.isFinite())
      throw CannotRun(fmt::format("--range for {}: the ends must be finite", quote(tensor.name)));
    if (!is_given_.back() && (whole.is_real || mayCountIterations(input))) {
      const long double limit = whole.is_real ? 1 : kMaxLoopLength;
      range = {std::max(range.low, -limit), std::min(range.high, limit)};
    }
    widest_.push_back(range);
  }
  ranges_ = widest_;
}

const TensorDecl& InputGenerator::declared(size_t input) const {
  const LinkedBlock& block = model_.traverser().linked();
  return block.tensor(block.inputs[input]);
}

/// With control flow, a single number may be the length of a loop.
bool InputGenerator::mayCountIterations(size_t input) const {
  return model_.graph().blocks.size() > 1 && elementCount(declared(input).shape) == 1;
}

// The standard's distributions differ between libraries, so the generator's bits are used directly.
Tensor InputGenerator::drawTensor(size_t input, const Interval& range, Extreme extreme) {
  const TensorDecl& tensor = declared(input);
  const int64_t size = elementCount(tensor.shape);
  if (!range.choices.empty()) {
    std::vector<double> values(size);
    for (double& value : values) value = range.choices[random_() % range.choices.size()];
    if (isFloat(tensor.type)) return tensorOfReals(tensor.type, tensor.shape, values);
    return tensorOfIntegers(tensor.type, tensor.shape,
                            std::vector<int64_t>(values.begin(), values.end()));
  }
  if (isFloat(tensor.type)) {
    const auto low = static_cast<double>(range.low);
    const auto high = static_cast<double>(range.high);
    std::vector<double> reals(size);
    for (double& real : reals) {
      const double share = std::ldexp(static_cast<double>(random_() >> 11), -53);
      real = low * (1 - share) + high * share;
    }
    return tensorOfReals(tensor.type, tensor.shape, reals);
  }

  const auto low = static_cast<uint64_t>(static_cast<int64_t>(range.low));
  // It wraps round to 0 for all of int64.
  const uint64_t count = static_cast<uint64_t>(range.high - range.low) + 1;
  const int64_t place_of_extreme =
      range.is_distinct ? 0 : static_cast<int64_t>(random_() % std::max<int64_t>(size, 1));
  std::vector<int64_t> integers(size);
  std::unordered_set<uint64_t> in_row;
  for (int64_t i = 0; i < size; ++i) {
    if (range.is_distinct && i % tensor.shape.back() == 0) in_row.clear();
    uint64_t offset = count == 0 ? random_() : random_() % count;
    if (i == place_of_extreme && extreme != Extreme::None)
      offset = extreme == Extreme::Low ? 0 : count - 1;
    while (range.is_distinct && !in_row.insert(offset).second) offset = random_() % count;
    integers[i] = static_cast<int64_t>(low + offset);
  }
  return tensorOfIntegers(tensor.type, tensor.shape, integers);
}

std::vector<Tensor> InputGenerator::drawAll(const Intervals& ranges, Extreme extreme) {
  std::vector<Tensor> inputs;
  for (const Interval& range : ranges) inputs.push_back(drawTensor(inputs.size(), range, extreme));
  return inputs;
}

size_t InputGenerator::failuresOn(std::span<const Tensor> inputs) try {
  return model_.evaluate(inputs).diagnostics.size();
} catch (const CannotRun&) {
  // A loop may have run past its limit. If no draw avoids the error, the caller meets it again.
  return 1;
}

size_t InputGenerator::failuresIn(const Intervals& ranges) {
  const size_t at_high_ends = failuresOn(drawAll(ranges, Extreme::High));
  return at_high_ends > 0 ? at_high_ends : failuresOn(drawAll(ranges, Extreme::Low));
}

InputGenerator::Interval InputGenerator::fallbackFor(size_t input, size_t position) const {
  const TensorDecl& tensor = declared(input);
  const Interval& widest = widest_[input];
  if (position == kFallbacks.size()) {
    const long double row = tensor.shape.empty() ? 0 : tensor.shape.back();
    const bool has_room = !isFloat(tensor.type) && row > 1 && widest.high - widest.low >= row - 1;
    if (has_room && is_given_[input]) return {widest.low, widest.high, true};
    return has_room && widest.high >= row - 1 ? Interval{0, row - 1, true} : widest;
  }
  if (is_given_[input]) return widest;
  const auto [low, high] = kFallbacks[position];
  if (isFloat(tensor.type))
    return low < 0 ? widest : Interval{std::max(widest.low, low == 0 ? 0 : 0.5L), 1};
  const Interval part{std::max<long double>(low, widest.low),
                      std::min<long double>(high, widest.high)};
  return part.low <= part.high ? part : widest;
}

bool InputGenerator::findSafeRanges() {
  safe_ = widest_;
  size_t fewest = SIZE_MAX;
  const auto is_solved_by = [&](const Intervals& ranges) {
    const size_t failures = ranges == safe_ && fewest != SIZE_MAX ? fewest : failuresIn(ranges);
    if (failures < fewest) safe_ = ranges;
    fewest = std::min(fewest, failures);
    return fewest == 0;
  };
  for (size_t position = 0; position <= kFallbacks.size(); ++position) {
    Intervals ranges;
    while (ranges.size() < widest_.size()) ranges.push_back(fallbackFor(ranges.size(), position));
    if (is_solved_by(ranges)) return true;
  }
  // No range suits all inputs, as when one is a divisor and another indexes a single row.
  for (size_t input = 0; input < widest_.size(); ++input) {
    for (size_t position = 0; position <= kFallbacks.size(); ++position) {
      Intervals ranges = safe_;
      ranges[input] = fallbackFor(input, position);
      if (is_solved_by(ranges)) return true;
    }
  }
  return false;
}

/// Moves one end of an integer's range outwards, to the furthest power of two that does not fail.
void InputGenerator::widen(size_t input, long double Interval::*end) {
  const bool is_upward = end == &Interval::high;
  const auto holds_at = [&](long double value) {
    Intervals ranges = ranges_;
    ranges[input].*end = value;
    return failuresIn(ranges) == 0;
  };
  std::vector<long double> steps{ranges_[input].*end};
  for (int bits = -1; bits < 64; ++bits) {
    const long double power = std::floor(std::ldexp(1.0L, bits));
    const long double step = is_upward ? power - 1 : 0 - power;
    const bool is_further = is_upward ? step > steps.back() : step < steps.back();
    if (is_further && step >= widest_[input].low && step <= widest_[input].high)
      steps.push_back(step);
  }
  const int64_t last = bisect(0, std::ssize(steps), [&](int64_t k) { return holds_at(steps[k]); });
  long double furthest = steps[last];
  if (is_upward && ranges_[input].low >= 0 && last + 1 < std::ssize(steps) &&
      furthest < kMaxExactEnd) {
    furthest =
        bisect(static_cast<int64_t>(furthest), static_cast<int64_t>(steps[last + 1]), holds_at);
  }
  ranges_[input].*end = furthest;
}

void InputGenerator::narrow() {
  if (!findSafeRanges()) return;
  ranges_ = safe_;
  // The inputs that had no part in the failure get their whole range back before any other grows.
  for (size_t input = 0; input < ranges_.size(); ++input) {
    Intervals ranges = ranges_;
    ranges[input] = widest_[input];
    if (ranges != ranges_ && failuresIn(ranges) == 0) ranges_ = ranges;
  }
  for (size_t input = 0; input < ranges_.size(); ++input) {
    if (isFloat(declared(input).type)) continue;
    widen(input, &Interval::low);
    widen(input, &Interval::high);
  }
}

std::vector<Tensor> InputGenerator::draw() {
  std::vector<Tensor> inputs;
  const auto try_ranges = [&](const Intervals& ranges) {
    for (int attempt = 0; attempt < kDrawsPerRange; ++attempt) {
      inputs = drawAll(ranges, Extreme::None);
      if (failuresOn(inputs) == 0) return true;
    }
    return false;
  };
  const Intervals* used = &ranges_;
  bool is_valid = try_ranges(ranges_);
  if (!is_valid && safe_.empty()) {
    narrow();
    is_valid = try_ranges(ranges_);
  }
  if (!is_valid && try_ranges(safe_)) used = &safe_;
  noteDrawn(*used);
  return inputs;
}

void InputGenerator::noteDrawn(const Intervals& ranges) {
  for (size_t input = 0; input < ranges.size(); ++input) {
    const Interval& range = ranges[input];
    if (input == drawn_.size()) drawn_.push_back({declared(input).name, range.low, range.high});
    DrawnRange& drawn = drawn_[input];
    drawn.low = std::min(drawn.low, range.low);
    drawn.high = std::max(drawn.high, range.high);
    drawn.is_narrowed = drawn.low > widest_[input].low || drawn.high < widest_[input].high;
  }
}

/// One set of bytes has most of their values, but one of wider integers has only huge ones.
bool InputGenerator::needsExtraSets(size_t input) const {
  const DType type = declared(input).type;
  return !is_given_[input] && !ranges_[input].is_distinct && (isFloat(type) || bitWidth(type) > 8);
}

InputGenerator::Intervals InputGenerator::withMagnitude(double magnitude) const {
  Intervals ranges = ranges_;
  for (size_t input = 0; input < ranges.size(); ++input) {
    if (!needsExtraSets(input)) continue;
    Interval& range = ranges[input];
    if (const DType type = declared(input).type; isFloat(type)) {
      const double most = mayCountIterations(input) ? kMaxLoopLength : finiteValues(type).high();
      range = {range.low * std::min(magnitude, most), range.high * std::min(magnitude, most)};
    } else if (magnitude > 1 && range.low <= magnitude && range.high >= -magnitude) {
      range = {std::max<long double>(range.low, -magnitude),
               std::min<long double>(range.high, magnitude)};
    }
  }
  return ranges;
}

InputGenerator::Intervals InputGenerator::atThresholds(const std::set<double>& thresholds) const {
  Intervals ranges = ranges_;
  for (size_t input = 0; input < ranges.size(); ++input) {
    if (!needsExtraSets(input)) continue;
    Interval& range = ranges[input];
    const DType type = declared(input).type;
    const double most = finiteValues(type).high();
    std::set<double> choices;
    for (const double threshold : thresholds) {
      for (const double value : {threshold - 1, threshold, threshold + 1}) {
        const bool fits = isFloat(type) ? std::abs(value) <= most && (range.low < 0 || value > 0)
                                        : value >= range.low && value <= range.high;
        if (fits) choices.insert(isFloat(type) ? value : std::trunc(value));
      }
    }
    if (choices.empty()) continue;
    range = {*choices.begin(), *choices.rbegin(), false, {choices.begin(), choices.end()}};
  }
  return ranges;
}

/// By output, whether all of it is finite. Nothing unless the graph is VALID.
std::optional<std::vector<bool>> InputGenerator::finiteOutputsOn(
    std::span<const Tensor> inputs) try {
  const Evaluation evaluation = model_.evaluate(inputs);
  if (evaluation.status != GraphStatus::Valid) return std::nullopt;
  std::vector<bool> are_finite;
  for (const Tensor& output : evaluation.outputs) {
    are_finite.push_back(
        !isFloat(output.type()) ||
        std::ranges::all_of(realsOf(output), [](double value) { return std::isfinite(value); }));
  }
  return are_finite;
} catch (const CannotRun&) {
  // A loop has run past its limit.
  return std::nullopt;
}

std::vector<std::vector<Tensor>> InputGenerator::drawExtraSets(const std::set<double>& thresholds) {
  int64_t elements = 0;
  for (size_t input = 0; input < ranges_.size(); ++input)
    elements += needsExtraSets(input) ? elementCount(declared(input).shape) : 0;
  if (elements == 0) return {};
  // A few elements may all lie on one side of a threshold, so they are drawn several times.
  const int64_t repeats = std::min<int64_t>(ceilDivide(32, elements), 8);
  const std::vector<bool> due =
      finiteOutputsOn(drawAll(ranges_, Extreme::None)).value_or(std::vector<bool>());

  std::vector<std::vector<Tensor>> sets;
  std::vector<Intervals> used{ranges_};
  // Where the graph overflows, a rewrite that does not would be blamed for it.
  const auto add_sets = [&](const Intervals& ranges) {
    if (std::ranges::count(used, ranges) > 0) return true;
    const size_t before = sets.size();
    for (int64_t k = 0; k < repeats; ++k) {
      std::vector<Tensor> inputs = drawAll(ranges, Extreme::None);
      const std::optional<std::vector<bool>> finite = finiteOutputsOn(inputs);
      if (finite && std::ranges::equal(*finite, due, std::greater_equal()))
        sets.push_back(std::move(inputs));
    }
    if (sets.size() == before) return false;
    noteDrawn(used.emplace_back(ranges));
    return true;
  };
  std::set<double> magnitudes(kMagnitudes.begin(), kMagnitudes.end());
  if (!thresholds.empty()) {
    const double beyond = 4 * std::ceil(std::max(-*thresholds.begin(), *thresholds.rbegin()));
    if (beyond > kMagnitudes.back()) magnitudes.insert(beyond);
  }
  for (const double magnitude : magnitudes) {
    if (!add_sets(withMagnitude(magnitude))) add_sets(withMagnitude(magnitude / 4));
  }
  add_sets(atThresholds(thresholds));
  return sets;
}

}  // namespace assay

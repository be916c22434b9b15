#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <set>

#include "cause/neighbours.h"
#include "core/arithmetic.h"
#include "core/shape.h"

namespace assay {
namespace {

/// On a shorter axis a shift cannot be told from a swap or a reversal.
constexpr int64_t kMinShiftedAxis = 4;
constexpr int64_t kMinRun = 16;
constexpr size_t kMaxPermutedAxes = 5;
constexpr size_t kMaxOperands = 4;

/// The index of the element whose position along an axis is `position`, a formula in at[axis].
std::string along(size_t axis, std::string_view position) {
  return fmt::format("i + (({0}) - at[{1}]) * step[{1}]", position, axis);
}

/// Lists the index maps of one tensor. Each is told in words, and as the index that is read.
class IndexMaps {
 public:
  using Add = std::function<void(const std::string& how, std::string index)>;

  /// `names` are those of the axes.
  IndexMaps(const Shape& shape, std::vector<std::string> names, bool may_reverse, Add add)
      : shape_(shape),
        names_(std::move(names)),
        size_(elementCount(shape)),
        may_reverse_(may_reverse),
        add_(std::move(add)) {}

  void list() {
    addAddresses();
    addAxisOrders();
    for (size_t axis = shape_.size(); axis-- > 0;) {
      if (shape_[axis] > 1) addPositions(axis);
    }
    addPitches();
  }

 private:
  void addPositions(size_t axis) {
    const int64_t length = shape_[axis];
    const bool is_last = axis + 1 == shape_.size();
    const std::string& name = names_[axis];
    const std::string p = fmt::format("at[{}]", axis);
    const auto add = [&](const std::string& position) {
      const std::string letter(1, is_last ? 'c' : 'p');
      add_(fmt::format("with {0} {2} in place of {0} {1}", name, letter,
                       fmt::format(fmt::runtime(position), letter)),
           along(axis, fmt::format(fmt::runtime(position), p)));
    };
    add("0");
    add(std::to_string(length - 1));
    for (const int64_t distance : {1, 2, 4, 8, 16, 32}) {
      if (distance >= length) break;
      if (length > 2 || may_reverse_) {
        add(fmt::format("({{}} + {}) % {}", distance, length));
        add(fmt::format("({{}} - {}) % {}", distance, length));
      }
      add(fmt::format("min({{}} + {}, {})", distance, length - 1));
      add(fmt::format("max({{}} - {}, 0)", distance));
      add(fmt::format("{{}} + {}", distance));
      add(fmt::format("{{}} - {}", distance));
      if (distance == 1) continue;
      if (2 * distance < length) add(fmt::format("{{0}} < {0} ? {{0}} : {{0}} - {0}", distance));
      add(fmt::format("{{}} / {0} * {0}", distance));
      add(fmt::format("{{}} / {}", distance));
    }
    std::set<int64_t> periods;
    for (int64_t period = 2; period < length; ++period) {
      if (length % period == 0 || std::has_single_bit(static_cast<uint64_t>(period)) || period <= 4)
        periods.insert(period);
    }
    for (const int64_t period : periods) {
      add(fmt::format("{{}} % {}", period));
      // A tail that starts again from the beginning, or from the last whole block.
      const int64_t tail = length / period * period;
      if (tail < length) add(fmt::format("{{0}} < {0} ? {{0}} : {{0}} - {0}", tail));
      if (tail < length) add(fmt::format("{{0}} < {0} ? {{0}} : {{0}} - {1}", tail, period));
      if (tail == length)
        add(fmt::format("{{0}} % {0} * {1} + {{0}} / {0}", period, length / period));
    }
    add("2 * {}");
    if (!is_last && !may_reverse_) return;
    add(fmt::format("{} - {{}}", length - 1));
    for (const int64_t mask : {1, 2, 3, 4, 7, 8, 15, 16}) {
      if (mask < length) add(fmt::format("{{}} ^ {}", mask));
    }
    // Widening instructions take the even lanes of a group, and then the odd ones.
    for (int64_t group = 4; group < length && group <= 32; group *= 2) {
      add(fmt::format("{{0}} / {0} * {0} + {{0}} % 2 * {1} + {{0}} % {0} / 2", group, group / 2));
      if (group > 4)
        add(fmt::format("{{0}} / {0} * {0} + {{0}} % {1} * 2 + {{0}} % {0} / {1}", group,
                        group / 2));
    }
  }

  void addAxisOrders() {
    std::vector<size_t> axes;
    for (size_t axis = 0; axis < shape_.size(); ++axis) {
      if (shape_[axis] > 1) axes.push_back(axis);
    }
    if (axes.size() > kMaxPermutedAxes) return;
    for (std::vector<size_t> order = axes; std::ranges::next_permutation(order).found;) {
      std::vector<std::string> stored;
      std::vector<std::string> read;
      int64_t step = size_;
      for (const size_t axis : order) {
        step /= shape_[axis];
        stored.push_back(fmt::format("i / {} % {} * step[{}]", step, shape_[axis], axis));
        read.push_back(fmt::format("at[{}] * {}", axis, step));
      }
      add_(fmt::format("from memory that has the axes in the order {}", order),
           fmt::format("{}", fmt::join(stored, " + ")));
      add_(fmt::format("as if memory had the axes in the order {}", order),
           fmt::format("{}", fmt::join(read, " + ")));
    }
  }

  /// The distance between the neighbours along one axis is wrong.
  void addPitches() {
    const Shape steps = stridesOf(shape_);
    for (size_t axis = 0; axis + 1 < shape_.size(); ++axis) {
      if (shape_[axis] == 1) continue;
      const int64_t step = steps[axis];
      const int64_t inner = steps[axis + 1];
      std::set<int64_t> pitches{
          step + 1, step - 1,   step + inner, step - inner,        step / 2, step / 4, 2 * step,
          4 * step, step % 256, step % 65536, inner * shape_[axis]};
      for (const int64_t unit : {4, 8, 16, 32, 64})
        pitches.insert({ceilDivide(step, unit) * unit, step / unit * unit});
      for (size_t other = axis + 1; other < shape_.size(); ++other)
        pitches.insert({step / shape_[other], shape_[other]});
      for (const int64_t pitch : pitches) {
        if (pitch == step || pitch <= 0) continue;
        const std::string how = fmt::format("with {} elements from one {} to the next, not {}",
                                            pitch, names_[axis], step);
        add_(how, fmt::format("i + at[{}] * {}", axis, pitch - step));
        if (pitch > step) {
          add_(fmt::format("from memory in which each {} is padded from {} to {} elements",
                           names_[axis], step, pitch),
               fmt::format("i % {0} < {1} ? i / {0} * {1} + i % {0} : -1", pitch, step));
        }
        if (step * shape_[axis] < size_)
          add_(how + ", throughout", fmt::format("i + i / step[{}] * {}", axis, pitch - step));
      }
    }
  }

  void addAddresses() {
    for (int bit = 0; int64_t{2} << bit <= 2 * (size_ - 1) && shape_.size() > 1; ++bit) {
      add_(fmt::format("with bit {} of the address stuck at 0", bit),
           fmt::format("i & ~(1 << {})", bit));
      add_(fmt::format("with bit {} of the address stuck at 1", bit),
           fmt::format("i | 1 << {}", bit));
      if (bit >= 4)
        add_(fmt::format("with an address that wraps at {}", int64_t{1} << bit),
             fmt::format("i % {}", int64_t{1} << bit));
      if (bit > 0 && bit <= 2)
        add_(fmt::format("with each {} elements reversed", 1 << bit),
             fmt::format("i ^ {}", (1 << bit) - 1));
      if (!may_reverse_ && int64_t{1} << bit >= shape_.back()) continue;
      add_(fmt::format("with bit {} of the address inverted", bit),
           fmt::format("i ^ 1 << {}", bit));
      add_(fmt::format("with bits {} and {} of the address swapped", bit, bit + 1),
           fmt::format("(i >> {0} ^ i >> {1}) & 1 ? i ^ 3 << {0} : i", bit, bit + 1));
    }
  }

  const Shape& shape_;
  std::vector<std::string> names_;
  int64_t size_;
  bool may_reverse_;
  Add add_;
};

std::vector<std::string> plainAxisNames(size_t rank) {
  std::vector<std::string> names;
  for (size_t axis = 0; axis < rank; ++axis) names.push_back(axisName(axis, rank));
  return names;
}

std::string_view causeOf(Role role) {
  switch (role) {
    case Role::Weight: return "wrong-weights";
    case Role::Bias: return "wrong-bias";
    case Role::Multiplier:
    case Role::Shift: return "wrong-scale";
    default: return "read-address";
  }
}

void addOperandMaps(const Operation& operation, size_t index, Faults& faults) {
  const Role role = operation.roleOf(index);
  const Shape& shape = operation.operand(index).shape();
  // A broadcast operand is read by the places of the result, which addOperandFaults() covers.
  const bool is_spread = operation.isElementwise() && isData(role) && shape != operation.shape();
  if (elementCount(shape) == 1 || role == Role::Size || is_spread) return;
  const std::string name = operandName(operation.def(), index);
  if (role == Role::Multiplier) {
    Variants both(faults, causeOf(role), 7);
    const std::string shift = operandName(operation.def(), operation.def().inputIndex(Role::Shift));
    IndexMaps(shape, axisNames(operation, index), true,
              [&](const std::string& how, const std::string& formula) {
                both.add("reads its multiplier and shift " + how,
                         {readEdit(name, formula), readEdit(shift, formula)});
              })
        .list();
  }
  Variants variants(faults, causeOf(role), role == Role::Bias ? 7 : 8);
  IndexMaps(shape, axisNames(operation, index), role != Role::Data,
            [&](const std::string& how, std::string formula) {
              variants.add(fmt::format("reads its {} {}", name, how),
                           readEdit(name, std::move(formula)));
            })
      .list();
}

/// An accumulator that is not cleared holds the sum that was made just before.
void addCarries(const Operation& operation, Faults& faults) {
  const OpDef& def = operation.def();
  if (!def.sumsProducts() && def.family != Family::Reduction) return;
  const Shape& shape = operation.shape();
  std::vector<std::array<std::string, 2>> earlier;
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] == 1) continue;
    const std::string name = axisName(axis, shape.size());
    earlier.push_back({"the previous " + name, fmt::format("i - step[{}]", axis)});
    for (size_t outer = axis; outer-- > 0;) {
      if (shape[outer] > 1)
        earlier.push_back(
            {fmt::format("the previous {} of the same {}", name, axisName(outer, shape.size())),
             fmt::format("i % step[{0}] < step[{1}] ? -1 : i - step[{1}]", outer, axis)});
    }
  }
  for (int64_t block = 2; block < channelsOf(shape) && block <= 64; block *= 2)
    earlier.push_back({fmt::format("the previous block of {} channels", block),
                       fmt::format("c < {0} ? -1 : i - {0}", block)});
  Variants carries(faults, "accumulator-carry", 7);
  for (const int64_t terms : {0, 1}) {
    for (const auto& [what, index] : earlier) {
      Edit edit{.kind = Edit::Kind::Carry,
                .target = target::kSum,
                .formula = Formula(index),
                .terms = terms};
      const std::string effect =
          terms == 0 ? "goes on from the sum of " + what : "adds the products of " + what;
      carries.add(effect, edit);
      edit.target = target::kResult;
      if (def.hasInput(Role::Bias)) carries.add(effect + ", bias included", edit);
    }
  }
}

/// Each input channel of a depthwise convolution makes neighbouring output channels. The other
/// convention goes through all input channels, and then through all again.
void addDepthwiseOrder(const Operation& operation, Faults& faults) {
  if (operation.def().window.kind != WindowDef::Kind::Depthwise) return;
  const int64_t inputs = operation.operand(1).dim(2);
  const int64_t copies = operation.operand(1).dim(3);
  if (inputs == 1 || copies == 1) return;
  const auto shuffled = [&](int64_t period) {
    return fmt::format("i - i % {0} + i % {1} * {2} + i % {0} / {1}", inputs * copies, period,
                       inputs * copies / period);
  };
  Edits edits{readEdit(operandName(operation.def(), 1), shuffled(copies)),
              readEdit(target::kResult, shuffled(inputs))};
  if (operation.operand(2).size() > 1)
    edits.push_back(readEdit(operandName(operation.def(), 2), shuffled(copies)));
  Variants(faults, "read-address", 7)
      .add(fmt::format("makes channel c from input channel c % {}, not c / {}", inputs, copies),
           edits);
}

void addSwappedLanes(int64_t channels, Faults& faults) {
  Variants lanes(faults, "swapped-lanes", 2, true);
  // A lane whose partner lies past the last channel stays.
  const auto add = [&](std::string effect, const std::string& distance) {
    lanes.add(
        std::move(effect),
        readEdit(target::kResult, fmt::format("c + ({0}) < shape[-1] ? i + ({0}) : i", distance)));
  };
  // A group of twice the channels or more does nothing that a smaller one cannot.
  for (int64_t group = 2; group <= 16 && group < 2 * channels; group *= 2) {
    if (group > 2)
      add(fmt::format("reverses every {} channels", group),
          fmt::format("{} - 2 * (c % {})", group - 1, group));
    for (int64_t b = 1; b < std::min(group, channels); ++b) {
      for (int64_t a = 0; a < b; ++a) {
        add(fmt::format("swaps lanes {} and {} of every {} channels", a, b, group),
            fmt::format("c % {0} == {1} ? {3} : c % {0} == {2} ? -{3} : 0", group, a, b, b - a));
      }
    }
  }
}

/// The shift is within each stretch of `length` items, which lie `step` elements apart.
void addShifts(Variants& shifts, const std::string& along, int64_t length, int64_t step) {
  if (length < kMinShiftedAxis) return;
  for (const int64_t offset : {1, -1}) {
    const int64_t vacant = offset > 0 ? 0 : length - 1;
    const std::array<std::array<std::string, 2>, 3> fillers{
        {{"the other end", fmt::format("i + {}", offset * (length - 1) * step)},
         {"zero", "-1"},
         {"the edge", "i"}}};
    for (const auto& [filler, index] : fillers) {
      shifts.add(fmt::format("writes its result one place too {} along {}, and fills in {}",
                             offset > 0 ? "late" : "early", along, filler),
                 readEdit(target::kResult, fmt::format("i / {} % {} == {} ? {} : i - {}", step,
                                                       length, vacant, index, offset * step)));
    }
  }
}

void addDroppedTiles(const Shape& shape, Faults& faults) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    // The last channels, and the end of the buffer, are more simply an unwritten region.
    const bool is_region =
        axis + 1 == shape.size() || splitAt(shape, static_cast<int>(axis)).outer == 1;
    Variants tiles(faults, "dropped-block", is_region ? 16 : 4);
    for (const int64_t start : lastBlockStarts(shape[axis], 4)) {
      tiles
          .add(fmt::format("gives zero from index {} on along axis {}", start, axis),
               valueEdit(target::kResult, fmt::format("at[{}] >= {} ? 0 : v", axis, start)))
          .shared_effect = fmt::format("gives zero for the last tile along axis {}", axis);
    }
  }
}

}  // namespace

std::vector<std::string> axisNames(const Operation& operation, size_t operand) {
  std::vector<std::string> names = plainAxisNames(operation.operand(operand).shape().size());
  const WindowDef& window = operation.def().window;
  if (operation.roleOf(operand) == Role::Table) return {"entry"};
  if (operation.roleOf(operand) != Role::Weight || !window) return names;
  if (window.kind == WindowDef::Kind::Depthwise) return {"row", "column", "input channel", "copy"};
  names.front() = "output channel";
  names.back() = "input channel";
  return names;
}

void addMovedResults(const Operation& operation, Faults& faults) {
  const Shape& shape = operation.shape();
  const Shape steps = stridesOf(shape);
  const int64_t size = elementCount(shape);
  addSwappedLanes(channelsOf(shape), faults);
  Variants shifts(faults, "output-shift", 5, true);
  for (size_t axis = 0; axis < shape.size(); ++axis)
    addShifts(shifts, fmt::format("axis {}", axis), shape[axis], steps[axis]);
  if (std::ranges::count(shape, size) == 0) addShifts(shifts, "the whole buffer", size, 1);

  addDroppedTiles(shape, faults);

  // The search reads these two off the dump. The typical ones here serve to measure coverage.
  if (size < 2 * kMinRun) return;
  Edit repeat = readEdit(target::kResult, fmt::format("i - {}", kMinRun));
  repeat.where = Formula(fmt::format("i / {} == 1", kMinRun));
  Variants(faults, "stale-buffer", 24, true).add("repeats its first run of 16 elements", repeat);
  Edit unwritten = bitsEdit(target::kResult, "0");
  unwritten.where = Formula(fmt::format("i >= size - {}", kMinRun));
  Variants(faults, "unwritten-region", 24, true)
      .add("leaves its last 16 elements unwritten, holding 0x00", unwritten);
}

void addAddressFaults(const Operation& operation, Faults& faults) {
  addCarries(operation, faults);
  addDepthwiseOrder(operation, faults);
  // A mirrored result is left to the observations: no tile or address works so.
  Variants written(faults, "write-address", 7, true);
  IndexMaps(operation.shape(), plainAxisNames(operation.shape().size()), false,
            [&](const std::string& how, std::string formula) {
              written.add("gives its result " + how, readEdit(target::kResult, std::move(formula)));
            })
      .list();
  for (size_t k = 0; k < std::min(operation.operands.size(), kMaxOperands); ++k)
    addOperandMaps(operation, k, faults);
}

}  // namespace assay

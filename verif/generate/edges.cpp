#include "generate/edges.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>
#include <set>
#include <tuple>

#include "bounds/judgement.h"
#include "core/shape.h"
#include "core/text.h"
#include "generate/edge_layout.h"
#include "generate/node_draft.h"

namespace assay::generate {
namespace {

using enum Dimension;
using Lengths = std::vector<EdgeLength>;

/// The limit of level 8K for a kernel or a stride. It has none for an axis, which stops here too.
constexpr int64_t kLastPower = 8192;
constexpr int64_t kTwoTo16 = 1 << 16;
constexpr int64_t kTwoTo20 = 1 << 20;
/// An edge with more elements in a tensor gets no case, and so is reported as missed.
constexpr int64_t kMaxElements = 9 << 20;

EdgeLength exactly(Dimension dimension, int64_t length) {
  return {dimension, length, {length, length}, ceilDivide(length, 2)};
}

/// Past a power of two, and short of the next.
EdgeLength past(Dimension dimension, int64_t power, int64_t by = 1) {
  return {dimension, power + by, {power + 1, 2 * power - 1}, power};
}

EdgeLength justAbove(Dimension dimension, int64_t size) {
  return {dimension, size + 1, {size + 1, size + 1}, size};
}

/// A little past a power of two, by a count with odd factors that make the axes.
EdgeLength pastElements(Dimension dimension, int64_t power) {
  constexpr int64_t kOddFactors = int64_t{3} * 5 * 7 * 11;
  return past(dimension, power, ceilDivide(power + power / 128, kOddFactors) * kOddFactors - power);
}

/// The types by which a row's walk can differ from that of another row.
struct RowTypes {
  explicit RowTypes(const Row& row) {
    const OpDef& def = *row.def;
    data = def.input(def.inputIndex(Role::Data)).typeIn(*row.types);
    result = def.output(0).typeIn(*row.types);
    if (def.sumsProducts()) weight = def.input(1).typeIn(*row.types);
  }

  DType data;
  DType weight = DType::Unknown;
  DType result;
};

/// The first is the operator's main row, which gets all edges. The others differ from it and from
/// each other in their types, or in their widths if the operator only moves elements.
std::vector<Row> distinctRows(std::vector<Row> rows) {
  const auto rank = [](const Row& row) {
    const RowTypes types(row);
    // A RESCALE mostly narrows an accumulator.
    const bool is_unusual = row.def->hasInput(Role::Multiplier) && types.data != DType::Int32;
    return std::tuple(isFloat(types.data) || isFloat(types.result),
                      types.data == DType::Bool || types.result == DType::Bool, is_unusual);
  };
  std::ranges::stable_sort(rows, {}, rank);
  std::set<std::tuple<int, int, bool>> seen;
  std::erase_if(rows, [&](const Row& row) {
    const RowTypes types(row);
    const auto code = [&](DType type) {
      return row.def->onlyMoves() ? storedBits(type) : static_cast<int>(type);
    };
    return !seen.emplace(code(types.data), code(types.result), types.weight == DType::Int4).second;
  });
  return rows;
}

/// Lists the lengths that one row is to reach.
class RowPlanner {
 public:
  RowPlanner(const Row& row, bool is_main, const Chip& chip)
      : def_(*row.def), types_(row), chip_(chip), is_main_(is_main) {
    for (const Dimension dimension : dimensionsOf(def_))
      (countsElements(dimension) ? counts_
       : isSetting(dimension)    ? settings_
                                 : axes_)
          .push_back(dimension);
    addChipSizes();
    addPowers();
    addElementCounts();
    if (!is_main) return;
    addPairs();
    addLongSteps();
  }

  const std::vector<Lengths>& planned() const { return planned_; }

 private:
  void add(EdgeLength length) {
    if (length.length > 0) planned_.push_back({length});
  }

  int64_t elementsIn(int64_t bytes, Dimension count) const {
    return 8 * bytes /
           storedBits(count == InputElements    ? types_.data
                      : count == WeightElements ? types_.weight
                                                : types_.result);
  }

  /// A second tile may go wrong where the first does not, as when two buffers take turns.
  void addAround(Dimension dimension, int64_t size) {
    add(justAbove(dimension, size));
    add(exactly(dimension, size));
    add(exactly(dimension, size - 1));
    if (2 * size >= kMaxElements) return;
    add(justAbove(dimension, 2 * size));
    if (!countsElements(dimension)) add(exactly(dimension, 2 * size));
  }

  void addUpTo(Dimension dimension, int64_t limit) {
    add(exactly(dimension, limit));
    add(exactly(dimension, limit - 1));
  }

  void addChipSizes() {
    for (const std::vector<Dimension>* dimensions : {&axes_, &settings_}) {
      for (const Dimension dimension : *dimensions) {
        for (const int64_t tile : chip_.sizes[dimension]) addAround(dimension, tile);
        if (chip_.limits[dimension] != Chip::kNoLimit) addUpTo(dimension, chip_.limits[dimension]);
      }
    }
    for (const Dimension count : counts_) {
      // A buffer ends at another element for each width. To save disk, other rows only cross it.
      for (const int64_t bytes : chip_.sizes[count]) {
        const int64_t size = elementsIn(bytes, count);
        if (size > 0) is_main_ ? addAround(count, size) : add(justAbove(count, size));
      }
      if (is_main_ && chip_.max_tensor_bytes != Chip::kNoLimit)
        addUpTo(count, elementsIn(chip_.max_tensor_bytes, count));
    }
  }

  void addPowers() {
    for (int64_t power = kLastPower; power >= 2; power /= 2) {
      for (const Dimension axis : axes_) {
        if (power == 2) break;
        if (is_main_ || power == kLastPower || power == 64) add(past(axis, power));
        // The axes of an FFT can have no other lengths, and it stops at 1024.
        if (is_main_ || power == 1024) add(exactly(axis, power));
      }
      for (const Dimension setting : settings_) {
        if (is_main_) add(exactly(setting, power));
      }
    }
    // Whichever power of two a tile has, the last one then lacks just one element.
    for (const Dimension axis : axes_) {
      if (is_main_) add(exactly(axis, kLastPower - 1));
    }
  }

  void addElementCounts() {
    const bool is_float = isFloat(types_.data) || isFloat(types_.result);
    for (const Dimension count : counts_) {
      add(pastElements(count, kTwoTo16));
      if (is_main_) add(exactly(count, kTwoTo16));
      // With their references, floats take many times their size on disk.
      if (is_main_ && !(is_float && def_.family == Family::Elementwise)) {
        add(pastElements(count, kTwoTo20));
      } else if (is_main_ || (!is_float && (def_.window || def_.sumsProducts()))) {
        add(pastElements(count, std::bit_ceil(static_cast<uint64_t>(elementsIn(kTwoTo20, count)))));
      }
    }
    for (const Dimension axis : axes_) {
      if (is_main_) add(past(axis, kTwoTo16, 3));
    }
  }

  /// The tile that is the last in two directions is a case of its own for most hardware.
  void addPairs() {
    const auto usual = [](Dimension axis) {
      return axis == Batch ? past(axis, 2) : past(axis, 64, 3);
    };
    for (const Dimension first : axes_) {
      for (const Dimension second : axes_) {
        if (first >= second || second > InputChannels) continue;
        planned_.push_back({usual(first), usual(second)});
        for (const int64_t first_tile : chip_.sizes[first]) {
          for (const int64_t second_tile : chip_.sizes[second])
            planned_.push_back({justAbove(first, first_tile), justAbove(second, second_tile)});
        }
      }
    }
  }

  /// The distance from one row or image to the next has a register of its own. It passes 2^16 if
  /// the two innermost axes each pass 256.
  void addLongSteps() {
    const auto has = [&](Dimension axis) { return std::ranges::count(axes_, axis) > 0; };
    const Dimension inner = has(Columns) ? Columns : Rows;
    for (const Dimension channels : {Channels, InputChannels}) {
      for (const Dimension outer : {Batch, Depth, Rows}) {
        if (has(channels) && has(outer) && outer != inner)
          planned_.push_back({exactly(outer, 2), past(inner, 256, 3), past(channels, 256, 3)});
      }
    }
  }

  const OpDef& def_;
  RowTypes types_;
  const Chip& chip_;
  bool is_main_;
  std::vector<Dimension> axes_;
  std::vector<Dimension> settings_;
  std::vector<Dimension> counts_;
  std::vector<Lengths> planned_;
};

bool isTooLarge(const samples::NodeText& node) {
  const auto is_large = [](const samples::TensorText& tensor) {
    return elementCount(tensor.shape) > kMaxElements;
  };
  return std::ranges::any_of(node.inputs, is_large) || std::ranges::any_of(node.outputs, is_large);
}

/// Adds the edges of one row for which a node can be laid out.
void addEdges(std::vector<Edge>& edges, const Row& row, bool is_main, const Selection& selection) {
  const samples::NodeText sample = sampleOf(row);
  const RowPlanner planner(row, is_main, selection.chip);
  std::set<std::string> names;
  for (const Lengths& lengths : planner.planned()) {
    Edge edge{row, lengths};
    edge.outline = layOut(sample, edge.lengths, selection);
    if (!edge.outline || !names.insert(edge.name()).second) continue;
    if (isTooLarge(*edge.outline)) edge.outline.reset();
    edges.push_back(std::move(edge));
  }
}

/// The tensor as a device sees it whose counter along an axis starts again after `period` steps.
Tensor wrapped(const Tensor& tensor, int axis, int64_t period) {
  const AxisSplit split =
      axis == Extent::kFlat ? AxisSplit{1, tensor.size(), 1} : splitAt(tensor.shape(), axis);
  const int64_t step = split.inner * static_cast<int64_t>(storageBytes(tensor.storage()));
  Tensor copy = tensor.clone();
  for (int64_t outer = 0; outer < split.outer; ++outer) {
    std::byte* line = copy.mutableData<std::byte>() + outer * split.length * step;
    for (int64_t start = period; start < split.length; start += period)
      std::copy_n(line, std::min(period, split.length - start) * step, line + start * step);
  }
  return copy;
}

bool showsWrap(const Operation& operation, Extent::Place place, int64_t period) {
  Tensor faulty;
  if (place.tensor == Extent::kResult) {
    faulty = wrapped(operation.result.value, place.axis, period);
  } else {
    Operation changed = operation;
    changed.operands[place.tensor] = {wrapped(operation.operand(place.tensor), place.axis, period)};
    faulty = changed.evaluate(Detail::Value).value;
  }
  return faulty && !wrongElements(operation.result, {faulty}, 1).empty();
}

}  // namespace

std::string Edge::name() const {
  std::vector<std::string> parts;
  for (const auto& [dimension, length, range, period] : lengths) {
    parts.push_back(range.lowest == range.highest
                        ? fmt::format("{}={}", nameOf(dimension), length)
                        : fmt::format("{}>{}", nameOf(dimension), period));
  }
  return join(parts, ",");
}

std::vector<Edge> edgesOf(const Selection& selection) {
  std::map<Op, std::vector<Row>> rows;
  for (const Row& row : selection.rows()) {
    if (recipeOf(row.def->op).lay_out != nullptr && row.types != nullptr &&
        std::ranges::none_of(row.types->types, isBlockScaled))
      rows[row.def->op].push_back(row);
  }
  std::vector<std::vector<Edge>> by_operator;
  size_t most = 0;
  for (const auto& [op, candidates] : rows) {
    std::vector<Edge>& edges = by_operator.emplace_back();
    const std::vector<Row> distinct = distinctRows(candidates);
    for (size_t i = 0; i < distinct.size(); ++i) addEdges(edges, distinct[i], i == 0, selection);
    most = std::max(most, edges.size());
  }
  std::vector<Edge> all;
  for (size_t turn = 0; turn < most; ++turn) {
    for (std::vector<Edge>& edges : by_operator) {
      if (turn < edges.size()) all.push_back(std::move(edges[turn]));
    }
  }
  return all;
}

bool reaches(const Operation& operation, const std::vector<Extent>& extents, const Edge& edge) {
  const auto extent_of = [&](const EdgeLength& wanted) {
    return std::ranges::find(extents, wanted.dimension, &Extent::dimension);
  };
  const auto has_length = [&](const EdgeLength& wanted) {
    const auto extent = extent_of(wanted);
    return extent != extents.end() && wanted.range.contains(extent->length);
  };
  const auto shows = [&](const EdgeLength& wanted) {
    const Extent& extent = *extent_of(wanted);
    return !extent.place || wanted.period >= extent.length ||
           showsWrap(operation, *extent.place, wanted.period);
  };
  return std::ranges::all_of(edge.lengths, has_length) && std::ranges::all_of(edge.lengths, shows);
}

}  // namespace assay::generate

// RangeContext::mapElements: an elementwise function of ranges, by cell and then case by case.
#include <algorithm>
#include <utility>

#include "core/shape.h"
#include "ops/range_context.h"

namespace assay {
namespace {

/// A result keeps the tables of the newest partitions, up to this number.
constexpr size_t kMaxTables = 4;
/// A table has a row for each cell only if it then has at most this many times max_cases ranges.
constexpr int64_t kMaxRowsOfFullTable = 8;

const CaseTable* findTable(const RangeTensor& tensor, const Partition& first,
                           const Partition& second = {}) {
  const auto found = std::ranges::find_if(tensor.tables, [&](const CaseTable& table) {
    return table.first == first && table.second == second;
  });
  return found == tensor.tables.end() ? nullptr : &*found;
}

CaseTable withOneRow(CaseTable table) {
  if (table.rows() == 1) return table;
  std::vector<Range> row(table.cases());
  for (size_t i = 0; i < table.ranges->size(); ++i)
    row[i % row.size()] = join(row[i % row.size()], (*table.ranges)[i]);
  table.ranges = std::make_shared<const std::vector<Range>>(std::move(row));
  return table;
}

/// Gives an operand's range in each cell of a grid and each case of a table.
class CaseReader {
 public:
  CaseReader(const RangeTensor& operand, const Shape& grid, const CaseTable& layout = {})
      : type_(operand.type), second_cases_(layout.second.cases) {
    RangeTensor fitted = coarsened(operand, grid);
    sources_ = broadcastCells(fitted.grid, grid);
    cells_ = std::move(fitted.cells);
    const auto table_of = [&](const Partition& first, const Partition& second) {
      const CaseTable* table = first.id == 0 ? nullptr : findTable(operand, first, second);
      if (table == nullptr) return CaseTable();
      return fitted.grid == operand.grid ? *table : withOneRow(*table);
    };
    whole_ = table_of(layout.first, layout.second);
    if (layout.second.id == 0) return;
    first_ = table_of(layout.first, {});
    second_ = table_of(layout.second, {});
  }

  Range at(int64_t cell, int64_t index) const {
    const int64_t source = sources_[cell];
    Range range = cells_[source];
    if (whole_.ranges) range = meet(whole_.at(source, index), range);
    if (first_.ranges) range = meet(first_.at(source, index / second_cases_), range);
    if (second_.ranges) range = meet(second_.at(source, index % second_cases_), range);
    return range.is_real ? flushed(type_, range) : range;
  }

 private:
  DType type_;
  int64_t second_cases_;
  std::vector<int32_t> sources_;
  std::vector<Range> cells_;
  CaseTable whole_;
  CaseTable first_;
  CaseTable second_;
};

}  // namespace

class RangeContext::ElementMapper {
 public:
  ElementMapper(RangeContext& context, size_t operand_count, const ElementFunction& function)
      : context_(context), function_(function), arguments_(operand_count) {
    const TensorDecl& declared = context.declaredOutput();
    result_ = {declared.type, declared.shape, Shape(declared.shape.size(), 1)};
    for (size_t i = 0; i < operand_count; ++i) {
      operands_.push_back(&context.input(i));
      result_.grid = commonGrid(result_.grid, operands_.back()->grid);
    }
    result_.grid = gridWithin(result_.grid, context.precision().max_cells);
  }

  RangeTensor map() {
    result_.cells = evaluate(result_.grid, {});
    for (const CaseTable& layout : layouts()) addTable(layout);
    followRowMember();
    if (result_.tables.empty()) mergeEqualCells(result_);
    return std::move(result_);
  }

 private:
  /// The ranges for each cell and, within that, each case.
  std::vector<Range> evaluate(const Shape& grid, const CaseTable& layout) {
    std::vector<CaseReader> readers;
    readers.reserve(operands_.size());
    for (const RangeTensor* operand : operands_) readers.emplace_back(*operand, grid, layout);
    const int64_t cells = elementCount(grid);
    std::vector<Range> results;
    results.reserve(cells * layout.cases());
    for (int64_t cell = 0; cell < cells; ++cell) {
      context_.setCell(grid, cell);
      for (int64_t index = 0; index < layout.cases(); ++index) {
        for (size_t i = 0; i < readers.size(); ++i) arguments_[i] = readers[i].at(cell, index);
        results.push_back(apply());
      }
    }
    context_.grid_ = nullptr;
    context_.work_ += std::ssize(results);
    context_.environment().checkpoint();
    return results;
  }

  Range apply() const {
    return std::ranges::any_of(arguments_, &Range::isEmpty) ? Range() : function_(arguments_);
  }

  /// The tables that the result gets, as yet without ranges: those of the operands, and one that
  /// pairs the cases of two operands which have no partition in common.
  std::vector<CaseTable> layouts() const {
    std::vector<CaseTable> all;
    for (const RangeTensor* operand : operands_) {
      for (const CaseTable& table : operand->tables) {
        const auto is_same = [&](const CaseTable& other) {
          return other.first == table.first && other.second == table.second;
        };
        if (std::ranges::none_of(all, is_same)) all.push_back({table.first, table.second});
      }
    }
    const bool has_pair =
        std::ranges::any_of(all, [](const CaseTable& table) { return table.second.id != 0; });
    std::ranges::sort(
        all, {}, [](const CaseTable& table) { return std::max(table.first.id, table.second.id); });
    if (const auto pair = has_pair ? std::nullopt : newPair()) all.push_back(*pair);
    if (all.size() > kMaxTables) all.erase(all.begin(), all.end() - kMaxTables);
    return all;
  }

  std::optional<CaseTable> newPair() const {
    if (operands_.size() < 2 || operands_[0]->tables.empty() || operands_[1]->tables.empty())
      return std::nullopt;
    const Partition& a = operands_[0]->tables.front().first;
    const Partition& b = operands_[1]->tables.front().first;
    if (findTable(*operands_[0], b) != nullptr || findTable(*operands_[1], a) != nullptr ||
        a.cases * b.cases > context_.precision().max_cases) {
      return std::nullopt;
    }
    return a.id < b.id ? CaseTable{a, b} : CaseTable{b, a};
  }

  void addTable(CaseTable table) {
    const int64_t cases = table.cases();
    const bool has_rows =
        std::ssize(result_.cells) * cases <= kMaxRowsOfFullTable * context_.precision().max_cases;
    std::vector<RequireFinding> earlier = std::exchange(context_.findings_, {});
    std::vector<Range> ranges =
        evaluate(has_rows ? result_.grid : Shape(result_.grid.size(), 1), table);
    keepBetterFindings(std::move(earlier));

    Range hull;
    for (int64_t cell = 0; cell < std::ssize(result_.cells); ++cell) {
      if (has_rows || cell == 0) {
        hull = {};
        for (int64_t index = 0; index < cases; ++index)
          hull = join(hull, ranges[cell * cases + index]);
      }
      result_.cells[cell] = meet(hull, result_.cells[cell]);
    }
    table.ranges = std::make_shared<const std::vector<Range>>(std::move(ranges));
    result_.tables.push_back(std::move(table));
  }

  /// The cases of any one table cover all inputs, so a REQUIRE holds if it does in one table.
  void keepBetterFindings(std::vector<RequireFinding> earlier) {
    for (RequireFinding& finding : earlier) {
      const RequireFinding* newer = context_.findingOf(*finding.rule);
      if (newer == nullptr) continue;
      if (newer->holds == finding.holds ? newer->excess < finding.excess : newer->holds)
        finding = *newer;
    }
    context_.findings_ = std::move(earlier);
  }

  void followRowMember() {
    const auto has_member = [&](const RangeTensor* operand) {
      return operand->member && operand->shape == result_.shape;
    };
    const auto leader = std::ranges::find_if(operands_, has_member);
    if (leader == operands_.end()) return;
    RowMember member = *(*leader)->member;
    for (size_t i = 0; i < operands_.size(); ++i) {
      const RangeTensor& operand = *operands_[i];
      const bool is_same = has_member(&operand) && operand.member->id == member.id;
      arguments_[i] = flushed(operand.type, is_same ? operand.member->range : operand.hull());
    }
    // One element proves no REQUIRE, and all are judged already.
    std::vector<RequireFinding> findings = std::exchange(context_.findings_, {});
    member.range = apply();
    context_.findings_ = std::move(findings);
    result_.member = member;
  }

  RangeContext& context_;
  const ElementFunction& function_;
  std::vector<const RangeTensor*> operands_;
  std::vector<Range> arguments_;
  RangeTensor result_;
};

void RangeContext::mapElements(size_t operand_count, const ElementFunction& function) {
  outputs_[0] = ElementMapper(*this, operand_count, function).map();
}

}  // namespace assay

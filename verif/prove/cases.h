// Dividing a tensor's values into cases, which elementwise operators then follow one by one.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "graph/linked_block.h"
#include "ops/range_tensor.h"

namespace assay {

/// Integers or ordinals at which a case begins.
using Cuts = std::vector<WideInteger>;

/// Adds the constants that a block compares values with, up to a limit. Each is worth its own case.
void addThresholds(std::vector<Range>& thresholds, const LinkedBlock& block);

/// Disjoint ranges that together hold every value of the type in `range`: each value alone if there
/// are at most `max_cases`. Otherwise there are about that many of one size, which are cut
/// further at powers of two, at the thresholds and at `cuts`.
std::vector<Range> casesOf(DType type, const Range& range, int64_t max_cases,
                           std::span<const Range> thresholds, Cuts cuts = {});

/// Cuts that divide these cases into about `max_cases` in all. None if they are too many for that.
Cuts cutsWithin(std::span<const Range> cases, int64_t max_cases);

/// The positions of the cases in which some cell of the table meets the condition.
std::vector<int64_t> casesWhere(const CaseTable& table,
                                const std::function<bool(const Range&)>& condition);

/// Whether cases of the tensor's own would tell more than the tables that it has.
bool gainsFromCases(const RangeTensor& tensor, bool has_several_readers, int64_t max_cases);

/// Adds the table in which the tensor's own cases stand for themselves.
void addOwnCases(RangeTensor& tensor, int64_t partition_id, std::vector<Range> cases);

}  // namespace assay

// The faults that can be listed from an operator's definition and operands, with no dump.
#pragma once

#include <optional>
#include <set>

#include "cause/fault.h"
#include "cause/operation.h"

namespace assay {

/// Other attributes, operators, orders of operands, sizes and places of windows.
void addAttributeFaults(const Operation& operation, Faults& faults);
/// Other roundings, widths and precisions.
void addArithmeticFaults(const Operation& operation, Faults& faults);
/// Operands that are misread in a way that their role suggests.
void addOperandFaults(const Operation& operation, Faults& faults);

/// The three above: a few hundred faults with short descriptions.
inline void addNearFaults(const Operation& operation, Faults& faults) {
  addArithmeticFaults(operation, faults);
  addOperandFaults(operation, faults);
  addAttributeFaults(operation, faults);
}

/// Results that are moved by a few places, or in part not written.
void addMovedResults(const Operation& operation, Faults& faults);
/// Other index maps for each operand and for the result, and sums that carry over.
void addAddressFaults(const Operation& operation, Faults& faults);
/// Terms that are left out of the sums: lanes, taps, and the edges of stripes.
void addDroppedTerms(const Operation& operation, Faults& faults);
/// Stuck bits of the result or of the operands. If a channel of the result is known to be wrong,
/// only the lanes that reach it are listed.
void addStuckResultBits(const Operation& operation, std::optional<int64_t> channel, Faults& faults);
void addStuckOperandBits(const Operation& operation, std::optional<int64_t> channel,
                         Faults& faults);
/// Stuck bits of the sums and the products, in all lanes.
void addStuckSumBits(const Operation& operation, Faults& faults);

/// `target` has one bit stuck, in one lane of every `group` channels.
Fault stuckBit(const std::string& target, int width, int bit, bool level, int64_t group,
               int64_t lane);
/// The groups of channels in which a lane can be stuck, of those that differ for so many channels.
std::vector<int64_t> laneGroups(int64_t channels);
/// Where the last block of a length starts, for each size of block that leaves others before it.
std::set<int64_t> lastBlockStarts(int64_t length, int64_t min_size);
/// Whether the operation has a window that is small enough to try edits on.
bool canEditWindow(const Operation& operation);
/// What an axis is called: "row", "channel", "index of axis 1".
std::string axisName(size_t axis, size_t rank);
std::vector<std::string> axisNames(const Operation& operation, size_t operand);

}  // namespace assay

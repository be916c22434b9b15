// The faults that are worked out from a dump: by looking for where its values came from, and by
// solving for the values of operands.
#pragma once

#include "cause/evidence.h"
#include "cause/span_model.h"

namespace assay {

/// A stage of a span, and the dump that its faults must explain.
struct Site {
  const Evidence& evidence;
  SpanModel& model;
  size_t position;
  /// Solving stops when the model's work passes this.
  int64_t max_work;

  const Stage& stage() const { return model.stages()[position]; }
  const Operation& operation() const { return stage().operation; }
  bool isLast() const { return position == model.last(); }
};

/// For the last stage: stuck bits, unwritten and stale parts, and other limits.
void fitStoredResult(const Site& site, Faults& faults);
/// For the last stage: results that are written over each other, and leave gaps.
void fitStores(const Site& site, Faults& faults);
/// Operands and attributes that belong to other nodes, or to tensors that were made earlier.
void addOtherTensors(const Site& site, Faults& faults);
/// Constants, gains and offsets, for the whole tensor or for each channel.
void solveParameters(const Site& site, Faults& faults);
/// A few weights that have other values.
void solveWeights(const Site& site, Faults& faults);
/// Factors of a sum that are read at some distance, or by another map of the positions along an
/// axis.
void fitFactorAddresses(const Site& site, Faults& faults);
/// For the last stage: blocks of the result that lie in the places of others.
void fitMovedBlocks(const Site& site, Faults& faults);
/// The function that leads from an operand of 8 bits to the dumped result.
void readFunction(const Site& site, Faults& faults);

}  // namespace assay

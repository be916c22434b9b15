// The operators of 0.22, 0.23 and 0.80: their signatures, their types and their upgrades.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "legacy/node_upgrade.h"

namespace assay {

/// The type of each operand, and then of each result.
using OldRows = std::vector<std::vector<OldType>>;

struct OldOperator {
  std::string_view name;
  /// Empty for an operator that takes any tensors. 2021 has the rows whose types it has.
  OldRows rows;
  /// The attribute table that it needs.
  OldTag tag = OldTag::None;
  /// Given a node that fits all else here. Null if the operator has stayed as it was.
  void (*upgrade)(NodeUpgrade&) = nullptr;
  /// Where 2021 has its zero points.
  OldQuantTag quant_tag = OldQuantTag::None;
  size_t result_count = 1;
  /// It takes any number of operands, all of the row's first type.
  bool takes_list = false;
  /// Rows that 2021 lacks although it has their types.
  OldRows later_rows;
};

/// Null if that version has no such operator.
const OldOperator* findOldOperator(const OldNode& node, const Version& version);
/// The number of the operator of 0.80 that has this name.
std::optional<uint32_t> oldOperatorNamed(std::string_view name);

/// Checks the counts, the kinds of attributes and the types. Returns whether all is well.
bool checkSignature(const OldOperator& def, NodeUpgrade& node);

inline constexpr Rule kOldOperatorRule{"unknown-operator", CheckKind::ErrorIf,
                                       "TOSA {version} has no operator of number {number}"};

/// Every rule that is checked before an operator is upgraded, but for kOldOperatorRule.
std::vector<const Rule*> oldRules();

}  // namespace assay

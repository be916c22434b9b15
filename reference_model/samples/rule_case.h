#pragma once

#include <string>
#include <vector>

#include "ops/op_def.h"
#include "samples/sample_graph.h"

namespace assay::samples {

/// The two sides of a rule.
struct RuleCase {
  /// The id, such as "conv2d.stride".
  std::string rule;
  CheckKind kind;
  /// Fails the rule, and gets the verdict of its kind.
  SampleGraph trip;
  /// As close to that as can be, and VALID.
  SampleGraph inside;
};

/// The id of an operator's rule.
std::string idOf(Op op, std::string_view rule);

/// The operator's sample with the types of one of its rows, in the first edition that has the row.
/// `def` may be an operator's scaled form.
NodeText sampleOfRow(const OpDef& def, const TypeRow& row);

/// The rules that follow from operators' signatures, by changing each sample in the same ways.
std::vector<RuleCase> signatureCases(Edition edition);
/// The operators' own rules.
std::vector<RuleCase> operatorCases(Edition edition);
/// The rules on structure, variables and called blocks.
std::vector<RuleCase> graphCases(Edition edition);
/// Those three lists together. Every graph in them is marked as of the edition.
std::vector<RuleCase> allRuleCases(Edition edition = Edition::Tosa10);

}  // namespace assay::samples

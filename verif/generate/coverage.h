// What a test covers, found by running it: so any suite can be measured, whoever made it.
#pragma once

#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "generate/selection.h"
#include "samples/sample_graph.h"

namespace assay::generate {

struct Point {
  enum class Kind : uint8_t {
    Row,       ///< A VALID graph has a node of the type row.
    Rule,      ///< The rule fails.
    SoleRule,  ///< The rule fails, and no other does.
    Inside,    ///< A VALID case says that it is just inside the rule.
    Corner,
    Applies,  ///< The fault model has a variant for a node.
    Caught,   ///< One of them gives a result that is not legal.
    Variant,  ///< That one does. Only for faults of an operator's arithmetic.
  };
  Kind kind;
  /// An operator; for the kinds about rules, a rule's id.
  std::string subject;
  std::string detail;

  bool operator==(const Point&) const = default;
  bool operator<(const Point& other) const {
    return std::tie(kind, subject, detail) < std::tie(other.kind, other.subject, other.detail);
  }
};
using Points = std::set<Point>;

/// What only its descriptor can tell about a case.
struct Labels {
  std::vector<std::string> tags;
  int data_set = -1;
};

/// The points of one case. Trying faults takes most of the time, so those in `known` are left out.
Points measure(const samples::SampleGraph& example, const Labels& labels, const Points& known);
/// Only rows and rules, which takes no evaluation if the diagnostics are known.
Points rowsAndRulesOf(const Graph& graph, const std::vector<Diagnostic>& diagnostics);

/// Positions of cases that together have all points, ascending. They are chosen greedily, and none
/// can be left out.
std::vector<size_t> fewestWithAllPoints(const std::vector<Points>& cases);

}  // namespace assay::generate

// What a test covers, found by running it: so any suite can be measured, whoever made it.
#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "cause/errata.h"
#include "generate/edges.h"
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
    Edge,
    /// A VALID case says that it is for an edge or a pattern. These are all worth keeping: their
    /// other lengths, their attributes and their structure differ in ways that no point tells.
    Purpose,
    ErratumApplies,
    ErratumCaught,  ///< An output of the case is then not legal.
  };
  Kind kind;
  /// An operator; for the kinds about rules, a rule's id; for those about errata, an erratum's
  /// name.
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

/// What is looked for besides rows, rules, corners and fault models.
struct Goals {
  Goals() = default;
  /// Each erratum of the files is taken for all operators of its kind.
  Goals(const Selection& selection, const std::vector<Path>& errata_files);

  struct NamedErratum {
    /// Such as "chip.json, erratum 2: CONV2D missing-halo".
    std::string name;
    Erratum erratum;
  };

  std::map<Op, std::vector<Edge>> edges;
  std::vector<NamedErratum> errata;
};

Point pointOf(const Edge& edge);

struct Measurement {
  Points points;
  Work work;
};

/// Trying faults takes most of the time, so those in `known` are left out.
Measurement measure(const samples::SampleGraph& example, const Labels& labels, const Goals& goals,
                    const Points& known);
/// Only rows and rules, which takes no evaluation if the diagnostics are known.
Points rowsAndRulesOf(const Graph& graph, const std::vector<Diagnostic>& diagnostics);

/// Of a VALID graph. The blocks of a loop count once.
Work workOf(const Graph& graph);

/// Positions of cases that together have all points, ascending. They are chosen greedily, and none
/// can be left out.
std::vector<size_t> fewestWithAllPoints(const std::vector<Points>& cases);

}  // namespace assay::generate

#include "generate/coverage_report.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/text.h"
#include "io/json.h"
#include "runtime/validation.h"

namespace assay::generate {
namespace {

using Kind = Point::Kind;

struct Tally {
  std::vector<std::string> hit;
  std::vector<std::string> missed;

  void add(bool is_hit, std::string name) { (is_hit ? hit : missed).push_back(std::move(name)); }
};

bool isSelected(const CoverageReport& report, const Point& point) {
  return report.selection.has(opNamed(point.subject).value());
}

Tally rowTally(const CoverageReport& report) {
  Tally tally;
  for (const Row& row : report.selection.rows()) {
    const Point point{Kind::Row, std::string(nameOf(row.def->op)), row.name()};
    tally.add(report.points.contains(point), point.subject + " " + point.detail);
  }
  return tally;
}

Tally ruleTally(const CoverageReport& report, Kind kind) {
  Tally tally;
  const auto add = [&](std::string_view scope, const std::vector<const Rule*>& rules) {
    for (const Rule* rule : rules) {
      const std::string id = ruleId(scope, *rule);
      tally.add(report.points.contains({kind, id}), id);
    }
  };
  const Selection& selection = report.selection;
  if (selection.operators.empty()) add(kGraphScope, graphRules(selection.edition));
  for (const OpDef& def : allOperators(selection.edition)) {
    if (selection.has(def.op)) add(nameOf(def.op), rulesOf(def));
  }
  return tally;
}

Tally faultTally(const CoverageReport& report) {
  Tally tally;
  for (const Point& point : report.points) {
    if (point.kind != Kind::Applies || !isSelected(report, point)) continue;
    tally.add(report.points.contains({Kind::Caught, point.subject, point.detail}),
              point.subject + " " + point.detail);
  }
  return tally;
}

Tally edgeTally(const CoverageReport& report) {
  Tally tally;
  for (const auto& [op, edges] : report.goals.edges) {
    for (const Edge& edge : edges) {
      const Point point = pointOf(edge);
      tally.add(report.points.contains(point), point.subject + " " + point.detail);
    }
  }
  return tally;
}

bool applies(const CoverageReport& report, const Goals::NamedErratum& erratum) {
  return report.points.contains({Kind::ErratumApplies, erratum.name});
}

/// Each erratum that is missed has a line, since each is a bug that the suite would let through.
std::string formatErrataLines(const CoverageReport& report) {
  if (report.goals.errata.empty()) return "";
  std::string missed;
  size_t caught = 0;
  for (const Goals::NamedErratum& erratum : report.goals.errata) {
    if (report.catchers.contains(erratum.name)) {
      ++caught;
    } else {
      missed += fmt::format("  {:<14}{}{}\n", missed.empty() ? "missed" : "", erratum.name,
                            applies(report, erratum) ? "" : " (it applies to no case)");
    }
  }
  return fmt::format("{:<16}{} of {}\n{}", "errata", caught, report.goals.errata.size(), missed);
}

OrderedJson errataJson(const CoverageReport& report) {
  OrderedJson list = OrderedJson::array();
  for (const Goals::NamedErratum& erratum : report.goals.errata) {
    const auto catcher = report.catchers.find(erratum.name);
    list.push_back({{"name", erratum.name}, {"applies", applies(report, erratum)}});
    if (catcher != report.catchers.end()) list.back()["caught_by"] = catcher->second;
  }
  return list;
}

std::vector<std::string> namesOf(const CoverageReport& report, Kind kind) {
  std::vector<std::string> names;
  for (const Point& point : report.points) {
    if (point.kind == kind && isSelected(report, point))
      names.push_back(point.subject + " " + point.detail);
  }
  return names;
}

std::string formatList(std::string_view heading, const std::vector<std::string>& items) {
  constexpr size_t kShown = 5;
  std::string text;
  for (size_t i = 0; i < std::min(items.size(), kShown); ++i)
    text += fmt::format("  {:<14}{}\n", i == 0 ? heading : "", items[i]);
  if (items.size() > kShown) text += fmt::format("{:<16}and {} more\n", "", items.size() - kShown);
  return text;
}

std::string formatTally(std::string_view heading, const Tally& tally, std::string_view rest = "") {
  return fmt::format("{:<16}{} of {}{}\n", heading, tally.hit.size(),
                     tally.hit.size() + tally.missed.size(), rest) +
         formatList("missed", tally.missed);
}

OrderedJson toJson(const Tally& tally) { return {{"hit", tally.hit}, {"missed", tally.missed}}; }

}  // namespace

void CoverageReport::addCase(const std::string& name, const Measurement& measured) {
  ++cases;
  work += measured.work;
  points.insert(measured.points.begin(), measured.points.end());
  for (const Point& point : measured.points) {
    if (point.kind == Kind::ErratumCaught) catchers.emplace(point.subject, name);
  }
}

std::string formatCoverage(const CoverageReport& report) {
  std::string text = fmt::format("{:<16}{}", "cases", report.cases);
  if (report.minimized_from > 0)
    text += fmt::format(", which cover as much as all {}", report.minimized_from);
  text += "\n" + formatList("not measured", report.skipped);
  text += fmt::format("{:<16}{} multiply-accumulates, {} result elements\n", "work",
                      report.work.multiply_accumulates, report.work.result_elements);
  text += formatTally("type rows", rowTally(report));
  text += formatTally("rules", ruleTally(report, Kind::Rule),
                      fmt::format("; {} have a case that breaks no other rule",
                                  ruleTally(report, Kind::SoleRule).hit.size()));
  if (!report.is_complete) return text;
  text += fmt::format("{:<16}{} pairs of an operator and a corner\n", "corners",
                      namesOf(report, Kind::Corner).size());
  text += formatTally("edges", edgeTally(report));
  text += formatTally("fault models", faultTally(report),
                      fmt::format(" pairs with an operator, in {} variants",
                                  namesOf(report, Kind::Variant).size()));
  return text + formatErrataLines(report);
}

std::string formatCoverageJson(const CoverageReport& report) {
  return formatJson({{"tosa_version", nameOf(report.selection.edition)},
                     {"cases", report.cases},
                     {"not_measured", report.skipped},
                     {"multiply_accumulates", report.work.multiply_accumulates},
                     {"result_elements", report.work.result_elements},
                     {"type_rows", toJson(rowTally(report))},
                     {"rules", toJson(ruleTally(report, Kind::Rule))},
                     {"rules_alone", toJson(ruleTally(report, Kind::SoleRule))},
                     {"rules_inside", toJson(ruleTally(report, Kind::Inside))},
                     {"corners", namesOf(report, Kind::Corner)},
                     {"edges", toJson(edgeTally(report))},
                     {"fault_models", toJson(faultTally(report))},
                     {"fault_variants", namesOf(report, Kind::Variant)},
                     {"errata", errataJson(report)}});
}

}  // namespace assay::generate

#include "suite/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>

#include "core/text.h"
#include "report/html.h"
#include "report/junit.h"
#include "report/wording.h"

namespace assay {
namespace {

constexpr std::string_view kPage =
#include "embedded/suite.html.inc"
    ;

/// The page gives the details of so many cases of a group, and the rest as a line each.
constexpr size_t kDetailedCases = 20;

/// Cases that did not pass, with one outcome, operator and cause.
using Group = std::vector<const CaseResult*>;

std::string operatorOf(const CaseResult& result) {
  return result.op.empty() ? "unknown" : result.op;
}

/// Failures come first, and the largest of those. The operator is no reason for a case to be
/// left out.
std::vector<Group> groupsOf(const SuiteResults& results) {
  std::map<std::tuple<CaseOutcome, std::string, std::string>, Group> by_key;
  for (const CaseResult& result : results.cases) {
    const std::string op = isPrintedAtOnce(result) ? result.op : "";
    if (result.outcome != CaseOutcome::Passed)
      by_key[{result.outcome, op, result.cause}].push_back(&result);
  }
  std::vector<Group> groups;
  groups.reserve(by_key.size());
  for (const auto& [key, group] : by_key) groups.push_back(group);
  std::stable_sort(groups.begin(), groups.end(), [](const Group& a, const Group& b) {
    return std::pair(a.front()->outcome, b.size()) < std::pair(b.front()->outcome, a.size());
  });
  return groups;
}

std::string operatorOf(const Group& group) {
  const auto is_alike = [&](const CaseResult* result) { return result->op == group.front()->op; };
  return std::ranges::all_of(group, is_alike) ? operatorOf(*group.front()) : "several";
}

std::string_view verdictOf(const SuiteResults& results) {
  const Verdict verdict = results.verdict();
  if (verdict == Verdict::Inconclusive) return nameOf(verdict);
  return verdict == Verdict::Match ? "pass" : "fail";
}

std::string countsLine(const SuiteResults& results) {
  std::string line = fmt::format("{} passed, {} failed", results.count(CaseOutcome::Passed),
                                 results.count(CaseOutcome::Failed));
  if (const int64_t errors = results.count(CaseOutcome::Errored))
    line += fmt::format(", {} error{}", errors, errors == 1 ? "" : "s");
  for (const CaseOutcome outcome : {CaseOutcome::Inconclusive, CaseOutcome::Skipped}) {
    if (const int64_t count = results.count(outcome))
      line += fmt::format(", {} {}", count, nameOf(outcome));
  }
  return line;
}

std::string jsonSummary(const SuiteResults& results) {
  OrderedJson root{{"verdict", verdictOf(results)},
                   {"suite", results.root},
                   {"device", results.device},
                   {"version", productVersion()}};
  for (const CaseOutcome outcome : kCaseOutcomes)
    root["counts"][std::string(nameOf(outcome))] = results.count(outcome);
  root["groups"] = root["cases"] = OrderedJson::array();
  for (const Group& group : groupsOf(results)) {
    OrderedJson entry{{"outcome", nameOf(group.front()->outcome)},
                      {"operator", operatorOf(group)},
                      {"cause", group.front()->cause}};
    for (const CaseResult* result : group) entry["cases"].push_back(result->name);
    root["groups"].push_back(std::move(entry));
  }
  for (const CaseResult& result : results.cases) root["cases"].push_back(toJson(result));
  return formatJson(root);
}

std::string junitSummary(const SuiteResults& results) {
  using Mark = JunitCase::Outcome;
  // JUnit has no word for inconclusive, and dashboards show a skip as harmless.
  const std::array marks{Mark::Passed, Mark::Failed, Mark::Errored, Mark::Errored,
                         results.is_strict ? Mark::Failed : Mark::Skipped};
  std::vector<JunitCase> cases;
  for (const CaseResult& result : results.cases) {
    const std::string prefix = result.outcome == CaseOutcome::Inconclusive ? "inconclusive: " : "";
    cases.push_back({result.name, operatorOf(result), marks[static_cast<size_t>(result.outcome)],
                     prefix + causeLine({result.cause, result.message}), result.details,
                     result.seconds});
  }
  if (results.count(CaseOutcome::Skipped) == std::ssize(results.cases))
    cases.push_back({"verdict", "suite", Mark::Errored, "inconclusive: no case passed"});
  return junitXml(results.root, cases);
}

std::string groupHtml(const Group& group) {
  std::string rows;
  for (size_t k = 0; k < group.size(); ++k) {
    const std::string line =
        fmt::format(R"(<span class="name">{}</span> {})", escapedMarkup(group[k]->name),
                    escapedMarkup(group[k]->message));
    rows += k >= kDetailedCases || group[k]->details.empty()
                ? fmt::format("<p>{}</p>\n", line)
                : fmt::format("<details><summary>{}</summary><pre>{}</pre></details>\n", line,
                              escapedMarkup(group[k]->details));
  }
  return fmt::format(
      R"(<details class="card {0}"><summary><span class="badge">{0}</span> <b>{1}</b> {2} )"
      "<span class=\"muted\">{3}</span></summary>\n{4}</details>\n",
      nameOf(group.front()->outcome), escapedMarkup(operatorOf(group)),
      escapedMarkup(group.front()->cause), counted(std::ssize(group), "case"), rows);
}

std::string htmlSummary(const SuiteResults& results) {
  std::string groups;
  for (const Group& group : groupsOf(results)) groups += groupHtml(group);
  std::map<std::string, std::array<int64_t, kCaseOutcomes.size()>> by_operator;
  for (const CaseResult& result : results.cases)
    ++by_operator[operatorOf(result)][static_cast<size_t>(result.outcome)];
  std::string rows;
  for (const auto& [op, counts] : by_operator) {
    rows += "<tr><td>" + escapedMarkup(op) + "</td>";
    for (const int64_t count : counts)
      rows += count == 0 ? "<td></td>" : fmt::format("<td>{}</td>", count);
    rows += "</tr>\n";
  }
  return fmt::format(fmt::runtime(kPage), fmt::arg("verdict", verdictOf(results)),
                     fmt::arg("style", pageStyle()), fmt::arg("counts", countsLine(results)),
                     fmt::arg("suite", escapedMarkup(results.root)),
                     fmt::arg("device", escapedMarkup(results.device)), fmt::arg("groups", groups),
                     fmt::arg("rows", rows));
}

}  // namespace

bool isPrintedAtOnce(const CaseResult& result) {
  return result.outcome != CaseOutcome::Passed && result.outcome != CaseOutcome::Skipped &&
         result.cause != kUnprovenDevice && result.cause != kNoGenerator;
}

std::string caseLine(const CaseResult& result) {
  return fmt::format("{:<6} {}: {}: {}\n", toUpper(nameOf(result.outcome)), printable(result.name),
                     result.cause, result.message);
}

std::string terminalSummary(const SuiteResults& results) {
  const auto row = [](const auto&... cells) {
    return fmt::format(fmt::runtime("{:<12} {:<22} {:<19} {:>6}  {}\n"), cells...);
  };
  std::string text;
  std::string notes;
  for (const Group& group : groupsOf(results)) {
    const CaseResult& first = *group.front();
    if (text.empty()) text = "\n" + row("Outcome", "Operator", "Cause", "Cases", "The first");
    text += row(nameOf(first.outcome), operatorOf(group), first.cause, group.size(),
                printable(first.name));
    if (!isPrintedAtOnce(first)) {
      notes += fmt::format("{} is {}: {}\n", printable(first.name), nameOf(first.outcome),
                           first.message);
    }
  }
  return text + (text.empty() ? "" : "\n") + notes + countsLine(results) + "\n";
}

void addSummaries(OutputFiles& files, const ReportFiles& paths, const SuiteResults& results) {
  if (!paths.json.empty()) files.add(paths.json, {bytesOf(jsonSummary(results))});
  if (!paths.junit.empty()) files.add(paths.junit, {bytesOf(junitSummary(results))});
  if (!paths.html.empty()) files.add(paths.html, {bytesOf(htmlSummary(results))});
}

}  // namespace assay

#include "suite/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>

#include "compare/backend.h"
#include "core/text.h"
#include "report/html.h"
#include "report/junit.h"
#include "report/wording.h"
#include "suite/groups.h"

namespace assay {
namespace {

constexpr std::string_view kPage =
#include "embedded/suite.html.inc"
    ;

/// The page gives the details of so many cases of a group, and the rest as a line each.
constexpr size_t kDetailedCases = 20;

/// The terminal gives so many operators and descriptions of a group, and so many cases of a change.
constexpr size_t kListedTexts = 3;
constexpr size_t kListedChanges = 10;

/// Whether all cases of that kind have the same to say, so that one speaks for its group.
bool isRoutine(const CaseResult& result) {
  return result.outcome == CaseOutcome::Skipped || result.cause == kUnprovenDevice ||
         result.cause == kNoGenerator;
}

/// Such as "ADD, MUL, SUB and 4 more".
std::string operatorsLine(const CaseGroup& group, size_t most) {
  std::vector<std::string> names;
  for (const CountedText& op : group.operators) {
    if (names.size() < most) names.push_back(op.text);
  }
  const size_t others = group.operators.size() - names.size();
  return join(names) + (others > 0 ? fmt::format(" and {} more", others) : "");
}

std::string earlierClause(const CaseResult& result) {
  if (result.earlier_cause.empty()) return {};
  return "; in the baseline: " + printable(result.earlier_cause);
}

std::string descriptionLine(const CountedText& description) {
  return fmt::format("{} ({})", description.text, counted(description.cases, "case"));
}

std::vector<std::string> staleWaiverLines(const SuiteResults& results) {
  std::vector<std::string> lines;
  for (size_t k = 0; k < results.waivers.size(); ++k) {
    const WaiverUse& use = results.waivers[k];
    if (use.cases > 0) continue;
    lines.push_back(fmt::format("Waiver {}{} accepts no failure{}.", k + 1,
                                use.reason.empty() ? "" : " (" + printable(use.reason) + ")",
                                results.is_partial ? " in this part of the suite" : ""));
  }
  return lines;
}

std::string changesLine(const SuiteResults& results) {
  std::vector<std::string> parts;
  parts.reserve(kChanges.size());
  for (const Change change : kChanges)
    parts.push_back(fmt::format("{} {}", results.namesWith(change).size(), nameOf(change)));
  return "Against the baseline: " + join(parts);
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
  for (const CaseOutcome outcome :
       {CaseOutcome::Inconclusive, CaseOutcome::Skipped, CaseOutcome::Waived}) {
    if (const int64_t count = results.count(outcome))
      line += fmt::format(", {} {}", count, nameOf(outcome));
  }
  return line;
}

OrderedJson toJson(const CaseGroup& group, bool has_baseline) {
  OrderedJson entry{{"outcome", nameOf(group.outcome)},
                    {"operator", group.operators.size() == 1 ? group.operators[0].text : "several"},
                    {"cause", group.cause}};
  for (const CountedText& op : group.operators) entry["operators"].push_back(op.text);
  for (const CountedText& description : group.descriptions)
    entry["descriptions"].push_back({{"text", description.text}, {"cases", description.cases}});
  if (has_baseline) entry["new"] = group.countNew();
  for (const CaseGroup::Member& member : group.members)
    entry["cases"].push_back(member.result->name);
  return entry;
}

std::string jsonSummary(const SuiteResults& results) {
  OrderedJson root{{"verdict", verdictOf(results)},
                   {"suite", results.root},
                   {"device", results.device},
                   {"version", productVersion()}};
  for (const CaseOutcome outcome : kCaseOutcomes)
    root["counts"][std::string(nameOf(outcome))] = results.count(outcome);
  for (const Change change : kChanges) {
    if (results.has_baseline)
      root["changes"][std::string(nameOf(change))] = results.namesWith(change);
  }
  for (const WaiverUse& use : results.waivers)
    root["waivers"].push_back({{"reason", use.reason}, {"cases", use.cases}});
  root["groups"] = OrderedJson::array();
  for (const CaseGroup& group : groupByCause(results.cases))
    root["groups"].push_back(toJson(group, results.has_baseline));
  for (const CaseResult& result : results.cases) root["cases"].push_back(toJson(result));
  return formatJson(root);
}

/// Each case stays a test case of its own, since dashboards keep their history by those.
std::string junitSummary(const SuiteResults& results) {
  using Mark = JunitCase::Outcome;
  // JUnit has no word for inconclusive, and dashboards show a skip as harmless.
  const std::array marks{Mark::Passed,
                         Mark::Failed,
                         Mark::Errored,
                         Mark::Errored,
                         results.is_strict ? Mark::Failed : Mark::Skipped,
                         Mark::Skipped};
  std::map<const CaseResult*, std::string> types;
  for (const CaseGroup& group : groupByCause(results.cases)) {
    for (const CaseGroup::Member& member : group.members)
      types.try_emplace(member.result, group.cause);
  }
  std::vector<JunitCase> cases;
  for (const CaseResult& result : results.cases) {
    std::string message = causeLine({result.cause, result.message}) + earlierClause(result);
    if (result.outcome == CaseOutcome::Inconclusive || result.outcome == CaseOutcome::Waived)
      message = fmt::format("{}: {}", nameOf(result.outcome), message);
    if (result.change) message = fmt::format("{}: {}", nameOf(*result.change), message);
    cases.push_back({result.name, operatorLabel(result.op),
                     marks[static_cast<size_t>(result.outcome)], message, result.details,
                     result.seconds, types[&result]});
  }
  if (results.verdict() == Verdict::Inconclusive && results.count(CaseOutcome::Inconclusive) == 0)
    cases.push_back({"verdict", "suite", Mark::Errored, "inconclusive: no case passed"});
  return junitXml(results.root, cases, terminalSummary(results));
}

std::string nameHtml(std::string_view name) {
  return fmt::format(R"(<span class="name">{}</span>)", escapedMarkup(name));
}

std::string memberHtml(const CaseGroup::Member& member, bool is_detailed) {
  const CaseResult& result = *member.result;
  std::string line =
      nameHtml(result.name) + " " + escapedMarkup(member.message() + earlierClause(result));
  if (result.change) line = fmt::format("<b>{}</b> {}", nameOf(*result.change), line);
  if (const CaseFailure* failure = member.failure) {
    if (failure->waiver && !failure->waiver->empty())
      line += "; waived: " + escapedMarkup(*failure->waiver);
    if (!failure->reproducer.empty()) line += "; reproducer: " + nameHtml(failure->reproducer);
  }
  if (!is_detailed || result.details.empty()) return fmt::format("<p>{}</p>\n", line);
  return fmt::format("<details><summary>{}</summary><pre>{}</pre></details>\n", line,
                     escapedMarkup(result.details));
}

std::string groupHtml(CaseGroup group) {
  std::string rows;
  for (const CountedText& description : group.descriptions)
    rows += fmt::format("<p><b>{}</b></p>\n", escapedMarkup(descriptionLine(description)));
  // What is new is what people look for, so it gets the details.
  std::stable_partition(group.members.begin(), group.members.end(),
                        [](const auto& member) { return member.result->change != Change::Known; });
  for (size_t k = 0; k < group.members.size(); ++k)
    rows += memberHtml(group.members[k], k < kDetailedCases);
  std::string count = counted(std::ssize(group.members), "case");
  if (const int64_t fresh = group.countNew()) count += fmt::format(", {} new", fresh);
  return fmt::format(
      R"(<details class="card {0}"><summary><span class="badge">{0}</span> <b>{1}</b> {2} )"
      "<span class=\"muted\">{3}</span></summary>\n{4}</details>\n",
      nameOf(group.outcome), escapedMarkup(group.cause), count,
      escapedMarkup(operatorsLine(group, group.operators.size())), rows);
}

std::string notesHtml(const SuiteResults& results) {
  std::string notes;
  if (results.has_baseline) notes += "<h2>" + changesLine(results) + "</h2>\n";
  for (const Change change : kChanges) {
    std::string rows;
    for (const std::string& name : results.namesWith(change))
      rows += "<p>" + nameHtml(name) + "</p>\n";
    if (!rows.empty())
      notes += fmt::format("<details><summary>{}</summary>\n{}</details>\n", nameOf(change), rows);
  }
  for (const std::string& line : staleWaiverLines(results))
    notes += "<p>" + escapedMarkup(line) + "</p>\n";
  return notes.empty() ? "" : "<section class=\"card\">\n" + notes + "</section>\n";
}

std::string htmlSummary(const SuiteResults& results) {
  std::string groups;
  for (const CaseGroup& group : groupByCause(results.cases)) groups += groupHtml(group);
  std::map<std::string, std::array<int64_t, kCaseOutcomes.size()>> by_operator;
  for (const CaseResult& result : results.cases)
    ++by_operator[operatorLabel(result.op)][static_cast<size_t>(result.outcome)];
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
                     fmt::arg("notes", notesHtml(results)), fmt::arg("rows", rows));
}

std::string groupsTable(const std::vector<CaseGroup>& groups, bool has_baseline) {
  if (groups.empty()) return {};
  size_t cause_width = std::string_view("Cause").size();
  size_t operators_width = std::string_view("Operators").size();
  for (const CaseGroup& group : groups) {
    cause_width = std::max(cause_width, group.cause.size());
    operators_width = std::max(operators_width, operatorsLine(group, kListedTexts).size());
  }
  const auto row = [&](std::string_view outcome, std::string_view cause, const auto& cases,
                       const auto& fresh, std::string_view operators, std::string_view first) {
    return fmt::format("{:<12}  {:<{}}  {:>5}{}  {:<{}}  {}\n", outcome, cause, cause_width, cases,
                       has_baseline ? fmt::format("  {:>5}", fresh) : "", operators,
                       operators_width, first);
  };
  std::string text = "\n" + row("Outcome", "Cause", "Cases", "New", "Operators", "The first");
  for (const CaseGroup& group : groups) {
    text += row(nameOf(group.outcome), group.cause, group.members.size(), group.countNew(),
                operatorsLine(group, kListedTexts), printable(group.members.front().result->name));
    const size_t listed = std::min(group.descriptions.size(), kListedTexts);
    for (size_t k = 0; k < listed; ++k)
      text += fmt::format("{:<16}{}\n", "", printable(descriptionLine(group.descriptions[k])));
    if (const int64_t others = std::ssize(group.descriptions) - static_cast<int64_t>(listed))
      text += fmt::format("{:<16}and {}\n", "", counted(others, "other description"));
  }
  return text + "\n";
}

/// Known failures are left to the table.
std::string changesList(const SuiteResults& results) {
  std::string text;
  for (const Change change : kChanges) {
    if (change == Change::Known) continue;
    const std::vector<std::string> names = results.namesWith(change);
    const size_t listed = std::min(names.size(), kListedChanges);
    for (size_t k = 0; k < listed; ++k)
      text += fmt::format("{:<9} {}\n", nameOf(change), printable(names[k]));
    if (listed < names.size())
      text += fmt::format("{:<9} and {} more\n", nameOf(change), names.size() - listed);
  }
  return text + changesLine(results) + "\n";
}

}  // namespace

bool isPrintedAtOnce(const CaseResult& result) {
  return result.outcome != CaseOutcome::Passed && result.outcome != CaseOutcome::Waived &&
         result.change != Change::Known && !isRoutine(result);
}

std::string caseLine(const CaseResult& result) {
  return fmt::format("{:<6} {}: {}: {}{}\n", toUpper(nameOf(result.outcome)),
                     printable(result.name), result.cause, result.message, earlierClause(result));
}

std::string terminalSummary(const SuiteResults& results) {
  const std::vector<CaseGroup> groups = groupByCause(results.cases);
  std::string text = groupsTable(groups, results.has_baseline);
  for (const CaseGroup& group : groups) {
    const CaseResult& first = *group.members.front().result;
    if (!isRoutine(first)) continue;
    text +=
        fmt::format("{} is {}: {}\n", printable(first.name), nameOf(first.outcome), first.message);
  }
  for (const std::string& line : staleWaiverLines(results)) text += line + "\n";
  if (results.has_baseline) text += changesList(results);
  if (results.device == ModelBackend().name())
    text += "The model itself was tested. To test a device, give --backend or --dumps.\n";
  return text + countsLine(results) + "\n";
}

void addSummaries(OutputFiles& files, const ReportFiles& paths, const SuiteResults& results) {
  if (!paths.json.empty()) files.add(paths.json, {bytesOf(jsonSummary(results))});
  if (!paths.junit.empty()) files.add(paths.junit, {bytesOf(junitSummary(results))});
  if (!paths.html.empty()) files.add(paths.html, {bytesOf(htmlSummary(results))});
}

}  // namespace assay

#include "report/junit.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "findings/verdict.h"
#include "io/json.h"
#include "report/json_report.h"
#include "report/terminal.h"
#include "report/wording.h"

namespace assay {
namespace {

using Outcome = JunitCase::Outcome;

std::string caseXml(const JunitCase& test) {
  const std::string start =
      fmt::format(R"(    <testcase name="{}" classname="{}" time="{:.3f}")",
                  escapedMarkup(test.name), escapedMarkup(test.class_name), test.seconds);
  if (test.outcome == Outcome::Passed) return start + "/>\n";
  constexpr std::array kElements{"", "failure", "error", "skipped"};
  const bool has_type = !test.type.empty() && test.outcome != Outcome::Skipped;
  const std::string type = has_type ? fmt::format(R"( type="{}")", escapedMarkup(test.type)) : "";
  return fmt::format("{0}>\n      <{1} message=\"{2}\"{4}>{3}</{1}>\n    </testcase>\n", start,
                     kElements[static_cast<size_t>(test.outcome)], escapedMarkup(test.message),
                     escapedMarkup(test.details), type);
}

JunitCase caseOf(const Findings& findings, const TensorFinding& tensor) {
  JunitCase test{tensor.name, tensor.op};
  if (tensor.origin >= 0) {
    const OriginFinding& origin = findings.origins[tensor.origin];
    test.outcome = origin.waiver ? Outcome::Skipped : Outcome::Failed;
    test.message = (origin.waiver ? "waived: " : "") + causeLine(origin.cause);
    test.details = originDetails(findings, origin);
  }
  return test;
}

}  // namespace

std::string escapedMarkup(std::string_view raw) {
  const std::string text = asInJson(raw);
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    // XML cannot hold control characters, U+FFFE or U+FFFF, even as references.
    const std::string_view rest = std::string_view(text).substr(i);
    if (rest.starts_with("\xEF\xBF\xBE") || rest.starts_with("\xEF\xBF\xBF")) {
      result += '?';
      i += 2;
    } else if (static_cast<unsigned char>(c) < 0x20 && c != '\n' && c != '\t') {
      result += fmt::format("\\x{:02x}", c);
    } else if (c == '&' || c == '<' || c == '>' || c == '"') {
      result += c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : "&quot;";
    } else {
      result += c;
    }
  }
  return result;
}

std::string junitXml(const std::string& suite, const std::vector<JunitCase>& cases,
                     std::string_view output) {
  const auto count = [&](Outcome outcome) {
    return std::ranges::count(cases, outcome, &JunitCase::outcome);
  };
  std::string xml = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
      "  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\">\n",
      escapedMarkup(suite), cases.size(), count(Outcome::Failed), count(Outcome::Errored),
      count(Outcome::Skipped));
  for (const JunitCase& test : cases) xml += caseXml(test);
  if (!output.empty()) xml += "    <system-out>" + escapedMarkup(output) + "</system-out>\n";
  return xml + "  </testsuite>\n</testsuites>\n";
}

std::string junitReport(const Findings& findings) {
  std::vector<JunitCase> cases;
  if (findings.verdict == Verdict::InvalidTest) {
    cases.push_back({"test", "graph", Outcome::Errored,
                     fmt::format("the test is {}", nameOf(findings.status)),
                     describe(findings.diagnostics)});
  }
  for (const TensorFinding& tensor : findings.tensors) {
    if (tensor.state == TensorState::Unobserved || tensor.state == TensorState::Undecidable)
      continue;
    cases.push_back(caseOf(findings, tensor));
  }
  // Dashboards show a skipped case as green, so what prevents a match is an error.
  for (const Unjudged& unjudged : findings.unjudged) {
    cases.push_back({unjudged.kind == Unjudged::Kind::Run ? "run" : unjudged.tensor, "unjudged",
                     preventsMatch(unjudged, findings) ? Outcome::Errored : Outcome::Skipped,
                     problemLine(unjudged, findings), remedyLine(unjudged, findings)});
  }
  return junitXml(findings.test, cases);
}

}  // namespace assay

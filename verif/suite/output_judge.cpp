#include "suite/output_judge.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "cause/errata_evaluator.h"
#include "core/text.h"
#include "dump/dump_files.h"
#include "findings/analysis.h"
#include "findings/dump_analysis.h"
#include "findings/verdict.h"
#include "report/terminal.h"
#include "report/wording.h"
#include "suite/case_rules.h"
#include "testcase/test_case.h"

namespace assay {
namespace {

/// Some tensors as the only ones that a device gave.
struct GivenTensors : DeviceRun {
  bool has(const TensorKey& key) const override { return values.contains(key); }
  DeviceTensor load(const TensorKey& key) const override { return {values.at(key)}; }

  std::map<TensorKey, Tensor> values;
};

CaseResult blame(const Findings& findings, const OriginFinding& origin) {
  const TensorFinding& tensor = findings.tensors[origin.tensor];
  CaseResult result{CaseOutcome::Failed, origin.cause.name,
                    fmt::format("{} is wrong in {}", quote(tensor.name), errorLine(origin)),
                    terminalReport(findings)};
  if (!origin.cause.description.empty()) result.message += "; " + origin.cause.description;
  for (const Suspect& suspect : origin.suspects) {
    if (origin.suspects.size() == 1 || suspect.node == origin.cause.node) result.op = suspect.op;
  }
  return result;
}

CaseResult resultOf(Findings& findings) {
  findings.verdict = verdictOf(findings);
  if (findings.verdict == Verdict::Match) return {};
  // The caller finds out how the case and the model differ.
  if (findings.verdict == Verdict::InvalidTest) return {CaseOutcome::Failed, kDisputedCase};
  if (findings.verdict == Verdict::Mismatch) {
    const auto counts = [](const OriginFinding& origin) { return !origin.waiver; };
    return blame(findings, *std::ranges::find_if(findings.origins, counts));
  }
  const auto open = std::ranges::find_if(
      findings.unjudged, [&](const Unjudged& each) { return preventsMatch(each, findings); });
  return {
      CaseOutcome::Inconclusive, "undecidable",
      open == findings.unjudged.end() ? "the graph has no result" : problemLine(*open, findings),
      terminalReport(findings)};
}

/// Settles a tensor that has passed a conclusive rule of the case's.
void accept(const std::string& name, const RuleResult& rule, Findings& findings) {
  for (OriginFinding& origin : findings.origins) {
    if (rule.is_own_limit && findings.tensors[origin.tensor].name == name)
      origin.waiver = "within the case's own limit";
  }
  std::erase_if(findings.unjudged, [&](const Unjudged& each) { return each.tensor == name; });
}

const CaseResult& worseOf(const CaseResult& a, const CaseResult& b) {
  return a.outcome == CaseOutcome::Failed || b.outcome == CaseOutcome::Passed ? a : b;
}

bool hasWords(std::string_view text) {
  // The letters that are left out occur in hexadecimal numbers, X and Z, "inf" and "nan".
  return toLower(text).find_first_of("ghjklmopqrstuvwy") != std::string::npos;
}

/// A tensor's text may have headings and comments, but its last other line holds only numbers.
bool endsInNumbers(std::string_view text) {
  while (!text.empty()) {
    const size_t newline = text.rfind('\n');
    const size_t start = newline == std::string_view::npos ? 0 : newline + 1;
    std::string_view line = text.substr(start);
    text = text.substr(0, start == 0 ? 0 : newline);
    for (const char* comment : {"#", "//", "/*"}) line = line.substr(0, line.find(comment));
    if (line.find_first_not_of(" \t\r[]") == std::string_view::npos) continue;
    const bool is_hexadecimal =
        line.find_first_not_of("abcdefxzABCDEFXZ_ \t\r") == std::string_view::npos;
    return is_hexadecimal ||
           (!hasWords(line) && line.find_first_of("0123456789") != std::string_view::npos);
  }
  return false;
}

/// Whether a file whose extension leaves that open holds words, and so no tensor.
bool isLog(const Path& path) {
  const std::optional<FileFormat> format = formatByExtension(path);
  if (format && format != FileFormat::Decimal) return false;
  const SharedBytes file = mapFile(path);
  const std::string_view start = file.text().substr(0, 4096);
  return start.empty() || (start.find('\0') == std::string_view::npos && hasWords(start) &&
                           !endsInNumbers(file.text()));
}

class OutputJudge {
 public:
  explicit OutputJudge(const JudgedCase& judged)
      : judged_(judged), outputs_(judged.test, judged.expected), has_errata_(hasErrata()) {}

  CaseResult judgeFiles(const TestSettings& run, bool is_our_model) {
    if (outputs_.model().status() != GraphStatus::Valid)
      return {CaseOutcome::Failed, kDisputedCase};
    OutputValues values;
    for (const CaseOutput& output : outputs_.list()) {
      const Path path = (output.is_variable ? run.descriptor.folder : run.output_dir) / output.file;
      try {
        // Releases before 1.0 each have their own widths for the elements of a file.
        values.push_back(output.declared.origin ? loadTensor(path, output.declared)
                                                : readBackendOutput(path, output.declared));
      } catch (const CannotRun& error) {
        return {CaseOutcome::Failed, std::string(nameOf(BackendFailure::Kind::BadOutput)),
                fmt::format("{}: {}", quote(output.declared.name), error.what())};
      }
    }
    const CaseResult result = judge(analyse(values, judged_.request.find_causes), values);
    return checkAgainstExpected(result, values, is_our_model);
  }

  CaseResult judgeDump(const Path& dump) {
    if (outputs_.model().status() != GraphStatus::Valid)
      return {CaseOutcome::Failed, kDisputedCase};
    OutputValues values(outputs_.list().size());
    DiffRequest request{requestFor(judged_.request.find_causes)};
    request.dumps = {dump};
    request.dump_options = judged_.request.dump_options;
    request.trust_flags = judged_.request.trust_flags;
    request.on_dump = [&](const DeviceRun& run) { values = valuesIn(run, dump); };
    Findings findings;
    try {
      findings = analyseDumps(request);
    } catch (const CannotRun& error) {
      // If the case is at fault, the caller meets the error again when it runs our model.
      return {CaseOutcome::Failed, kNoOutput, error.what()};
    }
    CaseResult result = judge(std::move(findings), values);

    // To `diff` a variable is a tensor like any other, but a descriptor lists it as a result.
    bool has_variables = false;
    for (size_t k = 0; k < values.size(); ++k) {
      const CaseOutput& output = outputs_.list()[k];
      has_variables = has_variables || (output.is_variable && values[k]);
      if (!output.is_variable || values[k] || request.only_dumped) continue;
      result = worseOf(result, {CaseOutcome::Failed, kNoOutput,
                                "the dump lacks the variable " + quote(output.declared.name)});
    }
    if (has_variables) result = worseOf(result, judge(analyse(values, false), values));
    return checkAgainstExpected(result, values, false);
  }

 private:
  const LinkedBlock& block() { return outputs_.model().traverser().linked(); }

  bool hasErrata() {
    if (judged_.request.errata.empty() || outputs_.model().status() != GraphStatus::Valid)
      return false;
    const ErrataEvaluator errata(readErrata(judged_.request.errata));
    return std::ranges::any_of(
        outputs_.model().traverser().allTraversers(), [&](const SubgraphTraverser* traverser) {
          const LinkedBlock& linked = traverser->linked();
          return std::ranges::any_of(linked.order,
                                     [&](NodeId id) { return errata.alters(linked, id); });
        });
  }

  AnalysisRequest requestFor(bool find_causes) const {
    const TestSettings& settings = judged_.test.settings;
    return {.test = judged_.test.folder,
            .descriptor = settings.descriptor,
            .model = settings.options,
            .variables_from_files = settings.variables_from_files,
            .limits = judged_.request.limits,
            .errata = judged_.request.errata,
            .shares_errata = true,
            .find_causes = find_causes,
            .only_dumped = judged_.request.only_dumped};
  }

  /// Those that the dump holds whole.
  OutputValues valuesIn(const DeviceRun& run, const Path& dump) {
    OutputValues values;
    for (const CaseOutput& output : outputs_.list()) {
      const TensorId id = block().find(output.declared.name);
      DeviceTensor dumped;
      if (id != kNone && run.has(keyOf(id))) {
        dumped = run.load(keyOf(id));
      } else if (output.tensor == kNone && isFile(dump / output.file)) {
        dumped = {loadTensor(dump / output.file, output.declared)};
      }
      values.push_back(dumped.states.empty() ? dumped.values : Tensor());
    }
    return values;
  }

  TensorKey keyOf(TensorId id) { return keys_.of({&block(), {}}, id); }

  /// Gives `diff` these values as all that a device showed. Some may be missing.
  Findings analyse(const OutputValues& values, bool find_causes) {
    GivenTensors run;
    for (size_t k = 0; k < values.size(); ++k) {
      const TensorId id = outputs_.list()[k].tensor;
      if (values[k] && id != kNone) run.values.emplace(keyOf(id), values[k]);
    }
    AnalysisOptions options = optionsFor(requestFor(find_causes), judged_.test.descriptor());
    options.only_dumped = true;
    Analysis analysis(outputs_.model(), options);
    analysis.add(outputs_.inputs(), run, {});
    Findings findings = analysis.finish();
    findings.only_dumped = std::ranges::any_of(values, [](const Tensor& value) { return !value; });
    return findings;
  }

  /// Applies the case's own rules on top of what `diff` found for these values.
  CaseResult judge(Findings findings, const OutputValues& values) {
    if (findings.status != GraphStatus::Valid) return resultOf(findings);
    CaseResult broken_rule;
    for (size_t k = 0; k < values.size(); ++k) {
      const std::optional<RuleResult> rule = values[k] ? ruleOn(values, k) : std::nullopt;
      if (!rule) continue;
      const CaseOutput& output = outputs_.list()[k];
      if (rule->compliance.compliant && rule->is_conclusive) {
        accept(output.declared.name, *rule, findings);
        if (output.tensor != kNone) accept(block().tensor(output.tensor).name, *rule, findings);
      } else if (!rule->compliance.compliant && !rule->may_fail_by_flushing) {
        broken_rule =
            worseOf(broken_rule, {CaseOutcome::Failed, CauseFinding().name,
                                  quote(output.declared.name) + ": " + rule->compliance.reason});
      }
    }
    return worseOf(resultOf(findings), broken_rule);
  }

  std::optional<RuleResult> ruleOn(const OutputValues& values, size_t k) {
    const CaseOutput& output = outputs_.list()[k];
    // `diff` sees only one of the files of a tensor that is listed twice, and no nested variable.
    const auto first = std::ranges::find(outputs_.list(), output.tensor, &CaseOutput::tensor);
    const Tensor& due = output.tensor == kNone ? outputs_.evaluated(Mode::Normal)[k]
                                               : values[first - outputs_.list().begin()];
    if (const Compliance same = due ? compareValues(values[k], due) : Compliance(); !same.compliant)
      return RuleResult{same};
    if (!judged_.request.limits.empty() || has_errata_) return std::nullopt;
    return applyCaseRule(judged_.test, judged_.expected, outputs_, values, k);
  }

  /// A device is not blamed for a wrong case, and does not pass one.
  CaseResult checkAgainstExpected(CaseResult result, const OutputValues& values,
                                  bool is_our_model) {
    if (has_errata_) return result;
    const OutputValues& expected = outputs_.expected();
    std::string difference;
    bool is_all_expected = true;
    for (size_t k = 0; k < values.size(); ++k) {
      is_all_expected = is_all_expected && expected[k] && values[k];
      if (!expected[k] || !values[k] || !difference.empty()) continue;
      if (const Compliance same = compareValues(values[k], expected[k]); !same.compliant)
        difference = quote(outputs_.list()[k].declared.name) + ": " + same.reason;
    }
    if (result.outcome == CaseOutcome::Failed) {
      const bool equals_model = std::ranges::equal(
          values, outputs_.evaluated(Mode::Normal), [](const Tensor& given, const Tensor& own) {
            return given && own && compareValues(given, own).compliant;
          });
      // The outputs of a dump may be right although one of its other tensors is wrong.
      const bool is_expected = is_all_expected && difference.empty();
      if (result.details.empty() ? !equals_model : equals_model || !is_expected) return result;
      result.cause = kDisputedCase;
      result.message +=
          equals_model ? "; the model gives the same" : "; the case expects just that";
      return result;
    }
    if (difference.empty()) return result;
    const CaseResult of_case = judge(analyse(expected, false), expected);
    if (of_case.outcome == CaseOutcome::Failed) {
      return {CaseOutcome::Failed, kDisputedCase,
              difference + "; the model does not accept the expected value", of_case.details};
    }
    // Our model always agrees with itself, so only the expected files put it to a test.
    return is_our_model ? worseOf(result, of_case) : result;
  }

  const JudgedCase& judged_;
  CaseOutputs outputs_;
  /// Errata apply to the graph, so the case's own rule and results do not hold for this device.
  bool has_errata_;
  TensorKeys keys_;
};

}  // namespace

CaseResult judgeWrittenFiles(const JudgedCase& judged, const TestSettings& run, bool is_our_model) {
  // Our model has given the status itself, and `diff` does not judge the fp64 of precise mode.
  const bool needs_no_judge = is_our_model || run.options.mode != Mode::Normal;
  if (needs_no_judge && equalsExpectedFiles(run, judged.expected)) return {};
  try {
    return OutputJudge(judged).judgeFiles(run, is_our_model);
  } catch (const CannotRun&) {
    // Our model may lack what the backend has, such as a CUSTOM operator.
    if (equalsExpectedFiles(run, judged.expected)) return {};
    throw;
  }
}

CaseResult judgeDump(const JudgedCase& judged, const Path& dump) {
  return OutputJudge(judged).judgeDump(dump);
}

bool holdsAnOutput(const JudgedCase& judged, const Path& dump) {
  const TestDescriptor& descriptor = judged.test.descriptor();
  const DumpOptions& options = judged.request.dump_options;
  // The graph may be too broken for its tensors to be matched.
  const auto is_there = [&](const Path& file) { return file.is_relative() && isFile(dump / file); };
  if (std::ranges::any_of(descriptor.outputs.files, is_there)) return true;

  DumpFiles files(dump);
  std::vector<std::string> tensor_files;
  for (const Path& file : files.files()) {
    if (isLog(files.pathOf(file))) continue;
    for (const DumpItem& item : files.itemsIn(file, options.format)) {
      if (!item.names.empty()) tensor_files.push_back(item.label);
    }
  }
  if (tensor_files.empty()) return false;

  const TestCase test(judged.test.settings);
  const Graph& graph = test.graph();
  const Dump tensors(dump, graph, options, nullptr, fileAliasesOf(descriptor));
  const Block& block = graph.blocks.front();
  for (const DumpedTensor& tensor : tensors.tensors()) {
    if (tensor.block == 0 &&
        std::ranges::count(block.outputs, block.tensors[tensor.tensor].name) > 0)
      return true;
  }
  for (const std::string& file : tensors.unmatchedFiles()) {
    if (std::ranges::count(tensor_files, file) > 0)
      refuseFile(dump, quote(file) + " matches no tensor, and may be an output");
  }
  return false;
}

}  // namespace assay

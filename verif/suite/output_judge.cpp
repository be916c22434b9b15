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
#include "findings/waivers.h"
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

CaseFailure failureOf(const Findings& findings, const Bug& bug, const OriginFinding& origin) {
  const TensorFinding& tensor = findings.tensors[origin.tensor];
  const WaiverSubject subject = waiverSubjectOf(origin, tensor);
  CaseFailure failure{
      .cause = subject.cause,
      .message = fmt::format("{} is wrong in {}", quote(tensor.name), errorLine(origin)),
      .tensor = subject.tensor,
      .op = subject.op,
      .is_op_certain = !subject.op.empty(),
      .max_error = subject.max_error,
      .description = bug.shared_description,
      .reproducer = origin.reproducer};
  if (!origin.cause.description.empty()) failure.message += "; " + origin.cause.description;
  for (const Suspect& suspect : origin.suspects) {
    if (failure.op.empty() && suspect.node == origin.cause.node) failure.op = suspect.op;
  }
  for (const CauseFinding& other : origin.alternatives) {
    if (other.name != failure.cause && std::ranges::count(failure.alternatives, other.name) == 0)
      failure.alternatives.push_back(other.name);
  }
  return failure;
}

/// Makes the result a failed one, if it is not yet.
void addFailure(CaseResult& result, const CaseFailure& failure) {
  if (result.outcome != CaseOutcome::Failed) {
    result = {.outcome = CaseOutcome::Failed, .unjudged = result.unjudged};
    result.describeBy(failure);
  }
  result.failures.push_back(failure);
}

CaseResult resultOf(Findings& findings) {
  findings.verdict = verdictOf(findings);
  if (findings.verdict == Verdict::Match) return {};
  // The caller finds out how the case and the model differ.
  if (findings.verdict == Verdict::InvalidTest) return {CaseOutcome::Failed, kDisputedCase};

  CaseResult result{CaseOutcome::Inconclusive, "undecidable", "the graph has no result",
                    terminalReport(findings)};
  const auto open = std::ranges::find_if(
      findings.unjudged, [&](const Unjudged& each) { return preventsMatch(each, findings); });
  if (open != findings.unjudged.end())
    result.message = result.unjudged = problemLine(*open, findings);
  if (findings.verdict == Verdict::Inconclusive) return result;

  // The bugs are in the order of their first origins.
  for (const Bug& bug : findings.bugs) {
    for (const int position : bug.origins) {
      const OriginFinding& origin = findings.origins[position];
      if (!origin.waiver) result.failures.push_back(failureOf(findings, bug, origin));
    }
  }
  result.outcome = CaseOutcome::Failed;
  result.describeBy(result.failures.front());
  return result;
}

/// Whether `diff` has found the tensor wrong, or has found a fault before it that makes it differ.
bool isAccountedFor(const std::string& name, const Findings& findings) {
  return std::ranges::any_of(findings.tensors, [&](const TensorFinding& tensor) {
    return tensor.name == name &&
           (tensor.state == TensorState::Origin || tensor.state == TensorState::Inherited);
  });
}

/// Settles a tensor that has passed a conclusive rule of the case's.
void accept(const std::string& name, const RuleResult& rule, Findings& findings) {
  for (OriginFinding& origin : findings.origins) {
    if (rule.is_own_limit && findings.tensors[origin.tensor].name == name)
      origin.waiver = "within the case's own limit";
  }
  std::erase_if(findings.unjudged, [&](const Unjudged& each) { return each.tensor == name; });
}

/// Joins two judgements of one case. Where both find a tensor wrong, the first stands.
CaseResult combine(CaseResult first, const CaseResult& second) {
  if (first.outcome == CaseOutcome::Passed) return second;
  const std::string unjudged = first.unjudged.empty() ? second.unjudged : first.unjudged;
  if (first.outcome != CaseOutcome::Failed && second.outcome == CaseOutcome::Failed) first = second;
  for (const CaseFailure& failure : second.failures) {
    if (std::ranges::count(first.failures, failure.tensor, &CaseFailure::tensor) == 0)
      addFailure(first, failure);
  }
  first.unjudged = unjudged;
  return first;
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
    const CaseResult result = judge(analyse(values, deviceRequest()), values);
    return checkAgainstExpected(result, values, is_our_model);
  }

  CaseResult judgeDump(const Path& dump) {
    if (outputs_.model().status() != GraphStatus::Valid)
      return {CaseOutcome::Failed, kDisputedCase};
    OutputValues values(outputs_.list().size());
    DiffRequest request{deviceRequest()};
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
      result.unjudged = "the dump lacks the variable " + quote(output.declared.name);
      addFailure(result, {kNoOutput, result.unjudged});
    }
    if (has_variables) result = combine(result, judge(analyse(values, plainRequest()), values));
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

  /// For a judgement that needs neither causes nor reproducers.
  AnalysisRequest plainRequest() const {
    const TestSettings& settings = judged_.test.settings;
    return {.test = judged_.test.folder,
            .descriptor = settings.descriptor,
            .model = settings.options,
            .variables_from_files = settings.variables_from_files,
            .limits = judged_.request.limits,
            .errata = judged_.request.errata,
            .shares_errata = true,
            .find_causes = false,
            .only_dumped = judged_.request.only_dumped};
  }

  AnalysisRequest deviceRequest() const {
    AnalysisRequest request = plainRequest();
    request.find_causes = judged_.request.find_causes;
    request.reproducers = judged_.reproducers.path;
    request.reproducer_writer = judged_.reproducers.writer;
    return request;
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
  Findings analyse(const OutputValues& values, const AnalysisRequest& request) {
    GivenTensors run;
    for (size_t k = 0; k < values.size(); ++k) {
      const TensorId id = outputs_.list()[k].tensor;
      if (values[k] && id != kNone) run.values.emplace(keyOf(id), values[k]);
    }
    AnalysisOptions options = optionsFor(request, judged_.test.descriptor());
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
    std::vector<CaseFailure> broken_rules;
    std::vector<CaseFailure> unseen;
    for (size_t k = 0; k < values.size(); ++k) {
      if (!values[k]) continue;
      const CaseOutput& output = outputs_.list()[k];
      const std::string& name = output.declared.name;
      const auto failure = [&](const Compliance& found) {
        return CaseFailure{CauseFinding().name, quote(name) + ": " + found.reason, name};
      };
      if (const Compliance same = checkUnseenFile(values, k); !same.compliant) {
        unseen.push_back(failure(same));
        continue;
      }
      if (!judged_.request.limits.empty() || has_errata_) continue;
      const std::optional<RuleResult> rule =
          applyCaseRule(judged_.test, judged_.expected, outputs_, values, k);
      if (!rule) continue;
      if (!rule->compliance.compliant) {
        if (!rule->may_fail_by_flushing) broken_rules.push_back(failure(rule->compliance));
      } else if (rule->is_conclusive && !judged_.test.is_generated_graph) {
        accept(name, *rule, findings);
        if (output.tensor != kNone) accept(block().tensor(output.tensor).name, *rule, findings);
      }
    }

    CaseResult result = resultOf(findings);
    // One fault is one failure, so that a waiver of its origin covers the rules that it breaks.
    const bool has_origin = findings.verdict == Verdict::Mismatch;
    for (const CaseFailure& failure : broken_rules) {
      if (!has_origin || !isAccountedFor(failure.tensor, findings)) addFailure(result, failure);
    }
    for (const CaseFailure& failure : unseen) addFailure(result, failure);
    return result;
  }

  /// `diff` sees only one of the files of a tensor that is listed twice, and no nested variable.
  Compliance checkUnseenFile(const OutputValues& values, size_t k) {
    const CaseOutput& output = outputs_.list()[k];
    const auto first = std::ranges::find(outputs_.list(), output.tensor, &CaseOutput::tensor);
    const Tensor& due = output.tensor == kNone ? outputs_.evaluated(Mode::Normal)[k]
                                               : values[first - outputs_.list().begin()];
    return due ? compareValues(values[k], due) : Compliance();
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
      result.failures.clear();
      result.message +=
          equals_model ? "; the model gives the same" : "; the case expects just that";
      return result;
    }
    if (difference.empty()) return result;
    const CaseResult of_case = judge(analyse(expected, plainRequest()), expected);
    if (of_case.outcome == CaseOutcome::Failed) {
      return {CaseOutcome::Failed, kDisputedCase,
              difference + "; the model does not accept the expected value", of_case.details};
    }
    // Our model always agrees with itself, so only the expected files put it to a test.
    return is_our_model ? combine(result, of_case) : result;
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

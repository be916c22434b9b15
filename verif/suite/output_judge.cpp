#include "suite/output_judge.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "bounds/accuracy_rule.h"
#include "core/elements.h"
#include "core/shape.h"
#include "core/text.h"
#include "findings/analysis.h"
#include "ops/op_context.h"
#include "report/terminal.h"
#include "report/wording.h"
#include "testcase/test_case.h"

namespace assay {
namespace {

/// Every NaN equals every other, and with a limit so do floats that are no further apart.
Compliance compareValues(const Tensor& given, const Tensor& due, std::optional<double> limit = {}) {
  int64_t count = 0;
  int64_t first = 0;
  for (int64_t i = 0; i < given.size(); ++i) {
    if (bitsAt(given, i) == bitsAt(due, i)) continue;
    if (isFloat(given.type())) {
      const double a = realAt(given, i);
      const double b = realAt(due, i);
      if ((std::isnan(a) && std::isnan(b)) || (limit && std::abs(a - b) <= *limit)) continue;
    }
    if (count++ == 0) first = i;
  }
  if (count == 0) return {};
  return {false,
          fmt::format("element {} is {}, but {} is expected ({} of {} elements differ)",
                      formatShape(coordinatesOf(first, given.shape())), formatElement(given, first),
                      formatElement(due, first), count, given.size())};
}

/// Some tensors as the only ones that a device gave.
struct GivenTensors : DeviceRun {
  bool has(const std::string& key) const override { return values.contains(key); }
  DeviceTensor load(const std::string& key) const override { return {values.at(key)}; }

  std::map<std::string, Tensor> values;
};

class OutputJudge {
 public:
  OutputJudge(const SuiteRequest& request, const CaseFolder& test)
      : request_(request),
        test_(test),
        own_graph_(readTestGraph(test.descriptor(), test.settings.options)),
        graph_(withFinalReads(own_graph_)),
        model_(graph_, test.settings.options) {}

  CaseResult judge(const DeviceFiles& files) {
    // The caller finds out how the case and the model differ.
    if (model_.validateGraph() != GraphStatus::Valid) return {Outcome::Failed, kDisputedCase};
    inputs_ = loadInputs(test_.descriptor(), own_graph_);
    startVariables(model_, Mode::Normal);
    const DeviceResults& device = device_.emplace(test_, own_graph_, model_, files);

    std::vector<const CaseOutput*> open;
    for (const CaseOutput& output : device.outputs()) {
      if (!output.value.values) return describeLack(output, files.dump != nullptr);
      const std::optional<Compliance> verdict = judgeByTheCase(output);
      if (!verdict) open.push_back(&output);
      if (verdict && !verdict->compliant) return explain(output, verdict->reason);
    }
    return open.empty() && !device.hasDump() ? CaseResult() : judgeByBounds(open);
  }

 private:
  static CaseResult describeLack(const CaseOutput& output, bool is_dump) {
    return {Outcome::Failed,
            is_dump ? "no-output" : std::string(nameOf(BackendFailure::Kind::BadOutput)),
            fmt::format("{}: {}", quote(output.declared.name), output.trouble)};
  }

  void startVariables(SubgraphTraverser& model, Mode mode) const {
    if (!test_.settings.variables_from_files) return;
    // The device has overwritten those of the staged copy.
    TestDescriptor original = test_.descriptor();
    original.folder = test_.folder;
    loadVariables(original, model.variables(), mode);
  }

  /// Empty if there is no such file.
  static Tensor storedAt(const Path& path, const CaseOutput& output, Mode mode) {
    return isFile(path) ? loadTensor(path, output.declared, mode) : Tensor();
  }

  Tensor expectedOf(const CaseOutput& output) const {
    return storedAt(test_.expectedFolder() / output.expectedFile(), output, Mode::Normal);
  }

  /// What the case has in expected/precise/, or else what our model gives in that mode.
  Tensor referenceOf(const CaseOutput& output, Mode mode) {
    Path path = test_.expectedFolder() / "precise" / output.expectedFile();
    if (mode == Mode::Bounds) path.replace_filename("bounds_" + path.filename().native());
    const Tensor stored = mode == Mode::Normal ? Tensor() : storedAt(path, output, Mode::Precise);
    return stored ? stored : evaluated(mode)[&output - device_->outputs().data()];
  }

  /// Our model's value for each of the device's outputs.
  const std::vector<Tensor>& evaluated(Mode mode) {
    const auto [entry, is_new] = evaluations_.try_emplace(mode);
    if (!is_new) return entry->second;
    Options options = test_.settings.options;
    options.mode = mode;
    SubgraphTraverser model(own_graph_, options);
    model.validateGraph();
    startVariables(model, mode);
    model.evaluateAll(inputs_);
    entry->second = model.outputs();
    for (const Variable* variable : listedVariables(test_.descriptor(), model.variables()))
      entry->second.push_back(variable->value);
    return entry->second;
  }

  /// Nothing if the case has no rule of its own that decides.
  std::optional<Compliance> judgeByTheCase(const CaseOutput& output) {
    if (!output.value.states.empty()) return std::nullopt;
    const Tensor& given = output.value.values;
    const Tensor expected = expectedOf(output);
    if (expected && compareValues(given, expected).compliant) return Compliance();
    if (output.key.empty())
      return compareValues(given, expected ? expected : referenceOf(output, Mode::Normal));
    if (!request_.limits.empty()) return std::nullopt;

    const CaseOutput& ruled = valuesScaledBy(output);
    const auto entry = test_.compliance.find(ruled.declared.name);
    if (entry == test_.compliance.end() || ruled.is_variable) {
      // One tolerance serves all outputs, so it is as wide as the least exact of them needs.
      if (!expected || !test_.tolerance || !isFloat(given.type())) return std::nullopt;
      return compareValues(given, expected, test_.tolerance);
    }
    const Compliance verdict =
        applyRule(entry->second, ruled, [](const CaseOutput& part) { return part.value.values; });
    // A rule that the case's own result breaks says that our reference is not the case's.
    const auto stored = [&](const CaseOutput& part) { return expectedOf(part); };
    if (!verdict.compliant || !expected || applyRule(entry->second, ruled, stored).compliant)
      return verdict;
    return compareValues(given, expected);
  }

  const CaseOutput* outputNamed(const std::string& name) const {
    const auto is_named = [&](const CaseOutput& output) { return output.declared.name == name; };
    const auto found = std::ranges::find_if(device_->outputs(), is_named);
    return found == device_->outputs().end() ? nullptr : &*found;
  }

  /// Scales that are an output of their own are judged together with their values.
  const CaseOutput& valuesScaledBy(const CaseOutput& output) const {
    for (const auto& [name, entry] : test_.compliance) {
      if (entry.scale_tensor_name == output.declared.name && outputNamed(name) != nullptr)
        return *outputNamed(name);
    }
    return output;
  }

  using TensorOf = std::function<Tensor(const CaseOutput&)>;

  Compliance applyRule(const ComplianceEntry& entry, const CaseOutput& output,
                       const TensorOf& result_of) {
    const CaseOutput* scales = outputNamed(entry.scale_tensor_name);
    const auto whole = [&](const TensorOf& part_of) {
      const Tensor values = part_of(output);
      if (!values || (scales != nullptr && !part_of(*scales)))
        throw CannotRun("meta.compliance cannot be applied to " + quote(output.declared.name));
      return scales == nullptr ? values : Tensor::blockScaled(values, part_of(*scales));
    };
    const auto in_mode = [&](Mode mode) {
      return whole([&](const CaseOutput& part) { return referenceOf(part, mode); });
    };
    return checkCompliance(entry.accuracy, whole(result_of), in_mode(Mode::Precise),
                           needsBounds(entry.accuracy) ? in_mode(Mode::Bounds) : Tensor());
  }

  Findings analyse(const DeviceRun& run, bool find_causes) {
    AnalysisOptions options{.diff = {.model = test_.settings.options}, .find_causes = find_causes};
    for (const std::string& limit : request_.limits)
      options.diff.tolerances.push_back(parseTolerance(limit));
    Analysis analysis(model_, options);
    analysis.add(inputs_, run, {});
    return analysis.finish();
  }

  /// Null unless the test is VALID.
  static const TensorFinding* findingOf(const Findings& findings, const CaseOutput& output) {
    const auto found = std::ranges::find(findings.tensors, output.key, &TensorFinding::key);
    return found == findings.tensors.end() ? nullptr : &*found;
  }

  static CaseResult blame(const Findings& findings, const OriginFinding& origin) {
    const TensorFinding& tensor = findings.tensors[origin.tensor];
    CaseResult result{Outcome::Failed, origin.cause.name,
                      fmt::format("{} is wrong in {}", quote(tensor.name), errorLine(origin)),
                      terminalReport(findings)};
    if (!origin.cause.description.empty()) result.message += "; " + origin.cause.description;
    for (const Suspect& suspect : origin.suspects) {
      if (origin.suspects.size() == 1 || suspect.node == origin.cause.node) result.op = suspect.op;
    }
    return result;
  }

  /// For an output that breaks the case's own rule.
  CaseResult explain(const CaseOutput& output, const std::string& reason) {
    const std::string message = fmt::format("{}: {}", quote(output.declared.name), reason);
    const Findings findings = analyse(*device_, request_.find_causes);
    if (!findings.origins.empty()) {
      CaseResult result = blame(findings, findings.origins.front());
      if (result.cause == CauseFinding().name && !device_->hasDump()) result.message = message;
      return result;
    }
    const Tensor own = referenceOf(output, Mode::Normal);
    const bool is_as_model = own && compareValues(output.value.values, own).compliant;
    return {Outcome::Failed, is_as_model ? kDisputedCase : CauseFinding().name,
            message + (is_as_model ? "; the model gives the same" : "")};
  }

  /// As `diff` does. That also looks at the other tensors of a dump.
  CaseResult judgeByBounds(const std::vector<const CaseOutput*>& open) {
    const Findings findings = analyse(*device_, request_.find_causes);
    if (findings.status != GraphStatus::Valid) return {Outcome::Failed, kDisputedCase};
    for (const OriginFinding& origin : findings.origins) {
      const std::string& key = findings.tensors[origin.tensor].key;
      const auto has_key = [&](const CaseOutput& output) { return output.key == key; };
      const bool has_passed =
          std::ranges::any_of(device_->outputs(), has_key) &&
          std::ranges::none_of(open, [&](auto* each) { return has_key(*each); });
      if (!has_passed) return blame(findings, origin);
    }
    if (std::optional<CaseResult> disputed = findDispute(open)) return *disputed;
    for (const CaseOutput* output : open) {
      if (std::optional<CaseResult> doubt = findDoubt(findings, *output)) return *doubt;
    }
    return {};
  }

  /// An output that the model accepts still fails if the model does not accept the expected one.
  std::optional<CaseResult> findDispute(const std::vector<const CaseOutput*>& open) {
    GivenTensors expected;
    for (const CaseOutput* output : open) {
      if (const Tensor value = expectedOf(*output)) expected.values[output->key] = value;
    }
    if (expected.values.empty()) return std::nullopt;
    const Findings findings = analyse(expected, false);
    for (const CaseOutput* output : open) {
      const TensorFinding* tensor = findingOf(findings, *output);
      if (tensor == nullptr || tensor->state != TensorState::Origin) continue;
      return {{Outcome::Failed, kDisputedCase,
               fmt::format("{}: {}; the model accepts the first, and not the second",
                           quote(output->declared.name),
                           compareValues(output->value.values, expectedOf(*output)).reason)}};
    }
    return std::nullopt;
  }

  /// An output that is not shown to be wrong, but not to be right either.
  static std::optional<CaseResult> findDoubt(const Findings& findings, const CaseOutput& output) {
    const TensorFinding* tensor = findingOf(findings, output);
    const std::string name = quote(output.declared.name);
    if (tensor == nullptr || tensor->coverage < 1)
      return {{Outcome::Skipped, "undecidable", name + " is not all in the dump"}};
    // One operator's rule may itself allow anything, as after an overflow.
    const auto is_hidden = [&](int input) {
      return findings.tensors[input].isResult() && findings.tensors[input].coverage < 1;
    };
    if (tensor->state != TensorState::Undecidable ||
        std::ranges::none_of(tensor->inputs, is_hidden))
      return std::nullopt;
    return {{Outcome::Skipped, "undecidable", fmt::format("{}: {}", name, tensor->note)}};
  }

  const SuiteRequest& request_;
  const CaseFolder& test_;
  Graph own_graph_;
  Graph graph_;
  SubgraphTraverser model_;
  std::vector<Tensor> inputs_;
  std::optional<DeviceResults> device_;
  std::map<Mode, std::vector<Tensor>> evaluations_;
};

}  // namespace

CaseResult judgeOutputs(const SuiteRequest& request, const CaseFolder& test,
                        const DeviceFiles& files) {
  if (files.dump == nullptr && equalsExpectedFiles(test, files)) return {};
  return OutputJudge(request, test).judge(files);
}

}  // namespace assay

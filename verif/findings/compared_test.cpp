#include "findings/compared_test.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "findings/verdict.h"
#include "runtime/graph_loader.h"
#include "testcase/saved_test.h"
#include "testcase/test_locator.h"

namespace assay {
namespace {

bool hasOwnInputs(const CompareRequest& request) {
  const bool has_given_inputs = request.inputs || !request.input_files.files.empty();
  if (has_given_inputs && request.random.is_wanted)
    throw CannotRun("--random_inputs cannot go with --ifm_file");
  const bool is_bare = request.graph != nullptr || locateGraph(request.test) == request.test;
  const bool has_own = has_given_inputs || (!is_bare && !request.random.is_wanted);
  const RandomSettings& random = request.random;
  if (has_own && !random.shapes.empty())
    throw CannotRun("--shape needs --random_inputs, as the test's own inputs have their shapes");
  if (has_own && request.runs == 1 && !(random.ranges.empty() && random.saved_test.empty()))
    throw CannotRun("--range and --save_test need --random_inputs, or --runs above 1");
  return has_own;
}

TestCase testWithoutInputs(const CompareRequest& request) {
  const TestSettings settings{.descriptor = request.graph != nullptr ? bareDescriptor(request.test)
                                                                     : locateTest(request.test),
                              .options = request.model,
                              .variables_from_files = request.variables_from_files};
  if (request.graph != nullptr) return withRandomShapes(settings, *request.graph, request.random);
  return withRandomShapes(settings, readGraph(settings.descriptor.graphPath(), settings.options),
                          request.random);
}

/// Removes the sets of inputs that an earlier comparison saved there, and this one has not.
void removeStaleSets(const Path& folder, const std::set<Path>& saved) {
  std::vector<Path> stale{folder};
  std::error_code error;
  for (const Path& entry : std::filesystem::directory_iterator(folder, error)) {
    if (entry.filename().native().starts_with("run-") &&
        std::filesystem::is_directory(entry, error))
      stale.push_back(entry);
  }
  for (const Path& place : stale) {
    if (saved.contains(place)) continue;
    OutputFiles nothing("saved test");
    nothing.replaceFolder(place);
    nothing.commit();
    if (place != folder && !std::filesystem::is_symlink(place, error))
      std::filesystem::remove(place, error);
  }
}

}  // namespace

ComparedTest::ComparedTest(const CompareRequest& request)
    : request_(request),
      has_own_inputs_(hasOwnInputs(request)),
      test_(has_own_inputs_ ? testCaseOf(request) : testWithoutInputs(request)),
      model_(withFinalReads(withVariableValues(test_.model())), request.model),
      options_(optionsFor(request, test_.descriptor())),
      analysis_(model_, options_),
      diff_options_(analysis_.diffOptions()) {}

// The user did not ask for an extra set, and a graph may be ill-conditioned on it. So it can show a
// fault, but cannot make the verdict inconclusive.
void ComparedTest::addJudged(DiffResult result) {
  const auto has = [&](TensorState state) {
    return std::ranges::count(result.tensors, state, &TensorFinding::state) > 0;
  };
  if (!is_extra_set_ || has(TensorState::Origin)) return analysis_.addJudged(std::move(result));
  has_undecided_extra_set_ = has_undecided_extra_set_ || has(TensorState::Undecidable);
}

Findings ComparedTest::compareAll(BackendFinding summary,
                                  const std::function<int64_t(std::span<const Tensor>)>& compare_on,
                                  std::set<double> thresholds) {
  std::optional<InputGenerator> random;
  if (model_.status() == GraphStatus::Valid) {
    if (model_.outputs().empty()) refuseFile(request_.test, "the graph has no output");
    if (!has_own_inputs_ || request_.runs > 1) random.emplace(model_, request_.random);
  }
  int sets = 0;
  std::set<Path> saved;
  const auto save = [&](std::span<const Tensor> inputs, int64_t number) {
    const Path& folder = request_.random.saved_test;
    if (folder.empty()) return;
    const bool is_only_run = request_.runs == 1 && number == 1;
    const Path place = is_only_run ? folder : folder / fmt::format("run-{}", number);
    saveTest(place, original(), inputs);
    saved.insert(place);
  };
  for (; sets < request_.runs; ++sets) {
    const bool is_random = random && (sets > 0 || !has_own_inputs_);
    const std::vector<Tensor> inputs = is_random ? random->draw() : test_.inputs();
    if (is_random) save(inputs, sets + 1);
    const Evaluation evaluation = model_.evaluate(inputs);
    if (evaluation.status != GraphStatus::Valid) {
      if (sets == 0) analysis_.addJudged({evaluation.status, evaluation.diagnostics});
      break;
    }
    summary.runs += compare_on(inputs);
  }
  if (random && sets == request_.runs) {
    is_extra_set_ = true;
    thresholds.merge(thresholdsOf(model_.graph()));
    for (int64_t number = sets; const auto& inputs : random->drawExtraSets(thresholds)) {
      save(inputs, ++number);
      summary.runs += compare_on(inputs);
    }
  }
  if (!saved.empty()) removeStaleSets(request_.random.saved_test, saved);

  Findings findings = analysis_.finish();
  findings.test = request_.test.native();
  if (sets > 0 && sets < request_.runs) {
    findings.unjudged.push_back(
        {Unjudged::Kind::Undecidable, model_.outputs().front().name, 1,
         fmt::format("no random inputs that keep the graph VALID were found for run {}, so give "
                     "their values with --range",
                     sets + 1)});
    findings.verdict = verdictOf(findings);
  }
  if (const std::string& note = model_.graph().version_note; !note.empty())
    findings.advice.push_back("Note: " + note + ".");
  if (random) {
    summary.seed = request_.random.seed;
    for (const DrawnRange& range : random->ranges())
      summary.ranges.emplace_back(range.input, formatEnds(range));
    findings.advice.push_back(
        fmt::format("Random inputs from {}.", describeDraw(*summary.seed, random->ranges())));
  }
  if (has_undecided_extra_set_) {
    findings.advice.emplace_back(
        "Some of the extra sets of random inputs left a tensor undecidable, and were not counted. "
        "To have inputs of one magnitude judged in full, give their --range.");
  }
  findings.backend = std::move(summary);
  return findings;
}

}  // namespace assay

#include "findings/analysis.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "cause/errata_evaluator.h"
#include "cause/minimal_case.h"
#include "core/text.h"
#include "findings/origin_details.h"
#include "findings/reproducer.h"
#include "findings/suspects.h"
#include "findings/verdict.h"
#include "io/command_files.h"
#include "io/tensor_file_name.h"
#include "testcase/mlir_program.h"
#include "testcase/test_case.h"

namespace assay {
namespace {

constexpr size_t kLongestFolderName = 100;

size_t hashOf(const Tensor& tensor) {
  return std::hash<std::string_view>()({tensor.data<char>(), tensor.bytes().size()});
}

OriginFinding explainedFinding(const Origin& origin, const Explanation& explanation) {
  OriginFinding finding = describeOrigin(origin);
  finding.cause = explanation.cause;
  finding.alternatives = explanation.alternatives;
  finding.observations = explanation.observations;
  return finding;
}

/// A run lists a constant only if it gives its value.
TensorFinding unseenConstant(const LinkedBlock& block, TensorId id, const TensorKey& key) {
  const TensorDecl& declared = block.tensor(id);
  const NodeId producer = block.tensors[id].producer;
  return {.name = declared.name,
          .key = key,
          .type = declared.type,
          .shape = declared.shape,
          .block = block.block->name,
          .node = producer,
          .op = std::string(producer == kNone ? "INPUT" : nameOf(block.node(producer).op)),
          .is_output = block.tensors[id].is_output};
}

/// Each run stands alone, so a tensor that one leaves undecidable is not clean because another is.
bool outweighs(TensorState state, TensorState kept) {
  if (state == TensorState::Undecidable && kept == TensorState::Clean) return true;
  if (state == TensorState::Clean && kept == TensorState::Undecidable) return false;
  return weightOf(state) > weightOf(kept);
}

double observedShare(const std::vector<TensorFinding>& tensors) {
  double observed = 0;
  double results = 0;
  for (const TensorFinding& tensor : tensors) {
    if (!tensor.isResult()) continue;
    observed += tensor.coverage;
    results += 1;
  }
  return results > 0 ? observed / results : 1;
}

}  // namespace

Analysis::Analysis(Model& model, const AnalysisOptions& options)
    : model_(model),
      options_(options),
      errata_(options.errata.empty() ? nullptr : std::make_shared<ErrataEvaluator>(options.errata)),
      explainer_(options.diff.model.max_memory),
      collector_(options.errata),
      files_(options.reproducer_writer) {
  if (options.reproducers.empty()) return;
  files_.replaceFolder(options.reproducers);
  // An earlier reproducer stays if it is not known to be ours, as in a copy. It is then named.
  std::vector<Path> earlier;
  std::error_code error;
  for (const Path& folder : std::filesystem::directory_iterator(options.reproducers, error)) {
    if (std::isdigit(static_cast<unsigned char>(folder.filename().native().front())) != 0)
      earlier.push_back(folder);
  }
  expectOutputs(earlier);
}

DiffOptions Analysis::diffOptions() const {
  if (mustErrataFit()) {
    std::vector<const Block*> blocks;
    for (const SubgraphTraverser* traverser : model_.traverser().allTraversers())
      blocks.push_back(traverser->linked().block);
    withFileName(options_.errata_file, [&] { checkErrataFit(options_.errata, blocks); });
  }
  DiffOptions options = options_.diff;
  if (errata_) options.known_faults = errata_;
  return options;
}

bool Analysis::mustErrataFit() const {
  return errata_ && !options_.errata_file.empty() && model_.status() == GraphStatus::Valid;
}

DiffResult Analysis::add(std::span<const Tensor> inputs, const DeviceRun& run, DumpFinding source) {
  findings_.dumps.push_back(std::move(source));
  DiffOptions judging = diffOptions();
  judging.on_origin = [this](const Origin& origin) {
    noteRepeat(origin);
    addOrigin(origin);
  };
  DiffResult result = diffRun(model_, inputs, run, judging);
  addStates(result, static_cast<int>(findings_.dumps.size()) - 1);
  if (result.status != GraphStatus::Valid || options_.save_errata.empty()) return result;
  collector_.testKinds([&](const Errata& errata) {
    DiffOptions options = options_.diff;
    options.known_faults = std::make_shared<ErrataEvaluator>(errata);
    options.on_origin = nullptr;
    options.on_progress = nullptr;
    return std::ranges::count(diffRun(model_, inputs, run, options).tensors, TensorState::Origin,
                              &TensorFinding::state);
  });
  return result;
}

void Analysis::noteUnjudged(const std::vector<TensorFinding>& tensors, int dump) {
  for (Unjudged& unjudged : unjudgedIn(tensors, model_.traverser().block().outputs)) {
    unjudged.dump = dump;
    if (unjudged_.emplace(unjudged.kind, unjudged.tensor).second) {
      findings_.unjudged.push_back(std::move(unjudged));
    }
  }
}

void Analysis::addJudged(DiffResult result) { addStates(result, -1); }

void Analysis::addStates(DiffResult& result, int dump) {
  findings_.status = worseOf(findings_.status, result.status);
  if (result.status != GraphStatus::Valid) {
    findings_.diagnostics = result.diagnostics;
    return;
  }
  for (TensorFinding& tensor : result.tensors) {
    if (const Node* node = producerOf(tensor, model_.traverser()))
      tensor.layer = options_.layers.of(*node);
  }
  merge(result.tensors);
  noteUnjudged(result.tensors, dump);
}

void Analysis::noteRepeat(const Origin& origin) {
  const auto earlier = seen_.find(origin.key);
  if (earlier == seen_.end()) return;
  Seen& seen = earlier->second;
  ++seen.finding.repeatability.origin_in;
  // Other inputs, from a flaky fault before it, rightly give other values.
  if (hashOf(origin.expected().value) == seen.expected_hash &&
      hashOf(origin.device.values) != seen.device_hash)
    seen.finding.repeatability.same_values = false;
}

OriginFinding* Analysis::addOrigin(const Origin& origin) {
  const auto [entry, is_new] = seen_.try_emplace(origin.key);
  Seen& seen = entry->second;
  const auto is_waived = [&](const OriginFinding& finding) {
    return isWaived(options_.waivers, finding, origin.tensors[origin.finding]);
  };
  if (!is_new && !is_waived(seen.finding)) return nullptr;

  // A later dump takes the place of a waived one if it is not waived itself.
  const std::string checksum = origin.run.wrongChecksum(origin.key);
  const bool has_values = checksum.empty();
  Explanation explanation =
      options_.find_causes && has_values ? explainer_.explain(origin) : Explanation();
  if (!has_values) explanation.observations = {checksum};
  if (!options_.save_errata.empty()) collector_.add(explanation.errata);
  OriginFinding finding = explainedFinding(origin, explanation);
  finding.suspects = suspectsOf(origin.tensors, origin.finding, model_.traverser());
  for (Suspect& suspect : finding.suspects) {
    const TensorFinding result{.block = suspect.block, .node = suspect.node};
    suspect.layer = options_.layers.of(*producerOf(result, model_.traverser()));
  }
  if (!is_new && is_waived(finding)) return nullptr;
  finding.dump = std::max(static_cast<int>(findings_.dumps.size()) - 1, 0);
  finding.repeatability = seen.finding.repeatability;
  seen = {std::move(finding), hashOf(origin.expected().value), hashOf(origin.device.values),
          explanation.bug_key, explanation.bug_description};
  if (options_.reproducers.empty() || !has_values) return &seen.finding;
  const Path folder = nextReproducer(is_new ? origin.key.path : "unwaived-" + origin.key.path);
  addReproducer(files_, folder, origin);
  addMinimalCase(origin, explanation, folder / "minimal", files_);
  seen.finding.reproducer = folder.native();
  return &seen.finding;
}

Path Analysis::nextReproducer(const std::string& name) const {
  return options_.reproducers /
         fmt::format("{}-{:.{}}", seen_.size(), sanitizedName(name), kLongestFolderName);
}

OriginFinding* Analysis::addFailure(std::vector<TensorFinding>& tensors, TensorId id,
                                    OriginFinding failure, const Graph& graph,
                                    std::span<const Tensor> inputs) {
  const LinkedBlock& block = model_.traverser().linked();
  const TensorKey key = TensorKeys().of({&block, {}}, id);
  auto tensor = std::ranges::find(tensors, key, &TensorFinding::key);
  if (tensor == tensors.end()) tensor = tensors.insert(tensor, unseenConstant(block, id, key));
  tensor->state = TensorState::Origin;
  TensorFinding alone = *tensor;
  alone.inputs.clear();
  if (const Node* node = producerOf(alone, model_.traverser()))
    alone.layer = options_.layers.of(*node);
  failure.suspects = suspectsOf({&alone, 1}, 0, model_.traverser());
  const auto [entry, is_new] = seen_.try_emplace(key);
  Seen& seen = entry->second;
  if (!is_new && (!isWaived(options_.waivers, seen.finding, alone) ||
                  isWaived(options_.waivers, failure, alone)))
    return nullptr;
  seen = {.finding = std::move(failure)};
  seen.bug = fmt::format("{} {}", seen.finding.cause.name, tensor->op);
  seen.bug_description = "the backend fails on " + tensor->op;
  if (options_.reproducers.empty()) return &seen.finding;
  seen.finding.reproducer = nextReproducer(is_new ? key.path : "unwaived-" + key.path);
  addTestCase(files_, seen.finding.reproducer, graph, inputs);
  addMlirProgram(files_, seen.finding.reproducer, graph, inputs);
  return &seen.finding;
}

void Analysis::merge(const std::vector<TensorFinding>& tensors) {
  std::vector<int> merged;
  for (TensorFinding tensor : tensors) {
    for (int& input : tensor.inputs) input = merged[input];
    const bool is_observed = tensor.state != TensorState::Unobserved;
    if (is_observed && tensor.state != TensorState::Undecidable) ++times_observed_[tensor.key];

    const auto next = static_cast<int>(findings_.tensors.size());
    const auto [known, is_new] = positions_.try_emplace({tensor.key, tensor.node}, next);
    merged.push_back(known->second);
    if (is_new) {
      findings_.tensors.push_back(std::move(tensor));
    } else if (TensorFinding& kept = findings_.tensors[known->second];
               outweighs(tensor.state, kept.state)) {
      tensor.inputs = kept.inputs;
      kept = std::move(tensor);
    }
  }
}

void Analysis::listOrigins() {
  std::unordered_map<std::string, size_t> bugs;
  for (int position = 0; position < std::ssize(findings_.tensors); ++position) {
    TensorFinding& tensor = findings_.tensors[position];
    if (tensor.state != TensorState::Origin) continue;
    Seen& seen = seen_.at(tensor.key);
    tensor.origin = static_cast<int>(findings_.origins.size());
    OriginFinding& origin = findings_.origins.emplace_back(std::move(seen.finding));
    origin.tensor = position;
    if (!findings_.dumps.empty()) origin.repeatability.observed_in = times_observed_[tensor.key];

    const size_t next = findings_.bugs.size();
    const size_t bug = seen.bug.empty() ? next : bugs.try_emplace(seen.bug, next).first->second;
    if (bug == next)
      findings_.bugs.push_back(
          {origin.cause.name, origin.cause.description, {}, seen.bug_description});
    if (bug != next) findings_.bugs[bug].description = seen.bug_description;
    findings_.bugs[bug].origins.push_back(tensor.origin);
  }
}

Findings Analysis::finish() {
  findings_.only_dumped = options_.only_dumped;
  findings_.entry_region = model_.graph().entry_region;
  if (findings_.status != GraphStatus::Valid) {
    findings_.tensors.clear();
    findings_.unjudged.clear();
    findings_.advice.emplace_back(
        findings_.status == GraphStatus::Unpredictable
            ? "The test is at fault, not the device: for an UNPREDICTABLE graph a device may give "
              "any result. Change the graph or its inputs before looking for a bug."
            : "The test is at fault, not the device: the graph is illegal, and a device should "
              "refuse it. Look at the compiler that wrote it.");
  } else {
    if (!options_.save_errata.empty())
      files_.add(options_.save_errata, {bytesOf(formatErrata(collector_.errata()))});
    files_.commit();
    if (mustErrataFit())
      std::ranges::move(errata_->warnings(model_.traverser()),
                        std::back_inserter(findings_.advice));
    noteUnjudged(findings_.tensors, -1);
    listOrigins();
    applyWaivers(options_.waivers, findings_);
    findings_.observed_share = observedShare(findings_.tensors);
    if (!findings_.dumps.empty()) findings_.dump_next = tensorsToDumpNext(findings_);
  }
  findings_.verdict = verdictOf(findings_);
  return std::move(findings_);
}

}  // namespace assay

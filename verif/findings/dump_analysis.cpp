#include "findings/dump_analysis.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/text.h"
#include "findings/analysis.h"
#include "findings/reading_hint.h"
#include "findings/verdict.h"
#include "testcase/test_case.h"
#include "testcase/test_locator.h"

namespace assay {
namespace {

/// A wrong layout shows in the first tensors that it touches, unless they are faulty as well.
constexpr int kOriginsTriedForMisreading = 4;

TestDescriptor descriptorOf(const DiffRequest& request) {
  if (request.descriptor) return *request.descriptor;
  return request.graph != nullptr ? bareDescriptor(request.test) : locateTest(request.test);
}

class DumpAnalysis {
 public:
  explicit DumpAnalysis(const DiffRequest& request)
      : request_(request),
        descriptor_(descriptorOf(request)),
        graph_(graphFor(request, descriptor_)),
        model_(graph_, request.model),
        options_(optionsFor(request, descriptor_)),
        analysis_(model_, options_) {}

  Findings run() {
    withFileName(descriptor_.graphPath(), [&] { return model_.validateGraph(); });
    if (model_.status() == GraphStatus::Valid) {
      loadTest();
      const FileAliases aliases = fileAliasesOf(descriptor_);
      for (const Path& path : request_.dumps) {
        const auto held = request_.arrays.find(path);
        const auto* arrays = held == request_.arrays.end() ? nullptr : &held->second;
        if (!addDump(Dump(path, graph_, request_.dump_options, arrays, aliases))) break;
      }
    } else {
      addInvalidTest();
    }
    Findings findings = analysis_.finish();
    findings.test = request_.test.native();
    if (!graph_.version_note.empty())
      findings.advice.push_back("Note: " + graph_.version_note + ".");
    findings.advice.insert(findings.advice.end(), advice_.begin(), advice_.end());
    for (TensorFinding& tensor : findings.tensors) {
      const auto reuse = reused_by_.find(tensor.key);
      if (tensor.state != TensorState::Unobserved || reuse == reused_by_.end()) continue;
      tensor.note = fmt::format("its memory was reused by {}", quote(reuse->second));
    }
    return findings;
  }

 private:
  void loadTest() {
    inputs_ = inputsFor(request_, descriptor_, graph_);
    if (request_.variables_from_files) loadVariables(descriptor_, model_.variables(), Mode::Normal);
  }

  /// Such a graph gets its verdict even if its inputs cannot be read.
  void addInvalidTest() {
    try {
      loadTest();
    } catch (const CannotRun&) {
      inputs_.assign(model_.block().inputs.size(), Tensor());
    }
    analysis_.add(inputs_, NoRun(), {request_.dumps.front().native()});
  }

  /// Returns whether the test is VALID.
  bool addDump(const Dump& dump) {
    if (request_.on_dump) request_.on_dump(DumpRun(dump));
    std::set<std::string> tried;
    int origins = 0;
    options_.diff.on_origin = [&](const Origin& origin) {
      if (request_.trust_flags || ++origins > kOriginsTriedForMisreading) return;
      const std::string flags = betterReading(dump, origin);
      if (flags.empty() || !tried.insert(flags).second) return;
      refuseIfMisread(dump, flags, model_, inputs_, options_.diff);
    };
    const DiffResult result =
        analysis_.add(inputs_, DumpRun(dump), {dump.path().native(), dump.unmatchedFiles()});
    options_.diff.on_origin = {};
    if (result.status != GraphStatus::Valid) return false;

    requireObservedResult(dump, result.tensors);
    noteUnreached(dump, result.tensors);
    for (const ReusedTensor& tensor : dump.reusedTensors())
      reused_by_[tensor.key] = tensor.reused_by;
    return true;
  }

  static void requireObservedResult(const Dump& dump, const std::vector<TensorFinding>& tensors) {
    const std::vector<Unjudged> unjudged = unjudgedIn(tensors, {});
    if (std::ranges::count(unjudged, Unjudged::Kind::Run, &Unjudged::kind) == 0) return;
    refuseFile(dump.path(),
               "the dump holds no result of any operator that the test runs, so there is nothing "
               "to judge");
  }

  void noteUnreached(const Dump& dump, const std::vector<TensorFinding>& tensors) {
    std::set<std::string_view> reached;
    for (const TensorFinding& tensor : tensors) reached.insert(tensor.key);
    std::vector<std::string> unreached;
    for (const DumpedTensor& tensor : dump.tensors()) {
      if (!reached.contains(tensor.key)) unreached.push_back(tensor.key);
    }
    if (unreached.empty()) return;
    advice_.push_back(
        fmt::format("The device's own conditions do not lead to the branch or turn of {}, which "
                    "was therefore not compared.",
                    quoteList(unreached)));
  }

  const DiffRequest& request_;
  TestDescriptor descriptor_;
  Graph graph_;
  SubgraphTraverser model_;
  AnalysisOptions options_;
  Analysis analysis_;
  std::vector<Tensor> inputs_;
  std::unordered_map<std::string, std::string> reused_by_;
  std::vector<std::string> advice_;
};

}  // namespace

Findings analyseDumps(const DiffRequest& request) {
  if (request.dumps.empty()) throw CannotRun("no dump is given");
  checkDumpOptions(request.dump_options);
  return DumpAnalysis(request).run();
}

}  // namespace assay

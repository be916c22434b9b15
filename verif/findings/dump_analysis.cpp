#include "findings/dump_analysis.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/text.h"
#include "findings/analysis.h"
#include "findings/verdict.h"
#include "locate/open_dump.h"
#include "testcase/test_case.h"

namespace assay {
namespace {

class DumpRun : public DeviceRun {
 public:
  explicit DumpRun(const OpenedDump& opened) : dump_(opened.dump), wrong_(opened.wrong_checksums) {}

  bool has(const TensorKey& key) const override { return dump_.has(key.path); }
  DeviceTensor load(const TensorKey& key) const override { return dump_.load(key.path); }
  std::vector<ElementSource> locate(const TensorKey& key,
                                    const std::vector<int64_t>& indices) const override {
    return dump_.locate(key.path, indices);
  }
  std::string wrongChecksum(const TensorKey& key) const override {
    const auto found = std::ranges::find(wrong_, key.path, &WrongChecksum::key);
    return found == wrong_.end() ? "" : found->description;
  }

 private:
  const Dump& dump_;
  const std::vector<WrongChecksum>& wrong_;
};

class DumpAnalysis {
 public:
  explicit DumpAnalysis(const DiffRequest& request)
      : request_(request),
        test_(testCaseOf(request)),
        options_(optionsFor(request, test_.descriptor())),
        analysis_(test_.model(), options_) {}

  Findings run() {
    if (test_.model().status() == GraphStatus::Valid) {
      test_.inputs();
      const FileAliases aliases = fileAliasesOf(test_.descriptor());
      for (const Path& path : request_.dumps) {
        const auto held = request_.arrays.find(path);
        const auto* arrays = held == request_.arrays.end() ? nullptr : &held->second;
        const DumpRequest dump{path,
                               request_.dump_options,
                               arrays,
                               aliases,
                               {request_.trust_flags, !request_.limits.empty()}};
        if (!addDump(openDump(dump, test_.graph(), {test_.model(), test_.inputs()}))) break;
      }
    } else {
      analysis_.add(test_.inputs(), NoRun(), {request_.dumps.front().native()});
    }
    Findings findings = analysis_.finish();
    if (!request_.save_map.empty() && findings.status == GraphStatus::Valid)
      writeFile(request_.save_map, first_map_);
    findings.test = request_.test.native();
    if (!test_.graph().version_note.empty())
      findings.advice.push_back("Note: " + test_.graph().version_note + ".");
    findings.advice.insert(findings.advice.end(), advice_.begin(), advice_.end());
    for (TensorFinding& tensor : findings.tensors) {
      const auto reuse = reused_by_.find(tensor.key.path);
      if (tensor.state != TensorState::Unobserved || reuse == reused_by_.end()) continue;
      tensor.note = fmt::format("its memory was reused by {}", quote(reuse->second));
    }
    return findings;
  }

 private:
  /// Returns whether the test is VALID.
  bool addDump(const OpenedDump& opened) {
    const Dump& dump = opened.dump;
    const DumpRun run(opened);
    if (request_.on_dump) request_.on_dump(run);
    const DiffResult result = analysis_.add(
        test_.inputs(), run, {dump.path().native(), dump.unmatchedFiles(), opened.placements});
    if (result.status != GraphStatus::Valid) return false;

    // Ambiguous places are no mistake in the command, and the report has to show them.
    if (opened.placements.empty()) requireObservedResult(dump, result.tensors);
    advice_.insert(advice_.end(), opened.notes.begin(), opened.notes.end());
    if (first_map_.empty()) first_map_ = opened.map;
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
    for (const TensorFinding& tensor : tensors) reached.insert(tensor.key.path);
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
  TestCase test_;
  AnalysisOptions options_;
  Analysis analysis_;
  std::unordered_map<std::string, std::string> reused_by_;
  std::vector<std::string> advice_;
  std::string first_map_;
};

}  // namespace

Findings analyseDumps(const DiffRequest& request) {
  if (request.dumps.empty()) throw CannotRun("no dump is given");
  checkDumpOptions(request.dump_options);
  return DumpAnalysis(request).run();
}

}  // namespace assay

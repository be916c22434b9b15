#include "findings/dump_analysis.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/text.h"
#include "findings/analysis.h"
#include "findings/reading_hint.h"
#include "findings/verdict.h"
#include "testcase/test_case.h"

namespace assay {
namespace {

/// A wrong layout shows in the first tensors that it touches, unless they are faulty as well.
constexpr int kOriginsTriedForMisreading = 4;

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
        if (!addDump(Dump(path, test_.graph(), request_.dump_options, arrays, aliases))) break;
      }
    } else {
      analysis_.add(test_.inputs(), NoRun(), {request_.dumps.front().native()});
    }
    Findings findings = analysis_.finish();
    findings.test = request_.test.native();
    if (!test_.graph().version_note.empty())
      findings.advice.push_back("Note: " + test_.graph().version_note + ".");
    findings.advice.insert(findings.advice.end(), advice_.begin(), advice_.end());
    for (TensorFinding& tensor : findings.tensors) {
      const auto reuse = reused_by_.find(tensor.key);
      if (tensor.state != TensorState::Unobserved || reuse == reused_by_.end()) continue;
      tensor.note = fmt::format("its memory was reused by {}", quote(reuse->second));
    }
    return findings;
  }

 private:
  /// Returns whether the test is VALID.
  bool addDump(const Dump& dump) {
    if (request_.on_dump) request_.on_dump(DumpRun(dump));
    std::set<std::string> tried;
    int origins = 0;
    options_.diff.on_origin = [&](const Origin& origin) {
      if (request_.trust_flags || ++origins > kOriginsTriedForMisreading) return;
      const std::string flags = betterReading(dump, origin);
      if (flags.empty() || !tried.insert(flags).second) return;
      refuseIfMisread(dump, flags, test_.model(), test_.inputs(), options_.diff);
    };
    const DiffResult result =
        analysis_.add(test_.inputs(), DumpRun(dump), {dump.path().native(), dump.unmatchedFiles()});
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
  TestCase test_;
  AnalysisOptions options_;
  Analysis analysis_;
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

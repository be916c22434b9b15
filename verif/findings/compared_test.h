// What both kinds of `tosa_assay compare` share: the test, its sets of inputs, and the findings.
#pragma once

#include <functional>
#include <set>

#include "compare/comparison.h"
#include "findings/analysis.h"
#include "findings/request.h"
#include "testcase/random_inputs.h"

namespace assay {

/// If `test` is a graph and no input files are given, all inputs are random.
struct CompareRequest : AnalysisRequest {
  CompareMode mode = CompareMode::Intermediate;
  RunnerOptions runner;
  /// How many sets of inputs to try. The first is the test's own, if it has any.
  int runs = 1;
  RandomSettings random;
};

class ComparedTest {
 public:
  /// The request must outlive this.
  explicit ComparedTest(const CompareRequest& request);

  /// The test as it was given.
  const Model& original() const { return test_.model(); }
  /// That of its graph withFinalReads. The graph holds the variables' first values, since that is
  /// where a backend finds them.
  Model& model() { return model_; }
  const DiffOptions& diffOptions() const { return diff_options_; }
  Analysis& analysis() { return analysis_; }

  /// Calls `compare_on` with each set of inputs that makes the graph VALID. It is to add its
  /// origins to analysis() and its states with addJudged(), and to return how many runs that took.
  /// Random inputs are also aimed at the `thresholds`, beside the graph's own.
  Findings compareAll(BackendFinding summary,
                      const std::function<int64_t(std::span<const Tensor>)>& compare_on,
                      std::set<double> thresholds = {});
  void addJudged(DiffResult result);

 private:
  const CompareRequest& request_;
  bool has_own_inputs_;
  TestCase test_;
  Model model_;
  AnalysisOptions options_;
  Analysis analysis_;
  DiffOptions diff_options_;
  /// Whether the present set is one that InputGenerator::drawExtraSets gave.
  bool is_extra_set_ = false;
  bool has_undecided_extra_set_ = false;
};

}  // namespace assay

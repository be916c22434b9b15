// The results of a VALID case, and the values that the case and our model have for them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "suite/case_folder.h"
#include "testcase/test_case.h"

namespace assay {

/// An output, or a variable that the descriptor lists.
struct CaseOutput {
  TensorDecl declared;
  /// Where the graph withFinalReads makes it. It is kNone for a variable that only a nested block
  /// declares.
  TensorId tensor = kNone;
  /// As the descriptor names it.
  Path file;
  bool is_variable = false;
};

/// One tensor for each CaseOutput. It is empty where there is no value.
using OutputValues = std::vector<Tensor>;

class CaseOutputs {
 public:
  /// Reads the graph and the inputs. `expected` must outlive this.
  CaseOutputs(const CaseFolder& test, const Expectations& expected);

  const Graph& graph() const { return test_.graph(); }
  /// That of the graph withFinalReads, with the variables at their first values.
  Model& model() { return model_; }
  const std::vector<Tensor>& inputs() const { return inputs_; }
  /// The outputs in the graph's order, and then the variables. There are none unless the graph
  /// passes validation.
  const std::vector<CaseOutput>& list() const { return list_; }

  /// The files in expected/.
  const OutputValues& expected() const { return expected_values_; }
  /// What our model gives.
  const OutputValues& evaluated(Mode mode);
  /// For Mode::Precise or Mode::Bounds: the file in expected/precise/, or else our model's value.
  Tensor reference(size_t output, Mode mode);

 private:
  const Expectations& expected_;
  TestCase test_;
  Model model_;
  std::vector<Tensor> inputs_;
  std::vector<CaseOutput> list_;
  OutputValues expected_values_;
  std::map<Mode, OutputValues> evaluations_;
};

/// Whether a run with these settings left the very files that expected/ has. That takes no graph.
bool equalsExpectedFiles(const TestSettings& run, const Expectations& expected);

}  // namespace assay

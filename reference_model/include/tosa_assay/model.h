#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tosa_assay/cannot_run.h"
#include "tosa_assay/diagnostic.h"
#include "tosa_assay/options.h"
#include "tosa_assay/tensor.h"

namespace assay {
class Observer;
class SubgraphTraverser;
class VariableStore;
struct Evaluation;
struct Graph;
}  // namespace assay

#pragma GCC visibility push(default)
namespace assay {

struct TensorInfo {
  std::string name;
  DType type;
  /// In a graph of TOSA 1.1, -1 is a dimension that each run's inputs decide.
  Shape shape;
  /// They decide the rank too, and `shape` is empty.
  bool unranked = false;
  /// A graph older than TOSA 1.0 declares it as UINT8 or UINT16, whose bits `type` holds.
  bool is_unsigned = false;
};

struct RunResult {
  GraphStatus status;
  std::vector<Diagnostic> diagnostics;
  /// In the order of Model::outputs(). After a failed REQUIRE they hold wrapped values, and one
  /// that depends on an operator in error is empty. They may share their elements with the inputs
  /// or with the model's constants: clone one before writing to it.
  std::vector<Tensor> outputs;
};

/// A loaded and validated graph, to be run any number of times by one thread at a time. Variables
/// keep their values from run to run. An error that is no verdict is thrown as a CannotRun.
class Model {
 public:
  /// From a .tosa file, its JSON form, MLIR text or a .pte file.
  explicit Model(const std::filesystem::path& file, const Options& options = {});
  /// From the content of such a file, which is copied.
  explicit Model(std::span<const std::byte> content, const Options& options = {});
  Model(Model&&) noexcept;
  Model& operator=(Model&&) noexcept;
  ~Model();

  const std::vector<TensorInfo>& inputs() const;
  const std::vector<TensorInfo>& outputs() const;
  /// The failures that need no inputs to be found.
  const std::vector<Diagnostic>& staticDiagnostics() const;

  /// The inputs come in the order of inputs(), with those types and in shapes that fit.
  RunResult run(std::span<const Tensor> inputs);

  // The rest is for the project's own code: it needs runtime/model.h, which is not installed.

  /// Any number of models may share one graph. `shapes` are as for useShapes().
  Model(std::shared_ptr<const Graph> graph, const Options& options,
        const std::vector<std::optional<Shape>>& shapes = {});
  /// The graph must outlive the model, unless it is handed over.
  explicit Model(const Graph& graph, const Options& options = {});
  explicit Model(Graph&& graph, const Options& options = {});
  /// Another model of the graph, which starts with the same shapes and variables.
  Model withOptions(const Options& options) const;

  const Options& options() const;
  /// With its dynamic shapes resolved as far as those of the inputs are known.
  const Graph& graph() const;
  /// That of graph(): linked and validated.
  const SubgraphTraverser& traverser() const;
  /// The verdict of the checks on graph() that need no inputs.
  GraphStatus status() const;
  VariableStore& variables() const;

  /// For a graph with dynamic shapes: those of the inputs, as far as they are known. If they are
  /// new, so are graph() and traverser(). An evaluation calls this by itself.
  void useShapes(const std::vector<std::optional<Shape>>& shapes);
  /// Applies to later evaluations, and must outlive them. Null removes it.
  void setObserver(Observer* observer);
  /// Makes later evaluations add up the time of each step, in traverser().timings().
  void recordTimings();
  /// Unlike run(), this leaves the variables as they are, takes and gives tensors in the shapes of
  /// graph(), and allows an empty input: what needs that is left out.
  Evaluation evaluate(std::span<const Tensor> inputs);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace assay
#pragma GCC visibility pop

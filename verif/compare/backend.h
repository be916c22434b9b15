// Anything that can run a graph, again and again.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"
#include "tosa_assay/options.h"

namespace assay {

/// Why a backend gave no usable results.
struct BackendFailure {
  enum class Kind : uint8_t { Crash, Timeout, Rejected, BadOutput };

  Kind kind = Kind::Crash;
  /// Such as "the backend was ended by signal 11".
  std::string message;
  /// The end of what it wrote to standard error.
  std::string log;
};

/// The cause that reports give, such as "backend-crash".
std::string_view nameOf(BackendFailure::Kind kind);

struct BackendResult {
  /// In the order of the entry block's outputs.
  std::vector<Tensor> outputs;
  std::optional<BackendFailure> failure;
};

class Backend {
 public:
  virtual ~Backend() = default;

  /// For reports.
  virtual std::string name() const = 0;
  /// Runs a graph from its variables' first values. With several jobs, several threads call this at
  /// once. It throws only if the backend cannot be tried at all, which ends the comparison.
  virtual BackendResult run(const Graph& graph, std::span<const Tensor> inputs) const = 0;
};

/// Backend::run, but outputs of the wrong number, type or shape become a failure.
BackendResult runChecked(const Backend& backend, const Graph& graph,
                         std::span<const Tensor> inputs);

/// The declarations of the outputs of a valid graph.
std::vector<const TensorDecl*> outputsOf(const Graph& graph);

/// Our own model. It rejects a graph that is not VALID.
class ModelBackend : public Backend {
 public:
  explicit ModelBackend(Options options = {}) : options_(std::move(options)) {}

  std::string name() const override { return "tosa_assay run"; }
  BackendResult run(const Graph& graph, std::span<const Tensor> inputs) const override;

 private:
  Options options_;
};

}  // namespace assay

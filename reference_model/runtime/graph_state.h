#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "runtime/diagnostic_log.h"
#include "runtime/engine.h"
#include "runtime/subgraph_traverser.h"
#include "runtime/variable_store.h"

namespace assay {

/// What the traversers of one graph share.
struct GraphState {
  enum class Stage : uint8_t { New, Initialized, Linked, Validated };

  GraphState(const Graph& whole, const Options& options)
      : graph(whole),
        target(options.profiles.empty() && options.extensions.empty()
                   ? parseTarget(whole.target.profiles, whole.target.extensions)
                   : parseTarget(options.profiles, options.extensions)),
        engine(options, editionOf(whole.version)) {
    engine.options.level = engine.environment.level = effectiveLevel(options.level, whole);
  }

  Edition edition() const { return engine.environment.edition; }

  const Graph& graph;
  Features target;
  Engine engine;
  DiagnosticLog log;
  VariableStore variables;

  Stage stage = Stage::New;
  /// No SUBGRAPH_ERROR_IF has failed, so the graph can be evaluated.
  bool is_well_formed = true;
  /// A tensor whose dynamic shape keeps a node from running.
  const TensorDecl* unresolved = nullptr;
  /// A tensor whose value the file leaves out, which keeps the graph from running.
  const TensorDecl* elided = nullptr;
  std::vector<std::unique_ptr<SubgraphTraverser>> nested_traversers;
  std::vector<SubgraphTraverser*> traversers;
  std::unordered_map<std::string, SubgraphTraverser*> by_block_name;

  Observer* observer = nullptr;
  bool records_timings = false;

  // The evaluation under way.
  std::vector<Frame> frames;
  int64_t iterations = 0;
  bool is_stopped = false;
};

}  // namespace assay

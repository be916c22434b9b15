#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "diff/inspector.h"
#include "runtime/variable_store.h"
#include "tools/tensor_dump.h"

namespace assay {

/// Thrown when a node is not VALID on the reference's own values.
struct ReferenceFailed {};

/// Takes the reference's values and the device's through a validated graph together.
class Walker {
 public:
  Walker(const SubgraphTraverser& model, const DeviceRun& device, const DiffOptions& options)
      : model_(model),
        device_(device),
        options_(options),
        evaluator_(options.model, model.edition()),
        inspector_(model, device, options, evaluator_) {}

  std::vector<TensorFinding> walk(std::span<const Tensor> inputs,
                                  const VariableStore::State& variables);

 private:
  using Values = std::vector<Tracked>;

  Values runBlock(const Place& place, Sides sides, Values inputs);
  BlockRun startRun(const Place& place, Sides sides);
  void runNode(BlockRun& run, NodeId id);
  Values runOperator(const BlockRun& run, NodeId id, const Values& operands,
                     std::span<const Arrival> arrivals);
  void evaluateForDevice(const BlockRun& run, NodeId id, const Values& operands,
                         std::span<const Arrival> arrivals, Values& results);
  Arrival arrivalOf(const BlockRun& run, TensorId tensor, NodeId id,
                    std::span<const Tracked> sources) const;
  Tracked read(const BlockRun& run, TensorId tensor);
  void write(BlockRun& run, const Arrival& arrival, Tracked value);

  // Control flow.
  Values runNested(const BlockRun& run, const Frame& frame, Sides sides, Values inputs);
  Values runCondIf(const BlockRun& run, NodeId id, Values operands);
  Values runWhileLoop(const BlockRun& run, NodeId id, Sides sides, int64_t turn, Values values);
  /// The rest of a loop whose condition holds in that turn.
  Values continueLoop(const BlockRun& run, NodeId id, Sides sides, int64_t turn, Values values);

  const SubgraphTraverser& model_;
  const DeviceRun& device_;
  const DiffOptions& options_;
  EnvelopeEvaluator evaluator_;
  Inspector inspector_;
  DumpNames names_;
  std::map<std::string, Tracked> variables_;
  /// The loop turns that only the device has taken.
  int64_t stray_turns_ = 0;
};

/// Copies the parts of a value that belong to the given sides.
void copySides(const Tracked& from, Sides sides, Tracked& to);

}  // namespace assay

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
  using Values = std::vector<ValuePair>;

  Values runBlock(const Place& place, Sides sides, Values inputs);
  BlockRun startRun(const Place& place, Sides sides);
  void runNode(BlockRun& run, NodeId id);
  Values runOperator(const BlockRun& run, NodeId id, const Values& operands,
                     std::span<const ProducedTensor> products);
  void evaluateForDevice(const BlockRun& run, NodeId id, const Values& operands,
                         std::span<const ProducedTensor> products, Values& results);
  ProducedTensor produce(const BlockRun& run, TensorId tensor, NodeId id,
                         std::span<const ValuePair> sources) const;
  ValuePair read(const BlockRun& run, TensorId tensor);
  void write(BlockRun& run, const ProducedTensor& produced, ValuePair value);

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
  std::map<std::string, ValuePair> variables_;
  /// The loop turns that only the device has taken.
  int64_t extra_iterations_ = 0;
};

/// Copies the parts of a value that belong to the given sides.
void copySides(const ValuePair& from, Sides sides, ValuePair& to);

}  // namespace assay

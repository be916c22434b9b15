// Computing what a device with errata computes: inside diff, and in a run of the model.
#pragma once

#include <map>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "cause/errata.h"
#include "cause/operation.h"
#include "diff/known_faults.h"
#include "runtime/observer.h"
#include "runtime/subgraph_traverser.h"

namespace assay {

/// It keeps the latest value of each tensor that an erratum reads, so it serves one run at a time.
class ErrataEvaluator : public KnownFaults {
 public:
  explicit ErrataEvaluator(Errata errata);

  bool alters(const LinkedBlock& block, NodeId id) const override;
  /// Throws a CannotRun that names the node if its errata cannot be applied to it.
  std::vector<Envelope> evaluate(const LinkedBlock& block, NodeId id,
                                 std::span<const Envelope> operands,
                                 EnvelopeEvaluator& evaluator) const override;
  void note(const LinkedBlock& block, TensorId tensor, const Envelope& value) override;

  /// One result of a node. It throws likewise.
  Envelope resultOf(const LinkedBlock& block, NodeId id, size_t slot,
                    std::span<const Envelope> operands, EnvelopeEvaluator& evaluator,
                    Detail detail) const;
  /// The edits of one result of a node, with the values of the tensors that they read.
  Edits editsOf(const LinkedBlock& block, NodeId id, size_t slot) const;
  bool reads(const std::string& tensor) const { return sources_.contains(tensor); }
  /// A sentence for each erratum that applies to no node of the graph, or that has been applied and
  /// has so far changed no result. Either may be a slip in writing it.
  std::vector<std::string> warnings(const SubgraphTraverser& entry) const;

 private:
  enum class Effect : uint8_t { NotApplied, None, Some };

  /// As the public one, for some of the node's errata.
  Edits editsOf(const LinkedBlock& block, std::span<const size_t> positions) const;
  /// Positions in the list, ascending.
  std::vector<size_t> errataOf(const LinkedBlock& block, NodeId id, size_t slot) const;

  Errata errata_;
  /// By erratum.
  mutable std::vector<Effect> effects_;
  /// The errata of whole kinds stand under the empty name.
  std::unordered_map<std::string, std::vector<size_t>> by_tensor_;
  std::unordered_map<std::string, Envelope> sources_;
};

/// Throws a CannotRun if an erratum names a tensor that the graph lacks, or that another operator
/// makes. It would otherwise be left out in silence.
void checkErrataFit(const Errata& errata, const std::vector<const Block*>& blocks);
/// Reads a file, and checks it so.
Errata readErrataFor(const Path& path, const Graph& graph);

/// Makes a run of the model give what the device gives.
class ErrataObserver : public Observer {
 public:
  /// `next` sees the device's tensors. It may be null, and must outlive this.
  ErrataObserver(Errata errata, Edition edition, const Options& options, Observer* next = nullptr)
      : errata_(std::move(errata)), evaluator_(options, edition), next_(next) {}

  bool wants(const LinkedBlock& block, TensorId tensor) const override;
  void observe(const Place& place, TensorId tensor, Tensor& value) override;
  const ErrataEvaluator& errata() const { return errata_; }

 private:
  struct HeldOperand {
    Tensor value;
    /// The results that are yet to be computed from it.
    int64_t uses = 0;
  };

  int64_t usesOf(const LinkedBlock& block, TensorId tensor) const;
  Tensor recompute(const LinkedBlock& block, TensorId tensor);

  ErrataEvaluator errata_;
  EnvelopeEvaluator evaluator_;
  Observer* next_;
  std::map<const TensorDecl*, HeldOperand> operands_;
};

}  // namespace assay

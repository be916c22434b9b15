#include "diff/limits.h"

#include <fmt/format.h>

#include "core/text.h"
#include "tosa_assay/cannot_run.h"

namespace assay {
namespace {

enum class Fit : uint8_t { None, AnyFloat, Operator, Name };

Fit fitOf(const Tolerance& tolerance, const LinkedBlock& block, TensorId id) {
  const TensorDecl& tensor = block.tensor(id);
  if (tolerance.target.empty()) {
    const bool is_covered = tolerance.covers_integers && tensor.type != DType::Bool;
    return is_covered || isFloat(tensor.type) ? Fit::AnyFloat : Fit::None;
  }
  if (matchesPattern(tolerance.target, tensor.name)) return Fit::Name;
  const NodeId producer = block.tensors[id].producer;
  const bool is_its_operator =
      producer != kNone && opNamed(tolerance.target) == block.node(producer).op;
  return is_its_operator ? Fit::Operator : Fit::None;
}

bool fitsAnything(const Tolerance& tolerance, const SubgraphTraverser& model) {
  for (const SubgraphTraverser* traverser : model.allTraversers()) {
    const LinkedBlock& block = traverser->linked();
    for (TensorId id = 0; id < std::ssize(block.tensors); ++id) {
      if (fitOf(tolerance, block, id) != Fit::None) return true;
    }
  }
  return false;
}

}  // namespace

Limits::Limits(std::span<const Tolerance> tolerances, const SubgraphTraverser& model)
    : tolerances_(tolerances) {
  for (const Tolerance& tolerance : tolerances) {
    // One command line may serve many graphs, not all of which have every operator.
    const bool is_name = !tolerance.target.empty() && !opNamed(tolerance.target);
    if (!is_name || fitsAnything(tolerance, model)) continue;
    throw CannotRun(fmt::format("a limit is set for {}, which is no tensor or operator",
                                quote(tolerance.target)));
  }
}

const Tolerance* Limits::find(const BlockRun& run, TensorId tensor) const {
  const Tolerance* chosen = nullptr;
  Fit best = run.is_dumped[tensor] ? Fit::AnyFloat : Fit::Operator;
  for (const Tolerance& tolerance : tolerances_) {
    const Fit fit = fitOf(tolerance, run.block(), tensor);
    if (fit < best) continue;
    best = fit;
    chosen = &tolerance;
  }
  const bool is_hidden_constant = !run.is_dumped[tensor] && run.block().isConstant(tensor);
  return is_hidden_constant || run.block().tensor(tensor).type == DType::Shape ? nullptr : chosen;
}

}  // namespace assay

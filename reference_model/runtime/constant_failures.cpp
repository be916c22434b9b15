#include "runtime/constant_failures.h"

#include <algorithm>

#include "core/elements.h"
#include "core/float_environment.h"
#include "runtime/control_flow.h"
#include "runtime/diagnostic_log.h"
#include "runtime/engine.h"
#include "runtime/model.h"

namespace assay {
namespace {

/// Each value is in one of three states. A known one has elements, an unknown one has only a type
/// and a shape, and one that depends on a node in error has neither.
using Values = std::vector<Tensor>;

Tensor unknown(const TensorDecl& tensor) {
  return {tensor.type, tensor.type, tensor.unranked ? Shape{kDynamicDim} : tensor.shape, nullptr};
}

bool isKnown(const Tensor& value) { return static_cast<bool>(value); }
bool isLost(const Tensor& value) { return value.type() == DType::Unknown; }
bool areAlike(const Tensor& a, const Tensor& b) { return a && b ? identical(a, b) : !a && !b; }

bool hasRequire(const OpDef& def) {
  return std::ranges::count(def.rules, CheckKind::Require, &Rule::kind) > 0;
}

class ConstantWalk {
 public:
  ConstantWalk(const SubgraphTraverser& entry, const Options& options, DiagnosticLog& log)
      : entry_(entry), engine_(options, entry.edition()), log_(log) {}

  Values run(const SubgraphTraverser& traverser, Values inputs) {
    const LinkedBlock& block = traverser.linked();
    Values values;
    for (const TensorDecl& tensor : block.block->tensors) values.push_back(unknown(tensor));
    for (size_t i = 0; i < inputs.size(); ++i) store(block, block.inputs[i], inputs[i], values);

    const std::vector<bool> is_wanted = wantedTensors(traverser);
    std::vector<size_t> reads_left;
    for (const LinkedTensor& links : block.tensors)
      reads_left.push_back(links.consumers.size() + (links.is_output ? 1 : 0));

    for (const NodeId id : block.order) {
      engine_.environment.checkpoint();
      const LinkedNode& links = block.nodes[id];
      Values operands;
      for (const TensorId input : links.inputs) {
        operands.push_back(values[input]);
        if (--reads_left[input] == 0) values[input] = unknown(block.tensor(input));
      }
      const NodeFacts& facts = traverser.facts()[id];
      Values results;
      if ((facts.can_run || facts.is_unresolved) && std::ranges::none_of(operands, isLost)) {
        const bool is_needed =
            std::ranges::any_of(links.outputs, [&](TensorId output) { return is_wanted[output]; });
        results = runNode(block, id, facts, std::move(operands), is_needed);
      }
      results.resize(links.outputs.size());
      for (size_t i = 0; i < results.size(); ++i)
        store(block, links.outputs[i], results[i], values);
    }
    Values outputs;
    for (const TensorId output : block.outputs) outputs.push_back(values[output]);
    return outputs;
  }

 private:
  /// A variable stays unknown, as a run may start it from a file or from the run before.
  static void store(const LinkedBlock& block, TensorId id, const Tensor& value, Values& values) {
    if (!block.tensor(id).is_variable) values[id] = value;
  }

  /// Those on which a check may depend. No time or memory is spent on the others.
  std::vector<bool> wantedTensors(const SubgraphTraverser& traverser) const {
    const LinkedBlock& block = traverser.linked();
    std::vector<bool> is_wanted(block.tensors.size(), false);
    for (const TensorId output : block.outputs) is_wanted[output] = &traverser != &entry_;
    for (auto id = block.order.rbegin(); id != block.order.rend(); ++id) {
      const LinkedNode& links = block.nodes[*id];
      const OpDef* def = findOperator(block.node(*id).op, entry_.edition());
      const bool reads_values =
          def != nullptr &&
          (hasRequire(*def) || def->family == Family::ControlFlow ||
           traverser.facts()[*id].needs_recheck ||
           std::ranges::any_of(links.outputs, [&](TensorId output) { return is_wanted[output]; }));
      for (const TensorId input : links.inputs) is_wanted[input] = is_wanted[input] || reads_values;
    }
    return is_wanted;
  }

  /// Gives no results if the node turns out to be in error.
  Values runNode(const LinkedBlock& block, NodeId id, const NodeFacts& facts, Values operands,
                 bool is_needed) {
    const Node& node = block.node(id);
    const OpDef& def = findOperator(node.op, entry_.edition())->formFor(node.outputs.size());
    std::vector<const Tensor*> inputs;
    std::vector<OpCheck::Input> checked;
    for (size_t i = 0; i < operands.size(); ++i) {
      inputs.push_back(&operands[i]);
      checked.push_back(
          {&block.tensor(block.nodes[id].inputs[i]), operands[i] ? inputs[i] : nullptr});
    }
    std::vector<const TensorDecl*> outputs;
    Values results;
    for (const TensorId output : block.nodes[id].outputs)
      results.push_back(unknown(*outputs.emplace_back(&block.tensor(output))));

    KernelEnvironment& environment = engine_.environment;
    std::vector<Diagnostic> failures;
    OpCheck check(node, std::move(checked), outputs, environment.level, environment.edition,
                  failures);
    const bool is_in_error =
        facts.can_run && facts.needs_recheck && !validateNode(def, check, kAllFeatures).can_run;
    // Validation has reported what else the node fails.
    if (!is_in_error) failures.clear();
    if (is_in_error) {
      results.clear();
    } else if (facts.has_empty_tensor) {
      reportEmptyTensor(check);
      results.clear();
    } else if (def.family == Family::Constant) {
      if (outputs[0]->value) results[0] = outputs[0]->value;
    } else if (def.family == Family::ControlFlow) {
      // Only a node with static shapes has been checked against its blocks for certain.
      if (facts.can_run) runBlocks(block, id, std::move(operands), results);
    } else if (facts.can_run && canEvaluate(def, operands) && (is_needed || hasRequire(def))) {
      results = engine_.evaluatePlain(node, inputs, outputs, failures);
    } else if (def.check_known != nullptr) {
      OpContext context(node, inputs, outputs, environment);
      def.check_known(context);
      std::ranges::move(context.takeDiagnostics(), std::back_inserter(failures));
    }
    for (Diagnostic& failure : failures) log_.add(block, id, std::move(failure));
    return results;
  }

  static bool canEvaluate(const OpDef& def, const Values& operands) {
    return def.evaluate != nullptr && def.family != Family::Custom &&
           (def.variation == Variation::None || std::ranges::all_of(operands, isKnown));
  }

  /// Replaces the results, which are unknown, if the known values decide the path to the end.
  void runBlocks(const LinkedBlock& block, NodeId id, Values operands, Values& results) {
    const auto call = [&](const Frame&, const LinkedBlock& called, Values inputs) {
      return run(*entry_.traverserOf(called.block->name), std::move(inputs));
    };
    ControlFlow<Tensor> flow(entry_, block, id, std::move(operands));
    while (const std::optional<Tensor> condition = flow.nextCondition(call)) {
      if (!*condition || ++iterations_ > engine_.options.max_loop_iterations) return;
      const bool holds = integerAt(*condition, 0) != 0;
      const Values before = flow.values();
      flow.follow(holds, call);
      // Each further iteration would be the same as this one.
      if (flow.isLoop() && holds && std::ranges::equal(before, flow.values(), areAlike)) return;
    }
    results = flow.takeResults();
  }

  const SubgraphTraverser& entry_;
  Engine engine_;
  DiagnosticLog& log_;
  int64_t iterations_ = 0;
};

}  // namespace

RunResult checkWithoutInputs(const Model& model) {
  const SubgraphTraverser& entry = model.traverser();
  RunResult result{.diagnostics = model.staticDiagnostics()};
  if (std::ranges::count(result.diagnostics, CheckKind::SubgraphErrorIf, &Diagnostic::kind) == 0) {
    Options options = model.options();
    options.level = effectiveLevel(options.level, model.graph());
    options.mode = Mode::Normal;
    options.custom_op_library.clear();
    const DefaultFloatEnvironment exact;
    DiagnosticLog log;
    log.startEvaluation();
    ConstantWalk(entry, options, log).run(entry, {});
    log.finishEvaluation();
    std::ranges::copy(log.diagnostics(), std::back_inserter(result.diagnostics));
  }
  result.status = statusOf(result.diagnostics);
  return result;
}

}  // namespace assay

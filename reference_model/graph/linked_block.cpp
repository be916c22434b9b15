#include "graph/linked_block.h"

#include <algorithm>
#include <array>
#include <functional>
#include <queue>

#include "core/text.h"
#include "graph/origin.h"

namespace assay {
namespace {

constexpr Rule kDuplicateTensor{"duplicate-tensor", CheckKind::SubgraphErrorIf,
                                "tensor \"{tensor}\" is declared more than once"};
constexpr Rule kUnknownTensor{"unknown-tensor", CheckKind::SubgraphErrorIf,
                              "{role} \"{tensor}\" is not declared in the block"};
constexpr Rule kTwoProducers{"two-producers", CheckKind::SubgraphErrorIf,
                             "tensor \"{tensor}\" already gets its value from {first_source}"};
constexpr Rule kNoProducer{"no-producer", CheckKind::SubgraphErrorIf,
                           "{role} \"{tensor}\" is neither a graph input nor a node's result"};
constexpr Rule kCycle{"cycle", CheckKind::SubgraphErrorIf,
                      "the node depends on its own result, through {tensors}"};

class Linker {
 public:
  Linker(const Block& block, std::vector<Diagnostic>& diagnostics)
      : block_(block), diagnostics_(diagnostics) {
    linked_.block = &block;
    linked_.nodes.resize(block.nodes.size());
    linked_.tensors.resize(block.tensors.size());
  }

  LinkedBlock link() && {
    indexTensors();
    linkInputs();
    for (NodeId id = 0; id < std::ssize(block_.nodes); ++id) linkNode(id);
    linkOutputs();
    checkOperandsAreProduced();
    sortNodes();
    return std::move(linked_);
  }

 private:
  template <class... Values>
  void fail(const Rule& rule, NodeId node, const Values&... values) {
    diagnostics_.push_back(makeDiagnostic(kGraphScope, rule, {toRuleValue(values)...}));
    linked_.locate(diagnostics_.back(), node);
  }

  TensorId resolve(const std::string& name, std::string_view role, NodeId node) {
    const TensorId id = linked_.find(name);
    if (id == kNone) {
      fail(kUnknownTensor, node, role, name);
      if (node != kNone) linked_.nodes[node].resolved = false;
    }
    return id;
  }

  void indexTensors() {
    linked_.ids.reserve(block_.tensors.size());
    for (TensorId id = 0; id < std::ssize(block_.tensors); ++id) {
      const std::string& name = block_.tensors[id].name;
      if (!linked_.ids.emplace(name, id).second) fail(kDuplicateTensor, kNone, name);
    }
  }

  void linkInputs() {
    for (const std::string& name : block_.inputs) {
      const TensorId id = linked_.inputs.emplace_back(resolve(name, "graph input", kNone));
      if (id == kNone) continue;
      if (linked_.tensors[id].is_input) fail(kTwoProducers, kNone, name, "the graph's inputs");
      linked_.tensors[id].is_input = true;
    }
  }

  void linkNode(NodeId id) {
    LinkedNode& node = linked_.nodes[id];
    node.inputs.reserve(block_.nodes[id].inputs.size());
    for (const std::string& name : block_.nodes[id].inputs) {
      const TensorId input = node.inputs.emplace_back(resolve(name, "operand", id));
      if (input != kNone) linked_.tensors[input].consumers.push_back(id);
    }
    for (const std::string& name : block_.nodes[id].outputs) {
      const TensorId output = node.outputs.emplace_back(resolve(name, "result", id));
      if (output == kNone || block_.tensors[output].is_variable) continue;
      LinkedTensor& tensor = linked_.tensors[output];
      if (tensor.is_input) {
        fail(kTwoProducers, id, name, "the graph's inputs");
      } else if (tensor.producer != kNone) {
        fail(kTwoProducers, id, name, "node " + std::to_string(tensor.producer));
      } else {
        tensor.producer = id;
      }
    }
  }

  bool lacksProducer(TensorId id) const {
    return id != kNone && linked_.tensors[id].producer == kNone && !linked_.tensors[id].is_input &&
           !block_.tensors[id].is_variable;
  }

  void linkOutputs() {
    for (const std::string& name : block_.outputs) {
      const TensorId id = linked_.outputs.emplace_back(resolve(name, "graph output", kNone));
      if (id != kNone) linked_.tensors[id].is_output = true;
      if (lacksProducer(id)) fail(kNoProducer, kNone, "graph output", name);
    }
  }

  void checkOperandsAreProduced() {
    for (TensorId id = 0; id < std::ssize(block_.tensors); ++id) {
      const std::vector<NodeId>& consumers = linked_.tensors[id].consumers;
      if (!consumers.empty() && lacksProducer(id)) {
        fail(kNoProducer, consumers.front(), "operand", block_.tensors[id].name);
      }
    }
  }

  /// Always takes the ready node that comes first in the file, which keeps the reads and writes of
  /// a variable in their written order.
  void sortNodes() {
    std::vector<int> waiting_for(block_.nodes.size(), 0);
    for (const LinkedTensor& tensor : linked_.tensors) {
      if (tensor.producer == kNone) continue;
      for (const NodeId consumer : tensor.consumers) ++waiting_for[consumer];
    }
    std::priority_queue<NodeId, std::vector<NodeId>, std::greater<>> ready;
    for (NodeId id = 0; id < std::ssize(block_.nodes); ++id) {
      if (waiting_for[id] == 0) ready.push(id);
    }
    std::vector<bool> produced(block_.tensors.size(), false);
    while (!ready.empty()) {
      const NodeId id = linked_.order.emplace_back(ready.top());
      ready.pop();
      for (const TensorId output : linked_.nodes[id].outputs) {
        if (output == kNone || linked_.tensors[output].producer != id || produced[output]) continue;
        produced[output] = true;
        for (const NodeId consumer : linked_.tensors[output].consumers) {
          if (--waiting_for[consumer] == 0) ready.push(consumer);
        }
      }
    }
    if (linked_.order.size() < block_.nodes.size()) reportCycles(waiting_for);
  }

  /// A node that still waits has an operand whose producer also waits. Following those operands
  /// backwards must end on a cycle.
  void reportCycles(const std::vector<int>& waiting_for) {
    const auto awaited = [&](NodeId id) {
      const std::vector<TensorId>& inputs = linked_.nodes[id].inputs;
      return *std::find_if(inputs.begin(), inputs.end(), [&](TensorId input) {
        const NodeId producer = input == kNone ? kNone : linked_.tensors[input].producer;
        return producer != kNone && waiting_for[producer] > 0;
      });
    };
    std::vector<NodeId> reached_from(block_.nodes.size(), kNone);
    for (NodeId start = 0; start < std::ssize(block_.nodes); ++start) {
      if (waiting_for[start] == 0) continue;
      NodeId id = start;
      for (; reached_from[id] == kNone; id = linked_.tensors[awaited(id)].producer) {
        reached_from[id] = start;
      }
      if (reached_from[id] != start) continue;
      std::vector<std::string> ring;
      for (NodeId member = id; ring.empty() || member != id;) {
        const TensorId operand = awaited(member);
        ring.push_back(block_.tensors[operand].name);
        member = linked_.tensors[operand].producer;
      }
      fail(kCycle, id, quoteList(ring));
    }
  }

  const Block& block_;
  std::vector<Diagnostic>& diagnostics_;
  LinkedBlock linked_;
};

}  // namespace

TensorId LinkedBlock::find(std::string_view name) const {
  const auto found = ids.find(name);
  return found == ids.end() ? kNone : found->second;
}

bool LinkedBlock::isConstant(TensorId id) const {
  const NodeId producer = tensors[id].producer;
  return producer != kNone &&
         (node(producer).op == Op::Const || node(producer).op == Op::ConstShape);
}

void LinkedBlock::locate(Diagnostic& diagnostic, NodeId id) const {
  // A node with very many operands can fail once for each, so a diagnostic keeps only so much.
  constexpr size_t kMostNames = 16;
  constexpr size_t kLongestText = 4096;
  const auto shortened = [&](const std::vector<std::string>& names) {
    std::vector<std::string> kept;
    for (size_t i = 0; i < std::min(names.size(), kMostNames); ++i) {
      kept.push_back(names[i].substr(0, kLongestText));
    }
    return kept;
  };
  diagnostic.block = block->name.substr(0, kLongestText);
  diagnostic.node = id;
  if (id == kNone) return;
  const NodeOrigin* origin = node(id).origin.get();
  if (origin != nullptr) diagnostic.node = origin->position;
  diagnostic.op = origin != nullptr ? origin->op : nameOf(node(id).op);
  diagnostic.location = node(id).location.substr(0, kLongestText);
  if (node(id).source) diagnostic.source = *node(id).source;
  diagnostic.inputs = shortened(origin != nullptr ? origin->inputs : node(id).inputs);
  diagnostic.outputs = shortened(origin != nullptr ? origin->outputs : node(id).outputs);
}

LinkedBlock linkBlock(const Block& block, std::vector<Diagnostic>& diagnostics) {
  return Linker(block, diagnostics).link();
}

std::span<const Rule* const> linkRules() {
  static constexpr std::array kRules{&kDuplicateTensor, &kUnknownTensor, &kTwoProducers,
                                     &kNoProducer, &kCycle};
  return kRules;
}

}  // namespace assay

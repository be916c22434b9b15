#include "legacy/outer_tensors.h"

#include <algorithm>
#include <unordered_map>

#include "core/text.h"
#include "legacy/fresh_names.h"

namespace assay {
namespace {

struct Scope {
  OldBlock* block;
  /// The first node that calls the block, and the scope of that node.
  OldNode* call = nullptr;
  Scope* outer = nullptr;
  bool has_other_calls = false;
  /// Positions among the block's tensors.
  std::unordered_map<std::string, size_t> declared;
  FreshNames names;
};

bool isControlFlow(const OldNode& node) {
  return node.op == old_op::kCondIf || node.op == old_op::kWhileLoop;
}

class OuterTensors {
 public:
  OuterTensors(OldGraph& graph, Allowance& allowance) : allowance_(allowance) {
    for (OldBlock& block : graph.blocks) scopes_.emplace(block.name, Scope{&block});
    reached_.push_back(&scopes_.at(graph.blocks.front().name));
    // Entering a scope adds those that it calls.
    size_t next = 0;
    while (next < reached_.size()) enter(*reached_[next++]);
    std::ranges::reverse(reached_);
  }

  /// From the inside out, since passing a tensor in is one more use of it.
  void pass() {
    for (Scope* scope : reached_) {
      if (scope->outer == nullptr) continue;
      const OldBlock& block = *scope->block;
      for (const OldNode& node : block.nodes) {
        for (const std::string& name : node.inputs) resolve(*scope, name, true);
        for (const std::string& name : node.outputs) resolve(*scope, name, false);
      }
      // A loop's body gains outputs on the way.
      const std::vector<std::string> outputs = block.outputs;
      for (const std::string& name : outputs) resolve(*scope, name, true);
    }
  }

 private:
  void enter(Scope& scope) {
    OldBlock& block = *scope.block;
    for (size_t i = 0; i < block.tensors.size(); ++i) {
      scope.declared.emplace(block.tensors[i].name, i);
      scope.names.reserve(block.tensors[i].name);
    }
    for (const std::string& name : block.inputs) {
      if (const TensorDecl* outer = findOutside(scope, name)) declare(scope, *outer, name);
    }
    for (OldNode& node : block.nodes) {
      if (isControlFlow(node)) noteCalls(scope, node);
    }
  }

  void noteCalls(Scope& scope, OldNode& node) {
    for (const std::string& name : node.attributes.blocks) {
      const auto found = scopes_.find(name);
      if (found == scopes_.end()) continue;
      Scope& called = found->second;
      if (called.call == nullptr && &called != reached_.front()) {
        called.call = &node;
        called.outer = &scope;
        reached_.push_back(&called);
      }
      called.has_other_calls |= called.call != &node;
    }
  }

  /// Null if the block itself declares the name, or none around it does.
  const TensorDecl* findOutside(const Scope& scope, const std::string& name) {
    if (scope.declared.contains(name)) return nullptr;
    for (const Scope* outer = scope.outer; outer != nullptr; outer = outer->outer) {
      allowance_.charge(sizeof(std::string) + name.size());
      const auto found = outer->declared.find(name);
      if (found != outer->declared.end()) return &outer->block->tensors[found->second];
    }
    return nullptr;
  }

  /// Returns the name that the tensor gets there.
  std::string declare(Scope& scope, TensorDecl tensor, const std::string& wanted) {
    allowance_.charge(sizeof(TensorDecl) + 4 * wanted.size() +
                      sizeof(int64_t) * tensor.shape.size());
    tensor.name = scope.names.take(wanted);
    scope.declared.emplace(tensor.name, scope.block->tensors.size());
    return scope.block->tensors.emplace_back(std::move(tensor)).name;
  }

  void resolve(Scope& scope, const std::string& name, bool is_read) {
    const TensorDecl* outer = findOutside(scope, name);
    if (outer == nullptr) return;
    if (outer->is_variable) {
      declare(scope, *outer, name);
    } else if (is_read) {
      passIn(*scope.call, *scope.outer, TensorDecl(*outer));
    }
  }

  void passIn(OldNode& call, Scope& caller, const TensorDecl& tensor) {
    if (std::ranges::count(tensor.shape, -1) > 0) {
      throw CannotRun("tensor " + quote(tensor.name) +
                      " cannot be passed into a block, since its shape has a -1");
    }
    const bool is_loop = call.op == old_op::kWhileLoop;
    const std::vector<std::string>& called = call.attributes.blocks;
    call.inputs.push_back(tensor.name);
    if (is_loop) call.outputs.push_back(declare(caller, tensor, tensor.name + ".carried"));
    for (size_t i = 0; i < called.size(); ++i) {
      if (!scopes_.contains(called[i]) || (i == 1 && called[1] == called[0])) continue;
      Scope& scope = scopes_.at(called[i]);
      if (scope.has_other_calls) {
        throw CannotRun("tensor " + quote(tensor.name) + " cannot be passed into block " +
                        quote(called[i]) + ", since several operators call that");
      }
      scope.block->inputs.push_back(declare(scope, tensor, tensor.name));
      if (is_loop && i == 1) scope.block->outputs.push_back(scope.block->inputs.back());
    }
  }

  Allowance& allowance_;
  std::unordered_map<std::string, Scope> scopes_;
  /// By depth.
  std::vector<Scope*> reached_;
};

}  // namespace

void passOuterTensors(OldGraph& graph, Allowance& allowance) {
  if (!graph.blocks.empty()) OuterTensors(graph, allowance).pass();
}

}  // namespace assay

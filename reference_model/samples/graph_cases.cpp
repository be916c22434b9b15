#include "samples/rule_case.h"

namespace assay::samples {
namespace {

using enum CheckKind;
using Change = void (*)(SampleGraph&);

/// Each change is made to the operator's sample. Without `inside`, the sample itself is that side.
struct Pair {
  std::string_view rule;
  CheckKind kind;
  Op op;
  Change trip;
  Change inside = [](SampleGraph&) {};
  /// The last edition in which `trip` fails the rule.
  Edition until = kNewestEdition;
};

Node& lastNode(SampleGraph& t) { return t.main().nodes.back(); }

void declareLike(SampleGraph& t, std::string_view original, const std::string& name) {
  TensorDecl copy = t.tensor(original);
  copy.name = name;
  t.main().tensors.push_back(copy);
}

/// Appends a node that copies `from` to a new tensor named "copy".
void addCopy(SampleGraph& t, const std::string& from) {
  declareLike(t, "out0", "copy");
  t.main().nodes.push_back({.op = Op::Identity, .inputs = {from}, .outputs = {"copy"}});
}

/// Adds an input that is an output too, and that no node reads.
void passThrough(SampleGraph& t, const Shape& shape) {
  t.main().tensors.push_back({.name = "through", .type = DType::Int8, .shape = shape});
  t.main().inputs.emplace_back("through");
  t.main().outputs.emplace_back("through");
  t.inputs.push_back(Tensor::zeros(DType::Int8, shape));
}

/// Gives a constant or variable so many bytes of data in the file.
void setData(TensorDecl& tensor, int64_t bytes) {
  tensor.value = {};
  tensor.misfit_bytes = bytes;
}

/// Declares a variable in the first block that control flow calls, and in the entry block.
void shareVariable(SampleGraph& t, DType inner_type) {
  t.main().tensors.push_back({.name = "state", .type = DType::Int8, .is_variable = true});
  t.graph.blocks[1].tensors.push_back({.name = "state", .type = inner_type, .is_variable = true});
}

/// Makes the second called block a copy of the entry block, again and again, so that `depth`
/// control flow operators are open in the innermost.
void nest(SampleGraph& t, int depth) {
  const Block outer = t.main();
  size_t caller = 0;
  for (int level = 1; level < depth; ++level) {
    Block inner = outer;
    inner.name = "level" + std::to_string(level);
    if (inner.nodes.back().op == Op::CondIf) {
      // A branch is not passed the condition, so it gets a constant one.
      inner.inputs.erase(inner.inputs.begin());
      inner.tensors[0].value = Tensor::zeros(DType::Bool, {});
      inner.nodes.insert(inner.nodes.begin(), {.op = Op::Const, .outputs = {"in0"}});
    }
    t.graph.blocks[caller].nodes.back().attributes.blocks[1] = inner.name;
    caller = t.graph.blocks.size();
    t.graph.blocks.push_back(inner);
  }
}

void nestAtLevelNone(SampleGraph& t, int depth) {
  t.options.level = Level::None;
  nest(t, depth);
}

// clang-format off
const Pair kPairs[] = {
    {"graph.duplicate-tensor", SubgraphErrorIf, Op::Abs,
     [](SampleGraph& t) { declareLike(t, "in0", "in0"); }, [](SampleGraph& t) { declareLike(t, "in0", "In0"); }},
    {"graph.unknown-tensor", SubgraphErrorIf, Op::Abs, [](SampleGraph& t) { lastNode(t).inputs[0] = "x"; }},
    {"graph.unknown-tensor", SubgraphErrorIf, Op::Abs, [](SampleGraph& t) { lastNode(t).outputs[0] = "x"; }},
    {"graph.unknown-tensor", SubgraphErrorIf, Op::Abs, [](SampleGraph& t) { t.main().inputs[0] = "x"; }},
    {"graph.unknown-tensor", SubgraphErrorIf, Op::Abs, [](SampleGraph& t) { t.main().outputs[0] = "x"; }},
    {"graph.two-producers", SubgraphErrorIf, Op::Abs,
     [](SampleGraph& t) { t.main().nodes.push_back(Node(lastNode(t))); }, [](SampleGraph& t) { addCopy(t, "in0"); }},
    {"graph.two-producers", SubgraphErrorIf, Op::Abs,
     [](SampleGraph& t) { t.main().inputs.emplace_back("out0"); }, [](SampleGraph& t) { t.main().outputs.emplace_back("in0"); }},
    {"graph.no-producer", SubgraphErrorIf, Op::Abs, [](SampleGraph& t) { t.main().inputs.clear(); }},
    {"graph.no-producer", SubgraphErrorIf, Op::Abs,
     [](SampleGraph& t) { t.main().nodes.clear(); }, [](SampleGraph& t) { declareLike(t, "in0", "unused"); }},
    {"graph.cycle", SubgraphErrorIf, Op::Abs,
     [](SampleGraph& t) { addCopy(t, "out0"); t.main().nodes[0].inputs = {"copy"}; },
     [](SampleGraph& t) { addCopy(t, "in0"); t.main().nodes[0].inputs = {"copy"}; }},
    {"graph.missing-block", SubgraphErrorIf, Op::CondIf, [](SampleGraph& t) { t.graph.blocks.pop_back(); }},
    {"graph.missing-block", SubgraphErrorIf, Op::Abs, [](SampleGraph& t) { t.graph.blocks.clear(); }},
    {"graph.duplicate-block", SubgraphErrorIf, Op::CondIf,
     [](SampleGraph& t) { t.graph.blocks.push_back({.name = "then"}); },
     [](SampleGraph& t) { t.graph.blocks.push_back({.name = "unused"}); }},
    {"graph.shape-input", SubgraphErrorIf, Op::Tile,
     [](SampleGraph& t) { t.main().nodes.erase(t.main().nodes.begin()); t.main().inputs.emplace_back("in1"); },
     [](SampleGraph& t) { t.main().outputs.emplace_back("in1"); }},
    {"graph.unknown-operator", ErrorIf, Op::Abs, [](SampleGraph& t) { lastNode(t).op = Op::Unknown; }},
    {"graph.unknown-operator", ErrorIf, Op::Abs, [](SampleGraph& t) { lastNode(t).op = Op::Dim; },
     [](SampleGraph&) {}, Edition::Tosa10},
    {"graph.draft-feature", SubgraphErrorIf, Op::Abs,
     [](SampleGraph& t) { t.tensor("in0").unranked = true; }, [](SampleGraph& t) { t.graph.version.draft = true; },
     Edition::Tosa10},

    {"graph.empty-tensor", Require, Op::Const,
     [](SampleGraph& t) { t.tensor("out0").value = Tensor::zeros(DType::Int8, t.tensor("out0").shape = {2, 0}); }},
    {"graph.empty-tensor", Require, Op::Const,
     [](SampleGraph& t) { t.tensor("out0").value = Tensor::zeros(DType::Int8, t.tensor("out0").shape = {-3}); }},
    {"graph.empty-tensor", Require, Op::Abs,
     [](SampleGraph& t) { passThrough(t, {0}); }, [](SampleGraph& t) { passThrough(t, {1}); }},

    {"graph.variable-type", ErrorIf, Op::Abs,
     [](SampleGraph& t) { t.main().tensors.push_back({.name = "v", .type = DType::Bf16, .is_variable = true}); },
     [](SampleGraph& t) { t.main().tensors.push_back({.name = "v", .type = DType::Fp16, .is_variable = true}); }},
    {"graph.variable-data", SubgraphErrorIf, Op::VariableRead,
     [](SampleGraph& t) { setData(t.tensor("in0"), 5); }, [](SampleGraph& t) { setData(t.tensor("in0"), 6); }},
    {"graph.variable-redeclared", Require, Op::VariableRead,
     [](SampleGraph& t) { declareLike(t, "in0", "again"); t.tensor("again").variable_name = "in0"; },
     [](SampleGraph& t) { declareLike(t, "in0", "again"); }},
    {"graph.variable-redeclared", Require, Op::CondIf,
     [](SampleGraph& t) { shareVariable(t, DType::Fp32); }, [](SampleGraph& t) { shareVariable(t, DType::Int8); }},
    {"graph.variable-target", ErrorIf, Op::VariableRead,
     [](SampleGraph& t) { lastNode(t).op = Op::Identity; t.options.profiles = {"PRO-INT"}; },
     [](SampleGraph& t) { lastNode(t).op = Op::Identity; t.options.extensions = {"EXT-VARIABLE"}; }},
    {"graph.unwritten-variable", Require, Op::VariableRead, [](SampleGraph& t) { setData(t.tensor("in0"), 0); }},
    {"variable.undeclared", Require, Op::Variable, [](SampleGraph& t) { t.tensor("out0").is_variable = false; }},
    {"variable_write.undeclared", Require, Op::VariableWrite, [](SampleGraph& t) { t.tensor("out0").is_variable = false; }},
    {"variable_read.undeclared", Require, Op::VariableRead,
     [](SampleGraph& t) { t.tensor("in0").is_variable = false; t.main().nodes.push_back({.op = Op::Const, .outputs = {"in0"}}); }},

    // Data may be padded to a multiple of 8 bytes.
    {"const.data-length", ErrorIf, Op::Const,
     [](SampleGraph& t) { setData(t.tensor("out0"), 5); }, [](SampleGraph& t) { setData(t.tensor("out0"), 6); }},
    {"const.data-length", ErrorIf, Op::Const,
     [](SampleGraph& t) { setData(t.tensor("out0"), 9); }, [](SampleGraph& t) { setData(t.tensor("out0"), 8); }},
    {"const_shape.data-length", ErrorIf, Op::ConstShape,
     [](SampleGraph& t) { setData(t.tensor("out0"), 15); }, [](SampleGraph& t) { setData(t.tensor("out0"), 16); }},
    {"concat_shape.no-input", ErrorIf, Op::ConcatShape, [](SampleGraph& t) { lastNode(t).inputs.clear(); },
     [](SampleGraph& t) { lastNode(t).inputs.pop_back(); t.tensor("out0").shape = {1}; }},
    {"concat.no-input", ErrorIf, Op::Concat, [](SampleGraph& t) { lastNode(t).inputs.clear(); },
     [](SampleGraph& t) { lastNode(t).inputs.pop_back(); t.tensor("out0").shape = {2, 3}; }},

    {"cond_if.block-inputs", ErrorIf, Op::CondIf, [](SampleGraph& t) { lastNode(t).inputs.emplace_back("in1"); }},
    {"cond_if.block-inputs", ErrorIf, Op::CondIf, [](SampleGraph& t) { t.graph.blocks[2].tensors[0].shape = {6}; }},
    {"cond_if.block-outputs", ErrorIf, Op::CondIf, [](SampleGraph& t) { t.graph.blocks[1].outputs.clear(); }},
    {"cond_if.block-outputs", ErrorIf, Op::CondIf, [](SampleGraph& t) { t.tensor("out0").type = DType::Int16; }},
    {"while_loop.block-inputs", ErrorIf, Op::WhileLoop, [](SampleGraph& t) { t.graph.blocks[1].inputs.clear(); }},
    {"while_loop.block-inputs", ErrorIf, Op::WhileLoop, [](SampleGraph& t) { t.graph.blocks[2].tensors[0].shape = {6}; }},
    {"while_loop.block-outputs", ErrorIf, Op::WhileLoop, [](SampleGraph& t) { t.graph.blocks[2].outputs.clear(); }},
    {"while_loop.condition", ErrorIf, Op::WhileLoop, [](SampleGraph& t) { t.graph.blocks[1].outputs.clear(); }},
    {"while_loop.condition", ErrorIf, Op::WhileLoop, [](SampleGraph& t) { t.graph.blocks[1].tensors[1].type = DType::Int8; }},
    {"while_loop.condition", ErrorIf, Op::WhileLoop,
     [](SampleGraph& t) { t.graph.blocks[1].tensors[1].shape = {2}; setData(t.graph.blocks[1].tensors[1], 2); },
     [](SampleGraph& t) { t.graph.blocks[1].tensors[1].shape = {1, 1}; }},
    {"cond_if.nesting", ErrorIf, Op::CondIf, [](SampleGraph& t) { nest(t, 7); }, [](SampleGraph& t) { nest(t, 6); }},
    {"cond_if.nesting", ErrorIf, Op::CondIf,
     [](SampleGraph& t) { nestAtLevelNone(t, 257); }, [](SampleGraph& t) { nestAtLevelNone(t, 256); }},
    {"while_loop.nesting", ErrorIf, Op::WhileLoop, [](SampleGraph& t) { nest(t, 7); }, [](SampleGraph& t) { nest(t, 6); }},
    {"while_loop.nesting", ErrorIf, Op::WhileLoop, [](SampleGraph& t) { lastNode(t).attributes.blocks[1] = "main"; }},
};
// clang-format on

}  // namespace

std::vector<RuleCase> graphCases(Edition edition) {
  std::vector<RuleCase> cases;
  for (const Pair& pair : kPairs) {
    if (edition < editionOf(pair.op) || edition > pair.until) continue;
    NodeText sample = sampleOf(pair.op);
    sample.edition = edition;
    RuleCase& added =
        cases.emplace_back(RuleCase{std::string(pair.rule), pair.kind, sample, sample});
    pair.trip(added.trip);
    pair.inside(added.inside);
  }
  return cases;
}

}  // namespace assay::samples

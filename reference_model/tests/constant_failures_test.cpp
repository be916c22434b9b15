#include "runtime/constant_failures.h"

#include "graph/builder.h"
#include "runtime/model.h"
#include "samples/rule_case.h"
#include "tests/support/test_support.h"

namespace assay::test {
namespace {

using namespace samples;
using DType::Bool, DType::Int32;

/// The rules that fail without inputs, separated by spaces.
std::string failedRules(const Graph& graph, const Options& options = {}) {
  std::string rules;
  for (const Diagnostic& failure : checkWithoutInputs(Model(graph, options)).diagnostics)
    rules += (rules.empty() ? "" : " ") + failure.rule;
  return rules;
}

/// The graph with the inputs of those names, or with all, as constants.
Graph withConstants(const SampleGraph& sample, const std::vector<std::string>& names = {}) {
  Graph graph = sample.graph;
  Block& block = graph.blocks.front();
  for (size_t i = block.inputs.size(); i-- > 0;) {
    if (names.empty() || std::ranges::count(names, block.inputs[i]) > 0)
      bindInput(block, i, sample.inputs[i]);
  }
  return graph;
}

TEST_CASE("without inputs: every REQUIRE is found when all operands are constants") {
  int checked = 0;
  for (const RuleCase& c : allRuleCases(kNewestEdition)) {
    // A library decides CUSTOM's rule, and a run may start a variable from a file.
    if (c.kind != CheckKind::Require || c.rule.starts_with("custom.") ||
        c.rule == "graph.unwritten-variable")
      continue;
    CAPTURE(c.rule);
    CHECK(contains(failedRules(withConstants(c.trip), c.trip.options), c.rule));
    CHECK(failedRules(withConstants(c.inside), c.inside.options) == "");
    CHECK(failedRules(c.inside.graph, c.inside.options) == "");
    ++checked;
  }
  CHECK(checked > 200);
}

TEST_CASE("without inputs: one constant operand decides some REQUIREs, and not others") {
  struct Case {
    std::string node;
    std::string constant;
    std::string_view rule;
  };
  const auto table = [](const std::string& last) {
    std::string node = "TABLE int16[2] int16[513]:";
    for (int i = 0; i < 256; ++i) node += "-20000,20000,";
    return node + last + " -> int32[2]";
  };
  // clang-format off
  const Case cases[] = {
      {"INTDIV int32[2] int32[2]:1,0 -> int32[2]", "in1", "intdiv.zero-divisor"},
      {"INTDIV int32[2] int32[2]:1,0 -> int32[2]", "in0", ""},
      {"INTDIV int32[2]:-2147483648 int32[2]:-1 -> int32[2]", "in1", ""},
      {"ADD int32[2]:2147483647 int32[2] -> int32[2]", "in0", ""},
      {"LOGICAL_LEFT_SHIFT int8[2] int8[1]:8 -> int8[2]", "in1", "logical_left_shift.shift-range"},
      {"LOGICAL_RIGHT_SHIFT int8[2] int8[1]:7 -> int8[2]", "in1", ""},
      {"ARITHMETIC_RIGHT_SHIFT int32[2] int32[2]:0,-1 -> int32[2]", "in1", "arithmetic_right_shift.shift-range"},
      {"MUL int32[2] int32[2] int8[1]:70 -> int32[2]", "in2", "mul.shift-range"},
      {"MUL fp32[2] fp32[2] int8[1]:1 -> fp32[2]", "in2", "mul.shift-type"},
      {"MUL int32[2] int32[2] ~int8[1]:70 -> int32[2]", "in1", ""},
      {"POW fp32[2]:1,-1 fp32[2] -> fp32[2]", "in0", "pow.negative-base"},
      {"POW fp32[2] fp32[2]:inf -> fp32[2]", "in1", "pow.not-finite"},
      {"POW fp32[2]:0 fp32[2]:-1 -> fp32[2]", "in0", ""},
      {"RESCALE int8[2] ~int16[1] int8[1]:70 int8[1]:0 int8[1]:0 -> int8[2]", "in2", "rescale.shift-range"},
      {"RESCALE int8[2] int16[1]:-1 int8[1]:9 int8[1]:0 int8[1]:0 -> int8[2]", "in1", "rescale.multiplier-sign"},
      {"RESCALE int8[-1] int16[1] int8[1]:70 int8[1]:0 int8[1]:0 -> int8[-1] version=1.1", "in2", "rescale.shift-range"},
      {"GATHER int8[1,3,1] int32[1,2]:0,3 -> int8[1,2,1]", "in1", "gather.index-range"},
      {"GATHER int8[1,-1,1] int32[1,2]:0,3 -> int8[1,2,1] version=1.1", "in1", ""},
      {"ROW_GATHER int8[1,3,1] int32[1,1]:2 int32[1]:2 -> int8[1,2,1]", "in1", "row_gather.index-range"},
      {"SCATTER int8[1,3,1] int32[1,2]:1,1 int8[1,2,1] -> int8[1,3,1]", "in1", "scatter.index-repeat"},
      {table("-20000"), "in1", "table.slope"},
      {table("20000"), "in1", ""},
      {"VARIABLE_WRITE int8[2] -> @int8[3]", "none", "variable_write.mismatch"},
      {"ABS int32[2,0] -> int32[2,0]", "none", "abs.empty-tensor"},
  };
  // clang-format on
  for (const Case& c : cases) {
    CAPTURE(c.node.substr(0, 80));
    CHECK(failedRules(withConstants(parseNode(c.node), {c.constant})) == c.rule);
  }
}

std::string number(BlockBuilder& block, int64_t value) {
  return block.constant(ints(Int32, {}, {value}));
}

/// A block that divides its one input by a constant.
Block dividing(const std::string& name, int64_t divisor) {
  BlockBuilder block(name);
  const std::vector operands{block.input(Int32, {}), number(block, divisor)};
  block.output(block.add(Op::Intdiv, operands, Int32, {}));
  return block.block();
}

TEST_CASE("without inputs: a computed constant counts, unless it depends on a node in error") {
  for (const DType type : {Int32, DType::Int8}) {
    BlockBuilder main;
    const std::string zero = main.add(Op::Sub, {number(main, 4), number(main, 4)}, Int32, {});
    const std::string dividend = main.add(Op::Abs, {main.input(type, {})}, Int32, {});
    const std::string divisor = main.add(Op::Identity, {zero}, Int32, {});
    main.output(main.add(Op::Intdiv, {dividend, divisor}, Int32, {}));
    CHECK(failedRules(main.graph()) == (type == Int32 ? "intdiv.zero-divisor" : "abs.types"));
  }
}

TEST_CASE("without inputs: a branch counts only if it is certain to be taken") {
  const auto rules = [](const Tensor& condition) {
    BlockBuilder main;
    const std::string flag = condition ? main.constant(condition) : main.input(Bool, {});
    main.output(main.add(Op::CondIf, {flag, main.input(Int32, {})}, Int32, {},
                         {.blocks = {"then", "else"}}));
    return failedRules(main.graph({dividing("then", 0), dividing("else", 1)}));
  };
  CHECK(rules(ints(Bool, {}, {1})) == "intdiv.zero-divisor");
  CHECK(rules(ints(Bool, {}, {0})) == "");
  CHECK(rules(Tensor()) == "");
}

TEST_CASE("without inputs: a loop is followed as far as constants decide its condition") {
  // for (i = first; i < end; i += step) x <<= i
  const auto rules = [](std::optional<int64_t> first, int64_t step, int64_t end) {
    BlockBuilder condition("cond");
    BlockBuilder body("body");
    for (BlockBuilder* block : {&condition, &body}) {
      block->input(Int32, {}, "i");
      block->input(Int32, {}, "x");
    }
    condition.output(condition.add(Op::Greater, {number(condition, end), "i"}, Bool, {}));
    body.output(body.add(Op::Add, {"i", number(body, step)}, Int32, {}));
    body.output(body.add(Op::LogicalLeftShift, {"x", "i"}, Int32, {}));
    BlockBuilder main;
    const std::vector operands{first ? number(main, *first) : main.input(Int32, {}),
                               main.input(Int32, {})};
    const std::vector results{main.declare(Int32, {}), main.declare(Int32, {})};
    main.add({Op::WhileLoop, operands, results, {.blocks = {"cond", "body"}}});
    main.output(results[1]);
    return failedRules(main.graph({condition.block(), body.block()}));
  };
  CHECK(rules(0, 1, 33) == "logical_left_shift.shift-range");
  CHECK(rules(0, 1, 32) == "");
  CHECK(rules(std::nullopt, 1, 33) == "");
  CHECK(rules(0, 0, 33) == "");
}

}  // namespace
}  // namespace assay::test

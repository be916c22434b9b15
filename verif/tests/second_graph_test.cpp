#include "findings/second_graph.h"

#include "core/elements.h"
#include "graph/builder.h"
#include "io/graph_file.h"
#include "io/npy.h"
#include "tests/support/test_support.h"

namespace assay::test {
namespace {

using Steps = std::vector<std::pair<Op, double>>;

const Shape kShape{4, 8};

/// Applies each operator to the last result and a constant. The results are PREFIX1, PREFIX2, ...
Graph chainOf(DType type, const std::string& prefix, const Steps& steps) {
  BlockBuilder builder;
  std::string last = builder.input(type, kShape, prefix + "0");
  for (int k = 0; const auto& [op, value] : steps) {
    const Tensor constant = isFloat(type) ? reals(type, {1, 1}, {value})
                                          : ints(type, {1, 1}, {static_cast<int64_t>(value)});
    last = builder.add(op, {last, builder.constant(constant)}, type, kShape, {},
                       prefix + std::to_string(++k));
  }
  builder.output(last);
  return builder.graph();
}

struct Pair {
  Findings compare(const Graph& first, const Graph& second) {
    writeFile(folder / "a.tosa", serializeGraph(first));
    writeFile(folder / "b.tosa", serializeGraph(second));
    request.test = folder / "a.tosa";
    request.model.threads = 1;
    request.find_causes = false;
    return analyseSecondGraph(request, folder / "b.tosa");
  }

  Findings compare(DType type, const Steps& first, const Steps& second) {
    request.random.ranges = {isFloat(type) ? "a0=1:2" : "a0=-1000:1000"};
    return compare(chainOf(type, "a", first), chainOf(type, "b", second));
  }

  TemporaryFolder folder;
  CompareRequest request;
};

std::vector<std::string> originsOf(const Findings& findings) {
  std::vector<std::string> names;
  for (const OriginFinding& origin : findings.origins)
    names.push_back(findings.tensors[origin.tensor].name);
  return names;
}

bool observes(const OriginFinding& origin, std::string_view text) {
  return std::ranges::any_of(origin.observations,
                             [&](const std::string& line) { return contains(line, text); });
}

const Steps kFirst{{Op::Add, 3},  {Op::Add, 4},       {Op::Maximum, -900},
                   {Op::Sub, 50}, {Op::Minimum, 900}, {Op::Add, 11}};

TEST_CASE("second graph: a rewrite that keeps the meaning matches, whatever its tensors are") {
  const Steps folded{{Op::Add, 7}, {Op::Maximum, -900}, {Op::Minimum, 950}, {Op::Sub, 39}};
  for (const DType type : {DType::Int32, DType::Fp32})
    CHECK(Pair().compare(type, kFirst, folded).verdict == Verdict::Match);
}

TEST_CASE("second graph: the place where the graphs part is named in both") {
  for (const DType type : {DType::Int32, DType::Fp32}) {
    const Findings findings = Pair().compare(
        type, kFirst,
        {{Op::Add, 7}, {Op::Maximum, -900}, {Op::Sub, 51}, {Op::Minimum, 900}, {Op::Add, 11}});
    REQUIRE(originsOf(findings) == std::vector<std::string>{"a4"});
    CHECK(findings.origins[0].suspects.size() == 1);
    CHECK(observes(findings.origins[0], R"(it is "b3")"));
  }
}

TEST_CASE("second graph: the default inputs reach a limit that only one of the graphs has") {
  const auto verdict = [](DType type, const Steps& first, const Steps& second) {
    return Pair().compare(chainOf(type, "a", first), chainOf(type, "b", second)).verdict;
  };
  const Steps open{{Op::Maximum, 0}};
  for (const double limit : {6.0, 1e3, 1e9}) {
    CAPTURE(limit);
    const Steps limited{{Op::Maximum, 0}, {Op::Minimum, limit}};
    CHECK(verdict(DType::Fp32, limited, open) == Verdict::Mismatch);
    CHECK(verdict(DType::Fp32, open, limited) == Verdict::Mismatch);
    CHECK(verdict(DType::Fp32, limited, {limited[1], limited[0]}) == Verdict::Match);
  }
  // Huge integers all end up at a limit.
  CHECK(verdict(DType::Int32, {{Op::Add, 1}, {Op::Maximum, -99}, {Op::Minimum, 99}},
                {{Op::Add, 2}, {Op::Maximum, -99}, {Op::Minimum, 99}}) == Verdict::Mismatch);
}

TEST_CASE("second graph: the default inputs hit a threshold, unless a range rules that out") {
  const auto comparing = [](DType type, Op op) {
    BlockBuilder builder;
    const std::string limit = builder.constant(filled(type, {1, 1}, 12345));
    builder.output(builder.add(op, {builder.input(type, kShape, "x"), limit}, DType::Bool, kShape));
    return builder.graph();
  };
  for (const DType type : {DType::Int32, DType::Fp32}) {
    const Graph strict = comparing(type, Op::Greater);
    const Graph lax = comparing(type, Op::GreaterEqual);
    Pair pair;
    CHECK(pair.compare(strict, lax).verdict == Verdict::Mismatch);
    pair.request.random.ranges = {"x=-9:9"};
    CHECK(pair.compare(strict, lax).verdict == Verdict::Match);
  }
}

TEST_CASE("second graph: a rewrite is not blamed for a result where the first graph overflows") {
  // exp(x) / exp(x) is NaN for a large x.
  const auto quotient = [](bool is_folded) {
    BlockBuilder builder;
    const auto add = [&](Op op, const std::vector<std::string>& operands) {
      return builder.add(op, operands, DType::Fp32, kShape);
    };
    const std::string x = builder.input(DType::Fp32, kShape);
    const std::string power = add(Op::Exp, {is_folded ? add(Op::Sub, {x, x}) : x});
    builder.output(add(Op::Mul, {power, add(Op::Reciprocal, {power}),
                                 builder.constant(filled(DType::Int8, {1}, 0))}));
    return builder.graph();
  };
  CHECK(Pair().compare(quotient(false), quotient(true)).verdict == Verdict::Match);
}

TEST_CASE("second graph: two faults in series are two origins") {
  Steps second = kFirst;
  second[0].second = 2;
  second[3].second = 55;
  CHECK(originsOf(Pair().compare(DType::Int32, kFirst, second)) ==
        std::vector<std::string>{"a1", "a4"});
}

TEST_CASE("second graph: the input is shrunk to what the fault needs") {
  Pair pair;
  pair.request.reproducers = pair.folder / "cases";
  // They differ only for inputs above 500.
  const Findings findings = pair.compare(DType::Int32, {{Op::Minimum, 2000}}, {{Op::Minimum, 500}});
  REQUIRE(findings.origins.size() == 1);
  CHECK(observes(findings.origins[0], "0 but for ["));
  std::vector<int64_t> values = integersOf(
      readNpy(Path(findings.origins[0].reproducer) / "shrunk/input-0.npy", DType::Int32, kShape));
  std::erase(values, 0);
  REQUIRE(values.size() == 1);
  CHECK(values[0] > 500);
}

TEST_CASE("second graph: one that is UNPREDICTABLE or an ERROR is a mismatch") {
  // The wrapped sums give the first graph's outputs again.
  const Findings findings =
      Pair().compare(DType::Int32, {{Op::Add, 1}, {Op::Add, 5}, {Op::Add, 9}},
                     {{Op::Add, 1}, {Op::Add, INT32_MAX}, {Op::Sub, INT32_MAX - 14}});
  CHECK(findings.verdict == Verdict::Mismatch);
  REQUIRE(originsOf(findings) == std::vector<std::string>{"a2"});
  CHECK(findings.origins[0].cause.name == "second-graph-unpredictable");

  const Findings illegal = Pair().compare(DType::Int32, {{Op::Add, 1}}, {{Op::Pow, 1}});
  REQUIRE(illegal.origins.size() == 1);
  CHECK(illegal.origins[0].cause.name == "second-graph-error");
}

TEST_CASE("second graph: inputs must be alike, and other outputs are a mismatch") {
  const Graph first = chainOf(DType::Int32, "a", {{Op::Maximum, 0}, {Op::Minimum, 9}});
  CHECK(contains(refusalOf([&] { Pair().compare(first, chainOf(DType::Fp32, "b", kFirst)); }),
                 "same position"));
  Graph second = first;
  second.blocks.front().outputs.emplace_back("a1");
  const Findings findings = Pair().compare(first, second);
  REQUIRE(findings.origins.size() == 1);
  CHECK(findings.origins[0].cause.name == "second-graph-outputs");
}

TEST_CASE("second graph: a variable's last value counts, although no output shows it") {
  const auto graph_of = [](const char* name, Op update) {
    BlockBuilder builder;
    builder.input(DType::Fp32, kShape, "x");
    builder.variable(DType::Fp32, kShape, filled(DType::Fp32, kShape, 5), name);
    builder.output(builder.add(Op::Add, {"x", name}, DType::Fp32, kShape, {}, "y"));
    builder.add({update, {"x"}, {name}});
    return builder.graph();
  };
  const Graph first = graph_of("state", Op::Abs);
  CHECK(Pair().compare(first, graph_of("renamed", Op::Abs)).verdict == Verdict::Match);
  CHECK(originsOf(Pair().compare(first, graph_of("renamed", Op::Floor))) ==
        std::vector<std::string>{"state.final"});
}

TEST_CASE("second graph: a sum that starts at 0 is told from its last term") {
  const auto graph_of = [](bool has_variable, bool accumulates) {
    BlockBuilder builder;
    builder.input(DType::Fp32, kShape, "x");
    if (has_variable) builder.variable(DType::Fp32, kShape, filled(DType::Fp32, kShape, 0), "sum");
    const std::string term = accumulates ? "sum" : builder.constant(filled(DType::Fp32, kShape, 0));
    builder.output(builder.add(Op::Add, {"x", term}, DType::Fp32, kShape, {}, "y"));
    if (has_variable) builder.add({Op::Identity, {"y"}, {"sum"}});
    return builder.graph();
  };
  const Graph sum = graph_of(true, true);
  CHECK(Pair().compare(sum, sum).verdict == Verdict::Match);
  CHECK(Pair().compare(graph_of(false, false), sum).verdict == Verdict::Mismatch);
  const Findings findings = Pair().compare(sum, graph_of(true, false));
  REQUIRE(findings.verdict == Verdict::Mismatch);
  CHECK(observes(findings.origins.at(0), "in step 2"));
}

}  // namespace
}  // namespace assay::test

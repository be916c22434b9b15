// Every rule is tripped by one graph, and just kept by another. The graphs are in samples/.
#include <algorithm>
#include <map>
#include <set>

#include "runtime/validation.h"
#include "tests/cases/run.h"
#include "tests/support/test_support.h"

namespace assay::test {
namespace {

/// An id that stood for two rules of one operator would be here twice.
std::multiset<std::string> listedIds(Edition edition) {
  std::multiset<std::string> ids;
  for (const Rule* rule : graphRules(edition)) ids.insert(ruleId(kGraphScope, *rule));
  for (const OpDef& def : allOperators(edition)) {
    for (const Rule* rule : rulesOf(def)) ids.insert(ruleId(nameOf(def.op), *rule));
  }
  return ids;
}

/// Empty if the outcome is what the case's tripping side calls for.
std::string faultOfTrip(const RuleCase& c, const SampleResult& outcome,
                        const std::multiset<std::string>& listed) {
  for (const Diagnostic& diagnostic : outcome.diagnostics) {
    if (!listed.contains(diagnostic.rule)) return diagnostic.rule + " is not listed";
  }
  const auto found = std::ranges::find(outcome.diagnostics, c.rule, &Diagnostic::rule);
  if (found == outcome.diagnostics.end()) return "the rule is not tripped";
  if (found->kind != c.kind) return "the check is of another kind";
  return outcome.status == statusOf(c.kind) ? "" : "the verdict is another";
}

void checkCase(const RuleCase& c, KernelSet kernels, const std::multiset<std::string>& listed) {
  const SampleResult tripped = run(c.trip, kernels);
  CHECK_MESSAGE(faultOfTrip(c, tripped, listed) == "", describe(tripped.diagnostics));
  CHECK(describe(run(c.inside, kernels).diagnostics) == "");
}

TEST_CASE("every listed rule has an id of its own, a case that trips it, and one just inside it") {
  for (const Edition edition : kEditions) {
    const std::multiset<std::string> listed = listedIds(edition);
    std::map<std::string, int> cases_so_far;
    for (const RuleCase& c : allRuleCases(edition)) {
      INFO("TOSA ", nameOf(edition), ", ", c.rule, ", case ", cases_so_far[c.rule]);
      ++cases_so_far[c.rule];
      checkCase(c, KernelSet::Auto, listed);
      // The other checks are made before any kernel is chosen.
      if (c.kind == CheckKind::Require) checkCase(c, KernelSet::Plain, listed);
    }
    for (const std::string& id : listed) {
      CAPTURE(id);
      CHECK(listed.count(id) == 1);
      CHECK(cases_so_far.contains(id));
    }
  }
}

TEST_CASE("a REQUIRE names its first failing element, its operands and the count") {
  struct Failure {
    std::string_view node;
    Shape element;
    int64_t count;
    std::string_view message_part;
  };
  // clang-format off
  const Failure failures[] = {
      {"ADD int32[2,3]:0,0,0,0,5,6 int32[1,1]:2147483643 -> int32[2,3]", {1, 1}, 2,
       "input1 5 and input2 2147483643 give 2147483648"},
      {"INTDIV int32[3,600]:7 int32[1,600]:1*513,0,1 -> int32[3,600]", {0, 513}, 3, "7 is divided by 0"},
      {"CAST fp16[]:nan -> int8[]", {}, 1, "nan"},
      {"LOGICAL_LEFT_SHIFT int8[3]:1,2,3 int8[3]:7,8,-1 -> int8[3]", {1}, 2, "2 is shifted by 8"},
      {"GATHER int8[2,3,4] int32[2,2]:0,1,3,-1 -> int8[2,2,4]", {1, 0}, 2, "the index is 3"},
      {"SCATTER int8[2,3,4] int32[2,3]:0,1,2,1,1,1 int8[2,3,4] -> int8[2,3,4]", {1, 1}, 2, "index 1"},
      // The second column overflows before the first does, and then again.
      {"REDUCE_SUM int32[4,2]:2147483647,2147483647,0,1,2,-1,0,1 -> int32[1,2] axis=0", {0, 0}, 2,
       "after 3 terms the sum is 2147483649"},
      {"RESCALE int8[2,2] int16[2]:1,-4 int8[2]:2 int8[1]:0 int8[1]:0 -> int8[2,2] per_channel=1", {0, 1}, 2,
       "the multiplier is -4"},
  };
  // clang-format on
  for (const Failure& failure : failures) {
    CAPTURE(failure.node);
    for (const KernelSet kernels : {KernelSet::Plain, KernelSet::Auto}) {
      const std::vector<Diagnostic> diagnostics = run(parseNode(failure.node), kernels).diagnostics;
      REQUIRE(diagnostics.size() == 1);
      CHECK(diagnostics[0].element == failure.element);
      CHECK(diagnostics[0].failing_elements == failure.count);
      CHECK_MESSAGE(contains(diagnostics[0].message, failure.message_part), diagnostics[0].message);
    }
  }
}

}  // namespace
}  // namespace assay::test

#include <fmt/format.h>

#include <map>
#include <memory>
#include <set>

#include "core/elements.h"
#include "generate/case_series.h"
#include "generate/values.h"
#include "samples/rule_case.h"

namespace assay::generate {
namespace {

using samples::RuleCase;

/// More than this many pairs of one rule say the same of other operands or rows.
constexpr size_t kMaxPairsOfSignature = 1;

struct Pair {
  GeneratedCase trip;
  std::optional<GeneratedCase> inside;
  /// How many rules besides its own the first case trips.
  size_t other_rules = 0;
};

std::string scopeOf(const std::string& rule) { return rule.substr(0, rule.find('.')); }

class RuleMaker {
 public:
  RuleMaker(const Selection& selection, uint64_t seed) : selection_(selection), seed_(seed) {}

  /// Of each rule's candidates, keeps up to `most` of those that trip the fewest other rules.
  void add(const std::vector<RuleCase>& candidates, size_t most) {
    std::map<std::pair<std::string, bool>, std::vector<Pair>> found;
    for (const RuleCase& candidate : candidates) {
      const size_t number = seen_[candidate.rule]++;
      std::vector<Pair>& best =
          found[{candidate.rule, candidate.trip.options.level == Level::None}];
      if (best.size() == most && best.front().other_rules == 0) continue;
      std::optional<Pair> pair = pairOf(candidate, number);
      if (!pair) continue;
      if (!best.empty() && pair->other_rules < best.front().other_rules) best.clear();
      if (best.empty() || (best.size() < most && pair->other_rules == best.front().other_rules))
        best.push_back(std::move(*pair));
    }
    for (auto& [key, pairs] : found)
      std::ranges::move(pairs, std::back_inserter(pairs_[scopeOf(key.first)]));
  }

  /// The operators alternate, and the order of each one's rules depends on the seed.
  std::vector<GeneratedCase> cases() {
    std::vector<std::pair<size_t, Pair*>> places;
    for (auto& [scope, pairs] : pairs_) {
      Random(seed_, scope).shuffle(pairs);
      for (size_t i = 0; i < pairs.size(); ++i) places.emplace_back(i, &pairs[i]);
    }
    std::ranges::stable_sort(places, {}, &std::pair<size_t, Pair*>::first);
    std::vector<GeneratedCase> all;
    for (const auto& [place, pair] : places) {
      all.push_back(std::move(pair->trip));
      if (pair->inside) all.push_back(std::move(*pair->inside));
    }
    return all;
  }

 private:
  bool isSelected(const RuleCase& candidate, std::optional<Op> op) const {
    const std::vector<TensorDecl>& tensors = candidate.inside.graph.blocks.front().tensors;
    return (op ? selection_.has(*op) : selection_.operators.empty()) &&
           std::ranges::any_of(
               tensors, [&](const TensorDecl& tensor) { return selection_.has(tensor.type); }) &&
           samples::fitsFile(candidate.trip.graph);
  }

  std::optional<Pair> pairOf(const RuleCase& candidate, size_t number) const {
    const std::optional<Op> op = opNamed(scopeOf(candidate.rule));
    if (!isSelected(candidate, op)) return {};
    Pair pair{caseOf(candidate.trip, op, candidate.rule, number, "trip"),
              caseOf(candidate.inside, op, candidate.rule, number, "inside")};
    pair.trip.computeExpected();
    std::set<std::string> rules;
    for (const Diagnostic& diagnostic : pair.trip.diagnostics) rules.insert(diagnostic.rule);
    if (!rules.contains(candidate.rule) || pair.trip.status != statusOf(candidate.kind)) return {};
    pair.other_rules = rules.size() - 1;
    if (candidate.kind != CheckKind::Require) varyInputs(*pair.inside);
    if (pair.inside->computeExpected()) return pair;
    // The target or the level rules the inside out. An ERROR then says little, unless it is that.
    if (pair.trip.status == GraphStatus::Error && !candidate.rule.ends_with("target")) return {};
    pair.inside.reset();
    return pair;
  }

  GeneratedCase caseOf(const samples::SampleGraph& example, std::optional<Op> op,
                       const std::string& rule, size_t number, std::string_view side) const {
    GeneratedCase test(example);
    test.op = op;
    test.name = fmt::format("{0}/{0}_{1}_{2}_{3}", scopeOf(rule), rule.substr(rule.find('.') + 1),
                            side, number);
    test.tag = fmt::format("{}:{}", side, rule);
    test.options.level = selection_.level.value_or(test.options.level);
    test.options.custom_op_library = selection_.model.custom_op_library;
    if (selection_.hasTarget()) {
      test.options.profiles = selection_.model.profiles;
      test.options.extensions = selection_.model.extensions;
    }
    if (op && isOf(Family::Custom, *op) && test.options.custom_op_library.empty())
      test.evaluate = false;
    return test;
  }

  /// Where a rule is not about values, the samples have only ones, which would test little.
  void varyInputs(GeneratedCase& inside) const {
    if (!inside.evaluate) return;
    GeneratedCase varied = inside;
    Random random(seed_, inside.name);
    for (Tensor& input : varied.inputs) {
      const std::vector<double> old = realsOf(input);
      if (old.size() < 2 || std::ranges::count(old, 1) != std::ssize(old)) continue;
      input = samples::valueOf({input.type(), input.shape(),
                                drawValues(random, input.type(), Style::Ties, input.size())});
    }
    if (varied.computeExpected()) inside = std::move(varied);
  }

  Selection selection_;
  uint64_t seed_;
  /// How many candidates of each rule there were, so that a name does not depend on the selection.
  std::map<std::string, size_t> seen_;
  /// By operator.
  std::map<std::string, std::vector<Pair>> pairs_;
};

}  // namespace

CaseSeries ruleSeries(const Selection& selection, uint64_t seed, bool only_portable) {
  RuleMaker maker(selection, seed);
  maker.add(samples::signatureCases(selection.edition), kMaxPairsOfSignature);
  maker.add(samples::operatorCases(selection.edition), SIZE_MAX);
  maker.add(samples::graphCases(selection.edition), SIZE_MAX);
  const auto cases = std::make_shared<std::vector<GeneratedCase>>(maker.cases());
  std::erase_if(*cases, [&](const GeneratedCase& test) {
    return (only_portable && !test.isPortable()) || !selection.chip.admits(test.graph);
  });
  return {std::ssize(*cases), false, [cases](int64_t number) { return (*cases)[number]; }};
}

}  // namespace assay::generate

#include <fmt/format.h>

#include <array>
#include <map>
#include <memory>

#include "core/elements.h"
#include "core/text.h"
#include "generate/case_series.h"
#include "generate/control_flow.h"
#include "generate/data_sets.h"
#include "generate/node_draft.h"
#include "ops/control_flow.h"

namespace assay::generate {
namespace {

/// Around the widths of vector units. Neighbours in the list differ in kind.
constexpr std::array<int64_t, 9> kChannelCounts{17, 32, 7, 33, 16, 9, 31, 8, 15};
constexpr auto kStimulusNames =
    std::to_array<std::string_view>({"spread", "limits", "special", "ties", "ladder", "borders",
                                     "long-sums", "set", "tiny", "high-rank", "dynamic"});

struct Plan {
  Row row;
  Stimulus stimulus;
  int data_set = -1;
  /// Its place among the plans of its row, and the row's among those of the operator.
  size_t position = 0;
  size_t row_number = 0;
  /// How many plans of the row before it have its stimulus, and how many there are in all.
  int64_t repeat = 0;
  int64_t repeats = 1;

  std::string stimulusName() const {
    std::string name(kStimulusNames[static_cast<size_t>(stimulus)]);
    return stimulus == Stimulus::DataSet ? name + std::to_string(data_set) : name;
  }
};

bool isDynamicOperand(const Operand& operand) {
  return operand.is_compile_time_constant && operand.role != Role::Size;
}

/// Those that find the most faults come first.
std::vector<Stimulus> stimuliOf(const Row& row, Features target) {
  const OpDef& def = *row.def;
  const DType type = row.types == nullptr ? DType::Bool : row.types->types.front();
  const bool is_float = isFloat(type);
  const bool is_number = type != DType::Bool && type != DType::Shape;
  const bool has_recipe = recipeOf(def.op).make != nullptr;
  const bool sums = hasDataSets(def.op);
  const bool computes = has_recipe && is_number && !def.onlyMoves();
  const bool multiplies =
      def.variation == Variation::Multilinear && def.family != Family::Elementwise;
  const std::initializer_list<std::pair<Stimulus, bool>> stimuli = {
      {Stimulus::Limits, is_number && (!is_float || (computes && !sums && !multiplies))},
      {Stimulus::Spread, true},
      {Stimulus::Special, is_float},
      {Stimulus::Ties, computes && !multiplies && !(sums && is_float)},
      {Stimulus::Borders, has_recipe && (def.window || def.family == Family::Resize ||
                                         (def.family == Family::MatrixProduct &&
                                          editionOf(def.op) == Edition::Tosa10))},
      {Stimulus::Ladder, computes},
      {Stimulus::LongSums, sums && !is_float && def.family != Family::Reduction},
      {Stimulus::DataSet, sums && is_float},
      {Stimulus::Tiny, has_recipe},
      {Stimulus::HighRank, has_recipe && def.input(0).max_rank == kMaxRank},
      {Stimulus::Dynamic,
       (target & kExtDynamic) != 0 && std::ranges::any_of(def.inputs, isDynamicOperand)},
  };
  std::vector<Stimulus> suited;
  for (const auto& [stimulus, suits] : stimuli) {
    if (suits) suited.push_back(stimulus);
  }
  return suited;
}

/// An operator with few rows still meets every channel count, and RESCALE its many attributes.
int64_t repeatsOf(const Row& row, size_t stimuli) {
  if (row.def->hasInput(Role::Multiplier)) return 4;
  if (row.def->family == Family::Custom) return 1;
  const auto cases = static_cast<int64_t>(stimuli * std::max<size_t>(row.def->rows.size(), 1));
  const int64_t least = hasDataSets(row.def->op) && !isFloat(row.types->types.front()) ? 2 : 1;
  return std::clamp<int64_t>(ceilDivide(kChannelCounts.size(), cases), least, 3);
}

std::vector<Plan> plansOf(const Selection& selection) {
  const Features target = parseTarget(selection.model.profiles, selection.model.extensions);
  std::vector<Plan> plans;
  for (const Row& row : selection.rows()) {
    const std::vector<Stimulus> stimuli = stimuliOf(row, target);
    Plan plan{.row = row, .repeats = repeatsOf(row, stimuli.size())};
    if (row.types != nullptr) plan.row_number = row.types - row.def->rows.data();
    for (; plan.repeat < plan.repeats; ++plan.repeat) {
      for (const Stimulus stimulus : stimuli) {
        plan.stimulus = stimulus;
        for (int set = 0; set < (stimulus == Stimulus::DataSet ? kDataSetCount : 1);
             ++set, ++plan.position) {
          plan.data_set = stimulus == Stimulus::DataSet ? set : -1;
          plans.push_back(plan);
        }
      }
    }
  }
  std::ranges::stable_sort(
      plans, {}, [](const Plan& plan) { return std::pair(plan.position, plan.row_number); });
  return plans;
}

class CornerMaker {
 public:
  CornerMaker(const Selection& selection, uint64_t seed, std::vector<Plan> plans)
      : selection_(selection),
        seed_(seed),
        plans_(std::move(plans)),
        evaluator_(selection.options(), selection.edition) {}

  int64_t usualCount() const { return std::ssize(plans_); }

  std::optional<GeneratedCase> make(int64_t number) {
    const Plan& plan = plans_[number % usualCount()];
    const int64_t round = number / usualCount();
    std::string name =
        toLower(fmt::format("{0}/{0}/{1}/{2}/{3}", nameOf(plan.row.def->op), plan.row.name(),
                            plan.stimulusName(), round * plan.repeats + plan.repeat));
    std::replace(name.begin() + static_cast<int64_t>(name.find('/')) + 1, name.end(), '/', '_');
    Random random(seed_, name);
    const int64_t channels =
        std::min(channelsOf(plan, round), selection_.chip.limits[Dimension::Channels]);
    std::optional<GeneratedCase> test = drawUntilValid(plan, random, channels);
    if (test) test->name = name;
    return test;
  }

 private:
  static int64_t channelsOf(const Plan& plan, int64_t round) {
    const int64_t channels =
        kChannelCounts[(plan.position + 4 * plan.row_number + round) % kChannelCounts.size()];
    const bool has_blocks =
        plan.row.types != nullptr && std::ranges::any_of(plan.row.types->types, isBlockScaled);
    return has_blocks ? kBlockSize * ceilDivide(channels, 16) : channels;
  }

  /// If the recipe has no luck, as with types that it does not know, the sample is used: with new
  /// values, and in the end as it is. Draws that pass the chip's limits are not counted.
  std::optional<GeneratedCase> drawUntilValid(const Plan& plan, Random& random, int64_t channels) {
    constexpr int kRecipeDraws = 24;
    constexpr int kSampleDraws = 4;
    constexpr int kMaxRefusals = 100;
    const OpDef& def = *plan.row.def;
    const NodeText sample = sampleOf(plan.row);
    const Chip& chip = selection_.chip;
    int draw = recipeOf(def.op).make ? 0 : kRecipeDraws;
    for (int refusals = 0; draw < kRecipeDraws + kSampleDraws;) {
      NodeDraft draft{sample, random, evaluator_, chip, plan.stimulus, channels};
      GeneratedCase test = draw < kRecipeDraws ? fromRecipe(plan, draft) : fromSample(draft);
      if (!chip.admits(test.graph)) {
        if (++refusals == kMaxRefusals) return {};
        continue;
      }
      if (test.computeExpected()) return test;
      ++draw;
    }
    GeneratedCase test = caseOf(sample, "sample");
    if (test.computeExpected()) return test;
    throw CannotRun(fmt::format("no VALID case of {} {} could be made\n{}", nameOf(def.op),
                                plan.row.name(), describe(test.diagnostics)));
  }

  GeneratedCase fromRecipe(const Plan& plan, NodeDraft& draft) const {
    NodeText& node = draft.node;
    node.attributes.nan_mode = draft.random.pick({NanMode::Propagate, NanMode::Ignore});
    recipeOf(node.op).make(draft);
    if (plan.stimulus == Stimulus::DataSet) fillWithDataSet(node, plan.data_set);
    for (size_t i = 0; plan.stimulus == Stimulus::Dynamic && i < node.inputs.size(); ++i)
      node.inputs[i].is_dynamic = isDynamicOperand(plan.row.def->input(i));
    GeneratedCase test = caseOf(node, plan.stimulusName());
    test.data_set = plan.data_set;
    const bool has_weights = hasAttribute(node.op, "stride");
    for (size_t i = 1; plan.stimulus != Stimulus::Dynamic && i < node.inputs.size(); ++i) {
      if (has_weights || draft.random.oneIn(3)) test.makeConstant(i);
    }
    return test;
  }

  GeneratedCase fromSample(NodeDraft& draft) const {
    const Op op = draft.node.op;
    if (isControlFlow(op)) return caseOf(op, drawControlFlow(draft), "spread");
    refillSample(draft);
    return caseOf(draft.node, "sample");
  }

  GeneratedCase caseOf(const NodeText& node, std::string_view stimulus) const {
    return caseOf(node.op, node, stimulus);
  }

  GeneratedCase caseOf(Op op, samples::SampleGraph example, std::string_view stimulus) const {
    GeneratedCase test(std::move(example));
    test.op = op;
    test.tag = fmt::format("corner:{}", stimulus);
    test.graph.version = versionOf(selection_.edition);
    test.options = selection_.options();
    test.evaluate = !isOf(Family::Custom, op) || !test.options.custom_op_library.empty();
    return test;
  }

  Selection selection_;
  uint64_t seed_;
  std::vector<Plan> plans_;
  NodeEvaluator evaluator_;
};

}  // namespace

CaseSeries cornerSeries(const Selection& selection, uint64_t seed, bool only_portable) {
  std::vector<Plan> plans = plansOf(selection);
  // CUSTOM needs a flag, with or without its library.
  if (only_portable)
    std::erase_if(plans, [](const Plan& plan) { return plan.row.def->family == Family::Custom; });
  const auto maker = std::make_shared<CornerMaker>(selection, seed, std::move(plans));
  return {maker->usualCount(), true, [maker](int64_t number) { return maker->make(number); }};
}

}  // namespace assay::generate

#include "tools/timing_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/text.h"
#include "ops/control_flow.h"

namespace assay {
namespace {

std::string operatorsOf(const StepTiming& step) {
  constexpr size_t kShown = 4;
  std::vector<std::string> names;
  for (size_t i = 0; i < std::min(step.nodes.size(), kShown); ++i)
    names.emplace_back(nameOf(step.block->node(step.nodes[i]).op));
  if (step.nodes.size() > kShown)
    names.push_back(fmt::format("{} more", step.nodes.size() - kShown));
  return join(names, "+");
}

}  // namespace

std::string formatTimings(const std::vector<StepTiming>& timings) {
  constexpr double kMilli = 1000;
  std::string text = fmt::format("{:>10} {:>6}  {:<36} {:<28} {}\n", "ms", "runs", "operators",
                                 "kernel", "result");
  std::map<std::string, double> by_operators;
  double total = 0;
  for (const StepTiming& step : timings) {
    const Node& last = step.block->node(step.nodes.back());
    text += fmt::format("{:10.3f} {:6}  {:<36} {:<28} {}\n", step.seconds * kMilli, step.runs,
                        operatorsOf(step), step.kernel, quoteList(last.outputs));
    // The time of control flow is that of its blocks, which have their own lines.
    if (isControlFlow(last.op)) continue;
    by_operators[operatorsOf(step)] += step.seconds;
    total += step.seconds;
  }
  std::vector<std::pair<std::string, double>> sums(by_operators.begin(), by_operators.end());
  std::sort(sums.begin(), sums.end(),
            [](const auto& a, const auto& b) { return a.second > b.second; });
  sums.emplace_back("total", total);
  text += '\n';
  for (const auto& [operators, seconds] : sums) {
    text += fmt::format("{:10.3f} {:5.1f}%  {}\n", seconds * kMilli,
                        total > 0 ? 100 * seconds / total : 0, operators);
  }
  return text;
}

}  // namespace assay

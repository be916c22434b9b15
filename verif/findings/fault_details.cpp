#include "findings/fault_details.h"

#include <fmt/format.h>

#include <sstream>

#include "core/text.h"

namespace assay {
namespace {

constexpr std::ptrdiff_t kShownLogLines = 6;

std::string contextOf(BackendFault::Scope scope, const std::vector<std::string>& subgraph) {
  switch (scope) {
    case BackendFault::Scope::Alone: break;
    case BackendFault::Scope::Subgraph:
      return fmt::format("not in isolation: the smallest subgraph that fails makes {}",
                         quoteList(subgraph));
    case BackendFault::Scope::Graph:
      return "only in the graph: no part that was cut out shows it; it may need a variable, or be "
             "flaky";
    case BackendFault::Scope::Drift:
      return "each operator is within the limit, but their errors add up to more here";
  }
  return {};
}

}  // namespace

OriginFinding describeFailure(const BackendFailure& failure) {
  OriginFinding origin{.cause = {std::string(nameOf(failure.kind)), failure.message},
                       .backend_stderr = failure.log};
  std::vector<std::string>& lines = origin.observations;
  std::istringstream log(failure.log);
  for (std::string line; std::getline(log, line);) {
    if (!line.empty()) lines.push_back("stderr: " + line);
  }
  if (std::ssize(lines) > kShownLogLines) lines.erase(lines.begin(), lines.end() - kShownLogLines);
  return origin;
}

void addContext(const BackendFault& fault, const LinkedBlock& block, OriginFinding& origin) {
  if (fault.scope == BackendFault::Scope::Alone) return;
  if (fault.scope == BackendFault::Scope::Subgraph) {
    for (const NodeId id : fault.cut_run->cut.operators) {
      origin.subgraph.push_back(block.node(id).outputs.front());
    }
  }
  origin.observations.insert(origin.observations.begin(), contextOf(fault.scope, origin.subgraph));
}

}  // namespace assay

#include "fast/plan.h"

#include "tosa_assay/cannot_run.h"

namespace assay {

Overlay::Overlay(KernelSet kernels, int /*threads*/) {
  if (kernels != KernelSet::Auto && kernels != KernelSet::Plain) {
    throw CannotRun("--kernels: this build has only the plain kernels");
  }
}

Overlay::~Overlay() = default;

std::vector<Step> Overlay::plan(const PlanRequest& request) {
  std::vector<Step> steps;
  for (const NodeId id : request.nodes) {
    steps.push_back({{id}, request.block.nodes[id].inputs, request.block.nodes[id].outputs});
  }
  return steps;
}

std::vector<KernelSet> availableKernelSets() { return {KernelSet::Plain}; }

}  // namespace assay

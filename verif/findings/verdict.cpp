#include "findings/verdict.h"

#include <algorithm>
#include <array>
#include <unordered_map>

namespace assay {
namespace {

/// Right inputs and constants say nothing about the device's operators.
bool showsDeviceAtWork(const TensorFinding& tensor) {
  return tensor.state == TensorState::Origin ||
         (tensor.coverage > 0 && (tensor.isResult() || tensor.is_output));
}

}  // namespace

Verdict verdictOf(const Findings& findings) {
  if (findings.status != GraphStatus::Valid) return Verdict::InvalidTest;
  const auto is_waived = [](const OriginFinding& origin) { return origin.waiver.has_value(); };
  if (!std::ranges::all_of(findings.origins, is_waived)) return Verdict::Mismatch;
  const auto is_open = [&](const Unjudged& unjudged) { return preventsMatch(unjudged, findings); };
  const bool is_judged =
      !findings.tensors.empty() && std::ranges::none_of(findings.unjudged, is_open);
  return is_judged ? Verdict::Match : Verdict::Inconclusive;
}

Verdict worseOf(Verdict a, Verdict b) {
  constexpr std::array kBestFirst{Verdict::Match, Verdict::Inconclusive, Verdict::Mismatch,
                                  Verdict::InvalidTest};
  return std::ranges::find(kBestFirst, a) > std::ranges::find(kBestFirst, b) ? a : b;
}

std::vector<Unjudged> unjudgedIn(std::span<const TensorFinding> tensors,
                                 std::span<const std::string> outputs) {
  std::vector<Unjudged> unjudged;
  if (std::ranges::none_of(tensors, showsDeviceAtWork)) {
    unjudged.push_back({.kind = Unjudged::Kind::Run});
  }
  // A variable is listed once for each write, and a constant only if it was dumped.
  std::unordered_map<std::string_view, const TensorFinding*> best_seen;
  for (const TensorFinding& tensor : tensors) {
    if (!tensor.is_output) continue;
    const TensorFinding*& best = best_seen[tensor.name];
    if (best == nullptr || tensor.coverage >= best->coverage) best = &tensor;
  }
  for (const std::string& output : outputs) {
    const TensorFinding* seen = best_seen[output];
    if (seen == nullptr) {
      unjudged.push_back({Unjudged::Kind::Output, output});
    } else if (seen->coverage < 1) {
      unjudged.push_back({Unjudged::Kind::Output, output, seen->coverage});
    }
  }
  for (const TensorFinding& tensor : tensors) {
    if (tensor.state != TensorState::Undecidable) continue;
    unjudged.push_back({Unjudged::Kind::Undecidable, tensor.name, tensor.coverage, tensor.note});
  }
  return unjudged;
}

bool preventsMatch(const Unjudged& unjudged, const Findings& findings) {
  return unjudged.kind != Unjudged::Kind::Output || !findings.only_dumped;
}

}  // namespace assay

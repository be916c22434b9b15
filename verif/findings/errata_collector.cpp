#include "findings/errata_collector.h"

#include <algorithm>

namespace assay {
namespace {

/// Each costs a run of the graph.
constexpr size_t kMaxKindsTested = 4;

/// Equal for errata that do the same to the same kind of operator.
std::string keyOf(const Erratum& erratum) {
  return formatErrata({{.op = erratum.op, .type = erratum.type, .edits = erratum.edits}});
}

}  // namespace

void ErrataCollector::add(Errata cause) {
  std::erase_if(cause, [&](const Erratum& erratum) { return tensors_.contains(erratum.tensor); });
  for (Erratum& erratum : cause) {
    tensors_.insert(erratum.tensor);
    for (Edit& edit : erratum.edits) edit.source = {};
    found_.push_back(std::move(erratum));
  }
}

void ErrataCollector::testKinds(const std::function<int64_t(const Errata&)>& count_origins) {
  ++runs_;
  std::map<std::string, int> nodes;
  for (const Erratum& erratum : found_) {
    const auto names_tensor = [](const Edit& edit) { return !edit.from_tensor.empty(); };
    if (std::ranges::none_of(erratum.edits, names_tensor)) ++nodes[keyOf(erratum)];
  }
  std::erase_if(nodes, [](const auto& entry) { return entry.second < 2; });
  if (nodes.empty() || nodes.size() > kMaxKindsTested) return;
  try {
    const int64_t unexplained = count_origins(widened({}));
    for (const auto& [key, count] : nodes) {
      if (count_origins(widened({key})) <= unexplained) ++confirmations_[key];
    }
  } catch (const CannotRun&) {
    // The fault does not apply to some operator of the kind, so it stays with its own nodes.
  }
}

Errata ErrataCollector::errata() const {
  std::set<std::string> keys;
  for (const auto& [key, runs] : confirmations_) {
    if (runs == runs_) keys.insert(key);
  }
  return widened(keys);
}

Errata ErrataCollector::widened(const std::set<std::string>& keys) const {
  Errata errata = known_;
  std::set<std::string> written;
  for (Erratum erratum : found_) {
    const std::string key = keyOf(erratum);
    if (keys.contains(key)) {
      if (!written.insert(key).second) continue;
      erratum.tensor.clear();
    }
    errata.push_back(std::move(erratum));
  }
  return errata;
}

}  // namespace assay

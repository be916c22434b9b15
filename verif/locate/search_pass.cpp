#include "locate/search_pass.h"

#include <algorithm>
#include <cmath>

#include "dump/transfer.h"
#include "ops/op_def.h"

namespace assay {
namespace {

constexpr double kSignificantBits = 24;
constexpr double kStrongShare = 0.3;
/// A wholly wrong tensor is looked for up to this many layers behind one that was found.
constexpr int kMaxDepthToGuess = 2;

Candidate candidateAt(CaptureSite site, TensorId tensor, const Pattern& pattern) {
  const Similarity similarity =
      pattern.compare(readTensor(storedAt(site, pattern.expected().type())));
  return {tensor, std::move(site), similarity};
}

/// A copy of expected data that a testbench loads beforehand is no result.
bool comesTooEarly(const CaptureSite& site, const CaptureSite* operand) {
  return operand != nullptr && operand->region == site.region && site.region->isTimed() &&
         site.extent.back().end <= operand->extent.front().begin;
}

}  // namespace

double Candidate::margin() const {
  return similarity.bits - std::log2(static_cast<double>(site.region->size()));
}

bool Candidate::isSignificant() const { return margin() >= kSignificantBits; }
bool Candidate::isStrong() const { return isSignificant() && similarity.share >= kStrongShare; }

const CaptureSite* SearchPass::operandSiteOf(TensorId tensor) const {
  for (TensorId operand = operands[tensor]; operand != kNone; operand = operands[operand]) {
    if (const auto found = placed.find(operand); found != placed.end())
      return &found->second.candidate.site;
  }
  return nullptr;
}

TensorId SearchPass::holderOf(const CaptureSite& site) const {
  const auto is_in_way = [&](const CaptureSite& other) { return collide(site, other); };
  for (const auto& [tensor, entry] : placed) {
    if (is_in_way(entry.candidate.site) || std::ranges::any_of(entry.copies, is_in_way))
      return tensor;
  }
  return kNone;
}

std::vector<ByteRange> SearchPass::freeIn(const CaptureRegion& region, bool copies_are_free) const {
  std::vector<ByteRange> taken;
  const auto add = [&](const CaptureSite& site) {
    if (site.region == &region) taken.insert(taken.end(), site.extent.begin(), site.extent.end());
  };
  for (const auto& [tensor, entry] : placed) {
    add(entry.candidate.site);
    if (!copies_are_free) std::ranges::for_each(entry.copies, add);
  }
  return stretchesOutside(std::move(taken), {0, region.size()});
}

Searcher::Searcher(const Replay& replay, const Dump& named,
                   std::span<const std::unique_ptr<CaptureRegion>> regions,
                   const DumpOptions& options)
    : replay_(replay),
      block_(replay.entryBlock()),
      named_(named),
      regions_(regions),
      options_(options),
      positions_(block_.tensors.size(), -1),
      is_named_(block_.tensors.size()),
      is_searched_(block_.tensors.size()) {
  // What follows from constants alone lies among the weights, whatever the device does.
  std::vector<bool> varies(block_.tensors.size());
  for (TensorId id = 0; id < std::ssize(varies); ++id) {
    varies[id] = block_.tensors[id].is_input || block_.tensor(id).is_variable;
    is_named_[id] = named.hasInAnyRun(*block_.block, id);
  }
  for (int position = 0; const NodeId id : block_.order) {
    const LinkedNode& node = block_.nodes[id];
    const bool has_varying_operand =
        std::ranges::any_of(node.inputs, [&](TensorId operand) { return varies[operand]; });
    for (const TensorId result : node.outputs) {
      positions_[result] = position++;
      if (has_varying_operand || (block_.inputs.empty() && !node.inputs.empty()))
        varies[result] = true;
    }
  }
  for (TensorId id = 0; id < std::ssize(varies); ++id) {
    is_searched_[id] = varies[id] && !block_.tensor(id).is_variable;
  }
}

SearchPass Searcher::walk(const FaultyTensors& faulty) {
  SearchPass pass;
  pass.operands.assign(block_.tensors.size(), kNone);
  pass.depths.assign(block_.tensors.size(), 0);
  for (const auto& [tensor, candidate] : faulty) pass.placed[tensor] = {candidate};
  replay_.run([&](const Place& place, TensorId id, const std::string& key, Tensor& value) {
    if (place.frames.empty() && Pattern::suits(value)) visit(pass, faulty, id, key, value);
  });
  // A site that holds another tensor is not in doubt, unless that is what this one would be had the
  // device skipped an operator.
  std::erase_if(pass.partial, [&](const Candidate& candidate) {
    const TensorId holder = pass.holderOf(candidate.site);
    const bool is_missing =
        pass.missing.contains(candidate.tensor) && !pass.placed.contains(candidate.tensor);
    return holder != kNone && !(is_missing && standsFor(candidate.tensor, holder));
  });
  return pass;
}

void Searcher::visit(SearchPass& pass, const FaultyTensors& faulty, TensorId id,
                     const std::string& key, Tensor& value) {
  if (const NodeId producer = block_.tensors[id].producer; producer != kNone) {
    for (const TensorId operand : block_.nodes[producer].inputs) {
      const bool is_placed = pass.placed.contains(operand);
      const TensorId latest = is_placed ? operand : pass.operands[operand];
      TensorId& own = pass.operands[id];
      if (latest != kNone && (own == kNone || positions_[latest] > positions_[own])) own = latest;
      if (!is_placed && !is_named_[operand])
        pass.depths[id] = std::max(pass.depths[id], pass.depths[operand]);
    }
    pass.depths[id] += defOf(block_.node(producer)).sumsProducts() ? 1 : 0;
  }

  if (is_named_[id]) {
    const DeviceTensor device = named_.load(key);
    const Similarity similarity = Pattern(value).compare(device);
    if (similarity.agrees()) {
      if (similarity.bits >= kSignificantBits) pass.right.insert({id, {}});
      forgetSpanOf(pass, id);
    }
    value = valuesToGoOnWith(value, device);
    return;
  }
  if (!is_searched_[id]) return;
  const Tensor expected = value;
  bool closes_span = false;
  if (const auto fault = faulty.find(id); fault != faulty.end()) {
    // A fault that was found since may have changed what is right here.
    const DeviceTensor device = readTensor(storedAt(fault->second.site, value.type()));
    Candidate& candidate = pass.placed[id].candidate;
    candidate.similarity = Pattern(value).compare(device);
    if (candidate.similarity.agrees()) pass.right.insert({id, candidate.site.id()});
    // If nothing of it is right, the fault may yet show in a tensor before it.
    closes_span = candidate.isStrong();
    value = valuesToGoOnWith(value, device);
  } else {
    search(pass, id, value);
    closes_span = pass.placed.contains(id);
  }
  if (closes_span) forgetSpanOf(pass, id);
  const bool is_near = !pass.placed.contains(id) && pass.depths[id] <= kMaxDepthToGuess &&
                       !block_.tensors[id].is_input;
  if (is_near || block_.tensors[id].is_output) pass.missing[id] = expected;
}

void Searcher::forgetSpanOf(SearchPass& pass, TensorId id) const {
  std::set<TensorId> seen;
  for (std::vector<TensorId> open{id}; !open.empty();) {
    const NodeId producer = block_.tensors[open.back()].producer;
    open.pop_back();
    if (producer == kNone) continue;
    for (const TensorId operand : block_.nodes[producer].inputs) {
      if (pass.placed.contains(operand) || is_named_[operand] || !seen.insert(operand).second)
        continue;
      if (!block_.tensors[operand].is_output) pass.missing.erase(operand);
      open.push_back(operand);
    }
  }
}

void Searcher::search(SearchPass& pass, TensorId id, const Tensor& value) {
  const size_t hash = std::hash<std::string_view>()({value.data<char>(), value.bytes().size()});
  const auto [known, is_new] = found_.try_emplace({id, hash});
  if (is_new) known->second = find(id, value, options_);

  std::vector<const Candidate*> right;
  for (const Candidate& candidate : known->second) {
    if (comesTooEarly(candidate.site, pass.operandSiteOf(id))) continue;
    if (candidate.similarity.agrees()) {
      right.push_back(&candidate);
    } else {
      pass.partial.push_back(candidate);
    }
  }
  // A free site comes first, then another tensor's second copy, and last that tensor's own site.
  std::ranges::stable_sort(right, {}, [&](const Candidate* candidate) {
    const TensorId holder = pass.holderOf(candidate->site);
    const bool is_held = holder != kNone;
    return std::tuple(candidate->similarity.error, is_held,
                      is_held && collide(candidate->site, pass.placed.at(holder).candidate.site),
                      candidate->site.extent[0].begin);
  });
  for (const Candidate* candidate : right) {
    const TensorId holder = pass.holderOf(candidate->site);
    if (pass.placed.contains(id)) {
      if (holder == kNone) pass.placed[id].copies.push_back(candidate->site);
    } else if (holder == kNone || takeFrom(pass, holder, *candidate)) {
      pass.placed[id] = {*candidate, {}, holder != kNone && !pass.placed.contains(holder)};
      pass.right.insert({id, candidate->site.id()});
    }
  }

  // If the device skipped the operator, the tensor holds its operand's right values.
  const auto operand = pass.placed.find(pass.operands[id]);
  if (pass.placed.contains(id) || operand == pass.placed.end() || !standsFor(id, operand->first))
    return;
  const TensorDecl& declared = block_.tensor(operand->first);
  if (declared.type != value.type() || declared.shape != value.shape()) return;
  pass.partial.push_back(candidateAt(operand->second.candidate.site, id, Pattern(value)));
}

bool Searcher::takeFrom(SearchPass& pass, TensorId holder, const Candidate& candidate) const {
  SearchPass::Placed& held = pass.placed.at(holder);
  // A faulty tensor has its site from the start, even before the walk reaches it.
  if (block_.tensors[holder].is_input || positions_[holder] > positions_[candidate.tensor])
    return false;
  if (!collide(held.candidate.site, candidate.site)) {
    std::erase_if(held.copies,
                  [&](const CaptureSite& copy) { return collide(copy, candidate.site); });
    return true;
  }
  // Floats that differ a little both count as right, and the closer one is meant.
  const Similarity& theirs = held.candidate.similarity;
  const bool is_closer =
      candidate.similarity.error < theirs.error && candidate.similarity.compared == theirs.compared;
  const bool is_as_close = candidate.similarity.error <= theirs.error;
  if (!theirs.agrees() || !(is_closer || (is_as_close && standsFor(candidate.tensor, holder))))
    return false;
  pass.right.erase({holder, held.candidate.site.id()});
  pass.placed.erase(holder);
  // A concatenation lies on the sites of several operands.
  const TensorId next = pass.holderOf(candidate.site);
  return next == kNone || takeFrom(pass, next, candidate);
}

bool Searcher::standsFor(TensorId later, TensorId earlier) const {
  while (earlier != later) {
    const LinkedTensor& tensor = block_.tensors[earlier];
    if (tensor.is_output || tensor.consumers.size() != 1) return false;
    const Node& node = block_.node(tensor.consumers[0]);
    const std::vector<TensorId>& results = block_.nodes[tensor.consumers[0]].outputs;
    const bool computes = !defOf(node).onlyMoves() && !hasAttribute(node.op, "max_val");
    if (results.size() != 1 || positions_[results[0]] <= positions_[earlier] ||
        (computes && block_.tensors[later].is_output))
      return false;
    earlier = results[0];
  }
  return true;
}

std::vector<Candidate> Searcher::find(TensorId tensor, const Tensor& value,
                                      const DumpOptions& options) const {
  const Pattern pattern(value);
  std::vector<Candidate> candidates;
  for (const std::unique_ptr<CaptureRegion>& region : regions_) {
    if (!Candidate{tensor, {region.get()}, {.bits = pattern.information()}}.isSignificant())
      continue;
    for (CaptureSite& site : region->find({pattern, options, block_.tensors[tensor].is_output})) {
      Candidate candidate = candidateAt(std::move(site), tensor, pattern);
      if (candidate.isSignificant()) candidates.push_back(std::move(candidate));
    }
  }
  return candidates;
}

std::optional<Placement> Searcher::findBlankBuffer(const SearchPass& pass, TensorId tensor) const {
  const Pattern pattern(pass.missing.at(tensor));
  for (const std::unique_ptr<CaptureRegion>& region : regions_) {
    const std::optional<int64_t> address =
        region->findBlankBuffer({pattern, options_}, pass.freeIn(*region, false));
    if (address) return region->describe({region.get(), {.offset = address}});
  }
  return std::nullopt;
}

std::vector<Candidate> Searcher::guess(const SearchPass& pass, TensorId tensor) const {
  const Pattern pattern(pass.missing.at(tensor));
  const Query query{pattern, options_, block_.tensors[tensor].is_output};
  std::vector<Candidate> candidates;
  for (const std::unique_ptr<CaptureRegion>& region : regions_) {
    const CaptureSite* operand = pass.operandSiteOf(tensor);
    if (operand != nullptr && operand->region != region.get()) operand = nullptr;
    // What looks like a second copy of a tensor may be this one's stale buffer.
    for (CaptureSite& site : region->guess(query, pass.freeIn(*region, true), operand)) {
      const TensorId holder = pass.holderOf(site);
      if (holder != kNone && collide(site, pass.placed.at(holder).candidate.site)) continue;
      candidates.push_back(candidateAt(std::move(site), tensor, pattern));
    }
  }
  return candidates;
}

}  // namespace assay

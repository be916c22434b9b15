// One walk through the graph, which looks for each tensor as the device's earlier ones give it.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "dump/dump.h"
#include "locate/region.h"
#include "locate/replay.h"

namespace assay {

/// A site, and how much it is like one tensor.
struct Candidate {
  TensorId tensor = kNone;
  CaptureSite site;
  Similarity similarity;

  /// By how many bits the likeness exceeds what chance gives somewhere in the region.
  double margin() const;
  /// Chance would do as well less than once in ten million searches.
  bool isSignificant() const;
  /// It explains so much that it is this tensor, and not merely one like it.
  bool isStrong() const;
};

/// The wrong tensors that are taken to be found, by tensor.
using FaultyTensors = std::map<TensorId, Candidate>;

struct SearchPass {
  struct Placed {
    Candidate candidate;
    /// Further sites that hold the same.
    std::vector<CaptureSite> copies;
    /// An operand with the same values had the site first.
    bool is_taken_over = false;
  };

  /// The right tensors, and the faulty ones that the pass was given.
  std::map<TensorId, Placed> placed;
  /// Each right tensor with its site, which for a named one is null.
  std::set<std::pair<TensorId, CaptureSite::Id>> right;
  /// Sites that are significantly like a tensor, but not right.
  std::vector<Candidate> partial;
  /// The values of the outputs, and of the tensors that were not found, lie close behind one that
  /// was, and lead to none that was.
  std::map<TensorId, Tensor> missing;
  /// By tensor: the latest placed tensor that it is made from, or kNone.
  std::vector<TensorId> operands;
  /// By tensor: the most sums of products on a path to it from a tensor that was found.
  std::vector<int> depths;

  const CaptureSite* operandSiteOf(TensorId tensor) const;
  /// The tensor whose site or copy is in the way, or kNone.
  TensorId holderOf(const CaptureSite& site) const;
  std::vector<ByteRange> freeIn(const CaptureRegion& region, bool copies_are_free) const;
};

/// Makes passes over one capture. What it has found for a tensor's value, it remembers.
class Searcher {
 public:
  /// `named` holds the tensors that need no search. All arguments must outlive this.
  Searcher(const Replay& replay, const Dump& named,
           std::span<const std::unique_ptr<CaptureRegion>> regions, const DumpOptions& options);

  SearchPass walk(const FaultyTensors& faulty);
  /// Sites in the free parts of all regions, for a tensor of `pass.missing`.
  std::vector<Candidate> guess(const SearchPass& pass, TensorId tensor) const;
  /// Where a buffer for such a tensor lies unwritten, if anywhere.
  std::optional<Placement> findBlankBuffer(const SearchPass& pass, TensorId tensor) const;
  /// The sites of such a tensor under other options.
  std::vector<Candidate> find(TensorId tensor, const Tensor& value,
                              const DumpOptions& options) const;

  /// In the order of evaluation.
  int positionOf(TensorId tensor) const { return positions_[tensor]; }
  bool isNamed(TensorId tensor) const { return is_named_[tensor]; }
  /// Whether a device may store `later` in place of `earlier` when both have the same values: no
  /// other operator needs `earlier`, and an output is reached by moving or clamping alone.
  bool standsFor(TensorId later, TensorId earlier) const;

 private:
  void visit(SearchPass& pass, const FaultyTensors& faulty, TensorId id, const std::string& key,
             Tensor& value);
  void search(SearchPass& pass, TensorId id, const Tensor& value);
  /// Whether the candidate may have the site that `holder` has, which then loses it.
  bool takeFrom(SearchPass& pass, TensorId holder, const Candidate& candidate) const;
  void forgetSpanOf(SearchPass& pass, TensorId id) const;

  const Replay& replay_;
  const LinkedBlock& block_;
  const Dump& named_;
  std::span<const std::unique_ptr<CaptureRegion>> regions_;
  const DumpOptions& options_;
  /// These are by tensor.
  std::vector<int> positions_;
  std::vector<bool> is_named_;
  std::vector<bool> is_searched_;
  /// By tensor and the hash of its value.
  std::map<std::pair<TensorId, size_t>, std::vector<Candidate>> found_;
};

}  // namespace assay

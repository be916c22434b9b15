#include "dump/dump.h"

#include <algorithm>
#include <map>
#include <set>

#include "dump/matching.h"
#include "dump/readings.h"
#include "dump/reuse.h"
#include "dump/transfer.h"

namespace assay {
namespace {

using Histories = std::map<const Source*, ImageHistory>;

/// Marks what later tensors have overwritten, and drops the pieces of which nothing is left.
/// Returns the name of one such tensor.
std::string dropOverwritten(StoredTensor& tensor, const std::string& name, Histories& histories) {
  std::string culprit;
  for (size_t i = tensor.pieces.size(); i-- > 0;) {
    Piece& piece = tensor.pieces[i];
    if (!piece.offset) continue;
    ImageHistory::Loss loss;
    withSourceName(piece.source->name(), [&] {
      loss = histories[piece.source.get()].claim(footprintOf(requireFit(piece, tensor.type)), name);
    });
    piece.overwritten = std::move(loss.bytes);
    if (!loss.is_total) continue;
    piece.source = nullptr;
    culprit = loss.culprit;
  }
  std::erase_if(tensor.pieces, [](const Piece& piece) { return !piece.source; });
  return culprit;
}

}  // namespace

struct Dump::Contents {
  Path path;
  std::map<std::string, StoredTensor> stored;
  std::vector<DumpedTensor> tensors;
  std::set<std::pair<const Block*, int>> in_any_run;
  std::vector<std::string> unmatched_files;
  std::vector<ReusedTensor> reused;
};

Dump::Dump(const Path& path, const Graph& graph, const DumpOptions& options)
    : contents_(std::make_unique<Contents>()) {
  const TensorNames names(graph);
  Matches matches = matchDump(path, names, options);
  contents_->path = path;
  contents_->unmatched_files = std::move(matches.unmatched_files);
  Histories histories;
  std::ranges::reverse(matches.tensors);
  for (auto& [tensor, stored] : matches.tensors) {
    const std::string culprit =
        dropOverwritten(stored, names.declarationOf(tensor).name, histories);
    if (stored.pieces.empty()) {
      contents_->reused.push_back({tensor.key, culprit});
      continue;
    }
    contents_->tensors.push_back(tensor);
    contents_->in_any_run.emplace(&graph.blocks[tensor.block], tensor.tensor);
    contents_->stored.emplace(tensor.key, std::move(stored));
  }
  std::ranges::sort(contents_->tensors, {}, &DumpedTensor::key);
  std::ranges::reverse(contents_->reused);
}

Dump::Dump(Dump&& other) noexcept = default;
Dump& Dump::operator=(Dump&& other) noexcept = default;
Dump::~Dump() = default;

const Path& Dump::path() const { return contents_->path; }
const std::vector<DumpedTensor>& Dump::tensors() const { return contents_->tensors; }
bool Dump::has(const std::string& key) const { return contents_->stored.contains(key); }

bool Dump::hasInAnyRun(const Block& block, int tensor) const {
  return contents_->in_any_run.contains({&block, tensor});
}

DeviceTensor Dump::load(const std::string& key) const {
  return readTensor(contents_->stored.at(key));
}

std::vector<ElementSource> Dump::locate(const std::string& key,
                                        const std::vector<int64_t>& indices) const {
  return locateElements(contents_->stored.at(key), indices);
}

const std::vector<std::string>& Dump::unmatchedFiles() const { return contents_->unmatched_files; }
const std::vector<ReusedTensor>& Dump::reusedTensors() const { return contents_->reused; }

std::vector<std::string> Dump::otherReadings(const std::string& key) const {
  return otherReadingsOf(contents_->stored.at(key));
}

std::optional<DeviceTensor> Dump::loadWith(const std::string& key, const std::string& flags) const {
  try {
    return readTensor(withFlags(contents_->stored.at(key), flags));
  } catch (const CannotRun&) {
    return std::nullopt;
  }
}

}  // namespace assay

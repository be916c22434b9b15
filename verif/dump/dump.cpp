#include "dump/dump.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/elements.h"
#include "core/text.h"
#include "dump/matching.h"
#include "dump/readings.h"
#include "dump/reuse.h"
#include "dump/transfer.h"
#include "io/descriptor.h"
#include "io/npy.h"

namespace assay {
namespace {

using Histories = std::map<const Source*, ImageHistory>;

/// Marks what later tensors have overwritten, and drops the pieces of which nothing is left.
/// Returns the name of one such tensor.
std::string dropOverwritten(StoredTensor& tensor, const std::string& name, Histories& histories) {
  std::string overwriter;
  for (size_t i = tensor.pieces.size(); i-- > 0;) {
    Piece& piece = tensor.pieces[i];
    if (!piece.offset) continue;
    ImageHistory::Loss loss;
    withSourceName(piece.source->name(), [&] {
      // A piece that does not fit is refused when it is read, with advice on what would.
      loss =
          histories[piece.source.get()].claim(footprintOf(fitOf(piece, tensor.type).storage), name);
    });
    piece.overwritten = std::move(loss.bytes);
    if (!loss.is_total) continue;
    piece.source = nullptr;
    overwriter = loss.overwriter;
  }
  std::erase_if(tensor.pieces, [](const Piece& piece) { return !piece.source; });
  return overwriter;
}

/// An element is known only if its block's scale is too.
DeviceTensor withScales(DeviceTensor values, const DeviceTensor& scales) {
  values.values = Tensor::blockScaled(values.values, scales.values);
  if (scales.states.empty()) return values;
  values.states.resize(values.values.size(), ElementState::Known);
  for (int64_t i = 0; ElementState & state : values.states) {
    const ElementState of_scale = scales.states[i++ / kBlockSize];
    if (state != ElementState::Unknown && of_scale != ElementState::Known) state = of_scale;
  }
  return values;
}

/// Either of two files that differ could be the wrong one, so neither may stand for the tensor.
void requireEqualCopies(const MatchedTensor& matched) {
  for (const StoredTensor& copy : matched.copies) {
    const DeviceTensor first = readTensor(matched.stored);
    const DeviceTensor second = readTensor(copy);
    if (first.states == second.states && identical(first.values, second.values)) continue;
    refuseFile(copy.pieces.front().source->name(),
               fmt::format("it stands for the same tensor as {}, but holds other values. Remove "
                           "one or give a --map",
                           quote(matched.stored.pieces.front().source->name())));
  }
}

/// Refuses a dump that has only one of a block-scaled tensor's two parts.
void requireBothParts(const Path& path, const TensorNames& names, const Matches& matches) {
  std::map<std::string, const NamedTensor*> unpaired;
  for (const auto& [tensor, stored, copies] : matches.tensors) {
    if (!names.isBlockScaled(tensor)) continue;
    const std::string key = tensor.is_scales ? tensor.key : tensor.key + std::string(kScaleSuffix);
    if (unpaired.erase(key) == 0) unpaired.emplace(key, &tensor);
  }
  if (unpaired.empty()) return;
  NamedTensor part = *unpaired.begin()->second;
  const std::string found = names.declarationOf(part).name;
  part.is_scales = !part.is_scales;
  refuseFile(path, fmt::format("the dump has {} but not {}; a block-scaled tensor needs both its "
                               "values and its scales",
                               quote(found), quote(names.declarationOf(part).name)));
}

}  // namespace

FileAliases fileAliasesOf(const TestDescriptor& descriptor) {
  FileAliases aliases;
  const std::string scale(kScaleSuffix);
  for (const TensorFiles* listed : {&descriptor.variables, &descriptor.outputs}) {
    for (size_t i = 0; i < std::min(listed->names.size(), listed->files.size()); ++i) {
      const std::string stem = Path(listed->files[i]).lexically_normal().replace_extension();
      aliases[stem] = listed->names[i];
      aliases.emplace(stem + scale, listed->names[i] + scale);
    }
  }
  return aliases;
}

struct Dump::Contents {
  Path path;
  std::map<std::string, StoredTensor> stored;
  /// Those of block-scaled tensors, under the keys of their values.
  std::map<std::string, StoredTensor> scales;
  std::vector<DumpedTensor> tensors;
  std::set<std::pair<const Block*, int>> in_any_run;
  std::vector<std::string> unmatched_files;
  std::vector<ReusedTensor> reused;

  DeviceTensor load(const std::string& key, const std::string& flags = {}) const {
    DeviceTensor values = readTensor(withFlags(stored.at(key), flags));
    const auto found = scales.find(key);
    if (found == scales.end()) return values;
    return withScales(std::move(values), readTensor(withFlags(found->second, flags)));
  }
};

Dump::Dump(const Path& path, const Graph& graph, const DumpOptions& options,
           const std::vector<Member>* arrays, const FileAliases& aliases) {
  const TensorNames names(graph, aliases);
  DumpFiles files(path, arrays);
  Matches matches =
      matchDump(files, names, readDumpMap(options, names, files.files()), options.map);
  requireMatch(path, matches);
  *this = Dump(path, graph, names, std::move(matches));
}

Dump::Dump(const Path& path, const Graph& graph, const TensorNames& names, Matches matches)
    : contents_(std::make_unique<Contents>()) {
  std::ranges::for_each(matches.tensors, requireEqualCopies);
  requireBothParts(path, names, matches);
  contents_->path = path;
  contents_->unmatched_files = std::move(matches.unmatched_files);

  // From the last written to the first, since that one owns the bytes that they share.
  std::ranges::stable_sort(
      matches.tensors, {},
      [](const MatchedTensor& matched) -> auto& { return matched.tensor.time; });
  std::ranges::reverse(matches.tensors);
  std::ranges::sort(matches.foreign, std::greater(), &ForeignBytes::time);
  auto foreign = matches.foreign.begin();
  Histories histories;
  std::map<std::string, std::string> lost;
  for (auto& [tensor, stored, copies] : matches.tensors) {
    for (; foreign != matches.foreign.end() && foreign->time > tensor.time; ++foreign) {
      const Piece& piece = foreign->piece;
      histories[piece.source.get()].claim({{*piece.offset, *piece.offset + piece.shape[0]}},
                                          foreign->label);
    }
    const std::string overwriter =
        dropOverwritten(stored, names.declarationOf(tensor).name, histories);
    if (tensor.is_scales) tensor.key.resize(tensor.key.size() - kScaleSuffix.size());
    if (stored.pieces.empty()) lost.emplace(tensor.key, overwriter);
  }
  for (auto& [tensor, stored, copies] : matches.tensors) {
    if (lost.contains(tensor.key)) {
      if (!tensor.is_scales) contents_->reused.push_back({tensor.key, lost[tensor.key]});
      continue;
    }
    if (tensor.is_scales) {
      contents_->scales.emplace(tensor.key, std::move(stored));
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

DeviceTensor Dump::load(const std::string& key) const { return contents_->load(key); }

std::vector<ElementSource> Dump::locate(const std::string& key,
                                        const std::vector<int64_t>& indices) const {
  return locateElements(contents_->stored.at(key), indices);
}

const std::vector<std::string>& Dump::unmatchedFiles() const { return contents_->unmatched_files; }
const std::vector<ReusedTensor>& Dump::reusedTensors() const { return contents_->reused; }

const StoredTensor& Dump::storedAs(const std::string& key) const {
  return contents_->stored.at(key);
}

std::optional<DeviceTensor> Dump::loadWith(const std::string& key, const std::string& flags) const {
  try {
    return contents_->load(key, flags);
  } catch (const CannotRun&) {
    return std::nullopt;
  }
}

}  // namespace assay

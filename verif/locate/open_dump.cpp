#include "locate/open_dump.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/elements.h"
#include "core/text.h"
#include "dump/bus_reader.h"
#include "dump/transfer.h"
#include "locate/content_search.h"
#include "locate/mapped_writes.h"

namespace assay {
namespace {

/// Each image is searched for every tensor.
constexpr size_t kMaxImages = 16;

/// Greater for a worse tensor: by its X, its largest error and its wrong elements. Of two that are
/// as good, the one that shows more counts.
auto badnessOf(const Tensor& expected, const DeviceTensor& device) {
  double largest = 0;
  int64_t different = 0;
  for (int64_t i = 0; i < expected.size(); ++i) {
    if (device.stateAt(i) != ElementState::Known || bitsAt(expected, i) == bitsAt(device.values, i))
      continue;
    ++different;
    const double error = std::abs(realAt(expected, i) - realAt(device.values, i));
    const bool are_nans = std::isnan(realAt(expected, i)) && std::isnan(realAt(device.values, i));
    if (!are_nans) largest = std::isnan(error) ? HUGE_VAL : std::max(largest, error);
  }
  return std::tuple(std::ranges::count(device.states, ElementState::Unknown), largest, different,
                    -std::ranges::count(device.states, ElementState::NotDumped));
}

class DumpOpener {
 public:
  DumpOpener(const DumpRequest& request, const Graph& graph, const Replay& replay)
      : request_(request),
        graph_(graph),
        replay_(replay),
        names_(graph, request.aliases),
        files_(request.path == "-" ? "/dev/stdin" : request.path, request.arrays),
        map_(readDumpMap(request.options, names_, files_.files())) {}

  OpenedDump open() {
    const std::optional<Path> file = soleFile();
    if (!map_.options.checksum.empty()) {
      if (!file) refuseFile(request_.path, "a log of checksums is one file");
      ChecksumFindings findings = checkChecksums(*file, map_.options, names_, replay_);
      add(std::move(findings.located));
      OpenedDump opened = finish();
      opened.wrong_checksums = std::move(findings.origins);
      return opened;
    }
    if (file && holdsBusWrites(*file, map_.options)) {
      readWrites(*file);
    } else {
      readFiles();
    }
    return finish();
  }

 private:
  /// The dump itself, or the only file of its folder other than the map.
  std::optional<Path> soleFile() const {
    if (request_.arrays != nullptr) return std::nullopt;
    if (files_.isSingleFile()) return request_.path;
    std::optional<Path> sole;
    for (const Path& file : files_.files()) {
      std::error_code not_there;
      if (std::filesystem::equivalent(files_.pathOf(file), request_.options.map, not_there))
        continue;
      if (sole) return std::nullopt;
      sole = files_.pathOf(file);
    }
    return sole;
  }

  void readWrites(const Path& file) {
    const std::shared_ptr<const WriteLog> log = readBusWrites(file, map_.options);
    if (std::string note = log->noteOnLostWrites(); !note.empty())
      notes_.push_back(std::move(note));
    if (map_.tensors.empty()) {
      std::vector<std::unique_ptr<CaptureRegion>> regions;
      regions.push_back(regionOfWrites(log));
      search(regions, Dump(request_.path, graph_, names_, {}), {});
    } else {
      add(withFileName(request_.options.map,
                       [&] { return cutWritesByMap(*log, map_, names_, replay_); }));
    }
    if (!matches_.tensors.empty() || !placements_.empty()) return;
    refuseFile(file, fmt::format("no tensor of the graph is among the {} that it writes{}",
                                 formatBytes(std::ssize(log->bytes())),
                                 map_.tensors.empty() ? ". Is it a run on this test's inputs?"
                                                      : ", at the map's addresses"));
  }

  void readFiles() {
    matches_ = matchDump(files_, names_, map_, request_.options.map);
    // Whoever hands over arrays can name them, and a misspelt name should be told.
    if (request_.arrays != nullptr) matches_.unnamed.clear();
    const std::vector<UnnamedItem> unnamed = std::move(matches_.unnamed);
    Matches first_files = matches_;
    for (MatchedTensor& matched : first_files.tensors) matched.copies.clear();
    Dump named(request_.path, graph_, names_, std::move(first_files));
    notes_ = checkReadings(named, replay_, request_.trust);
    if (std::ranges::any_of(matches_.tensors,
                            [](const MatchedTensor& matched) { return !matched.copies.empty(); })) {
      keepWorstCopies(named);
      named = Dump(request_.path, graph_, names_, matches_);
    }
    const std::vector<std::unique_ptr<CaptureRegion>> regions = regionsOf(unnamed);
    if (!regions.empty()) search(regions, named, rulesFor(matches_));
    if (placements_.empty()) {
      requireMatch(request_.path, matches_,
                   regions.empty() ? "" : ", and no tensor's values are in there");
    }
  }

  /// Of several files for one tensor, a right one must not hide a wrong one.
  void keepWorstCopies(const Dump& named) {
    std::map<std::string, MatchedTensor*> by_key;
    for (MatchedTensor& matched : matches_.tensors) by_key[matched.tensor.key] = &matched;
    replay_.run([&](const Place& place, TensorId id, const std::string& key, Tensor& value) {
      if (!named.has(key) || isBlockScaled(value.type()) || place.block->tensor(id).is_variable)
        return;
      MatchedTensor& matched = *by_key.at(key);
      DeviceTensor worst = named.load(key);
      for (StoredTensor& copy : std::exchange(matched.copies, {})) {
        const DeviceTensor other = readTensor(copy);
        if (other.states == worst.states && identical(other.values, worst.values)) continue;
        if (badnessOf(value, other) > badnessOf(value, worst)) {
          std::swap(copy, matched.stored);
          worst = other;
        }
        notes_.push_back(fmt::format(
            "{} and {} stand for the same tensor, but differ. The first is further from the "
            "reference, and is judged.",
            quote(matched.stored.pieces[0].source->name()), quote(copy.pieces[0].source->name())));
      }
      value = valuesToGoOnWith(value, worst);
    });
  }

  /// A file with the size of a tensor is taken for one, and any other for a memory image.
  std::vector<std::unique_ptr<CaptureRegion>> regionsOf(
      const std::vector<UnnamedItem>& unnamed) const {
    std::set<std::pair<DType, Shape>> forms;
    for (const TensorDecl& tensor : replay_.entryBlock().block->tensors) {
      if (!tensor.value && !isBlockScaled(tensor.type)) forms.emplace(tensor.type, tensor.shape);
    }
    std::vector<std::unique_ptr<CaptureRegion>> regions;
    std::vector<UnnamedItem> files;
    for (const UnnamedItem& item : unnamed) {
      const bool has_size = std::ranges::any_of(forms, [&](const auto& form) {
        return fitsFile(item, form.first, form.second, map_.options);
      });
      // One image may by chance be as large as a tensor.
      const bool may_be_image =
          (!has_size || (unnamed.size() == 1 && !item.piece.source->outline().text)) &&
          regions.size() < kMaxImages;
      std::unique_ptr<CaptureRegion> image = may_be_image ? regionOfImage(item) : nullptr;
      if (image) {
        regions.push_back(std::move(image));
      } else {
        files.push_back(item);
      }
    }
    if (!files.empty()) regions.push_back(regionOfFiles(std::move(files)));
    return regions;
  }

  SearchRules rulesFor(const Matches& matches) const {
    const LinkedBlock& block = replay_.entryBlock();
    SearchRules rules;
    for (const MatchedTensor& matched : matches.tensors) {
      const NamedTensor& tensor = matched.tensor;
      const bool is_entry = tensor.block == 0;
      if (tensor.is_by_location ||
          (is_entry && (block.tensors[tensor.tensor].is_input || block.isConstant(tensor.tensor))))
        continue;
      rules.outputs_need_names = true;
      rules.needs_consumers =
          rules.needs_consumers || !is_entry || !block.tensors[tensor.tensor].is_output;
    }
    return rules;
  }

  void search(std::span<const std::unique_ptr<CaptureRegion>> regions, const Dump& named,
              SearchRules rules) {
    rules.tries_layouts = !request_.trust.trusts_flags && !rules.needs_consumers;
    Located located = searchByContent(regions, named, names_, replay_, map_.options, rules);
    for (const MatchedTensor& matched : located.tensors) {
      const Piece& piece = matched.stored.pieces[0];
      // The next run's image may well have another name.
      const bool names_file = !files_.isSingleFile() || !piece.offset;
      entries_.push_back({names_.nameToWrite(matched.tensor.key, NameStyle::Exact), piece.offset,
                          names_file ? piece.file : Path(), piece.member});
      const std::string label =
          piece.file.generic_string() + (piece.member.empty() ? "" : ":" + piece.member);
      std::erase(matches_.unmatched_files, label);
    }
    add(std::move(located));
  }

  void add(Located located) {
    std::ranges::move(located.tensors, std::back_inserter(matches_.tensors));
    placements_ = std::move(located.placements);
    std::ranges::move(located.notes, std::back_inserter(notes_));
  }

  OpenedDump finish() {
    return {.dump = Dump(request_.path, graph_, names_, std::move(matches_)),
            .placements = std::move(placements_),
            .map = formatDumpMap(map_, entries_),
            .notes = std::move(notes_)};
  }

  const DumpRequest& request_;
  const Graph& graph_;
  const Replay& replay_;
  TensorNames names_;
  DumpFiles files_;
  DumpMap map_;
  Matches matches_;
  std::vector<Placement> placements_;
  std::vector<MapEntry> entries_;
  std::vector<std::string> notes_;
};

}  // namespace

OpenedDump openDump(const DumpRequest& request, const Graph& graph, const Replay& replay) {
  return DumpOpener(request, graph, replay).open();
}

}  // namespace assay

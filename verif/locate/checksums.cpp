#include "locate/checksums.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/text.h"
#include "dump/checksum_log.h"
#include "dump/storage.h"

namespace assay {
namespace {

/// A tensor of which nothing is known.
class UnknownSource : public Source {
 public:
  UnknownSource(std::string name, int64_t size) : Source(std::move(name)), size_(size) {}

  ByteWindow read(ByteRange range, WordFormat /*word*/) const override {
    ByteWindow window = emptyWindow(range.size()).first;
    std::ranges::fill(window.flags, ByteWindow::kLowHalfUnknown | ByteWindow::kHighHalfUnknown);
    return window;
  }
  std::vector<Spot> locate(const std::vector<int64_t>& addresses,
                           WordFormat /*word*/) const override {
    return spotsFrom(0, addresses);
  }

 private:
  Outline scan() override { return {.end_word = size_}; }

  int64_t size_;
};

class Checker {
 public:
  Checker(const Path& log, const DumpOptions& options, const TensorNames& names)
      : log_(log), options_(options), names_(names) {
    for (LoggedChecksum& line : readChecksumLog(log, names))
      logged_[line.tensor.key].push_back(std::move(line));
  }

  ChecksumFindings run(const Replay& replay) {
    doubts_.resize(replay.entryBlock().tensors.size());
    replay.run([this](const Place& place, TensorId id, const std::string& key,
                      Tensor& value) { visit(place, id, key, value); },
               true);
    return std::move(findings_);
  }

 private:
  void visit(const Place& place, TensorId id, const std::string& key, const Tensor& value) {
    std::string doubt = doubtOn(place, id, value);
    const auto lines = logged_.find(key);
    if (lines != logged_.end() && !isBlockScaled(value.type()) &&
        !place.block->tensor(id).is_variable) {
      doubt = check(lines->second, value, doubt);
    }
    if (place.frames.empty()) doubts_[id] = doubt;
    if (any_doubt_.empty()) any_doubt_ = doubt;
  }

  /// Why a right device may have other values here than the reference; empty if it cannot.
  std::string doubtOn(const Place& place, TensorId id, const Tensor& value) const {
    const LinkedBlock& block = *place.block;
    const NodeId producer = block.tensors[id].producer;
    // Through control flow and variables, anything earlier may have reached it.
    const bool is_traced = place.frames.empty() && !block.tensor(id).is_variable &&
                           (producer == kNone || block.node(producer).attributes.blocks.empty());
    if (!is_traced && !any_doubt_.empty()) return any_doubt_;
    if (producer == kNone || block.isConstant(id)) return {};
    for (const TensorId operand : block.nodes[producer].inputs) {
      if (is_traced && !doubts_[operand].empty()) return doubts_[operand];
    }
    const auto is_float = [&](TensorId operand) { return isFloat(block.tensor(operand).type); };
    const bool rounds = isFloat(value.type()) || isBlockScaled(value.type()) ||
                        std::ranges::any_of(block.nodes[producer].inputs, is_float) ||
                        block.node(producer).attributes.rounding_mode == RoundingMode::InexactRound;
    return rounds
               ? fmt::format("a device may round {} in its own way", quote(block.tensor(id).name))
               : "";
  }

  /// Returns the doubt on the tensors that follow from this one.
  std::string check(const std::vector<LoggedChecksum>& lines, const Tensor& value,
                    std::string doubt) {
    const uint32_t expected = checksumOf(value, options_);
    const auto is_wrong = [&](const LoggedChecksum& line) { return line.value != expected; };
    const auto wrong = std::ranges::find_if(lines, is_wrong);
    const LoggedChecksum& line = wrong != lines.end() ? *wrong : lines[0];
    const NamedTensor& tensor = line.tensor;
    const std::string name = tensor.block == 0 ? names_.declarationOf(tensor).name : tensor.key;
    const bool is_padded =
        storageOf(options_, value.type(), value.shape(), 0).layout.size() != value.size();
    Placement& placement = findings_.located.placements.emplace_back(Placement{
        name, PlacementBasis::Checksum,
        fmt::format("line {} has its CRC-32, {:08x}", line.line, expected), 32, log_.filename()});
    if (wrong == lines.end()) {
      clears_padding_ = clears_padding_ || is_padded;
      add(tensor, value,
          openArray(log_, {integerTypeOfSize(storageBytes(value.type())), true, value.shape()},
                    {std::make_shared<Tensor>(value), value.bytes()}));
      return {};
    }

    placement.bits = 0;
    placement.evidence = fmt::format("line {} has the CRC-32 {:08x}, where {:08x} is right",
                                     line.line, line.value, expected);
    if (doubt.empty() && is_padded && !clears_padding_) {
      doubt = fmt::format("the padding of {} may hold anything", quote(name));
    }
    if (!doubt.empty()) {
      placement.basis = PlacementBasis::Ambiguous;
      placement.evidence += ", but " + doubt;
      return doubt;
    }
    findings_.origins.push_back({tensor.key, placement.evidence});
    add(tensor, value, std::make_shared<UnknownSource>(log_, std::ssize(value.bytes())));
    return fmt::format("{} before it is wrong", quote(name));
  }

  void add(const NamedTensor& tensor, const Tensor& value, std::shared_ptr<Source> source) {
    Piece piece = wholePiece(value.shape(), {});
    piece.source = std::move(source);
    findings_.located.tensors.push_back(
        {tensor, {value.type(), value.shape(), value.shape(), {piece}}});
  }

  Path log_;
  const DumpOptions& options_;
  const TensorNames& names_;
  std::map<std::string, std::vector<LoggedChecksum>> logged_;
  /// By tensor of the entry block.
  std::vector<std::string> doubts_;
  std::string any_doubt_;
  /// Whether a right checksum has shown that the device's padding is zero.
  bool clears_padding_ = false;
  ChecksumFindings findings_;
};

}  // namespace

ChecksumFindings checkChecksums(const Path& log, const DumpOptions& options,
                                const TensorNames& names, const Replay& replay) {
  return Checker(log, options, names).run(replay);
}

}  // namespace assay

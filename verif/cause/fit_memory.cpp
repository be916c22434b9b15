#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <set>
#include <unordered_map>

#include "cause/fitting.h"
#include "cause/neighbours.h"
#include "cause/observations.h"
#include "cause/region.h"
#include "core/arithmetic.h"
#include "core/elements.h"
#include "core/shape.h"
#include "core/text.h"

namespace assay {
namespace {

/// Only so many tensors are read for one origin, so that time is linear in the number of origins.
constexpr int kMaxEarlierTensors = 40;
constexpr int kMaxEarlierOperands = 8;
constexpr int kMaxOtherNodes = 8;
constexpr int kMaxNodeDistance = 512;
/// The wrong elements that a source must hold before the whole of it is tried.
constexpr size_t kFingerprint = 24;
constexpr size_t kMaxOffsets = 3;

Fault& fitted(Fault& fault) {
  fault.is_fitted = true;
  return fault;
}

void fitStuckBit(const Site& site, Faults& faults) {
  const Evidence& evidence = site.evidence;
  const Tensor& actual = evidence.actual();
  const std::vector<int64_t> sample = sampleOf(evidence.wrong(), kFingerprint);
  const int64_t channels = channelsOf(actual.shape());
  const int64_t first = sample[0];
  const int width = bitWidth(actual.type());
  const IntervalTest test(actual.type());
  Tensor flipped = Tensor::zeros(actual.type(), {1});
  for (int bit = 0; bit < width; ++bit) {
    const uint64_t mask = uint64_t{1} << bit;
    const uint64_t level = bitsAt(actual, first) & mask;
    const auto is_flipped = [&](int64_t index) {
      setBits(flipped, 0, bitsAt(actual, index) ^ mask);
      return (bitsAt(actual, index) & mask) == level &&
             test.accepts(evidence.expected().intervalAt(index), realAt(flipped, 0));
    };
    if (!std::ranges::all_of(sample, is_flipped)) continue;
    for (const int64_t group : laneGroups(channels)) {
      const int64_t lane = first % channels % group;
      // Any slip in rounding flips the lowest bit, so one element does not show that it is stuck.
      const bool is_alone = actual.size() == channels && lane + group >= channels;
      if (is_alone && (bit == 0 || channels == 1)) continue;
      if (std::ranges::all_of(sample, [&](int64_t i) { return i % channels % group == lane; }))
        fitted(faults.emplace_back(stuckBit(target::kResult, width, bit, level != 0, group, lane)));
    }
  }
}

/// The bits that most of the wrong elements hold, and how many of `sample` do.
std::pair<uint64_t, size_t> commonestBits(const Tensor& actual,
                                          const std::vector<int64_t>& sample) {
  std::map<uint64_t, size_t> counts;
  for (const int64_t index : sample) ++counts[bitsAt(actual, index)];
  return *std::ranges::max_element(counts, {}, &std::pair<const uint64_t, size_t>::second);
}

void fitConstant(const Site& site, Faults& faults) {
  const Evidence& evidence = site.evidence;
  const Tensor& actual = evidence.actual();
  const std::vector<int64_t> sample = sampleOf(evidence.wrong(), kFingerprint);
  if (!evidence.isKnown(sample[0])) {
    fitted(Variants(faults, "unwritten-region", 1, true)
               .add("leaves its result unwritten, holding X", Edit{.target = target::kResult}));
    return;
  }
  const auto [bits, count] = commonestBits(actual, sample);
  if (count < sample.size() || actual.size() == 1) return;
  const int width = bitWidth(actual.type());
  const uint64_t byte = bits & 0xff;
  const bool repeats_byte = bits == (byte * 0x0101010101010101 & ~uint64_t{0} >> (64 - width));
  const double value = realAt(actual, sample[0]);
  // A limit is more likely to come from saturation than from what the memory held.
  if (repeats_byte && (byte == 0 || !evidence.isLimit(value))) {
    fitted(Variants(faults, "unwritten-region", byte == 0 || byte == 0xff ? 2 : 7, true)
               .add(fmt::format("leaves its result unwritten, holding 0x{:02x}", byte),
                    bitsEdit(target::kResult, fmt::format("{:#x}", bits))));
    return;
  }
  const std::vector<int64_t> everywhere =
      sampleOf(indicesOf(Box::whole(actual.shape()), actual.shape()), 256);
  if (commonestBits(actual, everywhere).second == everywhere.size() && evidence.isLimit(value))
    return;
  fitted(Variants(faults, "constant-region", 12 + width / 2.0, true)
             .add("gives " + formatElement(actual, sample[0]),
                  valueEdit(target::kResult, fmt::format("{}", value))));
}

/// The result is clipped to the extremes that the dump holds.
void fitLimits(const Site& site, Faults& faults) {
  const Evidence& evidence = site.evidence;
  if (!evidence.origin().device.states.empty()) return;
  const std::vector<double> values = realsOf(evidence.actual());
  if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) return;
  const auto [lowest, highest] = std::ranges::minmax(values);
  const bool has_lower = std::ranges::count(values, lowest) > 2;
  const bool has_upper = std::ranges::count(values, highest) > 2;
  if (lowest == highest) return;
  const DType type = evidence.actual().type();
  const double bits = std::min(bitWidth(type), 10);
  const auto add = [&](const std::string& effect, Edits edits) {
    const double length = 4 + bits * static_cast<double>(edits.size());
    Variants(faults, "wrong-limits", length).add(effect, std::move(edits));
  };
  const bool clamps = hasAttribute(site.operation().op(), "min_val");
  const Edit lower = clamps ? attributeEdit("min_val", formatAttribute(lowest))
                            : valueEdit(target::kResult, fmt::format("max(v, {})", lowest));
  const Edit upper = clamps ? attributeEdit("max_val", formatAttribute(highest))
                            : valueEdit(target::kResult, fmt::format("min(v, {})", highest));
  if (has_lower) add(fmt::format("clips its result below at {}", lowest), {lower});
  if (has_upper) add(fmt::format("clips its result above at {}", highest), {upper});
  if (has_lower && has_upper)
    add(fmt::format("clips its result to the range {} to {}", lowest, highest), {lower, upper});
}

/// The offsets at which `source` holds what the device gave in the wrong elements, nearest first.
/// Elements that would lie outside the source are not held against an offset.
std::vector<int64_t> offsetsIn(const Tensor& source, const Evidence& evidence, bool is_own) {
  const Tensor& actual = evidence.actual();
  const std::vector<int64_t> sample = sampleOf(evidence.wrong(), kFingerprint);
  const int64_t anchor = evidence.probes(2)[0];
  const size_t width = storageBytes(actual.storage());
  const std::span<const std::byte> bytes = source.bytes();
  const auto is_at = [&](int64_t index, int64_t offset) {
    return std::ranges::equal(bytes.subspan((index + offset) * width, width),
                              actual.bytes().subspan(index * width, width));
  };
  std::vector<int64_t> offsets;
  const auto try_offset = [&](int64_t offset) {
    size_t found = 0;
    for (const int64_t index : sample) {
      if (index + offset < 0 || index + offset >= source.size()) continue;
      if (!is_at(index, offset)) return;
      ++found;
    }
    if (2 * found > sample.size() && (offset != 0 || !is_own)) offsets.push_back(offset);
  };
  try_offset(0);
  // A few elements are found anywhere by chance.
  if (!offsets.empty() || (!is_own && sample.size() < kFingerprint / 2)) return offsets;
  const std::byte first = actual.bytes()[anchor * width];
  for (int64_t i = 0; i < source.size(); ++i) {
    if (bytes[i * width] == first && i != anchor && is_at(anchor, i - anchor))
      try_offset(i - anchor);
  }
  const auto roundness = [](int64_t offset) {
    return std::pair(-std::min(std::countr_zero(static_cast<uint64_t>(offset)), 4),
                     std::abs(offset));
  };
  std::ranges::stable_sort(offsets, {}, roundness);
  offsets.resize(std::min(offsets.size(), kMaxOffsets));
  return offsets;
}

double bitsOfOffset(int64_t offset) {
  const auto distance = static_cast<uint64_t>(std::abs(offset));
  return offset == 0 ? 0 : 4 + bitsFor(static_cast<double>(distance >> std::countr_zero(distance)));
}

std::string placesAway(int64_t offset) {
  return fmt::format("{} places {}", std::abs(offset), offset < 0 ? "before" : "after");
}

/// Visits the latest tensors of a type that were dumped before the origin, and says how many.
void forEarlierTensors(const Origin& origin, int count,
                       const std::function<bool(const TensorDecl&)>& is_wanted,
                       const std::function<void(const TensorDecl&, const Tensor&)>& visit) {
  const size_t oldest =
      origin.earlier.size() - std::min<size_t>(origin.earlier.size(), kMaxNodeDistance);
  for (size_t i = origin.earlier.size(); i-- > oldest && count > 0;) {
    const EarlierTensor& earlier = origin.earlier[i];
    if (!is_wanted(*earlier.declared)) continue;
    --count;
    visit(*earlier.declared, origin.run.load(earlier.key).values);
  }
}

void findSources(const Site& site, Faults& faults) {
  const Evidence& evidence = site.evidence;
  const Tensor& actual = evidence.actual();
  const std::vector<int64_t> sample = sampleOf(evidence.wrong(), kFingerprint);
  if (!evidence.isKnown(sample[0])) return;
  // A legal float need not equal the model's, so a copy of one is looked for in the dump itself.
  const Tensor& own = isFloat(actual.type()) ? actual : evidence.expected().value;
  const bool is_widespread = 2 * std::ssize(evidence.wrong()) > actual.size();
  for (const int64_t offset : offsetsIn(own, evidence, true)) {
    // A run that repeats the one before it has its distance in its length.
    const bool repeats_run = evidence.wrong().back() - evidence.wrong().front() < -offset;
    const double bits = repeats_run && offset % 8 == 0 ? 1
                        : repeats_run                  ? 4
                                      : (is_widespread ? 6 : 3) + bitsOfOffset(offset);
    Fault& fault =
        Variants(faults,
                 repeats_run || (offset < 0 && !is_widespread) ? "stale-buffer" : "write-address",
                 bits, true)
            .add(fmt::format("gives the elements that lie {}", placesAway(offset)),
                 readEdit(target::kResult, fmt::format("i + {}", offset)));
    fitted(fault).shared_effect = "repeats a part of its result";
  }
  int count = 0;
  const auto look_in = [&](const TensorDecl& declared, const Tensor& values) {
    ++count;
    for (const int64_t offset : offsetsIn(values, evidence, false)) {
      Edit edit = tensorEdit(target::kResult, declared.name, {values});
      edit.formula = Formula(offset == 0 ? "i" : fmt::format("i + {}", offset));
      Fault& fault =
          Variants(faults, "stale-buffer", 4 + bitsFor(count) + bitsOfOffset(offset), true)
              .add(fmt::format("gives the elements of {}{}", quote(declared.name),
                               offset == 0 ? "" : " that lie " + placesAway(offset)),
                   edit);
      fitted(fault).shared_effect = "leaves part of an earlier tensor in its result";
    }
  };
  const Origin& origin = evidence.origin();
  forEarlierTensors(
      origin, kMaxEarlierTensors,
      [&](const TensorDecl& declared) { return declared.type == actual.type(); }, look_in);
  const LinkedBlock& block = origin.span.block();
  for (const TensorId input : origin.span.inputs()) {
    const Tensor& value = origin.span.at(input).value;
    if (block.tensors[input].is_input && value.type() == actual.type())
      look_in(block.tensor(input), value);
  }
}

void addEarlierOperands(const Site& site, Faults& faults) {
  const Operation& operation = site.operation();
  const Origin& origin = site.evidence.origin();
  const LinkedBlock& block = origin.span.block();
  for (size_t k = 0; k < operation.operands.size() && site.stage().node != kNone; ++k) {
    const Tensor& operand = operation.operand(k);
    const TensorId own = block.nodes[site.stage().node].inputs[k];
    if (!isData(operation.roleOf(k)) || block.isConstant(own) || k > 3) continue;
    const std::string name = operandName(operation.def(), k);
    Variants others(faults, "other-tensor", 7);
    const auto add = [&](const TensorDecl& declared, const Envelope& value) {
      others.add(fmt::format("reads {} in place of its {}", quote(declared.name), name),
                 tensorEdit(name, declared.name, value));
    };
    const auto fits = [&](const TensorDecl& declared) {
      return &declared != &block.tensor(own) && declared.type == operand.type() &&
             elementCount(declared.shape) >= operand.size();
    };
    forEarlierTensors(
        origin, kMaxEarlierOperands, fits,
        [&](const TensorDecl& declared, const Tensor& values) { add(declared, {values}); });
    // Within the span, the operand may be taken from before the steps that should have made it.
    for (size_t position = site.position, count = 0;
         position-- > 0 && count < kMaxEarlierOperands;) {
      const Stage& earlier = site.model.stages()[position];
      if (!fits(block.tensor(earlier.tensor))) continue;
      add(block.tensor(earlier.tensor), earlier.value);
      ++count;
    }
  }
}

/// A register or a buffer may still hold what another node of the same operator needed.
void addSettingsOf(const Site& site, NodeId other, Variants& variants) {
  const LinkedBlock& block = site.evidence.origin().span.block();
  const Operation& operation = site.operation();
  const std::string whose = fmt::format("of the {} that makes {}", nameOf(operation.op()),
                                        quote(block.node(other).outputs[0]));
  Edits scale;
  Edits all;
  const auto add = [&](std::string_view what, const Edit& edit) {
    variants.add(fmt::format("takes the {} {}", what, whose), edit);
    all.push_back(edit);
  };
  for (size_t k = 0; k < std::min(operation.operands.size(), block.nodes[other].inputs.size());
       ++k) {
    const TensorId tensor = block.nodes[other].inputs[k];
    const TensorDecl& declared = block.tensor(tensor);
    if (!block.isConstant(tensor) || declared.type != operation.operand(k).type() ||
        identical(declared.value, operation.operand(k)))
      continue;
    const std::string name = operandName(operation.def(), k);
    add(name, tensorEdit(name, declared.name, {declared.value}));
    const Role role = operation.roleOf(k);
    if (role == Role::Multiplier || role == Role::Shift || role == Role::Weight ||
        role == Role::Bias)
      scale.push_back(all.back());
  }
  if (scale.size() > 1)
    variants.add(fmt::format("takes the {} and {} {}", scale[0].target, scale[1].target, whose),
                 scale);
  for (const std::string_view name : attributeNames(operation.op())) {
    const AttributeValue value = attributeOf(block.node(other).attributes, name);
    const bool is_window = std::holds_alternative<Shape>(value) && operation.def().window;
    if (value != attributeOf(operation.node.attributes, name) &&
        (!is_window || canEditWindow(operation)))
      add(name, attributeEdit(std::string(name), formatAttribute(value)));
  }
  if (all.size() > std::max<size_t>(scale.size(), 1))
    variants.add("takes all the settings " + whose, all);
}

/// For each block of the dump, the block of the right result that it holds, or -1 for a constant.
/// Empty if one holds anything else, or if right blocks are alike, so that this is in doubt.
std::vector<int64_t> blockSources(const Evidence& evidence, int64_t block,
                                  std::optional<double>& fill) {
  const Tensor& actual = evidence.actual();
  const size_t width = storageBytes(actual.storage());
  const auto bytes_of = [&](const Tensor& tensor, int64_t k) {
    return std::string_view(tensor.data<char>() + k * block * width, block * width);
  };
  std::unordered_map<std::string_view, int64_t> right;
  for (int64_t k = 0; k < actual.size() / block; ++k) {
    if (!right.emplace(bytes_of(evidence.expected().value, k), k).second) return {};
  }
  std::vector<int64_t> sources;
  for (int64_t k = 0; k < actual.size() / block; ++k) {
    const std::string_view held = bytes_of(actual, k);
    const auto found = right.find(held);
    sources.push_back(found == right.end() ? -1 : found->second);
    if (found != right.end()) continue;
    const double value = realAt(actual, k * block);
    if (held.substr(width) != held.substr(0, held.size() - width) || fill.value_or(value) != value)
      return {};
    fill = value;
  }
  return sources;
}

}  // namespace

void fitMovedBlocks(const Site& site, Faults& faults) {
  constexpr int64_t kMinBlock = 4;
  const Evidence& evidence = site.evidence;
  const int64_t size = evidence.actual().size();
  if (!site.isLast() || !evidence.origin().device.states.empty() || !mirroredAxes(evidence).empty())
    return;
  for (int64_t count = 2; count <= size / kMinBlock && site.model.work <= site.max_work; ++count) {
    if (size % count != 0) continue;
    const int64_t block = size / count;
    site.model.work += 4 * size + 200 * count;
    std::optional<double> fill;
    const std::vector<int64_t> sources = blockSources(evidence, block, fill);
    if (sources.empty() || std::ranges::max(sources) < 0) continue;
    const auto [moved, words] = describeMap(sources, "block", "a constant");
    Edit edit =
        readEdit(target::kResult, fmt::format("{0}[i / {1}] * {1} + i % {1}", sources, block));
    edit.fill = fill;
    fitted(Variants(faults, "write-address",
                    16 + static_cast<double>(moved) * (2 + bitsFor(static_cast<double>(count))),
                    true)
               .add(fmt::format("moves blocks of {} elements, and gives {}", block, words), edit));
    return;
  }
}

void fitStoredResult(const Site& site, Faults& faults) {
  if (!site.isLast()) return;
  fitConstant(site, faults);
  findSources(site, faults);
  if (isBlockScaled(site.evidence.actual().type())) return;
  fitStuckBit(site, faults);
  fitLimits(site, faults);
}

void fitStores(const Site& site, Faults& faults) {
  const Tensor& actual = site.evidence.actual();
  const std::vector<int64_t> sample = sampleOf(site.evidence.wrong(), 4 * kFingerprint);
  const auto [bits, count] = commonestBits(actual, sample);
  // Results that collide leave other places unwritten, and those all hold one value.
  if (!site.isLast() || 4 * count < sample.size() || count < kFingerprint / 2 ||
      count == sample.size())
    return;
  const double fill = realAt(
      actual, *std::ranges::find(sample, bits, [&](int64_t i) { return bitsAt(actual, i); }));
  const Shape& shape = actual.shape();
  const Shape steps = stridesOf(shape);
  Variants stores(faults, "write-address", bits == 0 ? 9 : 17, true);
  const auto add = [&](const std::string& how, const std::string& address,
                       const std::string& order = "") {
    Edit edit{.kind = Edit::Kind::Store,
              .target = target::kResult,
              .formula = Formula(address),
              .fill = fill};
    if (!order.empty()) edit.order = Formula(order);
    fitted(stores.add("writes its result " + how, edit));
  };
  for (int bit = 0; int64_t{1} << bit < actual.size(); ++bit) {
    add(fmt::format("with bit {} of the address stuck at 0", bit),
        fmt::format("i & ~(1 << {})", bit));
    add(fmt::format("with bit {} of the address stuck at 1", bit), fmt::format("i | 1 << {}", bit));
    if (bit >= 4)
      add(fmt::format("with an address that wraps at {}", int64_t{1} << bit),
          fmt::format("i % {}", int64_t{1} << bit));
  }
  for (size_t axis = 0; axis + 1 < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    const std::string name = axisName(axis, shape.size());
    std::set<int64_t> pitches{0, steps[axis] / 2, steps[axis] * 2, steps[axis] - steps[axis + 1],
                              steps[axis] + steps[axis + 1]};
    for (size_t other = axis + 1; other < shape.size(); ++other)
      pitches.insert({steps[axis] / shape[other], shape[other]});
    for (const int64_t pitch : pitches) {
      if (pitch != steps[axis])
        add(fmt::format("with {} elements from one {} to the next, not {}", pitch, name,
                        steps[axis]),
            fmt::format("i + at[{}] * {}", axis, pitch - steps[axis]));
    }
    // A scatter instruction has narrow offsets, from a base that moves on with each vector.
    for (const int64_t range : {256, 65536}) {
      for (int64_t lanes = 4; lanes < 2 * shape[axis]; lanes *= 2) {
        if ((std::min(lanes, shape[axis]) - 1) * steps[axis] < range) continue;
        const std::string how = fmt::format(
            "{} at a time along axis {}, with offsets that wrap at {}", lanes, axis, range);
        const std::string address =
            fmt::format("i - at[{0}] % {1} * step[{0}] / {2} * {2}", axis, lanes, range);
        add(how, address);
        add(how, address, fmt::format("i % step[{}]", axis));
      }
    }
  }
}

void addOtherTensors(const Site& site, Faults& faults) {
  addEarlierOperands(site, faults);
  const LinkedBlock& block = site.evidence.origin().span.block();
  const NodeId own = site.stage().node;
  Variants variants(faults, "other-tensor", 7);
  for (int distance = 1, count = 0;
       own != kNone && distance < kMaxNodeDistance && count < kMaxOtherNodes; ++distance) {
    for (const NodeId other : {own - distance, own + distance}) {
      if (other < 0 || other >= std::ssize(block.nodes) ||
          block.node(other).op != site.operation().op())
        continue;
      addSettingsOf(site, other, variants);
      ++count;
    }
  }
}

}  // namespace assay

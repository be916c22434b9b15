#include "legacy/file_version.h"

#include <fmt/format.h>

#include <charconv>

#include "core/arithmetic.h"
#include "io/graph_file.h"
#include "io/wire_table.h"
#include "legacy/old_graph.h"
#include "legacy/old_slots.h"
#include "legacy/upgrade.h"

namespace assay {
namespace {

constexpr Version k022{0, 22, 0};
constexpr Version k023{0, 23, 0};

[[noreturn]] void refuseVersion(std::string_view found, std::string_view advice = {}) {
  throw CannotRun(fmt::format(
      "the graph {}; this program reads 0.22, 0.23, 0.80, 1.0 and the 1.1 draft{}", found, advice));
}

constexpr std::string_view kLike080 =
    ", and --tosa_version=0.80.0 reads it as the nearest of those";

std::optional<Version> markOf(const WireTable& root) {
  const WireTable mark = root.table(slot::kVersion);
  const auto minor = mark.scalar<int32_t>(slot::kMinor, -1);
  if (minor < 0) return std::nullopt;
  const auto major = mark.scalar<int32_t>(slot::kMajor);
  // The flag's default was turned on in 0.70.
  const uint8_t draft_default = major > 0 || minor >= 70 ? 1 : 0;
  return Version{major, minor, mark.scalar<int32_t>(slot::kPatch),
                 mark.scalar<uint8_t>(slot::kDraft, draft_default) != 0};
}

/// Regions came between the root and the blocks in 0.60. A region has only two fields.
bool lacksRegions(const WireTable& root) {
  bool found = false;
  root.forEachTable(slot::kParts, [&](const WireTable& part) {
    found |=
        part.has(slot::kTensors) || part.has(slot::kBlockInputs) || part.has(slot::kBlockOutputs);
  });
  return found;
}

/// What a file without regions shows. Each entry is a reason, or empty.
struct Evidence {
  std::string_view before_022;
  std::string_view of_022;
  std::string_view of_023;
  std::string_view from_030;
  /// Unlike `from_030`, this is no mistake that a file of 2021 could hold and be judged for. The
  /// reader would skip these fields.
  std::string_view later_fields;

  explicit Evidence(const WireTable& root) {
    root.forEachTable(slot::kParts, [&](const WireTable& block) {
      block.forEachTable(slot::kTensors, [&](const WireTable& entry) { addTensor(entry); });
      block.forEachTable(slot::kOperators, [&](const WireTable& entry) { addOperator(entry); });
    });
  }

  void addTensor(const WireTable& tensor) {
    const std::span<const char> data = tensor.elements<char>(slot::kData);
    if (std::string_view(data.data(), data.size()).ends_with(".npy"))
      before_022 = "its constants are in .npy files";
    if (tensor.has(slot::kVariable)) before_022 = "its tensors have the fields of that time";
    if (tensor.scalar<uint32_t>(slot::kType) > static_cast<uint32_t>(OldType::Fp32))
      from_030 = "it has UINT16, FP16 or BF16";
  }

  void addOperator(const WireTable& entry) {
    const auto op = entry.scalar<uint32_t>(slot::kOp);
    const OldTag tag{entry.scalar<uint8_t>(slot::kTag)};
    if (entry.has(slot::kQuantTag)) of_023 = "its zero points are in tables of their own";
    if (op == old_op::kReluN) of_022 = "it has a RELUN";
    if (tag == OldTag::None && entry.elements<uint32_t>(slot::kInputs).size() == 2 &&
        (op == old_op::kPad || op == old_op::kTranspose || op == old_op::kTable))
      of_022 = "a PAD, TRANSPOSE or TABLE has a second operand";
    addAttributes(tag, entry.table(slot::kAttributes));
  }

  void addAttributes(OldTag tag, const WireTable& table) {
    constexpr std::string_view kZeroPoints = "its zero points are among the attributes";
    const auto first_length = [&] { return table.elements<uint8_t>(0).size(); };
    switch (tag) {
      case OldTag::Pool:
      case OldTag::Conv:
        if (table.has(3) || table.has(4)) later_fields = kZeroPoints;
        if (table.has(5)) later_fields = "it names the types of accumulators";
        break;
      case OldTag::MatMul:
      case OldTag::FullyConnected:
      case OldTag::Negate: later_fields = kZeroPoints; break;
      case OldTag::TransposeConv:
        if (first_length() == 2) of_023 = "its TRANSPOSE_CONV2D has two pads";
        if (first_length() == 4) from_030 = "its TRANSPOSE_CONV2D has four pads";
        break;
      case OldTag::Resize:
        if (first_length() == 4) from_030 = "its RESIZE has a scale";
        break;
      case OldTag::Table:
        if (!holdsWideEntries(table)) from_030 = "its TABLE has entries of 16 bits";
        break;
      default: break;
    }
  }

  static bool holdsWideEntries(const WireTable& table) {
    const auto fits = [](int64_t entry) { return signedRange(16).contains(entry); };
    return table.couldHold<int32_t>(0) && std::ranges::all_of(table.numbers<int32_t>(0), fits);
  }
};

FileVersion inferVersion(Evidence seen, bool has_identifier) {
  // Writers began to put the identifier in 0.30, but flatc always did.
  if (!has_identifier) seen.of_023 = "it has neither regions nor the identifier";
  if (!seen.of_022.empty()) seen.of_023 = seen.of_022;

  if (!seen.before_022.empty()) {
    refuseVersion(
        fmt::format("has no version mark, and is of TOSA 0.21 or of a 0.22 before July 2021, as {}",
                    seen.before_022));
  }
  if (seen.later_fields.empty() && seen.of_023.empty()) seen.later_fields = seen.from_030;
  if (!seen.later_fields.empty()) {
    refuseVersion(
        fmt::format("has no version mark, and is of TOSA 0.30 to 0.50, as {}", seen.later_fields));
  }
  const Version version = seen.of_022.empty() ? k023 : k022;
  const std::string_view reason =
      seen.of_023.empty() ? "it has no regions and nothing of 0.30 to 0.50" : seen.of_023;
  return {version, fmt::format("the graph has no version mark; TOSA 0.{} is assumed, as {} "
                               "(--tosa_version overrides this)",
                               version.minor, reason)};
}

Version completed(Version chosen, const std::optional<Version>& mark) {
  if (chosen.patch >= 0) return chosen;
  const bool is_080 = chosen.major == 0 && chosen.minor == 80;
  const bool is_marked_080 = mark && mark->major == 0 && mark->minor == 80;
  chosen.patch = !is_080 ? 0 : is_marked_080 ? mark->patch : 1;
  return chosen;
}

/// As much of every version's schema as tells them apart. The mark is where they all have it.
constexpr const char* kOutlineSchema = R"(
  table Mark { _major: int; _minor: int = -1; _patch: int; _draft: bool = true; }
  table Part {}
  table Outline { version: Mark; blocks: [Part]; }
  root_type Outline;
)";

std::optional<Version> markOf(const SharedBytes& flatbuffer) {
  WireWalker walker(flatbuffer);
  return markOf(WireTable::rootOf(walker));
}

/// Only a graph without regions has its blocks at the top.
Version versionOfJson(const std::string& text) {
  const SharedBytes outline = flatbufferOfJson(text, kOutlineSchema, true);
  WireWalker walker(outline);
  const WireTable root = WireTable::rootOf(walker);
  return markOf(root).value_or(root.has(slot::kParts) ? k023 : Version());
}

}  // namespace

std::optional<Version> parseVersion(const std::string& text) {
  if (text.empty()) return std::nullopt;
  for (const Version known : {k022, k023, Version{0, 80}, Version{1, 0}, Version{1, 1, 0, true}}) {
    const std::string name = fmt::format("{}.{}", known.major, known.minor);
    if (text != name && !text.starts_with(name + ".")) continue;
    int patch = -1;
    std::from_chars(&text[std::min(name.size() + 1, text.size())], &text[text.size()], patch);
    return Version{known.major, known.minor, known.major == 0 ? patch : 0, known.draft};
  }
  throw CannotRun(
      fmt::format("--tosa_version is {}, but can be 0.22, 0.23, 0.80, 1.0 or 1.1", quote(text)));
}

void requireReadable(const Version& v) {
  if (v.major == 0 && (v.minor == 22 || v.minor == 23 || v.minor == 80)) return;
  if (v.major == 1 && (v.minor == 0 || (v.minor == 1 && v.draft))) return;
  refuseVersion("is of TOSA " + formatVersion(v), v.major == 0 && v.minor == 70 ? kLike080 : "");
}

bool isUnidentifiedGraph(const SharedBytes& file) {
  try {
    WireWalker walker(file);
    const WireTable root = WireTable::rootOf(walker);
    if (!root.has(slot::kVersion) || !root.has(slot::kParts)) return false;
    const std::optional<Version> mark = markOf(root);
    return mark ? mark->major == 0 : lacksRegions(root);
  } catch (const CannotRun&) {
    return false;
  }
}

FileVersion versionOfFlatbuffer(const SharedBytes& file, const std::optional<Version>& chosen) {
  WireWalker walker(file);
  const WireTable root = WireTable::rootOf(walker);
  const std::optional<Version> mark = markOf(root);
  const bool lacks_regions = lacksRegions(root);
  if (!chosen && !mark) {
    if (lacks_regions) return inferVersion(Evidence(root), hasTosaIdentifier(file));
    refuseVersion("has regions but no version mark, and so is of TOSA 0.60 or near it", kLike080);
  }
  const Version version = chosen ? completed(*chosen, mark) : *mark;
  requireReadable(version);
  std::string_view unlike;
  if (lacks_regions != isVersion023(version)) {
    unlike = lacks_regions ? "it has no regions" : "it has regions, or no blocks at all";
  } else if (lacks_regions) {
    unlike = Evidence(root).later_fields;
  }
  if (!unlike.empty()) {
    throw CannotRun(fmt::format("the graph cannot be of TOSA {}.{}, as {} says: {}", version.major,
                                version.minor, chosen ? "--tosa_version" : "its mark", unlike));
  }
  return {version};
}

SharedBytes flatbufferOfJsonGraph(const std::string& text, const std::optional<Version>& chosen) {
  // Most graphs are of today's schema, and are then parsed only once.
  try {
    if (!chosen) {
      SharedBytes graph = flatbufferOfJson(text, currentSchema());
      if (!isBefore10(markOf(graph).value_or(Version()))) return graph;
    }
  } catch (const CannotRun&) {  // NOLINT(bugprone-empty-catch): a real mistake is met again below
  }
  const Version version = chosen ? *chosen : versionOfJson(text);
  requireReadable(version);
  return flatbufferOfJson(text, isBefore10(version) ? oldSchemaOf(version) : currentSchema());
}

}  // namespace assay

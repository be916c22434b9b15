#include "mlir/target.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.h"
#include "legacy/file_version.h"
#include "ops/features.h"

namespace assay::mlir {
namespace {

/// LLVM 22 has one extension, mxfp, for all of these.
constexpr Features kMxfp = kExtMxCommon | kExtMxFp4E2M1 | kExtMxFp6E2M3 | kExtMxFp6E3M2 |
                           kExtMxFp8E4M3 | kExtMxFp8E5M2 | kExtMxInt8;

/// Such as "pro_int" for PRO-INT, and "int16" for EXT-INT16.
std::string spellingOf(const std::string& feature) {
  std::string spelling = toLower(feature.starts_with("EXT-") ? feature.substr(4) : feature);
  std::ranges::replace(spelling, '-', '_');
  return spelling;
}

std::string formatFeatures(Features features) {
  const bool has_mxfp = (features & kMxfp) == kMxfp;
  std::vector<std::string> names = featureNames(has_mxfp ? features & ~kMxfp : features);
  std::ranges::transform(names, names.begin(), spellingOf);
  if (has_mxfp) names.emplace_back("mxfp");
  return join(names);
}

/// From the innermost module that has it.
const Attribute* moduleAttribute(const Function& function, std::string_view name) {
  for (const Module* module = function.module; module != nullptr; module = module->outer) {
    if (const Attribute* found = find(module->attributes, name)) return found;
  }
  return nullptr;
}

const Attribute* targetParameter(const Function& function, std::string_view name) {
  const Attribute* target = moduleAttribute(function, "tosa.target_env");
  return target != nullptr && target->items ? find(*target->items, name) : nullptr;
}

/// An extension that we do not know has no operator that we know, so leaving it out changes
/// nothing.
std::vector<std::string> featuresIn(const Attribute* list, Features among) {
  std::vector<std::string> names;
  if (list == nullptr || !list->items) return names;
  for (const std::string& name : featureNames(among)) {
    const std::string spelling = spellingOf(name);
    const auto covers = [&](const Attribute& item) {
      // "bf16" is also the name of a type.
      return item.text == spelling || item.type.text == spelling ||
             (item.text == "mxfp" && spelling.starts_with("mx_"));
    };
    if (std::ranges::any_of(*list->items, covers)) names.push_back(name);
  }
  return names;
}

/// To leave out a misspelt profile could leave a target that allows everything.
void checkProfiles(const Source& source, const Attribute* list) {
  if (list == nullptr) return;
  if (list->kind != Attribute::Kind::Array)
    source.fail(list->offset, "the profiles must be a list");
  std::vector<std::string> known = featureNames(kAnyProfile);
  std::ranges::transform(known, known.begin(), spellingOf);
  for (const Attribute& item : *list->items) {
    if (item.text == "none" || std::ranges::count(known, item.text) > 0) continue;
    source.fail(item.offset,
                fmt::format("{} is none of the profiles {}", quote(item.text), join(known)));
  }
}

}  // namespace

/// Such as "1.0", "1.1.draft" or "1.0.2d".
std::optional<Version> statedVersion(const Source& source, const Function& function) {
  const Attribute* mark = targetParameter(function, "specification_version");
  if (mark == nullptr) mark = moduleAttribute(function, "tosa.fbs_version");
  if (mark == nullptr) return std::nullopt;
  std::string numbers = mark->text.substr(0, mark->text.find('d'));
  if (numbers.ends_with('.')) numbers.pop_back();
  try {
    if (const std::optional<Version> version = parseVersion(numbers)) return version;
  } catch (const CannotRun&) {
    // That message is about the flag.
  }
  source.fail(mark->offset,
              fmt::format("the version is {}, but can be 0.80, 1.0 or 1.1", quote(mark->text)));
}

StatedTarget statedTarget(const Source& source, const Function& function) {
  checkProfiles(source, targetParameter(function, "profiles"));
  StatedTarget target{.profiles = featuresIn(targetParameter(function, "profiles"), kAnyProfile),
                      .extensions = featuresIn(targetParameter(function, "extensions"),
                                               kAllFeatures & ~kAnyProfile)};
  if (const Attribute* level = targetParameter(function, "level")) {
    if (level->text != "8k" && level->text != "none")
      source.fail(level->offset, "the level must be \"8k\" or none");
    target.level = level->text == "none" ? Level::None : Level::EightK;
  }
  return target;
}

std::string formatModuleAttributes(const Graph& graph) {
  const bool is_draft = editionOf(graph.version) == Edition::Tosa11;
  const auto needs_inputs = [](const Block& block) {
    return std::ranges::any_of(block.tensors, [](const TensorDecl& tensor) {
      return isUnresolved(tensor, Edition::Tosa10);
    });
  };
  // A module that states 1.0 can have no dynamic shape.
  if (!is_draft && std::ranges::any_of(graph.blocks, needs_inputs)) return {};
  std::string text = fmt::format("tosa.fbs_version = \"{}\"", is_draft ? "1.1.0d" : "1.0.0");
  const StatedTarget& target = graph.target;
  // Arm's tools take a module without a target for one of the draft, so only 1.0 needs one.
  if (is_draft && target.level == Level::Default) return text;
  constexpr Features kFeaturesOf10 = kExtInt64 - 1;
  Features features = parseTarget(target.profiles, target.extensions);
  if (!is_draft) features &= kFeaturesOf10;
  // Releases differ in the draft's extensions, so a target that listed none is written so again.
  if (features == kAllFeatures) features = 0;
  return text + fmt::format(
                    ", tosa.target_env = #tosa.target_env<specification_version = \"{}\", "
                    "level = {}, profiles = [{}], extensions = [{}]>",
                    is_draft ? "1.1.draft" : "1.0", target.level == Level::None ? "none" : "\"8k\"",
                    formatFeatures(features & kAnyProfile),
                    formatFeatures(features & ~kAnyProfile));
}

}  // namespace assay::mlir

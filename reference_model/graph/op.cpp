#include "graph/op.h"

#include <algorithm>

#include "core/text.h"

namespace assay {
namespace {

using enum Edition;

struct AttributeEntry {
  constexpr AttributeEntry(const char* text = "", Edition edition = Tosa10)
      : name(text), since(edition) {}

  std::string_view name;
  Edition since;
};

struct OpEntry {
  std::string_view name;
  Edition since;
  /// The places that are left over have empty names.
  AttributeEntry attributes[6];
};

constexpr OpEntry kOperators[] = {
    {"UNKNOWN", Tosa10, {}},
#define ASSAY_OP(enumerator, name, since, ...) {name, since, {__VA_ARGS__}},
#include "graph/op.def"
#undef ASSAY_OP
};

const OpEntry& entryOf(Op op) { return kOperators[static_cast<size_t>(op)]; }

}  // namespace

std::string_view nameOf(Op op) { return entryOf(op).name; }

std::optional<Op> opNamed(std::string_view name) {
  const std::string upper = toUpper(name);
  for (size_t i = 1; i < std::size(kOperators); ++i) {
    if (kOperators[i].name == upper) return static_cast<Op>(i);
  }
  return std::nullopt;
}

Edition editionOf(Op op) { return entryOf(op).since; }

std::vector<std::string_view> attributeNames(Op op, Edition edition) {
  std::vector<std::string_view> names;
  for (const AttributeEntry& attribute : entryOf(op).attributes) {
    if (!attribute.name.empty() && attribute.since <= edition) names.push_back(attribute.name);
  }
  return names;
}

bool hasAttribute(Op op, std::string_view name) {
  return !name.empty() &&
         std::ranges::count(entryOf(op).attributes, name, &AttributeEntry::name) > 0;
}

}  // namespace assay

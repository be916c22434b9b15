#include "graph/attributes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <charconv>

#include "core/shape.h"
#include "core/text.h"

namespace assay {
namespace {

using List = std::vector<int64_t>;

/// A place in Attributes::blocks.
enum class BlockSlot : uint8_t { First, Second };

template <class... Types>
auto fieldsFor(std::variant<Types...>) -> std::variant<BlockSlot, Types Attributes::*...>;
using Field = decltype(fieldsFor(AttributeValue()));

constexpr std::pair<std::string_view, Field> kFields[] = {
    {"axis", &Attributes::axis},
    {"nan_mode", &Attributes::nan_mode},
    {"kernel", &Attributes::kernel},
    {"stride", &Attributes::stride},
    {"pad", &Attributes::pad},
    {"out_pad", &Attributes::pad},
    {"dilation", &Attributes::dilation},
    {"acc_type", &Attributes::acc_type},
    {"local_bound", &Attributes::local_bound},
    {"inverse", &Attributes::inverse},
    {"min_val", &Attributes::min_val},
    {"max_val", &Attributes::max_val},
    {"round", &Attributes::round},
    {"perms", &Attributes::perms},
    {"mode", &Attributes::mode},
    {"scale32", &Attributes::scale32},
    {"rounding_mode", &Attributes::rounding_mode},
    {"per_channel", &Attributes::per_channel},
    {"input_unsigned", &Attributes::input_unsigned},
    {"output_unsigned", &Attributes::output_unsigned},
    {"block_size", &Attributes::block_size},
    {"allow_broadcast", &Attributes::allow_broadcast},
    {"operator_name", &Attributes::operator_name},
    {"domain_name", &Attributes::domain_name},
    {"implementation_attrs", &Attributes::implementation_attrs},
    {"then_graph", BlockSlot::First},
    {"else_graph", BlockSlot::Second},
    {"cond_graph", BlockSlot::First},
    {"body_graph", BlockSlot::Second},
};

const Field& fieldNamed(std::string_view name) {
  const auto* entry = std::ranges::find(kFields, name, [](const auto& e) { return e.first; });
  assert(entry != std::end(kFields));
  return entry->second;
}

template <class T>
AttributeValue read(const Attributes& attributes, T Attributes::*field) {
  return attributes.*field;
}

AttributeValue read(const Attributes& attributes, BlockSlot slot) {
  const auto index = static_cast<size_t>(slot);
  return index < attributes.blocks.size() ? attributes.blocks[index] : std::string();
}

template <class T>
void write(Attributes& attributes, T Attributes::*field, AttributeValue& value) {
  attributes.*field = std::get<T>(std::move(value));
}

void write(Attributes& attributes, BlockSlot slot, AttributeValue& value) {
  attributes.blocks.resize(2);
  attributes.blocks[static_cast<size_t>(slot)] = std::get<std::string>(std::move(value));
}

template <class T>
bool parse(std::string_view text, T& value) {
  if constexpr (std::is_enum_v<T>) {
    for (uint8_t number = 0; number == 0 || nameOf(T{number}) != "UNKNOWN"; ++number) {
      value = T{number};
      if (nameOf(value) == toUpper(text)) return true;
    }
    return false;
  } else {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    return error == std::errc() && end == text.data() + text.size();
  }
}

bool parse(std::string_view text, bool& value) {
  value = text == "1" || toLower(text) == "true";
  return value || text == "0" || toLower(text) == "false";
}

bool parse(std::string_view text, std::string& value) {
  value = text;
  return true;
}

bool parse(std::string_view text, DType& value) {
  value = dtypeNamed(text).value_or(DType::Unknown);
  return dtypeNamed(text).has_value();
}

bool parse(std::string_view text, List& value) {
  constexpr std::string_view kSeparators = "[], ";
  value.clear();
  for (size_t start = 0; (start = text.find_first_not_of(kSeparators)) != std::string_view::npos;) {
    text.remove_prefix(start);
    const std::string_view entry = text.substr(0, text.find_first_of(kSeparators));
    if (!parse(entry, value.emplace_back())) return false;
    text.remove_prefix(entry.size());
  }
  return true;
}

template <class Enum>
std::string_view nameAmong(std::initializer_list<std::string_view> names, Enum value) {
  const auto number = static_cast<size_t>(value);
  return number >= 1 && number <= names.size() ? names.begin()[number - 1] : "UNKNOWN";
}

}  // namespace

std::string_view nameOf(NanMode mode) { return nameAmong({"PROPAGATE", "IGNORE"}, mode); }

std::string_view nameOf(ResizeMode mode) { return nameAmong({"NEAREST", "BILINEAR"}, mode); }

std::string_view nameOf(RoundingMode mode) {
  return nameAmong({"SINGLE_ROUND", "INEXACT_ROUND", "DOUBLE_ROUND"}, mode);
}

AttributeValue attributeOf(const Attributes& attributes, std::string_view name) {
  return std::visit([&](auto field) { return read(attributes, field); }, fieldNamed(name));
}

void setAttribute(Attributes& attributes, std::string_view name, AttributeValue value) {
  std::visit([&](auto field) { write(attributes, field, value); }, fieldNamed(name));
}

std::string formatAttribute(const AttributeValue& value) {
  const auto format = []<class T>(const T& held) {
    if constexpr (std::is_enum_v<T>) {
      return std::string(nameOf(held));
    } else if constexpr (std::is_same_v<T, List>) {
      return formatShape(held);
    } else {
      return fmt::format("{}", held);
    }
  };
  return std::visit(format, value);
}

bool parseAttribute(Attributes& attributes, std::string_view name, std::string_view text) {
  AttributeValue value = attributeOf(attributes, name);
  if (!std::visit([&](auto& held) { return parse(text, held); }, value)) return false;
  setAttribute(attributes, name, std::move(value));
  return true;
}

}  // namespace assay

#include "cause/errata.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/text.h"
#include "io/strict_json.h"

namespace assay {
namespace {

using Kind = Edit::Kind;

struct KindName {
  Kind kind;
  std::string_view name;
  /// The key of its formula or text.
  std::string_view main_key;
  /// Its keys but "edit" and "where".
  std::array<std::string_view, 5> keys;
};

constexpr std::array<KindName, 8> kKinds{{
    {Kind::Attribute, "attribute", "to", {"of", "to"}},
    {Kind::Operator, "operator", "to", {"to"}},
    {Kind::Window, "window", "position", {"position", "axis", "fill", "unchecked"}},
    {Kind::Read, "read", "index", {"of", "index", "operand", "tensor", "fill"}},
    {Kind::Store, "store", "index", {"index", "order", "fill"}},
    {Kind::Value, "value", "to", {"of", "to", "terms"}},
    {Kind::Bits, "bits", "to", {"of", "to"}},
    {Kind::Carry, "carry", "index", {"of", "index", "terms"}},
}};
constexpr std::string_view kUnknownValue = "X";

bool hasKey(const KindName& kind, std::string_view key) {
  return std::ranges::count(kind.keys, key) > 0;
}

const Json& required(const Json& object, std::string_view key) {
  const auto found = object.find(key);
  if (found == object.end()) throw CannotRun(fmt::format("it needs \"{}\"", key));
  return *found;
}

std::string stringOf(const Json& object, std::string_view key, bool is_required = false) {
  if (!is_required && !object.contains(key)) return {};
  const Json& value = required(object, key);
  if (!value.is_string() || value.get_ref<const std::string&>().empty())
    throw CannotRun(fmt::format("\"{}\" must be a string that is not empty", key));
  return value.get<std::string>();
}

/// A number, a flag or a list stands for its own text.
std::string textOf(const Json& value) {
  return value.is_string() ? value.get<std::string>() : value.dump();
}

Formula formulaOf(const Json& object, std::string_view key) {
  return object.contains(key) ? Formula(textOf(required(object, key))) : Formula();
}

int64_t countOf(const Json& object, std::string_view key) {
  if (!object.contains(key)) return 0;
  const Json& value = required(object, key);
  if (!value.is_number_unsigned() || value > INT32_MAX)
    throw CannotRun(fmt::format("\"{}\" must be a whole number from 0 to 2^31 - 1", key));
  return value.get<int64_t>();
}

const KindName& kindOf(const Json& json) {
  if (!json.is_object()) throw CannotRun("it must be an object");
  const std::string name = stringOf(json, "edit", true);
  std::vector<std::string> names;
  for (const KindName& kind : kKinds) {
    if (kind.name == toLower(name)) return kind;
    names.emplace_back(kind.name);
  }
  throw CannotRun(fmt::format("{} is none of {}", quote(name), join(names)));
}

Edit editOf(const Json& json) {
  const KindName& kind = kindOf(json);
  std::vector<std::string> keys{"edit", "where"};
  for (const std::string_view key : kind.keys) {
    if (!key.empty()) keys.emplace_back(key);
  }
  checkKeys(json, keys);
  Edit edit{.kind = kind.kind,
            .target = kind.kind == Kind::Store ? target::kResult
                                               : stringOf(json, "of", hasKey(kind, "of")),
            .where = formulaOf(json, "where"),
            .from_operand = stringOf(json, "operand"),
            .from_tensor = stringOf(json, "tensor"),
            .order = formulaOf(json, "order"),
            .axis = countOf(json, "axis"),
            .terms = countOf(json, "terms")};
  if (!edit.from_operand.empty() && !edit.from_tensor.empty())
    throw CannotRun(R"(it can read an "operand" or a "tensor", but not both)");
  if (const Formula fill = formulaOf(json, "fill")) {
    if (!fill.variableBeyond({}).empty()) throw CannotRun("\"fill\" must be a number");
    edit.fill = fill({}).real();
  }
  if (json.contains("unchecked")) {
    if (!json["unchecked"].is_boolean()) throw CannotRun("\"unchecked\" must be true or false");
    edit.is_unchecked = json["unchecked"].get<bool>();
  }
  const bool is_whole_without = edit.fill || edit.is_unchecked ? kind.kind == Kind::Window : false;
  if (!json.contains(kind.main_key) &&
      (is_whole_without || !edit.from_operand.empty() || !edit.from_tensor.empty()))
    return edit;
  const std::string text = textOf(required(json, kind.main_key));
  if (kind.kind == Kind::Attribute || kind.kind == Kind::Operator) {
    edit.text = text;
  } else if (kind.kind != Kind::Value || edit.target != target::kResult || text != kUnknownValue) {
    edit.formula = Formula(text);
  }
  return edit;
}

/// Reads each item of a list, and says in a message which one is at fault.
template <class Read>
auto listOf(const Json& object, std::string_view key, std::string_view item, Read read) {
  const Json& list = required(object, key);
  if (!list.is_array()) throw CannotRun(fmt::format("\"{}\" must be a list", key));
  std::vector<decltype(read(list))> items;
  for (const Json& json : list) {
    try {
      items.push_back(read(json));
    } catch (const CannotRun& error) {
      throw CannotRun(fmt::format("{} {}: {}", item, items.size() + 1, error.what()));
    }
  }
  return items;
}

Erratum erratumOf(const Json& json) {
  checkKeys(json, {"cause", "description", "operator", "tensor", "type", "edits"});
  Erratum erratum{.cause = stringOf(json, "cause"),
                  .description = stringOf(json, "description"),
                  .tensor = stringOf(json, "tensor")};
  const std::string name = stringOf(json, "operator", true);
  const std::optional<Op> op = opNamed(name);
  if (!op) throw CannotRun(quote(name) + " is no operator");
  erratum.op = *op;
  if (const std::string type = stringOf(json, "type"); !type.empty()) {
    erratum.type = dtypeNamed(type).value_or(DType::Unknown);
    if (erratum.type == DType::Unknown) throw CannotRun(quote(type) + " is no type");
  }
  erratum.edits = listOf(json, "edits", "edit", [&](const Json& item) {
    Edit edit = editOf(item);
    if (const std::string why = whyInapplicable(edit, defOf(*op)); !why.empty())
      throw CannotRun(why);
    return edit;
  });
  if (erratum.edits.empty()) throw CannotRun("it has no edits");
  return erratum;
}

OrderedJson jsonOf(const Edit& edit) {
  const KindName& kind = *std::ranges::find(kKinds, edit.kind, &KindName::kind);
  OrderedJson json{{"edit", kind.name}};
  const auto set = [&](std::string_view key, std::string_view text) {
    if (!text.empty()) json[std::string(key)] = text;
  };
  if (hasKey(kind, "of")) set("of", edit.target);
  set("operand", edit.from_operand);
  set("tensor", edit.from_tensor);
  if (edit.axis != 0) json["axis"] = edit.axis;
  if (edit.terms != 0) json["terms"] = edit.terms;
  set(kind.main_key, edit.formula               ? edit.formula.text()
                     : edit.kind == Kind::Value ? kUnknownValue
                                                : edit.text);
  set("order", edit.order.text());
  if (edit.fill) {
    const std::string text = fmt::format("{}", *edit.fill);
    json["fill"] = std::isfinite(*edit.fill) ? OrderedJson::parse(text) : OrderedJson(text);
  }
  if (edit.is_unchecked) json["unchecked"] = true;
  set("where", edit.where.text());
  return json;
}

}  // namespace

Errata readErrata(const Path& path) {
  const SharedBytes file = mapFile(path);
  return withFileName(path, [&] {
    const Json json = parseStrictJson(file.bytes);
    checkKeys(json, {"errata", "$schema"});
    return listOf(json, "errata", "erratum", erratumOf);
  });
}

std::string formatErrata(const Errata& errata) {
  OrderedJson list = OrderedJson::array();
  for (const Erratum& erratum : errata) {
    OrderedJson& json = list.emplace_back();
    if (!erratum.cause.empty()) json["cause"] = erratum.cause;
    if (!erratum.description.empty()) json["description"] = erratum.description;
    json["operator"] = nameOf(erratum.op);
    if (!erratum.tensor.empty()) json["tensor"] = erratum.tensor;
    if (erratum.type != DType::Unknown) json["type"] = nameOf(erratum.type);
    for (const Edit& edit : erratum.edits) json["edits"].push_back(jsonOf(edit));
  }
  return formatJson({{"errata", list}});
}

std::vector<NamedText> parametersOf(const Edits& edits) {
  std::vector<NamedText> parameters;
  for (size_t k = 0; k < edits.size(); ++k) {
    const OrderedJson json = jsonOf(edits[k]);
    for (const auto& [key, value] : json.items()) {
      parameters.push_back(
          {k == 0 ? key : fmt::format("{}_{}", key, k + 1),
           printable(value.is_string() ? value.get<std::string>() : value.dump())});
    }
  }
  return parameters;
}

}  // namespace assay

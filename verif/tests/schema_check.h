#pragma once

#include <algorithm>
#include <nlohmann/json.hpp>

#include "io/json.h"
#include "tests/support/test_support.h"

namespace assay::test {

/// Holds a value to the parts of JSON Schema that ours uses, and to having no key that it omits.
inline void checkAgainst(const Json& root, const Json& schema, const Json& value) {
  if (schema.contains("$ref")) {
    const Json::json_pointer target(schema["$ref"].get<std::string>().substr(1));
    // Keys beside the reference add to what it names.
    Json joined = root.at(target);
    if (schema.contains("properties")) joined["properties"].update(schema["properties"]);
    for (const Json& key : schema.value("required", Json::array()))
      joined["required"].push_back(key);
    return checkAgainst(root, joined, value);
  }
  INFO(schema.dump().substr(0, 200));
  if (schema.contains("enum")) CHECK(std::ranges::count(schema["enum"], value) == 1);
  if (schema.contains("type")) {
    const std::string types = schema["type"].dump();
    CHECK((contains(types, value.type_name()) ||
           (value.is_number_integer() && contains(types, "integer"))));
  }
  if (value.is_null()) return;
  for (const Json& key : schema.value("required", Json::array())) CHECK(value.contains(key));
  for (const auto& entry : value.items()) {
    if (schema.contains("items")) checkAgainst(root, schema["items"], entry.value());
    if (!schema.contains("properties")) continue;
    REQUIRE_MESSAGE(schema["properties"].contains(entry.key()), entry.key());
    checkAgainst(root, schema["properties"][entry.key()], entry.value());
  }
}

}  // namespace assay::test

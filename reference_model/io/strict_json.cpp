#include "io/strict_json.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <tuple>

#include "core/text.h"

namespace assay {

Json parseStrictJson(ByteSpan bytes) {
  Json json = parseJson(bytes);
  // The parser keeps the last of two equal keys, so only a second pass can see the first.
  std::vector<std::set<std::string>> objects;
  const auto check = [&](int, Json::parse_event_t event, const Json& parsed) {
    if (event == Json::parse_event_t::object_start) objects.emplace_back();
    if (event == Json::parse_event_t::object_end) objects.pop_back();
    if (event == Json::parse_event_t::key &&
        !objects.back().insert(parsed.get<std::string>()).second)
      throw CannotRun(
          fmt::format("an object has the key {} twice", quote(parsed.get<std::string>())));
    return true;
  };
  std::ignore = Json::parse(decodeText(bytes), check);
  return json;
}

void checkKeys(const Json& object, const std::vector<std::string>& keys) {
  if (!object.is_object()) throw CannotRun("it must be an object");
  for (const auto& [key, value] : object.items()) {
    if (std::ranges::count(keys, key) == 0)
      throw CannotRun(fmt::format("{} is none of {}", quote(key), join(keys)));
  }
}

}  // namespace assay

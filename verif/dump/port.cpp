#include "dump/port.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/text.h"
#include "dump/line_reader.h"
#include "tosa_assay/cannot_run.h"

namespace assay {

Port parsePort(std::string_view text) {
  Port port{};
  if (text.empty()) return port;
  for (const std::string_view item : splitFields(text, ',')) {
    const size_t equals = item.find('=');
    const auto* const role = std::ranges::find(kPortRoles, toLower(item.substr(0, equals)));
    std::string_view name = equals == std::string_view::npos ? "" : item.substr(equals + 1);
    if (toLower(item.substr(0, equals)) == "ignore" && !name.empty()) {
      port.ignored.emplace_back(name);
      continue;
    }
    const bool is_inverted = name.starts_with('!') || name.starts_with('~');
    name.remove_prefix(is_inverted ? 1 : 0);
    if (role == kPortRoles.end() || name.empty() || !port[role - kPortRoles.begin()].name.empty()) {
      throw CannotRun(fmt::format(
          "a port is a list of ROLE=SIGNAL, with each of the roles {} at most once and any "
          "number of ignore=FIELD, not {}",
          fmt::join(kPortRoles, ", "), quote(item)));
    }
    port[role - kPortRoles.begin()] = {std::string(name), is_inverted};
  }
  return port;
}

}  // namespace assay

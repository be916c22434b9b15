// For files that people write, in which a misspelt or repeated key must not be lost in silence.
#pragma once

#include <string>
#include <vector>

#include "io/json.h"

namespace assay {

/// As parseJson, and it refuses an object that has a key twice.
Json parseStrictJson(ByteSpan bytes);
/// Throws a CannotRun unless the value is an object that has no other keys than these.
void checkKeys(const Json& object, const std::vector<std::string>& keys);

}  // namespace assay

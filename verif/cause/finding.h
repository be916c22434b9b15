// What the search for a cause found, as plain data.
#pragma once

#include <string>
#include <vector>

namespace assay {

struct NamedText {
  std::string name;
  std::string text;
};

/// A fault that reproduces the device's tensor.
struct CauseFinding {
  /// Such as "rounding-mode".
  std::string name = "unknown";
  /// A sentence, such as "RESCALE rounds half to even".
  std::string description;
  /// The node that it strikes, or -1 if it strikes the stored tensor.
  int node = -1;
  /// All the nodes that it strikes, as when a span has two faults or a unit is shared. For a stored
  /// tensor, that is the one that makes it.
  std::vector<int> nodes;
  /// Its edits, under the keys of an errata file.
  std::vector<NamedText> parameters;
  /// For an alternative: what input would tell it from the named cause.
  std::string to_tell_apart;
};

}  // namespace assay

#pragma once

#include <string>
#include <unordered_set>

namespace assay {

/// Names for what an upgrade adds, which never clash with those of the file.
class FreshNames {
 public:
  /// Returns whether the name was still free.
  bool reserve(const std::string& name) { return taken_.insert(name).second; }

  /// The wanted name, with a number after it if that is taken.
  std::string take(const std::string& wanted) {
    std::string name = wanted;
    while (!reserve(name)) name = wanted + "." + std::to_string(++clashes_);
    return name;
  }

 private:
  std::unordered_set<std::string> taken_;
  size_t clashes_ = 0;
};

}  // namespace assay

// Gathers the causes of a device's origins into errata.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "cause/errata.h"

namespace assay {

class ErrataCollector {
 public:
  /// `known` are those that the device was already held to. They stay in the list.
  explicit ErrataCollector(Errata known) : known_(std::move(known)) {}

  /// Adds the cause of one origin. A node that two spans share keeps the first that strikes it.
  void add(Errata cause);
  /// Call this after each whole run. A fault that strikes several nodes of one kind is tried on
  /// all of them: `count_origins` judges the run again, with the errata that it is given.
  void testKinds(const std::function<int64_t(const Errata&)>& count_origins);
  /// A fault is written for its whole kind of operator if every run has borne that out.
  Errata errata() const;

 private:
  /// The errata, with one for all operators of a kind in place of those with these keys.
  Errata widened(const std::set<std::string>& keys) const;

  Errata known_;
  Errata found_;
  std::set<std::string> tensors_;
  int runs_ = 0;
  /// For each fault: the runs in which it held for its whole kind.
  std::map<std::string, int> confirmations_;
};

}  // namespace assay

// A fault is a few edits of one operator, with a name and the length of its description.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cause/edit.h"

namespace assay {

struct Fault {
  /// The cause's name in reports.
  std::string_view name;
  /// What the operator does, such as "rounds half to even".
  std::string effect;
  Edits edits;
  /// The length of its description: the bits that it takes to pick it from all that are tried.
  double bits = 0;
  /// The effect less the details in which two origins of one bug may differ, if there are any.
  std::string shared_effect;
  /// Whether it happens to a tensor in memory, whatever operator made that.
  bool is_in_memory = false;
  /// Whether it was read off the dump, and so is worth a test on the whole tensor at once.
  bool is_fitted = false;
  /// The positions of the stages that it strikes, once it has a place in a span.
  std::vector<size_t> stages;

  const std::string& sharedEffect() const { return shared_effect.empty() ? effect : shared_effect; }
};
using Faults = std::vector<Fault>;

/// Lists the variants of one kind of fault, the simplest first. The k-th is log2(k) bits longer
/// than the first.
class Variants {
 public:
  Variants(Faults& faults, std::string_view name, double bits, bool is_in_memory = false)
      : faults_(faults), name_(name), bits_(bits), is_in_memory_(is_in_memory) {}

  /// The reference holds until the next fault is added.
  Fault& add(std::string effect, Edits edits);
  Fault& add(std::string effect, Edit edit) {
    return add(std::move(effect), Edits{std::move(edit)});
  }

 private:
  Faults& faults_;
  std::string_view name_;
  double bits_;
  bool is_in_memory_;
  int count_ = 0;
};

/// A logarithm that is the same on every host, and exact at powers of two. It is 0 up to 1.
double bitsFor(double choices);

struct CauseName {
  std::string_view name;
  /// The input on which it shows most clearly.
  std::string_view shown_by;
  /// Whether the coverage of a test suite counts it.
  bool is_fault_model = false;
};

/// For the name of any fault.
const CauseName& causeNamed(std::string_view name);

}  // namespace assay

// Fault models: the ways in which a device gets an operator wrong. They run forwards, from an
// operation to a wrong result; explain() tries them until one gives what the device gave.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cause/crop.h"
#include "cause/evidence.h"
#include "cause/finding.h"

namespace assay {

/// A rare fault ranks below every common one, and is named only on kConvincingElements or more.
enum class Rarity : uint8_t { Common, Rare };

/// One variant of a model, with all its parameters.
struct Fault {
  using Compute = std::function<Envelope(const Operation& whole, const Box& box)>;
  using Rewrite = std::function<Operation(const Operation& whole, const Box& box)>;
  using Alter = std::function<void(Operation&)>;

  /// A fault with arithmetic of its own.
  static Fault computing(std::string effect, std::vector<NamedText> parameters, Compute compute);
  /// The same, for one that does not care where in the result it is. It gets a cropped operation.
  static Fault computingPart(std::string effect, std::vector<NamedText> parameters,
                             std::function<Envelope(const Operation&)> compute);
  /// A fault that is the right arithmetic on other operands or attributes.
  static Fault altering(std::string effect, std::vector<NamedText> parameters, Alter alter);
  /// The same, altered after cropping, which costs less if the operands are large.
  static Fault alteringPart(std::string effect, std::vector<NamedText> parameters, Alter alter);

  Fault withRarity(Rarity level) && {
    rarity = level;
    return std::move(*this);
  }
  Fault rare() && { return std::move(*this).withRarity(Rarity::Rare); }

  /// What a device with this fault may give, for the operation that the fault was listed for.
  /// `value` is one such result.
  Envelope apply(const Operation& whole) const { return apply(whole, Box::whole(whole.shape())); }
  Envelope apply(const Operation& whole, const Box& box) const;

  /// What the operator does, such as "rounds half to even".
  std::string effect;
  std::vector<NamedText> parameters;
  /// The effect less the details in which two origins of one bug may differ, if there are any.
  std::string shared_effect;
  Rarity rarity = Rarity::Common;

  /// One of these two is set.
  Compute compute;
  Rewrite rewrite;
  /// If set: a property of every value that it gives, which intervals cannot express.
  std::function<bool(double)> can_give;
};

using Faults = std::vector<Fault>;

enum class FaultSite : uint8_t {
  Operator,  ///< The arithmetic of an operator.
  Result,    ///< Any tensor, on its way out of an operator. Inside a fused span it counts as rare.
  Memory,    ///< A tensor that is stored, and so can be dumped.
};

struct FaultModel {
  /// The cause's name in reports.
  std::string_view name;
  FaultSite site = FaultSite::Operator;
  /// The input on which it shows most clearly.
  std::string_view shown_by;
  /// The variants that make sense for an operation; none if the model does not apply. If there are
  /// too many to list, a few typical ones.
  Faults (*variants)(const Operation&) = nullptr;
  /// If set: works out the variants that reproduce a dumped tensor, in place of trying them all.
  Faults (*detect)(const Evidence&) = nullptr;
  /// Whether it is so narrow that even a rare variant is believed on one element.
  bool is_unmistakable = false;
};

/// All models, the most specific first.
std::span<const FaultModel> faultModels();

inline NamedText parameter(std::string name, int64_t value) {
  return {std::move(name), std::to_string(value)};
}
inline NamedText parameter(std::string name, std::string_view text) {
  return {std::move(name), std::string(text)};
}

}  // namespace assay

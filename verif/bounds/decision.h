// Whether a device's tensor is legal: the one judge behind diff, compare, suite and co-simulation.
#pragma once

#include <optional>
#include <string>

#include "bounds/basis.h"
#include "bounds/legal_results.h"
#include "dump/device_tensor.h"

namespace assay {

enum class Legality : uint8_t { Legal, Undecidable, Illegal };

struct Decision {
  Legality legality = Legality::Legal;
  Grounds grounds;
  /// Why it is undecidable, or what the specification leaves free of a legal one.
  std::string note;
  /// For an illegal tensor: an envelope that some of its elements are outside of.
  Envelope expected;
  /// Set if the tensor was judged as a whole. `expected` is then its value give or take this.
  std::optional<double> tolerance;
};

struct DecisionOptions {
  /// Takes the place of the specification's rules.
  const Tolerance* limit = nullptr;
  /// Another reference's value, to hold the device to in place of the model's.
  Tensor reference;
  /// Whether a fault before it may have changed its operands.
  bool follows_fault = false;
};

Decision decide(const LegalResults& legal, const DeviceTensor& device,
                const DecisionOptions& options = {});

}  // namespace assay

// Shrinking an origin to the operators and operands behind one wrong element.
#pragma once

#include <optional>
#include <vector>

#include "cause/errata.h"
#include "cause/operation.h"
#include "diff/origin.h"

namespace assay {

/// One operator of a shrunken origin.
struct Link {
  NodeId node;
  /// Cropped to one element, if the operator can be.
  Operation reference;
  /// Where that element lies in the graph's tensor.
  Shape coordinates;
  /// Which operand the link before gives, or kNone for the first link.
  int fed_operand = kNone;

  /// With the named fault: the operation that the device does instead, if it is one.
  std::optional<Operation> faulty;
  /// With the named fault: its result. Empty if the cause is unknown.
  Tensor predicted;
};

struct ShrunkenOrigin {
  /// Each but the first reads the one element that the link before it makes.
  std::vector<Link> links;
  /// The last link's whole result on the device.
  DeviceTensor device;
  /// False if that result was not dumped, so that `device` is what the named fault gives.
  bool is_dumped = true;
};

/// For a span that has nodes. `cause` is empty if that is unknown.
ShrunkenOrigin shrink(const Origin& origin, const Errata& cause);

}  // namespace assay

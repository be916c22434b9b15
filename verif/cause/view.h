// Tensors whose parts are worked out on demand, and the edits that apply to any tensor.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "cause/box.h"
#include "cause/edit.h"

namespace assay {

class View {
 public:
  using Part = std::function<Envelope(const Box&)>;

  /// The envelope must outlive this.
  explicit View(const Envelope& whole) : shape_(whole.value.shape()), whole_(&whole) {}
  /// Copies share the last part that was worked out, as paths may fork and join again.
  View(Shape shape, Part part);

  const Shape& shape() const { return shape_; }
  bool isAtHand() const { return whole_ != nullptr; }
  Envelope operator[](const Box& box) const;
  Envelope whole() const { return (*this)[Box::whole(shape_)]; }
  /// The elements at these row-major indices. Any index outside the tensor gives `fill`.
  Envelope gather(const Shape& shape, std::vector<int64_t> indices, double fill) const;

 private:
  struct State;

  Shape shape_;
  const Envelope* whole_ = nullptr;
  std::shared_ptr<State> state_;
};

/// What a formula of an element's place gives for each element of a box.
std::vector<int64_t> evaluateOver(const Formula& formula, const Box& box, const Shape& shape);

// In each of these, the edit must outlive the view.

/// A Read edit: a tensor of that shape and type, taken from `source`.
View readView(View source, const Shape& shape, DType type, const Edit& edit);
View storeView(View result, const Edit& edit);
/// A Value or Bits edit. With `may_widen`, integers that leave their type's range become INT64.
View valueView(View view, const Edit& edit, double uncertainty, bool may_widen);
/// `bias` is taken off each sum that is carried over. It may be empty.
View carryView(View result, const Edit& edit, const Tensor& bias);
/// `inside` where the formula holds, and `outside` elsewhere.
View blendView(View inside, View outside, const Formula& where);

}  // namespace assay

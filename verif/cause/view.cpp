#include "cause/view.h"

#include <algorithm>
#include <cmath>

#include "core/arithmetic.h"
#include "core/elements.h"
#include "core/shape.h"

namespace assay {
namespace {

/// Keeps the variables of an element's place up to date.
class PlaceBindings {
 public:
  PlaceBindings(const Formula& formula, const Shape& shape)
      : shape_(shape),
        steps_(stridesOf(shape)),
        at_(formula.uses(Symbol::Coordinates) ? shape.size() : 0),
        uses_channel_(formula.uses(Symbol::Channel)) {
    bindings_[Symbol::Size] = elementCount(shape);
    bindings_.shape = shape_;
    bindings_.steps = steps_;
    bindings_.coordinates = at_;
  }

  Bindings& at(int64_t index) {
    bindings_[Symbol::Index] = index;
    if (uses_channel_) bindings_[Symbol::Channel] = index % channelsOf(shape_);
    for (size_t axis = 0; axis < at_.size(); ++axis)
      at_[axis] = index / steps_[axis] % shape_[axis];
    return bindings_;
  }

 private:
  const Shape& shape_;
  Shape steps_;
  Shape at_;
  bool uses_channel_;
  Bindings bindings_;
};

int64_t storedInteger(DType type, int64_t value) {
  return type == DType::Bool ? value & 1 : signExtend(value, bitWidth(type));
}

Envelope converted(const Envelope& from, DType type) {
  if (from.value.type() == type) return from;
  return mapReals(
      from,
      [&](int64_t, double value) {
        return isFloat(type) ? value
                             : static_cast<double>(storedInteger(type, Number(value).whole()));
      },
      type);
}

/// A stuck bit moves each value of an interval by another amount. Samples of it tell the range.
void widenForBits(Envelope& mapped, const Envelope& from,
                  const std::function<double(int64_t, double)>& map) {
  constexpr int kSamples = 16;
  for (int64_t i = 0; i < from.value.size(); ++i) {
    if (from.isUnconstrained(i) || mapped.isUnconstrained(i)) continue;
    const auto [lower, upper] = from.intervalAt(i);
    if (!(lower < upper) || !std::isfinite(upper - lower)) continue;
    double& low = mutableReals(mapped.lower)[i];
    double& high = mutableReals(mapped.upper)[i];
    const double gap = (upper - lower) / kSamples;
    // A formula that gives one value throughout needs no more room.
    if (low == high && map(i, lower + gap) == low && map(i, lower + 5 * gap) == low) continue;
    for (int k = 0; k <= kSamples; ++k) {
      const double moved = map(i, lower + k * gap);
      low = std::min(low, moved - gap);
      high = std::max(high, moved + gap);
    }
  }
}

Envelope editValues(const Envelope& from, const Edit& edit,
                    const std::function<Number(int64_t, Number)>& apply, bool may_widen) {
  const DType type = from.value.type();
  const bool on_bits = edit.kind == Edit::Kind::Bits;
  if (isFloat(type)) {
    const uint64_t mask = ~uint64_t{0} >> (64 - bitWidth(type));
    const auto map = [&](int64_t i, double value) {
      if (!on_bits) return apply(i, value).real();
      return decodeFloat(type,
                         apply(i, static_cast<int64_t>(encodeFloat(type, value))).whole() & mask);
    };
    Envelope mapped = mapReals(from, map);
    if (on_bits && from.lower && edit.formula.uses(Symbol::Value)) widenForBits(mapped, from, map);
    return mapped;
  }
  const auto map = [&](int64_t i, int64_t value) {
    if (on_bits && type != DType::Int64 && type != DType::Shape)
      value = zeroExtend(value, bitWidth(type));
    value = apply(i, value).whole();
    return may_widen && !on_bits ? value : storedInteger(type, value);
  };
  std::vector<int64_t> values = integersOf(from.value);
  bool fits = true;
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    values[i] = map(i, values[i]);
    fits = fits && values[i] == storedInteger(type, values[i]);
  }
  const DType wide = fits ? type : DType::Int64;
  Envelope mapped = from;
  if (from.lower) {
    mapped = mapReals(
        from,
        [&](int64_t i, double end) { return static_cast<double>(map(i, Number(end).whole())); },
        wide);
  }
  mapped.value = tensorOfIntegers(wide, from.value.shape(), values);
  return mapped;
}

}  // namespace

struct View::State {
  Part part;
  Box box;
  Envelope value;
  int misses = 0;
};

View::View(Shape shape, Part part)
    : shape_(std::move(shape)), state_(std::make_shared<State>(State{std::move(part)})) {}

Envelope View::operator[](const Box& box) const {
  constexpr int kMaxMisses = 6;
  if (whole_ != nullptr) return slice(*whole_, box);
  State& state = *state_;
  Box around = state.misses == 0 ? box : boundingBox(state.box, box);
  if (state.misses == 0 || around != state.box) {
    if (++state.misses > kMaxMisses) around = Box::whole(shape_);
    state.value = state.part(around);
    state.box = std::move(around);
  }
  return slice(state.value, box.within(state.box));
}

Envelope View::gather(const Shape& shape, std::vector<int64_t> indices, double fill) const {
  const int64_t size = elementCount(shape_);
  for (int64_t& index : indices) index = index >= 0 && index < size ? index : kFilled;
  if (whole_ != nullptr) return assay::gather(*whole_, shape, indices, fill);
  const Box around = boundingBox(indices, shape_);
  const Shape steps = stridesOf(shape_);
  for (int64_t& index : indices) {
    if (index == kFilled || around.size == shape_) continue;
    int64_t inner = 0;
    for (size_t axis = 0; axis < steps.size(); ++axis)
      inner = inner * around.size[axis] + index / steps[axis] % shape_[axis] - around.start[axis];
    index = inner;
  }
  return assay::gather((*this)[around], shape, indices, fill);
}

std::vector<int64_t> evaluateOver(const Formula& formula, const Box& box, const Shape& shape) {
  PlaceBindings place(formula, shape);
  std::vector<int64_t> results = indicesOf(box, shape);
  for (int64_t& result : results) result = formula(place.at(result)).whole();
  return results;
}

View readView(View source, const Shape& shape, DType type, const Edit& edit) {
  return {
      shape, [source = std::move(source), shape, type, &edit](const Box& box) {
        std::vector<int64_t> indices = edit.formula ? evaluateOver(edit.formula, box, shape)
                                                    : broadcastIndices(source.shape(), box, shape);
        return converted(source.gather(box.size, std::move(indices), edit.fill.value_or(0)), type);
      }};
}

View storeView(View result, const Edit& edit) {
  const Shape shape = result.shape();
  return {shape, [result = std::move(result), shape, &edit](const Box& box) {
            const Box whole = Box::whole(shape);
            const std::vector<int64_t> addresses = evaluateOver(edit.formula, whole, shape);
            const std::vector<int64_t> order =
                edit.order ? evaluateOver(edit.order, whole, shape) : indicesOf(whole, shape);
            std::vector<int64_t> writers(addresses.size(), kFilled);
            for (int64_t i = 0; i < std::ssize(addresses); ++i) {
              if (addresses[i] < 0 || addresses[i] >= std::ssize(writers)) continue;
              int64_t& writer = writers[addresses[i]];
              if (writer == kFilled || order[i] >= order[writer]) writer = i;
            }
            std::vector<int64_t> indices = indicesOf(box, shape);
            for (int64_t& index : indices) index = writers[index];
            return result.gather(box.size, std::move(indices), edit.fill.value_or(0));
          }};
}

View valueView(View view, const Edit& edit, double uncertainty, bool may_widen) {
  const Shape shape = view.shape();
  return {shape, [view = std::move(view), shape, &edit, uncertainty, may_widen](const Box& box) {
            if (!edit.formula) return unconstrainedEnvelope(view[box].value);
            PlaceBindings place(edit.formula, shape);
            const std::vector<int64_t> indices = indicesOf(box, shape);
            const auto apply = [&](int64_t i, Number value) {
              Bindings& bindings = place.at(indices[i]);
              bindings[Symbol::Value] = value;
              bindings[Symbol::Uncertainty] = uncertainty;
              return edit.formula(bindings);
            };
            Envelope from = view[box];
            // What is overwritten is no longer in doubt.
            if (!edit.formula.uses(Symbol::Value)) from = {from.value};
            return editValues(from, edit, apply, may_widen);
          }};
}

View carryView(View result, const Edit& edit, const Tensor& bias) {
  const Shape shape = result.shape();
  return {
      shape, [result = std::move(result), shape, &edit, bias](const Box& box) {
        const Envelope own = result.whole();
        const DType type = own.value.type();
        // Each further addition may round by a unit in the last place.
        const double rounding =
            own.lower && isFloat(type) ? std::ldexp(1, -formatOf(type).fraction_bits) : 0;
        const bool reuses = box.size == shape && edit.terms == 0;
        PlaceBindings place(edit.formula, shape);
        const std::vector<int64_t> indices = indicesOf(box, shape);
        // For each element: what is added to it, and how far that may be off.
        std::vector<double> carried(indices.size());
        std::vector<double> radii(indices.size());
        for (size_t k = 0; k < indices.size(); ++k) {
          for (int64_t at = indices[k], terms = 0; edit.terms == 0 || terms < edit.terms; ++terms) {
            const int64_t earlier = edit.formula(place.at(at)).whole();
            if (earlier < 0 || earlier >= at) break;
            at = earlier;
            const Interval legal = own.intervalAt(at);
            carried[k] += realAt(own.value, at) - (bias ? realAt(bias, at % bias.size()) : 0) +
                          (reuses ? carried[at] : 0);
            radii[k] += legal.upper - legal.lower + rounding * std::abs(carried[k]) +
                        (reuses ? radii[at] : 0);
            if (reuses) break;
          }
        }
        const auto moved = [&](double way) {
          return mapReals(slice(own, box), [&](int64_t k, double value) {
            const double sum = value + carried[k] + way * radii[k];
            return isFloat(type) ? sum
                                 : static_cast<double>(storedInteger(type, Number(sum).whole()));
          });
        };
        return own.lower ? hull(hull(moved(0), moved(-1)), moved(1)) : moved(0);
      }};
}

View blendView(View inside, View outside, const Formula& where) {
  const Shape shape = inside.shape();
  return {shape, [inside = std::move(inside), outside = std::move(outside), shape,
                  &where](const Box& box) {
            std::vector<int64_t> choices = evaluateOver(where, box, shape);
            const int64_t size = std::ssize(choices);
            const int64_t outer = std::ranges::count(choices, 0);
            if (outer == 0 || outer == size) return (outer == 0 ? inside : outside)[box];
            for (int64_t i = 0; i < size; ++i) choices[i] = choices[i] != 0 ? i : size + i;
            return gather(concatenate(inside[box], outside[box], {2 * size}), box.size, choices);
          }};
}

}  // namespace assay

// Faulty operators, written as naive loops that share no code with the edits.
#pragma once

#include <algorithm>
#include <cmath>

#include "tests/cause_fixture.h"

namespace assay::test {

using Map = std::function<double(double)>;
inline double same(double value) { return value; }

/// A faulty 3x3 convolution or pool, or a faulty MATMUL.
struct FaultySum {
  Map first_zp = same;
  Map second_zp = same;
  Map factor = same;
  Map second_factor = same;
  Map sum = same;
  std::optional<double> padding;
  bool pads_with_edge = false;
  int64_t biases = INT64_MAX;
  int64_t depth = INT64_MAX;
  int64_t window_offset = 0;
  /// These two give the bias and the weight that are read in place of those at an index.
  std::function<double(const Tensor&, int64_t)> bias = realAt;
  std::function<double(const Tensor&, int64_t)> weight_at = realAt;
  /// What is read in place of an input, by the result's coordinates, the tap and the channel.
  std::function<std::optional<double>(const Shape&, int64_t, int64_t, double)> input;
  std::function<int64_t(int64_t)> tap = [](int64_t position) { return position; };
  /// AVG_POOL2D.
  Map divisor = same;
  Map round = [](double mean) { return std::round(mean); };

  void operator()(const Strike& s) const {
    mapValues(s.out.values, [&](int64_t index, double) {
      const Shape at = coordinatesOf(index, s.out.values.shape());
      if (s.node.op == Op::Matmul) return matmul(s, at);
      return s.in.size() == 5 ? convolution(s, at) : pool(s, at);
    });
  }

  std::optional<double> read(const Strike& s, const Shape& at, int64_t position, int64_t c) const {
    const Attributes& a = s.node.attributes;
    const Shape& shape = s.in[0].shape();
    const int64_t y = at[1] * a.stride[0] - a.pad[0] + position / 3;
    const int64_t x = at[2] * a.stride[1] - a.pad[2] + position % 3 + window_offset;
    const int64_t inner_y = std::clamp<int64_t>(y, 0, shape[1] - 1);
    const int64_t inner_x = std::clamp<int64_t>(x, 0, shape[2] - 1);
    if ((inner_y != y || inner_x != x) && !pads_with_edge) return padding;
    const double value = realAt(s.in[0], (inner_y * shape[2] + inner_x) * shape[3] + c);
    return input ? input(at, position, c, value) : value;
  }

  double product(const Strike& s, double a, int64_t b) const {
    const size_t zp = s.in.size() - 2;
    return (factor(a) - first_zp(realAt(s.in[zp], 0))) *
           (second_factor(factor(weight_at(s.in[1], b))) - second_zp(realAt(s.in[zp + 1], 0)));
  }

  double convolution(const Strike& s, const Shape& at) const {
    const int64_t inputs = s.in[0].dim(3);
    const int64_t outputs = s.out.values.dim(3);
    const bool is_dense = s.node.op == Op::Conv2d;
    double total = 0;
    for (int64_t k = 0; k < 9; ++k) {
      for (int64_t c = 0; c < (is_dense ? std::min(inputs, depth) : 1); ++c) {
        const auto value = read(s, at, k, is_dense ? c : at[3] / (outputs / inputs));
        const int64_t weight =
            is_dense ? (at[3] * 9 + tap(k)) * inputs + c : tap(k) * outputs + at[3];
        if (value) total += product(s, *value, weight);
      }
    }
    return sum(total) + (at[3] < biases ? bias(s.in[2], at[3]) : 0);
  }

  double matmul(const Strike& s, const Shape& at) const {
    double total = 0;
    for (int64_t c = 0; c < std::min(s.in[0].dim(2), depth); ++c) {
      total += product(s, realAt(s.in[0], at[1] * s.in[0].dim(2) + c), c * s.in[1].dim(2) + at[2]);
    }
    return sum(total);
  }

  double pool(const Strike& s, const Shape& at) const {
    std::vector<double> values;
    for (int64_t k = 0; k < 9; ++k) {
      if (const auto value = read(s, at, k, at[3])) values.push_back(factor(*value));
    }
    if (s.node.op == Op::MaxPool2d) return std::ranges::max(values);
    double total = 0;
    for (const double value : values) total += value - first_zp(realAt(s.in[1], 0));
    const double mean = total / divisor(static_cast<double>(values.size()));
    if (isFloat(s.in[0].type())) return mean;
    return std::clamp(round(mean) + second_zp(realAt(s.in[2], 0)), -128.0, 127.0);
  }
};

/// A faulty RESCALE to INT8. Its products have under 53 bits, so doubles hold them exactly.
struct FaultyRescale {
  Map round;
  bool swaps_mode = false;
  bool wraps = false;
  Map output_zp = same;
  Map multiplier = same;
  int extra_shift = 0;
  /// From the end, if negative.
  std::optional<int64_t> channel;
  int64_t channel_offset = 0;

  void operator()(const Strike& s) const {
    const int64_t channels = s.in[1].size();
    const bool twice = (s.node.attributes.rounding_mode == RoundingMode::DoubleRound) != swaps_mode;
    mapValues(s.out.values, [&](int64_t index, double) {
      const int64_t c = (channel.value_or(index) + channel_offset + channels) % channels;
      const double value = realAt(s.in[0], index);
      const double product = value * multiplier(realAt(s.in[1], c));
      const int shift = static_cast<int>(integerAt(s.in[2], c)) + extra_shift;
      const double nudge = twice ? std::copysign(0x1p30, value) : 0;
      const double scaled = round ? round(std::ldexp(product, -shift))
                                  : std::floor(std::ldexp(product + nudge, -shift) + 0.5);
      const double result = scaled + output_zp(realAt(s.in[4], 0));
      return wraps ? result : std::clamp(result, -128.0, 127.0);
    });
  }
};

inline Injection faultyTable(const std::function<int64_t(int64_t)>& entry) {
  return [=](const Strike& s) {
    mapValues(s.out.values, [&](int64_t i, double) {
      return realAt(s.in[1], std::clamp<int64_t>(entry(integerAt(s.in[0], i)), 0, 255));
    });
  };
}

inline Injection mappingResult(const Map& map) {
  return
      [=](const Strike& s) { mapValues(s.out.values, [&](int64_t, double v) { return map(v); }); };
}

/// Each element takes the bits that `source` gives for its index, from the right result.
inline Injection rewriting(const std::function<uint64_t(const Tensor&, int64_t)>& source) {
  return [=](const Strike& s) {
    const Tensor right = s.out.values.clone();
    for (int64_t i = 0; i < right.size(); ++i) setBits(s.out.values, i, source(right, i));
  };
}

inline Injection movingLanes(int64_t group, const std::function<int64_t(int64_t)>& partner) {
  return rewriting([=](const Tensor& right, int64_t i) {
    const int64_t channel = i % right.shape().back();
    const int64_t step = partner(channel % group) - channel % group;
    return bitsAt(right, channel + step < right.shape().back() ? i + step : i);
  });
}

/// Keeps `bits` fraction bits.
inline Map shortening(int bits, bool truncates) {
  return [=](double value) {
    int exponent = 0;
    const double scaled = std::ldexp(std::frexp(value, &exponent), bits + 1);
    return std::ldexp(truncates ? std::trunc(scaled) : std::nearbyint(scaled), exponent - bits - 1);
  };
}

}  // namespace assay::test

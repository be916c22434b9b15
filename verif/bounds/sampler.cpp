#include "bounds/sampler.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include "bounds/accuracy_rule.h"
#include "bounds/margins.h"
#include "bounds/node_intervals.h"
#include "bounds/operand_readings.h"
#include "core/elements.h"
#include "core/shape.h"

namespace assay {
namespace {

using Kind = Accuracy::Kind;

DType sampleStorageOf(DType type) { return isFloat(type) ? DType::Fp64 : type; }

/// 1.0 allows a nearest-neighbour RESIZE the error of a bilinear one, though it only copies.
bool makesErrors(const Node& node, const Accuracy& accuracy) {
  const bool only_copies =
      accuracy.kind == Kind::MaxRelative && node.attributes.mode == ResizeMode::Nearest;
  return accuracy.kind != Kind::Exact && !only_copies;
}

/// Every result of an FFT sums all the inputs of its batch, times coefficients whose squares are a
/// half on average.
void fillWithFourierSquares(std::span<const Tensor> inputs, Tensor& squares) {
  const int64_t batches = squares.dim(0);
  const int64_t input_length = inputs[0].size() / batches;
  const int64_t length = squares.size() / batches;
  for (int64_t batch = 0; batch < batches; ++batch) {
    double sum = 0;
    for (const Tensor& input : inputs) {
      for (const double x : viewReals(input).subspan(batch * input_length, input_length))
        sum += x * x;
    }
    std::ranges::fill(mutableReals(squares).subspan(batch * length, length), sum / 2);
  }
}

/// An operand with one factor of each term of a sum, and the axis along which those are added.
struct TermOrder {
  size_t operand = 0;
  AxisSplit split;
};

/// Nothing for a pool of several windows, in which an element has no one place.
std::optional<TermOrder> termOrderOf(const Node& node, std::span<const Tensor> inputs,
                                     const Tensor& result) {
  const OpDef& def = defOf(node);
  const Shape& data = inputs[0].shape();
  if (def.family == Family::Reduction)
    return {{0, splitAt(data, static_cast<int>(node.attributes.axis))}};
  if (def.family == Family::MatrixProduct) return {{0, splitAt(data, inputs[0].rank() - 1)}};
  if (def.family == Family::Pool) {
    if (result.dim(1) * result.dim(2) > 1) return std::nullopt;
    return {{0, splitAt({data[0], data[1] * data[2], data[3]}, 1)}};
  }
  const std::optional<size_t> index = def.findInput(Role::Weight);
  if (!index) return std::nullopt;
  const Tensor& weights = inputs[*index];
  const int64_t channels = result.shape().back();
  const int64_t terms = weights.size() / channels;
  if (def.window.kind == WindowDef::Kind::Depthwise)
    return {{*index, splitAt({terms, channels}, 0)}};
  return {{*index, splitAt({channels, terms}, 1)}};
}

/// A NaN among the inputs of a convolution, an FFT or a RESIZE frees all of its results, and fast
/// methods do spread it. An infinity frees the results of any sum that it is in.
bool freesResults(const Node& node, const Accuracy& accuracy, const Tensor& precise) {
  const Family family = defOf(node).family;
  const bool has_global_bound =
      family == Family::Convolution || family == Family::Fourier || family == Family::Resize;
  if (!has_global_bound && accuracy.kind != Kind::DotProduct) return false;
  return std::ranges::any_of(viewReals(precise), [&](double value) {
    return std::isinf(value) || (has_global_bound && std::isnan(value));
  });
}

}  // namespace

std::vector<Samples> Sampler::evaluate(const SampledNode& node,
                                       std::vector<SampledOperand> operands) {
  const std::string& name = node.declared.outputs[0].name;
  Margins margins = carryMargins(node, operands, evaluator_);

  // An operand without samples is the same in all trials, but for its subnormals.
  std::vector<Tensor> precise;
  std::vector<Tensor> flushed;
  bool is_alike = !node.altered;
  bool may_spread_nans = false;
  for (SampledOperand& operand : operands) {
    precise.push_back(operand.samples ? operand.samples.precise : widened(operand.value, name));
    flushed.push_back(operand.samples ? Tensor() : precise.back());
    operand.samples.margin = {};
    may_spread_nans = may_spread_nans || operand.samples.may_spread_nans;
    is_alike = is_alike && !operand.samples;
    if (operand.samples || !hasSubnormal(precise.back())) continue;
    flushed.back() = copyOf(precise.back(), name);
    flushSubnormals(flushed.back());
    is_alike = false;
  }
  const Accuracy accuracy =
      evaluator_.kernels().accuracy(node.declared.node, precise, node.declared.outputs);

  std::vector<Samples> results;
  for (Tensor& value : run(node, precise, Mode::Precise)) results.push_back({std::move(value)});
  const bool adds_errors =
      isFloat(node.results[0].type()) && makesErrors(node.declared.node, accuracy);
  // Only the sizes of errors need the precise operands again, and they take as much as a trial.
  for (size_t i = 0; i < operands.size() && !adds_errors; ++i) {
    if (operands[i].samples) precise[i] = operands[i].samples.precise = {};
  }
  for (size_t trial = 0; trial < trials_; ++trial) {
    std::vector<Tensor> inputs = flushesIn(trial) ? flushed : precise;
    for (size_t i = 0; i < operands.size(); ++i) {
      std::vector<Tensor>& own_trials = operands[i].samples.trials;
      if (!own_trials.empty()) inputs[i] = std::exchange(own_trials[trial], {});
    }
    if (is_alike && accuracy.kind != Kind::RescaleInexact) {
      for (Samples& result : results) result.trials.push_back(result.precise);
      continue;
    }
    std::vector<Tensor> values = runTrial(node, inputs, accuracy);
    for (size_t k = 0; k < results.size(); ++k) results[k].trials.push_back(std::move(values[k]));
  }
  if (givesScalesApart(node.declared.node)) shareScales(node.results[1], results);
  if (adds_errors) addErrors(node, precise, accuracy, results);

  const bool has_ties =
      isDiscontinuous(node.declared.node, operands[0].value.type(), node.results[0].type()) ||
      accuracy.kind == Kind::RescaleInexact;
  margins.results.resize(results.size());
  for (size_t k = 0; k < results.size(); ++k) {
    Samples& samples = results[k];
    const bool is_float = isFloat(node.results[k].type());
    if (has_ties && margins.results[k].lower) {
      const auto two = std::span(samples.trials).first<2>();
      for (Tensor& trial : two) own(trial, name);
      breakNearTies(margins.results[k], two);
    }
    if (!is_float || node.needs_margin) {
      setMargin(std::move(margins.results[k]), node.results[k], samples);
      samples.margin.lower = counted(samples.margin.lower, evaluator_.kernels().buffers(), name);
      samples.margin.upper = counted(samples.margin.upper, evaluator_.kernels().buffers(), name);
    }
    samples.may_spread_nans =
        may_spread_nans ||
        (adds_errors && freesResults(node.declared.node, accuracy, samples.precise));
    if (!is_float) samples.source_noise = margins.source_noise;
    // With no near tie, every legal device has the model's integers again.
    if (!is_float && samples.margin.value && samples.margin.isExact()) samples = {};
  }
  return results;
}

void Sampler::allow(const Envelope& allowed, Samples& samples) {
  constexpr std::string_view kName = "with a limit";
  if (!samples) {
    samples.precise = widened(allowed.value, kName);
    samples.trials.assign(trials_, samples.precise);
  }
  samples.margin = {};
  const bool is_float = isFloat(allowed.value.type());
  for (size_t trial = 0; trial < trials_; ++trial) {
    Tensor values = copyAsReals(samples.trials[trial]);
    for (int64_t i = 0; i < values.size(); ++i) {
      const bool is_up = trial < 2 ? trial == 0 : errors_.flipCoin();
      const Interval limits = allowed.intervalAt(i);
      const double error = (is_up ? limits.upper : limits.lower) - realAt(allowed.value, i);
      if (std::isfinite(error)) mutableReals(values)[i] += error;
    }
    samples.trials[trial] = copyOf(is_float ? values : forKernels(values), kName);
  }
}

std::vector<Tensor> Sampler::run(const SampledNode& node, std::span<const Tensor> inputs,
                                 Mode mode) {
  std::vector<Tensor> outputs;
  if (node.altered && mode == Mode::Precise) {
    std::vector<Envelope> operands;
    for (const Tensor& input : inputs) operands.push_back({withStorage(input, input.type())});
    outputs = valuesOf(node.altered(operands));
  } else {
    // After a failed REQUIRE there are values all the same, and the next operators show their
    // worth.
    const auto& [original, declared] = node.declared;
    outputs = evaluator_.kernels().evaluate(original, inputs, declared, mode).outputs;
  }
  for (size_t k = 0; k < outputs.size(); ++k) {
    outputs[k] = widened(outputs[k] ? outputs[k] : node.results[k], node.declared.outputs[k].name);
  }
  return outputs;
}

std::vector<Tensor> Sampler::runTrial(const SampledNode& node, std::span<const Tensor> inputs,
                                      const Accuracy& accuracy) {
  std::vector<Tensor> values = run(node, inputs, Mode::Precise);
  if (accuracy.kind != Kind::RescaleInexact) return values;
  // The two modes give the lowest and the highest legal result.
  const Tensor highest = run(node, inputs, Mode::Bounds)[0];
  own(values[0], node.declared.outputs[0].name);
  for (int64_t i = 0; i < highest.size(); ++i) {
    const int64_t other = integerAt(highest, i);
    if (other != integerAt(values[0], i) && errors_.flipCoin()) setInteger(values[0], i, other);
  }
  return values;
}

std::vector<Tensor> Sampler::squaredTerms(const SampledNode& node, std::vector<Tensor> inputs,
                                          const Accuracy& accuracy) {
  const auto& [original, declared] = node.declared;
  const OpDef& def = defOf(original);
  if (def.family == Family::Fourier) {
    Tensor squares = copyOf(node.results[0], declared[0].name);
    fillWithFourierSquares(inputs, squares);
    return {squares, squares};
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Role role = def.input(i).role;
    if (!isData(role) && role != Role::BlockScale) continue;
    inputs[i] = copyOf(inputs[i], declared[0].name);
    for (double& value : mutableReals(inputs[i])) value = role == Role::Bias ? 0 : value * value;
  }
  std::vector<Tensor> squares = run({node.declared, node.results}, inputs, Mode::Precise);
  if (def.family == Family::Pool) {
    // Each term is an input over their number, and the operator has divided only once.
    own(squares[0], declared[0].name);
    for (double& value : mutableReals(squares[0])) value /= static_cast<double>(accuracy.terms);
  }
  return squares;
}

// The errors of a sum are sized as if its terms came in random order. Where those of one sign come
// together, as in a wave, the partial sums stray further from the line between the start and the
// end, and the squares are raised to match.
void Sampler::allowForRuns(const SampledNode& node, std::vector<Tensor> inputs, Tensor& squares) {
  // In a shorter sum, the worst order errs no more than the trials allow anyway.
  constexpr int64_t kMinTerms = 32;
  // Shares of the terms. They are uneven, so that no wave is at rest at all of them.
  constexpr std::array kStops{0.13, 0.37, 0.56, 0.82};
  const std::string& name = node.declared.outputs[0].name;
  const std::optional<TermOrder> order = termOrderOf(node.declared.node, inputs, squares);
  if (!order || order->split.length < kMinTerms) return;
  if (const std::optional<size_t> bias = defOf(node.declared.node).findInput(Role::Bias)) {
    inputs[*bias] = copyOf(inputs[*bias], name);
    std::ranges::fill(mutableReals(inputs[*bias]), 0);
  }
  const Tensor factors = inputs[order->operand];
  const AxisSplit& split = order->split;
  Tensor distances = copyOf(squares, name);
  std::ranges::fill(mutableReals(distances), 0);
  for (const double stop : kStops) {
    // With these weights, the operator gives a partial sum less its share of the whole.
    const auto count = static_cast<int64_t>(stop * static_cast<double>(split.length));
    const double share = static_cast<double>(count) / static_cast<double>(split.length);
    Tensor& weighted = inputs[order->operand] = copyOf(factors, name);
    double* factor = mutableReals(weighted).data();
    for (int64_t outer = 0; outer < split.outer; ++outer) {
      for (int64_t k = 0; k < split.length * split.inner; ++k)
        *factor++ *= (k < count * split.inner ? 1 : 0) - share;
    }
    const Tensor strays = run({node.declared, node.results}, inputs, Mode::Precise)[0];
    double* distance = mutableReals(distances).data();
    for (const double stray : viewReals(strays)) *distance++ += std::abs(stray) / kStops.size();
  }
  own(squares, name);
  const double* distance = viewReals(distances).data();
  for (double& square : mutableReals(squares)) {
    // Terms in random order stray about a third as far as this.
    if (*distance * *distance > square) square = 4 * *distance * *distance;
    ++distance;
  }
}

void Sampler::addErrors(const SampledNode& node, std::span<const Tensor> inputs,
                        const Accuracy& accuracy, std::span<Samples> results) {
  const Node& original = node.declared.node;
  std::vector<Tensor> bounds(results.size());
  if (accuracy.kind == Kind::DotProduct) {
    bounds = squaredTerms(node, {inputs.begin(), inputs.end()}, accuracy);
    allowForRuns(node, {inputs.begin(), inputs.end()}, bounds[0]);
  } else if (needsBounds(accuracy) && accuracy.kind != Kind::FromBlock) {
    bounds = run(node, inputs, Mode::Bounds);
  }
  const std::optional<size_t> bias = defOf(original).findInput(Role::Bias);
  const bool has_scales_apart = givesScalesApart(node.declared.node);
  for (size_t k = 0; k < (has_scales_apart ? 1 : results.size()); ++k) {
    for (Tensor& trial : results[k].trials) own(trial, node.declared.outputs[k].name);
    errors_.addTo(results[k].trials,
                  {.op = original.op,
                   .accuracy = accuracy,
                   .operand_count = inputs.size(),
                   .precise = results[k].precise,
                   .bounds = bounds[k],
                   .bias = bias ? inputs[*bias] : Tensor(),
                   .is_quantised = has_scales_apart || isBlockScaled(node.results[k].type())});
  }
}

// Values under different scales could not be compared, so every trial takes the given ones.
void Sampler::shareScales(const Tensor& scales, std::vector<Samples>& results) {
  constexpr std::string_view kName = "of scaled values";
  const Tensor shared = widened(scales, kName);
  const auto rescale = [&](Tensor& values, Tensor& own_scales) {
    own(values, kName);
    for (int64_t i = 0; i < values.size(); ++i) {
      const int64_t block = i / kBlockSize;
      mutableReals(values)[i] *= viewReals(own_scales)[block] / viewReals(shared)[block];
    }
    own_scales = shared;
  };
  rescale(results[0].precise, results[1].precise);
  for (size_t trial = 0; trial < trials_; ++trial) {
    rescale(results[0].trials[trial], results[1].trials[trial]);
  }
}

Tensor Sampler::copyOf(const Tensor& tensor, std::string_view name) {
  Tensor copy = evaluator_.kernels().buffers().allocate(
      tensor.type(), sampleStorageOf(tensor.type()), tensor.shape(), name);
  if (copy.storage() == tensor.storage()) {
    std::ranges::copy(tensor.bytes(), copy.mutableBytes().begin());
  } else {
    loadElements<double>(tensor, 0, mutableReals(copy));
  }
  return copy;
}

Tensor Sampler::widened(const Tensor& tensor, std::string_view name) {
  return tensor.storage() == sampleStorageOf(tensor.type()) ? tensor : copyOf(tensor, name);
}

void Sampler::own(Tensor& tensor, std::string_view name) {
  if (!tensor.isSoleOwner()) tensor = copyOf(tensor, name);
}

}  // namespace assay

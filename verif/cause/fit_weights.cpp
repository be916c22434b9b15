// A sum is linear in its weights, so the errors of a channel are a linear function of its inputs.
// Orthogonal matching pursuit finds the few weights that account for them.
#include <fmt/format.h>

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "cause/datapath.h"
#include "cause/solver.h"
#include "core/elements.h"
#include "core/shape.h"
#include "core/text.h"

namespace assay {
namespace {

constexpr size_t kMaxRows = 1024;
/// Each weight that is solved for must have this many equations.
constexpr int64_t kRowsPerWeight = 6;
constexpr size_t kMaxWeightsPerChannel = 16;
constexpr size_t kMaxWeights = 128;
constexpr size_t kMaxNamedWeights = 3;

/// By the row-major index of a weight: how much larger the device's is.
using Changes = std::map<int64_t, double>;

class WeightSolver {
 public:
  WeightSolver(const Site& site, std::vector<int64_t> places)
      : site_(site),
        operation_(site.operation()),
        weights_(operation_.operand(1)),
        places_(std::move(places)),
        terms_(operation_),
        inputs_(realsOf(operation_.operand(0))) {}

  void solveInto(Faults& faults) {
    const Evidence& evidence = site_.evidence;
    const int64_t channels = operation_.shape().back();
    std::map<int64_t, std::vector<int64_t>> rows;
    for (const int64_t index : evidence.wrong()) {
      if (places_[index] < 0 || !evidence.isKnown(index)) return;
      rows[places_[index] % channels];
    }
    if (rows.size() > kMaxWeights) return;
    for (int64_t i = 0; i < std::ssize(places_); ++i) {
      const auto channel = rows.find(places_[i] % channels);
      if (channel == rows.end() || isHeldOut(i) || !evidence.isKnown(i)) continue;
      // A clipped result only bounds its sum.
      if (!evidence.isLimit(realAt(evidence.actual(), i)) &&
          !evidence.isLimit(realAt(evidence.expected().value, i)))
        channel->second.push_back(i);
    }
    Changes changes;
    std::vector<int64_t> owner_of_channel(channels, -1);
    for (const auto& [channel, elements] : rows) {
      Changes own = pursue(sampleOf(elements, kMaxRows));
      if (own.empty()) return;
      owner_of_channel[channel] = std::ssize(order_);
      for (const auto& [weight, change] : own) order_.push_back(weight);
      changes.merge(own);
    }
    if (order_.size() > kMaxWeights) return;

    Estimates values;
    for (const int64_t weight : order_)
      values.push_back({std::round(realAt(weights_, weight) + changes[weight])});
    if (order_.size() == rows.size()) {
      // With one weight in each channel, every element bounds that weight exactly.
      const bool is_whole = !isFloat(weights_.type());
      double reach = std::ldexp(1, bitWidth(weights_.type()) - 1);
      if (!is_whole) reach = 1;
      for (const auto& [weight, change] : changes)
        reach = is_whole ? reach : std::max(reach, 2 * std::abs(realAt(weights_, weight) + change));
      Unknowns unknowns{
          order_.size(), places_, {-reach, reach}, is_whole, [&](const Estimates& trial) {
            return editsOf(trial);
          }};
      for (int64_t& owner : unknowns.owners)
        owner = owner < 0 ? owner : owner_of_channel[owner % channels];
      values = solve(site_, unknowns).value_or(Estimates());
    } else {
      refine(values);
    }
    if (values.empty()) return;
    const double bits =
        bitsFor(static_cast<double>(weights_.size())) + std::min(bitWidth(weights_.type()), 16);
    Variants(faults, "wrong-weights", 6 + bits * static_cast<double>(values.size()))
        .add(effectOf(values), editsOf(values))
        .is_fitted = true;
  }

 private:
  /// The changes that explain the errors of some elements of one channel. Empty if few do not.
  Changes pursue(const std::vector<int64_t>& elements) {
    const auto count = std::ssize(elements);
    if (count < kRowsPerWeight || site_.model.work > site_.max_work) return {};
    std::map<int64_t, Eigen::VectorXd> columns;
    Eigen::VectorXd sums(count);
    Eigen::VectorXd results(count);
    Eigen::VectorXd errors(count);
    const double zero_point = operation_.zeroPointOf(0);
    for (int64_t row = 0; row < count; ++row) {
      const int64_t place = places_[elements[row]];
      sums[row] = realAt(site_.stage().value.value, place);
      results[row] = realAt(site_.evidence.expected().value, elements[row]);
      errors[row] = realAt(site_.evidence.actual(), elements[row]) - results[row];
      for (const TermRun& run : terms_.of(place)) {
        for (int64_t k = 0; k < run.count; ++k) {
          Eigen::VectorXd& column = columns[run.weight + k * run.weight_step];
          if (column.size() == 0) column.setZero(count);
          column[row] = inputs_[run.input + k * run.input_step] - zero_point;
        }
      }
    }
    site_.model.work += 100 * count * std::ssize(columns);
    // The operators between the sum and the dump scale it by about this much.
    sums.array() -= sums.mean();
    const double gain = sums.dot(results) / sums.squaredNorm();
    if (!std::isnormal(gain) || !errors.allFinite()) return {};
    const bool is_rounded = !isFloat(site_.evidence.actual().type()) && !site_.isLast();
    const double noise = is_rounded ? 0.5 * std::sqrt(count) : 0.01 * errors.norm();

    std::vector<int64_t> chosen;
    Eigen::MatrixXd basis(count, 0);
    Eigen::VectorXd residual = errors;
    while (chosen.size() < kMaxWeightsPerChannel && std::ssize(chosen) < count / kRowsPerWeight) {
      const auto best = std::ranges::max_element(columns, {}, [&](const auto& column) {
        return std::abs(column.second.dot(residual)) / (column.second.norm() + 1e-30);
      });
      chosen.push_back(best->first);
      basis.conservativeResize(Eigen::NoChange, basis.cols() + 1);
      basis.rightCols(1) = best->second;
      const Eigen::VectorXd solution =
          (basis.transpose() * basis).ldlt().solve(basis.transpose() * errors);
      residual = errors - basis * solution;
      if (!(residual.norm() <= noise)) continue;
      Changes changes;
      for (int64_t k = 0; k < solution.size(); ++k) {
        const double change = solution[k] / gain;
        if (chosen.size() == 1 || std::abs(change) >= 0.5) changes[chosen[k]] = change;
      }
      return changes;
    }
    return {};
  }

  /// Rounded results leave least squares a unit or two off, so each weight is then tried beside
  /// that.
  void refine(Estimates& values) const {
    const auto misses = [&] {
      const std::optional<Envelope> predicted =
          site_.model.predict({.edits = editsOf(values), .stages = {site_.position}});
      return predicted ? std::ranges::count_if(site_.evidence.against(*predicted).wrong(),
                                               std::not_fn(isHeldOut))
                       : INT64_MAX;
    };
    int64_t fewest = misses();
    for (int64_t before = INT64_MAX; fewest > 0 && fewest < before;) {
      before = fewest;
      for (size_t k = 0; k < 2 * values.size() && fewest > 0 && site_.model.work <= site_.max_work;
           ++k) {
        const double step = k % 2 == 0 ? 1 : -1;
        values[k / 2].value += step;
        const int64_t now = misses();
        if (now >= fewest) values[k / 2].value -= step;
        fewest = std::min(fewest, now);
      }
    }
  }

  Edits editsOf(const Estimates& values) const {
    std::string formula;
    for (size_t k = 0; k < order_.size(); ++k)
      formula += fmt::format("i == {} ? {} : ", order_[k], values[k].formula());
    return {valueEdit(operandName(operation_.def(), 1), formula + "v")};
  }

  std::string effectOf(const Estimates& values) const {
    std::vector<std::string> parts;
    for (size_t k = 0; k < std::min(order_.size(), kMaxNamedWeights); ++k) {
      parts.push_back(fmt::format("weight {} as {}, not {}",
                                  formatShape(coordinatesOf(order_[k], weights_.shape())),
                                  values[k].words(), formatElement(weights_, order_[k])));
      if (isFloat(weights_.type()) || values[k].radius > 0) continue;
      const auto flipped = static_cast<uint64_t>(
          zeroExtend(static_cast<int64_t>(values[k].value) ^ integerAt(weights_, order_[k]),
                     bitWidth(weights_.type())));
      if (std::has_single_bit(flipped))
        parts.back() += fmt::format(" (bit {} is flipped)", std::countr_zero(flipped));
    }
    if (order_.size() > kMaxNamedWeights)
      parts.push_back(fmt::format("and {} more wrongly", order_.size() - kMaxNamedWeights));
    return "reads " + join(parts, "; ");
  }

  const Site& site_;
  const Operation& operation_;
  const Tensor& weights_;
  /// For each element of the dump, that of the operator's result.
  std::vector<int64_t> places_;
  Terms terms_;
  std::vector<double> inputs_;
  /// The weights that are solved for.
  std::vector<int64_t> order_;
};

}  // namespace

void solveWeights(const Site& site, Faults& faults) {
  if (!site.operation().def().sumsProducts() || isBlockScaled(site.operation().operand(1).type()))
    return;
  std::vector<int64_t> places = site.model.trace(site.position);
  if (!places.empty()) WeightSolver(site, std::move(places)).solveInto(faults);
}

}  // namespace assay

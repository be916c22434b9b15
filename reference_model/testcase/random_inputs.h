// Inputs for a graph that comes without any.
#pragma once

#include <cstdint>
#include <cstdio>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "testcase/test_case.h"

namespace assay {

struct RandomSettings {
  /// Draw the inputs even if the test has its own.
  bool is_wanted = false;
  uint64_t seed = 0;
  /// Each is NAME=LOW:HIGH.
  std::vector<std::string> ranges;
  /// Each is NAME=1,224,224,3, for an input whose shape is dynamic.
  std::vector<std::string> shapes;
  /// If set, the graph and the inputs are written to this folder as a test.
  Path saved_test;
};

/// The test with no inputs yet, in the shapes of the settings. An open first dimension is 1 by
/// default. Throws a CannotRun if an input's shape is still open then.
TestCase withRandomShapes(TestSettings test, const Graph& graph, const RandomSettings& settings);

/// The test with its own inputs, or with random ones if they are wanted. Their ranges go to `log`.
TestCase openTest(const TestSettings& test, const RandomSettings& settings, std::FILE* log);

/// The values from which an input was drawn.
struct DrawnRange {
  std::string input;
  /// A long double holds every int64_t and every double.
  long double low = 0;
  long double high = 0;
  /// Wider ones made the graph UNPREDICTABLE.
  bool is_narrowed = false;
};

/// Such as "0:63", as --range takes it.
std::string formatEnds(const DrawnRange& range);
/// Such as `seed 0: "x" -1:1, "ids" 0:63 (narrowed to keep the graph VALID)`.
std::string describeDraw(uint64_t seed, std::span<const DrawnRange> ranges);

/// The numbers at which the graph changes its behaviour: the limits of a CLAMP, and the constants
/// that a comparison, MAXIMUM or MINIMUM reads.
std::set<double> thresholdsOf(const Graph& graph);

/// Draws sets of inputs, which are the same on every host for one seed. Floats lie between -1 and
/// 1 and integers span their type. Where that makes the graph UNPREDICTABLE, it looks for the
/// widest ranges that do not, so that only the inputs that need it are narrowed.
class InputGenerator {
 public:
  /// The model must pass validation, and outlive this. Throws a CannotRun for a bad range.
  InputGenerator(Model& model, const RandomSettings& settings);

  /// The next set. It makes the graph VALID, unless no such set was found.
  std::vector<Tensor> draw();
  /// Sets that reach what draw() does not: one for each of several magnitudes, and one made of the
  /// thresholds and their neighbours. Each makes the graph VALID. There are none unless a float or
  /// an integer of over 8 bits lacks a given range. Call it after draw().
  std::vector<std::vector<Tensor>> drawExtraSets(const std::set<double>& thresholds);
  /// For each input, a range that holds all of its values so far.
  const std::vector<DrawnRange>& ranges() const { return drawn_; }

 private:
  struct Interval {
    long double low = 0;
    long double high = 0;
    /// No value is repeated along the last axis, as SCATTER demands of its indices.
    bool is_distinct = false;
    /// If there are any, only these values of the range are drawn.
    std::vector<double> choices;

    bool operator==(const Interval&) const = default;
  };
  using Intervals = std::vector<Interval>;
  /// An end of the range that one element of each integer tensor is given.
  enum class Extreme : uint8_t { None, Low, High };

  const TensorDecl& declared(size_t input) const;
  Tensor drawTensor(size_t input, const Interval& range, Extreme extreme);
  std::vector<Tensor> drawAll(const Intervals& ranges, Extreme extreme);
  size_t failuresOn(std::span<const Tensor> inputs);
  size_t failuresIn(const Intervals& ranges);
  Interval fallbackFor(size_t input, size_t position) const;
  bool findSafeRanges();
  void widen(size_t input, long double Interval::*end);
  void narrow();
  void noteDrawn(const Intervals& ranges);
  bool mayCountIterations(size_t input) const;
  bool needsExtraSets(size_t input) const;
  Intervals withMagnitude(double magnitude) const;
  Intervals atThresholds(const std::set<double>& thresholds) const;
  std::optional<std::vector<bool>> finiteOutputsOn(std::span<const Tensor> inputs);

  Model& model_;
  std::mt19937_64 random_;
  Intervals widest_;
  /// By input, whether the user gave its range.
  std::vector<bool> is_given_;
  Intervals ranges_;
  /// Narrower than ranges_, whose ends may still fail now and then. Empty until narrow() has run.
  Intervals safe_;
  std::vector<DrawnRange> drawn_;
};

}  // namespace assay

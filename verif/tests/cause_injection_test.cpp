// Each fault is injected into random networks, and must come back under its name.
#include <bit>

#include "ops/type_names.h"
#include "tests/cause_injections.h"

namespace assay::test {
namespace {

using namespace type_names;
using enum Op;

struct Targets {
  std::vector<DType> types;
  std::vector<Op> ops;
  /// Whether the fault is also tried inside fused spans.
  bool fuses = true;
};

/// A fault may well change little or nothing in one network. So it gets up to this many to show in.
constexpr int kNetworks = 12;
constexpr size_t kClearlyWrong = 24;

/// Wherever the fault shows clearly, it must be the named cause. Where it shows in a few elements,
/// no other cause may be named that these do not bear out as well.
void checkFound(const std::string& name, const std::string& wording, DType type, Op op,
                Dumping dumping, const Injection& inject) {
  INFO(name, " (", wording, ") in ", nameOf(type), " ", nameOf(op), ", fused ",
       dumping == Dumping::Fused);
  uint64_t seed = name.size() * 1000 + wording.size() * 30 + static_cast<uint64_t>(op);
  const auto is_injected = [&](const CauseFinding& cause) {
    return cause.name == name && contains(cause.description, wording);
  };
  bool is_clear = false;
  bool is_named = false;
  for (int network = 0; network < kNetworks && !is_clear; ++network) {
    LiveNetwork live(++seed, type);
    SimulatedDevice device(live.graph, live.random, {op}, inject, dumping);
    std::optional<Explanation> found;
    device.forEachOrigin([&](const Origin& origin) {
      REQUIRE(!found);
      found = explain(origin);
      is_clear = wrongElements(origin.expected(), origin.device).size() >= kClearlyWrong;
    });
    if (!found) continue;
    INFO("seed ", seed, ": ", found->cause.name, ": ", found->cause.description);
    if (found->cause.name == "unknown" && !is_clear) continue;
    if (is_clear) CHECK(found->cause.name == name);
    CHECK((is_injected(found->cause) || std::ranges::any_of(found->alternatives, is_injected)));
    is_named = is_named || found->cause.name == name;
  }
  CHECK(is_named);
}

/// The fault must get that name, and its errata must hold on other inputs.
void checkPredicted(const std::string& name, const std::string& wording, DType type,
                    const std::vector<Op>& ops, const Injection& inject) {
  LiveNetwork live(name.size() + wording.size(), type);
  const auto found =
      SimulatedDevice(live.graph, live.random, ops, inject, Dumping::Fused).explanations();
  REQUIRE(found.size() == 1);
  INFO(name, " (", wording, ") is named ", found[0].cause.name, ": ", found[0].cause.description);
  CHECK(found[0].cause.name == name);
  CHECK(contains(found[0].cause.description, wording));
  const TemporaryFolder folder;
  writeFile(folder / "errata.json", formatErrata(found[0].errata));
  const Errata errata = readErrata(folder / "errata.json");
  const std::vector<Tensor> inputs = live.otherInputs();
  CHECK(SimulatedDevice(live.graph, live.random, ops, inject, Dumping::Fused, inputs)
            .failuresUnder(errata) == 0);
  CHECK(SimulatedDevice(live.graph, live.random, {}, inject, Dumping::Fused, inputs)
            .failuresUnder(errata) == 1);
}

void check(const std::string& name, const std::string& wording, const Targets& targets,
           const Injection& inject) {
  for (const DType type : targets.types) {
    for (const Op op : targets.ops) {
      checkFound(name, wording, type, op, Dumping::Everything, inject);
      if (targets.fuses && type != Fp16)
        checkFound(name, wording, type, op, Dumping::Fused, inject);
    }
  }
}

double zero(double /*value*/) { return 0; }
double negated(double value) { return -value; }
double unsignedByte(double value) { return value < 0 ? value + 256 : value; }
double down(double value) { return std::floor(value); }
double towardZero(double value) { return std::trunc(value); }

Targets rescale() { return {{Int8}, {Rescale}}; }
Targets integerProducts() { return {{Int8}, {Conv2d, DepthwiseConv2d, Matmul}}; }
Targets convolutions() { return {{Int8, Fp32, Fp16}, {Conv2d, DepthwiseConv2d}}; }
Targets storedTensors() { return {{Int8, Fp32, Fp16}, {Conv2d, Clamp}, false}; }

TEST_CASE("cause: rounding-mode") {
  const std::string name = "rounding-mode";
  check(name, "_ROUND in place of", rescale(), FaultyRescale{.swaps_mode = true});
  check(name, "rounds down", rescale(), FaultyRescale{.round = down});
  check(name, "toward zero", rescale(), FaultyRescale{.round = towardZero});
  check(name, "half away", rescale(),
        FaultyRescale{.round = [](double v) { return std::round(v); }});
  check(name, "half to even", rescale(),
        FaultyRescale{.round = [](double v) { return std::nearbyint(v); }});
  check(name, "rounds down", {{Int8}, {AvgPool2d}}, FaultySum{.round = down});
  check(name, "toward zero", {{Int8}, {AvgPool2d}}, FaultySum{.round = towardZero});
}

TEST_CASE("cause: the other faults of RESCALE") {
  check("wrap-for-saturate", "low bits", rescale(), FaultyRescale{.wraps = true});
  check("per-tensor-scale", "first", rescale(), FaultyRescale{.channel = 0});
  check("per-tensor-scale", "last", rescale(), FaultyRescale{.channel = -1});
  check("shift-off-by-one", "too many", rescale(), FaultyRescale{.extra_shift = 1});
  check("shift-off-by-one", "too few", rescale(), FaultyRescale{.extra_shift = -1});
  check("truncated-multiplier", "truncates", rescale(),
        FaultyRescale{.multiplier = [](double m) { return m - std::fmod(m, 0x1p20); }});
}

TEST_CASE("cause: zero points") {
  const Targets sums{{Int8}, {Conv2d, DepthwiseConv2d, Matmul, AvgPool2d}};
  const auto check_all = [&](const std::string& name, const std::string& wording, const Map& map) {
    check(name, wording, sums, FaultySum{.first_zp = map});
    check(name, wording, sums, FaultySum{.second_zp = map});
    check(name, wording, rescale(), FaultyRescale{.output_zp = map});
  };
  check_all("zero-point-ignored", "as 0", zero);
  check_all("zero-point-sign", "negates", negated);
  check_all("zero-point-sign", "unsigned byte", unsignedByte);
}

TEST_CASE("cause: padding-value") {
  const std::string name = "padding-value";
  const Targets integers{{Int8}, {Conv2d, DepthwiseConv2d}};
  check(name, "raw 0", integers, FaultySum{.padding = 0});
  check(name, "raw -128", integers, FaultySum{.padding = -128});
  check(name, "raw 127", {{Int8}, {Conv2d, DepthwiseConv2d, MaxPool2d}}, FaultySum{.padding = 127});
  check(name, "raw 0", {{Int8, Fp32, Fp16}, {MaxPool2d}}, FaultySum{.padding = 0});
  check(name, "edge", convolutions(), FaultySum{.pads_with_edge = true});
}

TEST_CASE("cause: narrow-accumulator and bias-dropped") {
  for (const int bits : {12, 15}) {
    const double half = std::ldexp(1, bits - 1);
    const auto wrap = [=](double sum) {
      return sum - 2 * half * std::floor((sum + half) / (2 * half));
    };
    const auto saturate = [=](double sum) { return std::clamp(sum, -half, half - 1); };
    const std::string width = " its sum to " + std::to_string(bits);
    check("narrow-accumulator", "wraps" + width, integerProducts(), FaultySum{.sum = wrap});
    check("narrow-accumulator", "saturates" + width, integerProducts(), FaultySum{.sum = saturate});
  }
  check("bias-dropped", "adds no bias", convolutions(), FaultySum{.biases = 0});
  check("bias-dropped", "from channel 16", convolutions(), FaultySum{.biases = 16});
}

TEST_CASE("cause: pool-divisor") {
  const auto check_divisor = [](const std::string& wording, const Map& divisor) {
    check("pool-divisor", wording, {{Int8, Fp32, Fp16}, {AvgPool2d}},
          FaultySum{.divisor = divisor});
  };
  check_divisor("area", [](double) { return 9; });
  check_divisor("plus 1", [](double count) { return count + 1; });
  check_divisor("less 1", [](double count) { return count - 1; });
  check_divisor("rounded up",
                [](double count) { return std::bit_ceil(static_cast<unsigned>(count)); });
  check_divisor("rounded down",
                [](double count) { return std::bit_floor(static_cast<unsigned>(count)); });
}

TEST_CASE("cause: table-index") {
  const Targets table{{Int8}, {Table}};
  for (const int offset : {-4, -1, 2, 3}) {
    check("table-index", "reads " + std::to_string(std::abs(offset)), table,
          faultyTable([=](int64_t value) { return value + 128 + offset; }));
  }
  check("table-index", "unsigned", table, faultyTable([](int64_t value) { return value & 255; }));
}

TEST_CASE("cause: low-precision and flush-to-zero") {
  const std::string name = "low-precision";
  for (const bool truncates : {false, true}) {
    const std::string verb = truncates ? "truncates" : "rounds";
    check(name, verb + " its result to 7", {{Fp32}, {Conv2d, Sub, AvgPool2d}},
          mappingResult(shortening(7, truncates)));
    check(name, verb + " its result to 16", {{Fp32}, {Mul, MaxPool2d}, false},
          mappingResult(shortening(16, truncates)));
    check(name, verb + " its result to 4", {{Fp16}, {Conv2d, Mul}},
          mappingResult(shortening(4, truncates)));
    check(name, verb + " both factors to 10", {{Fp32}, {Conv2d, DepthwiseConv2d, Matmul}},
          FaultySum{.factor = shortening(10, truncates)});
    check(name, verb + " both factors to 5", {{Fp16}, {Mul}}, [=](const Strike& s) {
      const Map shorten = shortening(5, truncates);
      mapValues(s.out.values, [&](int64_t i, double) {
        return shorten(realAt(s.in[0], i)) * shorten(realAt(s.in[1], i));
      });
    });
  }
  check("flush-to-zero", "flushes", {{Fp32, Fp16}, {Mul, AvgPool2d}},
        mappingResult([](double value) { return std::abs(value) < 0x1p-8 ? 0 : value; }));
}

TEST_CASE("cause: stuck-bit and swapped-lanes") {
  for (const int64_t group : {1, 4, 8, 16}) {
    for (const bool level : {false, true}) {
      check("stuck-bit", level ? "stuck at 1" : "stuck at 0", storedTensors(),
            rewriting([=](const Tensor& right, int64_t i) {
              const uint64_t bit = uint64_t{1} << (bitWidth(right.type()) / 2 + group % 3);
              if (i % right.shape().back() % group != group - 1) return bitsAt(right, i);
              return level ? bitsAt(right, i) | bit : bitsAt(right, i) & ~bit;
            }));
    }
  }
  const std::string name = "swapped-lanes";
  check(name, "0 and 1 of every 2", storedTensors(),
        movingLanes(2, [](int64_t lane) { return 1 - lane; }));
  check(name, "reverses every 8", storedTensors(),
        movingLanes(8, [](int64_t lane) { return 7 - lane; }));
  check(name, "1 and 13 of every 16", {{Int8, Fp32}, {Conv2d}},
        movingLanes(16, [](int64_t lane) { return lane % 12 == 1 ? 14 - lane : lane; }));
}

TEST_CASE("cause: stale-buffer and unwritten-region") {
  const auto in_run = [](int64_t i) { return i >= 50 && i < 71; };
  check("stale-buffer", "21 places before", storedTensors(),
        rewriting(
            [&](const Tensor& right, int64_t i) { return bitsAt(right, in_run(i) ? i - 21 : i); }));
  check("stale-buffer", "the elements of", {{Int8, Fp32, Fp16}, {AvgPool2d}, false},
        [&](const Strike& s) {
          mapValues(s.out.values,
                    [&](int64_t i, double v) { return in_run(i) ? realAt(s.earlier[1], i) : v; });
        });

  const std::string name = "unwritten-region";
  constexpr uint64_t kPattern = 0xa5a5a5a5;
  check(name, "0xa5", storedTensors(), rewriting([&](const Tensor& right, int64_t i) {
          return in_run(i) ? kPattern : bitsAt(right, i);
        }));
  check(name, "channels from 16 on", storedTensors(), rewriting([](const Tensor& right, int64_t i) {
          return i % right.shape().back() >= 16 ? 0 : bitsAt(right, i);
        }));
  check(name, "holding X, in elements 50 to 70", storedTensors(), [&](const Strike& s) {
    for (int64_t i = 0; i < s.out.values.size(); ++i) {
      s.out.states.push_back(in_run(i) ? ElementState::Unknown : ElementState::Known);
    }
  });
}

TEST_CASE("cause: faults of windows and sums") {
  check("kernel-order", "in height and width", convolutions(),
        FaultySum{.tap = [](int64_t k) { return 8 - k; }});
  check("kernel-order", "transposes", convolutions(),
        FaultySum{.tap = [](int64_t k) { return k % 3 * 3 + k / 3; }});
  check("window-shift", "late in width", {{Int8, Fp32}, {Conv2d, DepthwiseConv2d, MaxPool2d}},
        FaultySum{.window_offset = 1});
  check("dropped-block", "from 4 on", {{Int8, Fp32}, {Conv2d}}, [](const Strike& s) {
    if (s.in[0].dim(3) <= 8) FaultySum{.depth = 4}(s);
  });
  check("dropped-block", "index 4 on along axis 2", {{Int8, Fp32}, {DepthwiseConv2d}, false},
        rewriting([](const Tensor& right, int64_t i) {
          return right.dim(2) <= 8 && i / right.dim(3) % right.dim(2) >= 4 ? 0 : bitsAt(right, i);
        }));
  check("signed-as-unsigned", "second factor", integerProducts(),
        FaultySum{.second_factor = unsignedByte});
  check("signed-as-unsigned", "compares", {{Int8}, {MaxPool2d}}, FaultySum{.factor = unsignedByte});
}

TEST_CASE("cause: faults of elementwise operators") {
  const Targets sub{{Fp32, Fp16}, {Sub}};
  check("swapped-operands", "1 and 2", sub, mappingResult(negated));
  check("wrong-broadcast", "storage order", sub, [](const Strike& s) {
    mapValues(s.out.values, [&](int64_t i, double) {
      return realAt(s.in[0], i) - realAt(s.in[1], i % s.in[1].size());
    });
  });
  check("skipped-clamp", "lower", {{Int8, Fp32}, {Clamp}}, [](const Strike& s) {
    mapValues(s.out.values, [&](int64_t i, double) {
      return std::min(realAt(s.in[0], i), s.node.attributes.max_val);
    });
  });
  check(
      "output-shift", "late along the whole buffer", {{Int8, Fp32}, {Conv2d, Clamp}},
      rewriting([](const Tensor& right, int64_t i) { return i == 0 ? 0 : bitsAt(right, i - 1); }));
}

TEST_CASE("cause: operands that are solved for, or taken from elsewhere, predict another run") {
  const auto in_conv = [](const std::string& name, const std::string& wording,
                          const FaultySum& sum) {
    checkPredicted(name, wording, Int8, {Conv2d}, sum);
  };
  in_conv("wrong-bias", "(c + 1) %", {.bias = [](const Tensor& bias, int64_t c) {
            return realAt(bias, (c + 1) % bias.size());
          }});
  in_conv("wrong-bias", "another in each channel", {.bias = [](const Tensor& bias, int64_t c) {
            return realAt(bias, c) + static_cast<double>(c * c * 7919 % 3001 - 1500);
          }});
  in_conv("wrong-weights", "weight [0, ", {.weight_at = [](const Tensor& weights, int64_t i) {
            return static_cast<double>(integerAt(weights, i) ^ (i == 29 ? 64 : 0));
          }});
  in_conv("wrong-weights", "output channel", {.weight_at = [](const Tensor& weights, int64_t i) {
            return realAt(weights, i % (8 * weights.size() / weights.dim(0)));
          }});
  in_conv("wrong-zero-point", "takes input_zp as 31", {.first_zp = [](double) { return 31; }});
  in_conv("stuck-bit", "bit 5 of its input stuck at 1 in lane 2",
          {.input = [](const Shape&, int64_t, int64_t c, double value) {
            return c % 4 == 2 ? static_cast<int>(value) | 32 : value;
          }});
  checkPredicted("wrong-scale", "(c + 1) %", Int8, {Rescale}, FaultyRescale{.channel_offset = 1});
  checkPredicted("wrong-scale", "by 0.8", Int8, {Rescale},
                 FaultyRescale{.multiplier = [](double m) { return std::floor(0.8 * m); }});
  checkPredicted("gain-error", "by 0.9", Fp32, {Conv2d},
                 mappingResult([](double value) { return 0.9 * value; }));
}

TEST_CASE("cause: a fault in a region predicts another run") {
  const auto without = [](const std::function<bool(const Shape&, int64_t, int64_t)>& is_lost) {
    return FaultySum{.input = [=](const Shape& at, int64_t tap, int64_t c, double value) {
      return is_lost(at, tap, c) ? std::nullopt : std::optional(value);
    }};
  };
  checkPredicted(
      "dropped-terms", "channel 5 of every 8", Int8, {Conv2d},
      without([](const Shape& at, int64_t, int64_t c) { return c == 3 && at[3] % 8 == 5; }));
  checkPredicted(
      "missing-halo", "rows before each stripe of 2", Int8, {DepthwiseConv2d},
      without([](const Shape& at, int64_t tap, int64_t) { return tap < 3 && at[1] % 2 == 0; }));
}

TEST_CASE("cause: an accumulator that carries over predicts another run") {
  checkPredicted("accumulator-carry", "previous", Int8, {Matmul}, [](const Strike& s) {
    mapValues(s.out.values,
              [&](int64_t i, double v) { return i < 12 ? v : v + realAt(s.out.values, i - 12); });
  });
}

TEST_CASE("cause: two faults in one span predict another run") {
  checkPredicted("padding-value+rounding-mode", "raw 127 outside its input. RESCALE rounds down",
                 Int8, {Conv2d, Rescale}, [](const Strike& s) {
                   s.node.op == Conv2d ? FaultySum{.padding = 127}(s)
                                       : FaultyRescale{.round = down}(s);
                 });
}

TEST_CASE("cause: random corruption is unknown") {
  const auto spoil = [](int count) {
    return [=](const Strike& s) {
      for (int n = 0; n < count; ++n) {
        Tensor& values = s.out.values;
        const int64_t i = s.random.between(0, values.size() - 1);
        const int64_t unit = int64_t{1}
                             << (isFloat(values.type()) ? bitWidth(values.type()) / 2 : 0);
        setBits(values, i,
                bitsAt(values, i) ^ static_cast<uint64_t>(unit * s.random.between(3, 15)));
      }
    };
  };
  const Injection mirror = rewriting([](const Tensor& right, int64_t i) {
    const int64_t x = i / right.dim(3) % right.dim(2);
    return bitsAt(right, i + (right.dim(2) - 1 - 2 * x) * right.dim(3));
  });
  uint64_t seed = 0;
  int origins = 0;
  for (const Injection& inject : {Injection(spoil(1)), Injection(spoil(30)), mirror}) {
    for (const DType type : {Int8, Fp32, Fp16}) {
      for (const Op op : {Conv2d, Clamp, MaxPool2d, AvgPool2d}) {
        const Dumping dumping =
            op == Conv2d || ++seed % 2 == 0 ? Dumping::Everything : Dumping::Fused;
        for (const Explanation& found : explainFault(seed, type, {op}, inject, dumping)) {
          INFO("seed ", seed, ": ", found.cause.description);
          CHECK(found.cause.name == "unknown");
          CHECK(found.bug_key.empty());
          ++origins;
        }
      }
    }
  }
  CHECK(origins > 30);
}

}  // namespace
}  // namespace assay::test

// The limits here are worked out from the specification's formulas.
#include <cmath>
#include <limits>

#include "bounds/compliance_files.h"
#include "bounds/judgement.h"
#include "bounds/metrics.h"
#include "bounds/tolerance.h"
#include "cli/commands.h"
#include "core/elements.h"
#include "io/npy.h"
#include "ops/type_names.h"
#include "tests/support/test_support.h"

namespace assay::test {
namespace {

using namespace type_names;
using Kind = Accuracy::Kind;
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

bool passes(const Accuracy& accuracy, DType type, double result, double reference, double bound = 0,
            int64_t count = 1) {
  return checkCompliance(accuracy, filled(type, {count}, result),
                         filled(DType::Fp64, {count}, reference),
                         filled(DType::Fp64, {count}, bound))
      .compliant;
}

/// The result may be `steps` fp16 values above 1.5, but no more.
void checkLimit(const Accuracy& accuracy, double bound, int steps) {
  CHECK(passes(accuracy, Fp16, 1.5 + steps * 0x1p-10, 1.5, bound));
  CHECK_FALSE(passes(accuracy, Fp16, 1.5 + (steps + 1) * 0x1p-10, 1.5, bound));
}

TEST_CASE("each compliance mode has the specification's limit") {
  checkLimit({}, 0, 0);
  checkLimit({.kind = Kind::Ulp, .ulp = 5}, 0, 5);
  checkLimit({.kind = Kind::AbsError, .base_bound = 1}, 3, 6);
  checkLimit({.kind = Kind::AbsError, .lower_bound = 9}, 2, 9);
  checkLimit({.kind = Kind::AbsError, .max_compare = 0x1p-7}, 1, 8);
  checkLimit(
      {.kind = Kind::AbsError, .normal_divisor = 2, .base_bound = 2, .bound_as_magnitude = true},
      -0.25, 16);
  checkLimit({.kind = Kind::DotProduct, .abs_bound = 6, .variance_error_bound = 99}, 4, 12);
  checkLimit({.kind = Kind::DotProduct, .abs_bound = 6, .variance_error_bound = 4}, 4, 4);
  checkLimit({.kind = Kind::ReduceProduct, .n = 4}, 0, 3);
  checkLimit({.kind = Kind::MaxRelative, .max = 2, .scale = 0.006, .ulp_bound = 20}, 0, 40);
  checkLimit({.kind = Kind::MaxRelative, .max = 2, .scale = 0.006, .ulp_bound = 1}, 0, 12);
  checkLimit({.kind = Kind::Precomputed}, 0x1p-8, 4);
}

TEST_CASE("a cast may round towards zero, on either side of it") {
  const Accuracy cast{.kind = Kind::Ulp, .ulp = 0.5, .ulp_lower = 1};
  for (const double sign : {1.0, -1.0}) {
    CHECK(passes(cast, Fp16, sign, sign * (1 + 0.75 * 0x1p-10)));
    CHECK_FALSE(passes(cast, Fp16, sign * (1 + 0x1p-10), sign * (1 + 0.25 * 0x1p-10)));
  }
}

TEST_CASE("flushing, overflow and NaN follow the type") {
  const Accuracy half{.kind = Kind::Ulp, .ulp = 0.5};
  CHECK(passes(half, Fp16, 0, -0x1p-15));
  CHECK_FALSE(passes(half, Fp16, 0, 0x1p-13));
  CHECK_FALSE(passes(half, Fp8E5M2, 0, 0x1p-15));
  CHECK(passes(half, Fp16, kInfinity, 65500));
  CHECK_FALSE(passes(half, Fp16, kInfinity, 65472));
  CHECK_FALSE(passes(half, Fp16, 65504, 70000));
  CHECK(passes(half, Fp8E4M3, kNan, 500));
  CHECK_FALSE(passes(half, Fp8E4M3, kNan, 400));
  CHECK(passes(half, Fp32, kNan, kNan));
  CHECK_FALSE(passes(half, Fp32, 1, kNan));
}

TEST_CASE("dot products are held to a bias limit only in test sets 3 to 5") {
  Accuracy dot{.kind = Kind::DotProduct, .s = 3, .abs_bound = 60, .variance_error_bound = 16};
  // Each error is 2 units, and 2 T passes sqrt(160 T) after T = 40.
  CHECK(passes(dot, Fp32, 1 + 0x1p-23, 1, 1, 40));
  CHECK_FALSE(passes(dot, Fp32, 1 + 0x1p-23, 1, 1, 41));
  dot.s = 2;
  CHECK(passes(dot, Fp32, 1 + 0x1p-23, 1, 1, 41));
  CHECK(passes(dot, Fp16, 5, 1, 65000));
  CHECK(passes(dot, Fp16, 5, 1, kNan));
  CHECK_FALSE(passes(dot, Fp32, kNan, 1, 1));
  CHECK_FALSE(passes(dot, Fp32, 1e-45, 0, 0));
}

TEST_CASE("special values are judged by class and sign") {
  const Accuracy special{.kind = Kind::FpSpecial};
  CHECK(passes(special, Fp32, 3e38, 1));
  CHECK(passes(special, Fp32, -0.0, 0));
  CHECK(passes(special, Fp32, kNan, 1, kNan));
  CHECK_FALSE(passes(special, Fp32, kNan, 1, kInfinity));
  CHECK_FALSE(passes(special, Fp32, -1, 1));
  CHECK_FALSE(passes(special, Fp32, kInfinity, 1e39));
}

TEST_CASE("an inexact RESCALE lies between the reference and the bounds") {
  const auto fits = [](int64_t result, bool is_unsigned) {
    return checkCompliance({.kind = Kind::RescaleInexact, .unsigned_data = is_unsigned},
                           ints(Int8, {1}, {result}), ints(Int8, {1}, {127}),
                           ints(Int8, {1}, {-128}))
        .compliant;
  };
  CHECK(fits(127, true));
  CHECK(fits(-128, true));
  CHECK_FALSE(fits(126, true));
  CHECK_FALSE(fits(127, false));
}

TEST_CASE("check has the exit codes of tosa_verify") {
  const TemporaryFolder folder;
  writeFile(folder / "desc.json", R"({"ofm_name": ["y"], "meta": {"compliance": {"tensors": {
      "y": {"mode": "ULP", "data_type": "FP16", "shape": [2], "ulp_info": {"ulp": 1}},
      "z": {"mode": "ABS_ERROR", "data_type": "FP16", "shape": [2]}}}}})");
  OutputFiles files;
  addNpy(files, folder / "reference.npy", reals(DType::Fp64, {2}, {1, 2}));
  addNpy(files, folder / "near.npy", reals(Fp16, {2}, {1 + 0x1p-10, 2}));
  addNpy(files, folder / "far.npy", reals(Fp16, {2}, {1 + 0x1p-9, 2}));
  addNpy(files, folder / "wide.npy", reals(Fp32, {2}, {1, 2}));
  files.commit();
  const auto check = [&](const char* result, const char* output) {
    return checkCommand({"--test_desc", folder / "desc.json", "--imp_result_file", folder / result,
                         "--ref_result_file", folder / "reference.npy", "--ofm_name", output});
  };
  CHECK(check("near.npy", "") == 0);
  CHECK(check("far.npy", "y") == 2);
  CHECK(check("wide.npy", "y") == 2);
  CHECK(check("near.npy", "z") == 2);
  CHECK(check("missing.npy", "y") == 1);
  CHECK(check("near.npy", "other") == 1);
  CHECK(checkCommand({}) == 1);
}

TEST_CASE("X is wrong where a value is due, and undumped elements are not judged") {
  using enum ElementState;
  Envelope expected{ints(Int8, {5}, {1, 2, 3, 4, 5})};
  expected.setUnconstrained(3);
  const DeviceTensor device{ints(Int8, {5}, {9, 0, 0, 0, 5}),
                            {Known, Unknown, NotDumped, Unknown, Known}};
  const Judgement judgement = judge(expected, device);
  CHECK(judgement.dumped == 4);
  CHECK(judgement.undecided == 1);
  CHECK(judgement.wrong == 2);
  CHECK(judgement.unknown == 1);
  CHECK(wrongElements(expected, device) == std::vector<int64_t>{0, 1});
}

TEST_CASE("metrics never call a NaN or an infinity close to a number") {
  const Metrics metrics =
      measure(reals(Fp16, {4}, {3, 4, kNan, 1}), {reals(Fp16, {4}, {3, 3.5, kNan, kInfinity})});
  CHECK(metrics.different == 2);
  CHECK(metrics.max_error == 0.5);
  CHECK(metrics.max_ulp == 128);
  CHECK(metrics.sqnr == 0);
  CHECK(metrics.cosine == 0);

  const Metrics finite =
      measure(reals(Fp16, {3}, {3, 4, kNan}), {reals(Fp16, {3}, {3, 3.5, kNan})});
  CHECK(finite.sqnr == doctest::Approx(20));
  CHECK(finite.cosine == doctest::Approx(23 / (5 * std::sqrt(21.25))));
}

TEST_CASE("a tolerance adds up its limits") {
  const Tolerance tolerance = parseTolerance("abs=0.5,REL=0.25,ulp=2@a@b:0");
  CHECK(tolerance.target == "a@b:0");
  CHECK(widen({reals(Fp16, {1}, {-4})}, tolerance).intervalAt(0).upper == -2.5 + 0x1p-7);
  CHECK(widen({ints(Int8, {1}, {4})}, tolerance).intervalAt(0).lower == 1);
  for (const char* text : {"", "abs", "abs=-1", "abs=1,", "abs=nan", "tol=1", "abs=1x"}) {
    CHECK(contains(refusalOf([&] { parseTolerance(text); }), "is no limit"));
  }
}

}  // namespace
}  // namespace assay::test

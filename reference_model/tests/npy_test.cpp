#include "io/npy.h"

#include "core/elements.h"
#include "tests/support/test_support.h"

namespace assay {
namespace {

using namespace test;
using namespace std::string_literals;
using Integers = std::vector<int64_t>;

std::string npyFile(const std::string& descr, const std::string& shape, const std::string& data,
                    bool fortran = false, int version = 1) {
  const std::string text = "{'descr': '" + descr +
                           "', 'fortran_order': " + (fortran ? "True" : "False") +
                           ", 'shape': " + shape + ", }\n";
  const std::string length =
      static_cast<char>(text.size()) + std::string(version == 1 ? 1 : 3, '\0');
  return "\x93NUMPY"s + static_cast<char>(version) + '\0' + length + text + data;
}

Tensor load(const std::string& file, DType type, const Shape& shape) {
  return toTensor(parseNpy(SharedBytes::copyOf(bytesOf(file))), type, shape);
}

std::string refusal(const std::string& file, DType type, const Shape& shape) {
  return refusalOf([&] { load(file, type, shape); });
}

}  // namespace

TEST_CASE("npy: headers are written as NumPy spells them, with the marks of Arm's tools") {
  std::string expected =
      "\x93NUMPY\x01\x00v\x00{'descr': '<i2', 'fortran_order': False, 'shape': (2, 3), }"s;
  expected.resize(127, ' ');
  CHECK(npyHeader(Tensor::zeros(DType::Int16, {2, 3})) == expected + "\n");
  CHECK(contains(npyHeader(Tensor::zeros(DType::Int8, {})), "'shape': (), "));
  CHECK(contains(npyHeader(Tensor::zeros(DType::Int8, {5})), "'shape': (5,), "));
  for (const auto& entry : {std::pair{DType::Bool, "'|b1'"},
                            {DType::Int4, "'|i1'"},
                            {DType::Int48, "'<i8'"},
                            {DType::Fp16, "'<f2'"},
                            {DType::Bf16, "'<V2'"},
                            {DType::Fp8E4M3, "'<V1'"},
                            {DType::Fp8E5M2, "'|u1'"}}) {
    CHECK(contains(npyHeader(Tensor::zeros(entry.first, {1})), entry.second));
  }
}

TEST_CASE("npy: byte order, Fortran order and later formats give the same tensor") {
  const Integers expected{1, 2, 3, 4, 5, 258};
  for (const std::string& file : {npyFile("<i2", "(2, 3)", "\1\0\2\0\3\0\4\0\5\0\2\1"s),
                                  npyFile("<i2", "(2L, 3L)", "\1\0\2\0\3\0\4\0\5\0\2\1"s, false, 2),
                                  npyFile(">i2", "(2, 3)", "\0\1\0\2\0\3\0\4\0\5\1\2"s),
                                  npyFile(">i2", "(2, 3)", "\0\1\0\4\0\2\0\5\0\3\1\2"s, true, 3),
                                  npyFile("<u2", "(6,)", "\1\0\2\0\3\0\4\0\5\0\2\1"s),
                                  npyFile("<i2", "(1, 2, 1, 3)", "\1\0\2\0\3\0\4\0\5\0\2\1"s)}) {
    CHECK(integersOf(load(file, DType::Int16, {2, 3})) == expected);
  }
}

TEST_CASE("npy: other integer types are taken if they fit, or as bit patterns at the same width") {
  CHECK(integerAt(load(npyFile("|u1", "()", "\xC8"), DType::Int8, {}), 0) == -56);
  CHECK(integerAt(load(npyFile("|u1", "()", "\xC8"), DType::Int16, {}), 0) == 200);
  CHECK(integerAt(load(npyFile("<i2", "()", "\x80\xFF"), DType::Int8, {}), 0) == -128);
  CHECK(integerAt(load(npyFile("|b1", "()", "\x07"), DType::Bool, {}), 0) == 1);
  CHECK(realAt(load(npyFile("<u2", "()", "\xC0\x3F"), DType::Bf16, {}), 0) == 1.5);
  CHECK(contains(refusal(npyFile("<i2", "()", "\x2C\x01"), DType::Int8, {}),
                 "is 300, which does not fit INT8"));
  CHECK(contains(refusal(npyFile("|i1", "()", "\x08"), DType::Int4, {}), "does not fit INT4"));
  CHECK(contains(refusal(npyFile("|i1", "()", "\xf8"), DType::Int4, {}), "is -8, which does not"));
  CHECK(contains(refusal(npyFile("<i8", "()", "\0\0\0\0\0\x80\0\0"s), DType::Int48, {}),
                 "does not fit INT48"));
  CHECK(contains(refusal(npyFile("<f2", "()", "\0\0"s), DType::Bf16, {}),
                 "holds float16, but the tensor is BF16"));
}

TEST_CASE("npy: a long array is converted to its end, and a misfit is named by its place") {
  const std::string file = npyFile("|u1", "(3, 1000)", std::string(2999, '\0') + "\xC8");
  std::vector<int64_t> expected(3000);
  expected.back() = 200;
  CHECK(integersOf(load(file, DType::Int32, {3, 1000})) == expected);
  CHECK(contains(refusal(file, DType::Int4, {3, 1000}), "element [2, 999] of the uint8 array"));
  CHECK(contains(refusal(npyFile("<u8", "()", std::string(8, '\xFF')), DType::Int32, {}),
                 "does not fit INT32"));
}

TEST_CASE("npy: what cannot be the tensor is refused with its cause") {
  const std::string whole = npyFile("|i1", "(2, 3)", "abcdef");
  CHECK(contains(refusal(whole, DType::Int8, {3, 2}), "shape [2, 3], but the tensor has [3, 2]"));
  CHECK(contains(refusal(npyFile("|O", "(1,)", "x"), DType::Int8, {1}), "type \"|O\""));
  CHECK(contains(refusal(npyFile("<i4", "(9999999999, 9999999999)", ""), DType::Int32, {1}),
                 "cut short"));
  CHECK(contains(refusal(npyFile("|i1", "(-1,)", "x"), DType::Int8, {1}), "malformed"));
  CHECK(contains(refusal("1,2,3,4,5,6\n", DType::Int8, {6}), "not a .npy file"));
  for (size_t size = 1; size < whole.size(); ++size) {
    CHECK(contains(refusal(whole.substr(0, size), DType::Int8, {2, 3}), "cut short"));
  }
}

}  // namespace assay

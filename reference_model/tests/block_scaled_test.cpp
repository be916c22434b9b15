// The MX formats and block-scaled tensors, in memory and in files. Expected values are from the
// OCP MX specification and TOSA's calc_block_scale.
#include "core/block_scaled.h"

#include <cmath>

#include "core/elements.h"
#include "core/float_format.h"
#include "graph/builder.h"
#include "io/graph_file.h"
#include "io/npy.h"
#include "io/packed_data.h"
#include "runtime/graph_loader.h"
#include "tests/support/test_support.h"

namespace assay::test {
namespace {

using DType::Fp4E2M1, DType::Fp6E2M3, DType::Fp6E3M2, DType::Fp8UE8M0, DType::MxInt8;
using Reals = std::vector<double>;

/// Two blocks whose values go round 0.5, -1, 1.5, with scales of 4 and 1/8.
Tensor twoBlocks(DType type) {
  Reals values;
  for (size_t i = 0; i < 64; ++i) values.push_back(std::array{0.5, -1.0, 1.5}[i % 3]);
  return Tensor::blockScaled(reals(valueTypeOf(type), {2, 32}, values),
                             reals(Fp8UE8M0, {2, 1}, {4, 0.125}));
}

TEST_CASE("MX encodings are those of the OCP specification") {
  Reals fp4;
  for (uint64_t bits = 0; bits < 8; ++bits) fp4.push_back(decodeFloat(Fp4E2M1, bits));
  CHECK(fp4 == Reals{0, 0.5, 1, 1.5, 2, 3, 4, 6});
  CHECK(decodeFloat(Fp4E2M1, 0xF) == -6);
  CHECK(decodeFloat(Fp6E2M3, 0x01) == 0.125);
  CHECK(decodeFloat(Fp6E2M3, 0x3F) == -7.5);
  CHECK(decodeFloat(Fp6E3M2, 0x01) == 0.0625);
  CHECK(decodeFloat(Fp6E3M2, 0x1F) == 28);
  CHECK(decodeFloat(MxInt8, 0x80) == -2);
  CHECK(decodeFloat(MxInt8, 0x41) == 1 + 1 / 64.0);
  CHECK(decodeFloat(Fp8UE8M0, 0) == 0x1p-127);
  CHECK(decodeFloat(Fp8UE8M0, 254) == 0x1p127);
  CHECK(std::isnan(decodeFloat(Fp8UE8M0, 255)));
  for (uint64_t bits = 0; bits < 256; ++bits)
    CHECK(encodeFloat(Fp8UE8M0, decodeFloat(Fp8UE8M0, bits)) == bits);
}

TEST_CASE("types without an infinity or a NaN saturate") {
  CHECK(roundTo(Fp4E2M1, 7) == 6);
  CHECK(roundTo(Fp6E2M3, -HUGE_VAL) == -7.5);
  CHECK(roundTo(Fp6E3M2, 1e300) == 28);
  CHECK(roundTo(MxInt8, 2) == 127 / 64.0);
  CHECK(roundTo(MxInt8, -3) == -2);
}

TEST_CASE("a block's scale doubles where its largest value would round past the type's") {
  struct Edge {
    DType type;
    double last_at_one;
  };
  const auto below = [](double value) { return std::nextafter(value, 0); };
  for (const Edge edge : {Edge{DType::Fp8E4M3, 464},
                          {DType::Fp8E5M2, below(61440)},
                          {Fp6E2M3, below(7.75)},
                          {Fp6E3M2, below(30)},
                          {Fp4E2M1, below(7)},
                          {MxInt8, below(2 - 1 / 128.0)}}) {
    CAPTURE(nameOf(edge.type));
    CHECK(blockScaleFor(edge.type, edge.last_at_one) == 1);
    CHECK(blockScaleFor(edge.type, std::nextafter(edge.last_at_one, HUGE_VAL)) == 2);
    CHECK(blockScaleFor(edge.type, edge.last_at_one / 2) == 0.5);
    CHECK(blockScaleFor(edge.type, 0) == 0x1p-127);
    CHECK(blockScaleFor(edge.type, 1e-320) == 0x1p-127);
    CHECK(blockScaleFor(edge.type, 1e300) == 0x1p127);
    CHECK(std::isnan(blockScaleFor(edge.type, HUGE_VAL)));
  }
}

TEST_CASE("a block-scaled tensor keeps its two parts, also through precise storage") {
  for (const DType type : kBlockScaledTypes) {
    CAPTURE(nameOf(type));
    const Tensor tensor = twoBlocks(type);
    CHECK(tensor.type() == type);
    CHECK(realAt(tensor, 1) == -4);
    CHECK(realAt(tensor, 32) == 1.5 / 8);
    CHECK(realAt(tensor.values(), 32) == 1.5);
    const Tensor precise = withStorage(tensor, DType::ScaledFp64);
    CHECK(realsOf(precise.scales()) == Reals{4, 0.125});
    CHECK(identical(withStorage(precise, type), tensor));
  }
  CHECK(contains(
      refusalOf([] { Tensor::blockScaled(filled(Fp4E2M1, {64}, 1), filled(Fp8UE8M0, {1}, 1)); }),
      "one FP8UE8M0 scale for every 32 values"));
}

TEST_CASE("storing one element scales its block anew, and no other") {
  Tensor tensor = twoBlocks(DType::Bs32Fp4E2M1);
  setReal(tensor, 0, 48);
  CHECK(realsOf(tensor.scales()) == Reals{8, 0.125});
  CHECK(realAt(tensor, 0) == 48);
  CHECK(realAt(tensor, 1) == -4);
}

TEST_CASE("fp6 and fp4 are packed from the lowest bit up") {
  // The patterns 0x01, 0x3F, 0x08 and 0x20.
  const Tensor fp6 = reals(Fp6E2M3, {5}, {0.125, -7.5, 1, -0.0, 0.125});
  CHECK(packTensor(fp6) == "\xC1\x8F\x80\x01");
  CHECK(identical(unpackTensor(Fp6E2M3, {5}, SharedBytes::copyOf(bytesOf(packTensor(fp6)))), fp6));
  CHECK(packTensor(reals(Fp4E2M1, {3}, {0.5, -6, 1})) == "\xF1\x02");
}

TEST_CASE("block-scaled tensors go through .npy files and graphs unchanged") {
  const TemporaryFolder folder;
  for (const DType type : kBlockScaledTypes) {
    CAPTURE(nameOf(type));
    const Tensor tensor = twoBlocks(type);
    OutputFiles files;
    addNpy(files, folder / "x.npy", tensor);
    BlockBuilder builder;
    builder.output(builder.constant(tensor));
    files.add(folder / "x.tosa", {bytesOf(serializeGraph(builder.graph()))});
    files.commit();
    CHECK(parseNpy(mapFile(folder / "x.npy")).shape == Shape{2, 4 * bitWidth(valueTypeOf(type))});
    CHECK(parseNpy(mapFile(folder / "x_scale.npy")).data.text() == "\x81\x7C");
    CHECK(identical(readNpy(folder / "x.npy", type, {2, 32}), tensor));
    CHECK(identical(readGraph(folder / "x.tosa").blocks[0].tensors[0].value, tensor));
  }
  std::filesystem::remove(folder / "x_scale.npy");
  CHECK(contains(refusalOf([&] {
                   readNpy(folder / "x.npy", DType::Bs32MxInt8, {2, 32});
                 }),
                 "x_scale.npy"));
}

TEST_CASE("npy: fp4 may come one to a byte, but only as its bit patterns") {
  const auto load = [](const std::string& data) {
    const std::string file = npyHeader(Tensor::zeros(Fp4E2M1, {std::ssize(data)})) + data;
    return realsOf(toTensor(parseNpy(SharedBytes::copyOf(bytesOf(file))), Fp4E2M1, {2}));
  };
  CHECK(load("\x03\x0F") == Reals{1.5, -6});
  CHECK(load("\xF3") == Reals{1.5, -6});
  CHECK(contains(refusalOf([&] { load("\x03\x10"); }), "16, which is no bit pattern of FP4E2M1"));
}

}  // namespace
}  // namespace assay::test

// Block-scaled tensors in check, dumps and diff.
#include <cmath>

#include "bounds/compliance_files.h"
#include "diff_fixture.h"
#include "dump/dump_writer.h"
#include "dump_fixture.h"
#include "io/npy.h"

namespace assay::test {
namespace {

using DType::Bs32Fp4E2M1, DType::Fp32, DType::Fp4E2M1, DType::Fp8UE8M0;

/// One block of fp4 that starts with `first`, and goes on with `rest`.
Tensor blockOf(double first, double rest, double scale, DType storage = Fp4E2M1) {
  Tensor values = withStorage(filled(Fp4E2M1, {32}, 0), storage);
  for (int64_t i = 0; i < 32; ++i) setReal(values, i, i == 0 ? first : rest);
  return Tensor::blockScaled(values, filled(Fp8UE8M0, {1}, scale));
}

Tensor wave(DType type, const Shape& shape) {
  Tensor tensor = Tensor::zeros(type, shape);
  std::vector<double> values(tensor.size());
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<double>(i * 37 % 101) - 45.25;
  storeElements<double>(tensor, 0, values);
  return tensor;
}

TEST_CASE("a cast to a block-scaled type is judged by the scale that it chose") {
  const Tensor reference = blockOf(5.5, 1.2, 8, DType::Fp64);
  const auto passes = [&](const Tensor& result, Accuracy::Kind kind = Accuracy::Kind::Ulp) {
    return checkCompliance({.kind = kind, .ulp = 1}, result, reference).compliant;
  };
  CHECK(passes(blockOf(6, 1, 8)));
  CHECK(passes(blockOf(4, 1.5, 8)));
  CHECK_FALSE(passes(blockOf(3, 1, 8)));
  CHECK(passes(blockOf(3, 0.5, 16)));
  CHECK_FALSE(passes(blockOf(6, 1, 16)));
  CHECK_FALSE(passes(blockOf(1.5, 0.5, 32)));
  // Under half the scale the largest value saturates.
  CHECK(passes(blockOf(6, 2, 4)));
  CHECK_FALSE(passes(blockOf(4, 2, 4)));
  CHECK_FALSE(passes(blockOf(6, 1, 8), Accuracy::Kind::Exact));
  CHECK(checkCompliance({.kind = Accuracy::Kind::Ulp, .ulp = 1}, blockOf(0, 2, 1),
                        blockOf(NAN, NAN, NAN, DType::Fp64))
            .compliant);
}

TEST_CASE("a cast from a block-scaled type may be one step of its value off") {
  const auto passes = [](double result, double reference, double scale) {
    return checkCompliance({.kind = Accuracy::Kind::FromBlock}, filled(DType::Fp16, {1}, result),
                           filled(DType::Fp64, {1}, reference), filled(DType::Fp64, {1}, scale))
        .compliant;
  };
  CHECK(passes(12 + 0x1p-7, 12, 8));
  CHECK_FALSE(passes(12 + 0x1p-6, 12, 8));
  CHECK(passes(0x1p-14, 0x1p-20, 0x1p-20));
  CHECK_FALSE(passes(0x1p-24, 0, 1));
}

TEST_CASE("check takes values and scales as a list, or finds the scales itself") {
  const TemporaryFolder folder;
  OutputFiles files;
  files.add(folder / "desc.json", {bytesOf(R"({"ofm_name": ["x"], "meta": {"compliance":
      {"tensors": {"x": {"mode": "ULP", "ulp_info": {"ulp": 1}, "data_type": "FP4E2M1",
                         "shape": [32], "scale_tensor_name": "x_scale"}}}}})")});
  addNpy(files, folder / "ref.npy", blockOf(5.5, 1.2, 8, DType::Fp64));
  addNpy(files, folder / "imp.npy", blockOf(6, 1, 8));
  addNpy(files, folder / "other.npy", filled(Fp8UE8M0, {1}, 64));
  files.commit();
  const auto reason = [&](const Path& result) {
    return checkResultFiles({folder / "desc.json", "", result, folder / "ref.npy"}).reason;
  };
  CHECK(reason(folder / "imp.npy") == "");
  CHECK_SAYS(reason((folder / "imp.npy,").native() + (folder / "other.npy").native()),
             "among the scales");
}

TEST_CASE("a block-scaled tensor comes back from a dump of any format") {
  for (const DType type : kBlockScaledTypes) {
    const Graph graph = chainOf({"in", "t"}, type, {1, 2, 1, 64});
    const Tensor value = wave(type, {1, 2, 1, 64});
    for (const DumpOptions& options : std::initializer_list<DumpOptions>{
             {.format = "npy"},
             {.format = "npz"},
             {.format = "safetensors"},
             {.format = "c"},
             {.format = "hex"},
             {.format = "raw", .packed = true},
             {.format = "hex", .layout = "nchw", .word_bits = 32, .packed = true}}) {
      INFO(nameOf(type), " as ", options.format);
      const TemporaryFolder folder;
      DumpWriter writer(folder.path(), graph, options);
      writer.add("t", value);
      writer.commit();
      const Dump dump(folder.path(), graph, options);
      CHECK(dump.tensors().size() == 1);
      CHECK(identical(dump.load("t").values, value));
    }
  }
}

TEST_CASE("a dump needs a tensor's scales, and an unknown scale spoils its block") {
  DumpFixture dump(Bs32Fp4E2M1, {64});
  dump.file("t.bin", std::string(32, '\x32'));
  CHECK_SAYS(dump.refusal(), R"(has "t" but not "t_scale")");
  dump.file("t_scale.hex", "80\nxx\n");
  CHECK(statesOf(dump.load()) == std::string(32, 'k') + std::string(32, 'x'));
  CHECK(realAt(dump.load().values, 1) == 3);
}

TEST_CASE("an X digit spoils the fp6 fields that it touches") {
  DumpFixture dump(DType::Fp6E2M3, {4});
  dump.options = {.word_bits = 24, .packed = true};
  CHECK(statesOf(dump.file("t.hex", "0000x0\n").load()) == "xxkk");
  CHECK(statesOf(dump.file("t.hex", "x00000\n").load()) == "kkkx");
}

/// x is cast to `type`, reversed, and multiplied by weights.
Network scaledLayer(DType type) {
  BlockBuilder builder;
  const Shape shape{1, 3, 64};
  const std::string cast =
      builder.add(Op::Cast, {builder.input(Fp32, shape, "x")}, type, shape, {}, "cast");
  const std::string moved = builder.add(Op::Reverse, {cast}, type, shape, {.axis = 1}, "moved");
  const std::string zero = builder.constant(filled(Fp32, {1}, 0));
  builder.output(builder.add(Op::MatmulT,
                             {moved, builder.constant(wave(type, {1, 5, 64})), zero, zero}, Fp32,
                             {1, 3, 5}, {}, "product"));
  Network net{builder.graph(), {wave(Fp32, shape)}};
  net.graph.version = versionOf(Edition::Tosa11);
  return net;
}

/// Rounds the input under scales that are `factor` times the reference's.
Fault rescaled(const Tensor& input, double factor) {
  return [=](Tensor& tensor) {
    Tensor scales = tensor.scales();
    Tensor values = tensor.values();
    for (int64_t i = 0; i < scales.size(); ++i) setReal(scales, i, realAt(scales, i) * factor);
    for (int64_t i = 0; i < values.size(); ++i)
      setReal(values, i, realAt(input, i) / realAt(scales, i / kBlockSize));
    tensor = Tensor::blockScaled(values, scales);
  };
}

TEST_CASE("diff allows a cast another scale, and finds faults in block-scaled tensors") {
  const auto flip_sign = [](Tensor& tensor) {
    setBits(tensor, 0, bitsAt(tensor, 0) ^ (1U << (bitWidth(valueTypeOf(tensor.type())) - 1)));
  };
  for (const DType type : kBlockScaledTypes) {
    CAPTURE(nameOf(type));
    const Network net = scaledLayer(type);
    const auto states = [&](const std::string& tensor, const Fault& fault) {
      return statesOf(net.analyse({net.run({{tensor, fault}})}));
    };
    CHECK(states("cast", rescaled(net.inputs[0], 2)) == "");
    if (saturates(valueTypeOf(type))) CHECK(states("cast", rescaled(net.inputs[0], 0.5)) == "");
    CHECK(states("cast", flip_sign) == "cast:origin moved:inherited product:inherited");
    CHECK(states("moved", flip_sign) == "moved:origin product:inherited");
    CHECK(states("product", offBy(1e4)) == "product:origin");
  }
}

}  // namespace
}  // namespace assay::test

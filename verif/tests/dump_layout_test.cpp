#include <fmt/format.h>

#include <functional>
#include <random>

#include "core/shape.h"
#include "dump/dump_writer.h"
#include "dump/layout.h"
#include "dump_fixture.h"

namespace assay::test {
namespace {

int64_t up(int64_t value, int64_t step) { return (value + step - 1) / step * step; }

/// A layout as its vendor's manual gives it: the byte offset of (n, y, x, c), and the size.
struct Formula {
  std::string layout;
  std::function<int64_t(int64_t, int64_t, int64_t, int64_t)> offset;
  int64_t size;
};

std::vector<Formula> formulasFor(const Shape& shape, int64_t e) {
  const int64_t batches = shape[0];
  const int64_t height = shape[1];
  const int64_t width = shape[2];
  const int64_t depth = shape[3];
  const auto bricks = [=](std::string layout, int64_t row, int64_t brick) {
    return Formula{std::move(layout),
                   [=](auto n, auto y, auto x, auto c) {
                     return (n * height + y) * row + c / 16 * brick + x * 16 * e + c % 16 * e;
                   },
                   batches * height * row};
  };
  const auto surfaces = [=](std::string layout, int64_t atom, int64_t line, int64_t surface) {
    const int64_t k = atom / e;
    const int64_t count = up(depth, k) / k;
    return Formula{std::move(layout),
                   [=](auto n, auto y, auto x, auto c) {
                     return (n * count + c / k) * surface + y * line + x * atom + c % k * e;
                   },
                   batches * count * surface};
  };
  const int64_t brick = 16 * e * width + 32;
  const int64_t row = brick * up(depth, 16) / 16 + 16;
  const int64_t line = 32 * width + 64;
  const int64_t pixel = (depth + 3) * e;
  const int64_t pitch = pixel * width + 8;
  return {
      {"nhwc",
       [=](auto n, auto y, auto x, auto c) {
         return e * (((n * height + y) * width + x) * depth + c);
       },
       e * elementCount(shape)},
      {"nchw",
       [=](auto n, auto y, auto x, auto c) {
         return e * (((n * depth + c) * height + y) * width + x);
       },
       e * elementCount(shape)},
      bricks("nhcwb16", e * width * up(depth, 16), 16 * e * width),
      bricks(fmt::format("nhcwb16:{},{}", row, brick), row, brick),
      surfaces("nc1hwc0:16", 16 * e, 16 * e * width, 16 * e * width * height),
      surfaces("NC1HWC0:4", 4 * e, 4 * e * width, 4 * e * width * height),
      surfaces("nvdla", 32, 32 * width, 32 * width * height),
      surfaces("nvdla:8", 8, 8 * width, 8 * width * height),
      surfaces(fmt::format("nvdla:32,{:#x},{:#x}", line, line * height + 32), 32, line,
               line * height + 32),
      {fmt::format("strides:{},{},{},{}", pitch * height, pitch, pixel, e),
       [=](auto n, auto y, auto x, auto c) { return (n * height + y) * pitch + x * pixel + c * e; },
       batches * height * pitch},
  };
}

Tensor randomTensor(DType type, const Shape& shape, std::mt19937_64& random) {
  Tensor tensor = Tensor::zeros(type, shape);
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const auto value = static_cast<int64_t>(random());
    if (isFloat(type)) {
      setReal(tensor, i, static_cast<double>(value % 4000) / 37);
    } else {
      setInteger(tensor, i, type == DType::Bool ? value & 1 : value);
    }
  }
  return tensor;
}

Shape randomShape(std::mt19937_64& random) {
  const auto up_to = [&](uint64_t most) { return static_cast<int64_t>(1 + random() % most); };
  return {up_to(2), up_to(3), up_to(3), up_to(36)};
}

std::string storedBy(const Formula& formula, const Tensor& tensor, char padding) {
  const size_t size = storageBytes(tensor.type());
  std::string stored(formula.size, padding);
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const Shape at = coordinatesOf(i, tensor.shape());
    stored.replace(formula.offset(at[0], at[1], at[2], at[3]), size, tensor.data<char>() + i * size,
                   size);
  }
  return stored;
}

void write(const DumpFixture& dump, const Tensor& tensor) {
  DumpWriter writer(dump.folder.path(), dump.graph, dump.options);
  writer.add("t", tensor);
  writer.commit();
}

}  // namespace

TEST_CASE("each layout is read, located and written by its vendor's formula") {
  std::mt19937_64 random(1);
  for (int round = 0; round < 24; ++round) {
    const DType type = std::array{DType::Int8, DType::Fp16, DType::Int32}[round % 3];
    const Tensor tensor = randomTensor(type, randomShape(random), random);
    for (const Formula& formula :
         formulasFor(tensor.shape(), static_cast<int64_t>(storageBytes(type)))) {
      INFO(formula.layout, " ", formatShape(tensor.shape()));
      DumpFixture dump(type, tensor.shape());
      dump.options = {.format = "raw", .layout = formula.layout};
      dump.file("t.bin", storedBy(formula, tensor, '\x5a'));
      CHECK(identical(dump.load().values, tensor));
      CHECK(dump.load().states.empty());

      const auto index = static_cast<int64_t>(random() % tensor.size());
      const Shape at = coordinatesOf(index, tensor.shape());
      CHECK(dump.open().locate("t", {index})[0].byte_address ==
            formula.offset(at[0], at[1], at[2], at[3]));

      write(dump, tensor);
      CHECK(mapFile(dump.folder / "t.bin").text() == storedBy(formula, tensor, 0));
    }
  }
}

TEST_CASE("layouts give the sizes of published examples") {
  const Layout bricks(parseLayout("nhcwb16"), {1, 2, 3, 20}, 8);
  CHECK(bricks.size() == 192);
  CHECK(bricks.offsetOf({0, 1, 2, 17}) == 177);
  CHECK(bricks.storedShape() == Shape{1, 2, 2, 3, 16});
  CHECK(Layout(parseLayout("nvdla"), {1, 13, 13, 384}, 16).size() * 2 == 0x1fb00);
  CHECK(Layout(parseLayout("nvdla:32,0x320,0x3ce0"), {1, 19, 19, 192}, 16).size() * 2 == 0x2da80);
  CHECK(Layout(parseLayout("nhcwb16"), {2, 3, 20}, 8).isRowMajor());
}

TEST_CASE("what is written under any options is read back under them") {
  using enum DType;
  std::mt19937_64 random(2);
  const auto any = [&]<class T>(std::initializer_list<T> all) {
    return all.begin()[random() % all.size()];
  };
  for (int round = 0; round < 600; ++round) {
    const DType type =
        any({Bool, Int4, Int8, Int16, Int32, Int48, Fp16, Bf16, Fp32, Fp8E4M3, Fp8E5M2});
    auto shape = randomShape(random);
    shape.resize(any({4, 4, 4, 2, 0}));
    const Tensor tensor = randomTensor(type, shape, random);
    DumpFixture dump(type, shape);
    DumpOptions& options = dump.options;
    options = {.format = any({"npy", "npz", "safetensors", "raw", "hex", "hex", "hex", "c"}),
               .layout = any({"", "nchw", "nhcwb16", "nc1hwc0:8"}),
               .word_bits = any({0, 8, 24, 32, 128}),
               .lane_order = any({"", "high-first"}),
               .stored_as = any({"", "", "int32", "fp32", "fp64"}),
               .packed = any({false, true})};
    if (options.format == "raw" || options.format == "hex") options.byte_order = any({"", "big"});
    INFO(round, ": ", nameOf(type), formatShape(shape), " ", options.format, " ", options.layout,
         " ", options.word_bits, " ", options.stored_as, " ", options.packed);
    write(dump, tensor);
    CHECK(identical(dump.load().values, tensor));
    CHECK(dump.load().states.empty());
  }
}

TEST_CASE("layouts that make no sense are refused") {
  const auto refusal = [](const std::string& layout) {
    return refusalOf([&] { Layout(parseLayout(layout), {1, 2, 3, 20}, 16); });
  };
  for (const char* layout : {"hwcn", "nchw:1", "nc1hwc0", "nc1hwc0:0", "nc1hwc0:-4", "strides:",
                             "nvdla:32,64", "strides:1,,2", "strides:99999999999999999999"}) {
    CHECK_SAYS(refusal(layout), "the layout is nhwc");
  }
  CHECK_SAYS(refusal("nc1hwc0:1000000"), "at most 1024 lanes");
  CHECK_SAYS(refusal("strides:240,120,38,2"), "overlap");
  CHECK_SAYS(refusal("strides:240,120,41,2"), "no whole number");
  CHECK_SAYS(refusal("strides:2,0x10000000000000,40,2"), "spread");
}

}  // namespace assay::test

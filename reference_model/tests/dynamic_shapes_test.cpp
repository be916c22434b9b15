#include "runtime/dynamic_shapes.h"

#include "cli/model_command.h"
#include "core/elements.h"
#include "graph/builder.h"
#include "io/graph_file.h"
#include "io/npy.h"
#include "testcase/test_case.h"
#include "tests/cases/run.h"
#include "tests/support/test_support.h"
#include "tools/graph_summary.h"
#include "tools/shape_request.h"
#include "tosa_assay/model.h"

namespace assay::test {
namespace {

using DType::Int32;
constexpr int64_t kOpen = kDynamicDim;

Graph draftGraph(const BlockBuilder& builder, const std::vector<Block>& nested = {}) {
  Graph graph = builder.graph(nested);
  graph.version = versionOf(Edition::Tosa11);
  return graph;
}

/// The sums of the pairs in x[?, 4], by way of a shape that is computed from x's.
Graph pairSums() {
  BlockBuilder b;
  const auto x = b.input(Int32, {kOpen, 4}, "x");
  const auto rows = b.add(Op::Dim, {x}, DType::Shape, {1});
  const auto pairs = b.add(Op::MulShape, {rows, b.shape({2})}, DType::Shape, {1});
  const auto shape = b.add(Op::ConcatShape, {pairs, b.shape({2})}, DType::Shape, {2});
  const auto split = b.add(Op::Reshape, {x, shape}, Int32, {});
  b.block().tensors.back().unranked = true;
  b.output(b.add(Op::ReduceSum, {split}, Int32, {kOpen, 1}, {.axis = 1}, "y"));
  return draftGraph(b);
}

Model modelOf(const Graph& graph) { return Model(bytesOf(serializeGraph(graph)), {.threads = 1}); }

RunResult runOn(Model& model, const std::vector<Tensor>& inputs) { return model.run(inputs); }

TEST_CASE("dynamic shapes: every operator's results follow from its operands") {
  for (const OpDef& def : allOperators()) {
    if (def.inputs.empty() || def.op == Op::Custom) continue;
    for (const bool unranked : {false, true}) {
      INFO(nameOf(def.op), unranked ? ", unranked" : "");
      SampleGraph example(edited(sampleOf(def.op), "version=1.1"));
      const Graph original = example.graph;
      for (Block& block : example.graph.blocks) {
        for (TensorDecl& tensor : block.tensors) {
          if (tensor.value || tensor.is_variable || tensor.type == DType::Shape) continue;
          tensor.shape.assign(unranked ? 0 : tensor.shape.size(), kOpen);
          tensor.unranked = unranked;
        }
      }
      CHECK(describe(summarize(example.graph, {}).diagnostics) == "");
      CHECK(serializeGraph(resolveShapes(example.graph, shapesOf(example.inputs))) ==
            serializeGraph(original));
    }
  }
}

TEST_CASE("dynamic shapes: a model takes another shape in each run, and keeps its variables") {
  Model sums = modelOf(pairSums());
  CHECK(sums.inputs()[0].shape == Shape{kOpen, 4});
  CHECK(sums.staticDiagnostics().empty());
  CHECK(integersOf(runOn(sums, {ints(Int32, {1, 4}, {1, 2, 3, 4})}).outputs[0]) == Shape{3, 7});
  CHECK(runOn(sums, {filled(Int32, {3, 4}, 1)}).outputs[0].shape() == Shape{6, 1});
  CHECK(contains(refusalOf([&] { runOn(sums, {filled(Int32, {3, 5}, 1)}); }), "[?, 4]"));
  CHECK(runOn(sums, {filled(Int32, {0, 4}, 1)}).status == GraphStatus::Unpredictable);

  BlockBuilder b;
  const auto total = b.variable(DType::Fp32, {1}, reals(DType::Fp32, {1}, {0}));
  const auto sum = b.add(Op::ReduceSum, {b.input(DType::Fp32, {kOpen})}, DType::Fp32, {1});
  const auto next = b.add(Op::Add, {total, sum}, DType::Fp32, {1});
  b.add({Op::Identity, {next}, {total}});
  b.output(next);
  Model counter = modelOf(draftGraph(b));
  runOn(counter, {filled(DType::Fp32, {2}, 1)});
  CHECK(realAt(runOn(counter, {filled(DType::Fp32, {5}, 1)}).outputs[0], 0) == 7);
}

TEST_CASE("dynamic shapes: the verdict depends on the shapes that are given") {
  BlockBuilder b;
  const auto x = b.input(Int32, {kOpen});
  const auto sum = b.add(Op::Add, {x, b.input(Int32, {kOpen})}, Int32, {kOpen});
  const auto rest = b.add(Op::SubShape, {b.add(Op::Dim, {sum}, DType::Shape, {1}), b.shape({1})},
                          DType::Shape, {1});
  const auto copies = b.add(Op::DivCeilShape, {b.shape({1 << 30}), rest}, DType::Shape, {1});
  b.output(b.add(Op::Tile, {sum, copies}, Int32, {kOpen}));
  Model model = modelOf(draftGraph(b));
  const auto rule_for = [&](int64_t first, int64_t second) {
    const RunResult result = runOn(model, {filled(Int32, {first}, 1), filled(Int32, {second}, 1)});
    REQUIRE(result.diagnostics.size() == 1);
    return result.diagnostics[0].rule;
  };
  CHECK(rule_for(2, 3) == "add.broadcast");
  CHECK(rule_for(1, 1) == "div_ceil_shape.divisor");
  CHECK(rule_for(2, 1) == "tile.size-limit");
}

TEST_CASE("dynamic shapes: what the inputs' shapes leave open gets no verdict") {
  SampleGraph example(edited(sampleOf(Op::Custom), "version=1.1 out0=[-1,3]"));
  Model model = modelOf(example.graph);
  CHECK(contains(refusalOf([&] { model.run(example.inputs); }), R"("out0" is [?, 3])"));
}

TEST_CASE("dynamic shapes: a block is copied for each shape that it is called with") {
  BlockBuilder twice("twice");
  const auto value = twice.input(Int32, {kOpen});
  twice.output(twice.add(Op::Concat, {value, value}, Int32, {kOpen}));
  BlockBuilder b;
  const auto condition = b.constant(Tensor::zeros(DType::Bool, {}));
  std::string last = b.input(Int32, {kOpen});
  for (int i = 0; i < 2; ++i)
    last = b.add(Op::CondIf, {condition, last}, Int32, {kOpen}, {.blocks = {"twice", "twice"}});
  b.output(last);
  Model model = modelOf(draftGraph(b, {twice.block()}));
  CHECK(integersOf(runOn(model, {ints(Int32, {1}, {5})}).outputs[0]) == Shape{5, 5, 5, 5});

  // Each call makes a longer operand for the next, and two such calls in each block never end.
  const auto own_condition = twice.constant(Tensor::zeros(DType::Bool, {}));
  const auto longer =
      twice.add(Op::Concat, {value, twice.constant(filled(Int32, {1}, 0))}, Int32, {kOpen});
  twice.add(Op::CondIf, {own_condition, longer}, Int32, {kOpen}, {.blocks = {"twice", "twice"}});
  Model recursive = modelOf(draftGraph(b, {twice.block()}));
  CHECK(runOn(recursive, {ints(Int32, {1}, {5})}).status == GraphStatus::Error);
}

TEST_CASE("dynamic shapes: a rank that no file could declare is refused") {
  BlockBuilder b;
  b.output(b.add(Op::Reshape, {b.input(Int32, {1}), b.shape(Shape(1025, 1))}, Int32, {}));
  b.block().tensors.back().unranked = true;
  CHECK(contains(refusalOf([&] { resolveShapes(draftGraph(b)); }), "more than 1024 dimensions"));
}

TEST_CASE("dynamic shapes: bytes of fp6 and fp4 are packed wherever the rows can be") {
  const TemporaryFolder folder;
  const auto shape_for = [&](DType type, const Shape& declared, const Shape& bytes) {
    const Tensor array = Tensor::zeros(DType::MxInt8, bytes);
    writeFile(folder / "x.npy", npyHeader(array) + std::string(array.size(), '\1'));
    BlockBuilder b;
    b.input(type, declared);
    TestDescriptor descriptor;
    descriptor.inputs.files = {folder / "x.npy"};
    return loadInputs(descriptor, draftGraph(b)).at(0).shape();
  };
  CHECK(shape_for(DType::Fp4E2M1, {kOpen, 32}, {32}) == Shape{2, 32});
  CHECK(shape_for(DType::Fp4E2M1, {kOpen, 32}, {2, 16}) == Shape{2, 32});
  CHECK(shape_for(DType::Fp4E2M1, {kOpen, 32}, {2, 32}) == Shape{2, 32});
  CHECK(shape_for(DType::Fp4E2M1, {kOpen, 3}, {6}) == Shape{2, 3});
  CHECK(shape_for(DType::Fp6E2M3, {kOpen}, {6}) == Shape{8});
  CHECK(shape_for(DType::Fp6E2M3, {kOpen}, {5}) == Shape{5});
}

struct Files {
  Files() {
    OutputFiles files;
    addTestCase(files, folder.path(), pairSums(), std::vector{filled(Int32, {2, 4}, 1)});
    addNpy(files, folder / "sets/flat.npy", filled(Int32, {12}, 2));
    addNpy(files, folder / "sets/one.npy", filled(Int32, {1, 4}, 3));
    addNpy(files, folder / "wrong.npy", filled(Int32, {4, 2}, 3));
    addNpy(files, folder / "short.npy", filled(Int32, {3}, 3));
    files.commit();
  }
  std::string at(const std::string& name) const { return folder / name; }
  int run(const std::string& flag) const {
    return runModelCommand("model", {at("desc.json"), "--logfile=" + at("log"), flag});
  }
  bool holds(const std::string& name, int64_t rows, double value) const {
    return identical(readNpy(at(name), Int32, {rows, 1}), filled(Int32, {rows, 1}, value));
  }

  TemporaryFolder folder;
};

TEST_CASE("dynamic shapes: the program takes them from the input files") {
  const Files test;
  CHECK(test.run("--threads=1") == 0);
  CHECK(test.holds("output-0.npy", 4, 2));
  CHECK(test.run("--input_sets=" + test.at("sets")) == 0);
  CHECK(test.holds("flat/output-0.npy", 6, 4));
  CHECK(test.holds("one/output-0.npy", 2, 6));
  CHECK(contains(refusalOf([&] { test.run("--ifm_file=wrong.npy"); }),
                 R"(wrong.npy: the array has shape [4, 2], but tensor "x" has [?, 4])"));
  CHECK(contains(refusalOf([&] { test.run("--ifm_file=short.npy"); }), "the array has shape [3]"));
}

TEST_CASE("dynamic shapes: a request in the form of Arm's infer_shapes gives a static file") {
  const Files test;
  const auto infer = [&](const std::string& shapes) {
    writeFile(test.at("case.json"), R"({"tosa_file": "model.tosa", "shapes": )" + shapes + "}");
    const ShapeRequest request = readShapeRequest(test.at("case.json"));
    return writeResolvedGraph(request, request.defaultOutput(), {});
  };
  CHECK(contains(refusalOf([&] { infer("{}"); }), R"(input "x" is [?, 4])"));
  CHECK(contains(refusalOf([&] { infer(R"({"z": [1, 4]})"); }), R"(inputs are "x")"));
  CHECK(contains(refusalOf([&] { infer(R"({"x": [1.5, 4]})"); }), "whole numbers"));
  CHECK(infer(R"({"x": [2000000000, 4]})").at(0).kind == CheckKind::LevelCheck);
  CHECK_FALSE(std::filesystem::exists(test.at("resolved_model.tosa")));
  CHECK(infer(R"({"x": [5, 4]})").empty());
  CHECK(Model(Path(test.at("resolved_model.tosa"))).outputs()[0].shape == Shape{10, 1});
}

}  // namespace
}  // namespace assay::test

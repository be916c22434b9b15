// Usage: operator_graph [NUMBER FOLDER]
//
// Lists the type rows of the operators that work on tensors, one to a line. Given the number of a
// line, from 0, it writes a test of one large node of that row. scripts/benchmark times those.
#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <vector>

#include "core/elements.h"
#include "core/shape.h"
#include "io/descriptor.h"
#include "io/graph_file.h"
#include "io/npy.h"
#include "samples/random.h"
#include "samples/rule_case.h"

namespace assay::samples {
namespace {

struct Enlargement {
  std::string_view operators;
  /// In the notation of samples/node_text.h.
  std::string_view edits;
};

// Each last axis is a whole number of blocks, so that the block-scaled rows fit too.
constexpr Enlargement kEnlargements[] = {
    {"ARGMAX ARGMIN", "in0=[1024,1024] out0=[1024]"},
    {"AVG_POOL2D MAX_POOL2D AVG_POOL2D_ADAPTIVE MAX_POOL2D_ADAPTIVE",
     "in0=[1,66,66,64] out0=[1,64,64,64] kernel=3,3"},
    {"CONV2D", "in0=[1,18,18,32] in1=[32,3,3,32] in2=[32] out0=[1,16,16,32]"},
    {"DEPTHWISE_CONV2D", "in0=[1,34,66,64] in1=[3,3,64,1] in2=[64] out0=[1,32,64,64]"},
    {"TRANSPOSE_CONV2D", "in0=[1,16,16,32] in1=[32,3,3,32] in2=[32] out0=[1,33,33,32] stride=2,2"},
    {"CONV3D", "in0=[1,4,8,10,32] in1=[32,3,3,3,32] in2=[32] out0=[1,2,6,8,32]"},
    {"CONV2D_BLOCK_SCALED",
     "in0=[1,26,26,32] in1=[1,26,26,1] in2=[32,3,3,32] in3=[32,3,3,1] in4=[32] out0=[1,24,24,32]"},
    {"FFT2D", "in0=[2,32,32] in1=[2,32,32] out0=[2,32,32] out1=[2,32,32]"},
    {"RFFT2D", "in0=[4,32,32] out0=[4,32,17] out1=[4,32,17]"},
    {"MATMUL MATMUL_T", "in0=[1,160,160] in1=[1,160,160] out0=[1,160,160]"},
    {"MATMUL_T_BLOCK_SCALED",
     "in0=[1,160,160] in1=[1,160,5] in2=[1,160,160] in3=[1,160,5] out0=[1,160,160]"},
    {"CAST_TO_BLOCK_SCALED", "in0=[64,1024] out0=[64,1024] out1=[64,32]"},
    {"CAST_FROM_BLOCK_SCALED", "in0=[1024,1024] in1=[1024,32] out0=[1024,1024]"},
    {"REDUCE_ALL REDUCE_ANY REDUCE_MAX REDUCE_MIN REDUCE_PRODUCT REDUCE_SUM",
     "in0=[1024,1024] out0=[1024,1]"},
    {"CONCAT", "in0=[1024,512] in1=[1024,512] out0=[1024,1024]"},
    {"PAD", "in0=[1024,1021] out0=[1024,1024]"},
    {"RESHAPE", "in0=[1024,1024] in1=:1024,32,32 out0=[1024,32,32]"},
    {"REVERSE IDENTITY", "in0=[1024,1024] out0=[1024,1024]"},
    {"SLICE", "in0=[1024,1056] in1=:0,32 in2=:1024,1024 out0=[1024,1024]"},
    {"TILE", "in0=[1024,512] out0=[1024,1024]"},
    {"TRANSPOSE", "in0=[128,128,64] out0=[128,128,64] perms=1,0,2"},
    {"GATHER", "in0=[1,4096,256] in1=[1,4096] out0=[1,4096,256]"},
    {"ROW_GATHER", "in0=[1,4096,256] in1=[1,2048] out0=[1,4096,256]"},
    {"SCATTER", "in0=[1,4096,256] in1=[1,2048] in2=[1,2048,256] out0=[1,4096,256]"},
    {"RESIZE", "in0=[1,64,64,32] in1=:2,1,2,1 out0=[1,127,127,32]"},
    {"CONST", "out0=[1024,1024]"},
};

/// For the operators whose form with scales has other operands.
constexpr Enlargement kPlainForms[] = {
    {"RESHAPE_BLOCK_SCALED", "in0=[1024,1024] in1=:1024,32,32 out0=[1024,32,32]"},
    {"ROW_GATHER_BLOCK_SCALED", "in0=[1,4096,256] in1=[1,2048] out0=[1,4096,256]"},
};
constexpr Enlargement kScaledForms[] = {
    {"RESHAPE_BLOCK_SCALED",
     "in0=[1024,1024] in1=[1024,32] in2=:1024,32,32 out0=[1024,32,32] out1=[1024,32,1]"},
    {"ROW_GATHER_BLOCK_SCALED",
     "in0=[1,4096,256] in1=[1,4096,8] in2=[1,2048] out0=[1,4096,256] out1=[1,4096,8]"},
};

struct Row {
  const OpDef* form;
  const TypeRow* types;
};

std::vector<Row> allRows() {
  std::vector<Row> rows;
  for (const OpDef& def : allOperators()) {
    if (def.family == Family::Variable || def.family == Family::ShapeArithmetic) continue;
    for (const OpDef* form : {&def, def.scaled_form.get()}) {
      if (form == nullptr) continue;
      for (const TypeRow& types : form->rows) rows.push_back({form, &types});
    }
  }
  return rows;
}

Edition firstEditionOf(const Row& row) {
  return std::max(row.types->since, editionOf(row.form->op));
}

NodeText enlargedSampleOf(const Row& row) {
  NodeText node = sampleOfRow(*row.form, *row.types);
  if (row.form->family == Family::Elementwise) {
    node.outputs[0].shape = {1024, 1024};
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (isData(row.form->input(i).role)) node.inputs[i].shape = node.outputs[0].shape;
    }
    return node;
  }
  using Table = std::span<const Enlargement>;
  const Table forms = node.outputs.size() == 2 ? Table(kScaledForms) : Table(kPlainForms);
  for (const Table table : {Table(kEnlargements), forms}) {
    for (const Enlargement& entry : table) {
      if (std::ranges::count(partsOf(entry.operators), nameOf(node.op)) > 0)
        return edited(node, entry.edits);
    }
  }
  throw CannotRun(fmt::format("operator_graph.cpp has no large node of {}", nameOf(node.op)));
}

/// Arm's model multiplies the common types so quickly that its start-up would count. The many rows
/// that 1.1 adds stay smaller, to keep the benchmark short.
NodeText largeNodeOf(const Row& row) {
  constexpr int64_t kBatches = 8;
  NodeText node = enlargedSampleOf(row);
  if (!row.form->sumsProducts() || firstEditionOf(row) != Edition::Tosa10) return node;
  node.inputs[0].shape[0] = node.outputs[0].shape[0] = kBatches;
  if (row.form->family == Family::MatrixProduct) node.inputs[1].shape[0] = kBatches;
  return node;
}

/// Small positive numbers, on which no operator fails a REQUIRE.
Tensor valuesFor(const TensorText& text, Role role, Random& random) {
  if (!isData(role) && role != Role::Indices) return valueOf(text);
  const auto count = static_cast<size_t>(elementCount(text.shape));
  if (isFloat(text.type)) {
    std::vector<double> values(count);
    for (double& value : values) value = 0.25 + 1.75 * random.fraction();
    return tensorOfReals(text.type, text.shape, values);
  }
  std::vector<int64_t> values(count);
  for (size_t i = 0; i < count; ++i) {
    // An odd step visits every index once, as SCATTER demands.
    values[i] = role == Role::Indices      ? static_cast<int64_t>(i * 389 % count)
                : text.type == DType::Bool ? random.between(0, 1)
                                           : random.between(1, 7);
  }
  return tensorOfIntegers(text.type, text.shape, values);
}

void writeTest(const Row& row, const Path& folder) {
  NodeText node = largeNodeOf(row);
  node.evaluate = false;
  SampleGraph sample(node);
  Random random(0);
  OutputFiles files;
  TestDescriptor descriptor{.tosa_file = "model.tosa"};
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const std::string name = fmt::format("in{}", i);
    if (std::ranges::count(sample.main().inputs, name) == 0) continue;
    descriptor.inputs.names.push_back(name);
    addNpy(files, folder / descriptor.inputs.files.emplace_back(name + ".npy"),
           valuesFor(node.inputs[i], row.form->input(i).role, random));
  }
  if (node.inputs.empty())
    sample.tensor("out0").value = valuesFor(node.outputs[0], Role::Data, random);
  for (const std::string& name : sample.main().outputs) {
    descriptor.outputs.names.push_back(name);
    descriptor.outputs.files.push_back(name + ".npy");
  }
  files.commit();
  writeFile(folder / descriptor.tosa_file, serializeGraph(sample.graph));
  writeFile(folder / "desc.json", formatDescriptor(descriptor));
}

void list(const Row& row) {
  fmt::print("{} {}", firstEditionOf(row) == Edition::Tosa10 ? "1.0" : "1.1", nameOf(row.form->op));
  for (const DType type : row.types->types) fmt::print(" {}", nameOf(type));
  fmt::print("\n");
}

}  // namespace
}  // namespace assay::samples

int main(int argc, char** argv) try {
  using namespace assay::samples;
  const std::vector<Row> rows = allRows();
  if (argc == 1) {
    std::ranges::for_each(rows, list);
  } else if (argc == 3) {
    writeTest(rows.at(std::stoul(argv[1])), argv[2]);
  } else {
    throw assay::CannotRun("usage: operator_graph [NUMBER FOLDER]");
  }
  return 0;
} catch (const std::exception& trouble) {
  fmt::print(stderr, "{}\n", trouble.what());
  return assay::kExitCannotRun;
}

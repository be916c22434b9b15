#include "tools/draft_lowering.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "core/elements.h"
#include "core/shape.h"
#include "graph/builder.h"
#include "legacy/fresh_names.h"
#include "ops/op_def.h"
#include "runtime/known_values.h"

namespace assay {
namespace {

/// The axes before the matrix.
Shape batchOf(const TensorDecl& matrices) {
  return {matrices.shape.begin(), matrices.shape.end() - 2};
}

bool isMatmulRowOf10(const std::vector<DType>& types) {
  return std::ranges::any_of(findOperator(Op::Matmul, Edition::Tosa10)->rows,
                             [&](const TypeRow& row) { return row.types == types; });
}

class BlockLowering {
 public:
  BlockLowering(const LinkedBlock& linked, Edition edition)
      : linked_(linked), known_(linked, Level::None, edition) {
    builder_.block() = *linked.block;
    builder_.block().nodes.clear();
    for (const TensorDecl& tensor : linked.block->tensors) names_.reserve(tensor.name);
  }

  Block lower(LoweredOperators& lowered) && {
    for (const NodeId id : linked_.order) {
      known_.fold(id);
      const Node& node = linked_.node(id);
      const LinkedNode& links = linked_.nodes[id];
      if (fold(node, links)) {
        lowered.folded.emplace(nameOf(node.op));
      } else if (replacePool(node, links) || replaceProduct(node, links)) {
        lowered.replaced.emplace(nameOf(node.op));
      } else {
        builder_.add(node);
      }
    }
    return std::move(builder_.block());
  }

 private:
  bool areKnown(std::span<const TensorId> ids) const {
    return std::ranges::all_of(ids, [&](TensorId id) { return known_.valueOf(id) != nullptr; });
  }

  // Each of the next three returns whether it has dealt with the node.

  bool fold(const Node& node, const LinkedNode& links) {
    if (node.op == Op::AssertEqualShape) return areKnown(links.inputs);
    if (links.outputs.size() != 1 || !known_.isFolded(links.outputs[0])) return false;
    builder_.block().tensors[links.outputs[0]].value = *known_.valueOf(links.outputs[0]);
    builder_.add({.op = Op::ConstShape, .outputs = node.outputs, .location = node.location});
    return true;
  }

  /// An adaptive pool has its window as its last three operands.
  bool replacePool(const Node& node, const LinkedNode& links) {
    if (node.op != Op::AvgPool2dAdaptive && node.op != Op::MaxPool2dAdaptive) return false;
    const std::span<const TensorId> window = std::span(links.inputs).last(3);
    if (!areKnown(window)) return false;
    Node pool = node;
    pool.op = node.op == Op::AvgPool2dAdaptive ? Op::AvgPool2d : Op::MaxPool2d;
    pool.inputs.resize(pool.inputs.size() - window.size());
    pool.attributes.kernel = integersOf(*known_.valueOf(window[0]));
    pool.attributes.stride = integersOf(*known_.valueOf(window[1]));
    pool.attributes.pad = integersOf(*known_.valueOf(window[2]));
    builder_.add(std::move(pool));
    return true;
  }

  /// The MATMUL of 1.0 has exactly one batch axis, and does not broadcast it.
  bool replaceProduct(const Node& node, const LinkedNode& links) {
    if (node.op != Op::Matmul && node.op != Op::MatmulT) return false;
    TensorDecl a = linked_.tensor(links.inputs[0]);
    TensorDecl b = linked_.tensor(links.inputs[1]);
    const TensorDecl& result = linked_.tensor(links.outputs[0]);
    const Shape batch = batchOf(result);
    const bool is_of_10 =
        node.op == Op::Matmul && batch.size() == 1 && batchOf(a) == batch && batchOf(b) == batch;
    // 1.0 cannot reshape Int48.
    const bool is_rigid = result.type == DType::Int48;
    if (is_of_10 || !isMatmulRowOf10({a.type, b.type, result.type}) ||
        (is_rigid && batch.size() != 1) || elementCount(a.shape) == 0 || elementCount(b.shape) == 0)
      return false;

    if (node.op == Op::MatmulT) b = transposed(b);
    if (elementCount(batchOf(b)) == 1 && !is_rigid) {
      // With one matrix of B for all, those of A can stand as the rows of one, and none is copied.
      a = reshaped(a, {1, elementCount(a.shape) / a.shape.back(), a.shape.back()});
      b = withOneBatchAxis(b, batchOf(b));
    } else {
      a = withOneBatchAxis(a, batch);
      b = withOneBatchAxis(b, batch);
    }
    const Shape shape{a.shape[0], a.shape[1], b.shape[2]};
    const std::string product =
        shape == result.shape
            ? result.name
            : builder_.declare(result.type, shape, names_.take(result.name + ".product"));
    builder_.add({.op = Op::Matmul,
                  .inputs = {a.name, b.name, node.inputs[2], node.inputs[3]},
                  .outputs = {product},
                  .location = node.location});
    if (product == result.name) return true;
    builder_.add({.op = Op::Reshape,
                  .inputs = {product, addShape(product + ".shape", result.shape)},
                  .outputs = node.outputs,
                  .location = node.location});
    return true;
  }

  /// Broadcasts the batch axes to `batch`, and joins them.
  TensorDecl withOneBatchAxis(TensorDecl matrices, const Shape& batch) {
    Shape full = batch;
    full.insert(full.end(), matrices.shape.end() - 2, matrices.shape.end());
    if (elementCount(matrices.shape) != elementCount(full)) {
      Shape aligned = matrices.shape;
      aligned.insert(aligned.begin(), full.size() - aligned.size(), 1);
      Shape multiples(full.size());
      std::ranges::transform(full, aligned, multiples.begin(), std::divides());
      matrices = reshaped(matrices, aligned);
      matrices = addMove(Op::Tile, "tiled", matrices, full,
                         {addShape(matrices.name + ".multiples", multiples)});
    }
    return reshaped(matrices, {elementCount(batch), full.end()[-2], full.back()});
  }

  TensorDecl transposed(const TensorDecl& matrices) {
    Shape shape = matrices.shape;
    Shape perms(shape.size());
    std::iota(perms.begin(), perms.end(), 0);
    std::swap(shape.end()[-2], shape.back());
    std::swap(perms.end()[-2], perms.back());
    return addMove(Op::Transpose, "transposed", matrices, shape, {}, {.perms = perms});
  }

  TensorDecl reshaped(const TensorDecl& tensor, const Shape& shape) {
    if (tensor.shape == shape) return tensor;
    return addMove(Op::Reshape, "reshaped", tensor, shape,
                   {addShape(tensor.name + ".shape", shape)});
  }

  /// Adds a node that moves the tensor's elements, and names its result for the role.
  TensorDecl addMove(Op op, const std::string& role, const TensorDecl& tensor, const Shape& shape,
                     std::vector<std::string> other_operands, Attributes attributes = {}) {
    other_operands.insert(other_operands.begin(), tensor.name);
    return {.name = builder_.add(op, std::move(other_operands), tensor.type, shape,
                                 std::move(attributes), names_.take(tensor.name + "." + role)),
            .type = tensor.type,
            .shape = shape};
  }

  std::string addShape(const std::string& name, const Shape& entries) {
    return builder_.shape(entries, names_.take(name));
  }

  const LinkedBlock& linked_;
  KnownValues known_;
  BlockBuilder builder_;
  FreshNames names_;
};

}  // namespace

Block lowerBlock(const LinkedBlock& linked, Edition edition, LoweredOperators& lowered) {
  return BlockLowering(linked, edition).lower(lowered);
}

}  // namespace assay

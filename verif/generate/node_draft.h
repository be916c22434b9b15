// A node in the making, and the recipes that make one.
#pragma once

#include <string>

#include "generate/chip.h"
#include "generate/values.h"
#include "ops/op_def.h"
#include "runtime/node_evaluator.h"
#include "samples/node_text.h"

namespace assay::generate {

struct Edge;
struct EdgeLayout;
using samples::NodeText;
using samples::TensorText;

/// The classes of stimulus: what the shapes and values of a positive test are chosen to reach.
enum class Stimulus : uint8_t {
  Spread,
  Limits,
  Special,
  Ties,
  Ladder,
  Borders,
  LongSums,
  DataSet,
  Tiny,
  HighRank,
  Dynamic,
  /// The node already has its shapes. No result should saturate, or equal its neighbours.
  Edge,
};

/// It starts as an operator's sample in the types of one row. A recipe then gives it shapes,
/// attributes and values. The model has the last word: what it does not find VALID is drawn again.
struct NodeDraft {
  NodeText node;
  Random& random;
  NodeEvaluator& evaluator;
  const Chip& chip;
  Stimulus stimulus = Stimulus::Spread;
  /// The length that the last axis should have.
  int64_t channels = 1;
  /// The first operand is a result of earlier nodes, so that its shape and values must stay.
  bool is_in_graph = false;

  TensorText& in(size_t index) { return node.inputs[index]; }
  TensorText& out() { return node.outputs.front(); }
  Style style() const;

  /// Gives an operand that shape, and values in the stimulus's style or in another.
  void fill(size_t index, Shape shape) { fill(index, std::move(shape), style()); }
  void fill(size_t index, Shape shape, Style in_style, int64_t special_one_in = 2);
  /// Gives an operand that shape, and values like those of the first.
  void fillLikeFirst(size_t index, Shape shape);
  /// Fills the first operand, unless it is given. Returns the shape that it has.
  Shape first(Shape wanted, int64_t special_one_in = 2);
  /// Sets a shape_t operand.
  void setList(size_t index, const Shape& list);
  /// Sets a zero point to one that the stimulus calls for, if its type may have one.
  void drawZeroPoint(size_t index);

  /// A shape of a few hundred elements that ends in `channels`, unless the stimulus is about
  /// shapes.
  Shape drawShape(int min_rank = 0);
  /// A length, or 1 for Stimulus::Tiny.
  int64_t drawLength(int64_t least, int64_t most);

  /// The length, or the chip's limit if that is lower.
  int64_t within(Dimension dimension, int64_t length) const {
    return std::min(length, chip.limits[dimension]);
  }

  /// The results of the node as it is now.
  NodeResult evaluate();
};

struct Recipe {
  /// Null for an operator without a recipe, which keeps the shapes of its sample.
  void (*make)(NodeDraft&) = nullptr;
  /// Gives a node the shapes of an edge. Null if `make` is.
  void (*lay_out)(EdgeLayout&) = nullptr;
  /// How often the operator stands in random graphs, against others.
  int weight = 1;
};

Recipe recipeOf(Op op);

/// The recipes, by the file that has them.
void makeElementwise(NodeDraft& draft);
void makeRescale(NodeDraft& draft);

void makeConvolution(NodeDraft& draft);
void makePool(NodeDraft& draft);
void makeMatmul(NodeDraft& draft);
void makeReduction(NodeDraft& draft);
void makeFourier(NodeDraft& draft);

void makeConcat(NodeDraft& draft);
void makePad(NodeDraft& draft);
void makeReshape(NodeDraft& draft);
void makeSlice(NodeDraft& draft);
void makeTile(NodeDraft& draft);
void makeTranspose(NodeDraft& draft);
void makeIndexed(NodeDraft& draft);
void makeResize(NodeDraft& draft);
void makeCopy(NodeDraft& draft);

/// Draws the values of a node that is laid out for the edge.
void fillEdge(NodeDraft& draft, const Edge& edge);
/// Draws the values of a sample's data operands, and changes nothing else.
void refillSample(NodeDraft& draft);

/// The declarations of a node's results, which are named out0 and on.
std::vector<TensorDecl> declaredResults(const NodeText& node);

}  // namespace assay::generate

#pragma once

#include <string>
#include <vector>

#include "graph/graph.h"

namespace assay {

/// Puts a block together. It checks nothing, so that it can build broken graphs too.
/// Each function returns the name of the tensor that it declares, and makes one up if given none.
class BlockBuilder {
 public:
  explicit BlockBuilder(std::string name = "main") { block_.name = std::move(name); }

  /// A tensor that nothing produces yet.
  std::string declare(DType type, Shape shape, std::string name = {});
  std::string input(DType type, Shape shape, std::string name = {});
  /// A CONST node, or CONST_SHAPE for a value of type Shape.
  std::string constant(const Tensor& value, std::string name = {});
  std::string shape(const std::vector<int64_t>& values, std::string name = {});
  /// A variable, which has no first value if `value` is empty.
  std::string variable(DType type, Shape shape, const Tensor& value, std::string name = {});

  /// A node with one result, of the given type and shape.
  std::string add(Op op, std::vector<std::string> inputs, DType type, Shape shape,
                  Attributes attributes = {}, std::string name = {});
  /// A node whose results are already declared.
  void add(Node node) { block_.nodes.push_back(std::move(node)); }
  void output(std::string name) { block_.outputs.push_back(std::move(name)); }

  Block& block() { return block_; }
  /// A TOSA 1.0 graph that starts at this block.
  Graph graph(const std::vector<Block>& nested_blocks = {}) const;

 private:
  Block block_;
};

/// Turns the input at that position into a constant of that value.
void bindInput(Block& block, size_t position, const Tensor& value);

}  // namespace assay

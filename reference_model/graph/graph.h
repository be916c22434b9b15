// A graph as plain data. Nothing here is checked: a Graph can hold any mistake that a file can.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/edition.h"
#include "graph/attributes.h"
#include "graph/op.h"
#include "tosa_assay/diagnostic.h"
#include "tosa_assay/options.h"
#include "tosa_assay/tensor.h"

namespace assay {

// See origin.h.
struct NodeOrigin;
struct TensorOrigin;

/// From 1.1 on, a dimension that follows from the inputs of a run.
inline constexpr int64_t kDynamicDim = -1;

/// A named value of a block. A shape_t value is a tensor of type Shape and rank 1.
struct TensorDecl {
  std::string name;
  DType type = DType::Unknown;
  Shape shape;
  bool unranked = false;

  /// A constant's elements, or a variable's first value.
  Tensor value;
  /// The length of data in the file that does not suit the type and shape, and so gave no value.
  int64_t misfit_bytes = 0;

  /// A variable keeps its value between evaluations. Operators read and write it as a tensor.
  bool is_variable = false;
  /// Declarations with the same variable name are one variable. By default it is `name`.
  std::string variable_name;

  /// Null unless a file older than 1.0 declares the tensor.
  std::shared_ptr<const TensorOrigin> origin;

  /// Null unless the tensor was read from MLIR text.
  std::shared_ptr<const SourceLine> source;
  /// A dynamic shape is resolved from the inputs even before 1.1, as in MLIR that states no
  /// version.
  bool may_be_dynamic = false;
  /// A constant or a variable whose value the file leaves out. The graph can only be validated.
  bool is_elided = false;
};

struct Node {
  Op op = Op::Unknown;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  Attributes attributes;
  /// Where the node came from, in the words of the compiler that wrote it. From MLIR, it is the
  /// names in the operation's location, joined by ";", or else its "file:line:column".
  std::string location;
  /// Null unless the node was upgraded from a file older than 1.0.
  std::shared_ptr<const NodeOrigin> origin;
  /// Null unless the node was read from MLIR text.
  std::shared_ptr<const SourceLine> source;
};

/// Tensor names are local to a block.
struct Block {
  /// "main" for the entry block; for another, the name by which control flow refers to it.
  std::string name;
  std::vector<TensorDecl> tensors;
  std::vector<Node> nodes;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

struct Version {
  int major = 1;
  int minor = 0;
  int patch = 0;
  bool draft = false;
};

/// What MLIR's tosa.target_env holds a graph to, unless the Options name a target or a level.
struct StatedTarget {
  Level level = Level::Default;
  std::vector<std::string> profiles;
  std::vector<std::string> extensions;
};

struct Graph {
  /// That of the file. If it is below 1.0, the nodes are nevertheless those of 1.0.
  Version version;
  /// The first is the entry block.
  std::vector<Block> blocks;
  /// For the user, if the file has no version mark: what was assumed, and why.
  std::string version_note;
  StatedTarget target;
  /// The name of the file's region that holds the entry block, by which other tools know it.
  std::string entry_region = "main";
};

/// Such as "1.0.0" or "1.1.0 draft".
std::string formatVersion(const Version& version);
inline bool isBefore10(const Version& version) { return version.major == 0; }
Edition editionOf(const Version& version);
/// The mark of a file of that edition.
Version versionOf(Edition edition);
/// The level by which the graph is judged, if the options ask for `level`.
Level effectiveLevel(Level level, const Graph& graph);

const std::string& variableNameOf(const TensorDecl& tensor);
/// Whether the rank or a dimension is left open, which only 1.1 allows.
bool isDynamic(const TensorDecl& tensor);
/// Whether the shape is dynamic, and the inputs of a run may resolve it.
bool isUnresolved(const TensorDecl& tensor, Edition edition);
/// Whether the shape is the declared one, as far as that is not dynamic.
bool fitsDeclaration(const Shape& shape, const TensorDecl& tensor);
/// Such as "[?, 8]", or "[*]" for an unknown rank.
std::string formatDeclaredShape(const TensorDecl& tensor);

}  // namespace assay

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "tosa_assay/tensor.h"

#pragma GCC visibility push(default)
namespace assay {

/// The specification's verdict on a graph and its inputs. The numbers are the exit codes.
enum class GraphStatus : uint8_t { Valid = 0, Unpredictable = 1, Error = 2 };

enum class CheckKind : uint8_t {
  SubgraphErrorIf,  ///< Broken structure.
  ErrorIf,          ///< An operator's types, shapes, attributes or constant operands.
  LevelCheck,       ///< A limit of the chosen level.
  Require,          ///< A condition on values, found while evaluating.
};

std::string_view nameOf(GraphStatus status);
std::string_view nameOf(CheckKind kind);
GraphStatus statusOf(CheckKind kind);
/// UNPREDICTABLE outranks ERROR, which outranks VALID.
GraphStatus worseOf(GraphStatus a, GraphStatus b);

/// Something that a check compared.
struct NamedValue {
  using Value = std::variant<int64_t, double, std::string, std::vector<int64_t>>;
  std::string name;
  Value value;
};

/// A place in a graph that was read from MLIR text.
struct SourceLine {
  std::string file;
  /// Both count from 1, and the column counts bytes.
  int64_t line = 0;
  int64_t column = 0;
  /// The line, or the part of a long one around the column, and where in that the column is.
  std::string text;
  int64_t offset = 0;
};

/// One failed check.
struct Diagnostic {
  std::string rule;  ///< Such as "conv2d.output-height".
  CheckKind kind = CheckKind::ErrorIf;
  std::string message;
  std::vector<NamedValue> values;

  std::string block;     ///< The name of the block, or of its region for a nested one.
  int node = -1;         ///< The position among the block's operators in the file; -1 for none.
  std::string op;        ///< Such as "CONV2D".
  std::string location;  ///< The node's source location, if the file has one.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;

  /// For a REQUIRE on elements: the coordinates of the first that fails, and how many do.
  std::optional<Shape> element;
  int64_t failing_elements = 0;
  /// How often the node failed this rule. Above 1 in a loop, where the rest describes the first
  /// time.
  int64_t occurrences = 1;

  std::optional<SourceLine> source;

  GraphStatus status() const { return statusOf(kind); }
};

GraphStatus statusOf(const std::vector<Diagnostic>& diagnostics);
/// Such as "model.mlir:3:10".
std::string formatPosition(const SourceLine& source);
/// The line and a caret under the column, as two indented lines.
std::string formatExcerpt(const SourceLine& source);
/// The diagnostics as text for a terminal. Where many nodes fail one rule, the first few are shown.
std::string describe(const std::vector<Diagnostic>& diagnostics);

}  // namespace assay
#pragma GCC visibility pop

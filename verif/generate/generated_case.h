// A generated test, and what the model says that it must give.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bounds/envelope.h"
#include "io/file.h"
#include "ops/accuracy.h"
#include "samples/sample_graph.h"

namespace assay::generate {

/// How the tags start of the cases that are made for an edge, and for a pattern of a graph.
inline constexpr std::string_view kEdgeTag = "edge:";
inline constexpr std::string_view kPatternTag = "graph:";

struct ExpectedOutput {
  Tensor value;
  Accuracy accuracy;
  /// From precise mode and bounds mode. Empty where the rule has no use for them.
  Tensor reference;
  Tensor bounds;
};

struct GeneratedCase : samples::SampleGraph {
  explicit GeneratedCase(samples::SampleGraph example) : SampleGraph(std::move(example)) {}

  /// The path of its folder in the suite.
  std::string name;
  /// The operator that it is about; none for a graph of several.
  std::optional<Op> op;
  /// For desc.json, such as "corner:ties" or "inside:conv2d.stride".
  std::string tag;
  /// Which of the specification's data sets its operands are, or -1.
  int data_set = -1;
  /// For a graph of several operators: each output's legal values.
  std::vector<Envelope> envelopes;

  /// The rest is set by computeExpected().
  GraphStatus status = GraphStatus::Valid;
  std::vector<Diagnostic> diagnostics;
  std::vector<ExpectedOutput> expected;

  /// Makes a constant of an operand of its one node. Compilers for NPUs need weights to be
  /// constant, and take other paths for constant operands.
  void makeConstant(size_t operand);

  /// Has the model judge the graph as a file. Returns whether it is VALID, with results that pass
  /// their own accuracy rules: where they do not, as when a product underflows on the way, the
  /// specification's pseudocode and its bound disagree and no device can be held to either.
  bool computeExpected();

  /// What the model must be told besides the descriptor.
  std::vector<std::string> flags() const;
  /// Whether Arm's runner can express it: that takes no flags and knows no UNPREDICTABLE.
  bool isPortable() const;
};

/// Adds the case's folder under `suite`.
void addCase(OutputFiles& files, const Path& suite, const GeneratedCase& test);
/// Makes `files` take the place of the cases that were generated into the folder before.
void replaceSuite(OutputFiles& files, const Path& suite);

inline constexpr std::string_view kManifestName = "MANIFEST.tsv";
inline constexpr std::string_view kManifestHeader = "case\toperator\tstatus\ttag\tflags\n";
std::string manifestLineOf(const GeneratedCase& test);

}  // namespace assay::generate

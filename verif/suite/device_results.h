// The files that a device left for one case, as tensors.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "corpus/case_folder.h"
#include "diff/device_run.h"
#include "dump/dump.h"
#include "runtime/subgraph_traverser.h"

namespace assay {

/// Where a device left its results.
struct DeviceFiles {
  /// The folders in which the descriptor's output files and variable files are looked for.
  Path outputs;
  Path variables;
  /// If set, `outputs` may also hold any tensors in any form that Dump reads.
  const DumpOptions* dump = nullptr;
};

/// An output, or a variable that the descriptor lists.
struct CaseOutput {
  TensorDecl declared;
  /// What DumpNames::pathOf gives; empty for a variable that only a nested block declares.
  std::string key;
  /// As the descriptor names it.
  Path file;
  bool is_variable = false;
  /// Empty if the device gave none, for which `trouble` has the reason.
  DeviceTensor value;
  std::string trouble;

  /// Its file's path inside expected/.
  Path expectedFile() const { return is_variable ? file.filename() : file; }
};

/// Whether each result has the very file that expected/ has. That takes no graph, and so is quick.
bool equalsExpectedFiles(const CaseFolder& test, const DeviceFiles& files);

/// Whether, beside the descriptor's own files, a dump has one that is named after a tensor or
/// cannot be read. If Dump refuses such a one, that must not be taken for a dump without tensors.
bool mayHoldTensors(const Path& dump, const CaseFolder& test, const Graph& graph,
                    const DumpOptions& options);

class DeviceResults : public DeviceRun {
 public:
  /// `graph` is the case's, and `model` has linked it withFinalReads. Both must outlive this.
  DeviceResults(const CaseFolder& test, const Graph& graph, SubgraphTraverser& model,
                const DeviceFiles& files);

  /// The outputs in the graph's order, and then the variables.
  const std::vector<CaseOutput>& outputs() const { return outputs_; }
  bool hasDump() const { return dump_.has_value(); }

  bool has(const std::string& key) const override;
  DeviceTensor load(const std::string& key) const override;

 private:
  void listOutputs(const CaseFolder& test, const Graph& graph, SubgraphTraverser& model);
  const CaseOutput* find(const std::string& key) const;

  std::vector<CaseOutput> outputs_;
  std::optional<Dump> dump_;
};

}  // namespace assay

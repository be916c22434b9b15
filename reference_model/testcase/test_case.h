#pragma once

#include <span>
#include <vector>

#include "io/descriptor.h"
#include "runtime/model.h"

namespace assay {

/// A descriptor, and what the model's flags say about it.
struct TestSettings {
  TestDescriptor descriptor;
  Options options;
  Path output_dir;

  /// Stop before the inputs are read.
  bool validate_only = false;
  bool evaluate = true;
  bool write_outputs = true;
  bool variables_from_files = false;
  int64_t repeat = 1;
  /// A folder with many sets of inputs, which take the place of the descriptor's.
  Path input_sets;

  Path report;
  Path dump_tensors;
  bool dump_intermediates = false;
  bool trace_nodes = false;
  bool timing = false;
  std::string fp_format = "0.5";
};

/// A test, ready to be evaluated: its graph has the shapes of its inputs, and its variables have
/// their first values. Each file is read once.
class TestCase {
 public:
  /// A `graph` or `inputs` that are given take the place of the descriptor's files. A test that has
  /// no desc.json and names no outputs gets output-0.npy and so on.
  explicit TestCase(TestSettings settings, std::shared_ptr<const Graph> graph = nullptr,
                    std::optional<std::vector<Tensor>> inputs = std::nullopt);

  const TestSettings& settings() const { return settings_; }
  const TestDescriptor& descriptor() const { return settings_.descriptor; }
  Model& model() { return model_; }
  const Model& model() const { return model_; }
  const Graph& graph() const { return model_.graph(); }

  /// In the order of the graph's inputs. Throws a CannotRun if the descriptor's lists do not match
  /// the graph, or a file does not match its tensor. If the graph fails a check, its verdict stands
  /// and the tensors are empty instead.
  const std::vector<Tensor>& inputs();
  /// Other shapes make a new graph() of a dynamic one, here and in the next.
  void setInputs(std::vector<Tensor> inputs);
  void setInputFiles(const TensorFiles& files);

  /// The descriptor's file name for each output, in the graph's order.
  std::vector<std::string> outputFiles() const;
  /// The variable for each entry of the descriptor's lists. Throws a CannotRun if they are not
  /// paired, or name a variable that the graph lacks.
  std::vector<Variable*> listedVariables() const;

  /// Starts from the first values of the variables each time.
  Evaluation evaluate();

 private:
  void loadVariables();

  TestSettings settings_;
  std::shared_ptr<const Graph> source_;
  std::optional<std::vector<Tensor>> inputs_;
  Model model_;
  /// Why inputs or variables could not be read, for a graph that fails a check.
  std::optional<CannotRun> input_error_;
  std::optional<CannotRun> variable_error_;
};

/// Throws a CannotRun unless `<key>_name` and `<key>_file` are equally long.
void requirePaired(const TestDescriptor& descriptor, const TensorFiles& lists,
                   std::string_view key);

/// Reads a .npy file as the value of a tensor. A CannotRun names both. In precise mode the file may
/// hold the fp64 values that an earlier run left there.
Tensor loadTensor(const Path& path, const TensorDecl& tensor, Mode mode = Mode::Normal);

/// Adds the .npy file of a tensor's value, in the conventions of its graph's version.
void addTensorFile(OutputFiles& files, const Path& path, const Tensor& value,
                   const TensorDecl& tensor);

/// Reads the input files that a descriptor lists, in the order of the entry block's inputs.
/// Throws a CannotRun if the lists do not match the graph, or a file does not match its tensor.
std::vector<Tensor> loadInputs(const TestDescriptor& descriptor, const Graph& graph);

/// The descriptor's file name for each output of the entry block, in the block's order.
std::vector<std::string> outputFileNames(const TestDescriptor& descriptor, const Graph& graph);

/// "<stem>-0.npy" and so on.
std::string numberedFile(std::string_view stem, size_t number);
TensorFiles numberedFiles(const std::vector<std::string>& tensors, std::string_view stem);

/// Adds a runnable test to `files`: desc.json, model.tosa and input-N.npy in `folder`. Its outputs
/// are named output-N.npy.
void addTestCase(OutputFiles& files, const Path& folder, const Graph& graph,
                 std::span<const Tensor> inputs);

}  // namespace assay

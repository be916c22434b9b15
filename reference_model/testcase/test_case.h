#pragma once

#include <span>
#include <vector>

#include "graph/graph.h"
#include "io/descriptor.h"
#include "runtime/dynamic_shapes.h"
#include "runtime/variable_store.h"
#include "tosa_assay/options.h"

namespace assay {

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

/// The shapes in the files of the dynamic inputs, or none if there is trouble with one. That is
/// left to loadInputs(), so that a graph that fails its checks still gets its verdict.
InputShapes shapesInFiles(const TestDescriptor& descriptor, const Graph& graph);

/// The descriptor's graph, with its dynamic shapes resolved from the input files.
Graph readTestGraph(const TestDescriptor& descriptor, const Options& options);

/// The variable for each entry of the descriptor's variable lists. Throws a CannotRun if they are
/// not paired, or name a variable that the graph lacks.
std::vector<Variable*> listedVariables(const TestDescriptor& descriptor, VariableStore& store);

/// Gives those variables the values in their files.
void loadVariables(const TestDescriptor& descriptor, VariableStore& store, Mode mode);

/// The descriptor's file name for each output of the entry block, in the block's order.
std::vector<std::string> outputFileNames(const TestDescriptor& descriptor, const Graph& graph);

/// "<stem>-0.npy" and so on.
TensorFiles numberedFiles(const std::vector<std::string>& tensors, std::string_view stem);

/// Adds a runnable test to `files`: desc.json, model.tosa and input-N.npy in `folder`. Its outputs
/// are named output-N.npy.
void addTestCase(OutputFiles& files, const Path& folder, const Graph& graph,
                 std::span<const Tensor> inputs);

}  // namespace assay

#include "testcase/test_case.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core/arithmetic.h"
#include "core/shape.h"
#include "core/text.h"
#include "io/graph_file.h"
#include "io/json.h"
#include "io/npy.h"
#include "io/npy_header.h"
#include "legacy/old_npy.h"
#include "ops/op_context.h"
#include "runtime/graph_loader.h"

namespace assay {
namespace {

[[noreturn]] void refuse(const TestDescriptor& descriptor, const std::string& cause) {
  if (descriptor.source.empty()) throw CannotRun(cause);
  refuseFile(descriptor.source, cause);
}

/// The file for each of the graph's `tensors`. Files without names are taken in the graph's order,
/// but not from a descriptor, where the names are more likely lost to a misspelt key.
std::vector<std::string> matchFiles(const TestDescriptor& descriptor, const TensorFiles& lists,
                                    std::vector<std::string> tensors, std::string_view key,
                                    std::string_view role) {
  if (descriptor.source.empty() && lists.names.empty()) {
    if (lists.files.size() == tensors.size()) return lists.files;
    throw CannotRun(fmt::format("{}_file has {} entries, but the graph's {}s are {}", key,
                                lists.files.size(), role, quoteList(tensors)));
  }
  requirePaired(descriptor, lists, key);
  // A descriptor has a name that is not UTF-8 as JSON can hold it.
  const std::unordered_set<std::string_view> listed(lists.names.begin(), lists.names.end());
  for (std::string& name : tensors) {
    if (!listed.contains(name)) name = asInJson(name);
  }
  // A graph may list one tensor as several outputs, each with a file of its own.
  std::unordered_map<std::string_view, std::vector<size_t>> open_positions;
  for (size_t i = tensors.size(); i-- > 0;) open_positions[tensors[i]].push_back(i);
  std::unordered_map<std::string_view, const std::string*> file_of;
  std::vector<std::string> files(tensors.size());
  for (size_t i = 0; i < lists.names.size(); ++i) {
    const std::string& name = lists.names[i];
    const auto found = open_positions.find(name);
    if (found == open_positions.end()) {
      refuse(descriptor, fmt::format("{}_name lists {}, but in {} the {}s are {}", key, quote(name),
                                     quote(descriptor.tosa_file), role, quoteList(tensors)));
    }
    if (found->second.empty())
      refuse(descriptor, fmt::format("{}_name lists {} twice", key, quote(name)));
    if (lists.files[i].empty())
      refuse(descriptor, fmt::format("{}_file is empty for {}", key, quote(name)));
    files[found->second.back()] = lists.files[i];
    found->second.pop_back();
    file_of[name] = &lists.files[i];
  }
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (!file_of.contains(tensors[i]))
      refuse(descriptor,
             fmt::format("{}_name lacks the graph's {} {}", key, role, quote(tensors[i])));
    if (files[i].empty()) files[i] = *file_of[tensors[i]];
  }
  return files;
}

/// The array's shape, counted in values where it holds packed ones. Arm's tools pack fp6 and fp4
/// into unsigned bytes; one to a byte, NumPy marks them as raw.
Shape unpackedShape(const TensorDecl& tensor, const NpyArray& array) {
  Shape shape = array.shape;
  const DType type = valueTypeOf(tensor.type);
  const int bits = bitWidth(type);
  if (!isFloat(type) || bits >= 8 || array.kind != 'u' || shape.empty()) return shape;
  if (!tensor.shape.empty() && tensor.shape.back() != kDynamicDim) {
    const bool has_byte_for_each = shape.size() > 1 && shape.back() == tensor.shape.back();
    if (has_byte_for_each || !packedShapeOf(type, {tensor.shape.back()})) return shape;
  }
  const int64_t row_bits = saturatingMultiply(shape.back(), 8);
  if (row_bits % bits == 0) shape.back() = row_bits / bits;
  return shape;
}

/// What a file's array means for a dynamic tensor. A flat one will do for a single open dimension.
Shape shapeFor(const TensorDecl& tensor, const NpyArray& array) {
  Shape shape = unpackedShape(tensor, array);
  if (shape.size() == 1 && std::ranges::count(tensor.shape, kDynamicDim) == 1) {
    Shape rest = tensor.shape;
    std::erase(rest, kDynamicDim);
    const int64_t step = std::max<int64_t>(elementCount(rest), 1);
    if (const int64_t count = shape[0]; count % step == 0) {
      shape = tensor.shape;
      std::ranges::replace(shape, kDynamicDim, count / step);
    }
  }
  if (fitsDeclaration(shape, tensor) &&
      std::ranges::all_of(shape, [](int64_t dim) { return dim <= INT32_MAX; }))
    return shape;
  throw CannotRun(fmt::format("the array has shape {}, but tensor {} has {}",
                              formatShape(array.shape), quote(tensor.name),
                              formatDeclaredShape(tensor)));
}

Shape shapeInFile(const Path& path, const TensorDecl& tensor) {
  const SharedBytes file = readFile(path);
  return withFileName(path, [&] { return shapeFor(tensor, parseNpyHeader(file.text())); });
}

/// Calls `visit` with each input of the entry block that is declared: its position, its declaration
/// and its file.
template <class Visit>
void forEachInput(const TestDescriptor& descriptor, const Block& block, Visit visit) {
  const std::vector<std::string> files =
      matchFiles(descriptor, descriptor.inputs, block.inputs, "ifm", "input");
  std::unordered_map<std::string_view, const TensorDecl*> declared;
  for (const TensorDecl& tensor : block.tensors) declared.emplace(tensor.name, &tensor);
  for (size_t i = 0; i < files.size(); ++i) {
    if (const TensorDecl* tensor = declared[block.inputs[i]])
      visit(i, *tensor, descriptor.folder / files[i]);
  }
}

/// The shapes in the files of the dynamic inputs, or none if one cannot be read. That is left to
/// loadInputs(), so that a graph that fails its checks still gets its verdict.
InputShapes shapesInFiles(const TestDescriptor& descriptor, const Graph& graph) {
  if (!hasDynamicShapes(graph)) return {};
  InputShapes shapes(graph.blocks.front().inputs.size());
  try {
    forEachInput(descriptor, graph.blocks.front(), [&](size_t i, auto& tensor, const Path& file) {
      if (isDynamic(tensor)) shapes[i] = shapeInFile(file, tensor);
    });
  } catch (const CannotRun&) {
    return {};
  }
  return shapes;
}

/// A descriptor has a name that is not UTF-8 as JSON can hold it.
Variable* findVariable(VariableStore& store, const std::string& name) {
  if (Variable* variable = store.find(name)) return variable;
  const auto found = std::ranges::find_if(
      store.state(), [&](const auto& entry) { return asInJson(entry.first) == name; });
  return found == store.state().end() ? nullptr : &found->second;
}

Model modelOf(const TestSettings& settings, const std::shared_ptr<const Graph>& graph,
              const std::optional<std::vector<Tensor>>& inputs) {
  const TestDescriptor& descriptor = settings.descriptor;
  if (!hasDynamicShapes(*graph)) return {graph, settings.options};
  const InputShapes shapes = inputs                        ? shapesOf(*inputs)
                             : settings.input_sets.empty() ? shapesInFiles(descriptor, *graph)
                                                           : InputShapes();
  const auto resolve = [&] { return Model(graph, settings.options, shapes); };
  return descriptor.tosa_file.empty() ? resolve() : withFileName(descriptor.graphPath(), resolve);
}

}  // namespace

TestCase::TestCase(TestSettings settings, std::shared_ptr<const Graph> graph,
                   std::optional<std::vector<Tensor>> inputs)
    : settings_(std::move(settings)),
      source_(graph ? std::move(graph)
                    : std::make_shared<const Graph>(
                          readGraph(descriptor().graphPath(), settings_.options))),
      inputs_(std::move(inputs)),
      model_(modelOf(settings_, source_, inputs_)) {
  TensorFiles& outputs = settings_.descriptor.outputs;
  if (descriptor().source.empty() && outputs.names.empty() && outputs.files.empty())
    outputs = numberedFiles(model_.traverser().block().outputs, "output");
  if (settings_.variables_from_files && !settings_.validate_only) loadVariables();
}

void TestCase::loadVariables() {
  try {
    for (size_t i = 0; Variable * variable : listedVariables()) {
      const Path file = descriptor().folder / descriptor().variables.files[i++];
      variable->value = loadTensor(file, *variable->declared, settings_.options.mode);
      variable->is_written = true;
    }
  } catch (const CannotRun& error) {
    if (model_.status() == GraphStatus::Valid) throw;
    variable_error_ = error;
    // The values are unknown, which is no read before a write.
    for (auto& [name, variable] : model_.variables().state())
      variable = {variable.declared, {}, true};
  }
}

const std::vector<Tensor>& TestCase::inputs() {
  if (inputs_) return *inputs_;
  try {
    return inputs_.emplace(loadInputs(descriptor(), graph()));
  } catch (const CannotRun& error) {
    if (model_.status() == GraphStatus::Valid) throw;
    input_error_ = error;
    return inputs_.emplace(model_.inputs().size());
  }
}

void TestCase::setInputs(std::vector<Tensor> inputs) {
  model_.useShapes(shapesOf(inputs));
  inputs_ = std::move(inputs);
  input_error_.reset();
}

void TestCase::setInputFiles(const TensorFiles& files) {
  settings_.descriptor.inputs = files;
  inputs_.reset();
  input_error_.reset();
  withFileName(descriptor().graphPath(),
               [&] { model_.useShapes(shapesInFiles(descriptor(), *source_)); });
}

std::vector<std::string> TestCase::outputFiles() const {
  return outputFileNames(descriptor(), graph());
}

std::vector<Variable*> TestCase::listedVariables() const {
  requirePaired(descriptor(), descriptor().variables, "variable");
  std::vector<Variable*> variables;
  for (const std::string& name : descriptor().variables.names) {
    if (variables.emplace_back(findVariable(model_.variables(), name)) != nullptr) continue;
    refuse(descriptor(),
           fmt::format("variable_name lists {}, but the graph has no such variable", quote(name)));
  }
  return variables;
}

Evaluation TestCase::evaluate() {
  Evaluation result = model_.evaluate(inputs());
  if (input_error_ || variable_error_) result.error = input_error_ ? input_error_ : variable_error_;
  return result;
}

void requirePaired(const TestDescriptor& descriptor, const TensorFiles& lists,
                   std::string_view key) {
  if (lists.names.size() == lists.files.size()) return;
  refuse(descriptor, fmt::format("{0}_name has {1} entries, but {0}_file has {2}", key,
                                 lists.names.size(), lists.files.size()));
}

Tensor loadTensor(const Path& path, const TensorDecl& tensor, Mode mode) {
  // No file can hold such a tensor. What uses it fails a REQUIRE.
  if (tensor.type != DType::Shape && elementCount(tensor.shape) == 0)
    return Tensor::zeros(tensor.type, tensor.shape);
  try {
    const DType storage = storageIn(mode, tensor.type);
    return tensor.origin ? readOldNpy(path, tensor, storage)
                         : readNpy(path, tensor.type, tensor.shape, storage);
  } catch (const CannotRun& error) {
    throw CannotRun(fmt::format("{} (the file of tensor {})", error.what(), quote(tensor.name)));
  }
}

void addTensorFile(OutputFiles& files, const Path& path, const Tensor& value,
                   const TensorDecl& tensor) {
  tensor.origin ? addOldNpy(files, path, value, *tensor.origin) : addNpy(files, path, value);
}

std::vector<Tensor> loadInputs(const TestDescriptor& descriptor, const Graph& graph) {
  if (graph.blocks.empty()) return {};
  std::vector<Tensor> inputs(graph.blocks.front().inputs.size());
  forEachInput(descriptor, graph.blocks.front(),
               [&](size_t i, TensorDecl tensor, const Path& file) {
                 if (isUnresolved(tensor, editionOf(graph.version)))
                   tensor.shape = shapeInFile(file, tensor);
                 inputs[i] = loadTensor(file, tensor);
               });
  return inputs;
}

std::vector<std::string> outputFileNames(const TestDescriptor& descriptor, const Graph& graph) {
  if (graph.blocks.empty()) return {};
  const std::vector<std::string>& outputs = graph.blocks.front().outputs;
  std::vector<std::string> files =
      matchFiles(descriptor, descriptor.outputs, outputs, "ofm", "output");
  std::unordered_map<std::string, std::string_view> tensor_in;
  std::unordered_set<std::string_view> scaled;
  for (const TensorDecl& tensor : graph.blocks.front().tensors) {
    if (isBlockScaled(tensor.type)) scaled.insert(tensor.name);
  }
  for (size_t i = 0; i < files.size(); ++i) {
    if (scaled.contains(outputs[i]))
      tensor_in.emplace(scaleFileOf(files[i]).lexically_normal(), outputs[i]);
  }
  for (size_t i = 0; i < files.size(); ++i) {
    const std::string_view holder =
        tensor_in.emplace(Path(files[i]).lexically_normal(), outputs[i]).first->second;
    if (holder != outputs[i]) {
      refuse(descriptor, fmt::format("ofm_file gives {} to both {} and {}", quote(files[i]),
                                     quote(holder), quote(outputs[i])));
    }
  }
  return files;
}

std::string numberedFile(std::string_view stem, size_t number) {
  return fmt::format("{}-{}.npy", stem, number);
}

TensorFiles numberedFiles(const std::vector<std::string>& tensors, std::string_view stem) {
  TensorFiles lists{.names = tensors};
  for (size_t i = 0; i < tensors.size(); ++i) lists.files.push_back(numberedFile(stem, i));
  return lists;
}

void addTestCase(OutputFiles& files, const Path& folder, const Graph& graph,
                 std::span<const Tensor> inputs) {
  const Block& block = graph.blocks.front();
  const TestDescriptor descriptor{.tosa_file = "model.tosa",
                                  .inputs = numberedFiles(block.inputs, "input"),
                                  .outputs = numberedFiles(block.outputs, "output")};
  files.add(folder / "desc.json", {bytesOf(formatDescriptor(descriptor))});
  files.add(folder / descriptor.tosa_file, {bytesOf(serializeGraph(graph))});
  for (size_t i = 0; i < inputs.size(); ++i)
    addNpy(files, folder / descriptor.inputs.files.at(i), inputs[i]);
}

}  // namespace assay

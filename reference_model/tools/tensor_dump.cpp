#include "tools/tensor_dump.h"

#include <fmt/format.h>

#include <unordered_set>

#include "io/npy.h"
#include "io/tensor_file_name.h"
#include "testcase/test_case.h"

namespace assay {
namespace {

std::vector<std::string> stemsOf(const Block& block) {
  // File systems allow 255 bytes, and an extension or a loop iteration is still to come.
  constexpr size_t kLongest = 200;
  std::vector<std::string> stems;
  std::unordered_map<std::string, int> counts;
  for (const TensorDecl& tensor : block.tensors)
    ++counts[stems.emplace_back(sanitizedName(tensor.name))];
  std::unordered_set<std::string> of_scales;
  for (size_t id = 0; id < stems.size(); ++id) {
    if (isBlockScaled(block.tensors[id].type))
      of_scales.insert(stems[id] + std::string(kScaleSuffix));
  }
  for (size_t id = 0; id < stems.size(); ++id) {
    std::string& stem = stems[id];
    // Of several names that come to the same, the one that needed no change keeps it.
    const bool clashes =
        (counts[stem] > 1 && stem != block.tensors[id].name) || of_scales.contains(stem);
    if (!clashes && !stem.empty() && stem.front() != '.' && stem.size() <= kLongest) continue;
    if (stem.starts_with('.')) stem.front() = '_';
    stem = fmt::format("{}~{}", stem.substr(0, kLongest), id);
  }
  return stems;
}

/// Such as "pick.then" or "sum.body.3".
bool isFolderOfCall(const Path& name, const std::unordered_set<std::string>& stems) {
  const Path loop_role = name.stem().extension();
  if (loop_role == ".cond" || loop_role == ".body") return stems.contains(name.stem().stem());
  return (name.extension() == ".then" || name.extension() == ".else") &&
         stems.contains(name.stem());
}

}  // namespace

const std::string& DumpNames::stemOf(const LinkedBlock& block, TensorId tensor) {
  std::vector<std::string>& stems = stems_[&block];
  if (stems.empty()) stems = stemsOf(*block.block);
  return stems[tensor];
}

std::string DumpNames::pathOf(const Place& place, TensorId tensor) {
  std::string path;
  for (const Frame& frame : place.frames) {
    const std::vector<TensorId>& results = frame.caller->nodes[frame.node].outputs;
    path += results.empty() ? fmt::format("~node{}", frame.node)
                            : stemOf(*frame.caller, results.front());
    path.append(".").append(frame.role);
    if (hasAttribute(frame.caller->node(frame.node).op, "body_graph"))
      path += fmt::format(".{}", frame.iteration);
    path += '/';
  }
  return path + stemOf(*place.block, tensor);
}

void replaceDumpFolder(OutputFiles& files, const Path& folder, const Graph& graph,
                       std::set<Path> extensions) {
  std::unordered_set<std::string> stems;
  for (const Block& block : graph.blocks) {
    for (std::string& stem : stemsOf(block)) stems.insert(std::move(stem));
  }
  files.replaceFolder(
      folder, [stems = std::move(stems), extensions = std::move(extensions)](const Path& path) {
        const bool is_tensor = extensions.contains(path.extension()) && stems.contains(path.stem());
        return is_tensor || isFolderOfCall(path, stems) ? OutputFiles::Leftover::Refuse
                                                        : OutputFiles::Leftover::Keep;
      });
}

bool TensorDumper::wants(const LinkedBlock& block, TensorId tensor) const {
  return !block.isConstant(tensor) || block.tensors[tensor].is_output;
}

void TensorDumper::observe(const Place& place, TensorId tensor, Tensor& value) {
  if (error_) return;
  const Path path = folder_ / (names_.pathOf(place, tensor) + ".npy");
  const TensorDecl& declared = place.block->tensor(tensor);
  if (declared.is_variable) {
    variables_[path] = {&declared, value};
    return;
  }
  try {
    addTensorFile(files_, path, value, declared);
  } catch (const CannotRun& error) {
    error_ = error;
  }
}

void TensorDumper::finish() {
  if (error_) throw CannotRun(*error_);
  for (const auto& [path, variable] : variables_)
    addTensorFile(files_, path, variable.second, *variable.first);
}

}  // namespace assay

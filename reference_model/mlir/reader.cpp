#include "mlir/reader.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/float_environment.h"
#include "core/text.h"
#include "graph/origin.h"
#include "io/graph_file.h"
#include "legacy/file_version.h"
#include "legacy/upgrade.h"
#include "mlir/flatten.h"
#include "mlir/old_forms.h"
#include "mlir/target.h"
#include "ops/op_def.h"

namespace assay {
namespace mlir {
namespace {

/// UTF-8 is read in place.
SharedBytes asUtf8(const SharedBytes& file) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (file.text().starts_with(kByteOrderMark))
    return {file.owner, file.bytes.subspan(kByteOrderMark.size()), file.is_mapped};
  const bool is_utf16 = file.text().starts_with("\xFF\xFE") || file.text().starts_with("\xFE\xFF");
  return is_utf16 ? SharedBytes::copyOf(bytesOf(decodeText(file.bytes))) : file;
}

/// Null if there is none, or if a constant shows that the program is from after the change. An
/// operand that is missing there is a mistake, and no sign of an older form.
const Operation* firstOldForm(const FlatGraph& graph) {
  const Operation* first = nullptr;
  for (const FlatBlock& block : graph.blocks) {
    for (size_t i = 0; i < block.nodes.size(); ++i) {
      const Operation* operation = block.operations[i];
      if (operation == nullptr) continue;
      const Op op = block.nodes[i].op;
      if (isOf(Family::Constant, op) && find(operation->attributes, "values") != nullptr)
        return nullptr;
      if (first == nullptr && hasOldForm(*operation, op)) first = operation;
    }
  }
  return first;
}

/// Gives nodes their attributes, and constants their values.
class BlockReader {
 public:
  BlockReader(FlatBlock& block, ElementReader& elements) : block_(block), elements_(elements) {
    for (TensorDecl& tensor : block.tensors) tensors_.emplace(tensor.name, &tensor);
  }

  Block read() && {
    forEachOperation([](NodeReader& reader, size_t) { reader.readAttributes(); });
    checkInputTypes();
    return std::move(block_);
  }

  OldBlock readOld() && {
    std::vector<OldNode> nodes(block_.nodes.size());
    std::unordered_set<std::string> unused;
    forEachOperation([&](NodeReader& reader, size_t i) { nodes[i] = readOldNode(reader, unused); });
    checkInputTypes();
    nodes.resize(block_.nodes.size());
    for (size_t i = 0; i < nodes.size(); ++i) {
      Node& node = block_.nodes[i];
      // In 0.80, IDENTITY reads and writes a variable, and its tensor alone declares it.
      if (isOf(Family::Variable, node.op) && node.op != Op::Variable) node.op = Op::Identity;
      if (nodes[i].op == 0 || node.origin)
        nodes[i] = {.inputs = node.inputs, .outputs = node.outputs, .current = node};
      nodes[i].location = node.location;
      nodes[i].source = node.source;
      for (const std::string& name : nodes[i].inputs) unused.erase(name);
    }
    for (const std::string& name : block_.outputs) unused.erase(name);
    // A constant that has become an attribute may have a type that TOSA lacks, such as i64.
    std::erase_if(nodes, [&](const OldNode& node) {
      return (node.current && node.current->op == Op::Variable) ||
             (node.outputs.size() == 1 && unused.contains(node.outputs.front()));
    });
    std::erase_if(block_.tensors, [&](const TensorDecl& t) { return unused.contains(t.name); });
    for (TensorDecl& tensor : block_.tensors) {
      tensor.origin =
          std::make_shared<TensorOrigin>(TensorOrigin{kVersionOfOldForms, false, tensor.shape});
    }
    return {block_.name, std::move(block_.tensors), std::move(nodes), block_.inputs,
            block_.outputs};
  }

 private:
  template <class Read>
  void forEachOperation(Read read) {
    for (size_t i = 0; i < block_.operations.size(); ++i) {
      if (block_.operations[i] == nullptr) continue;
      Node& node = block_.nodes[i];
      NodeReader reader(node, *block_.operations[i], tensors_);
      reader.checkOperands();
      if (isOf(Family::Constant, node.op) || node.op == Op::Variable) reader.readValue(elements_);
      if (!reader.hasFailed()) read(reader, i);
      reader.conclude(static_cast<int>(i));
    }
  }

  /// An input that no operator uses has no node to fail, so it gets one.
  void checkInputTypes() {
    std::unordered_set<std::string_view> used;
    for (const Node& node : block_.nodes) used.insert(node.inputs.begin(), node.inputs.end());
    std::vector<Node> added;
    for (const std::string& name : block_.inputs) {
      const TensorDecl& input = *tensors_.at(name);
      if (input.type != DType::Unknown || used.contains(name)) continue;
      const Diagnostic failure = makeDiagnostic(kScope, kTypeRule, {"as that of " + quote(name)});
      added.push_back(
          {.inputs = {name},
           .origin = std::make_shared<NodeOrigin>(NodeOrigin{-1, "", {}, {}, {failure}}),
           .source = input.source});
    }
    std::ranges::move(added, std::back_inserter(block_.nodes));
  }

  FlatBlock& block_;
  ElementReader& elements_;
  TensorsByName tensors_;
};

void chooseVersion(Graph& graph, const Source& source, const std::optional<Version>& version,
                   const Operation* old_form) {
  if (version && isVersion023(*version))
    source.failWholeFile("MLIR is read as 0.80, 1.0 or 1.1 only");
  if (version) {
    graph.version = *version;
    graph.version.patch = std::max(version->patch, isBefore10(*version) ? 1 : 0);
    graph.version.draft = editionOf(*version) == Edition::Tosa11;
  } else if (old_form != nullptr) {
    graph.version = kVersionOfOldForms;
    graph.version_note = fmt::format(
        "the MLIR states no version; 0.80 is assumed, as {} in line {} has its form "
        "(--tosa_version overrides this)",
        old_form->name, source.lineAt(old_form->offset)->line);
  } else {
    graph.version_note =
        "the MLIR states no version; 1.0 is assumed (--tosa_version overrides this)";
  }
}

Graph read(const SharedBytes& file, const std::string& name, const Options& options) {
  const std::optional<Version> chosen = parseVersion(options.tosa_version);
  Source source(withFileName(name, [&] { return asUtf8(file); }), name);
  const auto [program, function] = findEntryPoint(source, options.function);
  FlatGraph flat = flatten(source, *program, *function);

  const std::optional<Version> stated = statedVersion(source, *function);
  Graph graph{.target = statedTarget(source, *function)};
  chooseVersion(graph, source, chosen ? chosen : stated, firstOldForm(flat));
  for (FlatBlock& block : flat.blocks) {
    for (TensorDecl& tensor : block.tensors) tensor.may_be_dynamic = !stated;
  }

  ElementReader elements(source, *program);
  OldGraph old{graph.version};
  for (FlatBlock& block : flat.blocks) {
    if (isBefore10(graph.version)) {
      old.blocks.push_back(BlockReader(block, elements).readOld());
    } else {
      graph.blocks.push_back(BlockReader(block, elements).read());
    }
  }
  if (isBefore10(graph.version)) {
    // A splat can be far larger than its text, and an upgrade may copy it.
    Allowance allowance(file.bytes.size(), 4 * kMaxSplatBytes);
    graph.blocks = withFileName(name, [&] { return upgradeGraph(old, allowance).blocks; });
  }
  return graph;
}

}  // namespace
}  // namespace mlir

bool startsAsMlir(const SharedBytes& file) {
  // A test may open with a long comment, but no other graph file opens with one at all.
  constexpr std::string_view kOpenings[] = {"//",      "module", "builtin.", "\"builtin.", "func",
                                            "\"func.", "util.",  "tosa.",    "\"tosa.",    "#",
                                            "!",       "{-#",    "%"};
  const std::string text = openingText(file.bytes);
  return std::ranges::any_of(kOpenings, [&](auto opening) { return text.starts_with(opening); });
}

Graph readMlir(const SharedBytes& file, const std::string& name, const Options& options) {
  const DefaultFloatEnvironment exact;
  return mlir::read(file, name, options);
}

std::vector<const Rule*> mlirRules() {
  return {&mlir::kTypeRule, &mlir::kAttributeRule, &mlir::kConstantOperandRule,
          &mlir::kUndeclaredRule, &mlir::kDroppedRule};
}

}  // namespace assay

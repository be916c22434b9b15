#include "generate/dimensions.h"

#include <algorithm>
#include <span>
#include <unordered_map>

#include "core/arithmetic.h"
#include "core/elements.h"
#include "core/shape.h"
#include "ops/window.h"

namespace assay::generate {
namespace {

using enum Dimension;
using samples::NodeText;
using samples::TensorText;

constexpr std::array<std::string_view, kDimensionCount> kNames{"batch",
                                                               "depth",
                                                               "rows",
                                                               "columns",
                                                               "channels",
                                                               "input_channels",
                                                               "kernel_depth",
                                                               "kernel_rows",
                                                               "kernel_columns",
                                                               "reduced",
                                                               "stride_depth",
                                                               "stride_rows",
                                                               "stride_columns",
                                                               "dilation_depth",
                                                               "dilation_rows",
                                                               "dilation_columns",
                                                               "pad_depth",
                                                               "pad_rows",
                                                               "pad_columns",
                                                               "multiplier",
                                                               "offset",
                                                               "input_elements",
                                                               "weight_elements",
                                                               "output_elements"};

bool reduces(const OpDef& def) {
  return def.family == Family::Reduction || def.family == Family::IndexReduction;
}

/// The axes of an operator's tensors after the batch.
std::vector<Dimension> innerAxesOf(const OpDef& def) {
  if (def.family == Family::Fourier) return {Rows, Columns};
  if (def.family == Family::MatrixProduct || def.family == Family::GatherScatter)
    return {Rows, Channels};
  if (def.window.axes == 3) return {Depth, Rows, Columns, Channels};
  return {Rows, Columns, Channels};
}

std::optional<size_t> operandCalled(const OpDef& def, std::string_view name) {
  const auto found = std::ranges::find(def.inputs, name, &Operand::name);
  if (found == def.inputs.end()) return {};
  return found - def.inputs.begin();
}

/// The operand that gives the offset: a list of positions, or else the first part of the result.
std::optional<size_t> offsetOperandOf(const OpDef& def) {
  if (def.family != Family::DataLayout) return {};
  if (def.input(0).is_list) return 0;
  const std::optional<size_t> start = operandCalled(def, "start");
  return start ? start : operandCalled(def, "padding");
}

class ExtentFinder {
 public:
  explicit ExtentFinder(const NodeText& node)
      : node_(node), def_(defOf(node.op).formFor(node.outputs.size())) {
    const auto data = static_cast<int>(def_.findInput(Role::Data).value_or(0));
    // These have the longer axes in their input.
    const bool is_input_first = reduces(def_) || def_.family == Family::Fourier;
    if (is_input_first) addAxes(data);
    addAxes(Extent::kResult);
    if (!is_input_first) addAxes(data);
    addElements(InputElements, data);
    addElements(OutputElements, Extent::kResult);
    if (def_.sumsProducts()) addElements(WeightElements, 1);
    if (def_.window) addWindow();
    if (reduces(def_)) addAxis(Reduced, data, node.attributes.axis);
    if (const std::optional<size_t> operand = offsetOperandOf(def_)) addOffset(*operand);
  }

  std::vector<Extent> extents() && { return std::move(extents_); }

 private:
  /// Null if the node lacks the tensor.
  const Shape* shapeOf(int tensor) const {
    if (tensor == Extent::kResult) return node_.outputs.empty() ? nullptr : &node_.outputs[0].shape;
    return tensor < std::ssize(node_.inputs) ? &node_.inputs[tensor].shape : nullptr;
  }

  void addAxis(Dimension dimension, int tensor, int64_t axis) {
    const Shape* shape = shapeOf(tensor);
    if (shape != nullptr && axis >= 0 && axis < std::ssize(*shape))
      extents_.push_back({dimension, (*shape)[axis], {{tensor, static_cast<int>(axis)}}});
  }

  /// Axes are named from the last. All that are left over make the batch together.
  void addAxes(int tensor) {
    const Shape* shape = shapeOf(tensor);
    if (shape == nullptr) return;
    std::vector<Dimension> inner = innerAxesOf(def_);
    if (def_.sumsProducts() && tensor != Extent::kResult) inner.back() = InputChannels;
    const int64_t outer = std::ssize(*shape) - std::ssize(inner);
    for (int64_t i = 0; i < std::ssize(inner); ++i) addAxis(inner[i], tensor, outer + i);
    if (outer == 1) addAxis(Batch, tensor, 0);
    if (outer > 1) extents_.push_back({Batch, elementCount(std::span(*shape).first(outer))});
  }

  void addElements(Dimension dimension, int tensor) {
    if (const Shape* shape = shapeOf(tensor))
      extents_.push_back({dimension, elementCount(*shape), {{tensor, Extent::kFlat}}});
  }

  /// An attribute, or the shape operand that stands for it.
  Shape listCalled(std::string_view name, const Shape& attribute) const {
    const std::optional<size_t> operand = operandCalled(def_, name);
    if (!operand) return attribute;
    Shape list;
    if (*operand >= node_.inputs.size()) return list;
    for (const double value : node_.inputs[*operand].values)
      list.push_back(static_cast<int64_t>(std::clamp(value, -0x1p62, 0x1p62)));
    return list;
  }

  void addWindow() {
    const WindowDef window = def_.window;
    const Attributes& a = node_.attributes;
    const Shape kernel = listCalled("kernel", a.kernel);
    const Shape stride = listCalled("stride", a.stride);
    const Shape pad = listCalled("pad", a.pad);
    const bool is_depthwise = window.kind == WindowDef::Kind::Depthwise;
    for (size_t axis = 0; axis < window.axes; ++axis) {
      const size_t direction = axis + 3 - window.axes;
      const auto index = static_cast<int>(axis);
      if (def_.sumsProducts()) {
        addAxis(along(KernelDepth, direction), 1, is_depthwise ? index : index + 1);
      } else if (axis < kernel.size()) {
        extents_.push_back({along(KernelDepth, direction), kernel[axis], {{0, index + 1}}});
      }
      if (axis < stride.size()) extents_.push_back({along(StrideDepth, direction), stride[axis]});
      if (window.hasDilation() && axis < a.dilation.size())
        extents_.push_back({along(DilationDepth, direction), a.dilation[axis]});
      if (2 * axis + 1 < pad.size())
        extents_.push_back(
            {along(PadDepth, direction), std::max(pad[2 * axis], pad[2 * axis + 1])});
    }
    if (is_depthwise) addAxis(Multiplier, 1, 3);
  }

  void addOffset(size_t operand) {
    if (operand == 0) {
      const Shape* first = shapeOf(0);
      const int64_t axis = node_.attributes.axis;
      if (first != nullptr && axis >= 0 && axis < std::ssize(*first))
        extents_.push_back({Offset, (*first)[axis]});
    } else if (const Shape list = listCalled(def_.input(operand).name, {}); !list.empty()) {
      extents_.push_back({Offset, std::ranges::max(list)});
    }
  }

  const NodeText& node_;
  const OpDef& def_;
  std::vector<Extent> extents_;
};

}  // namespace

std::string_view nameOf(Dimension dimension) { return kNames[static_cast<size_t>(dimension)]; }

std::vector<Dimension> dimensionsOf(const OpDef& def) {
  std::vector<Dimension> all = innerAxesOf(def);
  all.push_back(Batch);
  const WindowDef window = def.window;
  // The input channels of a depthwise convolution are its channels.
  if (def.sumsProducts())
    all.push_back(window.kind == WindowDef::Kind::Depthwise ? Multiplier : InputChannels);
  for (size_t direction = 3 - window.axes; direction < 3; ++direction) {
    all.insert(all.end(), {along(KernelDepth, direction), along(StrideDepth, direction)});
    if (window.hasDilation()) all.push_back(along(DilationDepth, direction));
    if (window.kind != WindowDef::Kind::Transposed) all.push_back(along(PadDepth, direction));
  }
  if (reduces(def)) all.push_back(Reduced);
  if (offsetOperandOf(def)) all.push_back(Offset);
  all.insert(all.end(), {InputElements, OutputElements});
  if (def.sumsProducts()) all.push_back(WeightElements);
  std::ranges::sort(all);
  return all;
}

std::vector<Extent> extentsOf(const NodeText& node) { return ExtentFinder(node).extents(); }

std::optional<Extent> extentOf(const NodeText& node, Dimension dimension) {
  const std::vector<Extent> extents = extentsOf(node);
  const auto found = std::ranges::find(extents, dimension, &Extent::dimension);
  return found == extents.end() ? std::nullopt : std::optional(*found);
}

NodeText outlineOf(const Node& node, const std::vector<const TensorDecl*>& inputs,
                   const std::vector<const TensorDecl*>& outputs) {
  const auto outline = [](const TensorDecl* tensor) {
    const bool is_list = tensor->type == DType::Shape && tensor->value;
    return TensorText{tensor->type, tensor->shape,
                      is_list ? realsOf(tensor->value) : std::vector<double>()};
  };
  NodeText text{.op = node.op, .attributes = node.attributes};
  std::ranges::transform(inputs, std::back_inserter(text.inputs), outline);
  std::ranges::transform(outputs, std::back_inserter(text.outputs), outline);
  return text;
}

std::vector<NodeText> outlinesOf(const Graph& graph) {
  std::vector<NodeText> outlines;
  for (const Block& block : graph.blocks) {
    std::unordered_map<std::string_view, const TensorDecl*> tensors;
    for (const TensorDecl& tensor : block.tensors) tensors.emplace(tensor.name, &tensor);
    const auto declarations = [&](const std::vector<std::string>& names) {
      std::vector<const TensorDecl*> found;
      found.reserve(names.size());
      for (const std::string& name : names) found.push_back(tensors[name]);
      return found;
    };
    for (const Node& node : block.nodes) {
      const std::vector<const TensorDecl*> inputs = declarations(node.inputs);
      const std::vector<const TensorDecl*> outputs = declarations(node.outputs);
      if (node.op != Op::Unknown && std::ranges::count(inputs, nullptr) == 0 &&
          std::ranges::count(outputs, nullptr) == 0)
        outlines.push_back(outlineOf(node, inputs, outputs));
    }
  }
  return outlines;
}

Work& Work::operator+=(const Work& other) {
  multiply_accumulates = saturatingAdd(multiply_accumulates, other.multiply_accumulates);
  result_elements = saturatingAdd(result_elements, other.result_elements);
  return *this;
}

Work workOf(const NodeText& node) {
  const OpDef& def = defOf(node.op);
  Work work;
  if (def.family == Family::Constant) return work;
  for (const TensorText& result : node.outputs) work += {0, elementCount(result.shape)};
  // A block that nothing calls may have broken nodes.
  if (!def.sumsProducts() || node.inputs.size() < 2 || node.outputs.empty()) return work;
  const Shape& input = node.inputs[0].shape;
  const Shape& result = node.outputs[0].shape;
  if (input.empty() || result.empty()) return work;
  // Each pixel meets each weight once. A transposed convolution spreads the pixels of its input.
  const Shape& image = def.window.kind == WindowDef::Kind::Transposed ? input : result;
  work.multiply_accumulates =
      def.window ? saturatingMultiply(elementCount(std::span(image).first(image.size() - 1)),
                                      elementCount(node.inputs[1].shape))
                 : saturatingMultiply(work.result_elements, input.back());
  return work;
}

int storedBits(DType type) { return type == DType::Bool ? 8 : bitWidth(type); }

}  // namespace assay::generate

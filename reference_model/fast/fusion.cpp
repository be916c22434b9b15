#include "fast/fusion.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/elements.h"
#include "core/shape.h"
#include "core/text.h"
#include "fast/elementwise.h"
#include "tosa_assay/cannot_run.h"

namespace assay::fast {
namespace {

/// Bounds the registers of an epilogue, and the work that is redone when one of its checks fails.
constexpr size_t kMaxMembers = 48;
// A node keeps at most its result and two loaded operands alive, and needs a few more for a while.
static_assert(3 * kMaxMembers + 8 <= kMaxRegisters);

class FusedKernel : public TunedKernel {
 public:
  FusedKernel(std::shared_ptr<Context> context, Op first_op, std::unique_ptr<Anchor> anchor,
              Epilogue epilogue, const TensorDecl& output, DType storage, bool has_fixed_weights)
      : context_(std::move(context)),
        first_op_(first_op),
        anchor_(std::move(anchor)),
        epilogue_(std::move(epilogue)),
        output_(output),
        storage_(storage),
        has_fixed_weights_(has_fixed_weights) {}

  std::string name() const override {
    return (anchor_ ? toLower(nameOf(first_op_)) : "elementwise") + ' ' + context_->kernels.name;
  }

  bool run(std::span<const Tensor* const> inputs, std::span<Tensor> outputs,
           BufferPool& buffers) override {
    try {
      Tensor output = buffers.allocate(output_.type, storage_, output_.shape, output_.name);
      if (!compute(inputs, output, buffers)) return false;
      outputs[0] = std::move(output);
      return true;
    } catch (const CannotRun&) {
      // The plain kernels may need less working memory.
      return false;
    }
  }

 private:
  bool compute(std::span<const Tensor* const> inputs, Tensor& output, BufferPool& buffers) {
    const std::shared_ptr<Prepared> prepared = preparedForRun();
    Workspace workspace(*context_, buffers, output_.name, prepared.get());
    EpilogueRun run(epilogue_, inputs, output, workspace);
    if (anchor_) {
      anchor_->produce(inputs, run, workspace);
    } else {
      run.reserveWorkers(0);
      run.forEachTile(kTileElements / 2, nullptr);
    }
    if (run.failed()) return false;
    if (prepared && prepared->is_whole && prepared->bytes > 0 &&
        !std::exchange(prepared->is_filled, true))
      cached_ = buffers.cache(prepared, prepared->bytes);
    return true;
  }

  /// Most graphs run only once, and are faster and smaller if nothing is kept.
  std::shared_ptr<Prepared> preparedForRun() {
    if (!has_fixed_weights_ || !std::exchange(has_run_, true)) return nullptr;
    auto prepared = std::static_pointer_cast<Prepared>(cached_ ? cached_->lock() : nullptr);
    if (!prepared) return std::make_shared<Prepared>();
    prepared->taken = 0;
    return prepared;
  }

  std::shared_ptr<Context> context_;
  Op first_op_;
  std::unique_ptr<Anchor> anchor_;
  Epilogue epilogue_;
  const TensorDecl& output_;
  DType storage_;
  bool has_fixed_weights_;
  bool has_run_ = false;
  BufferPool::CacheHandle cached_;
};

/// Finds the values of a step's operands, and lists those that come from outside.
class Operands {
 public:
  Operands(EpilogueBuilder& builder, std::vector<TensorId>& inputs, int64_t elements)
      : builder_(builder), inputs_(inputs), elements_(elements) {}

  void define(TensorId id, const Value& value) { known_.emplace_back(id, value); }

  size_t addInput(TensorId id) {
    inputs_.push_back(id);
    return inputs_.size() - 1;
  }

  Value valueOf(const NodeView& node, size_t index) {
    const TensorId id = node.inputIds()[index];
    const auto known = std::ranges::find(known_, id, &std::pair<TensorId, Value>::first);
    if (known != known_.end()) return known->second;

    const size_t input = addInput(id);
    const TensorDecl& tensor = node.input(index);
    if (const Tensor& constant = node.constant(index); constant && constant.size() == 1) {
      const DType lane = laneOf(node.mode(), tensor.type);
      if (lane == DType::Int32) return builder_.integer(integerAt(constant, 0));
      if (!std::isnan(realAt(constant, 0))) return builder_.real(lane, realAt(constant, 0));
    }
    if (elementCount(tensor.shape) != elements_) {
      return builder_.load(input, tensor.type, broadcastAxes(tensor.shape, node.output().shape));
    }
    define(id, builder_.load(input, tensor.type, {{elements_, 1}}));
    return known_.back().second;
  }

 private:
  EpilogueBuilder& builder_;
  std::vector<TensorId>& inputs_;
  int64_t elements_;
  std::vector<std::pair<TensorId, Value>> known_;
};

}  // namespace

Fusion::Fusion(const PlanRequest& request, const Kernels& kernels, NodeId last)
    : request_(request),
      kernels_(kernels),
      elements_(elementCount(NodeView(request, last).output().shape)),
      multiple_of_width_(elements_) {}

bool Fusion::admit(Member member, int64_t width, int64_t multiple_of_width) {
  if (members_.size() == kMaxMembers) return false;
  if (elementCount(NodeView(request_, member.id).output().shape) != elements_) return false;
  if (width != 0 && width_ != 0 && width != width_) return false;
  width = std::max(width, width_);
  multiple_of_width = std::gcd(multiple_of_width, multiple_of_width_);
  if (width != 0 && multiple_of_width % width != 0) return false;
  width_ = width;
  multiple_of_width_ = multiple_of_width;
  members_.push_back(member);
  return true;
}

bool Fusion::addElementwise(NodeId id, size_t operand_count) {
  const NodeView node(request_, id);
  const Shape& shape = node.output().shape;
  int64_t multiple_of_width = elements_;
  for (size_t i = 0; operand_count > 1 && i < operand_count; ++i) {
    if (node.input(i).shape == shape) continue;
    multiple_of_width =
        std::gcd(multiple_of_width, broadcastAxes(node.input(i).shape, shape)[0].length);
  }
  const bool has_channels = node.op() == Op::Rescale && node.constant(1).size() > 1;
  return admit({id, operand_count}, has_channels ? shape.back() : 0, multiple_of_width);
}

bool Fusion::addAnchor(NodeId id, std::unique_ptr<Anchor>& anchor) {
  if (anchor_ || !admit({id, 0}, anchor->width(), elements_)) return false;
  anchor_ = std::move(anchor);
  anchor_id_ = id;
  return true;
}

bool Fusion::computes() const {
  return std::ranges::any_of(members_, [&](const Member& member) {
    return request_.block.node(member.id).op != Op::Reshape;
  });
}

std::vector<NodeId> Fusion::nodes() const {
  std::vector<NodeId> ids;
  for (size_t i = members_.size(); i-- > 0;) ids.push_back(members_[i].id);
  return ids;
}

Step Fusion::makeStep(const std::shared_ptr<Context>& context) {
  const LinkedBlock& block = request_.block;
  const NodeId last = members_.front().id;
  Step step{nodes(), {}, block.nodes[last].outputs};
  EpilogueBuilder builder(kernels_, request_.mode, elements_,
                          width_ != 0 ? width_ : multiple_of_width_);
  Operands operands(builder, step.inputs, elements_);

  Value result;
  if (anchor_) {
    step.inputs = block.nodes[anchor_id_].inputs;
    result = anchor_->begin(builder);
    operands.define(block.nodes[anchor_id_].outputs[0], result);
  }
  for (size_t m = members_.size(); m-- > 0;) {
    const auto [id, operand_count] = members_[m];
    if (id == anchor_id_) continue;
    const NodeView node(request_, id);
    std::array<Value, 3> values;
    for (size_t i = 0; i < operand_count; ++i) values[i] = operands.valueOf(node, i);
    for (const TensorId constant : node.inputIds().subspan(operand_count))
      operands.addInput(constant);
    result = lowerElementwise(builder, node, std::span(values).first(operand_count));
    operands.define(block.nodes[id].outputs[0], result);
  }

  const TensorDecl& output = block.tensor(step.outputs[0]);
  const DType storage = storageIn(request_.mode, output.type);
  // The operands of an error bound are not the weights themselves.
  const bool has_fixed_weights =
      anchor_ && request_.mode != Mode::Bounds &&
      std::ranges::all_of(NodeView(request_, anchor_id_).inputIds().subspan(1),
                          [&](TensorId id) { return request_.fixed[id]; });
  const Op first_op = block.node(anchor_ ? anchor_id_ : last).op;
  step.kernel = std::make_unique<FusedKernel>(context, first_op, std::move(anchor_),
                                              builder.finish(result, storage), output, storage,
                                              has_fixed_weights);
  return step;
}

}  // namespace assay::fast

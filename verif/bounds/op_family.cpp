#include "bounds/op_family.h"

#include "ops/window.h"

namespace assay {
namespace {

bool isConvolution(Op op) {
  return op == Op::Conv2d || op == Op::Conv3d || op == Op::DepthwiseConv2d ||
         op == Op::TransposeConv2d;
}

bool isMatmul(Op op) { return op == Op::Matmul || op == Op::MatmulT; }

}  // namespace

OpFamily familyOf(Op op) {
  if (isConvolution(op) || isMatmul(op) || op == Op::ReduceProduct) {
    return OpFamily::Multilinear;
  }
  if (op == Op::Fft2d || op == Op::Rfft2d) return OpFamily::Fourier;
  if (op == Op::Argmax || op == Op::Argmin) return OpFamily::Argmax;
  // The specification numbers its operators chapter by chapter.
  if ((op >= Op::Clamp && op <= Op::GreaterEqual) || op == Op::Cast || op == Op::Rescale) {
    return OpFamily::Elementwise;
  }
  if ((op >= Op::ReduceAll && op <= Op::Resize) || op == Op::RowGather || isPool(op) ||
      op == Op::Identity || op == Op::VariableRead || op == Op::VariableWrite) {
    return OpFamily::Monotone;
  }
  return OpFamily::Opaque;
}

bool isDataOperand(Op op, size_t index) {
  if (isConvolution(op)) return index < 3;
  switch (op) {
    case Op::Matmul:
    case Op::MatmulT:
    case Op::Mul: return index < 2;
    case Op::Pad:
    case Op::Scatter: return index != 1;
    case Op::AvgPool2d:
    case Op::AvgPool2dAdaptive:
    case Op::Gather:
    case Op::MaxPool2dAdaptive:
    case Op::RowGather:
    case Op::Negate:
    case Op::Rescale:
    case Op::Reshape:
    case Op::Resize:
    case Op::Slice:
    case Op::Table:
    case Op::Tile: return index == 0;
    default: return true;
  }
}

int zeroPointTarget(Op op, size_t index) {
  if (isDataOperand(op, index)) return -1;
  if (isConvolution(op)) return static_cast<int>(index) - 3;
  if (isMatmul(op)) return static_cast<int>(index) - 2;
  return (op == Op::AvgPool2d || op == Op::AvgPool2dAdaptive) && index < 3 ? 0 : -1;
}

}  // namespace assay

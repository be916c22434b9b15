#include <algorithm>
#include <span>
#include <stdexcept>

#include "samples/node_text.h"

namespace assay::samples {
namespace {

struct Sample {
  std::string_view operators;
  std::string_view node;
};

// The 2D windows have one geometry, so that one edit serves them all.
constexpr Sample kSamples[] = {
    {"ARGMAX ARGMIN", "int8[N,3] -> int32[N] axis=1"},
    {"AVG_POOL2D",
     "int8[N,4,5,2] int8[1]:0 int8[1]:0 -> int8[N,3,3,2] kernel=2,3 stride=1,1 pad=0*4 "
     "acc_type=int32"},
    {"MAX_POOL2D", "int8[N,4,5,2] -> int8[N,3,3,2] kernel=2,3 stride=1,1 pad=0*4"},
    {"AVG_POOL2D_ADAPTIVE",
     "int8[N,4,5,2] int8[1]:0 int8[1]:0 shape:2,3 shape:1,1 shape:0*4 -> int8[N,3,3,2] "
     "acc_type=int32"},
    {"MAX_POOL2D_ADAPTIVE", "int8[N,4,5,2] shape:2,3 shape:1,1 shape:0*4 -> int8[N,3,3,2]"},
    {"CONV2D",
     "int8[N,4,5,2] int8[2,2,3,2] int32[2] int8[1]:0 int8[1]:0 -> int32[N,3,3,2] "
     "stride=1,1 dilation=1,1 pad=0*4 acc_type=int32"},
    {"DEPTHWISE_CONV2D",
     "int8[N,4,5,2] int8[2,3,2,1] int32[2] int8[1]:0 int8[1]:0 -> int32[N,3,3,2] "
     "stride=1,1 dilation=1,1 pad=0*4 acc_type=int32"},
    {"TRANSPOSE_CONV2D",
     "int8[N,4,5,2] int8[2,2,3,2] int32[2] int8[1]:0 int8[1]:0 -> int32[N,5,7,2] "
     "stride=1,1 pad=0*4 acc_type=int32"},
    {"CONV3D",
     "int8[N,3,4,5,2] int8[2,2,2,3,2] int32[2] int8[1]:0 int8[1]:0 -> int32[N,2,3,3,2] "
     "stride=1*3 dilation=1*3 pad=0*6 acc_type=int32"},
    {"FFT2D", "fp32[N,2,4] fp32[N,2,4] -> fp32[N,2,4] fp32[N,2,4]"},
    {"RFFT2D", "fp32[N,2,4] -> fp32[N,2,3] fp32[N,2,3]"},
    {"MATMUL", "int8[N,2,3] int8[N,3,4] int8[1]:0 int8[1]:0 -> int32[N,2,4]"},
    {"MATMUL_T", "int8[N,2,3] int8[N,4,3] int8[1]:0 int8[1]:0 -> int32[N,2,4]"},
    {"MATMUL_T_BLOCK_SCALED",
     "fp4e2m1[N,2,32] fp8ue8m0[N,2,1] fp4e2m1[N,3,32] fp8ue8m0[N,3,1] -> fp32[N,2,3] "
     "block_size=32"},
    {"CONV2D_BLOCK_SCALED",
     "fp4e2m1[N,4,5,32] fp8ue8m0[N,4,5,1] fp4e2m1[2,2,3,32] fp8ue8m0[2,2,3,1] fp32[2] "
     "shape:0*4 shape:1,1 shape:1,1 -> fp32[N,3,3,2] block_size=32"},
    {"CAST_TO_BLOCK_SCALED", "fp32[N,64] -> fp4e2m1[N,64] fp8ue8m0[N,2] block_size=32"},
    {"CAST_FROM_BLOCK_SCALED", "fp4e2m1[N,64] fp8ue8m0[N,2] -> fp32[N,64] block_size=32"},
    {"RESHAPE_BLOCK_SCALED", "int8[N,6] shape:N,2,3 -> int8[N,2,3] block_size=1"},
    {"ROW_GATHER_BLOCK_SCALED", "int8[N,3,4] int32[N,2]:0 int32[1]:2 -> int8[N,4,4] block_size=1"},
    {"CLAMP", "fp32[N,3] -> fp32[N,3] min_val=0 max_val=6"},
    {"ERF SIGMOID TANH CEIL COS EXP FLOOR LOG RECIPROCAL RSQRT SIN", "fp32[N,3] -> fp32[N,3]"},
    {"ABS BITWISE_NOT CLZ IDENTITY", "int32[N,3] -> int32[N,3]"},
    {"LOGICAL_NOT", "bool[N,3] -> bool[N,3]"},
    {"NEGATE", "int32[N,3] int32[1]:0 int32[1]:0 -> int32[N,3]"},
    {"ADD SUB INTDIV MAXIMUM MINIMUM BITWISE_AND BITWISE_OR BITWISE_XOR ARITHMETIC_RIGHT_SHIFT "
     "LOGICAL_LEFT_SHIFT LOGICAL_RIGHT_SHIFT",
     "int32[N,3] int32[N,3] -> int32[N,3]"},
    {"LOGICAL_AND LOGICAL_OR LOGICAL_XOR", "bool[N,3] bool[N,3] -> bool[N,3]"},
    {"EQUAL GREATER GREATER_EQUAL", "int32[N,3] int32[N,3] -> bool[N,3]"},
    {"MUL", "int32[N,3] int32[N,3] int8[1]:0 -> int32[N,3]"},
    {"POW", "fp32[N,3] fp32[N,3] -> fp32[N,3]"},
    {"TABLE", "int8[N,3] int8[256] -> int8[N,3]"},
    {"SELECT", "bool[N,3] int8[N,3] int8[N,3] -> int8[N,3]"},
    {"REDUCE_ALL REDUCE_ANY", "bool[N,3] -> bool[N,1] axis=1"},
    {"REDUCE_MAX REDUCE_MIN REDUCE_SUM", "int32[N,3] -> int32[N,1] axis=1"},
    {"REDUCE_PRODUCT", "fp32[N,3] -> fp32[N,1] axis=1"},
    {"CONCAT", "int8[N,3] int8[N,3] -> int8[N,6] axis=1"},
    {"PAD", "int8[N,3] shape:0,0,1,2 int8[1] -> int8[N,6]"},
    {"RESHAPE", "int8[N,6] shape:N,2,3 -> int8[N,2,3]"},
    {"REVERSE", "int8[N,3] -> int8[N,3] axis=1"},
    {"SLICE", "int8[N,3] shape:0,1 shape:N,2 -> int8[N,2]"},
    {"TILE", "int8[N,3] shape:1,2 -> int8[N,6]"},
    {"TRANSPOSE", "int8[N,3] -> int8[3,N] perms=1,0"},
    {"GATHER", "int8[N,3,4] int32[N,2]:0 -> int8[N,2,4]"},
    {"ROW_GATHER", "int8[N,3,4] int32[N,2]:0 int32[1]:2 -> int8[N,4,4]"},
    {"SCATTER", "int8[N,3,4] int32[N,2]:0,1,2,0 int8[N,2,4] -> int8[N,3,4]"},
    {"RESIZE", "int8[N,2,3,2] shape:2,1,2,1 shape:0,0 shape:0,0 -> int8[N,3,5,2] mode=nearest"},
    {"CAST", "fp32[N,3] -> int8[N,3]"},
    {"RESCALE", "int8[N,3] int16[1]:16384 int8[1]:14 int8[1]:0 int8[1]:0 -> int8[N,3]"},
    {"CONST", "-> int8[N,3]"},
    {"CONST_SHAPE", "-> shape:N,3"},
    {"ADD_SHAPE SUB_SHAPE MUL_SHAPE MAX_SHAPE MIN_SHAPE MOD_SHAPE DIV_CEIL_SHAPE DIV_FLOOR_SHAPE",
     "shape:7,3 shape:2,3 -> shape[2]"},
    {"EXP2_SHAPE LOG2_CEIL_SHAPE LOG2_FLOOR_SHAPE", "shape:5,2 -> shape[2]"},
    {"ASSERT_EQUAL_SHAPE", "shape:7,3 shape:7,3 ->"},
    {"CONCAT_SHAPE", "shape:7 shape:3 -> shape[2]"},
    {"SLICE_SHAPE", "shape:7,3,2 int32[1]:1 int32[1]:2 -> shape[2]"},
    {"DIM", "int8[N,3] -> shape[1] axis=1"},
    {"CUSTOM", "int8[N,3] int8[N,3] -> int8[N,3] domain_name=example operator_name=SaturatingAdd"},
    {"COND_IF", "bool[] int8[N,3] -> int8[N,3] blocks=then,else"},
    {"WHILE_LOOP", "int8[N,3] -> int8[N,3] blocks=cond,body"},
    {"VARIABLE", "-> @int8[N,3]"},
    {"VARIABLE_READ", "@int8[N,3] -> int8[N,3]"},
    {"VARIABLE_WRITE", "int8[N,3] -> @int8[N,3]"},
};

/// Shapes of whole blocks. Their types are to be replaced by those of a row.
constexpr Sample kScaledSamples[] = {
    {"CONV2D",
     "fp32[N,2,1,32] fp32[2,2,1,32] fp32[2] fp32[1]:0 fp32[1]:0 -> fp32[N,1,1,2] "
     "stride=1,1 dilation=1,1 pad=0*4"},
    {"TRANSPOSE_CONV2D",
     "fp32[N,1,1,32] fp32[2,2,1,32] fp32[2] fp32[1]:0 fp32[1]:0 -> fp32[N,2,1,2] stride=1,1 "
     "pad=0*4"},
    {"CONV3D",
     "fp32[N,1,2,1,32] fp32[2,1,2,1,32] fp32[2] fp32[1]:0 fp32[1]:0 -> fp32[N,1,1,1,2] "
     "stride=1*3 dilation=1*3 pad=0*6"},
    {"MATMUL_T", "fp32[N,1,32] fp32[N,2,32] fp32[1]:0 fp32[1]:0 -> fp32[N,1,2]"},
    {"CAST IDENTITY", "fp32[N,64] -> fp32[N,64]"},
    {"CONST", "-> fp32[N,64]"},
    {"DIM", "fp32[N,64] -> shape[1] axis=1"},
    {"CONCAT", "fp32[N,32] fp32[N,64] -> fp32[N,96] axis=1"},
    {"RESHAPE", "fp32[N,64] shape:N,2,32 -> fp32[N,2,32]"},
    {"REVERSE", "fp32[N,64] -> fp32[N,64] axis=1"},
    {"SLICE", "fp32[N,96] shape:0,32 shape:N,32 -> fp32[N,32]"},
    {"TILE", "fp32[N,32] shape:1,2 -> fp32[N,64]"},
    {"TRANSPOSE", "fp32[N,3,32] -> fp32[3,N,32] perms=1,0,2"},
    {"GATHER", "fp32[N,3,32] int32[N,2]:0 -> fp32[N,2,32]"},
    {"ROW_GATHER", "fp32[N,3,32] int32[N,2]:0 int32[1]:2 -> fp32[N,4,32]"},
    {"SCATTER", "fp32[N,3,32] int32[N,2]:0,1,2,0 fp32[N,2,32] -> fp32[N,3,32]"},
    {"RESIZE", "fp32[N,2,2,32] shape:2,1,1,1 shape:0,0 shape:0,0 -> fp32[N,3,2,32] mode=nearest"},
    {"RESHAPE_BLOCK_SCALED",
     "fp4e2m1[N,64] fp8ue8m0[N,2] shape:N,2,32 -> fp4e2m1[N,2,32] fp8ue8m0[N,2,1] block_size=32"},
    {"ROW_GATHER_BLOCK_SCALED",
     "fp4e2m1[N,3,32] fp8ue8m0[N,3,1] int32[N,2]:0 int32[1]:2 -> fp4e2m1[N,4,32] fp8ue8m0[N,4,1] "
     "block_size=32"},
};

NodeText sampleIn(std::span<const Sample> samples, Op op, int64_t batch) {
  const std::string name(nameOf(op));
  for (const Sample& sample : samples) {
    if (std::ranges::count(partsOf(sample.operators), name) == 0) continue;
    return parseNode((name + " ").append(sample.node), batch);
  }
  throw std::logic_error("samples.cpp has no node of " + name);
}

}  // namespace

NodeText sampleOf(Op op, int64_t batch) { return sampleIn(kSamples, op, batch); }

NodeText scaledSampleOf(Op op) {
  NodeText node = sampleIn(kScaledSamples, op, 2);
  node.edition = Edition::Tosa11;
  return node;
}

}  // namespace assay::samples

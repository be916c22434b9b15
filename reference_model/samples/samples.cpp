#include <algorithm>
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

}  // namespace

NodeText sampleOf(Op op, int64_t batch) {
  const std::string name(nameOf(op));
  for (const Sample& sample : kSamples) {
    if (std::ranges::count(partsOf(sample.operators), name) == 0) continue;
    return parseNode((name + " ").append(sample.node), batch);
  }
  throw std::logic_error("samples.cpp has no node of " + name);
}

}  // namespace assay::samples

#include "tests/cases/value_cases.h"

namespace assay::test {

std::vector<ValueCase> draftValueCases() {
  // clang-format off
  return {
      {"ARGMIN int8[2,3]:4,-1,-1,0,5,-7 -> int32[2]:1,2 axis=1"},
      {"ARGMIN int32[2,3]:4,-1,-1,0,5,-7 -> int64[3]:1,0,1 axis=0"},
      {"ARGMIN fp32[2,3]:1,nan,0,nan,nan,nan -> int32[2]:1,0 axis=1"},
      {"ARGMIN fp16[2,3]:nan,inf,nan,nan,0,-0 -> int64[2]:1,1 axis=1 nan_mode=ignore"},
      {"ARGMAX fp32[3]:1,3,3 -> int64[]:1 version=1.1"},

      {"AVG_POOL2D_ADAPTIVE int8[1,2,3,1]:1,2,3,5,8,13 int8[1]:1 int8[1]:10 shape:2,2 shape:1,2 shape:0,0,1,0"
       " -> int8[1,1,2,1]:12,16 acc_type=int32"},
      {"MAX_POOL2D_ADAPTIVE fp32[1,2,3,1]:1,2,30,-5,8,13 shape:2,2 shape:1,2 shape:0,0,1,0 -> fp32[1,1,2,1]:1,30"},

      {"MATMUL int8[2,2]:1,2,3,4 int8[2,1]:5,6 int8[1]:1 int8[1]:0 -> int32[2,1]:6,28 version=1.1"},
      {"MATMUL int8[2,1,1,2]:1,2,3,4 int8[3,2,1]:1,0,0,1,1,1 int8[1]:0 int8[1]:0"
       " -> int32[2,3,1,1]:1,2,3,3,4,7 version=1.1"},
      {"MATMUL fp8e4m3[1,1,2]:448,1 fp8e5m2[1,2,1]:57344,2 fp8e4m3[1]:0 fp8e5m2[1]:0"
       " -> fp32[1,1,1]:25690114 version=1.1"},
      {"MATMUL_T int8[2,1,2]:1,2,3,4 int8[1,3,2]:2,1,1,2,3,3 int8[1]:0 int8[1]:1 -> int32[2,1,3]:1,2,6,3,4,14"},
      // In BF16, 256 + 1 rounds to 256 each time.
      {"MATMUL_T bf16[1,3]:256,1,1 fp16[1,3]:1 bf16[1]:0 fp16[1]:0 -> bf16[1,1]:256"},
      {"CONV2D bf16[1,1,1,3]:256,1,1 fp8e4m3[1,1,1,3]:1 bf16[1]:0 bf16[1]:0 fp8e4m3[1]:0 -> bf16[1,1,1,1]:256"
       " stride=1,1 dilation=1,1 pad=0*4 acc_type=bf16 version=1.1"},
      {"CONV2D bf16[1,1,1,3]:256,1,1 fp8e4m3[1,1,1,3]:1 bf16[1]:0 bf16[1]:0 fp8e4m3[1]:0 -> bf16[1,1,1,1]:258"
       " stride=1,1 dilation=1,1 pad=0*4 acc_type=fp32 version=1.1"},

      {"ROW_GATHER int16[2,3,1]:1,2,3,4,5,6 int64[2,2]:1,0,0,1 int32[1]:2 -> int16[2,4,1]:2,3,1,2,4,5,5,6"},
      {"GATHER bool[1,2,1]:0,1 int64[1,3]:1,0,1 -> bool[1,3,1]:1,0,1 version=1.1"},
      {"SCATTER int64[1,3,1]:7 int64[1,1]:2 int64[1,1,1]:-9 -> int64[1,3,1]:7,7,-9 version=1.1"},
      {"RESIZE fp8e4m3[1,1,2,1]:16,18 shape:1,1,4,1 shape:0,0 shape:0,0 -> fp8e4m3[1,1,5,1]:16,16,16,18,18"
       " mode=bilinear version=1.1"},

      {"DIM fp32[2,3,5] -> shape:5 axis=2"},
      {"ADD_SHAPE shape:7,-3 shape:2,1 -> shape:9,-2"},
      {"SUB_SHAPE shape:7,-3 shape:2,1 -> shape:5,-4"},
      {"MUL_SHAPE shape:7,-3 shape:2,4 -> shape:14,-12"},
      {"MAX_SHAPE shape:7,-3 shape:2,1 -> shape:7,1"},
      {"MIN_SHAPE shape:7,-3 shape:2,1 -> shape:2,-3"},
      {"MOD_SHAPE shape:7,6,0 shape:4,3,5 -> shape:3,0,0"},
      {"DIV_CEIL_SHAPE shape:7,6,0 shape:4,3,5 -> shape:2,2,0"},
      {"DIV_FLOOR_SHAPE shape:7,6,0 shape:4,3,5 -> shape:1,2,0"},
      {"EXP2_SHAPE shape:0,1,30 -> shape:1,2,1073741824"},
      {"LOG2_CEIL_SHAPE shape:1,2,3,4,5 -> shape:0,1,2,2,3"},
      {"LOG2_FLOOR_SHAPE shape:1,2,3,4,7 -> shape:0,1,1,2,2"},
      {"CONCAT_SHAPE shape:1,2 shape:3 shape:4,5 -> shape:1,2,3,4,5"},
      {"SLICE_SHAPE shape:1,2,3,4 int32[1]:1 int32[1]:2 -> shape:2,3"},
      {"ASSERT_EQUAL_SHAPE shape:1,2,3 shape:4,2,1 -> allow_broadcast=1"},
  };
  // clang-format on
}

}  // namespace assay::test

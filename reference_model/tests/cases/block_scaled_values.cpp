#include "tests/cases/value_cases.h"

namespace assay::test {

std::vector<ValueCase> blockScaledValueCases() {
  // clang-format off
  return {
      {"CAST int8[3]:-1,-128,5 -> int32[3]:255,128,5 input_unsigned=1 version=1.1"},
      {"CAST int16[2]:-1,-255 -> int8[2]:-1,1 input_unsigned=1 version=1.1"},
      {"CAST int32[1]:-1 -> fp32[1]:4294967296 input_unsigned=1 version=1.1"},
      {"CAST int32[1]:-2 -> int64[1]:4294967294 input_unsigned=1 version=1.1"},
      {"CAST int32[1]:-2 -> int64[1]:-2 version=1.1"},
      {"CAST int64[2]:4294967296,6442450944 -> int32[2]:0,-2147483648 version=1.1"},
      {"CAST int64[2]:4294967296,0 -> bool[2]:1,0 input_unsigned=1 version=1.1"},
      {"CAST fp32[5]:0,-0,0.25,nan,1e-45 -> bool[5]:0,0,1,1,1 version=1.1"},
      {"CAST bool[2]:1,0 -> fp32[2]:1,0 version=1.1"},

      // Under a scale of 1, 5 and 0.75 are ties. With a 7 in the block the scale is 2.
      {"CAST fp32[64]:6.9,5,0.75,-0.2*29,7,5,0.75,0 -> bs_fp4e2m1[64]:6,4,1,-0*29,8,4,1,0 version=1.1"},
      {"CAST fp16[64]:inf,1*31,464,1 -> bs_fp8e4m3[64]:nan*32,448,1 version=1.1"},
      {"CAST bf16[32]:-200,3,1 -> bs_mxint8[32]:-200,4,0 version=1.1"},
      {"CAST bs_fp6e3m2[32]:114688,-1024,0 -> fp16[32]:inf,-1024,0 version=1.1"},
      {"CAST_TO_BLOCK_SCALED fp32[2,32]:60,-2,0 -> fp6e2m3[2,32]:7.5,-0.25,0"
       " fp8ue8m0[2,1]:8,5.877471754111438e-39 block_size=32"},
      {"CAST_FROM_BLOCK_SCALED mxint8[64]:-2,0.015625 fp8ue8m0[2]:128,nan -> bf16[64]:-256,2*31,nan block_size=32"},

      {"REVERSE bs_fp4e2m1[64]:0.5,6*31,64,768 -> bs_fp4e2m1[64]:768*31,64,6*31,0.5 axis=0 version=1.1"},
      {"SLICE bs_mxint8[96]:1*32,1000,8*31,2 shape:32 shape:32 -> bs_mxint8[32]:1000,8 version=1.1"},
      {"RESIZE bs_fp6e2m3[1,1,2,32]:1*32,56 shape:1,1,2,1 shape:0,0 shape:0,0"
       " -> bs_fp6e2m3[1,1,3,32]:1*32,56 mode=nearest version=1.1"},
      {"RESHAPE_BLOCK_SCALED fp4e2m1[64]:3,-1 fp8ue8m0[2]:2,4 shape:2,32 -> fp4e2m1[2,32]:3,-1 fp8ue8m0[2,1]:2,4"
       " block_size=32"},
      {"ROW_GATHER_BLOCK_SCALED fp4e2m1[1,3,32]:1*32,2*32,3 fp8ue8m0[1,3,1]:2,4,8 int64[1,2]:1,0 int32[1]:2"
       " -> fp4e2m1[1,4,32]:2*32,3*32,1*32,2 fp8ue8m0[1,4,1]:4,8,2,4 block_size=32"},

      {"MATMUL_T bs_fp4e2m1[1,64]:3*32,1024 fp16[2,64]:1*64,0.5,0 fp32[1]:0 fp16[1]:0 -> fp32[1,2]:32864,1.5"},
      {"MATMUL_T_BLOCK_SCALED mxint8[2,1,32]:0.5*32,-1 fp8ue8m0[2,1,1]:4,1 mxint8[1,2,32]:1*32,0.25"
       " fp8ue8m0[1,2,1]:1,16 -> fp32[2,1,2]:64,256,-32,-128 block_size=32"},
      // One by one, each 1 would be lost in the 2^24 before it. As the sum of a block they count.
      {"MATMUL_T bs_fp4e2m1[1,64]:524288*32,1 bs_fp4e2m1[1,64]:1 fp32[1]:0 fp32[1]:0 -> fp32[1,1]:16777216"},
      {"MATMUL_T_BLOCK_SCALED fp4e2m1[1,1,64]:1 fp8ue8m0[1,1,2]:524288,1 fp4e2m1[1,1,64]:1 fp8ue8m0[1,1,2]:1"
       " -> fp32[1,1,1]:16777248 block_size=32"},
      {"CONV2D_BLOCK_SCALED fp6e3m2[1,1,2,32]:1*32,3 fp8ue8m0[1,1,2,1]:2,0.5 fp6e3m2[1,1,2,32]:0.25"
       " fp8ue8m0[1,1,2,1]:1,8 fp32[1]:100 shape:0,0,1,0 shape:1,1 shape:1,1 -> fp32[1,1,2,1]:228,212 block_size=32"},
  };
  // clang-format on
}

}  // namespace assay::test

#include "tests/cases/value_cases.h"

namespace assay::test {
namespace {

/// About 4 ULP of FP32.
constexpr double kClose = 3e-7;

// clang-format off
constexpr ValueCase kCases[] = {
    {"ADD int32[2,1,2]:1,2,3,4 int32[1,3,1]:10,20,30 -> int32[2,3,2]:11,12,21,22,31,32,13,14,23,24,33,34"},
    {"ADD int32[]:2147483647 int32[]:-2147483648 -> int32[]:-1"},
    {"ADD int32[2,600]:0*599,1,2,0 int32[1,600]:5*512,6,7 -> int32[2,600]:5*512,6,7*86,8,7,5*511,6,7"},
    {"ADD fp32[6]:0,-0,inf,nan,16777216,0x1p-149 fp32[6]:-0,-0,-inf,1,1,0x1p-149 -> fp32[6]:0,-0,nan,nan,16777216,0x1p-148"},
    {"ADD fp16[4]:2048,2050,65504,65504 fp16[4]:1,1,15,16 -> fp16[4]:2048,2052,65504,inf"},
    {"ADD bf16[2]:256,258 bf16[1]:1 -> bf16[2]:256,260"},
    {"SUB int32[2,1]:5,-1 int32[1,2]:7,2147483647 -> int32[2,2]:-2,-2147483642,-8,-2147483648"},
    {"SUB fp32[4]:0,-0,inf,1.5 fp32[4]:0,0,inf,4 -> fp32[4]:0,-0,nan,-2.5"},
    {"MUL int8[3]:-128,127,-128 int8[3]:-128,127,127 int8[1]:0 -> int32[3]:16384,16129,-16256"},
    {"MUL int16[1]:-32768 int16[2]:-32768,32767 int8[1]:0 -> int32[2]:1073741824,-1073709056"},
    // Without a shift the product wraps. With one, halves round up.
    {"MUL int32[3]:65536,2147483647,-2147483648 int32[3]:65537,2,-1 int8[1]:0 -> int32[3]:65536,-2,-2147483648"},
    {"MUL int32[5]:1,-1,3,-3,-5 int32[1]:2 int8[1]:2 -> int32[5]:1,0,2,-1,-2"},
    {"MUL int32[2]:2147483647,-2147483648 int32[1]:2147483647 int8[1]:62 -> int32[2]:1,-1"},
    {"MUL fp32[4]:0,inf,0x1p127,0x1p-149 fp32[4]:-2,0,2,-0.5 int8[1]:0 -> fp32[4]:-0,nan,inf,-0"},
    {"MUL fp16[2]:683,256 fp16[2]:3,256 int8[1]:0 -> fp16[2]:2048,inf"},
    {"INTDIV int32[5]:7,-7,7,-7,-2147483648 int32[5]:2,2,-2,-2,1 -> int32[5]:3,-3,-3,3,-2147483648"},
    {"POW fp32[5]:2,0,5,4,2 fp32[5]:10,3,0,-0.5,128 -> fp32[5]:1024,0,1,0.5,inf"},
    {"POW fp32[2]:3,0.5 fp32[2]:2.5,-1.5 -> fp32[2]:15.5884573,2.82842712", kClose},

    // Of two zeros, MAXIMUM gives the first and MINIMUM the second.
    {"MAXIMUM int32[2]:-2147483648,2147483647 int32[1]:2147483646 -> int32[2]:2147483646,2147483647"},
    {"MAXIMUM fp32[5]:nan,1,0,-0,-inf fp32[5]:1,nan,-0,0,-3 -> fp32[5]:nan,nan,0,-0,-3"},
    {"MAXIMUM fp16[3]:nan,-inf,nan fp16[3]:1,nan,nan -> fp16[3]:1,-inf,nan nan_mode=ignore"},
    {"MINIMUM int32[2]:-2147483648,2147483647 int32[1]:2147483646 -> int32[2]:-2147483648,2147483646"},
    {"MINIMUM fp32[5]:nan,1,0,-0,inf fp32[5]:1,nan,-0,0,3 -> fp32[5]:nan,nan,-0,0,3"},
    {"MINIMUM bf16[3]:nan,inf,nan bf16[3]:1,nan,nan -> bf16[3]:1,inf,nan nan_mode=ignore"},
    {"CLAMP int8[4]:-128,-3,5,127 -> int8[4]:-4,-3,5,5 min_val=-4 max_val=5"},
    {"CLAMP int16[2]:-32768,32767 -> int16[2]:-300,300 min_val=-300 max_val=300"},
    {"CLAMP fp32[5]:nan,-inf,inf,-0,2 -> fp32[5]:nan,0,6,-0,2 min_val=0 max_val=6"},
    {"CLAMP fp16[2]:nan,9 -> fp16[2]:-1.5,2.5 min_val=-1.5 max_val=2.5 nan_mode=ignore"},
    {"ABS int32[3]:-2147483647,0,5 -> int32[3]:2147483647,0,5"},
    {"ABS fp32[4]:-0,-inf,nan,-0.5 -> fp32[4]:0,inf,nan,0.5"},
    {"NEGATE int8[3]:-128,0,127 int8[1]:10 int8[1]:-20 -> int8[3]:118,-10,-128"},
    {"NEGATE int16[2]:-32768,32767 int16[1]:0 int16[1]:0 -> int16[2]:32767,-32767"},
    {"NEGATE fp32[4]:0,-0,inf,nan fp32[1]:0 fp32[1]:0 -> fp32[4]:-0,0,-inf,nan"},

    {"BITWISE_AND int8[2]:12,-128 int8[2]:10,-1 -> int8[2]:8,-128"},
    {"BITWISE_OR int16[2]:12,-32768 int16[2]:10,1 -> int16[2]:14,-32767"},
    {"BITWISE_XOR int32[2]:12,2147483647 int32[2]:10,-1 -> int32[2]:6,-2147483648"},
    {"BITWISE_NOT int8[3]:0,127,-6 -> int8[3]:-1,-128,5"},
    {"LOGICAL_AND bool[2,1]:0,1 bool[1,2]:0,1 -> bool[2,2]:0,0,0,1"},
    {"LOGICAL_OR bool[2,1]:0,1 bool[1,2]:0,1 -> bool[2,2]:0,1,1,1"},
    {"LOGICAL_XOR bool[2,1]:0,1 bool[1,2]:0,1 -> bool[2,2]:0,1,1,0"},
    {"LOGICAL_NOT bool[2]:0,1 -> bool[2]:1,0"},
    {"LOGICAL_LEFT_SHIFT int8[3]:1,-1,85 int8[3]:7,0,2 -> int8[3]:-128,-1,84"},
    {"LOGICAL_LEFT_SHIFT int32[2]:3,-2 int32[1]:31 -> int32[2]:-2147483648,0"},
    {"LOGICAL_RIGHT_SHIFT int8[3]:-1,-128,-128 int8[3]:1,7,0 -> int8[3]:127,1,-128"},
    {"LOGICAL_RIGHT_SHIFT int32[1]:-1 int32[2]:1,31 -> int32[2]:2147483647,1"},
    {"ARITHMETIC_RIGHT_SHIFT int16[4]:-7,7,-1,-32768 int16[4]:1,1,15,15 -> int16[4]:-4,3,-1,-1"},
    {"ARITHMETIC_RIGHT_SHIFT int8[5]:-7,7,-1,127,5 int8[5]:1,1,7,1,0 -> int8[5]:-3,4,0,64,5 round=1"},
    {"CLZ int32[5]:0,1,65535,2147483647,-1 -> int32[5]:32,31,16,1,0"},

    {"EQUAL int32[2]:16777217,16777216 int32[1]:16777216 -> bool[2]:0,1"},
    {"EQUAL fp32[4]:0,nan,inf,1 fp32[4]:-0,nan,inf,2 -> bool[4]:1,0,1,0"},
    {"GREATER int32[3]:16777217,16777216,-2147483648 int32[1]:16777216 -> bool[3]:1,0,0"},
    {"GREATER fp16[4]:0,nan,inf,1 fp16[4]:-0,1,65504,nan -> bool[4]:0,0,1,0"},
    {"GREATER_EQUAL bf16[4]:-0,nan,-inf,1 bf16[4]:0,nan,-inf,2 -> bool[4]:1,0,1,0"},
    {"SELECT bool[2,1]:1,0 int16[1,2]:1,2 int16[2,2]:5,6,7,8 -> int16[2,2]:1,2,7,8"},
    {"SELECT bool[3]:1,0,1 fp32[3]:-0,1,nan fp32[1]:inf -> fp32[3]:-0,inf,nan"},

    {"CEIL fp32[6]:-0.5,0.5,-1.5,8388607.5,-inf,nan -> fp32[6]:-0,1,-1,8388608,-inf,nan"},
    {"FLOOR fp16[6]:-0,0.5,-0.5,1023.5,inf,nan -> fp16[6]:-0,0,-1,1023,inf,nan"},
    {"RECIPROCAL fp32[6]:0,-0,inf,-inf,nan,-4 -> fp32[6]:inf,-inf,0,-0,nan,-0.25"},
    {"RECIPROCAL fp16[]:3 -> fp16[]:0.333251953125"},
    {"RECIPROCAL bf16[]:3 -> bf16[]:0.333984375"},
    {"RSQRT fp32[6]:0,-0,inf,-1,nan,16 -> fp32[6]:inf,-inf,0,nan,nan,0.25"},
    {"RSQRT fp32[3]:0.125,3,1000 -> fp32[3]:2.82842712,0.577350269,0.0316227766", kClose},
    {"EXP fp32[5]:-0,inf,-inf,nan,89 -> fp32[5]:1,inf,0,nan,inf"},
    {"EXP fp32[3]:-10,1,80 -> fp32[3]:4.53999298e-05,2.71828183,5.54062238e+34", kClose},
    {"EXP fp16[2]:1,12 -> fp16[2]:2.71875,inf"},
    {"LOG fp32[6]:0,-0,-1,inf,nan,1 -> fp32[6]:-inf,-inf,nan,inf,nan,0"},
    {"LOG fp32[3]:0.125,3,1e+30 -> fp32[3]:-2.07944154,1.09861229,69.0775528", kClose},
    {"SIN fp32[4]:0,-0,inf,nan -> fp32[4]:0,-0,nan,nan"},
    {"SIN fp32[3]:-1,3,1000 -> fp32[3]:-0.841470985,0.141120008,0.826879541", kClose},
    {"COS fp32[3]:-0,-inf,nan -> fp32[3]:1,nan,nan"},
    {"COS fp32[3]:-1,1.5,1000 -> fp32[3]:0.540302306,0.0707372017,0.562379076", kClose},
    {"TANH fp32[5]:0,-0,inf,-inf,nan -> fp32[5]:0,-0,1,-1,nan"},
    {"TANH fp32[3]:-3,0.125,1 -> fp32[3]:-0.995054754,0.124353002,0.761594156", kClose},
    {"ERF fp32[5]:0,-0,inf,-inf,nan -> fp32[5]:0,-0,1,-1,nan"},
    {"ERF fp32[3]:-2,0.125,0.5 -> fp32[3]:-0.995322265,0.140316205,0.520499878", kClose},
    {"SIGMOID fp32[4]:-0,inf,-inf,nan -> fp32[4]:0.5,1,0,nan"},
    {"SIGMOID fp32[3]:-20,-1,3 -> fp32[3]:2.06115362e-09,0.268941421,0.952574127", kClose},

    {"TABLE int8[4]:-128,-1,0,127 int8[256]:5,6*127,7,8*126,9 -> int8[4]:5,6,7,9"},
    {"TABLE int16[5]:-32768,-32767,-32641,-32640,32767 int16[513]:100,356,-4*510,60 -> int32[5]:12800,13056,45312,45568,7616"},

    {"CAST bool[2]:0,1 -> int32[2]:0,1"},
    {"CAST int32[3]:0,256,-1 -> bool[3]:0,1,1"},
    {"CAST int32[3]:128,-129,513 -> int8[3]:-128,127,1"},
    {"CAST int8[2]:-128,127 -> int16[2]:-128,127"},
    {"CAST int32[3]:16777217,16777219,2147483647 -> fp32[3]:16777216,16777220,2147483648"},
    {"CAST int32[3]:2049,65519,-65520 -> fp16[3]:2048,65504,-inf"},
    // Rounding to FP32 first would make a tie of the last one.
    {"CAST int32[3]:257,259,16842753 -> bf16[3]:256,260,16908288"},
    {"CAST fp32[8]:0.5,1.5,2.5,-2.5,127.5,-129,inf,-inf -> int8[8]:0,2,2,-2,127,-128,127,-128"},
    {"CAST fp32[3]:2147483648,-2147483904,2147483520 -> int32[3]:2147483647,-2147483648,2147483520"},
    {"CAST fp16[2]:65504,-0.5 -> int16[2]:32767,0"},
    {"CAST fp32[8]:2049,2051,65519,65520,0x1p-24,0x1p-25,-0,nan -> fp16[8]:2048,2052,65504,inf,0x1p-24,0,-0,nan"},
    {"CAST fp32[3]:257,259,3.4e38 -> bf16[3]:256,260,inf"},
    {"CAST fp32[9]:17,19,448,464,465,0x1p-9,0x1p-10,0x3p-10,inf -> fp8e4m3[9]:16,20,448,448,nan,0x1p-9,0,0x1p-8,nan"},
    {"CAST fp32[7]:9,11,57344,61439,61440,0x1p-16,-0x1p-17 -> fp8e5m2[7]:8,12,57344,57344,inf,0x1p-16,-0"},
    {"CAST fp8e4m3[4]:-448,0x1p-9,-0,nan -> fp16[4]:-448,0x1p-9,-0,nan"},
    {"CAST fp8e5m2[3]:57344,0x1p-16,-inf -> bf16[3]:57344,0x1p-16,-inf"},

    // By 1/2 and by 1/4. The second rounding applies to shifts above 31.
    {"RESCALE int32[4]:-3,-1,1,3 int32[1]:1073741824 int8[1]:31 int32[1]:0 int8[1]:0 -> int8[4]:-1,0,1,2 scale32=1"},
    {"RESCALE int32[4]:-3,-1,1,3 int32[1]:1073741824 int8[1]:31 int32[1]:0 int8[1]:0 -> int8[4]:-1,0,1,2 scale32=1 rounding_mode=double_round"},
    {"RESCALE int32[4]:-2,-1,1,5 int32[1]:1073741824 int8[1]:32 int32[1]:0 int8[1]:0 -> int8[4]:0,0,0,1 scale32=1"},
    {"RESCALE int32[4]:-2,-1,1,5 int32[1]:1073741824 int8[1]:32 int32[1]:0 int8[1]:0 -> int8[4]:-1,0,1,2 scale32=1 rounding_mode=double_round"},
    {"RESCALE int32[2]:-9,9 int32[1]:1073741824 int8[1]:32 int32[1]:0 int8[1]:0 -> int8[2]:-2,2 scale32=1 rounding_mode=inexact_round"},
    {"RESCALE int32[2]:2147483647,-2147483648 int32[1]:2147483647 int8[1]:62 int32[1]:0 int32[1]:0 -> int32[2]:1,-1 scale32=1"},
    {"RESCALE int8[3]:-128,0,127 int16[1]:4 int8[1]:2 int8[1]:-128 int8[1]:-10 -> int8[3]:-10,118,127"},
    {"RESCALE int16[2,2]:100,100,-20000,-20000 int16[2]:8,1 int8[2]:2,3 int16[1]:0 int16[1]:0 -> int16[2,2]:200,13,-32768,-2500 per_channel=1"},
    {"RESCALE int48[2]:140737488355327,-140737488355328 int16[1]:32767 int8[1]:32 int48[1]:0 int32[1]:0 -> int32[2]:1073709056,-1073709056"},
    // An unsigned 255 is stored as -1, and an unsigned 128 as -128.
    {"RESCALE int8[2]:-1,0 int16[1]:4 int8[1]:2 int8[1]:-128 int8[1]:0 -> int8[2]:127,-128 input_unsigned=1"},
    {"RESCALE int16[4]:-200,-128,127,200 int16[1]:4 int8[1]:2 int16[1]:0 int8[1]:-128 -> int8[4]:0,0,-1,-1 output_unsigned=1"},
    {"RESCALE int16[2]:-1,0 int16[1]:4 int8[1]:2 int16[1]:-32768 int16[1]:0 -> int16[2]:32767,-32768 input_unsigned=1"},
    {"RESCALE int16[2]:32767,-32768 int16[1]:4 int8[1]:2 int16[1]:0 int16[1]:-32768 -> int16[2]:-1,0 output_unsigned=1"},
};
// clang-format on

}  // namespace

std::vector<ValueCase> elementwiseValueCases() { return {std::begin(kCases), std::end(kCases)}; }

}  // namespace assay::test

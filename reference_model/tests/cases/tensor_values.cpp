#include "tests/cases/value_cases.h"

namespace assay::test {
namespace {

/// The expected sums of the FFTs are written with eight digits.
constexpr double kClose = 4e-6;

// clang-format off
constexpr ValueCase kCases[] = {
    {"CONV2D int8[1,3,3,2]:6,-8,-6,-5,-6,6,7,2,-9,-8,-3,-1,2,0,-4,-6,4,4 int8[2,2,2,2]:-9,-7,-1,-2,7,0,-2,-1,3,2,-6,5,5,9,5,-4 int32[2]:-30,30 int8[1]:3 int8[1]:-2 "
     "-> int32[1,2,2,2]:-22,-139,-127,-121,-73,7,28,-222 pad=1,0,0,1 stride=2,1 dilation=1,2 acc_type=int32"},
    {"CONV3D int8[2,2,2,2,1]:3,4,7,-4,8,-9,-8,9,8,-4,-7,-4,-9,7,3,2 int8[2,2,1,2,1]:-5,-1,-6,5,0,-9,-5,4 int32[1]:0 int8[1]:-1 int8[1]:4 "
     "-> int32[2,2,2,1,2]:0,0,23,70,0,0,13,-102,0,0,32,27,0,0,-51,-55 pad=0,1,1,0,0,0 stride=1,2,1 dilation=1,1,1 acc_type=int32"},
    {"DEPTHWISE_CONV2D int8[1,2,3,2]:-2,-5,-8,2,3,0,8,8,-6,2,2,-5 int8[2,2,2,2]:-4,0,5,-4,4,3,-5,-2,6,7,3,-9,3,-5,6,8 int32[4]:-10,90,50,-30 int8[1]:5 int8[1]:1 "
     "-> int32[1,1,2,4]:-31,76,110,0,49,99,68,0 pad=0,1,1,0 stride=1,2 dilation=2,1 acc_type=int32"},
    {"TRANSPOSE_CONV2D int8[1,2,2,2]:7,-2,-8,2,7,3,-2,8 int8[2,3,2,2]:0,-2,-7,-5,4,6,-4,2,7,-7,-4,0,1,-2,-2,-7,2,8,-6,6,-6,-9,5,-6 int32[2]:50,-30 int8[1]:2 int8[1]:-3 "
     "-> int32[1,3,4,2]:50,-30,49,-49,-45,-131,60,0,50,-30,132,0,-95,43,64,-138,50,-30,94,6,76,10,84,36 pad=-1,-1,1,0 stride=2,1 acc_type=int32"},
    {"MATMUL int8[2,2,3]:1,8,8,0,-6,-5,7,2,-6,7,9,9 int8[2,3,2]:2,9,2,0,9,2,5,-3,6,9,-8,1 int8[1]:-128 int8[1]:7 "
     "-> int32[2,2,2]:-1053,-1374,-1004,-1213,-2230,-1822,-2462,-1898"},
    {"FFT2D fp32[1,2,4]:-2,-9,-8,-4,-6,4,-5,2 fp32[1,2,4]:7,0,-7,-8,-4,-2,0,-4 "
     "-> fp32[1,2,4]:-28,15,-14,-5,-18,13,20,1 fp32[1,2,4]:-18,13,10,7,2,25,6,11", kClose},
    {"FFT2D fp32[1,2,4]:-2,-9,-8,-4,-6,4,-5,2 fp32[1,2,4]:7,0,-7,-8,-4,-2,0,-4 "
     "-> fp32[1,2,4]:-28,-5,-14,15,-18,1,20,13 fp32[1,2,4]:-18,7,10,13,2,11,6,25 inverse=1", kClose},
    {"RFFT2D fp32[2,1,8]:7,1,9,8,4,-9,-5,5,1,8,4,6,-9,-4,3,3 "
     "-> fp32[2,1,5]:20,7.9497475,7,-1.9497475,10,12,16.363961,-15,3.636039,-14 fp32[2,1,5]:0,-23.192388,21,4.8076118,0,0,-11.606602,5,-9.6066017,0", kClose},
    {"CONV2D int8[1,1,1,2]:127,-128 int4[1,1,1,2]:-7,7 int32[1]:0 int8[1]:0 int4[1]:0 -> int32[1*4]:-1785 pad=0*4 stride=1,1 dilation=1,1 acc_type=int32"},
    {"CONV2D int16[1,1,1,1024]:-32768 int8[1,1,1,1024]:-128 int48[1]:100000000000000 int16[1]:0 int8[1]:127 "
     "-> int48[1*4]:100008556380160 pad=0*4 stride=1,1 dilation=1,1 acc_type=int48"},
    // Terms are added in order, each sum is rounded to acc_type, and the bias comes last.
    {"CONV2D fp32[1,1,1,3]:16777216,1,1 fp32[1,1,1,3] fp32[1]:0 fp32[1]:0 fp32[1]:0 -> fp32[1*4]:16777216 pad=0*4 stride=1,1 dilation=1,1 acc_type=fp32"},
    {"CONV2D fp32[1,1,1,2] fp32[1,1,1,2] fp32[1]:16777216 fp32[1]:0 fp32[1]:0 -> fp32[1*4]:16777218 pad=0*4 stride=1,1 dilation=1,1 acc_type=fp32"},
    {"CONV2D fp16[1,1,1,3]:2048,1,1 fp16[1,1,1,3] fp16[1]:0 fp16[1]:0 fp16[1]:0 -> fp16[1*4]:2048 pad=0*4 stride=1,1 dilation=1,1 acc_type=fp16"},
    {"CONV2D fp16[1,1,1,3]:2048,1,1 fp16[1,1,1,3] fp16[1]:0 fp16[1]:0 fp16[1]:0 -> fp16[1*4]:2050 pad=0*4 stride=1,1 dilation=1,1 acc_type=fp32"},
    // The sum becomes BF16 before the bias is added: 257 rounds to 256 twice.
    {"CONV2D bf16[1,1,1,2]:256,1 bf16[1,1,1,2] bf16[1]:1 bf16[1]:0 bf16[1]:0 -> bf16[1*4]:256 pad=0*4 stride=1,1 dilation=1,1 acc_type=fp32"},
    {"CONV2D fp8e4m3[1,1,2,1]:448,1.5 fp8e4m3[1*4]:448 fp16[1]:1 fp8e4m3[1]:0 fp8e4m3[1]:0 -> fp16[1,1,2,1]:inf,673 pad=0*4 stride=1,1 dilation=1,1 acc_type=fp16"},
    // Padding is skipped, so it makes no NaN of an infinite weight.
    {"DEPTHWISE_CONV2D fp32[1*4]:2 fp32[1,2,1,1]:inf,3 fp32[1]:1 fp32[1]:0 fp32[1]:0 -> fp32[1,1,2,1]:7,inf pad=0,0,1,1 stride=1,1 dilation=1,1 acc_type=fp32"},
    {"TRANSPOSE_CONV2D fp32[1,1,2,1]:2,3 fp32[1*4]:0.5 fp32[1]:10 fp32[1]:0 fp32[1]:0 -> fp32[1,1,5,1]:11,10,10,11.5,10 pad=0,0,0,1 stride=1,3 acc_type=fp32"},
    {"MATMUL int16[1,1,3]:-32768 int16[1,3,2]:-32768,32767,-32768,32767,-32768,32767 int16[1]:0 int16[1]:0 -> int48[1,1,2]:3221225472,-3221127168"},
    {"MATMUL fp16[1,1,3]:2048,1,1 fp16[1,3,1] fp16[1]:0 fp16[1]:0 -> fp16[1*3]:2048"},
    {"MATMUL fp16[1,1,3]:2048,1,1 fp16[1,3,1] fp16[1]:0 fp16[1]:0 -> fp32[1*3]:2050"},
    {"MATMUL fp8e5m2[1,1,2]:1.75,-6 fp8e5m2[1,2,1]:1.25,0.5 fp8e5m2[1]:0 fp8e5m2[1]:0 -> fp16[1*3]:-0.8125"},
    {"MATMUL fp32[1,2,1]:-0,inf fp32[1,1,2]:1,0 fp32[1]:0 fp32[1]:0 -> fp32[1,2,2]:0,0,inf,nan"},

    // Halves round away from zero, and padding does not count.
    {"AVG_POOL2D int8[1,1,4,1]:1,0,-1,0 int8[1]:0 int8[1]:0 -> int8[1,1,2,1]:1,-1 kernel=1,2 stride=1,2 pad=0*4 acc_type=int32"},
    {"AVG_POOL2D int16[1,2,1,2]:10,-32768,20,-32768 int16[1]:0 int16[1]:0 -> int16[1,3,1,2]:10,-32768,15,-32768,20,-32768 kernel=2,1 stride=1,1 pad=1,1,0,0 acc_type=int32"},
    {"AVG_POOL2D int8[1,1,3,2]:127,-128,127,-127,127,-127 int8[1]:-128 int8[1]:5 -> int8[1,1,1,2]:127,6 kernel=1,3 stride=1,1 pad=0*4 acc_type=int32"},
    {"AVG_POOL2D fp16[1,2,2,1]:2048,1,1,0 fp16[1]:0 fp16[1]:0 -> fp16[1*4]:512 kernel=2,2 stride=1,1 pad=0*4 acc_type=fp16"},
    {"AVG_POOL2D fp16[1,2,2,1]:2048,1,1,0 fp16[1]:0 fp16[1]:0 -> fp16[1*4]:512.5 kernel=2,2 stride=1,1 pad=0*4 acc_type=fp32"},
    {"AVG_POOL2D fp8e4m3[1,1,2,1]:448,320 fp8e4m3[1]:0 fp8e4m3[1]:0 -> fp8e4m3[1*4]:384 kernel=1,2 stride=1,1 pad=0*4 acc_type=fp16"},
    {"MAX_POOL2D int8[1,2,3,1]:-5,-9,-7,-128,-3,-8 -> int8[1,2,2,1]:-5,-7,-5,-3 kernel=2,2 stride=1,2 pad=1,0,1,0"},
    {"MAX_POOL2D fp32[1,1,8,1]:nan,1,1,nan,-inf,-inf,-0,0 -> fp32[1,1,4,1]:nan,nan,-inf,-0 kernel=1,2 stride=1,2 pad=0*4"},
    {"MAX_POOL2D fp8e5m2[1,1,6,1]:nan,1,-inf,nan,nan,nan -> fp8e5m2[1,1,3,1]:1,-inf,nan kernel=1,2 stride=1,2 pad=0*4 nan_mode=ignore"},

    // The first of equal values wins.
    {"ARGMAX int8[2,3,2]:1,5,7,5,7,2,-128,0,-128,1,-128,2 -> int32[2,2]:1,0,0,2 axis=1"},
    {"ARGMAX int8[2,700]:0*600,5,0*749,7,0 -> int32[2]:600,650 axis=1"},
    {"ARGMAX fp32[3,3]:inf,nan,nan,-0,0,-1,-inf -> int32[3]:1,0,0 axis=1"},
    {"ARGMAX fp8e5m2[3,3]:nan,-inf,nan,1,nan,2,nan -> int32[3]:1,2,0 axis=1 nan_mode=ignore"},
    {"ARGMAX int16[3]:-2,32767,4 -> int32[]:1 axis=0"},
    {"REDUCE_ALL bool[3,2]:1,1,1,0,0,0 -> bool[3,1]:1,0,0 axis=1"},
    {"REDUCE_ANY bool[2,3]:1,0,0,1,1,0 -> bool[1,3]:1,1,0 axis=0"},
    {"REDUCE_MAX int32[2,2]:-2147483648,-2147483648,16777217,16777216 -> int32[2,1]:-2147483648,16777217 axis=1"},
    {"REDUCE_MAX fp32[3,2]:1,nan,-inf,-inf,-0,0 -> fp32[3,1]:nan,-inf,-0 axis=1"},
    {"REDUCE_MAX fp16[2,2]:nan,-3,nan,nan -> fp16[2,1]:-3,nan axis=1 nan_mode=ignore"},
    {"REDUCE_MIN int8[2,2,2]:127,4,127,3,-128,0,5,1 -> int8[2,1,2]:127,3,-128,0 axis=1"},
    {"REDUCE_MIN fp32[3,2]:nan,1,inf,inf,-0,0 -> fp32[3,1]:nan,inf,0 axis=1"},
    {"REDUCE_MIN bf16[2,2]:3,nan,nan,nan -> bf16[2,1]:3,nan axis=1 nan_mode=ignore"},
    {"REDUCE_PRODUCT fp32[3,3]:2,-3,0.5,0,-1,1,inf,0,1 -> fp32[3,1]:-3,-0,nan axis=1"},
    {"REDUCE_PRODUCT fp16[3]:256,256,0.5 -> fp16[1]:inf axis=0"},
    {"REDUCE_SUM int32[3,2]:2147483647,1,-2147483648,2,1,3 -> int32[1,2]:0,6 axis=0"},
    {"REDUCE_SUM fp16[400,3]:1*1199,5 -> fp16[1,3]:400,400,404 axis=0"},
    {"REDUCE_SUM fp32[3,3]:16777216,1,1,1,1,16777216,-0 -> fp32[3,1]:16777216,16777218,0 axis=1"},
    {"REDUCE_SUM fp16[3]:2048,1,1 -> fp16[1]:2048 axis=0"},
    {"REDUCE_SUM bf16[3]:256,1,1 -> bf16[1]:258 axis=0"},

    // Integers come out times both numerators. A position half-way takes the later pixel.
    {"RESIZE int8[1,2,2,1]:0,10,20,-30 shape:2,1,2,1 shape:0,0 shape:0,0 -> int32[1,3,3,1]:0,20,40,40,0,-40,80,-20,-120 mode=bilinear"},
    {"RESIZE int16[1*4]:-32768 shape:2048*4 shape:0,0 shape:0,0 -> int48[1*4]:-137438953472 mode=bilinear"},
    {"RESIZE int8[1,1,2,1]:1,2 shape:1,1,2,1 shape:0,-1 shape:0,1 -> int8[1,1,5,1]:1,1,2,2,2 mode=nearest"},
    {"RESIZE fp16[2,3,1,1]:1,2,nan,-0,5,6 shape:1,2,1,1 shape:0,0 shape:0,0 -> fp16[2,2,1,1]:1,nan,-0,6 mode=nearest"},
    {"RESIZE fp32[1,2,1,2]:0,1,8,-1 shape:4,2,1,1 shape:-1,0 shape:1,0 -> fp32[1,4,1,2]:0,1,2,0.5,6,-0.5,8,-1 mode=bilinear"},

    {"CONCAT int8[2,1]:1,2 int8[2,2]:3,4,5,6 int8[2,1]:7,8 -> int8[2,4]:1,3,4,7,2,5,6,8 axis=1"},
    {"CONCAT fp8e4m3[1,2]:nan,-0 fp8e4m3[1,2]:448,1 -> fp8e4m3[2,2]:nan,-0,448,1 axis=0"},
    {"PAD int16[2,1]:1,2 shape:1,0,1,2 int16[1]:-7 -> int16[3,4]:-7*5,1,-7*3,2,-7,-7"},
    {"PAD fp32[1]:nan shape:0,1 fp32[1]:-0 -> fp32[2]:nan,-0"},
    {"RESHAPE int32[2,3]:1,2,3,4,5,6 shape:3,1,2 -> int32[3,1,2]:1,2,3,4,5,6"},
    {"RESHAPE bool[1,1]:1 shape: -> bool[]:1"},
    {"REVERSE int8[2,3,2]:0,1,2,3,4,5,6,7,8,9,10,11 -> int8[2,3,2]:4,5,2,3,0,1,10,11,8,9,6,7 axis=1"},
    {"SLICE bf16[3,4]:0,1,2,3,4,5,6,7,8,9,10,11 shape:1,2 shape:2,2 -> bf16[2,2]:6,7,10,11"},
    {"TILE int8[2,2]:1,2,3,4 shape:2,2 -> int8[4,4]:1,2,1,2,3,4,3,4,1,2,1,2,3,4,3,4"},
    {"TRANSPOSE int16[2,2,3]:0,1,2,3,4,5,6,7,8,9,10,11 -> int16[3,2,2]:0,3,6,9,1,4,7,10,2,5,8,11 perms=2,0,1"},
    {"GATHER fp16[2,2,2]:1,2,3,4,5,6,7,8 int32[2,3]:1,1,0,0,1,0 -> fp16[2,3,2]:3,4,3,4,1,2,5,6,7,8,5,6"},
    {"SCATTER int8[2,3,2]:0 int32[2,2]:2,0,1,2 int8[2,2,2]:1,2,3,4,5,6,7,8 -> int8[2,3,2]:3,4,0,0,1,2,0,0,5,6,7,8"},

    {"CONST -> int4[3]:-7,7,-1"},
    {"CONST -> int48[2]:-140737488355328,140737488355327"},
    {"CONST_SHAPE -> shape:-2147483648,0,7"},
    {"IDENTITY int48[2]:-140737488355328,1 -> int48[2]:-140737488355328,1"},
    {"VARIABLE -> @fp16[2]:1.5,-0"},
    {"VARIABLE_READ @int8[2]:3,-4 -> int8[2]:3,-4"},
    {"VARIABLE_WRITE fp32[2]:nan,2 -> @fp32[2]:nan,2"},
    {"COND_IF bool[]:0 int8[2]:3,4 fp32[]:5 -> int8[2]:3,4 fp32[]:5 blocks=then,else"},
    {"WHILE_LOOP int8[2]:3,4 -> int8[2]:3,4 blocks=cond,body"},
    {"CUSTOM int8[2]:100,-3 int8[2]:100,1 -> int8[2]:127,-2 domain_name=example operator_name=SaturatingAdd"},
};
// clang-format on

}  // namespace

std::vector<ValueCase> tensorValueCases() { return {std::begin(kCases), std::end(kCases)}; }

}  // namespace assay::test

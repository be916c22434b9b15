#include "samples/rule_case.h"

namespace assay::samples {
namespace {

/// `trip` edits each operator's sample, and `inside` edits the result of that. A pair serves
/// every edition that has the operator, unless `trip` sets the version.
struct Pair {
  std::string_view operators;
  std::string_view rule;
  std::string_view trip;
  std::string_view inside;
  /// Starts from the sample for scales.
  bool is_scaled = false;
};

constexpr std::string_view kPools = "AVG_POOL2D MAX_POOL2D AVG_POOL2D_ADAPTIVE MAX_POOL2D_ADAPTIVE";
constexpr std::string_view kDilated = "CONV2D DEPTHWISE_CONV2D CONV2D_BLOCK_SCALED";
constexpr std::string_view kWindows =
    "AVG_POOL2D MAX_POOL2D AVG_POOL2D_ADAPTIVE MAX_POOL2D_ADAPTIVE CONV2D DEPTHWISE_CONV2D "
    "CONV2D_BLOCK_SCALED";
constexpr std::string_view kAllWindows =
    "AVG_POOL2D MAX_POOL2D AVG_POOL2D_ADAPTIVE MAX_POOL2D_ADAPTIVE CONV2D DEPTHWISE_CONV2D "
    "TRANSPOSE_CONV2D CONV2D_BLOCK_SCALED";
constexpr std::string_view kConvolutions = "CONV2D CONV3D DEPTHWISE_CONV2D TRANSPOSE_CONV2D";
constexpr std::string_view kShifts =
    "ARITHMETIC_RIGHT_SHIFT LOGICAL_LEFT_SHIFT LOGICAL_RIGHT_SHIFT";
constexpr std::string_view kBroadcasting =
    "ADD SUB MUL INTDIV POW MAXIMUM MINIMUM BITWISE_AND BITWISE_OR BITWISE_XOR LOGICAL_AND "
    "LOGICAL_OR LOGICAL_XOR ARITHMETIC_RIGHT_SHIFT LOGICAL_LEFT_SHIFT LOGICAL_RIGHT_SHIFT EQUAL "
    "GREATER GREATER_EQUAL SELECT";
constexpr std::string_view kAlongAxis =
    "ARGMAX ARGMIN DIM REDUCE_ALL REDUCE_ANY REDUCE_MAX REDUCE_MIN REDUCE_PRODUCT REDUCE_SUM "
    "CONCAT REVERSE";

constexpr std::string_view kSeparateScales =
    "CAST_TO_BLOCK_SCALED CAST_FROM_BLOCK_SCALED MATMUL_T_BLOCK_SCALED CONV2D_BLOCK_SCALED";
constexpr std::string_view kOptionalScales = "RESHAPE_BLOCK_SCALED ROW_GATHER_BLOCK_SCALED";
constexpr std::string_view kShapeDivisions = "MOD_SHAPE DIV_CEIL_SHAPE DIV_FLOOR_SHAPE";
constexpr std::string_view kBinaryShapes =
    "ADD_SHAPE SUB_SHAPE MUL_SHAPE MAX_SHAPE MIN_SHAPE MOD_SHAPE DIV_CEIL_SHAPE DIV_FLOOR_SHAPE";

// clang-format off
constexpr Pair kErrors[] = {
    {kBroadcasting, "broadcast-rank", "in1=[3]", "in1=[1,3]"},
    {kBroadcasting, "broadcast", "in1=[2,2]", "in1=[2,1]"},
    {kBroadcasting, "broadcast", "in0=[3,3]", "in0=[1,3]"},
    {kBroadcasting, "output-shape", "in0=[1,1] in1=[1,1] out0=[3,3]", "in0=[2,3] out0=[2,3]"},
    {"SELECT", "broadcast", "in2=[2,2]", "in2=[2,1]"},
    {kAlongAxis, "axis", "axis=2", "axis=1"},
    {kAlongAxis, "axis", "axis=-1", "axis=1"},

    {kAllWindows, "length", "stride=1", "stride=1,1"},
    {kAllWindows, "length", "pad=0*5", "pad=0*4"},
    {kAllWindows, "stride", "stride=0,1", "stride=1,1"},
    {kAllWindows, "stride", "stride=1,0", "stride=1,1"},
    {kWindows, "negative-pad", "pad=-1,1,0,0", "pad=0*4"},
    {kWindows, "negative-pad", "pad=0,0,1,-1", "pad=0*4"},
    {kWindows, "stride-remainder", "stride=3,1 out0=[2,1,3,2]", "stride=2,1 out0=[2,2,3,2]"},
    {kWindows, "stride-remainder", "stride=1,3 out0=[2,3,1,2]", "pad=0,0,0,1 out0=[2,3,2,2]"},
    {kWindows, "output-height", "out0=[2,4,3,2]", "pad=0,1,0,0"},
    {kWindows, "output-width", "out0=[2,3,4,2]", "pad=0,0,1,0"},
    {kPools, "length", "kernel=2,3,1", "kernel=2,3"},
    {kPools, "kernel", "kernel=0,3 out0=[2,5,3,2]", "kernel=1,3 out0=[2,4,3,2]"},
    {kPools, "pad-over-kernel", "pad=2,0,0,0 out0=[2,5,3,2]", "pad=1,1,0,0"},
    {kPools, "pad-over-kernel", "pad=0,0,0,3 out0=[2,3,6,2]", "pad=0,0,1,2"},
    {kDilated, "length", "dilation=1", "dilation=1,1"},
    {kDilated, "dilation", "dilation=1,0", "dilation=1,1"},
    {"CONV3D", "length", "stride=1,1", "stride=1*3"},
    {"CONV3D", "stride", "stride=0,1,1", "stride=1*3"},
    {"CONV3D", "dilation", "dilation=1,1,0", "dilation=1*3"},
    {"CONV3D", "negative-pad", "pad=1,-1,0*4", "pad=0*6"},
    {"CONV3D", "stride-remainder", "stride=2,1,1", "pad=1,0*5"},
    {"CONV3D", "output-depth", "out0=[2,3,3,3,2]", "pad=0,1,0*4"},
    {"CONV3D", "output-height", "out0=[2,2,4,3,2]", "pad=0,0,1,0*3"},
    {"CONV3D", "output-width", "out0=[2,2,3,4,2]", "pad=0*5,1"},
    {"TRANSPOSE_CONV2D", "out-pad", "pad=-2,0,0,0 out0=[2,3,7,2]", "pad=-1,-1,0,0"},
    {"TRANSPOSE_CONV2D", "out-pad", "pad=0,0,0,-3 out0=[2,5,4,2]", "pad=0,0,-1,-2"},
    {"TRANSPOSE_CONV2D", "output-height", "out0=[2,8,7,2]", "stride=2,1"},
    {"TRANSPOSE_CONV2D", "output-width", "out0=[2,5,8,2]", "pad=0,0,0,1"},
    {"CONV2D DEPTHWISE_CONV2D TRANSPOSE_CONV2D", "dimension", "in0=[2,4,5,1]", "in0=[2,4,5,2]"},
    {"CONV3D", "dimension", "in0=[2,3,4,5,1]", "in1=[2,2,2,3,1]"},
    {kConvolutions, "bias-length", "in2=[3]", "in2=[1]"},
    {kConvolutions, "zero-point", "in0=int16 in2=int48 in3=int16:1 in4=:5 out0=int48 acc_type=int48", "in3=:0"},
    {kConvolutions, "zero-point", "in1=int4 in3=:5 in4=int4:1", "in4=:0"},
    {kConvolutions, "zero-point", "in1=int4 in4=~int4:1", "in4=:0"},
    {kConvolutions, "types", "acc_type=int48", "acc_type=int32"},
    {"AVG_POOL2D AVG_POOL2D_ADAPTIVE", "zero-point", "in0=int16 in1=int16:1 in2=int16 out0=int16", "in1=:0"},
    {"AVG_POOL2D AVG_POOL2D_ADAPTIVE", "zero-point", "in0=fp32 in1=fp32 in2=fp32:nan out0=fp32 acc_type=fp32", "in2=:-0"},
    {"MATMUL MATMUL_T", "zero-point", "in0=int16 in1=int16 in2=int16:1 in3=int16 out0=int48", "in2=:0"},
    {"MATMUL MATMUL_T", "zero-point", "in0=int16 in1=int16 in2=int16 in3=int16:-1 out0=int48", "in3=:0"},
    {"MATMUL", "dimension", "version=1.0 in1=[1,3,4]", "in1=[2,3,4]"},
    {"MATMUL MATMUL_T", "batch", "version=1.1 in0=[3,2,3] out0=[3,2,4]", "in0=[3,1,2,3] out0=[3,2,2,4]"},
    {"MATMUL_T", "dimension", "in1=[2,4,2]", "in0=[2,2,2]"},
    {"MATMUL", "dimension", "in1=[2,2,4]", "in0=[2,2,2]"},
    {"FFT2D", "power-of-two", "in0=[2,3,4] in1=[2,3,4]", "in0=[2,2,4] in1=[2,2,4]"},
    {"FFT2D", "dimension", "in1=[2,2,2]", "in1=[2,2,4]"},
    {"RFFT2D", "power-of-two", "in0=[2,2,5]", "in0=[2,2,4]"},

    {"CLAMP", "bounds-order", "min_val=6.5", "min_val=6"},
    {"CLAMP", "bounds-order", "in0=int8 out0=int8 min_val=0 max_val=-1", "min_val=-1"},
    {"CLAMP", "bounds-nan", "min_val=nan", "min_val=-inf"},
    {"CLAMP", "bounds-nan", "max_val=nan", "max_val=inf"},
    {"NEGATE", "zero-point", "in1=:1", "in0=int8 in1=int8 in2=int8 out0=int8"},
    {"NEGATE", "zero-point", "in2=~:-1", "in2=:0"},

    {"CONCAT", "input-shape", "in1=[1,3]", "in1=[2,3]"},
    {"CONCAT", "input-shape", "in1=[2,3,1]", "in1=[2,1] out0=[2,4]"},
    {"PAD", "length", "in1=:1,2", "in1=:0,0,1,2"},
    {"PAD", "negative-padding", "in1=:0,0,-1,4", "in1=:0,0,0,3"},
    {"RESHAPE", "element-count", "in0=[13]", "in0=[12]"},
    {"RESHAPE", "length", "in1=:2,6", "out0=[2,6]"},
    {"RESHAPE", "output-shape", "in1=:-1,2,3", "in1=:2,2,3"},
    {"SLICE", "length", "in1=:0", "in1=:0,0"},
    {"SLICE", "length", "in2=:2,2,1", "in2=:2,2"},
    {"SLICE", "negative-start", "in1=:0,-1", "in1=:0,0"},
    {"SLICE", "size", "in2=:2,0 out0=[2,0]", "in2=:2,1 out0=[2,1]"},
    {"SLICE", "outside-input", "in1=:0,2", "in1=:0,1"},
    {"TILE", "length", "in1=:2", "in1=:1,2"},
    {"TRANSPOSE", "length", "perms=1,0,2", "perms=1,0"},
    {"TRANSPOSE", "perms-range", "perms=2,0", "perms=1,0"},
    {"TRANSPOSE", "perms-range", "perms=1,-1", "perms=1,0"},
    {"TRANSPOSE", "perms-repeat", "perms=1,1 out0=[3,3] in0=[3,3]", "perms=0,1"},
    {"ROW_GATHER ROW_GATHER_BLOCK_SCALED", "row-count", "in2=:0 out0=[2,0,4]", "in2=:1 out0=[2,2,4]"},
    {"GATHER ROW_GATHER ROW_GATHER_BLOCK_SCALED", "dimension", "in1=[1,2]", "in1=[2,2]"},
    {"SCATTER", "dimension", "in1=[1,2]", "in1=[2,2]"},
    {"SCATTER", "dimension", "in2=[1,2,4]", "in2=[2,2,4]"},
    {"SCATTER", "dimension", "in2=[2,1,4]", "in1=[2,1]"},
    {"SCATTER", "dimension", "in2=[2,2,3]", "in2=[2,2,4]"},

    {"RESIZE", "mode", "mode=bilinear", "out0=int32"},
    {"RESIZE", "mode", "out0=int32", "mode=bilinear"},
    {"RESIZE", "mode", "in0=fp32 out0=fp32 mode=unknown", "mode=nearest"},
    {"RESIZE", "image-size", "in0=[1,16384,1,1] in1=:1*4 in3=:-1,0 out0=[1,16383,1,1]", "in0=[1,16383,1,1] in3=:0,0"},
    {"RESIZE", "image-size", "in0=[1,1,8192,1] in3=:0,1 out0=[1,1,16384,1]", "in3=:0,0 out0=[1,1,16383,1]"},
    {"RESIZE", "length", "in1=:2,1", "in1=:2,1,2,1"},
    {"RESIZE", "length", "in2=:0", "in2=:0,0"},
    {"RESIZE", "length", "in3=:0,0,0", "in3=:0,0"},
    {"RESIZE", "scale-sign", "in1=:0,1,2,1 out0=[2,2,5,2]", "in1=:1,1,2,1"},
    {"RESIZE", "scale-sign", "in1=:2,1,2,0", "in1=:2,1,2,1"},
    {"RESIZE", "scale-numerator", "in1=:2049,2049,2,1 out0=[2,2,5,2]", "in1=:2048,2048,2,1"},
    {"RESIZE", "downscale", "in0=[2,1,3,2] in1=:2,32,2,1 out0=[2,1,5,2]", "in1=:2,31,2,1"},
    {"RESIZE", "offset", "in2=:-3,0 out0=[2,6,5,2]", "in2=:-2,0 out0=[2,5,5,2]"},
    {"RESIZE", "offset", "in0=[2,2,17,2] in2=:0,32 out0=[2,3,1,2]", "in2=:0,31 out0=[2,3,2,2]"},
    {"RESIZE", "border", "in3=:2,0 out0=[2,5,5,2]", "in3=:1,0 out0=[2,4,5,2]"},
    {"RESIZE", "border", "in0=[2,2,18,2] in3=:0,-33 out0=[2,3,2,2]", "in3=:0,-32 out0=[2,3,3,2]"},
    {"RESIZE", "scale-remainder", "in1=:3,2,2,1", "in3=:1,0"},

    {"RESCALE", "rounding-mode", "rounding_mode=unknown", "rounding_mode=inexact_round"},
    {"RESCALE", "multiplier-type", "scale32=1", "in1=int32"},
    {"RESCALE", "multiplier-type", "in1=int32", "scale32=1"},
    {"RESCALE", "scale32-input", "in0=int48 in1=int32 in3=int48 scale32=1", "in1=int16 scale32=0"},
    {"RESCALE", "double-round", "rounding_mode=double_round", "in1=int32 scale32=1"},
    {"RESCALE", "both-unsigned", "input_unsigned=1 output_unsigned=1", "input_unsigned=0"},
    {"RESCALE", "unsigned-width", "input_unsigned=1 in4=int32 out0=int32", "in4=int16 out0=int16"},
    {"RESCALE", "unsigned-width", "input_unsigned=1 in0=int32 in3=int32", "in0=int16 in3=int16"},
    {"RESCALE", "unsigned-width", "output_unsigned=1 in4=int32 out0=int32", "in4=int16 out0=int16"},
    {"RESCALE", "unsigned-width", "output_unsigned=1 in0=int48 in3=int48", "in0=int16 in3=int16"},
    {"RESCALE", "per-channel-rank", "per_channel=1 in0=[] out0=[]", "in0=[1] out0=[1]"},
    {"RESCALE", "length", "per_channel=1 in1=[3]", "in2=[3]"},
    {"RESCALE", "length", "in1=[3] in2=[3]", "per_channel=1"},
    {"RESCALE", "zero-point", "in0=int16 in3=int16:-32768", "input_unsigned=1"},
    {"RESCALE", "zero-point", "out0=int16 in4=int16:32767 output_unsigned=1", "in4=:32768"},
    {"RESCALE", "zero-point", "in0=int32 in3=int32:1", "in3=:0"},
    {"RESCALE", "target", "rounding_mode=inexact_round extensions=doubleround", "extensions=inexactround"},
    {"RESCALE", "target", "rounding_mode=double_round scale32=1 in1=int32 extensions=inexactround", "extensions=doubleround"},
    {"RESCALE", "types", "in3=shape:0 input_unsigned=1", "in3=int8"},

    {"ARITHMETIC_RIGHT_SHIFT", "target", "version=1.1 in0=int64 in1=int64 out0=int64 round=1 profiles=fp extensions=int64", "round=0"},
    {kBinaryShapes, "dimension", "in1=:2", "in1=:2,3"},
    {"ASSERT_EQUAL_SHAPE", "dimension", "in1=:7", "in0=:7"},
    {"ASSERT_EQUAL_SHAPE", "unequal", "in1=:7,1", "allow_broadcast=1"},
    {"ASSERT_EQUAL_SHAPE", "unequal", "in0=:2,3 allow_broadcast=1", "in0=:1,3"},
    {"CONCAT_SHAPE", "empty-input", "in1=: out0=[1]", "in1=:3 out0=[2]"},
    {"SLICE_SHAPE", "range", "in1=:2", "in1=:1"},
    {"SLICE_SHAPE", "range", "in1=:-1", "in1=:0"},
    {"CONST", "int4-range", "out0=int4:7,-8", "out0=:7,-7"},
    {"SLICE_SHAPE", "range", "in2=:0 out0=[0]", "in2=:1 out0=[1]"},

    {"CAST", "input-unsigned", "version=1.0 in0=int16 input_unsigned=1", "input_unsigned=0"},
    {"CAST", "input-unsigned", "version=1.1 input_unsigned=1", "in0=int32"},
    {"CAST", "input-unsigned", "version=1.1 in0=bool input_unsigned=1", "in0=int16"},
    {"CAST", "whole-blocks", "in0=[] out0=bs_mxint8[]", "in0=[32] out0=[32]", true},
    {"SLICE", "block-start", "in0=bs_mxint8 out0=bs_mxint8 in1=:0,16", "in1=:0,64", true},
    {"TRANSPOSE", "block-axis", "in0=bs_mxint8[2,32,32] out0=bs_mxint8[2,32,32] perms=0,2,1", "perms=0,1,2", true},
    {"RESIZE", "mode", "in0=bs_mxint8 out0=bs_mxint8 mode=bilinear", "mode=nearest", true},
    {"CONV2D CONV3D TRANSPOSE_CONV2D", "zero-point", "in0=bs_mxint8 in3=:1 acc_type=fp32", "in3=:0", true},
    {kSeparateScales, "block-size", "block_size=1", "block_size=32"},
    {kSeparateScales, "block-size", "block_size=0", "block_size=32"},
    {kOptionalScales, "block-size", "block_size=32", "block_size=1"},
    {kOptionalScales, "block-size", "block_size=1", "block_size=32", true},
    {kOptionalScales, "types", "in1=fp8e4m3", "in1=fp8ue8m0", true},
    {kOptionalScales, "types", "in0=fp16 out0=fp16", "in0=fp8e5m2 out0=fp8e5m2", true},
    {kOptionalScales, "types", "in0=mxint8 out0=mxint8", "in0=fp8e5m2 out0=fp8e5m2"},
    {"CAST_TO_BLOCK_SCALED", "whole-blocks", "in0=[2,65] out0=[2,65]", "in0=[2,64] out0=[2,64]"},
    {"CAST_FROM_BLOCK_SCALED", "whole-blocks", "in0=[2,65] out0=[2,65]", "in0=[2,64] out0=[2,64]"},
    {"CAST_FROM_BLOCK_SCALED", "scale-shape", "in1=[2,1]", "in0=[2,32] out0=[2,32]"},
    {"CAST_FROM_BLOCK_SCALED", "scale-shape", "in1=[4]", "in1=[2,2]"},
    {"MATMUL_T_BLOCK_SCALED", "whole-blocks", "in0=[2,2,48] in2=[2,3,48]", "in0=[2,2,32] in2=[2,3,32]"},
    {"MATMUL_T_BLOCK_SCALED", "scale-shape", "in3=[1,3,1]", "in2=[1,3,32]"},
    {"MATMUL_T_BLOCK_SCALED", "dimension", "in0=[2,2,64] in1=[2,2,2]", "in2=[2,3,64] in3=[2,3,2]"},
    {"MATMUL_T_BLOCK_SCALED", "batch", "in0=[1,2,32] in1=[1,2,1] out0=[1,2,3]", "in2=[1,3,32] in3=[1,3,1]"},
    {"CONV2D_BLOCK_SCALED", "whole-blocks", "in0=[2,4,5,48] in2=[2,2,3,48]", "in0=[2,4,5,32] in2=[2,2,3,32]"},
    {"CONV2D_BLOCK_SCALED", "scale-shape", "in1=[2,4,1,1]", "in1=[2,4,5,1]"},
    {"CONV2D_BLOCK_SCALED", "dimension", "in0=[2,4,5,64] in1=[2,4,5,2]", "in2=[2,2,3,64] in3=[2,2,3,2]"},
    {"CONV2D_BLOCK_SCALED", "bias-length", "in4=[3]", "in4=[1]"},
    {"RESHAPE_BLOCK_SCALED", "element-count", "in0=[2,5]", "in0=[3,4]"},
    {"RESHAPE_BLOCK_SCALED", "length", "in1=:2,6", "out0=[2,6]"},
    {"RESHAPE_BLOCK_SCALED", "whole-blocks", "in2=:2,4,16 out0=[2,4,16]", "in2=:2,2,32 out0=[2,2,32]", true},
    {"RESHAPE_BLOCK_SCALED", "scale-shape", "in1=[4,1]", "in0=[4,32]", true},
    {"RESHAPE_BLOCK_SCALED", "output-shape", "out1=[2,1,2]", "out1=[2,2,1]", true},
    {"ROW_GATHER_BLOCK_SCALED", "whole-blocks", "in0=[2,3,33] out0=[2,4,33]", "in0=[2,3,32] out0=[2,4,32]", true},
    {"ROW_GATHER_BLOCK_SCALED", "scale-shape", "in1=[2,2,1]", "in0=[2,2,32]", true},
    {"ROW_GATHER_BLOCK_SCALED", "output-shape", "out1=[2,2,1]", "out1=[2,4,1]", true},

    {"CUSTOM", "rejected", "in1=[3,2]", "in1=[2,3]"},
    {"COND_IF", "condition", "in0=[2]", "in0=[1,1]"},
    {"WHILE_LOOP", "carried-values", "out0=[3,2]", "out0=[2,3]"},
    {"WHILE_LOOP", "carried-values", "out0=int16", "in0=int16"},
};

constexpr Pair kLevelChecks[] = {
    {kPools, "kernel-limit", "in0=[1,1,1,2] out0=[1,1,1,2] kernel=8193,1 pad=8192,0*3", "kernel=8192,1 pad=8191,0*3"},
    {kPools, "kernel-limit", "in0=[1,1,1,2] out0=[1,1,1,2] kernel=1,8193 pad=0*3,8192", "level=none"},
    // A pad of 8192 would need a kernel past the limit.
    {kPools, "pad-limit", "in0=[1,1,1,2] out0=[1,1,1,2] kernel=8194,1 pad=8193,0*3", "kernel=8192,1 pad=8191,0*3"},
    {kPools, "stride-limit", "in0=[2,2,5,2] out0=[2,1,3,2] stride=8193,1", "stride=8192,1"},
    {kDilated, "stride-limit", "out0=[2,2,3,2] stride=8193,1 pad=8191,0*3", "stride=8192,1 pad=8190,0*3"},
    {kDilated, "kernel-limit", "dilation=4097,1 pad=4096,0*3", "dilation=4096,1 pad=4095,0*3"},
    {kDilated, "pad-limit", "out0=[2,3,3,2] stride=4098,1 pad=8193,1,0,0", "pad=8192,2,0,0"},
    {"CONV3D", "kernel-limit", "dilation=4097,1,1 pad=4096,0*5", "dilation=4096,1,1 pad=4095,0*5"},
    {"CONV3D", "stride-limit", "in0=[2,2,4,5,2] out0=[2,1,3,3,2] stride=8193,1,1", "stride=8192,1,1"},
    {"CONV3D", "pad-limit", "in0=[2,1,4,5,2] stride=8192,1,1 pad=0,8193,0*4", "pad=1,8192,0*4"},
    {"TRANSPOSE_CONV2D", "kernel-limit", "in0=[1,1,1,2] in1=[2,1,8193,2] out0=[1,1,2,2] pad=0,0,-8191,0", "in1=[2,1,8192,2] out0=[1,1,1,2]"},
    {"TRANSPOSE_CONV2D", "stride-limit", "in0=[2,1,5,2] out0=[2,2,7,2] stride=8193,1", "stride=8192,1"},
    {"TRANSPOSE_CONV2D", "pad-limit", "in0=[1,1,1,2] in1=[2,1,1,2] out0=[1,8194,1,2] pad=8193,0*3", "pad=8192,1,0,0"},
    {"FFT2D", "kernel-limit", "evaluate=0 in0=[1,16384,1] in1=[1,16384,1] out0=[1,16384,1] out1=[1,16384,1]",
     "in0=[1,8192,1] in1=[1,8192,1] out0=[1,8192,1] out1=[1,8192,1]"},
    {"RFFT2D", "kernel-limit", "evaluate=0 in0=[1,1,16384] out0=[1,1,8193] out1=[1,1,8193]",
     "in0=[1,1,8192] out0=[1,1,4097] out1=[1,1,4097]"},
    {"RESIZE", "scale-limit", "in0=[2,1,3,2] in1=:514,2,2,1 out0=[2,1,5,2]", "in1=:513,2,2,1"},
    {"RESIZE", "scale-limit", "in0=[2,2,1,2] in1=:2,1,2049,1 out0=[2,3,1,2] level=none", "in1=:2,1,2048,1"},
    {kBinaryShapes, "length-limit", "in0=:1*17 in1=:1*17 out0=[17]", "in0=:1*16 in1=:1*16 out0=[16]"},
    {"EXP2_SHAPE LOG2_CEIL_SHAPE LOG2_FLOOR_SHAPE", "length-limit", "in0=:1*65 out0=[65] level=none", "in0=:1*64 out0=[64]"},
    {"ASSERT_EQUAL_SHAPE", "length-limit", "in0=:1*17 in1=:1*17", "level=none"},
    {"CONCAT_SHAPE", "length-limit", "in0=:1*16 out0=[17]", "in0=:1*15 out0=[16]"},
    {"SLICE_SHAPE", "length-limit", "in0=:1*17", "in0=:1*16"},
    // The limit is on the operand here, and outranks the error in the result's shape.
    {"ABS CAST CLAMP EXP LOGICAL_NOT NEGATE RESCALE REVERSE", "rank-limit", "in0=[2,3,1*5]", "in0=[2,3]"},
};

constexpr Pair kRequires[] = {
    {"ADD", "overflow", "in0=:2147483647", "in0=:2147483646"},
    {"ADD", "overflow", "in0=:-2147483648 in1=:-1", "in1=:0"},
    {"SUB", "overflow", "in0=:-2147483648", "in0=:-2147483647"},
    {"SUB", "overflow", "in0=:0 in1=:-2147483648", "in0=:-1"},
    {"INTDIV", "overflow", "in0=:-2147483648 in1=:-1", "in0=:-2147483647"},
    {"INTDIV", "zero-divisor", "in1=:1,0,1", "in1=:-1"},
    {"ABS NEGATE", "overflow", "in0=:-2147483648", "in0=:-2147483647"},
    {kShifts, "shift-range", "in1=:32", "in1=:31"},
    {kShifts, "shift-range", "in1=:-1", "in1=:0"},
    {kShifts, "shift-range", "in0=int16 in1=int16:16 out0=int16", "in1=:15"},
    {kShifts, "shift-range", "in0=int8 in1=int8:8 out0=int8", "in1=:7"},
    {"ADD", "overflow", "version=1.1 in0=int64:1e19 in1=int64:1 out0=int64", "in1=:0"},
    {"SUB", "overflow", "version=1.1 in0=int64:0 in1=int64:-1e19 out0=int64", "in0=:-1"},
    {"INTDIV", "overflow", "version=1.1 in0=int64:-1e19 in1=int64:-1 out0=int64", "in0=:1e19"},
    {"ABS", "overflow", "version=1.1 in0=int64:-1e19 out0=int64", "in0=:1e19"},
    {"NEGATE", "overflow", "version=1.1 in0=int64:-1e19 in1=int64 in2=int64 out0=int64", "in0=:1e19"},
    {"REDUCE_SUM", "accumulator-overflow", "version=1.1 in0=int64:1e19,1,-1,0 out0=int64", "in0=:1e19,-1,1,0"},
    {kShifts, "shift-range", "version=1.1 in0=int64 in1=int64:64 out0=int64", "in1=:63"},
    {"MUL", "shift-type", "version=1.1 in0=int64 in1=int64 out0=int64 in2=:1", "in2=:0"},
    {"MUL", "shift-range", "in2=:64", "in2=:63"},
    {"MUL", "shift-range", "in2=:-1", "in2=:0"},
    {"MUL", "shift-type", "in0=int16 in1=int16 in2=:1", "in2=:0"},
    {"MUL", "shift-type", "in0=fp32 in1=fp32 out0=fp32 in2=:1", "in2=:0"},
    // 65535 * 65537 is 2^32 - 1, half of which rounds up to 2^31.
    {"MUL", "overflow", "in0=:65535 in1=:65537 in2=:1", "in0=:2147483647 in1=:2"},
    {"MUL", "overflow", "in0=:-2147483648 in1=:3 in2=:1", "in1=:2"},
    {"POW", "negative-base", "in0=:-0x1p-149 in1=:2", "in0=:-0"},
    {"POW", "zero-base", "in0=:0 in1=:0", "in1=:0x1p-149"},
    {"POW", "not-finite", "in0=:inf", "in0=:3e38"},
    {"POW", "not-finite", "in1=:nan", "in1=:-3e38"},
    {"CAST", "nan", "in0=:1,nan,1", "in0=:inf"},
    {"TABLE", "length", "in1=[255]", "in1=[256]"},
    {"TABLE", "length", "in0=int16 in1=int16[514] out0=int32", "in1=[513]"},
    {"TABLE", "slope", "in0=int16:-32768 in1=int16[513]:-1,32767 out0=int32", "in1=:0,32767"},
    {"TABLE", "slope", "in0=int16:-32768 in1=int16[513]:1,-32768 out0=int32", "in0=:-32640"},
    {"GATHER SCATTER", "index-range", "in1=:0,3,0,1", "in1=:0,2,0,1"},
    {"GATHER SCATTER", "index-range", "in1=:1,2,-1,1", "in1=:1,2,0,1"},
    {"GATHER SCATTER", "index-range", "version=1.1 in1=int64:0,4294967297,0,1", "in1=:0,1,0,1"},
    {"ROW_GATHER ROW_GATHER_BLOCK_SCALED", "index-range", "in1=:0,2", "in1=:0,1"},
    {"ROW_GATHER_BLOCK_SCALED", "index-range", "in2=:0,2", "in2=:0,1", true},
    {"ROW_GATHER", "index-range", "in1=int64:1e19", "in1=:1"},
    {"SCATTER", "index-repeat", "in1=:0,1,2,2", "in1=:0,1,1,0"},

    {"REDUCE_SUM", "accumulator-overflow", "in0=:2147483647,1,-1,0", "in0=:2147483647,-1,1,0"},
    {"REDUCE_SUM", "accumulator-overflow", "in0=:-2147483648,-1,0", "in0=:-2147483647,-1,0"},
    // 33025 products of 255 by 255 are 2^31 - 33023. The last product is 130 or 129 by 255.
    {"MATMUL", "accumulator-overflow",
     "in0=[1,1,33026]:127*33025,2 in1=[1,33026,1]:127 in2=:-128 in3=:-128 out0=[1,1,1]", "in0=:127*33025,1"},
    {"MATMUL_T", "accumulator-overflow",
     "in0=[1,33026]:127*33025,2 in1=[1,33026]:127 in2=:-128 in3=:-128 out0=[1,1]", "in0=:127*33025,1"},
    {"CONV2D TRANSPOSE_CONV2D", "accumulator-overflow",
     "in0=[1,1,1,33026]:127*33025,2 in1=[1,1,1,33026]:127 in2=[1]:-1000 in3=:-128 in4=:-128 out0=[1*4]", "in0=:127*33025,1"},
    {"CONV3D", "accumulator-overflow",
     "in0=[1*4,33026]:127*33025,2 in1=[1*4,33026]:127 in2=[1]:-1000 in3=:-128 in4=:-128 out0=[1*5]", "in0=:127*33025,1"},
    {"DEPTHWISE_CONV2D", "accumulator-overflow",
     "in0=[1,98,337,1]:127*33025,2 in1=[98,337,1,1]:127 in2=[1]:-1000 in3=:-128 in4=:-128 out0=[1*4]", "in0=:127*33025,1"},
    {"AVG_POOL2D AVG_POOL2D_ADAPTIVE", "accumulator-overflow",
     "in0=int16[1,9,7282,1]:-32768*65536,-1,0 in1=int16 in2=int16 out0=int16[1*4] kernel=9,7282", "in0=:-32768*65536,0"},
    {kConvolutions, "bias-overflow", "in0=:1,0 in2=:2147483647", "in2=:2147483646"},
    {kConvolutions, "bias-overflow",
     "in0=int16:-1,0 in2=int48:-140737488355328 in3=int16 out0=int48 acc_type=int48", "in2=:-140737488355327"},

    {"RESCALE", "multiplier-sign", "in1=:-1", "in1=:0"},
    {"RESCALE", "shift-range", "in2=:1", "in2=:2"},
    {"RESCALE", "shift-range", "in2=:63", "in2=:62"},
    {"RESCALE", "value-range", "scale32=1 in1=int32 in2=:7 in0=:64", "in0=:63"},
    {"RESCALE", "value-range", "scale32=1 in1=int32 in2=:7 in0=:-64 in3=:1", "in3=:0"},
    {"RESCALE", "result-range", "in0=int48:2147483648 in3=int48", "in0=:2147483647"},
    {"RESCALE", "result-range", "in0=int48:-2147483649 in3=int48", "in0=:-2147483648"},
    {"RESCALE", "zero-point-overflow", "in0=int32:2147483647 in3=int32 in4=:1", "in0=:2147483646"},

    {"ADD_SHAPE", "overflow", "in0=:2147483646,3", "in0=:2147483645,3"},
    {"ADD_SHAPE", "overflow", "in0=:1e19,3 level=none", "in0=:2147483646,3"},
    {"SUB_SHAPE", "overflow", "in0=:-2147483647,3", "in0=:-2147483646,3"},
    {"MUL_SHAPE", "overflow", "in0=:1073741824,3", "in0=:-1073741824,3"},
    {kShapeDivisions, "negative-dividend", "in0=:7,-1", "in0=:7,0"},
    {kShapeDivisions, "divisor", "in1=:2,0", "in1=:2,1"},
    {"EXP2_SHAPE", "exponent", "in0=:-1,0", "in0=:0,0"},
    {"EXP2_SHAPE", "exponent", "in0=:31,0", "in0=:30,0"},
    {"EXP2_SHAPE", "exponent", "in0=:63,0 level=none", "in0=:62,0"},
    {"LOG2_CEIL_SHAPE LOG2_FLOOR_SHAPE", "domain", "in0=:1,0", "in0=:1,1"},

    {"VARIABLE_READ VARIABLE_WRITE", "mismatch", "out0=[3,2]", "in0=[3,2]"},
    {"VARIABLE_READ VARIABLE_WRITE", "mismatch", "out0=fp32", "in0=fp32"},
    {"CUSTOM", "unpredictable", "implementation_attrs=strict in0=:127", "in0=:126"},
};
// clang-format on

void addPairs(std::span<const Pair> pairs, CheckKind kind, Edition edition,
              std::vector<RuleCase>& cases) {
  for (const Pair& pair : pairs) {
    for (const std::string& name : partsOf(pair.operators)) {
      const Op op = opNamed(name).value();
      NodeText trip = pair.is_scaled ? scaledSampleOf(op) : sampleOf(op);
      trip.edition = std::max(trip.edition, edition);
      trip = edited(trip, pair.trip);
      if (trip.edition != edition) continue;
      cases.push_back({idOf(op, pair.rule), kind, trip, edited(trip, pair.inside)});
    }
  }
}

}  // namespace

std::vector<RuleCase> operatorCases(Edition edition) {
  std::vector<RuleCase> cases;
  addPairs(kErrors, CheckKind::ErrorIf, edition, cases);
  addPairs(kLevelChecks, CheckKind::LevelCheck, edition, cases);
  addPairs(kRequires, CheckKind::Require, edition, cases);
  return cases;
}

}  // namespace assay::samples

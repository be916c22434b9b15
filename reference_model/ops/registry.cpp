// The list of all operators. Each function declared here lives in the file of its name.
#include <algorithm>

#include "ops/op_def.h"

namespace assay {

using OpDefs = std::vector<OpDef>;

OpDefs defineArgmax();
OpDefs defineArithmetic();
OpDefs defineAvgPool2d();
OpDefs defineBitwise();
OpDefs defineCast();
OpDefs defineClamp();
OpDefs defineComparison();
OpDefs defineConcat();
OpDefs defineControlFlow();
OpDefs defineConvolution();
OpDefs defineCustom();
OpDefs defineDataNodes();
OpDefs defineFft();
OpDefs defineGatherScatter();
OpDefs defineMatmul();
OpDefs defineMaxPool2d();
OpDefs defineMul();
OpDefs definePad();
OpDefs definePow();
OpDefs defineRealFunctions();
OpDefs defineReduce();
OpDefs defineRescale();
OpDefs defineReshape();
OpDefs defineResize();
OpDefs defineReverse();
OpDefs defineSelect();
OpDefs defineSlice();
OpDefs defineTable();
OpDefs defineTile();
OpDefs defineTranspose();

namespace {

OpDefs defineAll() {
  OpDefs all;
  for (const auto define :
       {defineArgmax,      defineArithmetic,    defineAvgPool2d,  defineBitwise,
        defineCast,        defineClamp,         defineComparison, defineConcat,
        defineControlFlow, defineConvolution,   defineCustom,     defineDataNodes,
        defineFft,         defineGatherScatter, defineMatmul,     defineMaxPool2d,
        defineMul,         definePad,           definePow,        defineRealFunctions,
        defineReduce,      defineRescale,       defineReshape,    defineResize,
        defineReverse,     defineSelect,        defineSlice,      defineTable,
        defineTile,        defineTranspose}) {
    for (OpDef& def : define()) {
      const auto number = static_cast<size_t>(def.op);
      all.resize(std::max(all.size(), number));
      all[number - 1] = std::move(def);
    }
  }
  return all;
}

}  // namespace

std::span<const OpDef> allOperators() {
  static const OpDefs kAll = defineAll();
  return kAll;
}

const OpDef* findOperator(Op op) {
  const auto number = static_cast<size_t>(op);
  return number >= 1 && number <= allOperators().size() ? &allOperators()[number - 1] : nullptr;
}

}  // namespace assay

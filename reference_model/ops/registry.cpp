// The list of all operators. Each function declared here lives in the file of its name.
#include <algorithm>
#include <cassert>

#include "ops/op_def.h"

namespace assay {

using OpDefs = std::vector<OpDef>;

OpDefs defineArgmax();
OpDefs defineArithmetic();
OpDefs defineAvgPool2d();
OpDefs defineBitwise();
OpDefs defineBlockScaledProducts();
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
OpDefs defineShapeOperators();
OpDefs defineSlice();
OpDefs defineTable();
OpDefs defineTile();
OpDefs defineTranspose();

namespace {

OpDefs defineAll() {
  OpDefs all;
  for (const auto define : {defineArgmax,
                            defineArithmetic,
                            defineAvgPool2d,
                            defineBitwise,
                            defineCast,
                            defineClamp,
                            defineComparison,
                            defineConcat,
                            defineControlFlow,
                            defineConvolution,
                            defineCustom,
                            defineDataNodes,
                            defineFft,
                            defineGatherScatter,
                            defineMatmul,
                            defineMaxPool2d,
                            defineMul,
                            definePad,
                            definePow,
                            defineRealFunctions,
                            defineReduce,
                            defineRescale,
                            defineReshape,
                            defineResize,
                            defineReverse,
                            defineSelect,
                            defineSlice,
                            defineTable,
                            defineTile,
                            defineTranspose,
                            defineShapeOperators,
                            defineBlockScaledProducts}) {
    std::ranges::move(define(), std::back_inserter(all));
  }
  std::ranges::sort(all, {}, &OpDef::op);
  for (OpDef& def : all) def.attributes = attributeNames(def.op, editionOf(def.op));
  return all;
}

OpDefs asIn11(OpDefs all) {
  for (OpDef& def : all) {
    if (def.add_mixed_rows != nullptr) def.add_mixed_rows(def);
  }
  return all;
}

OpDefs asIn10(OpDefs all) {
  std::erase_if(all, [](const OpDef& def) { return editionOf(def.op) != Edition::Tosa10; });
  for (OpDef& def : all) {
    std::erase_if(def.rows, [](const TypeRow& row) { return row.since != Edition::Tosa10; });
    std::erase_if(def.rules, [](const Rule* rule) { return rule->since != Edition::Tosa10; });
    if (def.restrict_to_1_0 != nullptr) def.restrict_to_1_0(def);
  }
  return all;
}

}  // namespace

std::span<const OpDef> allOperators(Edition edition) {
  if (edition == Edition::Tosa10) {
    static const OpDefs kOf10 = asIn10(defineAll());
    return kOf10;
  }
  static const OpDefs kAll = asIn11(defineAll());
  return kAll;
}

const OpDef* findOperator(Op op, Edition edition) {
  const std::span<const OpDef> all = allOperators(edition);
  const auto found = std::ranges::lower_bound(all, op, {}, &OpDef::op);
  return found != all.end() && found->op == op ? &*found : nullptr;
}

const OpDef& defOf(Op op) {
  const OpDef* def = findOperator(op);
  assert(def != nullptr);
  return *def;
}

bool isOf(Family family, Op op) {
  const OpDef* def = findOperator(op, editionOf(op));
  return def != nullptr && def->family == family;
}

WindowDef windowOf(Op op) {
  const OpDef* def = findOperator(op, editionOf(op));
  return def != nullptr ? def->window : kNoWindow;
}

}  // namespace assay

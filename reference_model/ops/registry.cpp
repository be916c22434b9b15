// The list of all operators. Each function declared here lives in the file of its name.
#include <algorithm>
#include <array>
#include <cassert>
#include <optional>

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

constexpr size_t kOpCodes = 1
#define ASSAY_OP(...) +1  // NOLINT(bugprone-macro-parentheses)
#include "graph/op.def"
    ;

/// In the order of Op.
OpDefs defineAll() {
  std::vector<std::optional<OpDef>> by_op(kOpCodes);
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
    for (OpDef& def : define()) by_op[static_cast<size_t>(def.op)] = std::move(def);
  }
  OpDefs all;
  all.reserve(kOpCodes);
  for (std::optional<OpDef>& def : by_op) {
    if (!def) continue;
    def->attributes = attributeNames(def->op, editionOf(def->op));
    all.push_back(*std::move(def));
  }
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

struct Table {
  explicit Table(OpDefs defs) : all(std::move(defs)) {
    for (const OpDef& def : all) by_op[static_cast<size_t>(def.op)] = &def;
  }

  OpDefs all;
  /// For any number that a file may hold.
  std::array<const OpDef*, UINT8_MAX + 1> by_op{};
};

/// Each is built when it is first needed, and never taken apart, which would only delay the exit.
const Table& tableOf(Edition edition) {
  if (edition == Edition::Tosa10) {
    static const Table* const kOf10 = new Table(asIn10(defineAll()));
    return *kOf10;
  }
  static const Table* const kAll = new Table(asIn11(defineAll()));
  return *kAll;
}

}  // namespace

std::span<const OpDef> allOperators(Edition edition) { return tableOf(edition).all; }

const OpDef* findOperator(Op op, Edition edition) {
  return tableOf(edition).by_op[static_cast<uint8_t>(op)];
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

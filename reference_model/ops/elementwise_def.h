// The signatures that elementwise operators share. An operator adds what is its own.
#pragma once

#include "ops/op_def.h"

namespace assay {

OpDef unaryOperator(Op op, Variation variation, std::vector<TypeRow> rows,
                    void (*evaluate)(OpContext&), std::vector<const Rule*> rules = {});
/// Two operands that are broadcast.
OpDef binaryOperator(Op op, Variation variation, std::vector<TypeRow> rows,
                     void (*evaluate)(OpContext&), std::vector<const Rule*> rules = {});

/// Within `ulp` of the reference if the result is a float, and otherwise exact.
Accuracy withinUlp(const OpContext& context, double ulp);
/// For ADD, SUB and MUL: rounded to nearest, or from 1.1 on in any direction for Bf16.
Accuracy asRounded(const OpContext& context);
/// What rounding to nearest gives.
Accuracy withinHalfUlp(const OpContext& context);

}  // namespace assay

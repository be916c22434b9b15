#include <cstring>

#include "core/row_walker.h"
#include "ops/common_checks.h"
#include "ops/op_context.h"
#include "ops/op_def.h"
#include "ops/range_context.h"

namespace assay {
namespace {

void evaluate(OpContext& context) {
  Tensor& output = context.output();
  const auto strides = [&](size_t index) { return broadcastStrides(context.input(index).shape()); };
  RowWalker rows(output.shape(), {strides(0), strides(1), strides(2)});
  const auto* condition = context.input(0).data<uint8_t>();
  const size_t size = storageBytes(output.storage());
  auto* result = output.mutableData<std::byte>();
  do {
    for (int64_t i = 0; i < rows.length(); ++i, result += size) {
      const size_t chosen = condition[rows.offset(0) + i * rows.step(0)] != 0 ? 1 : 2;
      const int64_t index = rows.offset(chosen) + i * rows.step(chosen);
      std::memcpy(result, context.input(chosen).data<std::byte>() + index * size, size);
    }
  } while (rows.next());
}

void transfer(RangeContext& context) {
  context.mapElements(3, [](std::span<const Range> x) {
    return join(x[0].has(1) ? x[1] : Range(), x[0].has(0) ? x[2] : Range());
  });
}

}  // namespace

std::vector<OpDef> defineSelect() {
  return {{
      .op = Op::Select,
      .family = Family::Elementwise,
      .window = kNoWindow,
      .variation = Variation::Monotone,
      .inputs = {{.role = Role::Condition, .name = "input1", .fixed_type = DType::Bool},
                 anyRank(Role::Data, "input2"),
                 anyRank(Role::Data, "input3")},
      .outputs = {anyRank(Role::Data, "output")},
      .rows = rowsOf({DType::Bool, DType::Int8, DType::Int16, DType::Int32, DType::Int64}) +
              floatRows(),
      .rules = {&kBroadcastRankRule, &kBroadcastRule},
      .check = [](OpCheck& check) { return checkBroadcastOf(check, 3); },
      .evaluate = evaluate,
      .transfer = transfer,
  }};
}

}  // namespace assay

#include "fast/epilogue.h"

#include <algorithm>

namespace assay::fast {
namespace {

/// Keeps registers from falling into the same sets of the cache.
constexpr int64_t kRegisterGap = 5 * kMaxVectorBytes;
constexpr int64_t kTasksPerWorker = 8;

int64_t laneSize(DType lane) { return lane == DType::Fp64 ? 8 : 4; }

}  // namespace

std::vector<Axis> broadcastAxes(const Shape& operand, const Shape& result) {
  std::vector<Axis> axes;
  int64_t elements = 1;
  for (size_t i = result.size(); i-- > 0;) {
    if (result[i] == 1) continue;
    const int64_t stride = operand[i] == 1 ? 0 : elements;
    if (!axes.empty() && stride == axes.back().stride * axes.back().length) {
      axes.back().length *= result[i];
    } else {
      axes.push_back({result[i], stride});
    }
    elements *= operand[i];
  }
  if (axes.empty()) axes.push_back({1, 1});
  return axes;
}

EpilogueRun::EpilogueRun(const Epilogue& epilogue, std::span<const Tensor* const> inputs,
                         Tensor& output, Workspace& workspace)
    : epilogue_(epilogue),
      workspace_(workspace),
      lanes_(workspace.kernels.vector_bytes / 4),
      output_(output.mutableData<std::byte>()),
      output_size_(sizeOf(output.storage())),
      convert_result_(
          workspace.kernels.convert(epilogue.result_lane, elementTypeOf(output.storage()))),
      register_bytes_(std::min(kTileElements, (epilogue.rows + 1) * strideOf(epilogue.width)) *
                          epilogue.widest_lane +
                      kRegisterGap),
      worker_bytes_(roundUp(register_bytes_ * epilogue.registers, kMaxVectorBytes)) {
  for (const Instruction& instruction : epilogue.instructions) {
    if (instruction.kernel != nullptr) continue;
    const Tensor& input = *inputs[instruction.input];
    sources_.push_back(
        {input.data<std::byte>(), sizeOf(input.storage()), input.storage() == instruction.lane,
         workspace.kernels.convert(elementTypeOf(input.storage()), instruction.lane)});
  }
}

int EpilogueRun::reserveWorkers(int64_t anchor_cycles, int64_t most) {
  const int64_t vectors = epilogue_.rows * strideOf(epilogue_.width) / lanes_;
  const int64_t own_cycles = 2 * vectors * (std::ssize(epilogue_.instructions) + 1);
  workers_ = static_cast<int>(std::min<int64_t>(
      workspace_.workers.countFor(saturatingAdd(anchor_cycles, own_cycles)), most));
  registers_ = workspace_.allocate(workers_ * worker_bytes_);
  return workers_;
}

const std::byte* EpilogueRun::load(const Instruction& instruction, const Source& source,
                                   const Tile& tile, std::byte* target) const {
  const int64_t stride = strideOf(tile.columns);
  const bool runs = instruction.runs_along_row;
  const int64_t target_stride = (runs ? stride : 1) * laneSize(instruction.lane);
  const Axis inner = instruction.row_axes.front();
  for (int64_t done = 0; done < tile.rows;) {
    const int64_t row = tile.first_row + done * tile.row_step;
    int64_t offset = runs ? tile.first_column : 0;
    int64_t rest = row;
    for (const Axis& axis : instruction.row_axes) {
      offset += rest % axis.length * axis.stride;
      rest /= axis.length;
    }
    const int64_t left_on_axis = ceilDivide(inner.length - row % inner.length, tile.row_step);
    const int64_t rows = std::min(tile.rows - done, left_on_axis);
    const Copy copy{source.data + offset * source.element_size,
                    inner.stride * tile.row_step * source.element_size,
                    target + done * target_stride,
                    target_stride,
                    rows,
                    runs ? tile.columns : 1};
    const bool is_dense =
        copy.columns == stride && (rows == 1 || copy.from_stride == target_stride);
    if (source.has_lane_type && rows == tile.rows && is_dense) return copy.from;
    source.convert(copy, 0);
    done += rows;
  }
  if (runs) return target;
  workspace_.kernels.lanes(
      LaneOp::Spread, instruction.lane)({target, {{target, -1}}, tile.rows, tile.columns, stride});
  return target;
}

Target EpilogueRun::targetOf(const Tile& tile) const {
  return {output_ + (tile.first_row * epilogue_.width + tile.first_column) * output_size_,
          tile.row_step * epilogue_.width * output_size_, tile.columns,
          epilogue_.on_store ? &epilogue_.on_store->constants : nullptr, tile.first_column};
}

void EpilogueRun::store(const std::byte* result, const Tile& tile) {
  const int64_t stride = strideOf(tile.columns) * laneSize(epilogue_.result_lane);
  const Target target = targetOf(tile);
  if (!epilogue_.on_store) {
    convert_result_({result, stride, target.data, target.stride, tile.rows, tile.columns}, 0);
  } else if (!workspace_.kernels.store(epilogue_.result_lane)(result, stride, tile.rows, target)) {
    fail();
  }
}

void EpilogueRun::finish(int worker, const Tile& tile) {
  std::byte* const registers = producedTile(worker);
  std::array<const std::byte*, kMaxRegisters> tiles;
  tiles[0] = registers;
  const auto operand_in = [&](Slot slot) -> LaneOperand {
    if (slot.is_constant) return {epilogue_.constants[slot.index].lanes.data(), 0};
    return {tiles[slot.index], -1};
  };
  Lanes lanes{.rows = tile.rows,
              .columns = tile.columns,
              .stride = strideOf(tile.columns),
              .first_column = tile.first_column};
  const Source* source = sources_.data();
  for (const Instruction& instruction : epilogue_.instructions) {
    lanes.result = registers + instruction.result.index * register_bytes_;
    if (instruction.kernel == nullptr) {
      tiles[instruction.result.index] = load(instruction, *source++, tile, lanes.result);
      continue;
    }
    for (size_t i = 0; i < 3; ++i) lanes.operands[i] = operand_in(instruction.operands[i]);
    lanes.constants = &instruction.constants;
    if (!instruction.kernel(lanes)) return fail();
    tiles[instruction.result.index] = lanes.result;
  }
  store(operand_in(epilogue_.result).data, tile);
}

void EpilogueRun::forEachTile(int64_t max_columns, const Produce& produce) {
  const int64_t columns =
      strideOf(ceilDivide(epilogue_.width, ceilDivide(epilogue_.width, max_columns)));
  const int64_t rows = kTileElements / columns;
  const int64_t across = ceilDivide(epilogue_.width, columns);
  const int64_t tiles = across * ceilDivide(epilogue_.rows, rows);
  const int64_t per_task = ceilDivide(tiles, workers_ * kTasksPerWorker);
  workspace_.workers.run(ceilDivide(tiles, per_task), workers_, [&](int64_t task, int worker) {
    for (int64_t i = task * per_task; i < std::min(tiles, (task + 1) * per_task) && !failed();
         ++i) {
      const int64_t row = i / across * rows;
      const int64_t column = i % across * columns;
      const Tile tile{row, std::min(rows, epilogue_.rows - row), column,
                      std::min(columns, epilogue_.width - column)};
      if (produce) produce(tile, worker);
      finish(worker, tile);
    }
  });
}

}  // namespace assay::fast

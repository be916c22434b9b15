// A chain of elementwise operators as a list of instructions, each of which works on a whole tile.
// The tiles in between stay in the cache, and the cost of interpreting is spread over a tile.
//
// The result is seen as a matrix whose rows are `width` long, so that an operand either runs along
// a row or stays the same on it.
#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "fast/context.h"

namespace assay::fast {

/// The most elements of a tile, with its rows padded to whole vectors.
inline constexpr int64_t kTileElements = 2048;

inline constexpr int kMaxRegisters = 160;

struct Tile {
  int64_t first_row;
  int64_t rows;
  int64_t first_column;
  int64_t columns;
  /// The distance between the tile's rows in the result.
  int64_t row_step = 1;
};

struct Axis {
  int64_t length;
  int64_t stride;
};

/// How an operand is read while the result is walked: innermost first, merged, and never empty.
std::vector<Axis> broadcastAxes(const Shape& operand, const Shape& result);

/// A register, which holds a tile, or a constant.
struct Slot {
  int index = 0;
  bool is_constant = false;
};

struct Instruction {
  /// Null for a load.
  LaneKernel kernel = nullptr;
  Slot result;
  std::array<Slot, 3> operands;
  LaneConstants constants{};
  /// What `constants` points to.
  std::vector<int32_t> table;
  std::vector<int32_t> shifts;

  /// A load reads this input of the step into lanes of this type. Its axes count rows.
  size_t input = 0;
  DType lane = DType::Unknown;
  std::vector<Axis> row_axes;
  bool runs_along_row = false;
};

struct Epilogue {
  struct alignas(kMaxVectorBytes) Constant {
    std::array<std::byte, kMaxVectorBytes> lanes;
  };

  int64_t rows = 0;
  int64_t width = 0;
  std::vector<Instruction> instructions;
  std::vector<Constant> constants;
  /// An Anchor's tile arrives in register 0, in lanes of this size.
  int64_t produced_size = 0;
  int registers = 0;
  int64_t widest_lane = 4;

  Slot result;
  DType result_lane = DType::Unknown;
  /// A last clamp of floats or RESCALE to int8, which is applied while the result is stored.
  std::optional<Instruction> on_store;
};

/// One run of an epilogue, which any number of workers feed with tiles.
class EpilogueRun {
 public:
  EpilogueRun(const Epilogue& epilogue, std::span<const Tensor* const> inputs, Tensor& output,
              Workspace& workspace);

  /// Gives registers to as many workers as are worth waking, and returns how many those are.
  int reserveWorkers(int64_t anchor_cycles, int64_t most = INT64_MAX);
  /// The elements from one row of a tile to the next.
  int64_t strideOf(int64_t columns) const { return (columns + lanes_ - 1) & -lanes_; }
  /// Where a worker puts the tile that it has produced. A small one has room for a row more.
  std::byte* producedTile(int worker) const { return registers_ + worker * worker_bytes_; }
  /// Runs the instructions on that tile, and stores the result.
  void finish(int worker, const Tile& tile);

  /// The same for a kernel that takes a Target: write(target) produces the tile. If the epilogue
  /// has nothing else to do, the target is the result itself.
  template <class Write>
  void produce(int worker, const Tile& tile, Write write) {
    const bool is_direct = epilogue_.instructions.empty() && epilogue_.on_store;
    const Target lanes{producedTile(worker), strideOf(tile.columns) * epilogue_.produced_size,
                       tile.columns};
    if (!write(is_direct ? targetOf(tile) : lanes)) return fail();
    if (!is_direct) finish(worker, tile);
  }

  /// Covers the result with tiles, and calls `produce` and then finish() for each.
  using Produce = std::function<void(const Tile&, int worker)>;
  void forEachTile(int64_t max_columns, const Produce& produce);

  void fail() { failed_.store(true, std::memory_order_relaxed); }
  bool failed() const { return failed_.load(std::memory_order_relaxed); }

 private:
  struct Source {
    const std::byte* data;
    int64_t element_size;
    bool has_lane_type;
    ConvertKernel convert;
  };

  /// Returns where the tile is: at `target`, or in the input itself if it is laid out alike there.
  const std::byte* load(const Instruction& instruction, const Source& source, const Tile& tile,
                        std::byte* target) const;
  Target targetOf(const Tile& tile) const;
  void store(const std::byte* result, const Tile& tile);

  const Epilogue& epilogue_;
  Workspace& workspace_;
  int64_t lanes_;
  /// One for each load.
  std::vector<Source> sources_;
  std::byte* output_;
  int64_t output_size_;
  ConvertKernel convert_result_;
  int workers_ = 1;
  std::byte* registers_ = nullptr;
  int64_t register_bytes_;
  int64_t worker_bytes_;
  std::atomic<bool> failed_ = false;
};

}  // namespace assay::fast

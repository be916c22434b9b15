#include "core/arena.h"

#include <random>

#include "tests/support/test_support.h"

namespace assay {
namespace {

TEST_CASE("the arena merges freed neighbours and uses them first") {
  Arena arena;
  std::byte* const first = arena.take(4096);
  std::byte* const second = arena.take(8192);
  std::byte* const third = arena.take(4096);
  arena.take(64);
  arena.giveBack(first, 4096);
  arena.giveBack(third, 4096);
  arena.giveBack(second, 8192);
  CHECK(arena.take(16384) == first);
}

TEST_CASE("the arena's blocks never overlap, also across regions") {
  Arena arena;
  std::mt19937 random(1);
  std::map<std::byte*, int64_t> blocks;
  for (int turn = 0; turn < 2000; ++turn) {
    if (random() % 12 < blocks.size()) {
      const auto block = std::next(blocks.begin(), random() % blocks.size());
      arena.giveBack(block->first, block->second);
      blocks.erase(block);
      continue;
    }
    const int64_t size = int64_t{1} << (18 + random() % 9);
    const auto [block, is_new] = blocks.emplace(arena.take(size), size);
    REQUIRE(is_new);
    if (block != blocks.begin())
      REQUIRE(block->first - std::prev(block)->first >= std::prev(block)->second);
    if (std::next(block) != blocks.end()) REQUIRE(std::next(block)->first - block->first >= size);
  }
}

TEST_CASE("the arena gives null for more than there is") {
  CHECK(Arena().take(int64_t{1} << 60) == nullptr);
  CHECK(Arena().take(INT64_MAX) == nullptr);
}

}  // namespace
}  // namespace assay

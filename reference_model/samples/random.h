#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <string_view>
#include <vector>

namespace assay::samples {

/// Gives the same numbers on every platform, unlike the standard distributions. To keep it so,
/// never draw twice in the arguments of one call or operator: compilers order those differently.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}
  /// A stream of its own for each name.
  Random(uint64_t seed, std::string_view name) {
    std::vector<uint32_t> words{static_cast<uint32_t>(seed), static_cast<uint32_t>(seed >> 32)};
    for (const char letter : name) words.push_back(static_cast<unsigned char>(letter));
    std::seed_seq sequence(words.begin(), words.end());
    engine_.seed(sequence);
  }

  /// Both ends are included.
  int64_t between(int64_t lowest, int64_t highest) {
    const uint64_t count = static_cast<uint64_t>(highest) - static_cast<uint64_t>(lowest) + 1;
    const uint64_t step = count == 0 ? engine_() : engine_() % count;
    return static_cast<int64_t>(static_cast<uint64_t>(lowest) + step);
  }
  bool oneIn(int64_t n) { return between(1, n) == 1; }
  /// From 0 to just under 1.
  double fraction() { return static_cast<double>(engine_() >> 11) * 0x1p-53; }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }
  template <class T>
  const T& pick(const std::vector<T>& choices) {
    return choices[between(0, std::ssize(choices) - 1)];
  }
  template <class T>
  void shuffle(std::vector<T>& items) {
    for (int64_t i = std::ssize(items) - 1; i > 0; --i) std::swap(items[i], items[between(0, i)]);
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace assay::samples

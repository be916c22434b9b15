#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#pragma GCC visibility push(default)
namespace assay {

enum class Level : uint8_t {
  None,
  EightK,
  Default,  ///< What the file states, or else EightK, but None for a graph older than TOSA 1.0.
};

/// Which kernels evaluate operators. Every choice gives the same bits and the same status.
enum class KernelSet : uint8_t { Auto, Plain, Avx2, Avx512, Neon };

enum class Mode : uint8_t {
  Normal,
  Precise,  ///< Floats are computed and stored as fp64: the reference of the accuracy rules.
  Bounds,   ///< As Precise, but an operator with an error bound gives that in place of its result.
};

/// How to judge and evaluate a graph.
struct Options {
  Level level = Level::Default;
  Mode mode = Mode::Normal;
  KernelSet kernels = KernelSet::Auto;
  /// 0 stands for the number of cores that the process may use.
  int threads = 0;
  /// Stop evaluating after the first operator that fails a REQUIRE.
  bool terminate_early = false;

  /// A target to hold the graph to, by names such as "PRO-INT" and "EXT-INT16". With no profile
  /// and no extension, everything is allowed.
  std::vector<std::string> profiles;
  std::vector<std::string> extensions;
  /// The version to judge the graph by, such as "1.0", in place of the file's own mark.
  std::string tosa_version;
  /// A shared library with CUSTOM operators: see custom_op.h.
  std::string custom_op_library;

  /// The most bytes that live tensors may take; 0 stands for the memory that the process may use.
  int64_t max_memory = 0;
  /// The most loop iterations and branches that one evaluation may run, all operators together.
  int64_t max_loop_iterations = 10'000'000;

  /// Called often while evaluating, on the thread that started the run. To cancel the run, it
  /// throws something other than a CannotRun, which reaches the caller. The model stays usable.
  std::function<void()> checkpoint;

  /// Which graph to take from a file that has several: a function of MLIR or a delegate of a .pte
  /// file, by its name or by its number from 1.
  std::string function;
};

}  // namespace assay
#pragma GCC visibility pop

#include "compare/program_backend.h"

#include <fmt/format.h>

#include <cstring>

#include "compare/command_words.h"
#include "core/block_scaled.h"
#include "core/shape.h"
#include "core/text.h"
#include "io/npy.h"
#include "testcase/test_case.h"

namespace assay {

Tensor readBackendOutput(const Path& path, const TensorDecl& declared) {
  if (isBlockScaled(declared.type)) {
    const Tensor values = readBackendOutput(path, {{}, valueTypeOf(declared.type), declared.shape});
    return Tensor::blockScaled(values, withFileName(scaleFileOf(path).filename(), [&] {
                                 return readBackendOutput(
                                     scaleFileOf(path),
                                     {{}, DType::Fp8UE8M0, scaleShapeOf(declared.shape)});
                               }));
  }
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) throw CannotRun("no file was written");
  const NpyArray array = parseNpy(mapFile(path));
  const bool has_shape =
      array.shape == declared.shape || array.shape == packedShapeOf(declared.type, declared.shape);
  if (!has_shape || array.item_size != storageBytes(declared.type)) {
    throw CannotRun(fmt::format("it was written as {} {}, but the graph declares {} {}",
                                array.typeName(), formatShape(array.shape), nameOf(declared.type),
                                formatShape(declared.shape)));
  }
  // A copy, as a process may map only so many files.
  return toTensor(array, declared.type, declared.shape).clone();
}

ProgramBackend::ProgramBackend(std::string command, double timeout_seconds)
    : command_(std::move(command)),
      words_(splitCommand(command_)),
      timeout_seconds_(timeout_seconds) {}

ProcessEnd ProgramBackend::runTest(const Path& descriptor, const ScratchFolder& output_folder,
                                   std::span<const std::string> flags) const {
  std::vector<std::string> words = words_;
  words.insert(words.end(), flags.begin(), flags.end());
  words.push_back("--test_desc=" + descriptor.native());
  words.push_back("--output_dir=" + output_folder.path().native());
  return runProcess(std::move(words), timeout_seconds_, output_folder);
}

std::optional<BackendFailure> ProgramBackend::failureOf(const ProcessEnd& end) const {
  using Kind = BackendFailure::Kind;
  // A shell reports a child's signal as this plus the signal's number.
  constexpr int kShellSignalBase = 128;
  if (end.kind == ProcessEnd::Kind::TimedOut) {
    return {{Kind::Timeout, fmt::format("the backend did not finish in {} s", timeout_seconds_),
             end.log}};
  }
  if (end.kind == ProcessEnd::Kind::Signalled) {
    return {{Kind::Crash,
             fmt::format("the backend was ended by signal {} ({})", end.code, strsignal(end.code)),
             end.log}};
  }
  if (end.code == 0) return std::nullopt;
  return {{end.code > kShellSignalBase ? Kind::Crash : Kind::Rejected,
           fmt::format("the backend exited with code {}", end.code), end.log}};
}

BackendResult ProgramBackend::run(const Graph& graph, std::span<const Tensor> inputs) const {
  const ScratchFolder folder;
  OutputFiles files;
  addTestCase(files, folder.path(), graph, inputs);
  files.commit();
  const ProcessEnd end = runTest(folder.path() / "desc.json", folder);
  BackendResult result{.failure = failureOf(end)};
  if (result.failure) return result;

  const TensorFiles names = numberedFiles(graph.blocks.front().outputs, "output");
  for (const TensorDecl* output : outputsOf(graph)) {
    try {
      result.outputs.push_back(
          readBackendOutput(folder.path() / names.files[result.outputs.size()], *output));
    } catch (const CannotRun& trouble) {
      return {.failure = {{BackendFailure::Kind::BadOutput,
                           fmt::format("output {}: {}", quote(output->name), trouble.what()),
                           end.log}}};
    }
  }
  return result;
}

}  // namespace assay

#include "compare/program_backend.h"

#include <fmt/format.h>

#include "core/block_scaled.h"
#include "core/shape.h"
#include "core/text.h"
#include "io/command_files.h"
#include "io/npy.h"
#include "system/shell_words.h"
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
  const NpyArray array = parseNpy(readFile(path));
  const bool has_shape =
      array.shape == declared.shape || array.shape == packedShapeOf(declared.type, declared.shape);
  if (!has_shape || array.item_size != storageBytes(declared.type)) {
    throw CannotRun(fmt::format("it was written as {} {}, but the graph declares {} {}",
                                array.typeName(), formatShape(array.shape), nameOf(declared.type),
                                formatShape(declared.shape)));
  }
  return toTensor(array, declared.type, declared.shape);
}

ProgramBackend::ProgramBackend(std::string command, double timeout_seconds)
    : command_(std::move(command)),
      words_(splitCommand(command_)),
      timeout_seconds_(timeout_seconds) {
  // A script or a configuration that the command names must not give way to a report.
  for (const std::string& word : words_) noteRead(word);
}

ProcessEnd ProgramBackend::runTest(const Path& descriptor, const Path& output_folder,
                                   const ScratchFolder& scratch,
                                   std::span<const std::string> flags) const {
  std::vector<std::string> words = words_;
  words.insert(words.end(), flags.begin(), flags.end());
  words.push_back("--test_desc=" + descriptor.native());
  words.push_back("--output_dir=" + output_folder.native());
  return ChildProcess(std::move(words), ChildProcess::Streams::Logged, scratch, timeout_seconds_)
      .wait();
}

std::optional<BackendFailure> ProgramBackend::failureOf(const ProcessEnd& end) const {
  using Kind = BackendFailure::Kind;
  // A shell reports a child's signal as this plus the signal's number.
  constexpr int kShellSignalBase = 128;
  if (end.kind == ProcessEnd::Kind::TimedOut) {
    return {{Kind::Timeout, fmt::format("the backend did not finish in {} s", timeout_seconds_),
             end.log}};
  }
  if (end.code == 0) return std::nullopt;
  const bool has_crashed = end.kind == ProcessEnd::Kind::Signalled || end.code > kShellSignalBase;
  return {{has_crashed ? Kind::Crash : Kind::Rejected, "the backend " + describe(end), end.log}};
}

BackendResult ProgramBackend::run(const Graph& graph, std::span<const Tensor> inputs) const {
  // The files are temporary, and none of the command's own.
  const CommandFiles::Scope no_command(nullptr);
  const ScratchFolder folder;
  OutputFiles files;
  addTestCase(files, folder.path(), graph, inputs);
  files.commit();
  const ProcessEnd end = runTest(folder.path() / "desc.json", folder.path(), folder);
  BackendResult result{.failure = failureOf(end)};
  if (result.failure) return result;

  const TensorFiles names = numberedFiles(graph.blocks.front().outputs, "output");
  for (const TensorDecl* output : outputsOf(graph)) {
    try {
      result.outputs.push_back(
          readBackendOutput(folder.path() / names.files[result.outputs.size()], *output));
    } catch (const CannotRun& error) {
      return {
          .failure = {{BackendFailure::Kind::BadOutput,
                       fmt::format("output {}: {}", quote(output->name), error.what()), end.log}}};
    }
  }
  return result;
}

}  // namespace assay

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "cause/errata_evaluator.h"
#include "cli/commands.h"
#include "cli/dump_flags.h"
#include "cli/model_command.h"
#include "core/text.h"
#include "dump/export.h"

namespace assay {

// This is here because each file that includes CLI11 takes long to compile.
void addDumpFlags(CLI::App& app, DumpOptions& options) {
  const std::string group = "How tensors are stored";
  const auto add = [&](const std::string& flag, const char* value, const char* help) {
    const auto set = [&options, flag](const std::string& text) {
      setDumpOption(options, flag, text);
    };
    app.add_option_function<std::string>("--" + flag, set, help)->type_name(value)->group(group);
  };
  add("format", "FORMAT",
      "npy, npz, safetensors, raw, hex, memb, decimal, c or writes (default: by the extension)");
  add("layout", "LAYOUT",
      "nhwc (default), nchw, nhcwb16[:ROW,BRICK], nc1hwc0:LANES, nvdla[:ATOM[,LINE,SURFACE]] or "
      "strides:A,B,...");
  add("word-bits", "N", "The width of a word of text (default: one element a word)");
  add("lane-order", "ORDER", "low-first (default) or high-first: where a word's first element is");
  add("byte-order", "ORDER", "little (default) or big");
  add("stored-as", "TYPE", "A wider type in which elements are kept, such as int32 or fp32");
  add("signed-bits", "N", "Integers are signed numbers of this width, in a wider slot");
  add("offset", "BYTES", "Where in each file its tensor starts; the file may go on after it");
  add("port", "ROLE=SIGNAL,...",
      "The clock, valid, ready, address, data and strobe of a waveform or a log of writes");
  add("address-unit", "UNIT", "byte (default) or word: what the address of a write counts");
  add("checksum", "crc32", "The dump is a log of checksums");
  app.add_flag("--any-rank", options.any_rank, "The layout applies to tensors of a lower rank too")
      ->group(group);
  app.add_flag("--packed", options.packed, "int4 and fp4 take 4 bits, fp6 6 and int48 48")
      ->group(group);
  app.add_flag("--partial", options.partial, "Accept files that end early or have gaps")
      ->group(group);
  app.add_option_function<std::string>(
         "--map", [&options](const std::string& file) { options.map = file; },
         "A JSON file, or Vela's model_debug.xml, that says where each tensor lies")
      ->type_name("FILE")
      ->group(group);
}

int exportCommand(const Arguments& arguments) {
  CLI::App app(
      "Writes a test's golden tensors for a testbench: by default all but the constants. Exit "
      "code: 0 done, 2 the test is not VALID, 3 could not run.",
      "tosa_assay export");
  ExportOptions options;
  std::string test;
  std::string output;
  app.add_option("test", test, "A desc.json, its folder, or a graph with --random_inputs")
      ->required();
  app.add_option("--out", output, "The folder, archive or image to write")
      ->type_name(kOutput)
      ->required();
  app.add_flag("--image", options.as_image, "Write one memory image, and its map as OUT.json");
  app.add_flag("--inputs", options.inputs, "Write the graph's inputs");
  app.add_flag("--outputs", options.outputs, "Write the graph's outputs");
  app.add_flag("--intermediates", options.intermediates, "Write the operators' other results");
  app.add_flag("--constants", options.constants, "Write the constants");
  app.add_option("--tensor", options.tensors, "Write this tensor; may be repeated")
      ->allow_extra_args(false);
  app.add_flag("--variables-from-files", options.variables_from_files,
               "Start variables from the descriptor's files");
  Path errata;
  app.add_option("--errata", errata, "Write what a device with these errata computes");
  addDumpFlags(app, options.storage);
  addRandomFlags(app, options.random);
  addModelFlags(app, options.model);
  const char* example = "desc.json --out golden --format=hex --word-bits=128";
  if (!parseArguments(app, arguments, example)) return 0;
  options.test = test;
  options.output = output;
  const ErrataEvaluator* applied = nullptr;
  if (!errata.empty()) {
    options.steer = [&](const Graph& graph, Observer& writer) {
      auto device = std::make_unique<ErrataObserver>(
          readErrataFor(errata, graph), editionOf(graph.version), options.model, &writer);
      applied = &device->errata();
      return device;
    };
    options.after_run = [&](const Model& model) {
      for (const std::string& sentence : applied->warnings(model.traverser()))
        fmt::print(stderr, "warning: {}\n", sentence);
    };
  }

  const ExportResult result = exportTensors(options);
  if (!result.version_note.empty()) fmt::print(stderr, "note: {}\n", result.version_note);
  if (result.status != GraphStatus::Valid) {
    fmt::print(stderr, "The test is {}, so nothing was written.\n{}", nameOf(result.status),
               describe(result.diagnostics));
    return 2;
  }
  fmt::print("Wrote {} tensor{} to {}\n", result.tensors_written,
             result.tensors_written == 1 ? "" : "s", printable(output));
  return 0;
}

}  // namespace assay

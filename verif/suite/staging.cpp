#include "suite/staging.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/elements.h"
#include "core/shape.h"
#include "core/text.h"
#include "io/npy.h"
#include "io/packed_data.h"
#include "system/child_process.h"
#include "testcase/test_case.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

constexpr const char* kFindLibrary = R"(
import importlib.util
package = importlib.util.find_spec("tosa_tools")
for folder in package.submodule_search_locations if package else []:
    print(folder + "/tosa_reference_model/libtosa_reference_generate_lib.so")
)";

class Generator {
 public:
  /// The library is never unloaded, so that later cases find it ready.
  Generator(const Path& library, const std::string& data_gen)
      : data_gen_(data_gen), tensors_(Json::parse(data_gen).value("tensors", Json::object())) {
    if (library.empty()) throw CannotRun("meta.data_gen needs Arm's package tosa-tools");
    void* handle = dlopen(fs::absolute(library).c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle != nullptr) generate_ = reinterpret_cast<Entry>(dlsym(handle, "tgd_generate_data"));
    if (generate_ == nullptr) {
      throw CannotRun("cannot load Arm's generator library: " + printable(dlerror()));
    }
  }

  bool has(const std::string& name) const { return tensors_.contains(name); }

  Tensor make(const std::string& name) const {
    const auto type_name = tensors_.at(name).at("data_type").get<std::string>();
    const auto shape = tensors_.at(name).at("shape").get<Shape>();
    const std::optional<DType> type = dtypeNamed(type_name);
    if (!type) throw CannotRun(fmt::format("meta.data_gen has no type {}", quote(type_name)));
    // The library packs elements as a graph does, but gives a shape's entries 32 bits.
    const DType packed_type = *type == DType::Shape ? DType::Int32 : *type;
    std::vector<std::byte> packed(packedSize(packed_type, elementCount(shape)));
    if (!generate_(data_gen_.c_str(), name.c_str(), packed.data(), packed.size())) {
      throw CannotRun("Arm's generator library could not make the input " + quote(name));
    }
    const Tensor tensor = unpackTensor(packed_type, shape, SharedBytes::copyOf(packed));
    return packed_type == *type ? tensor : tensorOfIntegers(*type, shape, integersOf(tensor));
  }

 private:
  using Entry = bool (*)(const char* config, const char* tensor, void* data, size_t size);

  const std::string& data_gen_;
  Json tensors_;
  Entry generate_ = nullptr;
};

void generateInputs(const CaseFolder& test, const Path& library) try {
  const Generator generator(library, test.data_gen);
  const TestDescriptor& descriptor = test.descriptor();
  requirePaired(descriptor, descriptor.inputs, "ifm");
  OutputFiles files;
  for (size_t k = 0; k < descriptor.inputs.names.size(); ++k) {
    const std::string& name = descriptor.inputs.names[k];
    const Path path = descriptor.folder / descriptor.inputs.files[k];
    if (isFile(path) || !generator.has(name)) continue;
    addNpy(files, path, generator.make(name));
    if (generator.has(name + "_scale"))
      addNpy(files, scaleFileOf(path), generator.make(name + "_scale"));
  }
  files.commit();
} catch (const Json::exception& error) {
  throw CannotRun(fmt::format("meta.data_gen is malformed: {}", error.what()));
}

/// The copy keeps the case's name, by which a backend may know it.
Path makeStage(const Path& folder, const Path& scratch) {
  Path stage = scratch / "case" / fs::weakly_canonical(folder).filename();
  fs::create_directories(stage);
  return stage;
}

void copyTensorOrGraph(const Path& from, const Path& to) {
  fs::create_directories(to.parent_path());
  for (const auto& [source, copy] : {std::pair{from, to}, {scaleFileOf(from), scaleFileOf(to)}}) {
    if (!isFile(source)) continue;
    fs::copy_file(source, copy, fs::copy_options::overwrite_existing);
    fs::permissions(copy, fs::perms::owner_write, fs::perm_options::add);
  }
}

/// The descriptor's text with files renamed, and without the keys that give its outcome away.
std::string stagedDescriptor(const Path& path, const std::map<std::string, std::string>& renamed) {
  OrderedJson staged;
  const Json original = readJsonFile(path);
  for (const auto& [key, value] : original.items()) {
    if (!key.starts_with("expected_")) staged[key] = value;
  }
  for (const char* key : {"tosa_file", "ifm_file", "variable_file"}) {
    if (!staged.contains(key)) continue;
    // A single string is its own only element.
    for (OrderedJson& file : staged[key]) {
      const auto found = file.is_string() ? renamed.find(file.get<std::string>()) : renamed.end();
      if (found != renamed.end()) file = found->second;
    }
  }
  return formatJson(staged);
}

}  // namespace

std::string pythonProgram() {
  const char* named = std::getenv("TOSA_ASSAY_PYTHON");
  return named == nullptr ? "python3" : named;
}

Path findGeneratorLibrary() {
  if (findProgram(pythonProgram()).empty()) return {};
  const ScratchFolder folder;
  // With -c, Python would import from the working folder, which may be anybody's suite.
  const Path script = folder.path() / "find_library.py";
  writeFile(script, kFindLibrary);
  ChildProcess python({pythonProgram(), script}, ChildProcess::Streams::Connected, folder);
  python.connection().finishSending();
  std::vector<std::string> places;
  while (python.connection().readLines(places)) continue;
  const auto found = std::ranges::find_if(places, isFile);
  return found == places.end() ? "" : *found;
}

Path placeInside(const Path& limit, const Path& folder, const Path& file) {
  Path place = (folder / file).lexically_normal();
  const Path relative = place.lexically_relative(limit.lexically_normal());
  if (!relative.empty() && *relative.begin() != "..") return place;
  throw CannotRun(fmt::format("{} leads out of the case's folder", quote(file.native())));
}

CaseFolder stageCase(CaseFolder test, const Path& scratch, const Path& generator_library) {
  TestDescriptor& descriptor = test.settings.descriptor;
  const Path stage = makeStage(test.folder, scratch);
  std::map<std::string, std::string> renamed;
  const auto bring = [&](std::string& file, bool is_read) {
    if (file.empty()) return;
    const Path source = descriptor.folder / file;
    const Path path = Path(file).lexically_normal();
    if (path.is_absolute() || *path.begin() == ".." || *path.begin() == "expected") {
      const Path inside = Path(fmt::format("outside-{}", renamed.size())) / path.filename();
      file = renamed.try_emplace(file, inside).first->second;
    }
    if (is_read) copyTensorOrGraph(source, stage / file);
  };
  bring(descriptor.tosa_file, true);
  for (std::string& file : descriptor.inputs.files) bring(file, true);
  // Unless it is read, a variable's file is an earlier run's result, which must not pass for the
  // device's.
  for (std::string& file : descriptor.variables.files)
    bring(file, test.settings.variables_from_files);
  writeFile(stage / "desc.json", stagedDescriptor(descriptor.source, renamed));

  descriptor.folder = stage;
  if (!test.data_gen.empty())
    withFileName(descriptor.source, [&] { generateInputs(test, generator_library); });
  descriptor.source = stage / "desc.json";
  test.data_gen.clear();
  return test;
}

Path stageBrokenCase(const Path& folder, const Path& scratch) {
  Path stage = makeStage(folder, scratch);
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    // What cannot be copied, such as a dangling link, is as broken by being absent.
    std::error_code ignored;
    if (entry.path().filename() != "expected")
      fs::copy(entry, stage / entry.path().filename(), fs::copy_options::recursive, ignored);
  }
  return stage;
}

}  // namespace assay

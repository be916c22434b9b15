#include "corpus/staging.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <glob.h>
#include <unistd.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "core/elements.h"
#include "core/shape.h"
#include "core/text.h"
#include "io/npy.h"
#include "io/packed_data.h"
#include "testcase/test_case.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLibraryInPackages =
    "tosa_tools/tosa_reference_model/libtosa_reference_generate_lib.so";

/// Such as PREFIX/lib/python3.11/site-packages.
void addPackageFolders(const Path& prefix, std::vector<Path>& folders) {
  glob_t found{};
  if (glob((prefix / "lib*/python3*/*-packages").c_str(), 0, nullptr, &found) == 0) {
    folders.insert(folders.end(), found.gl_pathv, found.gl_pathv + found.gl_pathc);
  }
  globfree(&found);
}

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

void addGeneratedInputs(OutputFiles& files, const CaseFolder& test, const Path& scratch,
                        const Path& stage, const Path& library) try {
  const Generator generator(library, test.data_gen);
  const TensorFiles& inputs = test.descriptor().inputs;
  for (size_t k = 0; k < inputs.names.size(); ++k) {
    const std::string& name = inputs.names[k];
    if (isFile(test.descriptor().folder / inputs.files[k]) || !generator.has(name)) continue;
    const Path path = placeInside(scratch, stage, inputs.files[k]);
    addNpy(files, path, generator.make(name));
    if (generator.has(name + "_scale"))
      addNpy(files, scaleFileOf(path), generator.make(name + "_scale"));
  }
} catch (const Json::exception& trouble) {
  throw CannotRun(fmt::format("meta.data_gen is malformed: {}", trouble.what()));
}

}  // namespace

std::vector<Path> foldersIn(const char* variable) {
  const char* value = std::getenv(variable);
  std::istringstream list(value == nullptr ? "" : value);
  std::vector<Path> folders;
  for (std::string folder; std::getline(list, folder, ':');) {
    if (!folder.empty()) folders.emplace_back(folder);
  }
  return folders;
}

Path findProgram(const std::string& name) {
  const bool is_searched = name.find('/') == std::string::npos;
  for (const Path& folder : is_searched ? foldersIn("PATH") : std::vector<Path>(1)) {
    if (isFile(folder / name) && access((folder / name).c_str(), X_OK) == 0) return folder / name;
  }
  return {};
}

Path findGeneratorLibrary() {
  std::error_code error;
  // Installed by pip, this program lies in a package beside Arm's.
  const Path package = fs::read_symlink("/proc/self/exe", error).parent_path().parent_path();
  std::vector<Path> folders = foldersIn("PYTHONPATH");
  folders.push_back(package.parent_path());
  for (const Path& prefix : foldersIn("VIRTUAL_ENV")) addPackageFolders(prefix, folders);
  for (const Path& programs : foldersIn("PATH")) addPackageFolders(programs / "..", folders);
  for (const Path& folder : folders) {
    if (isFile(folder / kLibraryInPackages)) return folder / kLibraryInPackages;
  }
  return {};
}

Path placeInside(const Path& limit, const Path& folder, const Path& file) {
  Path place = (folder / file).lexically_normal();
  const Path relative = place.lexically_relative(limit.lexically_normal());
  if (!relative.empty() && *relative.begin() != "..") return place;
  throw CannotRun(fmt::format("{} leads out of the case's folder", quote(file.native())));
}

bool needsStaging(const CaseFolder& test) {
  return !test.data_gen.empty() || !test.descriptor().variables.files.empty();
}

CaseFolder stageCase(CaseFolder test, const Path& scratch, const Path& generator_library) {
  TestDescriptor& descriptor = test.settings.descriptor;
  if (!needsStaging(test)) return test;
  // The copy keeps its name, by which a backend may know it. Inputs may lie one folder up.
  const Path stage = scratch / fs::weakly_canonical(test.folder).filename();
  OutputFiles files;
  const auto copy = [&](const Path& file) {
    for (const Path& part : {file, scaleFileOf(file)}) {
      if (!isFile(descriptor.folder / part)) continue;
      files.add(placeInside(scratch, stage, part), {mapFile(descriptor.folder / part).bytes});
    }
  };
  const auto copy_unless_absolute = [&](const Path& file) {
    if (file.is_relative()) copy(file);
  };

  withFileName(descriptor.source, [&] {
    files.add(stage / "desc.json", {mapFile(descriptor.source).bytes});
    copy_unless_absolute(descriptor.tosa_file);
    std::ranges::for_each(descriptor.inputs.files, copy_unless_absolute);
    for (const std::string& file : descriptor.variables.files) {
      placeInside(scratch, stage, file);
      // Otherwise the file is an earlier run's result, which must not pass for the device's.
      if (test.settings.variables_from_files) copy(file);
    }
  });
  if (!test.data_gen.empty()) {
    requirePaired(descriptor, descriptor.inputs, "ifm");
    withFileName(descriptor.source,
                 [&] { addGeneratedInputs(files, test, scratch, stage, generator_library); });
  }
  files.commit();
  descriptor.folder = stage;
  descriptor.source = stage / "desc.json";
  test.data_gen.clear();
  return test;
}

}  // namespace assay

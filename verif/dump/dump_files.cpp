#include "dump/dump_files.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.h"
#include "dump/c_array.h"
#include "dump/numpy.h"
#include "dump/safetensors.h"
#include "dump/word_file.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxFiles = 1'000'000;
constexpr size_t kRepeated = SIZE_MAX;

std::vector<Path> filesUnder(const Path& folder) {
  std::vector<Path> files;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code broken_link;
    if (entry->is_directory(broken_link) && !entry->is_symlink(broken_link)) continue;
    files.push_back(entry->path().lexically_relative(folder));
    if (files.size() > kMaxFiles) {
      refuseFile(folder, fmt::format("a dump has at most {} files", kMaxFiles));
    }
  }
  if (error) refuseFile(folder, "cannot read: " + error.message());
  std::ranges::sort(files);
  return files;
}

std::vector<Member> membersOf(const Path& path, FileFormat format) {
  switch (format) {
    case FileFormat::Npz: return listNpz(path);
    case FileFormat::Safetensors: return listSafetensors(path);
    case FileFormat::C: return listCArrays(path);
    case FileFormat::Npy: return {{"", openNpy(path)}};
    case FileFormat::Raw: return {{"", openRaw(path)}};
    case FileFormat::Writes:
      throw CannotRun("a record of bus writes must be given to --dump alone");
    default: return {{"", openWordFile(path, radixOf(format))}};
  }
}

/// "layer.10" may be a name without an extension, or "layer" with one.
std::vector<std::pair<std::string, NameStyle>> namesOfFile(const Path& file) {
  const std::string stem = Path(file).replace_extension().generic_string();
  if (formatByExtension(file)) return {{stem, NameStyle::File}};
  return {{file.generic_string(), NameStyle::File}, {stem, NameStyle::File}};
}

}  // namespace

DumpFiles::DumpFiles(const Path& path, const std::vector<Member>* arrays) : arrays_(arrays) {
  std::error_code error;
  const fs::file_status status = arrays != nullptr ? fs::file_status() : fs::status(path, error);
  if (error) refuseFile(path, "cannot read: " + error.message());
  is_single_file_ = !fs::is_directory(status);
  folder_ = is_single_file_ ? path.parent_path() : path;
  files_ = is_single_file_ ? std::vector{path.filename()} : filesUnder(path);
}

std::optional<FileFormat> DumpFiles::formatOf(const Path& file,
                                              std::string_view format_option) const {
  // That is the archive whose members bear their tensors' exact names.
  return arrays_ != nullptr ? FileFormat::Safetensors : formatOfFile(file, format_option);
}

const DumpFiles::OpenFile& DumpFiles::openFile(const Path& file, FileFormat format) {
  const Path path = pathOf(file);
  const std::pair key(path, format);
  if (const auto found = open_files_.find(key); found != open_files_.end()) return found->second;
  OpenFile opened;
  withSourceName(path.native(),
                 [&] { opened.members = arrays_ != nullptr ? *arrays_ : membersOf(path, format); });
  for (size_t position = 0; const Member& member : opened.members) {
    const auto [at, is_new] = opened.positions.emplace(member.name, position++);
    if (!is_new) at->second = kRepeated;
  }
  return open_files_[key] = std::move(opened);
}

std::vector<DumpItem> DumpFiles::itemsIn(const Path& file, std::string_view format_option) {
  const DumpItem nameless{file.generic_string(), file};
  const std::optional<FileFormat> format = formatOf(file, format_option);
  // macOS leaves "._NAME" beside each file that it copies to another file system.
  if (!format || format == FileFormat::Writes || file.filename().native().starts_with("._"))
    return {nameless};
  if (!isArchive(*format) && format != FileFormat::C) {
    return {{nameless.label, file, "", namesOfFile(file)}};
  }
  // Such an archive belongs to another dump, and such a file is only taken for an archive.
  const bool is_stray = file.has_parent_path() || format != formatByExtension(file);
  if (isArchive(*format) && is_stray && !is_single_file_) return {nameless};

  const std::vector<Member>& members = openFile(file, *format).members;
  if (members.empty()) return {nameless};
  std::vector<DumpItem> items;
  for (const Member& member : members) {
    DumpItem& item =
        items.emplace_back(DumpItem{nameless.label + ":" + member.name, file, member.name});
    if (format == FileFormat::C) {
      if (members.size() == 1) item.names = namesOfFile(file);
      if (!file.has_parent_path()) item.names.emplace_back(member.name, NameStyle::Identifier);
    } else if (member.source) {
      item.names.emplace_back(member.name,
                              format == FileFormat::Npz ? NameStyle::File : NameStyle::Exact);
      // numpy.savez calls an array "arr_0" if it is given no name.
      if (members.size() == 1 && arrays_ == nullptr) item.names.push_back(namesOfFile(file)[0]);
    }
  }
  return items;
}

std::shared_ptr<Source> DumpFiles::open(const Path& file, const std::string& member,
                                        std::string_view format_option) {
  const std::optional<FileFormat> format = formatOf(file, format_option);
  if (!format) refuseFile(pathOf(file), "its extension tells no format; give --format");
  const OpenFile& opened = openFile(file, *format);
  const bool is_only = member.empty() && opened.members.size() == 1;
  const auto found = is_only ? opened.positions.begin() : opened.positions.find(member);
  if (found != opened.positions.end()) {
    if (found->second == kRepeated) {
      refuseFile(pathOf(file), fmt::format("it has several arrays called {}", quote(member)));
    }
    if (const auto& source = opened.members[found->second].source) return source;
  }
  refuseFile(pathOf(file), member.empty() ? R"(the map must name one of its arrays, with "member")"
                                          : "it has no array called " + quote(member));
}

}  // namespace assay

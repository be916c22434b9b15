// The files of a dump, and the members of those that have several.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "dump/file_format.h"
#include "dump/source.h"
#include "dump/tensor_names.h"

namespace assay {

/// A file or member that may be a tensor.
struct DumpItem {
  /// For people: "conv.hex" or "tensors.npz:conv".
  std::string label;
  /// Relative to the dump's folder.
  Path file;
  std::string member;
  /// The names by which it may be matched, the best first. None if its format is not known.
  std::vector<std::pair<std::string, NameStyle>> names;
};

class DumpFiles {
 public:
  /// `path` is a folder or a single file. With `arrays`, it is the name of an archive of those.
  explicit DumpFiles(const Path& path, const std::vector<Member>* arrays = nullptr);

  bool isSingleFile() const { return is_single_file_; }
  /// Relative to the dump's folder, sorted.
  const std::vector<Path>& files() const { return files_; }
  Path pathOf(const Path& file) const { return (folder_ / file).lexically_normal(); }

  std::vector<DumpItem> itemsIn(const Path& file, std::string_view format_option);
  /// The same source each time. `member` may be empty if the file has only one.
  std::shared_ptr<Source> open(const Path& file, const std::string& member,
                               std::string_view format_option);

 private:
  struct OpenFile {
    std::vector<Member> members;
    std::map<std::string, size_t> positions;
  };

  std::optional<FileFormat> formatOf(const Path& file, std::string_view format_option) const;
  const OpenFile& openFile(const Path& file, FileFormat format);

  const std::vector<Member>* arrays_;
  Path folder_;
  bool is_single_file_ = false;
  std::vector<Path> files_;
  std::map<std::pair<Path, FileFormat>, OpenFile> open_files_;
};

}  // namespace assay

#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "io/file.h"

namespace assay {

enum class FileFormat : uint8_t { Npy, Npz, Safetensors, Raw, Hex, Memb, Decimal, C, Writes };

/// The value of --format. Nothing for an empty name; an unknown one is refused.
std::optional<FileFormat> formatNamed(std::string_view name);
/// The format that the file's extension stands for, in any letter case.
std::optional<FileFormat> formatByExtension(const Path& path);
/// That of --format, else that of the extension. A file that describes itself keeps its own.
std::optional<FileFormat> formatOfFile(const Path& path, std::string_view format_option);
/// The usual extension, with its dot.
std::string_view extensionOf(FileFormat format);

/// For text that lists a memory's words, their radix. It is 0 for other formats.
int radixOf(FileFormat format);

inline bool isArchive(FileFormat format) {
  return format == FileFormat::Npz || format == FileFormat::Safetensors;
}

}  // namespace assay

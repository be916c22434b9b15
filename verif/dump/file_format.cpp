#include "dump/file_format.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/text.h"

namespace assay {
namespace {

struct Spelling {
  std::string_view text;
  FileFormat format;
};

using enum FileFormat;

constexpr auto kNames = std::to_array<Spelling>({{"npy", Npy},
                                                 {"npz", Npz},
                                                 {"safetensors", Safetensors},
                                                 {"raw", Raw},
                                                 {"bin", Raw},
                                                 {"hex", Hex},
                                                 {"memb", Memb},
                                                 {"decimal", Decimal},
                                                 {"c", C},
                                                 {"writes", Writes}});

/// The first of each format is the one that is written.
constexpr auto kExtensions = std::to_array<Spelling>(
    {{".npy", Npy},     {".npz", Npz},    {".zip", Npz},   {".safetensors", Safetensors},
     {".bin", Raw},     {".raw", Raw},    {".hex", Hex},   {".mem", Hex},
     {".memh", Hex},    {".vmem", Hex},   {".memb", Memb}, {".txt", Decimal},
     {".csv", Decimal}, {".vcd", Writes}, {".h", C},       {".hpp", C},
     {".c", C},         {".cc", C},       {".cpp", C},     {".inc", C}});

std::optional<FileFormat> lookUp(std::span<const Spelling> spellings, std::string_view text) {
  const auto found = std::ranges::find(spellings, toLower(text), &Spelling::text);
  if (found == spellings.end()) return std::nullopt;
  return found->format;
}

}  // namespace

std::optional<FileFormat> formatNamed(std::string_view name) {
  const std::optional<FileFormat> format = lookUp(kNames, name);
  if (format || name.empty()) return format;
  throw CannotRun(fmt::format(
      "the format is npy, npz, safetensors, raw, hex, memb, decimal, c or writes, not {}",
      quote(name)));
}

std::optional<FileFormat> formatByExtension(const Path& path) {
  return lookUp(kExtensions, path.extension().native());
}

std::optional<FileFormat> formatOfFile(const Path& path, std::string_view format_option) {
  const std::optional<FileFormat> own = formatByExtension(path);
  const bool describes_itself = own && (own == Npy || isArchive(*own));
  return describes_itself || format_option.empty() ? own : formatNamed(format_option);
}

int radixOf(FileFormat format) {
  return format == Hex ? 16 : format == Decimal ? 10 : format == Memb ? 2 : 0;
}

std::string_view extensionOf(FileFormat format) {
  return std::ranges::find(kExtensions, format, &Spelling::format)->text;
}

}  // namespace assay

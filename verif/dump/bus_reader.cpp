#include "dump/bus_reader.h"

#include "core/text.h"
#include "dump/file_format.h"

namespace assay {

bool holdsBusWrites(const Path& path, const DumpOptions& options) {
  std::error_code error;
  if (std::filesystem::is_directory(path, error)) return false;
  if (!options.format.empty()) return formatNamed(options.format) == FileFormat::Writes;
  if (!options.port.empty() || path == "-" || std::filesystem::is_fifo(path, error)) return true;
  const Path unpacked = toLower(path.extension().native()) == ".gz" ? path.stem() : path;
  const std::optional<FileFormat> format = formatByExtension(unpacked);
  if (format && format != FileFormat::Decimal) return format == FileFormat::Writes;
  if (!std::filesystem::is_regular_file(path, error)) return false;
  try {
    constexpr int64_t kLinesToLookAt = 1000;
    LineReader lines(path);
    while (lines.next() && lines.number() <= kLinesToLookAt) {
      if (namesWriteFields(lines.line())) return true;
    }
  } catch (const CannotRun&) {
    // If the file matters, reading it in its own format will say what is wrong.
    return false;
  }
  return false;
}

std::shared_ptr<WriteLog> readBusWrites(const Path& path, const DumpOptions& options) {
  auto log = std::make_shared<WriteLog>(path.native(), options);
  withSourceName(path.native(), [&] {
    LineReader lines(path);
    if (lines.ahead().find('\0') != std::string_view::npos) {
      throw CannotRun(
          "this is no text. Pipe an FST or FSDB waveform through fst2vcd or fsdb2vcd, and give "
          "--dump -");
    }
    (trimmed(lines.ahead()).starts_with('$') ? readVcd : readWriteTable)(lines, options, *log);
  });
  return log;
}

}  // namespace assay

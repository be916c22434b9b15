// Bus writes from a waveform or a log.
#pragma once

#include <memory>

#include "dump/line_reader.h"
#include "dump/write_log.h"

namespace assay {

/// Whether the dump is a record of writes: by its options, its extension or its first lines, or
/// because it is a pipe.
bool holdsBusWrites(const Path& path, const DumpOptions& options);
/// Reads the file or pipe once, to its end.
std::shared_ptr<WriteLog> readBusWrites(const Path& path, const DumpOptions& options);

// The two formats. Each adds the writes to the log, and finishes it.

/// A value change dump. A write takes the values from before the clock's edge.
void readVcd(LineReader& lines, const DumpOptions& options, WriteLog& log);
/// CSV, columns of text, or lines with "addr=... data=..." among others.
void readWriteTable(LineReader& lines, const DumpOptions& options, WriteLog& log);
/// Whether a line names both an address and data.
bool namesWriteFields(std::string_view line);

}  // namespace assay

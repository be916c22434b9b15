// Logs that are read once, line by line.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "io/file.h"

struct gzFile_s;

namespace assay {

inline bool isBlank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

/// Reads a file or a pipe, which may be compressed with gzip, and holds only a few lines at a time.
/// Its CannotRuns give the cause, but not the file.
class LineReader {
 public:
  static constexpr size_t kMaxLineBytes = size_t{1} << 24;

  /// "-" stands for standard input.
  explicit LineReader(const Path& path);

  /// Moves to the next line, and returns false if there is none.
  bool next();
  /// Without its line end. It is invalid after the next call of next().
  std::string_view line() const { return line_; }
  /// Counted from 1.
  int64_t number() const { return number_; }
  /// Whether the line has no line end, as when the program that wrote it was stopped.
  bool isUnfinished() const { return is_unfinished_; }
  /// The text that has been read ahead: at first, the start of the file.
  std::string_view ahead() const { return std::string_view(buffer_).substr(start_, end_ - start_); }

  /// Throws a CannotRun that says "line <number>: <cause>".
  [[noreturn]] void refuse(std::string_view cause) const;

 private:
  bool readMore();

  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::string buffer_;
  size_t start_ = 0;
  size_t end_ = 0;
  char line_end_ = '\n';
  std::string_view line_;
  int64_t number_ = 0;
  bool is_unfinished_ = false;
};

/// Without blanks at either end.
std::string_view trimmed(std::string_view text);
/// The fields of a line of CSV, without the blanks and quotes around them. With a space as the
/// separator, any run of blanks is one.
std::vector<std::string_view> splitFields(std::string_view line, char separator);

}  // namespace assay

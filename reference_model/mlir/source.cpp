#include "mlir/source.h"

#include <fmt/format.h>

#include <algorithm>

namespace assay::mlir {
namespace {

constexpr size_t kPageSize = 4096;
constexpr size_t kReleaseStep = size_t{4} << 20;

bool continuesCharacter(char c) { return (static_cast<unsigned char>(c) & 0xC0) == 0x80; }

}  // namespace

Source::Source(SharedBytes file, std::string name)
    : file_(std::move(file)),
      name_(std::move(name)),
      allowance_(file_.bytes.size(), int64_t{256} << 20) {
  indexLines();
}

void Source::indexLines() {
  constexpr std::string_view kSplitMarker = "// -----";
  const std::string_view all = text();
  LineStart line{1, 0};
  parts_.push_back({0, all.size()});
  for (size_t start = 0; start <= all.size(); start += kPageSize) {
    pages_.push_back(line);
    const std::string_view page = all.substr(start, kPageSize);
    for (size_t at = page.find('\n'); at != std::string_view::npos; at = page.find('\n', at + 1)) {
      line = {line.number + 1, start + at + 1};
      if (!all.substr(line.offset).starts_with(kSplitMarker)) continue;
      parts_.back().end = line.offset;
      parts_.push_back({line.offset, all.size()});
    }
    if (start > 0 && start % kReleaseStep == 0) release({start - kReleaseStep, start});
  }
}

std::shared_ptr<const SourceLine> Source::lineAt(size_t offset) const {
  const std::string_view all = text();
  LineStart line = pages_[offset / kPageSize];
  const std::string_view before = all.substr(0, offset);
  for (size_t at = before.find('\n', offset / kPageSize * kPageSize); at != std::string_view::npos;
       at = before.find('\n', at + 1)) {
    line = {line.number + 1, at + 1};
  }

  // A line may hold a whole constant.
  constexpr size_t kShownBefore = 80;
  constexpr size_t kShownAfter = 240;
  size_t begin = offset - std::min(offset - line.offset, kShownBefore);
  while (begin < offset && continuesCharacter(all[begin])) ++begin;
  const size_t length = all.substr(offset, kShownAfter).find_first_of("\r\n");
  size_t end = std::min(offset + std::min(length, kShownAfter), all.size());
  const bool is_cut = length == std::string_view::npos && end < all.size();
  while (is_cut && end > offset && continuesCharacter(all[end])) --end;
  const std::string_view opening = begin > line.offset ? "..." : "";
  std::string shown =
      fmt::format("{}{}{}", opening, all.substr(begin, end - begin), is_cut ? "..." : "");
  std::ranges::replace(shown, '\t', ' ');
  return std::make_shared<const SourceLine>(
      SourceLine{name_, line.number, static_cast<int64_t>(offset - line.offset + 1),
                 std::move(shown), static_cast<int64_t>(opening.size() + offset - begin)});
}

void Source::fail(size_t offset, std::string_view cause) const {
  const auto line = lineAt(offset);
  throw CannotRun(fmt::format("{}: {}\n{}", formatPosition(*line), cause, formatExcerpt(*line)));
}

void Source::failWholeFile(std::string_view cause) const { refuseFile(name_, cause); }

void Source::charge(size_t offset, size_t bytes) {
  try {
    allowance_.charge(bytes);
  } catch (const CannotRun& error) {
    fail(offset, error.what());
  }
}

void Source::release(Range range) const {
  file_.release(file_.bytes.subspan(range.begin, range.size()));
}

}  // namespace assay::mlir

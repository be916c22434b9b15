#include "dump/source.h"

#include <algorithm>

#include "core/text.h"

namespace assay {
namespace {

class RawSource : public Source {
 public:
  explicit RawSource(const Path& path) : Source(path.native()) {}

  // Each read maps the file anew, so that its pages leave memory with the tensor.
  ByteWindow read(ByteRange range, WordFormat /*word*/) const override {
    return windowOf(mapFile(name()), range);
  }
  std::vector<Spot> locate(const std::vector<int64_t>& addresses,
                           WordFormat /*word*/) const override {
    return spotsFrom(0, addresses);
  }

 private:
  Outline scan() override { return {.end_word = std::ssize(mapFile(name()).bytes)}; }
};

class ArraySource : public Source {
 public:
  ArraySource(std::string name, ArrayOutline outline, SharedBytes elements)
      : Source(std::move(name)), array_(std::move(outline)), elements_(std::move(elements)) {}

  ByteWindow read(ByteRange range, WordFormat /*word*/) const override {
    return windowOf(elements_, range);
  }
  std::vector<Spot> locate(const std::vector<int64_t>& addresses,
                           WordFormat /*word*/) const override {
    return spotsFrom(0, addresses);
  }

 private:
  Outline scan() override { return {.end_word = std::ssize(elements_.bytes), .array = array_}; }

  ArrayOutline array_;
  SharedBytes elements_;
};

}  // namespace

const Outline& Source::outline() {
  const std::scoped_lock lock(scanning_);
  if (!outline_) outline_ = scan();
  return *outline_;
}

void withSourceName(const std::string& name, const std::function<void()>& action) {
  try {
    action();
  } catch (const CannotRun& trouble) {
    if (std::string_view(trouble.what()).starts_with(printable(name) + ": ")) throw;
    refuseFile(name, trouble.what());
  }
}

ByteWindow windowOf(const SharedBytes& bytes, ByteRange range) {
  const ByteSpan rest = bytes.bytes.subspan(std::min(range.begin, std::ssize(bytes.bytes)));
  if (std::ssize(rest) >= range.size()) return {{bytes.owner, rest.first(range.size())}};
  auto [window, content] = emptyWindow(range.size());
  std::ranges::copy(rest, content.begin());
  std::fill_n(window.flags.begin(), rest.size(), 0);
  return std::move(window);
}

std::pair<ByteWindow, std::span<std::byte>> emptyWindow(int64_t size) {
  const auto buffer = std::make_shared<Tensor>(Tensor::zeros(DType::Int8, {size}));
  return {ByteWindow{{buffer, buffer->bytes()}, std::vector<uint8_t>(size, ByteWindow::kMissing)},
          buffer->mutableBytes()};
}

std::vector<Spot> spotsFrom(int64_t offset, const std::vector<int64_t>& addresses) {
  std::vector<Spot> spots;
  spots.reserve(addresses.size());
  for (const int64_t address : addresses) spots.push_back({offset + address});
  return spots;
}

DType integerTypeOfSize(size_t bytes) {
  using enum DType;
  return bytes == 1 ? Int8 : bytes == 2 ? Int16 : bytes == 4 ? Int32 : Int64;
}

std::shared_ptr<Source> openRaw(const Path& path) { return std::make_shared<RawSource>(path); }

std::shared_ptr<Source> openArray(std::string name, ArrayOutline outline, SharedBytes elements) {
  return std::make_shared<ArraySource>(std::move(name), std::move(outline), std::move(elements));
}

}  // namespace assay

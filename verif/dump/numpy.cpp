#include "dump/numpy.h"

#include <fmt/format.h>

#include <functional>

#include "core/arithmetic.h"
#include "core/buffer_pool.h"
#include "core/shape.h"
#include "core/text.h"
#include "dump/zip_archive.h"
#include "io/npy.h"
#include "io/npy_header.h"

namespace assay {
namespace {

DType elementTypeOf(const NpyArray& array) {
  using enum DType;
  const size_t size = array.item_size;
  if (array.kind != 'f') return integerTypeOfSize(size);
  // ml_dtypes marks its fp8e5m2 as a float of one byte.
  return size == 1 ? Fp8E5M2 : size == 2 ? Fp16 : size == 4 ? Fp32 : Fp64;
}

class NpySource : public Source {
 public:
  /// Gives the file's first bytes: at least as many as asked for, if it has them.
  using ReadStart = std::function<SharedBytes(int64_t)>;

  NpySource(std::string name, ReadStart read_start)
      : Source(std::move(name)), read_start_(std::move(read_start)) {}

  ByteWindow read(ByteRange range, WordFormat /*word*/) const override {
    if (dataSize() > usableMemory()) throw CannotRun("the array is larger than the memory");
    const int64_t file_size = static_cast<int64_t>(header_.data_offset) + dataSize();
    return windowOf(parseNpy(read_start_(file_size)).data, range);
  }

  std::vector<Spot> locate(const std::vector<int64_t>& addresses,
                           WordFormat /*word*/) const override {
    std::vector<int64_t> stored = addresses;
    if (header_.fortran_order) {
      for (int64_t& address : stored) address = inFortranOrder(address);
    }
    return spotsFrom(static_cast<int64_t>(header_.data_offset), stored);
  }

 private:
  Outline scan() override {
    // Enough for an array of NumPy's highest rank, and little to inflate twice.
    constexpr int64_t kLongestHeader = 4096;
    header_ = parseNpyHeader(read_start_(kLongestHeader).text());
    const bool may_be_bits = header_.kind != 'i' && header_.kind != 'f';
    return {.end_word = dataSize(),
            .array = {{elementTypeOf(header_), may_be_bits, header_.shape, header_.typeName()}}};
  }

  int64_t itemSize() const { return static_cast<int64_t>(header_.item_size); }
  int64_t dataSize() const { return saturatingMultiply(elementCount(header_.shape), itemSize()); }

  int64_t inFortranOrder(int64_t address) const {
    if (address >= dataSize()) return address;
    const Shape coordinates = coordinatesOf(address / itemSize(), header_.shape);
    int64_t index = 0;
    for (size_t axis = coordinates.size(); axis-- > 0;) {
      index = index * header_.shape[axis] + coordinates[axis];
    }
    return index * itemSize();
  }

  ReadStart read_start_;
  NpyArray header_;
};

}  // namespace

std::shared_ptr<Source> openNpy(const Path& path) {
  return std::make_shared<NpySource>(path.native(), [path](int64_t) { return mapFile(path); });
}

std::vector<Member> listNpz(const Path& path) {
  constexpr std::string_view kExtension = ".npy";
  const auto archive = std::make_shared<ZipReader>(path);
  const std::vector<std::string> names = archive->names();
  std::vector<Member> members;
  for (size_t i = 0; i < names.size(); ++i) {
    const std::string& name = names[i];
    if (toLower(name).ends_with(kExtension)) {
      const auto read_start = [archive, i](int64_t size) { return archive->read(i, size); };
      members.push_back({name.substr(0, name.size() - kExtension.size()),
                         std::make_shared<NpySource>(path.native() + ":" + name, read_start)});
    } else if (!name.ends_with('/')) {
      members.push_back({name, nullptr});
    }
  }
  return members;
}

void addNpz(OutputFiles& files, const Path& path, std::span<const NamedArray> arrays) {
  std::vector<ZipMember> members;
  for (const auto& [name, array] : arrays) {
    members.push_back({name + ".npy", npyHeader(array)});
    members.back().content += SharedBytes{.bytes = array.bytes()}.text();
  }
  files.add(path, {bytesOf(withFileName(path, [&] { return formatZip(members); }))});
}

}  // namespace assay

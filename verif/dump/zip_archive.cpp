#include "dump/zip_archive.h"

#include <zip.h>

#include <algorithm>
#include <ctime>

#include "tosa_assay/tensor.h"

namespace assay {
namespace {

[[noreturn]] void refuseArchive(zip_error_t* error) {
  throw CannotRun(std::string("cannot read the zip archive: ") + zip_error_strerror(error));
}

zip_t* openArchive(const Path& path) {
  // This refuses folders and pipes, on which libzip would fail obscurely or wait.
  const bool starts_as_zip = mapFile(path).text().starts_with("PK");
  int code = 0;
  if (zip_t* archive = zip_open(path.c_str(), ZIP_RDONLY, &code)) return archive;
    // Newer releases of libzip have a code of their own for an archive that is cut short.
#ifdef ZIP_ER_TRUNCATED_ZIP
  if (code == ZIP_ER_TRUNCATED_ZIP) code = ZIP_ER_NOZIP;
#endif
  if (code == ZIP_ER_NOZIP) {
    throw CannotRun(starts_as_zip ? "the zip archive is cut short: it has no directory at its end"
                                  : "this is not a zip archive");
  }
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const std::unique_ptr<zip_error_t, void (*)(zip_error_t*)> guard(&error, zip_error_fini);
  refuseArchive(&error);
}

void requireWritten(bool succeeded) {
  if (!succeeded) throw CannotRun("cannot make the zip archive");
}

void addMember(zip_t* archive, const ZipMember& member) {
  zip_source_t* content =
      zip_source_buffer(archive, member.content.data(), member.content.size(), 0);
  const zip_int64_t index = zip_file_add(archive, member.name.c_str(), content, 0);
  if (index < 0) zip_source_free(content);
  // libzip takes the time as a local one. This is the earliest that the format has.
  std::tm start_of_1980{.tm_mday = 1, .tm_year = 80, .tm_isdst = -1};
  requireWritten(index >= 0 && zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) == 0 &&
                 zip_file_set_mtime(archive, index, std::mktime(&start_of_1980), 0) == 0);
}

}  // namespace

ZipReader::ZipReader(const Path& path) : archive_(openArchive(path), zip_discard) {}

std::vector<std::string> ZipReader::names() const {
  const std::scoped_lock lock(reading_);
  std::vector<std::string> names(zip_get_num_entries(archive_.get(), 0));
  for (size_t i = 0; i < names.size(); ++i) {
    const char* name = zip_get_name(archive_.get(), i, 0);
    if (name == nullptr) refuseArchive(zip_get_error(archive_.get()));
    names[i] = name;
  }
  return names;
}

SharedBytes ZipReader::read(size_t member, int64_t limit) const {
  const std::scoped_lock lock(reading_);
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(
      zip_fopen_index(archive_.get(), member, 0), zip_fclose);
  if (!file) refuseArchive(zip_get_error(archive_.get()));
  // The spare byte makes libzip reach the member's end, which is where it checks the CRC.
  const auto buffer = std::make_shared<Tensor>(Tensor::zeros(DType::Int8, {limit + 1}));
  int64_t size = 0;
  while (size <= limit) {
    const zip_int64_t count =
        zip_fread(file.get(), buffer->mutableData<char>() + size, limit + 1 - size);
    if (count < 0) refuseArchive(zip_file_get_error(file.get()));
    if (count == 0) break;
    size += count;
  }
  return {buffer, buffer->bytes().first(std::min(size, limit))};
}

std::string formatZip(const std::vector<ZipMember>& members) {
  const std::unique_ptr<zip_source_t, void (*)(zip_source_t*)> buffer(
      zip_source_buffer_create(nullptr, 0, 0, nullptr), zip_source_free);
  requireWritten(buffer != nullptr);
  std::unique_ptr<zip_t, void (*)(zip_t*)> archive(
      zip_open_from_source(buffer.get(), ZIP_TRUNCATE, nullptr), zip_discard);
  requireWritten(archive != nullptr);
  // The archive has taken over one reference, and the buffer must outlive it.
  zip_source_keep(buffer.get());
  for (const ZipMember& member : members) addMember(archive.get(), member);
  requireWritten(zip_close(archive.get()) == 0);
  static_cast<void>(archive.release());

  zip_stat_t status;
  requireWritten(zip_source_stat(buffer.get(), &status) == 0 && zip_source_open(buffer.get()) == 0);
  std::string bytes(status.size, '\0');
  requireWritten(zip_source_read(buffer.get(), bytes.data(), bytes.size()) == std::ssize(bytes));
  return bytes;
}

}  // namespace assay

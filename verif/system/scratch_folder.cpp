#include "system/scratch_folder.h"

#include <cstdlib>
#include <system_error>

namespace assay {

ScratchFolder::ScratchFolder() {
  std::error_code error;
  const Path base = std::filesystem::temp_directory_path(error);
  if (error) throw CannotRun("TMPDIR is no folder: " + error.message());
  std::string name = std::filesystem::absolute(base) / "tosa-assay-XXXXXX";
  const InterruptsDeferred deferred;
  if (mkdtemp(name.data()) == nullptr) refuseFile(base, std::generic_category().message(errno));
  folder_.emplace(name);
}

}  // namespace assay

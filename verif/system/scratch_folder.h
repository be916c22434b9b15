#pragma once

#include <optional>

#include "io/interrupts.h"

namespace assay {

/// A new folder under $TMPDIR. It is removed with all its content, even if a signal ends us.
class ScratchFolder {
 public:
  ScratchFolder();

  /// The path is absolute.
  Path path() const { return folder_->path(); }

 private:
  std::optional<TemporaryPath> folder_;
};

}  // namespace assay

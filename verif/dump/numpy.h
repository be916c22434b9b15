// .npy files, alone or in a .npz archive.
#pragma once

#include "dump/source.h"

namespace assay {

std::shared_ptr<Source> openNpy(const Path& path);
/// Members are named without their ".npy".
std::vector<Member> listNpz(const Path& path);
void addNpz(OutputFiles& files, const Path& path, std::span<const NamedArray> arrays);

}  // namespace assay

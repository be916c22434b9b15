#pragma once

#include "dump/source.h"

namespace assay {

std::vector<Member> listSafetensors(const Path& path);
void addSafetensors(OutputFiles& files, const Path& path, std::span<const NamedArray> arrays);

}  // namespace assay

// Arrays with initialisers in C or C++ source.
#pragma once

#include "dump/source.h"

namespace assay {

/// The arrays that the file defines, under their identifiers. All else in it is passed over.
std::vector<Member> listCArrays(const Path& path);

/// A header that defines the array, flat. Floats that C has no type for become bit patterns.
std::string formatCArray(const NamedArray& named);
/// The name with "_" for each character that an identifier cannot have.
std::string identifierOf(std::string_view name);

}  // namespace assay

// Hashes of all that a case's result depends on, by which a journal knows that it still holds.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "suite/request.h"

namespace assay {

std::string hashOfText(std::string_view text);
/// Hashes the content of the files, and tells a missing one from an empty one.
std::string hashOfFiles(std::span<const Path> files);

/// Covers this program, the request's arguments, and each file or program that those name.
std::string fingerprintOfDevice(const SuiteRequest& request);
/// The files that are read to run and judge a case, its dump included.
std::vector<Path> filesOfCase(const SuiteRequest& request, const std::string& name);

}  // namespace assay

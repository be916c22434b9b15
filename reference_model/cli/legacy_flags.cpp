#include "cli/legacy_flags.h"

#include <fmt/format.h>

#include <sstream>

#include "core/text.h"
#include "io/file.h"

namespace assay {
namespace {

void appendSetting(const std::string& setting, Arguments& result) {
  const size_t equals = setting.find('=');
  if (equals == std::string::npos || equals == 0) {
    throw CannotRun(fmt::format("the setting {} is not of the form key=value", quote(setting)));
  }
  result.push_back("--" + setting);
}

/// One key=value to a line; "#" starts a comment, and the key "include" reads another such file.
void appendSettingsFile(const Path& path, int& files_left, Arguments& result) {
  if (files_left-- == 0) refuseFile(path, "settings files include each other too often");
  const SharedBytes file = readFile(path);
  std::istringstream lines(decodeText(file.bytes));
  for (std::string line; std::getline(lines, line);) {
    std::string setting;
    std::istringstream words(line.substr(0, line.find('#')));
    if (!(words >> setting)) continue;
    // Arm's model cuts the value there, so that "output_dir=my results" would write to "my".
    if (std::string rest; words >> rest)
      refuseFile(path, fmt::format("{} follows {}, but a setting cannot hold a space", quote(rest),
                                   quote(setting)));
    constexpr std::string_view kInclude = "include=";
    if (setting.starts_with(kInclude)) {
      appendSettingsFile(setting.substr(kInclude.size()), files_left, result);
    } else {
      withFileName(path, [&] { appendSetting(setting, result); });
    }
  }
}

}  // namespace

Arguments modernizeFlags(const Arguments& arguments, std::optional<CannotRun>& mistake) {
  Arguments rewritten;
  int files_left = 64;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string& word = arguments[i];
    const auto value = [&] {
      if (word.size() > 2) return word.substr(2);
      if (++i == arguments.size()) throw CannotRun(word + " needs a value");
      return arguments[i];
    };
    try {
      if (word.starts_with("-C")) {
        appendSetting(value(), rewritten);
      } else if (word.starts_with("-F")) {
        appendSettingsFile(value(), files_left, rewritten);
      } else if (word.starts_with("-D")) {
        // Arm's runner of 2021 writes -Ddump_intermediates=1 where it means -C.
        const std::string mask = value();
        rewritten.push_back((mask.find('=') == std::string::npos ? "--debugmask=" : "--") + mask);
      } else {
        rewritten.push_back(word == "-c" ? "--help" : word);
      }
    } catch (const CannotRun& error) {
      if (!mistake) mistake = error;
    }
  }

  // CLI11 takes the next word as the value of "--key=", unless an empty one is put there.
  Arguments result;
  for (const std::string& word : rewritten) {
    const bool is_empty_setting = word.starts_with("--") && word.find('=') == word.size() - 1;
    result.push_back(is_empty_setting ? word.substr(0, word.size() - 1) : word);
    if (is_empty_setting) result.emplace_back();
  }
  return result;
}

}  // namespace assay

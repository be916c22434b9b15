#include "system/shell_words.h"

#include <fmt/format.h>

#include "core/text.h"
#include "tosa_assay/cannot_run.h"

namespace assay {
namespace {

bool isAnyOf(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

/// Whether a backslash before `next` stands for that character.
bool escapes(char open_quote, char next) {
  return open_quote == 0 || (open_quote == '"' && isAnyOf(next, "\"\\$`\n"));
}

}  // namespace

std::vector<std::string> splitCommand(std::string_view command) {
  std::vector<std::string> words;
  bool is_in_word = false;
  const auto word = [&]() -> std::string& {
    if (!is_in_word) words.emplace_back();
    is_in_word = true;
    return words.back();
  };

  char open_quote = 0;
  for (size_t i = 0; i < command.size(); ++i) {
    const char c = command[i];
    if (c == '\\' && i + 1 < command.size() && escapes(open_quote, command[i + 1])) {
      if (command[++i] != '\n') word() += command[i];
    } else if (open_quote == 0 && isAnyOf(c, " \t\r\n")) {
      is_in_word = false;
    } else if (open_quote == 0 ? isAnyOf(c, "'\"") : c == open_quote) {
      word();
      open_quote = open_quote == 0 ? c : '\0';
    } else {
      word() += c;
    }
  }
  if (open_quote != 0) {
    throw CannotRun(
        fmt::format("the command {} has a {} that is not closed", quote(command), open_quote));
  }
  if (words.empty()) throw CannotRun("the backend's command is empty");
  return words;
}

std::string shellWord(std::string_view word) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=,./:";
  if (!word.empty() && word.find_first_not_of(kPlain) == std::string_view::npos)
    return std::string(word);
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

}  // namespace assay

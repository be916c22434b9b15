// Samples one write port of a value change dump (IEEE 1364, section 18).
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <map>

#include "core/arithmetic.h"
#include "core/text.h"
#include "dump/bus_reader.h"
#include "dump/port.h"

namespace assay {
namespace {

using enum PortRole;

constexpr size_t kMaxScopeDepth = 1000;
constexpr size_t kMaxDeclarationWords = 64;

/// The words of the file, whatever its lines.
class Tokens {
 public:
  explicit Tokens(LineReader& lines) : lines_(lines) {}

  /// Empty at the end. The token before is then invalid, unless both stand on one line.
  std::string_view next() {
    for (;;) {
      while (at_ != end_ && isSpace(*at_)) ++at_;
      if (at_ != end_) break;
      // A simulator that is stopped leaves half a line.
      if (!lines_.next() || lines_.isUnfinished()) return {};
      at_ = lines_.line().data();
      end_ = at_ + lines_.line().size();
      has_tabs_ = std::memchr(at_, '\t', end_ - at_) != nullptr;
    }
    const char* start = at_;
    const void* space =
        has_tabs_ ? std::find_if(at_, end_, isSpace) : std::memchr(at_, ' ', end_ - at_);
    at_ = space != nullptr ? static_cast<const char*>(space) : end_;
    return {start, static_cast<size_t>(at_ - start)};
  }

  bool isAtLineEnd() const { return end_ - at_ < 2 || isSpace(at_[1]); }

  /// The words up to the next $end, or the first of them if there are very many.
  std::vector<std::string> upToEnd() {
    std::vector<std::string> words;
    for (std::string_view word = next(); word != "$end" && !word.empty(); word = next()) {
      if (words.size() < kMaxDeclarationWords) words.emplace_back(word);
    }
    return words;
  }

 private:
  static bool isSpace(char c) { return c == ' ' || c == '\t'; }

  LineReader& lines_;
  const char* at_ = nullptr;
  const char* end_ = nullptr;
  bool has_tabs_ = false;
};

/// One $var: a whole signal, or some of its bits if the simulator lists them apart.
struct Variable {
  std::string code;
  int64_t width = 0;
  int64_t low_bit = 0;
};

/// Bits are characters, the most significant first.
struct Signal {
  std::string now;
  /// As they were at the end of the time step before.
  std::string before;
  bool has_changed = false;
};

struct Target {
  std::string code;
  Signal* signal;
  size_t offset;
  size_t width;
};

/// VHDL's weak levels count as the strong ones.
bool isHigh(char bit) { return bit == '1' || bit == 'H' || bit == 'h'; }
bool isLow(char bit) { return bit == '0' || bit == 'L' || bit == 'l'; }
bool isActive(char bit, const PortSignal& signal) {
  return signal.is_inverted ? isLow(bit) : isHigh(bit);
}

/// Nothing if a bit is unknown. Of more than 64 bits, the rest must be 0.
std::optional<uint64_t> numberOf(std::string_view bits) {
  uint64_t number = 0;
  for (const char bit : bits) {
    if (!isHigh(bit) && !isLow(bit)) return std::nullopt;
    number = number >> 63 != 0 ? UINT64_MAX : number << 1 | (isHigh(bit) ? 1 : 0);
  }
  return number;
}

/// The same for up to eight bits. This is where a large file spends its time.
std::optional<uint64_t> byteOf(std::string_view bits) {
  constexpr uint64_t kEachByte = 0x0101010101010101;
  uint64_t digits = 0;
  if (bits.size() == 8) std::memcpy(&digits, bits.data(), 8);
  if ((digits & ~kEachByte) != '0' * kEachByte) return numberOf(bits);
  // The product gathers the lowest bit of each character in its top byte.
  return (digits & kEachByte) * 0x8040201008040201 >> 56;
}

int64_t integerIn(std::string_view text) {
  int32_t number = -1;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

class VcdReader {
 public:
  VcdReader(LineReader& lines, const DumpOptions& options, WriteLog& log)
      : lines_(lines),
        tokens_(lines),
        options_(options),
        port_(parsePort(options.port)),
        log_(log) {}

  void read() {
    readDeclarations();
    for (const PortRole role : {Clock, Valid, Address, Data}) {
      if (!port_.of(role).name.empty()) continue;
      throw CannotRun(fmt::format(
          "a waveform needs --port=clock=..,valid=..,address=..,data=.., with ready and strobe if "
          "the bus has them. The {} is missing; its signals include {}",
          kPortRoles[static_cast<size_t>(role)], quoteList(some_names_)));
    }
    for (const PortRole role : {Clock, Valid, Ready, Address, Data, Strobe}) connect(role);
    std::ranges::sort(targets_, {}, &Target::code);
    sizeWrite();
    readChanges();
    log_.finish(time_unit_);
  }

 private:
  void readDeclarations() {
    std::vector<std::string> scopes;
    for (;;) {
      const std::string keyword(tokens_.next());
      if (keyword.empty()) lines_.refuse("the file ends before $enddefinitions");
      if (keyword[0] != '$') lines_.refuse(quote(keyword) + " is no declaration of a VCD file");
      const std::vector<std::string> words = tokens_.upToEnd();
      if (keyword == "$enddefinitions") return;
      if (keyword == "$timescale") setTimescale(join(words, ""));
      if (keyword == "$upscope" && !scopes.empty()) scopes.pop_back();
      if (keyword == "$scope") scopes.push_back(words.empty() ? "" : words.back());
      if (scopes.size() > kMaxScopeDepth) {
        lines_.refuse(fmt::format("scopes are nested at most {} deep", kMaxScopeDepth));
      }
      if (keyword == "$var") declare(scopes, words);
    }
  }

  /// With a scale of "10ps", the time 35 is told as "350 ps".
  void setTimescale(const std::string& scale) {
    const size_t unit = scale.find_first_not_of("0123456789");
    if (!scale.starts_with('1') || unit > 3 || scale.size() > 5) return;
    time_unit_ = scale.substr(1, unit - 1) + " " + printable(scale.substr(unit));
  }

  /// The words are a type, a width, a code, a name and maybe a range of bits.
  void declare(const std::vector<std::string>& scopes, const std::vector<std::string>& words) {
    if (words.size() < 4) lines_.refuse("a $var needs a type, a width, a code and a name");
    std::string name = join(std::span(words).subspan(3), "");
    Variable variable{words[2], integerIn(words[1])};
    const size_t bracket = name.rfind('[');
    const size_t colon = name.find(':', std::min(bracket, name.size()));
    const bool has_bits = name.ends_with(']') && bracket != std::string::npos &&
                          (colon != std::string::npos || variable.width == 1);
    const std::string with_bits = name;
    if (has_bits) {
      variable.low_bit = integerIn(name.substr(bracket + 1));
      if (colon != std::string::npos) {
        variable.low_bit = std::min(variable.low_bit, integerIn(name.substr(colon + 1)));
      }
      name.erase(bracket);
    }
    const auto path_of = [&](const std::string& last) {
      return scopes.empty() ? last : join(scopes, ".") + "." + last;
    };
    constexpr size_t kNamesShown = 100;
    if (some_names_.size() < kNamesShown) some_names_.push_back(path_of(name));
    for (size_t role = 0; role < port_.size(); ++role) {
      const std::string& wanted = port_[role].name;
      const std::string& last = wanted.ends_with(with_bits) ? with_bits : name;
      if (!wanted.ends_with(last)) continue;
      const std::string path = path_of(last);
      if (path == wanted || path.ends_with("." + wanted)) found_[role][path].push_back(variable);
    }
  }

  /// A name may leave out its first scopes, if that leaves no doubt.
  const std::vector<Variable>& variablesOf(PortRole role) const {
    const std::string& wanted = port_.of(role).name;
    const auto& found = found_.of(role);
    if (found.contains(wanted)) return found.at(wanted);
    if (found.empty()) {
      throw CannotRun(fmt::format("it has no signal {}; its signals include {}", quote(wanted),
                                  quoteList(some_names_)));
    }
    std::vector<std::string> paths;
    bool is_one_net = true;
    for (const auto& [path, variables] : found) {
      paths.push_back(path);
      is_one_net = is_one_net && variables[0].code == found.begin()->second[0].code;
    }
    if (is_one_net) return found.begin()->second;
    throw CannotRun(fmt::format("the signal {} could be {}", quote(wanted), quoteList(paths)));
  }

  void connect(PortRole role) {
    if (port_.of(role).name.empty()) return;
    const std::vector<Variable>& variables = variablesOf(role);
    const int64_t lowest = std::ranges::min(variables, {}, &Variable::low_bit).low_bit;
    int64_t width = 0;
    for (const Variable& part : variables) {
      width = part.width < 1 ? INT64_MAX : std::max(width, part.low_bit - lowest + part.width);
    }
    const int64_t widest = role == Clock || role == Valid || role == Ready ? 1 : kMaxWordBits;
    if (width > widest) {
      throw CannotRun(fmt::format("the signal {} must have {}", quote(port_.of(role).name),
                                  widest == 1 ? "one bit" : fmt::format("1 to {} bits", widest)));
    }
    Signal& signal = signals_.of(role);
    signal.now = signal.before = std::string(width, 'x');
    for (const Variable& part : variables) {
      targets_.push_back({part.code, &signal,
                          static_cast<size_t>(width - (part.low_bit - lowest) - part.width),
                          static_cast<size_t>(part.width)});
      starts_code_[static_cast<unsigned char>(part.code[0])] = true;
    }
  }

  void sizeWrite() {
    const int64_t bits = std::ssize(signals_.of(Data).now);
    const int64_t lanes = options_.word_bits > 0 ? options_.word_bits / 8 : ceilDivide(bits, 8);
    const int64_t strobes = std::ssize(signals_.of(Strobe).now);
    if (lanes > ceilDivide(bits, 8)) {
      throw CannotRun(fmt::format("the data has {} bits, fewer than --word-bits", bits));
    }
    if (strobes > 0 && lanes % strobes != 0 && strobes != lanes * 8) {
      throw CannotRun(fmt::format("{} strobes do not suit {} bytes of data", strobes, lanes));
    }
    write_.data.resize(lanes);
    write_.lanes.resize(lanes);
  }

  void readChanges() {
    std::string bits;
    for (std::string_view token = tokens_.next(); !token.empty(); token = tokens_.next()) {
      const char kind = token[0];
      if (kind == '#') {
        startStep(token.substr(1));
      } else if (kind == '$') {
        if (token == "$comment") tokens_.upToEnd();
      } else if (kind == 'b' || kind == 'B') {
        if (tokens_.isAtLineEnd()) token = bits = token;
        change(token.substr(1), tokens_.next());
      } else if (kind == 'r' || kind == 'R' || kind == 's' || kind == 'S') {
        tokens_.next();
      } else if (std::strchr("01xXzZuUwWlLhH-", kind) != nullptr) {
        change(token.substr(0, 1), token.substr(1));
      } else {
        lines_.refuse(quote(token) + " is no value change");
      }
    }
  }

  void startStep(std::string_view time) {
    constexpr size_t kMaxTimeDigits = 32;
    if (time.size() > kMaxTimeDigits) lines_.refuse(quote(time) + " is no time");
    if (time == write_.time) return;
    write_.time = time;
    for (Signal& signal : signals_) {
      if (signal.has_changed) signal.before = signal.now;
      signal.has_changed = false;
    }
  }

  void change(std::string_view bits, std::string_view code) {
    if (code.empty() || !starts_code_[static_cast<unsigned char>(code[0])]) return;
    auto target = std::ranges::lower_bound(
        targets_, code, {}, [](const Target& other) { return std::string_view(other.code); });
    for (; target != targets_.end() && target->code == code; ++target) {
      if (bits.empty() || bits.size() > target->width) {
        lines_.refuse(
            fmt::format("a value of {} bits, for a signal of {}", bits.size(), target->width));
      }
      Signal& signal = *target->signal;
      const bool is_edge = &signal == &signals_.of(Clock) && isActive(bits[0], port_.of(Clock)) &&
                           !isActive(signal.now[0], port_.of(Clock));
      // A short value is extended with zeros, or with X or Z if it starts with that.
      const size_t fill = target->width - bits.size();
      std::memset(&signal.now[target->offset], isHigh(bits[0]) ? '0' : bits[0], fill);
      std::memcpy(&signal.now[target->offset + fill], bits.data(), bits.size());
      signal.has_changed = true;
      if (is_edge) sample();
    }
  }

  void sample() {
    for (const PortRole role : {Valid, Ready}) {
      const std::string& bit = signals_.of(role).before;
      if (!bit.empty() && !isActive(bit[0], port_.of(role))) return;
    }
    write_.address = numberOf(signals_.of(Address).before);
    write_.line = lines_.number();
    std::string_view data = signals_.of(Data).before;
    for (size_t lane = 0; lane < write_.lanes.size(); ++lane) {
      const size_t size = std::min<size_t>(8, data.size());
      const std::optional<uint64_t> byte = byteOf(data.substr(data.size() - size));
      data.remove_suffix(size);
      const LaneState state = strobeOf(lane);
      write_.data[lane] = static_cast<std::byte>(byte.value_or(0));
      write_.lanes[lane] = state == LaneState::Written && !byte ? LaneState::Unknown : state;
    }
    log_.add(write_);
  }

  /// A strobe may stand for several bytes, or there may be one for each bit.
  LaneState strobeOf(size_t lane) const {
    const std::string& strobes = signals_.of(Strobe).before;
    if (strobes.empty()) return LaneState::Written;
    const size_t lanes = write_.lanes.size();
    const size_t count = strobes.size() > lanes ? 8 : 1;
    const size_t first = strobes.size() == lanes ? lane : lane * strobes.size() / lanes;
    const char bit = strobes[strobes.size() - 1 - first];
    for (size_t other = 1; other < count; ++other) {
      if (strobes[strobes.size() - 1 - first - other] != bit) return LaneState::Unknown;
    }
    if (isActive(bit, port_.of(Strobe))) return LaneState::Written;
    return isHigh(bit) || isLow(bit) ? LaneState::Off : LaneState::Unknown;
  }

  LineReader& lines_;
  Tokens tokens_;
  const DumpOptions& options_;
  Port port_;
  WriteLog& log_;
  std::string time_unit_;
  std::vector<std::string> some_names_;
  /// The variables that each role's name may stand for, by their whole paths.
  ByRole<std::map<std::string, std::vector<Variable>>> found_;
  ByRole<Signal> signals_;
  /// Sorted by code.
  std::vector<Target> targets_;
  std::array<bool, 256> starts_code_{};
  BusWrite write_;
};

}  // namespace

void readVcd(LineReader& lines, const DumpOptions& options, WriteLog& log) {
  VcdReader(lines, options, log).read();
}

}  // namespace assay

// Bus writes as a testbench prints them, one to a line.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/arithmetic.h"
#include "core/text.h"
#include "dump/bus_reader.h"
#include "dump/expected_data.h"
#include "dump/port.h"
#include "dump/word_scanner.h"

namespace assay {
namespace {

using enum PortRole;
constexpr size_t kNoColumn = SIZE_MAX;
constexpr size_t kMaxTimeBytes = 32;
/// The width of a word and the radix of bare numbers are told from this many writes.
constexpr size_t kWritesToSurvey = 1024;

/// What a field may be called, after any "scope." or "prefix_".
constexpr auto kFieldNames = std::to_array<std::pair<PortRole, std::string_view>>({
    {Time, " time t timestamp cycle cycles tick "},
    {Address, " addr address adr waddr awaddr wraddr haddr paddr "},
    {Data, " data dat wdata wrdata hwdata pwdata din value "},
    {Strobe, " strb strobe strobes wstrb pstrb be byteen byteenable mask wmask "},
    {Valid, " valid wvalid we wen wren writeen writeenable wr write hwrite pwrite "},
    {Ready, " ready wready "},
});
/// Fields that buses and monitors commonly have, and that do not say whether a byte is stored.
constexpr std::string_view kPassiveNames =
    " id tag index idx seq num no count cnt beat line size bytes nbytes len length burst first last"
    " resp prot cache lock qos region user layer tensor tile master source src port channel ch core"
    " clk clock rst reset rstn resetn ";
/// A monitor may print reads too, which do not change the memory.
constexpr std::string_view kReadWords = " r rd read ";
constexpr std::string_view kWriteWords = " w wr write ";

bool isAmong(std::string_view word, std::string_view list) {
  return !word.empty() && word.size() < list.size() &&
         list.find(" " + toLower(word) + " ") != std::string_view::npos;
}

/// The words of a name such as "time (ns)", "time_ns", "tb.mem_addr" or "data[127:0]", with blanks
/// between them.
std::string wordsOf(std::string_view name) {
  std::string words = toLower(trimmed(name.substr(0, name.find_first_of("[("))));
  words = words.starts_with("time_") ? "time" : words.substr(words.find_last_of(".#") + 1);
  std::ranges::replace(words, '_', ' ');
  return words;
}

/// Whether a field that has no role could be a strobe or an enable, going by its name.
bool mayGateWrites(std::string_view name, const Port& port) {
  // A clock time such as 12:00:01 looks like labelled fields.
  if (name.empty() || (name[0] >= '0' && name[0] <= '9')) return false;
  if (std::ranges::count(port.ignored, name) > 0 || namesExpectedData(name)) return false;
  const std::string words = wordsOf(name);
  const std::string_view last = std::string_view(words).substr(words.rfind(' ') + 1);
  for (const auto& [role, names] : kFieldNames) {
    if ((role == Time || role == Address || role == Data) && isAmong(last, names)) return false;
  }
  // AMBA's names start with their channel, as awlen and hsize do.
  return std::ranges::none_of(
      std::array<std::string_view, 6>{"", "aw", "w", "b", "h", "p"}, [&](std::string_view channel) {
        return last.starts_with(channel) && isAmong(last.substr(channel.size()), kPassiveNames);
      });
}

std::optional<PortRole> roleOf(std::string_view name, const Port& port) {
  for (size_t role = 0; role < port.size(); ++role) {
    if (!name.empty() && port[role].name == name) return static_cast<PortRole>(role);
  }
  if (std::ranges::count(port.ignored, name) > 0) return std::nullopt;
  const std::string words = wordsOf(name);
  const std::vector<std::string_view> parts = splitFields(words, ' ');
  const auto is_of_no_write = [](std::string_view part) {
    return namesExpectedData(part) || (part.size() > 1 && isAmong(part, kReadWords));
  };
  if (parts.empty() || std::ranges::any_of(parts, is_of_no_write)) return std::nullopt;
  // "we_n" is most likely active low, and so not "wen".
  if (parts.back() == "n") return std::nullopt;
  // Such as "byte_en".
  const std::string last_two =
      parts.size() < 2 ? "" : std::string(parts[parts.size() - 2]).append(parts.back());
  for (const auto& [role, names] : kFieldNames) {
    if (port.of(role).name.empty() && (isAmong(parts.back(), names) || isAmong(last_two, names)))
      return role;
  }
  return std::nullopt;
}

char separatorOf(std::string_view line) {
  const size_t at = line.find_first_of(",;|\t");
  return at == std::string_view::npos ? ' ' : line[at];
}

/// The fields of one write, as text.
struct Row {
  ByRole<std::string> fields;
  /// The names and values of the fields that have no role.
  std::vector<std::pair<std::string, std::string>> others;
  /// A role, other than the time, that several fields could have.
  std::optional<PortRole> ambiguous;
  int64_t line = 0;
};

/// Whether this text after a label is its value. In "mem_write: addr=40", it is not.
bool givesBit(std::string_view after) {
  const std::string_view value = trimmed(after.substr(1));
  const std::string_view word = value.substr(0, value.find_first_of(" \t,;"));
  return after[0] == '=' || word.size() == 1 || word.starts_with("1'") || word == "0x0" ||
         word == "0x1";
}

/// Reads a line such as "[120] mem: addr=0x40 data = 1f2e strb: 3". Nothing if it is no write.
std::optional<Row> parseLabelled(std::string_view line, const Port& port) {
  Row row;
  // The field that the previous word was the label of.
  std::string* labelled = nullptr;
  std::string first_number;
  std::string_view label;
  std::string_view before;
  bool says_read = false;
  bool says_write = false;
  constexpr std::string_view kBreaks = " \t,;=:[]()@#";
  for (size_t at = line.find_first_not_of(kBreaks); at != std::string_view::npos;) {
    const size_t end = std::min(line.find_first_of(kBreaks, at), line.size());
    const std::string_view word = line.substr(at, end - at);
    const std::string_view after = trimmed(line.substr(end));
    says_read = says_read || (!after.starts_with('=') && isAmong(word, kReadWords));
    says_write = says_write || (!after.starts_with('=') && isAmong(word, kWriteWords));
    const bool is_label = after.starts_with('=') || after.starts_with(':');
    if (labelled == nullptr && !label.empty()) row.others.emplace_back(label, word);
    if (labelled != nullptr) {
      *labelled = word;
    } else if (first_number.empty() && word[0] >= '0' && word[0] <= '9') {
      first_number = word;
    }
    label = is_label && labelled == nullptr ? word : "";
    labelled = nullptr;
    if (const std::optional<PortRole> role = roleOf(label, port);
        role && !namesExpectedData(before) && (*role != Valid || givesBit(after))) {
      labelled = &row.fields.of(*role);
      if (*role != Time && !labelled->empty()) row.ambiguous = *role;
    }
    before = word;
    at = line.find_first_not_of(kBreaks, end);
  }
  if (row.fields.of(Address).empty() || row.fields.of(Data).empty()) return std::nullopt;
  if (says_read && !says_write) return std::nullopt;
  if (row.fields.of(Time).empty()) row.fields.of(Time) = first_number;
  return row;
}

std::vector<std::string_view> namesInHeading(std::string_view line) {
  line = line.substr(std::min(line.find_first_not_of("#/ "), line.size()));
  return splitFields(line, separatorOf(line));
}

/// Where a heading puts each field. Nothing unless it has an address and data.
std::optional<ByRole<size_t>> parseHeading(std::string_view line, const Port& port) {
  ByRole<size_t> columns;
  columns.fill(kNoColumn);
  for (size_t column = 0; const std::string_view name : namesInHeading(line)) {
    // A line such as "READ addr = 40 data = 1f" is no write, but no heading either.
    if (name.starts_with('=')) return std::nullopt;
    const std::optional<PortRole> role = roleOf(name, port);
    if (role && columns.of(*role) == kNoColumn) columns.of(*role) = column;
    ++column;
  }
  if (columns.of(Address) == kNoColumn || columns.of(Data) == kNoColumn) return std::nullopt;
  return columns;
}

struct Digits {
  std::string_view text;
  /// 0 if there is no prefix.
  int radix = 0;
};

/// Takes off "0x", or Verilog's "32'h", "'b" or "'d".
Digits digitsOf(std::string_view field) {
  if (field.starts_with("0x") || field.starts_with("0X")) return {field.substr(2), 16};
  const size_t tick = field.find('\'');
  if (tick == std::string_view::npos || tick + 1 == field.size()) return {field};
  const size_t base = std::string_view("hHbBdD").find(field[tick + 1]);
  if (base == std::string_view::npos) return {field};
  return {field.substr(tick + 2), std::array{16, 2, 10}[base / 2]};
}

/// A number of any length, by byte from the least significant.
struct Bits {
  std::vector<uint8_t> ones;
  std::vector<uint8_t> unknown;

  /// Returns false if the text is no number, or needs more than `size` bytes.
  bool parse(Digits digits, size_t size) {
    ones.assign(size, 0);
    unknown.assign(size, 0);
    if (digits.text.empty()) return false;
    if (isAllUnknown(digits.text)) {
      unknown.assign(size, 0xff);
      return true;
    }
    if (digits.radix == 10) return parseDecimalDigits(digits.text);
    const size_t step = digits.radix == 2 ? 1 : 4;
    size_t bit = 0;
    for (auto c = digits.text.rbegin(); c != digits.text.rend(); ++c) {
      const uint8_t digit = hexDigitOf(*c);
      if (digit == kDigitSeparator) continue;
      if (digit >= digits.radix && digit != kUnknownDigit) return false;
      if (bit / 8 >= size && digit != 0) return false;
      if (digit == kUnknownDigit) {
        unknown[bit / 8] |= (digits.radix - 1) << bit % 8;
      } else if (digit != 0) {
        ones[bit / 8] |= digit << bit % 8;
      }
      bit += step;
    }
    return true;
  }

  bool parseDecimalDigits(std::string_view text) {
    for (const char c : text.substr(std::min(text.find_first_not_of('0'), text.size()))) {
      if (c < '0' || c > '9') return false;
      unsigned carry = c - '0';
      for (uint8_t& byte : ones) {
        carry += byte * 10U;
        byte = static_cast<uint8_t>(carry);
        carry >>= 8;
      }
      if (carry != 0) return false;
    }
    return true;
  }

  /// Of at most eight bytes. Nothing if a bit is unknown.
  std::optional<uint64_t> number() const {
    uint64_t value = 0;
    for (size_t i = ones.size(); i-- > 0;) {
      if (unknown[i] != 0) return std::nullopt;
      value = value << 8 | ones[i];
    }
    return value;
  }
};

class TableReader {
 public:
  TableReader(LineReader& lines, const DumpOptions& options, WriteLog& log)
      : lines_(lines), options_(options), port_(parsePort(options.port)), log_(log) {}

  void read() {
    std::vector<Row> first_rows;
    while (first_rows.size() < kWritesToSurvey && nextRow()) first_rows.push_back(row_);
    if (first_rows.empty()) {
      throw CannotRun(
          "no line holds a write. A log has the columns time, addr, data and strb, or fields such "
          "as addr=40 data=1f2e; --port gives them other names");
    }
    survey(first_rows);
    requireRoles(first_rows);
    for (const Row& row : first_rows) surveyOthers(row);
    requireNoUnknownGate();
    for (const Row& row : first_rows) add(row);
    while (nextRow()) {
      surveyOthers(row_);
      add(row_);
    }
    requireNoUnknownGate();
    log_.finish("");
  }

 private:
  /// What the values of a field without a role have been like so far.
  struct OtherField {
    bool may_gate = false;
    std::string first_value;
    bool varies = false;
    int64_t values = 0;
    int64_t zeros = 0;
    /// The values that are 0, 1 or X, and those that select some neighbouring lanes.
    int64_t like_enable = 0;
    int64_t like_strobe = 0;
  };

  bool nextRow() {
    while (lines_.next()) {
      const std::string_view line = trimmed(lines_.line());
      if (columns_ ? takeColumns(line) : takeFirstOrLabelled(line)) {
        row_.line = lines_.number();
        return true;
      }
    }
    return false;
  }

  bool takeFirstOrLabelled(std::string_view line) {
    if (std::optional<Row> row = parseLabelled(line, port_)) {
      if (row->ambiguous) refuseAmbiguous(*row->ambiguous);
      row_ = std::move(*row);
      return is_labelled_ = true;
    }
    if (is_labelled_ || line.empty()) return false;
    separator_ = separatorOf(line);
    columns_ = parseHeading(line, port_);
    if (columns_) {
      heading_ = line;
      for (size_t column = 0; const std::string_view name : namesInHeading(line)) {
        const std::optional<PortRole> role = roleOf(name, port_);
        if (!role) other_columns_.emplace_back(column, name);
        if (role && *role != Time && columns_->of(*role) != column) refuseAmbiguous(*role);
        ++column;
      }
      return false;
    }
    const std::vector<std::string_view> fields = splitFields(line, separator_);
    const auto is_number = [&](std::string_view field) {
      const Digits digits = digitsOf(field);
      return bits_.parse({digits.text, 16}, digits.text.size());
    };
    if (fields.size() < 3 || fields.size() > 4 ||
        !std::all_of(fields.begin() + 1, fields.end(), is_number) || line[0] < '0' ||
        line[0] > '9') {
      return false;
    }
    columns_ = parseHeading(fields.size() == 3 ? "time addr data" : "time addr data strb", {});
    return takeColumns(line);
  }

  [[noreturn]] void refuseAmbiguous(PortRole role) const {
    lines_.refuse(fmt::format("several fields could be the {0}; name one with --port={0}=NAME",
                              kPortRoles[static_cast<size_t>(role)]));
  }

  bool takeColumns(std::string_view line) {
    if (line.starts_with('#') || line.starts_with("//") || line == heading_ ||
        line.find_first_not_of(",;|\t -") == std::string_view::npos) {
      return false;
    }
    const std::vector<std::string_view> fields = splitFields(line, separator_);
    row_.others.clear();
    for (const auto& [column, name] : other_columns_) {
      if (column >= fields.size()) break;
      if (isAmong(fields[column], kReadWords)) return false;
      row_.others.emplace_back(name, fields[column]);
    }
    for (size_t role = 0; role < kPortRoles.size(); ++role) {
      const size_t column = (*columns_)[role];
      if (column == kNoColumn) continue;
      if (column >= fields.size())
        lines_.refuse(fmt::format("the {} is missing", kPortRoles[role]));
      row_.fields[role] = fields[column];
    }
    return true;
  }

  void survey(const std::vector<Row>& rows) {
    int64_t bits = 0;
    for (const Row& row : rows) {
      const Digits data = digitsOf(row.fields.of(Data));
      if (data.radix == 10 && options_.word_bits == 0) {
        throw CannotRun("decimal data does not show the width of a word; give --word-bits");
      }
      const int64_t count = std::ssize(data.text) - std::ranges::count(data.text, '_');
      bits = std::max(bits, count * (data.radix == 2 ? 1 : 4));
    }
    if (options_.word_bits > 0) bits = options_.word_bits;
    if (bits > kMaxWordBits)
      throw CannotRun(fmt::format("a word has at most {} bits", kMaxWordBits));
    const int64_t lanes = std::max<int64_t>(1, ceilDivide(bits, 8));
    write_.data.resize(lanes);
    write_.lanes.resize(lanes);

    // Bare numbers are hex, as %h prints them, unless another radix makes more sense of them.
    const auto count_steps = [&](int radix) {
      const uint64_t step = countsWords(options_) ? 1 : lanes;
      int64_t steps = 0;
      std::optional<uint64_t> last;
      for (const Row& row : rows) {
        if (!bits_.parse({row.fields.of(Address), radix}, 8)) return int64_t{-1};
        steps += last && bits_.number() == *last + step ? 1 : 0;
        last = bits_.number();
      }
      return steps;
    };
    radix_.fill(16);
    if (count_steps(10) > count_steps(16)) radix_.of(Address) = 10;
    const auto all_strobes_parse = [&](int radix) {
      return std::ranges::all_of(rows, [&](const Row& row) {
        return parseStrobe({row.fields.of(Strobe), radix});
      });
    };
    if (!all_strobes_parse(16))
      radix_.of(Strobe) = all_strobes_parse(2) ? 2 : all_strobes_parse(10) ? 10 : 16;
  }

  /// A strobe or a valid that is passed over would store bytes that the device never wrote.
  void requireRoles(const std::vector<Row>& rows) {
    const auto has = [&](PortRole role) {
      return std::ranges::any_of(rows,
                                 [&](const Row& row) { return !row.fields.of(role).empty(); });
    };
    for (const PortRole role : {Valid, Ready, Strobe}) {
      if (port_.of(role).name.empty() || has(role)) continue;
      throw CannotRun(fmt::format("it has no field {}, which --port gives as the {}",
                                  quote(port_.of(role).name),
                                  kPortRoles[static_cast<size_t>(role)]));
    }
    has_strobe_ = has(Strobe);
  }

  void surveyOthers(const Row& row) {
    for (const auto& [name, value] : row.others) {
      const auto [entry, is_new] = others_.try_emplace(name);
      OtherField& field = entry->second;
      if (is_new) field = {mayGateWrites(name, port_), value};
      if (!field.may_gate || value.empty()) continue;
      const std::string_view digits = digitsOf(value).text;
      const std::string_view rest =
          digits.substr(std::min(digits.find_first_not_of('0'), digits.size()));
      ++field.values;
      field.varies = field.varies || value != field.first_value;
      field.zeros += rest.empty() || isAmong(rest, " false ") ? 1 : 0;
      field.like_enable += rest.empty() || isAmong(rest, " 1 x z true false ") ? 1 : 0;
      field.like_strobe += !has_strobe_ && selectsLanes(value) ? 1 : 0;
    }
  }

  /// Whether the bits that are set, or those that are clear, are one run of lanes.
  bool selectsLanes(std::string_view field) {
    const Digits digits = digitsOf(field);
    const size_t lanes = write_.lanes.size();
    for (const int bare_radix : {16, 2, 10}) {
      if (!parseStrobe({digits.text, digits.radix != 0 ? digits.radix : bare_radix})) continue;
      const auto is_on = [&](size_t lane) { return bits_.ones[lane / 8] >> lane % 8 & 1; };
      int edges = 0;
      for (size_t lane = 1; lane < lanes; ++lane) edges += is_on(lane) ^ is_on(lane - 1);
      if (edges <= 2) return true;
    }
    // A memory's mask may have a bit for each bit of the data.
    return bits_.parse({digits.text, digits.radix != 0 ? digits.radix : 16}, lanes) &&
           std::ranges::all_of(bits_.ones, [](uint8_t byte) { return byte == 0 || byte == 0xff; });
  }

  /// A field that always has one value other than 0 gives the same writes with a role as without.
  void requireNoUnknownGate() const {
    for (const auto& [name, field] : others_) {
      if (field.values == 0 || (!field.varies && field.zeros == 0)) continue;
      const bool is_enable = field.like_enable == field.values;
      if (!is_enable && 4 * field.like_strobe < 3 * field.values) continue;
      throw CannotRun(fmt::format(
          "the field {} looks like {}. Give it as {}, with a ! before the name if it is active "
          "low, or pass over it with --port=ignore=NAME",
          quote(name), is_enable ? "an enable" : "a strobe",
          is_enable ? "--port=valid=NAME or ready=NAME" : "--port=strobe=NAME"));
    }
  }

  bool parseStrobe(Digits digits) {
    const size_t lanes = write_.lanes.size();
    return bits_.parse(digits, (lanes + 7) / 8) &&
           (lanes % 8 == 0 || bits_.ones.back() >> lanes % 8 == 0);
  }

  Digits digitsIn(const Row& row, PortRole role) const {
    const Digits digits = digitsOf(row.fields.of(role));
    return {digits.text, digits.radix != 0 ? digits.radix : radix_.of(role)};
  }

  [[noreturn]] void refuse(const Row& row, PortRole role, size_t bits) const {
    const bool may_be_wider = role != Address && options_.word_bits == 0;
    throw CannotRun(fmt::format("line {}: the {} {} is no number of {} bits{}", row.line,
                                kPortRoles[static_cast<size_t>(role)], quote(row.fields.of(role)),
                                bits,
                                may_be_wider ? "; --word-bits gives the width of the bus" : ""));
  }

  void add(const Row& row) {
    for (const PortRole role : {Valid, Ready}) {
      const std::string& field = row.fields.of(role);
      if (field.empty()) continue;
      if (!bits_.parse(digitsIn(row, role), 1)) refuse(row, role, 1);
      if (bits_.unknown[0] != 0 || (bits_.ones[0] != 0) == port_.of(role).is_inverted) return;
    }
    const size_t lanes = write_.lanes.size();
    write_.line = row.line;
    write_.time = row.fields.of(Time).substr(0, kMaxTimeBytes);
    if (!bits_.parse(digitsIn(row, Address), 8)) refuse(row, Address, 64);
    write_.address = bits_.number();
    if (!bits_.parse(digitsIn(row, Data), lanes)) refuse(row, Data, 8 * lanes);
    for (size_t lane = 0; lane < lanes; ++lane) {
      write_.data[lane] = std::byte{bits_.ones[lane]};
      write_.lanes[lane] = bits_.unknown[lane] != 0 ? LaneState::Unknown : LaneState::Written;
    }
    if (!row.fields.of(Strobe).empty() || (columns_ && columns_->of(Strobe) != kNoColumn)) {
      if (!parseStrobe(digitsIn(row, Strobe))) refuse(row, Strobe, lanes);
      for (size_t lane = 0; lane < lanes; ++lane) {
        const auto bit_of = [&](const std::vector<uint8_t>& bits) {
          return (bits[lane / 8] >> lane % 8 & 1) != 0;
        };
        if (bit_of(bits_.ones) == port_.of(Strobe).is_inverted) write_.lanes[lane] = LaneState::Off;
        if (bit_of(bits_.unknown)) write_.lanes[lane] = LaneState::Unknown;
      }
    }
    log_.add(write_);
  }

  LineReader& lines_;
  const DumpOptions& options_;
  Port port_;
  WriteLog& log_;
  /// Set once the log has turned out to be a table.
  std::optional<ByRole<size_t>> columns_;
  std::string heading_;
  /// The positions and names of the columns that have no role.
  std::vector<std::pair<size_t, std::string>> other_columns_;
  std::map<std::string, OtherField> others_;
  bool has_strobe_ = false;
  char separator_ = ',';
  bool is_labelled_ = false;
  /// That of each field's numbers where they have no prefix.
  ByRole<int> radix_{};
  Row row_;
  Bits bits_;
  BusWrite write_;
};

}  // namespace

bool namesWriteFields(std::string_view line) {
  return parseLabelled(line, {}) || parseHeading(line, {});
}

void readWriteTable(LineReader& lines, const DumpOptions& options, WriteLog& log) {
  TableReader(lines, options, log).read();
}

}  // namespace assay

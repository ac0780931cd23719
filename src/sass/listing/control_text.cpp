#include "sass/listing/control_text.h"

#include <array>

#include "core/fail.h"
#include "sass/isa/timing.h"
#include "sass/listing/errors.h"
#include "sass/listing/tokens.h"

namespace warpsmith::sass::listing {
namespace {

constexpr std::string_view kBlankControl = "[B------:R-:W-:-:S00]";

// Places within that.
constexpr std::size_t kWaitColumn = 2;
constexpr std::size_t kReadColumn = 10;
constexpr std::size_t kWriteColumn = 13;
constexpr std::size_t kYieldColumn = 15;
constexpr std::size_t kStallColumn = 18;

constexpr char digit(int value) { return static_cast<char>('0' + value); }

// Reads the fields in turn. It is lenient about widths, so "[B02:R-:W3:Y:S4]" will do.
class ControlReader {
 public:
  explicit ControlReader(std::string_view text) : whole_(text), rest_(text) {}

  std::string_view rest() const { return rest_; }

  Control read() {
    Control control;
    expect("[B");
    control.wait = wait_mask();
    expect(":R");
    control.read_barrier = barrier();
    expect(":W");
    control.write_barrier = barrier();
    expect(":");
    control.yield = accept('Y');
    if (!control.yield) expect("-");
    expect(":S");
    control.stall = stall();
    expect("]");
    return control;
  }

 private:
  [[noreturn]] void malformed() const {
    fail(errors::kListingSyntax, "expected a control code such as [B0-----:R-:W1:Y:S04], but found '{}'",
         excerpt(whole_));
  }

  bool accept(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void expect(std::string_view literal) {
    if (!rest_.starts_with(literal)) malformed();
    rest_.remove_prefix(literal.size());
  }

  bool at_digit() const { return !rest_.empty() && is_digit(rest_[0]); }

  int take_digit() {
    if (!at_digit()) malformed();
    const int value = rest_[0] - '0';
    rest_.remove_prefix(1);
    return value;
  }

  // The field of a barrier can also hold 6, which the checker refuses; a wait cannot.
  int scoreboard_number(int largest) {
    const int number = take_digit();
    if (number > largest) fail(errors::kListingRange, "there is no scoreboard {}; they are 0 to 5", number);
    return number;
  }

  std::uint8_t wait_mask() {
    std::uint8_t mask = 0;
    while (true) {
      if (accept('-')) continue;
      if (!at_digit()) return mask;
      mask |= 1 << scoreboard_number(kScoreboards - 1);
    }
  }

  std::uint8_t barrier() { return accept('-') ? kNoScoreboard : scoreboard_number(kScoreboards); }

  std::uint8_t stall() {
    int count = take_digit();
    if (at_digit()) count = count * 10 + take_digit();
    if (count > kMaxStall)
      fail(errors::kListingRange, "the stall count is {}, but the largest is {}", count, kMaxStall);
    return count;
  }

  std::string_view whole_;
  std::string_view rest_;
};

}  // namespace

void append_control(std::string& text, const Control& control) {
  std::array<char, kBlankControl.size()> code{};
  kBlankControl.copy(code.data(), code.size());
  for (int n = 0; n < kScoreboards; ++n) {
    if ((control.wait >> n & 1) != 0) code[kWaitColumn + n] = digit(n);
  }
  if (control.read_barrier != kNoScoreboard) code[kReadColumn] = digit(control.read_barrier);
  if (control.write_barrier != kNoScoreboard) code[kWriteColumn] = digit(control.write_barrier);
  if (control.yield) code[kYieldColumn] = 'Y';
  code[kStallColumn] = digit(control.stall / 10);
  code[kStallColumn + 1] = digit(control.stall % 10);
  text.append(code.data(), code.size());
}

Control take_control(std::string_view& text) {
  ControlReader reader{text};
  const Control control = reader.read();
  text = reader.rest();
  return control;
}

}  // namespace warpsmith::sass::listing

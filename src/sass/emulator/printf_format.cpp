#include "sass/emulator/printf_format.h"

#include <algorithm>
#include <bit>
#include <clocale>
#include <cstdio>
#include <cstdlib>
#include <optional>

#include "sass/emulator/fault.h"

namespace warpsmith::emulator {
namespace {

// CUDA ignores any further arguments, and prints their conversions as they are written.
constexpr int kMostPrintfArguments = 32;

constexpr std::int64_t kWidestField = 1 << 20;

// The host's C library does each conversion, as it does for CUDA. A program's locale must not change the text.
template <typename Value>
std::string c_conversion(const std::string& specification, Value value) {
  static const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
  const locale_t before = uselocale(plain);
  std::string text(std::max(0, std::snprintf(nullptr, 0, specification.c_str(), value)), '\0');
  std::snprintf(text.data(), text.size() + 1, specification.c_str(), value);
  uselocale(before);
  return text;
}

class PrintfFormatter {
 public:
  PrintfFormatter(std::string_view format, std::uint64_t arguments, const ReadMemory& read, int lane)
      : rest_(format), next_argument_(arguments), read_(read), lane_(lane) {}

  Printed run() && {
    while (!rest_.empty()) {
      printed_.text += take(rest_.find('%'));
      if (rest_.starts_with("%%")) {
        printed_.text += take(2).front();
      } else if (!rest_.empty()) {
        written_ = take(std::min(rest_.find_first_not_of("-+ #0123456789.*hlLjzt", 1), rest_.size() - 1) + 1);
        printed_.text += convert();
      }
    }
    return std::move(printed_);
  }

 private:
  static std::string_view take_from(std::string_view& text, std::size_t count) {
    const std::string_view taken = text.substr(0, count);
    text.remove_prefix(taken.size());
    return taken;
  }

  std::string_view take(std::size_t count) { return take_from(rest_, count); }

  std::uint64_t argument(std::uint32_t size) {
    if (next_argument_ == 0) fault(errors::kBadPrintf, lane_, "calls printf with no argument for '{}'", written_);
    const std::uint64_t address = (next_argument_ + size - 1) / size * size;
    next_argument_ = address + size;
    ++printed_.arguments;
    return read_(address, size);
  }

  // A width or a precision, if the text starts with one.
  std::optional<std::int64_t> take_number(std::string_view& text) {
    const std::string digits{take_from(text, text.starts_with('*') ? 1 : text.find_first_not_of("0123456789"))};
    if (digits.empty()) return std::nullopt;
    const std::int64_t number =
        digits == "*" ? static_cast<std::int32_t>(argument(4)) : std::strtoll(digits.c_str(), nullptr, 10);
    if (number > kWidestField || number < -kWidestField) {
      fault(errors::kBadPrintf, lane_, "calls printf with a field of {} characters in '{}'; the most is {}", number,
            written_, kWidestField);
    }
    return number;
  }

  std::string convert() {
    const char type = written_.back();
    if (type == 'n') fault(errors::kBadPrintf, lane_, "calls printf with '{}', which CUDA lacks", written_);
    const bool is_known = std::string_view{"diouxXcpsfFeEgGaA"}.find(type) != std::string_view::npos;
    if (!is_known || printed_.arguments >= kMostPrintfArguments) return std::string{written_};

    std::string_view text = written_.substr(1, written_.size() - 2);
    std::string start = strf("%{}", take_from(text, text.find_first_not_of("-+ #0")));
    if (const std::int64_t width = take_number(text).value_or(0); width != 0) start += strf("{}", width);
    const bool has_precision = text.starts_with('.');
    take_from(text, has_precision ? 1 : 0);
    const std::int64_t precision = has_precision ? take_number(text).value_or(0) : -1;
    if (precision >= 0) start += strf(".{}", precision);
    return convert_value(start, text, type, precision);
  }

  // The compiler has promoted each argument to an int or a double. A long has 64 bits, as on Linux.
  std::string convert_value(const std::string& start, std::string_view size, char type, std::int64_t precision) {
    if (std::string_view{"fFeEgGaA"}.find(type) != std::string_view::npos) {
      return c_conversion(start + type, std::bit_cast<double>(argument(8)));
    }
    if (type == 'p') return c_conversion(start + type, reinterpret_cast<const void*>(argument(8)));
    if (type == 's') {
      const std::uint64_t address = argument(8);
      const std::string string = address == 0 ? "(null)" : read_string(read_, address, precision);
      return c_conversion(start + type, string.c_str());
    }
    if (type == 'c') return c_conversion(start + type, static_cast<int>(argument(4)));
    if (size.find_first_of("lLjzt") != std::string_view::npos) {
      return c_conversion(strf("{}ll{}", start, type), static_cast<unsigned long long>(argument(8)));
    }
    const std::string_view narrowing = size == "h" || size == "hh" ? size : "";
    return c_conversion(strf("{}{}{}", start, narrowing, type), static_cast<unsigned>(argument(4)));
  }

  std::string_view rest_;
  std::string_view written_;  // The conversion in hand, such as "%-8.3f".
  std::uint64_t next_argument_;
  const ReadMemory& read_;
  int lane_;
  Printed printed_;
};

}  // namespace

std::string read_string(const ReadMemory& read, std::uint64_t address, std::size_t most) {
  std::string text;
  while (text.size() < most) {
    const auto next = static_cast<char>(read(address + text.size(), 1));
    if (next == '\0') break;
    text += next;
  }
  return text;
}

Printed format_printf(std::string_view format, std::uint64_t arguments, const ReadMemory& read, int lane) {
  return PrintfFormatter{format, arguments, read, lane}.run();
}

}  // namespace warpsmith::emulator

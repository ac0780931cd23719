#include "cli/launch_arguments.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <optional>

#include "cli/errors.h"
#include "core/fail.h"
#include "core/rounding.h"
#include "numeric/half.h"
#include "ops/graph/declaration.h"
#include "sass/emulator/errors.h"
#include "sass/isa/demangle.h"

namespace warpsmith::cli {
namespace {

template <typename T, typename... Base>
std::optional<T> whole_text_as(std::string_view text, Base... base) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base...);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional{value} : std::nullopt;
}

std::optional<std::uint64_t> float_bits(DType type, std::string_view text) {
  if (type == DType::kF32) {
    const auto value = whole_text_as<float>(text);
    return value ? std::optional<std::uint64_t>{std::bit_cast<std::uint32_t>(*value)} : std::nullopt;
  }
  const auto value = whole_text_as<double>(text);
  if (!value) return std::nullopt;
  if (type == DType::kF64) return std::bit_cast<std::uint64_t>(*value);
  return type == DType::kF16 ? numeric::to_f16(*value) : numeric::to_bf16(*value);
}

// Hexadecimal gives the bits of a value of any type.
std::optional<std::uint64_t> number_bits(DType type, std::string_view text) {
  const std::uint64_t all_ones = type == DType::kBool ? 1 : ~std::uint64_t{0} >> (64 - 8 * size_of(type));
  const auto up_to = [](std::optional<std::uint64_t> value, std::uint64_t most) {
    return value && *value <= most ? value : std::nullopt;
  };
  if (text.starts_with("0x")) return up_to(whole_text_as<std::uint64_t>(text.substr(2), 16), all_ones);
  if (is_float(type)) return float_bits(type, text);
  if (type == DType::kBool && (text == "true" || text == "false")) return text == "true" ? 1 : 0;
  if (!name_of(type).starts_with('i')) return up_to(whole_text_as<std::uint64_t>(text), all_ones);
  if (!text.starts_with('-')) return up_to(whole_text_as<std::uint64_t>(text), all_ones / 2);
  const auto magnitude = up_to(whole_text_as<std::uint64_t>(text.substr(1)), all_ones / 2 + 1);
  return magnitude ? std::optional{-*magnitude} : std::nullopt;
}

Tensor parse_numbers(DType type, std::string_view text) {
  Bytes bytes;
  for (std::size_t start = 0; start <= text.size();) {
    const std::string_view number = text.substr(start, text.find(',', start) - start);
    const std::optional<std::uint64_t> bits = number_bits(type, number);
    if (!bits) fail(errors::kUsage, "'{}' is not a number that {} can hold", number, name_of(type));
    const auto all = std::as_bytes(std::span{&*bits, 1});
    bytes.insert(bytes.end(), all.begin(), all.begin() + size_of(type));
    start += number.size() + 1;
  }
  return Tensor::from_bytes(type, {std::ssize(bytes) / size_of(type)}, bytes);
}

Tensor zeroed_buffer(std::string_view text) {
  const ops::Declaration declaration = ops::parse_declaration(text);
  Shape shape;
  for (const auto& length : declaration.lengths) {
    if (!length) fail(errors::kUsage, "a buffer needs its lengths; write a number in place of '?'");
    shape.push_back(*length);
  }
  return Tensor::zeros(declaration.dtype, shape);
}

Tensor parse_buffer(std::string_view name, std::string_view text, TensorFiles& files) {
  const bool is_declaration = text.ends_with(']') && text.find(':') == std::string_view::npos;
  return is_declaration ? zeroed_buffer(text) : files.read(name, std::string{text}, "f32[64]").row_major();
}

// A value may be given a name, which is only a comment.
KernelArgument parse_kernel_argument(std::string_view text, TensorFiles& files) {
  const std::size_t equals = text.find('=');
  const std::string_view value = equals == std::string_view::npos ? text : text.substr(equals + 1);
  if (const std::size_t colon = value.find(':'); colon != std::string_view::npos) {
    if (const auto type = dtype_named(value.substr(0, colon)))
      return {"", parse_numbers(*type, value.substr(colon + 1))};
  }
  if (equals == std::string_view::npos || equals == 0 || whole_text_as<double>(value)) {
    fail(errors::kUsage, "write a buffer as name=FILE.npy or 'name=f32[64]', and a number with its type, as i32:5");
  }
  return {std::string{text.substr(0, equals)}, parse_buffer(text.substr(0, equals), value, files)};
}

// An argument or a member, as a C compiler lays it out. The offsets of its parts are from its own start.
struct LaidOut {
  std::vector<KernelArgument> parts;
  std::int64_t size = 0;
  std::int64_t alignment = 1;
};

// Commas part the members, but also the lengths of a buffer and the numbers of a vector. Only a member has a name, a
// type or a brace.
std::vector<std::string_view> split_members(std::string_view text) {
  std::vector<std::string_view> members;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t at = 0; at <= text.size() && depth >= 0; ++at) {
    const char next = at < text.size() ? text[at] : ',';
    depth += next == '{' || next == '[' ? 1 : next == '}' || next == ']' ? -1 : 0;
    if (next != ',' || depth != 0) continue;
    const std::size_t mark = text.find_first_of(",=:{", at + 1);
    if (at < text.size() && (mark == std::string_view::npos || text[mark] == ',')) continue;
    std::string_view member = text.substr(start, at - start);
    member.remove_prefix(std::min(member.find_first_not_of(' '), member.size()));
    members.push_back(member.substr(0, member.find_last_not_of(' ') + 1));
    start = at + 1;
  }
  if (depth != 0) fail(errors::kUsage, "its braces and brackets do not pair up");
  return members;
}

LaidOut lay_out(std::string_view text, TensorFiles& files, int nesting = 0) {
  constexpr int kMostNesting = 32;
  if (!text.starts_with('{')) {
    const KernelArgument argument = parse_kernel_argument(text, files);
    const auto size = static_cast<std::int64_t>(argument.size());
    return {{argument}, size, argument.is_buffer() ? size : size_of(argument.tensor.dtype())};
  }
  if (!text.ends_with('}')) fail(errors::kUsage, "write a struct in quotes and braces, as '{{x=x.npy, i32:5}}'");
  if (nesting == kMostNesting) fail(errors::kUsage, "structs may be nested only {} deep", kMostNesting);
  LaidOut whole;
  for (const std::string_view member_text : split_members(text.substr(1, text.size() - 2))) {
    LaidOut member = lay_out(member_text, files, nesting + 1);
    whole.size = round_up(whole.size, member.alignment);
    for (KernelArgument& part : member.parts) {
      part.offset += whole.size;
      whole.parts.push_back(std::move(part));
    }
    whole.size += member.size;
    whole.alignment = std::max(whole.alignment, member.alignment);
  }
  whole.size = round_up(whole.size, whole.alignment);
  return whole;
}

std::string parameter_sizes(const sass::Kernel& kernel) {
  if (kernel.parameters.empty()) return "no arguments";
  return strf(
      "{} argument{}, of {} bytes", kernel.parameters.size(), kernel.parameters.size() == 1 ? "" : "s",
      join(kernel.parameters, ", ", [](const sass::Parameter& parameter) { return strf("{}", parameter.size); }));
}

}  // namespace

std::vector<KernelArgument> parse_kernel_arguments(const sass::Kernel& kernel, std::span<const std::string> texts,
                                                   TensorFiles& files) {
  if (texts.size() != kernel.parameters.size()) {
    fail(errors::kBadKernelArguments, "kernel '{}' takes {}, but the command gives {}", sass::brief_name(kernel.name),
         parameter_sizes(kernel), texts.size());
  }
  std::vector<KernelArgument> arguments;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    try {
      LaidOut argument = lay_out(texts[i], files);
      if (argument.size != kernel.parameters[i].size) {
        const char* what = texts[i].starts_with('{')          ? "the struct"
                           : argument.parts.at(0).is_buffer() ? "a buffer's address"
                                                              : "the value";
        fail(errors::kBadKernelArguments, "{} has {} bytes, but this parameter has {}; kernel '{}' takes {}", what,
             argument.size, kernel.parameters[i].size, sass::brief_name(kernel.name), parameter_sizes(kernel));
      }
      for (KernelArgument& part : argument.parts) {
        if (part.is_buffer() && std::ranges::count(arguments, part.name, &KernelArgument::name) != 0) {
          fail(errors::kUsage, "an earlier buffer is also called '{}'; give each a name of its own", part.name);
        }
        part.offset += kernel.parameters[i].offset;
        arguments.push_back(std::move(part));
      }
    } catch (const Error& error) {
      throw error.at(strf("argument {}, '{}'", i + 1, texts[i]));
    }
  }
  return arguments;
}

Bytes pack_parameters(const sass::Kernel& kernel, std::span<const KernelArgument> arguments) {
  Bytes parameters;
  for (const auto [offset, size] : kernel.parameters) {
    parameters.resize(std::max(parameters.size(), std::size_t{offset} + size));
  }
  for (const KernelArgument& argument : arguments) {
    const std::byte* data = argument.tensor.data();
    std::memcpy(&parameters[argument.offset], argument.is_buffer() ? static_cast<const void*>(&data) : data,
                argument.size());
  }
  return parameters;
}

}  // namespace warpsmith::cli

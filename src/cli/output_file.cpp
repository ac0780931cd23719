#include "cli/output_file.h"

#include <elf.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "cli/errors.h"
#include "cli/tensor_files.h"
#include "core/fail.h"
#include "sass/cubin/module.h"

namespace warpsmith::cli {
namespace {

// Our own, and those of the tools around us. Any other ending, such as a temporary file's, promises nothing.
constexpr auto kKnownExtensions = std::to_array<std::string_view>(
    {"npy", "safetensors", "cubin", "fatbin", "sass", "ptx", "ws",  "npz",  "pt",      "pth", "pkl",
     "h5",  "hdf5",        "mat",   "gguf",   "onnx", "csv", "tsv", "json", "txt",     "zip", "gz",
     "cu",  "c",           "cpp",   "h",      "py",   "o",   "a",   "so",   "parquet", "svg"});

bool suits(std::string_view extension, std::string_view format) {
  if (extension == "txt") return format == "sass" || format == "ptx";
  return extension == format || (extension == "fatbin" && format == "cubin");
}

}  // namespace

bool is_same_file(const std::string& a, const std::string& b) {
  std::error_code missing;
  return std::filesystem::is_regular_file(a, missing) && std::filesystem::equivalent(a, b, missing);
}

void require_other_file(const std::string& output, const std::string& input) {
  if (!is_same_file(output, input)) return;
  fail(errors::kWouldLoseInput, "writing {} would destroy the input {}; give the output another name", output, input);
}

std::string_view output_format(const std::string& output, std::initializer_list<std::string_view> formats,
                               std::string_view emit) {
  const auto* extension = std::ranges::find_if(
      kKnownExtensions, [&](std::string_view known) { return has_extension(output, strf(".{}", known)); });
  const auto* format = std::ranges::find_if(formats, [&](std::string_view each) {
    return (emit.empty() || each == emit) && (extension == kKnownExtensions.end() || suits(*extension, each));
  });
  if (format != formats.end()) return *format;
  const std::string_view written = emit.empty() ? *formats.begin() : emit;
  fail(errors::kUsage, "{} would be in {} format, which its name does not say; give it a name that ends in .{}", output,
       written, written == "words" ? "bin" : written);
}

void write_machine_code(const std::string& output, const Bytes& image) {
  const bool needs_wrapping = has_extension(output, ".fatbin") && as_text(image).starts_with(ELFMAG);
  if (needs_wrapping) return write_file(output, sass::write_fatbin(sass::read_modules(image)));
  write_file(output, image);
}

}  // namespace warpsmith::cli

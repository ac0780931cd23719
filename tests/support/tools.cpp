#include "support/tools.h"

#include <gtest/gtest.h>

#include <array>
#include <filesystem>

#include "core/format.h"
#include "core/process.h"

namespace warpsmith::test {

std::string tool_path(Tool tool) {
  constexpr std::array kPaths{CUDA_13 "/bin/nvcc",
                              CUDA_12 "/bin/ptxas",
                              CUDA_13 "/bin/ptxas",
                              CUDA_13 "/bin/nvdisasm",
                              CUDA_13 "/bin/cuobjdump",
                              CUDA_13 "/bin/fatbinary",
                              CUDA_13 "/../../triton/backends/nvidia/bin/ptxas-blackwell"};
  return kPaths.at(static_cast<std::size_t>(tool));
}

bool have_nvidia_tools() {
  const bool have = std::filesystem::exists(tool_path(Tool::kNvdisasm));
  if (!have && std::getenv("CI") != nullptr) ADD_FAILURE() << "CI skips no test, but NVIDIA's tools are missing";
  return have;
}

std::string source_path(std::string_view relative) { return strf("{}/{}", SOURCE_ROOT, relative); }

Scratch::Scratch() : folder_{std::filesystem::temp_directory_path() / "warpsmith-XXXXXX"} {
  if (mkdtemp(folder_.data()) == nullptr) throw std::runtime_error{"cannot make " + folder_};
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::string Scratch::path(std::string_view name) const { return strf("{}/{}", folder_, name); }

Finished run_process(const std::vector<std::string>& arguments) {
  const std::optional<EndedChild> ended = run_child(arguments);
  if (!ended) throw std::runtime_error{"cannot start " + arguments[0]};
  return {ended->status, ended->out, ended->err};
}

std::string run_tool(Tool tool, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), tool_path(tool));
  Finished finished = run_process(arguments);
  if (finished.status != 0) throw std::runtime_error{strf("{} failed: {}", join(arguments, " "), finished.err)};
  return std::move(finished.out);
}

Bytes assemble_ptx(std::string_view ptx, std::string_view target, Tool ptxas) {
  const Scratch scratch;
  write_file(scratch.path("in.ptx"), ptx);
  run_tool(ptxas, {strf("-arch={}", target), scratch.path("in.ptx"), "-o", scratch.path("out.cubin")});
  const FileContents cubin = read_file(scratch.path("out.cubin"));
  return {cubin.bytes.begin(), cubin.bytes.end()};
}

}  // namespace warpsmith::test

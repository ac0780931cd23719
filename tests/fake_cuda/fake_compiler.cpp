// The stand-in's compiler for PTX, which is ptxas.
#include <cstdio>
#include <filesystem>

#include "core/file.h"
#include "core/format.h"
#include "core/process.h"
#include "fake_cuda/fake_gpu.h"
#include "sass/cubin/cubin.h"

namespace warpsmith::fake_cuda {
namespace {

// That of driver 525, the oldest that we support.
constexpr int kNewestPtxVersion = 80;

Bytes run_ptxas(std::string_view ptx, int sm, std::string& log) {
  std::string folder = std::filesystem::temp_directory_path() / "stand-in-XXXXXX";
  insist(mkdtemp(folder.data()) != nullptr, CUDA_ERROR_OPERATING_SYSTEM);
  write_file(folder + "/in.ptx", ptx);
  const auto ended = run_child({FAKE_CUDA_PTXAS, strf("-arch=sm_{}", sm), folder + "/in.ptx", "-o", folder + "/out"});
  const FileContents cubin = ended && ended->status == 0 ? read_file(folder + "/out") : FileContents{};
  std::filesystem::remove_all(folder);
  insist(ended.has_value(), CUDA_ERROR_JIT_COMPILER_NOT_FOUND);
  log = ended->err;
  insist(ended->status == 0, CUDA_ERROR_INVALID_PTX);
  return {cubin.bytes.begin(), cubin.bytes.end()};
}

}  // namespace

// The PTX must compile for the GPU itself. If the emulator lacks that GPU, what runs is compiled for the nearest.
exec::Handle FakeGpu::load_ptx(std::string_view ptx, std::string& log) {
  insist(std::getenv("CUDA_DISABLE_PTX_JIT") == nullptr, CUDA_ERROR_JIT_COMPILATION_DISABLED);
  int version_major = 0;
  int version_minor = 0;
  std::sscanf(ptx.data() + std::min(ptx.find(".version"), ptx.size()), ".version %d.%d", &version_major,
              &version_minor);
  insist(10 * version_major + version_minor <= kNewestPtxVersion, CUDA_ERROR_UNSUPPORTED_PTX_VERSION);

  const auto [major, minor] = std::pair{model.major, model.minor};
  Bytes cubin = run_ptxas(ptx, 10 * major + minor, log);
  if (sass::find_target(10 * major + minor) == nullptr)
    cubin = run_ptxas(ptx, major < 8 ? 80 : major == 8 ? 86 : 90, log);
  return load(std::move(sass::read_modules(cubin).front()));
}

}  // namespace warpsmith::fake_cuda

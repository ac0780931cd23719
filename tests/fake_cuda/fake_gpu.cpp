#include "fake_cuda/fake_gpu.h"

#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>
#include <utility>

#include "fake_cuda/fake_capture.h"
#include "sass/cubin/cubin.h"
#include "sass/emulator/errors.h"
#include "sass/isa/encoding.h"

namespace warpsmith::fake_cuda {
namespace {

constexpr std::size_t kAllocationAlignment = 256;
constexpr int kDefaultSharedLimit = 48 << 10;

// Lets this process touch device memory for a while.
class Unlocked {
 public:
  explicit Unlocked(std::span<std::byte> arena) : arena_{arena} {
    mprotect(arena.data(), arena.size(), PROT_READ | PROT_WRITE);
  }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() { mprotect(arena_.data(), arena_.size(), PROT_NONE); }

 private:
  std::span<std::byte> arena_;
};

// A GPU would not notice a race or a missing wait, but a test should.
CUresult fault_of(const Error& error) {
  if (error.code() == errors::kAccessOutOfBounds.id) return CUDA_ERROR_ILLEGAL_ADDRESS;
  if (error.code() == errors::kAccessMisaligned.id) return CUDA_ERROR_MISALIGNED_ADDRESS;
  if (error.code() == errors::kIllegalInstruction.id) return CUDA_ERROR_ILLEGAL_INSTRUCTION;
  return CUDA_ERROR_LAUNCH_FAILED;
}

void insist_on_limits(const FakeFunction& function, const LaunchShape& shape) {
  const auto& [grid, block, dynamic_shared_bytes] = shape;
  insist(grid.count() > 0 && grid.x <= INT32_MAX && grid.y <= 65535 && grid.z <= 65535);
  insist(block.count() > 0 && block.count() <= 1024 && block.z <= 64);
  insist(std::int64_t{dynamic_shared_bytes} <= function.max_dynamic_shared_bytes);
  const sass::Kernel& kernel = function.kernel;
  insist(!kernel.max_block || block.count() <= kernel.max_block->count());
  insist(!kernel.required_block || block == kernel.required_block);
  const std::uint64_t registers_per_warp = (kernel.registers + 7) / 8 * 256;
  insist((block.count() + 31) / 32 * registers_per_warp <= 65536, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
}

// Makes the kernel what a chip would run that read one sign bit of DFMA otherwise than we do.
void misread(sass::Kernel& kernel) {
  for (sass::Word& word : kernel.code) {
    std::optional<sass::Instruction> instruction = sass::decode(*kernel.target, word);
    if (!instruction || instruction->opcode != sass::Opcode::kDFMA) continue;
    instruction->operands[1] = -instruction->operands[1];
    word = sass::encode(*kernel.target, *instruction);
  }
}

void suffer(std::string_view defect) {
  insist(defect != "fault", CUDA_ERROR_ILLEGAL_ADDRESS);
  if (defect == "crash") std::abort();
  if (defect == "killed") std::raise(SIGKILL);
  if (defect != "hang") return;
  if (alarm(0) > 0) alarm(1);  // Time flies, so that a test need not wait for a watchdog.
  while (true) pause();
}

}  // namespace

FakeGpu::FakeGpu(int major_version, int minor_version, std::size_t memory_bytes)
    : major{major_version}, minor{minor_version} {
  void* arena = mmap(nullptr, memory_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  insist(arena != MAP_FAILED, CUDA_ERROR_OUT_OF_MEMORY);
  arena_ = {static_cast<std::byte*>(arena), memory_bytes};
}

int FakeGpu::attribute(CUdevice_attribute which) const {
  if (which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) return major;
  if (which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) return minor;
  if (which == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) return 4;
  insist(which == CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  return (major < 8 ? 64 : major == 9 || major == 10 ? 227 : major == 8 && minor == 0 ? 163 : 99) << 10;
}

CUdeviceptr FakeGpu::allocate(std::size_t bytes) {
  insist(bytes > 0);
  // The first place that fits. A gap follows each allocation, so that an overrun does not land in the next.
  std::size_t start = 0;
  for (const auto& [taken, size] : allocations_) {
    const std::size_t offset = taken - arena_.data();
    if (offset > start && bytes <= offset - start - kAllocationAlignment) break;
    start = (offset + size + 2 * kAllocationAlignment - 1) / kAllocationAlignment * kAllocationAlignment;
  }
  insist(start <= arena_.size() && bytes <= arena_.size() - start, CUDA_ERROR_OUT_OF_MEMORY);
  const Unlocked unlocked{arena_};
  std::memset(&arena_[start], 0xcd, bytes);
  allocations_[&arena_[start]] = bytes;
  return reinterpret_cast<CUdeviceptr>(&arena_[start]);
}

void FakeGpu::release(CUdeviceptr address) {
  synchronize_all();
  insist(allocations_.erase(reinterpret_cast<std::byte*>(address)) == 1);
}

std::byte* FakeGpu::memory_at(CUdeviceptr address, std::size_t bytes) const {
  auto* start = reinterpret_cast<std::byte*>(address);
  auto holder = allocations_.upper_bound(start);
  insist(holder != allocations_.begin());
  --holder;
  insist(bytes <= holder->second && static_cast<std::size_t>(start - holder->first) <= holder->second - bytes);
  return start;
}

FakeModule& FakeGpu::load(const void* image) {
  std::vector<sass::Kernel> kernels;
  try {
    kernels = sass::read_kernels({static_cast<const std::byte*>(image), sass::image_size(image)});
  } catch (const Error&) {
    insist(false, CUDA_ERROR_INVALID_IMAGE);
  }
  std::erase_if(kernels,
                [&](const auto& each) { return each.target->sm / 10 != major || each.target->sm % 10 > minor; });
  const std::string_view defect = setting("FAKE_CUDA_CUBINS", "");
  const bool is_tegra = major == 8 && minor == 7;
  insist(!is_tegra && defect != "refused", CUDA_ERROR_NO_BINARY_FOR_GPU);
  if (defect == "misread") std::ranges::for_each(kernels, misread);
  FakeModule& module = add_module(std::move(kernels));
  for (FakeFunction& function : module.functions) function.defect = defect;
  return module;
}

FakeModule& FakeGpu::add_module(std::vector<sass::Kernel> kernels) {
  FakeModule module;
  for (sass::Kernel& kernel : kernels) {
    const int dynamic_limit = kDefaultSharedLimit - static_cast<int>(kernel.shared_bytes);
    insist(dynamic_limit >= 0, CUDA_ERROR_INVALID_IMAGE);
    module.functions.push_back({.kernel = std::move(kernel), .max_dynamic_shared_bytes = dynamic_limit});
  }
  insist(!module.functions.empty(), CUDA_ERROR_NO_BINARY_FOR_GPU);
  return modules.emplace_back(std::move(module));
}

void FakeGpu::unload(CUmodule module) { modules.erase(find_handle(modules, module)); }

FakeFunction& FakeGpu::function(CUfunction handle) {
  for (FakeModule& module : modules) {
    for (FakeFunction& candidate : module.functions) {
      if (static_cast<void*>(&candidate) == handle) return candidate;
    }
  }
  throw CUresult{CUDA_ERROR_INVALID_HANDLE};
}

void FakeGpu::launch(FakeFunction& launched, const LaunchShape& shape, std::span<const std::byte> parameters,
                     CUstream stream) {
  insist_on_limits(launched, shape);
  std::size_t needed = 0;
  for (const sass::Parameter& each : launched.kernel.parameters)
    needed = std::max<std::size_t>(needed, each.offset + each.size);
  insist(parameters.size() == needed, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
  enqueue(stream, [this, handle = reinterpret_cast<CUfunction>(&launched), shape,
                   copy = Bytes{parameters.begin(), parameters.end()}] {
    std::vector<emulator::Region> regions;
    regions.reserve(allocations_.size());
    for (const auto& [start, size] : allocations_) regions.push_back({"device memory", {start, size}});
    // The handle is looked up again, since its module may have been unloaded too soon.
    suffer(function(handle).defect);
    cycle += function(handle).executable->launch(shape, copy, regions).issue_cycles;
  });
}

std::vector<std::function<void()>>& FakeGpu::queue_of(CUstream stream) {
  if (stream == nullptr || stream == CU_STREAM_LEGACY) return queues_[nullptr];
  if (stream != CU_STREAM_PER_THREAD) find_handle(streams, stream);
  return queues_[stream];
}

bool FakeGpu::is_blocking(CUstream stream) {
  const bool is_built_in = stream == nullptr || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
  return is_built_in || find_handle(streams, stream)->is_blocking;
}

void FakeGpu::enqueue(CUstream stream, std::function<void()> work) {
  FakeGraph* graph = the_captures().graph_for_work(*this, stream);
  (graph != nullptr ? graph->nodes : queue_of(stream)).push_back(std::move(work));
}

void FakeGpu::synchronize(CUstream stream) {
  const auto queue = std::exchange(queue_of(stream), {});
  const Unlocked unlocked{arena_};
  try {
    for (const auto& work : queue) {
      work();
      ++cycle;
    }
  } catch (const Error& error) {
    std::fprintf(stderr, "The stand-in GPU met %s\n", error.what());
    fault = fault_of(error);
  } catch (const CUresult&) {
    fault = CUDA_ERROR_ILLEGAL_ADDRESS;
  }
  insist(fault == CUDA_SUCCESS, fault);
}

void FakeGpu::synchronize_all() {
  for (const auto& [stream, queue] : queues_) {
    if (!queue.empty()) synchronize(stream);
  }
}

}  // namespace warpsmith::fake_cuda

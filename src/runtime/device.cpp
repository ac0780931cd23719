#include "runtime/device.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <map>
#include <tuple>

#include "core/fail.h"
#include "core/text.h"
#include "driver/driver.h"
#include "runtime/backend.h"
#include "runtime/errors.h"
#include "runtime/locks.h"
#include "runtime/notices.h"
#include "runtime/proof/verdict.h"
#include "sass/isa/errors.h"

namespace warpsmith {
namespace {

using runtime::Backend;

// The one back end that `make` gives for this key. It is never destroyed: NVIDIA's driver may shut down first.
// The caller holds the setup mutex.
template <typename Key, typename Make>
Backend& backend_for(const Key& key, Make make) {
  static auto& made = *new std::map<Key, std::unique_ptr<Backend>>;
  std::unique_ptr<Backend>& backend = made[key];
  if (backend == nullptr) backend = make();
  return *backend;
}

// A back end that is looked for once in a process. The child of a fork looks again, since it may have lost the GPU.
class Remembered {
 public:
  template <typename Find>
  Backend& get(Find find) {
    if (found_in_ != runtime::process_generation()) {
      const std::scoped_lock lock{mutex_};
      if (found_in_ != runtime::process_generation()) backend_ = &find();
      found_in_ = runtime::process_generation();
    }
    return *backend_;
  }

 private:
  runtime::LongMutex mutex_;
  std::atomic<Backend*> backend_ = nullptr;
  std::atomic<std::uint32_t> found_in_ = 0;
};

// As a GPU's target, it asks for the driver's compiler even where we have machine code of our own.
constexpr std::string_view kThroughPtx = "ptx";

void check_spelling(std::string_view target) {
  if (target == kThroughPtx) {
    fail(errors::kUnknownTarget, "the target '{}' needs a GPU, whose driver compiles it; leave it out", target);
  }
  if (!target.empty()) sass::generated_target_named(target);
}

// What a GPU is asked to run. It is read before the GPU is opened, so that a misspelling shows on any machine.
struct GpuRequest {
  explicit GpuRequest(std::string_view name)
      : target{name}, sm{name.empty() || name == kThroughPtx ? 0 : sass::ptx_target_named(name).sm} {}

  std::string_view target;
  int sm;  // Zero leaves it to the GPU.
  bool needs_proof = true;
};

// Null if the GPU is to be given PTX.
const sass::Target* machine_code_for(const driver::GpuInfo& gpu, const GpuRequest& asked) {
  const sass::Target* newest = sass::target_for_gpu(gpu.major, gpu.minor);
  if (newest == nullptr || asked.target.empty()) return newest;
  const sass::Target* own = sass::find_target(asked.sm);
  if (own == nullptr || own->name != asked.target) return nullptr;
  // Blackwell's families differ in timing even within a major version. A driver would adapt ptxas's code from its
  // Mercury form, which ours lacks, so another family's target gets its PTX.
  return newest->abi8_container && own->family != newest->family ? nullptr : own;
}

JitUse jit_use_in_environment() {
  const char* variable = std::getenv("WARPSMITH_JIT");
  const std::string_view setting = variable != nullptr ? variable : "";
  if (setting.empty() || setting == "auto") return JitUse::kAuto;
  if (setting == "never") return JitUse::kNever;
  if (setting == "always") return JitUse::kAlways;
  fail(errors::kUnknownDevice, "WARPSMITH_JIT is '{}', but may be auto, never or always", setting);
}

Backend& cpu_backend(std::string_view vectors, JitUse jit = jit_use_in_environment()) {
  const std::scoped_lock lock{runtime::setup_mutex()};
  const auto widths = cpu::vector_widths();
  const auto width =
      std::ranges::find_if(widths, [&](auto each) { return vectors.empty() || name_of(each) == vectors; });
  if (width == widths.end()) {
    fail(errors::kUnknownDevice, "this processor has no '{}' vectors; it has {}", vectors,
         join(widths, ", ", [](auto each) { return name_of(each); }));
  }
  return backend_for(std::tuple{*width, jit}, [&] { return runtime::make_cpu_backend(*width, jit); });
}

// The first call to the driver starts it, which a fork must not interrupt.
template <typename Ask>
auto ask_driver(Ask ask) {
  const std::scoped_lock lock{runtime::setup_mutex()};
  return ask();
}

driver::GpuInfo gpu_numbered(int index) {
  return ask_driver([index] { return driver::describe_gpu(index); });
}

// With no context given, the primary one is opened. That comes after the proof, whose process may need the GPU to
// itself.
Backend& cuda_backend(const driver::GpuInfo& info, const GpuRequest& asked, const driver::Gpu* context = nullptr) {
  if (!sass::ptx_target_for_gpu(info.major, info.minor)) {
    fail(errors::kUnsupportedGpu,
         "{} has compute capability {}.{}, and our code needs 7.5 or more; use the cpu or emulator device", info.name,
         info.major, info.minor);
  }
  const int sm = 10 * info.major + info.minor;
  const sass::Target* own = machine_code_for(info, asked);

  // Machine code runs on later GPUs of its own major version, and PTX on every later one.
  if (asked.sm > sm || (own != nullptr && own->sm / 10 != info.major)) {
    const sass::Target* newest = sass::target_for_gpu(info.major, info.minor);
    fail(errors::kUnsupportedGpu, "{} cannot run {} code; use {}, or leave the target out", info.name, asked.target,
         newest != nullptr ? newest->name : kThroughPtx);
  }
  using Outcome = runtime::Verdict::Outcome;
  const runtime::Verdict* verdict = own != nullptr && asked.needs_proof ? &runtime::verdict_on(info, *own) : nullptr;
  const int written_for = asked.sm != 0 ? asked.sm : sm;
  const sass::PtxTarget ptx = sass::ptx_target_for_gpu(written_for / 10, written_for % 10).value();

  const std::scoped_lock lock{runtime::setup_mutex()};
  const driver::Gpu gpu = context != nullptr ? *context : driver::Gpu{info};
  if (own != nullptr && (verdict == nullptr || verdict->outcome == Outcome::kPassed)) {
    return backend_for(std::tuple{gpu.context_id(), own, asked.needs_proof}, [&] {
      return runtime::make_cuda_backend(gpu, *own, asked.needs_proof ? std::optional{ptx} : std::nullopt);
    });
  }
  return backend_for(std::tuple{gpu.context_id(), ptx.name}, [&] {
    if (verdict != nullptr && verdict->outcome == Outcome::kUndecided) {
      runtime::tell_once(strf("{} gets PTX in this process: {}; run `warpsmith devices` while the GPU is free",
                              info.name, describe(*verdict, *own)));
    }
    return runtime::make_cuda_backend(gpu, ptx);
  });
}

Backend& best_backend() {
  if (ask_driver(driver::why_no_gpu)) return cpu_backend({});
  try {
    const driver::GpuInfo gpu = gpu_numbered(0);
    if (!sass::ptx_target_for_gpu(gpu.major, gpu.minor)) return cpu_backend({});
    Backend& backend = cuda_backend(gpu, GpuRequest{""});
    backend.memory().allocate(DType::kU8, {1});  // A GPU can have room for a context and for nothing more.
    return backend;
  } catch (const Error& error) {
    runtime::tell_once(strf("the device 'auto' is the CPU in this process: {}", error.message()));
    return cpu_backend({});
  }
}

}  // namespace

Device Device::cpu(std::string_view vectors) {
  static constinit Remembered widest;
  if (vectors.empty()) return Device{widest.get([]() -> Backend& { return cpu_backend({}); })};
  return cpu(vectors, jit_use_in_environment());
}

Device Device::cpu(std::string_view vectors, JitUse jit) { return Device{cpu_backend(vectors, jit)}; }

Device Device::emulator(std::string_view target, EmulatorChecks checks) {
  const sass::Target& chosen = target.empty() ? sass::default_target() : sass::generated_target_named(target);
  const std::scoped_lock lock{runtime::setup_mutex()};
  return Device{backend_for(std::tuple{&chosen, checks},
                            [&] { return runtime::make_emulator_backend(chosen, checks == EmulatorChecks::kOn); })};
}

Device Device::cuda(std::string_view target, int index) {
  const GpuRequest asked{target};
  return Device{cuda_backend(gpu_numbered(index), asked)};
}

Device Device::cuda_unproven(std::string_view target) {
  GpuRequest asked{target};
  asked.needs_proof = false;
  return Device{cuda_backend(gpu_numbered(0), asked)};
}

Device Device::cuda_in_current_context(std::string_view target) {
  const GpuRequest asked{target};
  const driver::Gpu gpu = ask_driver(driver::Gpu::current);
  return Device{cuda_backend(gpu.info(), asked, &gpu)};
}

Device Device::reference() {
  const std::scoped_lock lock{runtime::setup_mutex()};
  return Device{backend_for(std::tuple{}, runtime::make_reference_backend)};
}

Device Device::automatic(std::string_view target) {
  static constinit Remembered best;
  Device device{best.get(best_backend)};
  if (target.empty() || device.name() != "cuda") {
    check_spelling(target);
    return device;
  }
  const GpuRequest asked{target};
  // A GPU older than all our targets is passed over, and not refused, when one of them is asked for.
  const driver::GpuInfo gpu = gpu_numbered(0);
  const bool is_too_old =
      sass::target_for_gpu(gpu.major, gpu.minor) == nullptr && asked.sm > 10 * gpu.major + gpu.minor;
  return is_too_old ? cpu() : cuda(target);
}

Device Device::named(std::string_view name, std::string_view target, EmulatorChecks checks) {
  if (name == "auto") return automatic(target);
  if (name == "cuda") return cuda(target);
  check_spelling(target);
  if (name == "cpu") return cpu();
  if (name == "emulator") return emulator(target, checks);
  if (name == "reference") return reference();
  constexpr auto kNames = std::to_array<std::string_view>({"auto", "cpu", "emulator", "cuda", "reference"});
  fail(errors::kUnknownDevice, "'{}' is not a device; the devices are {}{}", name, join(kNames),
       suggestion(name, kNames));
}

Device Device::on_stream(void* stream) const {
  Device bound{*backend_};
  bound.stream_memory_ = backend_->memory().on_stream({stream});
  return bound;
}

runtime::Memory& Device::memory() const {
  return (stream_memory_ != nullptr ? *stream_memory_ : backend_->memory()).current();
}

std::string_view Device::name() const { return std::string_view{description()}.substr(0, description().find(' ')); }
const std::string& Device::description() const { return backend_->description(); }
Tensor Device::zeros(DType dtype, Shape shape) const { return memory().zeros(dtype, std::move(shape)); }
Tensor Device::upload(const Tensor& tensor) const { return memory().upload(tensor); }
Tensor Device::download(const Tensor& tensor) const { return memory().download(tensor); }
void Device::synchronize() const { memory().synchronize(); }
std::uint64_t Device::kernels_compiled() const { return backend_->kernels_compiled(); }

}  // namespace warpsmith

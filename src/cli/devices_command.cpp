#include "cli/commands.h"
#include "cli/output.h"
#include "core/format.h"
#include "core/thread_pool.h"
#include "cpu/kernel.h"
#include "driver/driver.h"
#include "runtime/device.h"
#include "runtime/proof/verdict.h"
#include "sass/isa/ptx_target.h"
#include "sass/isa/target.h"

namespace warpsmith::cli {
namespace {

std::string ptx_for(const driver::GpuInfo& gpu) {
  if (!sass::ptx_target_for_gpu(gpu.major, gpu.minor)) return "none of our targets";
  try {
    Device::cuda("ptx", gpu.index);
    return "our PTX, compiled by the driver";
  } catch (const Error& error) {
    return strf("none of our targets, and not our PTX: {}", error.message());
  }
}

// If we have machine code for the GPU, a second line gives its verdict.
std::string code_for(const driver::GpuInfo& gpu) {
  const sass::Target* target = sass::target_for_gpu(gpu.major, gpu.minor);
  if (target == nullptr) return ptx_for(gpu);
  const runtime::Verdict& verdict = runtime::verdict_on(gpu, *target);
  const bool has_passed = verdict.outcome == runtime::Verdict::Outcome::kPassed;
  return strf("{}\nproof     GPU {}: {}", has_passed ? std::string{target->name} : ptx_for(gpu), gpu.index,
              describe(verdict, *target));
}

std::string describe_gpus() {
  if (const std::optional<Error> reason = driver::why_no_gpu()) return strf("cuda      none: {}\n", reason->message());
  std::string lines;
  for (const driver::GpuInfo& gpu : driver::gpus()) {
    lines += strf("cuda      GPU {}: {}, compute capability {}.{}, {} MiB, CUDA {}; runs {}\n", gpu.index, gpu.name,
                  gpu.major, gpu.minor, gpu.memory_bytes >> 20, driver::cuda_version(), code_for(gpu));
  }
  return lines;
}

void list_devices() {
  print(strf("cpu       {} threads; vectors: {}\n", default_thread_count(),
             join(cpu::vector_widths(), ", ", [](cpu::VectorWidth width) { return name_of(width); })));
  print(strf("emulator  {}\n", sass::target_names()));
  print(describe_gpus());
  print(strf("auto      chooses {}\n", Device::automatic().name()));
}

}  // namespace

void add_devices_command(CLI::App& app) {
  app.add_subcommand("devices", "List the devices that this machine has")->callback(list_devices);
}

}  // namespace warpsmith::cli

#include "fake_cuda/fake_gpu.h"

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <utility>

#include "fake_cuda/fake_driver.h"
#include "sass/cubin/cubin.h"
#include "sass/cubin/errors.h"
#include "sass/emulator/errors.h"
#include "sass/isa/encoding.h"

namespace warpsmith::fake_cuda {
namespace {

// A GPU would not notice a race or a missing wait, but a test should.
CUresult fault_of(const Error& error) {
  if (error.code() == errors::kAccessOutOfBounds.id) return CUDA_ERROR_ILLEGAL_ADDRESS;
  if (error.code() == errors::kAccessMisaligned.id) return CUDA_ERROR_MISALIGNED_ADDRESS;
  if (error.code() == errors::kIllegalInstruction.id) return CUDA_ERROR_ILLEGAL_INSTRUCTION;
  return CUDA_ERROR_LAUNCH_FAILED;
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

// The tests compare each result with the reference, so memory need not be tracked as well.
emulator::Options launch_options() { return {.skipped = {emulator::Check::kUnwrittenGlobal}}; }

const sass::Target* limits_of(int major, int minor) {
  const sass::Target* own = sass::target_for_gpu(major, minor);
  return own != nullptr ? own : &sass::default_target();
}

}  // namespace

FakeGpu::FakeGpu(int major, int minor, std::size_t memory_bytes)
    : Device{the_driver().mutex, the_driver().captures, memory_bytes, launch_options()},
      model{.major = major, .minor = minor, .target = limits_of(major, minor), .multiprocessors = 4} {}

int FakeGpu::attribute(CUdevice_attribute which) const {
  const bool is_turing = model.major < 8;
  if (is_turing && which == CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) return 64 << 10;
  return attribute_of(model, static_cast<exec::Attribute>(which));
}

exec::Handle FakeGpu::load_cubin(const void* image) {
  sass::Module code;
  try {
    code =
        exec::module_for_gpu({static_cast<const std::byte*>(image), sass::image_size(image)}, model.major, model.minor);
  } catch (const Error& error) {
    insist(false,
           error.code() == errors::kNoCodeForTarget.id ? CUDA_ERROR_NO_BINARY_FOR_GPU : CUDA_ERROR_INVALID_IMAGE);
  }
  const std::string_view defect = setting("FAKE_CUDA_CUBINS", "");
  const bool is_tegra = model.major == 8 && model.minor == 7;
  insist(!is_tegra && defect != "refused" && !code.functions.empty(), CUDA_ERROR_NO_BINARY_FOR_GPU);
  for (sass::Function& function : code.functions) {
    insist(function.body.shared_bytes <= exec::kDefaultSharedBytes, CUDA_ERROR_INVALID_IMAGE);
    if (defect == "misread") misread(function.body);
  }
  return defects_.emplace(load(std::move(code)), defect).first->first;
}

void FakeGpu::enqueue(CUstream stream, const exec::Copy& copy) {
  exec::check(memory, copy);
  enqueue(stream, [this, copy] { exec::perform(memory, copy); });
}

void FakeGpu::enqueue(CUstream stream, const exec::Fill& fill) {
  exec::check(memory, fill);
  enqueue(stream, [this, fill] { exec::perform(memory, fill); });
}

void FakeGpu::enqueue(CUstream stream, exec::Launch launch) {
  check(launch);
  enqueue(stream, [this, launch = std::move(launch)] {
    suffer(defects_[functions.at(launch.function).module]);
    perform(launch);
  });
}

// A failure shows in whichever call waits for the work.
void FakeGpu::enqueue(CUstream stream, std::function<void()> work) {
  const auto guarded = [work = std::move(work)] {
    try {
      work();
    } catch (const Error& error) {
      std::fprintf(stderr, "The stand-in GPU met %s\n", error.what());
      fault = fault_of(error);
    } catch (const exec::Refusal&) {
      fault = CUDA_ERROR_ILLEGAL_ADDRESS;
    } catch (const CUresult& result) {
      fault = result;
    }
    insist(fault == CUDA_SUCCESS, fault);
  };
  streams.enqueue(streams.at(stream), {.steps = {{guarded}}});
}

}  // namespace warpsmith::fake_cuda

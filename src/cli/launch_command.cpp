#include <algorithm>
#include <cstdio>

#include "cli/commands.h"
#include "cli/emulator_flags.h"
#include "cli/errors.h"
#include "cli/launch_arguments.h"
#include "cli/output.h"
#include "cli/output_file.h"
#include "cli/profile_json.h"
#include "cli/tensor_files.h"
#include "core/dimensions.h"
#include "core/fail.h"
#include "driver/driver.h"
#include "sass/check/check.h"
#include "sass/cubin/cubin.h"
#include "sass/cubin/module.h"
#include "sass/emulator/emulator.h"
#include "sass/emulator/launch_limits.h"
#include "sass/listing/picture/picture.h"

namespace warpsmith::cli {
namespace {

struct LaunchFlags {
  std::string file;
  std::string kernel;
  std::vector<std::string> arguments;
  std::string grid;
  std::string block;
  std::string cluster;
  std::uint32_t shared = 0;
  std::string device = "emulator";
  std::string target;
  std::string output;
  bool no_static_check = false;
  bool profile = false;
  bool json = false;
  std::string svg;
  bool by_line = false;
  emulator::Options options;

  bool counts() const { return profile || !svg.empty(); }
};

Dim3 parse_dimensions(std::string_view flag, std::string_view text) {
  if (const std::optional<Dim3> size = parse_dim3(text, 1)) return *size;
  fail(errors::kUsage, "{} is '{}', but it must be one to three numbers below 2^32, such as 64 or 16,16", flag, text);
}

// Aligned as cudaMalloc aligns, and far enough from any other buffer that an overrun cannot land in one. The margins
// are never touched, and so cost only addresses.
Tensor with_margins(const Tensor& tensor) {
  constexpr std::int64_t kMargin = 16 << 20;
  constexpr std::uintptr_t kAlignment = 256;
  const auto storage = std::make_shared<Tensor>(
      Tensor::uninitialized(DType::kU8, {static_cast<std::int64_t>(tensor.size_bytes()) + 2 * kMargin}));
  std::byte* start = storage->data() + kMargin - reinterpret_cast<std::uintptr_t>(storage->data()) % kAlignment;
  std::ranges::copy(tensor.bytes(), start);
  return Tensor::view(start, tensor.dtype(), tensor.shape(), {}, storage);
}

void write_picture(const sass::Kernel& kernel, const emulator::Profile& profile, const LaunchFlags& flags) {
  std::vector<std::uint64_t> executed(profile.instructions.size());
  std::ranges::transform(profile.instructions, executed.begin(), &emulator::Counts::warp_instructions);
  write_file(flags.svg, sass::draw_control_flow(kernel, {.by_line = flags.by_line, .executed = executed}));
}

void launch_on_emulator(const sass::Kernel& kernel, const LaunchShape& shape, std::span<KernelArgument> arguments,
                        const LaunchFlags& flags) {
  std::vector<emulator::Region> regions;
  for (KernelArgument& argument : arguments) {
    if (!argument.is_buffer()) continue;
    argument.tensor = with_margins(argument.tensor);
    regions.push_back({argument.name, argument.tensor.bytes()});
  }
  const emulator::Executable executable{kernel};
  const Bytes parameters = pack_parameters(kernel, arguments);
  if (!flags.counts()) {
    executable.launch(shape, parameters, regions, flags.options);
    return;
  }
  const emulator::Profile profile = executable.profile(shape, parameters, regions, flags.options);
  if (!flags.svg.empty()) write_picture(kernel, profile, flags);
  if (!flags.profile) return;
  if (flags.json) return print_json(profile_json(kernel, profile));
  print(emulator::annotated_listing(kernel, profile) + "\n" + emulator::summary(kernel, profile));
}

Bytes cubin_with(const sass::Kernel& kernel, std::span<const std::byte> file) {
  const auto is_kernel = [&](const sass::Function& function) { return function.body.name == kernel.name; };
  for (const sass::Module& module : sass::read_modules(file, kernel.target)) {
    if (std::ranges::any_of(module.functions, is_kernel)) return sass::write_cubin(module);
  }
  WS_UNREACHABLE();
}

// The driver is given the user's own file, unless that is a host object, which it cannot load.
void launch_on_gpu(const driver::Gpu& gpu, std::span<const std::byte> file, const sass::Kernel& kernel,
                   const LaunchShape& shape, std::span<const KernelArgument> arguments) {
  const Bytes extracted = sass::image_size(file.data()) == 0 ? cubin_with(kernel, file) : Bytes{};
  const driver::Function function{gpu, extracted.empty() ? file : extracted, kernel.name};
  std::vector<KernelArgument> on_gpu{arguments.begin(), arguments.end()};
  for (KernelArgument& argument : on_gpu) {
    if (!argument.is_buffer()) continue;
    const Tensor buffer = gpu.allocate(argument.tensor.dtype(), argument.tensor.shape());
    gpu.upload(buffer.data(), argument.tensor.bytes());
    argument.tensor = buffer;
  }
  function.launch(shape, pack_parameters(kernel, on_gpu));
  gpu.synchronize();
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].is_buffer()) gpu.download(arguments[i].tensor.bytes(), on_gpu[i].tensor.data());
  }
}

// Of several in a fatbin, the one that the driver will choose.
const sass::Target* target_to_launch(const LaunchFlags& flags, std::span<const std::byte> file,
                                     const std::optional<driver::Gpu>& gpu) {
  if (!flags.target.empty()) return &sass::target_named(flags.target);
  if (!gpu) return nullptr;
  const std::vector<sass::Kernel> kernels = sass::read_kernels(file);
  for (int minor = gpu->info().minor; minor >= 0; --minor) {
    const sass::Target* target = sass::target_for_gpu(gpu->info().major, minor);
    if (std::ranges::count(kernels, target, &sass::Kernel::target) != 0) return target;
  }
  return nullptr;
}

// What the checker cannot follow may still run, but must not pass for proven.
void check_before_launch(const sass::Kernel& kernel) {
  const std::vector<sass::Finding> findings = sass::check(kernel);
  if (findings.empty()) return;
  sass::require_no_faults(kernel);
  for (const sass::Finding& finding : findings) remark(sass::describe(finding));
}

void launch_kernel(LaunchFlags flags) {
  const LaunchShape shape{parse_dimensions("--grid", flags.grid), parse_dimensions("--block", flags.block),
                          flags.shared};
  if (flags.counts() && flags.device != "emulator") {
    fail(errors::kUsage, "{} counts in the emulator, but --device is {}; leave one out",
         flags.profile ? "--profile" : "--svg", flags.device);
  }
  if (!flags.cluster.empty()) flags.options.cluster = parse_dimensions("--cluster", flags.cluster);
  if (flags.options.cluster && flags.device != "emulator") {
    fail(errors::kUsage, "--cluster is for the emulator; on a GPU, give the kernel __cluster_dims__");
  }
  const bool sets_limits = flags.options.heap || flags.options.stack_bytes != emulator::Options{}.stack_bytes;
  if ((flags.options.cooperative || sets_limits) && flags.device != "emulator") {
    fail(errors::kUsage, "--cooperative, --stack and --heap are for the emulator, but --device is {}", flags.device);
  }
  if (flags.options.trace && flags.device != "emulator") {
    fail(errors::kUsage, "--trace follows a thread in the emulator, but --device is {}; leave one out", flags.device);
  }
  if (flags.options.trace) emulator::require_thread(shape, flags.options.trace->thread);
  require_other_file(flags.svg, flags.file);
  output_format(flags.svg, {"svg"});
  require_other_file(flags.output, flags.file);
  TensorFiles files{flags.output, output_format(flags.output, {"safetensors"})};
  const FileContents file = read_file(flags.file);
  const auto gpu = flags.device == "cuda" ? std::make_optional<driver::Gpu>() : std::nullopt;
  const sass::Kernel kernel = [&] {
    try {
      return sass::read_kernel(file.bytes, flags.kernel, target_to_launch(flags, file.bytes, gpu));
    } catch (const Error& error) {
      throw error.at(flags.file);
    }
  }();
  const bool prints = std::ranges::count(kernel.driver_calls, "vprintf") != 0;
  if (flags.output.empty() && !flags.counts() && !flags.options.trace && !prints) {
    fail(errors::kUsage, "--output is required, unless there is --profile, --svg or --trace, or the kernel prints");
  }
  // Standard output holds only the JSON.
  flags.options.print =
      flags.json ? [](std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); } : print;
  std::vector<KernelArgument> arguments = parse_kernel_arguments(kernel, flags.arguments, files);
  emulator::require_launchable(kernel, shape, flags.options.cluster);
  if (flags.options.has(emulator::Check::kControlCodes) && !flags.no_static_check) {
    const sass::FileCode code = sass::read_code(file.bytes, kernel.name, kernel.target);
    for (const sass::Kernel& function : code.functions) check_before_launch(function);
  }

  flags.options.progress = emulator::terminal_progress();
  if (gpu) {
    launch_on_gpu(*gpu, file.bytes, kernel, shape, arguments);
  } else {
    launch_on_emulator(kernel, shape, arguments, flags);
  }
  if (flags.output.empty()) return;
  Tensors buffers;
  for (const KernelArgument& argument : arguments) {
    if (argument.is_buffer()) buffers.emplace(argument.name, argument.tensor);
  }
  files.write(buffers);
}

}  // namespace

void add_launch_command(CLI::App& app) {
  auto flags = std::make_shared<LaunchFlags>();
  CLI::App* command = app.add_subcommand("launch", "Check a kernel of any cubin and run it, on the emulator or a GPU");
  command->add_option("file", flags->file, "A cubin, a fatbin, or a host object that holds one")->required();
  command->add_option("kernel", flags->kernel, "The kernel's name, or any part of it that fits no other")->required();
  command->add_option("arguments", flags->arguments,
                      "One for each parameter: name=FILE.npy, name=FILE.safetensors:tensor, 'name=f32[64]' (zeros), "
                      "a number such as i32:5, or a struct such as '{x=x.npy, i32:5}'");
  command->add_option("--grid", flags->grid, "Blocks, as X[,Y,Z]")->required();
  command->add_option("--block", flags->block, "Threads in a block, as X[,Y,Z]")->required();
  command->add_option("--cluster", flags->cluster, "Blocks in a cluster, as X[,Y,Z]; by default the kernel's own");
  command->add_flag("--cooperative", flags->options.cooperative, "Run all the blocks at once, as grid.sync() needs");
  command
      ->add_option("--multiprocessors", flags->options.multiprocessors,
                   "That a cooperative grid must fit on; by default, the target's largest GPU has them")
      ->check(CLI::Range(1, 4096));
  command->add_option("--stack", flags->options.stack_bytes, "Bytes that a thread has for recursion and alloca")
      ->capture_default_str();
  command
      ->add_option_function<std::uint64_t>(
          "--heap", [flags](std::uint64_t bytes) { flags->options.heap = emulator::make_heap(bytes); },
          "Bytes for the kernel's malloc and new")
      ->default_str(std::to_string(emulator::kDefaultHeapBytes));
  command->add_option("--shared", flags->shared, "Bytes of dynamic shared memory");
  command->add_option("--device", flags->device, "Where to run it")->check(CLI::IsMember({"emulator", "cuda"}));
  command->add_option("--target", flags->target, "Which of a fatbin's targets to run, such as sm_86");
  command->add_option("-o,--output", flags->output, "The safetensors file that gets every buffer");
  CLI::Option* profile = command->add_flag(
      "--profile", flags->profile, "Print counts of instructions, cycles, sectors and conflicts, and occupancy");
  command->add_flag("--json", flags->json, "Print the profile as JSON")->needs(profile);
  CLI::Option* svg =
      command->add_option("--svg", flags->svg, "Draw the control flow in this file, with its hot blocks");
  command->add_flag("--by-line", flags->by_line, "Draw each block's source lines, without its instructions")
      ->needs(svg);
  command->add_flag("--no-static-check", flags->no_static_check, "Leave hazards for the emulator to meet as it runs");
  add_emulator_flags(*command, flags->options);
  command->callback([flags] { launch_kernel(*flags); });
}

}  // namespace warpsmith::cli

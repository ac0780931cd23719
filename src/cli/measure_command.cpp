// Times a device by the host's clock, with the device idle before and after each measurement.
#include <chrono>
#include <cstring>

#include "cli/commands.h"
#include "cli/output.h"
#include "runtime/memory.h"
#include "runtime/program.h"

namespace warpsmith::cli {
namespace {

struct MeasureFlags {
  std::string device = "auto";
  std::string target;
  std::int64_t elements = std::int64_t{1} << 26;
  int repeats = 200;
};

template <typename Work>
double seconds_of(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
}

// After one round to warm up, the best of three.
template <typename Work>
double seconds_for_each(const Device& device, int repeats, Work work) {
  const auto round = [&](int count) {
    for (int i = 0; i < count; ++i) work();
    device.synchronize();
  };
  round(1);
  double best = std::numeric_limits<double>::infinity();
  for (int i = 0; i < 3; ++i) best = std::min(best, seconds_of([&] { round(repeats); }) / repeats);
  return best;
}

void measure_device(const MeasureFlags& flags) {
  std::optional<Device> opened;
  const double start_seconds = seconds_of([&] {
    opened = Device::named(flags.device, flags.target, EmulatorChecks::kOff);
    opened->download(opened->zeros(DType::kF32, {1}));
  });
  const Device device = opened.value();
  const auto first_result = [&](std::string_view text) {
    return seconds_of([&] { Program{text}.run({{"x", Tensor::zeros(DType::kF32, {1024})}}, {.device = device}); });
  };
  const double first_seconds = first_result("y = relu2(x)");
  const double next_seconds = first_result("y = relu2(x + 1)");

  const Program program{"y = x * z + x"};
  const auto seconds_on = [&](std::int64_t count, int repeats) {
    const Inputs inputs{{"x", device.zeros(DType::kF32, {count})}, {"z", device.zeros(DType::kF32, {count})}};
    const RunOptions options{.device = device, .out = {{"y", device.zeros(DType::kF32, {count})}}};
    return seconds_for_each(device, repeats, [&] { program.run(inputs, options); });
  };
  const int large_repeats = std::max(flags.repeats / 20, 1);
  const double bytes = 4.0 * flags.elements;
  const double kernel_rate = 3 * bytes / seconds_on(flags.elements, large_repeats);
  const Tensor from = device.zeros(DType::kF32, {flags.elements});
  const Tensor to = device.zeros(DType::kF32, {flags.elements});
  const double copy_rate = 2 * bytes / seconds_for_each(device, large_repeats, [&] { device.memory().copy(to, from); });

  print_json({{"device", device.description()},
              {"start_device_milliseconds", start_seconds * 1e3},
              {"first_result_microseconds", first_seconds * 1e6},
              {"next_new_program_microseconds", next_seconds * 1e6},
              {"launch_microseconds", seconds_on(1024, flags.repeats) * 1e6},
              {"elements", flags.elements},
              {"kernel_gigabytes_per_second", kernel_rate / 1e9},
              {"copy_gigabytes_per_second", copy_rate / 1e9},
              {"share_of_copy", kernel_rate / copy_rate}});
}

}  // namespace

void add_measure_command(CLI::App& app) {
  auto flags = std::make_shared<MeasureFlags>();
  CLI::App* command = app.add_subcommand("measure", "Time a first result, a launch, and bandwidth beside a plain copy");
  command->add_option("--device", flags->device, "auto, cpu, emulator or cuda");
  command->add_option("--target", flags->target, "For the emulator and the GPU: sm_80, sm_86, sm_89 or sm_90");
  command->add_option("--elements", flags->elements, "Of each f32 tensor, for bandwidth; 2^26 by default")
      ->check(CLI::PositiveNumber);
  command->add_option("--repeats", flags->repeats, "Launches in each timing")->check(CLI::PositiveNumber);
  command->callback([flags] { measure_device(*flags); });
}

}  // namespace warpsmith::cli

// Times a device by the host's clock, with the device idle before and after each measurement.
#include <chrono>
#include <cstring>

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/program_flags.h"
#include "cli/selftest_cases.h"
#include "core/format.h"
#include "runtime/memory.h"
#include "runtime/program.h"
#include "workloads/workloads.h"

namespace warpsmith::cli {
namespace {

struct MeasureFlags {
  std::string device = "auto";
  std::string target;
  std::int64_t elements = std::int64_t{1} << 26;
  int repeats = 200;
  bool kernels = false;
  bool small = false;

  int large_repeats() const { return std::max(repeats / 20, 1); }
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

// In bytes a second, read and written.
double copy_rate_of(const Device& device, const MeasureFlags& flags) {
  const Tensor from = device.zeros(DType::kF32, {flags.elements});
  const Tensor to = device.zeros(DType::kF32, {flags.elements});
  return 8.0 * flags.elements /
         seconds_for_each(device, flags.large_repeats(), [&] { device.memory().copy(to, from); });
}

void measure_device(const MeasureFlags& flags) {
  std::optional<Device> opened;
  const double start_seconds = seconds_of([&] {
    opened = device_under_test(flags.device, flags.target, EmulatorChecks::kOff);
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
  const double kernel_rate = 12.0 * flags.elements / seconds_on(flags.elements, flags.large_repeats());
  const double copy_rate = copy_rate_of(device, flags);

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

// Enough for another program to make inputs like them.
Json inputs_json(const workloads::Workload& workload, workloads::Scale scale) {
  Json inputs = Json::array();
  for (const workloads::Input& input : workload.inputs) {
    const Shape shape = input.shape(scale);
    Json json{{"name", input.name}, {"type", name_of(input.dtype)}, {"shape", std::vector(shape.begin(), shape.end())}};
    if (input.id_limit.at(scale) > 0) json["id_limit"] = input.id_limit.at(scale);
    if (input.positive) json["positive"] = true;
    if (input.ascending) json["ascending"] = true;
    inputs.push_back(json);
  }
  return inputs;
}

// Each input read once and each output written once. Of a table, which comes first, only the gathered rows count.
double least_bytes(const workloads::Workload& workload, workloads::Scale scale, const Tensors& outputs) {
  double bytes = 0;
  for (const auto& output : outputs)
    bytes += static_cast<double>(output.second.size()) * size_of(output.second.dtype());
  for (const workloads::Input& input : workload.inputs) {
    const bool is_table = workload.kind == workloads::Workload::Kind::kGather && &input == workload.inputs.data();
    const std::int64_t count = is_table ? outputs.begin()->second.size() : element_count(input.shape(scale));
    bytes += static_cast<double>(count) * size_of(input.dtype);
  }
  return bytes;
}

Json time_workload(const Device& device, const workloads::Workload& workload, const MeasureFlags& flags,
                   double copy_rate) {
  const workloads::Scale scale = flags.small ? workloads::Scale::kSmall : workloads::Scale::kFull;
  const Program program{workload.text};
  Inputs inputs;
  for (const auto& [name, tensor] : workload.sample_inputs(scale)) inputs.emplace(name, device.upload(tensor));
  RunOptions options{.device = device, .math = workload.math};
  options.out = program.run(inputs, options);
  const double seconds = seconds_for_each(device, flags.large_repeats(), [&] { program.run(inputs, options); });

  Json json{{"name", workload.name},
            {"program", workload.text},
            {"math", workload.math == Math::kFast ? "fast" : "exact"},
            {"inputs", inputs_json(workload, scale)},
            {"outputs", program.outputs()},
            {"microseconds", seconds * 1e6}};
  std::string summary;
  if (workload.is_memory_bound()) {
    const double rate = least_bytes(workload, scale, options.out) / seconds;
    json.update({{"gigabytes_per_second", rate / 1e9}, {"share_of_copy", rate / copy_rate}});
    summary = strf("{:.1f} GB/s, {:.0f}% of copy", rate / 1e9, 100 * rate / copy_rate);
  } else {
    const std::int64_t depth = workload.depth.at(scale);
    const double rate = 2 * static_cast<double>(options.out.begin()->second.size() * depth) / seconds;
    json["gigaflops"] = rate / 1e9;
    summary = strf("{:.1f} GFLOP/s", rate / 1e9);
  }
  remark(strf("{:24} {:10.1f} us, {}", workload.name, seconds * 1e6, summary));
  return json;
}

void measure_kernels(const MeasureFlags& flags) {
  Device device = device_under_test(flags.device, flags.target, EmulatorChecks::kOff);
  if (device.name() == "cuda") device = device.on_stream(nullptr);  // A gather then does not wait to check its ids.
  const double copy_rate = copy_rate_of(device, flags);
  Json kernels = Json::array();
  for (const workloads::Workload& workload : workloads::all())
    kernels.push_back(time_workload(device, workload, flags, copy_rate));
  print_json({{"device", device.description()},
              {"repeats", flags.large_repeats()},
              {"copy_gigabytes_per_second", copy_rate / 1e9},
              {"kernels", kernels}});
}

}  // namespace

void add_measure_command(CLI::App& app) {
  auto flags = std::make_shared<MeasureFlags>();
  CLI::App* command = app.add_subcommand("measure", "Time a first result, a launch, and bandwidth beside a plain copy");
  command->add_option("--device", flags->device, "auto, cpu, emulator or cuda");
  command->add_option("--target", flags->target, device_target_help());
  command->add_option("--elements", flags->elements, "Of each f32 tensor, for bandwidth; 2^26 by default")
      ->check(CLI::PositiveNumber);
  command->add_option("--repeats", flags->repeats, "Launches in each timing")->check(CLI::PositiveNumber);
  command->add_flag("--kernels", flags->kernels, "Time the kernels of the generated-code benchmark instead");
  command->add_flag("--small", flags->small, "With --kernels, use sizes that suit the emulator");
  command->callback([flags] { flags->kernels ? measure_kernels(*flags) : measure_device(*flags); });
}

}  // namespace warpsmith::cli

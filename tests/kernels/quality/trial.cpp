#include "kernels/quality/trial.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <stdexcept>

#include "core/format.h"
#include "core/sha256.h"
#include "kernels/compile.h"
#include "language/parser.h"
#include "numeric/scalar.h"
#include "ops/graph/reference.h"
#include "runtime/compile_plan.h"
#include "sass/check/check.h"
#include "sass/codegen/ptx/ptx.h"
#include "sass/cubin/cubin.h"
#include "sass/emulator/emulator.h"
#include "support/tools.h"

namespace warpsmith::quality {
namespace {

// How many elements of its first output a block of each peer makes. Its threads are its launch bounds.
// clang-format off
const std::map<std::string_view, std::int64_t> kPeerOutputsPerBlock{
    {"relu2_fixed", 1024}, {"relu2", 1024}, {"relu2_backward_bf16", 2048}, {"axpy_f64", 512}, {"bias_relu", 768},
    {"gelu", 1024}, {"gelu_fast", 1024}, {"swiglu_bf16", 2048}, {"adam", 1024}, {"transpose_add", 1024},
    {"gather", 768}, {"gather_bf16", 4096},
    {"rms_norm", 4 * 576}, {"rms_norm_bf16", 4096}, {"layer_norm", 4 * 768}, {"layer_norm_any_width", 2000},
    {"softmax_128", 4 * 128}, {"softmax_fixed", 4 * 1024}, {"softmax_bf16", 4096}, {"softmax_any_width", 2000},
    {"row_sum", 1}, {"row_sum_f64", 4}, {"argmax", 1}, {"argmax_vocabulary", 1},
    {"linear_row", 4}, {"linear_row_bf16", 4}, {"linear_row_unaligned", 4},
    {"matmul", 128 * 128}, {"linear", 128 * 128}};
// clang-format on

// Equal run-time lengths share a variable.
ops::InputType workload_type(const workloads::Input& input) {
  ops::InputType type{.name = std::string{input.name}, .dtype = input.dtype};
  for (const workloads::Length& length : input.lengths) {
    type.shape.push_back(length.at_run_time ? ops::Length::variable(strf("n{}", length.small), length.small)
                                            : length.small);
  }
  type.strides = ops::row_major(type.shape);
  return type;
}

template <typename Make>
FileContents cached_cubin(std::string_view source, const sass::Target& target, Make make) {
  const std::string path =
      strf("{}/{}.{}.cubin", CUBIN_CACHE, to_hex(sha256(std::as_bytes(std::span{source}))), target.name);
  if (!std::filesystem::exists(path)) {
    std::filesystem::create_directories(CUBIN_CACHE);
    write_file(path, make());
  }
  return read_file(path);
}

FileContents peers_cubin(const sass::Target& target, Math math) {
  const std::string source = test::source_path("tests/kernels/quality/peers.cu");
  const std::string flag = math == Math::kFast ? "-use_fast_math" : "-fmad=true";
  return cached_cubin(flag + read_text_file(source), target, [&] {
    const test::Scratch scratch;
    test::run_tool(test::Tool::kNvcc, {"-std=c++17", "-cubin", flag, strf("-arch={}", target.name), source, "-o",
                                       scratch.path("peers.cubin")});
    const FileContents cubin = read_file(scratch.path("peers.cubin"));
    return Bytes{cubin.bytes.begin(), cubin.bytes.end()};
  });
}

// The kernel takes a pointer to each region, and then the sizes.
ProfiledKernel profiled(sass::Kernel kernel, const LaunchShape& shape, std::span<const emulator::Region> regions,
                        const Shape& sizes) {
  Bytes parameters;
  for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
    const std::int64_t word =
        i < regions.size() ? reinterpret_cast<std::intptr_t>(regions[i].bytes.data()) : sizes.at(i - regions.size());
    parameters.resize(kernel.parameters[i].offset + kernel.parameters[i].size);
    std::memcpy(&parameters[kernel.parameters[i].offset], &word, kernel.parameters[i].size);
  }
  emulator::Profile profile = emulator::Executable{kernel}.profile(shape, parameters, regions);
  return {std::move(kernel), std::move(profile)};
}

double element_of(const Tensor& tensor, std::int64_t index) {
  const Scalar value = numeric::load(tensor.dtype(), tensor.data() + index * size_of(tensor.dtype()));
  return tensor.dtype() == DType::kF64 ? value.as<double>() : value.as<float>();
}

bool is_close(const Tensor& found, const Tensor& expected) {
  if (!is_float(expected.dtype())) return same_bits(found, expected);
  double largest = 0;
  for (std::int64_t i = 0; i < expected.size(); ++i) largest = std::max(largest, std::abs(element_of(expected, i)));
  const double tolerance = largest * (is_half(expected.dtype()) ? 0x1p-7 : 0x1p-14);
  for (std::int64_t i = 0; i < expected.size(); ++i) {
    if (!(std::abs(element_of(found, i) - element_of(expected, i)) <= tolerance)) return false;
  }
  return true;
}

}  // namespace

bool has_cuda_peer(const workloads::Workload& workload) { return kPeerOutputsPerBlock.contains(workload.name); }

std::span<const workloads::Workload> crowded_workloads() {
  static const std::vector<workloads::Workload> list = [] {
    using enum DType;
    using Kind = workloads::Workload::Kind;
    constexpr std::string_view kLayerNorm =
        "let c = x - sum(x) / length(x, -1); y = c * rsqrt(sum(square(c)) / length(x, -1) + 1e-5) * w + b";
    constexpr std::string_view kRmsNorm = "y = x * rsqrt(sum(square(x)) / length(x, -1) + 1e-5) * w";
    constexpr std::string_view kResidual = "h = x + r; y = h * rsqrt(sum(square(h)) / length(x, -1) + 1e-5) * w";
    constexpr workloads::Length kRows{2, 2, true};
    constexpr workloads::Length kAny{2000, 2000, true};
    constexpr workloads::Length kFixed{5120};
    const auto rows = [&](std::string_view name, workloads::Length width, DType dtype = kF32) {
      return workloads::Input{name, dtype, {kRows, width}};
    };
    const auto row = [](std::string_view name, workloads::Length width) {
      return workloads::Input{name, kF32, {width}};
    };
    return std::vector<workloads::Workload>{
        {"layer_norm_any_width", Kind::kNorm, kLayerNorm, {rows("x", kAny), row("w", kAny), row("b", kAny)}},
        {"rms_norm_any_width", Kind::kNorm, kRmsNorm, {rows("x", kAny), row("w", kAny)}},
        {"residual_rms_norm", Kind::kNorm, kResidual, {rows("x", kAny), rows("r", kAny), row("w", kAny)}},
        {"layer_norm_5120", Kind::kNorm, kLayerNorm, {rows("x", kFixed), row("w", kFixed), row("b", kFixed)}},
        {"rms_norm_5120", Kind::kNorm, kRmsNorm, {rows("x", kFixed), row("w", kFixed)}},
        {"softmax_backward_bf16",
         Kind::kSoftmax,
         "y = x * (r - sum(x * r))",
         {rows("x", kAny, kBF16), rows("r", kAny, kBF16)}},
        {"column_sum_8192", Kind::kReduction, "y = sum(x, axis=0)", {rows("x", {8192})}}};
  }();
  return list;
}

Trial::Trial(const workloads::Workload& workload, bool wide_indices)
    : workload_{workload}, inputs_{workload.sample_inputs(workloads::Scale::kSmall)} {
  const Assignments program = parse(workload.text);
  const Interface interface = interface_of(program);
  std::vector<ops::InputType> types;
  std::vector<ops::Argument> arguments;
  for (const std::string& name : interface.inputs) {
    types.push_back(workload_type(*std::ranges::find(workload.inputs, name, &workloads::Input::name)));
    arguments.emplace_back(inputs_.at(name));
  }
  ops::Graph graph = ops::build_graph(program, interface, std::move(types), workload.name);
  expected_ = ops::evaluate_reference(graph, arguments);
  plan_ = ops::make_plan(std::move(graph), {.math = workload.math, .limits = runtime::kGpuLimits});
  for (ops::Step& step : plan_.steps) step.loop.wide |= wide_indices;
}

void Trial::require_right(std::span<const Tensor> outputs, bool exact) const {
  for (std::size_t i = 0; i < expected_.size(); ++i) {
    if (exact ? same_bits(outputs[i], expected_[i]) : is_close(outputs[i], expected_[i])) continue;
    throw std::runtime_error{strf("{} gives a wrong '{}'", workload_.name, plan_.graph.outputs[i].name)};
  }
}

template <typename Compile>
Launches Trial::run_plan(Compile compile) const {
  std::vector<Tensor> buffers;
  std::vector<std::string> names;
  for (const ops::Buffer& buffer : plan_.buffers) {
    const bool is_input = buffer.role == ops::Buffer::Role::kInput;
    const bool is_output = buffer.role == ops::Buffer::Role::kOutput;
    names.push_back(is_input    ? plan_.graph.inputs[buffer.index].name
                    : is_output ? plan_.graph.outputs[buffer.index].name
                                : "scratch");
    buffers.push_back(is_input ? inputs_.at(names.back()) : Tensor::zeros(buffer.dtype, ops::values_of(buffer.shape)));
  }
  const auto numbers = plan_.graph.numbers.evaluate(nullptr);  // A workload has only lengths.
  Launches launches;
  for (const ops::Step& step : plan_.steps) {
    std::vector<emulator::Region> regions;
    for (const int id : step.buffers) {
      regions.push_back({names[id], buffers[id].bytes(), step.loop.buffers[regions.size()].written});
    }
    Shape words;
    for (const int result : step.numbers) words.push_back(static_cast<std::int64_t>(numbers[result]));
    const Shape sizes = ops::values_of(step.sizes);
    words.insert(words.end(), sizes.begin(), sizes.end());
    kernels::LoopKernel compiled = compile(step.loop);
    launches.push_back(profiled(std::move(compiled.kernel), compiled.partition.launch_shape(sizes), regions, words));
  }
  std::vector<Tensor> outputs;
  for (const int id : plan_.output_buffers) outputs.push_back(buffers[id]);
  require_right(outputs, workload_.math == Math::kExact);
  return launches;
}

Launches Trial::ours(const sass::Target& target) const {
  return run_plan([&](const ops::Loop& loop) {
    kernels::LoopKernel compiled = kernels::compile_loop(loop, target, workload_.name);
    sass::require_no_faults(compiled.kernel);
    return compiled;
  });
}

Launches Trial::ptxas(const sass::Target& target) const {
  const sass::PtxTarget ptx_target = sass::ptx_target_named(target.name);
  return run_plan([&](const ops::Loop& loop) {
    const kernels::LoopProgram recorded = kernels::record_loop(loop, ptx_target, workload_.name);
    const std::string text = codegen::write_ptx(ptx_target, recorded.program);
    const FileContents cubin =
        cached_cubin(text, target, [&] { return test::assemble_ptx(text, target.name, test::Tool::kPtxas13); });
    return kernels::LoopKernel{sass::read_kernel(cubin.bytes, workload_.name), recorded.partition};
  });
}

std::string Trial::ptx(const sass::Target& target) const {
  const sass::PtxTarget ptx_target = sass::ptx_target_named(target.name);
  return join(plan_.steps, "\n", [&](const ops::Step& step) {
    return codegen::write_ptx(ptx_target, kernels::record_loop(step.loop, ptx_target, workload_.name).program);
  });
}

Launches Trial::nvcc(const sass::Target& target, Math math) const {
  std::vector<emulator::Region> regions;
  Shape sizes;
  for (const workloads::Input& input : workload_.inputs) {
    regions.push_back({input.name, inputs_.find(input.name)->second.bytes(), false});
    for (const workloads::Length& length : input.lengths) {
      if (length.at_run_time && std::ranges::count(sizes, length.small) == 0) sizes.push_back(length.small);
    }
  }
  std::vector<Tensor> outputs;
  for (const Tensor& expected : expected_) {
    const std::string& name = plan_.graph.outputs[outputs.size()].name;
    regions.push_back({name, outputs.emplace_back(Tensor::zeros(expected.dtype(), expected.shape())).bytes()});
  }
  const sass::Kernel kernel = sass::read_kernel(peers_cubin(target, math).bytes, workload_.name);
  const auto blocks = static_cast<std::uint32_t>(outputs[0].size() / kPeerOutputsPerBlock.at(workload_.name));
  Launches launches{profiled(kernel, {.grid = {blocks}, .block = kernel.max_block.value()}, regions, sizes)};
  require_right(outputs, false);
  return launches;
}

double Trial::excess_sectors(const Launches& launches) const {
  std::int64_t largest = 0;
  for (const auto& [name, tensor] : inputs_) largest = std::max(largest, tensor.size());
  const auto is_shared = [&](const std::string& name) {
    const auto input = inputs_.find(name);
    return input != inputs_.end() && is_float(input->second.dtype()) && input->second.size() < largest;
  };
  double requested = 0;
  std::map<std::string, std::uint64_t> least;  // A second kernel that reads a tensor again adds nothing to it.
  for (const ProfiledKernel& launch : launches) {
    for (const auto& [name, loaded, stored] : launch.profile.regions) {
      if (is_shared(name)) continue;
      requested += static_cast<double>(loaded.requested + stored.requested);
      if (name != "scratch") least[name] = std::max(least[name], loaded.distinct + stored.distinct);
    }
  }
  double fewest = 0;
  for (const auto& [name, sectors] : least) fewest += static_cast<double>(sectors);
  return requested / fewest;
}

}  // namespace warpsmith::quality

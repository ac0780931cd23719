#include "runtime/compile_plan.h"

#include <algorithm>
#include <set>

#include "core/format.h"
#include "core/sha256.h"
#include "kernels/compile.h"
#include "numeric/types.h"
#include "ops/plan/print.h"
#include "runtime/formula_names.h"
#include "runtime/parallel_compile.h"
#include "sass/codegen/compile.h"
#include "sass/codegen/ptx/ptx.h"
#include "sass/cubin/cubin.h"
#include "sass/cubin/module.h"
#include "sass/isa/resources.h"

namespace warpsmith::runtime {
namespace {

using ParameterRole = KernelParameter::Role;

KernelParameter buffer_parameter(const ops::Plan& plan, int id) {
  const ops::Buffer& buffer = plan.buffers[id];
  KernelParameter parameter{.name = ops::buffer_name(plan, id), .dtype = buffer.dtype};
  for (const ops::Length& length : buffer.shape) parameter.shape.push_back(length.formula());
  switch (buffer.role) {
    case ops::Buffer::Role::kInput:
      parameter.role =
          std::ranges::count(plan.output_buffers, id) > 0 ? ParameterRole::kInputOutput : ParameterRole::kInput;
      break;
    case ops::Buffer::Role::kOutput:
      parameter.role = ParameterRole::kOutput;
      break;
    case ops::Buffer::Role::kScratch:
      parameter.role = ParameterRole::kScratch;
      break;
    case ops::Buffer::Role::kStatus:
      parameter.role = ParameterRole::kStatus;
      break;
  }
  return parameter;
}

std::vector<KernelParameter> parameters_of(const ops::Plan& plan, const ops::Step& step, const sass::Kernel& kernel) {
  std::vector<KernelParameter> parameters;
  parameters.reserve(kernel.parameters.size());
  const auto add_size = [&](const ops::Length& length, DType dtype) {
    parameters.push_back({strf("size.{}", parameters.size()), ParameterRole::kSize, dtype, {}, length.formula()});
  };
  for (const int buffer : step.buffers) parameters.push_back(buffer_parameter(plan, buffer));
  for (const int number : step.numbers) {
    const ops::NumberProgram::Result& result = plan.graph.numbers.results[number];
    // A parameter has at least 32 bits.
    const DType dtype = is_narrow_integer(result.type.dtype) ? DType::kI32 : result.type.dtype;
    if (const auto* length = std::get_if<ops::Length>(&plan.graph.numbers.steps[result.step].head)) {
      add_size(*length, dtype);
    } else {
      parameters.push_back({result.name, ParameterRole::kNumber, dtype});
    }
  }
  for (const ops::Length& size : step.sizes) add_size(size, DType::kI64);
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    parameters[i].offset = kernel.parameters[i].offset;
    parameters[i].bytes = kernel.parameters[i].size;
  }
  return parameters;
}

ops::Length blocks_needed(const kernels::Partition& partition, const ops::Step& step) {
  const auto pieces_of = [](const ops::Length& count, std::int64_t piece) { return (count + (piece - 1)) / piece; };
  ops::Length pieces = 1;
  for (const auto& [extent, piece] : partition.axes) {
    pieces = pieces * pieces_of(extent.is_fixed() ? extent.fixed : step.sizes[extent.argument], piece);
  }
  return pieces_of(pieces, partition.pieces_per_block);
}

KernelImage describe_kernel(const ops::Plan& plan, const ops::Step& step, const sass::Kernel& kernel,
                            const kernels::Partition& partition) {
  constexpr std::uint32_t kDefaultBlocks = 1024;  // Several for each multiprocessor of the largest GPU.
  const ops::Length blocks = blocks_needed(partition, step);
  // With the extents fixed, the other sizes have no bearing on the grid.
  const Dim3 grid = blocks.is_fixed() ? partition.launch_shape(Shape(step.sizes.size())).grid : Dim3{kDefaultBlocks};
  return {.name = kernel.name,
          .instructions =
              kernel.code.empty() ? 0 : static_cast<int>(sass::without_padding(*kernel.target, kernel.code).size()),
          .registers = kernel.registers,
          .shared_bytes = kernel.shared_bytes,
          .grid = grid,
          .block = partition.block,
          .best_grid_x = blocks.is_fixed() ? std::to_string(grid.x) : blocks.formula(),
          .parameters = parameters_of(plan, step, kernel)};
}

std::vector<std::string> requirements_of(const ops::Plan& plan) {
  std::vector<std::string> texts;
  std::set<std::string> seen;
  for (const ops::Requirement& requirement : plan.graph.requirements) {
    std::string text = requirement.text();
    if (seen.insert(text).second) texts.push_back(std::move(text));
  }
  return texts;
}

void compile_each_step(const ops::Plan& plan, const std::function<void(std::size_t)>& compile) {
  std::vector<const ops::Loop*> loops;
  for (const ops::Step& step : plan.steps) loops.push_back(&step.loop);
  compile_each(loops, 0, compile);
}

struct CompiledPlan {
  ops::Plan plan;
  sass::Module module;
  std::vector<kernels::Partition> partitions;

  void operator()(Image& image) const {
    image.sha256 = to_hex(sha256(image.cubin));
    image.requirements = requirements_of(plan);
    for (std::size_t index = 0; index < plan.steps.size(); ++index) {
      const sass::Kernel& kernel = module.functions[index].body;
      image.kernels.push_back(describe_kernel(plan, plan.steps[index], kernel, partitions[index]));
      image.kernels.back().sha256 = plan.steps.size() == 1 ? image.sha256 : to_hex(sha256(sass::write_cubin(kernel)));
    }
    respell_reserved_names(image, plan.graph.inputs);
  }
};

}  // namespace

Compilation compile_plan(ops::Plan& plan, const sass::Target& target) {
  sass::Module module{.target = &target, .functions = std::vector<sass::Function>(plan.steps.size())};
  std::vector<kernels::Partition> partitions(plan.steps.size());
  compile_each_step(plan, [&](std::size_t index) {
    kernels::LoopKernel compiled = kernels::compile_loop(plan.steps[index].loop, target, ops::step_name(plan, index));
    module.functions[index].body = std::move(compiled.kernel);
    partitions[index] = std::move(compiled.partition);
  });
  return {{.target = std::string{target.name}, .cubin = sass::write_cubin(module)},
          CompiledPlan{std::move(plan), std::move(module), std::move(partitions)}};
}

// PTX names its parameters, so it needs the description at once.
Compilation compile_plan(ops::Plan& plan, const sass::PtxTarget& target) {
  const auto identity = [](const std::string& ptx) { return to_hex(sha256(std::as_bytes(std::span{ptx}))); };
  Image image{.target = target.name, .requirements = requirements_of(plan)};
  image.kernels.resize(plan.steps.size());
  std::vector<codegen::ir::Program> programs(plan.steps.size());
  compile_each_step(plan, [&](std::size_t index) {
    const ops::Step& step = plan.steps[index];
    auto [program, partition] = kernels::record_loop(step.loop, target, ops::step_name(plan, index));
    KernelImage& kernel = image.kernels[index] = describe_kernel(plan, step, codegen::outline_of(program), partition);
    for (std::size_t i = 0; i < kernel.parameters.size(); ++i) program.parameters[i].name = kernel.parameters[i].name;
    std::string ptx = codegen::write_ptx(target, program);
    kernel.sha256 = identity(ptx);
    programs[index] = std::move(program);
    if (programs.size() == 1) image.ptx = std::move(ptx);
  });
  if (programs.size() != 1) image.ptx = codegen::write_ptx(target, programs);
  image.sha256 = identity(image.ptx);
  respell_reserved_names(image, plan.graph.inputs);
  return {std::move(image)};
}

}  // namespace warpsmith::runtime

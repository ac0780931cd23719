// The whole pipeline, on one page. Each folder beside this file holds one stage of it.
#include "sass/codegen/compile.h"

#include "sass/codegen/emit/emit.h"
#include "sass/codegen/schedule/schedule.h"
#include "sass/codegen/select/select.h"
#include "sass/isa/resources.h"

namespace warpsmith::codegen {

sass::Kernel compile(const sass::Target& target, const ir::Program& program) {
  Machine machine = select_instructions(target, program);
  const Schedule scheduled = schedule_within_limits(target, program, machine);
  LinearCode code = lay_out(target, scheduled);
  assign_scoreboards(code);
  assign_delays(target, code.lines, machine.has_products);
  flag_reuse(code.lines);

  sass::Kernel kernel = outline_of(program);
  kernel.target = &target;
  kernel.parameter_base = target.parameter_base;
  kernel.code = encode_lines(target, code);
  kernel.registers = scheduled.registers + sass::kReservedRegisters;
  kernel.barriers = code.has_barrier ? 1 : 0;
  return kernel;
}

sass::Kernel outline_of(const ir::Program& program) {
  sass::Kernel kernel{.name = program.name, .shared_bytes = program.shared_bytes, .required_block = program.block};
  kernel.parameters.reserve(program.parameters.size());
  for (const ir::Parameter& parameter : program.parameters) {
    kernel.parameters.push_back({parameter.offset, static_cast<std::uint32_t>(bits_of(parameter.type) / 8)});
  }
  return kernel;
}

}  // namespace warpsmith::codegen

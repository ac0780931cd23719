// Small kernels for the emulator's tests: from PTX through ptxas, or from SASS with its control codes written out.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "core/format.h"
#include "sass/cubin/cubin.h"
#include "sass/isa/encoding.h"
#include "sass/isa/resources.h"
#include "sass/isa/syntax.h"
#include "support/tools.h"

namespace warpsmith::test {

// Where ptxas puts `__constant__` data.
inline constexpr int kUserBank = 3;

// The kernel `k`. Its body finds its pointer parameters in X and Y, and its thread and block numbers in t and blk; the
// other registers are free. `S` is 1,024 bytes of shared memory at the address s, and `table` is all of kUserBank.
inline sass::Kernel ptx_kernel(std::string_view body, std::string_view target = "sm_86", Tool ptxas = Tool::kPtxas13) {
  const std::string ptx = strf(R"(
      .version {}
      .target {}
      .address_size 64
      .const .align 8 .b8 table[49152];
      .visible .entry k(.param .u64 x, .param .u64 y) {{
        .reg .b64 X, Y, A, B, C, D, E, F;
        .reg .b32 t, blk, s, a, b, c, d, e;
        .reg .b16 ha, hb, hc, hd, he;
        .reg .pred p, q, r;
        .shared .align 16 .b8 S[1024];
        ld.param.u64 X, [x]; ld.param.u64 Y, [y]; mov.u32 t, %tid.x; mov.u32 blk, %ctaid.x; mov.u32 s, S;
        {}
        ret;
      }})",
                               ptxas == Tool::kTritonPtxas ? "9.2" : "9.0", target, body);
  return sass::read_kernel(assemble_ptx(ptx, target, ptxas), "k");
}

struct SassLine {
  std::string_view text;
  sass::Control control{.stall = 15};
};

// The kernel `k` for sm_86, with one pointer parameter and the resources that its code needs.
inline sass::Kernel sass_kernel(std::initializer_list<SassLine> lines) {
  const sass::Target& target = sass::target_named("sm_86");
  sass::Kernel kernel{.name = "k", .target = &target, .parameter_base = target.parameter_base, .parameters = {{0, 8}}};
  for (const SassLine& line : lines) {
    const auto address = static_cast<std::uint32_t>(kernel.code.size() * sass::kWordBytes);
    sass::Instruction instruction = sass::parse(target, line.text, address).instruction;
    instruction.control = line.control;
    kernel.code.push_back(sass::encode(target, instruction));
  }
  const sass::Resources resources = sass::resources_of(target, kernel.code);
  kernel.registers = resources.registers;
  kernel.barriers = resources.barriers;
  return kernel;
}

}  // namespace warpsmith::test

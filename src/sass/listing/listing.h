// Whole cubins as SASS text, and back. docs/reference/sass.md defines the format.
//
// A listing stands alone: assembling it gives the same code and everything that a driver needs to run it. Whatever
// depends on where an instruction lies is written with a label, so instructions can be inserted and removed.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/file.h"
#include "sass/cubin/module.h"
#include "sass/isa/kernel.h"

namespace warpsmith::sass {

inline constexpr int kListingVersion = 1;

std::string disassemble(std::span<const Module> modules);
std::string disassemble(std::span<const Kernel> kernels);
std::string disassemble(const Kernel& kernel);

// What is left of the modules without their other kernels. `name` is as for resolve_kernel_name.
std::vector<Module> select_kernel(std::vector<Module> modules, std::string_view name);

struct AssembleOptions {
  std::string_view source_name = "<listing>";  // For errors, which begin "name:line:".
  bool check = true;
};

struct Assembled {
  Bytes image;                         // A cubin, or a fatbin if the listing has several targets.
  std::vector<std::string> unchecked;  // What the checker could neither prove nor fault, each with its line.
};

// Fills in the control codes that are left out. Throws a refusal for bad text, and an error of kind kKernelFault that
// lists the checker's findings.
Assembled assemble(std::string_view text, const AssembleOptions& options = {});

}  // namespace warpsmith::sass

#include <array>

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/output_file.h"
#include "cli/program_flags.h"
#include "core/fail.h"
#include "core/file.h"
#include "sass/isa/target.h"

namespace warpsmith::cli {
namespace {

struct CompileFlags {
  ProgramFlags source;
  std::string output;
  std::string target = "sm_86";
  std::string emit;
  bool json = false;
};

Json formula_json(const std::string& formula) {
  const std::optional<Number> number = Number::parse(formula);
  const std::optional<std::int64_t> whole = number ? number->whole() : std::nullopt;
  return whole ? Json(*whole) : Json(formula);
}

Json parameter_json(const KernelParameter& parameter) {
  constexpr std::array kRoles{"input", "output", "input_output", "scratch", "status", "number", "size"};
  Json json{{"name", parameter.name},           {"role", kRoles.at(static_cast<std::size_t>(parameter.role))},
            {"type", name_of(parameter.dtype)}, {"pointer", parameter.is_pointer()},
            {"offset", parameter.offset},       {"bytes", parameter.bytes}};
  if (parameter.is_pointer()) json["shape"] = Json::array();
  for (const std::string& length : parameter.shape) json["shape"].push_back(formula_json(length));
  if (parameter.role == KernelParameter::Role::kSize) json["value"] = formula_json(parameter.formula);
  return json;
}

Json image_json(const Image& image) {
  const auto unless_ptx = [&](int count) { return image.ptx.empty() ? Json(count) : Json(nullptr); };
  Json kernels = Json::array();
  for (const KernelImage& kernel : image.kernels) {
    Json parameters = Json::array();
    for (const KernelParameter& parameter : kernel.parameters) parameters.push_back(parameter_json(parameter));
    kernels.push_back({{"name", kernel.name},
                       {"instructions", unless_ptx(kernel.instructions)},
                       {"registers", unless_ptx(kernel.registers)},
                       {"shared_bytes", kernel.shared_bytes},
                       {"sha256", kernel.sha256},
                       {"grid", {kernel.grid.x, kernel.grid.y, kernel.grid.z}},
                       {"block", {kernel.block.x, kernel.block.y, kernel.block.z}},
                       {"best_grid_x", formula_json(kernel.best_grid_x)},
                       {"parameters", parameters}});
  }
  return {{"target", image.target},
          {"compile_microseconds", image.compile_microseconds},
          {"sha256", image.sha256},
          {"requires", image.requirements},
          {"kernels", kernels}};
}

void remark_on_image(const Image& image) {
  for (const KernelImage& kernel : image.kernels) {
    const std::string code =
        image.ptx.empty() ? strf("{} instructions, {} registers", kernel.instructions, kernel.registers) : "PTX";
    remark(strf("{}({}): {}, {} shared bytes; {} blocks of {} threads", kernel.name,
                join(kernel.parameters, ", ",
                     [](const KernelParameter& each) { return each.formula.empty() ? each.name : each.formula; }),
                code, kernel.shared_bytes, kernel.best_grid_x, kernel.block.count()));
  }
  for (const std::string& requirement : image.requirements) remark("requires " + requirement);
  remark(strf("compiled for {} in {:.0f} microseconds; sha256 {}", image.target, image.compile_microseconds,
              image.sha256));
}

void compile_program(const CompileFlags& flags) {
  const Program program = flags.source.program(flags.output);
  const std::string_view format = output_format(flags.output, {"cubin", "sass", "ptx"}, flags.emit);
  const Declarations declarations = flags.source.declarations(program);
  const Emit emit = format == "ptx" ? Emit::kPtx : Emit::kCubin;
  const Image image = program.compile(declarations, {flags.target, flags.source.math(), emit});
  const bool emits_text = format != "cubin";
  if (!flags.output.empty()) {
    emits_text ? write_file(flags.output, image.listing()) : write_machine_code(flags.output, image.cubin);
  } else if (emits_text && !flags.json) {
    print(image.listing());
  }
  flags.json ? print_json(image_json(image)) : remark_on_image(image);
}

}  // namespace

void add_compile_command(CLI::App& app) {
  auto flags = std::make_shared<CompileFlags>();
  CLI::App* command = app.add_subcommand("compile", "Compile a program to a cubin, to SASS text or to PTX");
  flags->source.add_to(*command, ProgramFlags::kDeclarationsHelp);
  command->add_option("-o,--output", flags->output, "Where to write it; without this, SASS or PTX is printed");
  command->add_option("--target", flags->target,
                      strf("One of {}, and by default {}; for PTX, any from sm_75 up", sass::target_names(),
                           sass::default_target().name));
  command->add_option("--emit", flags->emit, "What to write; by default what the extension of -o says, or a cubin")
      ->check(CLI::IsMember({"cubin", "sass", "ptx"}));
  command->add_flag("--json", flags->json, "Print each kernel's identity, resources and launch");
  command->callback([flags] { compile_program(*flags); });
}

}  // namespace warpsmith::cli

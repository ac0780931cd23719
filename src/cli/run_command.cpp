#include "cli/commands.h"
#include "cli/errors.h"
#include "cli/output.h"
#include "cli/output_file.h"
#include "cli/program_flags.h"
#include "cli/tensor_files.h"
#include "core/fail.h"

namespace warpsmith::cli {
namespace {

struct RunFlags {
  ProgramFlags source;
  std::string output;
  std::string device = "auto";
  std::string target;
  int threads = 0;
};

Input read_input(const NamedArgument& argument, TensorFiles& files) {
  if (const std::optional<Number> number = Number::parse(argument.value)) return *number;
  return files.read(argument.name, argument.value, "0.5");
}

// A named input comes before whatever a whole file has under that name.
Inputs read_inputs(const Program& program, std::span<const std::string> arguments, TensorFiles& files) {
  Inputs inputs;
  std::vector<TensorArchive> archives;
  for (const std::string& argument : arguments) {
    const std::optional<NamedArgument> named = split_named(argument);
    if (named && !path_exists(argument)) {
      note_given(program, named->name, inputs.emplace(named->name, read_input(*named, files)).second);
    } else if (has_extension(argument, ".npy") || has_extension(argument, ".ws")) {
      fail(errors::kUsage,
           "'{}' is not an input; write NAME=FILE.npy, NAME=0.5, FILE.npz or FILE.safetensors, after one program",
           argument);
    } else {
      archives.push_back(files.open(argument));
    }
  }
  for (const std::string& name : program.inputs()) {
    const auto has_it = [&](const TensorArchive& file) { return file.contains(name); };
    const auto first = std::ranges::find_if(archives, has_it);
    if (inputs.contains(name) || first == archives.end()) continue;
    if (const auto second = std::find_if(first + 1, archives.end(), has_it); second != archives.end()) {
      fail(errors::kUsage, "both {0} and {1} have '{2}'; choose one with {2}=FILE:{2}", first->path(), second->path(),
           name);
    }
    inputs.emplace(name, first->tensor(name));
  }
  return inputs;
}

void run_program(const RunFlags& flags) {
  const Program program = flags.source.program(flags.output);
  const std::string_view format = output_format(flags.output, {"safetensors", "npy"});
  if (format == "npy" && program.outputs().size() != 1) {
    fail(errors::kUsage, "an npy file holds one tensor, but the outputs are {}; write to a .safetensors file",
         join(program.outputs()));
  }
  TensorFiles files{flags.output, format};
  const Inputs inputs = read_inputs(program, flags.source.inputs(), files);
  if (format == "npy") files.require_room_for(program.outputs().front());
  const Device device = Device::named(flags.device, flags.target);
  const Tensors outputs =
      program.run(inputs, {.device = device, .math = flags.source.math(), .threads = flags.threads});
  files.write(outputs);
  const auto summary = [&](const std::string& name) { return name + " " + describe(outputs.at(name)); };
  remark(strf("ran on {}; {} has {}", device.description(), flags.output, join(program.outputs(), ", ", summary)));
}

}  // namespace

void add_run_command(CLI::App& app) {
  auto flags = std::make_shared<RunFlags>();
  CLI::App* command = app.add_subcommand("run", "Run a program on tensors from files");
  flags->source.add_to(*command,
                       "name=FILE.npy, name=FILE.npz:array, name=FILE.safetensors:tensor, name=0.5, "
                       "or a whole FILE.npz or FILE.safetensors");
  command->add_option("-o,--output", flags->output, "A .safetensors file, or .npy for a single output")->required();
  command->add_option("--device", flags->device, "auto, cpu, emulator, cuda or reference");
  command->add_option("--target", flags->target, device_target_help());
  command->add_option("--threads", flags->threads, "For the CPU and the emulator; every core by default");
  command->callback([flags] { run_program(*flags); });
}

}  // namespace warpsmith::cli

#include <unistd.h>

#include "cli/commands.h"
#include "cli/errors.h"
#include "cli/output.h"
#include "cli/program_flags.h"
#include "core/fail.h"
#include "io/npy.h"
#include "io/safetensors.h"

namespace warpsmith::cli {
namespace {

struct RunFlags {
  ProgramFlags source;
  std::string output;
  std::string device = "auto";
  std::string target;
  int threads = 0;
};

bool path_exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

bool has_extension(std::string path, std::string_view extension) {
  std::ranges::transform(path, path.begin(), [](unsigned char c) { return std::tolower(c); });
  return path.ends_with(extension);
}

// A number, FILE.npy, FILE.safetensors:tensor, or a FILE.safetensors that leaves no doubt which tensor is meant.
Input read_input(const NamedArgument& argument) {
  const std::string& value = argument.value;
  if (const std::optional<Number> number = Number::parse(value)) return *number;
  for (std::size_t colon = value.find(':'); colon != std::string::npos && !path_exists(value);
       colon = value.find(':', colon + 1)) {
    const std::string file = value.substr(0, colon);
    if (path_exists(file) || has_extension(file, ".safetensors"))
      return io::Safetensors{file}.tensor(value.substr(colon + 1));
  }
  if (has_extension(value, ".safetensors")) {
    const io::Safetensors file{value};
    const std::vector<std::string> names = file.names();
    return file.tensor(names.size() == 1 ? names[0] : argument.name);
  }
  if (!has_extension(value, ".npy") && !path_exists(value)) {
    fail(errors::kUsage,
         "{0}={1} is neither a number nor a file; write {0}=0.5, {0}=FILE.npy or {0}=FILE.safetensors:tensor",
         argument.name, value);
  }
  return io::read_npy(value);
}

// A named input comes before whatever a whole file has under that name.
Inputs read_inputs(const Program& program, std::span<const std::string> arguments) {
  Inputs inputs;
  std::vector<io::Safetensors> files;
  for (const std::string& argument : arguments) {
    const std::optional<NamedArgument> named = split_named(argument);
    if (named && !path_exists(argument)) {
      note_given(program, named->name, inputs.emplace(named->name, read_input(*named)).second);
    } else if (has_extension(argument, ".npy") || has_extension(argument, ".ws")) {
      fail(errors::kUsage, "'{}' is not an input; write NAME=FILE.npy, NAME=0.5 or FILE.safetensors, after one program",
           argument);
    } else {
      files.emplace_back(argument);
    }
  }
  for (const std::string& name : program.inputs()) {
    const auto has_it = [&](const io::Safetensors& file) { return file.contains(name); };
    const auto first = std::ranges::find_if(files, has_it);
    if (inputs.contains(name) || first == files.end()) continue;
    if (const auto second = std::find_if(first + 1, files.end(), has_it); second != files.end()) {
      fail(errors::kUsage, "both {0} and {1} have '{2}'; choose one with {2}=FILE:{2}", first->path(), second->path(),
           name);
    }
    inputs.emplace(name, first->tensor(name));
  }
  return inputs;
}

void run_program(const RunFlags& flags) {
  const Program program = flags.source.program();
  const bool writes_npy = has_extension(flags.output, ".npy");
  if (writes_npy && program.outputs().size() != 1) {
    fail(errors::kUsage, "an npy file holds one tensor, but the outputs are {}; write to a .safetensors file",
         join(program.outputs()));
  }
  const Inputs inputs = read_inputs(program, flags.source.inputs());
  const Device device = Device::named(flags.device, flags.target);
  const Tensors outputs =
      program.run(inputs, {.device = device, .math = flags.source.math(), .threads = flags.threads});
  writes_npy ? io::write_npy(flags.output, outputs.begin()->second) : io::write_safetensors(flags.output, outputs);
  const auto summary = [&](const std::string& name) { return name + " " + describe(outputs.at(name)); };
  remark(strf("ran on {}; {} has {}", device.description(), flags.output, join(program.outputs(), ", ", summary)));
}

}  // namespace

void add_run_command(CLI::App& app) {
  auto flags = std::make_shared<RunFlags>();
  CLI::App* command = app.add_subcommand("run", "Run a program on tensors from files");
  flags->source.add_to(*command, "name=FILE.npy, name=FILE.safetensors:tensor, name=0.5, or FILE.safetensors");
  command->add_option("-o,--output", flags->output, "A .safetensors file, or .npy for a single output")->required();
  command->add_option("--device", flags->device, "auto, cpu, emulator, cuda or reference");
  command->add_option("--target", flags->target, "For the emulator and the GPU: sm_80, sm_86, sm_89 or sm_90");
  command->add_option("--threads", flags->threads, "For the CPU and the emulator; every core by default");
  command->callback([flags] { run_program(*flags); });
}

}  // namespace warpsmith::cli

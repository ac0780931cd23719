// Runs a program on PyTorch's tensors, on their GPU and PyTorch's current stream. Autograd is the caller's business: no
// gradient is asked about, and no version is raised.
#pragma once

#include <span>
#include <string>
#include <variant>
#include <vector>

#include "runtime/program.h"
#include "torch_tensors.h"

namespace warpsmith::python {

// What a launch takes: a tensor, which the caller keeps alive, or a number.
using LaunchOperand = std::variant<nb::dlpack::dltensor, Number>;

class Launcher {
 public:
  // `draw_seeds(count, generator)` gives the values of the inputs named in `seeds`, at each run.
  Launcher(Program program, const std::vector<std::string>& inputs, const std::vector<std::string>& seeds,
           nb::object draw_seeds);

  // Throws unless it is a number, or a tensor that TorchTensors describes.
  LaunchOperand operand_from(nb::handle value) const;

  // The inputs are in the order given above, and the outputs in the program's. It may release the GIL.
  void run(std::span<const LaunchOperand> inputs, std::span<const LaunchOperand> outputs, nb::handle generator) const;

 private:
  Device device_for(std::span<const LaunchOperand> inputs, std::span<const LaunchOperand> outputs,
                    const std::string& name, const std::string& target) const;

  TorchTensors torch_;
  Program program_;
  std::size_t input_count_;
  std::size_t seed_count_;
  std::vector<std::size_t> sources_;  // Of each of the program's inputs, among the inputs and then the seeds.
  nb::object draw_seeds_;
};

}  // namespace warpsmith::python

// `Kernels`: the programs of one of PyTorch's operators, one for each description of its arguments. This is all that a
// call does once its kernel exists; warpsmith/torch/_kernels.py makes them. The GIL guards it.
#pragma once

#include <memory>
#include <vector>

#include "core/lru_cache.h"
#include "torch_tensors.h"

namespace warpsmith::python {

class Kernels {
 public:
  Kernels(nb::object make, std::vector<bool> numbers_by_position, nb::set numbers_by_name);

  // NotImplemented if no kernel takes such arguments.
  nb::object run(const nb::tuple& args, const nb::dict& kwargs);

  // The same, but only with a kernel that exists and is final.
  nb::object repeat(const nb::tuple& args, const nb::dict& kwargs);

 private:
  struct Arguments;
  struct Kernel;

  std::shared_ptr<const Kernel> kernel_for(const nb::tuple& args, const nb::dict& kwargs, const Arguments& arguments);

  // These give false for arguments that no kernel takes.
  bool describe(const nb::tuple& args, const nb::dict& kwargs, Arguments& arguments);
  bool describe(nb::handle value, bool takes_numbers, Arguments& arguments);
  static bool describe_integer(nb::handle value, bool is_operand, Arguments& arguments);
  bool describe_tensor(nb::handle value, Arguments& arguments) const;
  bool describe_other(nb::handle value, Arguments& arguments);

  TorchTensors torch_;
  nb::object make_;
  std::vector<bool> numbers_by_position_;
  nb::set numbers_by_name_;
  nb::object generator_type_;
  nb::object get_default_dtype_;
  nb::dict others_;

  // A kernel is null where no lowering applies. A run shares it, since another thread may drop it meanwhile.
  LruCache<std::shared_ptr<const Kernel>> kernels_{1024};
};

}  // namespace warpsmith::python

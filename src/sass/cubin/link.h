// Joins a kernel and the functions that were compiled apart from it, as with `nvcc -G` or `-rdc`, into one run of code.
//
// No word changes. Each function calls the others by absolute addresses, which are left for the loader to choose.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "sass/cubin/module.h"

namespace warpsmith::sass {

// The other functions of the module that this one can reach, nearest first.
std::vector<const Function*> callees_of(const Module& module, const Function& function);

class Linker {
 public:
  // Each `body` is its `function` as a kernel, without the module's data.
  Linker(Kernel body, const Function& function);
  void append(const Kernel& body, const Function& function);
  Kernel finish() &&;

 private:
  void add_references(const Function& function, std::uint32_t start);
  void add_banks(const Kernel& body);

  Kernel kernel_;
  std::set<std::string> called_;
};

}  // namespace warpsmith::sass

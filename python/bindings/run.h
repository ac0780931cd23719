// `Program.run`: takes a call's arrays and numbers from Python's dicts, runs the program, and gives a dict back.
#pragma once

#include <vector>

#include "bindings.h"
#include "runtime/program.h"

namespace warpsmith::python {

// A program with its names as Python's strings.
struct NamedProgram {
  explicit NamedProgram(Program made);

  // For a mapping that has every input, and more.
  void warn_of_unread_names(const nb::dict& given) const;

  Program program;
  std::vector<nb::object> input_keys;
  std::vector<nb::object> output_keys;
  nb::set input_set;
};

// `what` is for the error.
nb::dict as_dict(nb::handle mapping, std::string_view what);
Math math_named(std::string_view name);

// The method's arguments, as METH_FASTCALL | METH_KEYWORDS gives them.
nb::dict run_program(const NamedProgram& self, PyObject* const* values, Py_ssize_t positional, PyObject* keywords);

}  // namespace warpsmith::python

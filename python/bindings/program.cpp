// `Program`. `run` is called from Python with no wrapper between, since a cached call is so short.
#include "runtime/program.h"

#include <nanobind/stl/pair.h>

#include <set>
#include <variant>

#include "bound_program.h"
#include "core/fail.h"
#include "defaults.h"
#include "expr.h"
#include "image.h"
#include "language/parser.h"
#include "language/printer.h"
#include "ops/graph/declaration.h"
#include "ops/graph/errors.h"
#include "ops/graph/typed_graph.h"
#include "run.h"
#include "runtime/errors.h"

namespace warpsmith::python {
namespace {

// A graph's inputs in order, each with its declaration.
using DeclaredInputs = std::vector<std::pair<std::string, std::string>>;

// What a program was made from, as far as `text` and a pickle need it.
struct Source {
  std::string name;
  std::variant<std::string, Assignments> text;  // A graph is printed only if somebody asks.
  std::optional<DeclaredInputs> declared;
};

struct BoundProgram : NamedProgram {
  BoundProgram(Program made, Source from) : NamedProgram{std::move(made)}, source{std::move(from)} {}

  const std::string& text() {
    if (const auto* assignments = std::get_if<Assignments>(&source.text)) source.text = print(*assignments).text;
    return std::get<std::string>(source.text);
  }

  Source source;
};

// A lone surrogate is left for the parser to refuse, with its line.
std::string encoded_text(nb::handle text) {
  const auto encoded = nb::steal<nb::bytes>(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogatepass"));
  if (!encoded.is_valid()) throw nb::python_error{};
  return {encoded.c_str(), encoded.size()};
}

void construct_program(BoundProgram* self, nb::handle source, const std::string& name) {
  if (nb::isinstance<nb::str>(source)) {
    std::string text = encoded_text(source);
    Program program = without_gil([&] { return Program{text, name}; });
    new (self) BoundProgram{std::move(program), {name, std::move(text)}};
  } else if (nb::isinstance<Graph>(source)) {
    const auto& graph = nb::cast<const Graph&>(source);
    DeclaredInputs declared;
    for (const Graph::Input& input : graph.inputs()) declared.emplace_back(input.name, input.declaration);
    new (self) BoundProgram{Program{graph, name}, {name, graph.assignments(), std::move(declared)}};
  } else {
    PrintedProgram printed = print(assignments_from(source));
    new (self) BoundProgram{Program{std::move(printed.assignments), name}, {name, std::move(printed.text)}};
  }
}

// How a pickle brings back the program of a graph.
void construct_declared(BoundProgram* self, std::string text, const std::string& name, DeclaredInputs declared) {
  const Assignments assignments = parse(text, name);
  const Interface names = interface_of(assignments, name);
  std::vector<ops::InputType> types;
  std::set<std::string_view> known;
  for (const auto& [input, declaration] : declared) {
    types.push_back(ops::declared_type(input, declaration));
    known.insert(input);
  }
  for (const std::string& input : names.inputs) {
    if (!known.contains(input)) fail(errors::kMissingInput, "{}: '{}' is read, but is not declared", name, input);
  }
  Program program = Program::from_graph(ops::build_graph(assignments, names, std::move(types), name), name);
  new (self) BoundProgram{std::move(program), {name, std::move(text), std::move(declared)}};
}

nb::tuple reduce_program(BoundProgram& self) {
  const Source& source = self.source;
  return nb::make_tuple(nb::type<BoundProgram>(), source.declared
                                                      ? nb::make_tuple(self.text(), source.name, *source.declared)
                                                      : nb::make_tuple(self.text(), source.name));
}

Emit emit_named(std::string_view name) {
  if (name == "cubin") return Emit::kCubin;
  if (name == "ptx") return Emit::kPtx;
  throw nb::value_error(strf("emit is '{}', but it must be 'cubin' or 'ptx'", name).c_str());
}

// The method `run`, which Python calls without nanobind.
PyObject* run_method(PyObject* self, PyObject* const* values, Py_ssize_t positional, PyObject* keywords) {
  return in_slot([&] {
    if (!nb::inst_ready(self)) throw nb::type_error("this Program has not been initialised");
    return run_program(*nb::inst_ptr<BoundProgram>(self), values, positional, keywords);
  });
}

void bind_run(nb::handle type) {
  static PyMethodDef method{
      "run", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(run_method)), METH_FASTCALL | METH_KEYWORDS,
      "run($self, inputs, *, out=None, device=None, target=None, math='exact', threads=None, stream=None, order='C')\n"
      "--\n\n"
      "Gives every output by name, as the kind of array that was given. Arrays in `out` are written in place."};
  type.attr("run") = nb::steal(PyDescr_NewMethod(reinterpret_cast<PyTypeObject*>(type.ptr()), &method));
}

// Gives `work(declarations)`.
template <typename Work>
auto with_declarations(const BoundProgram& self, nb::handle given, Work work) {
  Declarations declarations;
  const nb::dict by_name = as_dict(given, "the declarations");
  for (const auto entry : by_name) declarations.emplace(nb::str(entry.first).c_str(), nb::str(entry.second).c_str());
  auto result = interruptibly([&] { return work(declarations); });
  if (by_name.size() > self.input_keys.size()) self.warn_of_unread_names(by_name);
  return result;
}

// "ptx" is a way to run, and names no architecture.
std::string target_to_compile_for(OptionalWord given) {
  if (given) return std::string{*given};
  const std::string usual = current_defaults().target;
  return usual.empty() || usual == "ptx" ? std::string{CompileOptions{}.target} : usual;
}

nb::object compile_program(const BoundProgram& self, nb::handle given, OptionalWord target, std::string_view math,
                           std::string_view emit) {
  const std::string chosen = target_to_compile_for(target);
  const CompileOptions options{chosen, math_named(math), emit_named(emit)};
  return image_to_python(with_declarations(
      self, given, [&](const Declarations& declared) { return self.program.compile_code(declared, options); }));
}

std::string explain_program(const BoundProgram& self, nb::handle given, OptionalWord target, std::string_view math,
                            bool graph) {
  const std::string chosen = target_to_compile_for(target);
  const ExplainOptions options{chosen, math_named(math), graph};
  return with_declarations(self, given,
                           [&](const Declarations& declared) { return self.program.explain(declared, options); });
}

}  // namespace

const Program& program_of(nb::handle bound) { return nb::cast<const BoundProgram&>(bound).program; }

void bind_program(nb::module_& module) {
  bind_image(module);
  nb::class_<BoundProgram>(
      module, "Program",
      "Assignments that are parsed once, then run on any device or compiled for any target. Any thread may use it.")
      .def("__init__", construct_program, nb::arg("source"), nb::arg("source_name") = "program")
      .def("__init__", construct_declared)
      .def_prop_ro("text", &BoundProgram::text)
      .def_prop_ro("inputs", [](const BoundProgram& self) { return self.program.inputs(); })
      .def_prop_ro("outputs", [](const BoundProgram& self) { return self.program.outputs(); })
      .def("compile", compile_program, nb::arg("declarations") = nb::dict{}, nb::kw_only(),
           nb::arg("target").none() = nb::none(), nb::arg("math") = "exact", nb::arg("emit") = "cubin",
           R"(Declarations are like "f32[8,576]", "f32[?,576]" with a run-time length, or "f32" for a number.)")
      .def("explain", explain_program, nb::arg("declarations") = nb::dict{}, nb::kw_only(),
           nb::arg("target").none() = nb::none(), nb::arg("math") = "exact", nb::arg("graph") = false,
           "What `compile` would make, as text: the outputs' types, the scratch memory, and each loop.")
      .def("__repr__", [](BoundProgram& self) { return nb::str("warpsmith.Program({!r})").format(self.text()); })
      .def("__reduce__", reduce_program);
  bind_run(nb::type<BoundProgram>());
}

}  // namespace warpsmith::python

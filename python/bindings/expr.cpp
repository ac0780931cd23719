// `warpsmith.expr` and `Graph`. The functions come from the language's own table.
#include "expr.h"

#include <nanobind/stl/variant.h>

#include <algorithm>
#include <array>
#include <bit>
#include <map>

#include "arrays.h"
#include "core/fail.h"
#include "core/float_mode.h"
#include "language/arguments.h"
#include "language/errors.h"
#include "language/fold.h"
#include "language/functions.h"
#include "language/parser.h"
#include "language/printer.h"
#include "numpy_arrays.h"
#include "ops/graph/typed_graph.h"

namespace warpsmith::python {
namespace {

struct OperatorMethod {
  Op op;
  const char* name;
  const char* reflected = nullptr;
};

constexpr auto kOperatorMethods = std::to_array<OperatorMethod>({
    {Op::kNegate, "__neg__"},
    {Op::kInvert, "__invert__"},
    {Op::kAbs, "__abs__"},
    {Op::kAdd, "__add__", "__radd__"},
    {Op::kSubtract, "__sub__", "__rsub__"},
    {Op::kMultiply, "__mul__", "__rmul__"},
    {Op::kDivide, "__truediv__", "__rtruediv__"},
    {Op::kRemainder, "__mod__", "__rmod__"},
    {Op::kFloorDivide, "__floordiv__", "__rfloordiv__"},
    {Op::kPow, "__pow__", "__rpow__"},
    {Op::kBitwiseXor, "__xor__", "__rxor__"},
    {Op::kBitwiseAnd, "__and__", "__rand__"},
    {Op::kBitwiseOr, "__or__", "__ror__"},
    {Op::kShiftLeft, "__lshift__", "__rlshift__"},
    {Op::kShiftRight, "__rshift__", "__rrshift__"},
    {Op::kLess, "__lt__"},
    {Op::kLessEqual, "__le__"},
    {Op::kGreater, "__gt__"},
    {Op::kGreaterEqual, "__ge__"},
    {Op::kEqual, "__eq__"},
    {Op::kNotEqual, "__ne__"},
});

// A float means what its repr means in a program's text. That differs from its value only halfway between two f32s.
Number literal_of(double value) {
  const bool may_be_halfway = std::countr_zero(std::bit_cast<std::uint64_t>(value)) >= 28;
  if (!may_be_halfway || static_cast<float>(value) == value) return value;
  return Number::parse(nb::repr(nb::float_(value)).c_str()).value();
}

template <typename... Operands>
std::vector<Expr> list_of(Operands... operands) {
  std::vector<Expr> list;
  list.reserve(sizeof...(operands));
  (list.push_back(std::move(operands)), ...);
  return list;
}

// The arrays among the arguments of a call, in the order of their placeholders.
using ArrayArguments = std::vector<nb::handle>;

// The language has no tuple deeper than `levels`, and a list that holds itself must not overflow the stack.
Expr argument_from(nb::handle argument, ArrayArguments* arrays = nullptr, int levels = 2) {
  if (argument.is_none()) return {TensorOp::kNone, {}};
  if (arrays != nullptr && (as_lazy_array(argument) != nullptr || is_numpy_array(argument))) {
    arrays->push_back(argument);
    return lazy::Formula::placeholder(arrays->size() - 1);
  }
  if (levels == 0 || !(PyTuple_Check(argument.ptr()) || PyList_Check(argument.ptr()))) return expr_from(argument);
  std::vector<Expr> items;
  for (const nb::handle item : argument) items.push_back(argument_from(item, arrays, levels - 1));
  return {TensorOp::kTuple, std::move(items)};
}

// With a lazy array among its arguments, it gives a lazy array.
nb::object call_from_python(std::size_t index, const nb::tuple& positional, const nb::dict& named) {
  const Builtin& function = builtins()[index];
  ArrayArguments arrays;
  const auto read = [&](nb::handle argument) {
    const bool is_type =
        PyUnicode_Check(argument.ptr()) &&
        std::ranges::count(function.parameters, Builtin::Parameter::Kind::kType, &Builtin::Parameter::kind) > 0;
    return is_type ? type_argument(storage_named(nb::cast<std::string_view>(argument)))
                   : argument_from(argument, &arrays);
  };
  std::vector<Expr> arguments;
  arguments.reserve(positional.size() + named.size());
  for (const nb::handle argument : positional) arguments.push_back(read(argument));
  std::vector<Keyword> keywords;
  for (const auto [name, value] : named) {
    // As in a program's text, True and False are 1 and 0 for a keyword.
    keywords.push_back({nb::cast<std::string_view>(name),
                        PyBool_Check(value.ptr()) ? Expr{value.ptr() == Py_True ? 1 : 0} : read(value)});
  }
  Expr tree = call_builtin(function, std::move(arguments), keywords);
  return arrays.empty() ? nb::cast(std::move(tree)) : record(tree, arrays);
}

Expr subscript_from(nb::handle subscript) {
  if (subscript.ptr() == Py_Ellipsis) return {TensorOp::kEllipsis, {}};
  if (PyBool_Check(subscript.ptr())) throw nb::type_error("a subscript cannot be a bool; use where() to choose");
  if (!PySlice_Check(subscript.ptr())) return argument_from(subscript);
  return {TensorOp::kRange, list_of(argument_from(subscript.attr("start")), argument_from(subscript.attr("stop")),
                                    argument_from(subscript.attr("step")))};
}

Expr subscripted(const Expr& x, nb::handle subscripts) {
  std::vector<Expr> operands{x};
  if (!PyTuple_Check(subscripts.ptr())) {
    operands.push_back(subscript_from(subscripts));
  } else {
    for (const nb::handle subscript : subscripts) operands.push_back(subscript_from(subscript));
  }
  return {TensorOp::kSlice, std::move(operands)};
}

std::optional<DType> storage_from(std::optional<std::string_view> name) {
  return name ? std::optional{storage_named(*name)} : std::nullopt;
}

Expr checked_name(std::string text) {
  require_name(text);
  return expr::name(std::move(text));
}

Assignment assignment_from(nb::handle target, nb::handle value, std::optional<std::string_view> storage, bool is_let) {
  const Expr left = nb::isinstance<nb::str>(target) ? checked_name(nb::cast<std::string>(target)) : expr_from(target);
  const Expr right = expr_from(value);
  if (left.is_typed() || right.is_typed()) {
    fail(errors::kNotOfThisGraph, "this value belongs to a Graph; give it to output(), and the graph to Program");
  }
  if (const auto* name = std::get_if<std::string>(&left.head())) return {*name, right, storage_from(storage), is_let};
  if (storage || is_let) fail(errors::kSyntax, "a slice keeps its type, and cannot follow 'let'; assign a name");
  return expr::assign_slice(left, right);
}

// A tree is pickled as text, in which it has no depth and its shared parts have names. This puts them back.
Assignment last_assignment_in(std::string_view text) {
  std::map<std::string, Expr> parts;
  Assignments lines = parse(text);
  for (Assignment& line : lines) {
    line.value = fold<Expr>(line.value, [&](const Expr& part, std::span<const Expr> operands) {
      const auto* name = std::get_if<std::string>(&part.head());
      if (name != nullptr && parts.contains(*name)) return parts.at(*name);
      return Expr{part.head(), {operands.begin(), operands.end()}};
    });
    parts.emplace(line.target, line.value);
  }
  return lines.at(lines.size() - 1);
}

std::string pickled_expr(const Expr& self) {
  if (self.is_typed()) throw nb::type_error("a value of a Graph does not pickle, but a Program made from it does");
  return print({expr::assign("y", self)}).text;
}

std::string describe_expr(const Expr& self) {
  if (self.is_typed()) {
    const auto text = [](const AxisLength& length) {
      return std::visit([](const auto& each) { return strf("{}", each); }, length);
    };
    return strf("<Expr {}[{}]>", name_of(self.dtype()), join(self.shape(), ",", text));
  }
  if (const auto* name = std::get_if<std::string>(&self.head())) return strf("<Expr {}>", *name);
  if (const auto* op = std::get_if<Op>(&self.head())) {
    return strf("<Expr {}>", text_of(*op, std::array<std::string, 3>{"...", "...", "..."}));
  }
  const auto* op = std::get_if<TensorOp>(&self.head());
  return strf("<Expr {}>", op != nullptr ? spelling(*op) : "a number");
}

void bind_operators(nb::class_<Expr>& type) {
  for (const OperatorMethod& method : kOperatorMethods) {
    const Op op = method.op;
    if (arity(op) == 1) {
      type.def(method.name, [op](const Expr& x) { return Expr{op, list_of(x)}; });
      continue;
    }
    type.def(method.name, [op](const Expr& a, nb::handle b) { return Expr{op, list_of(a, expr_from(b))}; });
    if (method.reflected == nullptr) continue;
    type.def(method.reflected, [op](const Expr& b, nb::handle a) { return Expr{op, list_of(expr_from(a), b)}; });
  }
  type.def("__matmul__",
           [](const Expr& a, nb::handle b) {
             return Expr{TensorOp::kMatmul, list_of(a, expr_from(b))};
           })
      .def("__getitem__", subscripted, nb::arg("subscripts").none())
      .def("__iter__",
           [](const Expr&) { throw nb::type_error("an expression cannot be iterated; pick a row with x[i]"); })
      .def("__bool__", [](const Expr&) {
        throw nb::type_error("an expression has no value yet; use &, | and ~ for and, or and not, and where() for if");
      });
  type.attr("__array_ufunc__") = nb::none();  // Makes a NumPy scalar on the left defer to our operators.
}

// `hasattr` and debuggers expect an AttributeError.
const Expr& typed(const Expr& self) {
  if (self.is_typed()) return self;
  throw nb::attribute_error("this expression has no type or shape until it runs; build it from a Graph's inputs");
}

void bind_trees(nb::module_& module) {
  nb::class_<Expr> type{module, "Expr",
                        "An immutable tree. It has a type and a shape if it starts from a Graph's inputs."};
  bind_operators(type);
  type.def_prop_ro("dtype", [](const Expr& self) { return name_of(typed(self).dtype()); })
      .def_prop_ro("shape", [](const Expr& self) { return nb::tuple{nb::cast(typed(self).shape())}; })
      .def("__repr__", describe_expr)
      .def("__getstate__", pickled_expr)
      .def("__setstate__", [](Expr* self, std::string_view text) { new (self) Expr{last_assignment_in(text).value}; });

  nb::class_<Assignment>(module, "Assignment", "One line of a program. `assign` and `let` make them.")
      .def("__getstate__", [](const Assignment& self) { return print({self}).text; })
      .def("__setstate__",
           [](Assignment* self, std::string_view text) { new (self) Assignment{last_assignment_in(text)}; });

  module.def("name", checked_name);
  module.def("assignment", assignment_from, nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
  module.def("call", call_from_python);
  nb::list functions;
  for (const Builtin& function : builtins()) functions.append(nb::make_tuple(function.usage(true), function.summary));
  module.attr("functions") = functions;
}

void bind_graph(nb::module_& module) {
  using Storage = std::optional<std::string_view>;
  const auto storage = nb::arg("storage").none() = nb::none();
  nb::class_<Graph>(module, "Graph", "A program that is built one operation at a time, with types and shapes known.")
      .def(nb::init<>())
      .def("input", &Graph::input, nb::arg("name"), nb::arg("declaration"),
           R"(The declaration is like "f32[8,576]", "f32[?,576]", "f32[batch,576]" or, for a number, "f64".)")
      .def(
          "let",
          [](Graph& self, nb::handle value, Storage type) { return self.let(expr_from(value), storage_from(type)); },
          nb::arg("value"), storage, "The value as `let h: storage = value` would give it.")
      .def(
          "update", [](Graph& self, const Expr& part, nb::handle value) { return self.update(part, expr_from(value)); },
          nb::arg("part"), nb::arg("value"), "Where `part` is `x[...]`, gives x with that part replaced.")
      .def(
          "output",
          [](Graph& self, std::string name, nb::handle value, Storage type) {
            self.output(std::move(name), expr_from(value), storage_from(type));
          },
          nb::arg("name"), nb::arg("value"), storage, "An output with the name of an input updates that input.")
      .def_prop_ro("text", &Graph::text);
}

}  // namespace

Expr expr_from(nb::handle operand) {
  static const nb::handle expr_type = nb::type<Expr>();
  if (operand.type().is(expr_type) && nb::inst_ready(operand)) return *nb::inst_ptr<Expr>(operand);
  const StandardFloatMode mode;
  if (PyFloat_Check(operand.ptr())) return literal_of(PyFloat_AsDouble(operand.ptr()));
  if (PyLong_CheckExact(operand.ptr())) return as_number(operand).value();
  if (PyUnicode_Check(operand.ptr())) {
    throw nb::type_error("a str cannot be part of an expression; write name(text), or length(x, axis) for a length");
  }
  if (PyBool_Check(operand.ptr()) || nb::isinstance(operand, nb::module_::import_("numpy").attr("bool_"))) {
    return {Op::kToBool, list_of(Expr{PyObject_IsTrue(operand.ptr())})};
  }
  // The PyTorch door's dynamic lengths act as ints in Python, and as values here.
  if (nb::hasattr(operand, "_warpsmith_expr")) return nb::cast<Expr>(operand.attr("_warpsmith_expr"));
  const nb::module_ numbers = nb::module_::import_("numbers");
  if (nb::isinstance(operand, numbers.attr("Integral"))) return as_number(nb::int_(operand)).value();
  if (nb::isinstance(operand, numbers.attr("Real"))) return literal_of(nb::cast<double>(nb::float_(operand)));
  throw nb::type_error(
      strf("a {} cannot be part of an expression; give it as an input, by name", nb::inst_name(operand).c_str())
          .c_str());
}

Assignments assignments_from(nb::handle source) {
  Assignments assignments;
  if (nb::hasattr(source, "keys")) {
    for (const nb::handle name : source)
      assignments.push_back(assignment_from(name, nb::object{source[name]}, {}, false));
    return assignments;
  }
  constexpr const char* kWanted =
      "a program is text, a Graph, a mapping from names to expressions, or a list of expr.assign(...)";
  if (nb::isinstance<Expr>(source) || !nb::isinstance<nb::iterable>(source)) throw nb::type_error(kWanted);
  for (const nb::handle each : source) {
    if (!nb::isinstance<Assignment>(each)) throw nb::type_error(kWanted);
    assignments.push_back(nb::cast<Assignment>(each));
  }
  return assignments;
}

void bind_expr(nb::module_& module) {
  bind_trees(module);
  bind_graph(module);
}

}  // namespace warpsmith::python

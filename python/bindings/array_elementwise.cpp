// Operators and ufuncs on lazy arrays. The array's class is asked once, in Python, what a function means for a list of
// types. Each later call with those types records its answer from here.
#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "arrays.h"
#include "core/float_mode.h"
#include "numeric/scalar.h"

namespace warpsmith::python {
namespace {

constexpr std::size_t kMostOperands = 3;

// What a function means for the types of its operands.
struct Meaning {
  nb::object function;  // These two keep the addresses in the key from being reused.
  nb::object type;
  lazy::FormulaPtr formula;  // Null if only Python can do it.
  DType result = DType::kF64;
  std::vector<DType> operands;  // The type that each Python number takes.
};

// A DType, or one of these for a Python number, which has no type of its own.
enum OperandCode : std::int16_t { kAbsent = -1, kPythonInt = -2, kPythonFloat = -3 };

struct Operand {
  std::int16_t code = kAbsent;
  const lazy::Array* array = nullptr;
  std::optional<lazy::Array> made;
  nb::handle weak;  // A Python number.
};

struct Signature {
  auto operator<=>(const Signature&) const = default;  // NOLINT(modernize-use-nullptr)

  PyObject* function;
  PyObject* type;
  std::array<std::int16_t, kMostOperands> codes{kAbsent, kAbsent, kAbsent};
  std::optional<int> doubled_exponent;
};

// False for what Python must convert first.
bool read_operand(nb::handle value, Operand& operand) {
  if (const BoundArray* own = as_lazy_array(value)) {
    operand.array = &own->array;
  } else if (PyFloat_CheckExact(value.ptr()) || PyLong_CheckExact(value.ptr())) {
    operand.weak = value;
    operand.code = PyLong_CheckExact(value.ptr()) ? kPythonInt : kPythonFloat;
    return true;
  } else if (const std::optional<DType> dtype = dtype_of_scalar(value)) {
    operand.array = &operand.made.emplace(lazy::Array::of_number(as_number(value).value(), *dtype));
  } else if (is_ordinary_ndarray(value)) {
    operand.array = &operand.made.emplace(view_of_numpy(value, lazy::Tenure::kShared));
  } else {
    return false;
  }
  operand.code = static_cast<std::int16_t>(operand.array->dtype);
  return true;
}

// A small exponent is compiled in, since `x ** 2` is then a product.
std::optional<int> doubled_exponent(nb::handle function, std::span<const Operand> operands) {
  static const nb::handle power = nb::object{nb::module_::import_("numpy").attr("power")}.release();
  constexpr int kLargest = 16;
  if (!function.is(power) || operands.size() != 2 || !operands[1].weak.is_valid()) return std::nullopt;
  const double doubled = 2 * as_number(operands[1].weak).value().as(DType::kF64).value().as<double>();
  if (!(std::abs(doubled) <= 2 * kLargest) || doubled != std::trunc(doubled)) return std::nullopt;
  return static_cast<int>(doubled);
}

const Meaning& meaning_of(nb::handle function, nb::handle type, std::span<const Operand> operands) {
  static auto& known = *new std::map<Signature, Meaning>;
  Signature signature{function.ptr(), type.ptr()};
  std::ranges::transform(operands, signature.codes.begin(), &Operand::code);
  signature.doubled_exponent = doubled_exponent(function, operands);
  if (const auto found = known.find(signature); found != known.end()) return found->second;

  nb::list types;
  for (const Operand& operand : operands) {
    const nb::handle python_type =
        reinterpret_cast<PyObject*>(operand.code == kPythonInt ? &PyLong_Type : &PyFloat_Type);
    types.append(operand.weak.is_valid() ? nb::borrow(python_type) : to_numpy(operand.array->dtype));
  }
  const nb::object exponent =
      signature.doubled_exponent ? nb::cast(*signature.doubled_exponent / 2.0) : nb::object{nb::none()};
  const nb::object answer = type.attr("_resolve")(function, nb::tuple{types}, exponent);
  Meaning meaning{nb::borrow(function), nb::borrow(type)};
  if (!answer.is_none()) {
    meaning.formula = lazy::make_ref<const lazy::Formula>(nb::cast<const Expr&>(answer[0]));
    meaning.result = dtype_from_numpy(answer[1]);
    for (const nb::handle each : nb::object{answer[2]}) meaning.operands.push_back(dtype_from_numpy(each));
  }
  return known.emplace(signature, std::move(meaning)).first->second;
}

// It gives an invalid object for what Python must do. With a target, the result goes there.
nb::object try_elementwise(nb::handle function, std::span<const nb::handle> values, nb::handle target = {},
                           lazy::Array* spent = nullptr) {
  const nb::handle leader = leading_array(values);
  if (!leader.is_valid() || values.size() > kMostOperands) return {};
  const StandardFloatMode mode;
  std::array<Operand, kMostOperands> operands;
  for (std::size_t index = 0; index < values.size(); ++index) {
    if (!read_operand(values[index], operands[index])) return {};
  }
  const Meaning& meaning = meaning_of(function, leader.type(), std::span{operands}.first(values.size()));
  if (meaning.formula == nullptr) return {};

  std::array<const lazy::Array*, kMostOperands> arrays{};
  for (std::size_t index = 0; index < values.size(); ++index) {
    Operand& operand = operands[index];
    if (operand.weak.is_valid()) {
      const Number number = as_number(operand.weak).value();
      const DType dtype = meaning.operands.at(index);
      if (!number.as(arithmetic_type(dtype))) return {};
      operand.array = &operand.made.emplace(lazy::Array::of_number(number, dtype));
    }
    arrays[index] = operand.array;
  }
  const std::span given = std::span{arrays}.first(values.size());
  if (!target.is_valid()) return result_like(leader, engine().map(meaning.formula, given, meaning.result));

  const BoundArray* out = as_lazy_array(target);
  if (out == nullptr || !out->is_writable || out->array.dtype != meaning.result) return {};
  engine().map_into(out->array, meaning.formula, given, spent);
  return nb::borrow(target);
}

nb::object call_ufunc(nb::handle ufunc, std::span<const nb::handle> operands, nb::handle target = {}) {
  lazy::Array* spent = target.is_valid() && !target.is(operands.back()) ? if_spent(operands.back()) : nullptr;
  if (nb::object result = try_elementwise(ufunc, operands, target, spent); result.is_valid()) return result;
  const nb::handle leader = leading_array(operands);
  if (!leader.is_valid()) return nb::not_implemented();
  nb::list inputs;
  for (const nb::handle operand : operands) inputs.append(operand);
  nb::dict keywords;
  if (target.is_valid()) keywords["out"] = nb::make_tuple(target);
  static const nb::handle kOperator = kept_name("_operator");
  return leader.type().attr(kOperator)(ufunc, nb::tuple{inputs}, keywords);
}

bool is_word(nb::handle value, const char* word) {
  return PyUnicode_Check(value.ptr()) && PyUnicode_CompareWithASCIIString(value.ptr(), word) == 0;
}

// A plain call, whose only keyword, if any, is one `out`. NumPy has put that in a tuple.
nb::object try_plain_ufunc(std::span<PyObject* const> positional, nb::handle names, PyObject* const* values) {
  if (positional.size() - 2 > kMostOperands || !is_word(positional[1], "__call__")) return {};
  nb::handle target;
  if (names.is_valid() && PyTuple_Size(names.ptr()) > 0) {
    const bool is_out = PyTuple_Size(names.ptr()) == 1 && is_word(PyTuple_GetItem(names.ptr(), 0), "out");
    if (!is_out || !PyTuple_Check(values[0]) || PyTuple_Size(values[0]) != 1) return {};
    target = PyTuple_GetItem(values[0], 0);
  }
  std::array<nb::handle, kMostOperands> inputs;
  std::copy(positional.begin() + 2, positional.end(), inputs.begin());
  return try_elementwise(positional[0], std::span{inputs}.first(positional.size() - 2), target);
}

// NumPy's `__array_ufunc__(ufunc, method, *inputs, **keywords)`.
PyObject* array_ufunc(PyObject* self, PyObject* const* arguments, Py_ssize_t count, PyObject* names) {
  return in_slot([&]() -> nb::object {
    if (count < 2) throw nb::type_error("__array_ufunc__ takes a ufunc and the name of a method");
    const std::span positional{arguments, static_cast<std::size_t>(count)};
    if (nb::object result = try_plain_ufunc(positional, names, arguments + count); result.is_valid()) return result;
    nb::list inputs;
    for (PyObject* input : positional.subspan(2)) inputs.append(nb::handle{input});
    nb::dict keywords;
    for (Py_ssize_t index = 0; names != nullptr && index < PyTuple_Size(names); ++index)
      keywords[nb::handle{PyTuple_GetItem(names, index)}] = nb::handle{arguments[count + index]};
    static const nb::handle kUfunc = kept_name("_ufunc");
    return nb::handle{self}.type().attr(kUfunc)(nb::handle{arguments[0]}, nb::handle{arguments[1]}, nb::tuple{inputs},
                                                keywords);
  });
}

nb::handle ufunc_named(const char* name) { return nb::object{nb::module_::import_("numpy").attr(name)}.release(); }

struct ArrayOperator {
  const char* ufunc;
  int slot;
  int in_place_slot = 0;  // One with one operand has none.
};

constexpr auto kArrayOperators = std::to_array<ArrayOperator>({
    {"negative", Py_nb_negative},
    {"positive", Py_nb_positive},
    {"absolute", Py_nb_absolute},
    {"invert", Py_nb_invert},
    {"add", Py_nb_add, Py_nb_inplace_add},
    {"subtract", Py_nb_subtract, Py_nb_inplace_subtract},
    {"multiply", Py_nb_multiply, Py_nb_inplace_multiply},
    {"divide", Py_nb_true_divide, Py_nb_inplace_true_divide},
    {"floor_divide", Py_nb_floor_divide, Py_nb_inplace_floor_divide},
    {"remainder", Py_nb_remainder, Py_nb_inplace_remainder},
    {"power", Py_nb_power, Py_nb_inplace_power},
    {"bitwise_and", Py_nb_and, Py_nb_inplace_and},
    {"bitwise_or", Py_nb_or, Py_nb_inplace_or},
    {"bitwise_xor", Py_nb_xor, Py_nb_inplace_xor},
    {"left_shift", Py_nb_lshift, Py_nb_inplace_lshift},
    {"right_shift", Py_nb_rshift, Py_nb_inplace_rshift},
    {"matmul", Py_nb_matrix_multiply, Py_nb_inplace_matrix_multiply},
});

template <std::size_t kRow>
struct OperatorSlots {
  static constexpr ArrayOperator kOperator = kArrayOperators[kRow];

  template <typename... Operands>
  static PyObject* apply(Operands... operands) {
    return in_slot([&] { return call_ufunc(ufunc(), std::array{nb::handle{operands}...}); });
  }

  static PyObject* apply_in_place(PyObject* a, PyObject* b) {
    return in_slot([&] {
      const bool is_scalar = nb::cast<const BoundArray&>(nb::handle{a}).is_scalar;
      return call_ufunc(ufunc(), std::array<nb::handle, 2>{a, b}, is_scalar ? nb::handle{} : nb::handle{a});
    });
  }

  template <auto kApply>
  static PyObject* without_modulus(PyObject* a, PyObject* b, PyObject* modulus) {
    return modulus == Py_None ? kApply(a, b) : nb::not_implemented().release().ptr();
  }

  static nb::handle ufunc() {
    static const nb::handle found = ufunc_named(kOperator.ufunc);
    return found;
  }

  static void add_to(std::vector<PyType_Slot>& slots) {
    const auto add = [&](int slot, auto* function) { slots.push_back({slot, reinterpret_cast<void*>(function)}); };
    ufunc();
    if constexpr (kOperator.in_place_slot == 0) {
      add(kOperator.slot, &apply<PyObject*>);
    } else if constexpr (kOperator.slot == Py_nb_power) {
      add(kOperator.slot, &without_modulus<&apply<PyObject*, PyObject*>>);
      add(kOperator.in_place_slot, &without_modulus<&apply_in_place>);
    } else {
      add(kOperator.slot, &apply<PyObject*, PyObject*>);
      add(kOperator.in_place_slot, &apply_in_place);
    }
  }
};

PyObject* compare_arrays(PyObject* a, PyObject* b, int relation) {
  return in_slot([&] {
    // In the order of Py_LT to Py_GE.
    static const std::array ufuncs{ufunc_named("less"),      ufunc_named("less_equal"), ufunc_named("equal"),
                                   ufunc_named("not_equal"), ufunc_named("greater"),    ufunc_named("greater_equal")};
    return call_ufunc(ufuncs.at(relation), std::array<nb::handle, 2>{a, b});
  });
}

}  // namespace

void add_elementwise_slots(std::vector<PyType_Slot>& slots) {
  // Python tells the function's real type by the flags.
  static std::array<PyMethodDef, 2> methods{
      {{"_array_ufunc", reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(&array_ufunc)),
        METH_FASTCALL | METH_KEYWORDS}}};
  slots.push_back({Py_tp_methods, methods.data()});
  slots.push_back({Py_tp_richcompare, reinterpret_cast<void*>(&compare_arrays)});
  [&]<std::size_t... kRows>(std::index_sequence<kRows...>) { (OperatorSlots<kRows>::add_to(slots), ...); }
  (std::make_index_sequence<kArrayOperators.size()>{});
}

void bind_elementwise(nb::module_& module) {
  module.def(
      "elementwise",
      [](nb::handle function, const std::vector<nb::handle>& operands, nb::handle out) {
        const nb::object result = try_elementwise(function, operands, out.is_none() ? nb::handle{} : out);
        return result.is_valid() ? result : nb::none();
      },
      nb::arg(), nb::arg(), nb::arg("out").none() = nb::none());
}

}  // namespace warpsmith::python

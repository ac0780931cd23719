// Operators and ufuncs on lazy arrays. The array's class is asked once, in Python, what a function means for a list of
// types. Each later call with those types records its answer from here.
#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "arrays.h"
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
  std::optional<Number> weak;
};

struct Signature {
  auto operator<=>(const Signature&) const = default;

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
    operand.weak = as_number(value);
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
  if (!function.is(power) || operands.size() != 2 || !operands[1].weak) return std::nullopt;
  const double doubled = 2 * operands[1].weak->as(DType::kF64).value().as<double>();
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
    types.append(operand.weak ? nb::borrow(python_type) : to_numpy(operand.array->dtype));
  }
  const nb::object exponent =
      signature.doubled_exponent ? nb::cast(*signature.doubled_exponent / 2.0) : nb::object{nb::none()};
  const nb::object answer = type.attr("_resolve")(function, nb::tuple{types}, exponent);
  Meaning meaning{nb::borrow(function), nb::borrow(type)};
  if (!answer.is_none()) {
    meaning.formula = std::make_shared<const lazy::Formula>(nb::cast<const Expr&>(answer[0]));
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
  std::array<Operand, kMostOperands> operands;
  for (std::size_t index = 0; index < values.size(); ++index) {
    if (!read_operand(values[index], operands[index])) return {};
  }
  const Meaning& meaning = meaning_of(function, leader.type(), std::span{operands}.first(values.size()));
  if (meaning.formula == nullptr) return {};

  std::array<const lazy::Array*, kMostOperands> arrays{};
  for (std::size_t index = 0; index < values.size(); ++index) {
    Operand& operand = operands[index];
    if (operand.weak) {
      const DType dtype = meaning.operands.at(index);
      if (!operand.weak->as(arithmetic_type(dtype))) return {};
      operand.array = &operand.made.emplace(lazy::Array::of_number(*operand.weak, dtype));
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
  nb::list inputs;
  for (const nb::handle operand : operands) inputs.append(operand);
  nb::dict keywords;
  if (target.is_valid()) keywords["out"] = nb::make_tuple(target);
  return leading_array(operands).type().attr("_operator")(ufunc, nb::tuple{inputs}, keywords);
}

// NumPy's `__array_ufunc__`, for a call with no keywords.
template <typename... Inputs>
nb::object plain_array_ufunc(nb::handle self, nb::handle ufunc, std::string_view method, Inputs... inputs) {
  nb::object result = method == "__call__" ? try_elementwise(ufunc, std::array{inputs...}) : nb::object{};
  return result.is_valid() ? result : self.type().attr("_ufunc")(ufunc, method, nb::make_tuple(inputs...), nb::dict{});
}

nb::object array_ufunc(nb::handle self, nb::handle ufunc, nb::handle method, const nb::args& inputs,
                       const nb::kwargs& keywords) {
  return self.type().attr("_ufunc")(ufunc, method, inputs, keywords);
}

struct ArrayOperator {
  const char* method;  // Without its underscores.
  const char* ufunc;
};

constexpr auto kUnaryOperators =
    std::to_array<ArrayOperator>({{"neg", "negative"}, {"pos", "positive"}, {"abs", "absolute"}, {"invert", "invert"}});

constexpr auto kComparisons = std::to_array<ArrayOperator>({{"lt", "less"},
                                                            {"le", "less_equal"},
                                                            {"gt", "greater"},
                                                            {"ge", "greater_equal"},
                                                            {"eq", "equal"},
                                                            {"ne", "not_equal"}});

constexpr auto kBinaryOperators = std::to_array<ArrayOperator>({
    {"add", "add"},
    {"sub", "subtract"},
    {"mul", "multiply"},
    {"truediv", "divide"},
    {"floordiv", "floor_divide"},
    {"mod", "remainder"},
    {"pow", "power"},
    {"and", "bitwise_and"},
    {"or", "bitwise_or"},
    {"xor", "bitwise_xor"},
    {"lshift", "left_shift"},
    {"rshift", "right_shift"},
    {"matmul", "matmul"},
});

void bind_array_operators(nb::class_<BoundArray>& type) {
  using Self = nb::pointer_and_handle<BoundArray>;
  const nb::module_ numpy = nb::module_::import_("numpy");
  const auto define = [&](const char* prefix, const ArrayOperator& each, auto method, auto... annotations) {
    const nb::handle ufunc = nb::object{numpy.attr(each.ufunc)}.release();
    type.def((std::string{"__"} + prefix + each.method + "__").c_str(), method(ufunc), annotations...);
  };
  const auto forward = [](nb::handle ufunc) {
    return [ufunc](Self a, nb::handle b) { return call_ufunc(ufunc, std::array{a.h, b}); };
  };
  const auto reflected = [](nb::handle ufunc) {
    return [ufunc](Self b, nb::handle a) { return call_ufunc(ufunc, std::array{a, b.h}); };
  };
  const auto in_place = [](nb::handle ufunc) {
    return [ufunc](Self a, nb::handle b) {
      return call_ufunc(ufunc, std::array{a.h, b}, a.p->is_scalar ? nb::handle{} : a.h);
    };
  };
  for (const ArrayOperator& each : kUnaryOperators)
    define("", each, [](nb::handle ufunc) { return [ufunc](Self x) { return call_ufunc(ufunc, {&x.h, 1}); }; });
  for (const ArrayOperator& each : kComparisons) define("", each, forward, nb::arg().none());
  for (const ArrayOperator& each : kBinaryOperators) {
    define("", each, forward);
    define("r", each, reflected);
    define("i", each, in_place);
  }
}

}  // namespace

void bind_elementwise(nb::module_& module, nb::class_<BoundArray>& type) {
  bind_array_operators(type);
  type.def("_array_ufunc", plain_array_ufunc<nb::handle>)
      .def("_array_ufunc", plain_array_ufunc<nb::handle, nb::handle>)
      .def("_array_ufunc", array_ufunc);
  module.def(
      "elementwise",
      [](nb::handle function, const std::vector<nb::handle>& operands, nb::handle out) {
        const nb::object result = try_elementwise(function, operands, out.is_none() ? nb::handle{} : out);
        return result.is_valid() ? result : nb::none();
      },
      nb::arg(), nb::arg(), nb::arg("out").none() = nb::none());
}

}  // namespace warpsmith::python

#include "kernels.h"

#include <memory_resource>

#include "core/byte_key.h"
#include "core/float_mode.h"
#include "core/stack_arena.h"
#include "launcher.h"

namespace warpsmith::python {

// A call's arguments, taken apart. The leaves are counted in order, through lists and then through the keywords.
struct Kernels::Arguments {
  explicit Arguments(std::pmr::memory_resource& arena) : operands{&arena}, objects{&arena}, leaves{&arena} {
    constexpr std::size_t kUsualOperands = 8;
    operands.reserve(kUsualOperands);
    objects.reserve(kUsualOperands);
    leaves.reserve(kUsualOperands);
  }

  enum Kind : char { kTensor, kList, kFloat, kInteger, kUnsigned, kFloatOperand, kIntegerOperand, kGenerator, kOther };

  template <typename... Values>
  void sign(Kind kind, const Values&... values) {
    key.add(kind, values...);
  }

  void add_operand(nb::handle object, const LaunchOperand& operand) {
    operands.push_back(operand);
    objects.push_back(object);
    leaves.push_back(leaf_count);
  }

  ByteKey key;  // Everything that a kernel may depend on.

  // The tensors, and the numbers whose values are given at each run.
  std::pmr::vector<LaunchOperand> operands;
  std::pmr::vector<nb::handle> objects;
  std::pmr::vector<std::size_t> leaves;

  std::size_t leaf_count = 0;
  nb::handle generator = nb::none();
};

// A `Kernel` of warpsmith/torch/_kernels.py, which says what the members mean.
struct Kernels::Kernel {
  explicit Kernel(nb::handle made)
      : owner{made.attr("launcher")},
        launcher{nb::cast<const Launcher*>(owner)},
        reads{nb::cast<std::vector<std::size_t>>(made.attr("reads"))},
        results{made.attr("results")},
        written{nb::cast<std::vector<std::size_t>>(made.attr("written"))},
        pack{made.attr("pack")},
        is_final{nb::cast<bool>(made.attr("is_final"))} {}

  nb::object run(const Arguments& arguments, const TorchTensors& torch, std::pmr::memory_resource& arena) const {
    std::pmr::vector<LaunchOperand> inputs{&arena};
    std::pmr::vector<LaunchOperand> outputs{&arena};
    std::pmr::vector<nb::object> values{&arena};
    inputs.reserve(reads.size());
    outputs.reserve(results.size() + written.size());
    values.reserve(results.size());
    for (const nb::handle result : results) {
      if (result.is_none()) {
        values.push_back(nb::none());
      } else if (PyLong_Check(result.ptr())) {
        const auto operand = nb::cast<std::size_t>(result);
        values.push_back(nb::borrow(arguments.objects.at(operand)));
        outputs.push_back(arguments.operands[operand]);
      } else {
        values.push_back(result());
        if (launcher != nullptr) outputs.emplace_back(torch.describe_new(values.back()));
      }
    }
    for (const std::size_t operand : reads) inputs.push_back(arguments.operands.at(operand));
    for (const std::size_t operand : written) outputs.push_back(arguments.operands.at(operand));
    if (launcher != nullptr) launcher->run(inputs, outputs, arguments.generator);
    if (pack.is_none()) return std::move(values.at(0));
    nb::list all;
    for (const nb::object& value : values) all.append(value);
    return pack(all);
  }

  nb::object owner;
  const Launcher* launcher;
  std::vector<std::size_t> reads;
  nb::tuple results;
  std::vector<std::size_t> written;
  nb::object pack;
  bool is_final;
};

Kernels::Kernels(nb::object make, std::vector<bool> numbers_by_position, nb::set numbers_by_name)
    : make_{std::move(make)},
      numbers_by_position_{std::move(numbers_by_position)},
      numbers_by_name_{std::move(numbers_by_name)},
      generator_type_{nb::module_::import_("torch").attr("Generator")},
      get_default_dtype_{nb::module_::import_("torch").attr("get_default_dtype")} {}

nb::object Kernels::run(const nb::tuple& args, const nb::dict& kwargs) {
  const StandardFloatMode mode;  // A lowering works out constants in Python.
  StackArena arena;
  Arguments arguments{arena};
  const std::shared_ptr<const Kernel> kernel =
      describe(args, kwargs, arguments) ? kernel_for(args, kwargs, arguments) : nullptr;
  return kernel != nullptr ? kernel->run(arguments, torch_, arena) : nb::not_implemented();
}

nb::object Kernels::repeat(const nb::tuple& args, const nb::dict& kwargs) {
  const StandardFloatMode mode;
  StackArena arena;
  Arguments arguments{arena};
  const auto* known = describe(args, kwargs, arguments) ? kernels_.find(arguments.key.bytes()) : nullptr;
  const std::shared_ptr<const Kernel> kernel = known != nullptr ? *known : nullptr;
  return kernel != nullptr && kernel->is_final ? kernel->run(arguments, torch_, arena) : nb::not_implemented();
}

std::shared_ptr<const Kernels::Kernel> Kernels::kernel_for(const nb::tuple& args, const nb::dict& kwargs,
                                                           const Arguments& arguments) {
  if (const auto* known = kernels_.find(arguments.key.bytes())) return *known;
  nb::list leaves;
  for (const std::size_t leaf : arguments.leaves) leaves.append(leaf);
  const nb::object made = make_(args, kwargs, leaves);
  auto kernel = made.is_none() ? nullptr : std::make_shared<const Kernel>(made);
  kernels_.add(arguments.key.bytes(), kernel);
  return kernel;
}

bool Kernels::describe(const nb::tuple& args, const nb::dict& kwargs, Arguments& arguments) {
  arguments.sign(Arguments::kOther, get_default_dtype_().ptr(), args.size());
  for (std::size_t index = 0; index < args.size(); ++index) {
    if (!describe(args[index], index < numbers_by_position_.size() && numbers_by_position_[index], arguments))
      return false;
  }
  for (const auto [name, value] : kwargs) {
    if (!describe_other(name, arguments) || !describe(value, numbers_by_name_.contains(name), arguments)) return false;
  }
  return true;
}

bool Kernels::describe(nb::handle value, bool takes_numbers, Arguments& arguments) {
  PyObject* object = value.ptr();
  if (PyList_Check(object) || PyTuple_Check(object)) {
    arguments.sign(Arguments::kList, count_items(object));
    for (Py_ssize_t index = 0; index < count_items(object); ++index) {
      if (!describe(item_of(object, index), takes_numbers, arguments)) return false;
    }
    return true;
  }
  bool is_ours = true;
  if (PyLong_CheckExact(object)) {
    is_ours = describe_integer(value, takes_numbers, arguments);
  } else if (PyFloat_Check(object) && takes_numbers) {
    arguments.sign(Arguments::kFloatOperand);
    arguments.add_operand(value, Number{PyFloat_AsDouble(object)});
  } else if (PyFloat_Check(object)) {
    arguments.sign(Arguments::kFloat, PyFloat_AsDouble(object));
  } else if (torch_.is_tensor(value)) {
    is_ours = describe_tensor(value, arguments);
  } else if (PyObject_TypeCheck(object, reinterpret_cast<PyTypeObject*>(generator_type_.ptr())) != 0) {
    arguments.sign(Arguments::kGenerator);
    arguments.generator = value;
  } else {
    is_ours = !PyComplex_Check(object) && describe_other(value, arguments);
  }
  ++arguments.leaf_count;
  return is_ours;
}

bool Kernels::describe_integer(nb::handle value, bool is_operand, Arguments& arguments) {
  if (std::int64_t whole = 0; nb::try_cast(value, whole)) {
    is_operand ? arguments.sign(Arguments::kIntegerOperand, whole == 0) : arguments.sign(Arguments::kInteger, whole);
    if (is_operand) arguments.add_operand(value, Number{whole});
    return true;
  }
  std::uint64_t large = 0;
  if (!nb::try_cast(value, large)) return false;
  arguments.sign(Arguments::kUnsigned, large);
  return true;
}

bool Kernels::describe_tensor(nb::handle value, Arguments& arguments) const {
  const std::optional<nb::dlpack::dltensor> tensor = torch_.describe(value);
  if (!tensor) return false;
  arguments.sign(Arguments::kTensor, tensor->dtype, tensor->device, tensor->ndim);
  for (int axis = 0; axis < tensor->ndim; ++axis) arguments.key.add(tensor->shape[axis], tensor->strides[axis]);
  arguments.add_operand(value, *tensor);
  return true;
}

// None, a truth value, a word, a type, a device and the like. The first object with each value stands for it.
bool Kernels::describe_other(nb::handle value, Arguments& arguments) {
  const PyObject* first = PyDict_GetItem(others_.ptr(), value.ptr());
  if (first == nullptr && PyDict_SetItem(others_.ptr(), value.ptr(), value.ptr()) == 0) first = value.ptr();
  if (first == nullptr) PyErr_Clear();
  arguments.sign(Arguments::kOther, reinterpret_cast<std::uintptr_t>(first));
  return first != nullptr;
}

void bind_kernels(nb::module_& module) {
  nb::class_<Kernels>(module, "Kernels")
      .def("__init__",
           [](Kernels* self, nb::object make, std::vector<bool> positions, nb::set names) {
             new (self) Kernels{std::move(make), std::move(positions), std::move(names)};
           })
      .def("run", &Kernels::run);
}

}  // namespace warpsmith::python

#include "arrays.h"

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "defaults.h"
#include "dlpack.h"
#include "language/errors.h"
#include "ops/graph/errors.h"
#include "ops/plan/layout.h"
#include "runtime/errors.h"

namespace warpsmith::python {
namespace {

constinit nb::handle lazy_array_type;

// Objects of lazy arrays' classes that hold no array now.
constinit std::array<PyObject*, 16> spare_objects{};
constinit std::size_t spare_object_count = 0;

// Axes from the outermost in memory, or nothing for the order that suits.
using OptionalOrder = std::optional<ops::AxisOrder>;

lazy::LayoutPtr layout_in_order(Shape shape, const ops::AxisOrder& order) {
  if (element_count(shape) == 0) return lazy::row_major_layout(std::move(shape));
  const ops::AxisOrder axes = ops::order_axes(shape.size(), [](std::size_t, std::size_t) { return 0; });
  if (!std::ranges::is_permutation(order, axes)) throw nb::value_error("an order must name each axis once");
  Strides strides = ops::dense_strides(shape, order);
  return lazy::make_ref<const lazy::Layout>(std::move(shape), std::move(strides));
}

nb::object array_of_class(nb::handle type, lazy::Array array, bool is_writable = true) {
  if (!nb::issubclass(type, lazy_array_type)) throw nb::type_error("a class of lazy arrays is wanted");
  return new_array(type, {std::move(array), nb::cast<bool>(type.attr("_follows_numpy")), false, is_writable});
}

nb::tuple as_tuple(const Shape& values, std::int64_t scale) {
  auto tuple = nb::steal<nb::tuple>(PyTuple_New(std::ssize(values)));
  for (std::ptrdiff_t index = 0; index < std::ssize(values); ++index)
    PyTuple_SetItem(tuple.ptr(), index, nb::int_(values[index] * scale).release().ptr());
  return tuple;
}

bool is_gpu(lazy::Home home) { return home.place() == Place::kGpu; }

lazy::RegionPtr on_host(const lazy::Array& array) {
  lazy::RegionPtr region = engine().peek(array);
  if (!is_gpu(array.storage->home)) return region;
  const Device& device = engine().venue_for(array.storage->home).device;
  const Tensor& tensor = region->tensor();
  return lazy::region_of(without_gil([&] { return device.download(tensor); }));
}

nb::object region_to_numpy(const lazy::Region& region, bool is_writable) {
  const auto release = [](void* owner) noexcept { delete static_cast<lazy::Region::Owner*>(owner); };
  return to_numpy(region.elements(), nb::capsule{new lazy::Region::Owner{region.owner}, release}, is_writable);
}

nb::object exported_to_numpy(const BoundArray& self) {
  if (is_gpu(self.array.storage->home))
    fail(errors::kWrongPlace, "this array is on {}; move it with to_device('cpu')", self.array.storage->home.name());
  return region_to_numpy(*engine().export_region(self.array), self.is_writable);
}

nb::object copy_array(nb::pointer_and_handle<BoundArray> self, const OptionalOrder& order, OptionalWord device) {
  lazy::Array source = self.p->array;
  const lazy::Home from = source.storage->home;
  const lazy::Home to = device ? home_named(device) : from;
  const lazy::LayoutPtr layout = order ? layout_in_order(source.shape(), *order) : lazy::dense_like(source.layout);
  if (from != to && (is_gpu(from) || is_gpu(to))) {
    // A transfer moves all that lies between an array's ends.
    if (!source.layout->is_dense) source = engine().copy(source, layout, from);
    Tensor moved = on_host(source)->tensor();
    const Device& gpu = engine().venue_for(to).device;
    if (is_gpu(to)) moved = without_gil([&] { return gpu.upload(moved); });
    source = lazy::Array::of_region(lazy::region_of(std::move(moved)), to, lazy::Tenure::kOwned);
  }
  return new_array(self.h.type(), {engine().copy(source, layout, to), self.p->follows_numpy});
}

nb::object array_from_number(nb::handle type, nb::handle value, nb::handle dtype, OptionalWord device) {
  const DType wanted = dtype_from_numpy(dtype);
  const std::optional<Number> number = as_number(value);
  if (!number || !number->as(is_float(wanted) ? DType::kF64 : wanted == DType::kBool ? DType::kU8 : wanted))
    fail(errors::kNotAnInteger, "{} is not a value of {}", nb::repr(value).c_str(), name_of(wanted));
  return array_of_class(type, lazy::Array::of_number(*number, wanted, home_named(device)));
}

nb::object array_from_capsule(nb::handle type, nb::handle capsule, std::optional<int> gpu) {
  const lazy::Home home = gpu ? lazy::Home{lazy::Home::Kind::kCuda, *gpu} : lazy::Home{};
  auto [tensor, is_writable] = shared_from_dlpack(capsule);
  return array_of_class(type, lazy::Array::of_region(lazy::region_of(std::move(tensor)), home, lazy::Tenure::kShared),
                        is_writable);
}

void settle_arrays(const std::vector<const BoundArray*>& arrays) {
  std::vector<const lazy::Array*> pending;
  for (const BoundArray* each : arrays) {
    if (each != nullptr) pending.push_back(&each->array);
  }
  engine().settle(pending);
}

void bind_creation(nb::module_& module) {
  const auto device = nb::arg("device").none();
  module.def("array_from_number", array_from_number, nb::arg(), nb::arg(), nb::arg(), device);
  module.def("array_from_capsule", array_from_capsule, nb::arg(), nb::arg(), nb::arg("gpu").none());
  module.def("array_from_numpy", [](nb::handle type, nb::handle array) {
    if (!is_numpy_array(array)) throw nb::type_error("a NumPy array is wanted");
    return array_of_class(type, view_of_numpy(array, lazy::Tenure::kShared), is_plain(array) && is_writable(array));
  });
  module.def(
      "empty_array",
      [](nb::handle type, Shape shape, nb::handle dtype, const ops::AxisOrder& order, OptionalWord name) {
        return array_of_class(
            type, engine().empty(dtype_from_numpy(dtype), layout_in_order(std::move(shape), order), home_named(name)));
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg(), device);
  module.def(
      "device_named", [](OptionalWord name) { return home_named(name).name(); }, device);
}

}  // namespace

BoundArray* as_lazy_array(nb::handle value) {
  const bool is_ours = PyObject_TypeCheck(value.ptr(), reinterpret_cast<PyTypeObject*>(lazy_array_type.ptr())) != 0;
  return is_ours && nb::inst_ready(value) ? nb::inst_ptr<BoundArray>(value) : nullptr;
}

nb::object new_array(nb::handle type, BoundArray array) {
  const bool has_spare = spare_object_count > 0 && nb::handle{spare_objects[spare_object_count - 1]}.type().is(type);
  nb::object made = has_spare ? nb::steal(spare_objects[--spare_object_count]) : nb::inst_alloc(type);
  new (nb::inst_ptr<BoundArray>(made)) BoundArray{std::move(array)};
  nb::inst_mark_ready(made);
  return made;
}

void recycle(nb::object array) {
  if (Py_REFCNT(array.ptr()) > 1) return;
  // Otherwise `gc.get_objects` would give it to those who expect an array.
  if (PyObject_GC_IsTracked(array.ptr()) != 0) PyObject_GC_UnTrack(array.ptr());
  nb::inst_destruct(array);
  if (spare_object_count < spare_objects.size()) spare_objects[spare_object_count++] = array.release().ptr();
}

nb::handle leading_array(std::span<const nb::handle> operands) {
  nb::handle leader;
  for (const nb::handle operand : operands) {
    const BoundArray* array = as_lazy_array(operand);
    if (array != nullptr && array->follows_numpy) return operand;
    if (array != nullptr && !leader.is_valid()) leader = operand;
  }
  return leader;
}

nb::object result_like(nb::handle leader, lazy::Array result) {
  const bool follows_numpy = nb::inst_ptr<BoundArray>(leader)->follows_numpy;
  const bool is_scalar = follows_numpy && result.shape().empty();
  return new_array(leader.type(), {std::move(result), follows_numpy, is_scalar, !is_scalar});
}

lazy::Array view_of_numpy(nb::handle array, lazy::Tenure tenure) {
  // A tensor that was exported may be dropped on any thread.
  const auto release = [](PyObject* object) {
    if (!nb::is_alive()) return;
    const nb::gil_scoped_acquire held;
    Py_DECREF(object);
  };
  lazy::Region::Owner owner{array.inc_ref().ptr(), release};
  const std::optional<runtime::Elements> plain = elements_of_array(array, Use::kRead);
  lazy::RegionPtr region =
      plain ? lazy::make_ref<const lazy::Region>(plain->data, plain->dtype,
                                                 lazy::layout_of(plain->shape, plain->strides, plain->stride_shift),
                                                 std::move(owner))
            : lazy::region_of(from_numpy(array, Use::kRead, std::move(owner)));
  return lazy::Array::of_region(std::move(region), {}, tenure, current_loan());
}

nb::object record(const Expr& tree, std::span<const nb::handle> operands) {
  const nb::handle leader = leading_array(operands);
  auto formula = lazy::make_ref<const lazy::Formula>(tree);
  if (!leader.is_valid() || formula->operand_count() > operands.size())
    throw nb::type_error("a NumPy array cannot be part of an expression; give it as an input, by name");
  std::vector<lazy::Array> borrowed;
  std::vector<const lazy::Array*> arrays;
  borrowed.reserve(operands.size());
  for (const nb::handle operand : operands.first(formula->operand_count())) {
    if (const BoundArray* own = as_lazy_array(operand)) {
      arrays.push_back(&own->array);
      continue;
    }
    if (!is_numpy_array(operand)) throw nb::type_error("an operand must be an array");
    arrays.push_back(&borrowed.emplace_back(view_of_numpy(operand, lazy::Tenure::kShared)));
  }
  return result_like(leader, engine().apply(std::move(formula), arrays));
}

nb::object finished(const BoundArray& self) {
  if (self.origin.is_valid()) return self.origin;
  return self.is_scalar ? to_numpy_scalar(on_host(self.array)->data, self.array.dtype) : exported_to_numpy(self);
}

void require_writable(const BoundArray& target) {
  if (target.is_scalar) throw nb::type_error("a NumPy scalar does not support item assignment");
  if (!target.is_writable) throw nb::value_error("assignment destination is read-only");
}

void bind_arrays(nb::module_& module) {
  std::vector<PyType_Slot> slots;
  add_elementwise_slots(slots);
  add_index_slots(slots);
  slots.push_back({});
  nb::class_<BoundArray> type{module, "Array", nb::type_slots(slots.data())};
  lazy_array_type = type;
  type.def_prop_ro("dtype", [](const BoundArray& self) { return to_numpy(self.array.dtype); })
      .def_prop_ro("shape", [](const BoundArray& self) { return as_tuple(self.array.shape(), 1); })
      .def_prop_ro(
          "strides",
          [](const BoundArray& self) { return as_tuple(self.array.layout->strides, size_of(self.array.dtype)); })
      .def_prop_ro("ndim", [](const BoundArray& self) { return self.array.shape().size(); })
      .def_prop_ro("size", [](const BoundArray& self) { return self.array.layout->size; })
      .def_prop_ro("device", [](const BoundArray& self) { return self.array.storage->home.name(); })
      .def_rw("_is_scalar", &BoundArray::is_scalar)
      .def_rw("_is_writable", &BoundArray::is_writable)
      .def("_as",
           [](const BoundArray& self, nb::handle other) { return array_of_class(other, self.array, self.is_writable); })
      .def("_copy", copy_array, nb::arg("order").none() = nb::none(), nb::arg("device").none() = nb::none())
      .def("_peek", [](const BoundArray& self) { return region_to_numpy(*on_host(self.array), false); })
      .def("_export", exported_to_numpy)
      .def("_finish", finished)
      .def("_result", [](const BoundArray& self) {
        const lazy::Home home = self.array.storage->home;
        return to_dlpack(engine().export_region(self.array)->tensor(), engine().venue_for(home).device, home.gpu);
      });
  bind_elementwise(module);
  bind_views(type);
  bind_creation(module);
  bind_loan(module);
  bind_tapes(module);
  module.def("placeholder", lazy::Formula::placeholder);
  module.def("record", [](const Expr& tree, const nb::args& operands) {
    std::vector<nb::handle> handles;
    for (const nb::handle operand : operands) handles.push_back(operand);
    return record(tree, handles);
  });
  module.def("settle", settle_arrays);
  module.def("programs_made", [] { return engine().programs_made(); });
}

}  // namespace warpsmith::python

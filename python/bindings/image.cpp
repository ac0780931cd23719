#include "image.h"

#include <array>
#include <utility>

namespace warpsmith::python {
namespace {

// These last as long as the process, since looking them up would add a twentieth to a short compilation.
struct ImageNames {
  nb::handle type;  // Found on first use: its module imports this one.
  nb::handle target, cubin, compile_microseconds, ptx, compilation;
};

constinit ImageNames image_names;

nb::object image_type_named(const char* name) { return nb::module_::import_("warpsmith._image").attr(name); }

nb::object kernel_to_python(const KernelImage& kernel) {
  constexpr std::array kRoles{"input", "output", "input_output", "scratch", "status", "number", "size"};
  const auto triple = [](Dim3 size) { return nb::make_tuple(size.x, size.y, size.z); };
  const nb::object parameter_type = image_type_named("Parameter");
  nb::list parameters;
  for (const KernelParameter& each : kernel.parameters) {
    parameters.append(parameter_type(each.name, kRoles.at(static_cast<std::size_t>(each.role)), name_of(each.dtype),
                                     each.shape, each.formula, each.offset, each.bytes));
  }
  return image_type_named("Kernel")(kernel.name, kernel.sha256, kernel.instructions, kernel.registers,
                                    kernel.shared_bytes, triple(kernel.grid), triple(kernel.block), kernel.best_grid_x,
                                    parameters);
}

// Several threads may ask at once, so it changes nothing.
nb::dict describe_compilation(const runtime::Compilation& compilation) {
  Image image = compilation.image;
  if (compilation.describe) compilation.describe(image);
  nb::list kernels;
  for (const KernelImage& kernel : image.kernels) kernels.append(kernel_to_python(kernel));
  nb::dict fields;
  fields["sha256"] = image.sha256;
  fields["kernels"] = kernels;
  fields["requirements"] = image.requirements;
  return fields;
}

}  // namespace

nb::object image_to_python(runtime::Compilation compilation) {
  if (!image_names.type.is_valid()) image_names.type = image_type_named("Image").release();
  nb::object image =
      nb::steal(PyType_GenericNew(reinterpret_cast<PyTypeObject*>(image_names.type.ptr()), nullptr, nullptr));
  if (!image.is_valid()) throw nb::python_error{};
  // The class is frozen, so its own way to set a field refuses.
  const auto set = [&](nb::handle name, const nb::object& value) {
    if (PyObject_GenericSetAttr(image.ptr(), name.ptr(), value.ptr()) < 0) throw nb::python_error{};
  };
  set(image_names.target, to_python(compilation.image.target));
  set(image_names.cubin, to_python(compilation.image.cubin));
  set(image_names.compile_microseconds, nb::float_{compilation.image.compile_microseconds});
  set(image_names.ptx, to_python(compilation.image.ptx));
  set(image_names.compilation, nb::cast(std::move(compilation)));
  return image;
}

void bind_image(nb::module_& module) {
  const auto interned = [](const char* name) { return interned_name(name).release().ptr(); };
  image_names = {.target = interned("target"),
                 .cubin = interned("cubin"),
                 .compile_microseconds = interned("compile_microseconds"),
                 .ptx = interned("ptx"),
                 .compilation = interned("_compilation")};
  nb::class_<runtime::Compilation>(module, "Compilation").def("describe", describe_compilation);
}

}  // namespace warpsmith::python

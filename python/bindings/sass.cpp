#include "sass.h"

#include "core/fail.h"
#include "sass/check/check.h"
#include "sass/cubin/cubin.h"
#include "sass/emulator/errors.h"
#include "sass/emulator/tensor_map.h"
#include "sass/listing/listing.h"
#include "sass/listing/picture/picture.h"

namespace warpsmith::python {
namespace {

nb::tuple assemble(std::string_view text, std::string_view source_name, bool check) {
  const sass::Assembled assembled = without_gil([&] { return sass::assemble(text, {source_name, check}); });
  return nb::make_tuple(to_python(assembled.image), assembled.unchecked);
}

std::vector<sass::Module> chosen_modules(std::span<const std::byte> file, const OptionalName& kernel,
                                         const OptionalName& target) {
  std::vector<sass::Module> modules = sass::read_modules(file, target_or_any(target));
  if (kernel) modules = sass::select_kernel(std::move(modules), *kernel);
  return modules;
}

nb::object disassemble(const nb::bytes& cubin, const OptionalName& kernel, const OptionalName& target) {
  const std::span<const std::byte> file = span_of(cubin);
  return to_python(without_gil([&] { return sass::disassemble(chosen_modules(file, kernel, target)); }));
}

nb::object draw_control_flow(const nb::bytes& cubin, const OptionalName& kernel, const OptionalName& target,
                             bool by_line, const std::vector<std::uint64_t>& executed) {
  const std::span<const std::byte> file = span_of(cubin);
  return to_python(without_gil([&] {
    return sass::draw_control_flow(sass::only_kernel(chosen_modules(file, kernel, target)), {by_line, executed});
  }));
}

nb::list check(const nb::bytes& cubin, const OptionalName& name, const OptionalName& target) {
  const std::span<const std::byte> file = span_of(cubin);
  const std::vector<sass::Kernel> kernels =
      without_gil([&] { return sass::read_code(file, name.value_or(""), target_or_any(target)).functions; });
  nb::list findings;
  for (const sass::Kernel& kernel : kernels) {
    for (const sass::Finding& finding : without_gil([&] { return sass::check(kernel); })) {
      const std::optional<sass::SourceLine> line = kernel.source.line_at(finding.offset);
      findings.append(nb::make_tuple(to_python(kernel.name), kernel.target->name, name_of(finding.kind), finding.offset,
                                     finding.cause, to_python(finding.message), finding.fix,
                                     line ? to_python(line->file->path) : nb::none(),
                                     line ? nb::cast(line->number) : nb::none()));
    }
  }
  return findings;
}

// Axes are in NumPy's order, and the swizzle is cuTensorMapEncodeTiled's number for it.
nb::object tensor_map(nb::handle buffer, const OptionalName& type, const std::vector<std::uint32_t>& box,
                      const std::vector<std::uint32_t>& element_strides, std::uint32_t swizzle, bool fills_with_nan) {
  using emulator::TensorMap;
  Borrower borrower;
  const Tensor tensor = borrow_in_place(borrower, buffer);
  const std::size_t rank = tensor.rank();
  if (rank < 1 || rank > TensorMap::kMaxRank || box.size() != rank || element_strides.size() != rank) {
    fail(errors::kBadTensorMap, "the array is {}; it must have 1 to 5 axes, and the box and element strides as many",
         describe(tensor));
  }
  const std::int64_t element = size_of(tensor.dtype());
  const std::string_view own_type = element == 1                    ? "u8"
                                    : tensor.dtype() == DType::kI16 ? "u16"
                                                                    : name_of(tensor.dtype());
  TensorMap map{.type = emulator::tensor_map_type(type ? *type : own_type),
                .rank = static_cast<std::uint32_t>(rank),
                .address = reinterpret_cast<std::uintptr_t>(tensor.data()),
                .swizzle = static_cast<TensorMap::Swizzle>(swizzle),
                .fill = fills_with_nan ? TensorMap::Fill::kNan : TensorMap::Fill::kZero};
  if (map.element_bytes() != element || (tensor.shape().back() > 1 && tensor.strides().back() != 1)) {
    fail(errors::kBadTensorMap, "the array's last axis must be contiguous, with elements of {} bytes",
         map.element_bytes());
  }
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const std::size_t given = rank - 1 - axis;
    map.lengths[axis] = tensor.shape()[given];
    map.box[axis] = box[given];
    map.element_strides[axis] = element_strides[given];
    if (axis > 0) map.strides[axis - 1] = map.lengths[axis] == 1 ? 0 : tensor.strides()[given] * element;
  }
  const emulator::TensorMapBytes bytes = emulator::encode_tensor_map(map);
  return nb::bytes{bytes.data(), bytes.size()};
}

}  // namespace

// The array is used in place, so it is borrowed for writing unless it is read-only.
Tensor borrow_in_place(Borrower& borrower, nb::handle buffer) {
  Tensor tensor = borrower.borrow(buffer[0], nb::cast<bool>(buffer[1]) ? Use::kWrite : Use::kRead);
  if (tensor.place() != Place::kHost) fail(errors::kBadKernelArguments, "a buffer must be on the host");
  return tensor;
}

void bind_sass(nb::module_& module) {
  module.def("assemble", assemble);
  module.def("disassemble", disassemble, nb::arg(), nb::arg().none(), nb::arg().none());
  module.def("draw_control_flow", draw_control_flow, nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg(),
             nb::arg());
  module.def("check", check, nb::arg(), nb::arg().none(), nb::arg().none());
  module.def("tensor_map", tensor_map, nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg(), nb::arg());
}

}  // namespace warpsmith::python

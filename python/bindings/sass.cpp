#include <nanobind/stl/array.h>
#include <nanobind/stl/vector.h>

#include <cstring>

#include "borrower.h"
#include "core/fail.h"
#include "sass/check/check.h"
#include "sass/cubin/cubin.h"
#include "sass/emulator/emulator.h"
#include "sass/emulator/errors.h"
#include "sass/emulator/tensor_map.h"
#include "sass/listing/listing.h"

namespace warpsmith::python {
namespace {

using OptionalName = std::optional<std::string>;
using Lengths3 = std::array<std::uint32_t, 3>;

std::span<const std::byte> span_of(const nb::bytes& bytes) {
  return {static_cast<const std::byte*>(bytes.data()), bytes.size()};
}

const sass::Target* target_or_any(const OptionalName& name) { return name ? &sass::target_named(*name) : nullptr; }

nb::tuple assemble(std::string_view text, std::string_view source_name, bool check) {
  const sass::Assembled assembled = without_gil([&] { return sass::assemble(text, {source_name, check}); });
  return nb::make_tuple(to_python(assembled.image), assembled.unchecked);
}

nb::object disassemble(const nb::bytes& cubin, const OptionalName& kernel, const OptionalName& target) {
  const std::span<const std::byte> file = span_of(cubin);
  return to_python(without_gil([&] {
    std::vector<sass::Module> modules = sass::read_modules(file, target_or_any(target));
    if (kernel) modules = sass::select_kernel(std::move(modules), *kernel);
    return sass::disassemble(modules);
  }));
}

nb::list check(const nb::bytes& cubin, const OptionalName& name, const OptionalName& target) {
  const std::span<const std::byte> file = span_of(cubin);
  const std::vector<sass::Kernel> kernels =
      without_gil([&] { return sass::read_code(file, name.value_or(""), target_or_any(target)).functions; });
  nb::list findings;
  for (const sass::Kernel& kernel : kernels) {
    for (const sass::Finding& finding : without_gil([&] { return sass::check(kernel); })) {
      findings.append(nb::make_tuple(to_python(kernel.name), kernel.target->name, name_of(finding.kind), finding.offset,
                                     finding.cause, to_python(finding.message), finding.fix));
    }
  }
  return findings;
}

// The array is used in place, so it is borrowed for writing unless it is read-only.
Tensor borrow_in_place(Borrower& borrower, nb::handle buffer) {
  Tensor tensor = borrower.borrow(buffer[0], nb::cast<bool>(buffer[1]) ? Use::kWrite : Use::kRead);
  if (tensor.place() != Place::kHost) fail(errors::kBadKernelArguments, "a buffer must be on the host");
  return tensor;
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

// A kernel's parameters, and the memory that they point to.
class LaunchArguments {
 public:
  // Each argument is the bytes of a value, or an array and whether the kernel may write it.
  // `memory` has further arrays, each with that flag and then a name.
  LaunchArguments(const sass::Kernel& kernel, const nb::list& arguments, const nb::list& memory) {
    if (arguments.size() != kernel.parameters.size()) {
      fail(errors::kBadKernelArguments, "kernel '{}' takes {} arguments, not {}", kernel.name, kernel.parameters.size(),
           arguments.size());
    }
    names_.reserve(arguments.size() + memory.size());  // The regions point into these.
    for (std::size_t index = 0; index < arguments.size(); ++index) {
      names_.push_back(strf("argument {}", index + 1));
      try {
        add(kernel.parameters[index], arguments[index]);
      } catch (const Error& error) {
        throw error.at(names_.back());
      }
    }
    for (const nb::handle buffer : memory) {
      names_.push_back(nb::cast<std::string>(buffer[2]));
      add_region(buffer);
    }
  }

  Bytes parameters;
  std::vector<emulator::Region> regions;

 private:
  void add(sass::Parameter parameter, nb::handle argument) {
    if (nb::isinstance<nb::bytes>(argument)) return pack(parameter, span_of(nb::borrow<nb::bytes>(argument)));
    const Tensor& buffer = add_region(argument);
    if (!buffer.is_row_major()) {
      fail(errors::kBadKernelArguments, "a buffer is used in place, so it must be contiguous and on the host");
    }
    const std::byte* address = buffer.data();
    pack(parameter, std::as_bytes(std::span{&address, 1}));
  }

  const Tensor& add_region(nb::handle buffer) {
    const Tensor& tensor = buffers_.emplace_back(borrow_in_place(borrower_, buffer));
    regions.push_back({names_.back(), tensor.footprint(), nb::cast<bool>(buffer[1])});
    return tensor;
  }

  void pack(sass::Parameter parameter, std::span<const std::byte> value) {
    if (value.size() != parameter.size)
      fail(errors::kBadKernelArguments, "it has {} bytes, but the parameter has {}", value.size(), parameter.size);
    parameters.resize(std::max(parameters.size(), std::size_t{parameter.offset} + parameter.size));
    std::ranges::copy(value, parameters.begin() + parameter.offset);
  }

  Borrower borrower_;
  std::vector<Tensor> buffers_;
  std::vector<std::string> names_;
};

nb::tuple launch(const nb::bytes& cubin, std::string_view name, const OptionalName& target, const nb::list& values,
                 Lengths3 grid, Lengths3 block, std::uint32_t shared, bool checks, int threads,
                 std::optional<std::uint64_t> budget, std::optional<Lengths3> cluster, const nb::list& memory) {
  const std::span<const std::byte> file = span_of(cubin);
  const sass::Kernel kernel = without_gil([&] { return sass::read_kernel(file, name, target_or_any(target)); });
  const LaunchArguments arguments{kernel, values, memory};
  const LaunchShape shape{{grid[0], grid[1], grid[2]}, {block[0], block[1], block[2]}, shared};
  emulator::Options options{.checks = checks, .threads = threads};
  if (cluster) options.cluster = {(*cluster)[0], (*cluster)[1], (*cluster)[2]};
  if (budget) options.instruction_budget = *budget;
  const emulator::Statistics statistics = interruptibly([&] {
    if (checks) sass::require_no_faults(kernel);
    return emulator::Executable{kernel}.launch(shape, arguments.parameters, arguments.regions, options);
  });
  return nb::make_tuple(statistics.blocks, statistics.warp_instructions, statistics.issue_cycles);
}

}  // namespace

void bind_sass(nb::module_& module) {
  module.def("assemble", assemble);
  module.def("disassemble", disassemble, nb::arg(), nb::arg().none(), nb::arg().none());
  module.def("check", check, nb::arg(), nb::arg().none(), nb::arg().none());
  module.def("launch", launch, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg());
  module.def("tensor_map", tensor_map, nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg(), nb::arg());
}

}  // namespace warpsmith::python

#include "borrower.h"

#include "core/fail.h"
#include "dlpack.h"
#include "ops/errors.h"
#include "runtime/errors.h"

namespace warpsmith::python {

Borrower::Borrower(nb::handle stream) : stream_{stream} {
  if (!stream.is_none()) exchange();
}

Tensor Borrower::borrow(nb::handle array, Use use) {
  if (is_numpy_array(array)) {
    hold(array);
    return from_numpy(array, use);
  }
  if (!nb::hasattr(array, "__dlpack__")) {
    fail(errors::kUnsupportedInput, "this {} is not a NumPy, PyTorch or DLPack array; convert it with numpy.asarray",
         nb::inst_name(array).c_str());
  }
  try {
    return from_dlpack(exchange().attr("take")(array), use);
  } catch (const nb::python_error& raised) {
    // As the library's own error, so that the caller can say which array it is about.
    if (!raised.matches(nb::module_::import_("warpsmith._error").attr("Error"))) throw;
    const bool is_misplaced = nb::cast<std::string>(raised.value().attr("code")) == errors::kWrongPlace.id;
    throw Error{is_misplaced ? errors::kWrongPlace : errors::kUnsupportedInput,
                nb::cast<std::string>(raised.value().attr("message"))};
  }
}

void Borrower::hold(nb::handle owner) {
  held_.reserve(8);  // One allocation serves most calls.
  held_.push_back(nb::borrow(owner));
}

void Borrower::note_gpu(nb::handle array) { exchange().attr("locate")(array); }

std::optional<GpuPlace> Borrower::gpu() const {
  if (!exchange_.is_valid()) return std::nullopt;
  const auto stream = nb::cast<std::optional<std::uintptr_t>>(exchange_.attr("stream"));
  if (!stream) return std::nullopt;
  return GpuPlace{nb::cast<std::optional<int>>(exchange_.attr("gpu")).value_or(0), *stream};
}

nb::object Borrower::give_back(Tensor result, const Device& device) const {
  const bool is_on_gpu = result.place() == Place::kGpu;
  if (!is_on_gpu && (!exchange_.is_valid() || exchange_.attr("adopt").is_none())) return to_numpy(std::move(result));
  const int ordinal = is_on_gpu ? gpu().value_or(GpuPlace{}).ordinal : 0;
  return exchange_.attr("give")(to_dlpack(std::move(result), device, ordinal));
}

const nb::object& Borrower::exchange() {
  if (!exchange_.is_valid()) exchange_ = nb::module_::import_("warpsmith._exchange").attr("Exchange")(stream_);
  return exchange_;
}

}  // namespace warpsmith::python

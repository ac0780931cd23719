#include "borrower.h"

#include "core/fail.h"
#include "dlpack.h"
#include "ops/graph/errors.h"
#include "runtime/errors.h"

namespace warpsmith::python {

void rethrow_as_ours(const nb::python_error& raised) {
  if (raised.matches(nb::module_::import_("warpsmith._error").attr("Error"))) {
    const auto id = nb::cast<std::string>(raised.value().attr("code"));
    for (const ErrorCode& code : {errors::kUnsupportedInput, errors::kNeedsGradient, errors::kWrongPlace}) {
      if (code.id == id) throw Error{code, nb::cast<std::string>(raised.value().attr("message"))};
    }
  }
  throw;
}

Borrower::Borrower(nb::handle stream) : stream_{stream} {
  if (!stream.is_none()) exchange();
}

Tensor Borrower::borrow(nb::handle array, Use use) {
  if (is_numpy_array(array)) {
    hold(array);
    return from_numpy(array, use);
  }
  if (!nb::hasattr(array, "__dlpack__")) {
    // A converted copy of an output would take the results, and the caller would never see them.
    fail(errors::kUnsupportedInput, "this {} is not a NumPy, PyTorch or DLPack array{}", nb::inst_name(array).c_str(),
         use == Use::kRead ? "; convert it with numpy.asarray" : "");
  }
  try {
    return from_dlpack(exchange().attr("take")(array, use == Use::kWrite), use);
  } catch (const nb::python_error& raised) {
    rethrow_as_ours(raised);
  }
}

std::optional<runtime::Elements> Borrower::glance(nb::handle array, Use use) {
  std::optional<runtime::Elements> elements;
  if (is_numpy_array(array)) {
    elements = elements_of_array(array, use);
  } else if (const TorchTensors* torch = is_plain() ? TorchTensors::of_ordinary(array) : nullptr) {
    elements = torch->lend(array, use);
    if (elements) torch_ = torch;
  }
  if (elements) hold(array);
  return elements;
}

void Borrower::hold(nb::handle owner) {
  (held_count_ < first_held_.size() ? first_held_[held_count_++] : held_.emplace_back()) = nb::borrow(owner);
}

void Borrower::borrow_again(nb::handle array) {
  try {
    exchange().attr("take_again")(array);
  } catch (const nb::python_error& raised) {
    rethrow_as_ours(raised);
  }
}

std::optional<GpuPlace> Borrower::gpu() const {
  if (!exchange_.is_valid()) return std::nullopt;
  const auto stream = nb::cast<std::optional<std::uintptr_t>>(exchange_.attr("stream"));
  if (!stream) return std::nullopt;
  return GpuPlace{nb::cast<std::optional<int>>(exchange_.attr("gpu")).value_or(0), *stream};
}

bool Borrower::has_gpu_allocator() const { return exchange_.is_valid() && !exchange_.attr("allocator").is_none(); }

Tensor Borrower::allocate(std::string_view name, DType dtype, const Shape& shape,
                          const std::vector<std::size_t>& order) const {
  const nb::gil_scoped_acquire held;
  return from_dlpack(exchange_.attr("allocate")(name, name_of(dtype), shape, order), Use::kWrite);
}

nb::dict Borrower::hand_over_allocated() const { return nb::cast<nb::dict>(exchange_.attr("hand_over")()); }

nb::object Borrower::give_back(Tensor result, const Device& device) const {
  const bool is_on_gpu = result.place() == Place::kGpu;
  if (!is_on_gpu && torch_ != nullptr && is_plain()) return torch_->adopt(std::move(result));
  if (!is_on_gpu && (!exchange_.is_valid() || exchange_.attr("adopt").is_none())) return to_numpy(std::move(result));
  const int ordinal = is_on_gpu ? gpu().value_or(GpuPlace{}).ordinal : 0;
  return exchange_.attr("give")(to_dlpack(std::move(result), device, ordinal));
}

nb::object Borrower::give_back(const Tensor& layout, ResultMemory memory) const {
  return torch_ != nullptr ? torch_->adopt(layout, std::move(memory)) : to_numpy(layout, std::move(memory));
}

const nb::object& Borrower::exchange() {
  if (exchange_.is_valid()) return exchange_;
  exchange_ = nb::module_::import_("warpsmith._exchange").attr("Exchange")(stream_);
  if (torch_ != nullptr) exchange_.attr("adopt") = nb::module_::import_("torch").attr("from_dlpack");
  return exchange_;
}

}  // namespace warpsmith::python

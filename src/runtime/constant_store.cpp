#include "runtime/constant_store.h"

#include "core/errors.h"
#include "core/fail.h"
#include "runtime/input.h"

namespace warpsmith {

Constant::Constant(Tensor tensor) : store_{std::make_shared<runtime::ConstantStore>(std::move(tensor))} {}

Constant::Constant(DType dtype, Shape shape, std::function<Tensor()> load)
    : store_{std::make_shared<runtime::ConstantStore>(dtype, std::move(shape), std::move(load))} {}

namespace runtime {

ConstantStore::ConstantStore(Tensor tensor) : layout_{tensor}, original_{std::move(tensor)} {}

ConstantStore::ConstantStore(DType dtype, Shape shape, std::function<Tensor()> load)
    : layout_{Tensor::view(nullptr, dtype, std::move(shape))}, load_{std::move(load)} {}

Tensor ConstantStore::borrow() const {
  if (original_) return *original_;
  const Tensor loaded = load_();
  if (loaded.dtype() != layout_.dtype() || loaded.shape() != layout_.shape() || loaded.place() != Place::kHost) {
    fail(errors::kBadShape, "a constant was declared as {} on the host, but {} was loaded", describe(layout_),
         describe(loaded));
  }
  return loaded.row_major();
}

const Tensor& ConstantStore::keep_original(Tensor tensor) {
  const std::scoped_lock publishing{brief_mutex(this)};
  return original_.emplace(std::move(tensor));
}

const Tensor& ConstantStore::original() {
  const std::scoped_lock lock{mutex_};
  return original_ ? *original_ : keep_original(borrow());
}

const Tensor& ConstantStore::on_gpu(std::uint64_t context_id, const std::function<Tensor(const Tensor&)>& upload) {
  const std::scoped_lock lock{mutex_};
  if (const auto found = on_gpu_.find(context_id); found != on_gpu_.end()) return found->second;
  Tensor copy = upload(borrow());
  const std::scoped_lock publishing{brief_mutex(this)};
  return on_gpu_.emplace(context_id, std::move(copy)).first->second;
}

const cpu::PackedMatrix* ConstantStore::packed(const Window& window, const Pack& pack) {
  constexpr std::size_t kMostWindows = 8;
  const std::scoped_lock lock{mutex_};
  if (const auto found = packed_.find(window); found != packed_.end()) return &found->second;
  if (packed_.size() == kMostWindows) return nullptr;
  Tensor source = borrow();
  if (std::optional<cpu::PackedMatrix> made = pack(source)) {
    const std::scoped_lock publishing{brief_mutex(this)};
    return &packed_.emplace(window, std::move(*made)).first->second;
  }
  if (!original_) keep_original(std::move(source));  // It is about to be read as it is.
  return nullptr;
}

}  // namespace runtime
}  // namespace warpsmith

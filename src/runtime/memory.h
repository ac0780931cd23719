// A device's memory, as one stream uses it. This class is the host's; the GPU's overrides it.
#pragma once

#include <memory>

#include "core/tensor.h"
#include "driver/driver.h"
#include "runtime/constant_store.h"

namespace warpsmith::runtime {

class UncheckedIds;

class Memory {
 public:
  virtual ~Memory() = default;

  // What a call that starts now must use: this, unless the stream is being captured into a graph.
  virtual Memory& current() { return *this; }

  virtual Place place() const { return Place::kHost; }
  virtual Tensor allocate(DType dtype, Shape shape) { return Tensor::uninitialized(dtype, std::move(shape)); }
  // Bytes that are freed when the run ends.
  virtual Tensor allocate_scratch(std::int64_t bytes) { return allocate(DType::kU8, {bytes}); }
  virtual Tensor zeros(DType dtype, Shape shape) { return Tensor::zeros(dtype, std::move(shape)); }

  // Both keep the strides, and copy nothing that is already in the right place.
  virtual Tensor upload(const Tensor& tensor) { return on_host(tensor); }
  virtual Tensor download(const Tensor& tensor) { return on_host(tensor); }
  virtual const Tensor& resident(ConstantStore& constant) { return on_host(constant.original()); }

  // `from` is row-major and in this memory. `to` is alike, and on the host or row-major too.
  virtual void copy(const Tensor& to, const Tensor& from) { on_host(to).copy_from(from); }

  virtual void synchronize() {}
  virtual bool is_capturing() const { return false; }

  virtual driver::Stream stream() const { return {}; }
  virtual std::unique_ptr<Memory> on_stream(driver::Stream stream) const;

  // A run calls these before it launches anything. They throw if the stream's capture could not take that step.
  virtual void before_planning() const {}
  virtual void before_copying_to_host() const {}

  // False during a capture on a driver that loads no kernel then.
  virtual bool can_load_kernels() const { return true; }

  // Keeps a kernel loaded for as long as the stream's work may be replayed.
  virtual void hold(const std::shared_ptr<const driver::Function>& /*kernel*/) {}

  // Null unless this is a caller's stream, where a run may not wait to see whether its ids were good.
  virtual UncheckedIds* unchecked_ids() { return nullptr; }

 private:
  static const Tensor& on_host(const Tensor& tensor);
};

}  // namespace warpsmith::runtime

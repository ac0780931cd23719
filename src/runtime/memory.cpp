#include "runtime/memory.h"

#include <bit>
#include <map>
#include <optional>
#include <utility>

#include "core/fail.h"
#include "core/rounding.h"
#include "driver/errors.h"
#include "runtime/errors.h"
#include "runtime/id_checks.h"
#include "runtime/locks.h"

namespace warpsmith::runtime {
namespace {

// Keeps freed blocks for the next run, since the driver's own free waits for the GPU. Reuse is safe because a pool
// serves one stream, whose work is in order.
class BlockPool : public std::enable_shared_from_this<BlockPool> {
 public:
  explicit BlockPool(driver::Gpu gpu) : gpu_{std::move(gpu)} {}

  Tensor take(DType dtype, Shape shape) {
    const std::int64_t bytes = size_class(element_count(shape) * size_of(dtype));
    const auto give_back = [pool = shared_from_this()](Tensor* block) {
      pool->keep(std::move(*block));
      delete block;
    };
    std::optional<Tensor> kept = reuse(bytes);
    std::shared_ptr<Tensor> block{new Tensor{kept ? std::move(*kept) : allocate(DType::kU8, bytes)}, give_back};
    std::byte* data = block->data();
    return Tensor::view(data, dtype, std::move(shape), {}, std::move(block), Place::kGpu);
  }

  // New memory from the driver, which gets the idle blocks back if it has run out.
  Tensor allocate(DType dtype, std::int64_t count) {
    try {
      return gpu_.allocate(dtype, {count});
    } catch (const Error& error) {
      if (error.code() != errors::kGpuOutOfMemory.id || take_all().empty()) throw;
    }
    return gpu_.allocate(dtype, {count});
  }

 private:
  // Rounds up by at most an eighth, so that a length that keeps changing still finds blocks.
  static std::int64_t size_class(std::int64_t bytes) {
    const auto step = std::max<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(bytes)) / 8, 512);
    return std::max(round_up(bytes, step), step);
  }

  std::optional<Tensor> reuse(std::int64_t bytes) {
    const std::scoped_lock lock{brief_mutex(this)};
    auto kept = idle_.extract(bytes);
    if (!kept) return std::nullopt;
    idle_bytes_ -= bytes;
    return std::move(kept.mapped());
  }

  std::multimap<std::int64_t, Tensor> take_all() {
    const std::scoped_lock lock{brief_mutex(this)};
    idle_bytes_ = 0;
    return std::exchange(idle_, {});
  }

  void keep(Tensor block) {
    constexpr std::int64_t kMostIdleBytes = std::int64_t{1} << 30;
    const std::scoped_lock lock{brief_mutex(this)};
    if (idle_bytes_ + block.size() > kMostIdleBytes) return;
    idle_bytes_ += block.size();
    idle_.emplace(block.size(), std::move(block));
  }

  driver::Gpu gpu_;
  std::multimap<std::int64_t, Tensor> idle_;
  std::int64_t idle_bytes_ = 0;
};

class GpuMemory final : public Memory {
 public:
  explicit GpuMemory(const driver::Gpu& gpu) : gpu_{gpu}, pool_{std::make_shared<BlockPool>(gpu)} {}

  GpuMemory(const driver::Gpu& gpu, driver::Stream callers) : GpuMemory{gpu} {
    stream_ = callers;
    unchecked_ids_ = std::make_unique<UncheckedIds>(*this);
  }

  Place place() const override { return Place::kGpu; }
  Tensor allocate(DType dtype, Shape shape) override { return pool_->take(dtype, std::move(shape)); }

  Tensor zeros(DType dtype, Shape shape) override {
    Tensor tensor = allocate(dtype, std::move(shape));
    gpu_.fill(tensor.data(), 0, tensor.size_bytes(), stream_);
    return tensor;
  }

  Tensor upload(const Tensor& tensor) override {
    if (tensor.place() == Place::kGpu) return tensor;
    return upload_into(allocate(tensor.dtype(), {elements_spanned(tensor)}), tensor);
  }

  Tensor download(const Tensor& tensor) override {
    if (tensor.place() == Place::kHost) return tensor;
    const Tensor block = Tensor::uninitialized(tensor.dtype(), {elements_spanned(tensor)});
    gpu_.download(block.bytes(), tensor.footprint().data(), stream_);
    return laid_out_like(tensor, block);
  }

  // Every stream may read the copy, so it is in no stream's pool.
  const Tensor& resident(ConstantStore& constant) override {
    return constant.on_gpu(gpu_.context_id(), [this](const Tensor& tensor) {
      if (tensor.place() == Place::kGpu) return tensor;
      return upload_into(pool_->allocate(tensor.dtype(), elements_spanned(tensor)), tensor);
    });
  }

  void copy(const Tensor& to, const Tensor& from) override {
    if (to.place() == Place::kHost) {
      to.is_row_major() ? gpu_.download(to.bytes(), from.data(), stream_) : to.copy_from(download(from));
    } else if (to.is_row_major()) {
      gpu_.copy(to.data(), from.data(), from.size_bytes(), stream_);
    } else {
      fail(errors::kBadOutput, "an output on the GPU must be row-major, but this {} is strided", describe(to));
    }
  }

  void synchronize() override {
    gpu_.synchronize(stream_);
    if (unchecked_ids_ != nullptr) unchecked_ids_->check();
  }

  driver::Stream stream() const override { return stream_; }
  std::unique_ptr<Memory> on_stream(driver::Stream callers) const override {
    return std::make_unique<GpuMemory>(gpu_, callers);
  }
  UncheckedIds* unchecked_ids() override { return unchecked_ids_.get(); }

 private:
  Tensor upload_into(const Tensor& block, const Tensor& tensor) const {
    gpu_.upload(block.data(), tensor.footprint(), stream_);
    return laid_out_like(tensor, block);
  }

  static std::int64_t elements_spanned(const Tensor& tensor) {
    return std::ssize(tensor.footprint()) / size_of(tensor.dtype());
  }

  static Tensor laid_out_like(const Tensor& tensor, const Tensor& block) {
    const std::int64_t first =
        tensor.size() == 0 ? 0 : (tensor.data() - tensor.footprint().data()) / size_of(tensor.dtype());
    return block.restrided(tensor.shape(), tensor.strides(), first);
  }

  driver::Gpu gpu_;
  driver::Stream stream_;
  std::shared_ptr<BlockPool> pool_;
  std::unique_ptr<UncheckedIds> unchecked_ids_;
};

}  // namespace

const Tensor& Memory::on_host(const Tensor& tensor) {
  if (tensor.place() == Place::kHost) return tensor;
  fail(errors::kWrongPlace, "this {} is on the GPU; run on the cuda device, or download it from there",
       describe(tensor));
}

std::unique_ptr<Memory> Memory::on_stream(driver::Stream /*stream*/) const {
  fail(errors::kWrongPlace, "only the cuda device has streams; use that, or leave the stream out");
}

std::unique_ptr<Memory> make_gpu_memory(const driver::Gpu& gpu) { return std::make_unique<GpuMemory>(gpu); }

}  // namespace warpsmith::runtime

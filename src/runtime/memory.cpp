#include "runtime/memory.h"

#include <bit>
#include <map>
#include <mutex>

#include "core/fail.h"
#include "driver/errors.h"
#include "runtime/errors.h"

namespace warpsmith::runtime {
namespace {

// Keeps freed blocks for the next run, since the driver's own free waits for the GPU. Reuse is safe because all our
// work is in order on one stream.
class BlockPool : public std::enable_shared_from_this<BlockPool> {
 public:
  explicit BlockPool(driver::Gpu gpu) : gpu_{std::move(gpu)} {}

  Tensor take(DType dtype, Shape shape) {
    const std::int64_t bytes = size_class(element_count(shape) * size_of(dtype));
    const auto give_back = [pool = shared_from_this()](Tensor* block) {
      pool->keep(std::move(*block));
      delete block;
    };
    std::shared_ptr<Tensor> block{new Tensor{reuse_or_allocate(bytes)}, give_back};
    std::byte* data = block->data();
    return Tensor::view(data, dtype, std::move(shape), {}, std::move(block), Place::kGpu);
  }

 private:
  // Rounds up by at most an eighth, so that a length that keeps changing still finds blocks.
  static std::int64_t size_class(std::int64_t bytes) {
    const auto step = std::max<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(bytes)) / 8, 512);
    return std::max((bytes + step - 1) / step * step, step);
  }

  Tensor reuse_or_allocate(std::int64_t bytes) {
    const std::scoped_lock lock{mutex_};
    if (auto kept = idle_.extract(bytes)) {
      idle_bytes_ -= bytes;
      return std::move(kept.mapped());
    }
    try {
      return gpu_.allocate(DType::kU8, {bytes});
    } catch (const Error& error) {
      if (error.code() != errors::kGpuOutOfMemory.id || idle_.empty()) throw;
    }
    idle_.clear();
    idle_bytes_ = 0;
    return gpu_.allocate(DType::kU8, {bytes});
  }

  void keep(Tensor block) {
    constexpr std::int64_t kMostIdleBytes = std::int64_t{1} << 30;
    const std::scoped_lock lock{mutex_};
    if (idle_bytes_ + block.size() > kMostIdleBytes) return;
    idle_bytes_ += block.size();
    idle_.emplace(block.size(), std::move(block));
  }

  driver::Gpu gpu_;
  std::mutex mutex_;
  std::multimap<std::int64_t, Tensor> idle_;
  std::int64_t idle_bytes_ = 0;
};

class GpuMemory final : public Memory {
 public:
  explicit GpuMemory(const driver::Gpu& gpu) : gpu_{gpu}, pool_{std::make_shared<BlockPool>(gpu)} {}

  Place place() const override { return Place::kGpu; }
  Tensor allocate(DType dtype, Shape shape) override { return pool_->take(dtype, std::move(shape)); }

  Tensor zeros(DType dtype, Shape shape) override {
    Tensor tensor = allocate(dtype, std::move(shape));
    gpu_.fill(tensor.data(), 0, tensor.size_bytes());
    return tensor;
  }

  Tensor upload(const Tensor& tensor) override {
    if (tensor.place() == Place::kGpu) return tensor;
    const Tensor block = allocate(tensor.dtype(), {elements_spanned(tensor)});
    gpu_.upload(block.data(), tensor.footprint());
    return laid_out_like(tensor, block);
  }

  Tensor download(const Tensor& tensor) override {
    if (tensor.place() == Place::kHost) return tensor;
    const Tensor block = Tensor::uninitialized(tensor.dtype(), {elements_spanned(tensor)});
    gpu_.download(block.bytes(), tensor.footprint().data());
    return laid_out_like(tensor, block);
  }

  const Tensor& resident(ConstantStore& constant) override {
    return constant.on_gpu([this](const Tensor& tensor) { return upload(tensor); });
  }

  void copy(const Tensor& to, const Tensor& from) override {
    if (to.place() == Place::kHost) {
      to.is_row_major() ? gpu_.download(to.bytes(), from.data()) : to.copy_from(download(from));
    } else if (to.is_row_major()) {
      gpu_.copy(to.data(), from.data(), from.size_bytes());
    } else {
      fail(errors::kBadOutput, "an output on the GPU must be row-major, but this {} is strided", describe(to));
    }
  }

  void synchronize() override { gpu_.synchronize(); }

 private:
  static std::int64_t elements_spanned(const Tensor& tensor) {
    return std::ssize(tensor.footprint()) / size_of(tensor.dtype());
  }

  static Tensor laid_out_like(const Tensor& tensor, const Tensor& block) {
    const std::int64_t first =
        tensor.size() == 0 ? 0 : (tensor.data() - tensor.footprint().data()) / size_of(tensor.dtype());
    return block.restrided(tensor.shape(), tensor.strides(), first);
  }

  driver::Gpu gpu_;
  std::shared_ptr<BlockPool> pool_;
};

}  // namespace

const Tensor& Memory::on_host(const Tensor& tensor) {
  if (tensor.place() == Place::kHost) return tensor;
  fail(errors::kWrongPlace, "this {} is on the GPU; run on the cuda device, or download it from there",
       describe(tensor));
}

std::unique_ptr<Memory> make_gpu_memory(const driver::Gpu& gpu) { return std::make_unique<GpuMemory>(gpu); }

}  // namespace warpsmith::runtime

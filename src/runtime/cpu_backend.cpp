#include <algorithm>

#include "core/format.h"
#include "runtime/block_pool.h"
#include "runtime/huge_pages.h"
#include "runtime/loop_backend.h"

namespace warpsmith::runtime {
namespace {

// The `b` of a product, if it is one matrix for the whole batch and nothing else in the loop reads its buffer.
std::optional<ops::Matmul> product_with_one_matrix(const ops::Loop& loop) {
  const auto* product = std::get_if<ops::Matmul>(&loop.product);
  if (product == nullptr) return std::nullopt;
  const auto shares_buffer = [&](const ops::Access& access) { return access.buffer == product->b.buffer; };
  const bool is_shared = shares_buffer(product->a) || std::ranges::any_of(loop.accesses, shares_buffer) ||
                         std::ranges::any_of(loop.lookups, shares_buffer, &ops::Lookup::table);
  const std::vector<ops::Size>& strides = product->b.strides;
  const bool is_one_matrix =
      std::all_of(strides.begin(), strides.end() - 2, [](ops::Size stride) { return stride.is(0); });
  return is_one_matrix && !is_shared ? std::optional{*product} : std::nullopt;
}

class CpuLoop final : public CompiledLoop {
 public:
  CpuLoop(const ops::Loop& loop, cpu::VectorWidth width, JitUse jit, std::shared_ptr<HugePages> pages)
      : kernel_{loop, width, jit},
        product_{product_with_one_matrix(loop)},
        columns_{loop.extents.back()},
        pages_{std::move(pages)} {}

  void run(std::span<const Binding* const> buffers, ops::LoopArguments& arguments, const Call& call) const override {
    const cpu::PackedMatrix* packed = packed_operand(buffers, arguments, call);
    for (int index = 0; index < std::ssize(buffers); ++index) {
      const bool is_packed = packed != nullptr && index == product_->b.buffer;
      arguments.buffers[index] = is_packed ? nullptr : buffers[index]->address(call.memory);
    }
    kernel_.run(arguments, call.threads, packed, call.memo);
  }

 private:
  const cpu::PackedMatrix* packed_operand(std::span<const Binding* const> buffers, ops::LoopArguments& arguments,
                                          const Call& call) const {
    if (!product_ || buffers[product_->b.buffer]->constant == nullptr) return nullptr;
    const ops::Access& b = product_->b;
    const auto value = [&](ops::Size size) { return size.value(arguments.sizes); };
    const ConstantStore::Window window{value(b.offset), value(product_->depth), value(columns_),
                                       value(b.strides[b.strides.size() - 2]), value(b.strides.back())};
    return buffers[b.buffer]->constant->packed(window, [&](const Tensor& source) -> std::optional<cpu::PackedMatrix> {
      arguments.buffers[b.buffer] = call.memory.upload(source).data();
      const std::optional<cpu::Matrix> matrix = kernel_.packable_operand(arguments);
      if (!matrix) return std::nullopt;
      return cpu::PackedMatrix{*matrix, call.threads, std::bind_front(&HugePages::allocate, pages_.get())};
    });
  }

  cpu::Kernel kernel_;
  std::optional<ops::Matmul> product_;
  ops::Size columns_;
  std::shared_ptr<HugePages> pages_;
};

// malloc gives a large block back to the system, and faulting it in again takes longer than most loops over it.
class RecycledMemory final : public Memory {
 public:
  Tensor allocate(DType dtype, Shape shape) override { return take_from(*results_, dtype, std::move(shape)); }

  Tensor allocate_scratch(std::int64_t bytes) override { return take_from(*scratch_, DType::kU8, {bytes}); }

 private:
  static constexpr std::int64_t kFewestBytes = 128 << 10;
#if defined(__SANITIZE_ADDRESS__)
  static constexpr std::int64_t kMostIdleBytes = 0;  // A pool would hide overruns and stale pointers.
#else
  static constexpr std::int64_t kMostIdleBytes = 128 << 20;
#endif

  static std::shared_ptr<BlockPool> make_pool(BlockPool::Fit fit) {
    return std::make_shared<BlockPool>([](std::int64_t bytes) { return Tensor::uninitialized(DType::kU8, {bytes}); },
                                       kMostIdleBytes, fit);
  }

  static Tensor take_from(BlockPool& pool, DType dtype, Shape shape) {
    const std::int64_t bytes = element_count(shape) * size_of(dtype);
    const bool is_kept = bytes >= kFewestBytes && bytes <= kMostIdleBytes;
    return is_kept ? pool.take(dtype, std::move(shape)) : Tensor::uninitialized(dtype, std::move(shape));
  }

  std::shared_ptr<BlockPool> results_ = make_pool(BlockPool::Fit::kSameSize);
  std::shared_ptr<BlockPool> scratch_ = make_pool(BlockPool::Fit::kAnyLarger);
};

class CpuBackend final : public LoopBackend {
 public:
  CpuBackend(cpu::VectorWidth width, JitUse jit)
      : LoopBackend{strf("cpu ({})", name_of(width)), std::make_unique<RecycledMemory>(), ops::LoopLimits{}},
        width_{width},
        jit_{jit} {}

  bool can_record() const override { return true; }

 private:
  // A loop's schedule takes a few microseconds, which is too little to share out. The JIT works at the first long run.
  CompiledLoops compile(LoopList loops, int /*threads*/) override {
    CompiledLoops compiled(loops.size());
    compile_each(loops, 1, [&](std::size_t index) {
      compiled[index] = std::make_shared<CpuLoop>(*loops[index], width_, jit_, pages_);
    });
    return compiled;
  }

  cpu::VectorWidth width_;
  JitUse jit_;
  std::shared_ptr<HugePages> pages_ = std::make_shared<HugePages>();  // For packed constants.
};

}  // namespace

std::unique_ptr<Backend> make_cpu_backend(cpu::VectorWidth width, JitUse jit) {
  return std::make_unique<CpuBackend>(width, jit);
}

}  // namespace warpsmith::runtime

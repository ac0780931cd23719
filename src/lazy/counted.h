// Shared ownership for the small objects that each operation makes. The lock that guards the arrays guards these too,
// so a count needs no atomic instruction.
#pragma once

#include <cstddef>
#include <utility>

#include "lazy/spares.h"

namespace warpsmith::lazy {

// The base of each such class, which gives its own name.
template <typename Object>
class Counted {
 public:
  Counted() = default;
  Counted(const Counted&) = delete;
  Counted& operator=(const Counted&) = delete;

  // NOLINTNEXTLINE(misc-new-delete-overloads): its partner takes the size.
  static void* operator new(std::size_t bytes) { return Spares::take(bytes); }
  static void operator delete(void* memory, std::size_t bytes) { Spares::give_back(memory, bytes); }

 private:
  template <typename>
  friend class Ref;

  mutable long references_ = 0;
};

template <typename Object>
class Ref {
 public:
  Ref() = default;
  Ref(std::nullptr_t) {}
  explicit Ref(Object* object) : object_{object} {
    if (object_ != nullptr) ++object_->references_;
  }
  Ref(const Ref& other) : Ref{other.object_} {}
  Ref(Ref&& other) noexcept : object_{std::exchange(other.object_, nullptr)} {}

  // The earlier object is let go last, so its destructor finds this one changed already.
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }

  ~Ref() {
    if (object_ != nullptr && --object_->references_ == 0) destroy(object_);
  }

  Object* get() const { return object_; }
  Object& operator*() const { return *object_; }
  Object* operator->() const { return object_; }
  explicit operator bool() const { return object_ != nullptr; }
  bool operator==(const Ref&) const = default;

  long use_count() const { return object_->references_; }
  void reset() { *this = nullptr; }

 private:
  [[gnu::noinline]] static void destroy(Object* object) { delete object; }

  Object* object_ = nullptr;
};

template <typename Object, typename... Arguments>
Ref<Object> make_ref(Arguments&&... arguments) {
  return Ref<Object>{new Object(std::forward<Arguments>(arguments)...)};
}

}  // namespace warpsmith::lazy

// The objects that a program knows by opaque pointers. No handle is given out twice, so a stale one is always caught.
#pragma once

#include <map>
#include <string_view>

#include "exec/device/status.h"

namespace warpsmith::exec {

using Handle = const void*;

// Above the few small numbers that name the default streams.
Handle new_handle();

template <typename Object>
class Handles {
 public:
  explicit Handles(std::string_view noun) : noun_{noun} {}

  Handle add(Object object) { return objects_.emplace(new_handle(), std::move(object)).first->first; }

  // The reference stays valid until the object is removed.
  Object& at(Handle handle) {
    const auto found = objects_.find(handle);
    if (found != objects_.end()) return found->second;
    // Destructors commonly destroy a null handle, and ignore the error.
    if (handle == nullptr) refuse(Status::kInvalidHandle, "the {} is null", noun_);
    misuse(Status::kInvalidHandle, "the {} has been destroyed, or was never created", noun_);
  }

  void remove(Handle handle) {
    at(handle);
    objects_.erase(handle);
  }

  std::map<Handle, Object>& all() { return objects_; }

 private:
  std::string_view noun_;
  std::map<Handle, Object> objects_;
};

}  // namespace warpsmith::exec

// Where lazy arrays are, and where work on them runs.
#include <charconv>
#include <map>
#include <tuple>

#include "arrays.h"
#include "defaults.h"
#include "devices.h"

namespace warpsmith::python {
namespace {

using HomeKind = lazy::Home::Kind;

// An array on the CPU follows `use`, as PyTorch's tensors do. To either, "auto" is where the arrays are.
lazy::Venue new_venue(lazy::Home home, const Defaults& defaults) {
  const int threads = defaults.threads.value_or(0);
  if (home.kind == HomeKind::kCuda) {
    const bool is_for_gpu = defaults.device == "auto" || defaults.device == "cuda";
    return {choose_device("cuda", is_for_gpu ? defaults.target : "", GpuPlace{home.gpu}), threads, Place::kGpu};
  }
  if (home.kind != HomeKind::kCpu) return {Device::named(home.name(), defaults.target), threads};
  return {defaults.device == "auto" ? Device::cpu() : Device::named(defaults.device, defaults.target), threads};
}

// None is ever destroyed: NVIDIA's driver may shut down first.
const lazy::Venue& kept_venue(lazy::Home home) {
  using Key = std::tuple<HomeKind, int, std::string, std::string, std::optional<int>>;
  static auto& venues = *new std::map<Key, lazy::Venue>;
  const Defaults defaults = current_defaults();
  const Key key{home.kind, home.gpu, defaults.device, defaults.target, defaults.threads};
  if (const auto found = venues.find(key); found != venues.end()) return found->second;
  return venues.emplace(key, new_venue(home, defaults)).first->second;
}

// Each operation asks, and nearly always for what the last one did.
const lazy::Venue& find_venue(lazy::Home home) {
  struct Answer {
    nb::object block;
    lazy::Home home;
    const lazy::Venue* venue = nullptr;
  };
  static auto& last = *new Answer;
  nb::object block = innermost_block();
  if (block.is(last.block) && home == last.home) return *last.venue;
  const lazy::Venue& venue = kept_venue(home);
  last = {std::move(block), home, &venue};
  return venue;
}

}  // namespace

lazy::Engine& engine() {
  static auto& only =
      *new lazy::Engine{find_venue, [](const std::function<void()>& work) { interruptibly(std::cref(work)); }};
  return only;
}

lazy::Home home_named(std::optional<std::string_view> name) {
  if (name == "cpu") return {};
  constexpr std::string_view kGpuPrefix = "cuda:";
  if (name && name->starts_with(kGpuPrefix)) {
    lazy::Home home{HomeKind::kCuda};
    const char* const end = name->data() + name->size();
    const auto [last, error] = std::from_chars(name->data() + kGpuPrefix.size(), end, home.gpu);
    if (error == std::errc{} && last == end) {
      find_venue(home);
      return home;
    }
  }
  const Defaults defaults = current_defaults();
  const Device device = Device::named(name.value_or(defaults.device), defaults.target);
  for (const HomeKind kind : {HomeKind::kCpu, HomeKind::kEmulator, HomeKind::kReference}) {
    if (lazy::Home{kind}.name() == device.name()) return {kind};
  }
  return {HomeKind::kCuda};
}

}  // namespace warpsmith::python

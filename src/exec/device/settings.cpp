#include "exec/device/settings.h"

#include <charconv>
#include <optional>

#include "core/format.h"

namespace warpsmith::exec {
namespace {

// `visit` takes a setting's name and its number, if it has one, and gives the number that it is to have.
template <typename Visit>
void for_each_setting(Settings& settings, const Visit& visit) {
  const auto plain = [&]<typename Number>(std::string_view name, Number& value) {
    value = static_cast<Number>(*visit(name, static_cast<std::uint64_t>(value)));
  };
  emulator::Options& options = settings.options;
  plain("sm", settings.sm);
  plain("memory", settings.memory_mebibytes);
  plain("return-errors", settings.returns_errors);
  plain("check-copies", settings.checks_copies);
  plain("checks", options.checks);
  plain("threads", options.threads);
  plain("budget", options.instruction_budget);
  plain("max-faults", options.max_faults);
  plain("multiprocessors", options.multiprocessors);
  options.mufu_seed = visit("mufu-seed", options.mufu_seed);
  if (visit("trace", options.trace.has_value()) == 1) {
    emulator::ThreadId& id = (options.trace ? *options.trace : options.trace.emplace()).thread;
    for (auto [name, place] : {std::pair{"block", &id.block}, std::pair{"thread", &id.thread}}) {
      plain(strf("{}-x", name), place->x);
      plain(strf("{}-y", name), place->y);
      plain(strf("{}-z", name), place->z);
    }
  }
  for (const std::string_view name : emulator::kCheckNames) {
    const emulator::Check check = emulator::check_named(name);
    if (visit(strf("skip-{}", name), options.skipped.has(check)) == 1) options.skipped.add(check);
  }
}

}  // namespace

std::string to_text(Settings settings) {
  std::string text;
  for_each_setting(settings, [&](std::string_view name, std::optional<std::uint64_t> value) {
    if (value) text += strf(" {}={}", name, *value);
    return value;
  });
  return text;
}

Settings settings_from(std::string_view text) {
  Settings settings;
  for_each_setting(settings, [&](std::string_view name, std::optional<std::uint64_t> value) {
    const std::string key = strf(" {}=", name);
    const std::size_t at = text.find(key);
    if (at != std::string_view::npos) std::from_chars(text.begin() + at + key.size(), text.end(), value.emplace());
    return value;
  });
  return settings;
}

}  // namespace warpsmith::exec

// Finds the kernel that a user means by a name, or by a part of one.
#include <algorithm>
#include <set>

#include "core/fail.h"
#include "core/text.h"
#include "core/unicode.h"
#include "sass/cubin/errors.h"
#include "sass/cubin/module.h"
#include "sass/isa/demangle.h"

namespace warpsmith::sass {
namespace {

constexpr std::size_t kMostNamesListed = 12;

std::set<std::string_view> kernel_names(std::span<const Module> modules) {
  std::set<std::string_view> names;
  for (const Module& module : modules) {
    for (const Function& function : module.functions) {
      if (function.is_kernel) names.insert(function.body.name);
    }
  }
  return names;
}

// How well a name fits a kernel, the best first.
enum class Fit { kWhole, kTemplate, kUnqualified, kPart, kNone };

// People and demanglers space "<int, 4>" and "> >" differently.
std::string without_spaces(std::string text) {
  std::erase(text, ' ');
  return text;
}

Fit fit_of(const std::string& wanted, std::string_view kernel) {
  if (wanted.empty()) return Fit::kNone;
  const std::string signature = without_spaces(demangle(kernel));
  const std::string plain = without_spaces(plain_name(kernel));
  const std::string without_arguments = plain.substr(0, plain.find('<'));
  if (wanted == signature || wanted == plain) return Fit::kWhole;
  if (wanted == without_arguments) return Fit::kTemplate;
  if (without_arguments.ends_with("::" + wanted)) return Fit::kUnqualified;
  const bool is_part = signature.find(wanted) != std::string::npos || kernel.find(wanted) != std::string_view::npos;
  return is_part ? Fit::kPart : Fit::kNone;
}

std::string list_kernels(std::span<const std::string_view> kernels, std::string_view separator) {
  const std::size_t listed = std::min(kernels.size(), kMostNamesListed);
  return join(kernels.first(listed), separator, both_names) +
         (listed < kernels.size() ? strf("{}and {} more", separator, kernels.size() - listed) : "");
}

[[noreturn]] void fail_to_find(std::string_view name, std::span<const std::string_view> kernels) {
  std::vector<std::string> plain;
  for (const std::string_view kernel : kernels) plain.push_back(plain_name(kernel));
  std::vector<std::string_view> known{plain.begin(), plain.end()};
  known.insert(known.end(), kernels.begin(), kernels.end());
  fail(errors::kNoSuchKernel, "there is no kernel '{}'; the file has {}{}", name,
       kernels.empty() ? "none" : list_kernels(kernels, ", "), suggestion(name, known));
}

}  // namespace

std::string resolve_kernel_name(std::span<const Module> modules, std::string_view name) {
  const std::set<std::string_view> kernels = kernel_names(modules);
  if (kernels.contains(name)) return std::string{name};

  const std::string wanted = without_spaces(std::string{name.substr(name.starts_with("void ") ? 5 : 0)});
  Fit best = Fit::kNone;
  std::vector<std::string_view> matches;
  for (const std::string_view kernel : kernels) {
    const Fit fit = fit_of(wanted, kernel);
    if (fit < best) best = fit, matches.clear();
    if (fit == best) matches.push_back(kernel);
  }
  if (best == Fit::kNone) fail_to_find(name, matches);
  if (matches.size() == 1) return std::string{matches.front()};
  throw Error{errors::kNoSuchKernel, strf("'{}' fits several kernels; give a part that only one of these has:\n  {}",
                                          printable(name), list_kernels(matches, "\n  "))};
}

Kernel only_kernel(std::span<const Module> modules) {
  const std::set<std::string_view> names = kernel_names(modules);
  for (const Module& module : modules) {
    const auto kernel = std::ranges::find(module.functions, true, &Function::is_kernel);
    if (names.size() == 1 && kernel != module.functions.end()) return linked_kernel(module, *kernel);
  }
  if (names.empty()) fail(errors::kNoSuchKernel, "the file has no kernel");
  const std::vector<std::string_view> all{names.begin(), names.end()};
  throw Error{errors::kNoSuchKernel,
              "the file has several kernels; name one of these:\n  " + list_kernels(all, "\n  ")};
}

}  // namespace warpsmith::sass

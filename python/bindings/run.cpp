#include "run.h"

#include <algorithm>
#include <array>
#include <memory_resource>
#include <utility>

#include "borrower.h"
#include "constant.h"
#include "core/fail.h"
#include "core/stack_arena.h"
#include "defaults.h"
#include "runtime/replay.h"

namespace warpsmith::python {
namespace {

// They are interned, so that a dict finds a literal key by its address.
std::vector<nb::object> as_keys(const std::vector<std::string>& names) {
  std::vector<nb::object> keys;
  keys.reserve(names.size());
  for (const std::string& name : names) {
    PyObject* key = to_python(name).release().ptr();
    PyUnicode_InternInPlace(&key);
    keys.push_back(nb::steal(key));
  }
  return keys;
}

Layout layout_named(std::string_view order) {
  if (order == "C") return Layout::kRowMajor;
  if (order == "K") return Layout::kLikeInputs;
  throw nb::value_error(strf("order is '{}', but it must be 'C' or 'K'", order).c_str());
}

// nanobind's own matching of keywords and defaults would take a tenth of a small call's time.
class RunArguments {
 public:
  enum Name : std::uint8_t { kInputs, kOut, kOrder, kThreads, kDevice, kTarget, kMath, kStream, kCount };

  RunArguments(PyObject* const* values, Py_ssize_t positional, PyObject* keywords) {
    if (positional > 1) throw nb::type_error("run() takes the inputs, and then only keyword arguments");
    if (positional == 1) given_[kInputs] = values[0];
    for (Py_ssize_t index = 0, count = keywords != nullptr ? PyTuple_Size(keywords) : 0; index < count; ++index) {
      const Name name = name_of(PyTuple_GetItem(keywords, index));
      if (given_[name] != nullptr) throw nb::type_error("run() was given the inputs twice");
      given_[name] = values[positional + index];
    }
    if (given_[kInputs] == nullptr) throw nb::type_error("run() needs the inputs, as a mapping by name");
  }

  nb::handle operator[](Name name) const { return given_[name] != nullptr ? given_[name] : Py_None; }

  // The default stands for None too.
  template <typename Value>
  Value value_or(Name name, Value usual) const {
    if ((*this)[name].is_none() || nb::try_cast((*this)[name], usual)) return usual;
    throw nb::type_error(strf("{} must be {}, not {}", kSpellings[name], name == kThreads ? "a small int" : "a str",
                              nb::repr((*this)[name]).c_str())
                             .c_str());
  }

 private:
  static constexpr std::array<const char*, kCount> kSpellings{"inputs", "out",    "order", "threads",
                                                              "device", "target", "math",  "stream"};

  // A keyword that is written out in a call is interned.
  static Name name_of(PyObject* keyword) {
    static constinit std::array<PyObject*, kCount> interned{};
    for (std::size_t name = 0; name < kCount; ++name) {
      if (interned[name] == keyword) return static_cast<Name>(name);
    }
    for (std::size_t name = 0; name < kCount; ++name) {
      if (PyUnicode_CompareWithASCIIString(keyword, kSpellings[name]) != 0) continue;
      if (interned[name] == nullptr) interned[name] = PyUnicode_InternFromString(kSpellings[name]);
      return static_cast<Name>(name);
    }
    throw nb::type_error(
        strf("run() has no argument {}; it has {}", nb::repr(keyword).c_str(), join(kSpellings)).c_str());
  }

  std::array<PyObject*, kCount> given_{};
};

// One call. Its arrays go straight into a key, and become tensors only if no replay serves it.
class ProgramCall {
 public:
  ProgramCall(const NamedProgram& named, nb::handle stream)
      : named_{named},
        inputs_{named.input_keys.size()},
        outputs_{named.output_keys.size()},
        borrower_{stream},
        key_{inputs_, outputs_, arena_} {}

  // Only what the program reads is converted.
  void take_inputs(const nb::dict& given) {
    for (std::size_t input = 0; input < inputs_; ++input) {
      const nb::object value = nb::borrow(PyDict_GetItem(given.ptr(), named_.input_keys[input].ptr()));
      if (!value.is_valid()) refuse_missing_input(given);
      saying_which(input, [&] { take(value, Use::kRead); });
    }
    if (given.size() > inputs_) named_.warn_of_unread_names(given);
  }

  // The results start with the arrays that were given for them, and have a place for each of the others.
  void take_outputs(nb::handle out) {
    if (out.is_none()) {
      for (std::size_t output = 0; output < outputs_; ++output) key_.add_new_output();
      return;
    }
    const nb::dict given = as_dict(out, "out");
    std::size_t count = 0;
    for (std::size_t output = 0; output < outputs_; ++output) {
      const nb::object value = nb::borrow(PyDict_GetItem(given.ptr(), named_.output_keys[output].ptr()));
      value.is_valid() ? saying_which(inputs_ + output, [&] { take(value, Use::kWrite); }) : key_.add_new_output();
      set_result(output, value.is_valid() ? nb::handle{value} : nb::handle{Py_None});
      count += value.is_valid() ? 1 : 0;
    }
    if (count < given.size()) refuse_unknown_output(given);
  }

  nb::dict run(std::string_view device, std::string_view target, RunOptions& options) {
    const Device& chosen = options.device.emplace(choose_device(device, target, borrower_.gpu()));
    if (const auto replay =
            borrower_.is_plain() ? named_.program.replays().find(key_, chosen, options) : runtime::Replays::Loan{}) {
      run_again(*replay, options.threads);
    } else {
      run_on_tensors(chosen, options);
    }
    return std::move(results_);
  }

 private:
  template <typename Work>
  void saying_which(std::size_t operand, Work work) const {
    try {
      work();
    } catch (const Error& error) {
      throw error.at(operand < inputs_ ? strf("input '{}'", named_.program.inputs()[operand])
                                       : strf("output '{}'", named_.program.outputs()[operand - inputs_]));
    }
  }

  // The program's own errors suggest a name.
  [[noreturn]] void refuse_missing_input(const nb::dict& given) const {
    Inputs names;
    for (const auto entry : given) {
      if (nb::isinstance<nb::str>(entry.first)) names.emplace(nb::str(entry.first).c_str(), Number{});
    }
    names.erase(named_.program.inputs()[key_.operands().size()]);
    named_.program.run(names);
    WS_UNREACHABLE();
  }

  [[noreturn]] void refuse_unknown_output(const nb::dict& given) const {
    Inputs names;
    for (const std::string& name : named_.program.inputs()) names.emplace(name, Number{});
    RunOptions options;
    for (const auto entry : given) {
      const bool is_name = nb::isinstance<nb::str>(entry.first);
      options.out.emplace(is_name ? nb::str(entry.first).c_str() : strf("<{}>", nb::repr(entry.first).c_str()),
                          Tensor{});
    }
    if (std::ranges::all_of(options.out, [&](const auto& entry) { return is_output(entry.first); }))
      throw nb::type_error("the keys of out must be plain strings");
    named_.program.run(names, options);
    WS_UNREACHABLE();
  }

  bool is_output(const std::string& name) const { return std::ranges::count(named_.program.outputs(), name) > 0; }

  const Input& keep(Input&& input) {
    kept_.reserve(inputs_ + outputs_);  // The key points into it.
    return kept_.emplace_back(std::move(input));
  }

  void take(nb::handle value, Use use) {
    if (const auto elements = borrower_.glance(value, use)) return key_.add(*elements);
    if (use == Use::kRead) {
      if (const std::optional<Number> number = as_number(value)) return key_.add(keep(*number));
      if (nb::isinstance<BoundConstant>(value)) {
        borrower_.hold(value);
        return key_.add(keep(nb::cast<BoundConstant&>(value).lend(borrower_)));
      }
    }
    key_.add(keep(borrower_.borrow(value, use)));
  }

  void set_result(std::size_t output, nb::handle array) {
    if (PyDict_SetItem(results_.ptr(), named_.output_keys[output].ptr(), array.ptr()) < 0) throw nb::python_error{};
  }

  void run_again(runtime::Replay& replay, int threads) {
    for (std::size_t output = 0; output < outputs_; ++output) {
      if (!key_.is_new(output)) continue;
      const Tensor& layout = replay.layout(output);
      const bool is_small = layout.size_bytes() < ResultMemory::kFewestBytesOfATensor;
      ResultMemory memory = is_small ? ResultMemory{layout.size_bytes()} : ResultMemory{replay.allocate(output)};
      key_.place(output, memory.data());
      set_result(output, borrower_.give_back(layout, std::move(memory)));
    }
    replay.is_brief() ? replay.run(key_, threads) : interruptibly([&] { replay.run(key_, threads); });
  }

  const Input& input_at(std::size_t operand) {
    const Input* input = key_.operands()[operand].input;
    if (input == nullptr) saying_which(operand, [&] { input = &keep(key_.view(operand)); });
    return *input;
  }

  void run_on_tensors(const Device& device, RunOptions& options) {
    std::pmr::vector<const Input*> inputs(inputs_, &arena_);
    std::pmr::vector<const Tensor*> outputs(outputs_, &arena_);
    for (std::size_t input = 0; input < inputs_; ++input) inputs[input] = &input_at(input);
    for (std::size_t output = 0; output < outputs_; ++output) {
      if (!key_.is_new(output)) outputs[output] = &std::get<Tensor>(input_at(inputs_ + output));
    }
    const auto is_on_gpu = [](const Input* input) {
      const auto* tensor = std::get_if<Tensor>(input);
      return tensor != nullptr && tensor->place() == Place::kGpu;
    };
    if (borrower_.has_gpu_allocator() && std::ranges::any_of(inputs, is_on_gpu) && device.name() == "cuda")
      options.allocate = std::bind_front(&Borrower::allocate, &borrower_);

    std::vector<Tensor> made = interruptibly([&] { return named_.program.run_into(inputs, outputs, options); });

    const nb::object allocated = options.allocate ? borrower_.hand_over_allocated() : nb::object{};
    for (std::size_t output = 0, next = 0; output < outputs_; ++output) {
      if (!key_.is_new(output)) continue;
      set_result(output, allocated.is_valid() ? nb::object{allocated[named_.output_keys[output]]}
                                              : borrower_.give_back(std::move(made[next++]), device));
    }
  }

  const NamedProgram& named_;
  std::size_t inputs_;
  std::size_t outputs_;
  StackArena arena_;
  Borrower borrower_;
  runtime::CallKey key_;
  std::pmr::vector<Input> kept_{&arena_};
  nb::dict results_;
};

}  // namespace

NamedProgram::NamedProgram(Program made)
    : program{std::move(made)},
      input_keys{as_keys(program.inputs())},
      output_keys{as_keys(program.outputs())},
      input_set{nb::cast(input_keys)} {}

void NamedProgram::warn_of_unread_names(const nb::dict& given) const {
  constexpr std::size_t kMostNamed = 8;
  const std::size_t count = given.size() - input_keys.size();
  std::vector<std::string> named;
  for (const auto entry : given) {
    if (!input_set.contains(entry.first)) named.emplace_back(nb::repr(entry.first).c_str());
    if (named.size() == std::min(count, kMostNamed)) break;
  }
  const std::string message = strf("the program does not read {}{}", join(named),
                                   count > kMostNamed ? strf(" or {} more", count - kMostNamed) : "");
  const nb::object category = nb::module_::import_("warpsmith._error").attr("UnreadInputWarning");
  if (PyErr_WarnEx(category.ptr(), message.c_str(), 1) < 0) throw nb::python_error{};
}

nb::dict as_dict(nb::handle mapping, std::string_view what) {
  if (PyDict_Check(mapping.ptr())) return nb::borrow<nb::dict>(mapping);
  if (!nb::hasattr(mapping, "keys"))
    throw nb::type_error(strf("{} must be a mapping by name, not a {}", what, nb::inst_name(mapping).c_str()).c_str());
  nb::dict copy;
  copy.update(mapping);
  return copy;
}

Math math_named(std::string_view name) {
  if (name == "exact") return Math::kExact;
  if (name == "fast") return Math::kFast;
  throw nb::value_error(strf("math is '{}', but it must be 'exact' or 'fast'", name).c_str());
}

nb::dict run_program(const NamedProgram& self, PyObject* const* values, Py_ssize_t positional, PyObject* keywords) {
  using enum RunArguments::Name;
  const RunArguments arguments{values, positional, keywords};
  const Defaults defaults = current_defaults();
  RunOptions options;
  options.math = math_named(arguments.value_or<std::string_view>(kMath, "exact"));
  options.layout = layout_named(arguments.value_or<std::string_view>(kOrder, "C"));
  options.threads = arguments.value_or(kThreads, defaults.threads.value_or(0));
  const auto device = arguments.value_or<std::string_view>(kDevice, defaults.device);
  const auto target = arguments.value_or<std::string_view>(kTarget, defaults.target);
  ProgramCall call{self, arguments[kStream]};
  call.take_inputs(as_dict(arguments[kInputs], "the inputs"));
  call.take_outputs(arguments[kOut]);
  return call.run(device, target, options);
}

}  // namespace warpsmith::python

// `_core.taped`: runs a function on lazy arrays once for each description of its arguments, and from then on only plays
// what it did. So each of NumPy's functions is written once, in Python, and a repeated call runs none of that.
//
// The function must depend on nothing but its arguments, and change nothing but their elements. It runs in the
// standard float mode, since a tape keeps the numbers that it works out, and any thread may play that.
#include <algorithm>
#include <array>

#include "arrays.h"
#include "core/byte_key.h"
#include "core/float_mode.h"
#include "lazy/tape.h"
#include "numeric/scalar.h"

namespace warpsmith::python {
namespace {

struct FixedTypes {
  nb::handle array;
  nb::handle ufunc;
  nb::handle function;  // That of those of NumPy's functions that take other libraries' arrays.
};

constinit FixedTypes fixed_types;

// All that a function can find out about its arguments without a look at an element.
class TapeKey {
 public:
  // False for a value that may change, or whose description would be long.
  bool add(nb::handle value) {
    PyObject* object = value.ptr();
    if (--budget_ < 0) return false;
    if (const BoundArray* array = as_lazy_array(value)) return add_array(value, *array);
    if (value.is_none() || PyBool_Check(object) || object == Py_Ellipsis) return add_object(value);
    if (PyLong_CheckExact(object)) return add_integer(value);
    if (PyFloat_CheckExact(object)) return add_word('f', PyFloat_AsDouble(object));
    if (PyTuple_CheckExact(object)) return add_items(nb::borrow<nb::tuple>(value), 't');
    if (PyList_CheckExact(object)) return add_items(nb::borrow<nb::list>(value), 'l');
    if (PyDict_CheckExact(object)) return add_keywords(nb::borrow<nb::dict>(value));
    if (PyUnicode_CheckExact(object)) return add_text(value);
    if (PySlice_Check(object)) return add_slice(value);
    if (is_fixed(value)) return add_object(value);
    return dtype_of_scalar(value) && is_built_in(value.type()) && add_numpy_scalar(value);
  }

  // By its address.
  bool add_object(nb::handle value) {
    kept.push_back(nb::borrow(value));
    return add_word('o', value.ptr());
  }

  ByteKey key;
  lazy::List<nb::object> kept;  // Whoever keeps the key must keep these, so that no other object gets their addresses.
  lazy::List<nb::object> objects;  // The lazy arrays, each of them once.
  lazy::List<const lazy::Array*> arrays;

 private:
  static bool is_built_in(nb::handle type) {
    return (PyType_GetFlags(reinterpret_cast<PyTypeObject*>(type.ptr())) & Py_TPFLAGS_HEAPTYPE) == 0;
  }

  // A type, or one of NumPy's functions. Any other function, or a class of the user's, could do anything if called.
  static bool is_fixed(nb::handle value) {
    if (value.type().is(fixed_types.ufunc) || value.type().is(fixed_types.function) || is_numpy_dtype(value))
      return true;
    if (!PyType_Check(value.ptr())) return false;
    const auto is_kind_of = [&](nb::handle base) {
      return PyType_IsSubtype(reinterpret_cast<PyTypeObject*>(value.ptr()),
                              reinterpret_cast<PyTypeObject*>(base.ptr()));
    };
    return is_built_in(value) || is_kind_of(fixed_types.array) != 0;
  }

  template <typename Word>
  bool add_word(char kind, Word word) {
    key.add(kind, word);
    return true;
  }

  bool add_integer(nb::handle value) {
    int overflow = 0;
    const long long whole = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
    return overflow == 0 && add_word('i', whole);
  }

  bool add_numpy_scalar(nb::handle value) {
    const Number number = as_number(value).value();
    key.add('n', value.type().ptr(), number.as(DType::kF64).value().bits);
    return add_word('i', number.is_integer() ? static_cast<std::uint64_t>(number.exact().value()) : 0);
  }

  bool add_text(nb::handle value) {
    Py_ssize_t size = 0;
    const char* text = PyUnicode_AsUTF8AndSize(value.ptr(), &size);
    if (text == nullptr) PyErr_Clear();
    if (text == nullptr || size > kMostParts) return false;
    add_word('s', size);
    key.append(text, size);
    return true;
  }

  bool add_slice(nb::handle slice) {
    static const std::array kParts{kept_name("start"), kept_name("stop"), kept_name("step")};
    key.add(':');
    return std::ranges::all_of(kParts, [&](nb::handle part) { return add(nb::getattr(slice, part)); });
  }

  template <typename Sequence>
  bool add_items(const Sequence& items, char kind) {
    add_word(kind, static_cast<std::uint32_t>(items.size()));
    for (const nb::handle item : items) {
      if (!add(item)) return false;
    }
    return true;
  }

  bool add_keywords(const nb::dict& keywords) {
    add_word('d', static_cast<std::uint32_t>(keywords.size()));
    for (const auto [name, value] : keywords) {
      if (!add(name) || !add(value)) return false;
    }
    return true;
  }

  bool add_array(nb::handle object, const BoundArray& bound) {
    const lazy::Array& array = bound.array;
    if (const auto same = std::ranges::find(arrays, &array); same != arrays.end())
      return add_word('=', static_cast<char>(same - arrays.begin()));
    const lazy::Home home = array.storage->home;
    key.add('a', object.type().ptr(), array.dtype, bound.is_scalar, bound.is_writable, home.kind, home.gpu);
    array.layout->add_to(key);
    const auto sharer =
        std::ranges::find_if(arrays, [&](const lazy::Array* each) { return each->storage == array.storage; });
    if (sharer != arrays.end())
      key.add('+', static_cast<char>(sharer - arrays.begin()), array.offset - (*sharer)->offset);
    objects.push_back(nb::borrow(object));
    arrays.push_back(&array);
    return true;
  }

  static constexpr int kMostParts = 128;
  int budget_ = kMostParts;
};

// A tape, and how its results make the function's.
class TapedCall : public lazy::Counted<TapedCall> {
 public:
  // Calls the function, and gives its result.
  template <typename Call>
  nb::object record(const TapeKey& key, Call call) {
    kept_.assign(key.kept.begin(), key.kept.end());
    for (const nb::object& array : key.objects) kept_.push_back(nb::borrow(array.type()));
    lazy::Recorder recorder{key.arrays};
    nb::object result = call();
    lazy::List<const lazy::Array*> made;
    if (lazy::Recorder::current() == &recorder && note(result, key, made)) tape_ = std::move(recorder).finish(made);
    if (!tape_) parts_.clear();
    return result;
  }

  // Invalid if the function must be called.
  nb::object play(const TapeKey& key) const {
    std::optional<lazy::List<lazy::Array>> made = tape_ ? tape_->play(engine(), key.arrays) : std::nullopt;
    if (!made) return {};
    const Part* part = parts_.data();
    lazy::Array* array = made->data();
    return build(part, array, key);
  }

 private:
  // The result is a tree of these, each before its items.
  struct Part {
    enum class Kind : std::uint8_t { kConstant, kArgument, kNewArray, kTuple, kList };

    Kind kind;
    std::size_t number = 0;  // Which argument, or how many items.
    nb::object object;       // The constant, or the array's class.
    bool follows_numpy = false;
    bool is_scalar = false;
    bool is_writable = false;
  };

  bool note(nb::handle value, const TapeKey& key, lazy::List<const lazy::Array*>& made) {
    constexpr std::size_t kMostParts = 64;
    PyObject* object = value.ptr();
    if (parts_.size() == kMostParts) return false;
    if (const BoundArray* own = as_lazy_array(value)) {
      if (const auto given = std::ranges::find(key.arrays, &own->array); given != key.arrays.end()) {
        parts_.push_back({Part::Kind::kArgument, static_cast<std::size_t>(given - key.arrays.begin())});
        return true;
      }
      parts_.push_back(
          {Part::Kind::kNewArray, 0, nb::borrow(value.type()), own->follows_numpy, own->is_scalar, own->is_writable});
      made.push_back(&own->array);
      return std::ranges::count(made, &own->array) == 1;
    }
    if (PyTuple_CheckExact(object) || PyList_CheckExact(object)) {
      parts_.push_back({PyList_CheckExact(object) ? Part::Kind::kList : Part::Kind::kTuple, nb::len(value)});
      for (const nb::handle item : value) {
        if (!note(item, key, made)) return false;
      }
      return true;
    }
    parts_.push_back({Part::Kind::kConstant, 0, nb::borrow(value)});
    return value.is_none() || PyBool_Check(object) || PyLong_CheckExact(object) || is_numpy_dtype(value);
  }

  static nb::object build(const Part*& next_part, lazy::Array*& next_array, const TapeKey& key) {
    const Part& part = *next_part++;
    if (part.kind == Part::Kind::kConstant) return part.object;
    if (part.kind == Part::Kind::kArgument) return key.objects[part.number];
    if (part.kind == Part::Kind::kNewArray)
      return new_array(part.object, {std::move(*next_array++), part.follows_numpy, part.is_scalar, part.is_writable});
    nb::list items;
    for (std::size_t item = 0; item < part.number; ++item) items.append(build(next_part, next_array, key));
    return part.kind == Part::Kind::kList ? nb::object{items} : nb::object{nb::tuple{items}};
  }

  std::optional<lazy::Tape> tape_;
  std::vector<Part> parts_;
  std::vector<nb::object> kept_;
};

constinit std::uint64_t tapes_played = 0;

nb::object call_taped(nb::handle function, nb::handle first, const nb::args& rest, const nb::kwargs& keywords) {
  static auto& calls = *new LruCache<lazy::Ref<TapedCall>>{4096};
  const StandardFloatMode mode;
  const auto call = [&] { return function(first, *rest, **keywords); };
  // A function that is being recorded takes in all that its helpers do.
  if (lazy::Recorder::current() != nullptr) return call();
  TapeKey key;
  if (!key.add_object(function) || !key.add(first) || !key.add(rest) || !key.add(keywords) || key.arrays.empty())
    return call();
  if (const auto* found = calls.find(key.key.bytes())) {
    const lazy::Ref<TapedCall> known = *found;  // Another thread may drop it meanwhile.
    nb::object result = known->play(key);
    if (!result.is_valid()) return call();
    ++tapes_played;
    return result;
  }
  const auto made = lazy::make_ref<TapedCall>();
  nb::object result = made->record(key, call);
  calls.add(key.key.bytes(), made);
  return result;
}

}  // namespace

void bind_tapes(nb::module_& module) {
  const nb::module_ numpy = nb::module_::import_("numpy");
  fixed_types = {nb::type<BoundArray>(), nb::object{numpy.attr("ufunc")}.release(),
                 nb::borrow(nb::object{numpy.attr("sum")}.type()).release()};
  module.def("taped", [](const nb::object& function) {
    const auto name = nb::cast<std::string>(function.attr("__name__"));
    const auto call = [function](nb::handle first, const nb::args& rest, const nb::kwargs& keywords) {
      return call_taped(function, first, rest, keywords);
    };
    return nb::cpp_function(call, nb::is_method(), nb::name(name.c_str()));
  });
  module.def("call_in_standard_mode", [](nb::handle function, const nb::tuple& arguments, const nb::dict& keywords) {
    const StandardFloatMode mode;
    return function(*arguments, **keywords);
  });
  module.def("tapes_played", [] { return tapes_played; });
}

}  // namespace warpsmith::python

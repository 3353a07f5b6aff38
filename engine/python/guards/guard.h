#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/python/api/array_facts.h"
#include "engine/python/api/slots.h"
#include "engine/python/api/sparse_objects.h"

namespace jitscope::python {

/// One step of checking a call. It runs no user code, and holds nothing that keeps an argument alive.
struct Guard {
  enum class Kind : uint8_t {
    // A fetch that succeeds appends what it found to the slots.
    fetch_global,   ///< Of the function `subject`, or else its builtin.
    fetch_cell,     ///< At `position`.
    fetch_content,  ///< Of a cell.
    fetch_default,  ///< `position` counts from the last parameter.
    fetch_keyword_default,
    fetch_wrapped,  ///< What a jitted function wraps.
    fetch_attribute,
    fetch_getter,
    fetch_special_method,    ///< Looked up on the type, as CPython does for `__call__`.
    fetch_inherited_method,  ///< As `super(subject, other)` finds it. `other` is a class if `count` is 1.
    fetch_bound_special,
    fetch_class,
    fetch_class_member,  ///< As the class `subject` holds it, unbound.
    fetch_module,        ///< What importing it would give the function `subject`, if that would run no code.
    fetch_new_list,      ///< An empty one, for the graph's own. `position` tells them apart.
    fetch_plain_tuple,
    fetch_length,
    fetch_item_at,  ///< Of a list or tuple, at the int `other`.
    fetch_cursor_parts,
    fetch_item,  ///< At `position`.
    fetch_value,
    fetch_constant,
    fetch_computed,     ///< `object(subject)`, with `other` too if `count` is 2.
    fetch_as_scalar,    ///< Of `dtype`.
    fetch_payload,      ///< Of a tensor on `device`.
    fetch_sparse_part,  ///< Its `part`.

    call_shape,  ///< `code` is VectorCall::shape_code, and `object` has the keywords.
    is_object,
    is_referent,  ///< `object` is a weak reference, as for `has_type`.
    has_type,
    equals,  ///< In type and bits.
    is_array,
    has_length,  ///< Of `count`.
    has_keys,
    has_code,
    is_native_method,  ///< The method descriptor `object`, bound to anything.
    is_writeable,
    stores_plainly,
    builds_plain_tuples,
    builds_plain_objects,
    is_same,
    is_subclass,
    shares_attributes,
    shares_globals,  ///< A function, a module or a dict, with the function `other`.
    shares_memory,
    lies_at,       ///< `byte_offset` after `other`, in the memory of one owner.
    same_extent,   ///< Along `axis`, as `other` along `other_axis`.
    has_contents,  ///< Those of the array `object`. Both are dense, and laid out alike.
    has_layout,    ///< As `is_array`, but of any shape. `code` is its stride pattern.
    has_class,     ///< `code` is that of its LayoutClass.
    has_extents,   ///< See sparse_objects.h, as for the next.
    has_items,
    is_temporary,  ///< An array that owns its memory, and that only a resumed frame's stack refers to.
    keeps_mixing,  ///< A function that would run in the precision of its caller, and on its device.
    is_timed,      ///< A function whose calls are worth timing one by one.
    has_company,   ///< Other Python threads exist. It has no subject.
    // These stand for a test of each pair in `group`.
    any_share_attributes,
    any_share_memory,  ///< Only pairs with one of the first `count`, which are written.
  };

  /// The constants that its kind names. The others keep their defaults.
  struct Immediates {
    /// A digest of what must be equal.
    uint64_t code = 0;
    Py_ssize_t position = 0;
    Py_ssize_t count = 0;
    Py_ssize_t byte_offset = 0;
    int axis = 0;
    int other_axis = 0;
    DType dtype{};
    SparsePart part{};
    Device device;

    [[nodiscard]] uint64_t hash() const;
    auto operator<=>(const Immediates&) const = default;
  };

  Kind kind;
  Slot subject = 0;
  Slot other = 0;
  Immediates with;
  py::object object;
  ArrayFacts array;
  std::vector<Slot> group;
  /// The outcome that capture saw.
  bool expected = true;

  [[nodiscard]] bool is_fetch() const { return kind < Kind::call_shape; }
  /// Whether `other` means a slot.
  [[nodiscard]] bool has_other() const {
    return kind == Kind::fetch_inherited_method || kind == Kind::fetch_item_at ||
           kind == Kind::fetch_computed || (kind >= Kind::is_same && kind <= Kind::same_extent);
  }
  bool test(Slots& slots) const;
};

/// How many guards, from the first, have the outcome that capture saw.
size_t count_passes(const std::vector<Guard>& guards, Slots& slots);

/// The position of the first guard whose outcome differs from what capture saw.
inline std::optional<uint32_t> first_failure(const std::vector<Guard>& guards, Slots& slots) {
  const size_t passes = count_passes(guards, slots);
  return passes == guards.size() ? std::nullopt : std::optional(static_cast<uint32_t>(passes));
}

/// Whether two immutable scalars or strings have the same type and bits, so that 1 is not 1.0, nor 0.0 -0.0.
bool is_same_value(PyObject* left, PyObject* right);

}  // namespace jitscope::python

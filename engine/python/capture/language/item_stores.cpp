#include "engine/python/capture/language/item_stores.h"

#include <algorithm>
#include <utility>

#include "engine/python/capture/language/containers.h"

namespace jitscope::python {
namespace {

Var& item_in(const AttributeStore& store) {
  auto* dict = std::get_if<var::Dict>(&store.owner->state);
  return dict != nullptr ? dict->items[store.position.value()].second
                         : std::get<var::Sequence>(store.owner->state).items[store.position.value()];
}

/// Whether the guard has fetched that very item, other than for the container's own variable. If not, more
/// guards keep it so.
bool reads_behind(Tracer& tracer, const Guard& read, const AttributeStore& replaced) {
  using Kind = Guard::Kind;
  const Slot owner = replaced.owner->slot.value();
  const auto is_related = [&](Kind relation) {
    return tracer.observe(
        {.kind = relation, .subject = std::max(owner, read.subject), .other = std::min(owner, read.subject)});
  };
  if (!read.is_fetch() || !read.expected) return false;
  if (PyList_CheckExact(tracer.slots()[owner])) {
    const bool is_that_place =
        read.kind == Kind::fetch_item_at || (read.kind == Kind::fetch_item && read.subject != owner &&
                                             std::cmp_equal(read.with.position, replaced.position.value()));
    return is_that_place && PyList_CheckExact(tracer.slots()[read.subject]) && is_related(Kind::is_same);
  }
  // A dict may also be an object's attributes, or a function's globals or defaults.
  if (read.kind == Kind::fetch_sparse_part) return is_related(Kind::shares_attributes);
  if (!read.object || !is_same_value(read.object.ptr(), replaced.name.ptr())) return false;
  if (read.kind == Kind::fetch_value) return read.subject != owner && is_related(Kind::is_same);
  if (read.kind == Kind::fetch_attribute) return is_related(Kind::shares_attributes);
  return read.kind == Kind::fetch_global || read.kind == Kind::fetch_keyword_default;
}

}  // namespace

void replace_item(Tracer& tracer, Var container, size_t position, py::object key, Var value) {
  if (tracer.hints.leaves_items_to_python) refuse_change(tracer, container);
  const AttributeStore store{container, std::move(key), value, position};
  const auto is_same_place = [&](const AttributeStore& other) {
    return other.owner == container && other.position == position;
  };
  if (std::ranges::none_of(tracer.outside.replaced_items(), is_same_place)) {
    tracer.outside.note_replaced({container, store.name, item_in(store), position});
  }
  std::vector<AttributeStore>& stores = tracer.path.stores;
  const auto earlier = std::ranges::find_if(stores, is_same_place);
  (earlier == stores.end() ? stores.emplace_back() : *earlier) = store;
  tracer.undo.will_change(container);
  item_in(store) = value;
}

void show_items_of_path(Tracer& tracer) {
  for (const AttributeStore& original : tracer.outside.replaced_items()) item_in(original) = original.value;
  for (const AttributeStore& store : tracer.path.stores) {
    if (store.position) item_in(store) = store.value;
  }
}

void guard_replaced_items(Tracer& tracer) {
  if (tracer.outside.replaced_items().empty()) return;
  // A copy, because looking adds guards.
  for (const Guard& read : std::vector(tracer.guards().checks)) {
    for (const AttributeStore& replaced : tracer.outside.replaced_items()) {
      if (!reads_behind(tracer, read, replaced)) continue;
      tracer.hints.leaves_items_to_python = true;
      throw Retrace{};
    }
  }
}

}  // namespace jitscope::python

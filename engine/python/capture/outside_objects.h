#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "engine/python/capture/path.h"
#include "engine/python/routines/form.h"

namespace jitscope::python {

/// What a capture has done to objects that existed before the call, or assumed of them. The guards against
/// their sharing come last, so that one can do for many.
class OutsideObjects {
 public:
  /// See run_time_lists.h. Each comes with the type of the scalars that the graph puts in.
  std::map<Slot, std::optional<ResultType>> changed_lists;
  std::set<Slot> lists_read_at_run_time;
  /// Those to which it appends scalars of more than one type.
  std::set<Slot> mixed_lists;
  std::set<Slot> run_time_dicts;
  /// The slots that hold the real lists which the graph makes, by where it makes them.
  std::map<Slot, Location> own_lists;
  /// See listed_objects.h. Each root that is a copy of a listed array comes with that, as a Listed.
  std::map<ValueId, Var> borrowed;
  /// Those that the instruction in progress writes.
  std::set<ValueId> written_borrowed;
  /// What the graph last puts into each list, if that is an array.
  std::map<Slot, Form> appended_arrays;
  /// For each attribute that is assigned to listed objects: the objects whose own the guards know.
  std::vector<std::pair<py::object, std::shared_ptr<std::vector<Slot>>>> listed_stores;
  /// The first items of lists, which only show what the others are like.
  std::set<Slot> models;
  /// Lists that a loop reads at run time although it could have been unrolled.
  std::set<Slot> opened_lists;
  /// Each with a function of its module.
  std::vector<std::pair<Slot, py::object>> assigned_globals;

  void note_dict(Slot dict) { dicts_.push_back(dict); }
  void note_attribute_store(Slot owner) { stored_to_.insert(owner); }
  /// They are taken not to share their attributes.
  void note_unshared(Slot one, Slot other) { unshared_pairs_.emplace(one, other); }
  /// An item of a list or dict that some path replaces, with the value that it came with.
  void note_replaced(AttributeStore original) { replaced_items_.push_back(std::move(original)); }

  [[nodiscard]] bool is_any_assigned() const { return !stored_to_.empty() || !replaced_items_.empty(); }
  [[nodiscard]] const std::vector<Slot>& dicts() const { return dicts_; }
  [[nodiscard]] const std::set<Slot>& stored_to() const { return stored_to_; }
  [[nodiscard]] const std::set<std::pair<Slot, Slot>>& unshared_pairs() const { return unshared_pairs_; }
  [[nodiscard]] const std::vector<AttributeStore>& replaced_items() const { return replaced_items_; }

 private:
  std::vector<Slot> dicts_;
  std::set<Slot> stored_to_;
  std::set<std::pair<Slot, Slot>> unshared_pairs_;
  std::vector<AttributeStore> replaced_items_;
};

}  // namespace jitscope::python

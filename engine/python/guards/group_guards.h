#pragma once

#include <span>

#include "engine/python/api/slots.h"

/// Tests of every pair among many objects, such as a model's parameters, by sorting.
namespace jitscope::python {

/// Up to this many pairs get a guard each, which can name both of its objects.
constexpr size_t most_pairs_guarded_singly = 24;

bool any_share_attributes(const Slots& slots, std::span<const Slot> objects);
/// Whether any of the first `written` arrays may overlap another of them all.
bool any_share_memory(const Slots& slots, std::span<const Slot> arrays, size_t written);

}  // namespace jitscope::python

#include "engine/python/capture/sparse_reading.h"

#include "engine/python/api/sparse_objects.h"

namespace jitscope::python {
namespace {

/// Guards the parts of one sparse object. Each step gives nothing if its part is not as it should be.
class SparseReader {
 public:
  SparseReader(Tracer& tracer, Slot slot) : tracer_(tracer), slot_(slot), label_(tracer.label_of(slot)) {}

  std::optional<Sizes> shape(size_t rank) {
    Var part = fetch(SparsePart::shape, ".shape");
    if (part == nullptr) return std::nullopt;
    PyObject* tuple = tracer_.object_of(part).ptr();
    ArrayFacts facts{.shape = std::vector<npy_intp>(rank)};
    for (size_t axis = 0; axis < rank && PyTuple_CheckExact(tuple) && axis < py::len(tuple); ++axis) {
      PyObject* item = PyTuple_GET_ITEM(tuple, axis);
      if (PyLong_CheckExact(item)) facts.shape[axis] = guarded(PyNumber_AsSsize_t(item, nullptr));
    }
    if (!tracer_.observe({.kind = Guard::Kind::has_extents, .subject = part->slot.value(), .array = facts})) {
      return std::nullopt;
    }
    return sizes_of(facts, part->slot.value(), ExtentInput::Kind::item);
  }

  /// Its first extent is free.
  Var items(SparsePart which, const char* name, bool is_vector) {
    Var part = fetch(which, name);
    if (part == nullptr) return nullptr;
    const Slot slot = part->slot.value();
    PyObject* object = tracer_.object_of(part).ptr();
    ArrayFacts facts = PyArray_CheckExact(object) ? ArrayFacts::of(as_array(object)) : ArrayFacts{};
    if (is_vector || facts.shape.empty()) facts.shape.resize(1);
    for (npy_intp& extent : facts.shape) extent = guarded(extent);
    facts.shape[0] = ArrayFacts::any_extent;
    const std::optional<DType> dtype = dtype_from_number(facts.type_number);
    if (!tracer_.observe({.kind = Guard::Kind::has_items, .subject = slot, .array = facts}) || !dtype) {
      return nullptr;
    }
    const Sizes shape = sizes_of(facts, slot, ExtentInput::Kind::count);
    const ValueId id =
        tracer_.builder.input(*dtype, dense_layout(shape, item_bytes(*dtype), c_order(shape.size())));
    tracer_.add_input(id, slot);
    part->state = var::Array{id};
    return part;
  }

 private:
  Var fetch(SparsePart part, const char* name) {
    return tracer_.fetch({.kind = Guard::Kind::fetch_sparse_part, .subject = slot_, .with = {.part = part}},
                         label_ + name);
  }

  [[nodiscard]] npy_intp guarded(npy_intp extent) const {
    return tracer_.options.single_op && extent >= 2 ? ArrayFacts::any_extent : extent;
  }

  Sizes sizes_of(const ArrayFacts& facts, Slot slot, ExtentInput::Kind kind) {
    Sizes sizes;
    for (int axis = 0; axis < std::ssize(facts.shape); ++axis) {
      const bool is_free = facts.shape[axis] == ArrayFacts::any_extent;
      sizes.push_back(is_free ? tracer_.add_extent_input({0, slot, axis, kind}) : facts.shape[axis]);
    }
    return sizes;
  }

  Tracer& tracer_;
  Slot slot_;
  std::string label_;
};

}  // namespace

Variable::State read_sparse(Tracer& tracer, Slot slot, SparseFormat format) {
  const bool has_rows = format == SparseFormat::rows;
  SparseReader reader(tracer, slot);
  std::optional<Sizes> shape = reader.shape(has_rows ? 1 : 2);
  Var values = shape ? reader.items(SparsePart::values, has_rows ? ".values" : ".data", !has_rows) : nullptr;
  if (values == nullptr) return var::Object{};
  const Builder& builder = tracer.builder;
  const Sizes& own = builder.shape(tracer.as<var::Array>(values)->id);
  shape->insert(shape->end(), own.begin() + 1, own.end());
  var::Sparse sparse{slot, {format, std::move(*shape)}, values};
  Values& indices = sparse.structure.indices;
  for (const SparsePart part : {SparsePart::first_indices, SparsePart::second_indices}) {
    const bool is_first = part == SparsePart::first_indices;
    if (has_rows && !is_first) break;
    Var found = reader.items(part, is_first ? " (rows)" : " (columns)", true);
    if (found == nullptr) return var::Object{};
    const DType dtype = builder.dtype(indices.emplace_back(tracer.as<var::Array>(found)->id));
    if ((dtype != DType::int32 && dtype != DType::int64) || dtype != builder.dtype(indices[0])) {
      return var::Object{};
    }
  }
  return sparse;
}

}  // namespace jitscope::python

#include "engine/python/routines/extreme_positions.h"

#include <array>
#include <cstring>

#include "engine/python/api/numpy_api.h"
#include "engine/python/routines/sharing.h"

namespace jitscope::python {
namespace {

class ExtremePositions final : public Routine {
 public:
  ExtremePositions(std::string its_name, PyArray_ArgFunc* find, DType dtype)
      : Routine(std::move(its_name), Effect::none), find_(find), dtype_(dtype) {}

  [[nodiscard]] bool run(const RoutineCall& call) const override {
    const int64_t rows = call.count(1);
    if (rows == 0) return true;
    const int64_t length = call.count(0) / rows;
    const double all_ns = estimated_ns(call);
    if (all_ns >= long_routine_ns) CallContext::of(call).interpreter.step_aside();
    char* const items = call.data(0);
    int64_t* const found = &call.item<int64_t>(1);
    // A search of a mask ends at its first answer.
    if (rows == 1 && all_ns >= shared_from_ns && dtype_ != DType::boolean) {
      *found = position_by_parts(call, items, length);
      return true;
    }
    share_items(call, rows, 1, all_ns, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) found[row] = position(at(items, row * length), length);
    });
    return true;
  }

  [[nodiscard]] double estimated_ns(const RoutineCall& call) const override {
    constexpr double bytes_per_ns = 32;
    constexpr double ns_per_row = 10;
    return static_cast<double>(call.count(0) * item_bytes(dtype_)) / bytes_per_ns +
           ns_per_row * static_cast<double>(call.count(1));
  }

 private:
  static constexpr double shared_from_ns = 100'000;

  [[nodiscard]] char* at(char* items, int64_t index) const { return items + index * item_bytes(dtype_); }

  [[nodiscard]] int64_t position(char* items, int64_t length) const {
    npy_intp index = 0;
    find_(items, length, &index, nullptr);
    return index;
  }

  /// The same function then picks among the parts' winners, so ties and NaNs go as they would in one piece.
  [[nodiscard]] int64_t position_by_parts(const RoutineCall& call, char* items, int64_t length) const {
    constexpr int64_t parts = 32;
    std::array<int64_t, parts> positions{};
    std::array<int64_t, parts> room{};
    char* const winners = reinterpret_cast<char*>(room.data());
    share_items(call, parts, 1, estimated_ns(call), [&](int64_t begin, int64_t end) {
      for (int64_t part = begin; part < end; ++part) {
        const int64_t first = part * length / parts;
        positions.at(part) = first + position(at(items, first), (part + 1) * length / parts - first);
        std::memcpy(at(winners, part), at(items, positions.at(part)), item_bytes(dtype_));
      }
    });
    return positions.at(position(winners, parts));
  }

  PyArray_ArgFunc* find_;
  DType dtype_;
};

}  // namespace

std::shared_ptr<const Routine> extreme_positions(Reduction extreme, DType dtype) {
  const py::object descriptor = descriptor_of(dtype);
  const PyArray_ArrFuncs* functions =
      PyDataType_GetArrFuncs(reinterpret_cast<PyArray_Descr*>(descriptor.ptr()));
  return extreme == Reduction::maximum
             ? std::make_shared<ExtremePositions>("numpy.argmax", functions->argmax, dtype)
             : std::make_shared<ExtremePositions>("numpy.argmin", functions->argmin, dtype);
}

}  // namespace jitscope::python

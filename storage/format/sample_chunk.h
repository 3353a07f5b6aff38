#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "engine/records/samples.h"

/// A chunk holds varints: the main thread; the new thread names, frames and stacks; runs of samples, each of
/// one thread without a gap; and the memory samples. Each list starts with its length. A text is 0, its
/// length and its bytes the first time in a series, and later its number.
namespace jitscope::storage {

/// A row of `sample_chunks`.
struct SampleChunk {
  enum class Kind : uint8_t {
    first,   ///< It starts a series.
    next,    ///< It uses the names, frames and stacks of those before it in its process's series.
    folded,  ///< It stands alone, and its samples say how long but not when.
  };

  Kind kind = Kind::first;
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  /// The time in which a thread did work, or waited in the program's own code.
  int64_t work_ns = 0;
  std::string data;
};

std::string_view name_of(SampleChunk::Kind kind);
/// Throws UserError.
SampleChunk::Kind sample_chunk_kind_named(std::string_view name);

/// Packs the samples of one process. Times are kept to the microsecond, and memory to the kibibyte.
class SampleEncoder {
 public:
  /// It must not be empty. Times in the chunk count from `origin_ns`, and those before it are cut off.
  SampleChunk encode(SamplesTaken taken, int64_t origin_ns);

 private:
  void put_text(std::string& bytes, const std::string& text);
  void put_definitions(std::string& bytes, const SampleBlock& block, size_t first_frame, size_t first_stack);

  StackBuilder stacks_;
  std::unordered_map<std::string, uint64_t> texts_;
  std::map<ThreadId, std::string> thread_names_;
  size_t series_bytes_ = 0;
};

/// Unpacks the chunks of one process, in order. Throws UserError on damage.
class SampleDecoder {
 public:
  /// The ids in its results are those of `stacks`.
  explicit SampleDecoder(StackBuilder& stacks) : stacks_(stacks) {}

  SampleBlock decode(SampleChunk::Kind kind, int64_t start_ns, std::string_view bytes);

 private:
  std::string take_text(std::string_view& bytes);
  void take_definitions(std::string_view& bytes, SampleBlock& block);

  StackBuilder& stacks_;
  /// By their numbers in the series.
  std::vector<std::string> texts_;
  std::vector<FrameId> frames_;
  std::vector<StackId> nodes_{empty_stack};
};

}  // namespace jitscope::storage

// The aclmdlRI functions, which older releases lack.

#include <utility>

#include "tests/doubles/ascend/runtime.h"

namespace cann_double {
namespace {

struct Graph {
  int device = 0;
  std::vector<Work> work;
};

std::map<const void*, std::shared_ptr<const Graph>>& graphs() {
  static auto* const live = new std::map<const void*, std::shared_ptr<const Graph>>;
  return *live;
}

}  // namespace

extern "C" {

int aclmdlRICaptureBegin(void* on, int mode) {
  return serve(__func__, Needs::context, [&] {
    Stream& stream = stream_of(on);
    require(mode >= 0 && mode <= 2, bad_parameter, "there is no such mode");
    require(!stream.capture, stream_is_capturing, "the stream is being captured already");
    ++knobs().captures_begun;
    if (chip() == Chip::first_910 || chip() == Chip::edge_310b) {
      fail(feature_unsupported, "this chip cannot capture");
    }
    if (knobs().fail_capture_begin != 0) fail(knobs().fail_capture_begin, "the capture cannot begin");
    reserve_stream();
    stream.capture = Capture{std::this_thread::get_id(), mode};
    ++knobs().open_captures;
  });
}

int aclmdlRICaptureEnd(void* on, void** graph) {
  return serve(__func__, Needs::context, [&] {
    constexpr int relaxed_mode = 2;
    Stream& stream = stream_of(on);
    require(stream.capture.has_value(), stream_is_not_capturing, "the stream is not being captured");
    require(stream.capture->mode == relaxed_mode || stream.capture->thread == std::this_thread::get_id(),
            ended_on_wrong_thread, "another thread began the capture");
    Capture capture = *std::exchange(stream.capture, std::nullopt);
    --knobs().open_captures;
    if (capture.is_invalid) fail(capture_invalidated, "the capture has become invalid");
    *graph = new_handle();
    graphs()[*graph] = std::make_shared<Graph>(Graph{stream.device, std::move(capture.work)});
    ++knobs().live_graphs;
  });
}

int aclmdlRIExecuteAsync(void* handle, void* on) {
  return serve(__func__, Needs::context, [&] {
    const std::shared_ptr<const Graph>& graph = look_up(graphs(), handle, "this is no graph");
    Stream& stream = stream_of(on);
    require(stream.device == graph->device, stream_of_another_context, "the graph is of another device");
    require(!stream.capture, stream_is_capturing, "a graph cannot be captured");
    const auto run = [work = &graph->work] {
      for (const Work& each : *work) each.run();
    };
    enqueue(stream, {run, {graph}});
    ++knobs().graph_launches;
  });
}

int aclmdlRIDestroy(void* handle) {
  return serve(__func__, Needs::context, [&] {
    require(look_up(graphs(), handle, "this is no graph").use_count() == 1, bad_parameter,
            "a launch of the graph is still queued");
    graphs().erase(handle);
    --knobs().live_graphs;
  });
}

}  // extern "C"

}  // namespace cann_double

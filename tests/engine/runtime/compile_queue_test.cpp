#include "engine/runtime/compile_queue.h"

#include <gmock/gmock.h>

#include <array>
#include <thread>

#include "engine/graph/builder.h"

namespace jitscope {
namespace {

/// Products need no generated code, and this many keep the scheduler busy for some milliseconds.
std::shared_ptr<CompileJob> job_of_many_products() {
  constexpr int products = 5000;
  Builder builder;
  builder.begin_site({"matmul"});
  ValueId matrix = builder.input(DType::float64, dense_layout({4, 4}, 8, c_order(2)));
  for (int done = 0; done < products; ++done) matrix = builder.matmul({}, matrix, matrix);
  builder.end_block(Leave{builder.add_exit({{matrix}, "return"})});
  return std::make_shared<CompileJob>(std::make_shared<const Graph>(builder.finish()), Target{});
}

const CompileResult& result_of(const std::shared_ptr<CompileJob>& job) {
  while (!CompileQueue::shared().wait_for(job, std::chrono::milliseconds(1))) {
  }
  return job->result;
}

TEST(CompileQueue, AJobWithinItsAllowanceIsCompiled) {
  const std::shared_ptr<CompileJob> job = job_of_many_products();
  EXPECT_TRUE(result_of(job).error.empty());
  EXPECT_NE(job->result.executable, nullptr);
}

TEST(CompileQueue, AJobThatOverrunsIsGivenUp) {
  const std::shared_ptr<CompileJob> job = job_of_many_products();
  job->allowed_ns = 1;
  EXPECT_THAT(result_of(job).error.text(), testing::HasSubstr("given up"));
  EXPECT_EQ(job->result.executable, nullptr);
}

TEST(CompileQueue, AJobOnHoldIsPassedOverUntilItIsResumed) {
  CompileQueue& queue = CompileQueue::shared();
  const auto submit = [&, graph = job_of_many_products()->graph] { return queue.submit(graph, {}); };
  const auto await = [&](const CompileJob& job) {
    while (!queue.is_done(job)) std::this_thread::yield();
  };
  // These keep the thread from the held one until it is held.
  const std::array before{submit(), submit(), submit(), submit(), submit(), submit()};
  const std::shared_ptr<CompileJob> held = submit();
  held->is_on_hold = true;
  await(*submit());
  EXPECT_FALSE(queue.is_done(*held));
  queue.resume(*held);
  await(*held);
  EXPECT_NE(held->result.executable, nullptr);
}

}  // namespace
}  // namespace jitscope

#pragma once

#include <QObject>
#include <atomic>
#include <functional>
#include <memory>
#include <stop_token>

namespace jitscope::views {

/// Work that follows a live program rests this many times as long as it took, to leave the cores to the
/// program that it times.
inline constexpr int64_t restPerWork = 3;

/// Does one thing at a time off the GUI thread. Of the requests that wait, only the newest is kept.
/// Work must own all that it uses, because it may outlive whoever asked for it.
class Job : public QObject {
  Q_OBJECT

 public:
  enum class Pace : uint8_t {
    replace,  ///< What is running is cancelled, and its result discarded.
    follow,   ///< It finishes first, so a stream of requests still gives results.
  };

  struct Context {
    std::stop_source source;
    std::stop_token stop = source.get_token();
    /// For work that can tell.
    std::atomic<int> done = 0;
    std::atomic<int> total = 0;
    int64_t startNs = 0;
  };

  /// `title` tells people what they are waiting for.
  explicit Job(QString title, QObject* parent = nullptr);
  ~Job() override;

  /// `work(Context&)` runs on another thread, and `accept` gets its result on this one.
  template <class Work, class Accept>
  void submit(Pace pace, Work work, Accept accept) {
    enqueue(pace, [work = std::move(work), accept = std::move(accept)](Context& context) -> Ending {
      return [result = work(context), accept]() mutable { accept(std::move(result)); };
    });
  }
  void cancel();

  [[nodiscard]] const QString& title() const { return title_; }
  /// Null while nothing runs.
  [[nodiscard]] const Context* running() const { return running_.get(); }

  [[nodiscard]] int64_t lastTookNs() const { return lastTookNs_; }

  /// The one that has run longest, or null.
  static Job* oldestBusy();
  static void waitForAll();

 signals:
  void failed(const QString& message);
  /// Nothing runs or waits any more, whatever came of it.
  void rested();

 private:
  using Ending = std::function<void()>;
  using Task = std::function<Ending(Context&)>;

  void enqueue(Pace pace, Task task);
  void launch();
  void finish(const Ending& ending, const QString& error);

  QString title_;
  Task waiting_;
  int64_t lastTookNs_ = 0;
  std::shared_ptr<Context> running_;
};

}  // namespace jitscope::views

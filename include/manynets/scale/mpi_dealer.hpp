// Dealing chunks to MPI ranks as they become free.
//
// Every rank works on a second thread, while its calling thread does all the MPI. That thread
// sleeps between polls, because a blocking call would spin on a core that could be training.
// Plain messages are used because one-sided ones wait while their target computes.
#pragma once

#include <manynets/core/error.hpp>
#include <manynets/scale/dealer.hpp>

#include <mpi.h>

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace manynets::inline MANYNETS_ISA {
namespace detail {

inline constexpr std::chrono::milliseconds mpi_poll_interval{2};

/// What a worker has to tell rank 0.
struct RankNews {
  static constexpr int size = 5;
  std::int64_t finished = 0, samples = 0, wants_ticket = 0, ended = 0, failed = 0;
  bool any() const { return finished != 0 || wants_ticket != 0 || ended != 0; }
};

/// The worker's side of the dealer, and the calling thread's view of it.
class Mailbox final : public Dealer {
 public:
  std::optional<Index> draw() override {
    post([&] { news_.wants_ticket = 1; });
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return answered_; });
    answered_ = false;
    return ticket_ < 0 ? std::nullopt : std::optional<Index>(ticket_);
  }
  void finished(Index models, Index samples) override {
    post([&] {
      news_.finished += models;
      news_.samples += samples;
    });
  }
  void end(bool failed) {
    post([&] {
      news_.ended = 1;
      news_.failed = failed ? 1 : 0;
    });
  }

  /// Waits for news, but no longer than one poll.
  RankNews collect() {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, mpi_poll_interval, [&] { return news_.any(); });
    return std::exchange(news_, {});
  }
  void answer(std::int64_t ticket) {
    post([&] {
      ticket_ = ticket;
      answered_ = true;
    });
  }

 private:
  template <class Change>
  void post(const Change& change) {
    const std::lock_guard lock(mutex_);
    change();
    changed_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  RankNews news_;
  std::int64_t ticket_ = -1;
  bool answered_ = false;
};

/// A private copy of a communicator, so that our messages never meet the caller's.
class Ranks {
 public:
  explicit Ranks(MPI_Comm communicator) {
    int started = 0, level = MPI_THREAD_SINGLE;
    MPI_Initialized(&started);
    if (started != 0) MPI_Query_thread(&level);
    require(level >= MPI_THREAD_FUNNELED, "MPI", started != 0 ? "single-threaded" : "not started",
            "needs MPI_Init_thread with at least MPI_THREAD_FUNNELED");
    MPI_Comm_dup(communicator, &ranks_);
    MPI_Comm_set_errhandler(ranks_, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(ranks_, &rank_);
    MPI_Comm_size(ranks_, &size_);
  }
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;
  ~Ranks() { MPI_Comm_free(&ranks_); }

  int rank() const { return rank_; }

  /// Runs `work(dealer)` on every rank, with one sequence of tickets, and `on_finished` on rank 0.
  /// Dealing stops if either returns false or throws. An exception reaches every rank.
  template <class Work>
  void deal(const OnFinished& on_finished, const Work& work) const {
    Mailbox mailbox;
    std::exception_ptr work_error, callback_error;
    std::thread worker([&] {
      bool complete = false;
      try {
        complete = work(mailbox);
      } catch (...) {
        work_error = std::current_exception();
      }
      mailbox.end(!complete);
    });
    if (rank_ == 0) {
      LocalDealer tickets([&](Index models, Index samples) {
        try {
          return !callback_error && on_finished(models, samples);
        } catch (...) {
          callback_error = std::current_exception();
          return false;
        }
      });
      serve(mailbox, tickets);
    } else {
      relay(mailbox);
    }
    worker.join();
    share(work_error ? work_error : callback_error);
  }

  /// Every rank's text, on every rank.
  std::vector<std::string> gather(const std::string& mine) const {
    MPI_Request arrived = MPI_REQUEST_NULL;
    MPI_Ibarrier(ranks_, &arrived);
    wait(arrived);
    const auto ranks = static_cast<std::size_t>(size_);
    const int length = static_cast<int>(mine.size());
    std::vector<int> lengths(ranks), starts(ranks + 1);
    MPI_Allgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, ranks_);
    for (std::size_t r = 0; r < ranks; ++r) starts[r + 1] = starts[r] + lengths[r];
    std::vector<char> joined(static_cast<std::size_t>(starts.back()) + 1);
    MPI_Allgatherv(mine.data(), length, MPI_CHAR, joined.data(), lengths.data(), starts.data(),
                   MPI_CHAR, ranks_);
    std::vector<std::string> all(ranks);
    for (std::size_t r = 0; r < ranks; ++r) {
      all[r].assign(joined.data() + starts[r], joined.data() + starts[r + 1]);
    }
    return all;
  }

  /// Throws on every rank if any has an error: its own there, and a copy of the text elsewhere.
  void share(const std::exception_ptr& error) const {
    std::string message;
    try {
      if (error) std::rethrow_exception(error);
    } catch (const std::exception& thrown) {
      message = text("rank ", rank_, ": ", thrown.what());
    } catch (...) {
      message = text("rank ", rank_, ": an exception of unknown type");
    }
    const auto messages = gather(message);
    if (error) std::rethrow_exception(error);
    for (const std::string& other : messages) {
      if (!other.empty()) throw std::runtime_error(other);
    }
  }

 private:
  static void wait(MPI_Request& request) {
    for (int done = 0;;) {
      MPI_Test(&request, &done, MPI_STATUS_IGNORE);
      if (done != 0) return;
      std::this_thread::sleep_for(mpi_poll_interval);
    }
  }

  /// Whether a message waits. The first probe may only move it into MPI's queue.
  bool has_message(int from, MPI_Status* status) const {
    int waiting = 0;
    for (int probe = 0; probe < 2 && waiting == 0; ++probe) {
      MPI_Iprobe(from, 0, ranks_, &waiting, status);
    }
    return waiting != 0;
  }

  void serve(Mailbox& mailbox, LocalDealer& tickets) const {
    int working = size_;
    const auto handle = [&](const RankNews& news, const auto& answer) {
      if (news.finished != 0) tickets.finished(news.finished, news.samples);
      if (news.failed != 0) tickets.stop();
      if (news.wants_ticket != 0) answer(tickets.draw().value_or(-1));
      if (news.ended != 0) --working;
    };
    while (working > 0) {
      handle(mailbox.collect(), [&](std::int64_t ticket) { mailbox.answer(ticket); });
      for (MPI_Status status; has_message(MPI_ANY_SOURCE, &status);) {
        RankNews news;
        MPI_Recv(&news, RankNews::size, MPI_INT64_T, status.MPI_SOURCE, 0, ranks_,
                 MPI_STATUS_IGNORE);
        handle(news, [&](std::int64_t ticket) {
          MPI_Send(&ticket, 1, MPI_INT64_T, status.MPI_SOURCE, 0, ranks_);
        });
      }
    }
  }

  void relay(Mailbox& mailbox) const {
    for (RankNews news; news.ended == 0;) {
      news = mailbox.collect();
      if (news.any()) MPI_Send(&news, RankNews::size, MPI_INT64_T, 0, 0, ranks_);
      if (news.wants_ticket == 0) continue;
      while (!has_message(0, MPI_STATUS_IGNORE)) std::this_thread::sleep_for(mpi_poll_interval);
      std::int64_t ticket = -1;
      MPI_Recv(&ticket, 1, MPI_INT64_T, 0, 0, ranks_, MPI_STATUS_IGNORE);
      mailbox.answer(ticket);
    }
  }

  MPI_Comm ranks_ = MPI_COMM_NULL;
  int rank_ = 0, size_ = 1;
};

}  // namespace detail
}  // namespace manynets::inline MANYNETS_ISA

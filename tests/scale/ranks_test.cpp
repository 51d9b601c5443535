// Dealing among MPI ranks, with sleeps for work. lstm_fleet.sh runs real fits on ranks.
#include <manynets/scale/mpi_dealer.hpp>

#include <algorithm>
#include <iostream>

namespace {

using manynets::Index;
using manynets::detail::Dealer;
using manynets::detail::Ranks;

int failures = 0;

void check(bool holds, const char* claim) {
  if (holds) return;
  std::cerr << "FAILED: " << claim << '\n';
  ++failures;
}

/// Draws the tickets below `count`, and gives them as one byte each.
std::string work_through(Dealer& dealer, Index count, int milliseconds) {
  std::string mine;
  for (auto ticket = dealer.draw(); ticket && *ticket < count; ticket = dealer.draw()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
    mine += static_cast<char>(*ticket);
    dealer.finished(1, 10);
  }
  return mine;
}

void a_slow_rank_gets_less(const Ranks& ranks, int slow) {
  constexpr Index count = 45;
  Index models = 0, samples = 0;
  std::string mine;
  const auto count_up = [&](Index more_models, Index more_samples) {
    models += more_models;
    samples += more_samples;
    return true;
  };
  ranks.deal(count_up, [&](Dealer& dealer) {
    mine = work_through(dealer, count, ranks.rank() == slow ? 120 : 30);
    return true;
  });
  const auto all = ranks.gather(mine);
  std::string drawn, expected;
  for (const std::string& tickets : all) drawn += tickets;
  for (char ticket = 0; ticket < count; ++ticket) expected += ticket;
  std::ranges::sort(drawn);
  check(drawn == expected, "every ticket is drawn once");
  check(ranks.rank() == 0 ? models == count && samples == 10 * count : models == 0,
        "rank 0, and no other, hears of all the work");
  const std::size_t fewest = all[static_cast<std::size_t>(slow)].size();
  check(fewest > 0, "the slow rank works too");
  check(ranks.rank() == slow || 2 * mine.size() > 3 * fewest, "the others take up its work");
}

void an_error_reaches_every_rank(const Ranks& ranks, int failing, bool in_callback) {
  std::string message, mine;
  const auto callback = [&](Index /*models*/, Index /*samples*/) {
    if (in_callback) throw std::runtime_error("disk full");
    return true;
  };
  try {
    ranks.deal(callback, [&](Dealer& dealer) {
      if (!in_callback && ranks.rank() == failing) throw std::runtime_error("disk full");
      mine = work_through(dealer, 120, 30);
      return true;
    });
  } catch (const std::runtime_error& error) {
    message = error.what();
  }
  const std::string from = ranks.rank() == failing ? "" : "rank " + std::to_string(failing) + ": ";
  check(message == from + "disk full", "every rank throws, naming the one that failed");
  check(mine.size() < 30, "dealing stops after an error");
}

}  // namespace

int main() {
  try {
    const Ranks too_early(MPI_COMM_WORLD);
    check(false, "MPI that has not been started is refused");
  } catch (const manynets::UsageError&) {  // NOLINT(bugprone-empty-catch): as it should
  }
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  {
    const Ranks ranks(MPI_COMM_WORLD);
    for (const int rank : {0, 1}) {
      a_slow_rank_gets_less(ranks, rank);
      an_error_reaches_every_rank(ranks, rank, false);
    }
    an_error_reaches_every_rank(ranks, 0, true);
  }
  MPI_Finalize();
  return failures == 0 ? 0 : 1;
}

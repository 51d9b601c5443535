// What main.cpp asks of a peer in C++.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "../../workloads.hpp"

namespace bench {

using Sides = std::map<std::string, std::function<Outcome()>>;

/// Each of the peer's forms, by name. They borrow the problem.
Sides sides_of(const Problem& problem, int threads);

}  // namespace bench

// Tests of behaviour train run-time nets, whose kernels the engine has compiled already.
// tests/runtime/ shows that they give the static nets' bits.
#pragma once

#include <manynets/runtime.hpp>

#include "support/fleets.hpp"

template <class T = double>
using DescribedFleet = mn::Fleet<mn::runtime::Net, T>;

/// The same models, with a `runtime::Net` of the same layers.
template <class Net, class T>
DescribedFleet<T> described(const mn::Fleet<Net, T>& fleet) {
  auto storage = mn::detail::Access::storage(fleet);
  storage.architecture = mn::runtime::Net(fleet.architecture().summary()).architecture();
  return mn::detail::Access::make<DescribedFleet<T>>(std::move(storage));
}

template <class Net, class T = double>
DescribedFleet<T> described_fleet(Index models, mn::Id first_id = 0) {
  return described(make_fleet<Net, T>(models, first_id));
}

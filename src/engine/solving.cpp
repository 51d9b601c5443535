// Levenberg-Marquardt, for equations and in the solver of control problems.
#include <manynets/control/reader.hpp>
#include <manynets/control/run.hpp>
#include <manynets/equations/polish.hpp>

namespace manynets::inline MANYNETS_ISA::detail {
MANYNETS_COMPILE(MANYNETS_POLISHING)
namespace hjb {
MANYNETS_COMPILE(MANYNETS_SOLVING)
MANYNETS_COMPILE(MANYNETS_READING)
}  // namespace hjb
}  // namespace manynets::inline MANYNETS_ISA::detail

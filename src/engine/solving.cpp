// The solver of control problems.
#include <manynets/control/reader.hpp>
#include <manynets/control/run.hpp>

namespace manynets::inline MANYNETS_ISA::detail::hjb {
MANYNETS_COMPILE(MANYNETS_SOLVING)
MANYNETS_COMPILE(MANYNETS_READING)
}  // namespace manynets::inline MANYNETS_ISA::detail::hjb

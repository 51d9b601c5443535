// Levenberg-Marquardt.
#include <manynets/equations/polish.hpp>

namespace manynets::inline MANYNETS_ISA::detail {
MANYNETS_COMPILE(MANYNETS_POLISHING)
}  // namespace manynets::inline MANYNETS_ISA::detail

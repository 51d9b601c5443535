// The kernels of nets that are chosen at run time.
#include <manynets/runtime.hpp>

namespace manynets::inline MANYNETS_ISA::detail {
MANYNETS_COMPILE(MANYNETS_RUNTIME)
MANYNETS_NET_BUILDER(MANYNETS_INSTANCE)
}  // namespace manynets::inline MANYNETS_ISA::detail

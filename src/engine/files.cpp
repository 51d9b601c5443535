// Model files and streams.
#include <manynets/scale.hpp>

namespace manynets::inline MANYNETS_ISA::detail {
MANYNETS_COMPILE(MANYNETS_MODEL_FILES)
MANYNETS_COMPILE(MANYNETS_STREAMS)
}  // namespace manynets::inline MANYNETS_ISA::detail

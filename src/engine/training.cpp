// The training loop, which serves every net.
#include <manynets/train/trainer.hpp>

namespace manynets::inline MANYNETS_ISA::detail {
MANYNETS_COMPILE(MANYNETS_TRAINING)
MANYNETS_INSTANCE(MANYNETS_SAME_FLAGS)
}  // namespace manynets::inline MANYNETS_ISA::detail

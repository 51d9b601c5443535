// The training loop, which serves every net.
#include <manynets/train/trainer.hpp>

namespace manynets::inline MANYNETS_ISA::detail {
MANYNETS_COMPILE(MANYNETS_TRAINING)
}  // namespace manynets::inline MANYNETS_ISA::detail

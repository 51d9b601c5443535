// Picks the nets that were compiled for the instruction set that libmanynets uses.
#include <manynets.h>

#include <string_view>

#include "forecast/models/nets.hpp"

namespace forecast {

using MakeNets = decltype(Nets::make);

// clang-format off
namespace native { MakeNets make_nets; }
namespace sse2 { MakeNets make_nets; }
namespace avx2 { MakeNets make_nets; }
namespace avx512 { MakeNets make_nets; }
// clang-format on

std::unique_ptr<Nets> Nets::make(const Design& design, const Settings& settings, std::size_t slots,
                                 std::size_t saved, const std::filesystem::path& path) {
#if MANYNETS_MODULE_COUNT == 1
  MakeNets* const make = native::make_nets;
#else
  const std::string_view set = mn_instruction_set();
  MakeNets* const make = set == "avx512" ? avx512::make_nets
                         : set == "avx2" ? avx2::make_nets
                                         : sse2::make_nets;
#endif
  return make(design, settings, slots, saved, path);
}

}  // namespace forecast

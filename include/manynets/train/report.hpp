#include <manynets/former_paths.hpp>

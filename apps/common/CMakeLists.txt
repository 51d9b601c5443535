# The headers here need no target: every program of ours includes them as "common/NAME.hpp".
manynets_add_folders()

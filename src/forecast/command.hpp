// The command line, which the program and the Python package's command share.
#pragma once

namespace forecast {

/// Takes and returns what `main` does.
int command(int argc, char** argv);

}  // namespace forecast

// From one sales table to a forecast for each product. See docs/forecast.md.
#include "forecast/command.hpp"

int main(int argc, char** argv) { return forecast::command(argc, argv); }

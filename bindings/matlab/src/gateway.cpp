// The MEX function: finds a command, and raises its error once every destructor has run.
// The gateway keeps to C++11, which `mex` compiles without flags in every supported compiler.
#include <new>
#include <stdexcept>

#include "commands.hpp"

namespace gateway {
namespace {

Results free_handle(Arguments& in) {
  const mn_handle handle = in.handle("the object");
  CHECKED(mn_free, handle);
  forget_gradients(handle);
  forget_tables(handle);
  return {};
}

Results about(Arguments&) {
  return {record({{"Version", text(LIBRARY(mn_version)())},
                  {"InstructionSet", text(LIBRARY(mn_instruction_set)())}})};
}

Results list_options(Arguments& in) {
  const Words names = option_names(in.take("the group").text());
  return {cell_column(count_of(names), [&](std::int64_t i) { return text(names[to_size(i)]); })};
}

Commands start_up() {
  mexLock();      // `clear mex` must not unload the code that a job's thread runs
  mexAtExit([] {  // the newest first, since a job may be using an older one's thread
    while (!jobs().empty()) jobs().erase(jobs().rbegin()->first);
  });
  Commands all = {{"free", free_handle}, {"about", about}, {"option_names", list_options}};
  for (const Commands& part : {data_commands(), fleet_commands(), prediction_commands(),
                               trainer_commands(), stream_commands(), job_commands()}) {
    all.insert(part.begin(), part.end());
  }
  return all;
}

void dispatch(int wanted, mxArray** outputs, Arguments in) {
  static const Commands commands = start_up();
  const Value name = in.take("the command");
  const auto command = commands.find(name.text());
  if (command == commands.end()) name.reject("the gateway has none such: run manynets.build");
  const Results results = command->second(in);
  for (std::size_t i = 0; i < results.size() && (i == 0 || i < to_size(wanted)); ++i) {
    outputs[i] = results[i];
  }
}

/// Gives false, and the arguments of the interpreter's `error`, if the command failed.
bool try_to_dispatch(int wanted, mxArray** outputs, Arguments in, mxArray* (&failure)[3]) {
  Error error{"manynets:outOfMemory", "out of memory"};
  try {
    dispatch(wanted, outputs, in);
    return true;
  } catch (const Error& thrown) {
    error = thrown;
  } catch (const std::bad_alloc&) {     // NOLINT(bugprone-empty-catch)
  } catch (const std::length_error&) {  // NOLINT(bugprone-empty-catch)
  }
  failure[0] = text(error.id);
  failure[1] = text("manynets: %s");
  failure[2] = text(error.message);
  return false;
}

}  // namespace
}  // namespace gateway

// Raising an error may jump over destructors, so nothing here has one. Octave's mexErrMsgIdAndTxt
// would put the gateway's name before the message.
void mexFunction(int nlhs, mxArray* plhs[], int nrhs, const mxArray* prhs[]) {
  mxArray* failure[3] = {};
  if (!gateway::try_to_dispatch(nlhs, plhs, {prhs, nrhs}, failure)) {
    mexCallMATLAB(0, nullptr, 3, failure, "error");
  }
}

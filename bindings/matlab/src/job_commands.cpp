// The commands by which the interpreter's loop follows a job.
#include "commands.hpp"

namespace gateway {
namespace {

Results create(Arguments&) {
  static std::uint64_t last = 0;
  jobs()[++last].reset(new Job);
  return {handle_value(last)};
}

Results destroy(Arguments& in) {
  jobs().erase(in.handle("the job"));
  return {};
}

/// Gives the event's kind, the share that is done, and two values that depend on the kind.
Results next(Arguments& in) {
  Job& job = in.job();
  const Event event = job.next(in.take("stop").flag());
  const auto results = [&](const char* kind, mxArray* first, mxArray* second) {
    return Results{text(kind), scalar(event.done), first, second};
  };
  switch (event.kind) {
    case Event::Epoch:
      return results("epoch", epoch_event(event.position, *event.outcome), scalar(0));
    case Event::Load:
      return results("load", id_column({event.id}), scalar(0));
    case Event::Take:
      return results("take", id_column({event.id}), copy_of(*event.predictions));
    case Event::Done:
      return results("done", job.result(), scalar(0));
    default:
      return results("poll", scalar(0), scalar(0));
  }
}

Results give_table(Arguments& in) {
  const mn_dataset into = in.job().awaited_table();
  add_table(into, in);
  return {};
}

Results fail_load(Arguments& in) {
  Job& job = in.job();
  job.fail_load(in.take("the message").text());
  return {};
}

}  // namespace

Job& Arguments::job() {
  const Value number = take("the job");
  const auto found = jobs().find(number.handle());
  if (found == jobs().end()) number.reject("there is none such");
  return *found->second;
}

Commands job_commands() {
  return {{"job_create", create},
          {"job_destroy", destroy},
          {"job_next", next},
          {"job_give_table", give_table},
          {"job_fail_load", fail_load}};
}

}  // namespace gateway

function [calls, given] = callbacks(given)
% Takes the function handles out of the options, for runJob.
calls = struct('OnEpoch', [], 'Take', [], 'Progress', false, 'Load', [], 'SkipLoadErrors', false);
for name = {'OnEpoch', 'Take'}
    if ~isfield(given, name{1})
        continue
    end
    value = given.(name{1});
    if isa(value, 'function_handle')
        calls.(name{1}) = value;
        given.(name{1}) = true;
    elseif isempty(value)
        given = rmfield(given, name{1});
    else
        manynets.internal.refuse(name{1}, value, 'must be a function handle');
    end
end
if isfield(given, 'Progress')
    value = given.Progress;
    if ~(isa(value, 'function_handle') || isequal(value, true) || isequal(value, false))
        manynets.internal.refuse('Progress', value, 'must be true, false or a function handle');
    end
    calls.Progress = value;
    given = rmfield(given, 'Progress');
end
end

function result = classes(command, logits, loss)
% Runs a command on one matrix of logits, or on each of a cell array.
if iscell(logits)
    result = cellfun(@(one) manynets.internal.gateway(command, one, loss), logits, ...
        'UniformOutput', false);
else
    result = manynets.internal.gateway(command, logits, loss);
end
end

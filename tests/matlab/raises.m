function failure = raises(identifier, words, call)
% Checks that the call raises this error, with these words in its message.
try
    call();
catch failure
    assert(strcmp(failure.identifier, identifier) && ~isempty(strfind(failure.message, words)), ...
        'expected %s "%s", but got %s "%s"', identifier, words, failure.identifier, ...
        failure.message);
    return
end
error('expected %s "%s", but there was no error', identifier, words);
end

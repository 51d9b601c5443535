function run_tests(varargin)
% Runs the named tests, or all. Each test_NAME.m returns its cases, which run in the current folder.
names = varargin;
if isempty(names)
    files = dir(fullfile(fileparts(mfilename('fullpath')), 'test_*.m'));
    names = regexprep({files.name}, '^test_|\.m$', '');
end
failed = 0;
total = 0;
for name = names
    cases = feval(['test_' name{1}]);
    assert(~isempty(cases));
    for i = 1:numel(cases)
        total = total + 1;
        try
            cases{i}();
            fprintf('ok      %s: %s\n', name{1}, func2str(cases{i}));
        catch failure
            failed = failed + 1;
            fprintf('FAILED  %s: %s\n  %s\n', name{1}, func2str(cases{i}), failure.message);
            for frame = failure.stack(:)'
                fprintf('    %s, line %d\n', frame.name, frame.line);
            end
        end
    end
end
if failed > 0
    error('%d of %d cases failed', failed, total);
end
fprintf('All %d cases passed.\n', total);
end

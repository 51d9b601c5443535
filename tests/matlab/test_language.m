function cases = test_language()
% What can be checked of MATLAB without it.
cases = localfunctions();
end

function the_package_uses_no_syntax_of_octaves_own()
package = fileparts(which('manynets.build'));
files = [glob(fullfile(package, '*.m')); glob(fullfile(package, '+internal', '*.m'))];
assert(numel(files) > 20);
for file = files'
    code = regexprep(fileread(file{1}), '(?m)(^|\s)%[^\n]*', '');
    code = regexprep(code, '\<(g|libstdc)\+\+[ .-]', '');  % names, and not the operator
    found = regexp(code, ['["#!]|\+\+|[-+*/]=|\)\(|\)\{|\<(end(if|for|while|function|switch)|' ...
        'end_\w+|unwind_protect|until|printf|puts|columns\(|rows\(|ifelse|isargout)\>'], 'match');
    assert(isempty(found), '%s has %s', file{1}, strjoin(found, ' '));
end
end

function strings_are_text()
% Octave has no class string, so this makes one that converts as MATLAB's does.
mkdir('strings/@string');
file = fopen('strings/@string/string.m', 'w');
fprintf(file, 'function s = string(c)\ns = class(struct(''c'', c), ''string'');\n');
fclose(file);
file = fopen('strings/@string/char.m', 'w');
fprintf(file, 'function c = char(s)\nc = s.c;\n');
fclose(file);
addpath('strings');
cleanup = onCleanup(@() rmpath('strings'));
fleet = manynets.Fleet(string('1, dense 1'), 2, string('Precision'), string('double'));
same({fleet.Net, fleet.Precision}, {'1, dense 1', 'double'});
report = fit(manynets.Trainer(fleet), (1:4)', (1:4)', string('Split'), {string('last'), 0.5});
assert(all(isfinite(report.ValidationLoss)));
end

function tables_are_not_read_by_position()
% Octave has no class table either.
mkdir('tables/@table');
file = fopen('tables/@table/table.m', 'w');
fprintf(file, 'function t = table()\nt = class(struct(''a'', 1), ''table'');\n');
fclose(file);
addpath('tables');
cleanup = onCleanup(@() rmpath('tables'));
fleet = manynets.Fleet('1, dense 1', 1);
for call = {@() fleet.predict(table()), @() fleet.predictModel(1, table()), ...
        @() manynets.Dataset({table()}), @() fit(manynets.Trainer(fleet), 1, table()), ...
        @() fit(manynets.Stream(fleet.Net, 1, @(id) {table(), 1}), 'of_tables')}
    raises('manynets:usage', 'take its columns by name', call{1});
end
end

function clear_all_and_exit_are_safe_within_a_fit()
code = ['t = manynets.Trainer(manynets.Fleet(''1, dense 1'', 99)); t.fit(1, 1); clear all; ' ...
    't = manynets.Trainer(manynets.Fleet(''1, dense 1'', 99)); ' ...
    't.fit(1, 1, ''Epochs'', 1e9, ''OnEpoch'', @(e) exit(7))'];
same(in_another_octave(code), 7);
end

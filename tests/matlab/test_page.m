function cases = test_page()
% The programs of docs/matlab.md, as they stand there.
cases = localfunctions();
cases = cases(1:end - 1);
end

function lstms_have_the_bits_of_cpp()
eval(program(1));
assert(all(strcmp(report.Status, 'finished')) && median(report.ValidationLoss) < 0.01);
same_as_twin(fleet.Parameters, 'lstms.weights');
same_as_twin(cell2mat(predictions), 'lstms.predictions');
same(fileread('lstms.safetensors'), fileread('../expected/lstms.safetensors'));
end

function the_store_has_the_bits_of_cpp_and_resumes()
eval(program(2));
same([report.Trained, report.Kept, report.Failed], [10000 0 0]);
assert(4 * store.Count * numel(one.Parameters) > 32 * 2^20);
every = store.load(1:10000);
same_as_twin(every.Parameters, 'store.weights');
same(forecasts(:, 1), (1:10000)');
same_as_twin(forecasts(:, 2), 'store.predictions');
theirs = manynets.Store('../expected/store');
their_one = theirs.load(42);
same(their_one.Parameters, one.Parameters);
report = job.fit('store', 'View', windows, 'Epochs', 2, 'BatchSize', 8);
same([report.Trained, report.Kept], [0 10000]);
end

function code = program(number)
page = fileread(fullfile(fileparts(mfilename('fullpath')), '..', '..', 'docs', 'matlab.md'));
blocks = regexp(page, '```matlab\n(.*?)```', 'tokens');
assert(numel(blocks) == 2);
code = blocks{number}{1};
end

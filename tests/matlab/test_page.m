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

function a_trainer_comes_back_from_a_mat_file()
first = manynets.Fleet('2, dense 1', 3, 'Seed', 5);
trainer = manynets.Trainer(first);
evalc(program(4));
assert(isa(trainer, 'manynets.Trainer') && fleet.Handle ~= first.Handle);
same(fleet.Parameters, first.Parameters);
end

function code = program(number)
blocks = blocks_of('matlab.md');
assert(numel(blocks) == 4);  % run.sh runs the third
code = blocks{number};
end

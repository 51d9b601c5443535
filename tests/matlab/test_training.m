function cases = test_training()
cases = localfunctions();
cases = cases(1:end - 2);
end

function each_loss_is_its_formula()
X = wave(1:9, 2, 2);
t = (1:9)' / 10;
class = mod(1:9, 3)' + 1;
pinball = @(e, level) max(level .* e, (level - 1) .* e);
huber = @(e) min(e, 0.2) .* (e - min(e, 0.2) / 2);
losses = {{'Mse'}, 1, t, @(y) (y - t).^2
    {'Mae'}, 1, t, @(y) abs(y - t)
    {'Huber', 'Delta', 0.2}, 1, t, @(y) huber(abs(y - t))
    {'Quantile', 'Levels', [1 / 3, 0.9]}, 2, t, @(y) mean(pinball(t - y, [1 / 3, 0.9]), 2)
    {'GaussianLikelihood'}, 2, t, @(y) (y(:, 2) + (y(:, 1) - t).^2 ./ exp(y(:, 2))) / 2
    {'Poisson'}, 1, t, @(y) exp(y) - t .* y
    {'Tweedie', 'Power', 1.25}, 1, t, @(y) exp(0.75 * y) / 0.75 + 4 * t .* exp(-y / 4)
    {'BinaryCrossEntropy'}, 1, t, @(y) log(1 + exp(y)) - t .* y
    {'SoftmaxCrossEntropy'}, 3, class, @(y) log(sum(exp(y), 2)) - sum(y .* (class == 1:3), 2)};
for i = 1:size(losses, 1)
    [options, outputs, Y, formula] = losses{i, :};
    fleet = manynets.Fleet(sprintf('2, dense %d', outputs), 2, 'Precision', 'double');
    trainer = manynets.Trainer(fleet, 'Loss', options{:});
    same(trainer.evaluate(X, Y), cellfun(@(y) mean(formula(y)), fleet.predict(X)), 1e-12);
end
end

function states_carry_a_series_from_call_to_call()
[X, Y] = deal(wave(1:6, 2, 2), wave(1:6, 1, 5));
whole = manynets.Trainer(manynets.Fleet('2, rnn 3, dense 1', 2));
daily = manynets.Trainer(manynets.Fleet('2, rnn 3, dense 1', 2));
options = {'View', manynets.series(), 'Standardize', 'none'};
[~, last] = whole.fit(X, Y, options{:});
states = [];
for t = 1:6
    [~, states] = daily.fit(X(t, :), Y(t), options{:}, 'States', states);
end
assert(isequal(whole.Fleet.Parameters, daily.Fleet.Parameters));
assert(isequal(states, last) && all(states(:) ~= 0));
end

function a_dataset_of_ones_own_validates()
trainer = manynets.Trainer(manynets.Fleet('2, dense 1', 2));
held = manynets.Dataset(wave(1:5, 2, 3), wave(1:5, 1, 4), 'Count', 2);
report = trainer.fit(wave(1:6, 2, 2), wave(1:6, 1, 5), 'Validation', held);
same(report.ValidationLoss, trainer.evaluate(held), 1e-6);
end

function a_loop_of_ones_own()
fleet = manynets.Fleet('2, dense 1', 3, 'Precision', 'double');
trainer = manynets.Trainer(fleet, 'Optimizer', 'Sgd', 'LearningRate', [0.1 0.2 0.3]);
[X, Y, W] = deal(wave(1:8, 2, 2), wave(1:8, 1, 5), fleet.Parameters);
A = [X, ones(8, 1)];
[losses, G] = trainer.backward(X, Y);
same(losses, mean((A * W' - Y).^2)', 1e-14);
same(G, (A * W' - Y)' * A / 4, 1e-14);
G(:, 2) = 1:3;
trainer.update('Gradients', G);
same(fleet.Parameters, W - [0.1; 0.2; 0.3] .* G, 1e-14);

adam = manynets.Trainer(fleet);
[~, G] = adam.backward(X, Y);
adam.update();
same([adam.moments(1), adam.moments(2)], [0.1 * G, 0.001 * G.^2], 1e-14);
end

function reports_have_a_row_for_each_model()
[trainer, X, Y] = small();
X = {X, X, X};
X{2}(4, 2) = Inf;
report = warns('2 of 3', @() trainer.fit(X, {Y, Y, NaN * Y}, 'Epochs', 3, 'BatchSize', 8, ...
    'History', true, 'Split', {'lastSamples', 8}, 'Patience', 5, 'Threads', 1, 'Layout', 'models'));
same(report.Status, {'finished'; 'bad data'; 'no data'});
assert(~isempty(regexp(report.Reason{2}, 'row 4 .*column 2', 'once')), report.Reason{2});
same([report.Id, report.Epochs, report.Steps], [1 3 12; 2 0 0; 3 0 0]);
same(report.History{1}(3, :), [report.Loss(1), report.ValidationLoss(1)]);
[best, epoch] = min(report.History{1}(:, 2));
same([report.BestLoss(1), report.BestEpoch(1)], [best, epoch]);
about = manynets.about();
same({report.Samples, report.Plan.Layout, report.Plan.Threads, report.Plan.InstructionSet}, ...
    {96, 'models', 1, about.InstructionSet});
same(trainer.outcomes(), rmfield(report, {'History', 'Seconds', 'Samples', 'Plan'}));
end

function class_0_is_bad_data()
trainer = manynets.Trainer(manynets.Fleet('1, dense 2', 2), 'Loss', 'SoftmaxCrossEntropy');
report = warns('row 2 has 0', @() trainer.fit([1; 2], {[1; 2], [1; 0]}));
same(report.Status, {'finished'; 'bad data'});
assert(~isempty(regexp(report.Reason{2}, 'row 2 has 0 .* from 1 to 2', 'once')), report.Reason{2});
end

function threads_share_a_model()
[trainer, X, Y] = small();
report = trainer.fit(X, Y, 'Threads', 2, 'ThreadsPerModel', 2, 'Sharing', 'averagedWeights', ...
    'AverageEvery', 2, 'BatchSize', 4);
same({report.Plan.ThreadsPerModel, report.Plan.Sharing, report.Plan.Precision}, ...
    {2, 'averagedWeights', 'full'});
other = small();
other.fit(X, Y, 'Threads', 2, 'ThreadsPerModel', 2, 'Sharing', 'averagedWeights', 'BatchSize', 4);
assert(~isequal(other.Fleet.Parameters, trainer.Fleet.Parameters));
end

function reset_wakes_the_models_named()
[trainer, X, Y] = small();
trainer.fit(X, Y, 'Tolerance', 100);
trainer.reset([1 3]);
report = trainer.fit(X, Y, 'Tolerance', 100);
same(report.Epochs, [2; 1; 2]);
trainer.reset();
report = trainer.fit(X, Y);
same(report.Epochs, [3; 2; 3]);
end

function on_epoch_may_read_and_save()
[trainer, X, Y] = small();
seen = containers.Map();
fleet = trainer.Fleet;
trainer.fit(X, Y, 'Epochs', 4, 'OnEpoch', @(event) note(seen, ...
    sprintf('%d %d', event.Position, event.Epochs), fleet.predictModel(event.Position, X)));
same(double(seen.Count), 12);
same(seen('3 4'), fleet.predictModel(3, X));

stopped = small();
report = stopped.fit(X, Y, 'Epochs', 4, 'OnEpoch', @(event) event.Epochs == 2);
assert(any(strcmp(report.Status, 'interrupted')));
stopped.fit(X, Y, 'EpochLimit', 3, 'OnEpoch', @(event) stopped.saveCheckpoint('run.safetensors'));
resumed = small();
resumed.loadCheckpoint('run.safetensors');
assert(all(resumed.outcomes().Epochs < 4) && any(resumed.outcomes().Epochs > 0));
resumed.fit(X, Y, 'Epochs', 4, 'EpochLimit', 4);
same(resumed.Fleet.Parameters, fleet.Parameters);
end

function an_error_in_a_callback_comes_back_and_the_fit_continues()
[trainer, X, Y] = small();
for option = {'OnEpoch', 'Progress'}
    failure = raises('my:own', '50% wrong', ...
        @() trainer.fit(X, Y, 'Epochs', 1e9, option{1}, @(~) error('my:own', '50%% wrong')));
    assert(~isempty(strfind(failure.stack(1).name, '@')));
end
limit = max(trainer.outcomes().Epochs) + 1;
trainer.fit(X, Y, 'Epochs', limit, 'EpochLimit', limit);
straight = small();
straight.fit(X, Y, 'Epochs', limit);
same(trainer.Fleet.Parameters, straight.Fleet.Parameters);
end

function a_fleet_in_training_is_busy()
[trainer, X, Y] = small();
raises('manynets:busy', 'busy', @() trainer.fit(X, Y, 'OnEpoch', @(~) trainer.fit(X, Y)));
raises('manynets:busy', 'busy', ...
    @() trainer.fit(X, Y, 'Epochs', 1e9, 'Progress', @(~) trainer.Fleet.Parameters));
other = small();
trainer.fit(X, Y, 'OnEpoch', @(~) other.fit(X, Y, 'OnEpoch', @(~) trainer.evaluate(X, Y)));
same(other.outcomes().Epochs, [3; 3; 3]);
end

function progress_is_shown_and_may_stop()
[trainer, X, Y] = small();
same(evalc('trainer.fit(X, Y);'), '');
assert(strncmp(evalc('trainer.fit(X, Y, ''Progress'', true);'), '100%', 4));
report = trainer.fit(X, Y, 'Epochs', 1e9, 'Progress', @(done) done > 0 && done < 1);
same(report.Status, repmat({'interrupted'}, 3, 1));
end

function objects_may_go_in_any_order()
[trainer, X, Y] = small();
data = manynets.Dataset(X, Y, 'Count', 3);
delete(trainer.Fleet);
report = trainer.fit(data, 'Epochs', 2, 'OnEpoch', @(~) delete(data));
same(report.Epochs, [2; 2; 2]);
raises('manynets:usage', 'the dataset is deleted', @() trainer.fit(data));
report = trainer.fit(X, Y, 'OnEpoch', @(~) delete(trainer));
same(report.Epochs, [3; 3; 3]);
raises('manynets:usage', 'the trainer is deleted', @() trainer.fit(X, Y));
end

function delete_and_clear_free_the_memory()
megabytes = @() str2double(regexp(fileread('/proc/self/status'), 'VmRSS:\s*(\d+)', 'tokens', ...
    'once')) / 1024;
for way = {'delete(fleet)', 'clear fleet trainer'}
    fleet = manynets.Fleet('99, dense 100', 2500);  % 95 MiB
    if way{1}(1) == 'c'
        trainer = manynets.Trainer(fleet, 'Optimizer', 'Sgd');
        raises('manynets:usage', 'batch_size', @() trainer.fit(ones(1, 99), ones(1, 100), ...
            'BatchSize', 0));
    end
    before = megabytes();
    eval(way{1});
    assert(before - megabytes() > 90, '%s freed too little', way{1});
end
end

function [trainer, X, Y] = small()
trainer = manynets.Trainer(manynets.Fleet('2, dense 4 tanh, dense 1', 3), 'LearningRate', 0.01);
X = wave(1:40, 2, 3);
Y = X(:, 1) .* X(:, 2);
end

function note(map, key, value)
map(key) = value;
end

function cases = test_twins()
% Many options together, against twin.cpp.
cases = localfunctions();
end

function classifiers_in_double()
X = cat(3, wave(1:60, 3, 1.5), wave(1:60, 3, 2.5), wave(1:60, 3, 3.5));
labels = uint8(mod(1:60, 3) + 1)';
fleet = manynets.Fleet('3, dense 6 silu, residual (layernorm, dense 6 relu), dense 3', 3, ...
    'Seed', 7, 'FirstId', 11, 'Precision', 'double');
fleet.InputMask = [1 1 0; 1 1 1; 0 1 1];
trainer = manynets.Trainer(fleet, 'Loss', 'SoftmaxCrossEntropy', 'Optimizer', 'AdamW', ...
    'LearningRate', [0.01 0.02 0.03], 'Beta1', 0.8, 'Beta2', 0.95, 'Epsilon', 1e-6, ...
    'WeightDecay', 0.04, 'Warmup', 2, 'Cosine', 9, 'CosineFloor', 0.3, 'StepEvery', 4, ...
    'StepFactor', 0.7, 'PlateauFactor', 0.5, 'PlateauPatience', 1, 'PlateauThreshold', 0.2, ...
    'PlateauFloor', 0.35, 'Unit', 'epochs', 'ClipNorm', 0.6, 'Dropout', [0; 0.1; 0.15], ...
    'L1', 1e-3, 'GroupLasso', 2e-3, 'Frozen', 2, 'Pull', 0.05, ...
    'Anchor', wave(1:size(fleet.Parameters, 2), 1, 3));
trainer.fit(X, labels, 'Weights', 1:60, 'Epochs', 20, 'BatchSize', 7, 'Layout', 'samples', ...
    'Standardize', 'inputs', 'Split', {'folds', 4}, 'Patience', 6, 'EpochLimit', 12);
same_as_twin(fleet.Parameters, 'classifiers.weights');
draws = fleet.predict(X, 'Dropout', 0.25, 'Draw', 5);
same_as_twin(draws{3}, 'classifiers.predictions');
end

function every_view_in_turn()
data = manynets.Dataset();
for k = 1:5
    data.add(wave(1:40, 2, k + 1), wave(3:42, 1, k + 1), 'Lengths', [10 5 13 12]);
end
fleet = manynets.Fleet('2, gru 4, rnn 3, dense 1', 5);
trainer = manynets.Trainer(fleet, 'loss', 'huber', 'delta', 0.3, 'optimizer', 'sgd', ...
    'learning_rate', 0.05, 'momentum', 0.6, 'weight_decay', 0.02);
trainer.fit(data, 'View', manynets.sequences('Targets', 'every'), 'Epochs', 2, 'BatchSize', 2, ...
    'Shuffle', false, 'Standardize', 'inputs_and_targets');
trainer.fit(data, 'View', manynets.windows(4, 'Stride', 2, 'Targets', 'every'), ...
    'BatchSize', 3, 'Split', 'bootstrap');
trainer.set('LearningRate', 0.01);
report = trainer.fit(wave(1:40, 2, 3), wave(3:42, 1, 3), 'Epochs', 3, ...
    'View', manynets.series('Truncation', 3), 'Split', {'lastSamples', 2}, ...
    'Tolerance', [9 0 0 9 0]);
same(strcmp(report.Status, 'converged')', logical([1 0 0 1 0]));
same_as_twin(fleet.Parameters, 'recurrent.weights');
end

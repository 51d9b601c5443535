function cases = test_fleets()
% Weights, predictions and files, against formulas written out here.
cases = localfunctions();
end

function tensors_have_pytorchs_shapes_and_meaning()
fleet = manynets.Fleet('3, lstm 4, dense 5 tanh, dense 2', 3, 'Precision', 'double');
X = wave(1:6, 3, 2);
sigmoid = @(z) 1 ./ (1 + exp(-z));
[h, c] = deal(zeros(4, 1));
expected = zeros(6, 2);
for t = 1:6
    z = fleet.tensor(2, 1) * X(t, :)' + fleet.tensor(2, 1, 'weight_hh_l0') * h ...
        + fleet.tensor(2, 1, 'bias_ih_l0');
    c = sigmoid(z(5:8)) .* c + sigmoid(z(1:4)) .* tanh(z(9:12));
    h = sigmoid(z(13:16)) .* tanh(c);
    hidden = tanh(fleet.tensor(2, 2) * h + fleet.tensor(2, 2, 'bias'));
    expected(t, :) = fleet.tensor(2, 3) * hidden + fleet.tensor(2, 3, 'bias');
end
same(fleet.predictModel(2, X), expected, 1e-12);
Y = fleet.predict(X, 'View', manynets.series());
same(Y{2}, expected, 1e-12);
row = fleet.Parameters(2, :);
for tensor = fleet.Tensors'
    same(reshape(row(tensor.Index), size(tensor.Index)), ...
        fleet.tensor(2, tensor.Layer, tensor.Name));
end
same({fleet.Net, fleet.Count, fleet.Inputs, fleet.Outputs, fleet.StateSize, fleet.Ids}, ...
    {'3, lstm 4, dense 5 tanh, dense 2', 3, 3, 2, 8, [1; 2; 3]});
end

function derivatives_match_finite_differences()
net = '3, dense 6 tanh, residual (dense 6 silu), dense 2';
fleet = manynets.Fleet(net, 3, 'Precision', 'double');
units = [100 1 0.01];  % so that the standardisation has to be undone
X = wave(1:9, 3, 2) .* units;
trainer = manynets.Trainer(fleet);
trainer.fit(X, 50 * wave(1:9, 2, 3), 'Standardize', 'inputsAndTargets');
h = 1e-4;
step = @(i) h * units .* (1:3 == i);
slope = @(X, i) (fleet.predictModel(2, X + step(i)) - fleet.predictModel(2, X - step(i))) / (2 * h);
for i = 1:3
    assert(max(max(abs(slope(X, i)))) > 1);
    same(fleet.derivative(2, X, i) * units(i), slope(X, i), 1e-4);
    for j = 1:3
        curve = (slope(X + step(j), i) - slope(X - step(j), i)) / (2 * h);
        assert(max(abs(curve(:))) > 0.1);
        same(fleet.derivative(2, X, i, j) * units(i) * units(j), curve, 1e-3);
    end
end
end

function derivatives_have_the_fleets_precision_and_mask()
fleet = manynets.Fleet('2, dense 1', 2);
fleet.Parameters = [1 2 3; 4 5 6];
fleet.InputMask = [1 1; 0 1];
D = fleet.derivative(1, int8([1 2; 3 4]), 2);
assert(isa(D, 'single'));
same(D, single([2; 2]));
same([fleet.derivative(2, [NaN 1], 1), fleet.derivative(2, [NaN 1], 2)], single([0 5]));
same(fleet.derivative(1, zeros(0, 2), 1), zeros(0, 1, 'single'));
end

function a_derivative_counts_from_one()
fleet = manynets.Fleet('2, dense 1', 3);
for bad = {0, 3, 1.5}
    raises('manynets:usage', 'from 1 to 2', @() fleet.derivative(1, [1 2], bad{1}));
    raises('manynets:usage', 'from 1 to 2', @() fleet.derivative(1, [1 2], 1, bad{1}));
end
raises('manynets:usage', 'from 1 to 3', @() fleet.derivative(0, [1 2], 1));
raises('manynets:usage', 'the net takes 2', @() fleet.derivative(1, [1 2 3], 1));
recurrent = manynets.Fleet('2, lstm 3, dense 1', 1);
raises('manynets:usage', 'need dense layers', @() recurrent.derivative(1, [1 2], 1));
end

function every_object_can_be_shown()
fleet = manynets.Fleet('2, dense 1', 3);
assert(~isempty(strfind(evalc('fleet'), '3 models in single: 2, dense 1')));
job = manynets.Stream('1, dense 1', 2, @(id) {1, 1});
job.fit('shown');
for object = {manynets.Trainer(fleet), manynets.Dataset(1, 1), job, manynets.Store('shown')}
    assert(~isempty(strfind(evalc('disp(object{1})'), class(object{1}))));
end
end

function weights_can_be_assigned()
fleet = manynets.Fleet('2, dense 2', 20);
fleet.Parameters = reshape(1:120, 20, 6);
fleet.Parameters(19, :) = 1:6;
same(fleet.predictModel(19, [10 100]), single([215 436]));
fleet.setTensor(19, 1, 'weight', [0 1; 2 0]);
same(fleet.Parameters(18:19, :), single([18:20:118; 0 1 2 0 5 6]));
assert(isa(fleet.Parameters, 'single') && isa(fleet.predictModel(1, [1 2]), 'single'));
end

function every_class_and_form_of_data_is_the_same_data()
fleet = manynets.Fleet('2, dense 1', 2);
X = {[1 0; 0 1; 1 1], [0 0; 1 0; 0 1]};
expected = {fleet.predictModel(1, X{1}); fleet.predictModel(2, X{2})};
for type = {'double', 'single', 'logical', 'int8', 'uint8', 'int16', 'uint16', 'int32', ...
        'uint32', 'int64', 'uint64'}
    pages = feval(type{1}, cat(3, X{:}));
    same(cell2mat(fleet.predict(pages)), cell2mat(expected), 1e-6);
    same(fleet.predict({pages(:, :, 1), pages(:, :, 2)}), fleet.predict(manynets.Dataset(X)));
end
data = manynets.Dataset(X{1});
data.repeat(1, 1);
same(data.Count, 2);
same(fleet.predict(data), fleet.predict(manynets.Dataset(X{1}, 'Count', 2)));
Y = fleet.predict({zeros(0, 2), eye(2)});
same(size(Y{1}), [0 1]);
end

function state_is_carried_and_arguments_stay()
fleet = manynets.Fleet('2, gru 3, dense 1', 2, 'Precision', 'double');
X = wave(1:10, 2, 3);
whole = fleet.predict(X, 'View', manynets.series());
[~, states] = fleet.predict(X(1:4, :));
before = states + 0;
[rest, after] = fleet.predict(X(5:end, :), 'States', states);
same(states, before);
same(rest{2}, whole{2}(5:end), 1e-14);
[rest, state] = fleet.predictModel(2, X(5:end, :), 'State', states(2, :));
same(rest, whole{2}(5:end), 1e-14);
same(state, after(2, :), 1e-14);
end

function a_long_prediction_of_one_model_is_the_same()
fleet = manynets.Fleet('99, dense 100', 1, 'Precision', 'double');
X = wave(1:1001, 99, 3);
same(fleet.predictModel(1, X), X * fleet.tensor(1, 1)' + fleet.tensor(1, 1, 'bias')', 1e-12);
end

function models_move_between_fleets()
fleet = manynets.Fleet('2, dense 3', 4, 'Seed', 5);
W = fleet.Parameters;
chosen = fleet.select([4 2]);
same({chosen.Parameters, chosen.Ids, chosen.Seeds}, {W([4 2], :), [4; 2], [5; 5]});
same(chosen.find([2 3 4]), [2 0 1]);
both = chosen.append(fleet.select(logical([1 0 1 0])));
same(both.Parameters, W([4 2 1 3], :));
copies = fleet.replicate(3, 2, 'FirstId', 8);
same({copies.Parameters, copies.Ids}, {W([3 3], :), [8; 9]});
copies.copyModel(2, fleet, 1);
same(copies.Parameters, W([3 1], :));
none = fleet.select([]);
same(size(none.Parameters), [0 9]);
end

function large_ids_keep_every_bit()
first = intmax('uint64') - 3;
fleet = manynets.Fleet('1, dense 1', 2, 'FirstId', first, 'Seed', first);
same({fleet.Ids, fleet.Seeds}, {first + uint64([0; 1]), [first; first]});
fleet.save('large.safetensors');
one = manynets.loadFleet('large.safetensors', 'Id', first + 1);
same(one.Parameters, fleet.Parameters(2, :));
end

function files_keep_standardisation_and_masks()
fleet = manynets.Fleet('3, dense 1', 2, 'Precision', 'double');
fleet.InputMask(2, 3) = false;
X = 5 + 2 * wave(1:20, 3, 2);
trainer = manynets.Trainer(fleet);
trainer.fit(X, 10 * X(:, 1), 'Standardize', 'inputsAndTargets');
path = ['f' char([195 164]) ' 100%.safetensors'];  % UTF-8, as Octave holds text
fleet.save(path);
assert(isfile(path));
again = manynets.loadFleet(path);
same({again.Precision, again.Standardized, again.InputMask, again.predict(X)}, ...
    {'double', [true; true], logical([1 1 1; 1 1 0]), fleet.predict(X)});
folded = fleet.foldedParameters(2);
same([X, ones(20, 1)] * folded', fleet.predictModel(2, X), 1e-12);
fleet.exportModel(2, 'model.safetensors');
for options = {{}, {'Net', '3, dense 1'}}
    imported = manynets.importModel('model.safetensors', 'Precision', 'double', options{1}{:});
    same({imported.Parameters, imported.Ids}, {folded, 1});
end
end

function a_tilde_is_the_home_folder()
home = getenv('HOME');
cleanup = onCleanup(@() setenv('HOME', home));
setenv('HOME', pwd());
save(manynets.Fleet('1, dense 1', 1), '~/home.safetensors');
assert(isfile('home.safetensors'));
end

function classes_count_from_one()
logits = [0 2 1; 3 0 -1; NaN 0 0];
same(manynets.classLabels(logits, 'SoftmaxCrossEntropy'), [2; 1; NaN]);
same(manynets.classLabels({single([-1 2])}, 'BinaryCrossEntropy'), {[0 1]});
logits = logits(1:2, :);
same(manynets.classProbabilities(logits, 'SoftmaxCrossEntropy'), ...
    exp(logits) ./ sum(exp(logits), 2), 1e-14);
same(manynets.classProbabilities(logits, 'BinaryCrossEntropy'), 1 ./ (1 + exp(-logits)), 1e-14);
end

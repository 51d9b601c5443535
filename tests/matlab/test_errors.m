function cases = test_errors()
% A mistake names the field, the value and the rule, and counts from 1.
cases = localfunctions();
cases = cases(1:end - 1);
end

function in_fleets()
fleet = manynets.Fleet('2, dense 3, dense 1', 3);
refused({'conv', @() manynets.Fleet('2, conv 3', 1)
    'the net is 3, but must be text', @() manynets.Fleet(3, 1)
    'the number of models is 1.5', @() manynets.Fleet('1, dense 1', 1.5)
    'is -1', @() manynets.Fleet('1, dense 1', -1)
    'Seed is -1', @() manynets.Fleet('1, dense 1', 1, 'Seed', int8(-1))
    'Seed is 1e+17', @() manynets.Fleet('1, dense 1', 1, 'Seed', 1e17)
    '''half'', but must be one of', @() manynets.Fleet('1, dense 1', 1, 'Precision', 'half')
    '''Sed'', but must be one of Seed', @() manynets.Fleet('1, dense 1', 1, 'Sed', 1)
    'Seed has no value', @() manynets.Fleet('1, dense 1', 1, 'Seed')
    'position is 0, but must be a whole number from 1 to 3', @() fleet.predictModel(0, [1 2])
    'position is NaN', @() fleet.tensor(NaN, 1)
    'positions(2) is 4', @() fleet.select([1 4])
    'must have 3 values', @() fleet.select([true false])
    'the layer is 3, but must be a whole number from 1 to 2', @() fleet.tensor(1, 3)
    'layer 2 has only weight bias', @() fleet.tensor(1, 2, 'gain')
    'the tensor is a 2x3 double, but must be 3x2', @() fleet.setTensor(1, 1, 'weight', ones(2, 3))
    'Parameters is 1, but must be 3x13', @() setfield(fleet, 'Parameters', 1)
    'mask(3, 1) is 2', @() setfield(fleet, 'InputMask', [1 1; 1 1; 2 1])
    'the other fleet is 1, but must be a manynets.Fleet', @() fleet.append(1)
    'the id of two models', @() fleet.append(fleet)
    'zero character', @() fleet.save(['a' char(0) 'b'])});
raises('manynets:file', 'table 0[1]', @() manynets.loadFleet('of table 0[1]'));
end

function in_data()
fleet = manynets.Fleet('2, dense 1', 3);
trainer = manynets.Trainer(fleet);
[X, Y] = deal(ones(5, 2), ones(5, 1));
refused({'columns of table 3 is 5', @() fleet.predict({X, X, X'})
    'input columns of table 1 is 5', @() fleet.predict(X')
    'X is a 1x2 cell, but must have 3 tables', @() fleet.predict({X, X})
    'Y is a 5x1x2 double, but must have 3 tables', @() trainer.fit(X, ones(5, 1, 2))
    'of table 2', @() trainer.fit(X, {Y, Y', Y})
    'X{2} is ''a''', @() fleet.predict({X, 'a', X})
    'X{1} is a 1x1 cell', @() fleet.predict({{X}, X, X})
    'X{1} is a function_handle', @() fleet.predict({@sin, X, X})
    'X is a 5x2 complex double', @() fleet.predict(X * 1i)
    'X is a 5x2 sparse double', @() fleet.predict(sparse(X))
    'X is a 5x2x3x2 double', @() fleet.predict(ones(5, 2, 3, 2))
    'X is a struct', @() fleet.predict(struct('a', 1))
    'X is a 5x2x3 double', @() fleet.predictModel(1, ones(5, 2, 3))
    'the data must come first', @() trainer.fit(X, 'Epochs', 2)
    'Weights is a 5x2 double', @() trainer.fit(X, Y, 'Weights', X)
    'weights', @() trainer.fit(X, Y, 'Weights', [1 2])
    'is 2', @() trainer.fit(manynets.Dataset({X, X}, Y))
    'Precision is ''double''', @() trainer.fit(manynets.Dataset(X, Y, 'Precision', 'double'))
    'position is 2, but must be a whole number from 1 to 1', @() repeat(manynets.Dataset(X), 2, 1)
    'View is ''series''', @() fleet.predict(X, 'View', 'series')
    'Length is 2.5', @() fleet.predict(X, 'View', manynets.windows(2.5))
    'State is a 1x2 double', @() fleet.predictModel(1, X, 'State', [1 2])});
end

function in_training()
fleet = manynets.Fleet('2, dense 2, dense 1', 3);
trainer = manynets.Trainer(fleet);
make = @(varargin) manynets.Trainer(fleet, varargin{:});
fit = @(varargin) trainer.fit(ones(5, 2), ones(5, 1), varargin{:});
before = fleet.Parameters;
refused({'learning_rate(3) is -1', @() make('LearningRate', [1 1 -1])
    'learning_rate is 2', @() make('LearningRate', [1 1])
    'learning_rate is 0', @() make('LearningRate', [])
    'LearningRate is ''a''', @() make('LearningRate', 'a')
    'momentum', @() make('Momentum', 0.9)
    'Loss is ''L2''', @() make('Loss', 'L2')
    'only the loss Huber', @() make('Delta', 2)
    'frozen is 0, but must be a whole number from 1 to 2', @() make('Frozen', 0)
    'use find', @() make('Frozen', true)
    'layer 1 is frozen', @() make('Frozen', 1, 'GroupLasso', 1)
    '''Loss'', but must be one of LearningRate', @() trainer.set('Loss', 'Mae')
    'batch_size is 0', @() fit('BatchSize', 0)
    'Epochs is Inf', @() fit('Epochs', Inf)
    'Epochs is a 1x2 double', @() fit('Epochs', [1 2])
    'Shuffle is 2, but must be true or false', @() fit('Shuffle', 2)
    'Split is 0.2', @() fit('Split', 0.2)
    'Split is ''last'', but must be like', @() fit('Split', 'last')
    'Split{2} is 2.5', @() fit('Split', {'folds', 2.5})
    'OnEpoch is 1', @() fit('OnEpoch', 1)
    'Progress is ''on''', @() fit('Progress', 'on')
    'positions(2) is 4', @() trainer.reset([1 4])
    'the moment is 0', @() trainer.moments(0)
    'the moment is 2', @() moments(make('Optimizer', 'Sgd'), 2)
    'backward', @() trainer.update('Gradients', before)
    'the fleet is a manynets.Trainer', @() manynets.Trainer(trainer)});
same(fleet.Parameters, before);
end

function in_streams()
make = @(varargin) manynets.Stream('1, dense 1', 4, @(id) {1, 1}, varargin{:});
refused({'the loader is ''f''', @() manynets.Stream('1, dense 1', 4, 'f')
    'Shard is a 1x2 double, but must be [i n]', @() make('Shard', [0 2])
    'Notes is ''a''', @() make('Notes', 'a')
    'version is 2, but must be text', @() make('Notes', struct('version', 2))
    'StartFrom is 1', @() make('StartFrom', 1)
    'history', @() fit(make(), 'refused', 'History', true)});
raises('manynets:file', 'not a store', @() manynets.Store('.'));
fit(make(), 'four');
store = manynets.Store('four');
refused({'the id is 0', @() store.load(0); 'an id is 1.5', @() store.load(1.5)});
end

function in_building()
raises('manynets:library', 'there is no libmanynets', @() manynets.build('nowhere'));
end

function refused(table)
for i = 1:size(table, 1)
    raises('manynets:usage', table{i, :});
end
end

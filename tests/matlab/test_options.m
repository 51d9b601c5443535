function cases = test_options()
% Every row of the library's table of options can be given.
cases = localfunctions();
cases = cases(1:end - 2);
end

function each_option_is_checked_by_name()
fits = listed('fit');
settings = [listed('any optimizer'), listed('trainer'), listed('schedule')];
assert(numel(fits) >= 15 && numel(settings) >= 23);
trainer = manynets.Trainer(manynets.Fleet('2, dense 1', 3));
for name = fits
    raises('manynets:usage', [name{1} ' is '], @() trained(trainer, name{1}, struct()));
end
for name = settings
    raises('manynets:usage', [name{1} ' is a struct'], @() trainer.set(name{1}, struct()));
end
end

function each_option_takes_a_value()
% A value of each kind, of which the library must take one.
values = {0, 1, 'auto', 'none', 'full', 'summedGradients', 'steps', []};
fits = listed('fit');
for name = [fits, listed('any optimizer'), listed('trainer'), listed('schedule')]
    taken = false;
    for optimizer = listed('optimizer')
        trainer = manynets.Trainer(manynets.Fleet('2, dense 1', 3), 'Optimizer', optimizer{1});
        for i = 1:numel(values) * ~taken
            try
                if any(strcmp(name{1}, fits))
                    trained(trainer, name{1}, values{i});
                else
                    trainer.set(name{1}, values{i});
                end
                taken = true;
                break
            catch failure
                assert(strcmp(failure.identifier, 'manynets:usage'));
            end
        end
    end
    assert(taken, '%s takes no value', name{1});
end
end

function options_for_equations_are_refused()
fleet = manynets.Fleet('2, dense 1', 3);
trainer = manynets.Trainer(fleet);
own = setdiff([listed('polish'), listed('solve')], ...
    [listed('fit'), listed('any optimizer'), listed('trainer')]);
assert(all(ismember({'Damping', 'Effort'}, own)));
for name = own
    raises('manynets:usage', 'must be one of', @() trained(trainer, name{1}, 1));
    raises('manynets:usage', 'must be one of', @() manynets.Trainer(fleet, name{1}, 1));
end
raises('manynets:usage', 'no effect on data', @() trained(trainer, 'StepsPerEpoch', 2));
job = manynets.Stream('1, dense 1', 2, @(id) {1, 1});
raises('manynets:usage', 'no effect on data', @() job.fit('steps', 'StepsPerEpoch', 2));
end

function each_loss_and_optimizer_trains()
for loss = listed('loss')
    outputs = 1 + any(strcmp(loss{1}, {'GaussianLikelihood', 'SoftmaxCrossEntropy'}));
    for optimizer = listed('optimizer')
        fleet = manynets.Fleet(sprintf('2, dense %d', outputs), 3);
        report = trained(manynets.Trainer(fleet, 'Loss', loss{1}, 'Optimizer', optimizer{1}));
        assert(all(strcmp(report.Status, 'finished')));
    end
end
end

function names = listed(group)
names = manynets.internal.gateway('option_names', group)';
end

function report = trained(trainer, varargin)
report = trainer.fit(wave(1:9, 2, 2), ones(9, 1), varargin{:});
end

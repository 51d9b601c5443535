function cases = test_guide()
% The code of docs/lstms.md, as it stands there.
cases = localfunctions();
end

function the_guide_goes_from_series_to_forecasts()
blocks = blocks_of('lstms.md');
same(blocks(1), blocks_of('matlab.md')(3));  % with which run.sh has built the package
randn('state', 1);
evalc([blocks{2:end}]);
assert(all(strcmp(trial.Status, 'finished')) && losses(best) < losses(1) / 2);
same([report.Trained, report.Kept, report.Failed], [K 0 0]);
same(ids, (1:K)');
assert(median(errors(1, :)) < median(errors(2, :)) / 3);

same(ahead(201), forecasts(42), 1e-3);
truth = 100 + 20 * sin((201:207)' / (1 + 2 * 41 / 999));
same(ahead(201:end), truth, 10);  % the wave goes 20 each way

same(together.load(1:K).Parameters, store.load(1:K).Parameters);
again = job.fit('lstms', training{:});
same([again.Trained, again.Kept], [0 K]);
end

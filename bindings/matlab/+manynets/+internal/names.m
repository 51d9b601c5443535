function list = names(group)
% The options that several calls take.
switch group
    case 'fleet'
        list = {'Seed', 'FirstId', 'Precision'};
    case 'table'
        list = {'Weights', 'Lengths'};
    case 'settings'
        list = [listed('any optimizer'), listed('trainer'), listed('schedule')];
    case 'trainer'
        list = [{'Loss', 'Optimizer'}, listed('any loss'), manynets.internal.names('settings')];
    case 'fit'
        list = [listed('fit'), {'View', 'OnEpoch'}];
end
end

function list = listed(group)
% From the library's table.
list = manynets.internal.gateway('option_names', group)';
end

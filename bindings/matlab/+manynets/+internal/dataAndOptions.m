function [data, given] = dataAndOptions(owner, args, tables, names)
% Reads a call's arguments: a Dataset, or else TABLES arrays (X, or X and Y), and then options.
% The arrays become a Dataset for the owner's models.
if ~isempty(args) && isa(args{1}, 'manynets.Dataset')
    data = args{1};
    if ~strcmp(data.Precision, owner.Precision)
        manynets.internal.refuse('the dataset''s Precision', data.Precision, ...
            ['the fleet''s is ''' owner.Precision '''']);
    end
    given = manynets.internal.options(args(2:end), names);
    return
end
if numel(args) < tables || ischar(args{tables}) || isa(args{tables}, 'string')
    forms = {'X', 'X and Y'};
    error('manynets:usage', 'manynets: the data must come first, as a Dataset or as %s', ...
        forms{tables});
end
perTable = manynets.internal.names('table');
given = manynets.internal.options(args(tables + 1:end), [names, perTable]);
arrays = {[], []};
arrays(1:tables) = args(1:tables);
pairs = {'Count', owner.Count, 'Precision', owner.Precision};
for name = perTable(isfield(given, perTable))
    pairs(end + 1:end + 2) = {name{1}, given.(name{1})};
end
data = manynets.Dataset(arrays{:}, pairs{:});
end

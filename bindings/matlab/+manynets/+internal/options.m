function given = options(pairs, names)
% A struct of the name-value pairs, under their spellings in NAMES. The gateway checks the values.
given = struct();
known = lower(names);
for i = 1:2:numel(pairs)
    name = pairs{i};
    if isa(name, 'string')
        name = char(name);
    end
    place = [];
    if ischar(name) && isrow(name)
        place = find(strcmp(lower(strrep(name, '_', '')), known), 1);
    end
    if isempty(place)
        manynets.internal.refuse('an option''s name', name, ...
            ['must be one of ' strjoin(names, ', ')]);
    end
    if i == numel(pairs)
        error('manynets:usage', 'manynets: the option %s has no value', names{place});
    end
    given.(names{place}) = pairs{i + 1};
end
end

function same_as_twin(actual, name)
% Compares the bits with those that twin.cpp wrote. Widening a single loses none.
file = fopen(fullfile('..', 'expected', name));
expected = fread(file, Inf, '*uint64');
fclose(file);
actual = double(actual).';
assert(~isempty(actual) && all(isfinite(actual(:))));
same(typecast(actual(:), 'uint64'), expected);
end

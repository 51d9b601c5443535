function same(actual, expected, tolerance)
% Checks the shape and the values: exactly, or within a tolerance.
assert(isequal(size(actual), size(expected)), 'the size is %s, and not %s', ...
    mat2str(size(actual)), mat2str(size(expected)));
if nargin < 3
    assert(isequaln(actual, expected), 'the values differ');
else
    gaps = abs(double(actual(:)) - double(expected(:)));
    assert(all(gaps <= tolerance), 'the values differ by %g', max(gaps));
end
end

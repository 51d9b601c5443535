function view = series(varargin)
%SERIES A View in which a table is one sequence, with the state carried from row to row.
%   manynets.series('Truncation', N) updates every N rows (1), and gradients stop there.
view = manynets.internal.options(varargin, {'Truncation'});
view.Kind = 'series';
end

function view = windows(rows, varargin)
%WINDOWS A View in which a sample is a window of ROWS rows, from zero state.
%   The options are Stride (1), and Targets: 'last' scores a window's last row, and 'every' all.
view = manynets.internal.options(varargin, {'Stride', 'Targets'});
view.Kind = 'windows';
view.Length = rows;
end

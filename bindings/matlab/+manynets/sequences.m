function view = sequences(varargin)
%SEQUENCES A View in which a sample is one of the sequences that a table's Lengths mark.
%   The option Targets is 'last', which scores a sequence's last row, or 'every'.
view = manynets.internal.options(varargin, {'Targets'});
view.Kind = 'sequences';
end

classdef Dataset < manynets.internal.Owner
    %DATASET A copy of a table for each model, with a row for each sample or time step.
    %   DATA = manynets.Dataset(X, Y) takes the inputs and the targets. Each is a cell array of
    %   matrices, an array with a page for each model, or one matrix for all. Y may be [], and so
    %   may both for an empty dataset. The options are Precision (the fleet's), Count (of models
    %   that share the matrices), and Weights and Lengths (a vector, or a cell array of them).

    properties (SetAccess = private)
        Precision
    end

    properties (Dependent, SetAccess = private)
        Count
    end

    methods
        function self = Dataset(varargin)
            [X, Y, given] = tablesAndOptions(varargin, ...
                [{'Precision', 'Count'}, manynets.internal.names('table')]);
            [handle, precision] = manynets.internal.gateway('dataset_create', X, Y, given);
            self.Handle = handle;
            self.Precision = precision;
        end

        function add(self, varargin)
            %ADD Adds the next model's table: DATA.ADD(X, Y), with the options Weights and Lengths.
            narginchk(2, Inf);
            [X, Y, given] = tablesAndOptions(varargin, manynets.internal.names('table'));
            manynets.internal.gateway('dataset_add', self.Handle, X, Y, given);
        end

        function repeat(self, k, count)
            %REPEAT Gives table K to COUNT more models, without a copy.
            manynets.internal.gateway('dataset_repeat', self.Handle, k, count);
        end

        function saved = saveobj(self)
            saved.Precision = self.Precision;
            saved.Tables = manynets.internal.gateway('dataset_tables', self.Handle);
        end

        function value = get.Count(self)
            value = manynets.internal.gateway('dataset_size', self.Handle);
        end
    end

    methods (Static)
        function self = loadobj(saved)
            % Octave 7 cannot call @rebuilt, a handle to a local function of a class.
            self = manynets.internal.rebuild(saved, @(own) rebuilt(own));
        end
    end
end

function data = rebuilt(saved)
data = manynets.Dataset('Precision', saved.Precision);
for k = 1:numel(saved.Tables)
    own = saved.Tables{k};
    if isstruct(own)
        data.add(own.X, own.Y, 'Weights', own.Weights, 'Lengths', own.Lengths);
    else
        data.repeat(own, 1);
    end
end
end

function [X, Y, given] = tablesAndOptions(args, names)
arrays = {[], []};
n = 0;
while n < min(2, numel(args)) && ~ischar(args{n + 1}) && ~isa(args{n + 1}, 'string')
    n = n + 1;
    arrays{n} = args{n};
end
[X, Y] = arrays{:};
given = manynets.internal.options(args(n + 1:end), names);
end

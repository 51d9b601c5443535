classdef Store < manynets.internal.Owner
    %STORE The models that a Stream has trained into a folder: STORE = manynets.Store(FOLDER).
    %
    %   See also manynets.Stream.

    properties (SetAccess = private)
        Net
        Precision
        Count  % the job's models
    end

    properties (Dependent, SetAccess = private)
        Written  % how many of them are there
    end

    methods
        function self = Store(folder)
            self.Handle = manynets.internal.gateway('store_open', folder);
            info = manynets.internal.gateway('store_describe', self.Handle);
            self.Net = info.Net;
            self.Precision = info.Precision;
            self.Count = info.Count;
        end

        function fleet = load(self, ids)
            %LOAD A Fleet of the models with these ids.
            fleet = manynets.internal.adopt('store_load', self.Handle, ids);
        end

        function report = outcomes(self, varargin)
            %OUTCOMES The columns of a report for all written models, or for the one with this id.
            narginchk(1, 2);
            report = manynets.internal.gateway('store_outcomes', self.Handle, varargin{:});
        end

        function [Y, ids] = predict(self, loader, varargin)
            %PREDICT Runs each written model that has not failed on LOADER(ID), in bounded memory.
            %   [Y, IDS] = STORE.PREDICT(LOADER) gives a cell array of predictions, and their ids.
            %   With 'Take', @(ID, Y) ..., it hands each over and keeps none. The other options are
            %   View, Threads, MemoryMb and Progress.
            if ~isa(loader, 'function_handle')
                manynets.internal.refuse('the loader', loader, 'must be a function handle');
            end
            [calls, given] = manynets.internal.callbacks(manynets.internal.options(varargin, ...
                {'View', 'Take', 'Threads', 'MemoryMb', 'Progress'}));
            calls.Load = loader;
            [~, ids, Y] = manynets.internal.runJob(calls, 'store_predict', self.Handle, given);
            if ~isempty(calls.Take)
                Y = cell(0, 1);
            end
        end

        function restore(self, trainer)
            %RESTORE With KeepState: lets a trainer of STORE.LOAD(IDS) continue bit for bit.
            manynets.internal.gateway('store_restore', self.Handle, ...
                manynets.internal.handleOf(trainer, 'manynets.Trainer', 'the trainer'));
        end

        function value = get.Written(self)
            info = manynets.internal.gateway('store_describe', self.Handle);
            value = info.Written;
        end
    end
end

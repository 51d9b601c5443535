classdef Stream < manynets.internal.Owner
    %STREAM Trains any number of models within a memory budget, into a folder.
    %   JOB = manynets.Stream(NET, K, LOADER), where LOADER(ID) returns {X, Y} for the ids 1 to K.
    %   It takes the options of a Fleet and of a Trainer, and MemoryMb, ChunkSize, Shard, KeepState,
    %   RecordData, Notes, InputMask, StartFrom and SkipLoadErrors.
    %
    %   See also manynets.Store.

    properties (Access = private)
        Loader
        SkipLoadErrors
    end

    methods
        function self = Stream(net, count, loader, varargin)
            if ~isa(loader, 'function_handle')
                manynets.internal.refuse('the loader', loader, 'must be a function handle');
            end
            given = manynets.internal.options(varargin, [manynets.internal.names('fleet'), ...
                manynets.internal.names('trainer'), {'MemoryMb', 'ChunkSize', 'Shard', ...
                'KeepState', 'RecordData', 'Notes', 'InputMask', 'StartFrom', 'SkipLoadErrors'}]);
            if isfield(given, 'StartFrom')
                start = given.StartFrom;  % keeps a temporary fleet alive
                given.StartFrom = manynets.internal.handleOf(start, 'manynets.Fleet', 'StartFrom');
            end
            [handle, skips] = manynets.internal.gateway('stream_create', net, count, given);
            self.Handle = handle;
            self.Loader = loader;
            self.SkipLoadErrors = skips;
        end

        function sizes = needs(self, varargin)
            %NEEDS The memory and disk that FIT would take with these options.
            [calls, given] = self.prepare(varargin, manynets.internal.names('fit'));
            calls.Progress = false;
            sizes = manynets.internal.runJob(calls, 'stream_needs', self.Handle, given);
        end

        function report = fit(self, folder, varargin)
            %FIT Trains the models that the folder lacks, with the options of a Trainer's FIT.
            [calls, given] = self.prepare(varargin, manynets.internal.names('fit'));
            report = manynets.internal.runJob(calls, 'stream_fit', self.Handle, folder, given);
            self.warnOfLoads(report);
        end

        function report = retrain(self, folder, ids, varargin)
            %RETRAIN Trains these models again from their first weights.
            [calls, given] = self.prepare(varargin, manynets.internal.names('fit'));
            report = manynets.internal.runJob(calls, 'stream_fit', self.Handle, folder, given, ids);
            self.warnOfLoads(report);
        end

        function ids = changed(self, folder, varargin)
            %CHANGED With RecordData: the ids whose tables differ from those they were trained on.
            [calls, given] = self.prepare(varargin, {'Threads'});
            report = manynets.internal.runJob(calls, 'stream_changed', self.Handle, folder, given);
            ids = report.Failures.Id;
        end
    end

    methods (Access = private)
        function [calls, given] = prepare(self, pairs, names)
            [calls, given] = manynets.internal.callbacks(manynets.internal.options(pairs, names));
            calls.Load = self.Loader;
            calls.SkipLoadErrors = self.SkipLoadErrors;
        end

        function warnOfLoads(self, report)
            % A table of the wrong width raises no error in the loader, and may fail every model.
            first = find(strcmp(report.Failures.Status, 'load failed'), 1);
            if ~self.SkipLoadErrors && ~isempty(first)
                warning('manynets:loadFailed', 'manynets: %d models failed; for id %u, %s', ...
                    report.Failed, report.Failures.Id(first), ...
                    regexprep(report.Failures.Reason{first}, '^manynets: ', ''));
            end
        end
    end
end

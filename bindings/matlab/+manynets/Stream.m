classdef Stream < manynets.internal.Owner
    %STREAM Trains any number of models within a memory budget, into a folder.
    %   JOB = manynets.Stream(NET, K, LOADER), where LOADER(ID) returns {X, Y} for the ids 1 to K.
    %   It takes the options of a Fleet and of a Trainer, and MemoryMb, ChunkSize, Shard, KeepState,
    %   RecordData, Notes, InputMask, StartFrom, InputNames, TargetNames and SkipLoadErrors.
    %
    %   See also manynets.Store.

    properties (Access = private)
        Loader
        SkipLoadErrors
        Arguments  % the constructor's others, for SAVEOBJ
    end

    methods
        function self = Stream(net, count, loader, varargin)
            if ~isa(loader, 'function_handle')
                manynets.internal.refuse('the loader', loader, 'must be a function handle');
            end
            given = manynets.internal.options(varargin, [manynets.internal.names('fleet'), ...
                manynets.internal.names('trainer'), {'MemoryMb', 'ChunkSize', 'Shard', ...
                'KeepState', 'RecordData', 'Notes', 'InputMask', 'StartFrom', 'InputNames', ...
                'TargetNames', 'SkipLoadErrors'}]);
            kept = struct('Net', {net}, 'Count', {count}, 'Options', given);
            if isfield(given, 'StartFrom')
                start = given.StartFrom;  % keeps a temporary fleet alive
                given.StartFrom = manynets.internal.handleOf(start, 'manynets.Fleet', 'StartFrom');
            end
            [handle, skips] = manynets.internal.gateway('stream_create', net, count, given);
            self.Handle = handle;
            self.Loader = loader;
            self.SkipLoadErrors = skips;
            if isfield(given, 'StartFrom')
                kept.Options.StartFrom = start.select(1);  % as it is now
            end
            self.Arguments = kept;
        end

        function sizes = needs(self, varargin)
            %NEEDS The memory and disk that FIT would take with these options.
            [calls, given] = self.prepare(varargin, manynets.internal.names('fit'));
            calls.Progress = false;
            sizes = manynets.internal.runJob(calls, 'stream_needs', self.Handle, given);
        end

        function report = fit(self, folder, varargin)
            %FIT Trains the models that the folder lacks, with the options of a Trainer's FIT.
            %   It also trains again those whose file is damaged, that could not be loaded, or
            %   that failed on data that has since changed. If a sound model's table has changed it
            %   refuses: give the ids of CHANGED to RETRAIN.
            [calls, given] = self.prepare(varargin, manynets.internal.names('fit'));
            report = manynets.internal.warnOfFailures(manynets.internal.runJob(calls, ...
                'stream_fit', self.Handle, folder, given));
        end

        function report = retrain(self, folder, ids, varargin)
            %RETRAIN Trains these models again from their first weights.
            [calls, given] = self.prepare(varargin, manynets.internal.names('fit'));
            report = manynets.internal.warnOfFailures(manynets.internal.runJob(calls, ...
                'stream_fit', self.Handle, folder, given, ids));
        end

        function ids = changed(self, folder, varargin)
            %CHANGED The ids whose tables differ from those they were trained on.
            %   Where it cannot tell, as for a store with no record of its data, it is an error.
            [calls, given] = self.prepare(varargin, {'Threads'});
            report = manynets.internal.runJob(calls, 'stream_changed', self.Handle, folder, given);
            ids = report.Failures.Id;
        end

        function saved = saveobj(self)
            saved = self.Arguments;
            saved.Loader = self.Loader;
            if isfield(saved.Options, 'StartFrom')
                saved.Options.StartFrom = saveobj(saved.Options.StartFrom);
            end
        end
    end

    methods (Static)
        function self = loadobj(saved)
            % Octave 7 cannot call @rebuilt, a handle to a local function of a class.
            self = manynets.internal.rebuild(saved, @(own) rebuilt(own));
        end
    end

    methods (Access = private)
        function [calls, given] = prepare(self, pairs, names)
            [calls, given] = manynets.internal.callbacks(manynets.internal.options(pairs, names));
            calls.Load = self.Loader;
            calls.SkipLoadErrors = self.SkipLoadErrors;
        end
    end
end

function job = rebuilt(saved)
if isfield(saved.Options, 'StartFrom')
    saved.Options.StartFrom = manynets.Fleet.loadobj(saved.Options.StartFrom);
end
options = manynets.internal.pairs(saved.Options);
job = manynets.Stream(saved.Net, saved.Count, saved.Loader, options{:});
end

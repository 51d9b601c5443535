classdef Trainer < manynets.internal.Owner
    %TRAINER Trains a fleet, and holds each model's optimizer state and outcome.
    %   TRAINER = manynets.Trainer(FLEET, 'Loss', 'Mse', 'Optimizer', 'Adam', 'LearningRate', 1e-3)
    %   A setting is one number, or a vector with one for each model. docs/options.md lists them.
    %
    %   See also manynets.Fleet, manynets.Dataset.

    properties (SetAccess = private)
        Fleet
    end

    % Of the fleet, which lives on in the library if its object is deleted.
    properties (Hidden, SetAccess = private)
        Count
        Precision
        StateSize
    end

    % The library cannot give the settings back, which SAVEOBJ needs.
    properties (Access = private)
        FirstSettings
        Changes = struct()
    end

    methods
        function self = Trainer(fleet, varargin)
            handle = manynets.internal.handleOf(fleet, 'manynets.Fleet', 'the fleet');
            given = manynets.internal.options(varargin, manynets.internal.names('trainer'));
            self.Handle = manynets.internal.gateway('trainer_create', handle, given);
            self.Fleet = fleet;
            self.Count = fleet.Count;
            self.Precision = fleet.Precision;
            self.StateSize = fleet.StateSize;
            self.FirstSettings = given;
        end

        function [report, states] = fit(self, varargin)
            %FIT Trains on X and Y, or on a Dataset. A second call continues.
            %   REPORT = TRAINER.FIT(X, Y, 'Epochs', 10, 'BatchSize', 32) gives a struct whose
            %   columns, such as Status and Loss, have a row for each model. If models fail,
            %   there is one warning, manynets:fit.
            %   [REPORT, STATES] = TRAINER.FIT(X, Y, 'View', manynets.series, 'States', STATES)
            %   starts each series from its row of STATES, or from zero, and gives its last state.
            %   The option Validation is a Dataset to validate on, in place of a Split.
            [data, given] = manynets.internal.dataAndOptions(self, varargin, 2, ...
                [manynets.internal.names('fit'), {'States', 'Validation'}]);
            if nargout > 1 && ~isfield(given, 'States')
                given.States = [];
            end
            validation = uint64(0);
            if isfield(given, 'Validation')
                validation = manynets.internal.handleOf(given.Validation, 'manynets.Dataset', ...
                    'Validation');
            end
            [calls, given] = manynets.internal.callbacks(given);
            result = manynets.internal.runJob(calls, 'trainer_fit', self.Handle, data.Handle, ...
                validation, self.Count, self.StateSize, given);
            report = manynets.internal.warnOfFailures(result.Report);
            states = cast(result.States, self.Precision);
        end

        function losses = evaluate(self, varargin)
            %EVALUATE Each model's mean loss on X and Y, or on a Dataset.
            [data, given] = manynets.internal.dataAndOptions(self, varargin, 2, ...
                {'View', 'Threads'});
            losses = manynets.internal.await('trainer_evaluate', self.Handle, self.Count, ...
                data.Handle, given);
        end

        function report = outcomes(self)
            %OUTCOMES The columns of a report, for all training so far.
            report = manynets.internal.gateway('trainer_outcomes', self.Handle);
        end

        function set(self, varargin)
            %SET Changes settings between calls: TRAINER.SET('LearningRate', 1e-4).
            given = manynets.internal.options(varargin, manynets.internal.names('settings'));
            manynets.internal.gateway('trainer_set', self.Handle, given);
            for name = fieldnames(given)'
                self.Changes.(name{1}) = given.(name{1});
            end
        end

        function reset(self, varargin)
            %RESET Lets stopped models train again: all, or those at the given positions.
            narginchk(1, 2);
            manynets.internal.gateway('trainer_reset', self.Handle, self.Count, varargin{:});
        end

        function [losses, gradients] = backward(self, varargin)
            %BACKWARD The losses and the K-by-P gradients, with each table as one batch.
            [data, given] = manynets.internal.dataAndOptions(self, varargin, 2, ...
                {'View', 'Threads'});
            result = manynets.internal.await('trainer_backward', self.Handle, self.Count, ...
                data.Handle, given);
            losses = result.Losses;
            gradients = result.Gradients;
        end

        function update(self, varargin)
            %UPDATE One step with the gradients of BACKWARD, or with the option Gradients.
            given = manynets.internal.options(varargin, {'Gradients', 'Threads'});
            manynets.internal.gateway('trainer_update', self.Handle, given);
        end

        function value = moments(self, which)
            %MOMENTS One of the optimizer's moments, K-by-P. Adam's are 1 and 2.
            value = manynets.internal.gateway('trainer_moments', self.Handle, which);
        end

        function saveCheckpoint(self, path)
            %SAVECHECKPOINT Writes the fleet and the trainer's state and settings.
            manynets.internal.gateway('trainer_save', self.Handle, path);
        end

        function loadCheckpoint(self, path, varargin)
            %LOADCHECKPOINT Puts the fleet and the state back, to continue bit for bit.
            %   A trainer whose settings are not the checkpoint's is refused. With the option
            %   'ChangeSettings', true it goes on under its own.
            manynets.internal.gateway('trainer_load', self.Handle, path, ...
                manynets.internal.options(varargin, {'ChangeSettings'}));
        end

        function saved = saveobj(self)
            % The fleet goes as an object, which MATLAB loads once for all that refer to it.
            saved.Fleet = unlessDeleted(self.Fleet);
            saved.FirstSettings = self.FirstSettings;
            saved.Changes = self.Changes;
            saved.Checkpoint = manynets.internal.toBytes(@(path) self.saveCheckpoint(path));
        end
    end

    methods (Static)
        function self = loadobj(saved)
            self = manynets.internal.rebuild(saved, ...
                @(own) manynets.internal.withBytes(own.Checkpoint, @(path) rebuilt(own, path)));
        end
    end
end

function fleet = unlessDeleted(fleet)
try
    manynets.internal.gateway('fleet_describe', fleet.Handle);
catch
    fleet = [];
end
end

function trainer = rebuilt(saved, checkpoint)
if isempty(saved.Fleet)
    fleet = manynets.loadFleet(checkpoint);
else
    fleet = manynets.Fleet.loadobj(saved.Fleet);
end
% In two steps, since SET allows settings that a new trainer refuses.
settings = manynets.internal.pairs(saved.FirstSettings);
trainer = manynets.Trainer(fleet, settings{:});
changes = manynets.internal.pairs(saved.Changes);
trainer.set(changes{:});
trainer.loadCheckpoint(checkpoint);
end

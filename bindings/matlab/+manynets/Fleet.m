classdef Fleet < manynets.internal.Owner
    %FLEET Nets of one shape, each with its own weights.
    %   FLEET = manynets.Fleet('4, lstm 16, dense 1', K) makes K new models. The options are Seed
    %   (0), FirstId (1) and Precision ('single' or 'double').
    %
    %   See also manynets.Trainer, manynets.loadFleet.

    properties (SetAccess = private)
        Net        % the text that describes one net
        Count      % K
        Precision
        Inputs
        Outputs
        StateSize  % above 0 for a recurrent net
        Tensors    % the Layer and Name of each, and its Index into a row of Parameters
    end

    properties (Dependent)
        Parameters  % K-by-P
        InputMask   % K-by-Inputs: false hides that input from that model
        InputNames  % of the columns, in the order that the nets take them; or none
        TargetNames
    end

    properties (Dependent, SetAccess = private)
        Ids
        Seeds
        Standardized
        Scaling  % InputOffset, InputScale, OutputOffset and OutputScale, with a row for each model
        Failed   % true where a fit ended without one sound epoch; such a model predicts NaN
    end

    methods
        function self = Fleet(net, count, varargin)
            narginchk(1, Inf);
            if isstruct(net) && isfield(net, 'Adopted')
                self.Handle = net.Adopted;
            else
                narginchk(2, Inf);
                given = manynets.internal.options(varargin, manynets.internal.names('fleet'));
                self.Handle = manynets.internal.gateway('fleet_create', net, count, given);
            end
            info = manynets.internal.gateway('fleet_describe', self.Handle);
            self.Net = info.Net;
            self.Count = info.Count;
            self.Precision = info.Precision;
            self.Inputs = info.Inputs;
            self.Outputs = info.Outputs;
            self.StateSize = info.StateSize;
            self.Tensors = vertcat(info.Tensors{:});
        end

        function [Y, states] = predict(self, varargin)
            %PREDICT Each model's predictions for its own table, in a K-by-1 cell array.
            %   Y = FLEET.PREDICT(X) takes a Dataset, or X as a Dataset does. The options are View,
            %   Lengths, Threads, Dropout and Draw.
            %   [Y, STATES] = FLEET.PREDICT(X, 'States', STATES) carries each series on from its
            %   row of STATES, or from zero.
            [data, given] = manynets.internal.dataAndOptions(self, varargin, 1, ...
                {'View', 'Threads', 'Dropout', 'Draw', 'States'});
            if nargout > 1 && ~isfield(given, 'States')
                given.States = [];
            end
            result = manynets.internal.await('fleet_predict', self.Handle, data.Handle, given);
            Y = result.Y;
            states = result.State;
        end

        function [Y, state] = predictModel(self, k, X, varargin)
            %PREDICTMODEL One model's outputs for each row of X.
            %   [Y, STATE] = FLEET.PREDICTMODEL(K, X, 'State', STATE): a recurrent net takes the
            %   rows as one series, from that state or from zero.
            given = manynets.internal.options(varargin, {'State'});
            if size(X, 1) * self.Tensors(end).Index(end) < 1e7  % rows times weights: milliseconds
                result = manynets.internal.gateway('model_predict_at_once', self.Handle, k, X, ...
                    given);
            else
                result = manynets.internal.await('model_predict', self.Handle, k, X, given);
            end
            Y = result.Y;
            state = result.State;
        end

        function D = derivative(self, k, X, i, varargin)
            %DERIVATIVE The derivatives of model K's outputs by input I, for each row of X.
            %   D = FLEET.DERIVATIVE(K, X, I) has a row for each row of X, and a column for each
            %   output. D = FLEET.DERIVATIVE(K, X, I, J) is the second derivative by inputs I and J.
            narginchk(4, 5);
            D = manynets.internal.gateway('model_derivative', self.Handle, k, X, i, varargin{:});
        end

        function value = tensor(self, k, layer, name)
            %TENSOR One tensor of model K, in PyTorch's shape: FLEET.TENSOR(K, 1, 'weight').
            %   Without a name it is the layer's first.
            if nargin < 4
                name = [];
            end
            value = manynets.internal.gateway('model_tensor', self.Handle, k, layer, name);
        end

        function setTensor(self, k, layer, name, value)
            %SETTENSOR Replaces one tensor of model K.
            manynets.internal.gateway('model_set_tensor', self.Handle, k, layer, name, value);
        end

        function row = foldedParameters(self, k)
            %FOLDEDPARAMETERS Model K's parameters, with its standardisation and mask folded in.
            row = manynets.internal.gateway('model_fold', self.Handle, k);
        end

        function positions = find(self, ids)
            %FIND The position of the model with each of these ids, or 0 where there is none.
            positions = reshape(manynets.internal.gateway('fleet_find', self.Handle, ids), ...
                size(ids));
        end

        function chosen = select(self, positions)
            %SELECT A new fleet of these models, by their positions or by K logicals.
            chosen = manynets.internal.adopt('fleet_select', self.Handle, positions);
        end

        function both = append(self, other)
            %APPEND A new fleet of both fleets' models, whose ids must differ.
            both = manynets.internal.adopt('fleet_append', self.Handle, ...
                manynets.internal.handleOf(other, 'manynets.Fleet', 'the other fleet'));
        end

        function copies = replicate(self, k, count, varargin)
            %REPLICATE A new fleet of COUNT copies of model K, with ids from the option FirstId on.
            given = manynets.internal.options(varargin, {'FirstId'});
            copies = manynets.internal.adopt('fleet_replicate', self.Handle, k, count, given);
        end

        function copyModel(self, k, other, j)
            %COPYMODEL Gives model K the weights, standardisation and mask of OTHER's model J.
            manynets.internal.gateway('model_copy', self.Handle, k, ...
                manynets.internal.handleOf(other, 'manynets.Fleet', 'the other fleet'), j);
        end

        function save(self, path)
            %SAVE Writes the fleet to a safetensors file, for manynets.loadFleet.
            manynets.internal.gateway('fleet_save', self.Handle, path);
        end

        function exportModel(self, k, path)
            %EXPORTMODEL Writes model K as a state_dict for PyTorch.
            manynets.internal.gateway('model_export', self.Handle, k, path);
        end

        function saved = saveobj(self)
            saved.File = manynets.internal.toBytes(@(path) self.save(path));
        end

        function disp(self)
            % The default would copy all weights, and Octave 7 fails on a logical matrix.
            for k = 1:numel(self)
                fprintf('  manynets.Fleet of %d models in %s: %s\n', self(k).Count, ...
                    self(k).Precision, self(k).Net);
            end
        end

        function value = get.Parameters(self)
            value = manynets.internal.gateway('fleet_parameters', self.Handle);
        end

        function set.Parameters(self, value)
            manynets.internal.gateway('fleet_set_parameters', self.Handle, value);
        end

        function value = get.InputMask(self)
            value = manynets.internal.gateway('fleet_input_mask', self.Handle) ~= 0;
        end

        function set.InputMask(self, value)
            manynets.internal.gateway('fleet_set_input_mask', self.Handle, value);
        end

        function value = get.Ids(self)
            value = manynets.internal.gateway('fleet_models', self.Handle);
        end

        function value = get.Seeds(self)
            [~, value] = manynets.internal.gateway('fleet_models', self.Handle);
        end

        function value = get.Standardized(self)
            [~, ~, value] = manynets.internal.gateway('fleet_models', self.Handle);
        end

        function value = get.Scaling(self)
            parts = mat2cell(manynets.internal.gateway('fleet_scaling', self.Handle), ...
                self.Count, [self.Inputs, self.Inputs, self.Outputs, self.Outputs]);
            value = cell2struct(parts, ...
                {'InputOffset', 'InputScale', 'OutputOffset', 'OutputScale'}, 2);
        end

        function value = get.Failed(self)
            value = manynets.internal.gateway('fleet_failed', self.Handle);
        end

        function value = get.InputNames(self)
            value = getfield(manynets.internal.gateway('fleet_names', self.Handle), 'InputNames');
        end

        function set.InputNames(self, value)
            setNames(self.Handle, 'InputNames', value);
        end

        function value = get.TargetNames(self)
            value = getfield(manynets.internal.gateway('fleet_names', self.Handle), 'TargetNames');
        end

        function set.TargetNames(self, value)
            setNames(self.Handle, 'TargetNames', value);
        end
    end

    methods (Static)
        function self = loadobj(saved)
            self = manynets.internal.rebuild(saved, ...
                @(own) manynets.internal.withBytes(own.File, @manynets.loadFleet));
        end
    end
end

function setNames(handle, which, value)
names = manynets.internal.gateway('fleet_names', handle);
names.(which) = value;
manynets.internal.gateway('fleet_set_names', handle, names);
end

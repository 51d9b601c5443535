classdef Owner < handle
    % An object of the library, which is freed with its last reference or by DELETE.

    % Transient, since in a MAT-file or on a worker the number would mean another object.
    properties (Hidden, Transient, SetAccess = protected)
        Handle = []
    end

    methods
        function delete(self)
            % Octave calls this again when the last reference goes.
            if ~isempty(self.Handle)
                manynets.internal.gateway('free', self.Handle);
                self.Handle = [];
            end
        end
    end
end

function fleet = loadFleet(path, varargin)
%LOADFLEET The fleet in a file, which may also be a checkpoint or a store's chunk.
%   With the option Id it reads that model alone.
fleet = manynets.internal.adopt('fleet_load', path, manynets.internal.options(varargin, {'Id'}));
end

function fleet = adopt(varargin)
% The Fleet that this command of the gateway makes.
fleet = manynets.Fleet(struct('Adopted', manynets.internal.gateway(varargin{:})));
end

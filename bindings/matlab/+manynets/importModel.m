function fleet = importModel(path, varargin)
%IMPORTMODEL A fleet of the one model whose PyTorch state_dict is in a safetensors file.
%   The option Net describes it, unless manynets exported it. It also takes a Fleet's options.
given = manynets.internal.options(varargin, [{'Net'}, manynets.internal.names('fleet')]);
fleet = manynets.internal.adopt('model_import', path, given);
end

function handle = handleOf(object, type, field)
% The library's handle of an argument that must be one object of this class.
if ~isa(object, type) || numel(object) ~= 1
    manynets.internal.refuse(field, object, ['must be a ' type]);
end
handle = object.Handle;
end
